//! Checks agents once, for the commands that say how the whole fleet is doing.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::time::{Instant, timeout};

use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::{
        case::CaseListing,
        health::{Health, HealthState},
    },
};

/// One agent's health and queue, at one moment.
#[derive(Clone, Debug)]
pub struct AgentSurvey {
    /// The agent's name in the config.
    pub name: String,
    pub health: Health,
    /// Empty for an agent that offers no cases.
    pub queue: Result<CaseListing>,
}

impl AgentSurvey {
    /// `None` unless the whole queue could be read.
    pub fn open_cases(&self) -> Option<usize> {
        let listing = self.queue.as_ref().ok()?;

        listing.incomplete.is_none().then_some(listing.cases.len())
    }

    /// Why the agent is not ready, or else why its queue is not known in full.
    pub fn error(&self) -> Option<&Error> {
        let queue_error = match &self.queue {
            Ok(listing) => listing.incomplete.as_ref(),
            Err(error) => Some(error),
        };

        self.health.error.as_ref().or(queue_error)
    }

    pub fn oldest_case(&self) -> Option<Timestamp> {
        let listing = self.queue.as_ref().ok()?;

        listing.cases.iter().filter_map(|case| case.created).min()
    }
}

/// Checks all agents at once, and waits for none longer than `limit`. The order is kept.
pub async fn survey(agents: &[Arc<dyn AgentBackend>], limit: Duration) -> Vec<AgentSurvey> {
    join_all(agents.iter().map(|agent| survey_one(&**agent, limit))).await
}

async fn survey_one(agent: &dyn AgentBackend, limit: Duration) -> AgentSurvey {
    let (health, queue) = tokio::join!(
        timeout(limit, check_health(agent)),
        timeout(limit, agent.cases(None))
    );
    let mut health = health.unwrap_or_else(|_| Health::unanswered(limit));

    let queue = match queue {
        Ok(Err(error)) if error.is_not_offered() => Ok(CaseListing::default()),
        Ok(result) => result,
        Err(_) => {
            let error = Health::unanswered_error(limit).context("the cases");
            if health.is_ready() {
                health.state = HealthState::Slow;
                health.error = Some(error.clone());
            }
            Err(error)
        }
    };

    AgentSurvey {
        name: agent.name().to_owned(),
        health: health.unless_token_refused(queue.as_ref().err()),
        queue,
    }
}

async fn check_health(agent: &dyn AgentBackend) -> Health {
    let (info, info_time) = timed(agent.info()).await;
    if let Err(error) = info {
        return Health::failed(&error);
    }

    let (readiness, readiness_time) = timed(agent.readiness()).await;
    Health::answered(readiness.as_ref(), info_time.max(readiness_time))
}

/// The result of a call, and how long the call took.
pub(super) async fn timed<T>(call: impl Future<Output = T>) -> (T, Duration) {
    let started_at = Instant::now();
    let result = call.await;

    (result, started_at.elapsed())
}
