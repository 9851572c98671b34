//! Collects the doctor's findings about one connection.
//!
//! A finding holds names, types, counts and statuses. It never holds a value from a reply, so that
//! the operator can put it in a bug report.

use std::slice;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::{
    config_advice::ConfigAdvice,
    eacp::Heard,
    expected::Expected,
    samples::{self, Location},
};
use crate::{
    config::{Dialect, dialect::Resource},
    error::{Error, Result},
    json,
    net::{Call, Http},
    text,
};

const MAX_CANDIDATES_SHOWN: usize = 12;

/// How serious a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Ok,
    /// Worth knowing, but not a failure.
    Note,
    /// A request failed, or an assumption does not hold. The doctor then exits with an error.
    Miss,
}

/// The result of one check.
#[derive(Debug, Serialize)]
pub struct Finding {
    pub grade: Grade,
    /// What was checked, such as "TLS" or "cases".
    pub topic: String,
    pub text: String,
}

/// The JSON pointer at which each field of a record was found, by the field's dialect entry.
#[derive(Default)]
pub struct FoundFields {
    pointers: IndexMap<&'static str, String>,
    /// The entries whose pointer is a guess that the operator must confirm.
    guessed: Vec<&'static str>,
}

impl FoundFields {
    pub fn pointer(&self, entry: &str) -> Option<&str> {
        self.pointers.get(entry).map(String::as_str)
    }

    /// The pointer, if the dialect has it or the doctor would write it.
    pub fn trusted_pointer(&self, entry: &str) -> Option<&str> {
        if self.guessed.contains(&entry) {
            return None;
        }
        self.pointer(entry)
    }
}

/// Where the two fields were found on which privacy and the safety of writes rest.
#[derive(Default)]
pub struct KeyFields {
    pub masking_mark: Option<String>,
    pub case_version: Option<String>,
}

/// Everything that the doctor has learned about one connection.
pub struct Examination<'a> {
    pub http: &'a Http,
    pub findings: Vec<Finding>,
    pub key_fields: KeyFields,
    pub advice: ConfigAdvice,
    /// The query parameters that the agent's OpenAPI document names, by the path of a list, such as
    /// `/jobs`. They are tried before the usual names.
    pub documented_parameters: IndexMap<String, Vec<String>>,
    /// The lists that the client was seen to read beyond their first page.
    pub paged_lists: Vec<Resource>,
    /// What came of listening to the event stream, in this round or an earlier one.
    pub heard: Option<Heard>,
    /// The assumptions that reads cannot check.
    pub unconfirmed: Vec<&'static str>,
}

impl<'a> Examination<'a> {
    pub fn new(http: &'a Http) -> Self {
        Self {
            http,
            findings: Vec::new(),
            key_fields: KeyFields::default(),
            advice: ConfigAdvice::default(),
            documented_parameters: IndexMap::new(),
            paged_lists: Vec::new(),
            heard: None,
            unconfirmed: Vec::new(),
        }
    }

