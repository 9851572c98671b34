//! Reads an agent's views, their records and its model binding, with secrets masked.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    clients::eacp::Agent,
    error::Result,
    form::secrets,
    json,
    model::{agent::Feature, ids::AgentId, view::View},
    net::Progress,
    workflows::{
        Services,
        query::Query,
        records::{self, Record},
    },
};

/// Reads the agent's model binding, if it has one. The key is masked even if the agent sent it.
pub async fn read_binding(agent: &Agent) -> Result<Option<Value>> {
    let Some(mut reply) = agent.binding().await? else {
        return Ok(None);
    };

    for pointer in agent.dialect().binding.secret.iter() {
        if let Some(path) = json::locate(&reply, pointer)
            && let Some(key) = path.get_mut(&mut reply)
            && !key.is_null()
        {
            *key = secrets::MASK.into();
        }
    }

    Ok(Some(records::masked(&reply)))
}

/// Reads one record of a view in full.
pub async fn read_record(agent: &Agent, view: &str, id: &str) -> Result<Arc<Record>> {
    let json = agent.record(view, id).await?;

    Ok(Record::from_json(&json))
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

        read_record(agent, &self.view, &self.id).await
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
            binding: read_binding(agent).await?,
        })
    }
}
