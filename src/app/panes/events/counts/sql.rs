//! SQL over the events: the query in a field, and its result in a table below.

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{job::CountJob, scope::Scope};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::recall::{Direction, Recall},
        context::Context,
        keys::{Action, KeyContext},
        panes::events::time_prompt::TimePrompt,
        pending::Loading,
        state::State,
    },
    json, text,
    widgets::{
        Canvas, Line, Motion, Role, Scroll, TextField, content_width, saturating_u16, split_top,
        table::{Column, POINTER_WIDTH, Table, share_width},
    },
    workflows::{
        counting::RunSql,
        preferences::{LoadPreference, Preference, SavePreference},
        timeline::SqlAnswer,
    },
};

const MOST_RECALLED_QUERIES: usize = 50;
const MOST_FIELD_ROWS: usize = 5;
/// The columns are as wide as this many of the first rows need.
const MEASURED_ROWS: usize = 200;
/// What is recalled when the operator's own queries have run out.
const EXAMPLE: &str = "select type, count(*) as n from events group by 1 order by 2 desc";
const TABLE_HELP: &str = "The table is events(agent, sequence, time, severity, type, message, \
                          case_id, job_id, json). Any other field is json ->> '$.data.name'.";

/// The queries that the operator has typed, newest first, whether or not they were run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EarlierQueries(Vec<String>);

impl Preference for EarlierQueries {
    const NAME: &'static str = "event_queries";
}

/// The query and its result.
pub struct SqlDialog {
    scope: Scope,
    /// Which events the result is about.
    heading: Line,
    field: TextField,
    is_typing: bool,
    recall: Recall,
    earlier: Vec<String>,
    loading_earlier: Loading<EarlierQueries>,

    job: CountJob<SqlAnswer>,
    answer: Option<SqlAnswer>,
    selected: usize,
    first_column: usize,
    scroll: Scroll,
    time_prompt: TimePrompt,
    is_closed: bool,
}

impl SqlDialog {
    pub fn open(scope: Scope, cx: &mut Context) {
        let dialog = Self {
            heading: scope.describe(&cx.state),
            scope,
            field: TextField::line(""),
            is_typing: true,
            recall: Recall::default(),
            earlier: Vec::new(),
            loading_earlier: cx.query(LoadPreference::<EarlierQueries>::default()),
            job: CountJob::default(),
            answer: None,
            selected: 0,
            first_column: 0,
            scroll: Scroll::default(),
            time_prompt: TimePrompt::default(),
            is_closed: false,
        };

        cx.open(dialog);
    }

    fn run(&mut self, cx: &mut Context) {
        self.heading = self.scope.describe(&cx.state);
        let sql = self.field.text();
        if sql.trim().is_empty() {
            return;
        }

        self.remember_typed(cx);
        self.answer = None;
        self.is_typing = true;
        self.selected = 0;
        self.first_column = 0;

        let selection = self.scope.selection(&cx.state);
        self.job.start(RunSql { selection, sql }, cx);
    }

    /// Stores the query in the field, and any that a recalled one has taken the place of.
    fn remember_typed(&mut self, cx: &mut Context) {
        let texts = self.recall.finish().into_iter().chain([self.field.text()]);

        for text in texts.filter(|text| !text.trim().is_empty()) {
            self.earlier.retain(|other| *other != text);
            self.earlier.insert(0, text);
        }
        self.earlier.truncate(MOST_RECALLED_QUERIES);

        // Until the stored queries have been read, saving would replace them.
        if !self.loading_earlier.is_waiting() {
            cx.query(SavePreference(EarlierQueries(self.earlier.clone())));
        }
    }

    fn recall(&mut self, direction: Direction) {
        let typed = self.recall.typed().map_or(self.field.text(), str::to_owned);

        let mut offered: Vec<&str> = self.earlier.iter().map(String::as_str).collect();
        if !offered.contains(&EXAMPLE) {
            offered.push(EXAMPLE);
        }
        offered.retain(|text| *text != typed);

        self.recall.step(direction, &mut self.field, &offered);
    }

    fn rows(&self) -> &[Vec<Value>] {
        self.answer.as_ref().map_or(&[], |answer| &answer.rows)
    }

    fn move_columns(&mut self, steps: isize) {
        let count = self
            .answer
            .as_ref()
            .map_or(0, |answer| answer.columns.len());
        let moved = self.first_column.saturating_add_signed(steps);

        self.first_column = moved.min(count.saturating_sub(1));
    }

    fn copy_row(&self, cx: &mut Context) {
        if let Some(answer) = &self.answer
            && let Some(row) = answer.rows.get(self.selected)
        {
            let fields = answer.columns.iter().cloned().zip(row.iter().cloned());
            cx.copy(Value::Object(fields.collect()).to_string());
        }
    }

