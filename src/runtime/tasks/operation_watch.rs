//! Follows the long-running operations that commands have started on one agent.
//!
//! The store says which operations are open. Those that another console started, or an earlier run
//! of this one, are therefore followed too.

use std::sync::Arc;

use tokio::time::timeout;

use super::context::{STORE_POLL_INTERVAL, TaskContext};
use crate::{
    app::message::Message,
    error::{Error, Result},
    model::{agent::Feature, ids::AgentId},
    store::operations::TrackedOperation,
    workflows::operations,
};

/// What the app is told about an agent's operations.
#[derive(PartialEq)]
struct OperationsUpdate {
    /// Newest first.
    stored: Result<Vec<TrackedOperation>>,
    /// Why the agent could not be asked about them.
    poll_error: Option<Error>,
}

/// Runs until it is aborted. Returns at once if this kind of agent has no commands.
pub async fn run(context: Arc<TaskContext>, agent: AgentId) {
    let Ok(client) = context.services.agents[agent].eacp(Feature::Commands) else {
        return;
    };
    let store = &context.services.outbox.store;

    let mut published = None;
    let mut poll_error: Option<Error> = None;
    loop {
        let update = OperationsUpdate {
            stored: operations::list_tracked(store, client).await,
            poll_error: poll_error.clone(),
        };
        let stored = update.stored.clone().unwrap_or_default();
        if published.as_ref() != Some(&update) {
            publish(&context, agent, &update).await;
            published = Some(update);
        }

        let newest_open = stored
            .iter()
            .find(|operation| operation.has_succeeded.is_none());
        let pause = match newest_open {
            Some(operation) if poll_error.is_none() => operations::poll_interval(operation.started),
            _ => STORE_POLL_INTERVAL,
        };

        if poll_error.as_ref().is_some_and(Error::needs_token) {
            client.http.token.wait_for_renewal().await;
        }
        // A write or a refresh ends the pause early.
        let _ = timeout(pause, context.wakers[agent].operations.notified()).await;

        poll_error = match newest_open {
            Some(_) => operations::poll_running(store, client, &stored).await.err(),
            None => None,
        };
    }
}

async fn publish(context: &TaskContext, agent: AgentId, update: &OperationsUpdate) {
    let stored = update.stored.clone();
    context.send(Message::Operations(agent, stored)).await;

    if let Some(error) = update.poll_error.clone() {
        context.send(Message::Operations(agent, Err(error))).await;
    }
}
