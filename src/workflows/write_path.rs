//! Where the console's writes start: each is passed to its workflow, which uses the outbox.
//!
//! A [`WriteRequest`] goes in, and a [`WriteResult`] comes out. Retries and discards start here
//! too.

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use tokio::time::timeout;

use super::{
    Services,
    hall::{HallSession, actions::HallWrite},
    records::Record,
    settings, triage,
    work::{self, AgentWrite},
};
use crate::{
    clients::{AgentBackend, hall::Thread},
    error::{Error, Result},
    json,
    model::{
        agent::Feature,
        case::{Case, CaseWrite},
        ids::ConnectionId,
        settings::{LoadedSettings, SettingsWrite},
        write::{ExtraFields, StoredWrite, WriteTarget},
    },
    outbox::{self, Outcome, Progress},
    text,
};

/// How long a discard waits for the service to remove what the write left there.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(3);

/// How much of a record's JSON is shown as its summary.
const RECORD_SUMMARY_WIDTH: usize = 200;

/// A write that the operator has confirmed.
#[derive(Clone, Debug)]
pub enum WriteRequest {
    Case(CaseWrite),
    Settings(SettingsWrite),
    Hall(HallWrite),
    /// A command, an action on a record, or a change of the model binding.
    Work(AgentWrite),
}

impl WriteRequest {
    /// Gives the write the fields that its agent has asked for. The hall's bodies are fixed.
    pub fn set_extra_fields(&mut self, extra_fields: ExtraFields) {
        match self {
            Self::Case(write) => write.extra_fields = extra_fields,
            Self::Settings(write) => write.extra_fields = extra_fields,
            Self::Work(write) => write.extra_fields = extra_fields,
            Self::Hall(_) => {}
        }
    }
}

/// How a write ended, and what its target looks like afterwards.
#[derive(Clone, Debug)]
pub struct WriteResult {
    pub outcome: Outcome,
    /// The write's target as it is now. This is `None` if there was no reason to read it.
    pub target_state: Option<Result<TargetState>>,
}

impl WriteResult {
    pub fn not_sent(error: Error) -> Self {
        Self::without_target_state(Outcome::NotSent(error))
    }

    pub(super) fn without_target_state(outcome: Outcome) -> Self {
        Self {
            outcome,
            target_state: None,
        }
    }
}

/// The target of a write, as it was read after the write.
#[derive(Clone, Debug)]
#[allow(
    clippy::large_enum_variant,
    reason = "there is one value for each write, so its size does not matter"
)]
pub enum TargetState {
    Case(Arc<Case>),
    Settings(LoadedSettings),
    Thread(Arc<Thread>),
    Record(Arc<Record>),
    /// The model binding with its key masked, or `None` if the agent has no binding.
    Binding(Option<Value>),
}

impl TargetState {
    /// A few words for the operator, such as "version 2, resolved".
    pub fn summary(&self) -> String {
        match self {
            Self::Case(case) => {
                let status = case.status.as_deref().unwrap_or("no status");
                format!("version {}, {status}", case.version_text())
            }
            Self::Settings(settings) => {
                format!("version {}", json::exact_text(settings.version.as_ref()))
            }
            Self::Thread(thread) => {
                let message_count = text::count(thread.messages.len(), "message");
                let status = match &thread.task {
                    Some(task) => &task.status,
                    None => &thread.status,
                };
                format!("{message_count}, {status}")
            }
            Self::Record(record) => text::clip(&record.raw, RECORD_SUMMARY_WIDTH).into_owned(),
            Self::Binding(Some(binding)) => binding.to_string(),
            Self::Binding(None) => "no binding".to_owned(),
        }
    }
}

impl Services {
    /// Sends a new write through the workflow for its kind.
    pub async fn write(
        &self,
        connection: ConnectionId,
        request: WriteRequest,
        progress: Progress<'_>,
    ) -> WriteResult {
        let outbox = &self.outbox;
        let agent = connection.agent().map(|id| self.agents[id].as_ref());

        match (request, agent) {
            (WriteRequest::Case(write), Some(agent)) => {
                triage::send(outbox, agent, write, progress).await
            }
            (WriteRequest::Settings(write), Some(agent)) => {
                settings::save(outbox, agent, write, progress).await
            }
            (WriteRequest::Work(write), Some(agent)) => match agent.eacp(write.action.feature()) {
                Ok(eacp_agent) => work::send_write(outbox, eacp_agent, write, progress).await,
                Err(error) => WriteResult::not_sent(error),
            },
            (WriteRequest::Hall(write), None) => self.write_to_hall(write, progress).await,
            _ => {
                let error = Error::failed("this connection does not take that kind of write");
                WriteResult::not_sent(error)
            }
        }
    }

    async fn write_to_hall(&self, write: HallWrite, progress: Progress<'_>) -> WriteResult {
        let hall = match self.hall() {
            Ok(hall) => hall,
            Err(error) => return WriteResult::not_sent(error),
        };

        let session = HallSession::for_account(hall, &self.outbox, write.account.clone());
        session.write(write, progress).await
    }

    /// Sends a write with an unknown outcome again, and then reads its target.
    pub async fn retry(&self, id: i64, progress: Progress<'_>) -> Result<WriteResult> {
        let entry = self.outbox.find(id).await?.entry;
        let outcome = self.outbox.retry(&self.endpoints(), id, progress).await?;

        let result = match self.agent_of(&entry) {
            Some(agent) => read_agent_target(agent, &entry.write, outcome).await,
            None => self.read_hall_target(&entry.write, outcome).await,
        };
        Ok(result)
    }

    /// Gives up a write with an unknown outcome, and asks the service to remove whatever the write
    /// left there.
    pub async fn discard(&self, id: i64) -> Result<()> {
        let entry = self.outbox.find(id).await?.entry;
        self.outbox.discard(id).await?;

        if let Ok(endpoint) = outbox::endpoint_of(&self.endpoints(), &entry)
            && !endpoint.http().connection.read_only
        {
            // The write stays discarded even if the service does not answer.
            let clean_up = endpoint.clean_up(&entry.write, &entry.key);
            let _ = timeout(CLEAN_UP_TIMEOUT, clean_up).await;
        }

        Ok(())
    }

    /// Adds the thread's state to the outcome of a retry, if the hall's token still belongs to the
    /// account that made the write.
    async fn read_hall_target(&self, write: &StoredWrite, outcome: Outcome) -> WriteResult {
        if let WriteTarget::Collaboration(collaboration_id) = &write.target
            && let Ok(hall) = self.hall()
            && let Ok(session) = HallSession::connect(hall, &self.outbox).await
            && session.account.id == write.identity
        {
            return session.finish_write(collaboration_id, outcome).await;
        }

        WriteResult::without_target_state(outcome)
    }
}

/// Adds the target's state to the outcome of a retry, if that kind of target can be read.
async fn read_agent_target(
    agent: &dyn AgentBackend,
    write: &StoredWrite,
    outcome: Outcome,
) -> WriteResult {
    match &write.target {
        WriteTarget::Case(case_id) => {
            triage::write_result(agent, &write.identity, case_id, outcome).await
        }
        WriteTarget::Settings => {
            settings::read_back_settings(agent, &write.identity, outcome).await
        }
        WriteTarget::ModelBinding if let Ok(eacp_agent) = agent.eacp(Feature::ModelBinding) => {
            let binding = work::read_binding(eacp_agent).await;

            WriteResult {
                outcome,
                target_state: Some(binding.map(TargetState::Binding)),
            }
        }
        _ => WriteResult::without_target_state(outcome),
    }
}
