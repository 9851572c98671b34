//! The Hall tab: where a write goes, what is kept of the operator's typing, and what is refused.

mod daily;

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{TestApp, done};
use crate::{
    app::message::{Effect, InboxCommand, Message, PendingWrite, SeenThread, Task},
    clients::hall::{Account, RawThread, Thread},
    config::Dialect,
    error::Error,
    workflows::{
        WriteRequest,
        hall::{
            Inbox, InboxThread,
            actions::{HallAction, HallWrite, ReviewDecision},
            files::{FileToSubmit, ReadDeliverables},
        },
    },
};

pub(super) const US: &str = "actor_us";
const PEER: &str = "actor_peer";

/// A thread in which the peer asks us for something. It has one open event, "event of ID", and the
/// messages "ID-1", "ID-2" and so on.
pub(super) fn request(id: &str, message_count: usize) -> InboxThread {
    let messages = (1..=message_count).map(|number| {
        json!({
            "id": format!("{id}-{number}"),
            "actor_id": PEER,
            "content": format!("text {number}"),
        })
    });
    let raw = RawThread {
        collaboration: json!({"requester_id": PEER, "target_id": US, "status": "open"}),
        messages: messages.collect(),
        ..RawThread::default()
    };

    inbox_thread(id, raw)
}

/// Thread A, in which we work on a task that requires `report.md`.
fn task_in_progress() -> InboxThread {
    let mut raw = request("A", 1).thread.raw;
    raw.task = json!({
        "id": "task",
        "status": "in_progress",
        "brief_revision": 1,
        "required_artifacts": [{"filename": "report.md"}],
    });

    inbox_thread("A", raw)
}

/// Thread A, in which the peer's submission waits for our review by two criteria.
fn awaiting_review(submission_id: &str) -> InboxThread {
    let mut raw = request("A", 1).thread.raw;
    raw.collaboration = json!({"requester_id": US, "target_id": PEER, "status": "open"});
    raw.task = json!({
        "id": "task",
        "status": "submitted",
        "acceptance_criteria": ["Short", "Correct"],
        "submissions": [{"id": submission_id, "summary": "Here it is"}],
    });

    inbox_thread("A", raw)
}

fn inbox_thread(id: &str, raw: RawThread) -> InboxThread {
    InboxThread {
        thread: Thread::parse(id, raw, &Dialect::standard()),
        is_done: false,
        waiting_since: Timestamp::UNIX_EPOCH,
        open_events: vec![format!("event of {id}")],
        has_unread: false,
        sent_message_ids: Vec::new(),
    }
}

fn marked_done(item: InboxThread) -> InboxThread {
    InboxThread {
        is_done: true,
        ..item
    }
}

/// On the Hall tab, with the first of these threads selected.
fn app_with(threads: impl IntoIterator<Item = InboxThread>) -> TestApp {
    let mut app = TestApp::new("[hall]\nurl = 'http://h'");
    set_inbox(&mut app, threads);
    app.keys("5");

    app
}

pub(super) fn set_inbox(app: &mut TestApp, threads: impl IntoIterator<Item = InboxThread>) {
    let account = Account {
        id: US.to_owned(),
        name: "us".to_owned(),
        credits: None,
    };
    let threads = threads.into_iter().map(Arc::new).collect();

    app.send(Message::Inbox(Inbox { account, threads }));
}

#[test]
fn an_alert_for_a_hall_message_leads_to_its_thread() {
    let mut app = app_with([request("A", 1), request("B", 1)]);
    app.send(Message::HallPolled(Ok(false)));
    app.keys("1");
    app.see_nothing_of("Hall message");

    let mut answered = request("B", 2);
    answered.open_events.push("another event".to_owned());
    set_inbox(&mut app, [request("A", 1), answered]);
    app.see("Hall message in B");

    app.keys("!<Enter>");
    app.see("text 2");
}

#[test]
fn messages_that_the_hall_held_back_at_the_start_are_no_alert() {
    let mut app = app_with([request("A", 1)]);
    app.send(Message::HallPolled(Ok(true)));

    set_inbox(&mut app, [request("A", 1), request("B", 1)]);

    app.see_nothing_of("Hall message");
}

#[track_caller]
fn only_pending_write(app: &mut TestApp) -> (PendingWrite, HallWrite) {
    match <[_; 1]>::try_from(app.take_writes()) {
        Ok([(pending, WriteRequest::Hall(write))]) => (pending, write),
        other => panic!("{other:?}\n{}", app.screen()),
    }
}

#[track_caller]
fn only_write(app: &mut TestApp) -> HallWrite {
    let (_, write) = only_pending_write(app);

    write
}

