//! The cases of LangGraph threads: their words for actions, their runs, and their next questions.

use std::sync::Arc;

use super::{SentWrite, app_with, assert_not_shown, assert_nothing_sent, only_write, sent_writes};
use crate::{
    app::{
        message::Message,
        tests::{MAIL, TestApp, conflict, done},
    },
    error::{Error, ErrorKind},
    model::case::{ActionInput, ActionKind, Case, CaseAction, ChosenAction, RunOutcome},
    outbox::Outcome,
    workflows::TargetState,
};

const VERSION_HASH: &str = "v0123456789abcdef0123456789abcdef";
const TOOL_CALL: &str = r#"pay_invoice(invoice="00999", amount=125000, account="DE89-3704-0044")"#;

/// A case of a thread, which offers this action and can also be dismissed.
fn thread_case(label: &str, title: &str, action: CaseAction) -> Arc<Case> {
    let dismiss = CaseAction::new(ActionKind::Resolve, ActionInput::None);

    Arc::new(Case {
        id: format!("thread-{label}:{title}"),
        label: label.to_owned(),
        version: Some(VERSION_HASH.into()),
        status: Some("open".to_owned()),
        is_open: true,
        title: title.to_owned(),
        actions: vec![action, dismiss.named("dismiss", "Dismiss the thread")],
        raw: "{}".to_owned(),
        ..Case::default()
    })
}

fn question(label: &str, text: &str) -> Arc<Case> {
    let answer = CaseAction::new(ActionKind::Answer, ActionInput::Text { takes_json: true });

    thread_case(label, text, answer)
}

fn approval(label: &str) -> Arc<Case> {
    let approve = CaseAction::new(ActionKind::Approve, ActionInput::None);

    thread_case(label, TOOL_CALL, approve)
}

fn breakpoint(label: &str) -> Arc<Case> {
    let resume = CaseAction::new(ActionKind::Resume, ActionInput::None);

    thread_case(label, "Paused before pay", resume)
}

fn failure(label: &str) -> Arc<Case> {
    let resume = CaseAction::new(ActionKind::Resume, ActionInput::None);

    thread_case(label, "The ledger is down", resume.named("retry", "Retry"))
}

/// Retries the failures a and b as a batch, and has both writes accepted. The prompt stays open.
fn retry_two_failures() -> (TestApp, Vec<SentWrite>) {
    let mut app = app_with(vec![failure("a"), failure("b")]);
    app.keys("*uonce more<Enter>");

    let sent = sent_writes(&mut app);
    for write in &sent {
        app.finish_write(&write.pending, done(), None);
    }

    (app, sent)
}

fn fail_run(app: &mut TestApp, write: &SentWrite, message: &str) {
    let outcome = RunOutcome::Failed(Error::failed(message));

    app.send(Message::RunEnded(write.pending.clone(), outcome));
}

fn finish_run(app: &mut TestApp, write: &SentWrite) {
    let outcome = RunOutcome::Succeeded("The run has finished.".to_owned());

    app.send(Message::RunEnded(write.pending.clone(), outcome));
}

/// Answers the first question of thread a, and meets the claim of another console.
fn app_stopped_by_claim() -> TestApp {
    let first_question = question("a", "May I pay?");
    let mut app = app_with(vec![first_question.clone()]);
    app.keys("iyes<Enter>asked Ada<Enter>");
    let write = only_write(&mut app);

    let claim = Error::new(
        ErrorKind::Claimed("their-key".into()),
        "Bo claimed this step",
    );
    let still_open = TargetState::Case(first_question);
    app.finish_write(&write.pending, Outcome::Conflict(claim), Some(still_open));

    app
}

#[test]
fn a_write_is_reported_with_the_label_and_the_verb_of_its_case() {
    let mut app = app_with(vec![question("a", "May I pay?")]);
    app.keys("robsolete<Enter>");
    let write = only_write(&mut app);

    app.finish_write(&write.pending, done(), None);

    app.see("Dismissed a (mail)");
}

#[test]
fn a_failed_run_is_reported_with_the_action_that_started_it() {
    let (mut app, sent) = retry_two_failures();

    fail_run(&mut app, &sent[0], "the run then failed");

    app.see("Retried a (mail), but the run then failed");
}

#[test]
fn each_failed_run_of_a_batch_is_shown_on_its_row() {
    let (mut app, sent) = retry_two_failures();

    fail_run(&mut app, &sent[0], "the first run failed");
    fail_run(&mut app, &sent[1], "the second run failed");

    app.see("a · version v01234567…  sent, but the first run failed");
    app.see("b · version v01234567…  sent, but the second run failed");
    app.see("Finished: 0 done. 2 sent, but the run failed.");
}

#[test]
fn failed_runs_are_counted_on_the_status_line() {
    let (mut app, sent) = retry_two_failures();
    app.keys("<Esc>");

    fail_run(&mut app, &sent[0], "it failed");
    fail_run(&mut app, &sent[1], "it failed");

    app.see("2 runs failed: a, b");
}

#[test]
fn a_failed_run_that_has_been_read_is_not_counted_again() {
    let (mut app, sent) = retry_two_failures();
    fail_run(&mut app, &sent[0], "it failed");
    app.wait(6000);
    app.keys("<Esc>");

    fail_run(&mut app, &sent[1], "it failed");

    app.see("Retried b (mail), but it failed");
}

#[test]
fn runs_that_end_well_share_one_notice() {
    let (mut app, sent) = retry_two_failures();

    finish_run(&mut app, &sent[0]);
    app.see("The run has finished.");

    finish_run(&mut app, &sent[1]);
    app.see("2 runs have ended well.");
}

