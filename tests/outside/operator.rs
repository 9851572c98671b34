//! An operator with an empty home folder, and `demo --serve` behind a tap.

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Child,
};

use crate::fault_proxy::FaultProxy;

pub const BINARY: &str = env!("CARGO_BIN_EXE_eva-console");

pub struct Operator {
    pub home: TempDir,
    pub tap: FaultProxy,
    pub token: String,
    pub hall: FaultProxy,
    hall_token: String,
    pub eva: FaultProxy,
    eva_token: String,
    _demo: Child,
}

#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Operator {
    /// With the mail agent configured, and its token in a variable.
    pub async fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut command = tokio::process::Command::new(BINARY);
        command
            .args(["demo", "--serve", "--still", "--json"])
            .env("TMPDIR", home.path())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut demo = command.kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(demo.stdout.as_mut().unwrap()).lines();
        let mut next = async || {
            let served: Value =
                serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
            (
                FaultProxy::before(served["url"].as_str().unwrap()).await,
                served["token"].as_str().unwrap().to_owned(),
            )
        };
        let ((tap, token), _, (hall, hall_token)) = (next().await, next().await, next().await);
        let (eva, eva_token) = next().await;
        let operator = Self {
            home,
            tap,
            token,
            hall,
            hall_token,
            eva,
            eva_token,
            _demo: demo,
        };
        operator.configure("token_env = 'TOKEN'");
        operator
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// `more` follows the agent's address.
    pub fn configure(&self, more: &str) {
        fs::create_dir_all(self.path(".config/eva-console")).unwrap();
        let config = format!(
            "actor = 'eva:user/42'\n[agents.mail]\nurl = '{}'\n{more}\n",
            self.tap.url
        );
        fs::write(self.path(".config/eva-console/config.toml"), config).unwrap();
    }

    pub fn eva_table(&self) -> String {
        format!(
            "[eva]\nurl = '{}'\ntoken_command = 'echo {}'",
            self.eva.url, self.eva_token
        )
    }

    /// The hall alone.
    pub fn configure_hall(&self, more: &str) {
        let config = format!(
            "[hall]\nurl = '{}'\ntoken_command = 'echo {}'\n{more}\n",
            self.hall.url, self.hall_token
        );
        fs::write(self.path(".config/eva-console/config.toml"), config).unwrap();
    }

    /// Nothing of the developer's is inherited, least of all a session bus with their keyring on it.
    pub fn environment(&self) -> [(&'static str, String); 5] {
        [
            ("HOME", self.home.path().display().to_string()),
            ("TMPDIR", self.home.path().display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("TOKEN", self.token.clone()),
            (
                "DBUS_SESSION_BUS_ADDRESS",
                format!("unix:path={}", self.path("bus").display()),
            ),
        ]
    }

    pub fn start(&self, arguments: &str) -> Child {
        let mut command = Command::new(BINARY);
        command
            .args(arguments.split(' '))
            .env_clear()
            .envs(self.environment())
            .current_dir(self.home.path());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        tokio::process::Command::from(command)
            .kill_on_drop(true)
            .spawn()
            .unwrap()
    }

    pub async fn run_with(&self, arguments: &str, input: &str) -> Ended {
        let mut child = self.start(arguments);
        let _ = child
            .stdin
            .take()
            .unwrap()
            .write_all(input.as_bytes())
            .await;
        let output = child.wait_with_output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ended {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Runs a command that must end with this code, having said this on one of its outputs.
    pub async fn expect(&self, arguments: &str, code: i32, said: &str) -> Ended {
        let ended = self.run_with(arguments, "").await;
        assert!(
            ended.code == code && (ended.stdout.contains(said) || ended.stderr.contains(said)),
            "{arguments}: {ended:?}"
        );
        ended
    }

    pub async fn records(&self, arguments: &str) -> Vec<Value> {
        self.expect(&format!("{arguments} --json"), 0, "")
            .await
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
