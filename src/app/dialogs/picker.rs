//! A dialog that asks the operator to choose from a short list.

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        pending::Pending,
        state::State,
    },
    text,
    widgets::{
        Canvas, Line, Motion, Scroll, dialog_width, saturating_u16,
        table::{Column, Table},
        wrap,
    },
};

const MIN_WIDTH: usize = 30;
const MIN_WIDTH_WITH_INTRO: usize = 64;
const MAX_WIDTH: u16 = 160;
/// The room that each cell needs besides its text.
const CELL_PADDING: usize = 6;

/// One row of a picker: what it shows, and what choosing it gives.
pub struct Choice<T> {
    pub cells: Vec<String>,
    pub value: T,
}

/// A list of choices that has not been opened yet.
pub struct Picker<T> {
    title: String,
    intro: Vec<Line>,
    columns: Vec<Column>,
    choices: Vec<Choice<T>>,
    selected: usize,
}

impl<T: Clone + 'static> Picker<T> {
    /// A picker with one column, from each choice's label and value.
    pub fn new(
        title: impl Into<String>,
        choices: impl IntoIterator<Item = (impl Into<String>, T)>,
    ) -> Self {
        let choices = choices.into_iter().map(|(label, value)| Choice {
            cells: vec![label.into()],
            value,
        });

        Self::table(title, vec![Column::flexible("")], choices.collect())
    }

    pub fn table(title: impl Into<String>, columns: Vec<Column>, choices: Vec<Choice<T>>) -> Self {
        Self {
            title: title.into(),
            intro: Vec::new(),
            columns,
            choices,
            selected: 0,
        }
    }

    /// Starts on the first choice that `is_wanted` accepts, if there is one.
    pub fn starting_at(self, is_wanted: impl Fn(&T) -> bool) -> Self {
        let selected = self
            .choices
            .iter()
            .position(|choice| is_wanted(&choice.value));

        Self {
            selected: selected.unwrap_or(0),
            ..self
        }
    }

    /// Shows these lines above the choices.
    pub fn with_intro(self, intro: Vec<Line>) -> Self {
        Self { intro, ..self }
    }

    /// Asks for one choice. No reply comes if the operator closes the dialog.
    pub fn open(self, cx: &mut Context) -> Pending<T> {
        Pending::new(self.open_dialog(None, cx))
    }

    /// Asks for any number of choices, which the operator ticks. Confirming without touching a tick
    /// gives just the selected choice.
    pub fn open_with_ticks(
        self,
        is_ticked: impl Fn(&T) -> bool,
        cx: &mut Context,
    ) -> Pending<Vec<T>> {
        self.open_for_ticks(TickStyle::Select, is_ticked, cx)
    }

    /// Like [`Self::open_with_ticks`], but confirming without touching a tick toggles the selected
    /// choice, and keeps the other ticks.
    pub fn open_as_checklist(
        self,
        is_ticked: impl Fn(&T) -> bool,
        cx: &mut Context,
    ) -> Pending<Vec<T>> {
        self.open_for_ticks(TickStyle::Checklist, is_ticked, cx)
    }

    /// Like [`Self::open_with_ticks`], but confirming always gives the ticks as they are shown. The
    /// selection moves down after each tick, as it does after a mark.
    pub fn open_to_untick(
        self,
        is_ticked: impl Fn(&T) -> bool,
        cx: &mut Context,
    ) -> Pending<Vec<T>> {
        self.open_for_ticks(TickStyle::Untick, is_ticked, cx)
    }

    fn open_for_ticks(
        self,
        style: TickStyle,
        is_ticked: impl Fn(&T) -> bool,
        cx: &mut Context,
    ) -> Pending<Vec<T>> {
        let rows = (0..self.choices.len()).filter(|row| is_ticked(&self.choices[*row].value));
        let ticks = Ticks {
            rows: rows.collect(),
            style,
            is_touched: false,
        };

        Pending::new(self.open_dialog(Some(ticks), cx))
    }

    fn open_dialog(self, ticks: Option<Ticks>, cx: &mut Context) -> RequestId {
        let id = cx.new_request_id();
        cx.open(PickerDialog {
            id,
            picker: self,
            ticks,
            scroll: Scroll::default(),
            is_closed: false,
        });

        id
    }

    fn width_within(&self, area: Rect) -> u16 {
        let mut wanted = if self.intro.is_empty() {
            text::width(&self.title).max(MIN_WIDTH)
        } else {
            MIN_WIDTH_WITH_INTRO
        };

        for choice in &self.choices {
            let row_width = choice
                .cells
                .iter()
                .map(|cell| text::width(cell) + CELL_PADDING)
                .sum();
            wanted = wanted.max(row_width);
        }

        dialog_width(area, saturating_u16(wanted).min(MAX_WIDTH))
    }
}

