//! What an operator does, with no terminal. The commands and the console both call these.

pub mod filter;
pub mod login;
pub mod preview;
pub mod settings;
pub mod tail;
pub mod triage;
pub mod watch;

use std::sync::Arc;

use crate::{
    clients::eacp::{Agent, cases::Case},
    config::Config,
    error::Result,
    outbox::{self, Outbox, Outcome, Progress},
    store::Store,
};

/// A write that the operator has confirmed.
#[derive(Clone, Debug)]
pub enum Order {
    Case(triage::CaseWrite),
    Settings(settings::SettingsWrite),
}

#[derive(Clone, Debug)]
pub struct Report {
    pub outcome: Outcome,
    /// The write's target as it stands now, if there was a reason to look.
    pub present: Option<Result<Present>>,
}

#[derive(Clone, Debug)]
pub enum Present {
    Case(Arc<Case>),
    Settings(settings::Loaded),
}

impl Present {
    pub fn summary(&self) -> String {
        match self {
            Self::Case(case) => {
                format!("version {}, {}", case.version_text(), case.status.as_deref().unwrap_or("no status"))
            }
            Self::Settings(loaded) => format!("version {}", crate::json::exact(loaded.version.as_ref())),
        }
    }
}

/// The connections and the outbox of one run.
#[derive(Clone)]
pub struct Services {
    pub config: Arc<Config>,
    pub agents: Vec<Arc<Agent>>,
    pub outbox: Outbox,
}

impl Services {
    pub fn new(config: Config) -> Self {
        let agents = config.agents.iter().map(|agent| Arc::new(Agent::new(agent.clone(), &config))).collect();
        Self { agents, outbox: Outbox { store: Store::new(&config.state_dir) }, config: Arc::new(config) }
    }

    pub async fn write(&self, agent: &Agent, order: Order, progress: Progress<'_>) -> Report {
        match order {
            Order::Case(order) => triage::apply(&self.outbox, agent, order, progress).await,
            Order::Settings(order) => settings::save(&self.outbox, agent, order, progress).await,
        }
    }

    pub async fn retry(&self, id: i64, progress: Progress<'_>) -> Result<Report> {
        let entry = self.outbox.find(id).await?.entry;
        let outcome = self.outbox.retry(&self.agents, id, progress).await?;
        let agent = outbox::destination(&self.agents, &entry)?;
        Ok(match triage::case_id(&entry.write.target) {
            Some(case_id) => triage::report(agent, &entry.write.identity, case_id, outcome).await,
            None => settings::report(agent, outcome).await,
        })
    }
}
