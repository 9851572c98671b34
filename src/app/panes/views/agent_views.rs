//! One agent's views: which of them is open, its filters, and its records.

use std::{collections::HashMap, sync::Arc};

use ratatui::layout::Rect;

use super::{
    batch::BatchToRun,
    filters::{ChosenFilters, FilterDialogs},
};
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        components::record_list::RecordList,
        context::Context,
        dialogs::{
            run_action::{ActionToRun, TargetRecord},
            viewer::Viewer,
        },
        keys::Action,
        message::PendingWrite,
        panes::sections::{self, SectionLabel},
        state::{State, remote::Remote},
    },
    clients::eacp::dialect_hint,
    error::{Error, Result},
    model::{
        ids::AgentId,
        list::{Export, ListKind},
        view::View,
        write::WriteTarget,
    },
    outbox::{self, Outcome},
    widgets::{Canvas, Line, Role},
    workflows::{TargetState, WriteResult, work::ReadRecord},
};

/// One agent's part of the Views tab. It stays as it was left while another agent is in view.
pub struct AgentViews {
    agent: AgentId,
    declared: Remote<Arc<[View]>>,
    /// The position of the selected view among the declared ones.
    selected: usize,
    /// The filters that are set on each view, by the view's id.
    filters_by_view: HashMap<String, ChosenFilters>,
    filter_dialogs: FilterDialogs,
    /// The records of the open view.
    pub list: Option<RecordList>,
}

impl AgentViews {
    pub fn new(agent: AgentId) -> Self {
        Self {
            agent,
            declared: Remote::default(),
            selected: 0,
            filters_by_view: HashMap::new(),
            filter_dialogs: FilterDialogs::default(),
            list: None,
        }
    }

    /// Whether the views, or the records of the open one, were not understood.
    pub fn is_misread(&self) -> bool {
        let records = self.list.as_ref().map(|list| &list.records);

        self.declared.is_misread() || records.is_some_and(Remote::is_misread)
    }

    /// Whether the last request for the views failed, and not just because the agent has none.
    pub fn has_listing_failed(&self) -> bool {
        let error = self.declared.error.as_ref();

        error.is_some_and(|error| !error.is_not_offered())
    }

    fn all(&self) -> &[View] {
        self.declared.value.as_deref().unwrap_or_default()
    }

    fn selected_view(&self) -> Option<&View> {
        self.all().get(self.selected)
    }

    /// The selected view, unless it is malformed.
    fn open_view(&self) -> Option<&View> {
        self.selected_view().filter(|view| view.is_usable())
    }

    fn filters_of(&self, view: &View) -> ChosenFilters {
        let chosen = self.filters_by_view.get(&view.id);

        chosen.cloned().unwrap_or_default()
    }

    /// Starts a new list for the selected view and its filters.
    fn open_selected_view(&mut self, cx: &mut Context) {
        self.filter_dialogs = FilterDialogs::default();

        let Some(view) = self.open_view() else {
            self.list = None;
            return;
        };
        let kind = ListKind::View {
            id: view.id.clone(),
            filters: self.filters_of(view).into_query(),
        };
        let id_pointers = &cx.state.agents[self.agent].dialect().records.id;

        let mut list =
            RecordList::new(self.agent, kind, id_pointers).with_columns(view.columns.clone());
        list.load(cx);
        self.list = Some(list);
    }
}

// The operator's actions.
impl AgentViews {
    pub fn offers(&self, action: Action) -> bool {
        match action {
            Action::NextSection | Action::PreviousSection | Action::Section(_) => {
                self.all().len() > 1
            }
            Action::ViewFilters => self
                .open_view()
                .is_some_and(|view| !view.filters.is_empty()),
            Action::Export => self.open_view().is_some_and(|view| view.has_export),
            Action::Mark | Action::MarkAll => {
                let has_actions = self
                    .open_view()
                    .is_some_and(|view| !view.actions.is_empty());
                let has_selection = self.list.as_ref().and_then(RecordList::selected).is_some();

                has_actions && (has_selection || self.has_marks())
            }
            _ => self.list.as_ref().is_some_and(|list| list.offers(action)),
        }
    }

