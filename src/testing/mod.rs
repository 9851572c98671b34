//! What the tests inside the crate share: the demo behind fault proxies, and small fixtures.

#[allow(dead_code, reason = "the tests in tests/outside use the rest")]
#[path = "../../tests/outside/fault_proxy.rs"]
pub mod fault_proxy;
pub mod key_script;
pub mod langgraph;

use std::{fs, path::Path};

use proptest::test_runner::{Config as ProptestConfig, RngSeed};
use tempfile::TempDir;

use self::fault_proxy::FaultProxy;
use crate::{
    clients::eacp,
    config::{Config, Connection, Overrides, TokenSource},
    demo::{Demo, DemoHall, DemoService},
    files,
    files::IfExists,
    model::case::Case,
    workflows::Services,
};

/// Any number would do. It is fixed so that a property test tries the same inputs in every run.
const PROPTEST_SEED: u64 = 20_261_225;

/// The config for a repeatable property test that tries this many inputs.
pub fn seeded_proptest_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(PROPTEST_SEED),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Parses a case as if an EACP agent with the default dialect had sent it.
pub fn eacp_case(json: &serde_json::Value) -> Case {
    let address = "http://mail/agent-api/v1".to_owned().try_into().unwrap();
    let connection = Connection::with_defaults("mail", address, TokenSource::Stored).unwrap();

    eacp::cases::parse(&json.to_string(), "mail-01", &connection).unwrap()
}

/// The demo's servers, each behind a proxy, and an operator's folder from which to reach them.
///
/// The demo makes no events or cases by itself, so only the test changes its data.
pub struct TestEnv {
    demo: Demo,
    pub mail: FaultProxy,
    pub billing: FaultProxy,
    pub hall: FaultProxy,
    pub eva: FaultProxy,
    /// Holds the config, the state folder, and a token file named after each server.
    pub folder: TempDir,
}

impl TestEnv {
    pub async fn new() -> Self {
        let demo = Demo::start_small().await.unwrap();

        let folder = tempfile::tempdir().unwrap();
        for agent in &demo.agents {
            save_token(folder.path(), agent.name, &agent.token);
        }
        save_token(folder.path(), "hall", &demo.hall.token);
        save_token(folder.path(), "eva", &demo.eva.token);

        Self {
            mail: FaultProxy::in_front_of(&demo.agents[0].url).await,
            billing: FaultProxy::in_front_of(&demo.agents[1].url).await,
            hall: FaultProxy::in_front_of(&demo.hall.url).await,
            eva: FaultProxy::in_front_of(&demo.eva.url).await,
            demo,
            folder,
        }
    }

    /// The mail agent without its proxy, as another operator would reach it.
    pub fn mail_agent(&self) -> &DemoService {
        &self.demo.agents[0]
    }

    /// The hall without its proxy.
    pub fn sample_hall(&self) -> &DemoService<DemoHall> {
        &self.demo.hall
    }

    /// The services of a new run of the program, with the mail agent configured. `extra_config`
    /// continues the agent's table. All runs in one `TestEnv` share the state folder.
    pub fn services(&self, extra_config: &str) -> Services {
        self.services_at(&self.mail.url, extra_config)
    }

    /// Like [`Self::services`], with the billing agent as well.
    pub fn with_both_agents(&self) -> Services {
        let billing = config_table("agents.billing", &self.billing.url, "billing");

        self.services(&billing)
    }

    /// Like [`Self::services`], with the hall as well. `extra_config` continues the hall's table.
    pub fn with_hall(&self, extra_config: &str) -> Services {
        let hall = config_table("hall", &self.hall.url, "hall");

        self.services(&format!("{hall}\n{extra_config}"))
    }

    /// Like [`Self::services`], with Eva as well. `extra_config` continues Eva's table.
    pub fn with_eva(&self, extra_config: &str) -> Services {
        let eva = config_table("eva", &self.eva.url, "eva");

        self.services(&format!("{eva}\n{extra_config}"))
    }

    /// Like [`Self::services`], with another URL for the mail agent.
    pub fn services_at(&self, url: &str, extra_config: &str) -> Services {
        let mail = config_table("agents.mail", url, "mail");
        let config_text = format!("actor = \"eva:user/42\"\n{mail}\n{extra_config}");

        let config_path = self.folder.path().join("config.toml");
        fs::write(&config_path, config_text).unwrap();

        let state_folder = self.folder.path().join("state");
        let config = Config::load_from(config_path, state_folder, &Overrides::default()).unwrap();

        Services::new(config)
    }

    /// Whether the database file holds this text anywhere, freed pages included.
    pub fn has_stored(&self, text: &str) -> bool {
        let database = fs::read(self.folder.path().join("state/state.sqlite3")).unwrap();

        memchr::memmem::find(&database, text.as_bytes()).is_some()
    }
}

fn save_token(folder: &Path, file_name: &str, token: &str) {
    files::save(&folder.join(file_name), token.as_bytes(), IfExists::Fail).unwrap();
}

/// The config's table for one server, with no newline at its end.
fn config_table(name: &str, url: &str, token_file: &str) -> String {
    format!(
        "[{name}]\n\
         url = \"{url}\"\n\
         token_file = \"{token_file}\""
    )
}
