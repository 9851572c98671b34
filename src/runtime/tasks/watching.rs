//! Starts a watcher for each connection, and watches the store for other consoles' changes.

use std::sync::Arc;

use tokio::{task::JoinSet, time::sleep};

use super::{
    context::{STORE_POLL_INTERVAL, TaskContext},
    operation_watch,
};
use crate::{
    app::message::Message,
    error::Result,
    model::{event::FeedStart, ids::AgentId},
    store::drafts::StoredDrafts,
    workflows::watch::AgentWatcher,
};

/// How many of an agent's earlier events are read at the start.
const RECENT_EVENTS: usize = 300;

/// Runs until it is aborted, which also aborts every watcher.
pub async fn watch_everything(context: Arc<TaskContext>) {
    // The drafts and the unknown writes go first, so that no prompt can open without them.
    let mut published = read_drafts_and_reasons(&context).await;
    context
        .send(Message::DraftsRestored(published.clone()))
        .await;
    context.publish_outbox().await;

    let mut watchers = JoinSet::new();
    watchers.spawn(watch_hall(context.clone()));
    for agent in context.services.agents.ids() {
        start_watchers(&context, agent, &mut watchers);
    }

    loop {
        sleep(STORE_POLL_INTERVAL).await;

        let stored = read_drafts_and_reasons(&context).await;
        if stored.is_ok() && stored != published {
            published.clone_from(&stored);
            context.send(Message::DraftsRestored(stored)).await;
        }

        context.publish_outbox().await;
    }
}

pub fn start_watchers(context: &Arc<TaskContext>, agent: AgentId, tasks: &mut JoinSet<()>) {
    tasks.spawn(operation_watch::run(context.clone(), agent));
    tasks.spawn(watch_agent(context.clone(), agent));
}

async fn read_drafts_and_reasons(context: &TaskContext) -> Result<(StoredDrafts, Vec<String>)> {
    let store = &context.services.outbox.store;

    tokio::try_join!(store.drafts(), store.reasons())
}

async fn watch_hall(context: Arc<TaskContext>) {
    if let Some(hall) = &context.hall {
        hall.watch().await;
    }
}

/// Starts afresh whenever the agent's dialect is replaced, so that everything is read again.
async fn watch_agent(context: Arc<TaskContext>, agent: AgentId) {
    let dialect = &context.services.agents[agent].http().connection.dialect;

    loop {
        tokio::select! {
            () = run_watcher(&context, agent) => return,
            () = dialect.wait_for_replacement() => {}
        }

        // The old watcher has stopped, so nothing that it has read can follow this message.
        context
            .send(Message::DialectReplaced(agent, dialect.current()))
            .await;
    }
}

async fn run_watcher(context: &Arc<TaskContext>, agent: AgentId) {
    let services = &context.services;
    let backend = services.agents[agent].clone();

    let address = &backend.http().connection.address;
    let saved_cursor = services.outbox.store.cursor(address).await;
    let start = FeedStart::Last {
        count: RECENT_EVENTS,
        left_off: saved_cursor.unwrap_or_default(),
    };

    let sender = context.clone();
    let send = move |update| {
        let sender = sender.clone();
        async move { sender.send(Message::Agent(agent, update)).await }
    };

    let watcher = AgentWatcher {
        agent: backend,
        wakers: context.wakers[agent].clone(),
        start,
        silence_timeout: services.config.events.silence_timeout(),
        send,
    };
    watcher.run().await;
}
