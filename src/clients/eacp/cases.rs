//! Reads an EACP agent's attention cases into the model.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Agent, allowed_actions::kind_in_route, case_actions::offered_actions, dialect_hint, version,
};
use crate::{
    config::{Connection, Dialect, address},
    error::{Error, Result},
    json,
    model::case::{
        ActionKind, Candidate, Case, CaseAction, CaseDetail, FieldsShape, Section, SectionBody,
    },
    net::Call,
    time,
};

pub(super) const CASES_ROUTE: &str = "attention-cases";

/// The keys under which a reply may have its one case.
const CASE_NOUNS: [&str; 2] = ["case", "attention_case"];

impl Agent {
    pub(super) async fn read_case(&self, id: &str) -> Result<Case> {
        let instance_id = self.manifest().await?.instance_id();

        self.read_case_of(&instance_id, id).await
    }

    /// Like [`Self::read_case`], for a caller that knows the agent's instance.
    pub(super) async fn read_case_of(&self, instance_id: &str, id: &str) -> Result<Case> {
        let call = Call::get(address::path(&[CASES_ROUTE, id])?);
        let (headers, body) = self.http.fetch_with_headers(&call).await?;
        let raw = String::from_utf8_lossy(&body);
        let etag = version::etag_of(&headers);
        self.learned().serves_single_cases = true;

        parse_reply(
            raw.trim(),
            etag.as_deref(),
            instance_id,
            &self.http.connection,
        )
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
    parse_reply(raw, None, instance_id, connection)
}

/// Like [`parse`], for a reply whose ETag may be the version.
pub(super) fn parse_reply(
    raw: &str,
    etag: Option<&str>,
    instance_id: &str,
    connection: &Connection,
) -> Option<Case> {
    let dialect = &*connection.dialect;
    let pointers = &dialect.cases;
    let raw = json::mend(raw);
    let reply = json::parse_keeping_digits(&*raw).ok()?;

    let json = pointers.id.holder(&reply, &CASE_NOUNS);
    let has_envelope = !std::ptr::eq(json, &reply);
    let raw = if has_envelope {
        json.to_string()
    } else {
        raw.into_owned()
    };

    let id = pointers.id.text(json)?;
    let status = pointers.status.text(json);
    let fields = Arc::new(read_fields(json, dialect));
    let candidates = read_candidates(json, dialect);

    let version =
        version::in_reply(&pointers.version, json, &reply).or_else(|| version::in_etag(etag?));
    let obstacle = match version {
        Some(_) => None,
        None => Some(missing_version_error(&id, connection)),
    };

    let sections = detail_sections(&fields, &candidates);
    let raw_with_named_fields = with_named_fields(json, &fields, dialect);
    let actions = offered_actions(json, fields, candidates, dialect);

    let detail = CaseDetail {
        is_summary: version.is_none() || lacks_details(json, &actions, dialect),
        warning: None,
        sections,
        facts: unknown_fields(json.clone(), dialect),
    };

    Some(Case {
        tool_requests: Vec::new(),
        label: id.clone(),
        event_case_id: id.clone(),
        id,
        version,
        is_open: is_open(status.as_deref(), dialect),
        status,
        title: pointers.title.text(json).unwrap_or_default(),
        reason_code: pointers.reason_code.text(json).unwrap_or_default(),
        created: pointers.created_at.find(json).and_then(time::parse),
        instance_id: instance_id.to_owned(),
        actions,
        obstacle,
        has_source_file: true,
        detail,
        fields_shape: fields_shape(json, dialect),
        raw,
        raw_with_named_fields,
    })
}

/// A list often leaves out the fields, or the candidates of a selection.
fn lacks_details(case: &Value, actions: &[CaseAction], dialect: &Dialect) -> bool {
    let offers_selection = actions
        .iter()
        .any(|action| action.kind == ActionKind::Select);
    let lacks_candidates = offers_selection && dialect.cases.candidates.find(case).is_none();

    lacks_candidates || dialect.cases.fields.find(case).is_none()
}

/// The case's text with `fields` in place of its pairs, so that `fields.total:5` finds it.
fn with_named_fields(case: &Value, fields: &Value, dialect: &Dialect) -> Option<String> {
    let path = dialect.cases.fields.locate(case)?;
    if !path.get(case)?.is_array() || json::entries(fields).next().is_none() {
        return None;
    }

    let mut case = case.clone();
    path.put(&mut case, Some(fields.clone()));
    Some(case.to_string())
}

fn missing_version_error(case_id: &str, connection: &Connection) -> Error {
    let message = format!("{case_id} has no readable version, so it cannot be acted on");

    Error::failed(message).with_hint(dialect_hint(&connection.name, "case_version"))
}

/// A case is open if it has the queue's status, which is the dialect's first, or has no status.
fn is_open(status: Option<&str>, dialect: &Dialect) -> bool {
    status.is_none_or(|status| json::same_word(status, dialect.cases.statuses.first()))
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
        kind: kind.as_deref().map(kind_in_route),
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
    let names = &dialect.cases;
    let known_fields = [
        &names.id,
        &names.version,
        &names.status,
        &names.title,
        &names.reason_code,
        &names.created_at,
        &names.candidates,
        &names.allowed_actions,
    ];

    // Fields in a layout that is not understood are still shown, though not as fields.
    let readable_fields = names.fields.find(&case).and_then(json::as_fields);
    if readable_fields.is_some() {
        names.fields.remove_from(&mut case);
    }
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
    use crate::{testing::eacp_case, workflows::filter::FilterQuery};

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
    fn a_case_is_taken_out_of_its_envelope_which_may_have_the_version() {
        let case = eacp_case(&json!({"data": {"id": 7}, "meta": {"version": 3}}));

        assert_eq!(case.json(), json!({"id": 7}));
        assert_eq!(case.version, Some(json!(3)));
    }

    #[test]
    fn a_json_api_case_has_its_values_among_its_attributes() {
        let attributes = json!({"version": 3, "title": "t", "fields": {"total": 5}});

        let case =
            eacp_case(&json!({"data": {"id": "7", "type": "case", "attributes": attributes}}));

        assert_eq!(case.version, Some(json!(3)));
        assert_eq!(case.correctable_fields(), json!({"total": 5}));
    }

    #[test]
    fn fields_that_are_pairs_are_filtered_like_an_object() {
        let pairs = json!([{"name": "total", "value": 5}, {"name": "tax", "value": 1}]);
        let case = eacp_case(&json!({"id": 7, "fields": pairs}));
        let matches = |filter: &str| {
            let query = FilterQuery::parse(filter).unwrap();
            query.matches(case.searched_json(), &[])
        };

        assert!(matches("fields.total:5"));
        assert!(!matches("fields.total:1"));
    }

    #[test]
    fn a_candidate_takes_the_kind_of_its_route() {
        let case = json!({
            "id": 1,
            "allowedActions": ["ACTION_SELECT_COST_CENTRE"],
            "candidates": [{"id": 5, "kind": "CANDIDATE_KIND_COST_CENTRE", "label": "HR"}],
        });

        let expected = [(Some("cost-centre".into()), json!(5), "HR".into())];
        assert_eq!(candidates_of(&case), expected);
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
