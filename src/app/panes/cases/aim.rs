//! The case that an action is aimed at, and the first dialog of each action.

use std::sync::Arc;

use super::{
    answer::AnswerDialog,
    asking::Asking,
    single::{Intent, Single},
};
use crate::{
    app::{
        context::Context,
        dialogs::{form::FormDialog, write_prompt::WritePrompt},
        state::State,
    },
    error::{Error, Result},
    form::Form,
    model::{
        case::{ActionInput, ActionKind, Case, ChosenAction},
        draft::DraftKey,
        ids::AgentId,
    },
    outbox,
    widgets::Line,
    workflows::{answers, triage},
};

/// The agent, case and version of an action. They are fixed when its first dialog opens.
#[derive(Clone)]
pub struct CaseTarget {
    pub agent: AgentId,
    /// The case as the operator read it.
    pub read: Arc<Case>,
    /// The case as it is known now.
    pub case: Arc<Case>,
    /// The case was in the queue, so its leaving can be seen.
    pub is_queued: bool,
    /// The label of the case that was selected until a refresh took it away.
    pub displaced: Option<String>,
}

impl CaseTarget {
    /// Why this action cannot be started.
    pub fn refusal(&self, kind: ActionKind, state: &State) -> Option<Error> {
        let case = &self.case;
        let label = &case.label;

        match case.action(kind).map(|action| &action.input) {
            Some(ActionInput::Fields(fields))
                if fields.as_object().is_none_or(serde_json::Map::is_empty) =>
            {
                return Some(Error::failed(format!("{label} has no fields to correct")));
            }
            _ if kind == ActionKind::Select && case.candidates().is_empty() => {
                return Some(Error::failed(format!(
                    "{label} has no candidates to select"
                )));
            }
            _ => {}
        }

        if let Err(error) = outbox::writable(&state.agents[self.agent].connection) {
            return Some(error);
        }
        if case.obstacle.is_some() {
            return case.obstacle.clone();
        }
        (!case.offers(kind))
            .then(|| Error::failed(format!("The agent does not allow that on {label}")))
    }

    pub fn draft_key(&self, kind: ActionKind, state: &State) -> DraftKey {
        state.agents[self.agent].draft_key(
            &self.case.instance_id,
            &self.case.target(),
            kind.stored_name(),
        )
    }

    /// Opens the dialog that the action's input calls for. Returns the question, if the pane must wait for its answer.
    pub fn start(self, kind: ActionKind, cx: &mut Context) -> Option<Asking> {
        match self.case.action(kind)?.input.clone() {
            ActionInput::None => self.prompt(kind.without_input()?, cx),
            ActionInput::Choice { .. } => return Some(Asking::candidate(self, cx)),
            ActionInput::File => return Some(Asking::document(self, None, cx)),
            ActionInput::Text { takes_json } => {
                let dialog = AnswerDialog::new(self, takes_json, cx);
                cx.open(dialog);
            }
            ActionInput::Fields(_) => {
                let form = triage::correction_form(&self.case);
                self.open_form(kind, form, cx, |form| {
                    triage::correction(form)?;
                    Ok(Intent::Correction(Box::new(form.clone())))
                });
            }
            ActionInput::Form { schema } => {
                let form = answers::answer_form(&schema);
                self.open_form(kind, form, cx, move |form| {
                    let action = answers::answer_in(form, &schema)?;
                    Ok(Intent::FormAnswer {
                        action,
                        masked: form.masked().clone(),
                    })
                });
            }
            ActionInput::Decisions(requests) => {
                let form = answers::decision_form(&requests);
                self.open_form(kind, form, cx, move |form| {
                    answers::decisions_in(form, &requests).map(Intent::Ready)
                });
            }
        }
        None
    }

    /// The action's title and the case's label, such as "Resolve C-1060".
    pub fn title(&self, kind: ActionKind) -> String {
        let title = self
            .case
            .action(kind)
            .map_or(kind.title(), |action| action.title);

        format!("{title} {}", self.case.label)
    }

    /// `intent_of` reads the finished form, or says what is wrong with it.
    fn open_form(
        self,
        kind: ActionKind,
        form: Form,
        cx: &mut Context,
        intent_of: impl Fn(&Form) -> Result<Intent> + 'static,
    ) {
        let agent_name = cx.state.agents[self.agent].name();
        let title = format!(
            "{} · version {} · {agent_name}",
            self.title(kind),
            self.case.version_text()
        );
        let draft_key = self.draft_key(kind, &cx.state);

        // The form covers the case, so the question is repeated above it.
        let mut intro = Vec::new();
        if kind == ActionKind::Answer {
            intro.push(Line::plain(&self.case.title));
        }

        FormDialog::open(title, intro, form, draft_key, cx, move |form, cx| {
            self.clone().prompt_for(intent_of(form)?, cx);
            Ok(())
        });
    }

    pub fn prompt(self, action: ChosenAction, cx: &mut Context) {
        self.prompt_for(Intent::Ready(action), cx);
    }

    pub fn prompt_for(self, intent: Intent, cx: &mut Context) {
        let prompt = WritePrompt::new(Single::new(self, intent, &cx.state), &cx.state);
        cx.open(prompt);
    }
}
