//! A list that is read a page at a time as the operator scrolls, with the selected record beside it.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        components::{filter_bar::FilterBar, list_detail},
        context::Context,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::{State, remote::Remote},
    },
    config::dialect::Pointers,
    error::Error,
    model::{
        ids::AgentId,
        list::{PAGE_SIZE, Pager},
        view::{ColumnKind, ViewColumn},
    },
    text,
    widgets::{
        Canvas, Line, Role, Scroll, document,
        table::{self, Table},
    },
    workflows::records::{self, Record, RecordPage},
};

/// The next page is asked for when the selection comes this near the end.
const READ_AHEAD: usize = 40;
const MOST_RECORDS: usize = 50_000;

pub struct RecordList {
    agent: AgentId,
    pub instance_id: String,
    first: Pager,
    rest: Option<Pager>,
    id: Pointers,
    /// With none, the records suggest them.
    declared: Vec<ViewColumn>,
    pub records: Remote<Vec<Arc<Record>>>,
    /// The request, and whether it is for the first page.
    loading: Option<(RequestId, bool)>,
    /// Those that pass the filter.
    rows: Vec<Arc<Record>>,
    index: usize,
    /// The selected record read by itself, which may hold more than its row.
    detail: Option<Arc<Record>>,
    reading_detail: Option<RequestId>,
    /// A refresh took away the record that was selected.
    pub is_displaced: bool,
    pub filter: FilterBar,
    in_detail: bool,
    raw: bool,
    list_scroll: Scroll,
    detail_scroll: Scroll,
}

impl RecordList {
    pub fn new(agent: AgentId, first: Pager, id: &Pointers, declared: Vec<ViewColumn>) -> Self {
        let (instance_id, records, rows, filter, list_scroll, detail_scroll) = Default::default();
        Self {
            agent,
            instance_id,
            first,
            rest: None,
            id: id.clone(),
            declared,
            records,
            loading: None,
            rows,
            index: 0,
            detail: None,
            reading_detail: None,
            is_displaced: false,
            filter,
            in_detail: false,
            raw: false,
            list_scroll,
            detail_scroll,
        }
    }

    pub fn load(&mut self, cx: &mut Context) {
        self.loading = Some((
            cx.ask(Request::Page {
                agent: self.agent,
                pager: self.first.clone().into(),
            }),
            true,
        ));
    }

    /// A list that has been read further is left as it is, since reading it again would lose the operator's place.
    pub fn load_if_short(&mut self, cx: &mut Context) {
        if self.loading.is_none() && self.all().len() <= PAGE_SIZE {
            self.load(cx);
        }
    }

    pub fn all(&self) -> &[Arc<Record>] {
        self.records.value.as_deref().unwrap_or_default()
    }

    pub fn selected(&self) -> Option<&Arc<Record>> {
        self.detail.as_ref().or(self.rows.get(self.index))
    }

    pub fn selected_id(&self) -> Option<String> {
        self.id.text(&self.rows.get(self.index)?.json)
    }

    /// `request` answers with the selected record, whole.
    pub fn read_detail(&mut self, request: Request, cx: &mut Context) {
        self.reading_detail = Some(cx.ask(request));
    }

    /// In place, after a write to it.
    pub fn replace(&mut self, record: &Arc<Record>) {
        let id = self.id.text(&record.json);
        let own = self
            .records
            .value
            .iter_mut()
            .flatten()
            .chain(&mut self.rows)
            .chain(&mut self.detail);
        own.filter(|old| id.is_some() && self.id.text(&old.json) == id)
            .for_each(|old| *old = record.clone());
    }

    fn has_more(&self) -> bool {
        self.rest.as_ref().is_some_and(Pager::has_more)
    }

    fn read_ahead(&mut self, cx: &mut Context) {
        let is_wanted = self.index + READ_AHEAD >= self.rows.len()
            && self.loading.is_none()
            && self.all().len() < MOST_RECORDS;
        if let Some(pager) = self
            .rest
            .clone()
            .filter(|pager| is_wanted && pager.has_more())
        {
            self.loading = Some((
                cx.ask(Request::Page {
                    agent: self.agent,
                    pager: pager.into(),
                }),
                false,
            ));
        }
    }

