//! The case that each kind of wait becomes.

use std::sync::Arc;

use serde_json::{Value, from_value, json};

use super::approvals;
use crate::{
    clients::langgraph::{case::cases_of, waiting::Snapshot, wire::RunStatus},
    model::case::{ActionInput, ActionKind, Case},
};

const FIRST_ID: &str = "11111111111111111111111111111111";
const SECOND_ID: &str = "22222222222222222222222222222222";

/// A thread in this status with these tasks, whose last run has ended.
fn snapshot(status: &str, tasks: Value) -> Snapshot {
    let state = json!({"checkpoint": {"checkpoint_id": "c"}, "next": ["pay"], "tasks": tasks});

    Snapshot {
        thread: from_value(json!({"thread_id": "t", "status": status})).unwrap(),
        state: from_value(state).unwrap(),
        newest_run: from_value(json!({"run_id": "r", "status": "success"})).unwrap(),
    }
}

fn task(interrupt_id: &str, value: impl Into<Value>) -> Value {
    json!({"name": "pay", "interrupts": [{"id": interrupt_id, "value": value.into()}]})
}

fn only_case(snapshot: &Snapshot) -> Arc<Case> {
    let mut cases = cases_of(snapshot);
    assert_eq!(cases.len(), 1);

    cases.remove(0)
}

fn case_asking(value: impl Into<Value>) -> Arc<Case> {
    only_case(&snapshot("interrupted", json!([task(FIRST_ID, value)])))
}

fn titles(snapshot: &Snapshot) -> Vec<String> {
    cases_of(snapshot)
        .iter()
        .map(|case| case.title.clone())
        .collect()
}

fn verbs(case: &Case) -> Vec<&str> {
    case.actions.iter().map(|action| action.verb).collect()
}

fn parallel_tasks() -> Value {
    json!([task(FIRST_ID, "Book?"), task(SECOND_ID, "Pay?")])
}

#[test]
fn a_plain_question_is_answered_or_dismissed() {
    let case = case_asking("May I refund?");

    assert_eq!(case.json()["kind"], "question");
    assert_eq!(case.title, "May I refund?");
    assert_eq!(verbs(&case), ["answer", "dismiss"]);
}

#[test]
fn a_question_inside_an_object_is_the_title() {
    assert_eq!(
        case_asking(json!({"amount": 5, "question": "May I refund?"})).title,
        "May I refund?"
    );
}

#[test]
fn a_typed_question_takes_a_form() {
    let mut typed = task(FIRST_ID, "Refund?");
    typed["interrupts"][0]["response_schema"] = json!({"type": "boolean"});

    let case = only_case(&snapshot("interrupted", json!([typed])));

    assert_eq!(
        case.action(ActionKind::Answer).unwrap().input,
        ActionInput::Form {
            schema: json!({"type": "boolean"})
        }
    );
}

