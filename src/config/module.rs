//! `[module]`: the socket on which Eva may read agents, and the rules of the gate.

use std::{path::PathBuf, time::Duration};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Module {
    pub socket: Option<PathBuf>,
    pub group: Option<String>,
    /// Those that any turn of Eva's may read, other people's included.
    pub agents: Vec<String>,
    pub deadline_seconds: Deadline,
    pub unanswered: Unanswered,
    /// The first that matches decides.
    pub rules: Vec<Rule>,
}

impl Default for Module {
    fn default() -> Self {
        Self {
            socket: None,
            group: None,
            agents: Vec::new(),
            deadline_seconds: Deadline(20.0),
            unanswered: Unanswered::Cancel,
            rules: Vec::new(),
        }
    }
}

impl Module {
    pub fn deadline(&self) -> Duration {
        Duration::from_secs_f64(self.deadline_seconds.0)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Deadline(f64);

impl TryFrom<f64> for Deadline {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        if seconds > 0.0 && seconds <= 900.0 {
            Ok(Self(seconds))
        } else {
            Err("it must be above 0 and at most 900")
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unanswered {
    Cancel,
    Continue,
}

pub const STAGES: [&str; 5] = [
    "turn.start",
    "tool.call",
    "message.out",
    "memory.save",
    "triage.decision",
];

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Rule {
    pub stage: String,
    pub pattern: Pattern,
    pub decision: Ruling,
}

#[derive(Clone, Debug)]
pub enum Ruling {
    Continue,
    Cancel(String),
    /// A JSON Merge Patch of the payload.
    Patch(Value),
    Ask,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    stage: String,
    #[serde(default, rename = "match")]
    pattern: serde_json::Map<String, Value>,
    decision: String,
    reason: Option<String>,
    patch: Option<serde_json::Map<String, Value>>,
}

impl TryFrom<Written> for Rule {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let stage = STAGES
            .into_iter()
            .find(|stage| *stage == written.stage)
            .ok_or_else(|| format!("stage must be one of {}", STAGES.join(", ")))?;
        let decision = match (
            written.decision.as_str(),
            written.reason.filter(|reason| !reason.trim().is_empty()),
            written.patch,
        ) {
            ("continue", None, None) => Ruling::Continue,
            ("ask", None, None) => Ruling::Ask,
            ("cancel", Some(reason), None) => Ruling::Cancel(reason),
            ("patch", None, Some(patch)) => Ruling::Patch(patch.into()),
            _ => {
                return Err(
                        "decision must be \"continue\", \"ask\", \"cancel\" with a reason, or \"patch\" with a patch"
                            .to_owned(),
                    );
            }
        };
        Ok(Self {
            stage: stage.to_owned(),
            pattern: Pattern::of(written.pattern.into())?,
            decision,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Equal(Value),
    Regex(Regex),
    AnyOf(Vec<Pattern>),
    Fields(Vec<(String, Pattern)>),
}

impl Pattern {
    fn of(written: Value) -> Result<Self, String> {
        Ok(match written {
            Value::Object(ref map)
                if map.len() == 1
                    && let Some(Value::String(regex)) = map.get("regex") =>
            {
                Self::Regex(Regex::new(regex).map_err(|fault| {
                    format!(
                        "regex: {}",
                        fault.to_string().lines().last().unwrap_or_default()
                    )
                })?)
            }
            // A rule that can never match would leave the gate open in silence.
            Value::Object(ref map)
                if ["regex", "regexp"]
                    .iter()
                    .any(|key| map.get(*key).is_some_and(Value::is_string)) =>
            {
                return Err(
                    "write { regex = \"…\" }, which stands alone; (?i) in it ignores case"
                        .to_owned(),
                );
            }
            Value::Array(ref items) if items.is_empty() => {
                return Err("an empty list matches nothing".to_owned());
            }
            Value::Object(map) => Self::Fields(
                map.into_iter()
                    .map(|(key, value)| Ok((key, Self::of(value)?)))
                    .collect::<Result<_, String>>()?,
            ),
            Value::Array(items) => {
                Self::AnyOf(items.into_iter().map(Self::of).collect::<Result<_, _>>()?)
            }
            value => Self::Equal(value),
        })
    }

    /// A list in the payload matches if any of its items does, so that no value slips through by being wrapped in one.
    pub fn matches(&self, value: &Value) -> bool {
        let is_own_match = match self {
            Self::Equal(wanted) => {
                wanted == value
                    || (wanted.is_f64() || value.is_f64())
                        && wanted.is_number()
                        && wanted.as_f64() == value.as_f64()
            }
            Self::Regex(regex) => !value.is_null() && regex.is_match(&crate::json::plain(value)),
            Self::AnyOf(patterns) => patterns.iter().any(|pattern| pattern.matches(value)),
            Self::Fields(fields) => {
                fields.iter().all(|(key, pattern)| {
                    pattern.matches(value.get(key).unwrap_or_else(|| {
                        key.split('.').fold(value, |holder, name| &holder[name])
                    }))
                })
            }
        };
        is_own_match
            || value
                .as_array()
                .is_some_and(|items| items.iter().any(|item| self.matches(item)))
    }
}
