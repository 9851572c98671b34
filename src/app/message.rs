//! What the runtime tells the app, and what the app asks the runtime to do.

use std::{sync::Arc, time::Duration};

use ratatui::layout::Position;

use super::write_description::WriteDescription;
use crate::{
    assistant::module::gate::{Approval, Decision},
    config::{Config, Dialect},
    error::{Error, Result},
    model::{
        case::RunOutcome,
        draft::DraftKey,
        event::Cursor,
        ids::{AgentId, ConnectionId},
        write::WriteTarget,
    },
    net::download::Download,
    outbox::OutboxRow,
    store::{chats::CardStatus, drafts::StoredDrafts, operations::TrackedOperation},
    widgets::Key,
    workflows::{
        WriteRequest, WriteResult,
        alerts::Alert,
        chat::{TurnRequest, transcript::TranscriptUpdate},
        hall::Inbox,
        query::{AnyOutput, AnyQuery},
        watch::AgentUpdate,
    },
};

/// How many settled writes [`Message::Outbox`] holds at most.
pub const SETTLED_WRITES_SHOWN: u32 = 200;

/// Identifies one request, so that a late reply cannot be taken for the answer to a newer one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RequestId(pub u64);

/// A write that has left the app and has no result yet.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingWrite {
    pub id: RequestId,
    pub connection: ConnectionId,
    pub target: WriteTarget,
    /// The action's name in the outbox.
    pub action: String,
    pub description: WriteDescription,
    /// The key of the draft that the write came from, and the reason or text that was sent.
    pub draft: Option<(DraftKey, String)>,
    /// The case or the record as it was read before the write, to tell whether it has changed.
    pub target_before: Option<Arc<serde_json::Value>>,
    /// The fields that the write corrects, to compare with the case that is read back.
    pub corrections: Option<Arc<serde_json::Value>>,
}

/// What the operator did with the mouse.
#[derive(Clone, Copy, Debug)]
pub enum Mouse {
    Click(Position),
    /// The number of rows, positive downwards.
    Wheel(isize),
}

/// Input for the app: from the terminal, from the clock or from background work.
pub enum Message {
    Key(Key),
    Mouse(Mouse),
    Paste(String),
    /// The new text of the field that was opened in `$EDITOR`.
    Edited(Result<String>),
    /// Sent about once a second.
    Tick,
    /// The terminal has shown the frame with this number.
    Drawn(u64),

    /// The stored drafts and earlier reasons. Sent at the start, and whenever any console has
    /// changed them.
    DraftsRestored(Result<(StoredDrafts, Vec<String>)>),
    /// News from the task that watches an agent.
    Agent(AgentId, AgentUpdate),
    /// The agent's replies are read in this dialect from now on, and its recent events again.
    DialectReplaced(AgentId, Arc<Dialect>),
    Outbox(Vec<OutboxRow>),
    /// The long-running operations that commands to this agent have started.
    Operations(AgentId, Result<Vec<TrackedOperation>>),
    /// Everything that Eva is waiting for the operator to approve.
    Approvals(Vec<Approval>),
    /// The tools that need no approval for the rest of the run.
    AllowedTools(Vec<String>),
    /// Why the MCP module is not being served, or `None` once it is.
    Module(Option<Error>),

    Inbox(Inbox),
    /// The hall was polled. The value says whether more events are waiting there.
    HallPolled(Result<bool>),
    /// The hall thread with this id has been read again, or could not be.
    ThreadRead(String, Result<()>),

    /// New parts of a chat turn.
    Turn(RequestId, Vec<TranscriptUpdate>),
    /// The operator's message did not reach Eva.
    TurnNotSent(RequestId, Error),

    /// A line about how far a query or a write has come.
    Progress(RequestId, String),
    WriteFinished(PendingWrite, Box<WriteResult>),
    /// The run that an agent started for this write has ended.
    RunEnded(PendingWrite, RunOutcome),
    /// The result of a [`Task::Query`].
    Reply(RequestId, AnyOutput),
    /// A result for the status line.
    Notice(Result<String>),
}

/// Something that the runtime must do for the app.
#[derive(Debug)]
#[allow(
    clippy::large_enum_variant,
    reason = "effects are few, and live only until the runtime has run them"
)]
pub enum Effect {
    Task(Task),
    Bell,
    /// Asks the terminal to show this text on the desktop.
    Notify(String),
    Copy(String),
    Redraw,
    Suspend,
    /// Lends the terminal to another program until that program ends.
    Foreground(ExternalProgram),
    Exit(Exit),
}

/// Work for the background.
#[derive(Debug)]
pub enum Task {
    Write(PendingWrite, Box<WriteRequest>),
    /// Sends the outbox entry with this id again.
    Retry(PendingWrite, i64),
    /// Gives up the outbox entry with this id.
    Discard(i64),

    Query(RequestId, Box<dyn AnyQuery>),
    /// Stops a query, which then sends no reply.
    Cancel(RequestId),
    /// Polls every connection now.
    Refresh,
    /// Connects to the agents that this config has gained at its end, and watches them.
    WatchAddedAgents(Arc<Config>),

    SaveDraft(DraftChange),
    RememberReason(String),
    SaveCursor {
        agent: AgentId,
        cursor: Cursor,
    },
    /// Stores what the operator did with the card that has this id.
    RecordCardStatus(String, CardStatus),

    /// Gives these alerts to `[alerts] command`.
    RunAlertCommand(Vec<Alert>),

    Hall(InboxCommand),
    Turn(RequestId, TurnRequest),
    StopTurn(RequestId),
    /// Answers the approval with this id.
    Decide(uuid::Uuid, Decision),
    /// Lets every call of this tool go ahead without approval, for the rest of the run.
    AllowTool(String),
    /// Makes the calls of this tool need approval again.
    RevokeTool(String),
}

/// Work on the hall's inbox. Its result is a new [`Message::Inbox`].
#[derive(Debug, PartialEq)]
pub enum InboxCommand {
    /// Reads the thread with this id again.
    Read(String),
    /// Marks threads as done, and schedules the acknowledgement of their events. With no
    /// `acknowledge_after`, it undoes that.
    Done {
        threads: Vec<SeenThread>,
        acknowledge_after: Option<Duration>,
    },
    /// Acknowledges the stored events, so that the hall hands out the next ones.
    FetchMore,
    /// Says whether the Hall tab is on the screen, which decides how often the hall is polled.
    TabShown(bool),
}

/// A thread's id, and those of its open events that were on the screen.
#[derive(Clone, Debug, PartialEq)]
pub struct SeenThread {
    pub id: String,
    pub events: Vec<String>,
}

/// A change to one part of a draft.
#[derive(Debug)]
pub struct DraftChange {
    /// The draft's key, and the name of the part.
    pub slot: (DraftKey, String),
    /// The text that the operator saw and replaced. The store uses it to notice another console's
    /// changes.
    pub old: String,
    pub new: String,
}

/// A program that takes over the terminal for a while.
#[derive(Debug)]
pub enum ExternalProgram {
    /// `$EDITOR`, on this text.
    Edit(String),
    /// The configured viewer, on this file.
    View(Arc<Download>),
    /// Prints this text with no frame around it, so that it can be selected with the mouse.
    ShowText(String),
    /// The connection's `token_command`, which may ask for a password.
    TokenCommand(ConnectionId),
}

/// Why the console ends.
#[derive(Debug, PartialEq)]
pub enum Exit {
    Quit,
    /// The operator asked for the demo.
    Demo,
    /// The config has changed. The text is for the status line of the new console.
    Restart(String),
}
