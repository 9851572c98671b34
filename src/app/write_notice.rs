//! Reports a write's result on the status line, when no prompt is there to show it.

use super::{
    context::Context,
    message::PendingWrite,
    state::{State, status_line::NoticeLevel},
};
use crate::{
    model::ids::ConnectionId,
    outbox::Outcome,
    widgets::{Line, Role},
    workflows::{TargetState, WriteResult},
};

pub fn show(write: &PendingWrite, result: &WriteResult, cx: &mut Context) {
    let description = describe(write, &cx.state);

    let Err(error) = result.outcome.result() else {
        show_success(&description, result, cx);
        return;
    };

    let hint = match result.outcome {
        Outcome::Unknown { .. } => format!("Press {} to open the outbox", cx.state.keymap.outbox()),
        _ => "What you typed is kept".to_owned(),
    };
    cx.alert(&error.context(description).with_hint(hint));
}

fn show_success(description: &str, result: &WriteResult, cx: &mut Context) {
    // A success must not cover a failure that the operator has not read.
    if cx.state.status_line.has_alert() {
        return;
    }

    let mut text = format!("Done: {description}");
    if matches!(result.target_state, Some(Ok(TargetState::Settings(_)))) {
        text += ", and read back";
    }

    cx.notify(Line::new(Role::Good, text), NoticeLevel::Info);
}

fn describe(write: &PendingWrite, state: &State) -> String {
    let connection = write.connection.in_config(&state.config);
    let name = connection.map_or("", |connection| &connection.name);
    let preposition = if write.connection == ConnectionId::Hall {
        "in"
    } else {
        "of"
    };

    format!("{} {preposition} {} on {name}", write.action, write.target)
}
