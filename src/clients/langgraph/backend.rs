//! A LangGraph server behind the trait that every kind of agent implements.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{
    SERVER_DESCRIPTION, Server,
    api::with_address_hint,
    assistants::{names_of, profile_of},
    events::microseconds,
    poller::Poller,
    wire::{Assistant, ThreadStatus},
};
use crate::{
    clients::{AgentBackend, EventFeed, eacp},
    error::{Error, ErrorKind, Result},
    json,
    model::{
        agent::{AgentInfo, Feature, Readiness},
        case::{Case, CaseListing, CaseWrite, NamedCases, RunOutcome},
        event::{Event, EventPage, EventRecord, FeedStart, FeedUpdate},
        list::{ListKind, PAGE_SIZE, Pager},
        settings::{LoadedSettings, Profile, SaveReceipt, SettingsWrite},
        write::{ExtraFields, StoredWrite},
    },
    net::Call,
};

/// The server forgets a question once it is answered, so cases have no other status.
const QUEUE_STATUS: &str = "open";

#[async_trait]
impl AgentBackend for Server {
    /// `/info` needs no token. Listing the assistants does, so a refused token shows here.
    async fn info(&self) -> Result<AgentInfo> {
        let info = self
            .http
            .json(&Call::get("/info"))
            .await
            .map_err(with_address_hint)?;

        let assistants = match self.assistants(PAGE_SIZE).await {
            Ok(assistants) => Some(assistants),
            // A token may be allowed to answer threads and nothing else.
            Err(error) if error.status() == Some(403) => None,
            Err(error) => return Err(with_address_hint(error)),
        };
        Ok(self.describe(info, assistants.as_deref()))
    }

    async fn readiness(&self) -> Result<Readiness> {
        match self.http.json(&Call::get("/ok")).await {
            Ok(reply) => Ok(Readiness {
                ready: reply["ok"] != false,
                json: Value::Null,
            }),
            Err(error) => match error.problem() {
                Some(problem) if problem.status >= 500 => Ok(Readiness {
                    ready: false,
                    json: problem.body.clone(),
                }),
                _ => Err(error),
            },
        }
    }

    async fn status(&self) -> Result<Value> {
        self.thread_counts().await
    }

    async fn cases(&self, status: Option<&str>) -> Result<CaseListing> {
        match status {
            Some(other) if !other.eq_ignore_ascii_case(QUEUE_STATUS) => Err(Error::new(
                ErrorKind::NotOffered,
                format!("{SERVER_DESCRIPTION} keeps only open cases"),
            )),
            _ => self.list_cases().await,
        }
    }

    async fn case(&self, id: &str) -> Result<Case> {
        self.read_case(id).await
    }

    /// Every event names its thread. Even the start of a run may take a case out of the queue.
    fn case_named_by(&self, event: &Event) -> Option<String> {
        event.json()["job_id"].as_str().map(str::to_owned)
    }

    async fn named_cases(&self, ids: Vec<String>) -> Vec<Result<NamedCases>> {
        match self.read_named_threads(&ids).await {
            Ok(readings) => readings,
            Err(error) => vec![Err(error)],
        }
    }

    async fn encode_case_write(&self, write: &CaseWrite) -> Result<StoredWrite> {
        require_no_extra_fields(&write.extra_fields)?;

        self.encode_answer(write).await
    }

    async fn follow_run(&self, reply: &Value) -> Option<RunOutcome> {
        self.follow_run(reply).await
    }

    async fn latest_events(&self, count: usize) -> Result<Vec<EventRecord>> {
        self.latest_thread_events(count).await
    }

    async fn events_after(&self, after: u64) -> Result<EventPage> {
        self.thread_events_after(after).await
    }

    fn event_number_before(&self, time: Timestamp) -> Option<u64> {
        Some(microseconds(time).saturating_sub(1))
    }