    fn passing(&self, records: &[Arc<Record>]) -> Vec<Arc<Record>> {
        records
            .iter()
            .filter(|record| self.filter.query.matches(&record.raw, &[]))
            .cloned()
            .collect()
    }

    /// Returns whether the selected record is still there.
    fn refilter(&mut self) -> bool {
        let (old, rows) = (self.rows.get(self.index).cloned(), self.passing(self.all()));
        let name = |record: &Record| {
            self.id
                .text(&record.json)
                .unwrap_or_else(|| record.raw.clone())
        };
        let place = old
            .as_deref()
            .map(name)
            .and_then(|old| rows.iter().position(|row| name(row) == old));
        if place.map(|place| &rows[place]) != old.as_ref() {
            (self.detail, self.reading_detail) = (None, None);
        }
        (self.rows, self.index) = (rows, place.unwrap_or(0));
        place.is_some() || old.is_none()
    }

    fn take_page(&mut self, page: &RecordPage, is_first: bool, cx: &mut Context) {
        if !is_first && page.instance_id != self.instance_id {
            return self.load(cx);
        }
        if is_first {
            self.records.value = Some(page.records.clone());
            self.is_displaced |= !self.refilter();
        } else {
            self.rows.extend(self.passing(&page.records));
            self.records
                .value
                .get_or_insert_default()
                .extend(page.records.iter().cloned());
        }
        let too_many = (self.all().len() >= MOST_RECORDS).then(|| {
            Error::failed(format!("Only the first {MOST_RECORDS} are read here"))
                .with_hint("The command prints them all")
        });
        self.records.error = page.pager.stuck.clone().or(too_many);
        (self.rest, self.instance_id) = (Some(page.pager.clone()), page.instance_id.clone());
        self.read_ahead(cx);
    }

    pub fn receive(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let Broadcast::OldReply(ticket, reply) = broadcast else {
            return;
        };
        match (reply, self.loading.take_if(|(own, _)| own == ticket)) {
            (Ok(Reply::Page(page)), Some((_, is_first))) => self.take_page(page, is_first, cx),
            (Err(error), Some(_)) => self.records.set(Err(error.clone())),
            (Ok(Reply::Record(record)), _) if self.reading_detail == Some(*ticket) => {
                self.detail = Some(record.clone())
            }
            (Err(error), _) if self.reading_detail == Some(*ticket) => cx.error(error),
            _ => {}
        }
    }

