use super::*;
use crate::testing::{TestEnv, fault_proxy::Fault};

async fn ask(tools: &Tools, name: &str, input: Value) -> String {
    tools.call(name, &input).await.map_or_else(
        |error| format!("error: {}", error.message),
        |(text, _)| text,
    )
}

#[tokio::test]
async fn only_shared_agents_can_be_read_and_one_must_be_named_when_there_are_several() {
    let rig = TestEnv::new().await;
    let sharing = |which: &str| {
        let billing = format!(
            "[agents.billing]\nurl = '{}'\ntoken_file = 'billing'",
            rig.billing.url
        );
        Tools::for_chat(&rig.with_eva(&format!("share_agent_data = {which}\n{billing}")))
    };
    let names: Vec<_> = sharing("false")
        .specs()
        .iter()
        .map(|spec| spec.name)
        .collect();
    assert_eq!(
        names,
        ["ask_question", "show_plan", "show_validation", "show_table"]
    );
    assert_eq!(
        ask(
            &sharing("['billing']"),
            "list_cases",
            json!({"agent": "mail"})
        )
        .await,
        "error: agent: give one of billing"
    );
    assert!(
        ask(&sharing("['billing']"), "list_cases", Value::Null)
            .await
            .contains("B-308")
            && rig.mail.log().is_empty()
    );
    let both = sharing("true");
    assert!(
        ask(&both, "agent_status", json!({}))
            .await
            .contains("one of mail, billing")
    );
    assert_eq!(
        both.specs()
            .iter()
            .find(|spec| spec.name == "get_case")
            .unwrap()
            .schema["required"],
        json!(["id", "agent"])
    );
    assert!(
        ask(&both, "list_cases", json!({"limit": "ten"}))
            .await
            .contains("limit: invalid type")
    );
}

#[tokio::test]
async fn no_answer_holds_a_secret_a_token_or_a_withheld_event_and_each_is_bounded() {
    let rig = TestEnv::new().await;
    let token = rig.agent().token.clone();
    let values = json!({
        "imap": {"host": "mx", "password": "hunter-1"}, "tokens": ["hunter-2"], "dsn": "postgres://u:hunter-5@h/db",
        "headers": {"Authorization": "Bearer hunter-6"},
    });
    let status = json!({"echo": format!("Bearer {token}"), "db_password": "hunter-3"});
    rig.mail.inject(move |seen| match seen.path.as_str() {
        "/settings" => Some(Fault::json(200, &json!({"version": 1, "values": values}))),
        "/status" => Some(Fault::json(200, &status)),
        _ => None,
    });
    for event in vec![json!({"message": "汉".repeat(5000)}); 99]
        .iter()
        .chain([&json!({"message": "hunter-4", "pii_masked": false})])
    {
        rig.agent().lock().emit(event, jiff::Timestamp::now());
    }
    let tools = Tools::for_chat(&rig.with_eva("share_agent_data = true"));
    for (name, input, holds) in [
        ("get_settings", json!({}), "\"mx\""),
        ("agent_status", json!({}), "mail-01"),
        ("recent_events", json!({"limit": 5000}), "\"withheld\":1"),
    ] {
        let answer = ask(&tools, name, input).await;
        assert!(
            answer.contains(holds) && !answer.contains("hunter") && !answer.contains(&token),
            "{answer}"
        );
        assert!(
            answer.len() <= tool::ANSWER_LIMIT && serde_json::from_str::<Value>(&answer).is_ok()
        );
    }
}

#[tokio::test]
async fn a_bad_proposal_names_its_path_and_makes_no_card() {
    let rig = TestEnv::new().await;
    let tools = Tools::for_chat(&rig.with_eva("share_agent_data = true"));
    let set = |path: Value, value: Value| json!({"op": "replace", "path": path, "value": value});
    for (target, op, fault) in [
        (
            "settings",
            set(json!(["poll_interval"]), json!(1)),
            "poll_interval: must be at least 5",
        ),
        (
            "settings",
            set(json!(["imap", "password"]), json!("********")),
            r#"["imap","password"]: this touches a secret"#,
        ),
        (
            "settings",
            json!({"op": "remove", "path": ["imap"]}),
            "touches a secret",
        ),
        (
            "settings",
            set(json!(["more"]), json!({"token": "x"})),
            "touches a secret",
        ),
        (
            "settings",
            set(json!(["account_id"]), json!(1)),
            "account_id: is read-only",
        ),
        (
            "settings",
            set(json!(["mode"]), json!("review")),
            "these values already",
        ),
        (
            "settings",
            set(json!("/mode"), json!("off")),
            "ops[0].path: invalid type",
        ),
        (
            "case:M-1041",
            set(json!(["seats"]), json!("14")),
            "seats: a field keeps its JSON type",
        ),
        (
            "case:M-1041",
            json!({"op": "remove", "path": ["seats"]}),
            "cannot remove a field",
        ),
        (
            "case:M-1041",
            set(json!(["fields", "seats"]), json!(1)),
            "leave that segment out",
        ),
        (
            "case:..",
            set(json!(["seats"]), json!(1)),
            "cannot be used as an id",
        ),
        ("spec", set(json!(["a"]), json!(1)), "target: write"),
    ] {
        let answer = ask(
            &tools,
            "propose_patch",
            json!({"target": target, "summary": "s", "ops": [op]}),
        )
        .await;
        assert!(
            answer.starts_with("error: ") && answer.contains(fault),
            "{answer}"
        );
    }
    assert!(rig.mail.writes().is_empty());
}
