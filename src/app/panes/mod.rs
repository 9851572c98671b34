//! The eight tabs. Their numbers never shift: one that has nothing to show stays in place and says why.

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
    keys::{Action, Context},
    layer::Layer,
    overlays::approvals,
    shared::Shared,
};
use crate::{
    widgets::{Canvas, Line, Role},
    workflows::tail::Link,
};

pub const TABS: [&str; 8] = ["Agent", "Cases", "Events", "Settings", "Hall", "Eva", "Work", "Views"];
pub const CASES: usize = 1;
pub const EVENTS: usize = 2;
pub const SETTINGS: usize = 3;
pub const HALL: usize = 4;
pub const EVA: usize = 5;
pub const WORK: usize = 6;
pub const VIEWS: usize = 7;

/// Narrower than this, panes stand one above the other.
const SIDE_BY_SIDE: u16 = 110;

pub fn all(shared: &Shared) -> Vec<Box<dyn Layer>> {
    let (config, has_agents) = (&shared.config, !shared.agents.is_empty());
    let login = shared.keymap.key(Context::Console, Action::Login);
    let eva = shared.keymap.key(Context::Anywhere, Action::Tab(EVA));
    let pane = |tab: usize| -> Box<dyn Layer> {
        let absent = |why: &str| Box::new(Absent { name: TABS[tab], why: why.to_owned() });
        match tab {
            HALL if config.hall.is_some() => Box::new(hall::HallPane::default()),
            HALL => absent("No hall is configured. Add [hall] with its url to the config, or pass --hall-url."),
            EVA if config.eva.is_some() => Box::new(chat::ChatPane::new(shared)),
            EVA => absent("Eva is not configured. Add [eva] with its url to the config, or pass --eva-url."),
            _ if !has_agents && config.eva.is_some() => {
                absent(&format!("No agent is configured; {login} adds one. {eva} opens Eva."))
            }
            _ if !has_agents => {
                absent(&format!("No agent is configured. {login} adds one; `eva-console demo` shows sample agents."))
            }
            CASES => Box::new(cases::Cases::default()),
            EVENTS => Box::new(events::Events::new(shared)),
            SETTINGS => Box::new(settings::Settings::default()),
            WORK => Box::new(work::Work::new(shared)),
            VIEWS => Box::new(views::Views::default()),
            _ => Box::new(agent::Dashboard::default()),
        }
    };
    (0..TABS.len()).map(pane).collect()
}

/// False once it is known that the tab has nothing to show.
pub fn is_offered(tab: usize, shared: &Shared) -> bool {
    let mut agents = shared.agents.iter();
    match tab {
        CASES => agents.any(|agent| !agent.queue.error.as_ref().is_some_and(|error| error.is_not_offered())),
        EVENTS => agents.any(|agent| agent.link != Link::NotOffered),
        SETTINGS => {
            agents.any(|agent| agent.manifest.value.as_ref().is_none_or(|manifest| manifest.offers("settings")))
        }
        HALL => shared.config.hall.is_some(),
        EVA => shared.config.eva.is_some() || shared.config.module.socket.is_some(),
        VIEWS => agents.any(|agent| agent.manifest.value.as_ref().is_none_or(|manifest| manifest.has_views())),
        _ => !shared.agents.is_empty(),
    }
}

/// A list and its detail, the first taking `percent`.
pub fn two_panes(area: Rect, percent: u16) -> [Rect; 2] {
    let shares = [Constraint::Percentage(percent), Constraint::Fill(1)];
    if area.width >= SIDE_BY_SIDE { Layout::horizontal(shares) } else { Layout::vertical(shares) }.areas(area)
}

fn switch_agent(action: Action, shared: &mut Shared) {
    let count = shared.agents.len();
    shared.current = (shared.current + if action == Action::NextAgent { 1 } else { count - 1 }) % count;
}

struct Absent {
    name: &'static str,
    why: String,
}

impl Layer for Absent {
    fn contexts(&self) -> &'static [Context] {
        &[]
    }

    fn offers(&self, _: Action, _: &Shared) -> bool {
        false
    }

    fn act(&mut self, _: Action, _: &mut Shared) {}

    fn draw(&self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let area = if self.name == TABS[EVA] { approvals::draw_banner(canvas, area, shared) } else { area };
        let inner = canvas.panel(area, &Line::new(Role::Title, self.name), false);
        canvas.paragraph(inner, &[Line::muted(&self.why)]);
    }
}
