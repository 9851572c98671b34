//! A dialog that asks for one row of a short list, and posts `Broadcast::Picked`.

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        state::State,
    },
    widgets::{
        Canvas, Line, Scroll, cells, dialog_width,
        table::{Column, Table},
        wrap,
    },
};

pub struct Picker {
    ticket: RequestId,
    title: String,
    intro: Vec<Line>,
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
    selected: usize,
    /// The rows that are ticked, where several may be, and whether the operator has changed them.
    ticks: Option<(Vec<usize>, bool)>,
    scroll: Scroll,
    closed: bool,
}

impl Picker {
    pub fn new(
        title: impl Into<String>,
        choices: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self::table(
            title,
            vec![Column::flexible("")],
            choices
                .into_iter()
                .map(|choice| vec![choice.into()])
                .collect(),
        )
    }

    pub fn table(title: impl Into<String>, columns: Vec<Column>, rows: Vec<Vec<String>>) -> Self {
        Self {
            ticket: RequestId(0),
            title: title.into(),
            intro: Vec::new(),
            columns,
            rows,
            selected: 0,
            ticks: None,
            scroll: Scroll::default(),
            closed: false,
        }
    }

    pub fn selecting(self, selected: usize) -> Self {
        Self { selected, ..self }
    }

    /// With Space in use it posts `Broadcast::Ticked`. Enter alone still picks the selected row.
    pub fn ticking(self, ticked: Vec<usize>) -> Self {
        Self {
            ticks: Some((ticked, false)),
            ..self
        }
    }

    pub fn introduced(self, intro: Vec<Line>) -> Self {
        Self { intro, ..self }
    }

    pub fn open(self, cx: &mut Context) -> RequestId {
        let ticket = cx.new_request_id();
        cx.open(Self { ticket, ..self });
        ticket
    }
}

impl Component for Picker {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Choice, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        matches!(action, Action::Confirm | Action::Move(_))
            || (action == Action::Tick && self.ticks.is_some())
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => {
                self.selected = self.scroll.step(self.selected, self.rows.len(), motion)
            }
            Action::Tick if let Some((ticked, is_changed)) = &mut self.ticks => {
                let was_ticked = ticked.extract_if(.., |row| *row == self.selected).count() > 0;
                ticked.extend((!was_ticked).then_some(self.selected));
                *is_changed = true;
            }
            Action::Confirm if let Some((ticked, true)) = &self.ticks => {
                cx.broadcast(Broadcast::Ticked(self.ticket, ticked.clone()))
            }
            Action::Confirm => cx.broadcast(Broadcast::Picked(self.ticket, self.selected)),
            _ => {}
        }
        self.closed = matches!(action, Action::Confirm | Action::Back);
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let widths = self.rows.iter().map(|row| {
            row.iter()
                .map(|cell| crate::text::width(cell) + 6)
                .sum::<usize>()
        });
        let least = if self.intro.is_empty() {
            crate::text::width(&self.title).max(30)
        } else {
            64
        };
        let width = dialog_width(area, cells(widths.fold(least, usize::max)).min(96));
        let intro = wrap(&self.intro, width);
        let inner = canvas.dialog(
            area,
            &self.title,
            width,
            intro.len() + self.rows.len() + usize::from(self.columns.len() > 1),
        );
        let list = canvas.paragraph(
            inner,
            &intro[..intro.len().min(usize::from(inner.height).saturating_sub(2))],
        );
        let table = Table {
            columns: &self.columns,
            length: self.rows.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        let tick = |row: usize| {
            self.ticks.as_ref().map_or("", |(ticked, _)| {
                if ticked.contains(&row) {
                    "[x] "
                } else {
                    "[ ] "
                }
            })
        };
        table.draw(canvas, list, |row| {
            self.rows[row]
                .iter()
                .map(|cell| Line::plain(format!("{}{cell}", tick(row))))
                .collect()
        });
    }
}
