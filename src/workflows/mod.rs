//! What an operator does, with no terminal. The commands and the console both call these.

pub mod answers;
pub mod chat;
pub mod design;
pub mod doctor;
pub mod edited_arguments;
pub mod events;
pub mod filter;
pub mod hall;
pub mod login;
pub mod operations;
pub mod preview;
pub mod proposal;
pub mod query;
pub mod records;
pub mod saving;
pub mod settings;

pub mod triage;
pub mod watch;
pub mod work;

use std::{sync::Arc, time::Duration};

use crate::{
    clients::{
        self, AgentBackend, WriteEndpoint,
        chat::{self as backend, ChatBackend},
        hall::{Hall, Thread},
    },
    config::Config,
    error::{Error, ErrorContext, Result},
    model::{
        agent::Feature,
        case::{Case, CaseWrite},
        ids::{ByAgent, ConnectionId},
        settings::{LoadedSettings, SettingsWrite},
        write::{StoredWrite, WriteTarget},
    },
    net::Http,
    outbox::{self, Outbox, Outcome, Progress},
    store::Store,
};

/// How long a discard waits for the service to remove what the write left there.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(3);

/// A write that the operator has confirmed.
#[derive(Clone, Debug)]
pub enum WriteRequest {
    Case(CaseWrite),
    Settings(SettingsWrite),
    Hall(hall::acts::HallWrite),
    Work(work::AgentWrite),
}

#[derive(Clone, Debug)]
pub struct WriteResult {
    pub outcome: Outcome,
    /// The write's target as it stands now, if there was a reason to look.
    pub target_state: Option<Result<TargetState>>,
}

