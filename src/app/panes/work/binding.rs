//! The model that an agent uses through Eva: shown, set and deleted. Its key is a secret like any other.

use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::{Value, json};

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        context::Context,
        dialogs::{
            form::FormDialog,
            write_prompt::{PromptInput, SubmitDecision, WriteIntent, WritePrompt},
        },
        keys::Action,
        message::{PendingWrite, Reply, Request, RequestId},
        state::{State, remote::Remote},
    },
    error::Result,
    form::{Form, Schema, secrets::MASK},
    json,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        view::ModelBinding,
        write::WriteTarget,
    },
    outbox::{self, Outcome},
    widgets::{Canvas, Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        work::{self, AgentAction, AgentWrite},
    },
};

#[derive(Default)]
pub struct BindingView {
    /// With the instance that it was read from.
    read: Remote<(String, Option<Value>)>,
    loading: Option<RequestId>,
}

impl BindingView {
    pub fn load(&mut self, cx: &mut Context) {
        self.loading = Some(cx.ask(Request::Binding {
            agent: cx.state.current_agent,
        }));
    }

    pub fn is_unread(&self) -> bool {
        self.read.value.is_none()
    }

    pub fn offers(&self, action: Action, state: &State) -> bool {
        let binding = self
            .read
            .value
            .as_ref()
            .filter(|_| !state.agents[state.current_agent].connection.read_only);
        binding.is_some_and(|(_, binding)| {
            action == Action::SetBinding || (action == Action::DeleteBinding && binding.is_some())
        })
    }

    pub fn act(&mut self, action: Action, cx: &mut Context) -> Result<()> {
        let (agent, state) = (
            cx.state.current_agent,
            &cx.state.agents[cx.state.current_agent],
        );
        let Some((instance_id, present)) = self
            .read
            .value
            .clone()
            .filter(|_| matches!(action, Action::SetBinding | Action::DeleteBinding))
        else {
            return Ok(());
        };
        outbox::writable(&state.connection)?;
        let before = present.map(|present| ModelBinding::read(&present, state.dialect()));
        let draft_key = state.draft_key(
            &instance_id,
            &WriteTarget::ModelBinding,
            if action == Action::SetBinding {
                "change"
            } else {
                "removal"
            },
        );
        let (title, change) = (
            format!("The model of {}", state.name()),
            Change {
                agent,
                instance_id,
                before,
                after: None,
                draft_key,
            },
        );
        if action == Action::DeleteBinding {
            return change
                .before
                .is_some()
                .then(|| change.prompt(cx))
                .ok_or_else(|| crate::error::Error::failed("There is no binding to delete"));
        }
        FormDialog::open(
            title,
            Vec::new(),
            form(change.before.as_ref()),
            change.draft_key.clone(),
            cx,
            move |form, cx| {
                let text = |name: &str| {
                    form.current()
                        .get(name)
                        .map(json::plain)
                        .unwrap_or_default()
                };
                work::new_binding(&text("address"), &text("model"), &text("key")).map(|after| {
                    Change {
                        after: Some(after),
                        ..change.clone()
                    }
                    .prompt(cx)
                })
            },
        );
        Ok(())
    }

