//! What the operator has typed for a case is kept, and comes back only where it belongs.

use serde_json::json;

use super::{app_with_abc, assert_not_shown, cases_named, only_write};
use crate::{
    app::{
        message::{Effect, Message, Task},
        tests::{MAIL, TestApp},
    },
    model::case::ChosenAction,
    store::drafts::StoredDrafts,
};

/// A new console that starts with the drafts that `app` has stored, and the reason "earlier".
fn restarted(app: TestApp) -> TestApp {
    let mut stored = StoredDrafts::new();
    for effect in app.effects {
        if let Effect::Task(Task::SaveDraft(change)) = effect {
            stored.insert(change.slot, change.new);
        }
    }

    let mut restarted = app_with_abc();
    restarted.send(Message::DraftsRestored(Ok((
        stored,
        vec!["earlier".into()],
    ))));

    restarted
}

#[test]
fn a_reason_belongs_to_its_action() {
    let mut app = app_with_abc();

    app.keys("rhalf<Esc>u");

    assert_not_shown(&mut app, "half");
}

#[test]
fn a_reason_is_stored_as_it_is_typed_and_survives_a_look_at_earlier_reasons() {
    let mut app = app_with_abc();
    app.keys("rhalf");
    let mut app = restarted(app);

    app.keys("r<Up>");
    app.see("Reason: earlier");

    app.keys("<Down>");
    app.see("Reason: half");
}

#[test]
fn a_correction_is_stored_as_it_is_typed() {
    let mut app = app_with_abc();
    app.keys("c<Enter>0<Esc><Esc>");
    let mut app = restarted(app);

    app.keys("c");

    app.see("12000");
}

#[test]
fn the_reason_for_a_case_that_has_gone_can_be_recalled() {
    let mut app = app_with_abc();
    app.keys("rlong thought");
    app.set_queue(MAIL, Ok(cases_named(&["B", "C"])));

    app.keys("<Esc>r<Up>");

    app.see("Reason: long thought");
}

#[test]
fn a_reason_comes_back_with_the_candidate_that_it_was_typed_for() {
    let mut app = app_with_abc();
    app.keys("sj<Enter>fits<Esc>");

    app.keys("s<Enter><Enter>");

    let second_candidate = ChosenAction::Select {
        kind: "program".into(),
        candidate: json!(2),
    };
    assert_eq!(only_write(&mut app).request.action, second_candidate);
}

#[test]
fn the_reason_of_a_batch_comes_back_only_with_the_same_marks() {
    let mut app = app_with_abc();

    app.keys("j<Space>rduplicates<Esc>r");
    app.see("Reason: duplicates");

    app.keys("<Esc><Esc><Space>r");
    assert_not_shown(&mut app, "duplicates");
}
