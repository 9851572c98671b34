//! Commands, views' actions and the model binding: the writes, and the reads that go with them.

mod body;
mod input;
mod reads;

use serde_json::{Value, json};

pub use self::{
    input::{ActionParameters, NewBinding, input_form},
    reads::{BindingState, ListViews, ReadBinding, ReadRecord, read_binding, read_record},
};
use super::{TargetState, WriteResult};
use crate::{
    clients::eacp::{self, Agent, BindingChange},
    config::address,
    error::{Error, Result},
    json,
    model::{
        agent::Feature,
        draft::DraftKey,
        view::ModelBinding,
        write::{ExtraFields, StoredWrite, WriteTarget},
    },
    net::Body,
    outbox::{Outbox, Outcome, Progress},
};

// These names are stored in the outbox and in the keys of drafts, so they must not change.
const COMMAND_ACTION: &str = "start";
pub const SET_BINDING_ACTION: &str = "change";
pub const DELETE_BINDING_ACTION: &str = "removal";

/// What an [`AgentWrite`] asks the agent to do.
#[derive(Clone, Debug, PartialEq)]
pub enum AgentAction {
    /// Starts one of the agent's commands.
    Command {
        name: String,
        input: ActionParameters,
    },
    /// Runs one of a view's actions on a record.
    OnRecord {
        view: String,
        action: String,
        /// The id keeps the JSON type in which the agent sent it.
        record_id: Value,
        version: Option<Value>,
        input: ActionParameters,
    },
    /// Sets or deletes the model binding.
    Bind {
        /// The binding that the operator saw.
        before: Option<ModelBinding>,
        /// `None` deletes the binding.
        after: Option<NewBinding>,
    },
}

/// An action that the operator has confirmed, ready to be sent.
#[derive(Clone, Debug)]
pub struct AgentWrite {
    /// The instance of the agent that the write is meant for.
    pub instance_id: String,
    pub action: AgentAction,
    pub actor: String,
    pub reason: String,
    /// The draft to delete once the write is done.
    pub draft: Option<DraftKey>,
    pub extra_fields: ExtraFields,
}

impl AgentAction {
    pub fn target(&self) -> WriteTarget {
        match self {
            Self::Command { name, .. } => WriteTarget::Command(name.clone()),
            Self::OnRecord {
                view, record_id, ..
            } => WriteTarget::Record {
                id: json::plain_text(record_id),
                view: view.clone(),
            },
            Self::Bind { .. } => WriteTarget::ModelBinding,
        }
    }

    /// What an agent must offer to accept this action.
    pub fn feature(&self) -> Feature {
        match self {
            Self::Command { .. } => Feature::Commands,
            Self::OnRecord { .. } => Feature::Views,
            Self::Bind { .. } => Feature::ModelBinding,
        }
    }

    /// The action's name in the outbox.
    pub fn name(&self) -> &str {
        match self {
            Self::Command { .. } => COMMAND_ACTION,
            Self::OnRecord { action, .. } => action,
            Self::Bind { after: Some(_), .. } => SET_BINDING_ACTION,
            Self::Bind { after: None, .. } => DELETE_BINDING_ACTION,
        }
    }

    fn secrets(&self) -> Vec<String> {
        match self {
            Self::Command { input, .. } | Self::OnRecord { input, .. } => input.secrets.clone(),
            Self::Bind {
                after: Some(new), ..
            } => vec![new.key.clone()],
            Self::Bind { after: None, .. } => Vec::new(),
        }
    }

    fn method(&self) -> &'static str {
        match self {
            Self::Command { .. } | Self::OnRecord { .. } => "POST",
            Self::Bind { after: Some(_), .. } => "PUT",
            Self::Bind { after: None, .. } => "DELETE",
        }
    }

    fn path(&self) -> Result<String> {
        match self {
            Self::Command { .. } => Ok(eacp::work::COMMANDS_PATH.to_owned()),
            Self::OnRecord { view, action, .. } => {
                address::path(&["ui", "views", view, "actions", action])
            }
            Self::Bind { .. } => Ok(eacp::work::BINDING_PATH.to_owned()),
        }
    }

    fn expected_version(&self) -> Option<Value> {
        match self {
            Self::OnRecord { version, .. } => version.clone(),
            Self::Command { .. } | Self::Bind { .. } => None,
        }
    }

    /// What the client needs in order to tell, after a lost reply, whether the write landed.
    fn read_back_context(&self) -> Value {
        let Self::Bind { before, after } = self else {
            return Value::Null;
        };

        json!(BindingChange {
            before: before.clone(),
            after: after.as_ref().map(|new| new.binding.clone()),
        })
    }
}

/// Sends the write through the outbox, and then reads its target again.
pub async fn send_write(
    outbox: &Outbox,
    agent: &Agent,
    write: AgentWrite,
    progress: Progress<'_>,
) -> WriteResult {
    let outcome = match check_and_send(outbox, agent, &write, progress).await {
        // The reply is shown, and may quote what was sent.
        Ok(Outcome::Done(reply)) => Outcome::Done(agent.http.without_sent_secrets(reply)),
        Ok(outcome) => outcome,
        Err(error) => Outcome::NotSent(error),
    };

    let target_state = match outcome {
        // The agent gave no answer, so its target is not read either.
        Outcome::NotSent(_)
        | Outcome::Unknown {
            retry_refused: false,
            ..
        } => None,
        _ => read_target(agent, &write.action).await,
    };

    WriteResult {
        outcome,
        target_state,
    }
}

/// An error means that nothing was sent.
async fn check_and_send(
    outbox: &Outbox,
    agent: &Agent,
    write: &AgentWrite,
    progress: Progress<'_>,
) -> Result<Outcome> {
    // A binding has no version, so the agent cannot refuse a stale write. The console checks.
    if let AgentAction::Bind { before, .. } = &write.action {
        let reply = read_binding(agent).await?;
        let current = reply.map(|json| ModelBinding::read(&json, agent.dialect()));

        if current != *before {
            let error = Error::failed("the binding has changed since it was read");
            return Ok(Outcome::Conflict(error));
        }
    }

    let stored_write = encode(write, agent).await?;
    Ok(outbox.send(agent, stored_write, progress).await)
}

async fn encode(write: &AgentWrite, agent: &Agent) -> Result<StoredWrite> {
    let action = &write.action;
    let reason = write.reason.trim();
    let body = body::build(write, agent).await?;
    let secrets = action.secrets();

    let stored = StoredWrite {
        identity: write.instance_id.clone(),
        target: action.target(),
        action: action.name().to_owned(),
        method: action.method().to_owned(),
        path: action.path()?,
        body: body.as_ref().map(Body::json),
        holds_secret: !secrets.is_empty(),
        secrets,
        expected_version: action.expected_version(),
        actor: write.actor.clone(),
        reason: reason.to_owned(),
        draft: write.draft.clone(),
        context: action.read_back_context(),
    };
    Ok(stored.with_secrets_of(&write.extra_fields))
}

/// Returns `None` for a command, which has nothing to read.
async fn read_target(agent: &Agent, action: &AgentAction) -> Option<Result<TargetState>> {
    match action {
        AgentAction::Command { .. } => None,
        AgentAction::OnRecord {
            view, record_id, ..
        } => {
            let result = read_record(agent, view, &json::plain_text(record_id)).await;
            Some(result.map(TargetState::Record))
        }
        AgentAction::Bind { .. } => {
            let result = read_binding(agent).await;
            Some(result.map(TargetState::Binding))
        }
    }
}
