//! Attention cases: reading them, and the bodies of the five actions.

use std::sync::Arc;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use indexmap::IndexMap;
use jiff::Timestamp;
use reqwest::multipart::{Form, Part};
use serde_json::{Map, Value, json};

use super::{Agent, Manifest, paging::Pager, set_dialect_entry};
use crate::{
    config::{Dialect, address},
    error::{Context, Error, Kind, Result},
    json,
    net::{Body, Call},
    text, time,
};

const ROUTE: &str = "attention-cases";
const QUEUE_LIMIT: usize = 100_000;

/// What a list needs of a case. The rest is read from `raw` when it is shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub id: String,
    /// A number or a string, sent back as it came.
    pub version: Option<Value>,
    pub status: Option<String>,
    pub title: String,
    pub reason_code: String,
    pub created: Option<Timestamp>,
    /// `None` when the agent does not say, and all are offered.
    pub allowed_actions: Option<Vec<String>>,
    /// The instance of the agent that this was read from.
    pub instance_id: String,
    pub raw: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub kind: Option<String>,
    pub id: Value,
    pub label: String,
    pub score: String,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub cases: Vec<Arc<Case>>,
    /// Why there may be more cases than these.
    pub incomplete: Option<Error>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Resolve,
    Resume,
    Correct(Map<String, Value>),
    Select { kind: String, candidate: Value },
    Replace { name: String, bytes: bytes::Bytes },
}

impl Action {
    pub const RESOLVE: &str = "resolve";
    pub const RESUME: &str = "resume";
    pub const CORRECT: &str = "corrections";
    pub const SELECT: &str = "select-";
    pub const REPLACE: &str = "replacement-document";

    /// The last segment of its route, which is also its name in `allowed_actions`.
    pub fn name(&self) -> String {
        match self {
            Self::Resolve => Self::RESOLVE.to_owned(),
            Self::Resume => Self::RESUME.to_owned(),
            Self::Correct(_) => Self::CORRECT.to_owned(),
            Self::Select { kind, .. } => format!("{}{kind}", Self::SELECT),
            Self::Replace { .. } => Self::REPLACE.to_owned(),
        }
    }

    pub fn path(&self, case_id: &str) -> Result<String> {
        address::path(&[ROUTE, case_id, &self.name()])
    }

    pub async fn body(&self, version: &Value, actor: &str, reason: &str, dialect: &Dialect) -> Result<Body> {
        let mut body = json!({"expected_version": version, "actor": actor, "reason": reason});
        match self {
            Self::Resolve | Self::Resume => {}
            Self::Correct(fields) => body[&dialect.correction_fields_key] = fields.clone().into(),
            Self::Select { candidate, .. } => body["candidate_id"] = candidate.clone(),
            Self::Replace { name, bytes } => {
                let audit = json::leaves(&body).into_iter();
                let form =
                    audit.fold(Form::new(), |form, (name, value)| form.text(name.to_string(), json::plain(value)));
                let media_type = mime_guess::from_path(name).first_or_octet_stream();
                let file = Part::stream(bytes.clone()).file_name(text::safe(name).into_owned());
                let file = file.mime_str(media_type.as_ref()).context("cannot encode the file")?;
                let form = form.part(dialect.replacement_file_key.clone(), file);
                let content_type = format!("multipart/form-data; boundary={}", form.boundary());
                let bytes: BytesMut = form.into_stream().try_collect().await.context("cannot encode the file")?;
                return Ok(Body { content_type, bytes: bytes.freeze() });
            }
        }
        Ok(Body::json(&body))
    }
}

