//! What an agent says about itself.

use serde_json::Value;

use super::view::OfferedAction;
use crate::{
    error::{Error, ErrorKind, Result},
    json,
};

/// An agent's identity, and what it offers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AgentInfo {
    /// The agent's own name for itself, which may differ from its name in the config.
    pub name: String,
    /// Tells this agent from another that later answers at the same address. Empty if the agent has
    /// no such id.
    pub instance_id: String,
    /// The description for a person, as labels and values.
    pub summary: Vec<(String, String)>,
    pub features: Vec<Feature>,
    pub commands: Vec<OfferedAction>,
    /// The statuses in which cases can be listed. The first is that of the queue.
    pub case_statuses: Vec<String>,
    /// The statuses by which jobs can be filtered.
    pub job_statuses: Vec<String>,
    /// The heading for the list of jobs, in the word that this kind of agent uses.
    pub jobs_title: &'static str,
    /// How a message refers to the agent when it lacks a feature, such as "this agent".
    pub subject: &'static str,
    /// The description as the agent sent it.
    pub json: Value,
}

/// A part of the console that some agents support and others do not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    Settings,
    EventHistory,
    EventStream,
    Jobs,
    Ledger,
    Commands,
    ModelBinding,
    Views,
}

impl Feature {
    fn noun(self) -> &'static str {
        match self {
            Self::Settings => "settings",
            Self::EventHistory => "a history of events",
            Self::EventStream => "live events",
            Self::Jobs => "jobs",
            Self::Ledger => "a ledger",
            Self::Commands => "commands",
            Self::ModelBinding => "a model binding",
            Self::Views => "views",
        }
    }

    /// The error that says that `subject` lacks this feature.
    pub fn not_offered_by(self, subject: &str) -> Error {
        Error::new(
            ErrorKind::NotOffered,
            format!("{subject} does not offer {}", self.noun()),
        )
    }
}

impl AgentInfo {
    pub fn version(&self) -> Option<&str> {
        let (_, version) = self.summary.iter().find(|(label, _)| label == "version")?;

        Some(version)
    }

    pub fn offers(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn require(&self, feature: Feature) -> Result<()> {
        if self.offers(feature) {
            Ok(())
        } else {
            Err(feature.not_offered_by(self.subject))
        }
    }
}

/// The answer of an agent's health check.
#[derive(Clone, Debug, PartialEq)]
pub struct Readiness {
    pub ready: bool,
    pub json: Value,
}

/// What an agent's reply about its live state says, without an envelope.
pub fn status_in(reply: &Value) -> &Value {
    json::envelope::payload(reply, &[])
}
