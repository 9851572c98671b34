//! What the tests inside the crate share: the sample agents behind taps, and seeded property tests.

#[allow(dead_code, reason = "the tests outside use the rest")]
#[path = "../../tests/outside/fault_proxy.rs"]
pub mod fault_proxy;
pub mod key_script;
pub mod langgraph;

use std::fs;

use proptest::test_runner::{Config as Runner, RngSeed};
use tempfile::TempDir;

use self::fault_proxy::FaultProxy;
use crate::{
    clients::eacp,
    config::{Config, Connection, Overrides, TokenSource},
    demo::{Demo, Hall, Served},
    files,
    model::case::Case,
    workflows::Services,
};

pub fn seeded(cases: u32) -> Runner {
    Runner {
        cases,
        rng_seed: RngSeed::Fixed(20_261_225),
        failure_persistence: None,
        ..Runner::default()
    }
}

/// A case as an EACP agent with the default dialect would send it.
pub fn eacp_case(json: &serde_json::Value) -> Case {
    let address = "http://mail/agent-api/v1".to_owned().try_into().unwrap();
    let connection = Connection::plain("mail", address, TokenSource::Stored).unwrap();

    eacp::cases::parse(&json.to_string(), "mail-01", &connection).unwrap()
}

/// The still demo, and an operator's folder whose config reaches it through taps.
pub struct TestEnv {
    demo: Demo,
    pub mail: FaultProxy,
    pub billing: FaultProxy,
    pub hall: FaultProxy,
    pub eva: FaultProxy,
    pub folder: TempDir,
}

impl TestEnv {
    pub async fn new() -> Self {
        let demo = Demo::start(false).await.unwrap();
        let (mail, billing) = (
            FaultProxy::before(&demo.agents[0].url).await,
            FaultProxy::before(&demo.agents[1].url).await,
        );
        let folder = tempfile::tempdir().unwrap();
        for agent in &demo.agents {
            files::save(
                &folder.path().join(agent.name),
                agent.token.as_bytes(),
                false,
            )
            .unwrap();
        }
        files::save(
            &folder.path().join("hall"),
            demo.hall.token.as_bytes(),
            false,
        )
        .unwrap();
        files::save(&folder.path().join("eva"), demo.eva.token.as_bytes(), false).unwrap();
        Self {
            hall: FaultProxy::before(&demo.hall.url).await,
            eva: FaultProxy::before(&demo.eva.url).await,
            demo,
            mail,
            billing,
            folder,
        }
    }

    /// The mail agent itself, as a colleague reaches it.
    pub fn agent(&self) -> &Served {
        &self.demo.agents[0]
    }

    /// A new run of the program with the mail agent. `more` follows its table in the config.
    pub fn services(&self, more: &str) -> Services {
        self.services_at(&self.mail.url, more)
    }

    pub fn both(&self) -> Services {
        self.services(&format!(
            "[agents.billing]\nurl = \"{}\"\ntoken_file = \"billing\"",
            self.billing.url
        ))
    }

    /// `more` follows the hall's table.
    pub fn with_hall(&self, more: &str) -> Services {
        self.services(&format!(
            "[hall]\nurl = \"{}\"\ntoken_file = \"hall\"\n{more}",
            self.hall.url
        ))
    }

    /// `more` follows Eva's table.
    pub fn with_eva(&self, more: &str) -> Services {
        self.services(&format!(
            "[eva]\nurl = \"{}\"\ntoken_file = \"eva\"\n{more}",
            self.eva.url
        ))
    }

    pub fn sample_hall(&self) -> &Served<Hall> {
        &self.demo.hall
    }

    pub fn services_at(&self, url: &str, more: &str) -> Services {
        let path = self.folder.path().join("config.toml");
        fs::write(
            &path,
            format!("actor = \"eva:user/42\"\n[agents.mail]\nurl = \"{url}\"\ntoken_file = \"mail\"\n{more}"),
        )
        .unwrap();
        Services::new(
            Config::at(
                path,
                self.folder.path().join("state"),
                &Overrides::default(),
            )
            .unwrap(),
        )
    }

    /// Whether the database holds this text anywhere, freed pages included.
    pub fn has_stored(&self, text: &str) -> bool {
        let bytes = fs::read(self.folder.path().join("state/state.sqlite3")).unwrap();
        memchr::memmem::find(&bytes, text.as_bytes()).is_some()
    }
}
