//! The prompt of one action on one case: what it sends, and what it does with each outcome.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    AMOUNT, VERSION, app_with, app_with_abc, assert_nothing_sent, cases_named, only_write, resolved,
};
use crate::{
    app::{
        message::{Effect, Message, Task},
        tests::{MAIL, TestApp, case, case_from, conflict, done},
    },
    error::Error,
    model::{
        case::{Case, CaseWrite, ChosenAction},
        write::{StoredWrite, WriteTarget},
    },
    outbox::{EntryState, OutboxEntry, OutboxRow, Outcome},
    workflows::{TargetState, saving::CompletePath, triage::ReadReplacement},
};

/// The id of the outbox entry whose outcome is unknown.
const ENTRY_ID: i64 = 7;

/// Case A after a colleague has changed its amount.
fn changed_a() -> Arc<Case> {
    case("A", VERSION + 1, 98765)
}

fn unknown_outcome() -> Outcome {
    Outcome::Unknown {
        id: ENTRY_ID,
        retry_refused: true,
        error: Error::failed("409"),
    }
}

fn outbox_with_unknown_write_to(case_id: &str) -> Message {
    let write = StoredWrite {
        target: WriteTarget::Case(case_id.into()),
        action: "resolve".into(),
        ..StoredWrite::default()
    };
    let entry = OutboxEntry {
        id: ENTRY_ID,
        key: "key".into(),
        state: EntryState::Unknown,
        connection: "mail".into(),
        address: "http://m".into(),
        write,
        last_answer: "timed out".into(),
        created: Timestamp::UNIX_EPOCH,
    };

    Message::Outbox(vec![OutboxRow {
        entry,
        is_being_sent: false,
    }])
}

/// The ids of the outbox entries that the app has retried.
fn retried_entries(app: &TestApp) -> Vec<i64> {
    let retried_entry = |effect: &Effect| match effect {
        Effect::Task(Task::Retry(_, entry_id)) => Some(*entry_id),
        _ => None,
    };

    app.effects.iter().filter_map(retried_entry).collect()
}

#[test]
fn the_prompt_says_what_is_written_where() {
    let mut app = app_with_abc();

    app.keys("jr");

    app.see("agent    mail · one");
    app.see("case     B");
    app.see("version  3");
    app.see("actor    me");
}

#[test]
fn a_blank_reason_is_refused() {
    let mut app = app_with_abc();

    app.keys("r <Enter>");

    app.see("A reason is required");
    assert_nothing_sent(&mut app);
}

#[test]
fn a_doubled_enter_sends_once() {
    let mut app = app_with_abc();

    app.keys("jr Проверено<Enter><Enter>");

    let write = only_write(&mut app);
    assert_eq!(write.pending.connection, MAIL.into());
    assert_eq!(write.request.case_id, "B");
    assert_eq!(write.request.version, 3);
    assert_eq!(write.request.reason, "Проверено");
}

#[test]
fn a_success_is_reported_in_plain_words() {
    let mut app = app_with_abc();
    app.keys("rok<Enter>");
    let write = only_write(&mut app);

    app.finish_write(&write.pending, done(), resolved("A"));

    app.see("Resolved A (mail)");
}

#[test]
fn a_selection_is_reported_with_the_label_of_its_candidate() {
    let mut app = app_with(vec![case_from(&json!({
        "id": "A",
        "version": 1,
        "candidates": {"program": [{"id": "p-1", "label": "Ecology"}]},
    }))]);
    app.keys("s<Enter>fits<Enter>");
    let write = only_write(&mut app);

    app.finish_write(&write.pending, done(), resolved("A"));

    app.see("Selected \"Ecology\" for A (mail)");
}

#[test]
fn a_case_that_leaves_while_its_prompt_is_open_is_not_written() {
    let mut app = app_with_abc();
    app.keys("rlong thought");

    app.set_queue(MAIL, Ok(cases_named(&["B", "C"])));
    app.see("This cannot be sent: A has left the queue");

    app.keys("<Enter>");
    assert_nothing_sent(&mut app);
}

