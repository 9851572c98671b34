//! One pane for each tab.

mod agent;
mod ask_eva;
mod cases;
mod chat;
mod events;
mod hall;
mod sections;
mod settings;
mod views;
mod work;

use ratatui::layout::Rect;

use super::{
    component::Component,
    context::Context,
    dialogs::approvals,
    keys::{Action, KeyContext},
    state::State,
    tab::Tab,
};
use crate::{
    model::{agent::Feature, event::StreamState},
    widgets::{Canvas, Line, Role},
};

pub fn all(state: &State) -> Vec<Box<dyn Component>> {
    let (config, has_agents) = (&state.config, !state.agents.is_empty());
    let login = state.keymap.key(KeyContext::Console, Action::Login);
    let eva = state
        .keymap
        .key(KeyContext::Anywhere, Action::Tab(Tab::Eva));
    let pane = |tab: Tab| -> Box<dyn Component> {
        let absent = |why: &str| {
            Box::new(Absent {
                tab,
                why: why.to_owned(),
            })
        };
        match tab {
            Tab::Hall if config.hall.is_some() => Box::new(hall::HallPane::default()),
            Tab::Hall => absent(
                "No hall is configured. Add [hall] with its url to the config, or pass --hall-url.",
            ),
            Tab::Eva if config.eva.is_some() => Box::new(chat::ChatPane::new(state)),
            Tab::Eva => absent(
                "Eva is not configured. Add [eva] with its url to the config, or pass --eva-url.",
            ),
            _ if !has_agents && config.eva.is_some() => absent(&format!(
                "No agent is configured; {login} adds one. {eva} opens Eva."
            )),
            _ if !has_agents => absent(&format!(
                "No agent is configured. {login} adds one; `eva-console demo` shows sample agents."
            )),
            Tab::Cases => Box::new(cases::Cases::default()),
            Tab::Events => Box::new(events::Events::new(state)),
            Tab::Settings => Box::new(settings::Settings::default()),
            Tab::Work => Box::new(work::Work::new(state)),
            Tab::Views => Box::new(views::Views::new(state)),
            Tab::Agent => Box::new(agent::Dashboard::default()),
        }
    };
    Tab::ALL.map(pane).into()
}

/// False once it is known that the tab has nothing to show.
pub fn is_offered(tab: Tab, state: &State) -> bool {
    let mut agents = state.agents.iter();
    match tab {
        Tab::Cases => agents.any(|agent| {
            !agent
                .queue
                .error
                .as_ref()
                .is_some_and(|error| error.is_not_offered())
        }),
        Tab::Events => agents.any(|agent| agent.stream != StreamState::NotOffered),
        Tab::Settings => agents.any(|agent| agent.may_offer(Feature::Settings)),
        Tab::Hall => state.config.hall.is_some(),
        Tab::Eva => state.config.eva.is_some() || state.config.module.socket.is_some(),
        Tab::Views => agents.any(|agent| agent.may_offer(Feature::Views)),
        _ => !state.agents.is_empty(),
    }
}

fn switch_agent(action: Action, cx: &mut Context) {
    cx.state.current_agent = match action {
        Action::NextAgent => cx.state.agents.after(cx.state.current_agent),
        _ => cx.state.agents.before(cx.state.current_agent),
    };
}

struct Absent {
    tab: Tab,
    why: String,
}

impl Component for Absent {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[]
    }

    fn offers(&self, _: Action, _: &State) -> bool {
        false
    }

    fn on_action(&mut self, _: Action, _: &mut Context) {}

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let area = if self.tab == Tab::Eva {
            approvals::draw_banner(canvas, area, state)
        } else {
            area
        };
        let inner = canvas.panel(area, &Line::new(Role::Title, self.tab.title()), false);
        canvas.paragraph(inner, &[Line::muted(&self.why)]);
    }
}
