//! The demo: sample agents, a hall and a scripted Eva, served on one loopback port.
//!
//! The console reaches them through the same clients as any other server. They share no code with
//! those clients, so that a test against the demo cannot pass because both sides share a mistake.

mod agent;
mod eva;
mod hall;
mod http;
mod idempotency;
mod refusal;
mod served;
mod values;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use axum::{Router, serve::ListenerExt};
use tempfile::TempDir;
use tokio::{net::TcpListener, task::JoinSet};

use self::{
    agent::{DemoAgent, Sibling},
    eva::Kernel,
};
pub use self::{hall::DemoHall, served::DemoService};
use crate::{
    config::{Config, Overrides},
    error::{ErrorContext, Result},
    files,
    files::IfExists,
};

/// What one of the demo's agents is made from.
struct AgentDefinition {
    name: &'static str,
    sample_json: &'static str,
    /// How often the agent does something in a lively demo.
    activity_interval: Duration,
}

const BILLING_SAMPLE: &str = include_str!("../../assets/demo/billing.json");

const AGENTS: [AgentDefinition; 2] = [
    AgentDefinition {
        name: "mail",
        sample_json: include_str!("../../assets/demo/mail.json"),
        activity_interval: Duration::from_millis(900),
    },
    AgentDefinition {
        name: "billing",
        sample_json: BILLING_SAMPLE,
        activity_interval: Duration::from_millis(1700),
    },
];

/// The agents that make the demo a fleet. They are made from the billing agent.
const SIBLINGS: [Sibling; 4] = [
    Sibling {
        name: "invoices-uk",
        title: "Invoices, United Kingdom",
        version: "1.7.0",
        case_prefix: "UK-",
        causes: &["UNKNOWN_VENDOR", "OVER_LIMIT"],
        case_count: 48,
        approval_limit: 20_000,
        trouble: None,
        has_incident: true,
    },
    Sibling {
        name: "invoices-us",
        title: "Invoices, United States",
        version: "1.7.0",
        case_prefix: "US-",
        causes: &["UNKNOWN_VENDOR", "DATE_AMBIGUOUS", "OVER_LIMIT"],
        case_count: 36,
        approval_limit: 20_000,
        trouble: None,
        has_incident: false,
    },
    Sibling {
        name: "expenses",
        title: "Travel expenses",
        version: "1.6.2",
        case_prefix: "E-",
        causes: &["UNREADABLE_SCAN"],
        case_count: 6,
        approval_limit: 2_500,
        trouble: None,
        has_incident: false,
    },
    Sibling {
        name: "payroll",
        title: "Contractors' invoices",
        version: "1.8.0",
        case_prefix: "P-",
        causes: &["OVER_LIMIT"],
        case_count: 12,
        approval_limit: 20_000,
        trouble: Some("the ERP has refused every posting since the period was closed"),
        has_incident: false,
    },
];
const SIBLING_ACTIVITY_INTERVAL: Duration = Duration::from_secs(5);

/// A running demo. Dropping it stops the server and deletes its files.
pub struct Demo {
    pub agents: Vec<DemoService>,
    /// The further agents of the fleet.
    pub siblings: Vec<DemoService>,
    pub hall: DemoService<DemoHall>,
    pub eva: DemoService<Kernel>,
    /// Holds the config, the tokens and the console's state.
    folder: TempDir,
    /// The server and the agents' activity, which end when this is dropped.
    tasks: JoinSet<()>,
}

impl Demo {
    /// Starts the server, and writes a config that connects to it.
    ///
    /// In a lively demo, events and cases keep coming, a colleague edits cases, and Eva writes at
    /// a readable speed. Otherwise nothing changes unless a client changes it.
    pub async fn start(is_lively: bool) -> Result<Self> {
        Self::start_with(&SIBLINGS, is_lively).await
    }

    /// A still demo with only the mail and billing agents.
    #[cfg(test)]
    pub async fn start_small() -> Result<Self> {
        let is_lively = false;
        Self::start_with(&[], is_lively).await
    }

