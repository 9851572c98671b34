//! The handover's viewer, and the filter and copy of the outbox's history.

use super::*;
use crate::{
    model::write::{StoredWrite, WriteTarget},
    outbox::{EntryState, OutboxEntry, OutboxRow},
    workflows::{
        handover::{ComposeHandover, Handover},
        saving::SaveDownload,
    },
};

fn app_showing_handover() -> TestApp {
    let mut app = TestApp::new("");
    app.keys(":handover<Enter>");
    app.reply::<ComposeHandover>(Ok(Handover::default()));

    app
}

fn resolution(id: i64, case_id: &str, reason: &str) -> OutboxRow {
    let write = StoredWrite {
        target: WriteTarget::Case(case_id.into()),
        action: "resolve".into(),
        reason: reason.into(),
        ..StoredWrite::default()
    };
    let entry = OutboxEntry {
        id,
        key: "key".into(),
        state: EntryState::Done,
        connection: "mail".into(),
        address: "http://m".into(),
        write,
        last_answer: String::new(),
        created: Timestamp::UNIX_EPOCH,
    };

    OutboxRow {
        entry,
        is_being_sent: false,
    }
}

fn app_showing_history() -> TestApp {
    let mut app = TestApp::new("");
    let rows = vec![
        resolution(1, "A", "by phone"),
        resolution(2, "B", "by post"),
    ];
    app.send(Message::Outbox(rows));
    app.keys("O");

    app
}

fn last_copied(app: &TestApp) -> &str {
    app.console.cx.state.last_copied.as_deref().unwrap()
}

#[test]
fn the_handover_is_copied_as_markdown() {
    let mut app = app_showing_handover();

    app.keys("y");

    assert!(last_copied(&app).starts_with("# Handover\n"));
}

#[test]
fn the_handover_is_saved_as_a_markdown_file() {
    let mut app = app_showing_handover();

    app.keys("s");

    let (_, save) = app.take_query::<SaveDownload>();
    assert_eq!(save.file.name, "handover-1970-01-01-0000.md");
    assert!(save.file.bytes.starts_with(b"# Handover\n"));
}

#[test]
fn the_handover_can_reach_further_back() {
    let mut app = app_showing_handover();

    app.keys("tjjj<Enter>");

    let (_, compose) = app.take_query::<ComposeHandover>();
    assert_eq!(compose.now.duration_since(compose.since).as_hours(), 12);
}

#[test]
fn a_queue_whose_last_reading_failed_is_not_handed_over_as_whole() {
    let mut app = TestApp::on_two_cases("");
    app.set_queue(MAIL, Err(Error::failed("cannot connect")));

    app.keys(":handover<Enter>");

    let (_, compose) = app.take_query::<ComposeHandover>();
    assert_eq!(compose.surveys[0].open_cases(), None);
}

#[test]
fn the_history_shows_only_the_writes_that_match_the_filter() {
    let mut app = app_showing_history();

    app.keys("/agent:mail phone<Enter>");

    app.see("Outbox · 1 of 2");
    app.see_nothing_of("by post");
}

#[test]
fn escape_clears_the_filter_before_it_closes_the_history() {
    let mut app = app_showing_history();
    app.keys("/nothing<Enter>");
    app.see("No write matches");

    app.keys("<Esc>");

    app.see("by post");
}

#[test]
fn the_selected_write_is_copied() {
    let mut app = app_showing_history();

    app.keys("jy");

    assert!(last_copied(&app).contains("resolve of case A on mail: done\nreason: by phone"));
}

#[test]
fn the_filter_of_the_history_completes_a_value() {
    let mut app = app_showing_history();

    app.keys("/case=<Tab><Enter>");

    app.see("Outbox · 1 of 2");
}

#[test]
fn an_earlier_filter_of_the_history_is_recalled() {
    let mut app = app_showing_history();
    app.keys("/phone<Enter><Esc>");

    app.keys("/<Up><Enter>");

    app.see_nothing_of("by post");
}
