//! What the background tasks share: the services, the way to the app, and ways to wake each other.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use tokio::sync::{Mutex, mpsc};

use super::hall_watch::HallWatch;
use crate::{
    app::message::{Message, RequestId, SETTLED_WRITES_SHOWN},
    config::Config,
    model::ids::ByAgent,
    outbox::OutboxRow,
    workflows::{Services, watch::Wakers},
};

/// How often the store is read. Another console's writes and drafts appear here within this time.
pub const STORE_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// The state that every background task is handed. A clone shares it.
#[derive(Clone)]
pub struct TaskContext {
    pub services: Services,
    pub messages: mpsc::Sender<Message>,
    pub wakers: ByAgent<Arc<Wakers>>,
    pub hall: Option<Arc<HallWatch>>,
    /// The outbox as the app last received it. The lock is held from reading the outbox until it
    /// has been sent, so that an older list never follows a newer one.
    published_outbox: Arc<Mutex<Option<Vec<OutboxRow>>>>,
    /// How many readings of the outbox have begun.
    outbox_readings: Arc<AtomicU64>,
}

impl TaskContext {
    pub fn new(services: &Services, messages: mpsc::Sender<Message>) -> Self {
        let watch_hall = |hall| HallWatch::new(hall, services.outbox.clone(), messages.clone());
        let hall = services.hall.clone().map(watch_hall).map(Arc::new);

        Self {
            services: services.clone(),
            messages,
            wakers: services.agents.map(|_| Arc::default()),
            hall,
            published_outbox: Arc::default(),
            outbox_readings: Arc::default(),
        }
    }

    /// The context for a config that has gained agents. Running tasks keep the earlier one.
    pub fn with_agents_of(&self, config: Arc<Config>) -> Self {
        let mut context = self.clone();
        context.services = self.services.with_agents_of(config);

        while context.wakers.len() < context.services.agents.len() {
            context.wakers.push(Arc::default());
        }
        context
    }

    pub async fn send(&self, message: Message) {
        // Sending fails only when the console is ending.
        let _ = self.messages.send(message).await;
    }

    /// A line of progress is not worth waiting for, so it is dropped if the app is busy.
    pub fn send_progress(&self, id: RequestId, text: String) {
        let _ = self.messages.try_send(Message::Progress(id, text));
    }

    /// Sends the outbox to the app the first time, and whenever it has changed.
    pub async fn publish_outbox(&self) {
        let readings_before = self.outbox_readings.load(Ordering::SeqCst);
        let mut published = self.published_outbox.lock().await;

        // A reading that began during the wait is recent enough. The writes of a batch share it.
        if self.outbox_readings.load(Ordering::SeqCst) > readings_before {
            return;
        }

        self.outbox_readings.fetch_add(1, Ordering::SeqCst);
        let Ok(rows) = self.services.outbox.list(SETTLED_WRITES_SHOWN).await else {
            return;
        };

        if published.as_ref() != Some(&rows) {
            *published = Some(rows.clone());
            self.send(Message::Outbox(rows)).await;
        }
    }

    /// Wakes every watcher, including those that have paused because a token was refused.
    pub fn poll_everything_now(&self) {
        for http in self.services.connections() {
            http.token.end_cooldown();
        }

        if let Some(hall) = &self.hall {
            hall.refresh();
        }
        for wakers in self.wakers.iter() {
            wakers.refresh();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::testing::TestEnv;

    #[tokio::test]
    async fn writes_that_finish_during_a_reading_of_the_outbox_share_the_next() {
        let env = TestEnv::new().await;
        let (sender, _messages) = mpsc::channel(1);
        let context = TaskContext::new(&env.services(""), sender);

        let reading = context.published_outbox.lock().await;
        let writes = join_all((0..10).map(|_| context.publish_outbox()));
        tokio::join!(biased; writes, async { drop(reading) });

        assert_eq!(context.outbox_readings.load(Ordering::SeqCst), 1);
    }
}
