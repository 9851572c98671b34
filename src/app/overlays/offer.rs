//! From a command or a view's action to its prompt, through a form if it takes input.

use std::sync::Arc;

use super::{
    form::FormDialog,
    prompt::{SubmitDecision, WritePrompt, WriteIntent},
};
use crate::{
    app::{
        message::{PendingWrite, Message, Reply, Request, RequestId},
        shared::Shared,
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
        WriteRequest, TargetState, WriteResult,
        records::Record,
        work::{self, AgentAction, AgentWrite, ActionParameters},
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
            Some(on) => WriteTarget::Record { id: json::plain(&on.id), view: on.view.clone() },
            None => WriteTarget::Command(self.offer.name.clone()),
        }
    }

    fn title(&self) -> String {
        self.on.as_ref().map_or_else(
            || format!("Command: {}", self.offer.title),
            |_| format!("{}: {}", self.offer.title, self.target()),
        )
    }

    fn draft_key(&self, shared: &Shared) -> DraftKey {
        shared.agents[self.agent].draft_key(&self.instance_id, &self.target(), &self.offer.name)
    }

    pub fn start(self, shared: &mut Shared) -> Result<()> {
        outbox::writable(&shared.agents[self.agent].connection)?;
        let form = work::form(&self.offer);
        if self.offer.schema.is_none() {
            return self.prompt(&form, shared);
        }
        let (title, key) = (format!("{} · {}", self.title(), shared.agents[self.agent].name()), self.draft_key(shared));
        FormDialog::open(title, Vec::new(), form, key, shared, move |form, shared| self.prompt(form, shared));
        Ok(())
    }

    fn prompt(&self, form: &crate::form::Form, shared: &mut Shared) -> Result<()> {
        let input = ActionParameters::of(form)?;
        let reading = self.on.as_ref().map(|on| {
            shared.ask(Request::Record { agent: self.agent, view: on.view.clone(), id: json::plain(&on.id) })
        });
        let subject = Pressing {
            press: self.clone(),
            draft_key: self.draft_key(shared),
            input,
            reading,
            present: None,
            has_shown_change: false,
        };
        let prompt = WritePrompt::new(subject, shared);
        shared.open(prompt);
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
        let changes = both.into_iter().flat_map(|(on, now)| json::fine_changes(&on.read.json, &now.json));
        changes.filter(|change| change.old.is_some() && change.new.is_some()).collect()
    }
}

impl WriteIntent for Pressing {
    fn title(&self) -> String {
        self.press.title()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &Shared) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.press.agent.into(), self.press.target()))
    }

    fn has_news(&self) -> bool {
        self.press.on.as_ref().is_some_and(|on| on.is_displaced)
    }

    fn obstacle(&self, _: &Shared) -> Option<String> {
        let error: &Error = self.present.as_ref()?.as_ref().err()?;
        Some(if error.status() == Some(404) { "the record has gone".to_owned() } else { error.message.clone() })
    }

    fn describe(&self, shared: &Shared) -> Vec<Line> {
        let (Press { instance_id, offer, on, .. }, state) = (&self.press, &shared.agents[self.press.agent]);
        let mut facts = vec![
            ("agent", state.described(instance_id)),
            (if on.is_some() { "action" } else { "command" }, offer.name.clone()),
        ];
        if let Some(on) = on {
            let record = &self.record().unwrap_or(&on.read).json;
            let values: Vec<_> =
                json::leaves(record).into_iter().take(6).map(|(_, value)| json::plain(value)).collect();
            facts.push(("record", text::clip(&values.join(" · "), 160).into_owned()));
            facts.extend(state.dialect().record_version.text(record).map(|version| ("expected_version", version)));
        }
        facts.push(("actor", shared.config.actor.clone()));
        let (mut lines, changes) = (document::labelled(facts), self.changes());
        lines.extend(self.has_news().then(|| {
            Line::new(Role::Warning, "! The record that you had selected has left the list. This is another.")
        }));
        if !changes.is_empty() {
            lines.push(Line::new(Role::Warning, "! It has changed since you read it:"));
            lines.extend(document::changes(&changes));
        }
        if offer.schema.is_some() {
            lines.push(Line::new(
                Role::Title,
                if self.input.shown == serde_json::json!({}) { "With no input." } else { "With:" },
            ));
            lines.extend(document::fields(&self.input.shown));
            lines.extend(self.input.has_secret().then(|| {
                Line::muted(format!(
                    "A secret is never stored: after {} it has to be typed again.",
                    shared.keymap.leave()
                ))
            }));
        }
        lines
    }

    fn on_submit(&mut self, reason: &str, shared: &mut Shared) -> SubmitDecision {
        let (Press { agent, instance_id, offer, on }, input) = (self.press.clone(), self.input.clone());
        let act = match (on, self.record().cloned()) {
            (None, _) => AgentAction::Command { name: offer.name, input },
            (Some(_), None) => {
                return SubmitDecision::Refuse(self.obstacle(shared).unwrap_or("the record is still being read".to_owned()));
            }
            (Some(_), Some(_))
                if !self.changes().is_empty() && !std::mem::replace(&mut self.has_shown_change, true) =>
            {
                return SubmitDecision::AskAgain;
            }
            (Some(on), Some(now)) => {
                let version = [&now, &on.read]
                    .into_iter()
                    .find_map(|record| shared.agents[agent].dialect().record_version.find(&record.json));
                AgentAction::OnRecord { view: on.view, action: offer.name, record: on.id, version: version.cloned(), input }
            }
        };
        let write = AgentWrite {
            instance_id,
            action: act,
            actor: shared.config.actor.clone(),
            reason: reason.to_owned(),
            draft: Some(self.draft_key.clone()),
        };
        SubmitDecision::Send(vec![(agent.into(), WriteRequest::Work(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, _: &mut Shared) {
        match &report.target_state {
            Some(Ok(TargetState::Record(now))) if self.record() != Some(now) => {
                (self.present, self.has_shown_change) =
                    (Some(Ok(now.clone())), matches!(report.outcome, Outcome::Conflict(_)));
            }
            Some(Err(error)) if error.status() == Some(404) => self.present = Some(Err(error.clone())),
            _ => {}
        }
    }

    fn on_broadcast(&mut self, message: &Message, _: &mut Shared) -> bool {
        match message {
            Message::Reply(ticket, _) if self.reading != Some(*ticket) => {}
            Message::Reply(_, Ok(Reply::Record(record))) => self.present = Some(Ok(record.clone())),
            Message::Reply(_, Err(error)) => self.present = Some(Err(error.clone())),
            _ => {}
        }
        false
    }
}
