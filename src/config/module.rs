//! The `[module]` table, which configures the console as a module (a plug-in) of Eva's kernel.
//!
//! As a module, the console listens on a socket. There it lets Eva read agents, and it runs the
//! gate: the kernel asks the gate before certain steps, and the gate's rules give the answer.

use std::{path::PathBuf, time::Duration};

use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::json;

/// The stage at which the kernel is about to call a tool.
pub const TOOL_CALL_STAGE: &str = "tool.call";

/// The steps before which the kernel can ask the gate.
pub const STAGES: [&str; 5] = [
    "turn.start",
    TOOL_CALL_STAGE,
    "message.out",
    "memory.save",
    "triage.decision",
];

const DEFAULT_DEADLINE_SECONDS: f64 = 20.0;
const MAX_DEADLINE_SECONDS: f64 = 900.0;

/// The settings of `[module]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModuleConfig {
    pub socket: Option<PathBuf>,
    /// The Unix group whose members may connect to the socket.
    pub group: Option<String>,
    /// The agents that Eva may read in any chat, including other people's chats.
    pub agents: Vec<String>,
    pub deadline_seconds: Deadline,
    pub unanswered: DefaultDecision,
    /// The gate's rules. The first one that matches decides.
    pub rules: Vec<Rule>,
}

impl Default for ModuleConfig {
    fn default() -> Self {
        Self {
            socket: None,
            group: None,
            agents: Vec::new(),
            deadline_seconds: Deadline(DEFAULT_DEADLINE_SECONDS),
            unanswered: DefaultDecision::Cancel,
            rules: Vec::new(),
        }
    }
}

impl ModuleConfig {
    /// How long the gate waits for the operator to answer.
    pub fn deadline(&self) -> Duration {
        let Deadline(seconds) = self.deadline_seconds;
        Duration::from_secs_f64(seconds)
    }
}

/// A number of seconds that is within the range allowed for the gate's deadline.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Deadline(f64);

impl TryFrom<f64> for Deadline {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        if seconds > 0.0 && seconds <= MAX_DEADLINE_SECONDS {
            Ok(Self(seconds))
        } else {
            Err(format!(
                "`deadline_seconds` must be above 0 and at most {MAX_DEADLINE_SECONDS}"
            ))
        }
    }
}

/// What the gate decides when the operator does not answer.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DefaultDecision {
    Cancel,
    Continue,
}

/// A rule of the gate: what to decide about a step at `stage` whose payload matches `pattern`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "RuleTable")]
pub struct Rule {
    pub stage: String,
    pub pattern: Pattern,
    pub decision: RuleDecision,
}

/// What a rule does with a step that it matches.
#[derive(Clone, Debug)]
pub enum RuleDecision {
    Continue,
    /// Cancels the step, with this reason.
    Cancel(String),
    /// Changes the step's payload by this JSON Merge Patch.
    Patch(Value),
    /// Asks the operator.
    Ask,
}

/// A `[[module.rules]]` table as it is written, before it is checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleTable {
    stage: String,
    #[serde(default, rename = "match")]
    pattern: Map<String, Value>,
    decision: String,
    reason: Option<String>,
    patch: Option<Map<String, Value>>,
}

impl TryFrom<RuleTable> for Rule {
    type Error = String;

    fn try_from(table: RuleTable) -> Result<Self, String> {
        if !STAGES.contains(&table.stage.as_str()) {
            return Err(format!("stage must be one of {}", STAGES.join(", ")));
        }

        let reason = table.reason.filter(|reason| !reason.trim().is_empty());
        let decision = match (table.decision.as_str(), reason, table.patch) {
            ("continue", None, None) => RuleDecision::Continue,
            ("ask", None, None) => RuleDecision::Ask,
            ("cancel", Some(reason), None) => RuleDecision::Cancel(reason),
            ("patch", None, Some(patch)) => RuleDecision::Patch(patch.into()),
            _ => {
                let message = "decision must be \"continue\", \"ask\", \"cancel\" with a reason, \
                               or \"patch\" with a patch";
                return Err(message.to_owned());
            }
        };

        Ok(Self {
            stage: table.stage,
            pattern: Pattern::parse(table.pattern.into())?,
            decision,
        })
    }
}

/// A condition on a step's payload, or on one value in it.
#[derive(Clone, Debug)]
pub enum Pattern {
    Equal(Value),
    Regex(Regex),
    AnyOf(Vec<Pattern>),
    /// Each named field must match its pattern.
    Fields(Vec<(String, Pattern)>),
}

impl Pattern {
    /// Reads a rule's `match`.
    ///
    /// A pattern that is written so that it could never match is refused. Its rule would let every
    /// step through the gate, and nobody would notice.
    fn parse(value: Value) -> Result<Self, String> {
        match value {
            Value::Object(table) => Self::parse_table(table),
            Value::Array(items) if items.is_empty() => {
                Err("an empty list matches nothing".to_owned())
            }
            Value::Array(items) => {
                let patterns: Result<_, _> = items.into_iter().map(Self::parse).collect();
                Ok(Self::AnyOf(patterns?))
            }
            scalar => Ok(Self::Equal(scalar)),
        }
    }

    fn parse_table(table: Map<String, Value>) -> Result<Self, String> {
        let text_at = |key: &str| table.get(key).and_then(Value::as_str);

        if table.len() == 1
            && let Some(regex) = text_at("regex")
        {
            return Self::parse_regex(regex);
        }

        let is_miswritten_regex = text_at("regex").is_some() || text_at("regexp").is_some();
        if is_miswritten_regex {
            let message = "write { regex = \"…\" }, so that regex stands alone in its braces. \
                           To ignore case, start the expression with (?i)";
            return Err(message.to_owned());
        }

        let mut fields = Vec::new();
        for (key, value) in table {
            fields.push((key, Self::parse(value)?));
        }
        Ok(Self::Fields(fields))
    }

    fn parse_regex(regex: &str) -> Result<Self, String> {
        Regex::new(regex).map(Self::Regex).map_err(|error| {
            // The earlier lines of the error only repeat the expression and point into it.
            let description = error.to_string();
            let last_line = description.lines().last().unwrap_or_default();
            format!("regex: {last_line}")
        })
    }

    /// Whether `value` matches. A list also matches if any of its items does, so that wrapping a
    /// value in a list does not get it past a rule.
    pub fn matches(&self, value: &Value) -> bool {
        if self.matches_as_a_whole(value) {
            return true;
        }

        match value {
            Value::Array(items) => items.iter().any(|item| self.matches(item)),
            _ => false,
        }
    }

    fn matches_as_a_whole(&self, value: &Value) -> bool {
        match self {
            Self::Equal(expected) => are_equal(expected, value),
            Self::Regex(regex) => !value.is_null() && regex.is_match(&json::plain_text(value)),
            Self::AnyOf(patterns) => patterns.iter().any(|pattern| pattern.matches(value)),
            Self::Fields(fields) => fields
                .iter()
                .all(|(key, pattern)| pattern.matches(field(value, key))),
        }
    }
}

/// Compares two JSON values, and counts `1` and `1.0` as equal.
fn are_equal(expected: &Value, actual: &Value) -> bool {
    let has_float = expected.is_f64() || actual.is_f64();

    if has_float {
        expected.as_f64() == actual.as_f64()
    } else {
        expected == actual
    }
}

/// The field named `key`, or else the value at `key` read as a dotted path, or else null.
fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    if let Some(value) = object.get(key) {
        return value;
    }

    let mut value = object;
    for name in key.split('.') {
        value = &value[name];
    }
    value
}