    fn event_feed(
        &self,
        start: FeedStart,
        _silence: Duration,
        updates: mpsc::Sender<FeedUpdate>,
    ) -> Box<dyn EventFeed + '_> {
        Box::new(Poller::new(self, start, updates))
    }

    async fn profiles(&self) -> Result<Vec<Profile>> {
        self.list_profiles().await
    }

    async fn settings(&self, profile: Option<&str>) -> Result<LoadedSettings> {
        self.load_settings(profile).await
    }

    async fn encode_settings_write(&self, write: &SettingsWrite) -> Result<StoredWrite> {
        require_no_extra_fields(&write.extra_fields)?;

        self.encode_assistant_change(write).await
    }

    async fn save_receipt(&self, reply: &Value) -> SaveReceipt {
        self.receipt_of_save(reply).await
    }

    async fn next_page(&self, pager: &mut Pager) -> Result<Vec<String>> {
        if pager.is_finished {
            return Ok(Vec::new());
        }

        match pager.list.clone() {
            ListKind::Jobs { status } => self.thread_page(status.as_deref(), pager).await,
            ListKind::SettingsHistory { instance_id } => {
                self.history_page(&instance_id, pager).await
            }
            ListKind::Ledger => Err(Feature::Ledger.not_offered_by(SERVER_DESCRIPTION)),
            ListKind::View { .. } => Err(Feature::Views.not_offered_by(SERVER_DESCRIPTION)),
            ListKind::Cases { .. } | ListKind::Events { .. } => Err(Error::failed(
                "the cases and events of a LangGraph server are not read by pages",
            )),
        }
    }

    async fn job(&self, id: &str) -> Result<Value> {
        self.whole_thread(id).await
    }

    fn eacp(&self, feature: Feature) -> Result<&eacp::Agent> {
        Err(feature.not_offered_by(SERVER_DESCRIPTION))
    }
}

impl Server {
    /// `assistants` is the first page of them, or `None` if the token may not list them.
    fn describe(&self, info: Value, assistants: Option<&[Assistant]>) -> AgentInfo {
        let mut summary = vec![("name".to_owned(), "LangGraph Agent Server".to_owned())];
        for (label, pointer) in [
            ("version", "/version"),
            ("langgraph", "/langgraph_py_version"),
            ("host", "/host/kind"),
        ] {
            if let Some(value) = info.pointer(pointer).filter(|value| !value.is_null()) {
                summary.push((label.to_owned(), json::plain_text(value)));
            }
        }
        if !self.options.claim {
            summary.push((
                "claiming".to_owned(),
                "off, so two consoles can both pass one step".to_owned(),
            ));
        }

        let listed = match assistants {
            None => "this token may not list them".to_owned(),
            Some(first) if first.len() >= PAGE_SIZE => {
                format!("{} or more: {}", first.len(), names_of(first))
            }
            Some(all) => format!("{}: {}", all.len(), names_of(all)),
        };
        summary.push(("assistants".to_owned(), listed));

        let mut features = vec![Feature::EventHistory, Feature::EventStream, Feature::Jobs];
        if assistants.is_some() {
            features.push(Feature::Settings);
        }

        let assistant_records: Option<Value> =
            assistants.map(|all| all.iter().map(id_and_name).collect());

        AgentInfo {
            name: "LangGraph".to_owned(),
            instance_id: String::new(),
            summary,
            features,
            commands: Vec::new(),
            case_statuses: vec![QUEUE_STATUS.to_owned()],
            job_statuses: ThreadStatus::SEARCHABLE
                .map(|status| status.name().to_owned())
                .into(),
            jobs_title: "Threads",
            subject: SERVER_DESCRIPTION,
            json: json!({"server": info, "assistants": assistant_records}),
        }
    }
}

fn id_and_name(assistant: &Assistant) -> Value {
    let profile = profile_of(assistant);

    json!({"id": profile.id, "name": profile.name})
}

/// A LangGraph server's requests are fixed, so an extra field would be dropped without a word.
fn require_no_extra_fields(extra_fields: &ExtraFields) -> Result<()> {
    if extra_fields.is_empty() {
        return Ok(());
    }

    Err(Error::usage("a LangGraph server takes no extra fields"))
}
