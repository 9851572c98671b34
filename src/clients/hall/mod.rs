//! The client of the collaboration hall (hall-v1): its account, its events and its threads.
//!
//! At the hall, one account (the requester) asks another (the target) for work. Their exchange is
//! a collaboration, and its messages and task make up a thread. Writes to a thread go through the
//! outbox: see `writes`.

mod account;
mod files;
mod submissions;
mod task;
mod thread;
mod uploads;
mod writes;

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::Url;

use self::account::TokenOwner;
pub use self::{
    account::{Account, require_account},
    files::{HallFile, MAX_FILE_BYTES, VIDEO_MEDIA_TYPE},
    submissions::Submission,
    task::HallTask,
    thread::{HallMessage, Permission, RawThread, Thread},
    writes::HallWriteContext,
};
use crate::{
    config::{Config, Connection, Dialect, address},
    error::{Error, Result},
    json,
    model::list::PageCount,
    net::{Call, Http, not_json},
};

/// The path at which the hall says whose token this is.
pub const STATE_PATH: &str = "/api/hall/state";
/// The most event ids that one request acknowledges.
pub const MAX_ACKS_PER_REQUEST: usize = 50;

const MESSAGES_PER_PAGE: usize = 100;
const MAX_MESSAGES_PER_THREAD: usize = 100_000;

const DEFAULT_POLL_PAUSE_SECONDS: f64 = 15.0;
const MIN_POLL_PAUSE_SECONDS: f64 = 1.0;
const MAX_POLL_PAUSE_SECONDS: f64 = 3600.0;

/// The connection to a hall.
pub struct Hall {
    pub http: Http,
    /// Whose token was last used for a poll or an acknowledgement.
    token_owner: Mutex<Option<TokenOwner>>,
}

/// The hall's notice that something has happened in a collaboration.
#[derive(Clone, Debug)]
pub struct HallEvent {
    /// The id as JSON text, so that it is acknowledged in the type in which it came.
    pub id: String,
    /// The collaboration's id. Empty if the event names none.
    pub collaboration: String,
    pub json: Value,
}

/// The reply to one poll.
pub struct EventBatch {
    pub events: Vec<HallEvent>,
    /// The hall holds back further events until these are acknowledged.
    pub has_more: bool,
    /// How long the hall asks us to wait before the next poll.
    pub pause: Duration,
}

impl HallEvent {
    /// Returns `None` for an event that has no id.
    fn parse(event: &Value) -> Option<Self> {
        let collaboration = match &event["collaboration_id"] {
            Value::Null => &event["collaboration"]["id"],
            id => id,
        };

        Some(Self {
            id: event.get("id")?.to_string(),
            collaboration: text_or_empty(collaboration),
            json: event.clone(),
        })
    }
}

impl Hall {
    pub fn new(connection: Connection, config: &Config) -> Self {
        Self {
            http: Http::new(connection, config.limits, &config.state_dir),
            token_owner: Mutex::default(),
        }
    }

    pub fn connection(&self) -> &Connection {
        &self.http.connection
    }

    pub fn dialect(&self) -> &Dialect {
        &self.connection().dialect
    }

    /// Fetches the account's oldest events that have not been acknowledged.
    pub async fn poll(&self, account_id: &str) -> Result<EventBatch> {
        let call = Call::post("/api/hall/agent/poll", &json!({}));
        let body = self.fetch_as(account_id, &call).await?;
        let reply = json::parse_keeping_digits(&body).map_err(|cause| not_json(&call, &cause))?;

        let Some(events) = reply["events"].as_array() else {
            return Err(Error::failed(format!(
                "the poll's reply is not an inbox; it holds {}",
                json::describe_without_data(&reply)
            )));
        };
        let pause_seconds = reply["poll_after_seconds"]
            .as_f64()
            .unwrap_or(DEFAULT_POLL_PAUSE_SECONDS)
            .clamp(MIN_POLL_PAUSE_SECONDS, MAX_POLL_PAUSE_SECONDS);

        Ok(EventBatch {
            events: events.iter().filter_map(HallEvent::parse).collect(),
            has_more: reply["has_more"] == true,
            pause: Duration::from_secs_f64(pause_seconds),
        })
    }

