//! Works out what a thread is waiting for.

use serde_json::{Value, json};

use super::{
    Server,
    wire::{Interrupt, Run, RunStatus, State, Thread, ThreadStatus, is_interrupt_id},
};
use crate::{error::Result, files, json};

/// How many digits of a hash make a version, and how many of those are repeated in a case's id.
const VERSION_DIGITS: usize = 16;
const ID_DIGITS: usize = 8;

/// A thread, its state and its newest run, read together.
pub struct Snapshot {
    pub thread: Thread,
    pub state: State,
    pub newest_run: Option<Run>,
}

/// One thing that a thread waits for. It becomes one case.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    /// Differs for every question that a thread asks, including the next one in the same node. The
    /// exception is a node on LangGraph 1.0 that repeats its question word for word.
    pub version: String,
    /// The nodes that are waiting.
    pub node: String,
    pub cause: Cause,
}

/// Why a thread waits.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    Interrupt(Interrupt),
    Breakpoint,
    Failure {
        error: String,
        /// A typed question whose answer the graph refused. It can be answered again.
        refused_question: Option<Interrupt>,
    },
}

impl Server {
    /// The run is read before the state. A run that starts between the two reads then shows up in a
    /// later check as another newest run. In the other order, an old state could pass for the
    /// result of the newest run.
    pub(super) async fn snapshot(&self, thread_id: &str) -> Result<Snapshot> {
        let newest_run = self.newest_run(thread_id).await?;
        let (thread, state) = tokio::try_join!(self.thread(thread_id), self.state(thread_id))?;

        Ok(Snapshot {
            thread,
            state,
            newest_run,
        })
    }
}

impl Snapshot {
    pub fn waits(&self) -> Vec<Wait> {
        if self.thread.is_claim() {
            return Vec::new();
        }

        // While a run answers one of several parallel questions, the others are still waiting.
        if let Some(run) = self.active_run() {
            return match run.answered_ids() {
                Some(answered) => self.interrupts_except(&answered),
                None => Vec::new(),
            };
        }

        if self.thread.status == ThreadStatus::Error {
            return vec![self.failure()];
        }

        let interrupts = self.interrupts_except(&[]);
        if !interrupts.is_empty() {
            return interrupts;
        }

        // A cancelled run leaves the same state as a breakpoint does. But its node may have acted
        // already, and resuming would make it act again.
        let is_stopped =
            self.thread.status == ThreadStatus::Interrupted && !self.state.next.is_empty();
        if is_stopped && !self.was_cancelled() {
            return vec![self.wait_of_whole_thread("breakpoint", Cause::Breakpoint)];
        }
        Vec::new()
    }

    pub fn wait_with_version(&self, version: &str) -> Option<Wait> {
        self.waits()
            .into_iter()
            .find(|wait| wait.version == version)
    }

    pub fn active_run(&self) -> Option<&Run> {
        self.newest_run.as_ref().filter(|run| run.is_active())
    }

    pub fn was_cancelled(&self) -> bool {
        self.newest_run
            .as_ref()
            .is_some_and(|run| run.status == RunStatus::Cancelled)
    }

    /// Empty if the thread has no runs.
    pub fn newest_run_id(&self) -> &str {
        self.newest_run.as_ref().map_or("", |run| &run.run_id)
    }

    /// The assistant whose run stopped. The server would accept any other too, and the question
    /// would be lost.
    pub fn assistant_id(&self) -> Option<&str> {
        let of_run = self
            .newest_run
            .as_ref()
            .and_then(|run| run.assistant_id.as_deref());

        of_run.or(self.thread.metadata["assistant_id"].as_str())
    }

    /// The id by which an answer reaches this interrupt and no other, or the reason why there is
    /// none.
    pub fn address_of<'a>(&self, interrupt: &'a Interrupt) -> Result<&'a str, &'static str> {
        let Some(id) = interrupt.id.as_deref().filter(|id| is_interrupt_id(id)) else {
            return Err(
                "the server gives this question no id, so an answer could reach another question",
            );
        };

        let namesakes = self
            .state
            .open_interrupts()
            .filter(|(_, other)| other.id == interrupt.id)
            .count();
        if namesakes > 1 {
            return Err(
                "another question of this thread has the same id, so an answer would reach both",
            );
        }
        Ok(id)
    }

    pub fn error_text(&self) -> String {
        let failed_task = self.state.tasks.iter().find(|task| !task.error.is_null());
        let is_timeout = self
            .newest_run
            .as_ref()
            .is_some_and(|run| run.status == RunStatus::Timeout);

        match (self.thread.error_text(), failed_task) {
            (Some(text), _) => text,
            (None, Some(task)) => json::plain_text(&task.error),
            (None, None) if is_timeout => "The run timed out".to_owned(),
            (None, None) => "The run failed, and the server gives no reason".to_owned(),
        }
    }

    fn interrupts_except(&self, answered: &[&str]) -> Vec<Wait> {
        let mut waits: Vec<Wait> = Vec::new();

        for (task, interrupt) in self.state.open_interrupts() {
            // The checkpoint does not move between two questions in one node, and in LangGraph 1.0
            // neither does the id.
            let version = version_of(&json!([
                self.state.checkpoint_id(),
                interrupt.id,
                interrupt.value
            ]));

            let is_answered = interrupt
                .id
                .as_deref()
                .is_some_and(|id| answered.contains(&id));
            let is_listed = waits.iter().any(|wait| wait.version == version);
            if !is_answered && !is_listed {
                waits.push(Wait {
                    version,
                    node: task.name.clone(),
                    cause: Cause::Interrupt(interrupt.clone()),
                });
            }
        }
        waits
    }

    fn failure(&self) -> Wait {
        let error = self.error_text();

        // A node that failed after a good answer also keeps its interrupt in the list, but must not
        // be answered again.
        let was_refused = |interrupt: &&Interrupt| {
            let title = interrupt
                .response_schema
                .as_ref()
                .and_then(|schema| schema["title"].as_str());
            title.is_some_and(|title| {
                error.contains("validation error") && error.contains(&format!(" for {title}\n"))
            })
        };
        let refused_question = self
            .state
            .open_interrupts()
            .map(|(_, interrupt)| interrupt)
            .find(was_refused)
            .cloned();

        self.wait_of_whole_thread(
            "failure",
            Cause::Failure {
                error,
                refused_question,
            },
        )
    }

    /// The checkpoint does not move when a node fails twice, or between two breakpoints of a
    /// subgraph. The run does.
    fn wait_of_whole_thread(&self, kind: &str, cause: Cause) -> Wait {
        let version = version_of(&json!([
            self.state.checkpoint_id(),
            kind,
            self.newest_run_id()
        ]));

        Wait {
            version,
            node: self.state.next.join(", "),
            cause,
        }
    }
}

impl Wait {
    /// The thread's id, a colon, and the start of the version. The thread's next question is thus
    /// another case, and nothing that was typed or marked for this one carries over to it.
    pub fn case_id(&self, thread_id: &str) -> String {
        format!("{thread_id}:{}", &self.version[1..=ID_DIGITS])
    }
}

/// The thread that a case belongs to. A thread's own id is returned as it is.
pub fn thread_of(case_id: &str) -> &str {
    case_id
        .split_once(':')
        .map_or(case_id, |(thread_id, _)| thread_id)
}

/// The letter in front keeps a command line from reading the version as a number.
fn version_of(parts: &Value) -> String {
    format!(
        "v{}",
        &files::sha256(parts.to_string().as_bytes())[..VERSION_DIGITS]
    )
}
