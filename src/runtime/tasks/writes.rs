//! Sends, retries and discards writes, and tells the app what came of them.

use std::sync::Arc;

use serde_json::Value;

use super::context::TaskContext;
use crate::{
    app::message::{Message, PendingWrite},
    error::Error,
    model::{ids::ConnectionId, write::WriteTarget},
    outbox::{EntryState, Outcome},
    workflows::{WriteRequest, WriteResult},
};

pub async fn send(context: Arc<TaskContext>, write: PendingWrite, request: Box<WriteRequest>) {
    let progress = |text| context.send_progress(write.id, text);
    let services = &context.services;
    let result = services.write(write.connection, *request, &progress).await;

    finish(&context, write, result).await;
}

/// Sends an outbox entry again.
pub async fn retry(context: Arc<TaskContext>, write: PendingWrite, entry_id: i64) {
    let progress = |text| context.send_progress(write.id, text);
    let result = match context.services.retry(entry_id, &progress).await {
        Ok(result) => result,
        Err(error) => result_of_unstarted_retry(&context, entry_id, error).await,
    };

    finish(&context, write, result).await;
}

/// Gives up an outbox entry.
pub async fn discard(context: Arc<TaskContext>, entry_id: i64) {
    let discarded = context.services.discard(entry_id).await;
    context.publish_outbox().await;

    let notice = discarded.map(|()| format!("Write {entry_id} is discarded"));
    context.send(Message::Notice(notice)).await;
}

/// A retry that cannot start leaves the write as it was. The write is done if another console has
/// finished it, and is otherwise still unknown.
async fn result_of_unstarted_retry(
    context: &TaskContext,
    entry_id: i64,
    error: Error,
) -> WriteResult {
    let outcome = match context.services.outbox.find(entry_id).await {
        Ok(row) if row.entry.state == EntryState::Done => Outcome::Done(Value::Null),
        _ => Outcome::Unknown {
            id: entry_id,
            retry_refused: false,
            error,
        },
    };

    WriteResult {
        outcome,
        target_state: None,
    }
}

/// Refreshes what the write may have changed, reports the result, and follows any run it started.
async fn finish(context: &TaskContext, write: PendingWrite, result: WriteResult) {
    context.publish_outbox().await;

    if write.connection == ConnectionId::Hall
        && let Some(hall) = &context.hall
    {
        hall.publish().await;
    }

    let reply_to_case_write = match (&write.target, &result.outcome) {
        (WriteTarget::Case(_), Outcome::Done(reply)) => Some(reply.clone()),
        _ => None,
    };
    let message = Message::WriteFinished(write.clone(), Box::new(result));
    context.send(message).await;

    // This follows the message, so that what the watcher then reads counts as newer than the result.
    if let Some(agent) = write.connection.agent() {
        context.wakers[agent].on_write_finished(&write.target);
    }

    if let Some(reply) = reply_to_case_write {
        follow_run(context, write, &reply).await;
    }
}

/// Some agents accept a write first, and act on it later in a run. This waits for that run to end.
async fn follow_run(context: &TaskContext, write: PendingWrite, reply: &Value) {
    let Some(agent) = write.connection.agent() else {
        return;
    };
    let Some(outcome) = context.services.agents[agent].follow_run(reply).await else {
        return;
    };

    context.wakers[agent].on_write_finished(&write.target);
    context.send(Message::RunEnded(write, outcome)).await;
}
