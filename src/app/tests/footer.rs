//! Which hints the footer keeps as the screen gets narrower.

use super::*;

/// The footer of the Cases tab on a screen of this width, with single spaces.
fn footer_at(columns: u16) -> String {
    let mut app = TestApp::on_two_cases("");
    app.size = (columns, 24);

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