    /// Takes these events away from every reader of the account. Each id is JSON text.
    pub async fn acknowledge(&self, account_id: &str, event_ids: &[String]) -> Result<()> {
        let event_ids: Vec<Value> = event_ids
            .iter()
            .filter_map(|id| serde_json::from_str(id).ok())
            .collect();

        let call = Call::post("/api/hall/agent/ack", &json!({"event_ids": event_ids}));
        self.fetch_as(account_id, &call).await?;

        Ok(())
    }

    /// Reads every page of a thread.
    ///
    /// `context_url` is the address that an event gave for the thread. It is used only if it is on
    /// the hall's own origin.
    pub async fn thread(&self, id: &str, context_url: Option<String>) -> Result<Thread> {
        let path = address::path(&["api", "hall", "collaborations", id])?;
        let default_url = self.connection().address.join(&path, &[]);
        let thread_url = context_url
            .as_ref()
            .and_then(|url| default_url.join(url).ok())
            .filter(|url| url.origin() == default_url.origin())
            .unwrap_or_else(|| default_url.clone());

        let mut raw = RawThread {
            context_url,
            ..RawThread::default()
        };
        let mut after = json!(0);
        let mut page_count = PageCount::default();

        loop {
            let call = Call {
                url: Some(page_url(&thread_url, &after)),
                ..Call::get(default_url.path())
            };
            let mut page = self.http.json_keeping_digits(&call).await?;
            let known_before = raw.messages.len();
            add_page(&mut raw, &mut page, id)?;

            if page["has_more"] != true {
                return Ok(Thread::parse(id, raw, self.dialect()));
            }

            let next_after = page["next_after"].take();
            if next_after == after || raw.messages.len() > MAX_MESSAGES_PER_THREAD {
                return Err(Error::failed(format!(
                    "reading {id} makes no progress, or it has over \
                     {MAX_MESSAGES_PER_THREAD} messages"
                )));
            }
            page_count
                .add(raw.messages.len() > known_before)
                .map_err(|error| error.context(format!("the messages of {id}")))?;
            after = next_after;
        }
    }
}

/// The address of the page of a thread that follows the position `after`.
fn page_url(thread_url: &Url, after: &Value) -> Url {
    let other_parameters = thread_url
        .query_pairs()
        .filter(|(name, _)| name != "after" && name != "limit");

    let mut url = thread_url.clone();
    url.query_pairs_mut()
        .clear()
        .extend_pairs(other_parameters)
        .append_pair("after", &json::plain_text(after))
        .append_pair("limit", &MESSAGES_PER_PAGE.to_string());

    url
}

/// Moves the content of one page into `raw`.
fn add_page(raw: &mut RawThread, page: &mut Value, thread_id: &str) -> Result<()> {
    // A reply is addressed by a message's id. If the address led to another collaboration, using
    // its messages would send the reply there.
    let is_wanted_thread = json::plain_text(&page["collaboration"]["id"]) == thread_id;
    if !is_wanted_thread || !page["messages"].is_array() {
        return Err(Error::failed(format!(
            "the reply is not the thread of {thread_id}; it holds {}",
            json::describe_without_data(page)
        )));
    }

    raw.collaboration = page["collaboration"].take();
    raw.task = page["task"].take();
    if let Some(messages) = page["messages"].as_array_mut() {
        raw.messages.append(messages);
    }

    Ok(())
}

/// The error for a reply that lacks a field. It names the dialect entry that says where to look.
fn dialect_error(problem: &str, reply: &Value, dialect_entry: &str) -> Error {
    let outline = json::describe_without_data(reply);

    Error::failed(format!("{problem}; the reply holds {outline}"))
        .with_hint(format!("Set {dialect_entry} under [hall.dialect]"))
}

/// A value as plain text, with null as the empty string.
fn text_or_empty(value: &Value) -> String {
    if value.is_null() {
        String::new()
    } else {
        json::plain_text(value)
    }
}
