//! A list that is read a page at a time as the operator scrolls, with the selected record beside
//! it. Jobs, the ledger and views are all shown this way.

mod draw;
mod marks;
mod table;

use std::sync::Arc;

use indexmap::IndexMap;

pub use self::marks::MarkedRecord;
use super::list_detail::{ListDetail, ListResponse};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        keys::{Action, KeyContext},
        pending::Loading,
        state::remote::Remote,
    },
    config::dialect::Pointers,
    error::Error,
    model::{
        ids::AgentId,
        list::{ListKind, PAGE_SIZE, Pager},
        view::ViewColumn,
    },
    widgets::{Motion, TextField},
    workflows::{
        filter::{FieldCheck, Searched},
        records::{LoadPage, Record, RecordPage},
    },
};

/// The next page is requested when the selection comes within this many rows of the end.
const READ_AHEAD_ROWS: usize = 40;
const MAX_RECORDS: usize = 50_000;

/// One of an agent's lists, as far as it has been read.
pub struct RecordList {
    agent: AgentId,
    kind: ListKind,
    /// Where a record holds its id.
    id_pointers: Pointers,
    /// If no column is declared, the columns are inferred from the records.
    declared_columns: Vec<ViewColumn>,

    pub records: Remote<Vec<Arc<Record>>>,
    /// The instance of the agent that the records were read from.
    pub instance_id: String,
    /// How far the list has been read. `None` until the first page arrives.
    pager: Option<Pager>,
    first_page: Loading<RecordPage>,
    next_page: Loading<RecordPage>,

    /// The records that pass the filter.
    rows: Vec<Arc<Record>>,
    selected_row: usize,
    /// A refresh removed the record that the operator had selected, so another is selected now.
    pub has_lost_selection: bool,
    /// The selected record, read on its own. It may hold more than its row.
    full_record: Option<Arc<Record>>,
    loading_full_record: Loading<Arc<Record>>,
    /// The marked records by their ids, each as it was when it was marked.
    marks: IndexMap<String, Arc<Record>>,

    list_detail: ListDetail,
}

impl RecordList {
    pub fn new(agent: AgentId, kind: ListKind, id_pointers: &Pointers) -> Self {
        Self {
            agent,
            kind,
            id_pointers: id_pointers.clone(),
            declared_columns: Vec::new(),
            records: Remote::default(),
            instance_id: String::new(),
            pager: None,
            first_page: Loading::default(),
            next_page: Loading::default(),
            rows: Vec::new(),
            selected_row: 0,
            has_lost_selection: false,
            full_record: None,
            loading_full_record: Loading::default(),
            marks: IndexMap::new(),
            list_detail: ListDetail::default(),
        }
    }

    pub fn with_columns(self, declared_columns: Vec<ViewColumn>) -> Self {
        Self {
            declared_columns,
            ..self
        }
    }

    /// Every record that has been read, whether or not it passes the filter.
    pub fn all(&self) -> &[Arc<Record>] {
        self.records.value.as_deref().unwrap_or_default()
    }

    /// The selected record, in full if it has been read that way.
    pub fn selected(&self) -> Option<&Arc<Record>> {
        let row = self.rows.get(self.selected_row);

        self.full_record.as_ref().or(row)
    }

    pub fn selected_id(&self) -> Option<String> {
        let row = self.rows.get(self.selected_row)?;

        self.id_pointers.text(&row.json)
    }

    /// What an export of this list ignores, as a sentence. Only the agent's own filters reach it.
    pub fn export_caveat(&self) -> Option<String> {
        let has_filter = !self.list_detail.filter.query.is_empty();
        let ignored = match (has_filter, self.has_marks()) {
            (true, true) => "the filter and the marks",
            (true, false) => "the filter",
            (false, true) => "the marks",
            (false, false) => return None,
        };

        Some(format!(
            "This export ignores {ignored} on the screen. The agent makes the file, and leaves \
             none of the list's records out."
        ))
    }

    /// Shows the result of this query in the detail, unless the selection moves first.
    pub fn expect_full_record(&mut self, loading: Loading<Arc<Record>>) {
        self.loading_full_record = loading;
    }

    /// Replaces the record that has the same id as `updated`, without moving any row.
    pub fn replace(&mut self, updated: &Arc<Record>) {
        let Some(id) = self.id_pointers.text(&updated.json) else {
            return;
        };

        let records = self.records.value.as_deref_mut().unwrap_or_default();
        let copies = records
            .iter_mut()
            .chain(&mut self.rows)
            .chain(&mut self.full_record);
        for record in copies {
            if self.id_pointers.text(&record.json).as_ref() == Some(&id) {
                *record = updated.clone();
            }
        }
    }
}

