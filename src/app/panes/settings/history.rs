//! The dialog that lists the changes to an agent's settings. It reads a page at a time, as the
//! operator scrolls.

use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::Value;

use super::revert::Revert;
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::list_detail::{ListDetail, ListResponse},
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        pending::{Loading, Pending},
        state::{State, remote::Remote},
    },
    form::Schema,
    model::{ids::AgentId, list::Pager, settings::LoadedSettings},
    outbox,
    widgets::{Canvas, Line, Motion, Role, dialog_width, document, split_top, table::Column},
    workflows::settings::{
        FieldChange, HistoryPage, HistoryRow, LoadSettingsHistory, PlanRevert, Timeline,
        history_pager,
    },
};

/// The next page is read when the selection comes within this many rows of the end.
const READ_AHEAD: usize = 20;

const DIALOG_WIDTH: u16 = 170;
const DIALOG_ROWS: usize = 40;
const VERSION_WIDTH: usize = 7;
/// Room for a date and a time, without the seconds.
const WHEN_WIDTH: usize = 16;
const MAX_WHO_WIDTH: usize = 24;
const MIN_WHY_WIDTH: usize = 12;

/// The dialog's reply: the values of the entry that the operator chose.
#[derive(Clone)]
pub struct PastValues {
    /// Secrets are masked.
    pub values: Value,
    /// Whether these are all the settings. If not, they may be only those that changed.
    pub is_complete: bool,
}

/// The entries of the history, with the selected entry shown in full below them.
pub struct HistoryDialog {
    reply_id: RequestId,
    agent: AgentId,
    instance_id: String,
    schema: Arc<Schema>,

    entries: Remote<Vec<Value>>,
    /// The old and new values of the same entries.
    timeline: Timeline,
    /// Where the next page starts. `None` until the first page has come.
    pager: Option<Pager>,
    loading: Loading<HistoryPage>,

    list: ListDetail,
    selected: usize,
    /// The version to select, until it is found or the operator moves.
    wanted_version: Option<String>,
    revert: Option<Revert>,
    is_closed: bool,
}

impl HistoryDialog {
    /// Opens the history of the agent in view, at `version` if one is given. No reply comes if the
    /// operator closes the dialog.
    pub fn open(
        settings: &LoadedSettings,
        version: Option<String>,
        cx: &mut Context,
    ) -> Pending<PastValues> {
        let reply_id = cx.new_request_id();
        let mut dialog = Self {
            reply_id,
            agent: cx.state.current_agent,
            instance_id: settings.instance_id.clone(),
            schema: settings.schema.clone(),
            entries: Remote::default(),
            timeline: Timeline::new(settings),
            pager: None,
            loading: Loading::default(),
            list: ListDetail::default(),
            selected: 0,
            wanted_version: version,
            revert: None,
            is_closed: false,
        };

        dialog.load_page(history_pager(&settings.instance_id), cx);
        cx.open(dialog);

        Pending::new(reply_id)
    }

    fn entries(&self) -> &[Value] {
        self.entries.value.as_deref().unwrap_or_default()
    }

    fn selected_entry(&self) -> Option<&Value> {
        self.entries().get(self.selected)
    }

    /// The settings that the selected entry holds, if it holds any.
    fn selected_values(&self, state: &State) -> Option<&Value> {
        let pointers = &state.agents[self.agent].dialect().history;
        let values = pointers.values.find(self.selected_entry()?);

        values.filter(|values| values.is_object())
    }

    fn load_page(&mut self, pager: Pager, cx: &mut Context) {
        self.loading = cx.query(LoadSettingsHistory {
            agent: self.agent,
            schema: self.schema.clone(),
            pager,
        });
    }

    fn on_page_loaded(&mut self, page: HistoryPage, cx: &mut Context) {
        let dialect = cx.state.agents[self.agent].dialect();
        self.timeline.extend(&page.unmasked_entries, dialect);

        let entries = self.entries.value.get_or_insert_default();
        entries.extend(page.entries);

        self.entries.error = page.pager.why_incomplete.clone();
        self.pager = Some(page.pager);

        self.look_for_wanted_version(cx);
    }

    fn look_for_wanted_version(&mut self, cx: &mut Context) {
        let Some(version) = self.wanted_version.take() else {
            return;
        };

        if let Some(&index) = self.timeline.indices_of(&version).first() {
            self.selected = index;
            self.read_ahead(cx);
        } else if let Some(pager) = self.next_page() {
            self.wanted_version = Some(version);
            self.load_page(pager, cx);
        } else {
            cx.info(format!("The history has no version {version}"));
        }
    }

    /// Where the next page starts, if there is one and it has not been asked for.
    fn next_page(&self) -> Option<Pager> {
        if self.loading.is_waiting() {
            return None;
        }

        self.pager.clone().filter(Pager::has_more)
    }

    fn read_ahead(&mut self, cx: &mut Context) {
        let is_near_end = self.selected + READ_AHEAD >= self.entries().len();

        if is_near_end && let Some(pager) = self.next_page() {
            self.load_page(pager, cx);
        }
    }

    fn move_selection(&mut self, motion: Motion, cx: &mut Context) {
        self.selected = self.list.step(self.selected, self.entries().len(), motion);
        self.list.detail_scroll.reset();

        // A revert that is still being planned is for the entry that was selected before.
        self.revert = None;
        self.wanted_version = None;

        self.read_ahead(cx);
    }

