//! The operator's own notes and snoozes.

use super::{AMOUNT, VERSION, app_with_abc, assert_nothing_sent, cases_named};
use crate::{
    app::{
        broadcast::Broadcast,
        message::Message,
        tests::{BILLING, MAIL, case},
    },
    error::Error,
    model::annotation::Annotations,
    workflows::annotations::{LoadAnnotations, SaveAnnotations},
};

const HOUR_MS: i64 = 60 * 60 * 1000;

#[test]
fn a_note_is_shown_as_the_operators_own_and_sent_nowhere() {
    let mut app = app_with_abc();

    app.keys("nask Ann<Enter>");

    app.see("Your own note: ask Ann");
    app.see("[note] Title of A");
    assert_nothing_sent(&mut app);
}

#[test]
fn a_note_that_was_left_is_a_draft() {
    let mut app = app_with_abc();

    app.keys("nask Ann<Esc>");
    app.see("Your unsaved note: ask Ann");

    app.keys("n");
    app.see("> ask Ann");
}

#[test]
fn a_note_that_could_not_be_stored_stays_a_draft() {
    let mut app = app_with_abc();
    app.keys("nask Ann<Enter>");

    app.reply::<SaveAnnotations>(Err(Error::failed("the disk is full")));
    app.send(Message::Tick);
    app.reply::<LoadAnnotations>(Ok(Annotations::default()));

    app.see("the disk is full");
    app.see("Your unsaved note: ask Ann");
}

#[test]
fn an_emptied_note_is_removed() {
    let mut app = app_with_abc();
    app.keys("nx<Enter>");

    app.keys("n<Backspace><Enter>");

    app.see_nothing_of("[note]");
}

#[test]
fn a_reading_that_began_before_a_note_does_not_undo_it() {
    let mut app = app_with_abc();
    app.send(Message::Tick);
    app.keys("nask Ann<Enter>");

    app.reply::<LoadAnnotations>(Ok(Annotations::default()));

    app.see("Your own note: ask Ann");
}

#[test]
fn a_snoozed_case_is_hidden_and_counted() {
    let mut app = app_with_abc();

    app.keys("z2h<Enter>");

    app.see("2 · 1 snoozed");
    app.see_nothing_of("Title of A");
}

#[test]
fn a_snooze_leaves_another_agents_case_of_that_id_alone() {
    let mut app = app_with_abc();
    app.set_queue(BILLING, Ok(cases_named(&["A"])));

    app.keys("z<Enter>");

    app.see("3 · 1 snoozed");
}

#[test]
fn marking_all_leaves_out_a_snoozed_case() {
    let mut app = app_with_abc();

    app.keys("z<Enter>*");

    app.see("2 marked");
}

#[test]
fn marked_cases_are_snoozed_together_and_lose_their_marks() {
    let mut app = app_with_abc();

    app.keys("  z<Enter>");

    app.see("2 snoozed");
    app.see_nothing_of("marked");
}

#[test]
fn a_snooze_ends_when_its_time_is_up() {
    let mut app = app_with_abc();
    app.keys("z2h<Enter>");

    app.wait(2 * HOUR_MS);
    app.send(Message::Tick);

    app.see("Title of A");
}

#[test]
fn a_snooze_ends_when_the_case_changes() {
    let mut app = app_with_abc();
    app.keys("z2h<Enter>");

    app.set_queue(MAIL, Ok(vec![case("A", VERSION + 1, AMOUNT)]));

    app.see("Title of A");
}

#[test]
fn a_snoozed_case_can_be_found_and_woken() {
    let mut app = app_with_abc();
    app.keys("z2h<Enter>Z");
    app.see("Snoozed for you only");

    app.keys("zZ");

    app.see("Open cases · 3");
}

#[test]
fn a_mistyped_duration_is_explained_and_kept() {
    let mut app = app_with_abc();

    app.keys("zsoon<Enter>");

    app.see("is not a duration");
    app.see("> soon");
}

#[test]
fn a_link_to_a_snoozed_case_selects_that_case() {
    let mut app = app_with_abc();
    app.keys("z<Enter>");

    let id = "A".to_owned();
    app.console
        .cx
        .broadcast(Broadcast::ShowCase { agent: MAIL, id });
    app.send(Message::Tick);

    app.see("A · version 3");
}

#[test]
fn the_tab_bar_leaves_a_snoozed_case_out_until_it_wakes() {
    let mut app = app_with_abc();
    app.set_queue(BILLING, Ok(Vec::new()));

    app.keys("z<Enter>");
    app.see("Cases 2 ");

    app.keys("Zz");
    app.see("Cases 3 ");
}
