//! The format of the files in `assets/demo`, each of which describes one sample agent.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::work::Work;

/// The contents of one sample file.
#[derive(Deserialize)]
pub struct AgentSample {
    /// The agent's identity, as its manifest gives it.
    pub agent: Value,
    /// What each case's id has before its number.
    pub case_prefix: String,
    /// The number of the first case.
    pub first_case: usize,
    /// Fixed fields to add to the agent's status.
    pub status: Map<String, Value>,
    /// The events of the agent's routine work, which repeat in a cycle.
    pub events: Vec<Value>,
    /// The JSON Schema of the settings.
    pub schema: Value,
    pub settings: Value,
    /// The keys of the settings whose values are never shown.
    pub secrets: Vec<String>,
    pub cases: Vec<SampleCase>,
    pub work: Work,
    /// Why the agent is not ready, if it is not.
    pub trouble: Option<String>,
    /// Whether a settings change in the agent's past has made it fail.
    #[serde(default)]
    pub has_incident: bool,
}

/// A template from which the agent opens a case.
#[derive(Clone, Deserialize)]
pub struct SampleCase {
    /// The case's age when the demo starts. Zero marks a case that arrives while the demo runs.
    pub minutes_old: i64,
    pub reason_code: String,
    pub title: String,
    pub fields: Map<String, Value>,
    /// What the operator can choose from: a list of candidates for each kind of choice.
    #[serde(default)]
    pub candidates: Map<String, Value>,
    /// The extension of the case's source file, such as `eml`.
    #[serde(rename = "source")]
    pub source_extension: String,
    /// The text of the source file, if that is an email or a plain text.
    #[serde(default)]
    pub text: String,
}

impl AgentSample {
    pub fn manifest(&self) -> Value {
        json!({
            "protocol_version": "1.1",
            "agent": self.agent,
            "capabilities": {
                "settings": true,
                "settings_schema": true,
                "event_history": true,
                "event_stream": true,
                "jobs": true,
                "llm_via_eva": self.work.binding.is_some(),
                "commands": self.work.commands,
            },
        })
    }
}
