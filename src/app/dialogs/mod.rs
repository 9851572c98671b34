//! The dialogs that any tab may open.

pub mod approvals;
pub mod connect;
pub mod doctor;
pub mod form;
pub mod handover;
pub mod help;
pub mod line_dialog;
pub mod outbox;
pub mod palette;
pub mod picker;
pub mod run_action;
pub mod viewer;
pub mod write_prompt;

use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    widgets::{Line, Motion, Role},
};

/// Says that a text goes on below its area, and which keys of `context` scroll it.
fn paging_hint(context: KeyContext, state: &State) -> Line {
    let down = state.keymap.key(context, Action::Move(Motion::PageDown));
    let up = state.keymap.key(context, Action::Move(Motion::PageUp));

    Line::new(Role::Key, format!("There is more: {down}, {up}"))
}
