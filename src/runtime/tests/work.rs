use super::*;
use crate::model::{agent::Feature, ids::AgentId};

fn count(env: &TestEnv, start: &str) -> usize {
    env.mail
        .log()
        .iter()
        .filter(|seen| seen.path.starts_with(start))
        .count()
}

#[tokio::test]
async fn jobs_lead_to_their_events_and_the_ledger_is_paged_as_it_is_scrolled_and_exported() {
    let env = TestEnv::new().await;
    drive(&env.services(""), (120, 36), async |screen| {
        screen.keys("7");
        screen.see("job-5233").await;
        screen.keys("tG<Enter>");
        screen.see("Jobs · failed · ").await;
        screen.keys("<Enter>");
        until(
            || "the job".into(),
            || (count(&env, "/jobs/job-") == 1).then_some(()),
        )
        .await;
        screen.keys("e");
        screen.see("only job job-").await;
        screen.keys("7l");
        screen.see("Ledger · 100+").await;
        assert_eq!(count(&env, "/ledger"), 1);
        screen.keys("G");
        screen.see("Ledger · 120 ").await;
        screen.keys("x");
        screen.see("downloads/ledger.csv").await;
    })
    .await;
    assert_eq!(
        std::fs::read_to_string(env.folder.path().join("state/downloads/ledger.csv"))
            .unwrap()
            .lines()
            .count(),
        121
    );
}

#[tokio::test]
async fn a_download_shows_its_progress_and_neither_a_cancel_nor_a_quit_leaves_a_file() {
    let env = TestEnv::new().await;
    let half = || {
        Fault::Reply(
            200,
            vec![("content-length", "4096".to_owned())],
            vec![vec![b'x'; 2048]],
            true,
        )
    };
    env.mail
        .inject(move |seen| seen.path.ends_with("/export").then(half));
    let files = || {
        std::fs::read_dir(env.folder.path().join("state/downloads"))
            .into_iter()
            .flatten()
            .count()
    };
    drive(&env.services(""), (120, 36), async |screen| {
        screen.see("ready live").await;
        screen.keys("7lx");
        screen.see("50% of 4 KB").await;
        screen.keys("<Esc>");
        until(|| "an empty folder".into(), || (files() == 0).then_some(())).await;
        screen.keys("x");
        until(
            || "a temporary file".into(),
            || (files() == 1).then_some(()),
        )
        .await;
    })
    .await;
    assert_eq!(files(), 0);
}

#[tokio::test]
async fn a_command_from_the_palette_takes_its_form_and_is_followed_after_a_restart() {
    let env = TestEnv::new().await;
    env.mail.inject(|seen| {
        seen.path
            .starts_with("/operations")
            .then(|| Fault::json(200, &json!({"status": "running"})))
    });
    drive(&env.services(""), (120, 36), async |screen| {
        screen.see("ready live").await;
        screen.keys(":rescan<Enter>j<Enter>99<Enter><Ctrl-S>");
        screen.see("must be at most 30").await;
        screen.keys("<Enter><Ctrl-U>7<Enter><Ctrl-S>missed letters<Enter>");
        screen.see("Done: start of command rescan").await;
        screen.keys("7ll");
        screen.see("… running").await;
    })
    .await;
    env.mail.inject(|_| None);
    drive(&env.services(""), (120, 36), async |screen| {
        screen
            .see("The command rescan on mail has ended: succeeded")
            .await
    })
    .await;
    let [write] = &env.mail.writes()[..] else {
        panic!("{:?}", env.mail.writes())
    };
    assert_eq!(
        write.json(),
        json!({"command": "rescan", "parameters": {"folder": "INBOX", "days": 7}, "actor": "eva:user/42", "reason": "missed letters"})
    );
}

#[tokio::test]
async fn the_binding_is_read_back_after_a_lost_reply_and_its_key_is_never_shown_or_stored() {
    let env = TestEnv::new().await;
    env.mail.fail_writes([Fault::LoseReply]);
    drive(&env.services(""), (120, 36), async |screen| {
        screen.keys("7h");
        screen.see("classifier-small").await;
        screen.keys("<Enter>j<Enter>-2<Enter>j<Enter>hunter-Zq9<Enter>yY<Ctrl-S><Enter>");
        screen.see("Set the model binding").await;
        screen.take_time_to_read().await;
        assert!(env.mail.writes().is_empty() && !screen.text().contains("hunter"));
        screen.keys("<Enter>");
        screen.see("model     classifier-small-2").await;
        screen.keys("d");
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("no model binding").await;
    })
    .await;
    let writes = env.mail.writes();
    assert_eq!(
        writes
            .iter()
            .map(|seen| seen.method.as_str())
            .collect::<Vec<_>>(),
        ["PUT", "DELETE"]
    );
    assert!(writes[0].json()["api_key"] == "hunter-Zq9" && !env.has_stored("hunter"));
}

