//! One action on all the marked cases.

use super::{AMOUNT, VERSION, app_with, app_with_abc, assert_nothing_sent, resolved, sent_writes};
use crate::{
    app::tests::{BILLING, MAIL, TestApp, case, conflict, done},
    error::Error,
    outbox::Outcome,
};

/// A, B and C are marked, the filter shows only C, and B has changed since it was marked.
fn app_with_hidden_and_changed_marks() -> TestApp {
    let mut app = app_with_abc();
    app.keys("<Space><Space><Space>/id:C<Enter>");

    let cases = vec![
        case("A", VERSION, AMOUNT),
        case("B", VERSION + 1, 7),
        case("C", VERSION, AMOUNT),
    ];
    app.set_queue(MAIL, Ok(cases));

    app
}

/// A batch of the cases 0 to 9 has just been confirmed.
fn app_sending_ten() -> TestApp {
    let cases = (0..10).map(|id| case(&id.to_string(), VERSION, AMOUNT));
    let mut app = app_with(cases.collect());
    app.keys("*rall<Enter>");

    app
}

#[test]
fn a_batch_lists_hidden_marks_and_skips_a_case_that_has_changed() {
    let mut app = app_with_hidden_and_changed_marks();

    app.keys("rall checked");
    app.see("A · version 3  hidden by the filter");
    app.see_and_read("B · version 3  skipped: it changed after it was marked");
    app.keys("<Enter><Enter>");

    let sent = sent_writes(&mut app);
    let case_ids: Vec<&str> = sent.iter().map(|write| &*write.request.case_id).collect();
    assert_eq!(case_ids, ["A", "C"]);
}

#[test]
fn a_batch_reports_each_result_and_leaves_the_unwritten_cases_marked() {
    let mut app = app_with_hidden_and_changed_marks();
    app.keys("rall checked");
    app.see_and_read("skipped");
    app.keys("<Enter>");
    let sent = sent_writes(&mut app);

    app.finish_write(&sent[0].pending, done(), resolved("A"));
    app.finish_write(
        &sent[1].pending,
        Outcome::Refused(Error::failed("locked")),
        None,
    );
    // This comes too soon after the results to close the prompt.
    app.keys("<Enter>");

    app.see("A · version 3  done");
    app.see("C · version 3  locked");
    app.see("2 marked");
}

#[test]
fn a_batch_leaves_four_writes_at_a_time() {
    let mut app = app_sending_ten();

    let sent = sent_writes(&mut app);
    assert_eq!(sent.len(), 4);

    app.finish_write(&sent[0].pending, done(), resolved("0"));
    assert_eq!(sent_writes(&mut app).len(), 1);
}

#[test]
fn closing_the_prompt_stops_the_rest_of_a_batch() {
    let mut app = app_sending_ten();
    let sent = sent_writes(&mut app);

    app.keys("<Esc>");
    app.see("Stopped: 6 cases not sent");

    app.finish_write(&sent[0].pending, done(), resolved("0"));
    assert_nothing_sent(&mut app);
}

#[test]
fn a_later_success_does_not_cover_the_failure_of_a_closed_batch() {
    let mut app = app_sending_ten();
    let sent = sent_writes(&mut app);
    app.keys("<Esc>");

    app.finish_write(&sent[1].pending, conflict(), None);
    app.finish_write(&sent[2].pending, done(), resolved("2"));

    app.see("Could not resolve 1 (mail): version conflict");
}

/// Reports each write as done, and then those that follow it. Returns how many there were.
fn finish_all_writes(app: &mut TestApp) -> usize {
    let mut count = 0;

    loop {
        let sent = sent_writes(app);
        if sent.is_empty() {
            return count;
        }

        count += sent.len();
        for write in sent {
            app.finish_write(&write.pending, done(), resolved(&write.request.case_id));
        }
    }
}

#[test]
fn a_batch_runs_on_behind_another_tab_and_shows_its_results_on_return() {
    let mut app = app_sending_ten();

    app.keys("<Alt-3>");
    app.see("Sent 0 of 10, waiting for mail (10).");
    assert_eq!(finish_all_writes(&mut app), 10);
    app.see("Finished: 10 done. Press 2 to see it");

    app.keys("2");
    app.see("9 · version 3  done");
}

#[test]
fn a_silent_agent_is_named_and_does_not_hold_up_another() {
    let cases = |count| (0..count).map(|id: u32| case(&id.to_string(), VERSION, AMOUNT));
    let mut app = app_with(cases(6).collect());
    app.set_queue(BILLING, Ok(cases(5).collect()));
    app.keys("*rall<Enter>");

    let mut sent = sent_writes(&mut app);
    sent.retain(|write| write.pending.connection == BILLING.into());
    app.wait(7000);
    for write in sent {
        app.finish_write(&write.pending, done(), resolved(&write.request.case_id));
    }
    finish_all_writes(&mut app);

    app.see("Sent 5 of 11, waiting for mail (6, silent for 7 s).");
}

#[test]
fn a_case_that_waits_in_a_hidden_batch_takes_no_other_write() {
    let mut app = app_sending_ten();
    sent_writes(&mut app);

    app.keys("<Alt-2><Esc>Gumine<Enter>");

    app.see("a write to case 9 is still on its way");
    assert_nothing_sent(&mut app);
}

#[test]
fn the_cases_of_a_stopped_batch_can_be_sent_again() {
    let mut app = app_sending_ten();
    app.keys("<Esc>");
    finish_all_writes(&mut app);

    app.keys("rthe rest<Enter>");

    assert_eq!(finish_all_writes(&mut app), 6);
}

#[test]
fn quitting_during_a_batch_says_what_would_be_left() {
    let mut app = app_sending_ten();

    app.keys("<Alt-3>q");

    app.see("Press q again to quit, with 6 writes not sent and 4 left in the outbox");
}
