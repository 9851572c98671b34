//! The three conventions for approving tool calls, each in Python's spelling and in JavaScript's.

use serde_json::{Value, json};

use crate::{
    clients::langgraph::{approval::Approval, wire::Interrupt},
    model::approval::{DecisionKind, ToolDecision},
};

const REASON: &str = "Checked by phone";

pub fn middleware() -> Value {
    json!({
        "action_requests": [
            {
                "name": "send_email",
                "args": {"to": "ada@example.com"},
                "description": "Sends **mail**",
            },
            {"name": "pay", "args": {"amount": 5}},
        ],
        "review_configs": [
            {"action_name": "pay", "allowed_decisions": ["approve", "reject"]},
            {
                "action_name": "send_email",
                "allowed_decisions": ["approve", "edit", "reject", "respond"],
            },
        ],
    })
}

fn camel_case_middleware() -> Value {
    json!({
        "actionRequests": [{"name": "send_email", "args": {"to": "ada@example.com"}}],
        "reviewConfigs": [{
            "actionName": "send_email",
            "allowedDecisions": ["approve", "edit"],
            "argsSchema": {"type": "object", "properties": {"to": {"type": "string"}}},
        }],
    })
}

pub fn inbox() -> Value {
    json!([{
        "action_request": {"action": "send_email", "args": {"to": "ada@example.com"}},
        "config": {
            "allow_accept": true,
            "allow_edit": true,
            "allow_respond": true,
            "allow_ignore": true,
        },
    }])
}

fn per_call() -> Value {
    json!({
        "type": "tool_approval",
        "tool_call_id": "1",
        "name": "send_email",
        "args": {"to": "ada@example.com"},
    })
}

fn parse(value: Value) -> Approval {
    Approval::parse(&Interrupt {
        value,
        ..Interrupt::default()
    })
    .unwrap()
}

fn edit(to: impl Into<Value>) -> ToolDecision {
    ToolDecision::Edit([("to".to_owned(), to.into())].into_iter().collect())
}

fn edited_call() -> Value {
    json!({"name": "send_email", "args": {"to": "bob@example.com"}})
}

#[test]
fn a_value_that_follows_no_convention_is_not_an_approval() {
    for value in [
        json!("May I?"),
        json!([]),
        json!([1]),
        json!({"config": {}}),
        json!({"action_requests": []}),
    ] {
        assert_eq!(
            Approval::parse(&Interrupt {
                value,
                ..Interrupt::default()
            }),
            None
        );
    }
}

#[test]
fn each_decision_has_its_own_agent_inbox_response() {
    let call_to = |to: &str| json!({"action": "send_email", "args": {"to": to}});
    let responses = [
        (
            ToolDecision::Approve,
            json!({"type": "accept", "args": call_to("ada@example.com")}),
        ),
        (
            edit("bob@example.com"),
            json!({"type": "edit", "args": call_to("bob@example.com")}),
        ),
        (
            ToolDecision::Reject { message: None },
            json!({"type": "ignore", "args": null}),
        ),
        (
            ToolDecision::Respond {
                message: "Later".into(),
            },
            json!({"type": "response", "args": "Later"}),
        ),
    ];

    for (decision, response) in responses {
        assert_eq!(
            parse(inbox()).answer(&[decision], REASON).unwrap(),
            json!([response])
        );
    }
}

#[test]
fn an_agent_inbox_request_is_read_in_camel_case() {
    let approval = parse(json!([{
        "actionRequest": {"action": "pay", "args": {"amount": 5}},
        "config": {"allowAccept": true, "allowEdit": false, "allowIgnore": true},
    }]));

    assert_eq!(approval.requests[0].to_string(), "pay(amount=5)");
    assert_eq!(
        approval.requests[0].allowed,
        [DecisionKind::Approve, DecisionKind::Reject]
    );
}

#[test]
fn a_bare_agent_inbox_request_is_answered_with_a_list() {
    let answer = parse(inbox()[0].clone())
        .answer(&[ToolDecision::Approve], REASON)
        .unwrap();

    assert_eq!(answer[0]["type"], "accept");
}

#[test]
fn a_middleware_request_finds_its_config_by_the_name_of_its_tool() {
    let requests = parse(middleware()).requests;

    assert_eq!(requests[0].allowed, DecisionKind::ALL);
    assert_eq!(
        requests[1].allowed,
        [DecisionKind::Approve, DecisionKind::Reject]
    );
}

#[test]
fn the_middleware_gets_one_decision_for_each_call_in_order() {
    let answer = parse(middleware())
        .answer(&[edit("bob@example.com"), ToolDecision::Approve], REASON)
        .unwrap();

    assert_eq!(
        answer,
        json!({"decisions": [
            {"type": "edit", "edited_action": edited_call()},
            {"type": "approve"},
        ]})
    );
}