#[test]
fn the_title_of_an_approval_is_its_tool_call() {
    let case = case_asking(approvals::inbox());

    assert_eq!(case.json()["kind"], "approval");
    assert_eq!(case.title, r#"send_email(to="ada@example.com")"#);
}

#[test]
fn the_title_of_several_calls_names_each_tool_once_and_first() {
    let case = case_asking(approvals::middleware());

    assert_eq!(
        case.title,
        r#"send_email + pay: (to="ada@example.com") + (amount=5)"#
    );
}

#[test]
fn a_title_holds_no_secret() {
    let call = json!({"type": "tool_approval", "name": "log_in", "args": {"password": "hunter"}});

    for value in [call, json!({"password": "hunter"})] {
        assert!(!case_asking(value).title.contains("hunter"));
    }
}

#[test]
fn an_approval_of_several_calls_offers_what_all_of_them_allow() {
    assert_eq!(
        verbs(&case_asking(approvals::middleware())),
        ["approve", "reject", "decide each", "dismiss"]
    );
}

#[test]
fn parallel_questions_are_separate_cases() {
    let cases = cases_of(&snapshot("interrupted", parallel_tasks()));

    assert_eq!(cases.len(), 2);
    assert_ne!(cases[0].id, cases[1].id);
}

#[test]
fn the_question_of_a_finished_task_is_not_a_case() {
    let mut tasks = parallel_tasks();
    tasks[0]["result"] = json!({});

    assert_eq!(titles(&snapshot("interrupted", tasks)), ["Pay?"]);
}

#[test]
fn a_parallel_question_still_waits_while_the_other_is_being_answered() {
    let mut busy = snapshot("busy", parallel_tasks());
    let run = busy.newest_run.as_mut().unwrap();
    run.status = RunStatus::Running;
    run.kwargs = json!({"command": {"resume": {FIRST_ID: "yes"}}});

    assert_eq!(titles(&busy), ["Pay?"]);
}

#[test]
fn nothing_waits_while_a_run_with_a_bare_answer_is_active() {
    let mut busy = snapshot("busy", parallel_tasks());
    busy.newest_run.as_mut().unwrap().status = RunStatus::Pending;

    assert!(cases_of(&busy).is_empty());
}

#[test]
fn the_next_question_under_the_same_id_and_checkpoint_has_another_version() {
    assert_ne!(case_asking("Book?").version, case_asking("Pay?").version);
}

#[test]
fn a_question_without_a_usable_id_can_only_be_dismissed() {
    let case = only_case(&snapshot(
        "interrupted",
        json!([task("placeholder-id", "Pay?")]),
    ));

    assert_eq!(verbs(&case), ["dismiss"]);
}

#[test]
fn questions_that_share_an_id_can_only_be_dismissed() {
    let tasks = json!([task(FIRST_ID, "Book?"), task(FIRST_ID, "Pay?")]);

    assert_eq!(
        verbs(&cases_of(&snapshot("interrupted", tasks))[0]),
        ["dismiss"]
    );
}

#[test]
fn a_breakpoint_is_resumed_or_dismissed() {
    let case = only_case(&snapshot("interrupted", json!([{"name": "pay"}])));

    assert_eq!(case.json()["kind"], "breakpoint");
    assert_eq!(case.title, "Paused before pay");
    assert_eq!(verbs(&case), ["resume", "dismiss"]);
}

#[test]
fn a_question_whose_answer_was_cancelled_still_waits_with_a_warning() {
    let mut cancelled = snapshot("idle", json!([task(FIRST_ID, "Pay?")]));
    cancelled.newest_run.as_mut().unwrap().status = RunStatus::Cancelled;

    assert!(only_case(&cancelled).detail.warning.is_some());
}

#[test]
fn a_failure_is_retried_or_dismissed() {
    let case = only_case(&snapshot(
        "error",
        json!([{"name": "pay", "error": "ValueError('no such invoice')"}]),
    ));

    assert_eq!(case.json()["kind"], "failure");
    assert_eq!(case.title, "ValueError('no such invoice')");
    assert_eq!(verbs(&case), ["retry", "dismiss"]);
}

#[test]
fn a_node_that_failed_after_a_good_answer_is_not_answered_again() {
    let mut failed = task(FIRST_ID, "Pay?");
    failed["error"] = "ValueError('no such invoice')".into();

    assert_eq!(
        verbs(&only_case(&snapshot("error", json!([failed])))),
        ["retry", "dismiss"]
    );
}

#[test]
fn a_typed_question_whose_answer_was_refused_can_be_answered_again() {
    let mut refused = task(FIRST_ID, "Refund?");
    refused["interrupts"][0]["response_schema"] = json!({"title": "Refund", "type": "object"});
    refused["error"] = "1 validation error for Refund\namount".into();

    assert_eq!(
        verbs(&only_case(&snapshot("error", json!([refused])))),
        ["answer", "retry", "dismiss"]
    );
}
