//! Notices a field in a filter that no record has, which is usually a typing mistake.

use std::collections::BTreeSet;

use similar::get_close_matches;

use super::{
    FilterQuery,
    field::Searched,
    parse::AGE,
    term::{self, Condition},
};

/// The nearest name is looked for among the names of this many records.
const SAMPLED_RECORDS: usize = 200;
/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const LEAST_LIKENESS: f32 = 0.6;

/// Follows the records that a filter is applied to. It costs nothing once each field has been seen.
#[derive(Default)]
pub struct FieldCheck {
    unseen: Vec<UnseenField>,
    record_count: usize,
    sampled_names: BTreeSet<String>,
}

/// A field that no record has had so far.
struct UnseenField {
    /// The position of the field's term among the filter's terms.
    term: usize,
    /// `None` for the time that an age is measured from.
    name: Option<String>,
}

impl FieldCheck {
    pub fn new(query: &FilterQuery) -> Self {
        let mut unseen = Vec::new();

        for (position, term) in query.terms().enumerate() {
            let name = match &term.condition {
                Condition::Anywhere(_) => continue,
                Condition::Field(on) if is_address(on.field.as_str()) => continue,
                Condition::Field(on) => Some(on.field.as_str().to_owned()),
                Condition::Age { .. } => None,
            };
            unseen.push(UnseenField {
                term: position,
                name,
            });
        }

        Self {
            unseen,
            ..Self::default()
        }
    }

    /// Whether every field has been seen, so that no more records are needed.
    pub fn is_settled(&self) -> bool {
        self.unseen.is_empty()
    }

    /// `query` is the filter that the check was made for, in the dialect of the record's agent.
    pub fn observe(&mut self, query: &FilterQuery, record: Searched) {
        self.unseen.retain(|field| {
            let term = query.terms().nth(field.term);
            !term.is_some_and(|term| applies_to(&term.condition, record))
        });

        if !self.is_settled() && self.record_count < SAMPLED_RECORDS {
            record.visit_fields(|path| {
                self.sampled_names.insert(path.to_owned());
            });
        }
        self.record_count += 1;
    }

    /// One sentence for each field that no record had. `noun` is what a record is, such as "case".
    pub fn warnings(&self, noun: &str) -> Vec<String> {
        if self.record_count == 0 {
            return Vec::new();
        }

        let mut warnings = Vec::new();
        for field in &self.unseen {
            let warning = match &field.name {
                Some(name) => self.unknown_field(name, noun),
                None => format!("No {noun} has a time to measure its age from."),
            };
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        warnings
    }

    fn unknown_field(&self, name: &str, noun: &str) -> String {
        let advice = if name.eq_ignore_ascii_case(AGE) {
            " For its age, write age>2h or age<30m.".to_owned()
        } else if let Some(nearest) = self.nearest_name(name) {
            format!(" Did you mean \"{nearest}\"?")
        } else {
            String::new()
        };

        format!("No {noun} has the field \"{name}\".{advice}")
    }

    fn nearest_name(&self, name: &str) -> Option<&str> {
        let paths = self.sampled_names.iter().map(String::as_str);
        let last_names = paths.clone().filter_map(|path| path.rsplit('.').next());
        let known: Vec<&str> = paths.chain(last_names).collect();

        get_close_matches(name, &known, 1, LEAST_LIKENESS).pop()
    }
}

/// `user@host:x` is far more often text than a field, so its absence is no mistake.
fn is_address(name: &str) -> bool {
    name.trim_start_matches('@').contains('@')
}

fn applies_to(condition: &Condition, record: Searched) -> bool {
    match condition {
        Condition::Anywhere(_) => true,
        Condition::Field(condition) => condition.applies_to(record),
        Condition::Age { time, .. } => term::time_of(record, time).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDS: [&str; 2] = [
        r#"{"message": "retry=3"}"#,
        r#"{"data": {"mailBox": "archive", "currency": "EUR"}}"#,
    ];

    fn warnings_about(filter: &str, records: &[&str]) -> Vec<String> {
        let query = FilterQuery::parse(filter).unwrap();
        let mut check = FieldCheck::new(&query);

        for json in records {
            check.observe(&query, Searched::new(json, &[("agent", "mail")]));
        }
        check.warnings("event")
    }

    #[test]
    fn a_misspelled_field_is_pointed_out_once_with_the_nearest_name() {
        assert_eq!(
            warnings_about("curency:a OR curency:b", &RECORDS),
            ["No event has the field \"curency\". Did you mean \"currency\"?"]
        );
    }

    #[test]
    fn a_field_that_one_record_has_is_not_pointed_out_whatever_its_value() {
        assert!(warnings_about("mail_box=other agent=other", &RECORDS).is_empty());
    }

    #[test]
    fn a_term_that_is_text_is_not_pointed_out() {
        assert!(warnings_about("retry=3 ann@host:22", &RECORDS).is_empty());
    }

    #[test]
    fn nothing_is_pointed_out_before_there_are_records() {
        assert!(warnings_about("curency:a", &[]).is_empty());
    }

    #[test]
    fn an_age_without_a_unit_is_explained() {
        assert!(warnings_about("age>2", &RECORDS)[0].contains("age>2h"));
    }
}
