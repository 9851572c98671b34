//! "And then resume", and the cases that are still open after an action.

use serde_json::{Value, json};

use super::{
    AMOUNT, SentWrite, VERSION, app_with_abc, assert_nothing_sent, only_write, resolved,
    sent_writes,
};
use crate::{
    app::tests::{TestApp, case, case_from, conflict, done},
    error::Error,
    model::case::ChosenAction,
    outbox::Outcome,
    workflows::TargetState,
};

const SELECT_AND_RESUME: &str = "s<Enter><Ctrl-T>fits<Enter>";

fn open_at(version: u64) -> Option<TargetState> {
    Some(TargetState::Case(case("A", version, AMOUNT)))
}

fn open_at_hash(hash: &str) -> Option<TargetState> {
    Some(TargetState::Case(case_from(
        &json!({"id": "A", "version": hash}),
    )))
}

/// A batch that selects a candidate for A and then resumes it has sent its first write.
fn app_with_first_write() -> (TestApp, SentWrite) {
    let mut app = app_with_abc();
    app.keys("<Space>");
    app.keys(SELECT_AND_RESUME);

    let first = only_write(&mut app);
    (app, first)
}

#[test]
fn the_resume_is_sent_at_the_version_that_the_first_write_produced() {
    let (mut app, first) = app_with_first_write();

    app.finish_write(&first.pending, done(), open_at(VERSION + 1));

    let second = only_write(&mut app);
    assert_eq!(second.request.action, ChosenAction::Resume);
    assert_eq!(second.request.version, json!(VERSION + 1));
    assert_eq!(second.request.reason, "fits");

    app.finish_write(&second.pending, done(), resolved("A"));
    app.see("done, and resumed");
    assert_nothing_sent(&mut app);
}

#[test]
fn no_resume_follows_a_write_that_is_not_known_to_be_done() {
    let unknown = Outcome::Unknown {
        id: 1,
        retry_refused: true,
        error: Error::failed("timed out"),
    };

    for outcome in [conflict(), Outcome::Refused(Error::failed("no")), unknown] {
        let (mut app, first) = app_with_first_write();

        app.finish_write(&first.pending, outcome, open_at(VERSION + 1));

        assert_nothing_sent(&mut app);
    }
}

#[test]
fn no_resume_follows_if_someone_else_has_changed_the_case_in_between() {
    let (mut app, first) = app_with_first_write();

    app.finish_write(&first.pending, done(), open_at(VERSION + 2));

    assert_nothing_sent(&mut app);
    app.see("done, but not resumed: it has changed again since the write");
}

#[test]
fn a_version_that_does_not_count_is_trusted_only_if_the_reply_gives_it() {
    let replies = [
        (json!({"ok": true, "version": "f00d"}), 1),
        (json!({"id": "A", "version": "beef"}), 0),
        (Value::Null, 0),
    ];

    for (reply, resume_count) in replies {
        let (mut app, first) = app_with_first_write();

        app.finish_write(&first.pending, Outcome::Done(reply), open_at_hash("f00d"));

        assert_eq!(sent_writes(&mut app).len(), resume_count);
    }
}

#[test]
fn a_refused_resume_of_one_case_is_sent_again_without_the_first_write() {
    let mut app = app_with_abc();
    app.keys(SELECT_AND_RESUME);
    let first = only_write(&mut app);
    app.finish_write(&first.pending, done(), open_at(VERSION + 1));
    let second = only_write(&mut app);

    app.finish_write(
        &second.pending,
        Outcome::Refused(Error::failed("busy")),
        None,
    );
    app.see_and_read("Resume A");
    app.keys("<Enter>");

    assert_eq!(only_write(&mut app).request.action, ChosenAction::Resume);
}

#[test]
fn leaving_the_prompt_before_the_resume_says_that_it_is_not_sent() {
    let mut app = app_with_abc();
    app.keys(SELECT_AND_RESUME);
    let first = only_write(&mut app);

    app.keys("<Esc>");
    app.finish_write(&first.pending, done(), open_at(VERSION + 1));

    assert_nothing_sent(&mut app);
    app.see("A is not resumed");
}

#[test]
fn a_resolve_offers_no_resume() {
    let mut app = app_with_abc();

    app.keys("r");

    app.see_nothing_of("and then resume");
}

/// Has selected a candidate for the marked case A, which was then read at this version.
fn app_with_a_left_open_at(version: u64) -> TestApp {
    let mut app = app_with_abc();
    app.keys("<Space>s<Enter>fits<Enter>");

    let write = only_write(&mut app);
    app.finish_write(&write.pending, done(), open_at(version));
    app.keys("<Esc>");

    app
}

#[test]
fn a_case_that_is_still_open_says_so_and_keeps_its_mark_at_the_new_version() {
    let mut app = app_with_a_left_open_at(VERSION + 1);
    app.see("still open · ");

    app.keys("ugo<Enter>");

    let resume = only_write(&mut app).request;
    assert_eq!(resume.case_id, "A");
    assert_eq!(resume.version, json!(VERSION + 1));
}

#[test]
fn a_kept_mark_does_not_move_over_a_colleagues_change() {
    let mut app = app_with_a_left_open_at(VERSION + 2);

    app.keys("ugo<Enter>");

    assert_nothing_sent(&mut app);
    app.see("it changed after it was marked");
}
