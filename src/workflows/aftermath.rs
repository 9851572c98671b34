//! What is worth telling the operator about a write that an agent has accepted: what the agent
//! answered, and whether the target has changed.

use std::collections::HashSet;

use serde_json::Value;

use super::{TargetState, WriteResult, records};
use crate::{
    json::{self, Path},
    outbox::Outcome,
    text,
};

const MAX_ANSWER_WIDTH: usize = 200;

/// The keys of an envelope under which an agent says something about the write.
const TELLING_KEYS: [&str; 7] = [
    "status", "message", "messages", "msg", "error", "errors", "warnings",
];

/// The part of an accepted write's result that a plain "done" would hide.
#[derive(Debug, Default, PartialEq)]
pub struct Aftermath {
    /// What the reply says, apart from repeating the target.
    answer: Option<String>,
    /// The word for the target, such as "record", if it reads exactly as it did before the write.
    unchanged: Option<&'static str>,
    /// Each corrected field that the case, as read back, has with another value.
    differences: Vec<String>,
}

impl Aftermath {
    /// `before` is the case or the record as it was read before the write, if it is known.
    pub fn of(result: &WriteResult, before: Option<&Value>) -> Self {
        let Outcome::Done(reply) = &result.outcome else {
            return Self::default();
        };

        match &result.target_state {
            Some(Ok(TargetState::Case(case))) => {
                let after = case.json();
                // The case may have been read as a summary, which has fewer fields.
                let is_unchanged = before.is_some_and(|before| {
                    json::entries(before).all(|(key, value)| after.get(key) == Some(value))
                });

                Self {
                    answer: answer_in(reply, &after),
                    unchanged: is_unchanged.then_some("case"),
                    differences: Vec::new(),
                }
            }
            Some(Ok(TargetState::Record(record))) => Self {
                answer: answer_in(reply, &record.json),
                unchanged: (before == Some(&record.json)).then_some("record"),
                differences: Vec::new(),
            },
            _ => Self::of_reply(reply),
        }
    }

    /// For a write whose target cannot be read.
    pub fn of_reply(reply: &Value) -> Self {
        Self {
            answer: answer_in(reply, &Value::Null),
            ..Self::default()
        }
    }

    /// Compares the fields that a write has corrected, if any, with the case that was read back.
    pub fn with_corrections(mut self, corrections: Option<&Value>, result: &WriteResult) -> Self {
        if let (Some(corrections), Outcome::Done(_)) = (corrections, &result.outcome)
            && let Some(Ok(TargetState::Case(case))) = &result.target_state
        {
            self.differences = differences(corrections, &case.correctable_fields());
        }

        self
    }

    /// Whether the write may not have done what the operator meant.
    pub fn is_doubtful(&self) -> bool {
        self.is_unchanged() || !self.differences.is_empty()
    }

    pub fn is_unchanged(&self) -> bool {
        self.unchanged.is_some()
    }