    pub fn receive(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match broadcast {
            Broadcast::OldReply(ticket, _) if self.loading != Some(*ticket) => {}
            Broadcast::OldReply(_, Ok(Reply::Binding(instance_id, binding))) => {
                self.read.set(Ok((instance_id.clone(), binding.clone())))
            }
            Broadcast::OldReply(_, Err(error)) => self.read.set(Err(error.clone())),
            Broadcast::WriteFinished(flight, _)
                if flight.connection == cx.state.current_agent.into()
                    && flight.target == WriteTarget::ModelBinding =>
            {
                self.load(cx)
            }
            _ => {}
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let inner = canvas.panel(area, &chrome::title("Model binding", &self.read), true);
        let mut lines = chrome::state_lines(&self.read);
        match &self.read.value {
            Some((_, Some(binding))) => lines.extend(document::fields(binding)),
            Some((_, None)) => lines.push(Line::muted("This agent has no model binding")),
            None => {}
        }
        canvas.paragraph(inner, &lines);
    }
}

fn form(before: Option<&ModelBinding>) -> Form {
    let properties = json!({
        "address": {"title": "Gateway", "description": "The address of an OpenAI-compatible gateway.", "type": "string", "minLength": 1},
        "model": {"title": "Model", "type": "string", "minLength": 1},
        "key": {"title": "Key", "description": "It cannot be read back, so each change needs it again.", "type": "string", "writeOnly": true},
    });
    let (address, model) = before.map_or(("", ""), |binding| (&binding.url, &binding.model));
    Form::new(
        Arc::new(Schema::new(
            json!({"type": "object", "properties": properties}),
        )),
        json!({"address": address, "model": model}),
    )
}

#[derive(Clone)]
struct Change {
    agent: AgentId,
    instance_id: String,
    before: Option<ModelBinding>,
    after: Option<(ModelBinding, String)>,
    draft_key: DraftKey,
}

impl Change {
    fn prompt(self, cx: &mut Context) {
        let prompt = WritePrompt::new(self, &cx.state);
        cx.open(prompt);
    }
}

impl WriteIntent for Change {
    fn input(&self) -> PromptInput {
        PromptInput::Nothing
    }

    fn title(&self) -> String {
        format!(
            "{} the model binding",
            if self.after.is_some() {
                "Set"
            } else {
                "Delete"
            }
        )
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.agent.into(), WriteTarget::ModelBinding))
    }

    /// No reason has to be typed, so the wait is all that stands between two quick keys and the write.
    fn has_news(&self) -> bool {
        true
    }

    fn obstacle(&self, _: &State) -> Option<String> {
        (self.before.is_none() && self.after.is_none())
            .then(|| "there is no binding now".to_owned())
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let named = |binding: &ModelBinding| format!("{} at {}", binding.model, binding.url);
        let mut lines = document::labelled([
            (
                "agent",
                state.agents[self.agent].described(&self.instance_id),
            ),
            (
                "now",
                self.before.as_ref().map_or("no binding".to_owned(), named),
            ),
            (
                "then",
                self.after
                    .as_ref()
                    .map_or("no binding".to_owned(), |(after, _)| {
                        format!("{}, with the key {MASK}", named(after))
                    }),
            ),
        ]);
        lines.extend(self.after.as_ref().map(|_| {
            Line::muted(format!(
                "The key is never stored: after {} it has to be typed again.",
                state.keymap.leave()
            ))
        }));
        lines.extend(self.before.as_ref().map(|_| {
            Line::new(
                Role::Warning,
                "! The present key cannot be read back, so this cannot be undone from here.",
            )
        }));
        lines
    }

    fn on_submit(&mut self, _: &str, cx: &mut Context) -> SubmitDecision {
        let act = AgentAction::Bind {
            before: self.before.clone(),
            after: self.after.clone(),
        };
        let write = AgentWrite {
            instance_id: self.instance_id.clone(),
            action: act,
            actor: cx.state.config.actor.clone(),
            reason: String::new(),
            draft: Some(self.draft_key.clone()),
        };
        self.obstacle(&cx.state).map_or(
            SubmitDecision::Send(vec![(self.agent.into(), WriteRequest::Work(write))]),
            SubmitDecision::Refuse,
        )
    }

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, cx: &mut Context) {
        let Some(Ok(TargetState::Binding(now))) = &report.target_state else {
            return;
        };
        let now = now
            .as_ref()
            .map(|now| ModelBinding::read(now, cx.state.agents[self.agent].dialect()));
        match report.outcome {
            Outcome::Conflict(_) => self.before = now,
            Outcome::Done(_) if now.as_ref() != self.after.as_ref().map(|(after, _)| after) => {
                cx.alert(&crate::error::Error::failed(
                    "The agent took the write, and its binding is not what was sent",
                ));
            }
            _ => {}
        }
    }
}
