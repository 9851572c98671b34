//! The command palette: what is possible now, found by typing.

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyBinding, KeyContext},
        state::State,
    },
    model::ids::AgentId,
    widgets::{
        Canvas, Line, Role, Scroll, TextField, dialog_width, split_top,
        table::{Column, Table},
    },
};

struct Entry {
    label: String,
    /// What it is found by, in lower case.
    words: String,
    key: String,
    choice: Choice,
}

enum Choice {
    Action(Action),
    Command { agent: AgentId, name: String },
}

pub struct Palette {
    entries: Vec<Entry>,
    field: TextField,
    selected: usize,
    scroll: Scroll,
    closed: bool,
}

impl Palette {
    pub fn new(mut possible: Vec<&KeyBinding>, state: &State) -> Self {
        possible.retain(|binding| {
            !matches!(
                binding.action,
                Action::Move(_) | Action::Palette | Action::Interrupt | Action::Back
            )
        });
        let entry = |binding: &KeyBinding| Entry {
            label: binding.label.to_owned(),
            words: format!("{} {}", binding.label, binding.hint).to_lowercase(),
            key: binding.keys[0].to_string(),
            choice: Choice::Action(binding.action),
        };
        let mut entries: Vec<_> = possible.into_iter().map(entry).collect();
        for (agent, agent_state) in state
            .agents
            .with_ids()
            .filter(|(_, agent_state)| !agent_state.connection.read_only)
        {
            entries.extend(agent_state.commands().into_iter().map(|offer| {
                let label = format!("Command for {}: {}", agent_state.name(), offer.title);
                Entry {
                    words: format!("{label} {}", offer.name).to_lowercase(),
                    label,
                    key: String::new(),
                    choice: Choice::Command {
                        agent,
                        name: offer.name,
                    },
                }
            }));
        }
        Self {
            entries,
            field: TextField::line(""),
            selected: 0,
            scroll: Scroll::default(),
            closed: false,
        }
    }

    /// Labels that start with what was typed come first, so that `:q` quits.
    fn matches(&self) -> Vec<&Entry> {
        let typed = self.field.text().trim().to_lowercase();
        let mut found: Vec<_> = self
            .entries
            .iter()
            .filter(|entry| {
                typed
                    .split_whitespace()
                    .all(|word| entry.words.contains(word))
            })
            .collect();
        found.sort_by_key(|entry| !entry.words.starts_with(&typed));
        found
    }
}

impl Component for Palette {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Filter, KeyContext::Field]
    }

    fn offers(&self, _: Action, _: &State) -> bool {
        true
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Confirm).then_some("run")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let matches = self.matches();
        match action {
            Action::Move(motion) => {
                self.selected = self.scroll.step(self.selected, matches.len(), motion)
            }
            Action::Confirm if let Some(entry) = matches.get(self.selected) => {
                cx.broadcast(match &entry.choice {
                    Choice::Action(action) => Broadcast::Perform(*action),
                    Choice::Command { agent, name } => Broadcast::RunCommand {
                        agent: *agent,
                        name: name.clone(),
                    },
                });
                self.closed = true;
            }
            Action::Back => self.closed = true,
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.field)
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        self.selected = 0;
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let matches = self.matches();
        let inner = canvas.dialog(area, "Commands", dialog_width(area, 66), 16);
        let (field, list) = split_top(inner, 1);
        let columns = [Column::flexible(""), Column::fixed("", 7)];
        let table = Table {
            columns: &columns,
            length: matches.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, list, |row| {
            vec![
                Line::plain(&matches[row].label),
                Line::new(Role::Key, &matches[row].key),
            ]
        });
        canvas.paragraph(
            list,
            &Vec::from_iter(
                matches
                    .is_empty()
                    .then(|| Line::muted("  No command matches")),
            ),
        );
        self.field
            .draw_labelled(canvas, field, &Line::new(Role::Key, ": "), true);
    }
}
