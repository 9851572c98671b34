//! Builds the body of a command, of a view's action, and of a change to the model binding.

use serde_json::Value;

use super::{AgentAction, AgentWrite};
use crate::{
    clients::eacp::{
        Agent,
        body::{BodyBuilder, WriteKind},
        views, work,
    },
    error::Result,
    json,
};

/// Returns `None` for a write that has no body.
pub async fn build(write: &AgentWrite, agent: &Agent) -> Result<Option<Value>> {
    let dialect = agent.dialect();
    let reason = write.reason.trim();

    let body = match &write.action {
        AgentAction::Command { name, input } => {
            let mut body = BodyBuilder::new(WriteKind::Command, dialect);
            work::fill_command_body(&mut body, name, &input.values)?;
            body.set_audit(&write.actor, reason);
            body
        }
        AgentAction::OnRecord {
            view,
            record_id,
            version,
            input,
            ..
        } => {
            let record = agent.record(view, &json::plain_text(record_id)).await;
            let case = agent.key_case(&record.unwrap_or_default()).await;

            let mut body = BodyBuilder::new(WriteKind::Action, dialect);
            views::fill_action_body(&mut body, record_id, &input.values, case)?;
            body.set_audit(&write.actor, reason);
            if let Some(version) = version {
                body.set(&dialect.actions.version_key, version.clone());
            }
            body
        }
        AgentAction::Bind {
            after: Some(new), ..
        } => {
            let current = agent.binding().await?.unwrap_or_default();
            let case = agent.key_case(&current).await;

            let mut body = BodyBuilder::new(WriteKind::Binding, dialect);
            new.binding.fill_body(&mut body, &new.key, &current, case);
            body
        }
        AgentAction::Bind { after: None, .. } => return Ok(None),
    };

    body.finish(&write.extra_fields).map(Some)
}
