//! Tool calls that an agent may only make once a person has decided on them.

use std::fmt;

use serde_json::{Map, Value};

/// One tool call that waits for a decision.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolRequest {
    pub name: String,
    pub arguments: Map<String, Value>,
    /// Markdown, written by the agent. It may be empty.
    pub description: String,
    pub allowed: Vec<DecisionKind>,
}

/// The kinds of decision that an agent may accept for a tool call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DecisionKind {
    Approve,
    Edit,
    Reject,
    Respond,
}

/// The operator's decision on one tool call.
#[derive(Clone, Debug, PartialEq)]
pub enum ToolDecision {
    Approve,
    /// Makes the call with these arguments in place of the agent's.
    Edit(Map<String, Value>),
    /// Does not make the call. With no message, the agent is told the write's reason.
    Reject {
        message: Option<String>,
    },
    /// Does not make the call, and gives the agent this text as its result.
    Respond {
        message: String,
    },
}

impl ToolRequest {
    pub fn allows(&self, kind: DecisionKind) -> bool {
        self.allowed.contains(&kind)
    }

    /// The allowed decisions, as a list for a message.
    pub fn allowed_names(&self) -> String {
        let names: Vec<&str> = self.allowed.iter().map(|kind| kind.name()).collect();

        if names.is_empty() {
            "nothing".to_owned()
        } else {
            names.join(", ")
        }
    }
}

/// Reads as a function call: `send_email(to="ada@example.com")`.
impl fmt::Display for ToolRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments: Vec<String> = self
            .arguments
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();

        write!(f, "{}({})", self.name, arguments.join(", "))
    }
}

impl DecisionKind {
    pub const ALL: [Self; 4] = [Self::Approve, Self::Edit, Self::Reject, Self::Respond];

    pub fn name(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::Edit => "edit",
            Self::Reject => "reject",
            Self::Respond => "respond",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

impl ToolDecision {
    pub fn kind(&self) -> DecisionKind {
        match self {
            Self::Approve => DecisionKind::Approve,
            Self::Edit(_) => DecisionKind::Edit,
            Self::Reject { .. } => DecisionKind::Reject,
            Self::Respond { .. } => DecisionKind::Respond,
        }
    }
}