/// The commands that mark a thread as done or undo that, since this was last asked.
fn done_commands(app: &mut TestApp) -> Vec<InboxCommand> {
    let mut commands = Vec::new();
    for effect in app.effects.drain(..) {
        if let Effect::Task(Task::Hall(command @ InboxCommand::Done { .. })) = effect {
            commands.push(command);
        }
    }

    commands
}

fn seen(id: &str) -> SeenThread {
    SeenThread {
        id: id.to_owned(),
        events: vec![format!("event of {id}")],
    }
}

/// Leaves the checklist, reads the prompt that says `expected`, and sends the review.
#[track_caller]
fn send_review(app: &mut TestApp, expected: &str) -> HallWrite {
    app.keys("<Ctrl-S>");
    app.see_and_read(expected);
    app.keys("<Ctrl-S>");

    only_write(app)
}

fn review_of(submission_id: &str, decision: ReviewDecision) -> HallAction {
    HallAction::Review {
        submission: Value::from(submission_id),
        decision,
        criteria: vec!["Short".to_owned(), "Correct".to_owned()],
    }
}

#[test]
fn a_reply_goes_to_the_thread_that_it_was_begun_for_after_the_inbox_is_reordered() {
    let mut app = app_with([request("A", 1), request("B", 1)]);
    app.keys("jrhello");

    set_inbox(
        &mut app,
        [request("B", 1), request("C", 1), request("A", 1)],
    );
    app.keys("<Ctrl-S>");

    let write = only_write(&mut app);
    assert_eq!(write.collaboration, "B");
    assert_eq!(write.text, "hello");
    assert_eq!(write.events, ["event of B"]);
}

#[test]
fn a_thread_that_is_marked_done_elsewhere_stays_selected_under_an_open_reply() {
    let mut app = app_with([request("A", 1), request("B", 1)]);
    app.keys("rhello");

    set_inbox(&mut app, [request("B", 1), marked_done(request("A", 1))]);

    app.see("A · you are the target");
    app.see("Reply: hello");
}

#[test]
fn a_thread_that_is_opened_by_its_id_is_selected_when_it_arrives() {
    let mut app = app_with([request("A", 1)]);
    app.keys("iZ<Enter>");

    set_inbox(&mut app, [request("A", 1), marked_done(request("Z", 1))]);

    app.see("Z · you are the target");
}

#[test]
fn a_thread_that_is_opened_by_its_id_does_not_take_the_selection_from_an_open_reply() {
    let mut app = app_with([request("A", 1)]);
    app.keys("iZ<Enter>rhello");

    set_inbox(&mut app, [request("Z", 1), request("A", 1)]);

    app.see("A · you are the target");
}

#[test]
fn a_message_that_arrives_during_a_reply_must_be_read_before_sending() {
    let mut app = app_with([request("A", 1)]);
    app.keys("rhello");
    set_inbox(&mut app, [request("A", 2)]);

    app.keys("<Ctrl-S><Ctrl-S>");
    assert!(app.take_writes().is_empty());

    app.see_and_read("1 message arrived while you were writing");
    app.keys("<Ctrl-S>");
    assert_eq!(only_write(&mut app).messages_seen, Some(2));
}

#[test]
fn a_note_on_progress_neither_waits_for_new_messages_nor_acknowledges_them() {
    let mut app = app_with([task_in_progress()]);

    app.keys("phalf done<Ctrl-S>");

    let write = only_write(&mut app);
    assert_eq!(write.messages_seen, None);
    assert!(write.events.is_empty());
}

#[test]
fn each_thread_keeps_its_own_draft() {
    let mut app = app_with([request("A", 1), request("B", 1)]);

    app.keys("rfor A<Esc>");
    app.keys("jrfor B<Esc>");
    app.keys("kr<Ctrl-S>");

    let write = only_write(&mut app);
    assert_eq!(write.collaboration, "A");
    assert_eq!(write.text, "for A");
}

#[test]
fn a_draft_still_answers_the_message_that_it_was_begun_for() {
    let mut app = app_with([request("A", 2)]);
    let choose_first_message = "<Tab>k";
    app.keys(&format!("{choose_first_message}rhello<Esc>"));

    let back_to_the_list = "<Tab>";
    app.keys(&format!("{back_to_the_list}r<Ctrl-S>"));

    let to = Some(json!("A-1"));
    assert_eq!(only_write(&mut app).action, HallAction::Reply { to });
}

#[test]
fn a_reply_that_is_done_leaves_no_draft() {
    let mut app = app_with([request("A", 1)]);
    app.keys("rhello<Ctrl-S>");
    let (pending, _) = only_pending_write(&mut app);

    app.finish_write(&pending, done(), None);
    app.keys("r");

    app.see("Reply in A");
    assert!(!app.screen().contains("hello"));
}

