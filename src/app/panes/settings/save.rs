//! The prompt's subject for a change to the settings.

use serde_json::Value;

use super::draft_key;
use crate::{
    app::{
        agent_state::OpenSettings,
        keys::{Action, KeyContext},
        message::{PendingWrite, Message},
        overlays::prompt::{SubmitDecision, WriteIntent},
        shared::Shared,
    },
    form::patch::Patch,
    json,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        settings::SettingsWrite,
        write::WriteTarget,
    },
    outbox::Outcome,
    widgets::{Line, Role, document},
    workflows::{WriteRequest, WriteResult},
};

pub struct Save {
    agent: AgentId,
    instance_id: String,
    /// The version and the values that the operator has been shown the changes against.
    base: (Option<Value>, Value),
    draft_key: DraftKey,
    has_news: bool,
}

impl Save {
    pub fn new(shared: &Shared) -> Option<Self> {
        let (agent, open) = (shared.current_agent, super::open(shared)?);
        let draft_key = draft_key(agent, &open.instance_id, shared);
        Some(Self {
            agent,
            instance_id: open.instance_id.clone(),
            base: base(open),
            draft_key,
            has_news: !open.theirs.is_empty(),
        })
    }

    fn open<'a>(&self, shared: &'a Shared) -> Option<&'a OpenSettings> {
        shared.agents[self.agent].settings.value.as_ref().filter(|open| open.instance_id == self.instance_id)
    }

    /// The instance, or the profile's name and id.
    fn whose(&self, shared: &Shared) -> String {
        match self.open(shared).and_then(|open| open.profile_name.as_ref()) {
            Some(name) => format!("{name} · {}", self.instance_id),
            None => self.instance_id.clone(),
        }
    }

    fn patch(&self, shared: &Shared) -> Result<Patch, String> {
        let open = self.open(shared).ok_or("the agent at this address is another instance now")?;
        let patch = open.form.patch(open.patch_style).map_err(|faults| faults[0].to_string())?;
        patch.ok_or_else(|| "the settings have these values already".to_owned())
    }
}

fn base(open: &OpenSettings) -> (Option<Value>, Value) {
    (open.version.clone(), open.form.original().clone())
}

impl WriteIntent for Save {
    fn title(&self) -> String {
        "Save the settings".to_owned()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &Shared) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.agent.into(), WriteTarget::Settings))
    }

    fn has_news(&self) -> bool {
        self.has_news
    }

    fn obstacle(&self, shared: &Shared) -> Option<String> {
        self.patch(shared).err()
    }

    fn describe(&self, shared: &Shared) -> Vec<Line> {
        let warning = |text: String| Line::new(Role::Warning, text);
        let mut lines = document::labelled([
            ("agent", shared.agents[self.agent].described(&self.whose(shared))),
            (
                "expected_version",
                self.base.0.as_ref().map_or("none: this agent keeps no version".to_owned(), json::plain),
            ),
            ("actor", shared.config.actor.clone()),
        ]);
        let Some(open) = self.open(shared) else { return lines };
        let send = shared.keymap.key(KeyContext::Prompt, Action::Confirm);
        lines.extend(open.form.clashes().iter().map(|clash| {
            warning(format!("! Someone else changed {} too. {send} asks whose value stays.", clash.path))
        }));
        lines.extend(
            self.patch(shared).iter().flat_map(|patch| &patch.cautions).map(|caution| warning(format!("! {caution}."))),
        );
        lines.push(Line::new(Role::Title, "Your changes:"));
        lines.extend(document::changes(&open.form.shown_changes()));
        if !open.theirs.is_empty() {
            lines.push(warning("! Changed by someone else meanwhile. Your edits are laid over these:".to_owned()));
            lines.extend(document::changes(&open.theirs));
        }
        lines
    }

    fn on_submit(&mut self, reason: &str, shared: &mut Shared) -> SubmitDecision {
        let patch = match self.patch(shared) {
            Ok(patch) => patch,
            Err(why) => return SubmitDecision::Refuse(why),
        };
        let Some(open) = shared.agents[self.agent].settings.value.as_mut() else { return SubmitDecision::AskAgain };
        if !open.form.clashes().is_empty() {
            // The tab asks about each, and then opens this prompt again with the reason in it.
            shared.post(Message::Chosen(Action::Save));
            return SubmitDecision::Close;
        }
        if std::mem::replace(&mut self.base, base(open)) != self.base {
            return SubmitDecision::AskAgain;
        }
        let (version, before) = self.base.clone();
        let meant = open.form.current().clone();
        let (actor, reason, draft) = (shared.config.actor.clone(), reason.to_owned(), Some(self.draft_key.clone()));
        let write = SettingsWrite {
            instance_id: self.instance_id.clone(),
            version,
            before,
            intended: meant,
            patch,
            actor,
            reason,
            draft,
        };
        open.sending = Some(write.clone());
        SubmitDecision::Send(vec![(self.agent.into(), WriteRequest::Settings(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, shared: &mut Shared) {
        if let (Outcome::Conflict(_), Some(open)) = (&report.outcome, self.open(shared)) {
            self.base = base(open);
        }
    }
}
