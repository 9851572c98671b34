//! Applies the runtime's messages to the state, and then broadcasts what has changed.

use std::sync::Arc;

use super::{
    broadcast::Broadcast,
    context::Context,
    keys::{Action, KeyContext},
    message::{Message, PendingWrite, Task},
};
use crate::{
    assistant::module::gate::Approval,
    config::Dialect,
    error::{Error, Result},
    model::{
        draft::DraftKey,
        event::FeedUpdate,
        ids::{AgentId, ConnectionId},
        write::WriteTarget,
    },
    outbox::Outcome,
    store::{drafts::StoredDrafts, operations::TrackedOperation},
    workflows::{TargetState, WriteResult, watch::AgentUpdate},
};

pub fn apply(message: Message, cx: &mut Context) {
    match message {
        Message::Tick => on_tick(cx),
        Message::DraftsRestored(stored) => on_drafts_restored(stored, cx),
        Message::Agent(agent, update) => on_agent_update(agent, update, cx),
        Message::DialectReplaced(agent, dialect) => on_dialect_replaced(agent, dialect, cx),
        Message::Operations(agent, operations) => on_operations(agent, operations, cx),
        Message::Approvals(approvals) => on_approvals(approvals, cx),
        Message::AllowedTools(tools) => cx.state.approvals.allowed_tools = tools,
        Message::Module(error) => on_module_status(error, cx),
        Message::HallPolled(has_more) => on_hall_polled(has_more, cx),
        Message::WriteFinished(write, result) => on_write_finished(write, result, cx),
        Message::Notice(result) => cx.report(&result),
        Message::Outbox(rows) => {
            cx.state.outbox.rows = rows;
            cx.broadcast(Broadcast::OutboxChanged);
        }
        Message::Inbox(inbox) => {
            cx.state.hall.inbox.value = Some(inbox);
            cx.broadcast(Broadcast::InboxChanged);
        }

        // These change no shared state.
        Message::Drawn(frame) => cx.broadcast(Broadcast::Drawn(frame)),
        Message::ThreadRead(id, result) => cx.broadcast(Broadcast::ThreadRead(id, result)),
        Message::Turn(id, updates) => cx.broadcast(Broadcast::Turn(id, updates)),
        Message::TurnNotSent(id, error) => cx.broadcast(Broadcast::TurnNotSent(id, error)),
        Message::RunEnded(write, outcome) => cx.broadcast(Broadcast::RunEnded(write, outcome)),
        Message::Progress(id, text) => cx.broadcast(Broadcast::Progress(id, text)),
        Message::Reply(id, output) => cx.broadcast(Broadcast::Reply(id, output)),

        // `App::update` gives these to the focused component.
        Message::Key(_) | Message::Mouse(_) | Message::Paste(_) | Message::Edited(_) => {}
    }
}

fn on_tick(cx: &mut Context) {
    cx.state.status_line.on_tick(cx.state.steady_now);
    save_cursors(cx);

    cx.broadcast(Broadcast::Tick);
}

/// Stores how far each agent's events have been read, if that has changed.
pub fn save_cursors(cx: &mut Context) {
    for agent in cx.state.agents.ids() {
        let agent_state = &mut cx.state.agents[agent];
        let Some(info) = &agent_state.info.value else {
            continue;
        };
        let Some(cursor) = cx.state.events.cursor(agent, info.instance_id.clone()) else {
            continue;
        };

        if agent_state.saved_cursor.as_ref() != Some(&cursor) {
            agent_state.saved_cursor = Some(cursor.clone());
            cx.run(Task::SaveCursor { agent, cursor });
        }
    }
}

fn on_drafts_restored(stored: Result<(StoredDrafts, Vec<String>)>, cx: &mut Context) {
    match stored {
        Ok((drafts, reasons)) => cx.state.drafts.restore(drafts, reasons),
        Err(error) => cx.alert(&error.with_hint("Nothing can be sent until this is fixed")),
    }

    cx.broadcast(Broadcast::DraftsRestored);
}

fn on_agent_update(agent: AgentId, update: AgentUpdate, cx: &mut Context) {
    let agent_state = &mut cx.state.agents[agent];

    match update {
        AgentUpdate::Readiness(result) => agent_state.readiness.set(result),
        AgentUpdate::Status(result) => agent_state.status.set(result),
        AgentUpdate::Health(health) => agent_state.set_health(health, cx.state.now),
        AgentUpdate::Feed(update) => on_feed_update(agent, update, cx),
        AgentUpdate::Info(result) => {
            let is_reached = result.is_ok();
            agent_state.info.set(result);

            if is_reached {
                cx.broadcast(Broadcast::AgentReached(agent));
            }
        }
        AgentUpdate::Cases {
            requested_at,
            listing,
        } => {
            agent_state.set_queue(requested_at, listing);
            cx.broadcast(Broadcast::QueueRead);
        }
        AgentUpdate::NamedCases {
            requested_at,
            named,
        } => {
            for cases in named {
                agent_state.on_named_cases(requested_at, cases);
            }
            cx.broadcast(Broadcast::QueueRead);
        }
    }
}

