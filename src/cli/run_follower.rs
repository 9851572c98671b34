//! Follows the run that a write starts, on an agent that accepts a write before it has acted on it.

use std::time::Duration;

use clap::Args;
use serde_json::Value;

use super::{output, stop_signal};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::case::RunOutcome,
};

/// How long a run is followed without `--wait`. Most runs that fail on an answer do so at once.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

const JOBS_HINT: &str = "`eva-console jobs list` shows the thread's status";

/// How long a command follows the run that its write starts.
#[derive(Args, Default)]
pub struct RunFollower {
    /// On LangGraph, follow the run to its end [default: for 10 seconds]
    #[arg(long)]
    wait: bool,
}

impl RunFollower {
    /// `reply` is the agent's reply to a write that it accepted. Every error says that the write
    /// was delivered, because it must not be repeated.
    pub async fn follow(&self, agent: &dyn AgentBackend, reply: &Value) -> Result<()> {
        self.follow_until(agent, reply, stop_signal()?).await
    }

    async fn follow_until(
        &self,
        agent: &dyn AgentBackend,
        reply: &Value,
        stopped: impl Future<Output = ()>,
    ) -> Result<()> {
        // The outcome goes first, so that a late signal cannot fail a write that has no run.
        tokio::select! {
            biased;
            outcome = agent.follow_run(reply) => print_outcome(outcome),
            () = tokio::time::sleep(DEFAULT_TIMEOUT), if !self.wait => {
                output::note(format!(
                    "The answer was delivered, and its run is still going. {JOBS_HINT}."
                ));
                Ok(())
            }
            () = stopped => {
                let error = Error::failed(
                    "the answer was delivered, but the command was stopped before its run ended",
                );
                Err(error.with_hint(format!("Do not send the answer again. {JOBS_HINT}")))
            }
        }
    }
}

/// A run that failed is returned as the error of the command.
fn print_outcome(outcome: Option<RunOutcome>) -> Result<()> {
    match outcome {
        None => Ok(()),
        Some(RunOutcome::Succeeded(sentence)) => {
            output::note(sentence);
            Ok(())
        }
        Some(RunOutcome::Failed(error)) => {
            let message = format!("the answer was delivered, but {}", error.message);
            let hint = error
                .hint
                .unwrap_or_else(|| format!("Do not send the answer again. {JOBS_HINT}"));
            Err(Error::failed(message).with_hint(hint))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;
    use crate::{model::ids::AgentId, testing::TestEnv};

    #[tokio::test]
    async fn a_signal_after_a_write_that_starts_no_run_is_no_failure() {
        let env = TestEnv::new().await;
        let services = env.services("");
        let agent = services.agents[AgentId::FIRST].as_ref();
        let follower = RunFollower::default();

        // A random choice between the outcome and the signal would pass half of the time.
        for _ in 0..50 {
            let result = follower.follow_until(agent, &Value::Null, ready(())).await;

            assert!(result.is_ok());
        }
    }
}
