//! Implements [`AgentBackend`] for an EACP agent.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{
    Agent, case_actions, cases,
    tail::{EacpFeed, head},
    version,
};
use crate::{
    clients::{AgentBackend, EventFeed},
    error::Result,
    model::{
        agent::{AgentInfo, Feature, Readiness},
        case::{Case, CaseListing, CaseWrite, NamedCases},
        event::{EventPage, EventRecord, FeedStart, FeedUpdate},
        list::Pager,
        settings::{LoadedSettings, SaveReceipt, SettingsWrite},
        write::StoredWrite,
    },
    net::Call,
};

#[async_trait]
impl AgentBackend for Agent {
    async fn info(&self) -> Result<AgentInfo> {
        Ok(self.manifest().await?.info(self.dialect()))
    }

    async fn readiness(&self) -> Result<Readiness> {
        self.read_readiness().await
    }

    async fn status(&self) -> Result<Value> {
        self.http.json(&Call::get("/status")).await
    }

    async fn cases(&self, status: Option<&str>) -> Result<CaseListing> {
        self.list_cases(status).await
    }

    async fn case(&self, id: &str) -> Result<Case> {
        let case = self.read_case(id).await?;

        Ok(self.with_queue_status(case))
    }

    async fn named_cases(&self, ids: Vec<String>) -> Vec<Result<NamedCases>> {
        self.read_named_cases(ids).await
    }

    async fn encode_case_write(&self, write: &CaseWrite) -> Result<StoredWrite> {
        case_actions::encode(write, self.dialect()).await
    }

    fn case_in_reply(&self, instance_id: &str, reply: &Value) -> Option<Case> {
        let case = cases::parse(&reply.to_string(), instance_id, &self.http.connection)?;

        Some(self.with_queue_status(case))
    }

    async fn latest_events(&self, count: usize) -> Result<Vec<EventRecord>> {
        let newest = head::newest(0, count, |after| self.event_page(after)).await?;

        Ok(newest.records)
    }

    async fn events_after(&self, after: u64) -> Result<EventPage> {
        self.event_page(after).await
    }

    fn event_feed(
        &self,
        start: FeedStart,
        silence: Duration,
        updates: mpsc::Sender<FeedUpdate>,
    ) -> Box<dyn EventFeed + '_> {
        Box::new(EacpFeed::new(self, start, silence, updates))
    }

    async fn settings(&self, _profile: Option<&str>) -> Result<LoadedSettings> {
        self.load_settings().await
    }

    async fn encode_settings_write(&self, write: &SettingsWrite) -> Result<StoredWrite> {
        self.build_settings_write(write).await
    }

    async fn save_receipt(&self, reply: &Value) -> SaveReceipt {
        let pointers = &self.dialect().settings.version;
        let holder = pointers.holder(reply, &["settings"]);

        SaveReceipt {
            version: version::in_reply(pointers, holder, reply),
            lost_update: None,
        }
    }

    async fn next_page(&self, pager: &mut Pager) -> Result<Vec<String>> {
        self.read_page(pager).await
    }

    async fn job(&self, id: &str) -> Result<Value> {
        self.read_job(id).await
    }

    fn eacp(&self, _feature: Feature) -> Result<&Agent> {
        Ok(self)
    }
}
