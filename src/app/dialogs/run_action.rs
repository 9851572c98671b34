//! Runs an agent's command, or a view's action on a record: first a form if it takes input, and
//! then the write prompt.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    form::FormDialog,
    write_prompt::{SubmitDecision, WriteIntent, WritePrompt},
};
use crate::{
    app::{
        broadcast::Broadcast, context::Context, message::PendingWrite, pending::Loading,
        state::State,
    },
    config::Dialect,
    error::Result,
    form::Form,
    json,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        view::OfferedAction,
        write::{ExtraFields, WriteTarget},
    },
    outbox::{self, Outcome},
    text,
    widgets::{Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        records::Record,
        work::{self, ActionParameters, AgentAction, AgentWrite, ReadRecord},
    },
};

/// How many of a record's values the prompt shows, so that the operator can recognise the record.
const SUMMARY_VALUES: usize = 6;
const MAX_SUMMARY_WIDTH: usize = 160;

/// A command or a view's action, with everything that says where it goes.
///
/// All of this is fixed when the first dialog opens, so no later refresh can redirect the write.
#[derive(Clone)]
pub struct ActionToRun {
    pub agent: AgentId,
    pub instance_id: String,
    pub action: OfferedAction,
    /// `None` for a command.
    pub record: Option<TargetRecord>,
}

/// The record that a view's action is run on.
#[derive(Clone)]
pub struct TargetRecord {
    /// The id of the record's view.
    pub view: String,
    pub id: Value,
    /// The record as the operator saw it in the list.
    pub as_shown: Arc<Record>,
    /// The operator had selected another record, which a refresh removed from the list.
    pub replaces_lost_selection: bool,
}

impl ActionToRun {
    /// Opens the action's form, or the prompt if the action takes no input.
    pub fn start(self, cx: &mut Context) -> Result<()> {
        let agent_state = &cx.state.agents[self.agent];
        outbox::require_writable(&agent_state.connection)?;

        let form = work::input_form(&self.action);
        if self.action.schema.is_none() {
            return self.open_prompt(&form, cx);
        }

        let title = format!("{} · {}", self.title(), agent_state.name());
        let draft_key = self.draft_key(&cx.state);
        FormDialog::open(title, Vec::new(), form, draft_key, cx, move |form, cx| {
            self.open_prompt(form, cx)
        });
        Ok(())
    }

    fn open_prompt(&self, form: &Form, cx: &mut Context) -> Result<()> {
        let input = ActionParameters::from_form(form)?;

        // A row may be old, and may lack the record's version, so the record is read again.
        let loading_record = match &self.record {
            Some(record) => cx.query(ReadRecord {
                agent: self.agent,
                view: record.view.clone(),
                id: json::plain_text(&record.id),
            }),
            None => Loading::default(),
        };

        let intent = RunIntent {
            to_run: self.clone(),
            draft_key: self.draft_key(&cx.state),
            input,
            loading_record,
            latest_read: None,
            has_warned_of_change: false,
        };
        let prompt = WritePrompt::new(intent, &cx.state);
        cx.open(prompt);
        Ok(())
    }

    fn target(&self) -> WriteTarget {
        match &self.record {
            Some(record) => WriteTarget::Record {
                id: json::plain_text(&record.id),
                view: record.view.clone(),
            },
            None => WriteTarget::Command(self.action.name.clone()),
        }
    }

    fn title(&self) -> String {
        match self.record {
            Some(_) => format!("{}: {}", self.action.title, self.target()),
            None => format!("Command: {}", self.action.title),
        }
    }

    fn draft_key(&self, state: &State) -> DraftKey {
        state.agents[self.agent].draft_key(&self.instance_id, &self.target(), &self.action.name)
    }
}

/// An action with its input, which the operator is asked to confirm.
struct RunIntent {
    to_run: ActionToRun,
    draft_key: DraftKey,
    input: ActionParameters,
    loading_record: Loading<Arc<Record>>,
    /// The result of reading the record again. `None` until it arrives, and for a command.
    latest_read: Option<Result<Arc<Record>>>,
    /// The prompt has already stopped once to show how the record has changed.
    has_warned_of_change: bool,
}

impl RunIntent {
    fn latest_record(&self) -> Option<&Arc<Record>> {
        self.latest_read.as_ref()?.as_ref().ok()
    }

    /// How the record has changed since the operator saw it.
    fn changes(&self) -> Vec<json::Change> {
        let (Some(target), Some(latest)) = (&self.to_run.record, self.latest_record()) else {
            return Vec::new();
        };

        latest.changes_since(&target.as_shown)
    }

    /// The version to send: that of the latest read, or else that of the row.
    fn version(&self, target: &TargetRecord, state: &State) -> Option<Value> {
        let pointers = &state.agents[self.to_run.agent].dialect().records.version;
        let latest_version = pointers.find(&self.latest_record()?.json);
        let shown_version = pointers.find(&target.as_shown.json);

        latest_version.or(shown_version).cloned()
    }

