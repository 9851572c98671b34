//! One candidate or one correction for all the marked cases, and repeating the last action.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    VERSION, app_with, app_with_abc, assert_nothing_sent, only_write, resolved, sent_writes,
};
use crate::{
    app::tests::{BILLING, TestApp, case_from, done},
    model::case::{Case, ChosenAction},
    workflows::triage::ReadCase,
};

/// A case whose candidates have these ids and labels.
fn choosing(id: &str, candidates: &[(&str, &str)]) -> Arc<Case> {
    let candidates: Vec<Value> = candidates
        .iter()
        .map(|(id, label)| json!({"id": id, "label": label}))
        .collect();

    case_from(&json!({
        "id": id,
        "version": VERSION,
        "reason_code": "AMBIGUOUS",
        "fields": {},
        "candidates": {"program": candidates},
    }))
}

fn with_fields(id: &str, fields: Value) -> Arc<Case> {
    case_from(&json!({"id": id, "version": VERSION, "fields": fields, "candidates": []}))
}

fn selection(id: &str) -> ChosenAction {
    ChosenAction::Select {
        kind: "program".into(),
        candidate: json!(id),
    }
}

/// The id of each case that has been written to, with its action.
fn sent_actions(app: &mut TestApp) -> Vec<(String, ChosenAction)> {
    let requests = sent_writes(app).into_iter().map(|write| write.request);

    requests
        .map(|write| (write.case_id, write.action))
        .collect()
}

#[test]
fn a_candidate_is_selected_by_its_id_wherever_it_stands() {
    let mut app = app_with(vec![
        choosing("A", &[("p-1", "Law"), ("p-2", "Ecology")]),
        choosing("B", &[("p-2", "Ecology"), ("p-1", "Law")]),
        choosing("C", &[("p-3", "Art")]),
    ]);

    app.keys("*s");
    app.see("2 of 3");
    app.keys("j<Enter>same sender");
    app.see("C · version 3  skipped: it has no candidate program p-2");
    app.keys("<Enter>");

    let expected = [
        ("A".into(), selection("p-2")),
        ("B".into(), selection("p-2")),
    ];
    assert_eq!(sent_actions(&mut app), expected);
}

#[test]
fn the_prompt_counts_the_cases_by_agent_and_cause() {
    let law = [("p-1", "Law")];
    let mut app = app_with(vec![choosing("A", &law), choosing("B", &law)]);
    app.set_queue(BILLING, Ok(vec![choosing("X", &law)]));

    app.keys("*r");

    app.see("mail 2 · billing 1");
    app.see("AMBIGUOUS 3");
}

#[test]
fn a_candidate_that_one_case_calls_by_another_name_is_pointed_out() {
    let mut app = app_with(vec![
        choosing("A", &[("1", "Law")]),
        choosing("B", &[("1", "Art")]),
    ]);

    app.keys("*s<Enter>ok<Enter>");

    app.see("here the candidate is \"Art\"");
    assert_nothing_sent(&mut app);
}

#[test]
fn a_correction_sends_the_changed_field_to_the_cases_that_have_it() {
    let mut app = app_with(vec![
        with_fields("A", json!({"currency": "EURO", "total": 1})),
        with_fields("B", json!({"currency": "euro", "total": 2})),
        with_fields("C", json!({"total": 3})),
    ]);

    app.keys("*c<Enter><Backspace><Ctrl-S>typo");
    app.see("C · version 3  skipped: it has no field currency");
    app.keys("<Enter>");

    let fields = json!({"currency": "EUR"}).as_object().unwrap().clone();
    let correction = ChosenAction::Correct(fields);
    let expected = [("A".into(), correction.clone()), ("B".into(), correction)];
    assert_eq!(sent_actions(&mut app), expected);
}

#[test]
fn marked_summaries_are_read_in_full_before_a_candidate_is_picked() {
    let summary = |id| case_from(&json!({"id": id, "version": VERSION}));
    let mut app = app_with(vec![summary("A"), summary("B")]);

    app.keys("*s");
    app.see("2 cases to go, waiting for mail");
    for _ in 0..2 {
        let (id, read) = app.take_query::<ReadCase>();
        app.reply_to::<ReadCase>(id, Ok(choosing(&read.id, &[("p-1", "Law")])));
    }
    app.keys("<Enter>ok<Enter>");

    assert_eq!(sent_writes(&mut app).len(), 2);
}

/// Has selected "Ecology" for A. B has it too, in another position, and is now selected.
fn app_after_a_selection() -> TestApp {
    let mut app = app_with(vec![
        choosing("A", &[("p-1", "Law"), ("p-2", "Ecology")]),
        choosing("B", &[("p-2", "Ecology"), ("p-1", "Law")]),
        choosing("C", &[("p-3", "Art")]),
    ]);
    app.keys("sj<Enter>same sender<Enter>");

    let write = only_write(&mut app);
    app.finish_write(&write.pending, done(), resolved("A"));

    app
}

#[test]
fn the_last_action_is_repeated_through_its_prompt() {
    let mut app = app_after_a_selection();

    app.keys(".");
    app.see("program p-2 · Ecology");
    app.see("Reason: same sender");
    assert_nothing_sent(&mut app);
    app.keys("<Enter>");

    let write = only_write(&mut app).request;
    assert_eq!(write.case_id, "B");
    assert_eq!(write.action, selection("p-2"));
    assert_eq!(write.reason, "same sender");
}

#[test]
fn a_typed_reason_replaces_that_of_the_repeated_action() {
    let mut app = app_after_a_selection();

    app.keys(".by phone<Enter>");

    assert_eq!(only_write(&mut app).request.reason, "by phone");
}

#[test]
fn an_action_is_not_repeated_on_a_case_that_it_does_not_fit() {
    let mut app = app_after_a_selection();

    app.keys("j.");

    app.see("Not repeated on C: it has no candidate program p-2");
}

#[test]
fn the_last_action_is_repeated_on_the_marks() {
    let mut app = app_after_a_selection();

    app.keys("*.<Enter>");

    assert_eq!(sent_actions(&mut app), [("B".into(), selection("p-2"))]);
}

#[test]
fn an_action_that_was_not_sent_is_not_repeated() {
    let mut app = app_with_abc();

    app.keys("rnever mind<Esc>.");

    app.see("There is no action to repeat yet");
}
