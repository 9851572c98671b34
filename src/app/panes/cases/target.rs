//! The case that an action applies to, and the first dialog of each action.

use std::{rc::Rc, sync::Arc};

use serde_json::Map;

use super::{
    answer::AnswerDialog,
    batch::{BatchIntent, CaseSet},
    follow_up,
    input_step::InputStep,
    queue::AgentCase,
    single::{PlannedAction, SingleIntent},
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
        approval::ToolRequest,
        case::{ActionInput, ActionKind, Case, ChosenAction},
        draft::DraftKey,
        ids::AgentId,
    },
    outbox,
    widgets::Line,
    workflows::{answers, triage},
};

/// The agent, case and version of an action. They are fixed when the action's first dialog opens,
/// so a refresh of the list cannot turn the action to another case.
#[derive(Clone)]
pub struct CaseTarget {
    pub agent: AgentId,
    /// The case as it was when the operator selected it.
    pub as_read: Arc<Case>,
    /// The case at the version that the write will be made against.
    pub case: Arc<Case>,
    /// The case was selected in the queue, which is watched, so the console notices when it goes.
    pub is_from_queue: bool,
    /// The case that was selected before this one, until a refresh took it away.
    pub lost_selection: Option<AgentCase>,
    /// Set if the action is for all of these cases. Its input is then given on this one of them.
    pub batch: Option<Rc<CaseSet>>,
    /// The reason on the card of Eva's that started the action. Empty if no card did.
    pub card_reason: String,
}

impl CaseTarget {
    /// The target of a batch whose input is given on `example`.
    pub fn of_batch(set: Rc<CaseSet>, example: &AgentCase) -> Self {
        Self {
            agent: example.agent,
            as_read: example.case.clone(),
            case: example.case.clone(),
            // The batch itself says which of its cases have left the queue.
            is_from_queue: false,
            lost_selection: None,
            batch: Some(set),
            card_reason: String::new(),
        }
    }

    /// Checks that the action can be started, or says why not.
    pub fn check(&self, kind: ActionKind, state: &State) -> Result<()> {
        let case = &self.case;
        let label = &case.label;

        let input = case.action(kind).map(|action| &action.input);
        if let Some(ActionInput::Fields(fields)) = input
            && fields.as_object().is_none_or(Map::is_empty)
        {
            return Err(Error::failed(format!("{label} has no fields to correct")));
        }
        if kind == ActionKind::Select && case.candidates().is_empty() {
            return Err(Error::failed(format!(
                "{label} has no candidates to select"
            )));
        }

        outbox::require_writable(&state.agents[self.agent].connection)?;

        if let Some(obstacle) = &case.obstacle {
            return Err(obstacle.clone());
        }
        if !case.offers(kind) {
            let message = format!("The agent does not allow that on {label}");
            return Err(Error::failed(message));
        }

        Ok(())
    }

    pub fn draft_key(&self, kind: ActionKind, state: &State) -> DraftKey {
        if let Some(set) = &self.batch {
            return set.draft_key(kind);
        }

        let case = &self.case;

        state.agents[self.agent].draft_key(&case.instance_id, &case.target(), kind.stored_name())
    }

    /// The action's title and the case's label, such as "Resolve C-1060".
    pub fn title(&self, kind: ActionKind) -> String {
        if let Some(set) = &self.batch {
            return set.title(kind);
        }

        let action = self.case.action(kind);
        let title = action.map_or(kind.title(), |action| action.title);

        format!("{title} {}", self.case.label)
    }

    pub fn has_left_queue(&self, state: &State) -> bool {
        self.is_from_queue
            && state.agents[self.agent]
                .queued_case(&self.case.id)
                .is_none()
    }

    /// Another case of the same thread that is in the queue.
    pub fn follow_up<'a>(&self, state: &'a State) -> Option<&'a Case> {
        follow_up::find(self.agent, &self.case, state)
    }
}