#[test]
fn done_acknowledges_the_events_only_after_the_time_to_undo() {
    let mut app = app_with([request("A", 1)]);

    app.keys("d");

    let expected = InboxCommand::Done {
        threads: vec![seen("A")],
        acknowledge_after: Some(Duration::from_millis(2300)),
    };
    assert_eq!(done_commands(&mut app), [expected]);
}

#[test]
fn the_time_to_undo_ends_although_the_clock_went_back() {
    let mut app = app_with([request("A", 1)]);
    app.keys("d");
    app.effects.clear();

    app.clock_set_back = SignedDuration::from_hours(1);
    app.now += SignedDuration::from_secs(3);
    app.keys("u");

    assert_eq!(done_commands(&mut app), []);
}

#[test]
fn paging_past_the_start_of_a_thread_is_forgotten() {
    let mut app = app_with([request("A", 100)]);
    app.keys("<Tab>");
    app.see("text 100");
    app.keys(&"<PageUp>".repeat(50));
    app.see("text 2 ");

    app.keys("<PageDown>");

    assert!(!app.screen().contains("text 2 "));
}

#[test]
fn undo_reopens_the_thread_that_was_marked_done_and_selects_it_again() {
    let mut app = app_with([request("A", 1), request("B", 1)]);
    app.keys("d");
    set_inbox(&mut app, [request("B", 1), marked_done(request("A", 1))]);
    app.see("B · you are the target");
    app.effects.clear();

    app.keys("u");

    let expected = InboxCommand::Done {
        threads: vec![seen("A")],
        acknowledge_after: None,
    };
    assert_eq!(done_commands(&mut app), [expected]);

    set_inbox(&mut app, [request("A", 1), request("B", 1)]);
    app.see("A · you are the target");
}

#[test]
fn undo_does_nothing_after_two_seconds() {
    let mut app = app_with([request("A", 1)]);
    app.keys("d");
    app.effects.clear();

    app.wait(2000);
    app.keys("u");

    assert_eq!(done_commands(&mut app), []);
}

#[test]
fn a_thread_with_unread_events_cannot_be_marked_done() {
    let mut unread = request("A", 1);
    unread.has_unread = true;
    let mut app = app_with([unread]);

    app.keys("d");

    app.see("new events that have not been read yet");
    assert_eq!(done_commands(&mut app), []);
}

#[test]
fn an_action_that_is_not_possible_says_why() {
    let mut app = app_with([request("A", 1)]);

    app.keys("v");
    app.see("only the requester can do that, and you are the target");

    app.keys("s");
    app.see("A: it has no task yet");

    app.keys("o");
    app.see("This thread has no files");
}

#[test]
fn a_submission_waits_for_its_files_and_is_refused_if_they_cannot_be_read() {
    let mut app = app_with([task_in_progress()]);
    app.keys("s<Enter>draft.md<Ctrl-S>first try");
    app.see("the files are still being read");

    let (id, query) = app.take_query::<ReadDeliverables>();
    let expected = FileToSubmit {
        path: "draft.md".into(),
        name: Some("report.md".to_owned()),
    };
    assert_eq!(query.files, [expected]);

    app.reply_to::<ReadDeliverables>(id, Err(Error::failed("draft.md is empty")));
    app.see_and_read("draft.md is empty");
    app.keys("<Ctrl-S>");
    assert!(app.take_writes().is_empty());
}

#[test]
fn a_review_with_every_criterion_ticked_accepts() {
    let mut app = app_with([awaiting_review("sub_1")]);

    app.keys("v<Enter>j<Enter>");
    let write = send_review(&mut app, "Accepting sub_1 pays 1 credit");

    assert_eq!(write.action, review_of("sub_1", ReviewDecision::Accept));
    assert_eq!(write.text, "[x] Met: Short\n[x] Met: Correct");
}

#[test]
fn a_review_with_a_criterion_not_ticked_asks_for_a_revision() {
    let mut app = app_with([awaiting_review("sub_1")]);

    app.keys("v<Enter>");
    let write = send_review(&mut app, "Nothing is paid");

    assert_eq!(write.action, review_of("sub_1", ReviewDecision::Revise));
    assert_eq!(write.text, "[x] Met: Short\n[ ] Not met: Correct");
}

#[test]
fn a_new_submission_clears_the_ticks_and_keeps_the_notes() {
    let mut app = app_with([awaiting_review("sub_1")]);
    app.keys("v<Enter>j<Enter><Ctrl-S>my note<Esc>");

    set_inbox(&mut app, [awaiting_review("sub_2")]);
    app.keys("v");
    let write = send_review(&mut app, "Nothing is paid");

    assert_eq!(write.action, review_of("sub_2", ReviewDecision::Revise));
    assert_eq!(
        write.text,
        "[ ] Not met: Short\n[ ] Not met: Correct\nmy note"
    );
}
