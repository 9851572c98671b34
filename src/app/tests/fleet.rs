//! The fleet's table, the strip, the agent in view, and adding an agent.

use std::time::Duration;

use super::*;
use crate::{
    model::{
        agent::Readiness,
        health::{Health, SLOW_CALL},
    },
    workflows::{
        login::{AddAnotherAgent, AddedAgent},
        settings::LoadSettings,
    },
};

const NAMES: [&str; 12] = [
    "invoices",
    "invoices-de",
    "mail-1",
    "mail-2",
    "mail-3",
    "mail-4",
    "mail-5",
    "mail-6",
    "mail-7",
    "sluggish",
    "unready",
    "vanished",
];

fn answered(ready: bool) -> Health {
    let json = json!({"status": "starting"});

    Health::answered(Ok(&Readiness { ready, json }), Duration::from_millis(12))
}

/// Twelve agents on a small terminal. The last three are in trouble.
fn fleet() -> TestApp {
    let tables = NAMES.map(|name| format!("[agents.{name}]\nurl = 'http://{name}'\n"));
    let mut app = TestApp::from_config_text(&tables.concat());
    app.size = (80, 24);

    for (position, name) in NAMES.into_iter().enumerate() {
        let agent = AgentId::at(position);
        let json = json!({"agent": {"version": "1.7.0"}, "capabilities": {"settings": true}});
        let info = Manifest { json }.info(&Dialect::standard());
        let health = match name {
            "sluggish" => Health::unanswered(SLOW_CALL),
            "unready" => answered(false),
            "vanished" => Health::failed(&Error::failed("connection refused")),
            _ => answered(true),
        };

        app.send(Message::Agent(agent, watch::AgentUpdate::Info(Ok(info))));
        app.send(Message::Agent(agent, watch::AgentUpdate::Health(health)));
        app.set_queue(agent, Ok(vec![case(&format!("case-of-{name}"), 1, 0)]));
    }
    app
}

/// The first word of each row of the table.
fn listed_names(app: &mut TestApp) -> Vec<String> {
    let screen = app.screen();
    let rows = screen.lines().filter(|row| row.contains("1.7.0"));
    let first_name = |row: &str| {
        let mut words = row.split_whitespace();
        words.find(|word| NAMES.contains(word)).map(str::to_owned)
    };

    rows.filter_map(first_name).collect()
}

fn agent_whose_settings_load(app: &mut TestApp) -> &'static str {
    let (_, query) = app.take_query::<LoadSettings>();

    NAMES[query.agent.position()]
}

#[test]
fn a_small_terminal_lists_twelve_agents_worst_first() {
    let names = listed_names(&mut fleet());

    assert_eq!(names.len(), 12);
    assert_eq!(names[..4], ["vanished", "unready", "sluggish", "invoices"]);
}

#[test]
fn a_wide_screen_has_the_newest_events_beside_the_causes() {
    let mut app = TestApp::with_long_history("");
    app.size = (200, 50);

    app.keys("1");

    app.see("Open cases by cause");
    app.see("event-36000.");
}

#[test]
fn the_focused_panel_of_a_small_dashboard_gets_more_rows() {
    let mut app = fleet();
    let cases = (0..20).map(|number| case(&format!("N{number}"), 1, 0));
    app.set_queue(AgentId::at(11), Ok(cases.collect()));

    app.keys("<Enter>");
    app.see("Title of N6");

    app.keys("<Tab>");
    app.see_nothing_of("Title of N6");
}

#[test]
fn the_first_screen_says_what_is_wrong() {
    fleet().see("vanished: connection refused");
}

#[test]
fn an_agent_whose_cases_cannot_be_read_is_in_trouble_too() {
    let mut app = fleet();

    app.set_queue(AgentId::at(5), Err(Error::failed("500")));

    assert_eq!(listed_names(&mut app)[3], "mail-4");
}

#[test]
fn the_strip_names_trouble_first_and_sums_up_the_rest() {
    fleet().see(" vanished ✕ down  unready ! not ready  sluggish ! slow  9 ready");
}

