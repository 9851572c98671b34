//! How the prompt shows an agent's refusal: each complaint beside its field, and a line for each
//! key that the agent misses.

use super::WritePrompt;
use crate::{
    app::{
        context::Context,
        keys::{Action, KeyContext},
        message::PendingWrite,
        state::{Refusal, State, drafts::EXTRA_FIELDS},
    },
    error::Error,
    json, net,
    outbox::Outcome,
    widgets::{Line, Role},
};

impl WritePrompt {
    /// Takes note of what an agent has said about the fields of a write, if it has refused it.
    pub(super) fn note_refusal(
        &mut self,
        write: &PendingWrite,
        outcome: &Outcome,
        cx: &mut Context,
    ) {
        cx.state.last_refusal = None;

        let (Outcome::Refused(error), Some(agent)) = (outcome, write.connection.agent()) else {
            return;
        };
        let Some(problem) = error.problem() else {
            return;
        };

        cx.state.last_refusal = Some(Refusal {
            draft_key: self.intent.draft_key().clone(),
            complaints: net::field_errors(&problem.body, cx.state.agents[agent].dialect()),
        });

        self.extra_inputs.ask_for(&problem.missing_keys);
        self.save_extra_inputs(cx);
    }

    pub(super) fn save_extra_inputs(&self, cx: &mut Context) {
        let draft = self.extra_inputs.draft();

        cx.state
            .drafts
            .set(self.intent.draft_key(), EXTRA_FIELDS, draft);
    }

    /// A command is told to add a missing key with a flag. Here the operator can type it.
    pub(super) fn explain_refusal(&self, error: Error, state: &State) -> Line {
        let Some(problem) = error.problem() else {
            return Line::error(&error);
        };
        if problem.missing_keys.is_empty() {
            return Line::error(&error);
        }

        let mut hint = format!(
            "Type {} above; {} sends again, and {} moves between the lines",
            problem.missing_keys.join(" and "),
            self.send_key(state),
            state.keymap.key(KeyContext::Prompt, Action::NextPane)
        );
        if let Some(advice) = &problem.config_advice {
            hint = format!("{advice}. {hint}");
        }

        Line::error(&error.with_hint(hint))
    }

    /// Puts each complaint of the last refusal at the end of the line that shows its field.
    pub(super) fn mark_refused_fields(&self, lines: &mut [Line], state: &State) {
        for complaint in state.complaints_about(self.intent.draft_key()) {
            let line = lines
                .iter_mut()
                .rev()
                .find(|line| shows_field(line, &complaint.path));

            if let Some(line) = line {
                *line = line
                    .clone()
                    .and(Role::Error, format!("  ! {}", complaint.message));
            }
        }
    }
}

/// Whether a line starts with the field's dotted path. The agent's path may have more keys before
/// that, such as the one that holds all the values.
fn shows_field(line: &Line, path: &[String]) -> bool {
    let text = line.text();
    let Some(label) = text.split_whitespace().next() else {
        return false;
    };

    let label = label.trim_end_matches(':');
    (0..path.len()).any(|start| json::same_name(&path[start..].join("."), label))
}
