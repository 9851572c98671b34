//! Tests of what the tools let a model read and propose.

use serde_json::{Value, json};

use super::{Tools, size_limit::MAX_ANSWER_BYTES};
use crate::{
    testing::{TestEnv, fault_proxy::Fault, langgraph::LangGraphEnv},
    workflows::chat::Toolbox,
};

/// The tools of a console with the agents mail and billing, and this `share_agent_data`.
fn tools_sharing(env: &TestEnv, shared: &str) -> Tools {
    let url = &env.billing.url;
    let config = format!(
        "share_agent_data = {shared}\n[agents.billing]\nurl = '{url}'\ntoken_file = 'billing'"
    );

    Tools::for_chat(&env.with_eva(&config))
}

/// The tools of a console whose only agent is mail, which is shared.
pub(super) fn mail_tools(env: &TestEnv) -> Tools {
    Tools::for_chat(&env.with_eva("share_agent_data = true"))
}

pub(super) async fn answer_of(tools: &Tools, name: &str, input: Value) -> String {
    let (answer, _card) = tools.call(name, &input).await.unwrap();

    answer
}

pub(super) async fn error_of(tools: &Tools, name: &str, input: Value) -> String {
    tools.call(name, &input).await.unwrap_err().message
}

#[track_caller]
pub(super) fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected} is not in: {text}");
}

/// Every secret in these tests starts with "hunter".
#[track_caller]
pub(super) fn assert_safe_to_send(env: &TestEnv, answer: &str) {
    assert!(!answer.contains("hunter"), "{answer}");
    assert!(!answer.contains(&env.mail_agent().token), "{answer}");
    assert!(answer.len() <= MAX_ANSWER_BYTES);
    assert!(serde_json::from_str::<Value>(answer).is_ok(), "{answer}");
}

#[tokio::test]
async fn with_no_shared_agent_the_tools_only_show_cards() {
    let env = TestEnv::new().await;

    let specs = tools_sharing(&env, "false").specs();

    let names: Vec<_> = specs.iter().map(|spec| spec.name).collect();
    assert_eq!(
        names,
        ["ask_question", "show_plan", "show_validation", "show_table"]
    );
}

#[tokio::test]
async fn only_a_shared_agent_can_be_read() {
    let env = TestEnv::new().await;
    let tools = tools_sharing(&env, "['billing']");

    let error = error_of(&tools, "list_cases", json!({"agent": "mail"})).await;
    assert_eq!(error, "agent: give one of billing");

    let answer = answer_of(&tools, "list_cases", Value::Null).await;
    assert_contains(&answer, "B-308");
    assert!(env.mail.requests().is_empty());
}

#[tokio::test]
async fn the_agent_must_be_named_when_several_are_shared() {
    let env = TestEnv::new().await;
    let tools = tools_sharing(&env, "true");

    let error = error_of(&tools, "agent_status", json!({})).await;
    assert_contains(&error, "one of mail, billing");

    let specs = tools.specs();
    let get_case = specs.iter().find(|spec| spec.name == "get_case").unwrap();
    assert_eq!(get_case.schema["required"], json!(["id", "agent"]));
}

#[tokio::test]
async fn an_input_of_the_wrong_type_is_refused_with_its_field() {
    let env = TestEnv::new().await;

    let error = error_of(&mail_tools(&env), "list_cases", json!({"limit": "ten"})).await;

    assert_contains(&error, "limit: invalid type");
}

#[tokio::test]
async fn the_settings_are_given_without_their_secrets() {
    let env = TestEnv::new().await;
    let settings = json!({
        "version": 1,
        "values": {
            "imap": {"host": "mx", "password": "hunter-1"},
            "tokens": ["hunter-2"],
            "dsn": "postgres://u:hunter-3@h/db",
            "headers": {"Authorization": "Bearer hunter-4"},
        },
    });
    env.mail
        .inject(move |request| (request.path == "/settings").then(|| Fault::json(200, &settings)));

    let answer = answer_of(&mail_tools(&env), "get_settings", json!({})).await;

    assert_contains(&answer, "\"mx\"");
    assert_safe_to_send(&env, &answer);
}

#[tokio::test]
async fn the_status_is_given_without_a_password_or_the_token() {
    let env = TestEnv::new().await;
    let authorization = format!("Bearer {}", env.mail_agent().token);
    let status = json!({"echo": authorization, "db_password": "hunter-1"});
    env.mail
        .inject(move |request| (request.path == "/status").then(|| Fault::json(200, &status)));

    let answer = answer_of(&mail_tools(&env), "agent_status", json!({})).await;

    assert_contains(&answer, "mail-01");
    assert_safe_to_send(&env, &answer);
}

