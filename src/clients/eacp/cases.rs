//! Attention cases: reading them into the model, and encoding the five actions.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures_util::TryStreamExt;
use indexmap::IndexMap;
use jiff::Timestamp;
use reqwest::multipart::{Form, Part};
use serde_json::{Map, Value, json};

use super::{Agent, set_dialect_entry};
use crate::{
    config::{Connection, Dialect, address},
    error::{Error, ErrorContext, ErrorKind, Result},
    json,
    model::{
        case::{
            ActionInput, ActionKind, Candidate, Case, CaseAction, CaseDetail, CaseWrite,
            ChosenAction, Listing, Section, SectionBody,
        },
        list::{ListKind, Pager},
        write::StoredWrite,
    },
    net::{Body, Call},
    text, time,
};

const ROUTE: &str = "attention-cases";
const QUEUE_LIMIT: usize = 100_000;

// The last segment of each action's route, which is also its name in `allowed_actions`.
const RESOLVE: &str = "resolve";
const RESUME: &str = "resume";
const CORRECT: &str = "corrections";
const REPLACE: &str = "replacement-document";
/// The kind of candidate follows this prefix.
const SELECT: &str = "select-";

impl Agent {
    /// Reads every page. The oldest case comes first, and ties keep the agent's order.
    pub(super) async fn list_cases(&self, status: &str) -> Result<Listing> {
        let instance_id = self.manifest().await?.instance_id();
        let mut pager = Pager::new(ListKind::Cases {
            status: status.to_owned(),
        });
        // By id, because a case that moves between two pages is listed twice.
        let mut cases = IndexMap::new();
        let mut incomplete = None;

        while pager.has_more() {
            for record in self.read_page(&mut pager).await.map_err(not_offered)? {
                match parse(&record, &instance_id, &self.http.connection) {
                    Some(case) => {
                        cases.insert(case.id.clone(), Arc::new(case));
                    }
                    None => incomplete = Some(self.no_id(&record)),
                }
            }

            if cases.len() >= QUEUE_LIMIT {
                incomplete = Some(Error::failed(format!(
                    "only the first {QUEUE_LIMIT} cases are read"
                )));
                break;
            }
        }

        let mut cases: Vec<_> = cases.into_values().collect();
        cases.sort_by_key(|case| case.created.unwrap_or(Timestamp::MAX));
        match incomplete.or(pager.stuck) {
            Some(error) if cases.is_empty() => Err(error),
            incomplete => Ok(Listing { cases, incomplete }),
        }
    }

    pub(super) async fn read_case(&self, id: &str) -> Result<Case> {
        let instance_id = self.manifest().await?.instance_id();
        let body = self
            .http
            .fetch(&Call::get(address::path(&[ROUTE, id])?))
            .await?;
        let raw = String::from_utf8_lossy(&body);

        parse(raw.trim(), &instance_id, &self.http.connection).ok_or_else(|| self.no_id(&raw))
    }

    fn no_id(&self, raw: &str) -> Error {
        let found = serde_json::from_str(raw)
            .map_or("no readable JSON".to_owned(), |json| json::outline(&json));

        Error::failed(format!("a case has no id; it holds {found}"))
            .with_hint(set_dialect_entry(self.name(), "case_id"))
    }
}

/// No capability announces cases, so a 404 on the list is how an agent says that it has none.
fn not_offered(error: Error) -> Error {
    if error.status() == Some(404) {
        Error::new(
            ErrorKind::NotOffered,
            "this agent does not offer attention cases",
        )
    } else {
        error
    }
}

pub fn source_file(id: &str) -> Result<Call> {
    address::path(&[ROUTE, id, "source-file"]).map(Call::get)
}

