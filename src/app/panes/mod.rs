//! The eight tabs. Their numbers never shift: one that has nothing to show stays in place and says why.

mod agent;
mod cases;
mod chat;
mod events;
mod hall;
mod settings;

use ratatui::layout::{Constraint, Layout, Rect};

use super::{
    keys::{Action, Context},
    layer::Layer,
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

/// Narrower than this, panes stand one above the other.
const SIDE_BY_SIDE: u16 = 110;

pub fn all(shared: &Shared) -> Vec<Box<dyn Layer>> {
    let mut panes: Vec<Box<dyn Layer>> = vec![
        Box::new(agent::Dashboard::default()),
        Box::new(cases::Cases::default()),
        Box::new(events::Events::new(shared)),
        Box::new(settings::Settings::default()),
        match shared.config.hall {
            Some(_) => Box::new(hall::HallPane::default()),
            None => Box::new(Absent {
                name: TABS[HALL],
                why: "No hall is configured. Add [hall] with its url to the config, or pass --hall-url.",
            }),
        },
        match shared.config.eva {
            Some(_) => Box::new(chat::ChatPane::new(shared)),
            None => Box::new(Absent {
                name: TABS[EVA],
                why: "Eva is not configured. Add [eva] with its url to the config, or pass --eva-url.",
            }),
        },
    ];
    let unbuilt = |name| {
        Box::new(Absent { name, why: "This release of the console does not have this tab yet." }) as Box<dyn Layer>
    };
    panes.extend(TABS[panes.len()..].iter().copied().map(unbuilt));
    if shared.agents.is_empty() {
        for (pane, name) in panes.iter_mut().zip(TABS).take(SETTINGS + 1) {
            *pane = Box::new(Absent {
                name,
                why: "No agent is configured. L adds one; `eva-console demo` shows sample agents.",
            });
        }
    }
    panes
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
        EVA => shared.config.eva.is_some(),
        _ => tab == 0 && !shared.agents.is_empty(),
    }
}

/// A list and its detail, the first taking `percent`.
fn two_panes(area: Rect, percent: u16) -> [Rect; 2] {
    let shares = [Constraint::Percentage(percent), Constraint::Fill(1)];
    if area.width >= SIDE_BY_SIDE { Layout::horizontal(shares) } else { Layout::vertical(shares) }.areas(area)
}

fn switch_agent(action: Action, shared: &mut Shared) {
    let count = shared.agents.len();
    shared.current = (shared.current + if action == Action::NextAgent { 1 } else { count - 1 }) % count;
}

struct Absent {
    name: &'static str,
    why: &'static str,
}

impl Layer for Absent {
    fn contexts(&self) -> &'static [Context] {
        &[]
    }

    fn offers(&self, _: Action, _: &Shared) -> bool {
        false
    }

    fn act(&mut self, _: Action, _: &mut Shared) {}

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &Shared) {
        let inner = canvas.panel(area, &Line::new(Role::Title, self.name), false);
        canvas.paragraph(inner, &[Line::muted(self.why)]);
    }
}
