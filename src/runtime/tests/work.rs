//! The Work and Views tabs, against the demo server.

use std::{fs, path::PathBuf};

use serde_json::Value;

use super::*;
use crate::model::{agent::Feature, ids::AgentId};

const SMALL: (u16, u16) = (80, 24);
const WIDE: (u16, u16) = (120, 36);

/// How many of the requests to the mail agent had a path that starts like this.
fn requests_to(env: &TestEnv, path_start: &str) -> usize {
    let requests = env.mail.requests();

    requests
        .iter()
        .filter(|request| request.path.starts_with(path_start))
        .count()
}

/// Answers each request whose path starts like this, in place of the mail agent.
fn answer_with(env: &TestEnv, path_start: &'static str, fault: fn() -> Fault) {
    env.mail
        .inject(move |request| request.path.starts_with(path_start).then(fault));
}

#[track_caller]
fn body_of_only_write(env: &TestEnv) -> Value {
    let writes = env.mail.writes();
    assert_eq!(writes.len(), 1, "{writes:?}");

    writes[0].json()
}

fn download_folder(env: &TestEnv) -> PathBuf {
    env.folder.path().join("state/downloads")
}

fn files_in_download_folder(env: &TestEnv) -> usize {
    fs::read_dir(download_folder(env)).map_or(0, Iterator::count)
}

async fn wait_until(what: &str, is_true: impl Fn() -> bool) {
    wait_for(|| what.to_owned(), || is_true().then_some(())).await;
}

#[tokio::test]
async fn a_job_is_found_by_its_status_read_in_full_and_leads_to_its_events() {
    let env = TestEnv::new().await;

    drive(&env.services(""), WIDE, async |screen| {
        screen.keys("7");
        screen.see("job-5233").await;

        screen.keys("tG<Enter>");
        screen.see("Jobs · failed · ").await;

        screen.keys("<Enter>");
        wait_until("a request for the job", || {
            requests_to(&env, "/jobs/job-") == 1
        })
        .await;

        screen.keys("e");
        screen.see("only job job-").await;
    })
    .await;
}

#[tokio::test]
async fn the_ledger_is_paged_as_it_is_scrolled_and_exported_whole() {
    let env = TestEnv::new().await;

    drive(&env.services(""), WIDE, async |screen| {
        screen.see("ready live").await;
        screen.keys("7l");
        screen.see("Ledger · 100+").await;
        assert_eq!(requests_to(&env, "/ledger"), 1);

        screen.keys("G");
        screen.see("Ledger · 120 ").await;

        screen.keys("x");
        screen.see("downloads/ledger.csv").await;
    })
    .await;

    let export = fs::read_to_string(download_folder(&env).join("ledger.csv")).unwrap();
    assert_eq!(export.lines().count(), 121, "a header and 120 entries");
}

#[tokio::test]
async fn a_download_shows_its_progress_and_neither_a_cancel_nor_a_quit_leaves_a_file() {
    let env = TestEnv::new().await;
    answer_with(&env, "/ledger/export", || {
        let headers = vec![("content-length", "4096".to_owned())];
        let first_half = vec![b'x'; 2048];
        let stays_open = true;

        Fault::Reply(200, headers, vec![first_half], stays_open)
    });

    drive(&env.services(""), WIDE, async |screen| {
        screen.see("ready live").await;
        screen.keys("7lx");
        screen.see("50% of 4 KB").await;

        screen.keys("<Esc>");
        wait_until("an empty folder", || files_in_download_folder(&env) == 0).await;

        // The console quits while this second download is running.
        screen.keys("x");
        wait_until("a temporary file", || files_in_download_folder(&env) == 1).await;
    })
    .await;

    assert_eq!(files_in_download_folder(&env), 0);
}

