//! The writes besides cases and settings: a command, a view's action, and the model binding.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    TargetState, WriteResult,
    records::{self, Record},
};
use crate::{
    clients::eacp::{Agent, BindingChange, views, work},
    config::{Address, Dialect, address},
    error::{Error, Result},
    form::{Form, parse, secrets},
    json,
    model::{
        agent::Feature,
        draft::DraftKey,
        ids::AgentId,
        view::{ModelBinding, OfferedAction, View},
        write::{StoredWrite, WriteTarget},
    },
    net::Body,
    outbox::{Outbox, Outcome, Progress},
    workflows::{Services, query::Query},
};

/// What was filled in for a command or an action.
#[derive(Clone, Debug, PartialEq)]
pub struct ActionParameters {
    values: Value,
    pub shown: Value,
    secrets: Vec<String>,
}

/// The form for the input of a command or an action.
pub fn form(offer: &OfferedAction) -> Form {
    Form::blank(offer.schema.clone().unwrap_or(json!({})))
}

impl ActionParameters {
    pub fn has_secret(&self) -> bool {
        !self.secrets.is_empty()
    }

    pub fn of(form: &Form) -> Result<Self> {
        let values = form.current().clone();
        let faults = Form::new(form.schema().clone(), values.clone()).faults_as_a_whole(false);
        if !faults.is_empty() {
            return Err(Error::usage(
                faults
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join("; "),
            ));
        }
        if parse::has_rounded_integer(&values) {
            return Err(Error::usage(format!("a number {}", parse::TOO_LARGE)));
        }
        let mut secrets = Vec::new();
        for path in secrets::paths(form.schema(), &values) {
            for (_, leaf) in path.get(&values).map(json::leaves).unwrap_or_default() {
                if secrets::is_mask(leaf) {
                    return Err(Error::usage(format!("{path}: type this secret again")));
                }
                secrets.push(json::plain(leaf));
            }
        }
        Ok(Self {
            shown: form.masked().clone(),
            values,
            secrets,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum AgentAction {
    Command {
        name: String,
        input: ActionParameters,
    },
    /// `record` is the id, in the type in which it came.
    OnRecord {
        view: String,
        action: String,
        record: Value,
        version: Option<Value>,
        input: ActionParameters,
    },
    /// `before` is what the operator read. With no `after`, the binding is deleted.
    Bind {
        before: Option<ModelBinding>,
        after: Option<(ModelBinding, String)>,
    },
}

#[derive(Clone, Debug)]
pub struct AgentWrite {
    pub instance_id: String,
    pub action: AgentAction,
    pub actor: String,
    pub reason: String,
    pub draft: Option<DraftKey>,
}

pub fn new_binding(url: &str, model: &str, key: &str) -> Result<(ModelBinding, String)> {
    Address::try_from(url.to_owned()).map_err(|_| {
        Error::usage(
            "the gateway's address must be http or https, with no password, query or fragment",
        )
    })?;
    if model.trim().is_empty() || key.trim().is_empty() || secrets::is_mask(&key.into()) {
        return Err(Error::usage("a binding needs a model and its key"));
    }
    Ok((
        ModelBinding {
            url: url.trim().to_owned(),
            model: model.trim().to_owned(),
        },
        key.trim().to_owned(),
    ))
}

impl AgentAction {
    pub fn target(&self) -> WriteTarget {
        match self {
            Self::Command { name, .. } => WriteTarget::Command(name.clone()),
            Self::OnRecord { view, record, .. } => WriteTarget::Record {
                id: json::plain(record),
                view: view.clone(),
            },
            Self::Bind { .. } => WriteTarget::ModelBinding,
        }
    }

    /// What an agent must offer to take this write.
    pub fn feature(&self) -> Feature {
        match self {
            Self::Command { .. } => Feature::Commands,
            Self::OnRecord { .. } => Feature::Views,
            Self::Bind { .. } => Feature::ModelBinding,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Command { .. } => "start",
            Self::OnRecord { action, .. } => action,
            Self::Bind { after, .. } => after.as_ref().map_or("removal", |_| "change"),
        }
    }
}

fn encode(order: &AgentWrite, dialect: &Dialect) -> Result<StoredWrite> {
    let (actor, reason) = (order.actor.clone(), order.reason.trim().to_owned());
    let mut write = StoredWrite {
        identity: order.instance_id.clone(),
        target: order.action.target(),
        action: order.action.name().to_owned(),
        method: "POST".to_owned(),
        draft: order.draft.clone(),
        ..StoredWrite::default()
    };
    let body = match &order.action {
        AgentAction::Command { name, input } => {
            (write.path, write.secrets) = (work::COMMANDS.to_owned(), input.secrets.clone());
            Some(work::command_body(
                name,
                &input.values,
                &actor,
                &reason,
                dialect,
            ))
        }
        AgentAction::OnRecord {
            view,
            action,
            record,
            version,
            input,
        } => {
            write.path = address::path(&["ui", "views", view, "actions", action])?;
            (write.expected_version, write.secrets) = (version.clone(), input.secrets.clone());
            Some(views::action_body(
                record,
                version.as_ref(),
                &input.values,
                &actor,
                &reason,
                dialect,
            ))
        }
        AgentAction::Bind { before, after } => {
            (write.path, write.method) = (
                work::BINDING.to_owned(),
                if after.is_some() { "PUT" } else { "DELETE" }.to_owned(),
            );
            write
                .secrets
                .extend(after.as_ref().map(|(_, key)| key.clone()));
            write.context = json!(BindingChange {
                before: before.clone(),
                after: after.as_ref().map(|(binding, _)| binding.clone())
            });
            after
                .as_ref()
                .map(|(binding, key)| binding.body(key, dialect))
        }
    };
    Ok(StoredWrite {
        body: body.as_ref().map(Body::json),
        holds_secret: !write.secrets.is_empty(),
        actor,
        reason,
        ..write
    })
}

/// With its key masked, whatever the agent sent.
pub async fn binding(agent: &Agent) -> Result<Option<Value>> {
    let hide = |mut reply: Value| {
        for pointer in agent.dialect().binding.secret.iter() {
            reply
                .pointer_mut(pointer)
                .filter(|key| !key.is_null())
                .into_iter()
                .for_each(|key| *key = secrets::MASK.into());
        }
        records::masked(&reply)
    };
    Ok(agent.binding().await?.map(hide))
}

pub async fn record(agent: &Agent, view: &str, id: &str) -> Result<Arc<Record>> {
    Ok(Record::of(&agent.record(view, id).await?))
}

pub async fn apply(
    outbox: &Outbox,
    agent: &Agent,
    order: AgentWrite,
    progress: Progress<'_>,
) -> WriteResult {
    let send = async {
        // A binding has no version, so the agent cannot refuse a stale write, and we look for ourselves.
        if let AgentAction::Bind { before, .. } = &order.action
            && binding(agent)
                .await?
                .map(|now| ModelBinding::read(&now, agent.dialect()))
                != *before
        {
            return Ok(Outcome::Conflict(Error::failed(
                "the binding has changed since it was read",
            )));
        }
        Ok(outbox
            .send(agent, encode(&order, agent.dialect())?, progress)
            .await)
    };
    let outcome = send.await.unwrap_or_else(Outcome::NotSent);
    let is_worth_a_look = !matches!(
        outcome,
        Outcome::NotSent(_)
            | Outcome::Unknown {
                retry_refused: false,
                ..
            }
    );
    let present = match &order.action {
        AgentAction::OnRecord {
            view, record: id, ..
        } if is_worth_a_look => Some(
            record(agent, view, &json::plain(id))
                .await
                .map(TargetState::Record),
        ),
        AgentAction::Bind { .. } if is_worth_a_look => {
            Some(binding(agent).await.map(TargetState::Binding))
        }
        _ => None,
    };
    WriteResult {
        outcome,
        target_state: present,
    }
}

/// An agent's model binding, as it was read.
#[derive(Clone, Debug)]
pub struct BindingState {
    pub instance_id: String,
    /// The binding with its key masked, or `None` if the agent has no binding.
    pub binding: Option<Value>,
}

/// Lists the views that an agent declares.
#[derive(Debug)]
pub struct ListViews {
    pub agent: AgentId,
}

impl Query for ListViews {
    type Output = Arc<[View]>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Arc<[View]>> {
        let agent = services.agents[self.agent].eacp(Feature::Views)?;
        let manifest = agent.manifest().await?;

        agent.views(&manifest).await
    }
}

/// Reads one record of a view in full.
#[derive(Debug)]
pub struct ReadRecord {
    pub agent: AgentId,
    pub view: String,
    pub id: String,
}

impl Query for ReadRecord {
    type Output = Arc<Record>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Arc<Record>> {
        let agent = services.agents[self.agent].eacp(Feature::Views)?;

        record(agent, &self.view, &self.id).await
    }
}

/// Reads an agent's model binding.
#[derive(Debug)]
pub struct ReadBinding {
    pub agent: AgentId,
}

impl Query for ReadBinding {
    type Output = BindingState;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<BindingState> {
        let agent = services.agents[self.agent].eacp(Feature::ModelBinding)?;
        let instance_id = agent.manifest().await?.instance_id();

        Ok(BindingState {
            instance_id,
            binding: binding(agent).await?,
        })
    }
}