#[tokio::test]
async fn a_view_is_filtered_by_the_agent_and_an_action_waits_for_a_change_to_be_read() {
    let env = TestEnv::new().await;
    drive(&env.both(), (120, 36), async |screen| {
        screen.keys("8");
        for text in [
            "Отправители · 7",
            "mail ● ready live",
            "billing ● ready live",
            "Cases 33 ",
        ] {
            screen.see(text).await;
        }
        screen.snapshot("views-120");
        screen.keys("f<Enter>j jj <Enter>");
        screen.see("State: new, blocked · 4").await;
        let theirs =
            json!({"record_id": "s-3", "expected_version": 1, "actor": "a", "reason": "r"});
        assert!(
            env.agent()
                .lock()
                .work
                .press("senders", "trust", &theirs)
                .is_ok()
        );
        screen.keys("aj<Enter><Ctrl-S>spam");
        screen.see("It has changed since you read it").await;
        screen.keys("<Enter><Enter>");
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("Done: block of record s-3 in senders").await;
        screen.keys("x");
        screen.see("senders.csv").await;
        screen.keys("q18]");
        screen.see("Payment queue · 4").await;
        screen.keys("[");
        screen.see("State: new, blocked").await;
    })
    .await;
    let [write] = &env.mail.writes()[..] else {
        panic!("{:?}", env.mail.writes())
    };
    assert_eq!(
        write.json(),
        json!({"record_id": "s-3", "input": {"days": 30}, "actor": "eva:user/42", "reason": "spam", "expected_version": 2})
    );
    assert_eq!(
        count(&env, "/ui/views/senders/export?state=new&state=blocked"),
        1
    );
}

#[tokio::test]
async fn the_manifest_is_fetched_conditionally_a_bad_view_hides_no_other_and_a_1_0_agent_is_not_asked()
 {
    let env = TestEnv::new().await;
    let services = env.services("");
    let agent = services.agents[AgentId::FIRST]
        .eacp(Feature::Views)
        .unwrap();
    let mut manifest = agent.manifest().await.unwrap();
    assert_eq!(
        agent.views(&manifest).await.unwrap(),
        agent.views(&manifest).await.unwrap()
    );
    let asked = env.mail.log().pop().unwrap();
    assert_eq!(
        (
            asked.header("if-none-match"),
            asked.header("x-eacp-ui-version")
        ),
        ("\"views-1\"", "1.1")
    );
    manifest.json["protocol_version"] = "1.0".into();
    assert!(agent.views(&manifest).await.unwrap_err().is_not_offered() && count(&env, "/ui") == 2);

    let views = json!({"views": [{"id": ".."}, {"id": "bad", "columns": 7}, {"id": "programs", "columns": [{"key": "name", "type": "hologram"}]}]});
    env.mail
        .inject(move |seen| (seen.path == "/ui/manifest").then(|| Fault::json(200, &views)));
    drive(&env.services(""), (80, 24), async |screen| {
        screen.keys("8");
        screen.see("Экология").await;
        screen.keys("h");
        screen.see("its columns are not a list").await;
    })
    .await;
}

#[tokio::test]
async fn a_list_says_when_it_is_loading_empty_or_stale_and_its_text_stays_text() {
    let env = TestEnv::new().await;
    let reply = |fault: fn() -> Fault| {
        env.mail
            .inject(move |seen| seen.path.starts_with("/jobs").then(fault))
    };
    reply(|| Fault::Hang);
    drive(&env.services(""), (80, 24), async |screen| {
        screen.see("ready live").await;
        screen.keys("7");
        screen.see("Loading…").await;
        let steps: [(fn() -> Fault, _); 3] = [
            (|| Fault::json(200, &json!([])), "There are no records"),
            (
                || Fault::json(200, &json!([{"id": "[RED] **x**\x1b[2J\u{202e}"}])),
                "[RED] **x**",
            ),
            (|| Fault::problem(503, "DOWN"), "Jobs · 1 (stale)"),
        ];
        for (fault, text) in steps {
            reply(fault);
            screen.keys("<Ctrl-R>");
            screen.see(text).await;
        }
        assert!(screen.text().contains("[2J") && screen.text().contains("503 DOWN"));
    })
    .await;
}
