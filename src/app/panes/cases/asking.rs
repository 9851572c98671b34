//! The questions that come before the prompt of a selection or a replacement: which candidate, and which file.

use serde_json::Value;

use super::{aim::CaseTarget, single::Intent};
use crate::{
    app::{
        keys,
        message::{Message, Request, RequestId},
        overlays::{picker::Picker, question::LineDialog},
        shared::Shared,
        typed::ANSWER,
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
    pub fn candidate(aim: CaseTarget, shared: &mut Shared) -> Self {
        let candidates = aim.case.candidates().to_vec();
        let row = |c: &Candidate| {
            vec![c.kind.clone().unwrap_or_default(), json::plain(&c.id), c.label.clone(), c.score.clone()]
        };
        let rows: Vec<_> = candidates.iter().map(row).collect();
        // A reason that comes back with the draft was typed for one candidate.
        let drafted = shared.draft(&aim.draft_key(ActionKind::Select, shared), ANSWER);
        let selected = candidates.iter().position(|candidate| name(candidate) == drafted).unwrap_or(0);
        let column = |title, index: usize| Column::fitting(title, rows.iter().map(|row| &row[index]), 24);
        let columns = vec![column("kind", 0), column("id", 1), Column::flexible("candidate"), column("score", 3)];
        Self::Candidate(
            Picker::table(aim.title(ActionKind::Select), columns, rows).selecting(selected).open(shared),
            aim,
            candidates,
        )
    }

    pub fn document(aim: CaseTarget, fault: Option<&Error>, shared: &mut Shared) -> Self {
        let key = aim.draft_key(ActionKind::Replace, shared);
        let complete = shared.keymap.key(keys::KeyContext::Path, keys::Action::Complete);
        let note = fault.map_or(
            Line::muted(format!("The path of the new file, on this machine. {complete} completes it.")),
            Line::error,
        );
        let question = LineDialog::new(aim.title(ActionKind::Replace), note, shared.draft(&key, ANSWER));
        Self::Path(question.for_path().kept_as(&key, ANSWER).open(shared), aim)
    }

    /// Returns the question that is open after this message.
    pub fn receive(self, message: &Message, shared: &mut Shared) -> Option<Self> {
        match (self, message) {
            (Self::Candidate(own, aim, mut candidates), Message::Picked(ticket, index)) if own == *ticket => {
                shared.set_draft(&aim.draft_key(ActionKind::Select, shared), ANSWER, name(&candidates[*index]));
                let Candidate { kind, id, .. } = candidates.swap_remove(*index);
                let offered = match aim.case.action(ActionKind::Select).map(|action| &action.input) {
                    Some(ActionInput::Choice { kinds: Some(kinds), .. }) => kinds.clone(),
                    _ => Vec::new(),
                };
                let Some(kind) =
                    kind.or_else(|| offered.first().filter(|_| offered.len() == 1).map(|kind| kind.clone()))
                else {
                    let note = Line::muted(format!(
                        "The agent does not say. It goes in the route, as select-KIND. {}",
                        offered.join(", ")
                    ));
                    return Some(Self::Kind(
                        LineDialog::new("What kind of candidate is it?", note, "").open(shared),
                        aim,
                        id,
                    ));
                };
                aim.prompt(ChosenAction::Select { kind, candidate: id }, shared);
            }
            (Self::Kind(own, aim, candidate), Message::Answered(ticket, kind)) if own == *ticket => {
                aim.prompt(ChosenAction::Select { kind: kind.clone(), candidate }, shared);
            }
            // The prompt opens before the file is read, so that keys typed meanwhile are text and not shortcuts.
            (Self::Path(own, aim), Message::Answered(ticket, typed)) if own == *ticket => {
                let reading = shared.ask(Request::Document(files::expand_home(typed)));
                aim.clone().prompt_for(Intent::Reading(reading, typed.into()), shared);
                return Some(Self::Path(reading, aim));
            }
            (Self::Path(own, aim), Message::Reply(ticket, reply)) if own == *ticket => {
                return reply.as_ref().err().map(|error| Self::document(aim, Some(error), shared));
            }
            (unanswered, _) => return Some(unanswered),
        }
        None
    }
}

fn name(candidate: &Candidate) -> String {
    format!("{} {}", candidate.kind.as_deref().unwrap_or_default(), candidate.id)
}
