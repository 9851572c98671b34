//! Going back in the Events tab: to a time, by scrolling, over a range, and to a job or a case.

use std::{ops::RangeInclusive, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{BILLING, MAIL, TestApp, case_from, is_query_of_type};
use crate::{
    app::message::{Effect, Task},
    clients::eacp::events::EventReader,
    config::Dialect,
    error::Error,
    model::{
        event::{Cursor, EventRecord, FeedUpdate},
        ids::AgentId,
    },
    workflows::{
        browsing::{Place, ReadStretch, Stretch},
        timeline::TimedRecord,
    },
};

/// The agents have one event a second. The newest has this number, and is from 12:00:00.
const NEWEST: u64 = 36_000;

/// The time of an event. Event 3600 is from 03:00:00.
pub fn time_of(number: u64) -> Timestamp {
    let start: Timestamp = "2026-12-25T02:00:00Z".parse().unwrap();

    start + SignedDuration::from_secs(number.cast_signed())
}

/// Every hundredth event is about the case C.
fn events(numbers: RangeInclusive<u64>) -> Vec<EventRecord> {
    let reader = EventReader::new(&Arc::new(Dialect::standard()));
    let to_record = |number: u64| {
        let json = json!({
            "sequence": number,
            "occurred_at": time_of(number).to_string(),
            "message": format!("event-{number}."),
            "case_id": if number.is_multiple_of(100) { "C" } else { "other" },
            "pii_masked": true,
        });
        reader.read(json.to_string().as_str(), None, None)
    };

    numbers.filter_map(to_record).collect()
}

fn stretch(numbers: RangeInclusive<u64>) -> Stretch {
    let timed = |record: EventRecord| TimedRecord {
        time: record.sequence().map(time_of),
        record,
    };
    let numbers = (*numbers.start()).max(1)..=(*numbers.end()).min(NEWEST);

    Stretch {
        after: numbers.start() - 1,
        last: *numbers.end(),
        is_at_end: *numbers.end() == NEWEST,
        records: events(numbers).into_iter().map(timed).collect(),
    }
}

fn stretch_at(place: Place) -> Stretch {
    match place {
        Place::Around(time) => {
            let number = time.duration_since(time_of(0)).as_secs().unsigned_abs();
            stretch(number.saturating_sub(300)..=number + 300)
        }
        Place::UpTo { number, count } => stretch(number.saturating_sub(count as u64) + 1..=number),
        Place::After { number, count, .. } => stretch(number + 1..=number + count as u64),
    }
}

impl TestApp {
    /// An app on the Events tab, which has the mail agent's last 300 events and shows only those.
    pub fn with_long_history(config: &str) -> Self {
        let mut app = Self::new(config);
        app.receive_last_events(MAIL, None);
        app.keys("3]");
        app.screen();

        app
    }

    fn receive_last_events(&mut self, agent: AgentId, left_off: Option<Cursor>) {
        let history = FeedUpdate::History {
            records: events(NEWEST - 299..=NEWEST),
            after: NEWEST - 300,
            left_off,
        };

        self.send_feed_update(agent, history);
    }

    fn is_reading_history(&self) -> bool {
        self.effects.iter().any(is_query_of_type::<ReadStretch>)
    }

    fn serve_one_stretch(&mut self) {
        let (id, query) = self.take_query::<ReadStretch>();

        self.reply_to::<ReadStretch>(id, Ok(stretch_at(query.place)));
    }

    /// Answers the request for history that was made first.
    pub fn serve_oldest_stretch(&mut self) {
        let position = self
            .effects
            .iter()
            .position(is_query_of_type::<ReadStretch>);
        let oldest = self.effects.remove(position.unwrap());
        self.effects.push(oldest);

        self.serve_one_stretch();
    }

    /// Answers requests for history until there are no more.
    pub fn serve_history(&mut self) {
        while self.is_reading_history() {
            self.serve_one_stretch();
        }
    }

    fn go_to(&mut self, time: &str) {
        self.keys(&format!("t{time}<Enter>"));
        self.serve_history();
        self.screen();
    }

    /// A page key keeps one row of the screen in view.
    fn rows_per_page_key(&mut self) -> u64 {
        self.event_numbers().len() as u64 - 1
    }

    fn event_numbers(&mut self) -> Vec<u64> {
        let rows = self.event_rows();

        rows.iter().filter_map(|row| row.parse().ok()).collect()
    }
}

/// An app on the Events tab, whose only agent is a LangGraph server.
pub fn on_langgraph_events() -> TestApp {
    let mut app =
        TestApp::from_config_text("[agents.graphs]\nkind = 'langgraph'\nurl = 'http://g'");
    app.receive_last_events(AgentId::FIRST, None);
    app.keys("3");
    app.screen();

    app
}

#[test]
fn going_back_on_a_langgraph_server_says_that_events_are_missing() {
    let mut app = on_langgraph_events();

    app.go_to("03:00");

    app.see("graphs keeps only each thread's latest event");
}

#[test]
fn the_tab_says_which_span_it_holds_and_that_older_events_exist() {
    let mut app = TestApp::with_long_history("");

    app.see("11:55:01 to now · older: ↑ or t");
}

#[test]
fn the_first_event_of_a_time_is_in_the_middle_of_the_screen() {
    let mut app = TestApp::with_long_history("");

    app.go_to("03:00");

    let numbers = app.event_numbers();
    assert_eq!(numbers[(numbers.len() - 1) / 2], 3600);
    app.see("02:55:00 to 03:05:00");
}

#[test]
fn a_time_that_is_loaded_needs_no_request() {
    let mut app = TestApp::with_long_history("");

    app.keys("t11:58<Enter>");

    assert!(!app.is_reading_history());
    app.see("event-35880.");
}

#[test]
fn text_that_is_no_time_is_explained_and_can_be_corrected() {
    let mut app = TestApp::with_long_history("");

    app.keys("t40<Enter>");
    app.see("is not a time");

    app.keys("m<Enter>");
    app.see("Looking for 11:20:00");
}

#[test]
fn a_time_that_cannot_be_read_leaves_the_view_as_it_was() {
    let mut app = TestApp::with_long_history("");

    app.keys("t03:00<Enter>");
    app.reply::<ReadStretch>(Err(Error::failed("no answer")));

    app.see("no answer");
    app.see("event-36000.");
}

#[test]
fn scrolling_up_loads_older_events_and_loses_no_key() {
    let mut app = TestApp::with_long_history("");
    let page = app.rows_per_page_key();

    app.keys(&"<PageUp>".repeat(60));
    app.serve_history();

    assert_eq!(app.event_numbers()[0], NEWEST - 60 * page);
}

#[test]
fn scrolling_down_in_the_past_loads_newer_events() {
    let mut app = TestApp::with_long_history("");
    app.go_to("03:00");
    let page = app.rows_per_page_key();

    app.keys(&"<PageDown>".repeat(20));
    app.serve_history();

    assert_eq!(app.event_numbers().last(), Some(&(3600 + 20 * page)));
}

#[test]
fn scrolling_goes_on_in_the_past_when_the_live_end_has_no_room() {
    let mut app = TestApp::with_long_history("[events]\nscrollback = 300");

    for _ in 0..40 {
        app.keys("<PageUp>");
        app.serve_history();
        app.screen();
    }

    let numbers = app.event_numbers();
    assert!(numbers[0] < NEWEST - 1000, "{numbers:?}");
    assert!(
        numbers.windows(2).all(|pair| pair[0] + 1 == pair[1]),
        "{numbers:?}"
    );
}

#[test]
fn the_live_end_has_lost_nothing_when_the_operator_returns() {
    let mut app = TestApp::with_long_history("");
    app.go_to("03:00");

    app.receive_events(NEWEST + 1..=NEWEST + 5);
    app.see_nothing_of("event-36005.");

    app.keys("G");
    app.see("following · 305 kept");
    app.see("event-36005.");
}

#[test]
fn a_range_loads_with_a_progress_bar() {
    let mut app = TestApp::with_long_history("");

    app.keys("t03:00..08:00<Enter>");
    app.serve_one_stretch();
    app.serve_one_stretch();
    app.see("] 46%");

    app.serve_history();
    app.see("in the past");
    app.see("event-3600.");
}

#[test]
fn a_range_that_is_stopped_keeps_what_has_been_loaded() {
    let mut app = TestApp::with_long_history("");
    app.keys("t03:00..08:00<Enter>");
    app.serve_one_stretch();

    app.keys("<Esc>");

    assert!(matches!(
        app.effects.last(),
        Some(Effect::Task(Task::Cancel(_)))
    ));
    app.see("02:55:00 to 03:05:00");
}

#[test]
fn a_range_and_the_live_end_stay_within_the_limit_together() {
    let mut app = TestApp::with_long_history("[events]\nscrollback = 2000");

    app.go_to("03:00..08:00");

    app.see("Only part of the range fits");
    app.see("1700 kept");
}

#[test]
fn an_agent_that_comes_into_view_is_loaded_at_the_same_time() {
    let mut app = TestApp::with_long_history("");
    app.go_to("03:00");

    app.keys("]");

    let (_, query) = app.take_query::<ReadStretch>();
    assert_eq!(query.agent, BILLING);
    assert_eq!(query.place, Place::Around(time_of(3600)));
}

#[test]
fn an_agent_that_fails_is_named_and_the_others_are_shown() {
    let mut app = TestApp::with_long_history("");

    app.keys("[t03:00<Enter>");
    app.reply::<ReadStretch>(Err(Error::failed("no answer")));
    app.serve_history();

    app.see("billing: events are missing here");
    app.see("event-3600.");
}

#[test]
fn scrolling_up_closes_a_gap_from_its_end() {
    let left_off = Cursor {
        sequence: NEWEST - 400,
        ..Cursor::default()
    };
    let mut app = TestApp::new("");
    app.receive_last_events(MAIL, Some(left_off));
    app.keys("3");
    app.screen();

    app.keys(&"k".repeat(401));
    app.serve_history();

    assert_eq!(app.event_rows()[..3], ["35600", "left off", "35601"]);
}

#[test]
fn a_cases_events_are_fetched_from_around_its_time() {
    let mut app = TestApp::with_long_history("");
    let case =
        json!({"id": "C", "version": 1, "status": "open", "created_at": "2026-12-25T03:00:00Z"});
    app.set_queue(MAIL, Ok(vec![case_from(&case)]));

    app.keys("2e");
    app.serve_history();

    app.see("only case C");
    assert_eq!(app.event_numbers()[3..7], [3300, 3400, 3500, 3600]);
}

#[test]
fn narrowing_to_a_recent_case_loads_older_events_and_keeps_following() {
    let mut app = TestApp::with_long_history("");

    app.keys("o");
    app.serve_history();

    app.see("following");
    app.see("event-35700.");
}
