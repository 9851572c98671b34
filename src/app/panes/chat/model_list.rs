//! The dialog in which the operator chooses one of the gateway's models, or types a name.

use ratatui::layout::Rect;

use super::sending::current_model;
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        pending::Loading,
        state::{State, remote::Remote},
    },
    widgets::{
        Canvas, Line, Role, Scroll, TextField, dialog_width, split_top,
        table::{Column, Table},
    },
    workflows::chat::ListModels,
};

const WIDTH: u16 = 64;
const HEIGHT: usize = 14;

/// Lists the models whose name holds what is typed.
pub struct ModelList {
    loading: Loading<Vec<String>>,
    models: Remote<Vec<String>>,
    field: TextField,
    selected: usize,
    scroll: Scroll,
    is_closed: bool,
}

impl ModelList {
    pub fn open(cx: &mut Context) {
        let loading = cx.query(ListModels);

        cx.open(Self {
            loading,
            models: Remote::default(),
            field: TextField::line(""),
            selected: 0,
            scroll: Scroll::default(),
            is_closed: false,
        });
    }

    fn listed(&self) -> &[String] {
        self.models.value.as_deref().unwrap_or_default()
    }

    /// A typed name that is listed comes first. Any other comes last, because a gateway may have
    /// models that it does not list.
    fn choices(&self) -> Vec<String> {
        let typed = self.field.text().trim().to_owned();
        let wanted = typed.to_lowercase();

        let mut choices = self.listed().to_vec();
        choices.retain(|name| name.to_lowercase().contains(&wanted));
        choices.sort_by_key(|name| *name != typed);

        if !typed.is_empty() && !choices.contains(&typed) {
            choices.push(typed);
        }
        choices
    }

    fn choose(&mut self, cx: &mut Context) {
        let Some(model) = self.choices().into_iter().nth(self.selected) else {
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
            Action::Move(motion) => {
                let length = self.choices().len();
                self.selected = self.scroll.move_selection(self.selected, length, motion);
            }
            Action::Confirm => self.choose(cx),
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        self.selected = 0;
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

        let (field_area, below_field) = split_top(inner, 1);
        let label = Line::new(Role::Key, "> ");
        self.field.draw_labelled(canvas, field_area, &label, true);
        let table_area = canvas.paragraph(below_field, &chrome::loading_or_error(&self.models));

        let choices = self.choices();
        let table = Table {
            columns: &[Column::flexible("")],
            length: choices.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, table_area, |index| {
            vec![self.row(&choices[index], state)]
        });
    }
}
