//! Reads an EACP agent's attention cases into the model.

use std::sync::Arc;

use serde_json::Value;

use super::{Agent, case_actions::offered_actions, dialect_hint};
use crate::{
    config::{Connection, Dialect, address},
    error::{Error, Result},
    json,
    model::case::{Candidate, Case, CaseDetail, FieldsShape, Section, SectionBody},
    net::Call,
    time,
};

pub(super) const CASES_ROUTE: &str = "attention-cases";

impl Agent {
    pub(super) async fn read_case(&self, id: &str) -> Result<Case> {
        let instance_id = self.manifest().await?.instance_id();

        let call = Call::get(address::path(&[CASES_ROUTE, id])?);
        let body = self.http.fetch(&call).await?;
        let raw = String::from_utf8_lossy(&body);

        parse(raw.trim(), &instance_id, &self.http.connection)
            .ok_or_else(|| self.missing_id_error(&raw))
    }

    pub(super) fn missing_id_error(&self, raw: &str) -> Error {
        let contents = match json::parse(raw) {
            Ok(json) => json::describe_without_data(&json),
            Err(_) => "no readable JSON".to_owned(),
        };

        Error::failed(format!("a case has no id; it holds {contents}"))
            .with_hint(dialect_hint(self.name(), "case_id"))
    }
}

/// The request that downloads the file from which a case arose.
pub fn source_file_call(id: &str) -> Result<Call> {
    address::path(&[CASES_ROUTE, id, "source-file"]).map(Call::get)
}

/// Returns `None` if the text is not JSON, or the case has no id.
pub fn parse(raw: &str, instance_id: &str, connection: &Connection) -> Option<Case> {
    let dialect = &*connection.dialect;
    let pointers = &dialect.cases;
    let raw = json::mend(raw);
    let json = json::parse_keeping_digits(&*raw).ok()?;

    let id = pointers.id.text(&json)?;
    let status = pointers.status.text(&json);
    let fields = Arc::new(read_fields(&json, dialect));
    let candidates = read_candidates(&json, dialect);

    let version = read_version(&json, dialect);
    let obstacle = match version {
        Some(_) => None,
        None => Some(missing_version_error(&id, connection)),
    };

    let detail = CaseDetail {
        is_summary: version.is_none() || pointers.fields.find(&json).is_none(),
        warning: None,
        sections: detail_sections(&fields, &candidates),
        facts: unknown_fields(json.clone(), dialect),
    };

    Some(Case {
        tool_requests: Vec::new(),
        label: id.clone(),
        event_case_id: id.clone(),
        id,
        version: version.cloned(),
        is_open: is_open(status.as_deref(), dialect),
        status,
        title: pointers.title.text(&json).unwrap_or_default(),
        reason_code: pointers.reason_code.text(&json).unwrap_or_default(),
        created: pointers.created_at.find(&json).and_then(time::parse),
        instance_id: instance_id.to_owned(),
        actions: offered_actions(&json, fields, candidates, dialect),
        obstacle,
        has_source_file: true,
        detail,
        fields_shape: fields_shape(&json, dialect),
        raw: raw.into_owned(),
    })
}

/// A version is a number or a string. Any other value counts as no version.
fn read_version<'a>(case: &'a Value, dialect: &Dialect) -> Option<&'a Value> {
    let version = dialect.cases.version.find(case);

    version.filter(|version| version.is_number() || version.is_string())
}

fn missing_version_error(case_id: &str, connection: &Connection) -> Error {
    let message = format!("{case_id} has no readable version, so it cannot be acted on");

    Error::failed(message).with_hint(dialect_hint(&connection.name, "case_version"))
}

/// A case is open if it has the queue's status, which is the dialect's first, or has no status.
fn is_open(status: Option<&str>, dialect: &Dialect) -> bool {
    status.is_none_or(|status| status.eq_ignore_ascii_case(dialect.cases.statuses.first()))
}

/// The fields that the operator can correct. The result is always an object, and may be empty.
fn read_fields(case: &Value, dialect: &Dialect) -> Value {
    let fields = dialect.cases.fields.find(case);

    fields.and_then(json::as_fields).unwrap_or_default().into()
}

fn fields_shape(case: &Value, dialect: &Dialect) -> Option<FieldsShape> {
    let path = dialect.cases.fields.locate(case)?;

    Some(FieldsShape {
        key: path.last_step()?.to_string(),
        pairs: json::PairKeys::of(path.get(case)?),
    })
}

/// Candidates come as one list, or as an object with a list for each kind.
fn read_candidates(case: &Value, dialect: &Dialect) -> Vec<Candidate> {
    let read_list = |list: &Value, kind: Option<&str>| -> Vec<Candidate> {
        json::items(list)
            .filter_map(|entry| read_candidate(entry, kind, dialect))
            .collect()
    };

    match dialect.cases.candidates.find(case) {
        Some(Value::Object(lists_by_kind)) => lists_by_kind
            .iter()
            .flat_map(|(kind, list)| read_list(list, Some(kind)))
            .collect(),
        Some(list) => read_list(list, None),
        None => Vec::new(),
    }
}