    fn draw_answer(&self, canvas: &mut Canvas, area: Rect, answer: &SqlAnswer, state: &State) {
        let room = usize::from(area.width).saturating_sub(POINTER_WIDTH);
        let columns = columns_of(answer, self.first_column, room);

        let mut summary = text::count(answer.rows.len(), "row");
        if columns.len() < answer.columns.len() {
            let key = state.keymap.key(KeyContext::Counts, Action::MoveColumn(1));
            summary += &format!(
                ", columns {} to {} of {}. In the table, {key} moves on",
                self.first_column + 1,
                self.first_column + columns.len(),
                answer.columns.len()
            );
        }
        let table_area = canvas.paragraph(area, &[Line::muted(summary)]);

        let table = Table {
            columns: &columns,
            length: answer.rows.len(),
            selected: Some(self.selected),
            focused: !self.is_typing,
            scroll: &self.scroll,
        };
        table.draw(canvas, table_area, |row| {
            let values = answer.rows[row].iter().skip(self.first_column);
            values.take(columns.len()).map(cell_of).collect()
        });
    }
}

/// The columns that fit in `room`, from the one at `first`.
fn columns_of(answer: &SqlAnswer, first: usize, room: usize) -> Vec<Column> {
    let mut wanted_widths = Vec::new();
    for (index, title) in answer.columns.iter().enumerate().skip(first) {
        let rows = answer.rows.iter().take(MEASURED_ROWS);
        let cells = rows.filter_map(|row| row.get(index)).map(cell_of);
        let widest_cell = cells.map(|cell| cell.width()).max().unwrap_or(0);

        wanted_widths.push(widest_cell.max(text::width(title)));
    }

    let titles = answer.columns.iter().skip(first);
    titles
        .zip(share_width(wanted_widths, room))
        .map(|(title, width)| Column::fixed(&text::clip(title, width), width))
        .collect()
}

fn cell_of(value: &Value) -> Line {
    /// No screen shows more of a cell than this.
    const MOST_CELL_WIDTH: usize = 500;

    match value {
        Value::Null => Line::muted("null"),
        Value::String(text) => Line::plain(text::clip(text, MOST_CELL_WIDTH)),
        other => Line::plain(json::plain_text(other)),
    }
}

impl Component for SqlDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.is_typing {
            &[KeyContext::Sql, KeyContext::Field]
        } else {
            &[KeyContext::Counts, KeyContext::Dialog, KeyContext::List]
        }
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::Confirm => self.is_typing,
            Action::NextPane | Action::Copy | Action::MoveColumn(_) => !self.rows().is_empty(),
            Action::Move(_) | Action::CountSpan => true,
            _ => false,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Back if self.job.is_running() => Some("stop"),
            Action::NextPane if !self.is_typing => Some("query"),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Confirm if self.is_typing => self.run(cx),
            Action::Move(Motion::Up) if self.is_typing => self.recall(Direction::Older),
            Action::Move(Motion::Down) if self.is_typing => self.recall(Direction::Newer),
            Action::Move(motion) => {
                let length = self.rows().len();
                self.selected = self.scroll.move_selection(self.selected, length, motion);
            }
            Action::MoveColumn(steps) => self.move_columns(steps),
            Action::NextPane if !self.rows().is_empty() => self.is_typing = !self.is_typing,
            Action::Copy => self.copy_row(cx),
            Action::CountSpan => self.time_prompt = TimePrompt::for_counting(cx),
            Action::Back if self.job.is_running() => {
                self.job.stop(cx);
            }
            Action::Back => {
                self.remember_typed(cx);
                self.is_closed = true;
            }
            _ => {}
        }
    }

    fn stop(&mut self, cx: &mut Context) -> bool {
        self.job.stop(cx)
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.is_typing.then_some(&mut self.field)
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        // What was typed before the recall can still be recalled.
        if let Some(typed) = self.recall.finish()
            && !typed.trim().is_empty()
            && !self.earlier.contains(&typed)
        {
            self.earlier.insert(0, typed);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        // A store that cannot be read has been reported already, when the drafts were read.
        if let Some(Ok(EarlierQueries(stored))) = self.loading_earlier.resolve(broadcast) {
            self.earlier.extend(stored);
        }

        if let Some(when) = self.time_prompt.resolve(broadcast, &self.scope.zone, cx) {
            self.scope.period = Some(when.as_period(cx.state.now));
            self.run(cx);
        }
        if let Some(answer) = self.job.resolve(broadcast) {
            self.answer = Some(answer);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = content_width(area);
        let inner = canvas.dialog(area, "SQL", width, area.height.into());
        let below_heading = canvas.paragraph(inner, std::slice::from_ref(&self.heading));

        let label = Line::new(Role::Key, "> ");
        let field_width = width.saturating_sub(saturating_u16(label.width()));
        let field_rows = self.field.height(field_width).min(MOST_FIELD_ROWS);
        let (field_area, below_field) = split_top(below_heading, field_rows);
        self.field
            .draw_labelled(canvas, field_area, &label, self.is_typing);

        let result_area = canvas.paragraph(below_field, &self.job.status_lines(state));
        match &self.answer {
            Some(answer) => self.draw_answer(canvas, result_area, answer, state),
            None if self.job.error().is_some() => {}
            None => {
                let key = state.keymap.key(KeyContext::Sql, Action::Move(Motion::Up));
                let recall_help = format!("{key} recalls your earlier queries, and an example.");
                let help = [
                    Line::default(),
                    Line::muted(TABLE_HELP),
                    Line::muted(recall_help),
                ];
                canvas.paragraph(result_area, &help);
            }
        }
    }
}
