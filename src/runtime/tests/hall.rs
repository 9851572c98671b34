//! The Hall tab in the real loop, against the demo's hall.
//!
//! There, our account is the target of `collab_1` and the requester of `collab_2`.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use jiff::Timestamp;
use serde_json::Value;

use super::{Emulator, drive};
use crate::{
    files,
    files::IfExists,
    testing::{TestEnv, fault_proxy::Fault},
};

const SMALL_SCREEN: (u16, u16) = (80, 24);
const LARGE_SCREEN: (u16, u16) = (120, 36);
/// The position of `collab_1` in the demo's hall.
const COLLAB_1: usize = 0;

/// The bodies of the writes that the hall has received, without polls and acknowledgements.
fn written_bodies(env: &TestEnv) -> Vec<Value> {
    let mut requests = env.hall.writes();
    requests.retain(|request| !request.path.contains("/agent/"));

    requests.iter().map(|request| request.json()).collect()
}

fn messages_of_collab_1(env: &TestEnv) -> Vec<Value> {
    env.sample_hall().lock().threads[COLLAB_1].messages.clone()
}

#[tokio::test]
async fn the_target_replies_creates_the_task_and_submits_a_file() {
    let env = TestEnv::new().await;
    let report_path = env.folder.path().join("r.md");
    std::fs::write(&report_path, "# 摘要").unwrap();

    drive(&env.with_hall(""), SMALL_SCREEN, async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5");
        reply_while_a_message_arrives(screen, &env).await;

        // The reply has moved the selection to the next waiting thread.
        screen.take_time_to_read().await;
        screen.keys("icollab_1<Enter>");
        screen.see("collab_1 · you are the target").await;

        // The requester answers at the next poll, which must not happen during the next prompt.
        screen.keys("<Ctrl-R>");
        screen.see("Thanks. Yes").await;

        create_task(screen).await;
        submit(screen, &report_path).await;
    })
    .await;

    let written = written_bodies(&env);
    let late_message = &messages_of_collab_1(&env)[1];
    assert_eq!(written.len(), 3);
    assert_eq!(written[0]["reply_to"], late_message["id"]);
}

async fn reply_while_a_message_arrives(screen: &Emulator, env: &TestEnv) {
    screen.keys("r好的");
    screen.see("Reply: 好的").await;

    let late_text = "补充：只要一页";
    env.sample_hall().lock().add_message(
        COLLAB_1,
        "actor_Support",
        late_text,
        "human",
        Timestamp::now(),
    );
    screen.keys("<Ctrl-S><Ctrl-S>");
    screen.see("Stopped: messages arrived").await;
    screen.see(late_text).await;

    screen.take_time_to_read().await;
    screen.keys("<Ctrl-S>");
    screen.see("Replied in").await;
}

async fn create_task(screen: &Emulator) {
    let title = "<Enter>摘要<Enter>";
    let criterion = "jjj<Enter>按类别<Enter>";
    let required_file = "jj<Enter>r.md";
    screen.keys(&format!("n{title}{criterion}{required_file}<Ctrl-S>"));
    screen.see("This locks 1 credit of Support's").await;

    screen.take_time_to_read().await;
    screen.keys("<Enter>");
    screen.see("Created a task in").await;
}

async fn submit(screen: &Emulator, path: &Path) {
    screen.keys(&format!("s<Enter>{}<Ctrl-S>first try", path.display()));
    screen.see("r.md · text/markdown").await;

    screen.take_time_to_read().await;
    screen.keys("<Ctrl-S>");
    screen.see("Submitted the work in").await;
}

