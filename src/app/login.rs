//! Decides which connection needs a token, and opens the way to give it one.

use super::{
    context::Context,
    dialogs::connect::ConnectionForm,
    message::{Effect, ExternalProgram},
    state::State,
    tab::Tab,
};
use crate::{config::TokenSource, error::Error, model::ids::ConnectionId};

/// Opens the connection form if the config gives the console nothing to do.
pub fn offer_first_connection(cx: &mut Context) {
    let config = &cx.state.config;

    if config.connections().next().is_none() && config.module.socket.is_none() {
        cx.open(ConnectionForm::for_first_agent(&cx.state));
    }
}

/// Asks for a new token, runs the connection's token command, or opens the form that adds the first
/// agent.
pub fn start(tab: Tab, cx: &mut Context) {
    let Some(id) = connection_to_log_in(tab, &cx.state) else {
        cx.open(ConnectionForm::for_first_agent(&cx.state));
        return;
    };
    let Some(connection) = id.in_config(&cx.state.config) else {
        return;
    };

    if matches!(connection.token, TokenSource::Command(_)) {
        cx.emit(Effect::Foreground(ExternalProgram::TokenCommand(id)));
    } else {
        cx.open(ConnectionForm::for_new_token(id, connection));
    }
}

pub fn add_agent(cx: &mut Context) {
    if cx.state.agents.is_empty() {
        cx.open(ConnectionForm::for_first_agent(&cx.state));
    } else {
        cx.open(ConnectionForm::for_another_agent(&cx.state));
    }
}

/// The first connection whose token was refused, searching from the one on the screen. If no token
/// was refused, it is the connection on the screen.
fn connection_to_log_in(tab: Tab, state: &State) -> Option<ConnectionId> {
    let on_screen = connection_on_screen(tab, state);

    // The state does not record whether Eva's token was refused, so on her tab she always comes
    // first.
    if on_screen == Some(ConnectionId::Eva) {
        return on_screen;
    }

    let mut connections: Vec<ConnectionId> =
        ConnectionId::all(&state.config).map(|(id, _)| id).collect();
    let start = connections.iter().position(|id| Some(*id) == on_screen);
    connections.rotate_left(start.unwrap_or(0));

    connections
        .into_iter()
        .find(|id| needs_token(*id, state))
        .or(on_screen)
}

fn connection_on_screen(tab: Tab, state: &State) -> Option<ConnectionId> {
    match tab {
        Tab::Eva if state.config.eva.is_some() => Some(ConnectionId::Eva),
        Tab::Hall if state.config.hall.is_some() => Some(ConnectionId::Hall),
        _ if state.agents.is_empty() => None,
        _ => Some(ConnectionId::Agent(state.current_agent)),
    }
}

fn needs_token(connection: ConnectionId, state: &State) -> bool {
    let error = match connection {
        ConnectionId::Agent(agent) => {
            let agent = &state.agents[agent];
            let health_error = agent
                .health
                .as_ref()
                .and_then(|health| health.error.as_ref());
            agent.info.error.as_ref().or(health_error)
        }
        ConnectionId::Hall => state.hall.inbox.error.as_ref(),
        ConnectionId::Eva => None,
    };

    error.is_some_and(Error::needs_token)
}
