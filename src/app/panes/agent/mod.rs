//! The dashboard: one agent's manifest, status, open cases and newest events, at a glance.

mod view;

use ratatui::layout::Rect;

use super::switch_agent;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        state::{State, agents::AgentState},
        tab::Tab,
    },
    model::ids::AgentId,
    widgets::{Canvas, Motion, Scroll},
};

/// One of the tab's four panels.
#[derive(Clone, Copy, Default, PartialEq)]
enum Panel {
    #[default]
    Cases,
    Events,
    Manifest,
    Status,
}

impl Panel {
    fn next(self) -> Self {
        match self {
            Self::Cases => Self::Events,
            Self::Events => Self::Manifest,
            Self::Manifest => Self::Status,
            Self::Status => Self::Cases,
        }
    }
}

/// The dashboard of the agent in view.
#[derive(Default)]
pub struct AgentPane {
    focus: Panel,
    selected_case_id: Option<String>,
    /// The manifest and the status are shown as JSON.
    shows_raw: bool,
    manifest_scroll: Scroll,
    status_scroll: Scroll,
    cases_scroll: Scroll,
}

fn current_agent(state: &State) -> &AgentState {
    &state.agents[state.current_agent]
}

impl AgentPane {
    /// The row of the selected case, or the first row if that case has gone.
    fn selected_row(&self, agent: &AgentState) -> usize {
        let cases = agent.queue.cases();

        cases
            .iter()
            .position(|case| Some(&case.id) == self.selected_case_id.as_ref())
            .unwrap_or(0)
    }

    /// The id of the case in the selected row. `None` if the queue is empty.
    fn case_id_in_selected_row(&self, agent: &AgentState) -> Option<String> {
        let case = agent.queue.cases().get(self.selected_row(agent))?;

        Some(case.id.clone())
    }

    /// Forgets the selection and the scrolling, which belonged to the previous agent.
    fn reset_for_new_agent(&mut self) {
        *self = Self {
            focus: self.focus,
            shows_raw: self.shows_raw,
            ..Self::default()
        };
    }

    fn move_in_panel(&mut self, motion: Motion, agent: &AgentState) {
        match self.focus {
            Panel::Manifest => self.manifest_scroll.scroll_by(motion),
            Panel::Status => self.status_scroll.scroll_by(motion),
            Panel::Events => {}
            Panel::Cases => {
                let cases = agent.queue.cases();
                let old_row = self.selected_row(agent);
                let new_row = self
                    .cases_scroll
                    .move_selection(old_row, cases.len(), motion);

                self.selected_case_id = cases.get(new_row).map(|case| case.id.clone());
            }
        }
    }

    /// Goes to the tab that shows the focused panel's content in full.
    fn open_in_tab(&self, cx: &mut Context) {
        let agent = cx.state.current_agent;

        match self.focus {
            Panel::Cases => {
                if let Some(id) = self.case_id_in_selected_row(&cx.state.agents[agent]) {
                    cx.broadcast(Broadcast::TabShown(Tab::Cases));
                    cx.broadcast(Broadcast::ShowCase { agent, id });
                }
            }
            Panel::Events => {
                if cx.state.has_fleet() {
                    cx.choose_agent(agent);
                }
                cx.broadcast(Broadcast::TabShown(Tab::Events));
            }
            Panel::Manifest | Panel::Status => {}
        }
    }

    fn text_to_copy(&self, agent: &AgentState) -> Option<String> {
        match self.focus {
            Panel::Cases => self.case_id_in_selected_row(agent),
            Panel::Manifest => Some(format!("{:#}", agent.info.value.as_ref()?.json)),
            Panel::Status => Some(format!("{:#}", agent.status.value.as_ref()?)),
            Panel::Events => None,
        }
    }
}

impl Component for AgentPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Agent, KeyContext::List]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Open => match self.focus {
                Panel::Cases => !current_agent(state).queue.cases().is_empty(),
                Panel::Events => true,
                Panel::Manifest | Panel::Status => false,
            },
            Action::Move(_) | Action::Copy => self.focus != Panel::Events,
            Action::Filter | Action::Back => false,
            _ => true,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::NextAgent | Action::PreviousAgent => {
                switch_agent(action, cx);
                self.reset_for_new_agent();
            }
            Action::NextPane => self.focus = self.focus.next(),
            Action::ToggleRawJson => self.shows_raw = !self.shows_raw,
            Action::Move(motion) => self.move_in_panel(motion, current_agent(&cx.state)),
            Action::Open => self.open_in_tab(cx),
            Action::Copy => {
                if let Some(text) = self.text_to_copy(current_agent(&cx.state)) {
                    cx.copy(text);
                }
            }
            _ => {}
        }
    }

    fn misread_agent(&self, state: &State) -> Option<AgentId> {
        state.find_agent(|agent| agent.is_queue_misread() || agent.are_events_misread())
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_panels(canvas, area, state);
    }
}
