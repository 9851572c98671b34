//! The command palette, in which the operator finds an action by typing words of its label.

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::narrowed_list::NarrowedList,
        context::Context,
        keys::{Action, KeyBinding, KeyContext},
        state::State,
    },
    model::ids::AgentId,
    widgets::{Canvas, Line, Motion, Role, TextField, dialog_width, table::Column},
};

const WIDTH: u16 = 96;
const HEIGHT: usize = 28;
const KEY_WIDTH: usize = 7;
/// What follows an agent's name in the text that is searched.
const AGENT_SEARCH_WORDS: &str = " go to";

/// What choosing an entry of the palette does.
enum PaletteCommand {
    /// Performs an action, as its key would.
    Perform(Action),
    GoToAgent(AgentId),
    /// Opens the prompt of a command that an agent offers.
    RunOnAgent {
        agent: AgentId,
        name: String,
    },
}

/// One row of the palette.
struct PaletteEntry {
    label: String,
    /// The text in which the typed words are looked for, in lower case.
    search_text: String,
    /// Empty for an agent's command, which has no key.
    key_name: String,
    command: PaletteCommand,
}

impl PaletteEntry {
    fn for_binding(binding: &KeyBinding) -> Self {
        Self {
            label: binding.label.to_owned(),
            search_text: format!("{} {}", binding.label, binding.hint).to_lowercase(),
            key_name: binding.keys[0].to_string(),
            command: PaletteCommand::Perform(binding.action),
        }
    }

    fn for_agent(agent: AgentId, name: &str) -> Self {
        Self {
            label: format!("Go to {name}"),
            search_text: format!("{name}{AGENT_SEARCH_WORDS}").to_lowercase(),
            key_name: String::new(),
            command: PaletteCommand::GoToAgent(agent),
        }
    }

    fn is_agent_named(&self, typed: &str) -> bool {
        self.search_text.strip_suffix(AGENT_SEARCH_WORDS) == Some(typed)
    }

    fn has_every_word(&self, typed: &str) -> bool {
        typed
            .split_whitespace()
            .all(|word| self.search_text.contains(word))
    }

    fn broadcast(&self) -> Broadcast {
        match &self.command {
            PaletteCommand::Perform(action) => Broadcast::Perform(*action),
            PaletteCommand::GoToAgent(agent) => Broadcast::GoToAgent(*agent),
            PaletteCommand::RunOnAgent { agent, name } => Broadcast::RunCommand {
                agent: *agent,
                name: name.clone(),
            },
        }
    }

    fn cells(&self) -> Vec<Line> {
        vec![
            Line::plain(&self.label),
            Line::new(Role::Key, &self.key_name),
        ]
    }
}

/// Lists the actions that were available when it was opened, and the agents' commands.
pub struct Palette {
    entries: Vec<PaletteEntry>,
    list: NarrowedList,
    is_closed: bool,
}

impl Palette {
    pub fn new(available: Vec<&KeyBinding>, state: &State) -> Self {
        let mut entries: Vec<PaletteEntry> = available
            .into_iter()
            .filter(|binding| !is_navigation(binding.action))
            .map(PaletteEntry::for_binding)
            .collect();
        if state.has_fleet() {
            let agents = state.agents.with_ids();
            entries.extend(agents.map(|(id, agent)| PaletteEntry::for_agent(id, agent.name())));
        }
        entries.extend(agent_commands(state));

        Self {
            entries,
            list: NarrowedList::default(),
            is_closed: false,
        }
    }

    /// The entries that have every typed word. Those that start with the typed text come first, so
    /// that `:q` quits. Only an agent's whole name goes before them.
    fn matches(&self) -> Vec<&PaletteEntry> {
        let typed = self.list.typed().to_lowercase();

        let mut matches: Vec<&PaletteEntry> = self
            .entries
            .iter()
            .filter(|entry| entry.has_every_word(&typed))
            .collect();
        matches.sort_by_key(|entry| !entry.search_text.starts_with(&typed));
        matches.sort_by_key(|entry| !entry.is_agent_named(&typed));

        matches
    }

    fn run_selected(&mut self, cx: &mut Context) {
        if let Some(entry) = self.matches().get(self.list.selected) {
            cx.broadcast(entry.broadcast());
            self.is_closed = true;
        }
    }
}

/// Whether the action only moves about the screen, and so is of no use in the palette.
fn is_navigation(action: Action) -> bool {
    matches!(
        action,
        Action::Move(_) | Action::Palette | Action::Interrupt | Action::Back
    )
}

/// An entry for each command of each agent that may be written to.
fn agent_commands(state: &State) -> Vec<PaletteEntry> {
    let mut entries = Vec::new();

    for (agent, agent_state) in state.agents.with_ids() {
        if agent_state.connection.read_only {
            continue;
        }

        for command in agent_state.commands() {
            let label = format!("Command for {}: {}", agent_state.name(), command.title);
            entries.push(PaletteEntry {
                search_text: format!("{label} {}", command.name).to_lowercase(),
                label,
                key_name: String::new(),
                command: PaletteCommand::RunOnAgent {
                    agent,
                    name: command.name,
                },
            });
        }
    }

    entries
}

impl Component for Palette {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Filter, KeyContext::Field]
    }

    fn offers(&self, _: Action, _: &State) -> bool {
        true
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Confirm => Some("run"),
            Action::Move(Motion::Down) => Some("next"),
            Action::OpenEditor => Some(""),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => self.list.move_selection(motion, self.matches().len()),
            Action::Confirm => self.run_selected(cx),
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.list.field)
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        self.list.on_field_changed();
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let inner = canvas.dialog(area, "Commands", dialog_width(area, WIDTH), HEIGHT);
        let list_area = self.list.draw_field(canvas, inner, ": ");

        let matches = self.matches();
        let columns = [Column::flexible(""), Column::fixed("", KEY_WIDTH)];
        let table = self.list.table(&columns, matches.len());
        table.draw(canvas, list_area, |row| matches[row].cells());

        if matches.is_empty() {
            canvas.paragraph(list_area, &[Line::muted("  No command matches")]);
        }
    }
}
