use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::{
    fault_proxy::{Fault, until},
    operator::Operator,
};

const RESOLVE: &str = "cases resolve M-1041 --expected-version 1 --reason ok";

#[tokio::test]
async fn every_case_action_works_and_a_correction_keeps_types() {
    let me = Operator::new().await;
    fs::write(me.path("скан.txt"), "new document").unwrap();
    let steps = [
        "correct M-1041 seats=14 postcode=00999",
        "select M-1041 --kind program --candidate p-12",
        "replace M-1041 --file скан.txt",
        "resume M-1041",
    ];
    for (version, step) in (1..).zip(steps) {
        assert_eq!(
            me.records(&format!(
                "cases {step} --expected-version {version} --reason ok"
            ))
            .await[0]["version"],
            version + 1
        );
    }
    assert_eq!(
        me.tap.writes()[0].json()["fields"],
        json!({"seats": 14, "postcode": "00999"})
    );
    assert_eq!(
        me.records("cases list --status resumed").await[0]["selected"],
        json!({"program": "p-12"})
    );
    me.expect("cases source M-1041 -o -", 0, "new document")
        .await;
    me.expect("cases source M-1042 -o скан.txt", 1, "exists")
        .await;
    assert_eq!(
        (
            me.records("cases list").await.len(),
            me.records("outbox list --all").await.len()
        ),
        (16, 4)
    );
}

#[tokio::test]
async fn each_failure_has_its_exit_code_and_sends_nothing() {
    let mut me = Operator::new().await;
    me.expect(&format!("--read-only {RESOLVE}"), 1, "read-only")
        .await;
    me.expect("cases resolve M-1041 --expected-version 1", 2, "--reason")
        .await;
    me.expect(
        "cases correct M-1041 seats=1,000 --expected-version 1 --reason ok",
        2,
        "ambiguous",
    )
    .await;
    me.expect(
        "cases correct M-1041 seat=1 --expected-version 1 --reason ok",
        2,
        "has no field seat",
    )
    .await;
    me.expect(
        &format!("status --agent-url {}?x=1", me.tap.url),
        2,
        "no query",
    )
    .await;
    me.expect(
        "cases resolve M-1041 --expected-version 9 --reason ok",
        3,
        "at version 1",
    )
    .await;
    me.token = "rotated".into();
    me.expect(RESOLVE, 4, "UNAUTHORIZED").await;
    me.configure(&format!("[agents.second]\nurl = '{}'", me.tap.url));
    me.expect(RESOLVE, 2, "--agent").await;
    me.configure("read_onyl = true");
    me.expect("status", 2, "line 4, key agents.mail.read_onyl")
        .await;
    assert!(me.tap.writes().is_empty());
}

#[tokio::test]
async fn a_write_survives_a_kill_and_its_lock_does_not() {
    let me = Operator::new().await;
    me.tap.fail_writes([
        Fault::Hang,
        Fault::LoseReply,
        Fault::problem(409, "VERSION_CONFLICT"),
    ]);
    let mut sender = me.start(RESOLVE);
    until(|| "the write".into(), || me.tap.writes().pop()).await;
    assert_eq!(me.records("outbox list").await[0]["state"], "being sent");
    sender.kill().await.unwrap();
    assert_eq!(me.records("outbox show 1").await[0]["body"]["reason"], "ok");
    me.expect("outbox retry", 5, "is now at version 2, resolved")
        .await;
    me.expect(RESOLVE, 5, "warning: write 1").await;
    me.expect("outbox retry", 0, "Write 1 is done").await;
    me.expect("outbox retry", 0, "nothing to retry").await;
    let writes = me.tap.writes();
    assert!(
        writes.len() == 4
            && writes
                .iter()
                .all(|seen| seen.key() == writes[0].key() && seen.body == writes[0].body)
    );
}

