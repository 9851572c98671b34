//! Counting in the Events tab: the histogram, top values and SQL.

use std::sync::Arc;

use serde_json::json;

use super::{MAIL, TestApp, event_reading::receive_change, events_past::time_of, is_query_of_type};
use crate::{
    app::message::{Effect, Task},
    clients::eacp::events::EventReader,
    config::Dialect,
    model::{event::FeedUpdate, period::Period},
    workflows::{
        counting::{CountOverTime, CountValues, Counted, RunSql},
        filter::ValueCount,
        timeline::{Bucket, RankedValues, SqlAnswer},
    },
};

/// The number of the event at 11:20:00, from when on there are errors.
const INCIDENT: u64 = 33_600;

fn whole<T>(result: T) -> Counted<T> {
    Counted {
        result,
        caveats: Vec::new(),
    }
}

impl TestApp {
    /// Answers with 300 events in every five minutes.
    fn count_one_slice(&mut self) {
        let (id, query) = self.take_query::<CountOverTime>();
        let period = query.selection.period.unwrap();

        let buckets = (0..=36_000).step_by(300).map(|number| Bucket {
            start: time_of(number),
            count: 300,
            errors: if number >= INCIDENT { 30 } else { 1 },
        });
        let in_slice = buckets.filter(|bucket| period.contains(bucket.start));
        self.reply_to::<CountOverTime>(id, Ok(whole(in_slice.collect())));
    }

    fn has_cancelled_a_query(&self) -> bool {
        let is_cancel = |effect: &Effect| matches!(effect, Effect::Task(Task::Cancel(_)));

        self.effects.iter().any(is_cancel)
    }
}

fn with_histogram() -> TestApp {
    let mut app = TestApp::with_long_history("");
    app.keys("H");

    while app.effects.iter().any(is_query_of_type::<CountOverTime>) {
        app.count_one_slice();
    }
    app
}

#[test]
fn the_histogram_opens_on_the_last_hours_and_selects_where_the_errors_begin() {
    let mut app = with_histogram();

    app.see("09:00:00 to 12:00:00");
    app.see("11:20:00 to 11:25:00: 300 events, 30 errors");
}

#[test]
fn a_bar_of_the_histogram_leads_to_its_events() {
    let mut app = with_histogram();

    app.keys("h<Enter>");
    app.serve_history();

    app.see("event-33300.");
}

#[test]
fn the_change_before_a_bars_errors_may_lie_inside_the_bar() {
    let mut app = with_histogram();
    receive_change(&mut app, time_of(INCIDENT + 100));
    app.keys("<Enter>");
    app.serve_history();
    app.see_nothing_of("Settings changed");

    app.keys("{");
    app.serve_history();

    app.see("Settings changed");
}

#[test]
fn the_histogram_zooms_in_on_the_selected_bar() {
    let mut app = with_histogram();

    app.keys("+");

    app.see("10:59:30 to 11:45:30");
}

#[test]
fn a_histogram_that_is_stopped_says_that_it_is_partial() {
    let mut app = TestApp::with_long_history("");
    app.keys("H");
    app.count_one_slice();

    app.keys("<Esc>");

    assert!(app.has_cancelled_a_query());
    app.see("Partial: nothing before 12:00:00 is counted");
}

#[test]
fn the_loaded_bars_of_a_histogram_are_counted_together_from_memory() {
    let mut app = TestApp::with_long_history("");
    app.keys("t11:00..now<Enter>");
    app.serve_history();

    app.keys("H");

    let (_, CountOverTime { selection, .. }) = app.take_query::<CountOverTime>();
    assert!(selection.agents_to_read.is_empty());
    assert!(selection.period.unwrap().contains(time_of(INCIDENT)));
}

