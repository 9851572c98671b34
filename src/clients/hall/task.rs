//! A collaboration's task, parsed from the hall's JSON.

use serde_json::{Value, json};

use super::{
    HallFile, Submission,
    submissions::{self, Clues},
    text_or_empty,
};
use crate::{config::Dialect, json};

/// Fields of a task that repeat what its collaboration says.
const REPEATED_FIELDS: [&str; 2] = ["budget_credits", "collaboration_id"];

/// The work that the target has taken on. A collaboration has at most one task.
#[derive(Clone, Debug, PartialEq)]
pub struct HallTask {
    pub id: String,
    pub title: String,
    pub status: String,
    pub awaits_review: bool,
    pub is_blocked: bool,
    /// The version of the brief. A submission must name the newest one.
    pub revision: Option<Value>,
    /// Everything that the target is asked to do, in a form that can be compared between revisions.
    pub brief: Value,
    pub criteria: Vec<String>,
    pub required_files: Vec<HallFile>,
    pub inputs: Vec<HallFile>,
    /// Oldest first, as far as that can be told. See [`Self::current_submission`] for the newest.
    pub submissions: Vec<Submission>,
    current_submission_index: Option<usize>,
    /// The path and text of each field that the dialect does not name, such as a note on progress.
    pub other_fields: Vec<(String, String)>,
}

impl HallTask {
    /// Returns `None` unless `task` is an object with an id. `announced_submission` is the id in
    /// the newest event that names a submission.
    pub(super) fn parse(
        task: &Value,
        announced_submission: Option<&Value>,
        dialect: &Dialect,
    ) -> Option<Self> {
        if !task.is_object() {
            return None;
        }

        let names = &dialect.tasks;
        let status = names.status.text(task).unwrap_or_default();
        let required_files = parse_files(names.required_files.find(task), dialect);
        let inputs = parse_files(names.inputs.find(task), dialect);

        let required_names: Vec<&str> = required_files.iter().map(|file| &*file.name).collect();
        let input_versions: Vec<String> = inputs.iter().map(name_with_version).collect();
        let brief = json!({
            "title": names.title.find(task),
            "description": names.description.find(task),
            "criteria": names.criteria.find(task),
            "required files": required_names,
            "inputs": input_versions,
        });

        let criteria = items(names.criteria.find(task))
            .iter()
            .map(json::plain_text);

        let mut submissions: Vec<Submission> = items(names.submissions.find(task))
            .iter()
            .map(|submission| Submission::parse(submission, dialect))
            .collect();
        let clues = Clues {
            named_by_task: names.current_submission.find(task),
            named_by_event: announced_submission,
            awaits_review: names.submitted_statuses.has(&status),
        };
        let current_submission_index = submissions::arrange(&mut submissions, &clues);

        Some(Self {
            id: names.id.text(task)?,
            title: names.title.text(task).unwrap_or_default(),
            awaits_review: clues.awaits_review,
            is_blocked: names.blocked_statuses.has(&status),
            status,
            revision: names.revision.find(task).cloned(),
            brief,
            criteria: criteria.collect(),
            required_files,
            inputs,
            submissions,
            current_submission_index,
            other_fields: other_fields(task, dialect),
        })
    }

    /// The submission under review, or else the newest. Returns `None` if there is none, or if
    /// nothing tells it from the others.
    pub fn current_submission(&self) -> Option<&Submission> {
        self.submissions.get(self.current_submission_index?)
    }

    /// Why the task has submissions but no current one, if that is so.
    pub fn why_no_current_submission(&self) -> Option<&'static str> {
        let is_unclear = !self.submissions.is_empty() && self.current_submission().is_none();

        is_unclear.then_some(
            "the hall does not say which submission is the newest. \
             Set submission_status or submission_time under [hall.dialect]",
        )
    }
}

/// The items of a JSON array. Anything else has none.
fn items(array: Option<&Value>) -> &[Value] {
    array.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub(super) fn parse_files(array: Option<&Value>, dialect: &Dialect) -> Vec<HallFile> {
    items(array)
        .iter()
        .map(|file| HallFile::parse(file, dialect))
        .collect()
}

/// An input may be replaced under its old name, so the brief also holds its size and hash.
fn name_with_version(file: &HallFile) -> String {
    let size = file.size.unwrap_or(0);
    let hash = file.sha256.as_deref().unwrap_or("unknown");

    format!("{} ({size} B, SHA-256 {hash:.8})", file.name)
}

/// The path and text of each value in the task that is not shown in some other way.
fn other_fields(task: &Value, dialect: &Dialect) -> Vec<(String, String)> {
    let names = &dialect.tasks;
    let known_fields = [
        &names.id,
        &names.status,
        &names.revision,
        &names.submissions,
        &names.title,
        &names.description,
        &names.criteria,
        &names.required_files,
        &names.inputs,
    ];

    let mut remainder = task.clone();
    for field in known_fields {
        field.remove_from(&mut remainder);
    }
    if let Some(fields) = remainder.as_object_mut() {
        fields.retain(|key, _| !REPEATED_FIELDS.contains(&key.as_str()));
    }

    json::leaves(&remainder)
        .into_iter()
        .filter(|(_, value)| !value.is_object() && !value.is_array())
        .map(|(path, value)| (path.to_string(), text_or_empty(value)))
        .collect()
}
