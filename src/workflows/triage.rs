//! Acting on a case: one write through the outbox, then a look at where the case stands.

use std::{path::Path, sync::Arc};

use serde_json::{Map, Value};

use super::{Present, Report};
use crate::{
    clients::eacp::{
        Agent,
        cases::{Action, Case},
    },
    config::Dialect,
    error::{Error, Result},
    files,
    form::{Form, Schema, parse},
    json::Step,
    outbox::{Outbox, Outcome, Progress, Write},
};

const DOCUMENT_LIMIT: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct CaseWrite {
    pub instance_id: String,
    pub case_id: String,
    pub version: Value,
    pub action: Action,
    pub actor: String,
    pub reason: String,
    pub draft: Option<String>,
}

/// The outbox's name for a case.
pub fn target(case_id: &str) -> String {
    format!("case {case_id}")
}

pub fn case_id(target: &str) -> Option<&str> {
    target.strip_prefix("case ")
}

pub async fn apply(outbox: &Outbox, agent: &Agent, order: CaseWrite, progress: Progress<'_>) -> Report {
    let outcome = match encode(&order, agent.dialect()).await {
        Ok(write) => outbox.send(agent, write, progress).await,
        Err(error) => Outcome::NotSent(error),
    };
    report(agent, &order.instance_id, &order.case_id, outcome).await
}

async fn encode(order: &CaseWrite, dialect: &Dialect) -> Result<Write> {
    let reason = order.reason.trim();
    if reason.is_empty() {
        return Err(Error::usage("a reason is required"));
    }
    Ok(Write {
        identity: order.instance_id.clone(),
        target: target(&order.case_id),
        action: order.action.name(),
        method: "POST".to_owned(),
        path: order.action.path(&order.case_id)?,
        body: Some(order.action.body(&order.version, &order.actor, reason, dialect).await?),
        holds_secret: false,
        secrets: Vec::new(),
        expected_version: Some(order.version.clone()),
        actor: order.actor.clone(),
        reason: reason.to_owned(),
        draft: order.draft.clone(),
        context: Value::Null,
    })
}

pub async fn report(agent: &Agent, instance_id: &str, case_id: &str, outcome: Outcome) -> Report {
    let answered = match &outcome {
        Outcome::Done(reply) => Case::read(&reply.to_string(), instance_id, agent.dialect()),
        Outcome::Conflict(_) | Outcome::Unknown { retry_refused: true, .. } => None,
        Outcome::Refused(error) if !error.needs_token() => None,
        _ => return Report { outcome, present: None },
    };
    let present = match answered.filter(|case| case.id == case_id && case.version.is_some()) {
        Some(case) => Ok(case),
        None => read(agent, case_id).await,
    };
    // Another instance's case of the same id says nothing about a write whose outcome is unknown.
    if matches!(outcome, Outcome::Unknown { .. }) && present.as_ref().is_ok_and(|case| case.instance_id != instance_id)
    {
        return Report { outcome, present: None };
    }
    Report { outcome, present: Some(present.map(|case| Present::Case(Arc::new(case)))) }
}

/// A case, marked with the instance that it came from.
pub async fn read(agent: &Agent, case_id: &str) -> Result<Case> {
    agent.case(&agent.manifest().await?.instance_id(), case_id).await
}

pub fn correction_form(case: &Case, dialect: &Dialect) -> Form {
    Form::new(Arc::new(Schema::inferred().without_secrets()), case.fields(dialect).into())
}

/// The fields that changed. Each goes whole, since nothing says that an agent merges inside one.
pub fn correction(form: &Form) -> Result<Action> {
    let mut fields = Map::new();
    for change in form.changes() {
        let Some(Step::Key(key)) = change.path.0.first() else { continue };
        let value = &form.current()[key];
        if parse::has_rounded_integer(value) {
            return Err(Error::failed(format!("{key} {}", parse::TOO_LARGE)));
        }
        fields.insert(key.clone(), value.clone());
    }
    if fields.is_empty() {
        return Err(Error::failed("the case has these values already, so there is nothing to send"));
    }
    Ok(Action::Correct(fields))
}

pub fn replacement(path: &Path) -> Result<Action> {
    let bytes = files::read(path, DOCUMENT_LIMIT)?;
    if bytes.is_empty() {
        return Err(Error::failed(format!("{} is empty", path.display())));
    }
    let name = path.file_name().filter(|name| *name != "-").map_or("document".into(), |name| name.to_string_lossy());
    Ok(Action::Replace { name: name.into_owned(), bytes: bytes.into() })
}
