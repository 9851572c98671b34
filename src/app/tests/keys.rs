//! How keys and pastes reach an action or a field, with the default keys and with `[keys]`.

use super::*;

fn has_quit(app: &TestApp) -> bool {
    app.effects
        .iter()
        .any(|effect| matches!(effect, Effect::Exit(Exit::Quit)))
}

/// Asserts that exactly one write was sent, to this case and with this reason.
#[track_caller]
fn assert_one_write(app: &mut TestApp, case_id: &str, reason: &str) {
    let writes = app.take_writes();
    let [(_, WriteRequest::Case(write))] = &writes[..] else {
        panic!("expected one write to a case: {writes:?}");
    };

    assert_eq!(write.case_id, case_id);
    assert_eq!(write.reason, reason);
}

/// An app on a case that can be resumed and not resolved.
fn app_that_can_only_resume() -> TestApp {
    let json = json!({"id": "A", "version": 3, "fields": {}, "allowed_actions": ["resume"]});

    let mut app = TestApp::on_two_cases("");
    app.set_queue(MAIL, Ok(vec![case_from(&json)]));

    app
}

/// An app whose list is full of cases with this title.
fn app_with_titles(title: &str) -> TestApp {
    let case = |id| case_from(&json!({"id": id, "version": 1, "title": title, "fields": {}}));

    let mut app = TestApp::on_two_cases("");
    app.set_queue(MAIL, Ok((0..40).map(case).collect()));

    app
}

#[test]
fn the_russian_layout_is_shortcuts_in_a_list_and_text_in_a_field() {
    let mut app = TestApp::on_two_cases("");

    // On a Latin keyboard, these are the keys jjkjr.
    app.keys("оолок");
    app.see("Resolve B");

    app.keys("олй");
    app.see("Reason: олй");

    // й is the key q.
    app.keys("<Esc>й");
    assert!(has_quit(&app));
}

#[test]
fn alt_with_a_russian_letter_moves_the_cursor_and_stays_in_the_field() {
    let mut app = TestApp::on_two_cases("");

    // Alt-и is Alt-b, which goes back one word.
    app.keys("rдва<Alt-и>раз <Enter>");

    assert_one_write(&mut app, "A", "раз два");
}

#[test]
fn a_paste_in_a_list_does_nothing() {
    let mut app = TestApp::on_two_cases("");

    app.send(Message::Paste("rq\rq".into()));

    assert!(app.effects.is_empty());
    assert!(app.console.dialogs.is_empty());
}

#[test]
fn a_paste_in_a_field_is_text_and_its_line_ends_send_nothing() {
    let mut app = TestApp::on_two_cases("");
    app.keys("r");

    app.send(Message::Paste("раз\r二\r\nthree".into()));
    assert!(app.take_writes().is_empty());

    app.keys("<Enter>");
    assert_one_write(&mut app, "A", "раз\n二\nthree");
}

#[test]
fn escape_and_a_key_that_arrive_together_both_count() {
    let mut app = TestApp::on_two_cases("");
    app.keys("rtyped");

    // A terminal sends Alt-j as Esc and j.
    app.keys("<Alt-j>");
    app.see("B · version 3");

    app.keys("kr");
    app.see("Reason: typed");
}

#[test]
fn alt_and_a_digit_leave_a_field_for_another_tab_and_keep_the_draft() {
    let mut app = TestApp::on_two_cases("");

    app.keys("rtyped<Alt-3>");
    app.see("following");

    app.keys("2r");
    app.see("Reason: typed");
}

#[test]
fn ctrl_c_leaves_a_field_and_quits_only_when_pressed_twice_in_a_row() {
    let mut app = TestApp::on_two_cases("");

    app.keys("rx<Ctrl-C>j<Ctrl-C>");
    assert!(app.console.dialogs.is_empty());
    assert!(!has_quit(&app));

    app.keys("<Ctrl-C>");
    assert!(has_quit(&app));
}

#[test]
fn the_footer_offers_only_what_is_possible() {
    let mut app = app_that_can_only_resume();

    app.see("u resume");
    app.see_nothing_of("r resolve");
}

#[test]
fn help_lists_only_what_is_possible() {
    let mut app = app_that_can_only_resume();

    app.keys("?");

    app.see("Resume or retry");
    app.see_nothing_of("Resolve or dismiss");
}

#[test]
fn the_palette_finds_only_what_is_possible_and_runs_it() {
    let mut app = app_that_can_only_resume();

    app.keys(":re");
    app.see("Resume or retry");
    app.see_nothing_of("Resolve or dismiss");

    app.keys("sume<Enter>");
    app.see("Resume A");
}

#[test]
fn markup_and_control_characters_in_a_title_stay_text() {
    let mut app = app_with_titles("[RED] **x** \x1b[2J\u{202e}");

    app.keys("r");

    app.see("[RED] **x** �[2J�");
}

#[test]
fn a_title_with_colour_codes_is_filtered_and_shown_without_them() {
    let mut app = app_with_titles("\x1b[1;31mdisk\x1b[0m full");

    app.keys("/full<Enter>");

    app.see("disk full");
}

#[test]
fn a_dialog_over_wide_characters_keeps_its_border() {
    let mut app = app_with_titles(&format!("[RED] **x** \x1b[2J\u{202e}{}", "汉".repeat(80)));

    // At one of these widths, the border falls on the second half of a character.
    for columns in [130, 131] {
        app.size = (columns, 36);
        app.keys("r");

        app.see("┃ Reason:");
        app.see_nothing_of("汉┃ Reason");
        app.keys("<Esc>");
    }
}

#[test]
fn a_remapped_key_replaces_the_default_and_is_the_one_that_is_shown() {
    let mut app = TestApp::on_two_cases(
        "[keys]\n\
         cases.resolve = 'R'\n\
         anywhere.tab_3 = 'F3'\n\
         console.unframed = 'F4'",
    );

    app.keys("r");
    app.see("R resolve");
    app.see("F3 Events");

    app.keys("y");
    app.see("F4 shows the text");
}

#[test]
fn a_remapped_key_also_works_on_the_russian_layout() {
    let mut app = TestApp::on_two_cases("[keys]\ncases.resolve = 'R'");

    app.keys("К");

    app.see("Resolve A");
}

#[test]
fn with_another_key_for_sending_enter_sends_nothing_and_names_that_key() {
    let mut app = TestApp::on_two_cases("[keys]\nprompt.send = ['F2']");

    app.keys("rok<Enter>");
    app.see("F2 sends");
    assert!(app.take_writes().is_empty());

    app.keys("<F2>");
    assert_one_write(&mut app, "A", "ok");
}

#[test]
fn the_filter_names_the_remapped_key_that_clears_it() {
    let mut app = TestApp::on_two_cases("[keys]\nlist.filter = 'F2'\nlist.back = 'F3'");

    app.keys("<F2>nowhere<Enter>");
    app.see("F2 nowhere  F3 clears");

    app.keys("<F3>");
    app.see("Title of A");
}

#[test]
fn the_question_for_a_path_names_the_remapped_key_that_completes_it() {
    let mut app = TestApp::on_two_cases("[keys]\npath.complete = 'F4'");

    app.keys("f");

    app.see("F4 completes it");
}

#[test]
fn the_example_in_the_manual_works() {
    let manual = include_str!("../../../docs/keys.md");
    let (_, from_example) = manual.split_once("```toml").unwrap();
    let (example, _) = from_example.split_once("```").unwrap();
    let mut app = TestApp::on_two_cases(example);

    app.keys("<Ctrl-N>Rchecked<Ctrl-S>");

    assert_one_write(&mut app, "B", "checked");
}
