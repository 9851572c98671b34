//! Sample agents, a hall and a kernel on a loopback port, reached through the same client as any other. They share no code with that
//! client, so that the tests which run against them prove something.

mod agent;
mod design_script;
mod eva;
mod eva_script;
mod hall;
mod hall_routes;
mod routes;
mod source;
mod work;
mod work_routes;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::{Router, serve::ListenerExt};
use tempfile::TempDir;
use tokio::{net::TcpListener, task::JoinSet, time::sleep};
use uuid::Uuid;

use self::agent::Agent;
pub use self::hall::Hall;
use crate::{
    config::{Config, Overrides},
    error::{ErrorContext, Result},
    files,
};

const SAMPLES: [(&str, &str); 2] = [
    ("mail", include_str!("../../assets/demo/mail.json")),
    ("billing", include_str!("../../assets/demo/billing.json")),
];

pub struct Demo {
    pub agents: Vec<Served>,
    pub hall: Served<Hall>,
    pub eva: Served<eva::Kernel>,
    /// Holds the config, the tokens and the console's state.
    folder: TempDir,
    _tasks: JoinSet<()>,
}

pub struct Served<S = Agent> {
    pub name: &'static str,
    pub url: String,
    pub token: String,
    state: Arc<Mutex<S>>,
}

impl<S> Clone for Served<S> {
    fn clone(&self) -> Self {
        Self {
            name: self.name,
            url: self.url.clone(),
            token: self.token.clone(),
            state: self.state.clone(),
        }
    }
}

impl<S> Served<S> {
    /// Writes its token into `folder`, and its table onto `config`.
    fn new(
        name: &'static str,
        table: &str,
        url: String,
        state: S,
        folder: &Path,
        config: &mut String,
    ) -> Result<Self> {
        let token = Uuid::new_v4().simple().to_string();
        files::save(
            &folder.join(format!("{name}.token")),
            token.as_bytes(),
            false,
        )?;
        *config += &format!("\n[{table}]\nurl = \"{url}\"\ntoken_file = \"{name}.token\"\n");
        Ok(Self {
            name,
            url,
            token,
            state: Arc::new(Mutex::new(state)),
        })
    }

    pub fn lock(&self) -> MutexGuard<'_, S> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Demo {
    /// If `lively`, events and cases keep coming and a colleague works the queue.
    pub async fn start(lively: bool) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .context("the demo cannot listen on loopback")?;
        let origin = format!(
            "http://{}",
            listener.local_addr().context("the demo has no address")?
        );
        let (folder, mut tasks, mut router) =
            (files::temporary_folder()?, JoinSet::new(), Router::new());
        let (mut agents, mut config) = (Vec::new(), "actor = \"demo:you\"\n".to_owned());
        for (name, sample) in SAMPLES {
            let (prefix, state) = (
                format!("/{name}/agent-api/v1"),
                Agent::new(sample, lively).context("the demo's sample")?,
            );
            let served = Served::new(
                name,
                &format!("agents.{name}"),
                format!("{origin}{prefix}"),
                state,
                folder.path(),
                &mut config,
            )?;
            router = router.nest(&prefix, routes::of(served.clone()));
            if lively {
                tasks.spawn(live(
                    served.clone(),
                    Duration::from_millis(900 + 800 * agents.len() as u64),
                ));
            }
            agents.push(served);
        }
        let hall = Served::new(
            "hall",
            "hall",
            format!("{origin}/hall"),
            Hall::new(),
            folder.path(),
            &mut config,
        )?;
        router = router.nest("/hall", hall_routes::of(hall.clone()));
        let eva = Served::new(
            "eva",
            "eva",
            format!("{origin}/eva"),
            eva::Kernel::new(lively),
            folder.path(),
            &mut config,
        )?;
        config += "share_agent_data = true\n";
        router = router.nest("/eva", eva::routes(eva.clone()));
        tasks.spawn(async {
            drop(
                axum::serve(
                    listener.tap_io(|socket| drop(socket.set_nodelay(true))),
                    router,
                )
                .await,
            )
        });
        let demo = Self {
            agents,
            hall,
            eva,
            folder,
            _tasks: tasks,
        };
        files::save(&demo.config_path(), config.as_bytes(), false).map(|()| demo)
    }

    pub fn config_path(&self) -> PathBuf {
        self.folder.path().join("config.toml")
    }

    pub fn design_path(&self) -> PathBuf {
        self.folder.path().join("shop.yaml")
    }

    /// The flags about looks and safety apply; those that name another connection do not.
    pub fn config(&self, overrides: &Overrides) -> Result<Config> {
        Config::at(
            self.config_path(),
            self.folder.path().join("state"),
            &Overrides {
                agent_url: None,
                hall_url: None,
                eva_url: None,
                ..overrides.clone()
            },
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
