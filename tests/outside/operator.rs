//! Runs the binary's commands as an operator would, against the servers of `demo --serve`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

use crate::{exit_code::SUCCESS, fault_proxy::FaultProxy};

pub const BINARY: &str = env!("CARGO_BIN_EXE_eva-console");

/// An operator with a new home folder and a private demo. Each demo server is behind a proxy.
pub struct Operator {
    pub home: TempDir,
    /// The proxy in front of the mail agent.
    pub mail: FaultProxy,
    /// The mail agent's token. Commands find it in the variable `TOKEN`.
    pub token: String,
    pub hall: FaultProxy,
    hall_token: String,
    pub eva: FaultProxy,
    eva_token: String,
    /// Dropping this process stops the demo's servers.
    _demo: Child,
}

/// The exit code and the output of a command that has finished.
#[derive(Debug)]
pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// One of the demo's servers.
struct DemoServer {
    url: String,
    token: String,
}

impl DemoServer {
    /// Reads the next line of the demo's output, which announces one server a line.
    async fn read(demo_output: &mut (impl AsyncBufRead + Unpin)) -> Self {
        let mut line = String::new();
        demo_output.read_line(&mut line).await.unwrap();
        let server: Value = serde_json::from_str(&line).unwrap();

        Self {
            url: server["url"].as_str().unwrap().to_owned(),
            token: server["token"].as_str().unwrap().to_owned(),
        }
    }
}

fn start_demo(temporary_folder: &Path) -> Child {
    Command::new(BINARY)
        .args(["demo", "--serve", "--still", "--json"])
        .env("TMPDIR", temporary_folder)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

impl Operator {
    /// Starts the demo, and writes a config that has only the mail agent.
    pub async fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let mut demo = start_demo(home.path());

        let mut demo_output = BufReader::new(demo.stdout.as_mut().unwrap());
        let mail = DemoServer::read(&mut demo_output).await;
        let _billing = DemoServer::read(&mut demo_output).await;
        let hall = DemoServer::read(&mut demo_output).await;
        let eva = DemoServer::read(&mut demo_output).await;

        let operator = Self {
            home,
            mail: FaultProxy::in_front_of(&mail.url).await,
            token: mail.token,
            hall: FaultProxy::in_front_of(&hall.url).await,
            hall_token: hall.token,
            eva: FaultProxy::in_front_of(&eva.url).await,
            eva_token: eva.token,
            _demo: demo,
        };
        operator.configure("token_env = 'TOKEN'");

        operator
    }

    /// The path of a file in the home folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn config_path(&self) -> PathBuf {
        self.path(".config/eva-console/config.toml")
    }

    /// Replaces the whole config with this text.
    pub fn write_config(&self, config: &str) {
        let path = self.config_path();

        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, config).unwrap();
    }

    /// Writes a config with the mail agent. `extra_config` follows the agent's URL, from line 4.
    pub fn configure(&self, extra_config: &str) {
        let url = &self.mail.url;

        self.write_config(&format!(
            "actor = 'eva:user/42'\n\
             [agents.mail]\n\
             url = '{url}'\n\
             {extra_config}\n"
        ));
    }

    /// The config's table for the demo's Eva.
    pub fn eva_table(&self) -> String {
        let url = &self.eva.url;
        let token = &self.eva_token;

        format!(
            "[eva]\n\
             url = '{url}'\n\
             token_command = 'echo {token}'"
        )
    }

    /// Writes a config with the hall and no agent. `extra_config` goes into the hall's table.
    pub fn configure_hall(&self, extra_config: &str) {
        let url = &self.hall.url;
        let token = &self.hall_token;

        self.write_config(&format!(
            "[hall]\n\
             url = '{url}'\n\
             token_command = 'echo {token}'\n\
             {extra_config}\n"
        ));
    }

    /// All the variables that the binary is given. Only `PATH` is inherited. The session bus is a
    /// path in the home folder, so that no test can reach the developer's own keyring.
    pub fn environment(&self) -> [(&'static str, String); 5] {
        let home = self.home.path().display().to_string();
        let bus_address = format!("unix:path={}", self.path("bus").display());

        [
            ("HOME", home.clone()),
            ("TMPDIR", home),
            ("PATH", std::env::var("PATH").unwrap()),
            ("TOKEN", self.token.clone()),
            ("DBUS_SESSION_BUS_ADDRESS", bus_address),
        ]
    }

    /// Starts a command in the home folder. `arguments` is split at each space, with no quoting.
    pub fn start(&self, arguments: &str) -> Child {
        Command::new(BINARY)
            .args(arguments.split(' '))
            .env_clear()
            .envs(self.environment())
            .current_dir(self.home.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap()
    }

    /// Runs a command to its end, with this text on its standard input.
    pub async fn run_with_input(&self, arguments: &str, input: &str) -> CommandOutput {
        let mut child = self.start(arguments);

        let mut stdin = child.stdin.take().unwrap();
        // The write fails if the command has already exited without reading, which is allowed.
        let _ = stdin.write_all(input.as_bytes()).await;
        drop(stdin);

        let output = child.wait_with_output().await.unwrap();
        CommandOutput {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Runs a command that must exit with this code and print this text, on either output.
    pub async fn expect(&self, arguments: &str, code: i32, text: &str) -> CommandOutput {
        let output = self.run_with_input(arguments, "").await;

        assert_eq!(output.code, code, "{arguments}: {output:?}");
        let printed_text = output.stdout.contains(text) || output.stderr.contains(text);
        assert!(printed_text, "{arguments}: no {text:?} in {output:?}");

        output
    }

    /// Runs a command with `--json`. It must succeed, and each line that it prints is one record.
    pub async fn records(&self, arguments: &str) -> Vec<Value> {
        let arguments = format!("{arguments} --json");
        let output = self.expect(&arguments, SUCCESS, "").await;

        output
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