#[test]
fn the_prompt_warns_when_the_selected_case_has_been_replaced_by_another() {
    let mut app = app_with_abc();
    app.set_queue(MAIL, Ok(cases_named(&["B", "C"])));

    app.keys("r");

    app.see("A, which you had selected, has left the queue. This is B");
}

#[test]
fn a_change_since_the_case_was_read_is_shown_before_anything_is_sent() {
    let mut app = app_with_abc();
    app.set_queue(MAIL, Ok(vec![changed_a()]));

    app.keys("rok<Enter>");
    assert_nothing_sent(&mut app);

    app.see_and_read("fields.amount: 1200 → 98765");
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).request.version, 4);
}

#[test]
fn a_change_under_an_open_prompt_asks_again_however_long_it_has_been_shown() {
    let mut app = app_with_abc();
    app.keys("rok");
    app.set_queue(MAIL, Ok(vec![changed_a()]));
    app.see_and_read("98765");

    app.keys("<Enter>");
    assert_nothing_sent(&mut app);

    app.see_and_read("It has changed. Nothing was written");
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).request.version, 4);
}

#[test]
fn the_same_id_on_a_new_instance_is_another_case() {
    let mut app = app_with_abc();
    app.keys("rok");
    let on_new_instance = Case {
        instance_id: "two".into(),
        ..Case::clone(&case("A", VERSION, AMOUNT))
    };

    app.set_queue(MAIL, Ok(vec![Arc::new(on_new_instance)]));
    app.keys("<Enter>");
    app.see("another instance");

    app.keys("<Esc>rok");
    app.see_and_read("mail · two");
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).request.instance_id, "two");
}

/// Sends a correction of A's postcode, which meets a version conflict. Returns the refused write.
fn correct_and_meet_conflict(app: &mut TestApp) -> CaseWrite {
    app.keys("cj<Enter><Ctrl-U>00999<Enter><Ctrl-S>my reason<Enter>");
    let write = only_write(app);

    app.finish_write(
        &write.pending,
        conflict(),
        Some(TargetState::Case(changed_a())),
    );

    write.request
}

#[test]
fn a_conflict_keeps_the_reason_and_the_edits_for_the_new_version() {
    let mut app = app_with_abc();
    let refused = correct_and_meet_conflict(&mut app);
    let fields = json!({"postcode": "00999"}).as_object().unwrap().clone();
    assert_eq!(refused.action, ChosenAction::Correct(fields));

    app.see("fields.amount: 1200 → 98765");
    app.see_and_read("Reason: my reason");
    app.keys("<Enter>");

    let expected = CaseWrite {
        version: json!(4),
        ..refused
    };
    assert_eq!(only_write(&mut app).request, expected);
}

#[test]
fn enter_is_ignored_until_a_conflict_has_been_drawn() {
    let mut app = app_with_abc();
    correct_and_meet_conflict(&mut app);

    app.wait(5000);
    app.keys("<Enter>");

    assert_nothing_sent(&mut app);
}

#[test]
fn enter_that_is_held_down_does_not_confirm_a_conflict() {
    let mut app = app_with_abc();
    correct_and_meet_conflict(&mut app);
    app.see("Version conflict");

    for _ in 0..40 {
        app.wait(30);
        app.keys("<Enter>");
    }
    assert_nothing_sent(&mut app);

    app.see_and_read("Version conflict");
    app.keys("<Enter>");
    only_write(&mut app);
}

/// Selects candidate 2 of A, meets a conflict, and then finds A with these fields.
#[track_caller]
fn assert_selection_is_stopped_by(mut case_after_conflict: Value, explanation: &str) {
    let mut app = app_with_abc();
    app.keys("sj<Enter>ok<Enter>");
    let write = only_write(&mut app);
    let selection = ChosenAction::Select {
        kind: "program".into(),
        candidate: json!(2),
    };
    assert_eq!(write.request.action, selection);

    case_after_conflict["id"] = json!("A");
    case_after_conflict["version"] = json!(VERSION + 1);
    let target_state = TargetState::Case(case_from(&case_after_conflict));
    app.finish_write(&write.pending, conflict(), Some(target_state));

    app.see_and_read(explanation);
    app.keys("<Enter>");
    assert_nothing_sent(&mut app);
}

