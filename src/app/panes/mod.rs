//! One pane for each tab.

mod agent;
mod ask_eva;
pub(super) mod cases;
mod chat;
mod events;
mod fleet;
mod hall;
mod sections;
mod settings;
mod unconfigured;
mod views;
mod work;

use self::unconfigured::UnconfiguredPane;
use super::{component::Component, context::Context, keys::Action, state::State, tab::Tab};

/// The panes, in the order of [`Tab::ALL`].
pub fn all(state: &State) -> Vec<Box<dyn Component>> {
    Tab::ALL.map(|tab| pane_for(tab, state)).into()
}

fn pane_for(tab: Tab, state: &State) -> Box<dyn Component> {
    if !is_configured(tab, state) {
        return Box::new(UnconfiguredPane::new(tab, state));
    }

    match tab {
        Tab::Agent => Box::new(fleet::FleetPane::new(state)),
        Tab::Cases => Box::new(cases::CasesPane::default()),
        Tab::Events => Box::new(events::EventsPane::new(state)),
        Tab::Settings => Box::new(settings::SettingsPane::default()),
        Tab::Hall => Box::new(hall::HallPane::default()),
        Tab::Eva => Box::new(chat::ChatPane::new(state)),
        Tab::Work => Box::new(work::WorkPane::new(state)),
        Tab::Views => Box::new(views::ViewsPane::new(state)),
    }
}

/// Whether the config has a connection of the kind that the tab shows.
fn is_configured(tab: Tab, state: &State) -> bool {
    match tab {
        Tab::Hall => state.config.hall.is_some(),
        Tab::Eva => state.config.eva.is_some(),
        Tab::Agent | Tab::Cases | Tab::Events | Tab::Settings | Tab::Work | Tab::Views => {
            !state.agents.is_empty()
        }
    }
}

/// Handles `NextAgent` and `PreviousAgent` for the tabs that show one agent at a time.
fn switch_agent(action: Action, cx: &mut Context) {
    let state = &cx.state;

    let agent = if action == Action::NextAgent {
        state.agents.after(state.current_agent)
    } else {
        state.agents.before(state.current_agent)
    };
    cx.choose_agent(agent);
}
