use super::*;
use crate::{
    clients::chat::Ending,
    workflows::chat::transcript::{Part, TranscriptUpdate},
};

fn asking() -> (TestApp, RequestId) {
    let mut app = TestApp::new("[eva]\nurl = 'http://e'");
    app.size = (80, 24);
    app.keys("6go<Enter>");
    let ticket = app.effects.iter().find_map(|effect| {
        if let Effect::Task(Task::Turn(ticket, _)) = effect {
            Some(*ticket)
        } else {
            None
        }
    });
    (app, ticket.unwrap())
}

fn lines(app: &mut TestApp, ticket: RequestId, numbers: std::ops::Range<u32>) {
    app.send(Message::Turn(
        ticket,
        numbers
            .map(|number| TranscriptUpdate::Part(Part::Text(format!("line {number}\n\n"))))
            .collect(),
    ));
}

#[test]
fn the_view_holds_still_after_page_up_and_shows_the_true_end_again() {
    let (mut app, ticket) = asking();
    lines(&mut app, ticket, 0..50);
    app.see("line 49");
    app.press(Key::PageUp);
    app.screen();
    let held = app.screen();
    lines(&mut app, ticket, 50..40_000);
    assert_eq!(app.screen(), held);
    app.keys("<Esc>G");
    app.see("line 39999");
}

#[test]
fn a_delta_stays_text_and_a_cut_turn_keeps_it_marked() {
    let (mut app, ticket) = asking();
    let parts = [
        Part::Text("10%\r90%\x1b[2J\u{202e} &#27;".into()),
        Part::Ended(Ending::Incomplete("cut".into())),
    ];
    app.send(Message::Turn(
        ticket,
        parts.map(TranscriptUpdate::Part).into(),
    ));
    app.see("90%�[2J� �");
    app.see("This turn is incomplete: cut");
    app.keys("<Esc>y");
    assert!(
        app.effects
            .iter()
            .any(|effect| matches!(effect, Effect::Copy(text) if text.starts_with("10%\r90%")))
    );
}

#[test]
fn enter_during_a_turn_sends_nothing_and_a_refused_message_comes_back_before_the_draft() {
    let (mut app, ticket) = asking();
    app.keys("more<Enter><Ctrl-C>");
    assert_eq!(
        app.effects
            .iter()
            .filter(|effect| matches!(effect, Effect::Task(Task::Turn(..) | Task::StopTurn(_))))
            .count(),
        2
    );
    app.send(Message::OldReply(ticket, Err(Error::failed("no"))));
    app.see("Not sent: no");
    assert_eq!(
        app.console.focused_mut().0.field().unwrap().text(),
        "go\nmore"
    );
}

#[test]
fn a_draft_comes_back_after_a_recalled_message_is_edited_and_sent() {
    let (mut app, ticket) = asking();
    app.send(Message::Turn(
        ticket,
        vec![
            TranscriptUpdate::Chat("1".into()),
            TranscriptUpdate::Part(Part::Ended(Ending::Done)),
        ],
    ));
    app.keys("draft");
    app.press(Key::Up);
    app.keys(" on<Enter>");
    app.see("You: go on");
    assert_eq!(app.console.focused_mut().0.field().unwrap().text(), "draft");
}

#[test]
fn a_draft_that_another_console_stored_meanwhile_is_not_taken_as_seen() {
    let mut other = TestApp::new("[eva]\nurl = 'http://e'");
    let last_change = |app: &TestApp| {
        let changes = app.effects.iter().filter_map(|effect| {
            if let Effect::Task(Task::SaveDraft(change)) = effect {
                Some(change)
            } else {
                None
            }
        });
        changes
            .map(|change| (change.slot.clone(), change.old.clone()))
            .next_back()
            .unwrap()
    };
    other.keys("6l");
    let mut app = TestApp::new("[eva]\nurl = 'http://e'");
    app.send(Message::Restored(Ok(Default::default())));
    app.send(Message::Restored(Ok((
        [(last_change(&other).0, "long".to_owned())].into(),
        Vec::new(),
    ))));
    app.keys("6l");
    assert_eq!(last_change(&app).1, "");
}

#[test]
fn quitting_during_a_turn_wants_a_second_press() {
    let (mut app, _) = asking();
    let has_quit = |app: &TestApp| {
        app.effects
            .iter()
            .any(|effect| matches!(effect, Effect::Exit(_)))
    };
    app.keys("<Esc>q");
    app.see("Eva is still answering. Press q again to quit");
    assert!(!has_quit(&app));
    app.keys("q");
    assert!(has_quit(&app));
}
