//! The Cases tab: the queue of cases from all agents, and the selected case beside it.
//!
//! This file routes keys and broadcasts. `listing` decides which cases are listed and selected, and
//! `actions` starts the writes. An action fixes its case in a [`target::CaseTarget`], may ask for
//! input, and ends in the write prompt, with a [`single`] or a [`batch`] as the prompt's intent.

mod action_lines;
mod actions;
mod agent_in_view;
mod annotating;
mod answer;
pub mod arrangement;
pub mod batch;
mod changes;
mod columns;
mod detail_view;
mod filtering;
mod follow_up;
mod group_view;
mod groups;
mod input_step;
mod list_view;
mod listing;
mod marked_action;
mod notebook;
mod order;
mod queue;
mod run_notices;
mod single;
mod source;
mod still_open;
mod target;
mod then_resume;

use ratatui::layout::Rect;

use self::{
    annotating::Asking,
    arrangement::{Arrangement, QueueColumn},
    input_step::InputStep,
    listing::{CaseLoad, OtherStatus},
    marked_action::ActionAwaitingCases,
    notebook::Notebook,
    order::SortOrder,
    queue::{AgentCase, Queue, Shelf},
    run_notices::RunNotices,
    source::SourcePanel,
    still_open::StillOpen,
};
use super::ask_eva;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::{
            list_detail::{ListDetail, ListResponse, ROWS_IN_VIEW},
            remembered::Remembered,
        },
        context::Context,
        keys::{Action, KeyContext},
        pending::Pending,
        state::{State, agents::AgentState},
        tab::Tab,
    },
    model::{
        event_subject::{EventSubject, SubjectKind},
        ids::AgentId,
        period::Period,
    },
    widgets::{Canvas, TextField},
};

/// The pane of the Cases tab.
#[derive(Default)]
pub struct CasesPane {
    queue: Queue,
    list: ListDetail,
    arrangement: Remembered<Arrangement>,
    notebook: Notebook,
    /// Set while the list shows the cases of another status in place of the queue.
    other_status: Option<OtherStatus>,
    source: Option<SourcePanel>,
    has_been_shown: bool,
    /// The agent in view when the selection last took account of it.
    followed_agent: Option<AgentId>,
    /// The case that was selected until a refresh took it away.
    lost_selection: Option<AgentCase>,

    /// A case that was read by itself, because its agent lists only summaries.
    full_case: Option<AgentCase>,
    loading_full_case: CaseLoad,
    /// A case that another tab has asked for, and that is not in the queue.
    loading_unqueued_case: CaseLoad,

    picking_order: Pending<SortOrder>,
    picking_columns: Pending<Vec<QueueColumn>>,
    asking_note: Option<Asking<AgentCase>>,
    /// The cases that are about to be snoozed.
    asking_duration: Option<Asking<Vec<AgentCase>>>,
    /// The reply is `None` for the status of the queue.
    picking_status: Pending<Option<String>>,
    input_step: Option<InputStep>,
    action_awaiting_cases: Option<ActionAwaitingCases>,
    still_open: StillOpen,
    run_notices: RunNotices,
}

impl CasesPane {
    fn on_list_action(&mut self, action: Action, cx: &mut Context) {
        match self.list.on_action(action) {
            ListResponse::MoveSelection(motion) => {
                let row_count = self.queue.entries.len();
                let index = self.list.step(self.queue.selected_index, row_count, motion);
                self.select(index, cx);
                self.put_selected_agent_in_view(cx);
            }
            ListResponse::FilterChanged => self.refilter(cx),
            ListResponse::Ignored if action == Action::Back => self.queue.marks.clear(),
            ListResponse::Ignored | ListResponse::Handled => {}
        }
    }

    fn ask_eva(&self, cx: &mut Context) {
        if let Some(AgentCase { agent, case }) = self.selected() {
            ask_eva::about(*agent, &format!("case {}", case.id), &case.title, cx);
        }
    }

