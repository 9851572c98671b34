//! One term of a filter, and how it is matched against a record.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    comparison::{Comparison, Number},
    field::{FieldName, Searched},
    json_values::any_value,
    pattern::Pattern,
};
use crate::time;

/// The label that holds the connection's name.
const AGENT_LABEL: &str = "agent";

/// One condition on a record.
#[derive(Clone, Debug)]
pub struct Term {
    /// The record must not match.
    pub is_excluded: bool,
    pub condition: Condition,
}

/// What a term looks for.
#[derive(Clone, Debug)]
pub enum Condition {
    /// Text in any value.
    Anywhere(Pattern),
    Field(FieldCondition),
    /// The seconds since the record was made. `time` is the field that says when that was.
    Age {
        time: FieldName,
        comparison: Comparison,
    },
}

/// A condition on one field.
#[derive(Clone, Debug)]
pub struct FieldCondition {
    pub field: FieldName,
    pub test: ValueTest,
    /// `a=b` and `a@b:c` may also be part of a message. This finds that text, in a record that has
    /// no such field.
    pub as_text: Option<Pattern>,
}

/// What a field's value must be like.
#[derive(Clone, Debug)]
pub enum ValueTest {
    Exists,
    Contains(Pattern),
    Equals(Pattern),
    Compares(Comparison),
}

impl Term {
    pub fn is_satisfied_by(&self, record: Searched, now: Option<Timestamp>) -> bool {
        let is_found = match &self.condition {
            Condition::Anywhere(pattern) => is_in_any_value(pattern, record),
            Condition::Field(condition) => condition.is_met_by(record),
            Condition::Age { time, comparison } => {
                age_of(record, time, now).is_some_and(|age| comparison.accepts(age))
            }
        };

        is_found != self.is_excluded
    }

    /// The text that the term looks for, if it looks for any.
    pub fn pattern(&self) -> Option<&Pattern> {
        match &self.condition {
            Condition::Anywhere(pattern) => Some(pattern),
            Condition::Field(condition) => condition.test.pattern(),
            Condition::Age { .. } => None,
        }
    }
}

impl FieldCondition {
    /// Whether the record has the field, or else the term's own text.
    pub fn applies_to(&self, record: Searched) -> bool {
        self.field.labels_in(record).next().is_some()
            || self.field.test_json(record, |_| true).is_some()
            || self.is_text_in(record)
    }

    fn is_met_by(&self, record: Searched) -> bool {
        let mut has_label = false;
        for label in self.field.labels_in(record) {
            if self.test.accepts(label) {
                return true;
            }
            has_label = true;
        }

        // `agent=a` chooses whose cases are acted on, so a record's own `agent` field has no say.
        if has_label && self.is_exact_agent() {
            return false;
        }

        let pattern = self.test.pattern();
        if pattern.is_some_and(|pattern| !pattern.may_be_in(record.json)) {
            return false;
        }

        self.field
            .test_json(record, |value| self.test.accepts(value))
            .unwrap_or_else(|| self.is_text_in(record))
    }

    fn is_exact_agent(&self) -> bool {
        matches!(self.test, ValueTest::Equals(_))
            && self.field.as_str().eq_ignore_ascii_case(AGENT_LABEL)
    }

    fn is_text_in(&self, record: Searched) -> bool {
        self.as_text
            .as_ref()
            .is_some_and(|pattern| is_in_any_value(pattern, record))
    }
}

impl ValueTest {
    fn accepts(&self, value: &str) -> bool {
        match self {
            Self::Exists => true,
            Self::Contains(pattern) | Self::Equals(pattern) => pattern.is_in(value),
            Self::Compares(comparison) => {
                Number::parse(value).is_some_and(|number| comparison.accepts(number))
            }
        }
    }

    fn pattern(&self) -> Option<&Pattern> {
        match self {
            Self::Contains(pattern) | Self::Equals(pattern) => Some(pattern),
            Self::Exists | Self::Compares(_) => None,
        }
    }
}

fn is_in_any_value(pattern: &Pattern, record: Searched) -> bool {
    pattern.may_be_in(record.json) && any_value(record.json, |_, value| pattern.is_in(value))
}

/// When the record was made. `time_field` is read if the record does not say so itself.
pub fn time_of(record: Searched, time_field: &FieldName) -> Option<Timestamp> {
    record.created.or_else(|| {
        let mut values = time_field.values_in(record).into_iter();
        values.find_map(|value| time::parse(&Value::String(value)))
    })
}

fn age_of(record: Searched, time_field: &FieldName, now: Option<Timestamp>) -> Option<Number> {
    let created = time_of(record, time_field)?;
    let age = now.unwrap_or_else(Timestamp::now).duration_since(created);

    Some(Number::Fractional(age.as_secs_f64()))
}
