//! Judges how an agent is doing. The fleet table, the strip, alerts and reports all use this.

use std::time::Duration;

use super::agent::Readiness;
use crate::{error::Error, json, text};

/// An agent is slow if a call takes longer than this.
pub const SLOW_CALL: Duration = Duration::from_secs(2);

const TOO_MANY_REQUESTS: u16 = 429;

/// The states that an agent can be in. They sort worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HealthState {
    /// It cannot be reached, or cannot say who it is.
    Down,
    /// It does not accept the token, or there is no token to send.
    Refused,
    NotReady,
    Slow,
    Ready,
}

impl HealthState {
    /// The state's name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotReady => "not_ready",
            other => other.label(),
        }
    }

    /// The state in a sentence or a table.
    pub fn label(self) -> &'static str {
        match self {
            Self::Down => "down",
            Self::Refused => "refused",
            Self::NotReady => "not ready",
            Self::Slow => "slow",
            Self::Ready => "ready",
        }
    }

    /// Whether the console can read the agent at all.
    pub fn is_reachable(self) -> bool {
        !matches!(self, Self::Down | Self::Refused)
    }
}

/// How an agent was doing when it was last checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub state: HealthState,
    /// Why the agent is not ready. `None` if it is.
    pub error: Option<Error>,
    /// How long the slowest call of the check took. `None` if the agent has not answered.
    pub latency: Option<Duration>,
}

impl Health {
    /// An agent that could not be asked who it is.
    pub fn failed(error: &Error) -> Self {
        let state = if error.needs_token() {
            HealthState::Refused
        } else if error.status() == Some(TOO_MANY_REQUESTS) {
            HealthState::Slow
        } else {
            HealthState::Down
        };

        Self {
            state,
            error: Some(error.clone()),
            latency: None,
        }
    }

    /// An agent that has left a call unanswered for this long.
    pub fn unanswered(waited: Duration) -> Self {
        Self {
            state: HealthState::Slow,
            error: Some(Self::unanswered_error(waited)),
            latency: None,
        }
    }

    pub fn unanswered_error(waited: Duration) -> Error {
        Error::failed(format!("no answer within {} s", waited.as_secs_f32()))
    }

    /// An agent that has said who it is, judged by its health check.
    pub fn answered(readiness: Result<&Readiness, &Error>, latency: Duration) -> Self {
        let (state, error) = match readiness {
            Ok(readiness) if !readiness.ready => {
                (HealthState::NotReady, Some(not_ready_error(readiness)))
            }
            Err(error) if error.is_connection_failure() || error.needs_token() => {
                return Self::failed(error);
            }
            Err(error) if !means_no_health_check(error) => {
                let error = error.clone().context("its health check failed");
                (HealthState::NotReady, Some(error))
            }
            _ if latency > SLOW_CALL => {
                let message = format!("a call took {:.1} s", latency.as_secs_f32());
                (HealthState::Slow, Some(Error::failed(message)))
            }
            _ => (HealthState::Ready, None),
        };

        Self {
            state,
            error,
            latency: Some(latency),
        }
    }

    /// Takes another call's error into account. An agent may describe itself to anybody, and check
    /// the token only when its data is read.
    pub fn unless_token_refused(self, error: Option<&Error>) -> Self {
        match error {
            Some(error) if error.is_token_refusal() => Self::failed(error),
            _ => self,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.state == HealthState::Ready
    }
}

/// An agent need not have a health check.
fn means_no_health_check(error: &Error) -> bool {
    error.is_not_offered() || matches!(error.status(), Some(404 | 405 | 501))
}

/// Quotes the first values of the health check's reply, which usually say what is wrong.
fn not_ready_error(readiness: &Readiness) -> Error {
    const MOST_QUOTED_VALUES: usize = 4;
    const MOST_QUOTED_WIDTH: usize = 160;

    let values: Vec<String> = json::leaves(&readiness.json)
        .into_iter()
        .filter(|(path, _)| !path.is_root())
        .take(MOST_QUOTED_VALUES)
        .map(|(path, value)| format!("{path}: {}", json::plain_text(value)))
        .collect();
    if values.is_empty() {
        return Error::failed("its health check says that it is not ready");
    }

    Error::failed(text::clip(&values.join(", "), MOST_QUOTED_WIDTH))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::error::{Denial, ErrorKind, HttpProblem};

    const QUICK: Duration = Duration::from_millis(20);

    fn http_error(status: u16, denial: Option<Denial>) -> Error {
        let problem = HttpProblem {
            status,
            denial,
            ..HttpProblem::default()
        };

        Error::new(ErrorKind::Http(Box::new(problem)), "refused")
    }

    fn readiness(ready: bool) -> Readiness {
        Readiness {
            ready,
            json: json!({"status": "starting"}),
        }
    }

    #[test]
    fn a_refused_token_is_told_from_an_agent_that_is_down() {
        let refused = http_error(401, Some(Denial::Token));

        assert_eq!(Health::failed(&refused).state, HealthState::Refused);
        assert_eq!(
            Health::failed(&http_error(502, None)).state,
            HealthState::Down
        );
    }

    #[test]
    fn an_agent_is_slow_only_over_two_seconds() {
        let after = |latency| Health::answered(Ok(&readiness(true)), latency).state;

        assert_eq!(after(SLOW_CALL), HealthState::Ready);
        assert_eq!(after(SLOW_CALL + QUICK), HealthState::Slow);
    }

    #[test]
    fn an_agent_that_is_not_ready_is_quoted() {
        let health = Health::answered(Ok(&readiness(false)), SLOW_CALL * 2);

        assert_eq!(health.state, HealthState::NotReady);
        assert_eq!(health.error.unwrap().message, "status: starting");
    }

    #[test]
    fn a_missing_health_check_is_no_trouble_and_a_broken_one_is() {
        let with_status = |status| Health::answered(Err(&http_error(status, None)), QUICK).state;

        assert_eq!(with_status(404), HealthState::Ready);
        assert_eq!(with_status(500), HealthState::NotReady);
    }
}
