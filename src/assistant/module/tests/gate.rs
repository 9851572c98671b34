//! The gate's decisions: by a rule, by the operator, and by default.

use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

use super::{FakeKernel, TestModule};
use crate::{
    assistant::module::gate::{Approval, Decision},
    config::module::Rule,
};

const RULES: &str = "
[[module.rules]]
stage = 'tool.call'
match = { name = 'shell', input.argv = { regex = '^rm$' } }
decision = 'cancel'
reason = 'not rm'

[[module.rules]]
stage = 'tool.call'
match = { name = ['shell', 'python'] }
decision = 'ask'

[[module.rules]]
stage = 'message.out'
match = { chat = 7 }
decision = 'continue'

[[module.rules]]
stage = 'message.out'
decision = 'patch'
patch = { options.silent = true }";

/// Serves [`RULES`], with a deadline that no test reaches.
async fn serve_rules() -> TestModule {
    TestModule::serve(&format!("deadline_seconds = 900{RULES}")).await
}

async fn ask_gate(kernel: &mut FakeKernel, stage: &str, payload: Value) -> Value {
    let params = json!({"stage": stage, "payload": payload});

    kernel.request("middleware/handle", params).await
}

/// Sends a request that matches the "ask" rule, and returns the id of its approval.
async fn request_approval(
    kernel: &mut FakeKernel,
    approvals: &mut watch::Receiver<Vec<Approval>>,
) -> Uuid {
    let params = json!({"stage": "tool.call", "payload": {"name": "shell"}});
    kernel.send("middleware/handle", params).await;

    let waiting = approvals.wait_for(|waiting| waiting.len() == 1).await;
    waiting.unwrap()[0].id
}

/// The recorded decisions, oldest first.
async fn history(module: &TestModule) -> Vec<String> {
    let rows = module.services.outbox.list(10).await.unwrap();

    rows.iter()
        .map(|row| format!("{} of {}", row.entry.write.action, row.entry.write.target))
        .collect()
}

#[track_caller]
fn assert_reason_contains(reply: &Value, expected: &str) {
    let reason = reply["reason"].as_str().unwrap();

    assert!(reason.contains(expected), "{reason}");
}

#[tokio::test]
async fn the_handshake_lists_the_stages_that_have_rules() {
    let module = serve_rules().await;

    let kernel = module.connect().await;

    assert_eq!(
        kernel.handshake["_meta"]["dev.eva/middleware"],
        json!({"stages": ["tool.call", "message.out"]})
    );
}

#[tokio::test]
async fn with_no_rules_the_module_is_not_middleware() {
    let module = TestModule::serve("").await;

    let kernel = module.connect().await;

    assert_eq!(kernel.handshake["_meta"]["dev.eva/middleware"], Value::Null);
}

#[tokio::test]
async fn the_first_rule_that_matches_decides_and_is_recorded() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;

    let removal = json!({"name": "shell", "input": {"argv": ["sudo", "rm"]}});
    let reply = ask_gate(&mut kernel, "tool.call", removal).await;
    assert_eq!(reply, json!({"decision": "cancel", "reason": "not rm"}));

    let reply = ask_gate(&mut kernel, "message.out", json!({"chat": 7})).await;
    assert_eq!(reply, json!({"decision": "continue"}));

    assert_eq!(
        history(&module).await,
        ["denial of tool.call shell", "allowing of message.out"]
    );
}

#[tokio::test]
async fn a_step_that_matches_no_rule_continues_and_is_not_recorded() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;

    let reply = ask_gate(&mut kernel, "tool.call", json!({"name": "shellfish"})).await;
    assert_eq!(reply, json!({"decision": "continue"}));

    let reply = ask_gate(&mut kernel, "memory.save", json!({})).await;
    assert_eq!(reply, json!({"decision": "continue"}));

    assert!(history(&module).await.is_empty());
}

#[tokio::test]
async fn a_patch_is_merged_into_the_payload_which_is_not_stored() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;

    let payload = json!({"text": "private", "options": {"a": 1}});
    let reply = ask_gate(&mut kernel, "message.out", payload).await;

    let patched = json!({"text": "private", "options": {"a": 1, "silent": true}});
    assert_eq!(reply, json!({"decision": "patch", "payload": patched}));
    assert_eq!(history(&module).await, ["patch of message.out"]);
    assert!(!module.env.has_stored("private"));
}

#[tokio::test]
async fn with_no_screen_an_ask_rule_gives_the_default_at_once() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;

    let reply = ask_gate(&mut kernel, "tool.call", json!({"name": "python"})).await;

    assert_eq!(reply["decision"], "cancel");
    assert_eq!(history(&module).await, ["denial of tool.call python"]);
}

#[tokio::test]
async fn only_the_first_decision_of_the_operator_counts() {
    let module = serve_rules().await;
    let gate = &module.server.gate;
    let mut approvals = gate.watch();
    let mut kernel = module.connect().await;
    let id = request_approval(&mut kernel, &mut approvals).await;

    let denial = Decision::Cancel {
        reason: "late".into(),
    };
    assert!(gate.decide(id, Decision::Continue));
    assert!(!gate.decide(id, denial));

    assert_eq!(kernel.next_result().await, json!({"decision": "continue"}));
}

