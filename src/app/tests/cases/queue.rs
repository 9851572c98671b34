//! The list of cases: what it shows, and which case is selected.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::{app_with_abc, assert_not_shown, cases_named, only_write, resolved};
use crate::{
    app::{
        message::Message,
        tests::{BILLING, MAIL, TestApp, case, case_from, done},
    },
    error::Error,
    model::case::{Case, CaseListing},
    workflows::{
        triage::{ListCases, ReadCase},
        watch::AgentUpdate,
    },
};

fn listing(cases: Vec<Arc<Case>>) -> CaseListing {
    CaseListing {
        cases,
        ..CaseListing::default()
    }
}

#[test]
fn a_new_row_above_does_not_move_the_selection() {
    let mut app = app_with_abc();
    app.keys("j");

    app.set_queue(MAIL, Ok(cases_named(&["Z", "A", "B", "C"])));
    app.set_queue(BILLING, Ok(vec![case("B", 8, 0)]));
    app.keys("rok<Enter>");

    let write = only_write(&mut app);
    assert_eq!(write.pending.connection, MAIL.into());
    assert_eq!(write.request.case_id, "B");
}

#[test]
fn one_id_on_two_agents_is_two_cases() {
    let mut app = app_with_abc();
    app.set_queue(BILLING, Ok(vec![case("B", 8, 0)]));
    app.keys("jrok<Enter><Esc>");
    only_write(&mut app);

    app.keys("/agent:billing<Enter>rok<Enter>");

    let write = only_write(&mut app);
    assert_eq!(write.pending.connection, BILLING.into());
    assert_eq!(write.request.version, 8);
}

#[test]
fn a_success_selects_the_next_case() {
    let mut app = app_with_abc();
    app.keys("j");

    for id in ["B", "C", "A"] {
        app.keys("rok<Enter>");

        let write = only_write(&mut app);
        assert_eq!(write.request.case_id, id);
        assert_eq!(write.request.reason, "ok");
        app.finish_write(&write.pending, done(), resolved(id));
    }
}

#[test]
fn a_reading_that_began_before_a_write_and_before_the_clock_went_back_brings_no_case_back() {
    let mut app = app_with_abc();
    let old_reading = AgentUpdate::Cases {
        requested_at: app.now,
        listing: Ok(listing(cases_named(&["A"]))),
    };
    app.clock_set_back = jiff::SignedDuration::from_hours(1);
    app.keys("rok<Enter>");
    let write = only_write(&mut app);
    app.finish_write(&write.pending, done(), resolved("A"));

    app.send(Message::Agent(MAIL, old_reading));

    app.see("The queue is clear");
}

#[test]
fn a_reading_that_began_before_the_queue_was_cleared_brings_no_case_back() {
    let mut app = app_with_abc();
    for id in ["A", "B", "C"] {
        app.keys("rok<Enter>");
        let write = only_write(&mut app);
        app.finish_write(&write.pending, done(), resolved(id));
    }

    let old_reading = AgentUpdate::Cases {
        requested_at: Timestamp::UNIX_EPOCH,
        listing: Ok(listing(cases_named(&["A", "B", "C"]))),
    };
    app.send(Message::Agent(MAIL, old_reading));
    app.keys("r");

    app.see("The queue is clear");
    assert!(app.console.dialogs.is_empty());
}

/// A single read of one case, which began this many seconds from now.
fn named_reading(app: &TestApp, seconds: i64, id: &str, open_cases: Vec<Arc<Case>>) -> Message {
    let named = crate::model::case::NamedCases {
        event_case_id: id.to_owned(),
        open_cases,
    };
    let update = AgentUpdate::NamedCases {
        requested_at: app.now + jiff::SignedDuration::from_secs(seconds),
        named: vec![named],
    };

    Message::Agent(MAIL, update)
}

fn queued_ids(app: &TestApp) -> Vec<&str> {
    let cases = app.console.cx.state.agents[MAIL].queue.cases();

    cases.iter().map(|case| case.id.as_str()).collect()
}

#[test]
fn single_reads_outlast_a_reading_of_the_queue_that_began_before_them() {
    let mut app = app_with_abc();
    app.send(named_reading(&app, 1, "B", Vec::new()));
    app.send(named_reading(&app, 1, "D", cases_named(&["D"])));

    app.set_queue(MAIL, Ok(cases_named(&["A", "B"])));

    assert_eq!(queued_ids(&app), ["A", "D"]);
}

#[test]
fn a_single_read_that_began_before_the_reading_of_the_queue_is_ignored() {
    let mut app = app_with_abc();

    app.send(named_reading(&app, -1, "B", Vec::new()));

    assert_eq!(queued_ids(&app), ["A", "B", "C"]);
}

#[test]
fn a_single_read_that_began_before_a_write_ended_brings_no_case_back() {
    let mut app = app_with_abc();
    let old_reading = named_reading(&app, 1, "A", cases_named(&["A"]));
    app.now += jiff::SignedDuration::from_secs(2);
    app.keys("rok<Enter>");
    let write = only_write(&mut app);
    app.finish_write(&write.pending, done(), resolved("A"));

    app.send(old_reading);

    assert_eq!(queued_ids(&app), ["B", "C"]);
}

#[test]
fn the_count_says_when_an_agent_could_not_be_read() {
    let mut app = app_with_abc();

    app.set_queue(BILLING, Err(Error::failed("cannot connect")));

    app.see("2 Cases 3+");
    app.see("3, incomplete");
    app.see("billing: cannot connect");
}

#[test]
fn the_reason_code_is_headed_cause() {
    let mut app = TestApp::new("");
    let json = json!({"id": "A", "version": 1, "reason_code": "ambiguous"});
    app.size = (200, 36);
    app.set_queue(MAIL, Ok(vec![case_from(&json)]));

    app.keys("2");

    app.see(" cause ");
    assert_not_shown(&mut app, "reason code");
}

#[test]
fn a_summary_with_no_version_is_acted_on_only_once_it_has_been_read_in_full() {
    let mut app = TestApp::new("");
    app.set_queue(MAIL, Ok(vec![case_from(&json!({"id": "A"}))]));

    app.keys("2r");
    app.see("set case_version");

    app.reply::<ReadCase>(Ok(case("A", 5, 1)));
    app.keys("rok<Enter>");
    assert_eq!(only_write(&mut app).request.version, 5);
}

#[test]
fn a_late_list_of_another_status_is_dropped() {
    let mut app = app_with_abc();
    app.keys("tj<Enter>");
    let (first_query, _) = app.take_query::<ListCases>();
    app.keys("tj<Enter>");

    app.reply::<ListCases>(Ok(listing(cases_named(&["wanted"]))));
    app.reply_to::<ListCases>(first_query, Ok(listing(cases_named(&["late"]))));

    app.see("Resolved cases");
    app.see("wanted");
    assert_not_shown(&mut app, "late");
}

#[test]
fn the_status_key_is_offered_only_if_there_is_another_status() {
    let mut app = app_with_abc();
    app.size = (200, 36);
    app.see("t status");

    for agent in app.console.cx.state.agents.iter_mut() {
        agent.info.value.as_mut().unwrap().case_statuses.truncate(1);
    }
    app.keys("t");

    assert_not_shown(&mut app, "t status");
    assert!(app.console.dialogs.is_empty());
}
