//! One record of a batch: whether it can be written to, how its write has ended, and its row.

use std::sync::Arc;

use serde_json::Value;

use super::BatchToRun;
use crate::{
    app::{
        components::record_list::MarkedRecord,
        dialogs::{run_action, write_prompt::room_in_batch_row},
        pending::Loading,
        state::State,
    },
    error::Result,
    json,
    model::{ids::AgentId, write::WriteTarget},
    outbox::Outcome,
    text,
    widgets::{Line, Role},
    workflows::{WriteResult, aftermath::Aftermath, records::Record},
};

/// A longer version is a hash, whose start is enough to tell it from another.
const VERSION_WIDTH: usize = 10;
const CHANGES_WIDTH: usize = 200;

/// One of the marked records.
pub struct Member {
    agent: AgentId,
    pub marked: MarkedRecord,
    pub target: WriteTarget,
    /// The record as it was read for this batch, and until then as it was marked.
    latest: Arc<Record>,
    pub status: Status,
}

/// How far the batch has come with one record.
pub enum Status {
    Unread,
    Reading(Loading<Arc<Record>>),
    Ready,
    /// The record is left out, for this reason.
    Skipped(String),
    Sending,
    Done(Aftermath),
    /// The write has changed nothing, for this reason.
    Failed(String),
    /// The write may have landed.
    Unknown,
}

impl Member {
    pub fn new(batch: &BatchToRun, marked: &MarkedRecord) -> Self {
        Self {
            agent: batch.agent,
            marked: marked.clone(),
            target: WriteTarget::Record {
                id: json::plain_text(&marked.id),
                view: batch.view.clone(),
            },
            latest: marked.as_marked.clone(),
            status: Status::Unread,
        }
    }

    pub fn id_text(&self) -> String {
        json::plain_text(&self.marked.id)
    }

    pub fn is_unread(&self) -> bool {
        matches!(self.status, Status::Unread | Status::Reading(_))
    }

    pub fn is_done(&self) -> bool {
        matches!(self.status, Status::Done(_))
    }

    pub fn is_done_without_change(&self) -> bool {
        matches!(&self.status, Status::Done(aftermath) if aftermath.is_unchanged())
    }

    /// The version to send: that of the latest read, or else that of the row.
    pub fn version(&self, state: &State) -> Option<Value> {
        let pointers = &state.agents[self.agent].dialect().records.version;
        let marked_version = pointers.find(&self.marked.as_marked.json);

        pointers.find(&self.latest.json).or(marked_version).cloned()
    }

    /// Why the record gets no write.
    pub fn skip_reason(&self, state: &State) -> Option<String> {
        match &self.status {
            Status::Skipped(why) => Some(why.clone()),
            Status::Ready if self.has_unsettled_write(state) => {
                Some("an earlier write to it has no outcome yet".to_owned())
            }
            _ => None,
        }
    }

    fn has_unsettled_write(&self, state: &State) -> bool {
        state.outbox.is_sending(self.agent, &self.target)
            || state.unsettled_write(self.agent, &self.target).is_some()
    }

    pub fn on_read(&mut self, result: Result<Arc<Record>>, state: &State) {
        let dialect = state.agents[self.agent].dialect();
        let as_marked = &self.marked.as_marked;

        self.status = match result {
            Ok(record) if record.has_changed_since(as_marked, dialect) => {
                Status::Skipped(describe_change(as_marked, &record))
            }
            Ok(record) => {
                self.latest = record;
                Status::Ready
            }
            Err(error) if error.status() == Some(404) => Status::Skipped("it has gone".to_owned()),
            Err(error) => Status::Skipped(format!("it could not be read: {}", error.message)),
        };
    }

    pub fn on_write_result(&mut self, result: &WriteResult) {
        self.status = match (&result.outcome, result.outcome.result()) {
            (_, Ok(_)) => Status::Done(Aftermath::of(result, Some(&self.latest.json))),
            (Outcome::Unknown { .. }, _) => Status::Unknown,
            (_, Err(error)) => Status::Failed(error.message),
        };
    }

    pub fn needs_look(&self, state: &State) -> bool {
        match &self.status {
            Status::Unread | Status::Reading(_) | Status::Ready => {
                self.marked.is_hidden || self.skip_reason(state).is_some()
            }
            Status::Sending => false,
            Status::Done(aftermath) => aftermath.is_doubtful(),
            Status::Skipped(_) | Status::Failed(_) | Status::Unknown => true,
        }
    }

    /// The record's id and version, and what will happen to it or has happened.
    pub fn row(&self, state: &State) -> Line {
        let mut label = text::safe(&self.id_text()).into_owned();
        if let Some(version) = self.version(state) {
            let version = json::plain_text(&version);
            label += &format!(
                " · version {}",
                text::clip(&text::safe(&version), VERSION_WIDTH)
            );
        }

        let start = Line::plain("  ")
            .with_hanging_indent()
            .and(Role::Text, label + "  ");
        let room = room_in_batch_row(&start, state);

        start.join(self.remark(room, state))
    }

    fn remark(&self, room: usize, state: &State) -> Line {
        if let Some(why) = self.skip_reason(state) {
            return Line::new(Role::Warning, format!("skipped: {}", text::safe(&why)));
        }

        match &self.status {
            Status::Sending => Line::muted("waiting…"),
            Status::Done(aftermath) => done_remark(aftermath),
            Status::Failed(why) => Line::new(Role::Error, text::safe(why)),
            Status::Unknown => Line::new(Role::Error, "outcome unknown: it may have landed"),
            _ => self.preview(room, state),
        }
    }

    fn preview(&self, room: usize, state: &State) -> Line {
        let summary = run_action::summary(&self.latest, state.agents[self.agent].dialect());
        let summary = Line::muted(text::clip(&text::safe(&summary), room));

        if self.marked.is_hidden {
            Line::new(Role::Warning, "not in the list on the screen  ").join(summary)
        } else {
            summary
        }
    }
}

fn describe_change(as_marked: &Record, latest: &Record) -> String {
    let changes = latest.changes_since(as_marked);
    let changes: Vec<String> = changes.iter().map(ToString::to_string).collect();
    let changes = changes.join("; ");

    format!(
        "changed since it was marked ({})",
        text::clip(&changes, CHANGES_WIDTH)
    )
}

fn done_remark(aftermath: &Aftermath) -> Line {
    let Some(sentences) = aftermath.sentences() else {
        return Line::new(Role::Good, "done");
    };
    let role = if aftermath.is_doubtful() {
        Role::Warning
    } else {
        Role::Text
    };

    Line::new(Role::Good, "done. ").and(role, text::safe(&sentences))
}
