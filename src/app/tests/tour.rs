//! The demo's tour. `tests/outside/tour.rs` follows all of it on the real demo.

use super::*;

const TOUR_AGENTS: &str = "[agents.payroll]\nurl = 'http://p'";

/// An app of the smallest size with the tour, whose agents are payroll, mail and billing.
fn app_with_tour(extra_config: &str) -> TestApp {
    let plain = TestApp::new(&format!("{extra_config}\n{TOUR_AGENTS}"));
    let state = &plain.console.cx.state;
    let config = Config {
        has_tour: true,
        ..Config::clone(&state.config)
    };

    let mut app = TestApp::started_at(plain.now, Arc::new(config), state.keymap);
    app.size = (80, 24);

    for agent in (0..3).map(AgentId::at) {
        let json = json!({"agent": {"instance_id": "one"}});
        let info = Manifest { json }.info(&Dialect::standard());

        app.send(Message::Agent(agent, watch::AgentUpdate::Info(Ok(info))));
        app.set_queue(agent, Ok(vec![case("A", 3, 0)]));
    }

    app
}

fn resolve_a_case(app: &mut TestApp, outcome: Outcome) {
    app.keys("2rChecked<Enter>");

    let (write, _) = app.take_writes().remove(0);
    app.finish_write(&write, outcome, None);
}

#[test]
fn a_console_that_is_not_the_demo_has_no_tour() {
    let mut app = TestApp::new("");

    app.see_nothing_of("Tour");
}

#[test]
fn the_tour_names_the_operators_own_keys() {
    let mut app = app_with_tour("[keys]\ncases.resolve = 'F9'");

    app.keys("2<Enter>");

    app.see("Press F9 to resolve the case");
}

#[test]
fn the_tour_does_not_name_a_key_that_has_no_case_to_act_on() {
    let mut app = app_with_tour("");

    app.keys("2/nothing<Enter>");

    app.see("Select a case that can be resolved. Esc clears a filter");
}

#[test]
fn a_writes_outcome_is_shown_together_with_the_next_step() {
    let mut app = app_with_tour("");

    resolve_a_case(&mut app, done());

    app.see("Resolved A");
    app.see("Tour 2/4");
}

#[test]
fn the_tour_is_silent_while_a_write_is_being_sent() {
    let mut app = app_with_tour("");

    app.keys("2rChecked<Enter>");

    app.see("Sending");
    app.see_nothing_of("Tour");
}

#[test]
fn a_refused_write_completes_no_step() {
    let mut app = app_with_tour("");

    resolve_a_case(&mut app, Outcome::Refused(Error::failed("not today")));

    app.see("not today");
    app.see("Tour 1/4");
}

#[test]
fn a_long_notice_takes_the_tours_row() {
    let mut app = app_with_tour("");
    let error = Error::failed(format!("{}the end", "long ".repeat(20)));

    app.send(Message::Notice(Err(error)));

    app.see("the end");
    app.see_nothing_of("Tour");
}

#[test]
fn a_step_that_was_done_early_is_skipped() {
    let mut app = app_with_tour("");
    let state = &app.console.cx.state;
    let payroll = state.find_agent(|agent| agent.name() == "payroll").unwrap();
    app.console.cx.state.follow_agent(payroll);
    app.keys("<Enter>");
    app.see("Tour 1/4");

    resolve_a_case(&mut app, done());

    app.see("Tour 3/4");
}

#[test]
fn another_agents_dashboard_leads_back_to_the_fleet() {
    let mut app = app_with_tour("");
    resolve_a_case(&mut app, done());
    let state = &app.console.cx.state;
    let mail = state.find_agent(|agent| agent.name() == "mail").unwrap();
    app.console.cx.state.follow_agent(mail);

    app.keys("1");
    app.see("Tour 2/4  The worst agent comes first. Press g to select payroll");

    app.keys("<Enter>");
    app.see("Tour 2/4  Another agent is in trouble. Press Esc to see the fleet");
}

#[test]
fn a_dialog_or_a_field_off_the_route_is_left_first() {
    for detour in ["?", ":", "2/", "2u"] {
        let mut app = app_with_tour("");

        app.keys(detour);

        app.see("Tour 1/4  Press Esc to go on with the tour");
    }
}
