//! How the list and the case share the screen.

use serde_json::json;

use super::app_with;
use crate::app::tests::{MAIL, TestApp, case_from};

const LONG_TITLE: &str = "The invoice names two orders, and neither is open now";

/// Thirty cases. Only the second has a long title.
fn app_of_size(size: (u16, u16)) -> TestApp {
    let case = |number: usize| {
        let title = if number == 1 { LONG_TITLE } else { "Short" };

        case_from(&json!({
            "id": format!("N{number:02}"),
            "version": 1,
            "title": title,
            "reason_code": "AMBIGUOUS_ORDER",
        }))
    };

    let mut app = app_with((0..30).map(case).collect());
    app.size = size;
    app
}

/// The column at which the focused panel ends.
fn right_edge(app: &mut TestApp) -> Option<usize> {
    let screen = app.screen();
    let mut rows = screen.lines();

    rows.find_map(|row| row.chars().position(|symbol| symbol == '┓'))
}

#[test]
fn a_wide_screen_cuts_neither_a_title_nor_its_cause() {
    app_of_size((150, 40)).see(&format!("{LONG_TITLE}  AMBIGUOUS_ORDER"));
}

#[test]
fn on_a_small_screen_the_cause_gives_way_to_the_title() {
    app_of_size((80, 24)).see(&LONG_TITLE[..50]);
}

#[test]
fn the_panels_hold_still_while_the_queue_is_filtered() {
    let mut app = app_of_size((150, 40));
    let edge_before = right_edge(&mut app);

    app.keys("/Short");

    assert_eq!(right_edge(&mut app), edge_before);
}

#[test]
fn a_case_that_is_being_read_has_the_whole_of_a_small_screen() {
    let mut app = app_of_size((80, 24));

    app.keys("<Enter>");
    app.see_nothing_of("Open cases");

    app.keys("<Esc>");
    app.see("Open cases");
}

#[test]
fn the_list_returns_when_the_case_that_was_read_was_the_last() {
    let mut app = app_of_size((80, 24));
    app.keys("<Enter>");

    app.set_queue(MAIL, Ok(Vec::new()));

    app.see("The queue is clear");
}