#[tokio::test]
async fn long_events_are_shortened_and_an_unmasked_one_is_withheld() {
    let env = TestEnv::new().await;
    let mut events = vec![json!({"message": "汉".repeat(5000)}); 99];
    events.push(json!({"message": "hunter-1", "pii_masked": false}));
    for event in &events {
        env.mail_agent().lock().emit(event, jiff::Timestamp::now());
    }

    let answer = answer_of(&mail_tools(&env), "recent_events", json!({"limit": 5000})).await;

    assert_contains(&answer, "\"withheld\":1");
    assert_safe_to_send(&env, &answer);
}

#[tokio::test]
async fn the_events_of_a_span_are_counted_without_the_withheld_ones() {
    let env = TestEnv::new().await;
    let tomorrow = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24);
    for is_masked in [true, true, false] {
        let event = json!({"type": "late", "pii_masked": is_masked});
        env.mail_agent().lock().emit(&event, tomorrow);
    }
    let input = json!({"since": tomorrow.strftime("%FT%H:00Z").to_string(), "count_by": "type"});

    let answer = answer_of(&mail_tools(&env), "recent_events", input).await;

    assert_contains(&answer, r#""counts":[{"value":"late","count":2}]"#);
}

#[tokio::test]
async fn a_count_on_a_langgraph_server_says_that_events_are_missing() {
    let server = LangGraphEnv::new().await;
    let tools = Tools::for_module(&server.console(""), &["graphs".to_owned()]);
    let input = json!({"since": "1h", "count_by": "type"});

    let answer = answer_of(&tools, "recent_events", input).await;

    assert_contains(&answer, "keeps only each thread's latest event");
}

fn replace(path: Value, value: Value) -> Value {
    json!({"op": "replace", "path": path, "value": value})
}

fn remove(path: Value) -> Value {
    json!({"op": "remove", "path": path})
}

/// Proposes each operation by itself, and expects an error that contains the words beside it.
async fn assert_refused(target: &str, operations: &[(Value, &str)]) {
    let env = TestEnv::new().await;
    let tools = mail_tools(&env);

    for (operation, expected) in operations {
        let input = json!({"target": target, "summary": "s", "ops": [operation]});
        let error = error_of(&tools, "propose_patch", input).await;

        assert_contains(&error, expected);
    }
    assert!(env.mail.writes().is_empty());
}

#[tokio::test]
async fn a_patch_that_touches_a_secret_is_refused() {
    let operations = [
        (
            replace(json!(["imap", "password"]), json!("********")),
            r#"["imap","password"]: this touches a secret"#,
        ),
        (remove(json!(["imap"])), "touches a secret"),
        (
            replace(json!(["more"]), json!({"token": "x"})),
            "touches a secret",
        ),
    ];

    assert_refused("settings", &operations).await;
}

#[tokio::test]
async fn an_invalid_patch_to_the_settings_is_refused_with_the_reason() {
    let operations = [
        (
            replace(json!(["poll_interval"]), json!(1)),
            "poll_interval: must be at least 5",
        ),
        (
            replace(json!(["account_id"]), json!(1)),
            "account_id: is read-only",
        ),
        (
            replace(json!(["mode"]), json!("review")),
            "these values already",
        ),
        (
            replace(json!("/mode"), json!("off")),
            "ops[0].path: invalid type",
        ),
    ];

    assert_refused("settings", &operations).await;
}

#[tokio::test]
async fn an_invalid_patch_to_a_case_is_refused_with_the_reason() {
    let operations = [
        (
            replace(json!(["seats"]), json!("14")),
            "seats: a field keeps its JSON type",
        ),
        (remove(json!(["seats"])), "cannot remove a field"),
        (
            replace(json!(["fields", "seats"]), json!(1)),
            "leave that segment out",
        ),
    ];

    assert_refused("case:M-1041", &operations).await;
}

#[tokio::test]
async fn a_patch_with_an_invalid_target_is_refused() {
    let operation = replace(json!(["seats"]), json!(1));

    assert_refused("case:..", &[(operation.clone(), "cannot be used as an id")]).await;
    assert_refused("spec", &[(operation, "target: write")]).await;
}
