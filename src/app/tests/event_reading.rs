//! Reading in the Events tab: search, columns, changes, bookmarks and ranges.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{MAIL, TestApp, events::records, events_past};
use crate::{
    app::message::{Effect, Message},
    clients::eacp::events::EventReader,
    config::Dialect,
    error::Error,
    model::{
        change::{AgentChange, ChangeSource},
        event::FeedUpdate,
    },
    workflows::{
        changes::{LoadOwnWrites, LoadSettingsChanges, SettingsChanges},
        excerpt::SaveExcerpt,
        handover::WriteGroup,
        settings::LoadSettings,
    },
};

/// Event N happens N seconds after eleven o'clock.
fn time_of(number: u64) -> Timestamp {
    let start: Timestamp = "2026-12-25T11:00:00Z".parse().unwrap();

    start + SignedDuration::from_secs(number.cast_signed())
}

/// The Events tab of one agent that has 200 events, of which every fiftieth is an error.
fn with_events() -> TestApp {
    let mut app = TestApp::from_config_text("actor = 'me'\n[agents.mail]\nurl = 'http://m'");
    let reader = EventReader::new(&Arc::new(Dialect::standard()));
    let record = |number: u64| {
        let json = serde_json::json!({
            "sequence": number,
            "occurred_at": time_of(number).to_string(),
            "severity": if number.is_multiple_of(50) { "error" } else { "info" },
            "message": format!("event-{number}."),
            "data": {"box": "archive", "size": 7},
            "pii_masked": true,
        });
        reader.read(json.to_string().as_str(), None, None)
    };
    let history = FeedUpdate::History {
        records: (1..=200).filter_map(record).collect(),
        after: 0,
        left_off: None,
    };

    app.send_feed_update(MAIL, history);
    app.keys("3");
    app.screen();
    app
}

/// The settings were changed just before event 80.
fn with_change() -> TestApp {
    let mut app = with_events();

    receive_change(&mut app, time_of(80));
    app
}

/// Answers the newest request for settings changes.
pub fn receive_change(app: &mut TestApp, time: Timestamp) {
    let change = AgentChange {
        agent: MAIL,
        time,
        summary: "Settings changed: timeout: 30 → 2".into(),
        actor: "ann".into(),
        reason: "Fail fast".into(),
        source: ChangeSource::SettingsHistory {
            version: Some("7".into()),
        },
    };

    app.reply::<LoadSettingsChanges>(Ok(SettingsChanges {
        changes: vec![change],
        why_incomplete: None,
    }));
}

fn own_write(action: &str, target: &str, reason: &str, number: u64) -> WriteGroup {
    let time = time_of(number).to_string();
    let group = serde_json::json!({
        "action": action, "state": "done", "actor": "me", "reason": reason,
        "first_at": time, "last_at": time, "last_answer": "", "changes": null,
        "writes": [{"id": 1, "connection": "mail", "target": target}],
    });

    serde_json::from_value(group).unwrap()
}

impl TestApp {
    fn line_with(&mut self, text: &str) -> String {
        let screen = self.screen();
        let line = screen.lines().find(|line| line.contains(text));

        line.unwrap_or_else(|| panic!("no {text:?} in\n{screen}"))
            .to_owned()
    }

    #[track_caller]
    fn see_in_the_middle(&mut self, text: &str) {
        let screen = self.screen();
        let position = screen.lines().position(|line| line.contains(text));

        assert!(
            position.is_some_and(|row| (16..=19).contains(&row)),
            "{text:?} is not in the middle of\n{screen}"
        );
    }

    fn copied_text(&self) -> Option<&str> {
        self.effects.iter().rev().find_map(|effect| match effect {
            Effect::Copy(text) => Some(text.as_str()),
            _ => None,
        })
    }
}

#[test]
fn a_search_goes_to_its_match_and_keeps_the_rows_around_it() {
    let mut app = with_events();

    app.keys("fevent-77.<Enter>");

    app.see_in_the_middle("event-77.");
    app.see("event-76.");
}

#[test]
fn the_matches_of_a_search_are_visited_in_both_directions() {
    let mut app = with_events();

    app.keys("fseverity:error<Enter>NN");
    app.see_in_the_middle("event-100.");

    app.keys("n");
    app.see_in_the_middle("event-150.");
}

#[test]
fn a_search_that_finds_nothing_says_where_it_looked() {
    let mut app = with_events();

    app.keys("fnowhere<Enter>");

    app.see("No match in the events that are loaded");
}

#[test]
fn a_jump_to_an_error_leaves_it_in_the_middle() {
    let mut app = with_events();

    app.keys("EE");

    app.see_in_the_middle("event-150.");
}

#[test]
fn a_field_that_becomes_a_column_gets_a_heading_above_its_values() {
    let mut app = with_events();

    app.keys("C<Enter><Enter>");

    let heading = app.line_with("data.box").find("data.box");
    assert_eq!(app.line_with("event-200.").find("archive"), heading);
    app.see_nothing_of("data.box=");
}

