//! Draws the connection form.

use ratatui::layout::Rect;

use super::{ConnectionForm, Purpose, fields::FieldId};
use crate::{
    app::{
        dialogs::doctor,
        keys::{Action, KeyContext},
        state::State,
    },
    config::{AgentKind, LangGraphOptions},
    text,
    widgets::{Canvas, Line, Role, dialog_width, split_top, wrap},
};

const WIDTH: u16 = 76;
const LABEL_WIDTH: usize = 12;
/// The rows that are reserved below the fields, so that the dialog seldom changes its height.
const LEAST_NOTE_ROWS: usize = 4;

impl ConnectionForm {
    pub(super) fn draw_form(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, WIDTH);
        let intro = self.intro(state);
        let notes = wrap(&self.notes(), width);

        let height = intro.len() + self.fields().len() + notes.len().max(LEAST_NOTE_ROWS);
        let inner = canvas.dialog(area, &self.title, width, height);

        let mut rest = canvas.paragraph(inner, &intro);
        for field in self.fields() {
            let (row, below_row) = split_top(rest, 1);
            self.draw_field(canvas, row, *field);
            rest = below_row;
        }

        canvas.paragraph(rest, &notes);
    }

    /// The lines above the fields.
    fn intro(&self, state: &State) -> Vec<Line> {
        if self.purpose != Purpose::AddFirstAgent {
            return Vec::new();
        }

        let demo_key = state.keymap.key(KeyContext::Connect, Action::Demo);
        let line = Line::plain("No agent is configured yet. ")
            .and(Role::Key, demo_key)
            .and(Role::Text, " starts the demo instead.");

        vec![line, Line::default()]
    }

    /// The lines below the fields: the focused field's help, and how the attempt to connect went.
    fn notes(&self) -> [Line; 3] {
        let status = match &self.error {
            Some(error) => Line::error(error),
            None if self.is_connecting() => Line::muted("Connecting…"),
            None if self.examination.is_waiting() => Line::muted(doctor::EXAMINING),
            None => Line::default(),
        };

        [Line::default(), Line::muted(self.focus.help()), status]
    }

    fn draw_field(&self, canvas: &mut Canvas, row: Rect, field: FieldId) {
        let is_focused = field == self.focus;
        let name = text::pad(field.label(), LABEL_WIDTH);
        let label = if is_focused {
            Line::new(Role::Key, format!("▸ {name} "))
        } else {
            Line::muted(format!("  {name} "))
        };

        match self.values.text_field(field) {
            Some(text_field) => text_field.draw_labelled(canvas, row, &label, is_focused),
            None => canvas.line(row, 0, &label.join(kind_choices(&self.values.kind))),
        }
    }
}

/// Every kind of agent, with a mark on the chosen one.
fn kind_choices(chosen: &AgentKind) -> Line {
    let kinds = [
        AgentKind::Eacp,
        AgentKind::LangGraph(LangGraphOptions::default()),
    ];

    let mut line = Line::default();
    for kind in kinds {
        line = if kind == *chosen {
            line.and(Role::Text, format!("(x) {}  ", kind.name()))
        } else {
            line.and(Role::Muted, format!("( ) {}  ", kind.name()))
        };
    }

    line
}
