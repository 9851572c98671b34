//! The source file beside the case, and in the viewer on a small screen.

use std::sync::Arc;

use super::{app_with_abc, cases_named};
use crate::{
    app::{
        message::{Effect, Task},
        tests::{MAIL, TestApp, is_query_of_type},
    },
    error::Result,
    net::download::Download,
    widgets::Key,
    workflows::{
        preview::{self, OpenedFile},
        saving::SaveDownload,
        triage::{DownloadSource, DownloadSourceAfterPause},
    },
};

fn file(name: &str, text: &str) -> Result<OpenedFile> {
    let file = Arc::new(Download {
        name: name.to_owned(),
        media_type: String::new(),
        bytes: text.into(),
    });
    let preview = preview::of(&file);

    Ok(OpenedFile { file, preview })
}

/// Two invoice numbers, each more than a screen below the text before it.
fn long_letter() -> String {
    let filler = "filler\n".repeat(60);

    format!("Dear all\n{filler}Invoice 17\n{filler}INVOICE 18")
}

fn app_showing(text: &str, size: (u16, u16)) -> TestApp {
    let mut app = app_with_abc();
    app.size = size;
    app.screen();

    app.keys("o");
    app.reply::<DownloadSource>(file("a.txt", text));
    app
}

fn app_with_panel() -> TestApp {
    app_showing("Letter about A", (130, 36))
}

#[test]
fn the_source_follows_the_selection() {
    let mut app = app_with_panel();

    app.keys("j");
    app.see_nothing_of("Letter about A");

    app.reply::<DownloadSourceAfterPause>(file("b.txt", "Letter about B"));
    app.see("Letter about B");
}

#[test]
fn on_a_tall_screen_the_source_has_the_whole_width() {
    let long_line = "x".repeat(170);

    let mut app = app_showing(&long_line, (180, 50));

    app.see(&long_line);
    app.see("Title of C");
}

#[test]
fn the_download_for_a_case_that_was_passed_is_cancelled_and_its_reply_is_ignored() {
    let mut app = app_with_panel();
    app.keys("j");
    let (for_b, _) = app.take_query::<DownloadSourceAfterPause>();

    app.keys("j");
    app.reply_to::<DownloadSourceAfterPause>(for_b, file("b.txt", "Letter about B"));

    app.see_nothing_of("Letter about B");
    let is_cancel =
        |effect: &Effect| matches!(effect, Effect::Task(Task::Cancel(id)) if *id == for_b);
    assert!(app.effects.iter().any(is_cancel));
}

#[test]
fn the_source_stays_in_view_while_a_candidate_is_chosen_or_a_field_is_corrected() {
    for (key, title) in [("s", "Select a candidate"), ("c", "Correct")] {
        let mut app = app_showing(&"Letter about A\n".repeat(20), (130, 36));

        app.keys(key);

        app.see(title);
        assert_eq!(app.screen().matches("Letter about A").count(), 20);
    }
}

#[test]
fn the_source_scrolls_while_a_dialog_has_the_keys() {
    let mut app = app_showing(&long_letter(), (130, 36));
    app.keys("s");
    app.see("Dear all");

    app.press(Key::F(8));

    app.see_nothing_of("Dear all");
}

#[test]
fn another_source_does_not_appear_beside_the_dialog_of_a_case_that_has_gone() {
    let mut app = app_with_panel();
    app.keys("s");

    app.set_queue(MAIL, Ok(cases_named(&["B", "C"])));

    app.see("The selection has moved to B");
    app.see_nothing_of("Letter about A");
}

#[test]
fn the_panel_is_searched_forwards_and_backwards() {
    let mut app = app_showing(&long_letter(), (130, 36));

    app.keys("<Tab><Tab>/invoice<Enter>");
    app.see("Invoice 17");

    app.keys("n");
    app.see("INVOICE 18");
    app.see("2 of 2");

    app.keys("N");
    app.see("Invoice 17");
}

#[test]
fn a_small_screen_has_a_viewer_that_can_be_searched() {
    let mut app = app_showing(&long_letter(), (80, 24));
    app.see("Source file of A");

    app.keys("/invoice 18");

    app.see("INVOICE 18");
}

#[test]
fn a_search_finds_a_word_that_wrapping_has_broken() {
    let mut app = app_showing(&format!("{}needle", "x".repeat(73)), (80, 24));

    app.keys("/needle");

    app.see("1 of 1");
}

#[test]
fn a_file_with_no_text_is_saved_only_when_asked_for() {
    let mut app = app_with_panel();
    app.keys("j");
    app.reply::<DownloadSourceAfterPause>(file("scan.pdf", "%PDF"));
    assert!(!app.effects.iter().any(is_query_of_type::<SaveDownload>));

    app.keys("o");

    let (_, save) = app.take_query::<SaveDownload>();
    assert_eq!(save.file.name, "scan.pdf");
}

#[test]
fn the_file_in_the_panel_can_be_saved() {
    let mut app = app_with_panel();

    app.keys("<Tab><Tab>s");

    let (_, save) = app.take_query::<SaveDownload>();
    assert_eq!(save.file.name, "a.txt");
}

#[test]
fn the_key_that_closes_a_viewer_closes_the_panel_and_does_not_quit() {
    let mut app = app_with_panel();

    app.keys("q");

    app.see_nothing_of("Source of A");
    let is_exit = |effect: &Effect| matches!(effect, Effect::Exit(_));
    assert!(!app.effects.iter().any(is_exit));
}

#[test]
fn the_key_that_opened_the_panel_closes_it() {
    let mut app = app_with_panel();

    app.keys("o");

    app.see_nothing_of("Source of A");
}