// The dialogs.
impl CaseTarget {
    /// Opens the dialog that takes the action's input, or the prompt if the action takes none.
    /// Returns a step if the pane must wait for the dialog's reply.
    pub fn open_first_dialog(self, kind: ActionKind, cx: &mut Context) -> Option<InputStep> {
        let input = self.case.action(kind)?.input.clone();

        match input {
            ActionInput::Choice { .. } => return Some(InputStep::pick_candidate(self, cx)),
            ActionInput::File => return Some(InputStep::ask_for_path(self, None, cx)),

            ActionInput::None => self.open_prompt_for(kind.without_input()?, cx),
            ActionInput::Text { takes_json } => {
                let dialog = AnswerDialog::new(self, takes_json, cx);
                cx.open(dialog);
            }
            ActionInput::Fields(_) => self.open_correction_form(kind, cx),
            ActionInput::Form { schema } => self.open_answer_form(kind, schema, cx),
            ActionInput::Decisions(requests) => self.open_decision_form(kind, requests, cx),
        }

        None
    }

    pub fn open_prompt_for(self, action: ChosenAction, cx: &mut Context) {
        self.open_prompt(PlannedAction::Ready(action), cx);
    }

    pub fn open_prompt(self, planned: PlannedAction, cx: &mut Context) {
        let Some(set) = &self.batch else {
            let card_reason = self.card_reason.clone();
            let intent = SingleIntent::new(self, planned, &cx.state);
            cx.open(WritePrompt::new(intent, &cx.state).recalling_first(&card_reason));
            return;
        };

        match planned.decision(&self) {
            Ok(decision) => cx.open(WritePrompt::new(BatchIntent::new(set, decision), &cx.state)),
            Err(why) => cx.error(&Error::failed(why)),
        }
    }

    fn open_correction_form(self, kind: ActionKind, cx: &mut Context) {
        let form = triage::correction_form(&self.case);

        self.open_form(kind, form, cx, |form| {
            // This only checks the form. The prompt builds the correction when it sends.
            triage::correction_in(form)?;

            Ok(PlannedAction::Correction(Box::new(form.clone())))
        });
    }

    fn open_answer_form(self, kind: ActionKind, schema: serde_json::Value, cx: &mut Context) {
        let form = answers::answer_form(&schema);

        self.open_form(kind, form, cx, move |form| {
            Ok(PlannedAction::FormAnswer {
                action: answers::answer_in(form, &schema)?,
                masked: form.masked().clone(),
            })
        });
    }

    fn open_decision_form(self, kind: ActionKind, requests: Vec<ToolRequest>, cx: &mut Context) {
        let form = answers::decision_form(&requests);

        self.open_form(kind, form, cx, move |form| {
            answers::decisions_in(form, &requests).map(PlannedAction::Ready)
        });
    }

    /// Opens a form, and then the prompt. `read_form` turns the finished form into an action, or
    /// says what is wrong with the form.
    fn open_form(
        self,
        kind: ActionKind,
        form: Form,
        cx: &mut Context,
        read_form: impl Fn(&Form) -> Result<PlannedAction> + 'static,
    ) {
        let agent_name = cx.state.agents[self.agent].name();
        let version = self.case.version_text();
        let title = match self.batch {
            Some(_) => self.title(kind),
            None => format!("{} · version {version} · {agent_name}", self.title(kind)),
        };
        let draft_key = self.draft_key(kind, &cx.state);

        // The form covers the case, so the question is repeated above the form.
        let mut intro = Vec::new();
        if kind == ActionKind::Answer {
            intro.push(Line::plain(&self.case.title));
        } else if self.batch.is_some() {
            intro.push(Line::muted(format!(
                "These are the values of {} ({agent_name}). Only what you change is sent, to each \
                 marked case that has those fields.",
                self.case.label
            )));
        }

        FormDialog::open(title, intro, form, draft_key, cx, move |form, cx| {
            let planned = read_form(form)?;
            self.clone().open_prompt(planned, cx);

            Ok(())
        });
    }
}