#[tokio::test]
async fn a_command_from_the_palette_takes_its_form_and_is_followed_after_a_restart() {
    let env = TestEnv::new().await;
    answer_with(&env, "/operations", || {
        Fault::json(200, &json!({"status": "running"}))
    });

    drive(&env.services(""), WIDE, async |screen| {
        screen.see("ready live").await;
        screen.keys(":rescan<Enter>");

        // The form's second field is the number of days.
        screen.keys("j<Enter>99<Enter><Ctrl-S>");
        screen.see("must be at most 30").await;
        screen.keys("<Enter><Ctrl-U>7<Enter><Ctrl-S>");

        screen.keys("missed letters<Enter>");
        screen.see("Started the command rescan").await;

        screen.keys("7ll");
        screen.see("… running").await;
    })
    .await;

    env.mail.inject(|_| None);
    drive(&env.services(""), WIDE, async |screen| {
        screen
            .see("The command rescan on mail has ended: succeeded")
            .await;
    })
    .await;

    let expected_body = json!({
        "command": "rescan",
        "parameters": {"folder": "INBOX", "days": 7},
        "actor": "eva:user/42",
        "reason": "missed letters",
    });
    assert_eq!(body_of_only_write(&env), expected_body);
}

#[tokio::test]
async fn the_binding_is_read_back_after_a_lost_reply_and_its_key_is_never_shown_or_stored() {
    let env = TestEnv::new().await;
    env.mail.fail_writes([Fault::LoseReply]);

    drive(&env.services(""), WIDE, async |screen| {
        screen.keys("7h");
        screen.see("classifier-small").await;

        // Open the form, add to the model's name, type the key, and try to copy the key.
        screen.keys("<Enter>");
        screen.keys("j<Enter>-2<Enter>");
        screen.keys("j<Enter>hunter-Zq9<Enter>");
        screen.keys("yY");

        // This Enter comes too soon to count as a confirmation.
        screen.keys("<Ctrl-S><Enter>");
        screen.see("Set the model binding").await;
        screen.take_time_to_read().await;
        assert!(env.mail.writes().is_empty());
        assert!(!screen.text().contains("hunter"));

        screen.keys("<Enter>");
        screen.see("model     classifier-small-2").await;

        screen.keys("d");
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("no model binding").await;
    })
    .await;

    let writes = env.mail.writes();
    let methods: Vec<&str> = writes.iter().map(|write| write.method.as_str()).collect();
    assert_eq!(methods, ["PUT", "DELETE"]);
    assert_eq!(writes[0].json()["api_key"], "hunter-Zq9");
    assert!(!env.has_stored("hunter"));
}

/// Opens the Views tab, and waits until the whole screen has loaded.
async fn open_senders(screen: &Emulator) {
    screen.keys("8");

    screen.see("Senders · 7").await;
    screen.see("mail ● ready live").await;
    screen.see("billing ● ready live").await;
    screen.see("Cases 33 ").await;
}

async fn filter_to_new_and_blocked(screen: &Emulator) {
    screen.keys("f<Enter>j jj <Enter>");

    screen.see("State: new, blocked · 4").await;
}

#[tokio::test]
async fn a_views_filters_apply_to_its_export_and_outlast_a_visit_to_another_agent() {
    let env = TestEnv::new().await;

    drive(&env.with_both_agents(), WIDE, async |screen| {
        open_senders(screen).await;
        screen.snapshot("views-120");
        filter_to_new_and_blocked(screen).await;

        screen.keys("x");
        screen.see("senders.csv").await;
        screen.keys("q");

        screen.keys("18]");
        screen.see("Payment queue · 4").await;
        screen.keys("[");
        screen.see("State: new, blocked").await;
    })
    .await;

    let filtered_export = "/ui/views/senders/export?state=new&state=blocked";
    assert_eq!(requests_to(&env, filtered_export), 1);
}

