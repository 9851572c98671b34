//! From a command or a view's action to its prompt, through a form if it takes input.

use std::sync::Arc;

use super::{
    form::FormDialog,
    write_prompt::{SubmitDecision, WriteIntent, WritePrompt},
};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        message::{PendingWrite, Reply, Request, RequestId},
        state::State,
    },
    error::{Error, Result},
    json,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        view::OfferedAction,
        write::WriteTarget,
    },
    outbox::{self, Outcome},
    text,
    widgets::{Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        records::Record,
        work::{self, ActionParameters, AgentAction, AgentWrite},
    },
};

/// What is pressed, and on what. It is fixed when the first dialog opens.
#[derive(Clone)]
pub struct Press {
    pub agent: AgentId,
    pub instance_id: String,
    pub offer: OfferedAction,
    /// `None` for a command.
    pub on: Option<OnRecord>,
}

#[derive(Clone)]
pub struct OnRecord {
    pub view: String,
    pub id: serde_json::Value,
    /// As the operator read it.
    pub read: Arc<Record>,
    /// It took the place of the record that had been selected.
    pub is_displaced: bool,
}

impl Press {
    fn target(&self) -> WriteTarget {
        match &self.on {
            Some(on) => WriteTarget::Record {
                id: json::plain(&on.id),
                view: on.view.clone(),
            },
            None => WriteTarget::Command(self.offer.name.clone()),
        }
    }

    fn title(&self) -> String {
        self.on.as_ref().map_or_else(
            || format!("Command: {}", self.offer.title),
            |_| format!("{}: {}", self.offer.title, self.target()),
        )
    }

    fn draft_key(&self, state: &State) -> DraftKey {
        state.agents[self.agent].draft_key(&self.instance_id, &self.target(), &self.offer.name)
    }

    pub fn start(self, cx: &mut Context) -> Result<()> {
        outbox::writable(&cx.state.agents[self.agent].connection)?;
        let form = work::form(&self.offer);
        if self.offer.schema.is_none() {
            return self.prompt(&form, cx);
        }
        let (title, key) = (
            format!("{} · {}", self.title(), cx.state.agents[self.agent].name()),
            self.draft_key(&cx.state),
        );
        FormDialog::open(title, Vec::new(), form, key, cx, move |form, cx| {
            self.prompt(form, cx)
        });
        Ok(())
    }

    fn prompt(&self, form: &crate::form::Form, cx: &mut Context) -> Result<()> {
        let input = ActionParameters::of(form)?;
        let reading = self.on.as_ref().map(|on| {
            cx.ask(Request::Record {
                agent: self.agent,
                view: on.view.clone(),
                id: json::plain(&on.id),
            })
        });
        let subject = Pressing {
            press: self.clone(),
            draft_key: self.draft_key(&cx.state),
            input,
            reading,
            present: None,
            has_shown_change: false,
        };
        let prompt = WritePrompt::new(subject, &cx.state);
        cx.open(prompt);
        Ok(())
    }
}

struct Pressing {
    press: Press,
    draft_key: DraftKey,
    input: ActionParameters,
    /// A row may lack the record's version, and may be old, so the record is read again.
    reading: Option<RequestId>,
    present: Option<Result<Arc<Record>>>,
    has_shown_change: bool,
}

impl Pressing {
    fn record(&self) -> Option<&Arc<Record>> {
        self.present.as_ref()?.as_ref().ok()
    }

    /// Only in the fields that both have: the record by itself may hold more than its row, or less.
    fn changes(&self) -> Vec<json::Change> {
        let both = self.press.on.as_ref().zip(self.record());
        let changes = both
            .into_iter()
            .flat_map(|(on, now)| json::fine_changes(&on.read.json, &now.json));
        changes
            .filter(|change| change.old.is_some() && change.new.is_some())
            .collect()
    }
}

