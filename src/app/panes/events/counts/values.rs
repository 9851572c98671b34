//! The dialog that lists the top values of a field.

use ratatui::layout::Rect;

use super::{field_dialog::FieldDialog, job::CountJob, scope::Scope};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        panes::events::time_prompt::TimePrompt,
        state::State,
    },
    text,
    widgets::{
        Canvas, Line, Role, Scroll, dialog_width,
        table::{Column, Table},
    },
    workflows::{
        counting::CountValues,
        filter::{FieldName, ValueCount},
        timeline::RankedValues,
    },
};

const WIDTH: u16 = 110;
const SHARE_BAR_CELLS: u64 = 12;
const MAX_COUNT_WIDTH: usize = 20;

/// Lists a field's most common values, and replies with a term that filters by one of them.
pub struct ValuesDialog {
    id: RequestId,
    scope: Scope,
    /// Which events were counted. It is fixed when the count starts, as more may arrive.
    heading: Line,
    field: FieldName,
    job: CountJob<RankedValues>,
    ranked: Option<RankedValues>,
    selected: usize,
    scroll: Scroll,
    time_prompt: TimePrompt,
    is_closed: bool,
}

/// What a term does with the events that have a value.
#[derive(Clone, Copy)]
enum Choice {
    Keep,
    Exclude,
}

impl ValuesDialog {
    pub fn open(id: RequestId, scope: Scope, field: FieldName, cx: &mut Context) {
        let mut dialog = Self {
            id,
            scope,
            heading: Line::default(),
            field,
            job: CountJob::default(),
            ranked: None,
            selected: 0,
            scroll: Scroll::default(),
            time_prompt: TimePrompt::default(),
            is_closed: false,
        };

        dialog.count(cx);
        cx.open(dialog);
    }

    fn count(&mut self, cx: &mut Context) {
        self.heading = self.scope.describe(&cx.state);
        self.ranked = None;
        self.selected = 0;

        let query = CountValues {
            selection: self.scope.selection(&cx.state),
            field: self.field.clone(),
        };
        self.job.start(query, cx);
    }

    fn values(&self) -> &[ValueCount] {
        self.ranked.as_ref().map_or(&[], |ranked| &ranked.values)
    }

    fn choose(&mut self, choice: Choice, cx: &mut Context) {
        let Some(selected) = self.values().get(self.selected) else {
            return;
        };

        let term = term_for(&self.field, selected.value.as_deref(), choice);
        cx.broadcast(Broadcast::Reply(self.id, Box::new(term)));
        self.is_closed = true;
    }

    fn draw_table(&self, canvas: &mut Canvas, area: Rect, ranked: &RankedValues) {
        let counts = ranked.values.iter().map(|value| value.count.to_string());
        let columns = [
            Column::fitting("Events", counts, MAX_COUNT_WIDTH),
            Column::fixed("Share", "100.0%".len()),
            Column::fixed("", SHARE_BAR_CELLS as usize).optional(),
            Column::flexible(self.field.as_str()),
        ];

        let table = Table {
            columns: &columns,
            length: ranked.values.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, area, |row| {
            cells_of(&ranked.values[row], ranked.event_count)
        });
    }
}

/// `None` stands for the events that do not have the field.
fn term_for(field: &FieldName, value: Option<&str>, choice: Choice) -> String {
    let name = field.as_str();
    let needs_quotes = |value: &str| {
        value.is_empty() || value.starts_with('"') || value.contains(char::is_whitespace)
    };

    let term = match value {
        None => format!("{name}:/^/"),
        Some(value) if needs_quotes(value) => format!("{name}=\"{}\"", value.replace('"', "\\\"")),
        Some(value) => format!("{name}={value}"),
    };

    match (choice, value) {
        (Choice::Keep, Some(_)) | (Choice::Exclude, None) => term,
        (Choice::Keep, None) | (Choice::Exclude, Some(_)) => format!("-{term}"),
    }
}

fn cells_of(value: &ValueCount, event_count: u64) -> Vec<Line> {
    let total = event_count.max(1);
    let percent = value.count as f64 * 100.0 / total as f64;
    let cells = value.count.saturating_mul(SHARE_BAR_CELLS).div_ceil(total);

    vec![
        Line::plain(value.count.to_string()),
        Line::muted(format!("{percent:5.1}%")),
        Line::new(Role::Key, "█".repeat(cells as usize)),
        match &value.value {
            Some(text) => Line::plain(text),
            None => Line::muted("(no such field)"),
        },
    ]
}

fn totals_line(ranked: &RankedValues) -> Line {
    let events = text::count(ranked.event_count, "event");
    let values = text::count(ranked.distinct_count, "value");

    if ranked.values.len() < ranked.distinct_count {
        Line::muted(format!(
            "{events}. These are the top {} of {values}",
            ranked.values.len()
        ))
    } else {
        Line::muted(format!("{events}, {values}"))
    }
}

impl Component for ValuesDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Counts, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::Confirm | Action::FilterOut | Action::Move(_) => !self.values().is_empty(),
            Action::CountSpan | Action::TopValues => true,
            _ => false,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Back && self.job.is_running()).then_some("stop")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => {
                let length = self.values().len();
                self.selected = self.scroll.move_selection(self.selected, length, motion);
            }
            Action::Confirm => self.choose(Choice::Keep, cx),
            Action::FilterOut => self.choose(Choice::Exclude, cx),
            Action::CountSpan => self.time_prompt = TimePrompt::for_counting(cx),
            Action::TopValues => {
                self.job.stop(cx);
                FieldDialog::open_as(self.id, self.scope.clone(), cx);
                self.is_closed = true;
            }
            Action::Back => self.is_closed = !self.job.stop(cx),
            _ => {}
        }
    }

    fn stop(&mut self, cx: &mut Context) -> bool {
        self.job.stop(cx)
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(when) = self.time_prompt.resolve(broadcast, &self.scope.zone, cx) {
            self.scope.period = Some(when.as_period(cx.state.now));
            self.count(cx);
        }
        if let Some(ranked) = self.job.resolve(broadcast) {
            self.ranked = Some(ranked);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let title = format!("Top values of {}", self.field.as_str());
        let width = dialog_width(area, WIDTH);
        let inner = canvas.dialog(area, &title, width, area.height.into());

        let mut heading = vec![self.heading.clone()];
        heading.extend(self.job.status_lines(state));
        heading.extend(self.ranked.as_ref().map(totals_line));
        let table_area = canvas.paragraph(inner, &heading);

        if let Some(ranked) = &self.ranked {
            self.draw_table(canvas, table_area, ranked);
        }
    }
}
