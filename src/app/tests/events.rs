use super::*;
use crate::{
    clients::eacp::events::Reader,
    model::event::{EventPage, EventRecord},
};

pub fn records(numbers: impl IntoIterator<Item = u64>, more: &str) -> Vec<EventRecord> {
    let reader = Reader::new(&Arc::new(Dialect::standard()));
    let raw =
        |n| format!(r#"{{"sequence": {n}, "message": "event-{n}.", "pii_masked": true {more}}}"#);
    numbers
        .into_iter()
        .filter_map(|n| reader.read(&*raw(n), None, None))
        .collect()
}

impl TestApp {
    pub fn tail(&mut self, agent: AgentId, update: FeedUpdate) {
        self.send(Message::Watch(agent, watch::AgentUpdate::Tail(update)));
    }

    fn emit(&mut self, numbers: impl IntoIterator<Item = u64>, more: &str) {
        self.tail(MAIL, FeedUpdate::Live(records(numbers, more)));
    }

    /// The events and notes on the screen, from the top.
    fn rows(&mut self) -> Vec<String> {
        let wanted = regex::Regex::new(r"event-\d+|left off|a gap,").unwrap();
        wanted
            .find_iter(&self.screen())
            .map(|found| found.as_str().replace("event-", "").replace(',', ""))
            .collect()
    }
}

fn left_off(sequence: u64) -> Option<Cursor> {
    Some(Cursor {
        sequence,
        ..Cursor::default()
    })
}

fn app(config: &str) -> TestApp {
    let mut app = TestApp::new(config);
    app.keys("3");
    app
}

#[test]
fn scrolling_pauses_holds_still_and_counts_what_arrives() {
    let mut app = app("");
    app.emit(1..=100, "");
    app.screen();
    app.press(Key::PageUp);
    app.press(Key::PageUp);
    let before = app.rows();
    app.emit(101..=1600, "");
    assert_eq!(app.rows(), before);
    app.see("paused, 1500 new");
    app.keys("G");
    assert_eq!(app.rows().last().unwrap(), "1600");
}

#[test]
fn a_burst_is_kept_or_counted_within_both_limits() {
    let mut app = app("[events]\nscrollback = 1000");
    app.emit(1..=50_000, "");
    app.see("1000 kept · 49000 scrolled out");
    let mut app = self::app("[events]\nscrollback_mb = 1");
    app.emit(1..=30, &format!(r#", "pad": "{}""#, "x".repeat(100_000)));
    app.see("10 kept · 20 scrolled out");
}

#[test]
fn wrapped_past_seventy_thousand_rows_the_true_last_row_shows() {
    let mut app = app("");
    app.emit(
        1..=24_000,
        &format!(r#", "pad": "{} end""#, "word ".repeat(50)),
    );
    app.keys("wg");
    assert_eq!(app.rows()[0], "1");
    app.keys("G");
    let screen = app.screen();
    assert!(
        screen
            .rsplit("event-24000")
            .next()
            .unwrap()
            .contains("word  end"),
        "{screen}"
    );
}

#[test]
fn the_filter_covers_the_whole_scrollback_and_a_bad_query_leaves_the_last_good_one() {
    let mut app = app("");
    app.emit(1..=9000, "");
    app.keys("/\"EVENT-7.\"");
    assert_eq!(app.rows(), ["7"]);
    app.keys(" /(/<Enter>");
    app.see("bad regex");
    app.emit([9001], "");
    assert_eq!(app.rows(), ["7"]);
    app.keys("<Esc>");
    app.see("following · 9001 kept");
}

#[test]
fn errors_and_subjects_are_found_and_the_view_is_copied_and_saved() {
    let mut app = app("");
    app.emit([1], r#", "level": "error", "job_id": 5"#);
    app.emit([2], r#", "job_id": 55"#);
    app.emit([3], r#", "severity": "ERROR""#);
    app.emit([4], r#", "job_id": 5"#);
    app.keys("EEeEoy");
    assert_eq!(app.rows(), ["1", "4"]);
    assert!(matches!(app.effects.last(), Some(Effect::Copy(text)) if text.contains("event-1.")));
    app.keys("s<Enter>");
    assert!(matches!(app.request().1, Request::SaveLines { lines, .. } if lines.len() == 2));
}

#[test]
fn an_event_leads_to_its_case_whose_detail_lists_it() {
    let mut app = app("");
    app.list(MAIL, Ok(vec![case("A", 1, 0), case("7", 1, 0)]));
    app.emit([1], r#", "case_id": "A""#);
    app.emit([2], r#", "case_id": 7"#);
    app.keys("c");
    app.see("7 · version 1");
    assert_eq!(app.rows(), ["2"]);
}

#[test]
fn where_the_operator_left_off_is_marked_and_a_gap_loads_in_place() {
    let mut short = app("");
    short.tail(
        MAIL,
        FeedUpdate::History {
            records: records(1..=3, ""),
            after: 0,
            left_off: left_off(2),
        },
    );
    assert_eq!(short.rows(), ["1", "2", "left off", "3"]);

    let mut long = app("");
    long.tail(
        MAIL,
        FeedUpdate::History {
            records: records(8..=9, ""),
            after: 7,
            left_off: left_off(3),
        },
    );
    long.emit([10], "");
    assert_eq!(long.rows(), ["left off", "a gap", "8", "9", "10"]);
    long.keys("gj<Enter>");
    long.answer(Ok(Reply::Gap(EventPage {
        records: records(4..=5, ""),
        last: Some(5),
        at_end: false,
    })));
    long.keys("<Enter>");
    let (ticket, request) = long.request();
    assert!(matches!(
        request,
        Request::Gap {
            after: 5,
            until: 7,
            ..
        }
    ));
    long.send(Message::OldReply(
        ticket,
        Ok(Reply::Gap(EventPage {
            records: records(6..=7, ""),
            last: None,
            at_end: false,
        })),
    ));
    long.keys("G");
    assert_eq!(
        long.rows(),
        ["left off", "4", "5", "6", "7", "8", "9", "10"]
    );
    assert!(
        matches!(&long.console.close()[..], [Effect::Task(Task::SaveCursor { agent: MAIL, cursor })] if cursor.sequence == 10)
    );
}

#[test]
fn two_histories_are_merged_by_time_and_withheld_events_are_only_counted() {
    let mut app = app("");
    let at = |n: u64| records([n], &format!(r#", "timestamp": {}"#, 1_798_000_000 + n)).remove(0);
    app.tail(
        MAIL,
        FeedUpdate::History {
            records: vec![at(1), at(3), EventRecord::Withheld(Some(5))],
            after: 0,
            left_off: None,
        },
    );
    app.tail(
        BILLING,
        FeedUpdate::History {
            records: vec![at(2), at(4)],
            after: 0,
            left_off: None,
        },
    );
    assert_eq!(app.rows(), ["1", "2", "3", "4"]);
    app.see("mail: 1 withheld");
    app.see("event_masked");
    app.keys("[");
    assert_eq!(app.rows(), ["2", "4"]);
}

#[test]
fn a_gap_that_is_not_loaded_outlasts_eviction_and_the_run() {
    let mut first = app("[events]\nscrollback = 2");
    first.tail(
        MAIL,
        FeedUpdate::History {
            records: records(8..=9, ""),
            after: 7,
            left_off: left_off(3),
        },
    );
    first.emit(10..=12, "");
    assert_eq!(first.rows(), ["a gap", "11", "12"]);
    let Some(Effect::Task(Task::SaveCursor { cursor, .. })) = first.console.close().pop() else {
        panic!("no cursor was saved")
    };
    let mut second = app("");
    second.tail(
        MAIL,
        FeedUpdate::History {
            records: records(12..=13, ""),
            after: 11,
            left_off: Some(cursor),
        },
    );
    assert_eq!(second.rows(), ["a gap", "12", "left off", "13"]);
    second.see("numbers 4 to 7");
}

#[test]
fn a_paused_view_outlasts_a_full_scrollback_and_fills_when_its_filter_goes() {
    let mut app = app("[events]\nscrollback = 500");
    app.emit(1..=500, "");
    app.screen();
    app.keys("kk");
    let before = app.rows();
    app.emit(501..=3000, "");
    assert_eq!(app.rows(), before);
    app.keys("G/event-2700.<Enter>");
    app.screen();
    app.keys(" <Esc>");
    assert_eq!(app.rows()[..3], ["2700", "2701", "2702"]);
}