    async fn start_with(fleet: &[Sibling], is_lively: bool) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .context("the demo cannot listen on loopback")?;
        let address = listener.local_addr().context("the demo has no address")?;
        let origin = format!("http://{address}");

        let mut tasks = JoinSet::new();
        let mut start_agent = |name, state, activity_interval| {
            let url = format!("{origin}{}", agent_path(name));
            let agent = DemoService::new(name, url, state);

            if is_lively {
                tasks.spawn(agent::simulate_activity(agent.clone(), activity_interval));
            }
            agent
        };

        let mut agents = Vec::new();
        for definition in AGENTS {
            let state =
                DemoAgent::new(definition.sample_json, is_lively).context("the demo's sample")?;
            agents.push(start_agent(
                definition.name,
                state,
                definition.activity_interval,
            ));
        }

        let mut siblings = Vec::new();
        for sibling in fleet {
            let state = DemoAgent::sibling(BILLING_SAMPLE, sibling).context("the demo's sample")?;
            siblings.push(start_agent(sibling.name, state, SIBLING_ACTIVITY_INTERVAL));
        }

        let mut demo = Self {
            agents,
            siblings,
            hall: DemoService::new("hall", format!("{origin}/hall"), DemoHall::new()),
            eva: DemoService::new("eva", format!("{origin}/eva"), Kernel::new(is_lively)),
            folder: files::temporary_folder()?,
            tasks,
        };
        demo.save_tokens()?;
        save_new_file(&demo.config_path(), &demo.config_text())?;

        let router = demo.router();
        demo.tasks.spawn(serve(listener, router));

        Ok(demo)
    }

    fn router(&self) -> Router {
        let mut router = Router::new()
            .nest("/hall", hall::router(self.hall.clone()))
            .nest("/eva", eva::router(self.eva.clone()));

        for agent in self.all_agents() {
            router = router.nest(&agent_path(agent.name), agent::router(agent.clone()));
        }
        router
    }

    pub fn all_agents(&self) -> impl Iterator<Item = &DemoService> {
        self.agents.iter().chain(&self.siblings)
    }

    pub fn config_path(&self) -> PathBuf {
        self.folder.path().join("config.toml")
    }

    /// The OpenAPI file that `demo --design` works on.
    pub fn design_path(&self) -> PathBuf {
        self.folder.path().join("shop.yaml")
    }

    /// Loads the demo's config. The flags about appearance and safety apply, but those that name
    /// another server are ignored.
    pub fn config(&self, overrides: &Overrides) -> Result<Config> {
        let overrides = Overrides {
            agent_url: None,
            hall_url: None,
            eva_url: None,
            ..overrides.clone()
        };
        let state_folder = self.folder.path().join("state");

        Config::load_from(self.config_path(), state_folder, &overrides)
    }

    fn save_tokens(&self) -> Result<()> {
        for agent in self.all_agents() {
            self.save_token(agent)?;
        }
        self.save_token(&self.hall)?;
        self.save_token(&self.eva)
    }

    fn save_token<S>(&self, service: &DemoService<S>) -> Result<()> {
        let path = self.folder.path().join(service.token_file_name());
        save_new_file(&path, &service.token)
    }

    fn config_text(&self) -> String {
        let mut config = "actor = \"demo:you\"\n".to_owned();

        for agent in self.all_agents() {
            config += &agent.config_table(&format!("agents.{}", agent.name));
        }
        config += &self.hall.config_table("hall");
        config += &self.eva.config_table("eva");
        config += "share_agent_data = true\nshare_hall = true\n";

        config
    }
}

fn agent_path(name: &str) -> String {
    format!("/{name}/agent-api/v1")
}

/// Answers requests until the task is aborted.
async fn serve(listener: TcpListener, router: Router) {
    let listener = listener.tap_io(|socket| {
        // If this fails, small replies only arrive a little later.
        let _ = socket.set_nodelay(true);
    });

    // axum retries after a failed connection, so this never returns an error.
    let _ = axum::serve(listener, router).await;
}

fn save_new_file(path: &Path, text: &str) -> Result<()> {
    files::save(path, text.as_bytes(), IfExists::Fail)
}