    /// Handles an action that [`Self::offers`] has accepted.
    pub fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::NextSection | Action::PreviousSection | Action::Section(_) => {
                self.selected = sections::step(self.selected, self.all().len(), action);
                self.open_selected_view(cx);
            }
            Action::ViewFilters => self.ask_for_filters(cx),
            Action::Export => self.export(cx),
            Action::Mark if let Some(list) = &mut self.list => list.toggle_mark(cx),
            Action::MarkAll if let Some(list) = &mut self.list => list.toggle_all_marks(cx),
            _ => self.on_list_action(action, cx),
        }
    }

    /// Each action of the open view, prepared for the selected record. The error says why none
    /// can be run.
    pub fn record_actions(&self, state: &State) -> Result<Vec<ActionToRun>> {
        let view = self.open_view().filter(|view| !view.actions.is_empty());
        let (Some(view), Some(list)) = (view, &self.list) else {
            return Err(Error::failed("This view declares no actions"));
        };
        let Some(record) = list.selected() else {
            return Err(Error::failed("No record is selected"));
        };

        let agent_state = &state.agents[self.agent];
        let Some(id) = agent_state.dialect().records.id.find(&record.json) else {
            let hint = dialect_hint(agent_state.name(), "record_id");
            return Err(Error::failed("This record has no id").with_hint(hint));
        };
        outbox::require_writable(&agent_state.connection)?;

        let target = TargetRecord {
            view: view.id.clone(),
            id: id.clone(),
            as_shown: record.clone(),
            replaces_lost_selection: list.has_lost_selection,
        };
        let actions = view.actions.iter().map(|action| ActionToRun {
            agent: self.agent,
            instance_id: list.instance_id.clone(),
            action: action.clone(),
            record: Some(target.clone()),
        });
        Ok(actions.collect())
    }

    pub fn has_marks(&self) -> bool {
        self.list.as_ref().is_some_and(RecordList::has_marks)
    }

    /// Each action of the open view, prepared for the marked records.
    pub fn batch_actions(&self, state: &State) -> Result<Vec<BatchToRun>> {
        let (Some(view), Some(list)) = (self.open_view(), &self.list) else {
            return Err(Error::failed("No view is open"));
        };
        outbox::require_writable(&state.agents[self.agent].connection)?;

        let records: Arc<[_]> = list.marked_records().into();
        let batches = view.actions.iter().map(|action| BatchToRun {
            agent: self.agent,
            instance_id: list.instance_id.clone(),
            view: view.id.clone(),
            action: action.clone(),
            records: records.clone(),
        });
        Ok(batches.collect())
    }

    fn ask_for_filters(&mut self, cx: &mut Context) {
        if let Some(view) = self.open_view() {
            self.filter_dialogs = FilterDialogs::open(&view.filters, self.filters_of(view), cx);
        }
    }

    fn export(&self, cx: &mut Context) {
        let Some(view) = self.open_view() else {
            return;
        };

        let export = Export::View {
            id: view.id.clone(),
            filters: self.filters_of(view).into_query(),
        };
        let caveat = self.list.as_ref().and_then(RecordList::export_caveat);
        Viewer::open_export(&view.id, self.agent, export, caveat, cx);
    }

    fn on_list_action(&mut self, action: Action, cx: &mut Context) {
        let view_id = self.open_view().map(|view| view.id.clone());
        let (Some(view), Some(list)) = (view_id, &mut self.list) else {
            return;
        };
        list.on_action(action, cx);

        if matches!(action, Action::Open | Action::NextPane)
            && let Some(id) = list.selected_id()
        {
            let loading = cx.query(ReadRecord {
                agent: self.agent,
                view,
                id,
            });
            list.expect_full_record(loading);
        }
    }
}

// Replies.
impl AgentViews {
    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(list) = &mut self.list {
            list.on_broadcast(broadcast, cx);
        }

        if let Some(chosen) = self.filter_dialogs.resolve(broadcast, cx) {
            self.set_filters(chosen, cx);
        }

        if let Broadcast::WriteFinished(write, result) = broadcast
            && write.connection == self.agent.into()
        {
            self.on_write_finished(write, result, cx);
        }
    }

    pub fn on_views_listed(&mut self, result: Result<Arc<[View]>>, cx: &mut Context) {
        let views = match result {
            Ok(views) => views,
            Err(error) => {
                self.declared.error = Some(error);
                return;
            }
        };

        let old_view = self.selected_view().cloned();
        self.selected = position_to_select(&views, old_view.as_ref());

        for view in views.iter() {
            if let Some(chosen) = self.filters_by_view.get_mut(&view.id) {
                chosen.keep_only(&view.filters);
            }
        }
        self.declared.set(Ok(views));

        let is_view_unchanged = self.selected_view() == old_view.as_ref();
        match &mut self.list {
            Some(list) if is_view_unchanged => list.load_if_short(cx),
            _ => self.open_selected_view(cx),
        }
    }

    /// Brings the list up to date after a write to one of its records.
    fn on_write_finished(&mut self, write: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        let is_in_open_view = self
            .open_view()
            .is_some_and(|view| write.target.is_record_of(&view.id));

        if !is_in_open_view {
            return;
        }
        let Some(list) = &mut self.list else {
            return;
        };

        if matches!(result.outcome, Outcome::Done(_))
            && let WriteTarget::Record { id, .. } = &write.target
        {
            list.unmark(id);
        }

        match &result.target_state {
            Some(Ok(TargetState::Record(record))) => list.replace(record),
            _ => list.load_if_short(cx),
        }
    }

    fn set_filters(&mut self, chosen: ChosenFilters, cx: &mut Context) {
        let Some(view) = self.open_view() else {
            return;
        };

        if chosen != self.filters_of(view) {
            self.filters_by_view.insert(view.id.clone(), chosen);
            self.open_selected_view(cx);
        }
    }
}

/// The position of the view that was selected before, or else of the first usable view.
fn position_to_select(views: &[View], old_view: Option<&View>) -> usize {
    let same_view = old_view.and_then(|old| views.iter().position(|view| view.id == old.id));
    let first_usable = views.iter().position(View::is_usable);

    same_view.or(first_usable).unwrap_or(0)
}

// Drawing.
impl AgentViews {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let labels: Vec<SectionLabel> = self
            .all()
            .iter()
            .map(|view| SectionLabel {
                name: &view.title,
                is_available: view.is_usable(),
            })
            .collect();
        let area = sections::draw(canvas, area, &labels, self.selected, state);

        let (Some(view), Some(list)) = (self.open_view(), &self.list) else {
            self.draw_why_no_view(canvas, area);
            return;
        };
        let list_area = canvas.paragraph(area, &chrome::loading_or_error(&self.declared));
        let title = self.filters_of(view).title_of(view);
        list.draw(canvas, list_area, &title, state);
    }

    fn draw_why_no_view(&self, canvas: &mut Canvas, area: Rect) {
        let mut lines = chrome::loading_or_error(&self.declared);
        if let Some(view) = self.selected_view()
            && let Err(error) = view.usable()
        {
            lines.push(Line::error(&error));
        }
        if lines.is_empty() {
            lines.push(Line::muted("This agent declares no views"));
        }

        let inner = canvas.panel(area, &Line::new(Role::Title, "Views"), false);
        canvas.paragraph(inner, &lines);
    }
}
