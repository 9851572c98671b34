//! The prompt's subject for a patch card. The document is read again, and the card checked again against it.

use serde_json::Value;

use crate::{
    app::{
        broadcast::Broadcast,
        card_lines,
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent},
        keys,
        message::{PendingWrite, Reply, Request, RequestId},
        state::State,
    },
    cards::{Bound, CardPatch, CardTarget},
    error::{Error, Result},
    json::{self, Change},
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        write::WriteTarget,
    },
    outbox::{self, EntryState, Outcome},
    text,
    widgets::{Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        proposal::{self, Checked},
        settings,
    },
};

pub struct Apply {
    card: DraftKey,
    patch: CardPatch,
    agent: AgentId,
    instance_id: String,
    reading: RequestId,
    checked: Option<Result<Checked, String>>,
    /// The version and the changes that the operator has had time to read.
    read: (Option<Value>, Vec<Change>),
}

/// The agent that a card was made for, unless its name leads elsewhere now.
pub fn place_of(bound: &Bound, state: &State) -> Result<AgentId> {
    let found = state.agents.with_ids().find(|(_, agent)| {
        agent.name() == bound.name && agent.connection.address.as_str() == bound.address
    });

    found.map(|(id, _)| id).ok_or_else(|| {
        Error::failed(format!(
            "This card is for {} at {}, which is not connected",
            bound.name, bound.address
        ))
    })
}

/// Whether a write that came from this card is in this state, in any console.
pub fn has_write(card: &DraftKey, wanted: EntryState, state: &State) -> bool {
    state.outbox.rows.iter().any(|listed| {
        listed.entry.state == wanted && listed.entry.write.draft.as_ref() == Some(card)
    })
}

impl Apply {
    pub fn new(card: &str, patch: &CardPatch, cx: &mut Context) -> Result<Self> {
        let (bound, version) = patch
            .target
            .binding()
            .ok_or_else(|| Error::failed("This card is for no agent"))?;
        let agent = place_of(bound, &cx.state)?;
        outbox::writable(&cx.state.agents[agent].connection)?;
        let reading = cx.ask(match &patch.target {
            CardTarget::Case { id, .. } => Request::Case {
                agent,
                id: id.clone(),
            },
            _ => Request::Settings {
                agent,
                profile: Some(bound.instance_id.clone()),
            },
        });
        let (instance_id, read) = (
            bound.instance_id.clone(),
            (version.clone(), patch.changes.clone()),
        );
        Ok(Self {
            card: DraftKey::card(card),
            patch: patch.clone(),
            agent,
            instance_id,
            reading,
            checked: None,
            read,
        })
    }

    fn check(&mut self, document: Result<&TargetState, &Error>) {
        let checked = document
            .map_err(|error| error.message.clone())
            .and_then(|document| proposal::check(document, &self.patch.ops));
        self.checked = Some(match checked {
            Ok(checked) if checked.instance_id != self.instance_id => {
                Err("the agent at this address is another instance now".to_owned())
            }
            other => other,
        });
    }

    fn holding(&self) -> Option<&Checked> {
        self.checked.as_ref()?.as_ref().ok()
    }
}

impl WriteIntent for Apply {
    fn title(&self) -> String {
        format!("Apply Eva's change to {}", self.patch.target.name())
    }

    fn draft_key(&self) -> &DraftKey {
        &self.card
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((
            self.agent.into(),
            match &self.patch.target {
                CardTarget::Case { id, .. } => WriteTarget::Case(id.clone()),
                _ => WriteTarget::Settings,
            },
        ))
    }

    fn has_news(&self) -> bool {
        false
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let is_applied = has_write(&self.card, EntryState::Done, state)
            && !self
                .target(state)
                .is_some_and(|(agent, target)| state.outbox.is_sending(agent, &target));
        is_applied
            .then(|| "this card has been applied already".to_owned())
            .or_else(|| self.checked.as_ref()?.as_ref().err().cloned())
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let made_for = self
            .patch
            .target
            .binding()
            .map_or(&None, |(_, version)| version);
        let (version, changes, cautions) = self.holding().map_or(
            (made_for, &self.patch.changes, &self.patch.cautions),
            |now| (&now.version, &now.changes, &now.cautions),
        );
        let named =
            |version: &Option<Value>| version.as_ref().map_or("none".to_owned(), json::plain);
        let mut lines = document::labelled([
            (
                "agent",
                state.agents[self.agent].described(&self.instance_id),
            ),
            (
                "expected_version",
                named(version)
                    + if self.checked.is_none() {
                        " (being read again)"
                    } else {
                        ""
                    },
            ),
            ("actor", state.config.actor.clone()),
        ]);
        if (version, changes) != (made_for, &self.patch.changes) {
            let moved = format!(
                "! The card was made for version {}. It now does this, and wants {} twice:",
                named(made_for),
                state
                    .keymap
                    .key(keys::KeyContext::Prompt, keys::Action::Confirm)
            );
            lines.push(Line::new(Role::Warning, moved));
        }
        lines.extend(document::changes(changes));
        lines.extend(card_lines::cautions(cautions));
        lines.push(Line::muted(format!(
            "Eva's summary: {}",
            text::safe(&self.patch.summary)
        )));
        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        if let Some(why) = self.obstacle(&cx.state) {
            return SubmitDecision::Refuse(why);
        }
        let Some(checked) = self.holding().cloned() else {
            return SubmitDecision::Refuse("the present values are still being read".to_owned());
        };
        let present = (checked.version.clone(), checked.changes.clone());
        if std::mem::replace(&mut self.read, present) != self.read {
            return SubmitDecision::AskAgain;
        }
        SubmitDecision::Send(vec![(
            self.agent.into(),
            checked.signed(&cx.state.config.actor, reason, &self.card),
        )])
    }

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, cx: &mut Context) {
        match (
            &report.outcome,
            &report.target_state,
            self.holding().map(|checked| &checked.order),
        ) {
            (Outcome::Conflict(_), Some(present), _) => {
                self.check(present.as_ref());
                if let Some(checked) = self.holding() {
                    self.read = (checked.version.clone(), checked.changes.clone());
                }
            }
            (
                Outcome::Done(_),
                Some(Ok(TargetState::Settings(saved))),
                Some(WriteRequest::Settings(sent)),
            ) => {
                let astray = sent.verify(saved);
                if let Some(lost) = astray
                    .as_ref()
                    .and_then(settings::SaveMismatch::lost_update)
                {
                    cx.alert(
                        &Error::failed(format!("Saved, but {lost}"))
                            .with_hint("Look at the Settings tab"),
                    );
                } else if let Some(names) = astray.as_ref().map(settings::SaveMismatch::names) {
                    cx.alert(
                        &Error::failed(format!(
                            "Saved, but these are not what the card meant: {names}"
                        ))
                        .with_hint("Look at the Settings tab"),
                    );
                }
                if let Some(open) = &mut cx.state.agents[self.agent].settings.value
                    && open.instance_id == self.instance_id
                {
                    open.mismatch = astray;
                }
            }
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        match broadcast {
            Broadcast::OldReply(ticket, _) if *ticket != self.reading => {}
            Broadcast::OldReply(_, Ok(Reply::Settings(loaded))) => {
                self.check(Ok(&TargetState::Settings(loaded.clone())))
            }
            Broadcast::OldReply(_, Ok(Reply::Case(case))) => {
                self.check(Ok(&TargetState::Case(case.clone())))
            }
            Broadcast::OldReply(_, Err(error)) => self.check(Err(error)),
            _ => {}
        }
        false
    }
}
