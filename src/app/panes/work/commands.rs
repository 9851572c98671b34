//! The manifest's commands, beside the operations that they have started.

use ratatui::layout::Rect;

use crate::{
    app::{
        components::list_detail,
        context::Context,
        dialogs::offer::Press,
        keys::Action,
        state::{State, agents::AgentState},
    },
    error::{Error, Result},
    model::{ids::AgentId, view::OfferedAction},
    store::operations::TrackedOperation,
    time,
    widgets::{
        Canvas, Line, Role, Scroll, document, split_top,
        table::{Column, Table},
    },
};

#[derive(Default)]
pub struct Commands {
    command: Option<String>,
    operation: Option<i64>,
    in_operations: bool,
    commands_scroll: Scroll,
    operations_scroll: Scroll,
}

/// By name, since the manifest may have changed since it was offered.
pub fn start(agent: AgentId, name: &str, cx: &mut Context) -> Result<()> {
    let state = &cx.state.agents[agent];
    let offer = state
        .commands()
        .into_iter()
        .find(|offer| offer.name == name)
        .ok_or_else(|| Error::failed(format!("{} no longer offers {name}", state.name())))?;
    let instance_id = state
        .info
        .value
        .as_ref()
        .map(|manifest| manifest.instance_id.clone())
        .unwrap_or_default();
    Press {
        agent,
        instance_id,
        offer,
        on: None,
    }
    .start(cx)
}

pub fn operation_state(operation: &TrackedOperation) -> Line {
    match operation.has_succeeded {
        Some(true) => Line::new(Role::Good, format!("✓ {}", operation.status)),
        Some(false) => Line::new(Role::Error, format!("✕ {}", operation.status)),
        None => Line::new(Role::Warning, format!("… {}", operation.status)),
    }
}

impl Commands {
    fn places(&self, offers: &[OfferedAction], agent: &AgentState) -> (usize, usize) {
        let command = offers
            .iter()
            .position(|offer| Some(&offer.name) == self.command.as_ref());
        let operation = agent
            .operations
            .value
            .iter()
            .flatten()
            .position(|operation| Some(operation.write) == self.operation);
        (command.unwrap_or(0), operation.unwrap_or(0))
    }

    pub fn offers(&self, action: Action, agent: &AgentState) -> bool {
        match action {
            Action::RunCommand => {
                !self.in_operations && !agent.commands().is_empty() && !agent.connection.read_only
            }
            other => matches!(other, Action::Move(_) | Action::NextPane),
        }
    }

    pub fn act(&mut self, action: Action, cx: &mut Context) {
        let agent = &cx.state.agents[cx.state.current_agent];
        let (offers, operations) = (
            agent.commands(),
            agent.operations.value.as_deref().unwrap_or_default(),
        );
        let (command, operation) = self.places(&offers, agent);
        match (action, self.in_operations) {
            (Action::NextPane, _) => self.in_operations = !self.in_operations,
            (Action::Move(motion), true) => {
                self.operation = operations
                    .get(
                        self.operations_scroll
                            .step(operation, operations.len(), motion),
                    )
                    .map(|one| one.write)
            }
            (Action::Move(motion), false) => {
                self.command = offers
                    .get(self.commands_scroll.step(command, offers.len(), motion))
                    .map(|offer| offer.name.clone())
            }
            (Action::RunCommand, false) if let Some(offer) = offers.get(command) => {
                start(cx.state.current_agent, &offer.name, cx)
                    .unwrap_or_else(|error| cx.error(&error))
            }
            _ => {}
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = &state.agents[state.current_agent];
        let (offers, operations) = (
            agent.commands(),
            agent.operations.value.as_deref().unwrap_or_default(),
        );
        let ([left, right], (command, operation)) =
            (list_detail::split(area, 35), self.places(&offers, agent));
        let inner = canvas.panel(
            left,
            &Line::new(Role::Title, "Commands"),
            !self.in_operations,
        );
        let columns = [
            Column::fitting("", offers.iter().map(|offer| &offer.name), 24),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
            length: offers.len(),
            selected: Some(command),
            focused: !self.in_operations,
            scroll: &self.commands_scroll,
        };
        table.draw(canvas, inner, |row| {
            let OfferedAction {
                name,
                title,
                schema,
            } = &offers[row];
            vec![
                Line::plain(name),
                Line::muted(if title == name { "" } else { title })
                    .and(Role::Muted, if schema.is_some() { "…" } else { "" }),
            ]
        });
        canvas.paragraph(
            inner,
            &Vec::from_iter(
                offers
                    .is_empty()
                    .then(|| Line::muted("This agent announces no commands")),
            ),
        );

        let inner = canvas.panel(
            right,
            &crate::app::chrome::title("Operations started from here", &agent.operations),
            self.in_operations,
        );
        let inner = canvas.paragraph(inner, &crate::app::chrome::state_lines(&agent.operations));
        let Some(selected) = operations.get(operation) else {
            canvas.paragraph(
                inner,
                &Vec::from_iter(
                    agent
                        .operations
                        .value
                        .as_ref()
                        .map(|_| Line::muted("None yet")),
                ),
            );
            return;
        };
        let (list, detail) = split_top(
            inner,
            operations.len().min(usize::from(inner.height).div_ceil(2)),
        );
        let columns = [
            Column::fitting(
                "",
                operations.iter().map(|one| operation_state(one).text()),
                16,
            ),
            Column::fixed("", 3),
            Column::fitting("", operations.iter().map(|one| one.target.to_string()), 28),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
            length: operations.len(),
            selected: Some(operation),
            focused: self.in_operations,
            scroll: &self.operations_scroll,
        };
        table.draw(canvas, list, |row| {
            let one = &operations[row];
            vec![
                operation_state(one),
                Line::muted(time::age(one.started, state.now)),
                Line::plain(one.target.to_string()),
                Line::muted(&one.reason),
            ]
        });
        let said = serde_json::from_str::<serde_json::Value>(&selected.detail)
            .ok()
            .filter(|said| !said.is_null());
        canvas.paragraph(
            split_top(detail, 1).1,
            &said.iter().flat_map(document::fields).collect::<Vec<_>>(),
        );
    }
}