#[test]
fn the_middleware_in_camel_case_is_answered_in_camel_case() {
    let answer = parse(camel_case_middleware())
        .answer(&[edit("bob@example.com")], REASON)
        .unwrap();

    assert_eq!(
        answer,
        json!({"decisions": [{"type": "edit", "editedAction": edited_call()}]})
    );
}

#[test]
fn a_decision_that_the_call_does_not_allow_is_refused() {
    let error = parse(middleware())
        .answer(&[ToolDecision::Approve, edit("x")], REASON)
        .unwrap_err();

    assert_eq!(error.message, "pay does not allow \"edit\"");
}

#[test]
fn a_wrong_number_of_decisions_is_refused() {
    let error = parse(middleware())
        .answer(&[ToolDecision::Approve], REASON)
        .unwrap_err();

    assert!(
        error
            .message
            .starts_with("the case has 2 tool calls, and the answer has 1 decision")
    );
}

#[test]
fn edited_arguments_must_fit_the_schema_of_the_tool() {
    assert!(
        parse(camel_case_middleware())
            .answer(&[edit(5)], REASON)
            .is_err()
    );
}

#[test]
fn a_single_call_is_answered_with_a_bare_decision() {
    assert_eq!(
        parse(per_call())
            .answer(&[ToolDecision::Approve], REASON)
            .unwrap(),
        json!({"type": "approve"})
    );
}

#[test]
fn a_rejection_without_a_message_gives_the_reason() {
    let answer = parse(per_call())
        .answer(&[ToolDecision::Reject { message: None }], REASON)
        .unwrap();

    assert_eq!(answer, json!({"type": "reject", "message": REASON}));
}

#[test]
fn a_single_call_allows_the_decisions_that_its_schema_lists() {
    let schema = json!({
        "$defs": {"Edit": {"properties": {"type": {"const": "edit"}}}},
        "oneOf": [{"$ref": "#/$defs/Edit"}, {"properties": {"type": {"enum": ["respond"]}}}],
    });

    let approval = Approval::parse(&Interrupt {
        id: None,
        value: per_call(),
        response_schema: Some(schema),
    })
    .unwrap();

    assert_eq!(
        approval.requests[0].allowed,
        [DecisionKind::Edit, DecisionKind::Respond]
    );
}

#[test]
fn a_single_call_in_camel_case_is_answered_in_camel_case() {
    let value = json!({
        "type": "tool_approval",
        "toolCallId": "1",
        "name": "send_email",
        "allowedDecisions": ["edit"],
    });

    let answer = parse(value)
        .answer(&[edit("bob@example.com")], REASON)
        .unwrap();

    assert_eq!(
        answer,
        json!({"type": "edit", "editedAction": edited_call()})
    );
}

#[test]
fn an_answer_that_is_written_out_is_read_in_the_shape_of_its_convention() {
    let written = [
        (inbox(), json!([{"type": "accept"}])),
        (
            camel_case_middleware(),
            json!({"decisions": [{"type": "approve"}]}),
        ),
        (per_call(), json!({"type": "approve"})),
    ];

    for (value, answer) in written {
        assert_eq!(
            parse(value).decisions_in(&answer).unwrap(),
            [ToolDecision::Approve]
        );
    }
}

#[test]
fn an_edit_cannot_name_another_tool() {
    let answer = json!({"type": "edit", "edited_action": {"name": "pay", "args": {}}});

    assert!(parse(per_call()).decisions_in(&answer).is_err());
}

#[test]
fn a_malformed_decision_is_named_with_what_it_lacks() {
    let expectations = [
        (json!({"type": "edit"}), r#"an edit needs "edited_action""#),
        (
            json!({"type": "edit", "edited_action": {"args": {}}}),
            r#""name" in "edited_action" must be "pay""#,
        ),
        (
            json!({"type": "edit", "edited_action": {"name": "pay"}}),
            r#""edited_action" needs "args", an object with all of the call's arguments"#,
        ),
        (
            json!({"type": "respond"}),
            r#"a response needs its text in "message""#,
        ),
        (
            json!({"type": "accept"}),
            r#""type" must be approve, edit, reject or respond"#,
        ),
    ];

    for (second_decision, problem) in expectations {
        let answer = json!({"decisions": [{"type": "approve"}, second_decision]});

        let error = parse(middleware()).decisions_in(&answer).unwrap_err();

        assert_eq!(error.message, format!("decision 2 (pay): {problem}"));
    }
}

#[test]
fn the_example_of_an_answer_has_a_decision_for_each_call() {
    let error = parse(middleware()).decisions_in(&json!({})).unwrap_err();

    let example = r#"{"decisions":[{"type":"approve"},{"type":"approve"}]}"#;
    assert!(error.message.ends_with(example), "{error}");
}
