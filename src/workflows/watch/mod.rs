//! Keeps one agent's description, health, cases and events up to date.
//!
//! Each agent has a watcher of its own, so that an agent that is down delays no other.

mod pace;
mod queue;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;
use tokio::{
    sync::{Notify, mpsc},
    time::timeout,
};

use self::{pace::UnseenChange, queue::QueueSignals};
use super::fleet::timed;
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::{
        agent::{AgentInfo, Readiness, status_in},
        case::{CaseListing, NamedCases},
        event::{FeedStart, FeedUpdate, StreamState},
        health::{Health, HealthState, SLOW_CALL},
        write::WriteTarget,
    },
    net::reconnect_pauses,
};

const HEALTH_PAUSE: Duration = Duration::from_secs(10);
/// How long after it has stopped the feed of events is started again.
const FEED_RESTART_PAUSE: Duration = Duration::from_secs(30);
/// How many updates of the feed may wait to be sent on before the feed pauses.
const MOST_WAITING_FEED_UPDATES: usize = 2;

/// Something that a watcher has learned about its agent.
#[derive(Clone, Debug)]
pub enum AgentUpdate {
    Info(Result<AgentInfo>),
    Readiness(Result<Readiness>),
    Status(Result<Value>),
    /// Sent after each check, and as soon as a call of the check has become slow.
    Health(Health),
    Cases {
        /// When the reading began, by the steady clock. The result of a later write is more recent.
        requested_at: Timestamp,
        listing: Result<CaseListing>,
    },
    /// Cases that were read singly, because events or writes named them.
    NamedCases {
        /// When the reading began, by the steady clock.
        requested_at: Timestamp,
        named: Vec<NamedCases>,
    },
    /// An update from the feed of events.
    Feed(FeedUpdate),
}

/// Signals that end a watcher's pauses early.
#[derive(Default)]
pub struct Wakers {
    health: Notify,
    feed: Notify,
    queue: QueueSignals,
    /// Wakes the task that polls the agent's long-running operations.
    pub operations: Notify,
}

impl Wakers {
    /// Has everything read again now.
    pub fn refresh(&self) {
        for waker in [
            &self.health,
            &self.queue.refresh,
            &self.feed,
            &self.operations,
        ] {
            waker.notify_one();
        }
    }

    /// A write to the agent has finished. It may have changed a case or started an operation.
    pub fn on_write_finished(&self, target: &WriteTarget) {
        self.queue.update(|pace| match target {
            WriteTarget::Case(id) => pace.name_case(id.clone()),
            _ => pace.suspect(UnseenChange::Certain),
        });

        self.operations.notify_one();
    }
}

/// Polls one agent and follows its events.
pub struct AgentWatcher<S> {
    pub agent: Arc<dyn AgentBackend>,
    pub wakers: Arc<Wakers>,
    /// Where the feed of events begins.
    pub start: FeedStart,
    /// A stream of events that sends nothing for this long is opened again.
    pub silence_timeout: Duration,
    /// An async function that is called with each update.
    pub send: S,
}

impl<S: Fn(AgentUpdate) -> F, F: Future<Output = ()>> AgentWatcher<S> {
    /// Runs until it is dropped.
    pub async fn run(self) {
        let (feed_sender, feed_updates) = mpsc::channel(MOST_WAITING_FEED_UPDATES);

        tokio::join!(
            self.poll_health(),
            self.poll_queue(),
            self.follow_named_cases(),
            self.follow_events(feed_sender),
            self.forward_feed_updates(feed_updates)
        );
    }

    async fn poll_health(&self) {
        let waker = &self.wakers.health;
        let mut retry_pauses = reconnect_pauses();
        let mut last_state = HealthState::Ready;

        loop {
            let checked = self.check_health(last_state).await;
            let health = checked
                .clone()
                .unwrap_or_else(|error| Health::failed(&error));
            last_state = health.state;
            (self.send)(AgentUpdate::Health(health)).await;

            if let Err(error) = checked {
                let pause = retry_pauses.next().unwrap_or_default();
                self.wait_to_retry(&error, pause, waker).await;
                continue;
            }

            retry_pauses = reconnect_pauses();
            sleep_unless_woken(HEALTH_PAUSE, waker).await;
        }
    }

