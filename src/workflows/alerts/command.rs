//! Runs `[alerts] command` in the background: once for each burst, and never twice at a time.

use std::{process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
    sync::mpsc,
    time::timeout,
};

use super::Alert;
use crate::{
    error::{Error, ErrorContext, Result},
    text,
    workflows::Services,
};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const SETTING: &str = "[alerts] command";

/// Takes the bursts that the command is to be given. Sending never waits.
pub type BurstSender = mpsc::UnboundedSender<Vec<Alert>>;

/// Gives each burst to the command, until the sender is dropped. Does nothing with no command.
///
/// Bursts that come during a run all go to the next one, so the time limit also bounds how many
/// wait. `report` is called for a failure, and not again until a run has succeeded.
pub async fn run<F: Future<Output = ()>>(
    services: Services,
    mut bursts: mpsc::UnboundedReceiver<Vec<Alert>>,
    report: impl Fn(Error) -> F,
) {
    let options = &services.config.alerts;
    let Some(command_line) = &options.command else {
        return;
    };
    let mut was_failing = false;

    while let Some(mut alerts) = bursts.recv().await {
        while let Ok(more) = bursts.try_recv() {
            alerts.extend(more);
        }

        let input = json_lines(&alerts, &services);
        let result = run_once(command_line, &options.token_variables, &input, TIME_LIMIT).await;

        if !was_failing && let Err(error) = &result {
            let hint = "It still runs for later alerts. Try it in a shell to see its output";
            report(error.clone().with_hint(hint)).await;
        }
        was_failing = result.is_err();
    }
}

fn json_lines(alerts: &[Alert], services: &Services) -> String {
    let mut lines = String::new();

    for alert in alerts {
        lines += &text::safe_json(&alert.json_line(services));
        lines.push('\n');
    }

    lines
}

async fn run_once(
    command_line: &str,
    hidden_variables: &[String],
    input: &str,
    time_limit: Duration,
) -> Result<()> {
    let mut command = Command::new("sh");
    // In its own process group, the command cannot read keys that are meant for the console.
    command
        .args(["-c", command_line])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0);
    for name in hidden_variables {
        command.env_remove(name);
    }

    let mut running = RunningCommand(command.spawn().context(SETTING)?);
    let Ok(result) = timeout(time_limit, running.feed_and_wait(input)).await else {
        let seconds = time_limit.as_secs();
        return Err(Error::failed(format!(
            "{SETTING} was stopped after {seconds} seconds"
        )));
    };

    result
}

/// A command that has been started. If it is dropped before it ends, its whole group is killed.
struct RunningCommand(Child);

impl RunningCommand {
    async fn feed_and_wait(&mut self, input: &str) -> Result<()> {
        if let Some(mut stdin) = self.0.stdin.take() {
            // A command is free not to read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }

        let status = self.0.wait().await.context(SETTING)?;
        if !status.success() {
            return Err(Error::failed(format!("{SETTING} failed ({status})")));
        }

        Ok(())
    }
}

impl Drop for RunningCommand {
    fn drop(&mut self) {
        // A child that has been waited for has no id.
        let id = self.0.id().and_then(|id| i32::try_from(id).ok());

        if let Some(group) = id.and_then(Pid::from_raw) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, fs, time::Duration};

    use tokio::sync::mpsc;

    use super::{TIME_LIMIT, run, run_once};
    use crate::{
        config::{Config, Overrides},
        testing::fault_proxy::wait_for,
        workflows::Services,
    };

    #[tokio::test]
    async fn a_command_that_keeps_failing_is_run_again_and_reported_once() {
        let folder = tempfile::tempdir().unwrap();
        let runs = folder.path().join("runs");
        let path = folder.path().join("config.toml");
        let command = format!("echo run >> \"{}\"; exit 1", runs.display());
        fs::write(&path, format!("[alerts]\ncommand = '{command}'")).unwrap();
        let config = Config::load_from(path, folder.path().into(), &Overrides::default()).unwrap();

        let (sender, bursts) = mpsc::unbounded_channel();
        let report_count = Cell::new(0);
        let report = |_| async { report_count.set(report_count.get() + 1) };
        let send_two_bursts = async {
            sender.send(Vec::new()).unwrap();
            wait_for(|| "the first run".into(), || fs::read(&runs).ok()).await;
            sender.send(Vec::new()).unwrap();
            drop(sender);
        };
        tokio::join!(run(Services::new(config), bursts, report), send_two_bursts);

        assert_eq!(fs::read_to_string(&runs).unwrap(), "run\nrun\n");
        assert_eq!(report_count.get(), 1);
    }

    #[tokio::test]
    async fn a_command_that_never_reads_or_ends_is_stopped() {
        let more_than_a_pipe_holds = "x".repeat(1 << 20);

        let result = run_once("sleep 600", &[], &more_than_a_pipe_holds, Duration::ZERO).await;

        assert!(result.unwrap_err().message.contains("was stopped"));
    }

    #[tokio::test]
    async fn a_failure_gives_the_exit_status() {
        let result = run_once("exit 3", &[], "", TIME_LIMIT).await;

        assert!(result.unwrap_err().message.contains("exit status: 3"));
    }
}
