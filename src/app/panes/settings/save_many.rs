//! What the write prompt shows and sends when one change goes to the settings of several agents.
//!
//! Each agent gets a separate write, against its own version, with a separate result.

use crate::{
    app::{
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent},
        message::PendingWrite,
        state::State,
    },
    json::{self, Change},
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        settings::SettingsWrite,
        write::WriteTarget,
    },
    outbox::Outcome,
    text,
    widgets::{Line, Role, document},
    workflows::{TargetState, WriteRequest, WriteResult, settings::PreparedChange},
};

/// A longer version is a hash, whose start is enough to tell it from another.
const VERSION_WIDTH: usize = 10;

/// The intent to make one change on several agents.
pub struct SaveOnMany {
    title: String,
    members: Vec<Member>,
    draft_key: DraftKey,
}

/// One of the agents.
#[derive(Clone)]
pub struct Member {
    pub agent: AgentId,
    pub status: Status,
    /// Whether the change is the unsaved edits in this agent's own form.
    pub is_from_form: bool,
}

/// How far the change has come on one agent.
#[derive(Clone)]
pub enum Status {
    Unread,
    Ready(Box<PreparedChange>),
    /// The agent has these values already.
    Unchanged,
    /// The agent is left out, for this reason.
    Skipped(String),
    Sending(Box<SettingsWrite>),
    /// The change was saved and read back. The text names the new version.
    Saved(String),
    /// The change is not known to be saved as it was meant, for this reason.
    Failed(String),
}

impl Member {
    pub fn unread(agent: AgentId) -> Self {
        Self {
            agent,
            status: Status::Unread,
            is_from_form: false,
        }
    }

    /// The change that would be sent now, or why none would be.
    fn change_to_send(&self, state: &State) -> Result<&PreparedChange, &str> {
        let change = match &self.status {
            Status::Ready(change) => change,
            Status::Skipped(why) => return Err(why),
            _ => return Err("its settings have not been read yet"),
        };

        let target = WriteTarget::Settings;
        if state.agents[self.agent].connection.read_only {
            return Err("it is read-only");
        }
        if state.outbox.is_sending(self.agent, &target)
            || state.unsettled_write(self.agent, &target).is_some()
        {
            return Err("an earlier write to its settings has no outcome yet");
        }

        Ok(change)
    }

    /// What the change would do on this agent, or what it has done.
    pub fn remark(&self, state: &State) -> Line {
        match &self.status {
            Status::Unchanged => Line::muted("has these values already"),
            Status::Sending(_) => Line::muted("sending…"),
            Status::Saved(version) => Line::new(Role::Good, format!("saved, now {version}")),
            Status::Failed(why) => Line::new(Role::Error, why),
            Status::Unread | Status::Ready(_) | Status::Skipped(_) => {
                match self.change_to_send(state) {
                    Ok(change) => describe_changes(&change.patch.masked_changes),
                    Err(why) => Line::new(Role::Warning, format!("skipped: {why}")),
                }
            }
        }
    }

    /// Names the agent, and the instance and version that a change is made against.
    fn label(&self, state: &State) -> String {
        let name = state.agents[self.agent].name();
        let Status::Ready(change) = &self.status else {
            return name.to_owned();
        };

        let base = &change.base;
        let owner = base.profile_name.as_ref().unwrap_or(&base.instance_id);
        let version = base
            .version
            .as_ref()
            .map_or("none".into(), json::plain_text);

        format!(
            "{name} · {owner} · version {}",
            text::clip(&version, VERSION_WIDTH)
        )
    }

    fn lines(&self, state: &State) -> Vec<Line> {
        let row = Line::plain("  ")
            .with_hanging_indent()
            .and(Role::Title, self.label(state) + "  ")
            .join(self.remark(state));
        let mut lines = vec![row];

        if let Ok(change) = self.change_to_send(state) {
            for caution in &change.patch.cautions {
                lines.push(Line::new(Role::Warning, format!("  ! {caution}.")));
            }
        }

        lines
    }

    fn needs_look(&self, state: &State) -> bool {
        match &self.status {
            Status::Unchanged | Status::Sending(_) | Status::Saved(_) => false,
            _ => self.change_to_send(state).is_err(),
        }
    }
}

