//! The other spellings that the default dialect reads: of a page, a case, an event, the settings
//! and an operation.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    clients::{AgentBackend, eacp::work::OperationStage},
    model::{
        agent::Feature,
        case::ActionKind,
        ids::AgentId,
        list::{ListKind, Pager},
    },
    testing::{TestEnv, eacp_case, fault_proxy::Fault},
};

fn mail_agent(env: &TestEnv) -> Arc<dyn AgentBackend> {
    env.services("").agents[AgentId::FIRST].clone()
}

/// Answers the next requests with these bodies, in order. The manifest stays the demo's.
fn reply_with(env: &TestEnv, bodies: Vec<Value>) {
    let mut bodies = bodies.into_iter();

    env.mail.inject(move |request| {
        if request.path.ends_with("/manifest") {
            return None;
        }

        bodies.next().map(|body| Fault::json(200, &body))
    });
}

/// Answers with these settings, and with a schema that is wrapped in an object.
fn reply_with_settings(env: &TestEnv, settings: Value) {
    let schema = json!({"schema": {"properties": {"a": {"maximum": 0}}}});

    env.mail
        .inject(move |request| match request.path.rsplit('/').next() {
            Some("settings") => Some(Fault::json(200, &settings)),
            Some("schema") => Some(Fault::json(200, &schema)),
            _ => None,
        });
}

#[tokio::test]
async fn other_spellings_of_a_page_are_read() {
    let env = TestEnv::new().await;
    let agent = mail_agent(&env);

    for (items_key, next_key) in [
        ("data", "nextCursor"),
        ("results", "next"),
        ("cases", "total"),
    ] {
        let first_page = json!({items_key: [{"case_id": 1}], next_key: 2});
        let second_page = json!({items_key: [{"caseId": "2"}]});
        // A page that is found by its offset is followed by a second look at the page before.
        reply_with(&env, vec![first_page.clone(), second_page, first_page]);

        let listing = agent.cases(None).await.unwrap();

        assert_eq!(listing.cases.len(), 2, "{items_key}");
    }
}

#[test]
fn other_spellings_of_a_case_are_read() {
    let case = eacp_case(&json!({
        "id": 1,
        "state": "open",
        "summary": "S",
        "reasonCode": "R",
        "createdAt": 1_800_000_000,
        "candidates": [{"id": 1, "type": "k"}],
    }));

    assert!(case.status.is_some());
    assert!(case.created.is_some());
    assert!(case.offers(ActionKind::Resolve));
    assert_eq!(case.title, "S");
    assert_eq!(case.reason_code, "R");
}

#[tokio::test]
async fn other_spellings_of_an_event_are_read() {
    let env = TestEnv::new().await;
    let agent = mail_agent(&env);

    for (masked_key, time_key) in [
        ("masked", "timestamp"),
        ("redacted", "created_at"),
        ("pii_redacted", "timestamp"),
    ] {
        let event = json!({
            "seq": 7,
            masked_key: true,
            time_key: 1_800_000_000_000_u64,
            "event_type": "t",
            "level": "error",
        });
        reply_with(&env, vec![json!({"events": [event]})]);

        let page = agent.events_after(0).await.unwrap();

        let details = page.records[0].event().unwrap().details(agent.dialect());
        assert_eq!(page.last, Some(7));
        assert!(details.time.is_some());
        assert_eq!(details.kind, "t");
        assert_eq!(details.severity, "error");
    }
}

#[tokio::test]
async fn settings_are_read_with_a_revision_and_with_no_version_at_all() {
    let env = TestEnv::new().await;
    let agent = mail_agent(&env);

    for (body, version) in [
        (json!({"settings": {"a": 1}, "revision": 4}), Some(json!(4))),
        (json!({"a": 1}), None),
    ] {
        reply_with_settings(&env, body);

        let settings = agent.settings(None).await.unwrap();

        assert_eq!(settings.version, version);
        assert_eq!(settings.values, json!({"a": 1}));
        assert_eq!(settings.schema.root()["properties"]["a"]["maximum"], 0);
    }
}

#[tokio::test]
async fn other_words_for_the_end_of_an_operation_are_read() {
    let env = TestEnv::new().await;
    let agent = mail_agent(&env);
    let eacp = agent.eacp(Feature::Commands).unwrap();

    for (status, stage) in [
        ("completed", OperationStage::Succeeded),
        ("cancelled", OperationStage::Failed),
    ] {
        reply_with(&env, vec![json!({"status": status})]);

        let operation = eacp.operation("1").await.unwrap();

        assert_eq!(operation.stage, stage);
    }
}

#[tokio::test]
async fn a_page_of_jobs_may_be_named_after_them() {
    let env = TestEnv::new().await;
    let agent = mail_agent(&env);
    reply_with(&env, vec![json!({"jobs": [{"id": 1}]})]);

    let mut pager = Pager::new(ListKind::Jobs { status: None });
    let jobs = agent.next_page(&mut pager).await.unwrap();

    assert_eq!(jobs.len(), 1);
}
