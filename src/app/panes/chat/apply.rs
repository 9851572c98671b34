//! The write prompt's intent for a card that changes an agent's settings or one of its cases.
//!
//! The card may be old. So its target is read again, and the card is checked again against it.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    app::{
        broadcast::Broadcast,
        card_lines,
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent},
        keys::{Action, KeyContext},
        message::PendingWrite,
        pending::Loading,
        state::State,
    },
    cards::{CardAgent, CardPatch, CardTarget},
    error::{Error, Result},
    json::{self, Change},
    model::{
        case::Case,
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        settings::LoadedSettings,
        write::WriteTarget,
    },
    outbox::{self, EntryState, Outcome},
    text,
    widgets::{Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        proposal::{self, CheckedProposal},
        settings::{LoadSettings, SaveMismatch},
        triage::ReadCase,
    },
};

/// The write that applies one card.
pub struct ApplyCardIntent {
    draft_key: DraftKey,
    patch: CardPatch,
    agent: AgentId,
    /// The instance of the agent that the card was made for.
    instance_id: String,
    loading: LoadingTarget,
    /// The card checked against the target's current values, or why it no longer fits them.
    /// `None` while those values are being read.
    check_result: Option<Result<CheckedProposal, String>>,
    /// What the card did when Eva proposed it.
    proposed: CardEffect,
    /// What the operator has had time to read. Nothing else is sent.
    reviewed: CardEffect,
}

/// The query that reads the card's target again.
enum LoadingTarget {
    Case(Loading<Arc<Case>>),
    Settings(Loading<LoadedSettings>),
}

impl LoadingTarget {
    fn resolve(&mut self, broadcast: &Broadcast) -> Option<Result<TargetState>> {
        let target = match self {
            Self::Case(loading) => loading.resolve(broadcast)?.map(TargetState::Case),
            Self::Settings(loading) => loading.resolve(broadcast)?.map(TargetState::Settings),
        };

        Some(target)
    }
}

/// The changes that a card makes to one version of its target.
#[derive(Clone)]
struct CardEffect {
    version: Option<Value>,
    changes: Vec<Change>,
}

impl CardEffect {
    fn of(checked: &CheckedProposal) -> Self {
        Self {
            version: checked.version.clone(),
            changes: checked.changes.clone(),
        }
    }

    fn matches(&self, checked: &CheckedProposal) -> bool {
        self.version == checked.version && self.changes == checked.changes
    }
}

/// The agent that a card was made for. Fails if that agent's name now leads to another address.
pub fn find_agent(wanted: &CardAgent, state: &State) -> Result<AgentId> {
    for (id, agent) in state.agents.with_ids() {
        if agent.name() == wanted.name && agent.connection.address.as_str() == wanted.address {
            return Ok(id);
        }
    }

    Err(Error::failed(format!(
        "This card is for {} at {}, which is not connected",
        wanted.name, wanted.address
    )))
}

impl ApplyCardIntent {
    pub fn new(card_id: &str, patch: &CardPatch, cx: &mut Context) -> Result<Self> {
        let Some((card_agent, version)) = patch.target.agent_and_version() else {
            return Err(Error::failed("This card is not for an agent"));
        };
        let agent = find_agent(card_agent, &cx.state)?;
        outbox::require_writable(&cx.state.agents[agent].connection)?;

        let loading = match &patch.target {
            CardTarget::Case { id, .. } => {
                let id = id.clone();
                LoadingTarget::Case(cx.query(ReadCase { agent, id }))
            }
            _ => {
                let profile = Some(card_agent.instance_id.clone());
                LoadingTarget::Settings(cx.query(LoadSettings { agent, profile }))
            }
        };
        let proposed = CardEffect {
            version: version.clone(),
            changes: patch.changes.clone(),
        };

        Ok(Self {
            draft_key: DraftKey::card(card_id),
            patch: patch.clone(),
            agent,
            instance_id: card_agent.instance_id.clone(),
            loading,
            check_result: None,
            reviewed: proposed.clone(),
            proposed,
        })
    }

    fn write_target(&self) -> WriteTarget {
        match &self.patch.target {
            CardTarget::Case { id, .. } => WriteTarget::Case(id.clone()),
            _ => WriteTarget::Settings,
        }
    }

    fn check_against(&self, target: &Result<TargetState>) -> Result<CheckedProposal, String> {
        let target = target.as_ref().map_err(|error| error.message.clone())?;
        let checked = proposal::check(target, &self.patch.ops)?;

        if checked.instance_id != self.instance_id {
            return Err("the agent at this address is another instance now".to_owned());
        }
        Ok(checked)
    }

    /// The proposal, if the target has been read and the card still fits it.
    fn checked(&self) -> Option<&CheckedProposal> {
        self.check_result.as_ref()?.as_ref().ok()
    }

