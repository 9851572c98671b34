//! The parts of the server's replies that the console reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{json, time};

/// The metadata field that marks a thread as a claim. See `claim.rs`.
pub const CLAIM_MARK: &str = "eva_console_claim";
/// How many characters from the end of a thread's id stand for the thread on the screen.
pub const LABEL_LENGTH: usize = 8;

/// A thread, as a search or a read by id returns it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Thread {
    pub thread_id: String,
    pub status: ThreadStatus,
    #[serde(default, deserialize_with = "timestamp")]
    pub created_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "timestamp")]
    pub updated_at: Option<Timestamp>,
    /// Unlike `updated_at`, this does not move when only the metadata changes. Older servers lack
    /// it.
    #[serde(default, deserialize_with = "timestamp")]
    pub state_updated_at: Option<Timestamp>,
    #[serde(default)]
    pub metadata: Value,
    /// The interrupts of each task. They are only a hint: the thread's state says which are
    /// waiting.
    #[serde(default, deserialize_with = "null_as_default")]
    pub interrupts: BTreeMap<String, Vec<Interrupt>>,
    #[serde(default)]
    pub error: Value,
}

/// Where a thread stands.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThreadStatus {
    Idle,
    Busy,
    /// It waits at a question or a breakpoint, or its run was cancelled.
    Interrupted,
    Error,
    #[serde(other)]
    Unknown,
}

/// A thread's newest checkpoint, and the tasks that would continue from it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct State {
    pub values: Value,
    /// The names of the nodes that run next.
    #[serde(deserialize_with = "null_as_default")]
    pub next: Vec<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub tasks: Vec<Task>,
    pub checkpoint: Value,
    pub parent_checkpoint: Value,
    pub metadata: Value,
    #[serde(deserialize_with = "timestamp")]
    pub created_at: Option<Timestamp>,
}

/// One node's work in the step that a thread is at.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Task {
    pub name: String,
    pub error: Value,
    /// Null until the task has finished. LangGraph 1.0 keeps the interrupts of a finished task in
    /// the list.
    pub result: Value,
    #[serde(deserialize_with = "null_as_default")]
    pub interrupts: Vec<Interrupt>,
}

/// Something that a graph asks a person.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Interrupt {
    pub id: Option<String>,
    pub value: Value,
    /// The JSON Schema of the answer, if the graph gives one.
    #[serde(deserialize_with = "schema")]
    pub response_schema: Option<Value>,
}

/// One run on a thread. It has no `Debug`, because its arguments may hold secrets.
#[derive(Deserialize)]
pub struct Run {
    pub run_id: String,
    pub status: RunStatus,
    #[serde(default)]
    pub assistant_id: Option<String>,
    #[serde(default, deserialize_with = "timestamp")]
    pub created_at: Option<Timestamp>,
    #[serde(default)]
    pub metadata: Value,
    /// The arguments that the run was created with.
    #[serde(default)]
    pub kwargs: Value,
}

/// Where a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Pending,
    Running,
    /// This includes a run that stopped at a question or a breakpoint.
    Success,
    Error,
    Timeout,
    #[serde(rename = "interrupted")]
    Cancelled,
    #[serde(other)]
    Unknown,
}

/// An assistant, or one version of it. It has no `Debug`, because its context may hold secrets.
#[derive(Deserialize)]
pub struct Assistant {
    pub assistant_id: String,
    #[serde(default)]
    pub graph_id: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub name: String,
    #[serde(default, deserialize_with = "null_as_default")]
    pub description: String,
    pub version: u64,
    #[serde(default)]
    pub created_at: Value,
    #[serde(default, deserialize_with = "null_as_default")]
    pub context: serde_json::Map<String, Value>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub config: serde_json::Map<String, Value>,
    #[serde(default)]
    pub metadata: Value,
}

impl Thread {
    pub fn is_claim(&self) -> bool {
        self.metadata[CLAIM_MARK] == true
    }

    /// The name of the graph that last ran on the thread. Empty if none has.
    pub fn graph(&self) -> &str {
        self.metadata["graph_id"].as_str().unwrap_or_default()
    }

    pub fn interrupt_count(&self) -> usize {
        self.interrupts.values().map(Vec::len).sum()
    }

    /// The error of the thread's last run, such as `ValueError: no such invoice`.
    pub fn error_text(&self) -> Option<String> {
        // LangGraph 1.0 sends this as base64. The failed task carries the same error as text.
        let message = self.error.get("message").map(json::plain_text)?;

        match self.error["error"].as_str() {
            Some(class) => Some(format!("{class}: {message}")),
            None => Some(message),
        }
    }
}

/// The end of a thread's id. Ids begin with the time, so their beginnings look alike.
pub fn thread_label(thread_id: &str) -> &str {
    let start = thread_id.floor_char_boundary(thread_id.len().saturating_sub(LABEL_LENGTH));

    &thread_id[start..]
}

impl ThreadStatus {
    pub const SEARCHABLE: [Self; 4] = [Self::Interrupted, Self::Error, Self::Busy, Self::Idle];

    pub fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Busy => "busy",
            Self::Interrupted => "interrupted",
            Self::Error => "error",
            Self::Unknown => "unknown",
        }
    }
}

impl State {
    /// Empty for a thread that failed before it wrote a checkpoint.
    pub fn checkpoint_id(&self) -> &str {
        self.checkpoint["checkpoint_id"]
            .as_str()
            .unwrap_or_default()
    }

    /// The interrupts that have not been answered, each with its task.
    pub fn open_interrupts(&self) -> impl Iterator<Item = (&Task, &Interrupt)> {
        let unfinished = self.tasks.iter().filter(|task| task.result.is_null());

        unfinished.flat_map(|task| {
            task.interrupts
                .iter()
                .map(move |interrupt| (task, interrupt))
        })
    }
}

impl Run {
    /// A status that the console does not know counts as active, because answering an active thread
    /// is the danger.
    pub fn is_active(&self) -> bool {
        matches!(
            self.status,
            RunStatus::Pending | RunStatus::Running | RunStatus::Unknown
        )
    }

    /// Whether the outbox created this run under this key.
    pub fn has_key(&self, key: &str) -> bool {
        self.metadata["key"] == key
    }

    /// The ids of the interrupts that the run answers, or `None` if it does not answer by id.
    pub fn answered_ids(&self) -> Option<Vec<&str>> {
        let answers = self.kwargs["command"]["resume"].as_object()?;
        let ids: Vec<&str> = answers.keys().map(String::as_str).collect();

        (!ids.is_empty() && ids.iter().all(|id| is_interrupt_id(id))).then_some(ids)
    }
}

/// LangGraph reads an answer as addressed only if its key is 32 hexadecimal digits. With any other
/// key, the whole object becomes the answer to whichever question is waiting.
pub fn is_interrupt_id(id: &str) -> bool {
    id.len() == 32
        && id
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

impl RunStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Success => "success",
            Self::Error => "error",
            Self::Timeout => "timeout",
            Self::Cancelled => "cancelled",
            Self::Unknown => "unknown",
        }
    }
}

fn timestamp<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    Ok(time::parse(&Value::deserialize(deserializer)?))
}

fn schema<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    let mut schema = Option::deserialize(deserializer)?;

    if let Some(schema) = &mut schema {
        json::restore_bounds(schema);
    }
    Ok(schema)
}

fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