    fn revert_selected(&mut self, cx: &mut Context) {
        if let Err(error) = outbox::require_writable(&cx.state.agents[self.agent].connection) {
            cx.error(&error);
            return;
        }
        let Some(version) = self.timeline.version_at(self.selected) else {
            cx.info("Only a change that has a version can be reverted");
            return;
        };

        let query = PlanRevert {
            agent: self.agent,
            instance_id: self.instance_id.clone(),
            version: version.to_owned(),
        };
        self.wanted_version = None;
        self.revert = Some(Revert::start(query, cx));
    }

    /// The selected entry's old and new values, and then the entry as the agent gives it.
    fn detail(&self, entry: &Value) -> Vec<Line> {
        let mut lines = Vec::new();
        if self.revert.as_ref().is_some_and(Revert::is_planning) {
            lines.push(Line::muted("Working out how to revert this change…"));
        }

        match self.timeline.masked_changes_at(self.selected) {
            Some(fields) => lines.extend(fields.iter().map(field_line)),
            None => lines.push(Line::new(
                Role::Warning,
                "The agent gives no values for this change.",
            )),
        }

        lines.push(Line::default());
        lines.extend(document::fields(entry));
        lines
    }

    fn choose_selected(&mut self, cx: &mut Context) {
        let Some(values) = self.selected_values(&cx.state) else {
            cx.info("The agent does not give the values of this change");
            return;
        };

        // If an entry lists what changed separately, then its values are the whole settings.
        let pointers = &cx.state.agents[self.agent].dialect().history;
        let listed_changes = self
            .selected_entry()
            .and_then(|entry| pointers.changes.find(entry));
        let past = PastValues {
            values: values.clone(),
            is_complete: listed_changes.is_some(),
        };

        cx.broadcast(Broadcast::Reply(self.reply_id, Box::new(past)));
        self.is_closed = true;
    }

    fn title(&self, state: &State) -> String {
        let agent_name = state.agents[self.agent].name();
        let count = self.entries().len();
        let has_more = self.pager.as_ref().is_some_and(Pager::has_more);
        let more_mark = if has_more { "+" } else { "" };

        format!("Settings history · {agent_name} · {count}{more_mark}")
    }

    fn draw_table(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let entries = self.entries();
        let dialect = state.agents[self.agent].dialect();

        let who_width = (usize::from(area.width) / 6).min(MAX_WHO_WIDTH);
        let columns = [
            Column::fixed("version", VERSION_WIDTH),
            Column::fixed("when", WHEN_WIDTH),
            Column::fixed("who", who_width).only_if_it_leaves(MIN_WHY_WIDTH),
            Column::flexible("why"),
            Column::fixed("what", usize::from(area.width) * 2 / 5),
        ];

        let table = self.list.table(&columns, entries.len(), self.selected);
        table.draw(canvas, area, |index| {
            let fields = self.timeline.masked_changes_at(index);
            let mut row = HistoryRow::new(&entries[index], fields.as_deref(), dialect, &state.zone);
            row.when.truncate(row.when.floor_char_boundary(WHEN_WIDTH));

            row.into_cells().map(Line::plain).into()
        });
    }
}

fn field_line(field: &FieldChange) -> Line {
    if !field.has_values() {
        return Line::new(Role::Warning, field.to_string());
    }

    Line::plain(format!("{}: ", field.path))
        .and(Role::Removed, field.old.to_string())
        .and(Role::Muted, " → ")
        .and(Role::Added, field.new.to_string())
}

impl Component for HistoryDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::History, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Confirm => self.selected_values(state).is_some(),
            Action::Move(_) | Action::NextPane | Action::Copy | Action::Revert => {
                !self.entries().is_empty()
            }
            _ => false,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(_) | Action::NextPane => {
                let response = self.list.on_action(action);
                if let ListResponse::MoveSelection(motion) = response {
                    self.move_selection(motion, cx);
                }
            }
            Action::Copy => {
                if let Some(entry) = self.selected_entry() {
                    cx.copy(format!("{entry:#}"));
                }
            }
            Action::Confirm => self.choose_selected(cx),
            Action::Revert => self.revert_selected(cx),
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(revert) = &mut self.revert {
            revert.on_broadcast(broadcast, cx);
            if revert.has_opened_prompt {
                self.is_closed = true;
            }
        }

        match self.loading.resolve(broadcast) {
            Some(Ok(page)) => self.on_page_loaded(page, cx),
            Some(Err(error)) => self.entries.set(Err(error)),
            None => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, DIALOG_WIDTH);
        let inner = canvas.dialog(area, &self.title(state), width, DIALOG_ROWS);
        let body = canvas.paragraph(inner, &chrome::loading_or_error(&self.entries));

        let Some(entry) = self.selected_entry() else {
            if self.entries.value.is_some() {
                canvas.paragraph(body, &[Line::muted("No change has been recorded")]);
            }
            return;
        };

        // A short history leaves its rows to the detail. The table's header takes one.
        let half_height = usize::from(body.height).div_ceil(2);
        let table_rows = (self.entries().len() + 1).min(half_height);
        let (table_area, below_table) = split_top(body, table_rows);
        let (_gap, detail_area) = split_top(below_table, 1);

        self.draw_table(canvas, table_area, state);
        canvas.scrolled(detail_area, &self.detail(entry), &self.list.detail_scroll);
    }
}
