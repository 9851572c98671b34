//! One pane for each tab.

mod agent;
mod cases;
mod chat;
mod events;
mod hall;
mod sections;
mod settings;
mod views;
mod work;

use ratatui::layout::{Constraint, Layout, Rect};

use super::{
    keys::{Action, KeyContext},
    layer::Component,
    overlays::approvals,
    shared::Shared,
    tab::Tab,
};
use crate::{
    model::{agent::Feature, event::StreamState},
    widgets::{Canvas, Line, Role},
};

/// Narrower than this, panes stand one above the other.
const SIDE_BY_SIDE: u16 = 110;

pub fn all(shared: &Shared) -> Vec<Box<dyn Component>> {
    let (config, has_agents) = (&shared.config, !shared.agents.is_empty());
    let login = shared.keymap.key(KeyContext::Console, Action::Login);
    let eva = shared.keymap.key(KeyContext::Anywhere, Action::Tab(Tab::Eva));
    let pane = |tab: Tab| -> Box<dyn Component> {
        let absent = |why: &str| Box::new(Absent { tab, why: why.to_owned() });
        match tab {
            Tab::Hall if config.hall.is_some() => Box::new(hall::HallPane::default()),
            Tab::Hall => absent("No hall is configured. Add [hall] with its url to the config, or pass --hall-url."),
            Tab::Eva if config.eva.is_some() => Box::new(chat::ChatPane::new(shared)),
            Tab::Eva => absent("Eva is not configured. Add [eva] with its url to the config, or pass --eva-url."),
            _ if !has_agents && config.eva.is_some() => {
                absent(&format!("No agent is configured; {login} adds one. {eva} opens Eva."))
            }
            _ if !has_agents => {
                absent(&format!("No agent is configured. {login} adds one; `eva-console demo` shows sample agents."))
            }
            Tab::Cases => Box::new(cases::Cases::default()),
            Tab::Events => Box::new(events::Events::new(shared)),
            Tab::Settings => Box::new(settings::Settings::default()),
            Tab::Work => Box::new(work::Work::new(shared)),
            Tab::Views => Box::new(views::Views::default()),
            Tab::Agent => Box::new(agent::Dashboard::default()),
        }
    };
    Tab::ALL.map(pane).into()
}

/// False once it is known that the tab has nothing to show.
pub fn is_offered(tab: Tab, shared: &Shared) -> bool {
    let mut agents = shared.agents.iter();
    match tab {
        Tab::Cases => agents.any(|agent| !agent.queue.error.as_ref().is_some_and(|error| error.is_not_offered())),
        Tab::Events => agents.any(|agent| agent.stream != StreamState::NotOffered),
        Tab::Settings => agents.any(|agent| agent.may_offer(Feature::Settings)),
        Tab::Hall => shared.config.hall.is_some(),
        Tab::Eva => shared.config.eva.is_some() || shared.config.module.socket.is_some(),
        Tab::Views => agents.any(|agent| agent.may_offer(Feature::Views)),
        _ => !shared.agents.is_empty(),
    }
}

/// A list and its detail, the first taking `percent`.
pub fn two_panes(area: Rect, percent: u16) -> [Rect; 2] {
    let shares = [Constraint::Percentage(percent), Constraint::Fill(1)];
    if area.width >= SIDE_BY_SIDE { Layout::horizontal(shares) } else { Layout::vertical(shares) }.areas(area)
}

fn switch_agent(action: Action, shared: &mut Shared) {
    shared.current_agent = match action {
        Action::NextAgent => shared.agents.after(shared.current_agent),
        _ => shared.agents.before(shared.current_agent),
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

    fn offers(&self, _: Action, _: &Shared) -> bool {
        false
    }

    fn on_action(&mut self, _: Action, _: &mut Shared) {}

    fn draw(&self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let area = if self.tab == Tab::Eva { approvals::draw_banner(canvas, area, shared) } else { area };
        let inner = canvas.panel(area, &Line::new(Role::Title, self.tab.title()), false);
        canvas.paragraph(inner, &[Line::muted(&self.why)]);
    }
}
