//! What the prompt does with an agent's own words: its refusals, and its answers.

use serde_json::{Value, json};

use super::{AMOUNT, VERSION, app_with, app_with_abc, only_write, resolved};
use crate::{
    app::tests::{TestApp, case, case_from},
    error::{Error, ErrorKind, HttpProblem},
    outbox::Outcome,
    workflows::{TargetState, triage::RecallCandidateKind},
};

fn refuse(app: &mut TestApp, body: Value, missing_keys: Vec<String>) {
    let problem = HttpProblem {
        status: 422,
        body,
        missing_keys,
        ..HttpProblem::default()
    };
    let error = Error::new(ErrorKind::Http(Box::new(problem)), "refused");

    let write = only_write(app);
    app.finish_write(&write.pending, Outcome::Refused(error), None);
}

/// The prompt of a resolution, after the agent has refused it for lack of this key.
fn app_asking_for(key: &str) -> TestApp {
    let mut app = app_with_abc();
    app.keys("rok<Enter>");
    refuse(&mut app, Value::Null, vec![key.to_owned()]);
    app.see_and_read(&format!("Type {key} above"));

    app
}

#[test]
fn a_missing_field_is_typed_in_the_prompt_and_sent() {
    let mut app = app_asking_for("outcome");
    app.keys("approved<Tab>ay<Enter>");

    let write = only_write(&mut app).request;
    assert_eq!(
        Value::from(write.extra_fields),
        json!({"outcome": "approved"})
    );
    assert_eq!(write.reason, "okay");
}

#[test]
fn a_typed_field_is_kept_when_the_prompt_is_closed() {
    let mut app = app_asking_for("outcome");
    app.keys("approved<Esc>r");

    app.see("outcome: approved");
}

#[test]
fn a_typed_secret_is_not_kept() {
    let mut app = app_asking_for("password");
    app.keys("hunter2<Esc>r<Enter>");

    assert!(only_write(&mut app).request.extra_fields.is_empty());
}

#[test]
fn a_complaint_is_shown_beside_its_field_in_the_prompt_and_in_the_form() {
    let mut app = app_with_abc();
    app.keys("c<Enter>5<Enter><Ctrl-S>ok<Enter>");
    refuse(
        &mut app,
        json!({"errors": {"fields.Amount": ["too much"]}}),
        Vec::new(),
    );
    app.see("12005  ! too much");

    app.keys("<Esc>c");
    app.see("the agent says: too much");
}

#[test]
fn a_case_that_an_action_has_left_unchanged_is_reported() {
    let mut app = app_with_abc();
    app.keys("rok<Enter>");

    let write = only_write(&mut app);
    let as_before = TargetState::Case(case("A", VERSION, AMOUNT));
    app.finish_write(&write.pending, Outcome::Done(Value::Null), Some(as_before));

    app.see("The case has not changed");
}

#[test]
fn the_answer_to_an_action_is_shown() {
    let mut app = app_with_abc();
    app.keys("rok<Enter>");

    let write = only_write(&mut app);
    let reply = json!({"message": "Archived"});
    app.finish_write(&write.pending, Outcome::Done(reply), resolved("A"));

    app.see("The agent answered: message: Archived");
}

#[test]
fn the_kind_of_candidate_that_worked_is_offered_again() {
    let without_kinds = json!({"id": "A", "version": 1, "candidates": [{"id": 1}]});
    let mut app = app_with(vec![case_from(&without_kinds)]);
    app.keys("s");

    let (id, _) = app.take_query::<RecallCandidateKind>();
    app.reply_to::<RecallCandidateKind>(id, Ok(Some("vendor".to_owned())));
    app.keys("<Enter><Enter>ok<Enter>");

    assert_eq!(only_write(&mut app).request.action.name(), "select-vendor");
}