    /// The lines that say where the write goes, and in whose name.
    fn destination_lines(&self, state: &State) -> Vec<Line> {
        let version = match &self.check_result {
            None => version_text(&self.proposed.version) + " (being read again)",
            Some(Ok(checked)) => version_text(&checked.version),
            Some(Err(_)) => version_text(&self.proposed.version),
        };
        let agent = state.agents[self.agent].full_name(&self.instance_id);

        document::labelled([
            ("agent", agent),
            ("version", version),
            ("actor", state.config.actor.clone()),
        ])
    }

    fn outdated_card_line(&self, state: &State) -> Line {
        let version = version_text(&self.proposed.version);
        let key = state.keymap.key(KeyContext::Prompt, Action::Confirm);
        let text = format!(
            "! The card was made for version {version}. Press {key} twice to apply it as below:"
        );

        Line::new(Role::Warning, text)
    }

    fn on_conflict(&mut self, target: &Result<TargetState>) {
        self.check_result = Some(self.check_against(target));

        // After a conflict, the prompt itself gives the operator time to read the new changes.
        if let Some(checked) = self.checked() {
            self.reviewed = CardEffect::of(checked);
        }
    }

    /// Compares the saved settings with those that were sent, and reports any difference.
    fn on_settings_saved(&self, saved: &LoadedSettings, cx: &mut Context) {
        let request = self.checked().map(|checked| &checked.request);
        let Some(WriteRequest::Settings(sent)) = request else {
            return;
        };

        let mismatch = sent.verify(saved);
        if let Some(mismatch) = &mismatch {
            cx.alert(&mismatch_error(mismatch));
        }

        if let Some(open_settings) = &mut cx.state.agents[self.agent].settings.value
            && open_settings.instance_id == self.instance_id
        {
            open_settings.mismatch = mismatch;
        }
    }
}

fn version_text(version: &Option<Value>) -> String {
    match version {
        Some(version) => json::plain_text(version),
        None => "none".to_owned(),
    }
}

fn mismatch_error(mismatch: &SaveMismatch) -> Error {
    let message = match mismatch.describe_lost_update() {
        Some(lost_update) => format!("Saved, but {lost_update}"),
        None => format!(
            "Saved, but these values differ from the card: {}",
            mismatch.field_names()
        ),
    };

    Error::failed(message).with_hint("Look at the Settings tab")
}

impl WriteIntent for ApplyCardIntent {
    fn title(&self) -> String {
        format!("Apply Eva's change to {}", self.patch.target.name())
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.agent.into(), self.write_target()))
    }

    fn opens_with_warning(&self) -> bool {
        false
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        // The outbox may list this prompt's write as done before its result has arrived.
        let connection = ConnectionId::from(self.agent);
        let is_sending = state.outbox.is_sending(connection, &self.write_target());
        if !is_sending
            && state
                .outbox
                .has_write_from(&self.draft_key, EntryState::Done)
        {
            return Some("this card has been applied already".to_owned());
        }

        match &self.check_result {
            Some(Err(problem)) => Some(problem.clone()),
            _ => None,
        }
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let mut lines = self.destination_lines(state);

        if let Some(checked) = self.checked() {
            if !self.proposed.matches(checked) {
                lines.push(self.outdated_card_line(state));
            }
            lines.extend(document::changes(&checked.changes));
            lines.extend(card_lines::cautions(&checked.cautions));
        } else {
            lines.extend(document::changes(&self.patch.changes));
            lines.extend(card_lines::cautions(&self.patch.cautions));
        }

        let summary = text::safe(&self.patch.summary);
        lines.push(Line::muted(format!("Eva's summary: {summary}")));

        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        if let Some(obstacle) = self.obstacle(&cx.state) {
            return SubmitDecision::Refuse(obstacle);
        }
        let Some(checked) = self.checked() else {
            return SubmitDecision::Refuse("the current values are still being read".to_owned());
        };

        if !self.reviewed.matches(checked) {
            self.reviewed = CardEffect::of(checked);
            return SubmitDecision::AskAgain;
        }

        let request = checked.to_request(&cx.state.config.actor, reason, &self.draft_key);
        SubmitDecision::Send(vec![(self.agent.into(), request)])
    }

    fn on_write_result(&mut self, _: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        match (&result.outcome, &result.target_state) {
            (Outcome::Conflict(_), Some(target)) => self.on_conflict(target),
            (Outcome::Done(_), Some(Ok(TargetState::Settings(saved)))) => {
                self.on_settings_saved(saved, cx);
            }
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        if let Some(target) = self.loading.resolve(broadcast) {
            self.check_result = Some(self.check_against(&target));
        }

        false
    }
}
