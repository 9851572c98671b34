//! The form that adds the first agent, or takes a new token.

use super::*;
use crate::{
    config::AgentKind,
    model::draft::DraftKey,
    workflows::login::{AddAgent, LogIn},
};

const EACP_IS_CHOSEN: &str = "(x) eacp  ( ) langgraph";
const LANGGRAPH_IS_CHOSEN: &str = "( ) eacp  (x) langgraph";

/// An app with no connections, which opens the form with the focus on the address.
fn app_with_form() -> TestApp {
    TestApp::from_config_text("actor = 'me'")
}

/// An app whose form was filled in for an EACP agent, and whose attempt failed with this error.
fn app_after_failure(error: Error) -> TestApp {
    let mut app = app_with_form();
    app.keys("http://m<Enter><Enter><Enter>a-token<Enter><Enter>");
    app.reply::<AddAgent>(Err(error));

    app
}

#[test]
fn space_left_and_right_each_switch_the_kind_both_ways() {
    let mut app = app_with_form();
    app.keys("<Up>");

    for key in ["<Space>", "<Left>", "<Right>"] {
        app.keys(key);
        app.see(LANGGRAPH_IS_CHOSEN);

        app.keys(key);
        app.see(EACP_IS_CHOSEN);
    }
}

#[test]
fn in_a_text_field_those_keys_edit_the_text() {
    let mut app = app_with_form();

    app.keys("<Down><Left><Left><Right><Space>");

    app.see("agen t");
    app.see(EACP_IS_CHOSEN);
}

#[test]
fn only_a_langgraph_server_has_a_token_header() {
    let mut app = app_with_form();
    app.see_nothing_of("Token header");

    app.keys("<Up><Space>");

    app.see("Token header");
}

#[test]
fn the_new_agent_has_the_chosen_kind() {
    let mut app = app_with_form();

    app.keys("http://m<Up><Space><Ctrl-S>");

    let (_, AddAgent(agent)) = app.take_query::<AddAgent>();
    assert!(matches!(agent.connection.kind, AgentKind::LangGraph(_)));
}

#[test]
fn the_chosen_kind_is_still_there_when_the_form_is_opened_again() {
    let mut app = app_with_form();

    app.keys("<Up><Space><Esc>");
    app.see_nothing_of("Connect to your first agent");

    app.keys("L");
    app.see(LANGGRAPH_IS_CHOSEN);
}

#[test]
fn a_mistake_moves_the_focus_to_its_field() {
    let mut app = app_with_form();

    app.keys("http://m<Down><Ctrl-U><Down><Ctrl-S>");

    app.see("Name: this field is required");
    app.see("▸ Name");
}

#[test]
fn an_error_stays_while_the_focus_moves_and_goes_when_a_field_is_edited() {
    let mut app = app_after_failure(Error::failed("no answer"));

    app.keys("<Up>");
    app.see("no answer");

    app.keys("x");
    app.see_nothing_of("no answer");
}

#[test]
fn an_error_goes_when_the_kind_is_switched() {
    let mut app = app_after_failure(Error::failed("no answer"));

    app.keys("<Down><Space>");

    app.see_nothing_of("no answer");
}

#[test]
fn advice_to_set_the_kind_in_the_config_points_at_the_kind_field_instead() {
    let error = Error::failed("404").with_hint("For a LangGraph server, set kind = \"langgraph\"");

    let mut app = app_after_failure(error);

    app.see("switch Kind to langgraph");
    app.see("▸ Kind");
    app.see_nothing_of("kind = ");
}

#[test]
fn adding_the_agent_restarts_the_console() {
    let mut app = app_with_form();
    app.keys("http://m<Ctrl-S>");
    app.see("Connecting…");

    app.reply::<AddAgent>(Ok("Added".to_owned()));

    let last_effect = app.effects.last();
    assert!(matches!(last_effect, Some(Effect::Exit(Exit::Restart(_)))));
}

#[test]
fn an_accepted_token_closes_the_form() {
    let mut app = TestApp::new("");
    app.keys("La-token<Enter><Enter>");

    app.reply::<LogIn>(Ok("mail accepts the token".to_owned()));

    app.see("mail accepts the token");
    assert!(app.console.dialogs.is_empty());
}

#[test]
fn an_address_typed_in_an_earlier_run_returns_to_the_form() {
    let mut app = app_with_form();
    let slot = (DraftKey::first_connection(), "Address".to_owned());
    let drafts = [(slot, "http://typed-earlier".to_owned())]
        .into_iter()
        .collect();

    app.send(Message::DraftsRestored(Ok((drafts, Vec::new()))));

    app.see("http://typed-earlier");
}
