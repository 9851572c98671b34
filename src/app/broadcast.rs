//! What the app tells every pane and dialog.
//!
//! The state is updated before a broadcast goes out. Components only read a broadcast, and none of
//! them may rely on another component having received it first.

use std::any::Any;

use super::{
    keys::Action,
    message::{PendingWrite, RequestId},
    tab::Tab,
};
use crate::{
    clients::chat::Chat,
    error::{Error, Result},
    model::{
        case::{ActionKind, RunOutcome},
        event_subject::EventSubject,
        ids::AgentId,
        period::Period,
    },
    workflows::{WriteResult, chat::transcript::TranscriptUpdate},
};

/// Something that has happened, or that one component asks of another.
pub enum Broadcast {
    /// Sent about once a second.
    Tick,
    /// The terminal has shown the frame with this number.
    Drawn(u64),
    /// Switches to this tab, and tells its pane.
    TabShown(Tab),

    /// The stored drafts have been read, or could not be.
    DraftsRestored,
    /// The operator has turned to this agent, or with `None` back to the whole fleet.
    AgentChosen(Option<AgentId>),
    /// The console has one more agent.
    AgentAdded,
    /// The agent has just answered a request for its description, so it can be reached.
    AgentReached(AgentId),
    /// The agent has a new dialect, so what was read from it must be read again.
    DialectReplaced(AgentId),
    /// An agent's queue has been read again, or could not be.
    QueueRead,
    OutboxChanged,
    InboxChanged,
    /// The hall has answered a poll.
    HallPolled,
    /// The hall thread with this id has been read again, or could not be.
    ThreadRead(String, Result<()>),
    /// New parts of a chat turn.
    Turn(RequestId, Vec<TranscriptUpdate>),
    /// The operator's message did not reach Eva.
    TurnNotSent(RequestId, Error),
    WriteFinished(PendingWrite, Box<WriteResult>),
    /// The run that an agent started for this write has ended.
    RunEnded(PendingWrite, RunOutcome),

    /// A line about how far a query or a write has come.
    Progress(RequestId, String),
    /// The answer of a query or a dialog. [`Pending::resolve`](super::pending::Pending::resolve)
    /// reads it.
    Reply(RequestId, Box<dyn Any>),

    /// Asks the app to perform an action, as if its key had been pressed.
    Perform(Action),
    /// Asks the app to show an agent.
    GoToAgent(AgentId),
    /// Asks the Cases tab to select a case.
    ShowCase {
        agent: AgentId,
        id: String,
    },
    /// Asks the Cases tab to open the prompt of an action on a case.
    ActOnCase {
        agent: AgentId,
        id: String,
        action: ActionKind,
        /// The reason that the prompt recalls first.
        reason: String,
    },
    /// Asks the Hall tab to select the thread with this id.
    ShowThread(String),
    /// Asks the Hall tab to open the reply to the thread with this id, whose draft has changed.
    ReplyDrafted(String),
    /// Asks the Settings tab to open an agent's history, at this version if one is given.
    ShowSettingsHistory {
        agent: AgentId,
        version: Option<String>,
    },
    /// Asks the Eva tab to put the start of a question in its field.
    AskEva(String),
    /// Asks the Eva tab to rename, export or delete this chat.
    ManageChat(Action, Chat),
    /// A chat has been renamed or deleted.
    ChatsChanged,
    /// Asks the Events tab to show only the events of a job or a case.
    ShowEventsOf {
        subject: EventSubject,
        /// From the subject's first known time to its last. The events around them are loaded.
        times: Option<Period>,
    },
    /// Asks the Work tab to open the prompt of an agent's command.
    RunCommand {
        agent: AgentId,
        name: String,
    },
}