#[test]
fn after_a_conflict_nothing_is_sent_if_the_case_is_closed() {
    assert_selection_is_stopped_by(json!({"status": "resolved"}), "A is now resolved");
}

#[test]
fn after_a_conflict_nothing_is_sent_if_the_candidate_has_gone() {
    let fields = json!({"candidates": {"program": [{"id": "p-1"}]}});

    assert_selection_is_stopped_by(fields, "2 is no longer a candidate");
}

#[test]
fn after_a_conflict_nothing_is_sent_if_the_action_is_no_longer_allowed() {
    let fields = json!({"allowed_actions": ["resolve"]});

    assert_selection_is_stopped_by(fields, "does not allow this action on A");
}

#[test]
fn enter_on_an_unknown_outcome_retries_the_entry_and_never_makes_a_new_one() {
    let mut app = app_with_abc();
    app.keys("rok<Enter>");
    let write = only_write(&mut app);
    app.finish_write(
        &write.pending,
        unknown_outcome(),
        Some(TargetState::Case(changed_a())),
    );

    app.see("fields.amount: 1200 → 98765");
    app.see_and_read("the first attempt may have landed");
    app.keys("<Enter>");

    assert_nothing_sent(&mut app);
    assert_eq!(retried_entries(&app), [ENTRY_ID]);
}

#[test]
fn an_unknown_write_is_not_retried_by_itself_and_the_next_write_is_warned_of_it() {
    let mut app = app_with_abc();
    app.send(outbox_with_unknown_write_to("A"));
    app.see("1 write with an unknown outcome");

    app.keys("uok<Enter>");
    app.see("An earlier write (number 7, to resolve A) has an unknown outcome");
    app.see_and_read("that earlier write may have landed");
    assert_nothing_sent(&mut app);
    assert!(retried_entries(&app).is_empty());

    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).request.action, ChosenAction::Resume);
}

#[test]
fn no_second_write_is_sent_while_the_first_is_on_its_way() {
    let mut app = app_with_abc();

    app.keys("rok<Enter><Esc>r<Enter>");

    app.see("still on its way");
    only_write(&mut app);
}

#[test]
fn a_failure_after_the_prompt_was_closed_goes_to_the_status_line_and_keeps_the_reason() {
    let mut app = app_with_abc();
    app.keys("rok<Enter><Esc>");
    let write = only_write(&mut app);

    let refusal = Outcome::Refused(Error::failed("no such luck"));
    app.finish_write(&write.pending, refusal, None);
    app.see("Could not resolve A (mail): no such luck");

    app.keys("r");
    app.see("Reason: ok");
}

#[test]
fn an_unknown_outcome_on_the_status_line_is_not_called_a_failure() {
    let mut app = app_with_abc();
    app.keys("rok<Enter><Esc>");
    let write = only_write(&mut app);

    app.finish_write(&write.pending, unknown_outcome(), None);

    app.see("Tried to resolve A (mail): the outcome of write 7 is unknown");
}

#[test]
fn a_path_is_completed_and_one_that_cannot_be_read_is_asked_for_again() {
    let mut app = app_with_abc();
    app.keys("fск<Tab>");
    app.reply::<CompletePath>(Ok(vec!["скан-1.pdf".into(), "скан-2.pdf".into()]));

    app.keys("<Enter>why");
    app.reply::<ReadReplacement>(Err(Error::failed("no such file")));
    app.see("no such file");

    app.keys("2.pdf<Enter>");
    let (query_id, query) = app.take_query::<ReadReplacement>();
    assert_eq!(query.path.as_os_str(), "скан-2.pdf");

    let replacement = ChosenAction::Replace {
        name: "скан-2.pdf".into(),
        bytes: "x".into(),
    };
    app.reply_to::<ReadReplacement>(query_id, Ok(replacement));
    app.keys("<Enter>");
    assert_eq!(only_write(&mut app).request.reason, "why");
}

#[test]
fn an_enter_that_is_ignored_as_too_quick_says_so() {
    let mut app = app_with_abc();
    correct_and_meet_conflict(&mut app);
    app.see("Version conflict");

    app.keys("<Enter>");

    app.see("That Enter came too quickly");
}