#[test]
fn a_run_that_ends_well_does_not_cover_an_unread_failure() {
    let (mut app, sent) = retry_two_failures();

    fail_run(&mut app, &sent[0], "it failed");
    finish_run(&mut app, &sent[1]);

    app.see("Retried a (mail), but it failed");
}

#[test]
fn a_claim_can_be_overruled_while_its_question_is_open() {
    let mut app = app_stopped_by_claim();
    app.see("Ctrl-O overrule");

    app.keys("<Ctrl-O>");
    app.see_and_read("now overrules the claim");
    app.keys("<Enter>");

    let overruled_claim = only_write(&mut app).request.overruled_claim;
    assert_eq!(overruled_claim.as_deref(), Some("their-key"));
}

#[test]
fn the_loser_of_a_race_is_told_what_the_thread_asks_now() {
    let mut app = app_stopped_by_claim();

    app.set_queue(MAIL, Ok(vec![question("a", "May I ship?")]));

    app.see("someone else has answered a. Its thread now asks \"May I ship?\"");
}

#[test]
fn a_claim_on_a_question_that_has_gone_cannot_be_overruled() {
    let mut app = app_stopped_by_claim();

    app.set_queue(MAIL, Ok(Vec::new()));
    app.see_and_read("This cannot be sent: someone else has answered a.");
    assert_not_shown(&mut app, "tries again");
    assert_not_shown(&mut app, "overrule");

    app.keys("<Ctrl-O><Enter>");
    assert_not_shown(&mut app, "overrule");
    assert_nothing_sent(&mut app);
}

#[test]
fn the_loser_of_a_race_who_met_no_claim_is_told_the_same() {
    let mut app = app_with(vec![question("a", "May I pay?")]);
    app.keys("iyes<Enter>asked Ada<Enter>");
    let write = only_write(&mut app);

    app.finish_write(&write.pending, conflict(), None);
    app.set_queue(MAIL, Ok(vec![question("a", "May I ship?")]));

    app.see("someone else has answered a. Its thread now asks");
}

#[test]
fn the_next_question_of_the_selected_thread_is_called_a_new_one() {
    let mut app = app_with(vec![question("a", "May I pay?")]);
    app.size = (180, 36);

    app.set_queue(MAIL, Ok(vec![question("a", "May I ship?")]));
    app.see("The earlier question of a has been answered. This is a new one.");

    app.keys("iyes<Enter>");
    app.see("! The earlier question of a has been answered. This is a new one.");
    assert_not_shown(&mut app, "has left the queue");
}

#[test]
fn the_answer_dialog_warns_as_soon_as_its_question_has_gone() {
    let mut app = app_with(vec![question("a", "May I pay?")]);
    app.keys("iyes");

    app.set_queue(MAIL, Ok(Vec::new()));
    app.see("This question has left the queue. Your answer cannot be sent");

    app.set_queue(MAIL, Ok(vec![question("a", "May I ship?")]));
    app.see("This question has been answered. Its thread now asks \"May I ship?\"");
}

#[test]
fn the_answer_to_a_question_that_has_gone_can_be_recalled() {
    let mut app = app_with(vec![question("a", "May I pay?")]);
    app.keys("ionly half<Esc>");
    app.set_queue(MAIL, Ok(vec![question("a", "May I ship?")]));

    app.keys("i<Up>");
    app.see("Text: only half");

    app.keys("<Down>");
    assert_not_shown(&mut app, "only half");
}

#[test]
fn recalling_does_not_replace_an_answer_that_is_being_typed() {
    let mut app = app_with(vec![
        question("a", "May I pay?"),
        question("b", "May I ship?"),
    ]);

    app.keys("ifirst<Esc>jisecond<Up>");

    app.see("Text: second");
}

#[test]
fn a_batch_of_approvals_shows_each_call_whole_on_a_small_screen() {
    let mut app = app_with(vec![approval("a")]);
    app.size = (80, 24);

    app.keys("*p");

    app.see(r#"a · version v01234567…  pay_invoice(invoice="00999","#);
    app.see(r#"account="DE89-3704-0044")"#);
}

#[test]
fn a_skipped_case_says_what_it_offers_instead() {
    let mut app = app_with(vec![approval("a"), question("b", "May I pay?")]);

    app.keys("*p");

    app.see("skipped: it offers answer or dismiss, but not approve");
}

#[test]
fn a_batch_is_titled_with_the_word_that_its_cases_agree_on() {
    let mut app = app_with(vec![failure("a"), failure("b")]);

    app.keys("*u");
    app.see("Retry 2 marked cases");

    app.keys("<Esc>r");
    app.see("Dismiss 2 marked cases");
}

#[test]
fn a_batch_whose_cases_disagree_is_titled_with_the_usual_word() {
    let mut app = app_with(vec![failure("a"), breakpoint("b")]);

    app.keys("*u");

    app.see("Resume 2 marked cases");
}

#[test]
fn one_answer_goes_to_the_marked_questions_after_a_warning_that_they_differ() {
    let cases = vec![
        question("a", "Pay 1?"),
        question("b", "Pay 2?"),
        breakpoint("c"),
    ];
    let mut app = app_with(cases);

    app.keys("*iyes<Enter>asked Ada");
    app.see("skipped: it offers resume or dismiss, but not answer");
    app.see_and_read("This one answer goes to 2 different questions");
    app.keys("<Enter>");

    let sent = sent_writes(&mut app);
    let actions: Vec<_> = sent.into_iter().map(|write| write.request.action).collect();
    assert_eq!(actions, vec![ChosenAction::Answer("yes".into()); 2]);
}
