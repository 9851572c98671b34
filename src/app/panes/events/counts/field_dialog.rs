//! The dialog that asks of which field the top values are wanted.

use ratatui::layout::Rect;

use super::{scope::Scope, values::ValuesDialog};
use crate::{
    app::{
        component::Component,
        components::narrowed_list::NarrowedList,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        pending::Pending,
        state::State,
    },
    widgets::{Canvas, Line, TextField, dialog_width, table::Column},
    workflows::filter::{Completer, FieldName},
};

const WIDTH: u16 = 50;
const HEIGHT: usize = 14;
/// These are offered first, and work whatever an agent calls them.
const USUAL_FIELDS: [&str; 3] = ["type", "severity", "message"];

/// Asks which field to count. Typing narrows the list, or names a field that is not in it.
pub struct FieldDialog {
    /// The id under which the values' dialog replies with a term for the filter.
    id: RequestId,
    scope: Scope,
    known_fields: Vec<String>,
    list: NarrowedList,
    is_closed: bool,
}

impl FieldDialog {
    pub fn open(scope: Scope, cx: &mut Context) -> Pending<String> {
        let id = cx.new_request_id();
        Self::open_as(id, scope, cx);

        Pending::new(id)
    }

    /// Opens the dialog again for a request that is already being waited for.
    pub fn open_as(id: RequestId, scope: Scope, cx: &mut Context) {
        cx.open(Self {
            id,
            scope,
            known_fields: known_fields(&cx.state),
            list: NarrowedList::default(),
            is_closed: false,
        });
    }

    fn choices(&self) -> Vec<String> {
        self.list.names_or_typed(&self.known_fields)
    }
}

fn known_fields(state: &State) -> Vec<String> {
    let mut completer = Completer::new("");
    state.events.show_to_completer(&mut completer);

    let mut names = Vec::from(USUAL_FIELDS.map(str::to_owned));
    for ending in completer.finish().endings {
        let name = ending.trim_end_matches('=');

        if !USUAL_FIELDS.contains(&name) {
            names.push(name.to_owned());
        }
    }
    names
}

impl Component for FieldDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Filter, KeyContext::Field]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        matches!(action, Action::Confirm | Action::Move(_))
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Confirm).then_some("count")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let choices = self.choices();

        match action {
            Action::Move(motion) => self.list.move_selection(motion, choices.len()),
            Action::Confirm if let Some(name) = choices.get(self.list.selected) => {
                ValuesDialog::open(self.id, self.scope.clone(), FieldName::new(name), cx);
                self.is_closed = true;
            }
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.list.field)
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        self.list.on_field_changed();
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let width = dialog_width(area, WIDTH);
        let inner = canvas.dialog(area, "Top values of which field?", width, HEIGHT);
        let list_area = self.list.draw_field(canvas, inner, "> ");

        let choices = self.choices();
        let columns = [Column::flexible("")];
        let table = self.list.table(&columns, choices.len());
        table.draw(canvas, list_area, |row| vec![Line::plain(&choices[row])]);
    }
}
