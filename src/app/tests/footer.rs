//! Which hints the footer keeps as the screen gets narrower.

use super::{
    hall::{request, set_inbox},
    settings::{app_on_settings, type_value},
    *,
};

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

#[test]
fn the_settings_offer_their_history_before_the_rarer_edits() {
    let mut app = app_on_settings();
    app.size = (80, 24);

    assert_eq!(
        footer_of(&mut app),
        "Enter edit H history = differences ] agent / filter : commands ? help"
    );
}

#[test]
fn edited_settings_offer_to_save_first() {
    let mut app = app_on_settings();
    app.size = (80, 24);

    type_value(&mut app, "poll_interval", "15");

    assert_eq!(
        footer_of(&mut app),
        "Ctrl-S save Enter edit u undo H history M many : commands ? help"
    );
}

fn small_screen_with_inbox() -> TestApp {
    let mut app = TestApp::new("[hall]\nurl = 'http://h'");
    app.size = (80, 24);

    set_inbox(&mut app, [request("A", 2)]);
    app.keys("5");

    app
}

#[test]
fn the_inbox_says_how_to_read_a_thread() {
    let footer = footer_of(&mut small_screen_with_inbox());

    assert!(footer.contains("d done Enter read"), "{footer}");
}

#[test]
fn a_thread_says_how_to_return_to_the_inbox() {
    let mut app = small_screen_with_inbox();

    app.keys("<Enter>");

    let footer = footer_of(&mut app);
    assert!(footer.ends_with("Esc inbox : commands ? help"), "{footer}");
}

#[test]
fn the_keys_of_a_search_come_first_while_it_is_in_force() {
    let mut app = small_screen_with_inbox();

    app.keys("ftext<Enter>");

    let footer = footer_of(&mut app);
    assert!(footer.starts_with("n next N previous r reply"), "{footer}");
}

#[test]
fn a_focused_detail_shows_the_way_back() {
    let mut app = TestApp::on_two_cases("");
    app.size = (80, 24);

    app.keys("<Enter>");

    let footer = footer_of(&mut app);
    assert!(footer.contains("Esc back"), "{footer}");
}

#[test]
fn the_keys_of_an_investigation_come_first_in_the_past() {
    let mut app = TestApp::with_long_history("");
    app.size = (80, 24);

    app.keys("t03:00<Enter>");
    app.serve_history();

    let footer = footer_of(&mut app);
    assert!(
        footer.starts_with("G follow H histogram T top Enter detail { change"),
        "{footer}"
    );
}