#[test]
fn the_histogram_covers_old_events_that_a_stream_has_replayed() {
    let mut app = TestApp::from_config_text("actor = 'me'\n[agents.mail]\nurl = 'http://m'");
    let reader = EventReader::new(&Arc::new(Dialect::standard()));
    let json = json!({"sequence": 1, "occurred_at": "2026-12-25T11:00:00Z", "pii_masked": true});
    let record = reader.read(json.to_string().as_str(), None, None).unwrap();
    app.send_feed_update(MAIL, FeedUpdate::Live(vec![record]));

    app.keys("3H");

    app.see("11:00:00 to 12:00:00");
}

/// The top values of `case_id` are "other" and "C", and the first is selected.
fn with_top_values(caveats: &[&str]) -> TestApp {
    let value = |value: &str, count| ValueCount {
        value: Some(value.to_owned()),
        count,
    };
    let result = RankedValues {
        values: vec![value("other", 297), value("C", 3)],
        distinct_count: 2,
        event_count: 300,
        undercount: 0,
    };
    let caveats = caveats.iter().map(|text| (*text).to_owned()).collect();

    let mut app = TestApp::with_long_history("");
    app.keys("Tcase<Enter>");
    app.reply::<CountValues>(Ok(Counted { result, caveats }));
    app
}

#[test]
fn top_values_say_that_they_cover_only_the_loaded_events() {
    let mut app = with_top_values(&[]);

    app.see("Only the loaded events, 11:55:01 to 12:00:00");
    app.see("99.0%");
}

#[test]
fn a_partial_count_says_so() {
    with_top_values(&["Partial: mail is down"]).see("Partial: mail is down");
}

#[test]
fn a_count_on_a_langgraph_server_says_that_events_are_missing() {
    let mut app = super::events_past::on_langgraph_events();
    let counted = Counted {
        result: RankedValues {
            values: Vec::new(),
            distinct_count: 0,
            event_count: 0,
            undercount: 0,
        },
        caveats: Vec::new(),
    };

    app.keys("Tcase<Enter>");
    app.reply::<CountValues>(Ok(counted));

    app.see("graphs keeps only each thread's latest event");
}

#[test]
fn a_top_value_can_be_filtered_to() {
    let mut app = with_top_values(&[]);

    app.keys("<Enter>");

    app.see("297 of 300 kept");
}

#[test]
fn a_top_value_can_be_filtered_out() {
    let mut app = with_top_values(&[]);

    app.keys("-");

    assert_eq!(app.event_rows(), ["35800", "35900", "36000"]);
}

#[test]
fn a_range_that_is_not_all_loaded_is_counted_from_the_agent() {
    let mut app = TestApp::with_long_history("[events]\nscrollback = 2000");
    app.keys("t03:00..08:00<Enter>");
    app.serve_history();

    app.keys("T<Enter>");

    let (_, CountValues { selection, .. }) = app.take_query::<CountValues>();
    let range = Period {
        since: time_of(3600),
        until: time_of(21_600),
    };
    assert_eq!(selection.period, Some(range));
    assert_eq!(selection.agents_to_read, [MAIL]);
    assert!(selection.loaded.is_empty());
}

#[test]
fn the_result_of_a_query_is_shown_as_a_table() {
    let answer = SqlAnswer {
        columns: vec!["box".into(), "n".into()],
        rows: vec![vec![json!("archive"), json!(300)]],
        is_cut: false,
    };
    let mut app = TestApp::with_long_history("");

    app.keys("Qselect 1<Enter>");
    app.reply::<RunSql>(Ok(whole(answer)));

    app.see("archive  300");
}

#[test]
fn a_query_can_be_stopped() {
    let mut app = TestApp::with_long_history("");

    app.keys("Qselect 1<Enter><Esc>");

    assert!(app.has_cancelled_a_query());
    app.see("Stopped");
}

#[test]
fn an_earlier_query_can_be_recalled() {
    let mut app = TestApp::with_long_history("");

    app.keys("Qselect 1<Enter>0<Enter><Up><Enter>");

    assert_eq!(app.take_query::<RunSql>().1.sql, "select 1");
}