/// Counts only the agents that would get a write.
fn title_for(members: &[Member], state: &State) -> String {
    let agents = text::count(members.len(), "agent");
    let changed_count = members
        .iter()
        .filter(|member| member.change_to_send(state).is_ok())
        .count();

    if changed_count == members.len() {
        format!("Change the settings of {agents}")
    } else {
        format!("Change the settings of {changed_count} of {agents}")
    }
}

fn describe_changes(changes: &[Change]) -> Line {
    let texts: Vec<String> = document::changes(changes)
        .iter()
        .map(|line| line.text().trim().to_owned())
        .collect();

    Line::plain(texts.join("; "))
}

fn status_after(write: &SettingsWrite, result: &WriteResult) -> Status {
    if matches!(result.outcome, Outcome::Conflict(_)) {
        return Status::Failed("version conflict: someone changed it first; not written".into());
    }
    if let Err(error) = result.outcome.result() {
        return Status::Failed(error.message);
    }

    let Some(Ok(target @ TargetState::Settings(saved))) = &result.target_state else {
        return Status::Failed("saved, but the settings could not be read back".into());
    };

    match write.verify(saved) {
        Some(mismatch) => Status::Failed(format!("saved, but {}", mismatch.describe())),
        None => Status::Saved(target.summary()),
    }
}

impl SaveOnMany {
    /// A reason that was typed for these fields comes back for the same fields.
    pub fn new(members: Vec<Member>, field_names: &str, state: &State) -> Self {
        Self {
            title: title_for(&members, state),
            members,
            draft_key: DraftKey::settings_of_many(field_names),
        }
    }

    fn count(&self, is_counted: impl Fn(&Member) -> bool) -> usize {
        self.members
            .iter()
            .filter(|member| is_counted(member))
            .count()
    }
}

impl WriteIntent for SaveOnMany {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        None
    }

    /// The agents that need a second look come first, where a long list cannot hide them.
    fn describe(&self, state: &State) -> Vec<Line> {
        let mut members: Vec<&Member> = self.members.iter().collect();
        members.sort_by_key(|member| !member.needs_look(state));

        let mut lines = document::labelled([("actor", state.config.actor.as_str())]);
        lines.extend(members.iter().flat_map(|member| member.lines(state)));

        lines
    }

    fn opens_with_warning(&self) -> bool {
        false
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let ready_count = self.count(|member| member.change_to_send(state).is_ok());

        (ready_count == 0).then(|| "none of these agents would be changed".to_owned())
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let state = &mut cx.state;
        if let Some(why) = self.obstacle(state) {
            return SubmitDecision::Refuse(why);
        }

        let mut requests = Vec::new();
        for member in &mut self.members {
            let write = match member.change_to_send(state) {
                Ok(change) => change.write(&state.config.actor, reason),
                Err(_) if matches!(member.status, Status::Unchanged) => continue,
                Err(why) => {
                    member.status = Status::Skipped(why.to_owned());
                    continue;
                }
            };

            // The form then counts the write as the save of its edits.
            if member.is_from_form
                && let Some(open) = &mut state.agents[member.agent].settings.value
            {
                open.pending_save = Some(write.clone());
            }

            member.status = Status::Sending(Box::new(write.clone()));
            requests.push((member.agent.into(), WriteRequest::Settings(write)));
        }

        SubmitDecision::Send(requests)
    }

    fn on_write_result(&mut self, write: &PendingWrite, result: &WriteResult, _: &mut Context) {
        for member in &mut self.members {
            if write.connection.agent() == Some(member.agent)
                && let Status::Sending(sent) = &member.status
            {
                member.status = status_after(sent, result);
            }
        }
    }

    fn batch_summary(&self, state: &State) -> Line {
        let saved = self.count(|member| matches!(member.status, Status::Saved(_)));
        let line = Line::new(Role::Good, format!("Finished: {saved} saved."));

        match self.count(|member| member.needs_look(state)) {
            0 => line,
            count => line.and(Role::Warning, format!(" {count} skipped or failed.")),
        }
    }
}
