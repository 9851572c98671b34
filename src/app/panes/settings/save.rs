//! The prompt's subject for a change to the settings.

use serde_json::Value;

use super::draft_key;
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent},
        keys::{Action, KeyContext},
        message::PendingWrite,
        state::{State, agents::OpenSettings},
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
    pub fn new(state: &State) -> Option<Self> {
        let (agent, open) = (state.current_agent, super::open(state)?);
        let draft_key = draft_key(agent, &open.instance_id, state);
        Some(Self {
            agent,
            instance_id: open.instance_id.clone(),
            base: base(open),
            draft_key,
            has_news: !open.theirs.is_empty(),
        })
    }

    fn open<'a>(&self, state: &'a State) -> Option<&'a OpenSettings> {
        state.agents[self.agent]
            .settings
            .value
            .as_ref()
            .filter(|open| open.instance_id == self.instance_id)
    }

    /// The instance, or the profile's name and id.
    fn whose(&self, state: &State) -> String {
        match self.open(state).and_then(|open| open.profile_name.as_ref()) {
            Some(name) => format!("{name} · {}", self.instance_id),
            None => self.instance_id.clone(),
        }
    }

    fn patch(&self, state: &State) -> Result<Patch, String> {
        let open = self
            .open(state)
            .ok_or("the agent at this address is another instance now")?;
        let patch = open
            .form
            .patch(open.patch_style)
            .map_err(|faults| faults[0].to_string())?;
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

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.agent.into(), WriteTarget::Settings))
    }

    fn has_news(&self) -> bool {
        self.has_news
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        self.patch(state).err()
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let warning = |text: String| Line::new(Role::Warning, text);
        let mut lines = document::labelled([
            (
                "agent",
                state.agents[self.agent].described(&self.whose(state)),
            ),
            (
                "expected_version",
                self.base
                    .0
                    .as_ref()
                    .map_or("none: this agent keeps no version".to_owned(), json::plain),
            ),
            ("actor", state.config.actor.clone()),
        ]);
        let Some(open) = self.open(state) else {
            return lines;
        };
        let send = state.keymap.key(KeyContext::Prompt, Action::Confirm);
        lines.extend(open.form.clashes().iter().map(|clash| {
            warning(format!(
                "! Someone else changed {} too. {send} asks whose value stays.",
                clash.path
            ))
        }));
        lines.extend(
            self.patch(state)
                .iter()
                .flat_map(|patch| &patch.cautions)
                .map(|caution| warning(format!("! {caution}."))),
        );
        lines.push(Line::new(Role::Title, "Your changes:"));
        lines.extend(document::changes(&open.form.shown_changes()));
        if !open.theirs.is_empty() {
            lines.push(warning(
                "! Changed by someone else meanwhile. Your edits are laid over these:".to_owned(),
            ));
            lines.extend(document::changes(&open.theirs));
        }
        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let patch = match self.patch(&cx.state) {
            Ok(patch) => patch,
            Err(why) => return SubmitDecision::Refuse(why),
        };
        let Some(open) = cx.state.agents[self.agent].settings.value.as_mut() else {
            return SubmitDecision::AskAgain;
        };
        if !open.form.clashes().is_empty() {
            // The tab asks about each, and then opens this prompt again with the reason in it.
            cx.broadcast(Broadcast::Perform(Action::ReviewForm));
            return SubmitDecision::Close;
        }
        if std::mem::replace(&mut self.base, base(open)) != self.base {
            return SubmitDecision::AskAgain;
        }
        let (version, before) = self.base.clone();
        let meant = open.form.current().clone();
        let (actor, reason, draft) = (
            cx.state.config.actor.clone(),
            reason.to_owned(),
            Some(self.draft_key.clone()),
        );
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

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, cx: &mut Context) {
        if let (Outcome::Conflict(_), Some(open)) = (&report.outcome, self.open(&cx.state)) {
            self.base = base(open);
        }
    }
}
