//! The doctor on the screen: its offer, its dialog, and its part in the connection form.

use super::*;
use crate::{
    clients::eacp::dialect_hint,
    config::Dialect,
    workflows::{
        doctor::{AdaptToAgent, AdaptToNewAgent, KeyFields, Report},
        login::AddAgent,
    },
};

const OFFER: &str = "Press D to adapt the console";

fn misread_queue() -> Error {
    Error::failed("the reply has no list").with_hint(dialect_hint("billing", "case_list"))
}

fn report(app: &TestApp) -> Arc<Report> {
    Arc::new(Report {
        connection: app.console.cx.state.config.agents[0].clone(),
        findings: Vec::new(),
        key_fields: KeyFields {
            masking_mark: Some("/scrubbed".to_owned()),
            case_version: Some("/rev".to_owned()),
        },
        unconfirmed: Vec::new(),
        written: vec![r#"case_version = ["/rev"]"#.to_owned()],
        advice: Vec::new(),
        can_apply: false,
    })
}

/// An app whose connection form has added an EACP agent, and waits for the doctor.
fn app_with_new_agent() -> TestApp {
    let mut app = TestApp::from_config_text("actor = 'me'");
    app.keys("http://m<Enter><Enter><Enter>a-token<Enter><Enter>");
    app.reply::<AddAgent>(Ok("Added agent".to_owned()));

    app
}

/// The notice with which the console starts again, or nothing if it does not.
fn restart_notice(app: &TestApp) -> &str {
    match app.effects.last() {
        Some(Effect::Exit(Exit::Restart(notice))) => notice,
        _ => "",
    }
}

#[test]
fn a_queue_that_is_not_understood_offers_the_doctor_for_its_own_agent() {
    let mut app = TestApp::on_two_cases("");
    app.set_queue(BILLING, Err(misread_queue()));
    app.see(OFFER);

    app.keys("D");

    let (_, AdaptToAgent(agent)) = app.take_query::<AdaptToAgent>();
    assert_eq!(agent, BILLING);
}

#[test]
fn an_agent_that_is_down_does_not_offer_the_doctor() {
    let mut app = TestApp::on_two_cases("");

    app.set_queue(BILLING, Err(Error::failed("no answer")));

    app.see_nothing_of(OFFER);
}

#[test]
fn the_dialog_names_the_masking_mark_and_the_version() {
    let mut app = TestApp::new("");
    app.keys("D");

    app.reply::<AdaptToAgent>(Ok(report(&app)));

    app.see("Masking mark: /scrubbed. Case version: /rev.");
}

#[test]
fn a_reason_that_is_being_typed_outlasts_a_new_dialect() {
    let mut app = TestApp::on_two_cases("");
    app.keys("rhalf a reas");

    app.send(Message::DialectReplaced(MAIL, Dialect::standard().into()));

    app.see("half a reas");
}

#[test]
fn the_console_starts_with_what_the_doctor_chose_for_a_new_agent() {
    let mut app = app_with_new_agent();

    app.reply::<AdaptToNewAgent>(Ok(report(&TestApp::new(""))));

    assert!(restart_notice(&app).starts_with("Masking mark: /scrubbed. Case version: /rev."));
}

#[test]
fn a_new_agent_is_used_even_if_the_doctor_fails() {
    let mut app = app_with_new_agent();

    app.reply::<AdaptToNewAgent>(Err(Error::failed("no answer")));

    assert!(restart_notice(&app).ends_with("Added agent"));
}

#[test]
fn a_new_agent_is_used_even_if_the_doctor_is_stopped() {
    let mut app = app_with_new_agent();

    app.keys("<Esc>");

    assert!(restart_notice(&app).ends_with("Added agent"));
}
