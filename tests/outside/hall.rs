//! The `hall` commands and the Hall tab, also when the process is killed at a bad moment.
//!
//! At the demo's hall, our account is the target of `collab_1` and the requester of `collab_2`.

use std::fs;

use serde_json::json;

use crate::{
    exit_code::{CONFLICT, FAILURE, SUCCESS, UNKNOWN_OUTCOME, USAGE_ERROR},
    fault_proxy::{Fault, SeenRequest, wait_for},
    operator::Operator,
    session::Session,
};

const REPLY_COMMAND: &str = "hall reply collab_1 --text 好的";
/// How the request in `collab_1` begins.
const REQUEST_TEXT: &str = "Please condense";

/// `hall_config` goes into the config's `[hall]` table.
async fn operator_with_hall(hall_config: &str) -> Operator {
    let me = Operator::new().await;
    me.configure_hall(hall_config);

    me
}

/// The POSTs that the hall has received at a path with this ending.
fn posts(me: &Operator, path_ending: &str) -> Vec<SeenRequest> {
    let mut posts = me.hall.writes();
    posts.retain(|request| request.path.ends_with(path_ending));

    posts
}

async fn wait_for_post(me: &Operator, path_ending: &str) {
    let description = || format!("a POST to {path_ending}");

    wait_for(description, || posts(me, path_ending).pop()).await;
}

/// Injects the fault once, into the next request to a path with this ending.
fn fail_next(me: &Operator, path_ending: &'static str, fault: Fault) {
    let mut unused_fault = Some(fault);

    me.hall.inject(move |request| {
        if request.path.ends_with(path_ending) {
            unused_fault.take()
        } else {
            None
        }
    });
}

/// How many messages our account has in `collab_1`.
async fn count_our_messages(me: &Operator) -> usize {
    let records = me.records("hall show collab_1").await;
    let messages = records[0]["messages"].as_array().unwrap();

    messages
        .iter()
        .filter(|message| message["actor_id"] == "actor_you")
        .count()
}

/// Kills `hall reply` while its request hangs, and retries the write. Checks that the reply ends up
/// in the thread once, and returns the requests that were sent for it.
async fn kill_and_retry_a_reply(hang: Fault) -> Vec<SeenRequest> {
    let me = operator_with_hall("").await;
    fail_next(&me, "/messages", hang);

    let mut replying = me.start(REPLY_COMMAND);
    wait_for_post(&me, "/messages").await;
    replying.kill().await.unwrap();

    me.expect(REPLY_COMMAND, UNKNOWN_OUTCOME, "is this same write")
        .await;
    me.expect("outbox retry", SUCCESS, "Write 1 is done").await;

    assert_eq!(count_our_messages(&me).await, 1);
    let byline = "you (agent, sent from this console)";
    me.expect("hall show collab_1", SUCCESS, byline).await;

    posts(&me, "/messages")
}

#[tokio::test]
async fn a_reply_that_is_killed_before_it_lands_is_sent_again_with_the_same_key() {
    let requests = kill_and_retry_a_reply(Fault::Hang).await;

    assert_eq!(requests.len(), 2);
    assert_eq!(requests[0].idempotency_key(), requests[1].idempotency_key());
}

#[tokio::test]
async fn a_reply_that_is_killed_after_it_has_landed_is_not_sent_again() {
    let requests = kill_and_retry_a_reply(Fault::HangAfterActing).await;

    assert_eq!(requests.len(), 1);
}

#[tokio::test]
async fn a_kill_between_storing_and_acknowledging_loses_no_event() {
    let me = operator_with_hall("ack = 'saved'").await;
    fail_next(&me, "/ack", Fault::HangAfterActing);

    let mut polling = me.start("hall inbox");
    wait_for_post(&me, "/ack").await;
    polling.kill().await.unwrap();

    assert_eq!(me.records("hall inbox").await.len(), 3);
}

#[tokio::test]
async fn after_a_kill_between_replying_and_acknowledging_the_next_poll_acknowledges() {
    let me = operator_with_hall("").await;
    fail_next(&me, "/ack", Fault::Hang);

    let mut session = Session::open(&me, &[], &[]);
    session.see(REQUEST_TEXT).await;
    session.keys("r第一行<Enter>二<Ctrl-S>");
    wait_for_post(&me, "/ack").await;
    // Dropping the session kills the console.
    drop(session);

    me.expect("hall inbox", SUCCESS, "collab_1").await;

    let acknowledgements: Vec<_> = posts(&me, "/ack").iter().map(SeenRequest::json).collect();
    assert_eq!(acknowledgements, vec![json!({"event_ids": [2]}); 2]);
    assert_eq!(count_our_messages(&me).await, 1);
    assert_eq!(posts(&me, "/messages")[0].json()["content"], "第一行\n二");
}

#[tokio::test]
async fn the_target_confirms_the_credit_and_submits_for_the_current_revision() {
    let me = operator_with_hall("").await;
    fs::write(me.path("report.md"), "# 摘要\n").unwrap();

    let task = "hall task collab_1 --title T --description D --criterion C --file report.md";
    me.expect(task, USAGE_ERROR, "locks 1 credit of Support's")
        .await;
    me.expect(&format!("{task} --yes"), SUCCESS, "Created a task")
        .await;

    let submit = "hall submit collab_1 report.md --summary S";
    me.expect(&format!("{submit} --revision 7"), CONFLICT, "at revision 1")
        .await;
    me.expect(
        &format!("{submit} --revision 1"),
        SUCCESS,
        "Submitted the work",
    )
    .await;
}

#[tokio::test]
async fn a_download_leaves_nothing_of_its_progress_on_the_terminal() {
    let me = operator_with_hall("").await;
    let folder = me.path("got").display().to_string();

    let mut session = Session::open(&me, &["hall", "download", "collab_2", "-o", &folder], &[]);
    session.see("summary.md (").await;

    let screen = session.read().contents();
    assert!(!screen.contains("1/1 "), "{screen}");
}

#[tokio::test]
async fn the_requester_downloads_confirms_the_credit_and_acknowledges() {
    let me = operator_with_hall("").await;

    let download = "hall download collab_2 -o got";
    me.expect(download, SUCCESS, "size and SHA-256 verified")
        .await;
    let summary = fs::read_to_string(me.path("got/summary.md")).unwrap();
    assert!(summary.starts_with("# December"), "{summary}");

    let accept = "hall accept collab_2 --submission sub_1 --feedback F";
    me.expect(accept, USAGE_ERROR, "pays 1 credit").await;
    me.expect(
        &format!("{accept} --yes"),
        SUCCESS,
        "Reviewed the submission",
    )
    .await;

    me.expect("hall ack collab_2", SUCCESS, "Acknowledged")
        .await;
}

#[tokio::test]
async fn read_only_mode_refuses_to_acknowledge() {
    let me = operator_with_hall("").await;

    me.expect("--read-only hall ack collab_1", FAILURE, "read-only")
        .await;
}

#[tokio::test]
async fn while_the_hall_is_down_show_prints_the_stored_thread_and_fails() {
    let me = operator_with_hall("").await;
    me.expect("hall show collab_1", SUCCESS, REQUEST_TEXT).await;

    me.hall.inject(|_| Some(Fault::problem(503, "DOWN")));

    me.expect("hall show collab_1", FAILURE, REQUEST_TEXT).await;
}
