//! The demo: two sample agents, a hall and a scripted Eva, served on one loopback port.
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

use self::{agent::DemoAgent, eva::Kernel};
pub use self::{hall::DemoHall, served::DemoService};
use crate::{
    config::{Config, Overrides},
    error::{ErrorContext, Result},
    files,
};

/// What one of the demo's agents is made from.
struct AgentDefinition {
    name: &'static str,
    sample_json: &'static str,
    /// How often the agent does something in a lively demo.
    activity_interval: Duration,
}

const AGENTS: [AgentDefinition; 2] = [
    AgentDefinition {
        name: "mail",
        sample_json: include_str!("../../assets/demo/mail.json"),
        activity_interval: Duration::from_millis(900),
    },
    AgentDefinition {
        name: "billing",
        sample_json: include_str!("../../assets/demo/billing.json"),
        activity_interval: Duration::from_millis(1700),
    },
];

/// A running demo. Dropping it stops the server and deletes its files.
pub struct Demo {
    pub agents: Vec<DemoService>,
    pub hall: DemoService<DemoHall>,
    pub eva: DemoService<Kernel>,
    /// Holds the config, the tokens and the console's state.
    folder: TempDir,
    _tasks: JoinSet<()>,
}

impl Demo {
    /// Starts the server, and writes a config that connects to it.
    ///
    /// In a lively demo, events and cases keep coming, a colleague edits cases, and Eva writes at
    /// a readable speed. Otherwise nothing changes unless a client changes it.
    pub async fn start(is_lively: bool) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .context("the demo cannot listen on loopback")?;
        let address = listener.local_addr().context("the demo has no address")?;
        let origin = format!("http://{address}");

        let mut tasks = JoinSet::new();
        let mut router = Router::new();
        let mut agents = Vec::new();

        for definition in AGENTS {
            let prefix = format!("/{}/agent-api/v1", definition.name);
            let state =
                DemoAgent::new(definition.sample_json, is_lively).context("the demo's sample")?;
            let agent = DemoService::new(definition.name, format!("{origin}{prefix}"), state);

            router = router.nest(&prefix, agent::router(agent.clone()));
            if is_lively {
                let interval = definition.activity_interval;
                tasks.spawn(agent::simulate_activity(agent.clone(), interval));
            }
            agents.push(agent);
        }

        let hall = DemoService::new("hall", format!("{origin}/hall"), DemoHall::new());
        router = router.nest("/hall", hall::router(hall.clone()));

        let eva = DemoService::new("eva", format!("{origin}/eva"), Kernel::new(is_lively));
        router = router.nest("/eva", eva::router(eva.clone()));

        tasks.spawn(serve(listener, router));

        let demo = Self {
            agents,
            hall,
            eva,
            folder: files::temporary_folder()?,
            _tasks: tasks,
        };
        demo.save_tokens()?;
        save_new_file(&demo.config_path(), &demo.config_text())?;

        Ok(demo)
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
        for agent in &self.agents {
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

        for agent in &self.agents {
            config += &agent.config_table(&format!("agents.{}", agent.name));
        }
        config += &self.hall.config_table("hall");
        config += &self.eva.config_table("eva");
        config += "share_agent_data = true\n";

        config
    }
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
    let overwrite = false;
    files::save(path, text.as_bytes(), overwrite)
}