    /// Reads and reports the agent's description, readiness and status. Fails if the agent seems to
    /// be down. It is then checked again at once, so that one lost request is no alert.
    async fn check_health(&self, last_state: HealthState) -> Result<Health> {
        let (info, info_time) = self.time_call(self.agent.info(), last_state).await;
        (self.send)(AgentUpdate::Info(info.clone())).await;
        info?;

        let ((readiness, readiness_time), (status, status_time)) = tokio::join!(
            self.read_readiness(last_state),
            self.read_status(last_state)
        );
        let latency = info_time.max(readiness_time).max(status_time);
        let health = Health::answered(readiness.as_ref(), latency);

        match health.error {
            Some(error) if health.state == HealthState::Down => Err(error),
            _ => Ok(health.unless_token_refused(status.as_ref().err())),
        }
    }

    async fn read_readiness(&self, last_state: HealthState) -> (Result<Readiness>, Duration) {
        let (readiness, time) = self.time_call(self.agent.readiness(), last_state).await;
        (self.send)(AgentUpdate::Readiness(readiness.clone())).await;

        (readiness, time)
    }

    async fn read_status(&self, last_state: HealthState) -> (Result<Value>, Duration) {
        let (status, time) = self.time_call(self.agent.status(), last_state).await;
        let status = status.map(|reply| status_in(&reply).clone());
        (self.send)(AgentUpdate::Status(status.clone())).await;

        (status, time)
    }

    /// Times a call. An agent that was ready is reported as slow while the call still waits. One
    /// that was worse off stays so until it answers.
    async fn time_call<T>(
        &self,
        call: impl Future<Output = T>,
        last_state: HealthState,
    ) -> (T, Duration) {
        let mut call = std::pin::pin!(timed(call));
        if let Ok(answer) = timeout(SLOW_CALL, &mut call).await {
            return answer;
        }

        if last_state == HealthState::Ready {
            (self.send)(AgentUpdate::Health(Health::unanswered(SLOW_CALL))).await;
        }
        call.await
    }

    async fn follow_events(&self, sender: mpsc::Sender<FeedUpdate>) {
        let waker = &self.wakers.feed;
        let start = self.start.clone();
        let mut feed = self.agent.event_feed(start, self.silence_timeout, sender);

        loop {
            let error = feed.follow(waker).await;

            self.wait_to_retry(&error, FEED_RESTART_PAUSE, waker).await;
        }
    }

    async fn forward_feed_updates(&self, mut updates: mpsc::Receiver<FeedUpdate>) {
        while let Some(update) = updates.recv().await {
            self.wake_polls_for(&update);

            (self.send)(AgentUpdate::Feed(update)).await;
        }
    }

    /// Wakes the polls whose last result may be out of date after this update.
    fn wake_polls_for(&self, update: &FeedUpdate) {
        self.wakers.queue.update(|pace| {
            pace.on_feed_update(update, |event| self.agent.case_named_by(event));
        });

        // A stream that breaks with no error reply is the first sign that the agent is down.
        if let FeedUpdate::Stream(StreamState::Retrying { why, .. }) = update
            && why.problem().is_none()
        {
            self.wakers.health.notify_one();
        }
    }

    /// Waits for the pause, or for longer if the agent asked for that.
    async fn wait_to_retry(&self, error: &Error, pause: Duration, waker: &Notify) {
        // A refused token is not tried again until there is a new one, or the operator refreshes.
        if error.needs_token() {
            tokio::select! {
                () = self.agent.http().token.wait_for_renewal() => {}
                () = waker.notified() => {}
            }
            return;
        }

        let pause = pause.max(error.retry_after().unwrap_or_default());
        sleep_unless_woken(pause, waker).await;
    }
}

async fn sleep_unless_woken(pause: Duration, waker: &Notify) {
    let _ = timeout(pause, waker.notified()).await;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::ids::AgentId,
        testing::{TestEnv, fault_proxy::Fault},
    };

    #[tokio::test]
    async fn a_lost_answer_about_readiness_fails_the_check_so_that_it_is_retried() {
        let env = TestEnv::new().await;
        env.mail
            .inject(|request| request.path.ends_with("/ready").then_some(Fault::LoseReply));
        let watcher = AgentWatcher {
            agent: env.services("").agents[AgentId::FIRST].clone(),
            wakers: Arc::default(),
            start: FeedStart::Last {
                count: 1,
                left_off: None,
            },
            silence_timeout: HEALTH_PAUSE,
            send: |_: AgentUpdate| async {},
        };

        let error = watcher.check_health(HealthState::Ready).await.unwrap_err();

        assert_eq!(Health::failed(&error).state, HealthState::Down);
    }
}
