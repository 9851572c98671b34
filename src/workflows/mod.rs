//! What an operator does, with no terminal. The commands and the console both call these.

pub mod chat;
pub mod design;
pub mod doctor;
pub mod filter;
pub mod hall;
pub mod login;
pub mod operations;
pub mod preview;
pub mod proposal;
pub mod records;
pub mod saving;
pub mod settings;
pub mod tail;
pub mod triage;
pub mod watch;
pub mod work;

use std::sync::Arc;

use crate::{
    clients::{
        chat::{self as backend, Backend},
        eacp::{Agent, cases::Case},
        hall::{Hall, Thread},
    },
    config::Config,
    error::{Context, Error, Result},
    net::Http,
    outbox::{self, Destination, Outbox, Outcome, Progress},
    store::Store,
};

/// A write that the operator has confirmed.
#[derive(Clone, Debug)]
pub enum Order {
    Case(triage::CaseWrite),
    Settings(settings::SettingsWrite),
    Hall(hall::acts::HallWrite),
    Work(work::AgentWrite),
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
    Thread(Arc<Thread>),
    Record(Arc<records::Record>),
    /// With its key masked.
    Binding(Option<serde_json::Value>),
}

impl Present {
    pub fn summary(&self) -> String {
        match self {
            Self::Case(case) => {
                format!("version {}, {}", case.version_text(), case.status.as_deref().unwrap_or("no status"))
            }
            Self::Thread(thread) => format!(
                "{}, {}",
                crate::text::count(thread.messages.len(), "message"),
                thread.task.as_ref().map_or(&thread.status, |task| &task.status)
            ),
            Self::Record(record) => crate::text::clip(&record.raw, 200).into_owned(),
            Self::Binding(binding) => binding.as_ref().map_or("no binding".to_owned(), ToString::to_string),
            Self::Settings(loaded) => format!("version {}", crate::json::exact(loaded.version.as_ref())),
        }
    }
}

/// The connections and the outbox of one run.
#[derive(Clone)]
pub struct Services {
    pub config: Arc<Config>,
    pub agents: Vec<Arc<Agent>>,
    pub hall: Option<Arc<Hall>>,
    pub eva: Option<Arc<dyn Backend>>,
    pub design: Option<Arc<design::Design>>,
    pub outbox: Outbox,
}

impl Services {
    pub fn new(config: Config) -> Self {
        let agents = config.agents.iter().map(|agent| Arc::new(Agent::new(agent.clone(), &config))).collect();
        let hall = config.hall.clone().map(|hall| Arc::new(Hall::new(hall, &config)));
        let eva = config.eva.as_ref().map(|eva| backend::connect(eva, &config));
        Self {
            agents,
            hall,
            eva,
            design: None,
            outbox: Outbox { store: Store::new(&config.state_dir) },
            config: Arc::new(config),
        }
    }

    /// Opens the file that the config names for design, if it names one.
    pub fn designing(self) -> Result<Self> {
        let Some(path) = &self.config.design else { return Ok(self) };
        self.chats()?;
        Ok(Self { design: Some(design::Design::open(path)?.into()), ..self })
    }

    /// Chats about a file are listed apart from those about the agents.
    pub fn topic(&self) -> String {
        self.design.as_ref().map(|design| design.path().display().to_string()).unwrap_or_default()
    }

    /// In the order of `Config::connections`.
    pub fn connections(&self) -> Vec<&Http> {
        self.destinations().into_iter().map(Destination::http).chain(self.eva.as_ref().map(|eva| eva.http())).collect()
    }

    pub fn chats(&self) -> Result<chat::Chats<'_>> {
        let next_step = format!("Add [eva] with its url to {}, or pass --eva-url", self.config.path.display());
        let backend = self.eva.as_deref().ok_or_else(|| Error::usage("Eva is not configured").next(next_step))?;
        Ok(chat::Chats { backend, outbox: &self.outbox, actor: &self.config.actor })
    }

    /// The connections that take writes.
    pub fn destinations(&self) -> Vec<Destination<'_>> {
        self.agents
            .iter()
            .map(|agent| Destination::Agent(agent))
            .chain(self.hall.as_deref().map(Destination::Hall))
            .collect()
    }

    pub fn hall(&self) -> Result<&Arc<Hall>> {
        let next_step = format!("Add [hall] with its url to {}, or pass --hall-url", self.config.path.display());
        self.hall.as_ref().ok_or_else(|| Error::usage("no hall is configured").next(next_step))
    }

    pub async fn write(&self, connection: usize, order: Order, progress: Progress<'_>) -> Report {
        match (order, self.hall()) {
            (Order::Case(order), _) => triage::apply(&self.outbox, &self.agents[connection], order, progress).await,
            (Order::Settings(order), _) => {
                settings::save(&self.outbox, &self.agents[connection], order, progress).await
            }
            (Order::Work(order), _) => work::apply(&self.outbox, &self.agents[connection], order, progress).await,
            (Order::Hall(order), Ok(own)) => {
                hall::Seat::of(own, &self.outbox, order.account.clone()).write(order, progress).await
            }
            (Order::Hall(_), Err(error)) => Report { outcome: Outcome::NotSent(error), present: None },
        }
    }

    pub async fn retry(&self, id: i64, progress: Progress<'_>) -> Result<Report> {
        let (entry, known) = (self.outbox.find(id).await?.entry, self.destinations());
        let (outcome, write) = (self.outbox.retry(&known, id, progress).await?, &entry.write);
        Ok(match (outbox::destination(&known, &entry)?, triage::case_id(&write.target)) {
            (Destination::Agent(agent), Some(case_id)) => {
                triage::report(agent, &write.identity, case_id, outcome).await
            }
            (Destination::Agent(agent), None) => match write.target.as_str() {
                settings::TARGET => settings::report(agent, outcome).await,
                work::BINDING_TARGET => {
                    Report { outcome, present: Some(work::binding(agent).await.map(Present::Binding)) }
                }
                _ => Report { outcome, present: None },
            },
            (Destination::Hall(_), _) => match hall::Seat::take(self.hall()?, &self.outbox).await {
                Ok(seat) if seat.account.id == write.identity => {
                    seat.report(hall::acts::collaboration(&write.target).unwrap_or_default(), outcome).await
                }
                _ => Report { outcome, present: None },
            },
        })
    }
}

pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.context("a background task failed")?
}
