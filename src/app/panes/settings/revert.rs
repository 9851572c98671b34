//! Reverts one change from the history: plans it, asks about later changes, and opens the prompt.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{
            picker::Picker,
            write_prompt::{SubmitDecision, WriteIntent, WritePrompt},
        },
        keys::{Action, KeyContext},
        message::PendingWrite,
        pending::{Loading, Pending},
        state::State,
    },
    error::Error,
    json,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        settings::SettingsWrite,
        write::WriteTarget,
    },
    outbox::Outcome,
    widgets::{Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        settings::{OnClash, PlanRevert, PreparedChange, RevertPlan},
    },
};

/// A revert on its way from the key to the prompt.
pub struct Revert {
    agent: AgentId,
    planning: Loading<RevertPlan>,
    /// The plan, while the operator decides about the fields that were changed again.
    plan: Option<RevertPlan>,
    decision: Pending<OnClash>,
    pub has_opened_prompt: bool,
}

impl Revert {
    pub fn start(query: PlanRevert, cx: &mut Context) -> Self {
        Self {
            agent: query.agent,
            planning: cx.query(query),
            plan: None,
            decision: Pending::default(),
            has_opened_prompt: false,
        }
    }

    pub fn is_planning(&self) -> bool {
        self.planning.is_waiting()
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(on_clash) = self.decision.resolve(broadcast)
            && let Some(plan) = self.plan.take()
        {
            self.open_prompt(&plan, on_clash, cx);
        }

        match self.planning.resolve(broadcast) {
            Some(Ok(plan)) if plan.describe_clashes().is_empty() => {
                self.open_prompt(&plan, OnClash::KeepLater, cx);
            }
            Some(Ok(plan)) => self.ask_about_clashes(plan, cx),
            Some(Err(error)) => cx.error(&error.context("Not reverted")),
            None => {}
        }
    }

    fn ask_about_clashes(&mut self, plan: RevertPlan, cx: &mut Context) {
        // Keeping comes first, so that a stray key cannot overrule a colleague.
        let choices = [
            (
                "Keep the later values, and revert the rest",
                OnClash::KeepLater,
            ),
            ("Revert these fields too", OnClash::Overwrite),
        ];
        let intro = plan
            .describe_clashes()
            .iter()
            .map(|clash| warning(clash))
            .collect();

        self.decision = Picker::new(format!("Revert version {}", plan.version), choices)
            .with_intro(intro)
            .open(cx);
        self.plan = Some(plan);
    }

    fn open_prompt(&mut self, plan: &RevertPlan, on_clash: OnClash, cx: &mut Context) {
        match plan.prepare(on_clash) {
            Ok(Some(change)) => {
                let intent = RevertIntent::new(self.agent, plan, change, &cx.state);
                cx.open(WritePrompt::new(intent, &cx.state));
                self.has_opened_prompt = true;
            }
            Ok(None) => cx.info(format!(
                "Nothing of version {} is left to revert",
                plan.version
            )),
            Err(error) => cx.error(&error.context("Not reverted")),
        }
    }
}

fn warning(text: &str) -> Line {
    Line::new(Role::Warning, format!("! {text}."))
}

/// The intent to undo one change. Unsaved edits in the form are no part of it.
struct RevertIntent {
    agent: AgentId,
    version: String,
    change: PreparedChange,
    warnings: Vec<String>,
    draft_key: DraftKey,
    sent: Option<SettingsWrite>,
    /// Someone has saved since the revert was planned, so the plan may undo their change.
    is_outdated: bool,
}

impl RevertIntent {
    fn new(agent: AgentId, plan: &RevertPlan, change: PreparedChange, state: &State) -> Self {
        let action = format!("revert {}", plan.version);
        let instance_id = &change.base.instance_id;
        let warnings = [
            plan.describe_clashes(),
            plan.cautions(),
            change.patch.cautions.clone(),
        ];

        Self {
            agent,
            version: plan.version.clone(),
            draft_key: state.agents[agent].draft_key(instance_id, &WriteTarget::Settings, &action),
            warnings: warnings.concat(),
            change,
            sent: None,
            is_outdated: false,
        }
    }
}

impl WriteIntent for RevertIntent {
    fn title(&self) -> String {
        format!("Revert version {} of the settings", self.version)
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.agent.into(), WriteTarget::Settings))
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let base = &self.change.base;
        let owner = base.profile_name.as_ref().unwrap_or(&base.instance_id);
        let version = base
            .version
            .as_ref()
            .map_or("none".into(), json::plain_text);

        let mut lines = document::labelled([
            ("agent", state.agents[self.agent].full_name(owner)),
            ("version", version),
            ("actor", state.config.actor.clone()),
        ]);
        lines.extend(self.warnings.iter().map(|text| warning(text)));

        lines.push(Line::new(Role::Title, "Only these fields change:"));
        lines.extend(document::changes(&self.change.patch.masked_changes));

        lines
    }

    fn opens_with_warning(&self) -> bool {
        !self.warnings.is_empty()
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let key = state.keymap.key(KeyContext::History, Action::Revert);

        self.is_outdated.then(|| {
            format!("someone has saved since this was worked out. Press {key} in the history again")
        })
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        if let Some(why) = self.obstacle(&cx.state) {
            return SubmitDecision::Refuse(why);
        }

        let mut write = self.change.write(&cx.state.config.actor, reason);
        write.draft = Some(self.draft_key.clone());
        self.sent = Some(write.clone());

        SubmitDecision::Send(vec![(self.agent.into(), WriteRequest::Settings(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        self.is_outdated = matches!(result.outcome, Outcome::Conflict(_));

        if matches!(result.outcome, Outcome::Done(_))
            && let Some(Ok(TargetState::Settings(saved))) = &result.target_state
            && let Some(mismatch) = self.sent.as_ref().and_then(|sent| sent.verify(saved))
        {
            let problem = mismatch.describe();
            cx.alert(&Error::failed(format!("Reverted, but {problem}")));
        }
    }
}