/// The rows that are ticked, in the order in which they were ticked.
struct Ticks {
    rows: Vec<usize>,
    style: TickStyle,
    is_touched: bool,
}

/// What confirming means if the operator has touched no tick.
#[derive(Clone, Copy, PartialEq)]
enum TickStyle {
    /// Only the selected row is chosen.
    Select,
    /// The selected row is toggled.
    Checklist,
    /// The ticks stay as they are.
    Untick,
}

impl Ticks {
    fn toggle(&mut self, row: usize) {
        if self.rows.contains(&row) {
            self.rows.retain(|ticked| *ticked != row);
        } else {
            self.rows.push(row);
        }

        self.is_touched = true;
    }

    fn on_confirm(&mut self, selected_row: usize) {
        if self.is_touched {
            return;
        }

        match self.style {
            TickStyle::Select => self.rows = vec![selected_row],
            TickStyle::Checklist => self.toggle(selected_row),
            TickStyle::Untick => {}
        }
    }
}

/// A picker that is on the screen.
struct PickerDialog<T> {
    id: RequestId,
    picker: Picker<T>,
    /// `None` if only one choice can be made.
    ticks: Option<Ticks>,
    scroll: Scroll,
    is_closed: bool,
}

impl<T: Clone + 'static> PickerDialog<T> {
    fn move_selection(&mut self, motion: Motion) {
        let picker = &mut self.picker;

        picker.selected = self
            .scroll
            .move_selection(picker.selected, picker.choices.len(), motion);
    }

    fn toggle_selected(&mut self) {
        let Some(ticks) = &mut self.ticks else {
            return;
        };

        ticks.toggle(self.picker.selected);
        if ticks.style == TickStyle::Untick {
            self.move_selection(Motion::Down);
        }
    }

    fn reply(&mut self, cx: &mut Context) {
        let choices = &self.picker.choices;
        let Some(selected) = choices.get(self.picker.selected) else {
            return;
        };
        let Some(ticks) = &mut self.ticks else {
            cx.broadcast(Broadcast::Reply(self.id, Box::new(selected.value.clone())));
            return;
        };

        ticks.on_confirm(self.picker.selected);

        let values: Vec<T> = ticks
            .rows
            .iter()
            .map(|row| choices[*row].value.clone())
            .collect();
        cx.broadcast(Broadcast::Reply(self.id, Box::new(values)));
    }

    fn row_cells(&self, row: usize) -> Vec<Line> {
        let tick = match &self.ticks {
            Some(ticks) if ticks.rows.contains(&row) => "[x] ",
            Some(_) => "[ ] ",
            None => "",
        };

        let mut cells = self.picker.choices[row].cells.clone();
        if let Some(first) = cells.first_mut() {
            first.insert_str(0, tick);
        }

        cells.into_iter().map(Line::plain).collect()
    }
}

impl<T: Clone + 'static> Component for PickerDialog<T> {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Choice, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::Confirm | Action::Move(_) => true,
            Action::ToggleTick => self.ticks.is_some(),
            _ => false,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        let style = self.ticks.as_ref()?.style;

        (action == Action::Confirm && style == TickStyle::Untick).then_some("continue")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => self.move_selection(motion),
            Action::ToggleTick => self.toggle_selected(),
            Action::Confirm => {
                self.reply(cx);
                self.is_closed = true;
            }
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let picker = &self.picker;
        let width = picker.width_within(area);
        let mut intro = wrap(&picker.intro, width);

        let header_rows = usize::from(picker.columns.len() > 1);
        let height = intro.len() + header_rows + picker.choices.len();
        let inner = canvas.dialog(area, &picker.title, width, height);

        // On a short screen, two rows are kept for the choices.
        intro.truncate(usize::from(inner.height).saturating_sub(2));
        let list_area = canvas.paragraph(inner, &intro);

        let table = Table {
            columns: &picker.columns,
            length: picker.choices.len(),
            selected: Some(picker.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, list_area, |row| self.row_cells(row));
    }
}