#[test]
fn a_hidden_field_can_be_shown_again() {
    let mut app = with_events();

    app.keys("Cj<Enter>j<Enter>");
    app.see_nothing_of("data.size");

    app.keys("C<Enter>j<Enter>");
    app.see("data.size=7");
}

#[test]
fn scrolling_sideways_shows_the_end_of_a_line_and_stops_there() {
    let mut app = with_events();
    let long_field = format!(r#", "note": "{}the end""#, "far ".repeat(40));
    app.send_feed_update(MAIL, FeedUpdate::Live(records([201], &long_field)));
    app.see_nothing_of("the end");

    for _ in 0..30 {
        app.keys("l");
        app.screen();
    }

    assert!(app.line_with("12:00:00").contains("the end"));
}

#[test]
fn a_change_stands_at_its_time_while_a_filter_is_on() {
    let mut app = with_change();

    app.keys("/severity:error<Enter>");

    let screen = app.screen();
    let positions = ["event-50.", "timeout: 30 → 2 · by ann", "event-100."];
    assert!(positions.map(|text| screen.find(text).unwrap()).is_sorted());
}

#[test]
fn the_previous_change_is_one_key_away_and_opens_in_the_settings() {
    let mut app = with_change();

    app.keys("{");
    app.see_in_the_middle("Settings changed");

    app.keys("<Enter>");
    assert_eq!(app.take_query::<LoadSettings>().1.agent, MAIL);
}

#[test]
fn the_events_around_a_change_are_loaded_when_it_is_gone_to() {
    let mut app = TestApp::with_long_history("");
    receive_change(&mut app, events_past::time_of(3600));
    app.see_nothing_of("Settings changed");

    app.keys("{");
    app.serve_history();

    app.see_in_the_middle("Settings changed");
    app.see("event-3599.");
    app.see("event-3600.");
}

#[test]
fn a_jump_stays_in_the_middle_while_another_agents_events_are_loaded() {
    let mut app = TestApp::with_long_history("");
    receive_change(&mut app, events_past::time_of(3600));
    app.keys("[");
    app.see("all agents");

    app.keys("{");
    for _ in 0..2 {
        app.serve_oldest_stretch();
        app.screen();
    }

    app.see_in_the_middle("Settings changed");
}

#[test]
fn a_bookmark_in_the_past_is_loaded_again() {
    let mut app = TestApp::with_long_history("");
    app.keys("t03:00<Enter>");
    app.serve_history();
    app.keys("jjmG");

    app.keys("'<Enter>");
    app.serve_history();

    app.see_in_the_middle("* 03:00:02");
}

#[test]
fn a_history_that_could_not_be_read_is_not_taken_for_an_empty_one() {
    let mut app = with_events();
    app.reply::<LoadSettingsChanges>(Err(Error::failed("refused")));

    app.keys("{");

    app.see("Not all changes of mail were read: refused");
}

#[test]
fn the_operators_own_write_stands_among_the_events() {
    let mut app = with_events();

    let write = own_write("resolve", "case A", "Checked", 190);
    app.reply::<LoadOwnWrites>(Ok(vec![(MAIL, write)]));

    app.see("Resolved A · by me · \"Checked\"");
}

#[test]
fn a_save_that_the_history_has_is_shown_once() {
    let mut app = with_change();

    let write = own_write("change", "settings", "Fail fast", 79);
    app.reply::<LoadOwnWrites>(Ok(vec![(MAIL, write)]));
    app.keys("{");

    assert_eq!(app.screen().matches("Fail fast").count(), 1);
}

#[test]
fn a_change_is_not_added_again_as_time_passes() {
    let mut app = with_change();
    app.keys("{");

    app.send(Message::Tick);

    assert_eq!(app.screen().matches("Settings changed").count(), 1);
}

#[test]
fn a_bookmark_leads_back_to_its_event() {
    let mut app = with_events();
    app.keys("EEEmG");

    app.keys("'<Enter>");

    app.see_in_the_middle("event-100.");
    assert!(app.line_with("event-100.").contains("* 11:01:40"));
}

#[test]
fn a_range_is_copied_as_readable_text_with_its_changes() {
    let mut app = with_change();

    app.keys("{Vjy");

    let expected = "2026-12-25 11:01:20.000+00:00  mail  \
         -- Settings changed: timeout: 30 → 2 · by ann · \"Fail fast\"\n\
         2026-12-25 11:01:20.000+00:00  mail  INFO  event-80.  data.box=archive data.size=7\n";
    assert_eq!(app.copied_text(), Some(expected));
}

#[test]
fn a_range_that_is_marked_upwards_is_saved_oldest_first() {
    let mut app = with_events();

    app.keys("Vkks<Enter>");

    let (_, query) = app.take_query::<SaveExcerpt>();
    let lines: Vec<String> = query.excerpt.lines().collect();
    assert_eq!(lines.len(), 3);
    assert!(lines[0].contains("event-198."));
}
