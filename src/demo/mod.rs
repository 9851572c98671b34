//! Sample agents on a loopback port, reached through the same client as any other. They share no code with that
//! client, so that the tests which run against them prove something.

mod agent;
mod routes;
mod source;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::{Router, serve::ListenerExt};
use tempfile::TempDir;
use tokio::{net::TcpListener, task::JoinSet, time::sleep};
use uuid::Uuid;

pub use self::agent::Agent;
use crate::{
    config::{Config, Overrides},
    error::{Context, Result},
    files,
};

const SAMPLES: [(&str, &str); 2] = [
    ("mail", include_str!("../../assets/demo/mail.json")),
    ("billing", include_str!("../../assets/demo/billing.json")),
];

pub struct Demo {
    pub agents: Vec<Served>,
    /// Holds the config, the tokens and the console's state.
    folder: TempDir,
    _tasks: JoinSet<()>,
}

#[derive(Clone)]
pub struct Served {
    pub name: &'static str,
    pub url: String,
    pub token: String,
    state: Arc<Mutex<Agent>>,
}

impl Served {
    pub fn lock(&self) -> MutexGuard<'_, Agent> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Demo {
    /// If `lively`, events and cases keep coming and a colleague works the queue.
    pub async fn start(lively: bool) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.context("the demo cannot listen on loopback")?;
        let origin = format!("http://{}", listener.local_addr().context("the demo has no address")?);
        let (folder, mut tasks, mut router) = (files::temporary_folder()?, JoinSet::new(), Router::new());
        let (mut agents, mut config) = (Vec::new(), "actor = \"demo:you\"\n".to_owned());
        for (name, sample) in SAMPLES {
            let (prefix, state) =
                (format!("/{name}/agent-api/v1"), Agent::new(sample, lively).context("the demo's sample")?);
            let served = Served {
                name,
                url: format!("{origin}{prefix}"),
                token: Uuid::new_v4().simple().to_string(),
                state: Arc::new(Mutex::new(state)),
            };
            files::save(&folder.path().join(format!("{name}.token")), served.token.as_bytes(), false)?;
            config += &format!("\n[agents.{name}]\nurl = \"{}\"\ntoken_file = \"{name}.token\"\n", served.url);
            router = router.nest(&prefix, routes::of(served.clone()));
            if lively {
                tasks.spawn(live(served.clone(), Duration::from_millis(900 + 800 * agents.len() as u64)));
            }
            agents.push(served);
        }
        tasks
            .spawn(async { drop(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await) });
        let demo = Self { agents, folder, _tasks: tasks };
        files::save(&demo.config_path(), config.as_bytes(), false).map(|()| demo)
    }

    pub fn config_path(&self) -> PathBuf {
        self.folder.path().join("config.toml")
    }

    /// The flags about looks and safety apply; those that name another connection do not.
    pub fn config(&self, overrides: &Overrides) -> Result<Config> {
        Config::at(
            self.config_path(),
            self.folder.path().join("state"),
            &Overrides { agent_url: None, ..overrides.clone() },
        )
    }
}

async fn live(served: Served, pace: Duration) {
    for beat in 1_u64.. {
        sleep(pace).await;
        let mut agent = served.lock();
        match beat % 80 {
            25 => agent.open_new_case(),
            55 => agent.let_colleague_edit(None),
            _ => agent.work(jiff::Timestamp::now()),
        }
    }
}
