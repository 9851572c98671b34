//! The queue's groups, order, columns and layout.

use std::sync::Arc;

use serde_json::json;

use super::{app_with, assert_nothing_sent, only_write, resolved, sent_writes};
use crate::{
    app::{
        message::Message,
        panes::cases::arrangement::Arrangement,
        tests::{BILLING, MAIL, TestApp, case_from, done},
    },
    error::Error,
    model::case::Case,
    workflows::preferences::{LoadPreference, SavePreference},
};

fn case_of(id: &str, cause: &str, amount: u64) -> Arc<Case> {
    case_from(&json!({
        "fields": {"amount": amount},
        "id": id,
        "version": 3,
        "status": "open",
        "title": format!("Title of {id}"),
        "reason_code": cause,
    }))
}

/// A and C have the cause TAX, and B has the cause SCAN.
fn two_causes() -> Vec<Arc<Case>> {
    vec![
        case_of("A", "TAX", 900),
        case_of("B", "SCAN", 10_000),
        case_of("C", "TAX", 85),
    ]
}

fn app_with_a_long_queue() -> TestApp {
    let cases = (0..40).map(|number| case_of(&format!("N{number}"), "TAX", 1));

    let mut app = app_with(cases.collect());
    app.size = (80, 24);
    app
}

/// The ids of the cases that the list shows, from the top.
fn listed_ids(app: &mut TestApp) -> Vec<String> {
    let screen = app.screen();
    let list_rows = screen.lines().filter_map(|row| row.split('┃').nth(1));

    list_rows
        .filter_map(|row| row.split_once("Title of ")?.1.split(' ').next())
        .map(str::to_owned)
        .collect()
}

#[test]
fn groups_start_folded_and_count_their_cases() {
    let mut app = app_with(two_causes());

    app.keys("b");

    app.see("▹ TAX   2 cases");
    app.see("▹ SCAN  1 case");
    assert!(listed_ids(&mut app).is_empty());
}

#[test]
fn the_second_press_groups_by_agent() {
    let mut app = app_with(two_causes());
    app.set_queue(BILLING, Ok(vec![case_of("D", "TAX", 1)]));

    app.keys("bb");

    app.see("mail     3 cases");
    app.see("billing  1 case");
}

#[test]
fn enter_unfolds_one_group() {
    let mut app = app_with(two_causes());

    app.keys("b<Enter>");

    assert_eq!(listed_ids(&mut app), ["A", "C"]);
}

#[test]
fn marking_a_folded_group_makes_a_batch_of_its_cases() {
    let mut app = app_with(two_causes());

    app.keys("b r");
    app.see_and_read("Resolve");
    app.keys("ok<Enter>");

    let sent = sent_writes(&mut app);
    let ids: Vec<&str> = sent.iter().map(|write| &*write.request.case_id).collect();
    assert_eq!(ids, ["A", "C"]);
}

#[test]
fn marking_a_marked_group_unmarks_only_its_cases() {
    let mut app = app_with(two_causes());

    app.keys("b* ");

    app.see("3 · 1 marked");
}

#[test]
fn an_action_on_an_unmarked_heading_sends_nothing() {
    let mut app = app_with(two_causes());

    app.keys("br");

    app.see("Space marks the cases of this group");
    assert_nothing_sent(&mut app);
}

#[test]
fn a_success_selects_the_next_case_and_not_a_heading() {
    let mut app = app_with(two_causes());
    app.keys("bBjjrok<Enter>");

    let write = only_write(&mut app);
    app.finish_write(&write.pending, done(), resolved("C"));

    app.see("B · version 3");
}

#[test]
fn the_selection_stays_on_its_heading_when_the_groups_change_places() {
    let mut app = app_with(two_causes());
    app.keys("b");

    let more_scans = ["D", "E"].map(|id| case_of(id, "SCAN", 1));
    app.set_queue(MAIL, Ok([two_causes(), more_scans.to_vec()].concat()));

    app.see("TAX · 2 cases");
}

#[test]
fn groups_keep_their_places_while_a_marked_one_shrinks() {
    let mut app = app_with(two_causes());
    app.keys("b ");

    app.set_queue(MAIL, Ok(two_causes().split_off(1)));

    let screen = app.screen();
    assert!(screen.find("▹ TAX").unwrap() < screen.find("▹ SCAN").unwrap());
}

#[test]
fn a_field_is_sorted_as_numbers_with_missing_values_last() {
    let no_amount = case_from(&json!({"id": "D", "version": 1, "title": "Title of D"}));
    let mut app = app_with([two_causes(), vec![no_amount]].concat());

    app.keys("Sjjjjjj<Enter>");

    app.see("highest fields.amount first");
    assert_eq!(listed_ids(&mut app), ["B", "A", "C", "D"]);
}

#[test]
fn a_field_becomes_a_column_beside_the_usual_ones() {
    let mut app = app_with(two_causes());

    app.keys("C<Enter>");

    app.see("agent    amount");
    app.see("10000");
}

#[test]
fn the_next_run_has_the_same_arrangement() {
    let mut first_run = app_with(two_causes());
    first_run.keys("b");
    let (_, SavePreference(saved)) = first_run.take_query::<SavePreference<Arrangement>>();
    let stored = serde_json::to_string(&saved).unwrap();

    let mut app = app_with(two_causes());
    app.send(Message::DraftsRestored(Ok(Default::default())));
    app.reply::<LoadPreference<Arrangement>>(Ok(serde_json::from_str(&stored).unwrap()));

    app.see("TAX   2 cases");
}

#[test]
fn a_small_terminal_shows_twelve_cases_even_with_a_filter_and_agents_in_trouble() {
    let mut app = app_with_a_long_queue();
    app.set_queue(MAIL, Err(Error::failed("cannot connect")));
    app.set_queue(BILLING, Err(Error::failed("cannot connect")));

    app.keys("/tax<Enter>");

    assert_eq!(listed_ids(&mut app).len(), 12);
}

#[test]
fn on_a_small_terminal_the_case_gets_the_room_while_it_is_read() {
    let mut app = app_with_a_long_queue();
    app.see_nothing_of("status  open");

    app.keys("<Enter>");

    app.see("status  open");
}