impl WriteResult {
    pub fn not_sent(error: Error) -> Self {
        Self {
            outcome: Outcome::NotSent(error),
            target_state: None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum TargetState {
    Case(Arc<Case>),
    Settings(LoadedSettings),
    Thread(Arc<Thread>),
    Record(Arc<records::Record>),
    /// With its key masked.
    Binding(Option<serde_json::Value>),
}

impl TargetState {
    pub fn summary(&self) -> String {
        match self {
            Self::Case(case) => {
                format!(
                    "version {}, {}",
                    case.version_text(),
                    case.status.as_deref().unwrap_or("no status")
                )
            }
            Self::Thread(thread) => format!(
                "{}, {}",
                crate::text::count(thread.messages.len(), "message"),
                thread
                    .task
                    .as_ref()
                    .map_or(&thread.status, |task| &task.status)
            ),
            Self::Record(record) => crate::text::clip(&record.raw, 200).into_owned(),
            Self::Binding(binding) => binding
                .as_ref()
                .map_or("no binding".to_owned(), ToString::to_string),
            Self::Settings(loaded) => {
                format!("version {}", crate::json::exact(loaded.version.as_ref()))
            }
        }
    }
}

/// The connections and the outbox of one run.
#[derive(Clone)]
pub struct Services {
    pub config: Arc<Config>,
    pub agents: ByAgent<Arc<dyn AgentBackend>>,
    pub hall: Option<Arc<Hall>>,
    pub eva: Option<Arc<dyn ChatBackend>>,
    pub design: Option<Arc<design::Design>>,
    pub outbox: Outbox,
}

impl Services {
    pub fn new(config: Config) -> Self {
        let agents = config
            .agents
            .iter()
            .map(|agent| clients::connect_agent(agent.clone(), &config))
            .collect();
        let hall = config
            .hall
            .clone()
            .map(|hall| Arc::new(Hall::new(hall, &config)));
        let eva = config
            .eva
            .as_ref()
            .map(|eva| backend::connect(eva, &config));
        Self {
            agents,
            hall,
            eva,
            design: None,
            outbox: Outbox {
                store: Store::new(&config.state_dir),
            },
            config: Arc::new(config),
        }
    }

    /// Opens the file that the config names for design, if it names one.
    pub fn designing(self) -> Result<Self> {
        let Some(path) = &self.config.design else {
            return Ok(self);
        };
        self.chats()?;
        Ok(Self {
            design: Some(design::Design::open(path)?.into()),
            ..self
        })
    }

    /// Chats about a file are listed apart from those about the agents.
    pub fn topic(&self) -> String {
        self.design
            .as_ref()
            .map(|design| design.path().display().to_string())
            .unwrap_or_default()
    }

    /// In the order of `Config::connections`.
    pub fn connections(&self) -> Vec<&Http> {
        ConnectionId::all(&self.config)
            .filter_map(|(id, _)| self.http(id).ok())
            .collect()
    }

    pub fn http(&self, connection: ConnectionId) -> Result<&Http> {
        match connection {
            ConnectionId::Agent(agent) => Ok(self.agents[agent].http()),
            ConnectionId::Hall => Ok(&self.hall()?.http),
            ConnectionId::Eva => Ok(self.chats()?.backend.http()),
        }
    }

    pub fn chats(&self) -> Result<chat::Chats<'_>> {
        let next_step = format!(
            "Add [eva] with its url to {}, or pass --eva-url",
            self.config.path.display()
        );
        let backend = self
            .eva
            .as_deref()
            .ok_or_else(|| Error::usage("Eva is not configured").with_hint(next_step))?;
        Ok(chat::Chats {
            backend,
            outbox: &self.outbox,
            actor: &self.config.actor,
        })
    }

    /// The connections that take writes.
    pub fn endpoints(&self) -> Vec<&dyn WriteEndpoint> {
        let agents = self
            .agents
            .iter()
            .map(|agent| &**agent as &dyn WriteEndpoint);
        let hall = self.hall.as_deref().map(|hall| hall as &dyn WriteEndpoint);

        agents.chain(hall).collect()
    }

    pub fn hall(&self) -> Result<&Arc<Hall>> {
        let next_step = format!(
            "Add [hall] with its url to {}, or pass --hall-url",
            self.config.path.display()
        );
        self.hall
            .as_ref()
            .ok_or_else(|| Error::usage("no hall is configured").with_hint(next_step))
    }

    pub async fn write(
        &self,
        connection: ConnectionId,
        order: WriteRequest,
        progress: Progress<'_>,
    ) -> WriteResult {
        let outbox = &self.outbox;
        let agent = connection.agent().map(|agent| &*self.agents[agent]);

        match (order, agent) {
            (WriteRequest::Case(write), Some(agent)) => {
                triage::apply(outbox, agent, write, progress).await
            }
            (WriteRequest::Settings(write), Some(agent)) => {
                settings::save(outbox, agent, write, progress).await
            }
            (WriteRequest::Work(write), Some(agent)) => match agent.eacp(write.action.feature()) {
                Ok(agent) => work::apply(outbox, agent, write, progress).await,
                Err(error) => WriteResult::not_sent(error),
            },
            (WriteRequest::Hall(write), None) => match self.hall() {
                Ok(hall) => {
                    hall::HallSession::of(hall, outbox, write.account.clone())
                        .write(write, progress)
                        .await
                }
                Err(error) => WriteResult::not_sent(error),
            },
            _ => WriteResult::not_sent(Error::failed(
                "this connection does not take that kind of write",
            )),
        }
    }

    /// Sends an unknown write again, and then looks at its target.
    pub async fn retry(&self, id: i64, progress: Progress<'_>) -> Result<WriteResult> {
        let entry = self.outbox.find(id).await?.entry;
        let outcome = self.outbox.retry(&self.endpoints(), id, progress).await?;

        match self.agent_of(&entry) {
            Some(agent) => Ok(report_on_agent(agent, &entry.write, outcome).await),
            None => Ok(self.report_on_hall(&entry.write, outcome).await),
        }
    }

    /// Settles an unknown write by hand. The service is then asked to remove what the write left there.
    pub async fn discard(&self, id: i64) -> Result<()> {
        let entry = self.outbox.find(id).await?.entry;
        self.outbox.discard(id).await?;

        if let Ok(endpoint) = outbox::endpoint_of(&self.endpoints(), &entry)
            && !endpoint.http().connection.read_only
        {
            let _ = tokio::time::timeout(
                CLEAN_UP_TIMEOUT,
                endpoint.clean_up(&entry.write, &entry.key),
            )
            .await;
        }
        Ok(())
    }

    /// The agent that the entry is sent to, or `None` if it is for the hall or for no configured connection.
    pub fn agent_of(&self, entry: &outbox::OutboxEntry) -> Option<&dyn AgentBackend> {
        let endpoint = outbox::endpoint_of(&self.endpoints(), entry).ok()?;
        let agent = self
            .agents
            .iter()
            .find(|agent| std::ptr::eq(agent.http(), endpoint.http()))?;

        Some(&**agent)
    }

    async fn report_on_hall(&self, write: &StoredWrite, outcome: Outcome) -> WriteResult {
        if let WriteTarget::Collaboration(collaboration) = &write.target
            && let Ok(hall) = self.hall()
            && let Ok(seat) = hall::HallSession::take(hall, &self.outbox).await
            && seat.account.id == write.identity
        {
            return seat.report(collaboration, outcome).await;
        }

        WriteResult {
            outcome,
            target_state: None,
        }
    }
}

async fn report_on_agent(
    agent: &dyn AgentBackend,
    write: &StoredWrite,
    outcome: Outcome,
) -> WriteResult {
    match &write.target {
        WriteTarget::Case(case_id) => {
            triage::report(agent, &write.identity, case_id, outcome).await
        }
        WriteTarget::Settings => settings::report(agent, &write.identity, outcome).await,
        WriteTarget::ModelBinding if let Ok(agent) = agent.eacp(Feature::ModelBinding) => {
            WriteResult {
                outcome,
                target_state: Some(work::binding(agent).await.map(TargetState::Binding)),
            }
        }
        _ => WriteResult {
            outcome,
            target_state: None,
        },
    }
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .context("a background task failed")?
}