/// Returns `None` if the text is not JSON, or the case has no id.
pub fn parse(raw: &str, instance_id: &str, connection: &Connection) -> Option<Case> {
    let dialect = &*connection.dialect;
    let json: Value = serde_json::from_str(raw).ok()?;

    let id = dialect.cases.id.text(&json)?;
    let version = dialect
        .cases
        .version
        .find(&json)
        .filter(|version| version.is_number() || version.is_string());
    let status = dialect.cases.status.text(&json);
    let listed_fields = dialect.cases.fields.find(&json);
    let fields = Arc::new(Value::Object(
        listed_fields
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default(),
    ));
    let candidates = candidates(&json, dialect);

    let obstacle = version.is_none().then(|| {
        Error::failed(format!(
            "{id} has no readable version, so it cannot be acted on"
        ))
        .with_hint(set_dialect_entry(&connection.name, "case_version"))
    });
    let detail = CaseDetail {
        is_summary: version.is_none() || listed_fields.is_none(),
        warning: None,
        sections: vec![
            Section::new("", SectionBody::Fields(fields.clone())),
            Section::new(
                "Candidates",
                SectionBody::Rows(candidates.iter().map(candidate_row).collect()),
            ),
        ],
        facts: unknown_fields(json.clone(), dialect),
    };

    Some(Case {
        tool_requests: Vec::new(),
        label: id.clone(),
        event_case_id: id.clone(),
        id,
        version: version.cloned(),
        is_open: status
            .as_ref()
            .is_none_or(|status| status.eq_ignore_ascii_case(dialect.cases.statuses.first())),
        status,
        title: dialect.cases.title.text(&json).unwrap_or_default(),
        reason_code: dialect.cases.reason_code.text(&json).unwrap_or_default(),
        created: dialect.cases.created_at.find(&json).and_then(time::parse),
        instance_id: instance_id.to_owned(),
        actions: actions(&json, fields, candidates, dialect),
        obstacle,
        has_source_file: true,
        detail,
        raw: raw.to_owned(),
    })
}

/// An agent that does not list its allowed actions is taken to allow all of them.
fn actions(
    case: &Value,
    fields: Arc<Value>,
    mut candidates: Vec<Candidate>,
    dialect: &Dialect,
) -> Vec<CaseAction> {
    let listed = dialect
        .cases
        .allowed_actions
        .find(case)
        .and_then(Value::as_array);
    let allowed: Option<Vec<String>> = listed.map(|names| names.iter().map(json::plain).collect());

    let mut actions = Vec::new();
    let fixed = [
        (RESOLVE, ActionKind::Resolve, ActionInput::None),
        (RESUME, ActionKind::Resume, ActionInput::None),
        (CORRECT, ActionKind::Correct, ActionInput::Fields(fields)),
        (REPLACE, ActionKind::Replace, ActionInput::File),
    ];
    for (route, kind, input) in fixed {
        if allowed
            .as_ref()
            .is_none_or(|allowed| allowed.iter().any(|name| name == route))
        {
            actions.push(CaseAction::new(kind, input));
        }
    }

    let kinds: Option<Vec<String>> = allowed.map(|allowed| {
        allowed
            .iter()
            .filter_map(|name| name.strip_prefix(SELECT))
            .map(Into::into)
            .collect()
    });
    if let Some(kinds) = &kinds {
        if kinds.is_empty() {
            return actions;
        }
        candidates.retain(|candidate| {
            candidate
                .kind
                .as_ref()
                .is_none_or(|kind| kinds.contains(kind))
        });
    }
    actions.push(CaseAction::new(
        ActionKind::Select,
        ActionInput::Choice { candidates, kinds },
    ));
    actions
}

/// Candidates come as one list, or as an object with a list for each kind.
fn candidates(case: &Value, dialect: &Dialect) -> Vec<Candidate> {
    let mut candidates = Vec::new();

    match dialect.cases.candidates.find(case) {
        Some(Value::Array(entries)) => {
            candidates.extend(
                entries
                    .iter()
                    .filter_map(|entry| candidate(entry, None, dialect)),
            );
        }
        Some(Value::Object(by_kind)) => {
            for (kind, entries) in by_kind {
                let entries = entries.as_array().into_iter().flatten();
                candidates
                    .extend(entries.filter_map(|entry| candidate(entry, Some(kind), dialect)));
            }
        }
        _ => {}
    }
    candidates
}

/// The entry is an object, or a bare id.
fn candidate(entry: &Value, kind: Option<&String>, dialect: &Dialect) -> Option<Candidate> {
    let id = if entry.is_object() {
        dialect.candidates.id.find(entry)?
    } else {
        entry
    };

    // With no label, whatever else the entry holds is what tells it from the others.
    let label = dialect.candidates.label.text(entry).unwrap_or_else(|| {
        let mut rest = entry.clone();
        dialect.candidates.id.take(&mut rest);
        dialect.candidates.kind.take(&mut rest);
        dialect.candidates.score.take(&mut rest);

        let values: Vec<String> = rest
            .as_object()
            .into_iter()
            .flat_map(Map::values)
            .map(json::plain)
            .collect();
        values.join(", ")
    });

    Some(Candidate {
        kind: kind
            .cloned()
            .or_else(|| dialect.candidates.kind.text(entry)),
        id: id.clone(),
        label,
        score: dialect.candidates.score.text(entry).unwrap_or_default(),
    })
}

