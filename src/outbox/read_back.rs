//! Looking at a write's target before a retry. No specification says that keys protect the settings
//! or the model binding.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Write;
use crate::{
    clients::eacp::{
        Agent, settings,
        work::{self, Binding},
    },
    error::{Error, Result},
    form::patch,
};

#[derive(Debug, PartialEq)]
pub enum Sign {
    /// With whatever stands for the reply that was lost.
    Landed(Value),
    /// The target is still at the version that the write expected.
    Untouched,
    None,
}

/// The context of a write to the model binding, whose body is not stored because it holds the key.
#[derive(Serialize, Deserialize)]
pub struct BindingChange {
    pub before: Option<Binding>,
    pub after: Option<Binding>,
}

async fn binding_sign(agent: &Agent, BindingChange { before, after }: BindingChange) -> Result<Sign> {
    match agent.binding().await?.map(|now| Binding::read(&now, agent.dialect())) {
        // Only the key was to change, and that cannot be read.
        now if now == before && now == after => Ok(Sign::None),
        now if now == after => Ok(Sign::Landed(Value::Null)),
        now if now == before => Ok(Sign::Untouched),
        _ => Err(Error::failed("someone else has changed the binding since, and a retry would overwrite theirs")),
    }
}

pub async fn sign(agent: &Agent, write: &Write) -> Result<Sign> {
    if write.path == work::BINDING
        && let Ok(change) = BindingChange::deserialize(&write.context)
    {
        return binding_sign(agent, change).await;
    }
    // A case that has moved on does not say who moved it, so there only the key can tell.
    if write.path != settings::PATH {
        return Ok(Sign::None);
    }
    let (version, values) = agent.settings().await?;
    let body =
        write.body.as_ref().and_then(|body| serde_json::from_slice::<Value>(&body.bytes).ok()).unwrap_or_default();
    Ok(match &body[&agent.dialect().settings_values_key] {
        _ if version.is_some() && version == write.expected_version => Sign::Untouched,
        sent if !sent.is_null() && patch::is_applied(sent, &values) => Sign::Landed(Value::Null),
        _ => Sign::None,
    })
}
