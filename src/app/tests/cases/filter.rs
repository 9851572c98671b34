//! The filter bar on the Cases tab: exact terms, unknown fields, completion and recall.

use serde_json::json;

use super::{app_with, app_with_abc, cases_named};
use crate::app::{
    message::Message,
    tests::{BILLING, case_from},
};

#[test]
fn a_case_is_found_by_its_age() {
    let created_at = |id, time| case_from(&json!({"id": id, "version": 1, "created_at": time}));
    let mut app = app_with(vec![
        created_at("OLD-1", "2026-12-23T12:00:00Z"),
        created_at("NEW-1", "2026-12-25T09:00:00Z"),
    ]);

    app.keys("/");
    app.send(Message::Paste("age>1d".to_owned()));

    app.see("OLD-1");
    app.see_nothing_of("NEW-1");
}

#[test]
fn a_field_that_no_case_has_is_pointed_out() {
    let mut app = app_with_abc();

    app.keys("/amuont:1200<Enter>");

    app.see("No case has the field \"amuont\". Did you mean \"amount\"?");
}

#[test]
fn tab_completes_a_name_and_then_goes_through_its_values() {
    let mut app = app_with_abc();
    app.set_queue(BILLING, Ok(cases_named(&["D"])));

    app.keys("/age<Tab><Tab>");
    app.see("/ agent=mail");

    app.keys("<Tab>");
    app.see("/ agent=billing");
    app.see("1 of 4");
}

#[test]
fn up_recalls_a_filter_that_was_cleared() {
    let mut app = app_with_abc();
    app.keys("/case=B<Enter><Esc>");

    app.keys("/<Up>");

    app.see("/ case=B");
    app.see("1 of 3");
}

#[test]
fn down_gives_back_the_filter_that_was_being_typed() {
    let mut app = app_with_abc();
    app.keys("/case=B<Enter><Esc>");

    app.keys("/title<Up><Down>");

    app.see("/ title");
}