// Paging.
impl RecordList {
    /// Reads the list again from its first page.
    pub fn load(&mut self, cx: &mut Context) {
        self.next_page.forget();
        self.first_page = cx.query(LoadPage {
            agent: self.agent,
            pager: Pager::new(self.kind.clone()),
        });
    }

    /// Reads the list again, unless it has grown past one page. Reading such a list again would
    /// lose the operator's position in it.
    pub fn load_if_short(&mut self, cx: &mut Context) {
        if !self.is_loading() && self.all().len() <= PAGE_SIZE {
            self.load(cx);
        }
    }

    /// Reads the list again in its agent's new dialect, unless the list has never been read.
    fn on_dialect_replaced(&mut self, cx: &mut Context) {
        let dialect = cx.state.agents[self.agent].dialect();
        self.id_pointers = match self.kind {
            ListKind::Jobs { .. } => dialect.jobs.id.clone(),
            _ => dialect.records.id.clone(),
        };

        if self.is_loading() || !self.records.is_loading() {
            self.load(cx);
        }
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if matches!(broadcast, Broadcast::DialectReplaced(agent) if *agent == self.agent) {
            self.on_dialect_replaced(cx);
        }

        match self.first_page.resolve(broadcast) {
            Some(Ok(page)) => self.on_first_page(page, cx),
            Some(Err(error)) => self.records.error = Some(error),
            None => {}
        }

        match self.next_page.resolve(broadcast) {
            Some(Ok(page)) => self.on_next_page(page, cx),
            Some(Err(error)) => self.records.error = Some(error),
            None => {}
        }

        match self.loading_full_record.resolve(broadcast) {
            Some(Ok(record)) => self.full_record = Some(record),
            Some(Err(error)) => cx.error(&error),
            None => {}
        }
    }

    fn is_loading(&self) -> bool {
        self.first_page.is_waiting() || self.next_page.is_waiting()
    }

    fn has_more_pages(&self) -> bool {
        self.pager.as_ref().is_some_and(Pager::has_more)
    }

    fn on_first_page(&mut self, page: RecordPage, cx: &mut Context) {
        // In another instance of the agent, the same ids may name other records.
        if page.instance_id != self.instance_id && self.has_marks() {
            self.marks.clear();
            cx.info("The marks are cleared, because another instance of the agent answers now");
        }

        self.records.value = Some(page.records);
        self.instance_id = page.instance_id;

        let has_kept_selection = self.refilter();
        if !has_kept_selection {
            self.has_lost_selection = true;
        }

        self.continue_from(page.pager, cx);
    }

    fn on_next_page(&mut self, page: RecordPage, cx: &mut Context) {
        // Another instance now answers at the agent's address. Their records must not be mixed.
        if page.instance_id != self.instance_id {
            self.load(cx);
            return;
        }

        let new_rows = self.matching_filter(&page.records);
        self.rows.extend(new_rows);

        let records = self.records.value.get_or_insert_default();
        records.extend(page.records);
        self.check_filter_fields();

        self.continue_from(page.pager, cx);
    }

    /// Remembers how far the list has been read, and reads on if more rows are needed.
    fn continue_from(&mut self, pager: Pager, cx: &mut Context) {
        self.records.error = self.why_incomplete(&pager);
        self.pager = Some(pager);

        self.read_ahead(cx);
    }

    fn why_incomplete(&self, pager: &Pager) -> Option<Error> {
        if pager.why_incomplete.is_some() {
            return pager.why_incomplete.clone();
        }
        if self.all().len() < MAX_RECORDS {
            return None;
        }

        let error = Error::failed(format!("Only the first {MAX_RECORDS} records are shown"));
        Some(error.with_hint(
            "To print them all, run `eva-console jobs list`, `ledger list` or `views data`",
        ))
    }

    /// Requests the next page if the selection is near the last row.
    fn read_ahead(&mut self, cx: &mut Context) {
        let is_near_end = self.selected_row + READ_AHEAD_ROWS >= self.rows.len();
        let is_full = self.all().len() >= MAX_RECORDS;
        if !is_near_end || is_full || self.is_loading() {
            return;
        }

        if let Some(pager) = &self.pager
            && pager.has_more()
        {
            self.next_page = cx.query(LoadPage {
                agent: self.agent,
                pager: pager.clone(),
            });
        }
    }
}

