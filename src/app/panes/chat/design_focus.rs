//! Shows the focus of a design, which limits what Eva's cards may change, and how to clear it.

use ratatui::layout::Rect;

use super::{ChatPane, preview::Preview};
use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    cards::{CardBody, openapi::rules},
    text,
    widgets::{Canvas, Line, Role, split_top},
    workflows::chat::transcript::Part,
};

impl ChatPane {
    pub(super) fn has_design_focus(&self) -> bool {
        self.preview.as_ref().is_some_and(Preview::has_design_focus)
    }

    /// Draws the focus in a row of its own, which no layout hides. Returns the area below that row.
    pub(super) fn draw_design_focus(&self, canvas: &mut Canvas, area: Rect, state: &State) -> Rect {
        let Some(preview) = &self.preview else {
            return area;
        };

        let line = if preview.has_design_focus() {
            let hint = format!(" · {} clears the focus", self.keys_to_clear_focus(state));
            let room = usize::from(area.width).saturating_sub(text::width(&hint));
            let focus = format!(" Only this may change: {}", preview.design_focus.summary());

            Line::new(Role::Warning, text::clip(&text::safe(&focus), room)).and(Role::Muted, hint)
        } else {
            Line::muted(" No focus: a card may change any part of the document")
        };

        let (row, below) = split_top(area, 1);
        canvas.line(row, 0, &line);

        below
    }

    /// Says what to do if the last turn had a change refused by the focus, and then made no other.
    pub(super) fn focus_refusal_line(&self, state: &State) -> Option<Line> {
        if !self.has_design_focus() {
            return None;
        }

        let newest_first = self.current().parts.iter().rev();
        let mut since_last_change =
            newest_first.take_while(|part| !part.starts_turn() && !is_change(part));
        if !since_last_change.any(is_focus_refusal) {
            return None;
        }

        let keys = self.keys_to_clear_focus(state);
        let advice = format!(
            "The focus refused a change. To clear the focus, press {keys}. Then ask again."
        );
        Some(Line::new(Role::Warning, advice))
    }

    fn keys_to_clear_focus(&self, state: &State) -> String {
        let keymap = state.keymap;
        if self.focused_preview().is_some() {
            return keymap.key(KeyContext::Preview, Action::Unfocus);
        }

        let key = keymap.key(KeyContext::Chat, Action::Unfocus);
        if self.is_composer_focused {
            format!("{} and {key}", keymap.leave_key())
        } else {
            key
        }
    }
}

fn is_change(part: &Part) -> bool {
    matches!(part, Part::Card(card) if matches!(card.body, CardBody::Patch(_)))
}

fn is_focus_refusal(part: &Part) -> bool {
    match part {
        Part::Call {
            answer: Some(answer),
            ..
        } => answer.is_error && rules::is_focus_refusal(&answer.text),
        _ => false,
    }
}