#[tokio::test]
async fn the_requester_looks_at_the_file_and_accepts_with_the_checklist_as_feedback() {
    let env = TestEnv::new().await;

    drive(&env.with_hall(""), SMALL_SCREEN, async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5icollab_2<Enter>");
        screen.see("collab_2 · you are the requester").await;

        screen.keys("o<Enter>");
        screen.see("size and SHA-256 verified").await;
        screen.keys("q");

        // Tick only the first criterion, and write a note.
        screen.keys("v<Enter><Ctrl-S>too thin");
        screen
            .see("[ ] Not met: Gives the three main complaints")
            .await;

        // Go back, and tick the second criterion too.
        screen.keys("<Ctrl-C>vj<Enter><Ctrl-S>");
        screen.see("Accepting sub_1 pays 1 credit").await;

        screen.take_time_to_read().await;
        screen.keys("<Ctrl-S>");
        screen.see("Reviewed the submission in").await;
    })
    .await;

    let written = written_bodies(&env);
    assert_eq!(written.len(), 1);
    assert_eq!(
        written[0]["feedback"],
        "[x] Met: Names the sample size\n[x] Met: Gives the three main complaints\ntoo thin"
    );
}

#[tokio::test]
async fn a_delivered_markdown_file_is_rendered_until_its_raw_text_is_asked_for() {
    let env = TestEnv::new().await;

    drive(&env.with_hall(""), SMALL_SCREEN, async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5icollab_2<Enter>");
        screen.see("collab_2 · you are the requester").await;

        screen.keys("o<Enter>");
        screen.see("┃ December survey").await;

        screen.keys("J");
        screen.see("┃ # December survey").await;
    })
    .await;
}

/// Lets the hall post a reply but loses its answer, and then fails every other request. That lasts
/// until the returned flag is cleared.
fn start_outage_at_the_reply(env: &TestEnv) -> Arc<AtomicBool> {
    let outage = Arc::new(AtomicBool::new(true));
    let is_down = outage.clone();
    let mut has_posted = false;

    env.hall.inject(move |request| {
        if !is_down.load(Ordering::Relaxed) {
            return None;
        }
        if request.is_write() && request.path.ends_with("/messages") {
            has_posted = true;
            return Some(Fault::LoseReply);
        }

        has_posted.then(|| Fault::problem(400, "DOWN"))
    });

    outage
}

#[tokio::test]
async fn a_reply_of_unknown_outcome_that_is_sent_again_in_the_next_run_is_posted_once() {
    let env = TestEnv::new().await;
    let outage = start_outage_at_the_reply(&env);
    drive(&env.with_hall(""), LARGE_SCREEN, async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5r好的<Ctrl-S>");
        screen.see("Ctrl-S retry with the same key").await;
    })
    .await;

    outage.store(false, Ordering::Relaxed);
    drive(&env.with_hall(""), LARGE_SCREEN, async |screen| {
        screen.see("Hall ").await;
        screen.keys("5icollab_1<Enter>");
        screen.see("collab_1 · you are the target").await;

        screen.keys("r<Ctrl-S>");
        screen.see("Nothing was sent: write 1 has").await;

        screen.take_time_to_read().await;
        screen.keys("<Ctrl-S>");
        screen.see("Replied in").await;
    })
    .await;

    let mut copies = messages_of_collab_1(&env);
    copies.retain(|message| message["content"] == "好的");
    assert_eq!(copies.len(), 1);
}

#[tokio::test]
async fn a_refused_token_stops_writes_and_leaves_the_stored_thread_and_the_draft() {
    let env = TestEnv::new().await;
    drive(&env.with_hall(""), LARGE_SCREEN, async |screen| {
        screen.see("Hall 3").await;
        screen.keys("5rчерновик");
        screen.see("черновик").await;
    })
    .await;

    let token_path = env.folder.path().join("hall");
    files::save(&token_path, b"revoked-token", IfExists::Replace).unwrap();

    drive(&env.with_hall(""), LARGE_SCREEN, async |screen| {
        screen.see("hall ✕ token refused").await;
        screen.keys("5r<Ctrl-S>");

        screen.see("Please condense").await;
        screen.see("Reply: черновик").await;
        screen
            .see("Nothing was sent: the hall refused the token")
            .await;
    })
    .await;

    for request in env.hall.writes() {
        assert!(request.path.ends_with("/poll"), "{}", request.path);
    }
}
