//! The prompt's subject for a change to the settings.

use serde_json::Value;

use super::draft_key;
use crate::{
    app::{
        agent_state::OpenSettings,
        keys::Action,
        message::{Flight, Message},
        overlays::prompt::{Plan, Subject},
        shared::Shared,
    },
    form::patch::Patch,
    json,
    outbox::Outcome,
    widgets::{Line, Role, document},
    workflows::{
        Order, Report,
        settings::{self, SettingsWrite},
    },
};

pub struct Save {
    agent: usize,
    instance_id: String,
    /// The version and the values that the operator has been shown the changes against.
    base: (Option<Value>, Value),
    draft_key: String,
    has_news: bool,
}

impl Save {
    pub fn new(shared: &Shared) -> Option<Self> {
        let (agent, open) = (shared.current, super::open(shared)?);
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

    fn patch(&self, shared: &Shared) -> Result<Patch, String> {
        let open = self.open(shared).ok_or("the agent at this address is another instance now")?;
        let patch = open
            .form
            .patch(shared.agents[self.agent].dialect().settings_patch)
            .map_err(|faults| faults[0].to_string())?;
        patch.ok_or_else(|| "the settings have these values already".to_owned())
    }
}

fn base(open: &OpenSettings) -> (Option<Value>, Value) {
    (open.version.clone(), open.form.original().clone())
}

impl Subject for Save {
    fn title(&self) -> String {
        "Save the settings".to_owned()
    }

    fn draft_key(&self) -> &str {
        &self.draft_key
    }

    fn target(&self) -> Option<(usize, String)> {
        Some((self.agent, settings::TARGET.to_owned()))
    }

    fn has_news(&self) -> bool {
        self.has_news
    }

    fn can_send(&self, shared: &Shared) -> bool {
        self.patch(shared).is_ok()
    }

    fn describe(&self, shared: &Shared) -> Vec<Line> {
        let mut lines = Vec::new();
        if let Some(open) = self.open(shared).filter(|open| !open.theirs.is_empty()) {
            lines.push(Line::new(
                Role::Warning,
                "! Someone else has changed the settings. Your edits are laid over theirs:",
            ));
            lines.extend(document::changes(&open.theirs));
            let clashes = open.form.clashes().iter();
            lines.extend(clashes.map(|clash| {
                Line::new(Role::Warning, format!("  You both changed {}. Enter asks whose value stays.", clash.path))
            }));
            lines.push(Line::default());
        }
        lines.extend(document::labelled([
            ("agent", shared.agents[self.agent].described(&self.instance_id)),
            (
                "expected_version",
                self.base.0.as_ref().map_or("none: this agent keeps no version".to_owned(), json::plain),
            ),
            ("actor", shared.config.actor.clone()),
        ]));
        lines.push(Line::new(Role::Title, "Your changes:"));
        lines.extend(self.open(shared).map(|open| document::changes(&open.form.shown_changes())).unwrap_or_default());
        match self.patch(shared) {
            Ok(patch) => lines.extend(patch.cautions.into_iter().map(|caution| Line::new(Role::Warning, caution))),
            Err(why) => lines.push(Line::new(Role::Error, format!("This cannot be sent: {why}."))),
        }
        lines
    }

    fn plan(&mut self, reason: &str, shared: &mut Shared) -> Plan {
        let patch = match self.patch(shared) {
            Ok(patch) => patch,
            Err(why) => return Plan::Refuse(why),
        };
        let Some(open) = shared.agents[self.agent].settings.value.as_mut() else { return Plan::AskAgain };
        if !open.form.clashes().is_empty() {
            // The tab asks about each, and then opens this prompt again with the reason in it.
            shared.post(Message::Chosen(Action::Save));
            return Plan::Close;
        }
        if std::mem::replace(&mut self.base, base(open)) != self.base {
            return Plan::AskAgain;
        }
        let (version, before) = self.base.clone();
        open.sending = Some((before.clone(), open.form.current().clone()));
        let (actor, reason, draft) = (shared.config.actor.clone(), reason.to_owned(), Some(self.draft_key.clone()));
        let write =
            SettingsWrite { instance_id: self.instance_id.clone(), version, before, patch, actor, reason, draft };
        Plan::Send(vec![(self.agent, Order::Settings(write))])
    }

    fn take_report(&mut self, _: &Flight, report: &Report, shared: &Shared) {
        if let (Outcome::Conflict(_), Some(open)) = (&report.outcome, self.open(shared)) {
            self.base = base(open);
        }
    }
}
