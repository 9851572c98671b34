//! Starts an action on the marked cases: reads those that are only summaries, asks for the action's
//! input on one of them, and ends in the prompt of a batch.

use std::{collections::HashSet, rc::Rc};

use super::{
    CasesPane,
    batch::{BatchIntent, CaseSet, ReadingDialog, needs_reading},
    queue::AgentCase,
    target::CaseTarget,
};
use crate::{
    app::{
        broadcast::Broadcast, context::Context, dialogs::write_prompt::WritePrompt,
        pending::Pending, state::State,
    },
    error::{Error, Result},
    model::case::ActionKind,
    workflows::decision::SentDecision,
};

/// What the operator has asked to do with the marked cases.
pub enum MarkedAction {
    New(ActionKind),
    Repeated(Box<SentDecision>),
}

/// An action that waits until its cases have been read in full.
pub struct ActionAwaitingCases {
    action: MarkedAction,
    reading: Pending<CaseSet>,
}

impl CasesPane {
    pub(super) fn start_on_marks(&mut self, action: MarkedAction, cx: &mut Context) {
        let set = self.marked_cases();
        let kind = match &action {
            MarkedAction::New(kind) => *kind,
            MarkedAction::Repeated(last) => last.decision.action.kind(),
        };

        if set.cases.iter().any(|row| needs_reading(&row.case, kind)) {
            let reading = ReadingDialog::open(set, kind, cx);
            self.action_awaiting_cases = Some(ActionAwaitingCases { action, reading });
        } else {
            self.open_batch_dialog(set, action, cx);
        }
    }

    /// Goes on with an action if the broadcast brings its cases.
    pub(super) fn resolve_marked_cases(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let Some(mut awaiting) = self.action_awaiting_cases.take() else {
            return;
        };

        match awaiting.reading.resolve(broadcast) {
            Some(set) => self.open_batch_dialog(set, awaiting.action, cx),
            None => self.action_awaiting_cases = Some(awaiting),
        }
    }

    fn marked_cases(&self) -> CaseSet {
        let key_of = |row: &AgentCase| (row.agent, row.case.id.clone());
        let listed: HashSet<_> = self.queue.rows.iter().map(key_of).collect();
        let marked = self.queue.marks.iter().map(key_of);

        CaseSet {
            cases: self.queue.marks.clone(),
            hidden: marked.filter(|key| !listed.contains(key)).collect(),
        }
    }

    fn open_batch_dialog(&mut self, set: CaseSet, action: MarkedAction, cx: &mut Context) {
        let kind = match action {
            MarkedAction::New(kind) => kind,
            MarkedAction::Repeated(last) => {
                let intent = BatchIntent::new(&set, last.decision);
                cx.open(WritePrompt::new(intent, &cx.state).offering_reason(&last.reason));
                return;
            }
        };

        let set = Rc::new(set);
        let example = self.example_for(&set, kind, &cx.state);

        match (example, kind.without_input()) {
            (Ok(target), _) => self.input_step = target.open_first_dialog(kind, cx),
            // The prompt says for each case why it is skipped.
            (Err(_), Some(action)) if let Some(first) = set.cases.first() => {
                CaseTarget::of_batch(set.clone(), first).open_prompt_for(action, cx);
            }
            (Err(error), _) => cx.error(&error),
        }
    }

    /// The case on which the input is given: the selected one if it is marked and takes the action,
    /// or else the first marked case that does.
    fn example_for(
        &self,
        set: &Rc<CaseSet>,
        kind: ActionKind,
        state: &State,
    ) -> Result<CaseTarget> {
        let is_selected = |row: &&AgentCase| {
            self.selected()
                .is_some_and(|selected| selected.is_same_case(row))
        };
        let selected = set.cases.iter().find(is_selected);

        let mut first_error = None;
        for row in selected.into_iter().chain(&set.cases) {
            let target = CaseTarget::of_batch(set.clone(), row);

            match target.check(kind, state) {
                Ok(()) => return Ok(target),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }

        let error = first_error.unwrap_or_else(|| Error::failed("no case is marked"));
        Err(error.context("That applies to none of the marked cases"))
    }
}