    pub fn dialect(&self) -> &'a Dialect {
        &self.http.connection.dialect
    }

    pub fn ok(&mut self, topic: &str, text: impl Into<String>) {
        self.add(Grade::Ok, topic, text.into());
    }

    pub fn note(&mut self, topic: &str, text: impl Into<String>) {
        self.add(Grade::Note, topic, text.into());
    }

    pub fn miss(&mut self, topic: &str, text: impl Into<String>) {
        self.add(Grade::Miss, topic, text.into());
    }

    fn add(&mut self, grade: Grade, topic: &str, text: String) {
        self.findings.push(Finding {
            grade,
            topic: topic.to_owned(),
            text,
        });
    }

    /// Names the field that keeps a write from changing a record that someone else has changed.
    pub fn name_version(&mut self, topic: &str, record: &str, pointer: Option<&str>) {
        if let Some(pointer) = pointer {
            let finding = format!("The version of {record} is {pointer}: each write states it.");
            self.ok(topic, finding);
        }
    }

    pub fn cannot_confirm(&mut self, assumption: &'static str) {
        self.unconfirmed.push(assumption);
    }

    /// Records that the service ignores a query parameter, whose name the dialect has in `entry`.
    pub fn miss_ignored_parameter(&mut self, topic: &str, symptom: &str, entry: &str) {
        let advice = format!("Set {entry} in the dialect to the name that the service expects.");

        self.miss(topic, format!("{symptom} {advice}"));
        self.advice.ask_for_parameter_name(entry);
    }

    /// Returns the value of a success, and records a failure as a miss.
    pub fn require<T>(&mut self, topic: &str, result: Result<T>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(error) => {
                self.miss(topic, describe_failure(&error));
                None
            }
        }
    }

    /// Sends a request and returns the reply. Records a failure as a miss.
    pub async fn fetch(&mut self, topic: &str, call: &Call) -> Option<Value> {
        let reply = self.http.json(call).await;
        self.require(topic, reply)
    }

    /// Checks one field against the samples, and records a miss if the dialect is wrong about it.
    ///
    /// Returns the field's pointer. After a miss that is the likely pointer, so that the checks can
    /// continue as if the dialect were fixed.
    pub fn check_field(
        &mut self,
        topic: &str,
        samples: &[Value],
        expected: &Expected,
    ) -> Option<String> {
        let location = samples::locate(self.dialect(), samples, expected, &[]);
        self.record_location(topic, expected, location)
    }

    /// Checks each field of a kind of record against the samples, and returns where each one is.
    pub fn check_fields(
        &mut self,
        topic: &str,
        samples: &[Value],
        fields: &[Expected],
    ) -> FoundFields {
        let mut found = FoundFields::default();
        if samples.is_empty() {
            self.note(
                topic,
                "There is no sample to read, so the field names are unconfirmed.",
            );
            return found;
        }

        let dialect = self.dialect();
        let earlier_finding_count = self.findings.len();
        let mut absent_entries = Vec::new();
        let mut used_pointers: Vec<String> = fields
            .iter()
            .flat_map(|field| samples::configured_matches(dialect, samples, field))
            .collect();

        for field in fields {
            let location = samples::locate(dialect, samples, field, &used_pointers);
            if matches!(location, Location::Candidates(_)) {
                found.guessed.push(field.entry);
            }

            match self.record_location(topic, field, location) {
                Some(pointer) => {
                    used_pointers.push(pointer.clone());
                    found.pointers.insert(field.entry, pointer);
                }
                None => absent_entries.push(field.entry),
            }
        }

        if self.findings.len() == earlier_finding_count {
            self.ok(topic, describe_success(samples.len(), &absent_entries));
        }
        found
    }

    /// Checks a record that was read by itself, if its id is not where its list has it. Such a
    /// record comes inside a wrapper that the list does not use.
    pub fn check_if_wrapped(
        &mut self,
        topic: &str,
        record: &Value,
        id_pointer: Option<&str>,
        fields: &[Expected],
    ) {
        if id_pointer.is_some_and(|pointer| json::lookup(record, pointer).is_none()) {
            self.check_fields(topic, slice::from_ref(record), fields);
        }
    }

    /// Returns the records of a reply that either is a list, or has one in the field `list`.
    pub fn records_in(
        &mut self,
        topic: &str,
        reply: &Value,
        list: &Expected,
    ) -> Option<Vec<Value>> {
        let replies = slice::from_ref(reply);
        let list_pointer = if reply.is_array() {
            String::new()
        } else {
            self.check_field(topic, replies, list)?
        };

        Some(samples::nested_records(replies, Some(&list_pointer)))
    }

    /// Adds the finding and the advice that a location calls for, and returns its pointer.
    fn record_location(
        &mut self,
        topic: &str,
        expected: &Expected,
        location: Location,
    ) -> Option<String> {
        let pointer = location.pointer().map(str::to_owned);
        let entry = expected.entry;
        let wanted = expected.value_type.description();
        let problem = format!("The dialect entry {entry} does not point to {wanted}.");

        match location {
            Location::Configured(pointers) => self.advice.keep_pointers(entry, pointers),
            Location::Absent => {}
            Location::Likely(likely) => {
                self.miss(topic, format!("{problem} The field is probably {likely}."));
                self.advice.suggest_pointer(entry, likely);
            }
            Location::Candidates(candidates) if candidates.is_empty() => {
                self.miss(
                    topic,
                    format!("{problem} No other field of the reply has that type."),
                );
            }
            Location::Candidates(mut candidates) => {
                candidates.truncate(MAX_CANDIDATES_SHOWN);
                let list = candidates.join(", ");

                self.miss(
                    topic,
                    format!("{problem} These fields have that type: {list}."),
                );
                for candidate in &candidates {
                    self.advice.guess_pointer(entry, candidate);
                }
            }
        }
        pointer
    }
}

fn describe_success(sample_count: usize, absent_entries: &[&str]) -> String {
    let samples = text::count(sample_count, "sample");
    let summary = format!("The console read and understood {samples}.");
    if absent_entries.is_empty() {
        return summary;
    }

    format!(
        "{summary} These optional fields were not seen: {}.",
        absent_entries.join(", ")
    )
}

/// Leaves out the service's own error message, because that may quote the service's data.
fn describe_failure(error: &Error) -> String {
    let cause = match error.problem() {
        Some(problem) => match &problem.code {
            Some(code) if samples::looks_like_name(code) => {
                format!("The service answered HTTP {} {code}", problem.status)
            }
            _ => format!("The service answered HTTP {}", problem.status),
        },
        None => format!("The check failed: {}", error.message),
    };

    match &error.hint {
        Some(hint) => format!("{cause}. {hint}"),
        None => format!("{cause}."),
    }
}
