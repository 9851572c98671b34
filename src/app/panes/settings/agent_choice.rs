//! The dialog in which the operator ticks the agents that get a change. It shows what the change
//! would do on each, and leads to the write prompt.

use ratatui::layout::Rect;

use super::{
    current_settings,
    readings::Readings,
    save_many::{Member, SaveOnMany, Status},
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        dialogs::write_prompt::WritePrompt,
        keys::{Action, KeyContext},
        state::State,
    },
    error::Result,
    json::Path,
    model::{ids::AgentId, settings::LoadedSettings},
    text,
    widgets::{
        Canvas, Line, Scroll, dialog_width,
        table::{Column, Table},
    },
    workflows::settings::{PreparedChange, SharedEdits},
};

const DIALOG_WIDTH: u16 = 132;
const MAX_NAME_WIDTH: usize = 24;
const TICK_WIDTH: usize = 3;

/// Every agent, with what the edits would do to it.
pub struct AgentChoice {
    edits: SharedEdits,
    readings: Readings,
    rows: Vec<AgentRow>,
    selected: usize,
    scroll: Scroll,
    is_closed: bool,
}

/// One agent in the list.
struct AgentRow {
    member: Member,
    is_ticked: bool,
}

/// Offers the edits in the form in view to all the agents. They must have passed the review.
pub fn open_for_form(cx: &mut Context) {
    let Some(open) = current_settings(&cx.state) else {
        return;
    };
    let Ok(Some(change)) = PreparedChange::of(&open.form, &open.as_loaded()) else {
        return;
    };

    let edits = SharedEdits::of_form(&open.form);
    let choice = AgentChoice::new(edits, cx).with_form_of(cx.state.current_agent, change);
    cx.open(choice);
}

impl AgentChoice {
    /// Opens with no agent ticked.
    pub fn new(edits: SharedEdits, cx: &mut Context) -> Self {
        let rows = cx.state.agents.ids().map(|agent| AgentRow {
            member: Member::unread(agent),
            is_ticked: false,
        });

        Self {
            edits,
            readings: Readings::start(cx),
            rows: rows.collect(),
            selected: 0,
            scroll: Scroll::default(),
            is_closed: false,
        }
    }

    /// Ticks the agent in whose form the edits were made. It gets them as the form has them.
    fn with_form_of(mut self, agent: AgentId, change: PreparedChange) -> Self {
        if let Some(row) = self.rows.get_mut(agent.position()) {
            row.member.status = Status::Ready(Box::new(change));
            row.member.is_from_form = true;
            row.is_ticked = true;
        }

        self
    }

    fn on_read(&mut self, agent: AgentId, result: Result<LoadedSettings>) {
        let Some(row) = self.rows.get_mut(agent.position()) else {
            return;
        };
        if row.member.is_from_form {
            return;
        }

        row.member.status = match result.and_then(|loaded| self.edits.prepare_for(&loaded)) {
            Ok(Some(change)) => Status::Ready(Box::new(change)),
            Ok(None) => Status::Unchanged,
            Err(error) => Status::Skipped(error.message),
        };
    }

    fn toggle_all(&mut self) {
        let are_all_ticked = self.rows.iter().all(|row| row.is_ticked);

        for row in &mut self.rows {
            row.is_ticked = !are_all_ticked;
        }
    }

    fn open_prompt(&mut self, cx: &mut Context) {
        let ticked = self.rows.iter().filter(|row| row.is_ticked);
        let members: Vec<Member> = ticked.map(|row| row.member.clone()).collect();

        if members.is_empty() {
            cx.info(format!("No agent is ticked. {}", ticking_keys(&cx.state)));
            return;
        }

        let save = SaveOnMany::new(members, &self.field_names(), &cx.state);
        cx.open(WritePrompt::new(save, &cx.state));
        self.is_closed = true;
    }

    fn field_names(&self) -> String {
        let names: Vec<String> = self.edits.paths().map(Path::to_string).collect();

        names.join(", ")
    }
}

fn ticking_keys(state: &State) -> String {
    let one = state.keymap.key(KeyContext::Choice, Action::ToggleTick);
    let all = state.keymap.key(KeyContext::Choice, Action::MarkAll);

    format!("{one} ticks an agent, and {all} ticks all.")
}

impl Component for AgentChoice {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Choice, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        matches!(
            action,
            Action::Confirm | Action::ToggleTick | Action::MarkAll | Action::Move(_)
        )
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Confirm).then_some("review")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => {
                self.selected = self
                    .scroll
                    .move_selection(self.selected, self.rows.len(), motion);
            }
            Action::ToggleTick => {
                if let Some(row) = self.rows.get_mut(self.selected) {
                    row.is_ticked = !row.is_ticked;
                }
            }
            Action::MarkAll => self.toggle_all(),
            Action::Confirm => self.open_prompt(cx),
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) {
        if let Some((agent, result)) = self.readings.resolve(broadcast) {
            self.on_read(agent, result);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let ticked = self.rows.iter().filter(|row| row.is_ticked).count();
        let title = format!(
            "Which agents get this change? · {} ticked",
            text::count(ticked, "agent")
        );

        // The keys and the table's header take a row each.
        let width = dialog_width(area, DIALOG_WIDTH);
        let inner = canvas.dialog(area, &title, width, self.rows.len() + 2);
        let table_area = canvas.paragraph(inner, &[Line::muted(ticking_keys(state))]);

        let names = state.agents.iter().map(|agent| agent.name());
        let columns = [
            Column::fixed("", TICK_WIDTH),
            Column::fitting("agent", names, MAX_NAME_WIDTH),
            Column::flexible("change"),
        ];
        let table = Table {
            columns: &columns,
            length: self.rows.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };

        table.draw(canvas, table_area, |index| {
            let row = &self.rows[index];

            vec![
                Line::plain(if row.is_ticked { "[x]" } else { "[ ]" }),
                Line::plain(state.agents[row.member.agent].name()),
                row.member.remark(state),
            ]
        });
    }
}
