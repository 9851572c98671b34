//! The questions that come before the prompt of a selection or a replacement: which candidate, and which file.

use serde_json::Value;

use super::{aim::CaseTarget, single::Intent};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{old_picker::Picker, old_question::LineDialog},
        keys,
        message::{Request, RequestId},
        state::drafts::ANSWER,
    },
    error::Error,
    files, json,
    model::case::{ActionInput, ActionKind, Candidate, ChosenAction},
    widgets::{Line, table::Column},
};

/// A question that stands between a key and its prompt.
pub enum Asking {
    Candidate(RequestId, CaseTarget, Vec<Candidate>),
    Kind(RequestId, CaseTarget, Value),
    Path(RequestId, CaseTarget),
}

impl Asking {
    pub fn candidate(aim: CaseTarget, cx: &mut Context) -> Self {
        let candidates = aim.case.candidates().to_vec();
        let row = |c: &Candidate| {
            vec![
                c.kind.clone().unwrap_or_default(),
                json::plain(&c.id),
                c.label.clone(),
                c.score.clone(),
            ]
        };
        let rows: Vec<_> = candidates.iter().map(row).collect();
        // A reason that comes back with the draft was typed for one candidate.
        let drafted = cx
            .state
            .drafts
            .get(&aim.draft_key(ActionKind::Select, &cx.state), ANSWER);
        let selected = candidates
            .iter()
            .position(|candidate| name(candidate) == drafted)
            .unwrap_or(0);
        let column =
            |title, index: usize| Column::fitting(title, rows.iter().map(|row| &row[index]), 24);
        let columns = vec![
            column("kind", 0),
            column("id", 1),
            Column::flexible("candidate"),
            column("score", 3),
        ];
        Self::Candidate(
            Picker::table(aim.title(ActionKind::Select), columns, rows)
                .selecting(selected)
                .open(cx),
            aim,
            candidates,
        )
    }

    pub fn document(aim: CaseTarget, fault: Option<&Error>, cx: &mut Context) -> Self {
        let key = aim.draft_key(ActionKind::Replace, &cx.state);
        let complete = cx
            .state
            .keymap
            .key(keys::KeyContext::Path, keys::Action::Complete);
        let note = fault.map_or(
            Line::muted(format!(
                "The path of the new file, on this machine. {complete} completes it."
            )),
            Line::error,
        );
        let question = LineDialog::new(
            aim.title(ActionKind::Replace),
            note,
            cx.state.drafts.get(&key, ANSWER),
        );
        Self::Path(question.for_path().kept_as(&key, ANSWER).open(cx), aim)
    }

    /// Returns the question that is open after this message.
    pub fn receive(self, broadcast: &Broadcast, cx: &mut Context) -> Option<Self> {
        match (self, broadcast) {
            (Self::Candidate(own, aim, mut candidates), Broadcast::Picked(ticket, index))
                if own == *ticket =>
            {
                cx.state.drafts.set(
                    &aim.draft_key(ActionKind::Select, &cx.state),
                    ANSWER,
                    name(&candidates[*index]),
                );
                let Candidate { kind, id, .. } = candidates.swap_remove(*index);
                let offered = match aim
                    .case
                    .action(ActionKind::Select)
                    .map(|action| &action.input)
                {
                    Some(ActionInput::Choice {
                        kinds: Some(kinds), ..
                    }) => kinds.clone(),
                    _ => Vec::new(),
                };
                let Some(kind) = kind.or_else(|| {
                    offered
                        .first()
                        .filter(|_| offered.len() == 1)
                        .map(|kind| kind.clone())
                }) else {
                    let note = Line::muted(format!(
                        "The agent does not say. It goes in the route, as select-KIND. {}",
                        offered.join(", ")
                    ));
                    return Some(Self::Kind(
                        LineDialog::new("What kind of candidate is it?", note, "").open(cx),
                        aim,
                        id,
                    ));
                };
                aim.prompt(
                    ChosenAction::Select {
                        kind,
                        candidate: id,
                    },
                    cx,
                );
            }
            (Self::Kind(own, aim, candidate), Broadcast::Answered(ticket, kind))
                if own == *ticket =>
            {
                aim.prompt(
                    ChosenAction::Select {
                        kind: kind.clone(),
                        candidate,
                    },
                    cx,
                );
            }
            // The prompt opens before the file is read, so that keys typed meanwhile are text and not shortcuts.
            (Self::Path(own, aim), Broadcast::Answered(ticket, typed)) if own == *ticket => {
                let reading = cx.ask(Request::Document(files::expand_home(typed)));
                aim.clone()
                    .prompt_for(Intent::Reading(reading, typed.into()), cx);
                return Some(Self::Path(reading, aim));
            }
            (Self::Path(own, aim), Broadcast::OldReply(ticket, reply)) if own == *ticket => {
                return reply
                    .as_ref()
                    .err()
                    .map(|error| Self::document(aim, Some(error), cx));
            }
            (unanswered, _) => return Some(unanswered),
        }
        None
    }
}

fn name(candidate: &Candidate) -> String {
    format!(
        "{} {}",
        candidate.kind.as_deref().unwrap_or_default(),
        candidate.id
    )
}
