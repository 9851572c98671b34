//! The five actions on an attention case: which of them a case offers, and how each is encoded.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures_util::TryStreamExt;
use reqwest::multipart::{Form, Part};
use serde_json::Value;

use super::{
    allowed_actions,
    body::{self, BodyBuilder, WriteKind},
    cases::CASES_ROUTE,
};
use crate::{
    config::{Dialect, address},
    error::{Error, ErrorContext, Result},
    json,
    model::{
        case::{ActionInput, ActionKind, Candidate, CaseAction, CaseWrite, ChosenAction},
        write::StoredWrite,
    },
    net::Body,
    text,
};

// The last segment of each action's route, which is also its name in `allowed_actions`.
pub(super) const RESOLVE: &str = "resolve";
pub(super) const RESUME: &str = "resume";
pub(super) const CORRECT: &str = "corrections";
pub(super) const REPLACE: &str = "replacement-document";
/// The kind of candidate follows this prefix, as in `select-program`.
pub(super) const SELECT_PREFIX: &str = "select-";

/// The actions that a case allows. A case that does not list them is taken to allow all five.
pub(super) fn offered_actions(
    case: &Value,
    fields: Arc<Value>,
    candidates: Vec<Candidate>,
    dialect: &Dialect,
) -> Vec<CaseAction> {
    let allowed_names = allowed_actions::routes(case, dialect);
    let is_allowed = |route: &str| match &allowed_names {
        Some(names) => names.iter().any(|name| name == route),
        None => true,
    };

    let with_fixed_route = [
        (RESOLVE, ActionKind::Resolve, ActionInput::None),
        (RESUME, ActionKind::Resume, ActionInput::None),
        (CORRECT, ActionKind::Correct, ActionInput::Fields(fields)),
        (REPLACE, ActionKind::Replace, ActionInput::File),
    ];
    let mut actions = Vec::new();
    for (route, kind, input) in with_fixed_route {
        if is_allowed(route) {
            actions.push(CaseAction::new(kind, input));
        }
    }

    if let Some(select) = select_action(candidates, allowed_names.as_deref()) {
        actions.push(select);
    }
    actions
}

/// The action that selects a candidate, with only the candidates of the allowed kinds. Returns
/// `None` if no kind is allowed.
fn select_action(
    mut candidates: Vec<Candidate>,
    allowed_names: Option<&[String]>,
) -> Option<CaseAction> {
    // A selection that names no kind allows every kind.
    let kinds = allowed_names
        .map(selectable_kinds)
        .filter(|kinds| !kinds.iter().any(String::is_empty));

    if let Some(kinds) = &kinds {
        if kinds.is_empty() {
            return None;
        }

        candidates = candidates
            .into_iter()
            .filter_map(|candidate| with_allowed_kind(candidate, kinds))
            .collect();
    }

    let input = ActionInput::Choice { candidates, kinds };
    Some(CaseAction::new(ActionKind::Select, input))
}

/// The candidate, with its kind as the route spells it. `None` if that kind is not allowed.
fn with_allowed_kind(mut candidate: Candidate, kinds: &[String]) -> Option<Candidate> {
    let Some(own_kind) = &candidate.kind else {
        return Some(candidate);
    };

    // Candidates may be grouped under a plural, and `select-candidate` takes any of them.
    let singular = own_kind.strip_suffix('s').unwrap_or(own_kind);
    let route_kind = [own_kind, singular, "candidate"]
        .into_iter()
        .find_map(|name| kinds.iter().find(|kind| json::same_name(kind, name)))?;

    candidate.kind = Some(route_kind.clone());
    Some(candidate)
}

fn selectable_kinds(allowed_names: &[String]) -> Vec<String> {
    allowed_names
        .iter()
        .filter_map(|name| name.strip_prefix(SELECT_PREFIX))
        .map(str::to_owned)
        .collect()
}

/// Turns an action on a case into the request that the outbox stores and sends.
pub(super) async fn encode(write: &CaseWrite, dialect: &Dialect) -> Result<StoredWrite> {
    let reason = write.reason.trim();
    let route = action_route(&write.action)?;

    let body = encode_body(write, dialect).await?;

    let stored = StoredWrite {
        identity: write.instance_id.clone(),
        target: write.target(),
        action: write.action.name(),
        method: "POST".to_owned(),
        path: address::path(&[CASES_ROUTE, &write.case_id, &route])?,
        body: Some(body),
        expected_version: Some(write.version.clone()),
        actor: write.actor.clone(),
        reason: reason.to_owned(),
        draft: write.draft.clone(),
        ..StoredWrite::default()
    };
    Ok(stored.with_secrets_of(&write.extra_fields))
}

/// The last segment of the action's route. Fails for an action that EACP does not have.
fn action_route(action: &ChosenAction) -> Result<String> {
    match action {
        ChosenAction::Resolve => Ok(RESOLVE.to_owned()),
        ChosenAction::Resume => Ok(RESUME.to_owned()),
        ChosenAction::Correct(_) => Ok(CORRECT.to_owned()),
        ChosenAction::Select { kind, .. } => Ok(format!("{SELECT_PREFIX}{kind}")),
        ChosenAction::Replace { .. } => Ok(REPLACE.to_owned()),
        ChosenAction::Answer(_)
        | ChosenAction::Approve
        | ChosenAction::Reject { .. }
        | ChosenAction::Decide(_) => Err(no_such_action()),
    }
}

fn no_such_action() -> Error {
    Error::failed("the cases of an EACP agent are not answered, approved or rejected")
        .with_hint("Use resolve, resume, select, correct or replace")
}

/// The fields that every action sends, and the action's input if it has any.
async fn encode_body(write: &CaseWrite, dialect: &Dialect) -> Result<Body> {
    let kind = WriteKind::of_case_action(write.action.kind()).ok_or_else(no_such_action)?;

    let mut builder = BodyBuilder::new(kind, dialect);
    builder.set(body::VERSION_KEY, write.version.clone());
    builder.set(body::ACTOR_KEY, write.actor.as_str());
    builder.set(body::REASON_KEY, write.reason.trim());

    match &write.action {
        ChosenAction::Correct(corrections) => {
            let as_read = write.fields_shape.as_ref();
            let (key, input) = body::corrections_as_sent(corrections, as_read, dialect);
            builder.set_input(&key, input)?;
        }
        ChosenAction::Select { candidate, .. } => builder.set("candidate_id", candidate.clone()),
        _ => {}
    }

    let fields = builder.finish(&write.extra_fields)?;
    match &write.action {
        ChosenAction::Replace { name, bytes } => {
            multipart_body(&fields, name, bytes, dialect).await
        }
        _ => Ok(Body::json(&fields)),
    }
}

/// Encodes the whole form in memory, so that a retry sends the same bytes with the same boundary.
async fn multipart_body(
    fields: &Value,
    file_name: &str,
    bytes: &Bytes,
    dialect: &Dialect,
) -> Result<Body> {
    let mut form = Form::new();
    for (name, value) in json::leaves(fields) {
        form = form.text(name.to_string(), json::plain_text(value));
    }

    let media_type = mime_guess::from_path(file_name).first_or_octet_stream();
    let file = Part::stream(bytes.clone())
        .file_name(text::safe(file_name).into_owned())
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