impl Case {
    /// `None` if it has no id.
    pub fn read(raw: &str, instance_id: &str, dialect: &Dialect) -> Option<Self> {
        let json: Value = serde_json::from_str(raw).ok()?;
        let actions = dialect.case_allowed_actions.find(&json).and_then(Value::as_array);
        Some(Self {
            id: dialect.case_id.text(&json)?,
            version: dialect.case_version.find(&json).filter(|v| v.is_number() || v.is_string()).cloned(),
            status: dialect.case_status.text(&json),
            title: dialect.case_title.text(&json).unwrap_or_default(),
            reason_code: dialect.case_reason_code.text(&json).unwrap_or_default(),
            created: dialect.case_created_at.find(&json).and_then(time::parse),
            allowed_actions: actions.map(|actions| actions.iter().map(json::plain).collect()),
            instance_id: instance_id.to_owned(),
            raw: raw.to_owned(),
        })
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.raw).unwrap_or_default()
    }

    pub fn version_text(&self) -> String {
        self.version.as_ref().map_or("?".to_owned(), json::plain)
    }

    pub fn allows(&self, action: &str) -> bool {
        self.allowed_actions.as_ref().is_none_or(|allowed| allowed.iter().any(|name| name == action))
    }

    pub fn has_status(&self, status: &str) -> bool {
        self.status.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(status))
    }

    pub fn fields(&self, dialect: &Dialect) -> Map<String, Value> {
        dialect.case_fields.find(&self.json()).and_then(Value::as_object).cloned().unwrap_or_default()
    }

    pub fn candidates(&self, dialect: &Dialect) -> Vec<Candidate> {
        let read = |kind: Option<&String>, entry: &Value| {
            let id = if entry.is_object() { dialect.candidate_id.find(entry)? } else { entry };
            let mut rest = entry.clone();
            for known in [&dialect.candidate_id, &dialect.candidate_kind, &dialect.candidate_score] {
                known.take(&mut rest);
            }
            // With no label, whatever else it holds tells it from the others.
            let others = rest.as_object().into_iter().flatten().map(|(_, value)| json::plain(value));
            Some(Candidate {
                kind: kind.cloned().or_else(|| dialect.candidate_kind.text(entry)),
                id: id.clone(),
                label: dialect.candidate_label.text(entry).unwrap_or_else(|| others.collect::<Vec<_>>().join(", ")),
                score: dialect.candidate_score.text(entry).unwrap_or_default(),
            })
        };
        match dialect.case_candidates.find(&self.json()) {
            Some(Value::Array(flat)) => flat.iter().filter_map(|entry| read(None, entry)).collect(),
            Some(Value::Object(kinds)) => (kinds.iter())
                .flat_map(|(kind, list)| list.as_array().into_iter().flatten().map(move |entry| (kind, entry)))
                .filter_map(|(kind, entry)| read(Some(kind), entry))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The fields that the dialect has no name for.
    pub fn other_fields(&self, dialect: &Dialect) -> Value {
        let mut rest = self.json();
        let known = [
            &dialect.case_id,
            &dialect.case_version,
            &dialect.case_status,
            &dialect.case_title,
            &dialect.case_reason_code,
            &dialect.case_created_at,
            &dialect.case_fields,
            &dialect.case_candidates,
            &dialect.case_allowed_actions,
        ];
        known.iter().for_each(|pointers| pointers.take(&mut rest));
        rest
    }
}

pub fn source_file(id: &str) -> Result<Call> {
    address::path(&[ROUTE, id, "source-file"]).map(Call::get)
}

impl Agent {
    /// Every page, oldest case first, ties in the agent's order.
    pub async fn cases(&self, manifest: &Manifest, status: &str) -> Result<Listing> {
        let dialect = self.dialect();
        let mut pager =
            Pager::new(Call::get(format!("/{ROUTE}")).param(&dialect.status_param, status), &dialect.case_list);
        let (instance_id, mut cases, mut incomplete) = (manifest.instance_id(), IndexMap::new(), None);
        while let Some(records) = pager.next(self).await.map_err(not_offered)? {
            for record in records {
                match Case::read(record.get(), &instance_id, dialect) {
                    // A case that moved between two pages comes twice.
                    Some(case) => drop(cases.insert(case.id.clone(), Arc::new(case))),
                    None => incomplete = Some(self.no_id(record.get())),
                }
            }
            if cases.len() >= QUEUE_LIMIT {
                incomplete = Some(Error::failed(format!("only the first {QUEUE_LIMIT} cases are read")));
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

    pub async fn case(&self, instance_id: &str, id: &str) -> Result<Case> {
        let body = self.http.fetch(&Call::get(address::path(&[ROUTE, id])?)).await?;
        let raw = String::from_utf8_lossy(&body);
        Case::read(raw.trim(), instance_id, self.dialect()).ok_or_else(|| self.no_id(&raw))
    }

    fn no_id(&self, raw: &str) -> Error {
        let found = serde_json::from_str(raw).map_or("no readable JSON".to_owned(), |json| json::outline(&json));
        Error::failed(format!("a case has no id; it holds {found}")).next(set_dialect_entry(self.name(), "case_id"))
    }
}

/// No capability announces cases, so a 404 on the list is how an agent says that it has none.
fn not_offered(error: Error) -> Error {
    if error.status() == Some(404) {
        Error::new(Kind::NotOffered, "this agent does not offer attention cases")
    } else {
        error
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: Value) -> Case {
        Case::read(&json.to_string(), "", &Dialect::standard()).unwrap()
    }

    #[test]
    fn the_other_spellings_are_read() {
        let case =
            read(json!({"caseId": 7, "version": "v3", "state": "OPEN", "summary": "s", "createdAt": 1_798_189_200}));
        assert_eq!((case.id.as_str(), case.version_text().as_str(), case.title.as_str()), ("7", "v3", "s"));
        assert!(case.has_status("open") && case.created.is_some() && case.allows("anything"));
    }

    #[test]
    fn candidates_come_by_kind_or_flat_and_keep_the_type_of_their_id() {
        let kinds = |json| read(json).candidates(&Dialect::standard()).into_iter().map(|c| (c.kind, c.id, c.label));
        let flat = json!({"id": 1, "candidates": [{"id": 5, "type": "vendor", "name": "ACME"}, {"id": "x"}]});
        let wanted = [(Some("vendor".into()), json!(5), "ACME".into()), (None, json!("x"), String::new())];
        assert!(kinds(flat).eq(wanted));
        let by_kind = json!({"id": 1, "candidates": {"program": [{"id": "p", "label": "Экология"}]}});
        assert!(kinds(by_kind).eq([(Some("program".into()), json!("p"), "Экология".into())]));
    }
}
