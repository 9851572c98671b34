//! What comes into the app, and what it asks the runtime to do.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use ratatui::layout::Position;
use secrecy::SecretString;

use super::{keys::Action, tab::Tab};
use crate::{
    assistant::module::gate::{Approval, Decision},
    cards::{CardPatch, openapi::rules::Focus},
    clients::{chat::Chat, hall},
    error::{Error, Result},
    form::Schema,
    model::{
        case::{ActionKind, Case, ChosenAction, Listing},
        draft::DraftKey,
        event::{Cursor, EventPage},
        ids::{AgentId, ConnectionId},
        list::{Export, Pager},
        settings::{LoadedSettings, Profile},
        view::View,
        write::WriteTarget,
    },
    net::{download::Download, sse::Data},
    outbox::OutboxRow,
    store::{chats::CardStatus, drafts::StoredDrafts, operations::TrackedOperation},
    widgets::Key,
    workflows::{
        WriteRequest, WriteResult,
        chat::{self, TurnRequest, transcript::TranscriptUpdate},
        design::{ApplyResult, DocumentSnapshot},
        hall::{Inbox, files::Deliverable},
        login::NewAgent,
        records, settings, watch,
    },
};

/// Names one request, so that a late reply cannot be taken for the answer to a newer one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RequestId(pub u64);

/// A write that has left the app and has no outcome yet.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingWrite {
    pub id: RequestId,
    pub connection: ConnectionId,
    pub target: WriteTarget,
    pub action: String,
    /// The key of the draft that it came from, and the reason that was sent.
    pub draft: Option<(DraftKey, String)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Mouse {
    Click(Position),
    /// In rows, downwards.
    Wheel(isize),
}

pub enum Message {
    Key(Key),
    Mouse(Mouse),
    Paste(String),
    /// About once a second.
    Tick,
    /// The terminal has taken this frame.
    Drawn(u64),
    /// The stored drafts and earlier reasons: at the start, and when any console has changed them.
    Restored(Result<(StoredDrafts, Vec<String>)>),
    Watch(AgentId, watch::AgentUpdate),
    Outbox(Vec<OutboxRow>),
    Operations(AgentId, Result<Vec<TrackedOperation>>),
    Approvals(Vec<Approval>),
    /// Why the module is not served, or that it now is.
    Module(Option<Error>),
    Inbox(Inbox),
    /// Whether more events wait behind those that were fetched.
    Polled(Result<bool>),
    ThreadRead(String, Result<()>),
    /// A turn that was not sent ends in a `Reply` with the error instead.
    Turn(RequestId, Vec<TranscriptUpdate>),
    Progress(RequestId, String),
    Written(PendingWrite, Box<WriteResult>),
    Reply(RequestId, Result<Reply>),
    /// The text of the field that was given to `$EDITOR`.
    Edited(Result<String>),
    Notice(Result<String>),

    // These come from one layer, for another.
    TabShown(Tab),
    Chosen(Action),
    ShowCase {
        agent: AgentId,
        id: String,
    },
    /// Opens the prompt of an action on the case.
    ActOnCase {
        agent: AgentId,
        id: String,
        action: ActionKind,
    },
    /// The start of a question, for Eva's field.
    AskAbout(String),
    ChatChosen(Chat),
    ShowJobEvents {
        agent: AgentId,
        id: String,
    },
    RunCommand {
        agent: AgentId,
        name: String,
    },
    Picked(RequestId, usize),
    Ticked(RequestId, Vec<usize>),
    Answered(RequestId, String),
    SettingsEdited,
}

pub enum Reply {
    Cases(Listing),
    Case(Arc<Case>),
    Source {
        file: Arc<Download>,
        preview: Option<String>,
    },
    /// `fetch` is a command that brings the file to the operator's own machine.
    Saved {
        path: PathBuf,
        fetch: String,
    },
    Completions(Vec<String>),
    Document(ChosenAction),
    Gap(EventPage),
    Deliverables(Vec<Deliverable>),
    Settings(LoadedSettings),
    Profiles(Vec<Profile>),
    SettingsHistory(Box<settings::HistoryPage>),
    /// With why the list may be short.
    Chats(Vec<Chat>, Option<Error>),
    ChatHistory(Box<chat::ChatHistory>),
    Markdown(String),
    Design(Arc<DocumentSnapshot>, Focus),
    Applying(ApplyResult),
    Page(Box<records::RecordPage>),
    Record(Arc<records::Record>),
    Views(Arc<[View]>),
    /// The instance that was read, and its binding with the key masked.
    Binding(String, Option<serde_json::Value>),
    /// A line for the operator.
    Done(String),
}

