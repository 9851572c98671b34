//! The Commands section: the commands that an agent announces, beside the operations that they
//! have started.

use ratatui::layout::Rect;
use serde_json::Value;

use crate::{
    app::{
        chrome,
        components::list_detail,
        context::Context,
        dialogs::run_action::ActionToRun,
        keys::Action,
        state::{State, agents::AgentState},
    },
    error::{Error, Result},
    model::{ids::AgentId, view::OfferedAction},
    store::operations::TrackedOperation,
    time,
    widgets::{
        Canvas, Line, Motion, Role, Scroll, document, split_top,
        table::{Column, Table},
    },
};

/// The commands' share of the room.
const COMMANDS_PERCENT: u16 = 40;
/// Their share while there is no operation to show.
const COMMANDS_PERCENT_WHEN_IDLE: u16 = 75;
const MAX_NAME_WIDTH: usize = 24;
const MAX_STATUS_WIDTH: usize = 16;
const AGE_WIDTH: usize = 3;
const MAX_TARGET_WIDTH: usize = 28;

/// The selection in one agent's commands and operations.
///
/// Both lists change in the background, so a selection is held by name or id and not by row.
pub struct CommandsSection {
    agent: AgentId,
    /// The name of the selected command.
    selected_command: Option<String>,
    /// The id of the write that started the selected operation.
    selected_operation: Option<i64>,
    are_operations_focused: bool,
    commands_scroll: Scroll,
    operations_scroll: Scroll,
}

/// Opens a command's form or prompt, or says why it cannot be run.
pub fn start(agent: AgentId, name: &str, cx: &mut Context) {
    let started = find_command(agent, name, &cx.state).and_then(|command| command.start(cx));

    if let Err(error) = started {
        cx.error(&error);
    }
}

/// Looks a command up by its name, because the agent's manifest may have changed since the
/// command was shown.
fn find_command(agent: AgentId, name: &str, state: &State) -> Result<ActionToRun> {
    let agent_state = &state.agents[agent];

    if let Some(info) = &agent_state.info.value
        && let Some(command) = info.commands.iter().find(|command| command.name == name)
    {
        return Ok(ActionToRun {
            agent,
            instance_id: info.instance_id.clone(),
            action: command.clone(),
            record: None,
        });
    }

    let agent_name = agent_state.name();
    Err(Error::failed(format!(
        "{agent_name} no longer offers {name}"
    )))
}

impl CommandsSection {
    pub fn new(agent: AgentId) -> Self {
        Self {
            agent,
            selected_command: None,
            selected_operation: None,
            are_operations_focused: false,
            commands_scroll: Scroll::default(),
            operations_scroll: Scroll::default(),
        }
    }

    pub fn offers(&self, action: Action, state: &State) -> bool {
        let agent = &state.agents[self.agent];

        match action {
            Action::RunCommand => {
                let has_commands = !agent.commands().is_empty();
                has_commands && !self.are_operations_focused && !agent.connection.read_only
            }
            Action::Move(_) | Action::NextPane => true,
            _ => false,
        }
    }

    pub fn on_action(&mut self, action: Action, cx: &mut Context) {
        let agent = &cx.state.agents[self.agent];

        match action {
            Action::NextPane => self.are_operations_focused = !self.are_operations_focused,
            Action::Move(motion) if self.are_operations_focused => {
                self.move_in_operations(motion, operations_of(agent));
            }
            Action::Move(motion) => self.move_in_commands(motion, &agent.commands()),
            Action::RunCommand if !self.are_operations_focused => self.run_selected(cx),
            _ => {}
        }
    }

    fn command_row(&self, commands: &[OfferedAction]) -> usize {
        commands
            .iter()
            .position(|command| Some(&command.name) == self.selected_command.as_ref())
            .unwrap_or(0)
    }

    fn operation_row(&self, operations: &[TrackedOperation]) -> usize {
        operations
            .iter()
            .position(|operation| Some(operation.write_id) == self.selected_operation)
            .unwrap_or(0)
    }

    fn move_in_commands(&mut self, motion: Motion, commands: &[OfferedAction]) {
        let old_row = self.command_row(commands);
        let new_row = self
            .commands_scroll
            .move_selection(old_row, commands.len(), motion);

        self.selected_command = commands.get(new_row).map(|command| command.name.clone());
    }

    fn move_in_operations(&mut self, motion: Motion, operations: &[TrackedOperation]) {
        let old_row = self.operation_row(operations);
        let new_row = self
            .operations_scroll
            .move_selection(old_row, operations.len(), motion);

        self.selected_operation = operations.get(new_row).map(|operation| operation.write_id);
    }