#[tokio::test]
async fn a_waiting_approval_does_not_delay_other_requests() {
    let module = serve_rules().await;
    let mut approvals = module.server.gate.watch();
    let mut kernel = module.connect().await;
    request_approval(&mut kernel, &mut approvals).await;

    let reply = ask_gate(&mut kernel, "message.out", json!({"chat": 7})).await;

    assert_eq!(reply["decision"], "continue");
}

#[tokio::test]
async fn an_approval_ends_with_its_connection_and_the_kernel_can_reconnect() {
    let module = serve_rules().await;
    let mut approvals = module.server.gate.watch();
    let mut kernel = module.connect().await;
    let first_id = request_approval(&mut kernel, &mut approvals).await;

    drop(kernel);
    approvals.wait_for(Vec::is_empty).await.unwrap();

    let mut kernel = module.connect().await;
    let second_id = request_approval(&mut kernel, &mut approvals).await;
    assert_ne!(second_id, first_id);
}

#[tokio::test]
async fn an_approval_gets_the_default_when_the_console_ends() {
    let module = serve_rules().await;
    let mut approvals = module.server.gate.watch();
    let mut kernel = module.connect().await;
    request_approval(&mut kernel, &mut approvals).await;

    drop(approvals);

    assert_reason_contains(&kernel.next_result().await, "the console ended");
}

#[tokio::test]
async fn an_approval_gets_the_configured_default_at_its_deadline() {
    for (setting, expected) in [("", "cancel"), ("unanswered = 'continue'", "continue")] {
        let module = TestModule::serve(&format!("deadline_seconds = 0.05\n{setting}{RULES}")).await;
        let approvals = module.server.gate.watch();
        let mut kernel = module.connect().await;

        let reply = ask_gate(&mut kernel, "tool.call", json!({"name": "shell"})).await;

        assert_eq!(reply["decision"], expected);
        assert!(approvals.has_changed().unwrap(), "it was never shown");
        assert!(approvals.borrow().is_empty());
    }
}

#[tokio::test]
async fn an_unreadable_request_gets_the_default_and_not_silence() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;

    let half_an_emoji = r#""\ud83d""#;
    let too_deep = "[".repeat(200) + &"]".repeat(200);
    let too_long = format!("\"{}\"", "x".repeat(17 * 1024 * 1024));

    for bad_value in [half_an_emoji, "NaN", &too_deep, &too_long] {
        let payload = format!(r#"{{"id": 1, "a": {bad_value}}}"#);
        let params = format!(r#"{{"stage": "tool.call", "payload": {payload}}}"#);
        let fields = format!(r#""method": "middleware/handle", "params": {params}"#);
        let id_first = format!(r#"{{"jsonrpc": "2.0", "id": 7, {fields}}}"#);
        let id_last = format!(r#"{{{fields}, "id": "a-8", "jsonrpc": "2.0"}}"#);

        // A line that is not a request at all gets no reply, and does no harm.
        kernel.send_line("junk").await;

        for request in [id_first, id_last] {
            kernel.send_line(&request).await;
            assert_reason_contains(&kernel.next_result().await, "could not be read");
        }
    }
}

#[test]
fn a_rule_with_an_invalid_pattern_is_refused() {
    for (pattern, expected) in [
        ("{ a = [] }", "empty list"),
        ("{ a = { regex = 'x', flags = 'i' } }", "stands alone"),
        ("{ a = { regexp = 'x' } }", "stands alone"),
    ] {
        let rule = format!("stage = 'tool.call'\ndecision = 'ask'\nmatch = {pattern}");

        let error = toml::from_str::<Rule>(&rule).unwrap_err();

        assert!(error.message().contains(expected), "{error}");
    }
}

#[tokio::test]
async fn allowing_a_tool_lets_its_waiting_call_go_ahead() {
    let module = serve_rules().await;
    let mut approvals = module.server.gate.watch();
    let mut kernel = module.connect().await;
    request_approval(&mut kernel, &mut approvals).await;

    module.server.gate.allow_tool("shell").await;

    assert_eq!(kernel.next_result().await, json!({"decision": "continue"}));
}

#[tokio::test]
async fn an_allowed_tool_lets_no_other_tool_through() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;
    module.server.gate.allow_tool("shell").await;

    let reply = ask_gate(&mut kernel, "tool.call", json!({"name": "python"})).await;

    assert_eq!(reply["decision"], "cancel");
}

#[tokio::test]
async fn a_rule_that_denies_still_applies_to_an_allowed_tool() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;
    module.server.gate.allow_tool("shell").await;

    let removal = json!({"name": "shell", "input": {"argv": ["rm"]}});
    let reply = ask_gate(&mut kernel, "tool.call", removal).await;

    assert_reason_contains(&reply, "not rm");
}

#[tokio::test]
async fn a_tool_is_allowed_until_it_is_revoked_and_every_step_is_recorded() {
    let module = serve_rules().await;
    let mut kernel = module.connect().await;

    module.server.gate.allow_tool("shell").await;
    ask_gate(&mut kernel, "tool.call", json!({"name": "shell"})).await;
    module.server.gate.revoke_tool("shell").await;
    ask_gate(&mut kernel, "tool.call", json!({"name": "shell"})).await;

    assert_eq!(
        history(&module).await,
        [
            "permission of tool.call shell",
            "allowing of tool.call shell",
            "revocation of tool.call shell",
            "denial of tool.call shell",
        ]
    );
}
