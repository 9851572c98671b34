//! Keeping one agent's description, health, cases and events fresh. Each agent has a watch of its own, so that a dead
//! one holds up no other.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep, sleep_until, timeout},
};

use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::{
        agent::{AgentInfo, Readiness},
        case::Listing,
        event::{EventRecord, FeedStart, FeedUpdate, StreamState},
    },
    net::reconnect_pauses,
};

const HEALTH_PAUSE: Duration = Duration::from_secs(10);
const CASES_PAUSE: Duration = Duration::from_secs(30);
/// The least time between two readings of the queue: after an event about a case, and after any other event.
const AFTER_CASE_EVENT: Duration = Duration::from_secs(1);
const AFTER_OTHER_EVENT: Duration = Duration::from_secs(4);

#[derive(Clone, Debug)]
pub enum AgentUpdate {
    Info(Result<AgentInfo>),
    Readiness(Result<Readiness>),
    Status(Result<Value>),
    /// `asked` is when the reading began: a write that ended later knows better.
    Cases {
        asked: Timestamp,
        listing: Result<Listing>,
    },
    Tail(FeedUpdate),
}

/// Ways to cut the watch's pauses short.
#[derive(Default)]
pub struct Wakers {
    health: Notify,
    cases: Notify,
    tail: Notify,
    case_event: Notify,
    other_event: Notify,
    pub operations: Notify,
}

impl Wakers {
    pub fn refresh(&self) {
        [&self.health, &self.cases, &self.tail, &self.operations]
            .into_iter()
            .for_each(Notify::notify_one);
    }

    pub fn written(&self) {
        self.case_event.notify_one();
        self.operations.notify_one();
    }
}

pub struct AgentWatcher<S> {
    pub agent: Arc<dyn AgentBackend>,
    pub wakers: Arc<Wakers>,
    pub start: FeedStart,
    pub silence: Duration,
    pub send: S,
}

impl<S: Fn(AgentUpdate) -> F, F: Future<Output = ()>> AgentWatcher<S> {
    pub async fn run(self) {
        let (updates, tailed) = mpsc::channel(2);
        tokio::join!(
            self.health(),
            self.cases(),
            self.tail(updates),
            self.relay(tailed)
        );
    }

    async fn health(&self) {
        let mut pauses = reconnect_pauses();
        loop {
            let info = self.agent.info().await;
            let failure = info.as_ref().err().cloned();
            (self.send)(AgentUpdate::Info(info)).await;
            if failure.is_none() {
                pauses = reconnect_pauses();
                let readiness = async {
                    (self.send)(AgentUpdate::Readiness(self.agent.readiness().await)).await
                };
                let status =
                    async { (self.send)(AgentUpdate::Status(self.agent.status().await)).await };
                tokio::join!(readiness, status);
            }
            let pause = if failure.is_some() {
                pauses.next().unwrap_or_default()
            } else {
                HEALTH_PAUSE
            };
            self.rest(failure.as_ref(), pause, &self.wakers.health)
                .await;
        }
    }

    async fn cases(&self) {
        let (wakers, mut pauses) = (&self.wakers, reconnect_pauses());
        loop {
            let (asked, began) = (Timestamp::now(), Instant::now());
            let listing = self.agent.cases(None).await;
            let failure = listing.as_ref().err().cloned();
            (self.send)(AgentUpdate::Cases { asked, listing }).await;
            if let Some(error) = failure {
                let pause = if error.is_not_offered() {
                    CASES_PAUSE
                } else {
                    pauses.next().unwrap_or_default()
                };
                self.rest(Some(&error), pause.max(AFTER_CASE_EVENT), &wakers.cases)
                    .await;
                continue;
            }
            pauses = reconnect_pauses();
            // A long queue is read less often, so that a busy agent is not kept busier.
            let (ended, took) = (Instant::now(), began.elapsed());
            let after = async |event: &Notify, least: Duration| {
                sleep_until(ended + least.max(took * 2)).await;
                event.notified().await;
            };
            tokio::select! {
                () = wakers.cases.notified() => {}
                () = after(&wakers.case_event, AFTER_CASE_EVENT) => {}
                () = after(&wakers.other_event, AFTER_OTHER_EVENT) => {}
                () = sleep(CASES_PAUSE) => {}
            }
        }
    }

    async fn tail(&self, updates: mpsc::Sender<FeedUpdate>) {
        let mut feed = self
            .agent
            .event_feed(self.start.clone(), self.silence, updates);
        loop {
            let stopped = feed.follow(&self.wakers.tail).await;
            self.rest(Some(&stopped), CASES_PAUSE, &self.wakers.tail)
                .await;
        }
    }

    async fn relay(&self, mut tailed: mpsc::Receiver<FeedUpdate>) {
        while let Some(update) = tailed.recv().await {
            match &update {
                FeedUpdate::Live(records) => {
                    let about_case = |record: &EventRecord| matches!(record, EventRecord::Event(event) if event.case.is_some());
                    let wakers = &self.wakers;
                    if records.iter().any(about_case) {
                        &wakers.case_event
                    } else {
                        &wakers.other_event
                    }
                    .notify_one();
                }
                // A broken stream is the first sign that the agent is down.
                FeedUpdate::Stream(StreamState::Retrying { why, .. })
                    if why.problem().is_none() =>
                {
                    self.wakers.health.notify_one();
                    self.wakers.case_event.notify_one();
                }
                _ => {}
            }
            (self.send)(AgentUpdate::Tail(update)).await;
        }
    }

    /// A refused token is not tried again until there is another, or the operator asks.
    async fn rest(&self, failure: Option<&Error>, pause: Duration, waker: &Notify) {
        if failure.is_some_and(Error::needs_token) {
            tokio::select! {
                () = self.agent.http().token.renewed() => {}
                () = waker.notified() => {}
            }
        } else {
            let _ = timeout(
                pause.max(failure.and_then(Error::retry_after).unwrap_or_default()),
                waker.notified(),
            )
            .await;
        }
    }
}