    fn run_selected(&self, cx: &mut Context) {
        let commands = cx.state.agents[self.agent].commands();

        if let Some(command) = commands.get(self.command_row(&commands)) {
            start(self.agent, &command.name, cx);
        }
    }
}

// Drawing.
impl CommandsSection {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = &state.agents[self.agent];
        let percent = if operations_of(agent).is_empty() {
            COMMANDS_PERCENT_WHEN_IDLE
        } else {
            COMMANDS_PERCENT
        };
        let [commands_area, operations_area] = list_detail::split(area, percent);

        self.draw_commands(canvas, commands_area, &agent.commands());
        self.draw_operations(canvas, operations_area, state);
    }

    fn draw_commands(&self, canvas: &mut Canvas, area: Rect, commands: &[OfferedAction]) {
        let is_focused = !self.are_operations_focused;
        let inner = canvas.panel(area, &Line::new(Role::Title, "Commands"), is_focused);

        let names = commands.iter().map(|command| &command.name);
        let table = Table {
            columns: &[
                Column::fitting("", names, MAX_NAME_WIDTH),
                Column::flexible(""),
            ],
            length: commands.len(),
            selected: Some(self.command_row(commands)),
            focused: is_focused,
            scroll: &self.commands_scroll,
        };
        table.draw(canvas, inner, |row| command_cells(&commands[row]));

        if commands.is_empty() {
            canvas.paragraph(inner, &[Line::muted("This agent announces no commands")]);
        }
    }

    fn draw_operations(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let remote_operations = &state.agents[self.agent].operations;
        let title = chrome::panel_title("Operations started from here", remote_operations);
        let inner = canvas.panel(area, &title, self.are_operations_focused);
        let inner = canvas.paragraph(inner, &chrome::loading_or_error(remote_operations));

        let Some(operations) = &remote_operations.value else {
            return;
        };
        let Some(selected) = operations.get(self.operation_row(operations)) else {
            canvas.paragraph(inner, &[Line::muted("None yet")]);
            return;
        };

        let half_height = usize::from(inner.height).div_ceil(2);
        let (table_area, below_table) = split_top(inner, operations.len().min(half_height));
        self.draw_operation_table(canvas, table_area, operations, state);

        let (_blank_row, detail_area) = split_top(below_table, 1);
        canvas.paragraph(detail_area, &detail_lines(selected));
    }

    fn draw_operation_table(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        operations: &[TrackedOperation],
        state: &State,
    ) {
        let statuses = operations
            .iter()
            .map(|operation| status_line(operation).text());
        let targets = operations
            .iter()
            .map(|operation| operation.target.to_string());

        let table = Table {
            columns: &[
                Column::fitting("", statuses, MAX_STATUS_WIDTH),
                Column::fixed("", AGE_WIDTH),
                Column::fitting("", targets, MAX_TARGET_WIDTH),
                Column::flexible(""),
            ],
            length: operations.len(),
            selected: Some(self.operation_row(operations)),
            focused: self.are_operations_focused,
            scroll: &self.operations_scroll,
        };
        table.draw(canvas, area, |row| {
            let operation = &operations[row];
            vec![
                status_line(operation),
                Line::muted(time::age(operation.started, state.now)),
                Line::plain(operation.target.to_string()),
                Line::muted(&operation.reason),
            ]
        });
    }
}

fn operations_of(agent: &AgentState) -> &[TrackedOperation] {
    agent.operations.value.as_deref().unwrap_or_default()
}

/// The command's name and its title. An ellipsis shows that a form opens before the prompt.
fn command_cells(command: &OfferedAction) -> Vec<Line> {
    let mut description = Line::default();
    if command.title != command.name {
        description = description.and(Role::Muted, &command.title);
    }
    if command.schema.is_some() {
        description = description.and(Role::Muted, "…");
    }

    vec![Line::plain(&command.name), description]
}

fn status_line(operation: &TrackedOperation) -> Line {
    match operation.has_succeeded {
        Some(true) => Line::new(Role::Good, format!("✓ {}", operation.status)),
        Some(false) => Line::new(Role::Error, format!("✕ {}", operation.status)),
        None => Line::new(Role::Warning, format!("… {}", operation.status)),
    }
}

/// The agent's latest reply about the operation, if there has been one.
fn detail_lines(operation: &TrackedOperation) -> Vec<Line> {
    match serde_json::from_str(&operation.detail) {
        Ok(Value::Null) | Err(_) => Vec::new(),
        Ok(detail) => document::fields(&detail),
    }
}
