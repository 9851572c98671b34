//! How alerts reach the operator: the status line, the list, the title, the bell and the desktop.

use super::*;
use crate::{
    assistant::module::gate::Approval,
    model::health::{Health, HealthState, SLOW_CALL},
};

/// Lets this many seconds pass, with a tick in each.
fn pass_seconds(app: &mut TestApp, seconds: usize) {
    for _ in 0..seconds {
        app.wait(1000);
        app.send(Message::Tick);
    }
}

fn numbered_cases(count: usize) -> Result<Vec<Arc<Case>>> {
    Ok((1..=count)
        .map(|number| case(&format!("C-{number}"), 1, 0))
        .collect())
}

fn take_down(app: &mut TestApp, agent: AgentId) {
    let ready = Health {
        state: HealthState::Ready,
        error: None,
        latency: Some(SLOW_CALL / 10),
    };
    let down = Health::failed(&Error::failed("cannot connect"));

    for health in [ready, down] {
        app.send(Message::Agent(agent, watch::AgentUpdate::Health(health)));
    }
    pass_seconds(app, 4);
}

fn bell_count(app: &TestApp) -> usize {
    let is_bell = |effect: &&Effect| matches!(effect, Effect::Bell);

    app.effects.iter().filter(is_bell).count()
}

fn notifications(app: &TestApp) -> Vec<&str> {
    let texts = app.effects.iter().filter_map(|effect| match effect {
        Effect::Notify(text) => Some(text.as_str()),
        _ => None,
    });

    texts.collect()
}

#[test]
fn the_status_line_says_which_case_is_new_and_where() {
    let mut app = TestApp::new("");

    app.set_queue(BILLING, numbered_cases(1));

    app.see("New case C-1 on billing: Title of C-1");
}

#[test]
fn a_burst_rings_once_and_is_one_notification() {
    let mut app = TestApp::new("bell = true");

    for count in [10, 30, 52] {
        app.set_queue(MAIL, numbered_cases(count));
        pass_seconds(&mut app, 1);
    }
    pass_seconds(&mut app, 20);

    assert_eq!(bell_count(&app), 1);
    assert_eq!(notifications(&app), ["52 new cases on mail"]);
}

#[test]
fn the_bell_is_silent_unless_it_is_configured() {
    let mut app = TestApp::new("");

    app.set_queue(MAIL, numbered_cases(1));
    pass_seconds(&mut app, 3);

    assert_eq!(bell_count(&app), 0);
}

#[test]
fn a_case_that_leaves_or_a_failed_reading_rings_no_bell() {
    let mut app = TestApp::new("bell = true");
    app.set_queue(MAIL, numbered_cases(3));
    pass_seconds(&mut app, 3);
    app.effects.clear();

    app.set_queue(MAIL, numbered_cases(2));
    app.set_queue(BILLING, Err(Error::failed("cannot connect")));
    pass_seconds(&mut app, 3);

    assert_eq!(bell_count(&app), 0);
}

#[test]
fn a_key_clears_an_alert_only_after_there_has_been_time_to_read_it() {
    let mut app = TestApp::new("");
    app.set_queue(MAIL, numbered_cases(1));

    app.keys("3");
    app.see("New case C-1");

    pass_seconds(&mut app, 6);
    app.keys("3");
    app.see_nothing_of("New case C-1");
}

#[test]
fn an_alert_does_not_cover_a_failure() {
    let mut app = TestApp::new("");
    app.send(Message::Notice(Err(Error::failed("the disk is full"))));

    app.set_queue(MAIL, numbered_cases(1));

    app.see("the disk is full");
    app.see("New case C-1");
}

#[test]
fn the_title_counts_unseen_alerts_and_names_who_is_down() {
    let mut app = TestApp::new("");
    app.set_queue(MAIL, numbered_cases(2));
    take_down(&mut app, BILLING);
    assert_eq!(app.console.title(), "(3) eva-console: billing down");

    app.keys("!");
    assert_eq!(app.console.title(), "eva-console: billing down");
}

#[test]
fn many_cases_share_a_row_of_the_list_and_push_no_other_alert_out() {
    let mut app = TestApp::new("");
    take_down(&mut app, BILLING);
    app.set_queue(MAIL, numbered_cases(600));

    app.keys("!");

    app.see("600 new cases on mail");
    app.see("billing is down: cannot connect");
}

#[test]
fn enter_in_the_list_goes_to_the_case() {
    let mut app = TestApp::new("");
    app.set_queue(MAIL, numbered_cases(3));

    app.keys("!j<Enter>y");

    assert_eq!(app.console.cx.state.last_copied.as_deref(), Some("C-2"));
}

#[test]
fn the_palette_opens_the_list_and_enter_goes_to_the_agent() {
    let mut app = TestApp::new("");
    take_down(&mut app, BILLING);

    app.keys("2:alerts<Enter><Enter>");

    assert!(app.console.tab == Tab::Agent);
    assert_eq!(app.console.cx.state.current_agent, BILLING);
}

#[test]
fn an_approval_that_has_been_decided_is_not_opened() {
    let mut app = TestApp::new("");
    let approval = Approval {
        id: uuid::Uuid::nil(),
        stage: "tool.call".to_owned(),
        payload: Value::Null,
        call: None,
        deadline: Timestamp::MAX,
    };
    app.send(Message::Approvals(vec![approval]));
    app.see("Eva asks for approval: tool.call");
    app.send(Message::Approvals(Vec::new()));

    app.keys("!<Enter>");

    app.see("That approval no longer waits");
}
