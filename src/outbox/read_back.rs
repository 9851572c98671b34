//! Looking at a write's target before a retry. No specification says that keys protect the settings.

use serde_json::Value;

use super::Write;
use crate::{
    clients::eacp::{Agent, settings},
    error::Result,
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

pub async fn sign(agent: &Agent, write: &Write) -> Result<Sign> {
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
