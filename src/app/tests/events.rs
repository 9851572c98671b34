//! The Events tab: following and pausing, the limits, filters, and what carries over between runs.

use std::sync::Arc;

use super::{BILLING, MAIL, TestApp, case};
use crate::{
    app::message::{Effect, Message, Task},
    clients::eacp::events::EventReader,
    config::Dialect,
    model::{
        event::{Cursor, EventPage, EventRecord, FeedUpdate},
        ids::AgentId,
    },
    workflows::{
        events::{LoadGap, SaveEvents},
        watch::AgentUpdate,
    },
};

/// Masked events whose messages are "event-N.". `more_fields` is JSON that is added to each event:
/// either nothing, or fields with a comma before them.
pub fn records(numbers: impl IntoIterator<Item = u64>, more_fields: &str) -> Vec<EventRecord> {
    let reader = EventReader::new(&Arc::new(Dialect::standard()));
    let to_record = |number| {
        let fields = format!(r#""sequence": {number}, "message": "event-{number}.""#);
        let json = format!(r#"{{{fields}, "pii_masked": true {more_fields}}}"#);
        reader.read(json.as_str(), None, None)
    };

    numbers.into_iter().filter_map(to_record).collect()
}

impl TestApp {
    /// Sends an update from an agent's feed of events.
    pub fn send_feed_update(&mut self, agent: AgentId, update: FeedUpdate) {
        self.send(Message::Agent(agent, AgentUpdate::Feed(update)));
    }

    /// Live events arrive from the mail agent.
    pub fn receive_events(&mut self, numbers: impl IntoIterator<Item = u64>) {
        self.send_feed_update(MAIL, FeedUpdate::Live(records(numbers, "")));
    }

    /// Live events that all have these JSON fields arrive from the mail agent.
    fn receive_events_with(&mut self, numbers: impl IntoIterator<Item = u64>, fields: &str) {
        let records = records(numbers, &format!(", {fields}"));

        self.send_feed_update(MAIL, FeedUpdate::Live(records));
    }

    /// The mail agent's history arrives, after a run of the console that ended at `left_off`.
    pub fn receive_event_history(&mut self, numbers: &[u64], left_off: Cursor) {
        let history = FeedUpdate::History {
            records: records(numbers.iter().copied(), ""),
            after: numbers[0] - 1,
            left_off: Some(left_off),
        };

        self.send_feed_update(MAIL, history);
    }

    /// The rows on the screen from the top: each is an event's number, "left off" or "a gap".
    pub fn event_rows(&mut self) -> Vec<String> {
        let row = regex::Regex::new(r"event-(\d+)|(left off)|(a gap),").unwrap();

        row.captures_iter(&self.screen())
            .map(|found| {
                let (_, [text]) = found.extract();
                text.to_owned()
            })
            .collect()
    }
}

fn on_events_tab(config: &str) -> TestApp {
    let mut app = TestApp::new(config);
    app.keys("3");

    app
}

fn left_off_at(sequence: u64) -> Cursor {
    Cursor {
        sequence,
        ..Cursor::default()
    }
}

/// Closes the console, which must store the mail agent's cursor and nothing else.
fn cursor_stored_on_close(mut app: TestApp) -> Cursor {
    match &app.console.close()[..] {
        [
            Effect::Task(Task::SaveCursor {
                agent: MAIL,
                cursor,
            }),
        ] => cursor.clone(),
        effects => panic!("closing asked for {effects:?}"),
    }
}

#[test]
fn scrolling_pauses_the_view_and_new_events_are_counted_until_it_follows_again() {
    let mut app = on_events_tab("");
    app.receive_events(1..=100);
    app.see("event-100.");
    app.keys("<PageUp><PageUp>");
    let rows_before = app.event_rows();

    app.receive_events(101..=1600);
    assert_eq!(app.event_rows(), rows_before);
    app.see("paused, 1500 new");

    app.keys("G");
    assert_eq!(app.event_rows().last().unwrap(), "1600");
}

#[test]
fn the_rows_of_a_paused_view_do_not_scroll_out() {
    let mut app = on_events_tab("[events]\nscrollback = 500");
    app.receive_events(1..=500);
    app.see("event-500.");
    app.keys("kk");
    let rows_before = app.event_rows();

    app.receive_events(501..=3000);

    assert_eq!(app.event_rows(), rows_before);
}

#[test]
fn a_paused_view_fills_with_later_events_when_its_filter_is_cleared() {
    let mut app = on_events_tab("[events]\nscrollback = 500");
    app.receive_events(1..=3000);
    app.keys("/event-2700.<Enter>");
    app.see("1 of 500 kept");

    app.keys("<Space><Esc>");

    assert_eq!(app.event_rows()[..3], ["2700", "2701", "2702"]);
}

#[test]
fn events_beyond_the_limit_on_their_number_scroll_out_and_are_counted() {
    let mut app = on_events_tab("[events]\nscrollback = 1000");

    app.receive_events(1..=50_000);

    app.see("1000 kept · 49000 scrolled out");
}

#[test]
fn events_beyond_the_limit_on_their_size_scroll_out_and_are_counted() {
    let mut app = on_events_tab("[events]\nscrollback_mb = 1");
    let large_field = format!(r#""pad": "{}""#, "x".repeat(100_000));

    app.receive_events_with(1..=30, &large_field);

    app.see("10 kept · 20 scrolled out");
}

#[test]
fn both_ends_of_more_than_seventy_thousand_wrapped_lines_can_be_reached() {
    let mut app = on_events_tab("");
    let long_field = format!(r#""pad": "{} end""#, "word ".repeat(50));
    app.receive_events_with(1..=24_000, &long_field);

    app.keys("wg");
    assert_eq!(app.event_rows()[0], "1");

    app.keys("G");
    let screen = app.screen();
    let (_, last_event) = screen.rsplit_once("event-24000").unwrap();
    assert!(last_event.contains("word  end"), "{screen}");
}

#[test]
fn a_field_is_pointed_out_until_an_event_has_it() {
    let mut app = on_events_tab("");
    app.receive_events(1..=3);

    app.keys("/mailbox:archive<Enter>");
    app.see("No event has the field \"mailbox\"");

    app.receive_events_with([4], r#""data": {"mailbox": "inbox"}"#);
    app.see_nothing_of("has the field");
}

#[test]
fn tab_completes_a_field_and_its_value_from_the_events() {
    let mut app = on_events_tab("");
    app.receive_events_with([1], r#""data": {"mailbox": "archive"}"#);

    app.keys("/mailb<Tab><Tab>");

    app.see("/ mailbox=archive");
}

#[test]
fn the_filter_searches_the_whole_scrollback() {
    let mut app = on_events_tab("");
    app.receive_events(1..=9000);

    app.keys(r#"/"EVENT-7.""#);
    assert_eq!(app.event_rows(), ["7"]);

    app.keys("<Esc>");
    app.see("following · 9000 kept");
}

#[test]
fn an_invalid_filter_is_explained_and_the_last_valid_one_stays() {
    let mut app = on_events_tab("");
    app.receive_events(1..=9);
    app.keys(r#"/"EVENT-7.""#);

    app.keys(" /(/<Enter>");
    app.see("bad regex");

    app.receive_events([10]);
    assert_eq!(app.event_rows(), ["7"]);

    app.keys("<Esc>");
    app.see("following · 10 kept");
}

/// Events 1 and 3 are errors. Events 1 and 4 belong to job 5, and event 2 to job 55.
fn with_errors_and_jobs() -> TestApp {
    let mut app = on_events_tab("");
    app.receive_events_with([1], r#""level": "error", "job_id": 5"#);
    app.receive_events_with([2], r#""job_id": 55"#);
    app.receive_events_with([3], r#""severity": "ERROR""#);
    app.receive_events_with([4], r#""job_id": 5"#);

    app
}

/// Copies the selected event, and returns the text that goes to the clipboard.
fn copy_selected(app: &mut TestApp) -> String {
    app.keys("y");

    match app.effects.last() {
        Some(Effect::Copy(text)) => text.clone(),
        effect => panic!("copying asked for {effect:?}"),
    }
}

#[test]
fn the_selection_goes_from_error_to_error_and_can_be_copied() {
    let mut app = with_errors_and_jobs();

    app.keys("EE");
    assert!(copy_selected(&mut app).contains("event-1."));

    app.keys("e");
    assert!(copy_selected(&mut app).contains("event-3."));

    app.keys("E");
    assert!(copy_selected(&mut app).contains("event-1."));
}

#[test]
fn the_list_can_be_narrowed_to_the_job_of_the_selected_event() {
    let mut app = with_errors_and_jobs();

    app.keys("go");

    assert_eq!(app.event_rows(), ["1", "4"]);
    assert!(copy_selected(&mut app).contains("event-1."));
}

#[test]
fn only_the_events_that_are_shown_are_saved() {
    let mut app = with_errors_and_jobs();
    app.keys("go");

    app.keys("s<Enter>");

    let (_, query) = app.take_query::<SaveEvents>();
    assert_eq!(query.lines.len(), 2);
}

#[test]
fn going_back_closes_the_detail_and_then_clears_the_job() {
    let mut app = with_errors_and_jobs();
    app.keys("go<Enter><Tab>");
    app.see("Event 1");

    app.keys("<Esc>");
    assert_eq!(app.event_rows(), ["1", "4"]);

    app.keys("<Esc>");
    assert_eq!(app.event_rows(), ["1", "2", "3", "4"]);
}

#[test]
fn an_event_leads_to_its_case_whose_detail_lists_that_event() {
    let mut app = on_events_tab("");
    app.set_queue(MAIL, Ok(vec![case("A", 1, 0), case("7", 1, 0)]));
    app.receive_events_with([1], r#""case_id": "A""#);
    app.receive_events_with([2], r#""case_id": 7"#);

    app.keys("c");

    app.see("7 · version 1");
    assert_eq!(app.event_rows(), ["2"]);
}

#[test]
fn a_marker_shows_where_the_operator_left_off() {
    let mut app = on_events_tab("");

    app.receive_event_history(&[1, 2, 3], left_off_at(2));

    assert_eq!(app.event_rows(), ["1", "2", "left off", "3"]);
}

/// A part of a gap. `last` is `None` for the part that closes the gap.
fn part_of_gap(numbers: impl IntoIterator<Item = u64>, last: Option<u64>) -> EventPage {
    EventPage {
        records: records(numbers, ""),
        last,
        at_end: false,
    }
}

#[test]
fn missed_events_are_shown_as_a_gap_that_loads_with_one_key() {
    let mut app = on_events_tab("");
    app.receive_event_history(&[8, 9], left_off_at(3));
    app.receive_events([10]);
    assert_eq!(app.event_rows(), ["left off", "a gap", "8", "9", "10"]);

    app.keys("gj<Enter>");
    app.reply::<LoadGap>(Ok(part_of_gap(4..=5, Some(5))));

    let (id, second_query) = app.take_query::<LoadGap>();
    assert_eq!(second_query.after, 5);
    assert_eq!(second_query.until, 7);
    app.reply_to::<LoadGap>(id, Ok(part_of_gap(6..=7, None)));

    app.keys("G");
    assert_eq!(
        app.event_rows(),
        ["left off", "4", "5", "6", "7", "8", "9", "10"]
    );
    assert_eq!(cursor_stored_on_close(app).sequence, 10);
}

#[test]
fn a_gap_that_is_not_loaded_does_not_scroll_out_and_is_offered_in_the_next_run() {
    let mut first_run = on_events_tab("[events]\nscrollback = 2");
    first_run.receive_event_history(&[8, 9], left_off_at(3));
    first_run.receive_events(10..=12);
    assert_eq!(first_run.event_rows(), ["a gap", "11", "12"]);

    let mut second_run = on_events_tab("");
    second_run.receive_event_history(&[12, 13], cursor_stored_on_close(first_run));

    assert_eq!(second_run.event_rows(), ["a gap", "12", "left off", "13"]);
    second_run.see("numbers 4 to 7");
}

/// The mail agent has events 1 and 3 and a withheld one, and the billing agent has 2 and 4. The
/// events happened in the order of their numbers.
fn with_two_histories() -> TestApp {
    let event = |number: u64| {
        let time = format!(r#", "timestamp": {}"#, 1_798_000_000 + number);
        records([number], &time).remove(0)
    };
    let history = |records| FeedUpdate::History {
        records,
        after: 0,
        left_off: None,
    };
    let withheld = EventRecord::Withheld(Some(5));

    let mut app = on_events_tab("");
    app.send_feed_update(MAIL, history(vec![event(1), event(3), withheld]));
    app.send_feed_update(BILLING, history(vec![event(2), event(4)]));

    app
}

#[test]
fn the_histories_of_two_agents_are_merged_by_time() {
    let mut app = with_two_histories();

    assert_eq!(app.event_rows(), ["1", "2", "3", "4"]);
}

#[test]
fn withheld_events_are_counted_in_a_warning() {
    let mut app = with_two_histories();

    app.see("mail: 1 withheld");
    app.see("event_masked");
}

#[test]
fn the_list_can_be_narrowed_to_one_agent() {
    let mut app = with_two_histories();

    app.keys("[");

    assert_eq!(app.event_rows(), ["2", "4"]);
}

#[test]
fn an_earlier_event_with_no_time_is_not_dated_1970() {
    let mut app = on_events_tab("");
    let history = FeedUpdate::History {
        records: records([1], r#", "occurred_at": 0"#),
        after: 0,
        left_off: None,
    };

    app.send_feed_update(MAIL, history);

    app.see("event-1.");
    app.see_nothing_of("1970");
}

#[test]
fn colour_codes_are_not_shown() {
    let mut app = on_events_tab("");

    app.receive_events_with([1], r#""disk": "\u001b[31mfull\u001b[0m now""#);

    app.see("disk=full now");
}