    /// A few sentences, or `None` if there is nothing to tell.
    pub fn sentences(&self) -> Option<String> {
        let mut sentences = Vec::new();

        if let Some(noun) = self.unchanged {
            sentences.push(format!("The {noun} has not changed."));
        } else if !self.differences.is_empty() {
            let differences = self.differences.join("; ");
            let differences = text::clip(&differences, MAX_ANSWER_WIDTH);
            sentences.push(format!(
                "The case does not have what was sent: {differences}."
            ));
        }
        if let Some(answer) = &self.answer {
            sentences.push(format!("The agent answered: {answer}"));
        }

        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

/// The corrections that `fields` does not hold. Secrets are masked on both sides, and so agree.
fn differences(corrections: &Value, fields: &Value) -> Vec<String> {
    // A case that has moved on may no longer show its fields.
    if json::entries(fields).next().is_none() {
        return Vec::new();
    }

    let corrections = records::masked(corrections);
    let fields = records::masked(fields);

    let mut differences = Vec::new();
    for (path, sent) in json::leaves(&corrections) {
        let stored = path.get(&fields).unwrap_or(&Value::Null);
        let is_left_out = stored.is_null() && json::is_zero_value(sent);

        if !is_left_out && !json::is_stored_as(sent, stored) {
            differences.push(format!("{path} is {stored}, not {sent}"));
        }
    }
    differences
}

/// The values of a reply that the target does not have too, with secrets masked.
fn answer_in(reply: &Value, target: &Value) -> Option<String> {
    let reply = records::masked(reply);
    let target = records::masked(target);
    let repeated: HashSet<String> = json::leaves(&target)
        .iter()
        .map(|(path, value)| named_value(path, value))
        .collect();

    let mut parts = Vec::new();
    for (path, value) in json::leaves(&reply) {
        let part = named_value(&path, value);

        if is_telling(&path, value) && !repeated.contains(&part) {
            parts.push(part);
        }
    }

    if parts.is_empty() {
        return None;
    }
    Some(text::clip(&parts.join(", "), MAX_ANSWER_WIDTH).into_owned())
}

/// Whether a value says more than that there was a reply, as a request id or `"ok": true` does.
fn is_telling(path: &Path, value: &Value) -> bool {
    if value.is_null() || value.is_object() || value.is_array() || value == "" {
        return false;
    }

    match path.0.first() {
        Some(json::Step::Key(key)) if json::envelope::is_companion_key(key) => {
            *value == false || TELLING_KEYS.iter().any(|known| json::same_name(known, key))
        }
        _ => true,
    }
}

/// A value with the last key of its path, so that an envelope around it makes no difference.
fn named_value(path: &Path, value: &Value) -> String {
    let value = json::plain_text(value);
    let last_key = path.0.iter().rev().find_map(|step| match step {
        json::Step::Key(key) => Some(key),
        json::Step::Index(_) => None,
    });

    match last_key {
        Some(key) => format!("{key}: {value}"),
        None => value,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::testing::eacp_case;

    fn told(reply: Value, before: &Value, after: &Value) -> Option<String> {
        let result = WriteResult {
            outcome: Outcome::Done(reply),
            target_state: Some(Ok(TargetState::Case(Arc::new(eacp_case(after))))),
        };

        Aftermath::of(&result, Some(before)).sentences()
    }

    fn case_at(version: u32) -> Value {
        json!({"id": "A", "version": version})
    }

    #[test]
    fn a_target_that_reads_as_before_is_reported_with_the_answer() {
        let sentences = told(json!({"affected": 0}), &case_at(1), &case_at(1));

        let expected = "The case has not changed. The agent answered: affected: 0";
        assert_eq!(sentences.unwrap(), expected);
    }

    #[test]
    fn a_reply_that_only_repeats_the_target_is_not_shown() {
        let reply = json!({"data": case_at(2)});

        assert_eq!(told(reply, &case_at(1), &case_at(2)), None);
    }

    fn told_of_correction(corrections: Value, fields_after: Value) -> Option<String> {
        let after = eacp_case(&json!({"id": "A", "version": 2, "fields": fields_after}));
        let result = WriteResult {
            outcome: Outcome::Done(Value::Null),
            target_state: Some(Ok(TargetState::Case(Arc::new(after)))),
        };

        let aftermath = Aftermath::of(&result, Some(&case_at(1)));
        aftermath
            .with_corrections(Some(&corrections), &result)
            .sentences()
    }

    #[test]
    fn a_correction_that_the_case_does_not_hold_is_reported() {
        let pairs = json!([{"name": "total", "value": 5}]);

        let sentences = told_of_correction(json!({"total": 7}), pairs);

        let expected = "The case does not have what was sent: total is 5, not 7.";
        assert_eq!(sentences.unwrap(), expected);
    }

    #[test]
    fn a_correction_that_is_only_normalised_or_left_out_as_empty_is_not_reported() {
        let corrections = json!({"total": 1.5, "note": ""});

        assert_eq!(
            told_of_correction(corrections, json!({"total": "1.50"})),
            None
        );
    }

    #[test]
    fn a_secret_in_the_answer_is_masked() {
        let sentences = told(json!({"api_key": "sk-123"}), &case_at(1), &case_at(2));

        assert!(!sentences.unwrap().contains("sk-123"));
    }
}
