//! The dialog in which the operator chooses one of the gateway's models, or types a name.

use ratatui::layout::Rect;

use super::sending::current_model;
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::narrowed_list::NarrowedList,
        context::Context,
        keys::{Action, KeyContext},
        pending::Loading,
        state::{State, remote::Remote},
    },
    widgets::{Canvas, Line, Role, TextField, dialog_width, table::Column},
    workflows::chat::ListModels,
};

const WIDTH: u16 = 64;
const HEIGHT: usize = 14;

/// Lists the models whose name holds what is typed.
pub struct ModelList {
    loading: Loading<Vec<String>>,
    models: Remote<Vec<String>>,
    list: NarrowedList,
    is_closed: bool,
}

impl ModelList {
    pub fn open(cx: &mut Context) {
        let loading = cx.query(ListModels);

        cx.open(Self {
            loading,
            models: Remote::default(),
            list: NarrowedList::default(),
            is_closed: false,
        });
    }

    fn listed(&self) -> &[String] {
        self.models.value.as_deref().unwrap_or_default()
    }

    /// Any name can be chosen, because a gateway may have models that it does not list.
    fn choices(&self) -> Vec<String> {
        self.list.names_or_typed(self.listed())
    }

    fn choose(&mut self, cx: &mut Context) {
        let Some(model) = self.choices().into_iter().nth(self.list.selected) else {
            return;
        };

        cx.info(format!("{model} answers your next messages"));
        cx.state.chat.model = Some(model);
        self.is_closed = true;
    }

    fn row(&self, name: &String, state: &State) -> Line {
        let note = if current_model(state) == Some(name.as_str()) {
            "  in use"
        } else if self.listed().contains(name) {
            ""
        } else {
            "  not listed"
        };

        Line::plain(name).and(Role::Muted, note)
    }
}

impl Component for ModelList {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Filter, KeyContext::Field]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        matches!(action, Action::Confirm | Action::Move(_))
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Confirm).then_some("choose")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => self.list.move_selection(motion, self.choices().len()),
            Action::Confirm => self.choose(cx),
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

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) {
        if let Some(models) = self.loading.resolve(broadcast) {
            self.models.set(models);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let title = "Choose a model, or type its name";
        let inner = canvas.dialog(area, title, dialog_width(area, WIDTH), HEIGHT);

        let below_field = self.list.draw_field(canvas, inner, "> ");
        let table_area = canvas.paragraph(below_field, &chrome::loading_or_error(&self.models));

        let choices = self.choices();
        let columns = [Column::flexible("")];
        let table = self.list.table(&columns, choices.len());
        table.draw(canvas, table_area, |index| {
            vec![self.row(&choices[index], state)]
        });
    }
}
