//! What the write prompt shows and sends when the operator saves the settings.

use serde_json::Value;

use super::current_settings;
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent},
        keys::Action,
        message::PendingWrite,
        state::{
            State,
            settings::{OpenSettings, draft_key},
        },
    },
    form::patch::Patch,
    json,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        settings::SettingsWrite,
        write::{ExtraFields, WriteTarget},
    },
    outbox::Outcome,
    widgets::{Line, Role, document},
    workflows::{WriteRequest, WriteResult},
};

/// The intent to save the edits in an agent's settings form.
pub struct SaveSettings {
    agent: AgentId,
    instance_id: String,
    draft_key: DraftKey,
    /// What the operator has seen their changes compared with. A save is never sent against
    /// anything else.
    shown_baseline: Baseline,
    /// Whether someone else had changed the settings when the prompt opened.
    has_changes_by_others: bool,
}

/// The settings that a save starts from.
#[derive(PartialEq)]
struct Baseline {
    version: Option<Value>,
    values: Value,
}

impl Baseline {
    fn of(open: &OpenSettings) -> Self {
        Self {
            version: open.version.clone(),
            values: open.form.original().clone(),
        }
    }
}

impl SaveSettings {
    /// `None` if the agent's settings have not been read.
    pub fn for_current_agent(state: &State) -> Option<Self> {
        let agent = state.current_agent;
        let open = current_settings(state)?;

        Some(Self {
            agent,
            instance_id: open.instance_id.clone(),
            draft_key: draft_key(&state.agents[agent].connection, &open.instance_id),
            shown_baseline: Baseline::of(open),
            has_changes_by_others: !open.changes_by_others.is_empty(),
        })
    }

    /// The settings that this prompt was opened for. `None` if another instance has replaced them.
    fn settings<'a>(&self, state: &'a State) -> Option<&'a OpenSettings> {
        let open = state.agents[self.agent].settings.value.as_ref();

        open.filter(|open| open.instance_id == self.instance_id)
    }

    /// The patch to send, or why there is none.
    fn patch(&self, state: &State) -> Result<Patch, String> {
        let Some(open) = self.settings(state) else {
            return Err("the agent at this address is another instance now".to_owned());
        };

        match open.form.patch(open.patch_style) {
            Ok(Some(patch)) => Ok(patch),
            Ok(None) => Err("the settings have these values already".to_owned()),
            Err(findings) => Err(findings[0].to_string()),
        }
    }

    /// Says where the write goes, against which version, and in whose name.
    fn destination_lines(&self, state: &State) -> Vec<Line> {
        let profile_name = self
            .settings(state)
            .and_then(|open| open.profile_name.as_ref());
        let instance = match profile_name {
            Some(name) => format!("{name} · {}", self.instance_id),
            None => self.instance_id.clone(),
        };
        let version = match &self.shown_baseline.version {
            Some(version) => json::plain_text(version),
            None => "none: this agent keeps no version".to_owned(),
        };

        document::labelled([
            ("agent", state.agents[self.agent].full_name(&instance)),
            ("version", version),
            ("actor", state.config.actor.clone()),
        ])
    }
}

fn warning(text: &str) -> Line {
    Line::new(Role::Warning, format!("! {text}"))
}

impl WriteIntent for SaveSettings {
    fn title(&self) -> String {
        "Save the settings".to_owned()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.agent.into(), WriteTarget::Settings))
    }

    fn opens_with_warning(&self) -> bool {
        self.has_changes_by_others
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        self.patch(state).err()
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let mut lines = self.destination_lines(state);
        let Some(open) = self.settings(state) else {
            return lines;
        };

        for clash in open.form.clashes() {
            lines.push(warning(&format!(
                "Someone else changed {} too. Before it is sent, you choose whose value stays.",
                clash.path
            )));
        }
        if let Ok(patch) = self.patch(state) {
            for caution in &patch.cautions {
                lines.push(warning(&format!("{caution}.")));
            }
        }

        lines.push(Line::new(Role::Title, "Your changes:"));
        lines.extend(document::changes(&open.form.masked_changes()));

        if !open.changes_by_others.is_empty() {
            lines.push(warning(
                "Changed by someone else meanwhile. Your edits go on top of these changes:",
            ));
            lines.extend(document::changes(&open.changes_by_others));
        }

        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let patch = match self.patch(&cx.state) {
            Ok(patch) => patch,
            Err(obstacle) => return SubmitDecision::Refuse(obstacle),
        };
        let Some(open) = &mut cx.state.agents[self.agent].settings.value else {
            return SubmitDecision::AskAgain;
        };

        if !open.form.clashes().is_empty() {
            // The pane asks about each clash, and then opens this prompt again with the reason.
            cx.broadcast(Broadcast::Perform(Action::ReviewForm));
            return SubmitDecision::Close;
        }

        let baseline = Baseline::of(open);
        if baseline != self.shown_baseline {
            self.shown_baseline = baseline;
            return SubmitDecision::AskAgain;
        }

        let write = SettingsWrite {
            instance_id: self.instance_id.clone(),
            version: baseline.version,
            before: baseline.values,
            intended: open.form.current().clone(),
            patch,
            actor: cx.state.config.actor.clone(),
            reason: reason.to_owned(),
            draft: Some(self.draft_key.clone()),
            extra_fields: ExtraFields::new(),
        };
        open.pending_save = Some(write.clone());

        SubmitDecision::Send(vec![(self.agent.into(), WriteRequest::Settings(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        // After a conflict the state holds the newer settings, and the prompt now shows those.
        if matches!(result.outcome, Outcome::Conflict(_))
            && let Some(open) = self.settings(&cx.state)
        {
            self.shown_baseline = Baseline::of(open);
        }
    }
}
