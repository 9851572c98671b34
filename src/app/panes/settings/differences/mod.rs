//! The dialog with a table of the fields in which the agents' settings differ.

mod view;

use ratatui::layout::Rect;
use serde_json::{Value, json};

use super::{agent_choice::AgentChoice, readings::Readings};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::list_detail::{ListDetail, ListResponse},
        context::Context,
        keys::{Action, KeyContext},
        state::{State, remote::Remote},
    },
    error::Result,
    json,
    model::{ids::AgentId, settings::LoadedSettings},
    widgets::{Canvas, Scroll, TextField},
    workflows::{
        TargetState,
        settings::{Difference, SharedEdits, compare},
    },
};

const CONTEXTS: &[KeyContext] = &[
    KeyContext::Differences,
    KeyContext::Dialog,
    KeyContext::List,
];

/// A row for each field that differs, and a column for each agent that has been read.
pub struct DifferencesDialog {
    readings: Readings,
    /// Every agent, in the order of the config.
    settings: Vec<(AgentId, Remote<LoadedSettings>)>,

    /// The agents that have a column.
    columns: Vec<AgentId>,
    /// The fields that the filter lets through.
    rows: Vec<Difference>,
    selected_row: usize,
    selected_agent: AgentId,

    list: ListDetail,
    column_scroll: Scroll,
    is_closed: bool,
}

impl DifferencesDialog {
    pub fn new(cx: &mut Context) -> Self {
        let agents = cx.state.agents.ids();

        Self {
            readings: Readings::start(cx),
            settings: agents.map(|agent| (agent, Remote::default())).collect(),
            columns: Vec::new(),
            rows: Vec::new(),
            selected_row: 0,
            selected_agent: cx.state.current_agent,
            list: ListDetail::default(),
            column_scroll: Scroll::default(),
            is_closed: false,
        }
    }

    /// The first column stands in while the selected agent has none.
    fn selected_column(&self) -> usize {
        let is_selected = |agent: &AgentId| *agent == self.selected_agent;

        self.columns.iter().position(is_selected).unwrap_or(0)
    }

    fn on_read(&mut self, agent: AgentId, result: Result<LoadedSettings>) {
        if let Some((_, settings)) = self.settings.get_mut(agent.position()) {
            // An older reading would be compared as if it were the present one.
            settings.value = None;
            settings.set(result);
        }

        self.compare_again();
    }

    /// The selection stays on its field, if that field still differs.
    fn compare_again(&mut self) {
        let selected_path = self.rows.get(self.selected_row).map(|row| row.path.clone());

        let (columns, loaded): (Vec<AgentId>, Vec<&LoadedSettings>) = self
            .settings
            .iter()
            .filter_map(|(agent, settings)| Some((*agent, settings.value.as_ref()?)))
            .unzip();
        self.columns = columns;
        self.rows = compare(&loaded);

        let query = &self.list.filter.query;
        self.rows.retain(|row| {
            let record = json!({"field": row.path.to_string(), "values": row.values});
            query.matches(&record.to_string(), &[])
        });

        // Until the operator moves, the selection stays at the top as more agents answer.
        let same_field = self
            .rows
            .iter()
            .position(|row| Some(&row.path) == selected_path.as_ref());
        self.selected_row = match same_field {
            Some(row) if self.selected_row > 0 => row,
            _ => self.selected_row.min(self.rows.len().saturating_sub(1)),
        };
    }

    fn move_column(&mut self, distance: isize) {
        let column = self.selected_column().checked_add_signed(distance);

        if let Some(agent) = column.and_then(|column| self.columns.get(column)) {
            self.selected_agent = *agent;
        }
    }

    fn selected_value(&self) -> Option<&Value> {
        let row = self.rows.get(self.selected_row)?;

        row.values.get(self.selected_column())?.as_ref()
    }

    /// Offers the value in the selected cell to the other agents.
    fn give_to_others(&self, cx: &mut Context) {
        let Some(row) = self.rows.get(self.selected_row) else {
            return;
        };
        if row.omits_secret {
            let path = &row.path;
            cx.info(format!(
                "{path} holds a secret, so it can only be changed in the form"
            ));
            return;
        }

        let edits = SharedEdits::of_field(row.path.clone(), self.selected_value().cloned());
        let choice = AgentChoice::new(edits, cx);
        cx.open(choice);
    }

    fn show_history(&mut self, cx: &mut Context) {
        if let Some(&agent) = self.columns.get(self.selected_column()) {
            cx.broadcast(Broadcast::ShowSettingsHistory {
                agent,
                version: None,
            });
            self.is_closed = true;
        }
    }

    fn on_list_action(&mut self, action: Action) {
        match self.list.on_action(action) {
            ListResponse::MoveSelection(motion) => {
                self.selected_row = self.list.step(self.selected_row, self.rows.len(), motion);
                self.list.detail_scroll.reset();
            }
            ListResponse::FilterChanged => self.compare_again(),
            ListResponse::Ignored if action == Action::Back => self.is_closed = true,
            ListResponse::Ignored | ListResponse::Handled => {}
        }
    }
}

impl Component for DifferencesDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.list.key_contexts(CONTEXTS)
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::Filter | Action::Confirm | Action::NextPane | Action::Refresh => true,
            Action::Move(_)
            | Action::MoveColumn(_)
            | Action::SaveOnMany
            | Action::History
            | Action::Copy => !self.rows.is_empty(),
            _ => false,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::MoveColumn(distance) => self.move_column(distance),
            Action::SaveOnMany => self.give_to_others(cx),
            Action::Refresh => self.readings = Readings::start(cx),
            Action::History => self.show_history(cx),
            Action::Copy => match self.selected_value() {
                Some(value) => cx.copy(json::plain_text(value)),
                None => cx.info("There is nothing here to copy"),
            },
            _ => self.on_list_action(action),
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.list.field()
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        if self.list.on_field_changed() {
            self.compare_again();
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) {
        if let Some((agent, result)) = self.readings.resolve(broadcast) {
            self.on_read(agent, result);
        }

        if let Broadcast::WriteFinished(write, result) = broadcast
            && let Some(agent) = write.connection.agent()
            && let Some(Ok(TargetState::Settings(saved))) = &result.target_state
        {
            self.on_read(agent, Ok(saved.clone()));
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_dialog(canvas, area, state);
    }
}