    fn show_events(&self, cx: &mut Context) {
        let Some(AgentCase { agent, case }) = self.selected() else {
            return;
        };

        let subject = EventSubject {
            agent: *agent,
            kind: SubjectKind::Case,
            id: case.event_case_id.clone(),
        };
        let times = case.created.map(Period::at);

        cx.broadcast(Broadcast::TabShown(Tab::Events));
        cx.broadcast(Broadcast::ShowEventsOf { subject, times });
    }

    /// Copies the case's id from the list, and its JSON from the detail or the raw view.
    fn copy(&self, cx: &mut Context) {
        let Some(AgentCase { case, .. }) = self.selected() else {
            return;
        };

        if self.list.shows_raw || self.list.is_detail_focused {
            cx.copy(format!("{:#}", case.json()));
        } else {
            cx.copy(case.id.clone());
        }
    }

    fn can_mark(&self, state: &State) -> bool {
        !self.queue.rows.is_empty() && self.is_showing_queue() && !state.config.read_only
    }

    /// A write never applies to a whole group unless its cases are marked.
    fn explain_heading(cx: &mut Context) {
        let key = cx.state.keymap.key(KeyContext::Cases, Action::Mark);

        cx.info(format!(
            "No case is selected. {key} marks the cases of this group"
        ));
    }

    fn resolve_dialogs(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(step) = self.input_step.take() {
            self.input_step = step.advance(broadcast, cx);
        }
        self.resolve_marked_cases(broadcast, cx);

        self.resolve_arrangement(broadcast, cx);
        self.resolve_annotations(broadcast, cx);

        if let Some(status) = self.picking_status.resolve(broadcast) {
            self.queue.marks.clear();
            self.show_status(status, cx);
        }
    }
}

