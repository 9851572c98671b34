//! Keeps one agent's queue up to date, at the pace that [`QueuePace`] sets.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until},
};

use super::{
    AgentUpdate, AgentWatcher,
    pace::{IDLE_PAUSE, PAUSE_AFTER_CHANGE, QueuePace, QueueSize, UnseenChange},
};
use crate::{clock, model::case::NamedCases, net::reconnect_pauses};

/// How long named cases are collected before they are read together.
const GATHERING_PAUSE: Duration = Duration::from_millis(250);

/// A queue's pace, and the signals for the two loops that follow it.
#[derive(Default)]
pub struct QueueSignals {
    pace: Mutex<QueuePace>,
    wake_whole_reader: Notify,
    wake_case_reader: Notify,
    /// Has the whole queue read at once.
    pub refresh: Notify,
}

impl QueueSignals {
    /// Changes the pace, and has both loops look at it again.
    pub fn update(&self, change: impl FnOnce(&mut QueuePace)) {
        change(&mut self.pace());

        self.wake_whole_reader.notify_one();
        self.wake_case_reader.notify_one();
    }

    fn pace(&self) -> MutexGuard<'_, QueuePace> {
        self.pace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<S: Fn(AgentUpdate) -> F, F: Future<Output = ()>> AgentWatcher<S> {
    pub(super) async fn poll_queue(&self) {
        let signals = &self.wakers.queue;
        let mut retry_pauses = reconnect_pauses();

        loop {
            let requested_at = clock::steady_now();
            let started_at = Instant::now();
            signals.update(QueuePace::on_reading_started);

            let listing = self.agent.cases(None).await;
            let size = listing.as_ref().ok().map(QueueSize::of);
            let failure = listing.as_ref().err().cloned();
            (self.send)(AgentUpdate::Cases {
                requested_at,
                listing,
            })
            .await;
            signals.update(|pace| pace.on_reading_ended(size));

            if let Some(error) = failure {
                let pause = if error.is_not_offered() {
                    IDLE_PAUSE
                } else {
                    let backoff = retry_pauses.next().unwrap_or_default();
                    backoff.max(PAUSE_AFTER_CHANGE)
                };
                self.wait_to_retry(&error, pause, &signals.refresh).await;
                continue;
            }

            retry_pauses = reconnect_pauses();
            self.wait_until_queue_is_due(started_at.elapsed()).await;
        }
    }

    /// `reading_time` is how long the last reading of the queue took.
    async fn wait_until_queue_is_due(&self, reading_time: Duration) {
        let signals = &self.wakers.queue;
        let ended_at = Instant::now();

        loop {
            let due_at = ended_at + signals.pace().pause(reading_time);
            if due_at <= Instant::now() {
                return;
            }

            tokio::select! {
                () = signals.refresh.notified() => return,
                () = signals.wake_whole_reader.notified() => {}
                () = sleep_until(due_at) => {}
            }
        }
    }

    /// Runs beside [`Self::poll_queue`], so that a change does not wait for a long reading.
    pub(super) async fn follow_named_cases(&self) {
        let signals = &self.wakers.queue;
        let mut last_round_at = Instant::now();

        loop {
            while !signals.pace().has_cases_to_read() {
                signals.wake_case_reader.notified().await;
            }
            sleep(GATHERING_PAUSE).await;

            let ids = signals.pace().take_cases_to_read(last_round_at.elapsed());
            last_round_at = Instant::now();
            signals.wake_whole_reader.notify_one();

            if !ids.is_empty() {
                self.read_named_cases(ids).await;
            }
        }
    }

    async fn read_named_cases(&self, ids: Vec<String>) {
        let signals = &self.wakers.queue;
        let requested_at = clock::steady_now();
        let mut named: Vec<NamedCases> = Vec::new();
        let mut asked_pause = Duration::ZERO;

        for reading in self.agent.named_cases(ids).await {
            match reading {
                Ok(cases) => named.push(cases),
                Err(error) => {
                    signals.update(|pace| pace.suspect(UnseenChange::Certain));
                    asked_pause = asked_pause.max(error.retry_after().unwrap_or_default());
                }
            }
        }

        // Only the list can tell for sure that a case has left. Its status may be a new open one.
        if named.iter().any(|named| named.open_cases.is_empty()) {
            signals.update(|pace| pace.suspect(UnseenChange::Possible));
        }

        if !named.is_empty() {
            (self.send)(AgentUpdate::NamedCases {
                requested_at,
                named,
            })
            .await;
        }
        sleep(asked_pause).await;
    }
}
