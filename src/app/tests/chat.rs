//! The Eva tab: a streaming answer, the message field and its draft, and the list of chats.

mod daily;

use std::ops::Range;

use super::*;
use crate::{
    app::message::DraftChange,
    clients::chat::{Chat, TurnEnding},
    workflows::chat::{
        ChatListing, ListChats, ListedChat, LoadChatHistory,
        transcript::{Part, TranscriptUpdate},
    },
};

const EVA: &str = "[eva]\nurl = 'http://e'";

/// An app on the Eva tab that has just sent the message "go", and the id of that turn.
fn app_with_running_turn() -> (TestApp, RequestId) {
    let mut app = TestApp::new(EVA);
    app.size = (80, 24);
    app.keys("6go<Enter>");

    let turn = started_turns(&app)[0];
    (app, turn)
}

/// An app on the Eva tab in which the message "go" has been answered.
pub(super) fn app_with_finished_turn() -> TestApp {
    let (mut app, turn) = app_with_running_turn();

    let chat_created = TranscriptUpdate::ChatId("1".into());
    app.send(Message::Turn(turn, vec![chat_created]));
    send_parts(&mut app, turn, [Part::Ended(TurnEnding::Done)]);

    app
}

pub(super) fn started_turns(app: &TestApp) -> Vec<RequestId> {
    let turns = app.effects.iter().filter_map(|effect| match effect {
        Effect::Task(Task::Turn(id, _)) => Some(*id),
        _ => None,
    });

    turns.collect()
}

fn stopped_turns(app: &TestApp) -> Vec<RequestId> {
    let turns = app.effects.iter().filter_map(|effect| match effect {
        Effect::Task(Task::StopTurn(id)) => Some(*id),
        _ => None,
    });

    turns.collect()
}

fn last_draft_change(app: &TestApp) -> &DraftChange {
    let change = app.effects.iter().rev().find_map(|effect| match effect {
        Effect::Task(Task::SaveDraft(change)) => Some(change),
        _ => None,
    });

    change.unwrap()
}

fn last_copied_text(app: &TestApp) -> &str {
    let copied = app.effects.iter().rev().find_map(|effect| match effect {
        Effect::Copy(text) => Some(text),
        _ => None,
    });

    copied.unwrap()
}

fn has_exited(app: &TestApp) -> bool {
    let mut effects = app.effects.iter();

    effects.any(|effect| matches!(effect, Effect::Exit(_)))
}

pub(super) fn field_text(app: &mut TestApp) -> String {
    let (focused, _) = app.console.focused_mut();

    focused.field().unwrap().text()
}

pub(super) fn send_parts(
    app: &mut TestApp,
    turn: RequestId,
    parts: impl IntoIterator<Item = Part>,
) {
    let updates = parts.into_iter().map(TranscriptUpdate::Part);

    app.send(Message::Turn(turn, updates.collect()));
}

fn listing_of_chat_7(excerpt: Option<&str>) -> ChatListing {
    let listed = ListedChat {
        chat: Chat {
            id: "7".into(),
            title: "Thresholds".into(),
        },
        used_at: "2026-03-04T12:00:00Z".parse().ok(),
        excerpt: excerpt.map(str::to_owned),
    };

    ChatListing {
        chats: vec![listed],
        incomplete: None,
    }
}

fn send_numbered_lines(app: &mut TestApp, turn: RequestId, numbers: Range<u32>) {
    let lines = numbers.map(|number| Part::Text(format!("line {number}\n\n")));

    send_parts(app, turn, lines);
}

#[test]
fn the_view_follows_an_answer_as_it_arrives() {
    let (mut app, turn) = app_with_running_turn();

    send_numbered_lines(&mut app, turn, 0..50);

    app.see("line 49");
}

#[test]
fn after_scrolling_up_the_view_holds_still_until_the_operator_goes_to_the_end() {
    let (mut app, turn) = app_with_running_turn();
    send_numbered_lines(&mut app, turn, 0..50);
    app.see("line 49");

    // The first frame carries out the scroll, and the second says that the answer goes on below.
    app.keys("<PageUp>");
    app.screen();
    let scrolled_up = app.screen();

    send_numbered_lines(&mut app, turn, 50..40_000);
    assert_eq!(app.screen(), scrolled_up);

    app.keys("<Esc>G");
    app.see("line 39999");
}

#[test]
fn control_characters_in_an_answer_do_not_reach_the_terminal() {
    let (mut app, turn) = app_with_running_turn();

    let text = Part::Text("10%\r90%\x1b[2J\u{202e} &#27;".into());
    send_parts(&mut app, turn, [text, Part::Ended(TurnEnding::Done)]);

    app.see("90%�[2J� �");
}