impl Component for CasesPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if let Some(source) = self.focused_source() {
            return source.key_contexts_in_panel();
        }

        self.list
            .key_contexts(&[KeyContext::Cases, KeyContext::List])
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        let selected = self.selected();

        match action {
            Action::ScrollSource(_) => self.shown_source(state).is_some(),
            _ if let Some(source) = self.focused_source() => {
                matches!(action, Action::NextPane | Action::Back) || source.offers(action, state)
            }
            Action::OnCase(kind) => self.can_start(kind, state),
            Action::RepeatLast => state.last_decision.is_some(),
            Action::OpenSourceFile => self.can_toggle_source(state),
            Action::Mark | Action::MarkAll => self.can_mark(state),
            Action::ToggleRawJson | Action::Copy | Action::Note | Action::CaseEvents => {
                selected.is_some()
            }
            Action::Open | Action::NextPane => !self.queue.rows.is_empty(),
            Action::Fold | Action::FoldAll => !self.queue.groups.is_empty(),
            Action::Snooze => !self.queue.rows.is_empty() && self.is_showing_queue(),
            Action::ShowSnoozed => self.is_showing_queue(),
            Action::AskEva => selected.is_some() && state.config.eva.is_some(),
            Action::CaseStatus => self.can_switch_status(state),
            Action::NextAgent | Action::PreviousAgent => false,
            _ => true,
        }
    }

    fn is_in_detail(&self) -> bool {
        self.list.is_reading_detail()
    }

    /// A case may have another word for an action, such as "retry" for resuming a failed run.
    fn hint(&self, action: Action) -> Option<&'static str> {
        if action == Action::Snooze && self.queue.shelf == Shelf::Snoozed {
            return Some("wake");
        }
        if action == Action::Complete {
            return Some("complete");
        }
        if let Some(source) = self.focused_source() {
            return source.hint(action);
        }

        if action == Action::Open && self.queue.selected_group().is_some() {
            return Some("fold");
        }

        let Action::OnCase(kind) = action else {
            return None;
        };

        if self.is_for_marks(kind) {
            Some(batch::verb_for(&self.queue.marks, kind))
        } else {
            Some(self.selected()?.case.verb_for(kind))
        }
    }

    /// A long queue is cleared by marks and groups. Once cases are marked, the writes come first.
    fn promotes(&self, action: Action) -> bool {
        if action == Action::Open {
            return self.queue.selected_group().is_some();
        }

        let is_long = self.queue.rows.len() > ROWS_IN_VIEW && !self.is_in_detail();

        is_long && self.queue.marks.is_empty() && matches!(action, Action::Mark | Action::Group)
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let was_for_source = self.on_source_action(action, cx);
        if was_for_source {
            return;
        }

        let is_on_heading = self.queue.selected_group().is_some();

        match action {
            // An action on a case that is not offered explains why not.
            Action::OnCase(_) | Action::RepeatLast
                if is_on_heading && self.queue.marks.is_empty() =>
            {
                Self::explain_heading(cx);
            }
            Action::OnCase(kind) => self.start_action(kind, cx),
            Action::RepeatLast => self.repeat_last_action(cx),
            _ if !self.offers(action, &cx.state) => {}

            Action::Mark if is_on_heading => self.queue.toggle_group_marks(),
            Action::Mark => self.toggle_mark(cx),
            Action::MarkAll => self.toggle_all_marks(),
            Action::AskEva => self.ask_eva(cx),
            Action::CaseEvents => self.show_events(cx),
            Action::Copy => self.copy(cx),
            Action::OpenSourceFile => self.toggle_source(cx),
            Action::Complete => self.complete_filter(cx),
            Action::Sort => self.pick_order(cx),
            Action::Columns => self.pick_columns(cx),
            Action::Group => self.switch_grouping(cx),
            Action::Open if is_on_heading => self.toggle_fold(cx),
            Action::Fold => self.toggle_fold(cx),
            Action::FoldAll => self.toggle_all_folds(cx),
            Action::Note => self.edit_note(cx),
            Action::Snooze => self.snooze_or_wake(cx),
            Action::ShowSnoozed => self.switch_shelf(cx),
            Action::CaseStatus => self.pick_status(cx),
            Action::Refresh => self.reload_other_status(cx),
            _ => self.on_list_action(action, cx),
        }

        self.follow_with_source(cx);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        if self.focused_source().is_some() {
            return self.focused_source_mut()?.field();
        }

        self.list.field()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if let Some(source) = self.focused_source_mut() {
            source.on_field_changed(cx);
            return;
        }

        let has_filter_changed = self.list.on_field_changed();
        if has_filter_changed {
            self.refilter(cx);
            self.follow_with_source(cx);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.resolve_dialogs(broadcast, cx);
        self.resolve_queries(broadcast, cx);
        self.run_notices.on_broadcast(broadcast, cx);

        match broadcast {
            Broadcast::QueueRead if self.is_showing_queue() => self.on_queue_read(cx),
            Broadcast::QueueRead => self.count_snoozed(&mut cx.state),
            Broadcast::TabShown(Tab::Cases) => {
                self.has_been_shown = true;
                self.follow_agent_in_view(cx);
                self.load_full_case(cx);
            }
            Broadcast::AgentAdded => self.reload_other_status(cx),
            Broadcast::GoToAgent(_) => self.followed_agent = None,
            Broadcast::ShowCase { agent, id } => self.show_case(*agent, id, cx),
            Broadcast::ActOnCase {
                agent,
                id,
                action,
                reason,
            } => {
                self.start_action_on(*agent, id, *action, reason, cx);
            }
            Broadcast::WriteFinished(write, result) => self.on_write_finished(write, result, cx),
            _ => {}
        }

        self.on_source_broadcast(broadcast, cx);
    }

    fn misread_agent(&self, state: &State) -> Option<AgentId> {
        state.find_agent(AgentState::is_queue_misread)
    }

    fn area_for_dialogs(&self, area: Rect, state: &State) -> Rect {
        self.area_without_source(area, state)
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_source(canvas, area, state);

        let area = self.area_without_source(area, state);
        let (list_area, detail_area) = self.list.areas(area, self.list_size(state));

        self.draw_detail(canvas, detail_area, state);
        if let Some(list_area) = list_area {
            self.draw_list(canvas, list_area, state);
        }
    }
}
