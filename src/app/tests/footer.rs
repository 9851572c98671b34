//! Which hints the footer keeps as the screen gets narrower.

use super::*;

/// The footer of the Cases tab on a screen of this width, with single spaces.
fn footer_at(columns: u16) -> String {
    let mut app = TestApp::on_two_cases("");
    app.size = (columns, 24);

    footer_of(&mut app)
}

fn footer_of(app: &mut TestApp) -> String {
    let screen = app.screen();
    let words: Vec<&str> = screen.lines().last().unwrap().split_whitespace().collect();

    words.join(" ")
}

#[test]
fn a_wide_footer_has_every_hint() {
    let footer = footer_at(200);

    assert!(footer.starts_with("r resolve"), "{footer}");
    assert!(
        footer.ends_with("Tab pane / filter : commands ? help"),
        "{footer}"
    );
}

#[test]
fn the_hints_of_every_list_are_dropped_before_the_filter() {
    let footer = footer_at(162);

    assert!(
        footer.ends_with("J JSON / filter : commands ? help"),
        "{footer}"
    );
}

#[test]
fn the_filter_is_kept_before_an_action_that_only_reads() {
    assert_eq!(
        footer_at(80),
        "r resolve u resume s select c correct / filter : commands ? help"
    );
}

#[test]
fn the_filter_is_dropped_before_a_write() {
    assert_eq!(
        footer_at(66),
        "r resolve u resume s select c correct : commands ? help"
    );
}

#[test]
fn the_palette_and_help_are_never_dropped() {
    assert_eq!(footer_at(24), ": commands ? help");
}

fn small_screen_with_long_queue() -> TestApp {
    let mut app = TestApp::new("");
    app.size = (80, 24);

    let cases = (0..20).map(|number| case(&format!("C-{number}"), 1, 0));
    app.set_queue(MAIL, Ok(cases.collect()));
    app.keys("2");

    app
}

#[test]
fn a_long_queue_offers_marks_and_groups_first() {
    let footer = footer_of(&mut small_screen_with_long_queue());

    assert!(
        footer.starts_with("Space mark b group r resolve"),
        "{footer}"
    );
}

#[test]
fn the_writes_come_first_once_a_case_is_marked() {
    let mut app = small_screen_with_long_queue();

    app.keys(" ");

    let footer = footer_of(&mut app);
    assert!(
        footer.starts_with("r resolve u resume s select c correct"),
        "{footer}"
    );
}