fn on_dialect_replaced(agent: AgentId, dialect: Arc<Dialect>, cx: &mut Context) {
    let state = &mut cx.state;
    state.agents[agent].set_dialect(dialect);
    state
        .events
        .start_afresh(agent, &state.agents[agent].connection);

    cx.broadcast(Broadcast::DialectReplaced(agent));
}

fn on_feed_update(agent: AgentId, update: FeedUpdate, cx: &mut Context) {
    let now = cx.state.now;
    let agent_state = &mut cx.state.agents[agent];
    let events = &mut cx.state.events;

    match update {
        FeedUpdate::Stream(stream) => agent_state.stream = stream,
        FeedUpdate::Degraded(error) => agent_state.feed_error = Some(error),
        FeedUpdate::Restarted => events.add_restart(agent, now),
        FeedUpdate::Live(records) => {
            agent_state.count_dropped(&records);
            events.add_live(agent, records, now);
        }
        FeedUpdate::History {
            records,
            after,
            left_off,
        } => {
            agent_state.count_dropped(&records);
            events.add_history(agent, records, after, left_off, now);
        }
    }
}

/// Tells the operator of each operation that has just ended, whichever tab is open.
fn on_operations(agent: AgentId, operations: Result<Vec<TrackedOperation>>, cx: &mut Context) {
    // The first list holds what earlier runs of the console have already reported.
    if let Some(known) = cx.state.agents[agent].operations.value.clone() {
        for operation in operations.iter().flatten() {
            let had_ended = known
                .iter()
                .any(|old| old.write_id == operation.write_id && old.has_succeeded.is_some());
            if !had_ended {
                report_if_ended(agent, operation, cx);
            }
        }
    }

    cx.state.agents[agent].operations.set(operations);
}

fn report_if_ended(agent: AgentId, operation: &TrackedOperation, cx: &mut Context) {
    let agent_name = cx.state.agents[agent].name();
    let text = format!(
        "The {} on {agent_name} has ended: {}",
        operation.target, operation.status
    );

    match operation.has_succeeded {
        Some(true) if !cx.state.status_line.has_alert() => cx.report(&Ok(text)),
        Some(false) => cx.alert(&Error::failed(text).with_hint("The Work tab has its details")),
        _ => {}
    }
}

fn on_approvals(waiting: Vec<Approval>, cx: &mut Context) {
    let mut previous = std::mem::take(&mut cx.state.approvals.waiting);

    previous.retain(|old| !waiting.contains(old));
    for ended in previous {
        if ended.deadline <= cx.state.steady_now {
            cx.alert(&Error::failed(format!(
                "An approval of {} lapsed with no answer from you",
                ended.stage
            )));
        }
        cx.state
            .drafts
            .set_edits(&DraftKey::approval(ended.id), Vec::new());
    }

    cx.state.approvals.waiting = waiting;
}

fn on_module_status(error: Option<Error>, cx: &mut Context) {
    if let Some(error) = &error {
        cx.alert(error);
    }

    cx.state.approvals.module_error = error;
}

fn on_hall_polled(has_more: Result<bool>, cx: &mut Context) {
    let hall = &mut cx.state.hall;

    match has_more {
        Ok(has_more) => {
            hall.inbox.error = None;
            hall.has_more = has_more;
            cx.broadcast(Broadcast::HallPolled);
        }
        Err(error) => hall.inbox.error = Some(error),
    }
}

fn on_write_finished(write: PendingWrite, result: Box<WriteResult>, cx: &mut Context) {
    let state = &mut cx.state;
    state
        .outbox
        .pending
        .retain(|pending| pending.id != write.id);

    if let Some(Ok(TargetState::Case(case))) = &result.target_state
        && let Some(agent) = write.connection.agent()
    {
        state.agents[agent].on_case_read(case, state.steady_now);
    }

    if write.connection == ConnectionId::Hall
        && let Err(error) = result.outcome.result()
        && error.needs_token()
    {
        state.hall.inbox.error = Some(error);
    }

    if matches!(result.outcome, Outcome::Done(_))
        && let Some((draft_key, sent_text)) = &write.draft
    {
        state.drafts.clear_after_write(draft_key, sent_text);
    }

    if write.target == WriteTarget::Settings
        && let Some(agent) = write.connection.agent()
    {
        on_settings_written(agent, &write, &result, cx);
    }

    cx.broadcast(Broadcast::WriteFinished(write, result));
}

/// Updates the settings form, and alerts the operator if the save did not do what they intended.
fn on_settings_written(
    agent: AgentId,
    write: &PendingWrite,
    result: &WriteResult,
    cx: &mut Context,
) {
    let agent_state = &mut cx.state.agents[agent];
    let mismatch = agent_state.settings.on_write_finished(
        write,
        result,
        &agent_state.connection,
        &mut cx.state.drafts,
    );
    let Some(mismatch) = mismatch else {
        return;
    };

    let problem = mismatch.describe();
    let key = cx.state.keymap.key(KeyContext::Settings, Action::Restore);
    let hint = format!("Press {key} on the Settings tab to restore the values");

    cx.alert(&Error::failed(format!("Saved, but {problem}")).with_hint(hint));
}