#[test]
fn copying_an_answer_gives_its_text_as_it_arrived() {
    let (mut app, turn) = app_with_running_turn();
    let text = Part::Text("10%\r90%".into());
    send_parts(&mut app, turn, [text, Part::Ended(TurnEnding::Done)]);

    app.keys("<Esc>y");

    assert_eq!(last_copied_text(&app), "10%\r90%");
}

#[test]
fn a_cut_turn_keeps_its_text_and_is_marked_as_incomplete() {
    let (mut app, turn) = app_with_running_turn();

    let ending = Part::Ended(TurnEnding::Incomplete("cut".into()));
    send_parts(&mut app, turn, [Part::Text("half a word".into()), ending]);

    app.see("half a word");
    app.see("This turn is incomplete: cut");
}

#[test]
fn no_message_is_sent_during_a_turn() {
    let (mut app, turn) = app_with_running_turn();

    app.keys("more<Enter>");

    assert_eq!(started_turns(&app), [turn]);
}

#[test]
fn ctrl_c_stops_the_turn() {
    let (mut app, turn) = app_with_running_turn();

    app.keys("<Ctrl-C>");

    assert_eq!(stopped_turns(&app), [turn]);
}

#[test]
fn a_message_that_was_not_sent_returns_to_the_field_above_the_draft() {
    let (mut app, turn) = app_with_running_turn();
    app.keys("more<Enter><Ctrl-C>");

    app.send(Message::TurnNotSent(turn, Error::failed("no")));

    app.see("Not sent: no");
    assert_eq!(field_text(&mut app), "go\nmore");
}

#[test]
fn the_notice_of_an_answer_on_another_tab_names_the_configured_key() {
    let mut app = TestApp::new(&format!("{EVA}\n[keys.anywhere]\ntab_6 = 'F6'"));
    app.keys("<F6>go<Enter><Alt-1>");

    let turn = started_turns(&app)[0];
    send_parts(&mut app, turn, [Part::Ended(TurnEnding::Done)]);

    app.see("Eva has answered. Press F6 to read it");
}

#[test]
fn a_draft_comes_back_after_a_recalled_message_is_edited_and_sent() {
    let mut app = app_with_finished_turn();

    app.keys("draft<Up> on<Enter>");

    app.see("You: go on");
    assert_eq!(field_text(&mut app), "draft");
}

#[test]
fn down_leaves_an_edited_recalled_message_for_the_draft_and_up_returns_to_it() {
    let mut app = app_with_finished_turn();

    app.keys("draft<Up> on<Down>");
    assert_eq!(field_text(&mut app), "draft");

    app.keys("<Up>");
    assert_eq!(field_text(&mut app), "go on");
}

#[test]
fn typing_does_not_claim_to_replace_a_draft_that_another_console_stored_meanwhile() {
    let mut other_console = TestApp::new(EVA);
    other_console.keys("6l");
    let message_slot = last_draft_change(&other_console).slot.clone();

    let mut app = TestApp::new(EVA);
    app.send(Message::DraftsRestored(Ok(Default::default())));
    let their_drafts = [(message_slot, "long".to_owned())].into();
    app.send(Message::DraftsRestored(Ok((their_drafts, Vec::new()))));

    app.keys("6l");

    assert_eq!(last_draft_change(&app).old, "");
}

#[test]
fn choosing_a_chat_from_the_list_loads_its_history() {
    let mut app = TestApp::new(EVA);
    app.keys("6<Esc>c");
    app.reply::<ListChats>(Ok(listing_of_chat_7(None)));

    app.keys("<Enter>");

    app.see("Chat 7 · Thresholds");
    let (_, query) = app.take_query::<LoadChatHistory>();
    assert_eq!(query.chat_id, "7");
}

#[test]
fn a_success_waits_until_the_request_for_a_second_press_has_been_read() {
    let (mut app, _) = app_with_running_turn();
    app.keys("<Alt-1>q");

    app.console.cx.report(&Ok("Saved the file".to_owned()));
    app.see("Press q again");

    app.wait(6000);
    app.send(Message::Tick);
    app.see("Saved the file");
}

#[test]
fn quitting_during_a_turn_needs_a_second_press() {
    let (mut app, _) = app_with_running_turn();

    app.keys("<Esc>q");
    app.see("Eva is still answering. Press q again to quit");
    assert!(!has_exited(&app));

    app.keys("q");
    assert!(has_exited(&app));
}