    fn agent_action(&self, state: &State) -> AgentAction {
        let name = self.to_run.action.name.clone();
        let input = self.input.clone();

        match &self.to_run.record {
            None => AgentAction::Command { name, input },
            Some(target) => AgentAction::OnRecord {
                view: target.view.clone(),
                action: name,
                record_id: target.id.clone(),
                version: self.version(target, state),
                input,
            },
        }
    }

    /// The labelled lines that say what is written where, and by whom.
    fn target_lines(&self, state: &State) -> Vec<Line> {
        let agent_state = &state.agents[self.to_run.agent];
        let name = self.to_run.action.name.clone();
        let mut facts = vec![("agent", agent_state.full_name(&self.to_run.instance_id))];

        if let Some(target) = &self.to_run.record {
            let record = self.latest_record().unwrap_or(&target.as_shown);

            facts.push(("action", name));
            facts.push(("record", summary(record, agent_state.dialect())));
            if let Some(version) = agent_state.dialect().records.version.text(&record.json) {
                facts.push(("version", version));
            }
        } else {
            facts.push(("command", name));
        }
        facts.push(("actor", state.config.actor.clone()));

        document::labelled(facts)
    }

    fn warning_lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();

        if self.opens_with_warning() {
            lines.push(Line::new(
                Role::Warning,
                "! This is not the record that you selected. That one has left the list.",
            ));
        }

        let changes = self.changes();
        if !changes.is_empty() {
            lines.push(Line::new(
                Role::Warning,
                "! It has changed since you read it:",
            ));
            lines.extend(document::changes(&changes));
        }

        lines
    }
}

/// The lines that show what an action is run with.
pub fn input_lines(input: &ActionParameters, state: &State) -> Vec<Line> {
    let heading = if input.masked == json!({}) {
        "With no input."
    } else {
        "With:"
    };
    let mut lines = vec![Line::new(Role::Title, heading)];
    lines.extend(document::fields(&input.masked));

    if input.has_secret() {
        let leave_key = state.keymap.leave_key();
        lines.push(Line::muted(format!(
            "A secret is never stored: after {leave_key} it has to be typed again."
        )));
    }

    lines
}

/// The record's first few values, on one line. Its id and version are shown beside this, and so
/// are left out.
pub fn summary(record: &Record, dialect: &Dialect) -> String {
    let id_path = dialect.records.id.locate(&record.json);
    let version_path = dialect.records.version.locate(&record.json);
    let shown_paths: Vec<json::Path> = id_path.into_iter().chain(version_path).collect();

    let values: Vec<String> = json::leaves(&record.json)
        .into_iter()
        .filter(|(path, _)| !shown_paths.contains(path))
        .take(SUMMARY_VALUES)
        .map(|(_, value)| json::plain_text(value))
        .collect();

    text::clip(&values.join(" · "), MAX_SUMMARY_WIDTH).into_owned()
}

impl WriteIntent for RunIntent {
    fn title(&self) -> String {
        self.to_run.title()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((self.to_run.agent.into(), self.to_run.target()))
    }

    fn opens_with_warning(&self) -> bool {
        let target = self.to_run.record.as_ref();

        target.is_some_and(|target| target.replaces_lost_selection)
    }

    fn obstacle(&self, _: &State) -> Option<String> {
        match &self.latest_read {
            Some(Err(error)) if error.status() == Some(404) => {
                Some("the record has gone".to_owned())
            }
            Some(Err(error)) => Some(error.message.clone()),
            _ => None,
        }
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let mut lines = self.target_lines(state);
        lines.extend(self.warning_lines());

        if self.to_run.action.schema.is_some() {
            lines.extend(input_lines(&self.input, state));
        }

        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        if self.to_run.record.is_some() && self.latest_record().is_none() {
            let why = self
                .obstacle(&cx.state)
                .unwrap_or_else(|| "the record is still being read".to_owned());
            return SubmitDecision::Refuse(why);
        }

        if !self.has_warned_of_change && !self.changes().is_empty() {
            self.has_warned_of_change = true;
            return SubmitDecision::AskAgain;
        }

        let write = AgentWrite {
            instance_id: self.to_run.instance_id.clone(),
            action: self.agent_action(&cx.state),
            actor: cx.state.config.actor.clone(),
            reason: reason.to_owned(),
            draft: Some(self.draft_key.clone()),
            extra_fields: ExtraFields::new(),
        };
        SubmitDecision::Send(vec![(self.to_run.agent.into(), WriteRequest::Work(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, result: &WriteResult, _: &mut Context) {
        match &result.target_state {
            Some(Ok(TargetState::Record(record))) if self.latest_record() != Some(record) => {
                self.latest_read = Some(Ok(record.clone()));

                // After a conflict the prompt stops by itself, and shows the change.
                self.has_warned_of_change = matches!(result.outcome, Outcome::Conflict(_));
            }
            Some(Err(error)) if error.status() == Some(404) => {
                self.latest_read = Some(Err(error.clone()));
            }
            _ => {}
        }
    }

    fn target_as_read(&self) -> Option<Value> {
        Some(self.latest_record()?.json.clone())
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        if let Some(result) = self.loading_record.resolve(broadcast) {
            self.latest_read = Some(result);
        }

        // No broadcast closes this prompt.
        false
    }
}
