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
        let stopped = stop_signal()?;

        tokio::select! {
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
