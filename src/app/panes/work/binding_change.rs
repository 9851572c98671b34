//! The form and the prompt that set or delete an agent's model binding.
//!
//! The binding's key is a secret like any other: it is never shown or stored.

use std::sync::Arc;

use serde_json::json;

use crate::{
    app::{
        context::Context,
        dialogs::{
            form::FormDialog,
            write_prompt::{PromptInput, SubmitDecision, WriteIntent, WritePrompt},
        },
        message::PendingWrite,
        state::State,
    },
    error::{Error, Result},
    form::{Form, Schema, secrets::MASK},
    json,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        view::ModelBinding,
        write::{ExtraFields, WriteTarget},
    },
    outbox::{self, Outcome},
    widgets::{Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        work::{
            AgentAction, AgentWrite, BindingState, DELETE_BINDING_ACTION, NewBinding,
            SET_BINDING_ACTION,
        },
    },
};

/// A change of a binding that the operator is asked to confirm.
#[derive(Clone)]
pub struct BindingIntent {
    agent: AgentId,
    instance_id: String,
    /// The binding that the operator sees, or `None` if the agent has none.
    before: Option<ModelBinding>,
    /// `None` deletes the binding.
    after: Option<NewBinding>,
    draft_key: DraftKey,
}

impl BindingIntent {
    /// Opens the form for a new binding, which leads on to the prompt.
    pub fn start_setting(agent: AgentId, current: &BindingState, cx: &mut Context) -> Result<()> {
        let intent = Self::new(agent, current, SET_BINDING_ACTION, &cx.state)?;

        let title = format!("The model of {}", cx.state.agents[agent].name());
        let form = binding_form(intent.before.as_ref());
        let draft_key = intent.draft_key.clone();

        FormDialog::open(title, Vec::new(), form, draft_key, cx, move |form, cx| {
            let filled_in = Self {
                after: Some(read_form(form)?),
                ..intent.clone()
            };
            filled_in.open_prompt(cx);
            Ok(())
        });
        Ok(())
    }

    /// Opens the prompt that deletes the binding.
    pub fn start_deleting(agent: AgentId, current: &BindingState, cx: &mut Context) -> Result<()> {
        let intent = Self::new(agent, current, DELETE_BINDING_ACTION, &cx.state)?;
        if intent.before.is_none() {
            return Err(Error::failed("There is no binding to delete"));
        }

        intent.open_prompt(cx);
        Ok(())
    }

    /// Fails if the agent's connection is read-only.
    fn new(agent: AgentId, current: &BindingState, action: &str, state: &State) -> Result<Self> {
        let agent_state = &state.agents[agent];
        outbox::require_writable(&agent_state.connection)?;

        let instance_id = current.instance_id.clone();
        let draft_key = agent_state.draft_key(&instance_id, &WriteTarget::ModelBinding, action);
        let before = current
            .binding
            .as_ref()
            .map(|json| ModelBinding::read(json, agent_state.dialect()));

        Ok(Self {
            agent,
            instance_id,
            before,
            after: None,
            draft_key,
        })
    }

    fn open_prompt(self, cx: &mut Context) {
        let prompt = WritePrompt::new(self, &cx.state);

        cx.open(prompt);
    }
}

fn binding_form(current: Option<&ModelBinding>) -> Form {
    let schema = json!({
        "type": "object",
        "properties": {
            "address": {
                "title": "Gateway",
                "description": "The address of an OpenAI-compatible gateway.",
                "type": "string",
                "minLength": 1,
            },
            "model": {"title": "Model", "type": "string", "minLength": 1},
            "key": {
                "title": "Key",
                "description": "The key cannot be read back, so type it again for each change.",
                "type": "string",
                "writeOnly": true,
            },
        },
    });
    let values = match current {
        Some(binding) => json!({"address": binding.url, "model": binding.model}),
        None => json!({"address": "", "model": ""}),
    };

    Form::new(Arc::new(Schema::new(schema)), values)
}

fn read_form(form: &Form) -> Result<NewBinding> {
    let values = form.current();
    let field = |name: &str| values.get(name).map(json::plain_text).unwrap_or_default();

    NewBinding::new(&field("address"), &field("model"), &field("key"))
}

fn summary(binding: &ModelBinding) -> String {
    format!("{} at {}", binding.model, binding.url)
}

impl WriteIntent for BindingIntent {
    fn input(&self) -> PromptInput {
        PromptInput::Nothing
    }

    fn title(&self) -> String {
        match self.after {
            Some(_) => "Set the model binding".to_owned(),
            None => "Delete the model binding".to_owned(),
        }
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.agent.into(), WriteTarget::ModelBinding))
    }

    /// Always true, so that the prompt waits before it accepts a confirmation. No reason has to be
    /// typed, so without that wait two quick keys would send the write.
    fn opens_with_warning(&self) -> bool {
        true
    }

    fn obstacle(&self, _: &State) -> Option<String> {
        let is_already_deleted = self.before.is_none() && self.after.is_none();

        is_already_deleted.then(|| "there is no binding now".to_owned())
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let before = match &self.before {
            Some(binding) => summary(binding),
            None => "no binding".to_owned(),
        };
        let after = match &self.after {
            Some(new) => format!("{}, with the key {MASK}", summary(&new.binding)),
            None => "no binding".to_owned(),
        };
        let agent = state.agents[self.agent].full_name(&self.instance_id);
        let mut lines = document::labelled([("agent", agent), ("now", before), ("then", after)]);

        if self.after.is_some() {
            let leave_key = state.keymap.leave_key();
            lines.push(Line::muted(format!(
                "The key is never stored: after {leave_key} it has to be typed again."
            )));
        }
        if self.before.is_some() {
            lines.push(Line::new(
                Role::Warning,
                "! The current key cannot be read back, so this cannot be undone from here.",
            ));
        }

        lines
    }

    fn on_submit(&mut self, _: &str, cx: &mut Context) -> SubmitDecision {
        if let Some(obstacle) = self.obstacle(&cx.state) {
            return SubmitDecision::Refuse(obstacle);
        }

        let write = AgentWrite {
            instance_id: self.instance_id.clone(),
            action: AgentAction::Bind {
                before: self.before.clone(),
                after: self.after.clone(),
            },
            actor: cx.state.config.actor.clone(),
            reason: String::new(),
            draft: Some(self.draft_key.clone()),
            extra_fields: ExtraFields::new(),
        };
        SubmitDecision::Send(vec![(self.agent.into(), WriteRequest::Work(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        let Some(Ok(TargetState::Binding(read_back))) = &result.target_state else {
            return;
        };

        let dialect = cx.state.agents[self.agent].dialect();
        let actual = read_back
            .as_ref()
            .map(|json| ModelBinding::read(json, dialect));
        let intended = self.after.as_ref().map(|new| &new.binding);
        let is_as_sent = ModelBinding::is_stored_as(intended, actual.as_ref());

        match result.outcome {
            Outcome::Conflict(_) => self.before = actual,
            Outcome::Done(_) if !is_as_sent => cx.alert(&Error::failed(
                "The agent accepted the change, but its binding differs from what was sent",
            )),
            _ => {}
        }
    }
}
