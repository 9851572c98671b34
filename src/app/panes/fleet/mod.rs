//! The first tab. With several agents it is a table of the fleet, from which one agent's dashboard
//! opens. With one agent it is only that dashboard.

mod row;
mod summary;
mod view;

use ratatui::layout::Rect;

use self::row::FleetRow;
use super::agent::AgentPane;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::list_detail::{ListDetail, ListResponse},
        context::Context,
        keys::{Action, KeyContext},
        state::State,
        tab::Tab,
    },
    model::ids::AgentId,
    widgets::{Canvas, Motion, TextField},
    workflows::filter::FieldCheck,
};

/// The pane of the first tab.
pub struct FleetPane {
    /// The table's filter and scrolling. Its selection is the console's agent in view.
    list: ListDetail,
    /// `None` while the table is shown.
    dashboard: Option<AgentPane>,
}

impl FleetPane {
    pub fn new(state: &State) -> Self {
        Self {
            list: ListDetail::default(),
            dashboard: (!state.has_fleet()).then(AgentPane::default),
        }
    }

    /// The agents that pass the filter, worst first.
    fn rows<'a>(&self, state: &'a State) -> Vec<FleetRow<'a>> {
        let mut rows = row::worst_first(state);

        let query = &self.list.filter.query;
        if !query.is_empty() {
            rows.retain(|row| row.with_record(|record| query.matches_record(record)));
        }

        rows
    }

    fn complete_filter(&mut self, cx: &mut Context) {
        let has_changed = self.list.filter.complete(|completer| {
            for row in row::worst_first(&cx.state) {
                row.with_record(|record| completer.observe(record));
            }
        });

        if has_changed {
            self.on_filter_changed(cx);
        }
    }

    /// Points out the fields that no agent has, and keeps the selection on a row that is shown.
    fn on_filter_changed(&mut self, cx: &mut Context) {
        let filter = &mut self.list.filter;

        let mut check = FieldCheck::new(&filter.query);
        for row in row::worst_first(&cx.state) {
            row.with_record(|record| check.observe(&filter.query, record));
        }
        filter.warnings = check.warnings("agent");

        self.follow_selection(cx);
    }

    fn selected_agent(&self, state: &State) -> Option<AgentId> {
        let rows = self.rows(state);

        rows.get(selected_index(&rows, state)).map(|row| row.id)
    }

    fn move_selection(&self, motion: Motion, cx: &mut Context) {
        let rows = self.rows(&cx.state);
        let index = selected_index(&rows, &cx.state);
        let index = self.list.step(index, rows.len(), motion);

        if let Some(agent) = rows.get(index).map(|row| row.id) {
            cx.state.follow_agent(agent);
        }
    }

    /// The selected agent may be the only one that the filter leaves, and so must be put in view.
    fn follow_selection(&self, cx: &mut Context) {
        if let Some(agent) = self.selected_agent(&cx.state) {
            cx.state.follow_agent(agent);
        }
    }

    fn on_table_action(&mut self, action: Action, cx: &mut Context) {
        let selected = self.selected_agent(&cx.state);

        match (action, selected) {
            (Action::Open, Some(agent)) => {
                cx.choose_agent(agent);
                self.dashboard = Some(AgentPane::default());
            }
            (Action::Copy, Some(agent)) => cx.copy(cx.state.agents[agent].name().to_owned()),
            (Action::Complete, _) => self.complete_filter(cx),
            (Action::NextAgent, _) => self.move_selection(Motion::Down, cx),
            (Action::PreviousAgent, _) => self.move_selection(Motion::Up, cx),
            (Action::Move(_) | Action::Filter | Action::Confirm | Action::Back, _) => {
                match self.list.on_action(action) {
                    ListResponse::MoveSelection(motion) => self.move_selection(motion, cx),
                    ListResponse::FilterChanged => self.on_filter_changed(cx),
                    ListResponse::Handled | ListResponse::Ignored => {}
                }
            }
            _ => {}
        }
    }
}

/// The row of the agent in view. Until the operator has picked one, the worst is selected.
fn selected_index(rows: &[FleetRow], state: &State) -> usize {
    let is_picked = |row: &FleetRow| Some(row.id) == state.picked_agent();

    rows.iter().position(is_picked).unwrap_or(0)
}

impl Component for FleetPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match &self.dashboard {
            Some(dashboard) => dashboard.key_contexts(),
            None => self
                .list
                .key_contexts(&[KeyContext::Fleet, KeyContext::List]),
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match (&self.dashboard, action) {
            (Some(_), Action::Back) => state.has_fleet(),
            (Some(dashboard), _) => dashboard.offers(action, state),
            (None, Action::Open | Action::Copy) => self.selected_agent(state).is_some(),
            (None, Action::Back) => self.list.filter.is_in_use(),
            (None, Action::NextPane) => false,
            (None, _) => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match (&self.dashboard, action) {
            (Some(_), Action::Back) => Some("fleet"),
            (None, Action::NextAgent) => Some(""),
            (None, Action::Complete) => Some("complete"),
            (None, Action::AddAgent) => Some("add agent"),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match &mut self.dashboard {
            Some(_) if action == Action::Back && cx.state.has_fleet() => {
                self.dashboard = None;
                cx.broadcast(Broadcast::AgentChosen(None));
            }
            Some(dashboard) => dashboard.on_action(action, cx),
            None => self.on_table_action(action, cx),
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.list.field()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if self.list.on_field_changed() {
            self.on_filter_changed(cx);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match broadcast {
            Broadcast::GoToAgent(_) => self.dashboard = Some(AgentPane::default()),
            Broadcast::AgentAdded => *self = Self::new(&cx.state),
            // The filter must not hide an agent that was picked on another tab.
            Broadcast::TabShown(Tab::Agent)
                if cx.state.picked_agent() != self.selected_agent(&cx.state) =>
            {
                self.list = ListDetail::default();
            }
            _ => {}
        }
    }

    fn misread_agent(&self, state: &State) -> Option<AgentId> {
        self.dashboard.as_ref()?.misread_agent(state)
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        match &self.dashboard {
            Some(dashboard) => dashboard.draw(canvas, area, state),
            None => self.draw_fleet(canvas, area, state),
        }
    }
}
