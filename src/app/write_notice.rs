//! Reports a write's result on the status line, when no prompt is there to show it.

use super::{
    context::Context,
    message::PendingWrite,
    state::{State, status_line::NoticeLevel},
};
use crate::{
    config::AgentKind,
    error::Error,
    model::write::WriteTarget,
    outbox::Outcome,
    widgets::{Line, Role},
    workflows::{TargetState, WriteResult, aftermath::Aftermath},
};

pub fn show(write: &PendingWrite, result: &WriteResult, cx: &mut Context) {
    match result.outcome.result() {
        Ok(_) => show_success(write, result, cx),
        Err(error) => show_failure(write, &result.outcome, error, cx),
    }
}

/// What the write has done and where, such as "Resolved M-1041 (mail)".
pub fn success_text(write: &PendingWrite, state: &State) -> String {
    let connection = connection_name(write, state);

    format!("{} ({connection})", write.description.done())
}

fn show_success(write: &PendingWrite, result: &WriteResult, cx: &mut Context) {
    let aftermath = aftermath_of(write, result, &cx.state);

    // A success must not cover a failure that the operator has not read.
    if cx.state.status_line.has_alert() && !aftermath.is_doubtful() {
        return;
    }

    let mut text = success_text(write, &cx.state);
    if matches!(result.target_state, Some(Ok(TargetState::Settings(_)))) {
        text += ", and read them back";
    }
    if is_open_eacp_case(write, result, &cx.state) && !aftermath.is_unchanged() {
        text += ". It is still open";
    }
    if let Some(sentences) = aftermath.sentences() {
        text = format!("{text}. {sentences}");
    }

    if aftermath.is_doubtful() {
        cx.alert(&Error::failed(text));
    } else {
        cx.notify(Line::new(Role::Good, text), NoticeLevel::Info);
    }
}

fn is_open_eacp_case(write: &PendingWrite, result: &WriteResult, state: &State) -> bool {
    let is_open = matches!(&result.target_state, Some(Ok(TargetState::Case(case))) if case.is_open);

    is_open && is_for_eacp_agent(write, state)
}

pub fn is_for_eacp_agent(write: &PendingWrite, state: &State) -> bool {
    let is_eacp = |agent| state.agents[agent].connection.kind == AgentKind::Eacp;

    write.connection.agent().is_some_and(is_eacp)
}

/// Settings and bindings are verified by their panes, and a LangGraph run is followed instead.
fn aftermath_of(write: &PendingWrite, result: &WriteResult, state: &State) -> Aftermath {
    let is_action = matches!(
        write.target,
        WriteTarget::Case(_) | WriteTarget::Record { .. } | WriteTarget::Command(_)
    );

    if is_action && is_for_eacp_agent(write, state) {
        Aftermath::of(result, write.target_before.as_deref())
            .with_corrections(write.corrections.as_deref(), result)
    } else {
        Aftermath::default()
    }
}

fn show_failure(write: &PendingWrite, outcome: &Outcome, error: Error, cx: &mut Context) {
    let connection = connection_name(write, &cx.state);
    let attempt = format!("{} ({connection})", write.description.to_do());

    // A write with an unknown outcome may have landed, so the notice must not say that it failed.
    let error = if matches!(outcome, Outcome::Unknown { .. }) {
        let outbox_key = cx.state.keymap.outbox_key();
        error
            .context(format!("Tried to {attempt}"))
            .with_hint(format!("Press {outbox_key} to open the outbox"))
    } else {
        error
            .context(format!("Could not {attempt}"))
            .with_hint("What you typed is kept")
    };

    cx.alert(&error);
}

fn connection_name<'a>(write: &PendingWrite, state: &'a State) -> &'a str {
    let connection = write.connection.in_config(&state.config);

    connection.map_or("", |connection| &connection.name)
}
