use super::*;
use crate::{
    clients::chat::Ending,
    workflows::chat::transcript::{Part, TranscriptUpdate},
};

fn asking() -> (TestApp, RequestId) {
    let mut desk = TestApp::new("[eva]\nurl = 'http://e'");
    desk.size = (80, 24);
    desk.keys("6go\n");
    let ticket = desk
        .effects
        .iter()
        .find_map(|effect| if let Effect::Task(Task::Turn(ticket, _)) = effect { Some(*ticket) } else { None });
    (desk, ticket.unwrap())
}

fn lines(desk: &mut TestApp, ticket: RequestId, numbers: std::ops::Range<u32>) {
    desk.send(Message::Turn(
        ticket,
        numbers.map(|number| TranscriptUpdate::Part(Part::Text(format!("line {number}\n\n")))).collect(),
    ));
}

#[test]
fn the_view_holds_still_after_page_up_and_shows_the_true_end_again() {
    let (mut desk, ticket) = asking();
    lines(&mut desk, ticket, 0..50);
    desk.see("line 49");
    desk.press(Key::PageUp);
    desk.screen();
    let held = desk.screen();
    lines(&mut desk, ticket, 50..40_000);
    assert_eq!(desk.screen(), held);
    desk.keys("\x1bG");
    desk.see("line 39999");
}

#[test]
fn a_delta_stays_text_and_a_cut_turn_keeps_it_marked() {
    let (mut desk, ticket) = asking();
    let parts = [Part::Text("10%\r90%\x1b[2J\u{202e} &#27;".into()), Part::Ended(Ending::Incomplete("cut".into()))];
    desk.send(Message::Turn(ticket, parts.map(TranscriptUpdate::Part).into()));
    desk.see("90%�[2J� �");
    desk.see("This turn is incomplete: cut");
    desk.keys("\x1by");
    assert!(desk.effects.iter().any(|effect| matches!(effect, Effect::Copy(text) if text.starts_with("10%\r90%"))));
}

#[test]
fn enter_during_a_turn_sends_nothing_and_a_refused_message_comes_back_before_the_draft() {
    let (mut desk, ticket) = asking();
    desk.keys("more\n\x03");
    assert_eq!(
        desk.effects.iter().filter(|effect| matches!(effect, Effect::Task(Task::Turn(..) | Task::StopTurn(_)))).count(),
        2
    );
    desk.send(Message::Reply(ticket, Err(Error::failed("no"))));
    desk.see("Not sent: no");
    assert_eq!(desk.app.top_mut().0.field().unwrap().text(), "go\nmore");
}

#[test]
fn a_draft_comes_back_after_a_recalled_message_is_edited_and_sent() {
    let (mut desk, ticket) = asking();
    desk.send(Message::Turn(ticket, vec![TranscriptUpdate::Chat("1".into()), TranscriptUpdate::Part(Part::Ended(Ending::Done))]));
    desk.keys("draft");
    desk.press(Key::Up);
    desk.keys(" on\n");
    desk.see("You: go on");
    assert_eq!(desk.app.top_mut().0.field().unwrap().text(), "draft");
}

#[test]
fn a_draft_that_another_console_stored_meanwhile_is_not_taken_as_seen() {
    let mut other = TestApp::new("[eva]\nurl = 'http://e'");
    let last_change = |desk: &TestApp| {
        let changes = desk
            .effects
            .iter()
            .filter_map(|effect| if let Effect::Task(Task::SaveDraft(change)) = effect { Some(change) } else { None });
        changes.map(|change| (change.place.clone(), change.old.clone())).next_back().unwrap()
    };
    other.keys("6l");
    let mut desk = TestApp::new("[eva]\nurl = 'http://e'");
    desk.send(Message::Restored(Ok(Default::default())));
    desk.send(Message::Restored(Ok(([(last_change(&other).0, "long".to_owned())].into(), Vec::new()))));
    desk.keys("6l");
    assert_eq!(last_change(&desk).1, "");
}

#[test]
fn quitting_during_a_turn_wants_a_second_press() {
    let (mut desk, _) = asking();
    let has_quit = |desk: &TestApp| desk.effects.iter().any(|effect| matches!(effect, Effect::Exit(_)));
    desk.keys("\x1bq");
    desk.see("Eva is still answering. q again quits");
    assert!(!has_quit(&desk));
    desk.keys("q");
    assert!(has_quit(&desk));
}