#[test]
fn a_narrow_strip_counts_the_trouble_that_it_cannot_name() {
    let mut app = fleet();
    app.size = (50, 24);

    app.see(" vanished ✕ down  1 not ready  1 slow  9 ready");
}

#[test]
fn enter_opens_the_worst_agent_and_escape_returns() {
    let mut app = fleet();

    app.keys("<Enter>");
    app.see("Manifest · vanished");

    app.keys("<Esc>");
    app.see("Fleet · 12 agents");
}

#[test]
fn the_selection_stays_on_its_agent_when_the_order_changes() {
    let mut app = fleet();
    app.keys("j");

    let recovered = watch::AgentUpdate::Health(answered(true));
    app.send(Message::Agent(AgentId::at(10), recovered));
    app.keys("<Enter>");

    app.see("Manifest · unready");
}

#[test]
fn the_filter_finds_agents_by_state() {
    let mut app = fleet();

    app.keys("/state:slow<Enter>");

    assert_eq!(listed_names(&mut app), ["sluggish"]);
}

#[test]
fn the_filter_completes_a_field_and_its_value() {
    let mut app = fleet();

    app.keys("/sta<Tab>sl<Tab><Enter>");

    assert_eq!(listed_names(&mut app), ["sluggish"]);
}

#[test]
fn the_filter_points_out_a_field_that_no_agent_has() {
    let mut app = fleet();

    app.keys("/stat:slow<Enter>");

    app.see("No agent has the field");
}

#[test]
fn the_palette_goes_to_the_agent_of_exactly_that_name() {
    let mut app = fleet();

    app.keys(":invoices-de<Enter>");

    app.see("Manifest · invoices-de");
}

#[test]
fn the_palette_changes_the_agent_of_the_tab_that_is_open() {
    let mut app = fleet();

    app.keys("4:mail-3<Enter>");

    assert_eq!(agent_whose_settings_load(&mut app), "mail-3");
}

#[test]
fn the_agent_whose_events_are_shown_follows_to_the_settings() {
    let mut app = fleet();

    app.keys("3]]4");

    assert_eq!(agent_whose_settings_load(&mut app), "invoices-de");
}

#[test]
fn the_events_are_those_of_the_open_dashboard_until_it_is_left() {
    let mut app = fleet();
    let shown_agent = |app: &TestApp| app.console.cx.state.events.filter().agent;

    app.keys("<Enter>");
    assert_eq!(shown_agent(&app), Some(AgentId::at(11)));

    app.keys("<Esc>");
    assert_eq!(shown_agent(&app), None);
}

#[test]
fn the_queue_opens_on_a_case_of_the_agent_in_view() {
    let mut app = fleet();

    app.keys(":mail-3<Enter>2y");

    let copied = app.console.cx.state.last_copied.as_deref();
    assert_eq!(copied, Some("case-of-mail-3"));
}

#[test]
fn the_agent_of_the_selected_case_follows_to_the_settings() {
    let mut app = fleet();

    app.keys("2jj4");

    assert_eq!(agent_whose_settings_load(&mut app), "mail-1");
}

#[test]
fn adding_an_agent_keeps_the_console_and_its_write_running() {
    let mut app = TestApp::on_two_cases("");
    app.keys("r");
    app.see_and_read("Reason");
    app.keys("checked<Enter><Alt-1>");

    app.keys("+http://n<Enter>new<Enter>a-token<Enter><Enter>");
    let (id, AddAnotherAgent(new_agent)) = app.take_query::<AddAnotherAgent>();
    let mut config = Config::clone(&app.console.cx.state.config);
    config.agents.push(new_agent.connection);
    let added = AddedAgent {
        config: Arc::new(config),
        notice: "Added".to_owned(),
    };
    app.reply_to::<AddAnotherAgent>(id, Ok(added));
    app.keys("<Esc>");

    app.see("Fleet · 3 agents");
    assert_eq!(app.console.cx.state.outbox.pending.len(), 1);
    assert!(!app.effects.iter().any(|it| matches!(it, Effect::Exit(_))));
    for tab in 2..=8 {
        app.keys(&format!("<Alt-{tab}>"));
        app.see("new");
    }
}