#[tokio::test]
async fn an_action_on_a_record_that_has_changed_waits_for_the_change_to_be_read() {
    let env = TestEnv::new().await;
    let colleagues_write =
        json!({"record_id": "s-3", "expected_version": 1, "actor": "a", "reason": "r"});

    drive(&env.with_both_agents(), WIDE, async |screen| {
        open_senders(screen).await;
        filter_to_new_and_blocked(screen).await;
        let result =
            env.mail_agent()
                .lock()
                .work
                .run_view_action("senders", "trust", &colleagues_write);
        assert!(result.is_ok());

        screen.keys("aj<Enter><Ctrl-S>spam");
        screen.see("It has changed since you read it").await;

        // The first Enter is answered with a warning, and the second comes too soon to count.
        screen.keys("<Enter><Enter>");
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("Ran \"block\" on record s-3 in senders").await;
    })
    .await;

    let expected_body = json!({
        "record_id": "s-3",
        "input": {"days": 30},
        "actor": "eva:user/42",
        "reason": "spam",
        "expected_version": 2,
    });
    assert_eq!(body_of_only_write(&env), expected_body);
}

#[tokio::test]
async fn the_manifest_of_views_is_fetched_conditionally() {
    let env = TestEnv::new().await;
    let services = env.services("");
    let agent = services.agents[AgentId::FIRST]
        .eacp(Feature::Views)
        .unwrap();
    let manifest = agent.manifest().await.unwrap();

    let first_views = agent.views(&manifest).await.unwrap();
    let second_views = agent.views(&manifest).await.unwrap();

    assert_eq!(first_views, second_views);
    assert_eq!(requests_to(&env, "/ui"), 2);
    let second_request = env.mail.requests().pop().unwrap();
    assert_eq!(second_request.header("if-none-match"), "\"views-1\"");
    assert_eq!(second_request.header("x-eacp-ui-version"), "1.1");
}

#[tokio::test]
async fn an_agent_that_speaks_1_0_is_not_asked_for_views() {
    let env = TestEnv::new().await;
    let services = env.services("");
    let agent = services.agents[AgentId::FIRST]
        .eacp(Feature::Views)
        .unwrap();
    let mut manifest = agent.manifest().await.unwrap();
    manifest.json["protocol_version"] = "1.0".into();

    let error = agent.views(&manifest).await.unwrap_err();

    assert!(error.is_not_offered());
    assert_eq!(requests_to(&env, "/ui"), 0);
}

#[tokio::test]
async fn a_malformed_view_says_what_is_wrong_and_hides_no_other() {
    let env = TestEnv::new().await;
    answer_with(&env, "/ui/manifest", || {
        let views = json!([
            {"id": ".."},
            {"id": "bad", "columns": 7},
            {"id": "programs", "columns": [{"key": "name", "type": "hologram"}]},
        ]);
        Fault::json(200, &json!({"views": views}))
    });

    drive(&env.services(""), SMALL, async |screen| {
        screen.keys("8");
        screen.see("Ecology").await;

        screen.keys("h");
        screen.see("its columns are not a list").await;
    })
    .await;
}

#[tokio::test]
async fn a_list_says_when_it_is_loading_empty_or_stale_and_its_text_stays_text() {
    let env = TestEnv::new().await;
    answer_with(&env, "/jobs", || Fault::Hang);

    drive(&env.services(""), SMALL, async |screen| {
        screen.see("ready live").await;
        screen.keys("7");
        screen.see("Loading…").await;

        answer_with(&env, "/jobs", || Fault::json(200, &json!([])));
        screen.keys("<Ctrl-R>");
        screen.see("There are no records").await;

        answer_with(&env, "/jobs", || {
            let markup_and_controls = "[RED] **x**\x1b[2J\u{202e}";
            Fault::json(200, &json!([{"id": markup_and_controls}]))
        });
        screen.keys("<Ctrl-R>");
        screen.see("[RED] **x**").await;

        answer_with(&env, "/jobs", || Fault::problem(503, "DOWN"));
        screen.keys("<Ctrl-R>");
        screen.see("Jobs · 1 (stale)").await;
        assert!(screen.text().contains("[2J"));
        assert!(screen.text().contains("503 DOWN"));
    })
    .await;
}