/// `entry` is an object, or a bare id. `list_kind` is the kind under which its list was grouped.
fn read_candidate(entry: &Value, list_kind: Option<&str>, dialect: &Dialect) -> Option<Candidate> {
    let pointers = &dialect.candidates;

    let id = if entry.is_object() {
        pointers.id.find(entry)?
    } else {
        entry
    };
    let kind = match list_kind {
        Some(kind) => Some(kind.to_owned()),
        None => pointers.kind.text(entry),
    };
    let label = pointers
        .label
        .text(entry)
        .unwrap_or_else(|| fallback_label(entry, dialect));

    Some(Candidate {
        kind,
        id: id.clone(),
        label,
        score: pointers.score.text(entry).unwrap_or_default(),
    })
}

/// For a candidate with no label: its other values, which are all that tells it from the rest.
fn fallback_label(entry: &Value, dialect: &Dialect) -> String {
    let mut other_fields = entry.clone();
    dialect.candidates.id.remove_from(&mut other_fields);
    dialect.candidates.kind.remove_from(&mut other_fields);
    dialect.candidates.score.remove_from(&mut other_fields);

    let values: Vec<String> = json::entries(&other_fields)
        .map(|(_, value)| json::plain_text(value))
        .collect();
    values.join(", ")
}

fn detail_sections(fields: &Arc<Value>, candidates: &[Candidate]) -> Vec<Section> {
    let candidate_rows = candidates.iter().map(candidate_row).collect();

    vec![
        Section::new("", SectionBody::Fields(fields.clone())),
        Section::new("Candidates", SectionBody::Rows(candidate_rows)),
    ]
}

/// The label and the value of a candidate's row in the case's detail.
fn candidate_row(candidate: &Candidate) -> (String, String) {
    let kind = candidate.kind.as_deref().unwrap_or_default();
    let kind_and_id = format!("{kind} {}", json::plain_text(&candidate.id));
    let label_and_score = format!("{}  {}", candidate.label, candidate.score);

    (kind_and_id.trim().to_owned(), label_and_score)
}

/// The values that the dialect has no name for, each under its path.
fn unknown_fields(mut case: Value, dialect: &Dialect) -> Vec<(String, String)> {
    let known_fields = [
        &dialect.cases.id,
        &dialect.cases.version,
        &dialect.cases.status,
        &dialect.cases.title,
        &dialect.cases.reason_code,
        &dialect.cases.created_at,
        &dialect.cases.fields,
        &dialect.cases.candidates,
        &dialect.cases.allowed_actions,
    ];
    for pointers in known_fields {
        pointers.remove_from(&mut case);
    }

    json::leaves(&case)
        .into_iter()
        .filter(|(_, value)| !value.is_object())
        .map(|(path, value)| (path.to_string(), json::plain_text(value)))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::eacp_case;

    /// The kind, id and label of each of a case's candidates.
    fn candidates_of(case: &Value) -> Vec<(Option<String>, Value, String)> {
        let candidates = eacp_case(case).candidates().to_vec();

        candidates
            .into_iter()
            .map(|candidate| (candidate.kind, candidate.id, candidate.label))
            .collect()
    }

    #[test]
    fn the_alternative_field_names_of_a_case_are_read() {
        let json = json!({
            "caseId": 7,
            "version": "v3",
            "state": "OPEN",
            "summary": "s",
            "createdAt": 1_798_189_200,
        });

        let case = eacp_case(&json);

        assert_eq!(case.id, "7");
        assert_eq!(case.version_text(), "v3");
        assert_eq!(case.title, "s");
        assert!(case.is_open);
        assert!(case.created.is_some());
    }

    #[test]
    fn a_case_that_lists_no_actions_offers_all_five() {
        assert_eq!(eacp_case(&json!({"id": 1})).actions.len(), 5);
    }

    #[test]
    fn a_flat_list_of_candidates_keeps_the_type_of_each_id() {
        let case = json!({
            "id": 1,
            "candidates": [{"id": 5, "type": "vendor", "name": "ACME"}, {"id": "x"}],
        });

        let expected = [
            (Some("vendor".into()), json!(5), "ACME".into()),
            (None, json!("x"), String::new()),
        ];
        assert_eq!(candidates_of(&case), expected);
    }

    #[test]
    fn candidates_may_be_grouped_by_kind() {
        let case = json!({
            "id": 1,
            "candidates": {"program": [{"id": "p", "label": "Экология"}]},
        });

        let expected = [(Some("program".into()), json!("p"), "Экология".into())];
        assert_eq!(candidates_of(&case), expected);
    }
}
