//! The `watch` command, and the command that it runs for alerts.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::Child,
};

use crate::{
    fault_proxy::{Fault, FaultProxy, wait_for},
    operator::Operator,
};

/// Reads until a line has this text, and returns that line.
async fn line_with(text: &str, output: impl AsyncRead + Unpin) -> String {
    let mut lines = BufReader::new(output).lines();

    loop {
        let line = lines.next_line().await.unwrap().unwrap();
        if line.contains(text) {
            return line;
        }
    }
}

async fn wait_for_requests(proxy: &FaultProxy, path_part: &str, count: usize) {
    let find = || {
        let requests = proxy.requests();
        let matching = requests
            .iter()
            .filter(|request| request.path.contains(path_part));

        (matching.count() >= count).then_some(())
    };

    wait_for(|| format!("a request for {path_part}"), find).await;
}

/// Starts `watch` with this alert command. The mail agent then gets a case with this title.
async fn watch_a_case_arrive(operator: &Operator, command: &str, title: &str) -> Child {
    operator.configure(&format!(
        "token_env = 'TOKEN'\n[alerts]\ncommand = '{command}'"
    ));

    // The queue is empty at first. An event on each stream has it read again.
    let case = json!({"id": "M-1", "version": 1, "status": "open", "title": title});
    let mut queues = [json!([])].into_iter();
    operator.mail.inject(move |request| {
        if request.path.contains("/stream") {
            let event = json!({"seq": 100_000, "masked": true, "message": "opened"});
            return Some(Fault::events([event], false));
        }

        request.path.starts_with("/attention-cases?").then(|| {
            let items = queues.next().unwrap_or_else(|| json!([case]));
            Fault::json(200, &json!({"items": items}))
        })
    });

    operator.start("watch --json")
}

async fn stop(watch: &mut Child) -> bool {
    let pid = Pid::from_raw(watch.id().unwrap().try_into().unwrap()).unwrap();
    kill_process(pid, Signal::TERM).unwrap();

    watch.wait().await.unwrap().success()
}

#[tokio::test]
async fn the_command_reads_the_line_that_is_printed_and_gets_no_token() {
    let operator = Operator::new().await;
    let command = "{ cat; env; } > partial; mv partial heard";
    let mut watch = watch_a_case_arrive(&operator, command, &operator.token).await;

    let printed = line_with("case_opened", watch.stdout.as_mut().unwrap()).await;
    let read_file = || fs::read_to_string(operator.path("heard")).ok();
    let heard = wait_for(|| "the command's file".into(), read_file).await;

    let alert: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(alert["case"], "M-1");
    assert_eq!(heard.lines().next(), Some(printed.as_str()));
    assert!(!heard.contains(&operator.token));
}

#[tokio::test]
async fn a_command_that_fails_is_reported_and_a_signal_ends_watch_cleanly() {
    let operator = Operator::new().await;
    let mut watch = watch_a_case_arrive(&operator, "exit 7", "Unknown sender").await;

    let error = line_with("[alerts] command", watch.stderr.as_mut().unwrap()).await;

    assert!(error.contains("exit status: 7"), "{error}");
    assert!(stop(&mut watch).await);
}

#[tokio::test]
async fn watch_ends_when_its_reader_has_gone() {
    let operator = Operator::new().await;
    let mut watch = operator.start("watch");

    drop(watch.stdout.take());
    let output = watch.wait_with_output().await.unwrap();

    assert!(!String::from_utf8_lossy(&output.stderr).contains("error"));
}

#[tokio::test]
async fn watch_acknowledges_nothing_at_the_hall() {
    let operator = Operator::new().await;
    operator.configure_hall("ack = 'saved'");
    let mut watch = operator.start("watch");

    // Threads are read after the point at which a console would have acknowledged their events.
    wait_for_requests(&operator.hall, "/collaborations/", 1).await;
    stop(&mut watch).await;

    let requests = operator.hall.requests();
    assert!(
        !requests
            .iter()
            .any(|request| request.path.ends_with("/ack"))
    );
}