impl WriteIntent for Pressing {
    fn title(&self) -> String {
        self.press.title()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.press.agent.into(), self.press.target()))
    }

    fn has_news(&self) -> bool {
        self.press.on.as_ref().is_some_and(|on| on.is_displaced)
    }

    fn obstacle(&self, _: &State) -> Option<String> {
        let error: &Error = self.present.as_ref()?.as_ref().err()?;
        Some(if error.status() == Some(404) {
            "the record has gone".to_owned()
        } else {
            error.message.clone()
        })
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let (
            Press {
                instance_id,
                offer,
                on,
                ..
            },
            agent_state,
        ) = (&self.press, &state.agents[self.press.agent]);
        let mut facts = vec![
            ("agent", agent_state.described(instance_id)),
            (
                if on.is_some() { "action" } else { "command" },
                offer.name.clone(),
            ),
        ];
        if let Some(on) = on {
            let record = &self.record().unwrap_or(&on.read).json;
            let values: Vec<_> = json::leaves(record)
                .into_iter()
                .take(6)
                .map(|(_, value)| json::plain(value))
                .collect();
            facts.push(("record", text::clip(&values.join(" · "), 160).into_owned()));
            facts.extend(
                agent_state
                    .dialect()
                    .records
                    .version
                    .text(record)
                    .map(|version| ("expected_version", version)),
            );
        }
        facts.push(("actor", state.config.actor.clone()));
        let (mut lines, changes) = (document::labelled(facts), self.changes());
        lines.extend(self.has_news().then(|| {
            Line::new(
                Role::Warning,
                "! The record that you had selected has left the list. This is another.",
            )
        }));
        if !changes.is_empty() {
            lines.push(Line::new(
                Role::Warning,
                "! It has changed since you read it:",
            ));
            lines.extend(document::changes(&changes));
        }
        if offer.schema.is_some() {
            lines.push(Line::new(
                Role::Title,
                if self.input.shown == serde_json::json!({}) {
                    "With no input."
                } else {
                    "With:"
                },
            ));
            lines.extend(document::fields(&self.input.shown));
            lines.extend(self.input.has_secret().then(|| {
                Line::muted(format!(
                    "A secret is never stored: after {} it has to be typed again.",
                    state.keymap.leave()
                ))
            }));
        }
        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let (
            Press {
                agent,
                instance_id,
                offer,
                on,
            },
            input,
        ) = (self.press.clone(), self.input.clone());
        let act = match (on, self.record().cloned()) {
            (None, _) => AgentAction::Command {
                name: offer.name,
                input,
            },
            (Some(_), None) => {
                return SubmitDecision::Refuse(
                    self.obstacle(&cx.state)
                        .unwrap_or("the record is still being read".to_owned()),
                );
            }
            (Some(_), Some(_))
                if !self.changes().is_empty()
                    && !std::mem::replace(&mut self.has_shown_change, true) =>
            {
                return SubmitDecision::AskAgain;
            }
            (Some(on), Some(now)) => {
                let version = [&now, &on.read].into_iter().find_map(|record| {
                    cx.state.agents[agent]
                        .dialect()
                        .records
                        .version
                        .find(&record.json)
                });
                AgentAction::OnRecord {
                    view: on.view,
                    action: offer.name,
                    record: on.id,
                    version: version.cloned(),
                    input,
                }
            }
        };
        let write = AgentWrite {
            instance_id,
            action: act,
            actor: cx.state.config.actor.clone(),
            reason: reason.to_owned(),
            draft: Some(self.draft_key.clone()),
        };
        SubmitDecision::Send(vec![(agent.into(), WriteRequest::Work(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, _: &mut Context) {
        match &report.target_state {
            Some(Ok(TargetState::Record(now))) if self.record() != Some(now) => {
                (self.present, self.has_shown_change) = (
                    Some(Ok(now.clone())),
                    matches!(report.outcome, Outcome::Conflict(_)),
                );
            }
            Some(Err(error)) if error.status() == Some(404) => {
                self.present = Some(Err(error.clone()))
            }
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        match broadcast {
            Broadcast::OldReply(ticket, _) if self.reading != Some(*ticket) => {}
            Broadcast::OldReply(_, Ok(Reply::Record(record))) => {
                self.present = Some(Ok(record.clone()))
            }
            Broadcast::OldReply(_, Err(error)) => self.present = Some(Err(error.clone())),
            _ => {}
        }
        false
    }
}
