#![allow(unused, clippy::all)]
use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;
use ratatui::layout::Position;
use secrecy::SecretString;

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
