//! Reads everything that can raise an alert, for `watch`. It writes nothing to any service.

use std::{sync::Arc, time::Duration};

use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use crate::{
    clients::hall::Hall,
    config::AckPolicy,
    error::Result,
    model::{event::FeedStart, ids::AgentId},
    outbox::{Outbox, OutboxRow},
    workflows::{
        Services,
        hall::{HallSession, Inbox, PollStatus},
        watch::{AgentUpdate, AgentWatcher, Wakers},
    },
};

const OUTBOX_PAUSE: Duration = Duration::from_secs(2);
const HALL_RETRY_PAUSE: Duration = Duration::from_secs(15);
/// How often every poll is woken. Nobody is there to refresh after a token has been refused.
const REFRESH_PAUSE: Duration = Duration::from_secs(120);
const MOST_WAITING_READINGS: usize = 8;

/// What one source has read.
pub enum Reading {
    Agent(AgentId, Box<AgentUpdate>),
    Hall(Result<(Inbox, PollStatus)>),
    Outbox(Result<Vec<OutboxRow>>),
}

/// The tasks that read the agents, the hall and the outbox. Dropping this stops them.
pub struct Sources {
    pub readings: mpsc::Receiver<Reading>,
    _tasks: JoinSet<()>,
}

impl Sources {
    pub fn start(services: &Services) -> Self {
        let (sender, readings) = mpsc::channel(MOST_WAITING_READINGS);
        let mut tasks = JoinSet::new();

        for agent in services.agents.ids() {
            tasks.spawn(watch_agent(services.clone(), agent, sender.clone()));
        }
        if let Some(hall) = &services.hall
            && may_poll(hall)
        {
            tasks.spawn(watch_hall(
                hall.clone(),
                services.outbox.clone(),
                sender.clone(),
            ));
        }
        tasks.spawn(watch_outbox(services.outbox.clone(), sender));

        Self {
            readings,
            _tasks: tasks,
        }
    }
}

/// A poll shows the account as online. With `ack = "never"` that is for another reader to do.
pub fn may_poll(hall: &Hall) -> bool {
    hall.connection().ack != AckPolicy::Never
}

async fn watch_agent(services: Services, agent: AgentId, sender: mpsc::Sender<Reading>) {
    let send = move |update| {
        let sender = sender.clone();
        async move { send_reading(&sender, Reading::Agent(agent, Box::new(update))).await }
    };

    let wakers = Arc::new(Wakers::default());
    let watcher = AgentWatcher {
        agent: services.agents[agent].clone(),
        wakers: wakers.clone(),
        start: FeedStart::Last {
            count: 1,
            left_off: None,
        },
        silence_timeout: services.config.events.silence_timeout(),
        send,
    };

    tokio::join!(watcher.run(), refresh_regularly(&wakers));
}

async fn refresh_regularly(wakers: &Wakers) {
    loop {
        sleep(REFRESH_PAUSE).await;
        wakers.refresh();
    }
}

async fn watch_hall(hall: Arc<Hall>, outbox: Outbox, sender: mpsc::Sender<Reading>) {
    loop {
        let result = read_hall(&hall, &outbox).await;
        let pause = match &result {
            Ok((_, status)) => status.pause,
            Err(error) if error.needs_token() => REFRESH_PAUSE,
            Err(error) => HALL_RETRY_PAUSE.max(error.retry_after().unwrap_or_default()),
        };

        send_reading(&sender, Reading::Hall(result)).await;
        sleep(pause).await;
    }
}

async fn read_hall(hall: &Arc<Hall>, outbox: &Outbox) -> Result<(Inbox, PollStatus)> {
    let session = HallSession::connect(hall, outbox).await?;
    let status = session.poll_without_acknowledging().await?;

    // A thread that cannot be read is still told of, without its text.
    let read_all = false;
    session.read_open_threads(read_all).await?;

    Ok((session.inbox().await?, status))
}

async fn watch_outbox(outbox: Outbox, sender: mpsc::Sender<Reading>) {
    let settled_limit = 0;

    loop {
        let rows = outbox.list(settled_limit).await;

        send_reading(&sender, Reading::Outbox(rows)).await;
        sleep(OUTBOX_PAUSE).await;
    }
}

async fn send_reading(sender: &mpsc::Sender<Reading>, reading: Reading) {
    // Sending fails only when the command is ending.
    let _ = sender.send(reading).await;
}