    /// `None` unless its filter has the keys.
    pub fn contexts(&self) -> Option<&'static [KeyContext]> {
        self.filter
            .field
            .as_ref()
            .map(|_| &[KeyContext::Filter, KeyContext::Field][..])
    }

    pub fn offers(&self, action: Action) -> bool {
        match action {
            Action::Raw | Action::Copy | Action::Open | Action::NextPane => {
                self.selected().is_some()
            }
            other => matches!(
                other,
                Action::Move(_) | Action::Filter | Action::Confirm | Action::Back
            ),
        }
    }

    pub fn act(&mut self, action: Action, cx: &mut Context) {
        let is_reading = self.in_detail && self.filter.field.is_none();
        match action {
            Action::Refresh => self.load(cx),
            _ if !self.offers(action) => {}
            Action::Move(motion) if is_reading => self.detail_scroll.by(motion),
            Action::Move(motion) => {
                self.index = self.list_scroll.step(self.index, self.rows.len(), motion);
                (self.detail, self.reading_detail, self.is_displaced) = (None, None, false);
                self.detail_scroll.reset();
                self.read_ahead(cx);
            }
            Action::Open | Action::NextPane => {
                self.in_detail = action == Action::Open || !self.in_detail
            }
            Action::Back if is_reading => self.in_detail = false,
            Action::Raw => self.raw = !self.raw,
            Action::Copy => self
                .selected()
                .into_iter()
                .for_each(|record| cx.copy(format!("{:#}", record.json))),
            _ => {
                self.in_detail = false;
                self.filter.act(action);
                self.refilter();
            }
        }
    }

    pub fn field_changed(&mut self, cx: &mut Context) {
        self.filter.read_field();
        self.refilter();
        self.read_ahead(cx);
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, title: &str, state: &State) {
        let [list, detail] = list_detail::split(area, 60);
        let inner = canvas.panel(
            detail,
            &Line::new(
                Role::Title,
                self.selected_id().unwrap_or("Record".to_owned()),
            ),
            self.in_detail,
        );
        if let Some(record) = self.selected() {
            canvas.scrolled(
                inner,
                &if self.raw {
                    document::raw(&record.json)
                } else {
                    document::fields(&record.json)
                },
                &self.detail_scroll,
            );
        }
        let passing = if self.filter.query.is_empty() {
            String::new()
        } else {
            format!("{} of ", self.rows.len())
        };
        let count = self.records.value.as_ref().map(|all| {
            format!(
                " · {passing}{}{}",
                all.len(),
                if self.has_more() { "+" } else { "" }
            )
        });
        let inner = canvas.panel(
            list,
            &chrome::title(
                format!("{title}{}", count.unwrap_or_default()),
                &self.records,
            ),
            !self.in_detail,
        );
        let (inner, mut notes) = (
            self.filter.draw(canvas, inner, state.keymap),
            chrome::state_lines(&self.records),
        );
        if self.rows.is_empty() && notes.is_empty() {
            notes.push(Line::muted(if self.all().is_empty() {
                "There are no records"
            } else if self.has_more() {
                "Looking…"
            } else {
                "No record matches the filter"
            }));
        }
        notes.extend(self.mismatch(state).as_ref().map(Line::error));
        let inner = canvas.paragraph(inner, &notes);
        if !self.rows.is_empty() {
            self.draw_table(canvas, inner, state);
        }
    }

    fn mismatch(&self, state: &State) -> Option<Error> {
        records::mismatch(
            &self.declared,
            self.all().iter().take(PAGE_SIZE).map(|record| &record.json),
            state.agents[self.agent].dialect(),
        )
    }

    fn draw_table(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let dialect = state.agents[self.agent].dialect();
        let columns = if self.declared.is_empty() || self.mismatch(state).is_some() {
            records::inferred_columns(self.all(), dialect)
        } else {
            self.declared.clone()
        };
        let cell = |record: &Record, column: &ViewColumn| {
            records::cell(&record.json, column, dialect, &state.zone)
        };
        let near = || {
            self.all().iter().take(PAGE_SIZE).chain(
                self.rows
                    .iter()
                    .skip(self.index.saturating_sub(READ_AHEAD))
                    .take(2 * READ_AHEAD),
            )
        };
        let widest = |column: &ViewColumn| {
            near()
                .map(|record| text::width(&cell(record, column)))
                .chain([text::width(&column.title)])
                .max()
                .unwrap_or(0)
        };
        let widths = table::shared_out(columns.iter().map(widest).collect(), area.width.into());
        let laid: Vec<_> = columns
            .iter()
            .zip(&widths)
            .map(|(column, width)| table::Column::fixed(&text::clip(&column.title, *width), *width))
            .collect();
        let table = Table {
            columns: &laid,
            length: self.rows.len(),
            selected: Some(self.index),
            focused: !self.in_detail,
            scroll: &self.list_scroll,
        };
        table.draw(canvas, area, |row| {
            let line = |(column, width): (&ViewColumn, &usize)| match (
                cell(&self.rows[row], column),
                column.kind,
            ) {
                (shown, ColumnKind::Number) => {
                    Line::plain(" ".repeat(width.saturating_sub(text::width(&shown))) + &shown)
                }
                (shown, ColumnKind::Time) => Line::muted(shown),
                (shown, ColumnKind::Status) if dialect.operations.failure_statuses.has(&shown) => {
                    Line::new(Role::Error, shown)
                }
                (shown, ColumnKind::Status) if dialect.operations.success_statuses.has(&shown) => {
                    Line::new(Role::Good, shown)
                }
                (shown, ColumnKind::Status) => Line::new(Role::Key, shown),
                (shown, _) => {
                    Line::plain(&shown).highlighted(&self.filter.query.highlights(&shown))
                }
            };
            columns.iter().zip(&widths).map(line).collect()
        });
    }
}