#[tokio::test]
async fn login_tries_the_token_survives_a_dead_bus_and_keeps_it_for_its_own_host() {
    let me = Operator::new().await;
    let _dead_bus = std::os::unix::net::UnixListener::bind(me.path("bus")).unwrap();
    me.configure("");
    assert_eq!(
        me.run_with("login mail --store file", "wrong\n").await.code,
        4
    );
    let login = me
        .run_with("login mail --store file", &format!("{}\n", me.token))
        .await;
    assert!(
        login.code == 0
            && login.stdout.contains("It lasts until")
            && !login.stdout.contains(&me.token),
        "{login:?}"
    );
    let stored = fs::read_dir(me.path(".local/state/eva-console/tokens"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(
        stored.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    fs::remove_file(me.path("bus")).unwrap();
    me.expect("status", 0, "Обработка почты").await;
    me.expect(
        "status --agent mail --agent-url http://127.0.0.1:1",
        2,
        "no token",
    )
    .await;
    me.expect("logout mail", 0, "Removed").await;
    me.expect("status", 2, "eva-console login mail").await;
}

#[tokio::test]
async fn a_token_comes_from_a_command_or_from_a_file_that_is_private() {
    let me = Operator::new().await;
    me.configure(r#"token_command = 'printf "%s\nuser: me\n" "$TOKEN"'"#);
    assert_eq!(me.records("status").await[0]["status"]["state"], "running");
    me.configure("token_file = '~/token'");
    fs::write(me.path("token"), &me.token).unwrap();
    for (mode, code, said) in [(0o644, 2, "chmod 600"), (0o600, 0, "ready")] {
        fs::set_permissions(me.path("token"), fs::Permissions::from_mode(mode)).unwrap();
        me.expect("status", code, said).await;
    }
    assert!(
        me.tap
            .log()
            .iter()
            .all(|seen| seen.header("accept") == "application/json")
    );
}

#[tokio::test]
async fn events_are_printed_filtered_safe_and_only_when_masked() {
    let me = Operator::new().await;
    let numbers = async |arguments| {
        me.records(arguments)
            .await
            .iter()
            .map(|event| event["sequence"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    let all = numbers("events --after 0").await;
    assert!(all.len() > 100 && all.iter().copied().eq(1..=all.len() as u64));
    assert_eq!(numbers("events --last 3").await, all[all.len() - 3..]);
    assert_eq!(numbers("events --follow --after 7 --count 2").await, [8, 9]);
    assert_eq!(
        numbers("events --after 0 --filter ТАЙМАУТ").await,
        numbers("events --after 0 --filter severity:error").await
    );

    let page = json!({"items": [{"seq": 1, "message": "passport"}, {"seq": 2, "masked": true, "message": "a\u{1b}[2J\u{9b}b"}], "next": null});
    me.tap.inject(move |seen| {
        seen.path
            .starts_with("/events")
            .then(|| Fault::json(200, &page))
    });
    for arguments in ["events", "events --json"] {
        let ended = me.expect(arguments, 0, "1 withheld").await;
        assert!(
            ended.stderr.contains("event_masked")
                && !ended.stdout.contains("passport")
                && !ended.stdout.contains(['\x1b', '\u{9b}'])
        );
    }
}

#[tokio::test]
async fn a_closed_pipe_ends_a_quiet_follow_quietly() {
    let me = Operator::new().await;
    let mut follower = me.start("events --follow --last 0");
    drop(follower.stdout.take());
    let ended = follower.wait_with_output().await.unwrap();
    assert!(
        ended.status.success() && ended.stderr.is_empty(),
        "{ended:?}"
    );
}

#[tokio::test]
async fn what_get_prints_goes_back_to_check_and_apply_however_it_was_saved() {
    let me = Operator::new().await;
    let mut got = me.records("settings get").await.remove(0);
    fs::write(
        me.path("s.json"),
        format!("\u{feff}{got:#}\n").replace('\n', "\r\n"),
    )
    .unwrap();
    me.expect("settings check s.json", 0, "is valid").await;
    me.expect("settings apply s.json --reason same", 0, "nothing was sent")
        .await;
    got["values"]["poll_interval"] = 90.into();
    fs::write(me.path("s.json"), got.to_string()).unwrap();
    me.expect(
        "settings apply s.json --dry-run",
        0,
        "poll_interval: 60 → 90",
    )
    .await;
    assert!(me.tap.writes().is_empty());
    me.expect(
        "settings apply s.json --reason slower",
        0,
        "now at version 2",
    )
    .await;
    assert_eq!(
        me.tap.writes()[0].json()["values"],
        json!({"poll_interval": 90})
    );
    me.expect("settings set poll_interval=30 --reason faster", 0, "")
        .await;
    me.expect(
        "settings apply s.json --reason stale",
        3,
        "version 3, not 1",
    )
    .await;
    assert_eq!(me.records("settings history").await[1]["reason"], "slower");
    for (text, said) in [
        (
            r#"{"poll_interval": 1}"#,
            "poll_interval: must be at least 5",
        ),
        (r#"{"a": 1, "a": 2}"#, "given twice"),
        ("{", "line 1"),
    ] {
        fs::write(me.path("s.json"), text).unwrap();
        me.expect("settings check s.json", 1, said).await;
    }
}

#[tokio::test]
async fn set_takes_types_from_the_schema_and_a_secret_only_from_standard_input() {
    let me = Operator::new().await;
    me.expect(
        "settings set imap.password=hunter-Zq9 --reason ok",
        2,
        "never taken from an argument",
    )
    .await;
    me.expect(
        r#"settings set imap:={"password":"hunter-Zq9"} --reason ok"#,
        2,
        "never taken from an argument",
    )
    .await;
    me.expect(
        "settings set imap.hots=x --reason ok",
        2,
        "neither in the settings nor",
    )
    .await;
    me.expect("settings set account_id=1 --reason ok", 1, "read-only")
        .await;
    let ended = me
        .run_with(
            "settings set signature=007 /imap/port=143 threshold=0,5 imap.password=- --reason ok",
            "hunter-Zq9\n",
        )
        .await;
    assert!(
        ended.code == 0 && !format!("{ended:?}").contains("hunter"),
        "{ended:?}"
    );
    let wanted = json!({"signature": "007", "threshold": 0.5, "imap": {"port": 143, "password": "hunter-Zq9"}});
    assert_eq!(
        me.tap
            .writes()
            .iter()
            .map(|seen| seen.json()["values"].clone())
            .collect::<Vec<_>>(),
        [wanted]
    );
    me.tap.fail_writes([Fault::json(200, &json!({}))]);
    me.expect(
        "settings set poll_interval=30 --reason ok",
        1,
        "poll_interval is 60, not 30",
    )
    .await;
}

#[tokio::test]
async fn chat_streams_a_turn_as_safe_text_and_exits_1_when_it_is_incomplete() {
    let me = Operator::new().await;
    me.configure(&format!(
        "token_env = 'TOKEN'\n{}\nshare_agent_data = true",
        me.eva_table()
    ));
    me.expect("chat why", 0, "threshold: 0.8 → 0.72").await;
    let records = me.records("chat plan --chat 1 --effort high").await;
    assert!(
        records
            .iter()
            .any(|record| record["card"]["kind"] == "question")
            && records.last().unwrap()["type"] == "done"
    );
    assert_eq!(
        me.records("chat --list").await,
        [serde_json::json!({"id": 1.to_string(), "title": "why"})]
    );
    me.expect("chat hello --chat 7", 1, "there is no chat 7")
        .await;

    me.eva.inject(|seen| match seen.path.rsplit('/').next()? {
        "turns" => Some(Fault::events(
            [r#"{"type": "text_delta", "text": "a\u001b[2J\n\tb"}"#],
            false,
        )),
        "stream" => Some(Fault::problem(404, "NONE")),
        _ => None,
    });
    assert_eq!(
        me.expect("chat hello", 1, "incomplete").await.stdout,
        "a\u{fffd}[2J\n\tb\n"
    );
    assert!(me.tap.writes().is_empty());
}

#[tokio::test]
async fn the_log_holds_no_token_and_no_body_and_the_manual_covers_every_command() {
    let me = Operator::new().await;
    me.expect("events --log-file log", 0, "Письмо").await;
    me.expect(
        "cases resolve M-1041 --expected-version 1 --reason private --log-file log",
        0,
        "Done",
    )
    .await;
    let log = std::fs::read_to_string(me.path("log")).unwrap();
    assert!(
        log.contains("path=\"/events\" outcome=\"200\"") && log.contains("state=\"done\""),
        "{log}"
    );
    assert!(
        log.is_ascii() && !log.contains(&me.token) && !log.contains("private"),
        "{log}"
    );
    me.expect("--version", 0, env!("CARGO_PKG_VERSION")).await;
    me.expect("completions zsh", 0, "llm-binding").await;
    me.expect("man", 0, "eva-console views act").await;
}