// Keys, the selection and the filter.
impl RecordList {
    /// The filter's key contexts while it is being typed, and otherwise the pane's.
    pub fn key_contexts(&self, pane_contexts: &'static [KeyContext]) -> &'static [KeyContext] {
        self.list_detail.key_contexts(pane_contexts)
    }

    pub fn is_reading_detail(&self) -> bool {
        self.list_detail.is_reading_detail()
    }

    pub fn offers(&self, action: Action) -> bool {
        match action {
            Action::ToggleRawJson | Action::Copy | Action::Open | Action::NextPane => {
                self.selected().is_some()
            }
            Action::Move(_)
            | Action::Filter
            | Action::Confirm
            | Action::Back
            | Action::Complete => true,
            _ => false,
        }
    }

    pub fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Refresh => self.load(cx),
            Action::Copy => self.copy_selected(cx),
            Action::Complete => self.complete_filter(cx),
            _ if self.offers(action) => self.on_list_action(action, cx),
            _ => {}
        }
    }

    pub fn field(&mut self) -> Option<&mut TextField> {
        self.list_detail.field()
    }

    pub fn on_field_changed(&mut self, cx: &mut Context) {
        let has_filter_changed = self.list_detail.on_field_changed();
        if has_filter_changed {
            self.refilter();
        }

        self.read_ahead(cx);
    }

    fn on_list_action(&mut self, action: Action, cx: &mut Context) {
        match self.list_detail.on_action(action) {
            ListResponse::MoveSelection(motion) => self.move_selection(motion, cx),
            ListResponse::FilterChanged => {
                self.refilter();
                self.read_ahead(cx);
            }
            ListResponse::Handled | ListResponse::Ignored => {}
        }
    }

    fn complete_filter(&mut self, cx: &mut Context) {
        let has_changed = self.list_detail.filter.complete(|completer| {
            for record in self.records.value.iter().flatten() {
                completer.observe(Searched::new(&record.raw, &[]));
            }
        });

        if has_changed {
            self.refilter();
            self.read_ahead(cx);
        }
    }

    /// Points out the filter's fields that none of the records read so far has.
    fn check_filter_fields(&mut self) {
        let query = &self.list_detail.filter.query;
        let mut check = FieldCheck::new(query);

        for record in self.all() {
            check.observe(query, Searched::new(&record.raw, &[]));
        }
        self.list_detail.filter.warnings = check.warnings("record");
    }

    fn copy_selected(&self, cx: &mut Context) {
        if let Some(record) = self.selected() {
            cx.copy(format!("{:#}", record.json));
        }
    }

    fn move_selection(&mut self, motion: Motion, cx: &mut Context) {
        self.selected_row = self
            .list_detail
            .step(self.selected_row, self.rows.len(), motion);
        self.has_lost_selection = false;

        self.forget_full_record();
        self.list_detail.detail_scroll.reset();

        self.read_ahead(cx);
    }

    fn forget_full_record(&mut self) {
        self.full_record = None;
        self.loading_full_record.forget();
    }

    fn matching_filter(&self, records: &[Arc<Record>]) -> Vec<Arc<Record>> {
        let query = &self.list_detail.filter.query;

        records
            .iter()
            .filter(|record| query.matches(&record.raw, &[]))
            .cloned()
            .collect()
    }

    /// Builds the rows again. Returns false if the selected record is no longer among them.
    ///
    /// The selection then goes to the top and not to a neighbour, because a refresh drops every
    /// page but the first.
    fn refilter(&mut self) -> bool {
        let old_selection = self.rows.get(self.selected_row).cloned();
        self.rows = self.matching_filter(self.all());
        self.check_filter_fields();

        let new_row = old_selection.as_ref().and_then(|old| self.row_of(old));
        self.selected_row = new_row.unwrap_or(0);

        let new_selection = new_row.map(|row| &self.rows[row]);
        if new_selection != old_selection.as_ref() {
            self.forget_full_record();
        }

        old_selection.is_none() || new_row.is_some()
    }

    fn row_of(&self, record: &Record) -> Option<usize> {
        let wanted = self.identity(record);

        self.rows
            .iter()
            .position(|row| self.identity(row) == wanted)
    }

    /// The record's id, or its whole text if it has no id.
    fn identity(&self, record: &Record) -> String {
        self.id_pointers
            .text(&record.json)
            .unwrap_or_else(|| record.raw.clone())
    }
}
