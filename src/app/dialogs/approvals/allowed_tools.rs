//! Allowing a tool for the rest of the run, showing which tools are allowed, and revoking that.

use ratatui::layout::Rect;

use super::description::tool_name;
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::picker::Picker,
        keys::{Action, KeyContext},
        message::Task,
        pending::Pending,
        state::State,
    },
    widgets::{Canvas, Line, Role, wrap},
};

/// The pickers with which the operator allows a tool or revokes one.
#[derive(Default)]
pub struct ToolQuestions {
    /// The answer is `None` if the operator wants to go on being asked.
    tool_to_allow: Pending<Option<String>>,
    tool_to_revoke: Pending<String>,
}

impl ToolQuestions {
    /// Says what allowing the tool means, and asks for a confirmation.
    pub fn ask_whether_to_allow(&mut self, tool: &str, cx: &mut Context) {
        let name = tool_name(tool);
        let keymap = cx.state.keymap;
        let open_key = keymap.key(KeyContext::Console, Action::ShowApprovals);
        let revoke_key = keymap.key(KeyContext::Approval, Action::RevokeTool);

        let warning = format!(
            "Every call of {name} will go ahead without asking you: with any arguments, in \
             anyone's conversation, and including the calls that wait now."
        );
        let limits = format!(
            "Other tools still need approval, and rules that deny still apply. To revoke this, \
             press {open_key} and then {revoke_key}."
        );
        let choices = [
            (
                format!("Allow {name} until the console quits"),
                Some(tool.to_owned()),
            ),
            ("Keep asking".to_owned(), None),
        ];

        self.tool_to_allow = Picker::new(format!("Allow {name} for the rest of the run?"), choices)
            .with_intro(vec![Line::new(Role::Warning, warning), Line::plain(limits)])
            .open(cx);
    }

    /// Revokes the only allowed tool, or asks which one to revoke.
    pub fn revoke(&mut self, cx: &mut Context) {
        match cx.state.approvals.allowed_tools.clone().as_slice() {
            [] => cx.info("No tool is allowed for the rest of the run"),
            [only_tool] => revoke_tool(only_tool, cx),
            tools => {
                let choices = tools.iter().map(|tool| (tool_name(tool), tool.clone()));
                self.tool_to_revoke = Picker::new("Ask again about", choices).open(cx);
            }
        }
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(Some(tool)) = self.tool_to_allow.resolve(broadcast) {
            cx.info(format!(
                "Allowed {} until the console quits",
                tool_name(&tool)
            ));
            cx.run(Task::AllowTool(tool));
        }

        if let Some(tool) = self.tool_to_revoke.resolve(broadcast) {
            revoke_tool(&tool, cx);
        }
    }
}

fn revoke_tool(tool: &str, cx: &mut Context) {
    cx.info(format!("Calls of {} need approval again", tool_name(tool)));
    cx.run(Task::RevokeTool(tool.to_owned()));
}

/// The rows that name the allowed tools. There are none if no tool is allowed.
pub fn reminder_rows(width: u16, revoke_keys: &str, state: &State) -> Vec<Line> {
    let tools = &state.approvals.allowed_tools;
    if tools.is_empty() {
        return Vec::new();
    }

    let names: Vec<String> = tools.iter().map(|tool| tool_name(tool)).collect();
    let reminder = format!("Allowed until you quit: {}", names.join(", "));
    let line =
        Line::new(Role::Warning, reminder).and(Role::Muted, format!(" · {revoke_keys} to revoke"));

    wrap(&[line], width)
}

/// Draws the reminder, and returns the area that is left below it.
pub fn draw_reminder(canvas: &mut Canvas, area: Rect, revoke_keys: &str, state: &State) -> Rect {
    canvas.paragraph(area, &reminder_rows(area.width, revoke_keys, state))
}