fn candidate_row(candidate: &Candidate) -> (String, String) {
    let name = format!(
        "{} {}",
        candidate.kind.as_deref().unwrap_or_default(),
        json::plain(&candidate.id)
    );

    (
        name.trim().to_owned(),
        format!("{}  {}", candidate.label, candidate.score),
    )
}

/// The values that the dialect has no name for, each under its path.
fn unknown_fields(mut case: Value, dialect: &Dialect) -> Vec<(String, String)> {
    let known = [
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
    for pointers in known {
        pointers.take(&mut case);
    }

    json::leaves(&case)
        .into_iter()
        .filter(|(_, value)| !value.is_object())
        .map(|(path, value)| (path.to_string(), json::plain(value)))
        .collect()
}

pub async fn encode(write: &CaseWrite, dialect: &Dialect) -> Result<StoredWrite> {
    let reason = write.reason.trim();
    let mut fields =
        json!({"expected_version": write.version, "actor": write.actor, "reason": reason});

    let (route, body) = match &write.action {
        ChosenAction::Resolve => (RESOLVE.to_owned(), Body::json(&fields)),
        ChosenAction::Resume => (RESUME.to_owned(), Body::json(&fields)),
        ChosenAction::Correct(corrections) => {
            fields[&dialect.cases.correction_fields_key] = corrections.clone().into();
            (CORRECT.to_owned(), Body::json(&fields))
        }
        ChosenAction::Select { kind, candidate } => {
            fields["candidate_id"] = candidate.clone();
            (format!("{SELECT}{kind}"), Body::json(&fields))
        }
        ChosenAction::Replace { name, bytes } => (
            REPLACE.to_owned(),
            multipart(&fields, name, bytes, dialect).await?,
        ),
        ChosenAction::Answer(_)
        | ChosenAction::Approve
        | ChosenAction::Reject { .. }
        | ChosenAction::Decide(_) => {
            let error =
                Error::failed("the cases of an EACP agent are not answered, approved or rejected");
            return Err(error.with_hint("Use resolve, resume, select, correct or replace"));
        }
    };

    Ok(StoredWrite {
        identity: write.instance_id.clone(),
        target: write.target(),
        action: write.action.name(),
        method: "POST".to_owned(),
        path: address::path(&[ROUTE, &write.case_id, &route])?,
        body: Some(body),
        expected_version: Some(write.version.clone()),
        actor: write.actor.clone(),
        reason: reason.to_owned(),
        draft: write.draft.clone(),
        ..StoredWrite::default()
    })
}

/// The form is encoded whole, so that a retry sends the same bytes with the same boundary.
async fn multipart(
    fields: &Value,
    file_name: &str,
    bytes: &Bytes,
    dialect: &Dialect,
) -> Result<Body> {
    let mut form = Form::new();
    for (name, value) in json::leaves(fields) {
        form = form.text(name.to_string(), json::plain(value));
    }

    let media_type = mime_guess::from_path(file_name).first_or_octet_stream();
    let file = Part::stream(bytes.clone()).file_name(text::safe(file_name).into_owned());
    let file = file
        .mime_str(media_type.as_ref())
        .context("cannot encode the file")?;
    let form = form.part(dialect.cases.replacement_file_key.clone(), file);

    let content_type = format!("multipart/form-data; boundary={}", form.boundary());
    let encoded: BytesMut = form
        .into_stream()
        .try_collect()
        .await
        .context("cannot encode the file")?;
    Ok(Body {
        content_type,
        bytes: encoded.freeze(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::eacp_case;

    fn candidates_of(case: &Value) -> Vec<(Option<String>, Value, String)> {
        let candidates = eacp_case(case).candidates().to_vec();

        candidates
            .into_iter()
            .map(|candidate| (candidate.kind, candidate.id, candidate.label))
            .collect()
    }

    #[test]
    fn the_other_spellings_are_read() {
        let json = json!({"caseId": 7, "version": "v3", "state": "OPEN", "summary": "s", "createdAt": 1_798_189_200});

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
        let case = json!({"id": 1, "candidates": [{"id": 5, "type": "vendor", "name": "ACME"}, {"id": "x"}]});

        let wanted = [
            (Some("vendor".into()), json!(5), "ACME".into()),
            (None, json!("x"), String::new()),
        ];
        assert_eq!(candidates_of(&case), wanted);
    }

    #[test]
    fn candidates_may_be_grouped_by_kind() {
        let case = json!({"id": 1, "candidates": {"program": [{"id": "p", "label": "Экология"}]}});

        assert_eq!(
            candidates_of(&case),
            [(Some("program".into()), json!("p"), "Экология".into())]
        );
    }
}
