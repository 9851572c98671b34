use std::fs;

use serde_json::json;

use crate::{fault_proxy::Fault, operator::Operator};

#[tokio::test]
async fn jobs_commands_and_operations() {
    let me = Operator::new().await;
    let failed = me.records("jobs list --status failed").await;
    assert!(!failed.is_empty() && failed.iter().all(|job| job["status"] == "failed"));
    me.expect(
        &format!("jobs show {}", failed[0]["id"].as_str().unwrap()),
        0,
        "started_at",
    )
    .await;
    me.expect("command", 0, "folder days").await;
    me.expect("command rescan dys=2 --reason r", 2, "has no parameter dys")
        .await;
    me.expect(
        "command rescan days=99 --reason r",
        2,
        "days: must be at most 30",
    )
    .await;
    me.expect("command pause --reason r --read-only", 1, "read-only")
        .await;
    assert!(me.tap.writes().is_empty());
    assert_eq!(
        me.records("command rescan days=2 --reason r --wait")
            .await
            .pop()
            .unwrap()["status"],
        "succeeded"
    );
    assert_eq!(me.records("ledger list").await[0]["subject"], "rescan");
    me.tap.inject(|seen| {
        seen.path
            .starts_with("/operations")
            .then(|| Fault::json(200, &json!({"status": "failed"})))
    });
    me.expect("command pause --reason r --wait", 1, "ended as failed")
        .await;
    assert_eq!(
        me.records("operation")
            .await
            .iter()
            .map(|one| one["status"].clone())
            .collect::<Vec<_>>(),
        ["failed", "succeeded"]
    );
}

#[tokio::test]
async fn an_export_overwrites_nothing_unasked_and_a_cut_or_oversized_one_leaves_no_file() {
    let me = Operator::new().await;
    fs::create_dir(me.path("out")).unwrap();
    fs::write(me.path("out/a.csv"), "mine").unwrap();
    me.expect("ledger export -o out/a.csv", 1, "exists").await;
    me.expect(
        "views export senders --filter state=new -o out/a.csv --force",
        0,
        "Saved",
    )
    .await;
    for (length, said) in [("40000000", "limit of 32 MB"), ("9", "")] {
        me.tap.inject(move |seen| {
            seen.path.ends_with("/export").then(|| {
                Fault::Reply(
                    200,
                    vec![("content-length", length.into())],
                    vec![b"half".into()],
                    length != "9",
                )
            })
        });
        me.expect("ledger export -o out/b.csv", 1, said).await;
    }
    assert_eq!(
        (
            fs::read_dir(me.path("out")).unwrap().count(),
            fs::read_to_string(me.path("out/a.csv"))
                .unwrap()
                .lines()
                .count()
        ),
        (1, 4)
    );
}

#[tokio::test]
async fn views_and_the_binding() {
    let me = Operator::new().await;
    assert_eq!(
        me.records("views data senders --filter state=new --filter state=blocked")
            .await
            .len(),
        4
    );
    me.expect(
        "views data senders --filter stat=new",
        2,
        "Declared: state, address",
    )
    .await;
    me.expect(
        "views act senders trust --record s-4 --reason r --expected-version 7",
        3,
        "version 1",
    )
    .await;
    me.expect(
        "views act senders block days=3 --record s-4 --reason r",
        0,
        "Done",
    )
    .await;
    assert_eq!(me.records("views show senders s-4").await[0]["days"], 3);

    let set = me
        .run_with(
            "llm-binding set --base-url https://g.example/v1 --model m",
            "hunter-Zq9\n",
        )
        .await;
    assert!(
        set.code == 0 && me.tap.writes().pop().unwrap().json()["api_key"] == "hunter-Zq9",
        "{set:?}"
    );
    me.tap.inject(|seen| {
        (seen.path == "/llm-binding")
            .then(|| Fault::json(200, &json!({"model": "m", "api_key": "hunter-Zq9"})))
    });
    assert_eq!(
        me.records("llm-binding get").await,
        [json!({"model": "m", "api_key": "********"})]
    );
    me.tap.inject(|_| None);
    me.expect("llm-binding delete", 2, "--yes").await;
    me.expect("llm-binding delete --yes", 0, "no model binding now")
        .await;
    me.expect("doctor", 0, "Only a write").await;
}

#[tokio::test]
async fn a_page_is_no_export_a_wrapped_record_is_not_acted_on_and_a_quoted_password_is_hidden() {
    let me = Operator::new().await;
    me.tap.inject(|seen| match seen.path.as_str() {
        "/ledger/export" => Some(Fault::Reply(
            200,
            vec![("content-type", "text/html".into())],
            vec![b"<p>".into()],
            false,
        )),
        "/ui/views/senders/records/s-4" => Some(Fault::json(
            200,
            &json!({"data": {"id": "s-4", "version": 1}}),
        )),
        "/operations/op-9" => Some(Fault::json(
            200,
            &json!({"status": "error", "why": "no login at imap://bob:hunter@mx"}),
        )),
        _ => None,
    });
    me.expect("ledger export -o a.csv", 1, "not the file").await;
    me.expect(
        "views act senders trust --record s-4 --reason r",
        1,
        "record_id",
    )
    .await;
    me.expect("operation op-9 --wait", 1, "imap://bob:********@mx")
        .await;
    assert!(me.tap.writes().is_empty());
}