#[derive(Debug)]
pub enum Effect {
    Task(Task),
    Bell,
    Copy(String),
    Redraw,
    Suspend,
    /// Takes the terminal from the console for a while.
    Foreground(ExternalProgram),
    Exit(Exit),
}

/// Work for the background.
#[derive(Debug)]
pub enum Task {
    Write(PendingWrite, Box<WriteRequest>),
    Retry(PendingWrite, i64),
    Discard(i64),
    SaveDraft(DraftChange),
    RememberReason(String),
    SaveCursor {
        agent: AgentId,
        cursor: Cursor,
    },
    Refresh,
    Ask(RequestId, Request),
    /// Gives up a request, which then gets no reply.
    Cancel(RequestId),
    Hall(InboxCommand),
    Turn(RequestId, TurnRequest),
    StopTurn(RequestId),
    Decide(uuid::Uuid, Decision),
    RecordCardStatus(String, CardStatus),
}

/// Work on the hall's inbox. Its result is a new `Message::Inbox`.
#[derive(Debug, PartialEq)]
pub enum InboxCommand {
    Read(String),
    /// With the events that were on the screen. `None` takes it back.
    Done {
        id: String,
        events: Vec<String>,
        acknowledge_at: Option<Timestamp>,
    },
    FetchOn,
    InUse(bool),
}

#[derive(Debug)]
pub struct DraftChange {
    /// The draft's key, and its part.
    pub place: (DraftKey, String),
    pub old: String,
    pub new: String,
}

/// Work that answers with a `Reply`.
#[derive(Debug)]
pub enum Request {
    Cases {
        agent: AgentId,
        status: String,
    },
    Case {
        agent: AgentId,
        id: String,
    },
    Source {
        agent: AgentId,
        case_id: String,
    },
    SaveDownload(Arc<Download>),
    Completions(String),
    Document(PathBuf),
    Gap {
        agent: AgentId,
        after: u64,
        until: u64,
    },
    SaveLines {
        path: PathBuf,
        lines: Vec<Data>,
    },
    Settings {
        agent: AgentId,
        profile: Option<String>,
    },
    Profiles {
        agent: AgentId,
    },
    SettingsHistory {
        agent: AgentId,
        schema: Arc<Schema>,
        pager: Box<Pager>,
    },
    Page {
        agent: AgentId,
        pager: Box<Pager>,
    },
    Job {
        agent: AgentId,
        id: String,
    },
    Views {
        agent: AgentId,
    },
    Record {
        agent: AgentId,
        view: String,
        id: String,
    },
    Binding {
        agent: AgentId,
    },
    Export {
        agent: AgentId,
        export: Export,
        name: String,
    },
    Chats {
        only_own: bool,
    },
    ChatHistory(String),
    /// The document as it is now, after setting the focus if one is given.
    Design {
        focus: Option<Focus>,
    },
    ApplyToFile {
        card: String,
        patch: Box<CardPatch>,
        seen: Option<String>,
    },
    UndoInFile,
    Aside(String),
    HallFile(hall::HallFile),
    Deliverables(Vec<(Option<String>, PathBuf)>, Box<hall::HallTask>),
    Login {
        connection: ConnectionId,
        token: SecretString,
        in_file: bool,
    },
    AddAgent(Box<NewAgent>),
}

#[derive(Debug)]
pub enum ExternalProgram {
    Edit(String),
    View(Arc<Download>),
    Unframed(String),
    TokenCommand(ConnectionId),
}

#[derive(Debug, PartialEq)]
pub enum Exit {
    Quit,
    Demo,
    /// The config has changed. The text is for the status line of the new console.
    Restart(String),
}
