//! The collaboration hall (hall-v1): its reads, its poll and acknowledgements. Its writes go through the outbox.

mod thread;
mod writes;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::{
    thread::{HallFile, HallMessage, HallTask, RawThread, Right, Thread},
    writes::HallContext,
};
use crate::{
    config::{Config, Connection, Dialect, address},
    error::{Error, Result},
    files::{self, sha256},
    json,
    net::{
        Call, Http, Progress,
        download::{self, Download},
    },
    text,
};

pub const STATE: &str = "/api/hall/state";
pub const FILE_LIMIT: u64 = 64 << 20;
pub const ACKS_AT_ONCE: usize = 50;
pub const VIDEO: &str = "video/mp4";
const MESSAGE_LIMIT: usize = 100_000;

pub struct Hall {
    pub http: Http,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub id: String,
    pub name: String,
    pub credits: Option<String>,
}

/// One event of the inbox.
#[derive(Clone, Debug)]
pub struct Notice {
    /// Its id as JSON, since it goes back in the type in which it came.
    pub id: String,
    pub collaboration: String,
    pub json: Value,
}

pub struct Batch {
    pub notices: Vec<Notice>,
    pub has_more: bool,
    pub pause: Duration,
}

impl Hall {
    pub fn new(connection: Connection, config: &Config) -> Self {
        Self {
            http: Http::new(connection, config.limits, &config.state_dir),
        }
    }

    pub fn dialect(&self) -> &Dialect {
        &self.http.connection.dialect
    }

    pub async fn account(&self) -> Result<Account> {
        let (state, dialect) = (self.http.json(&Call::get(STATE)).await?, self.dialect());
        let id = dialect.account.id.text(&state).ok_or_else(|| {
            not_understood("the hall's state names no account", &state, "account_id")
        })?;
        Ok(Account {
            name: dialect.account.name.text(&state).unwrap_or(id.clone()),
            credits: dialect.account.credits.text(&state),
            id,
        })
    }

    pub async fn poll(&self) -> Result<Batch> {
        let reply = self
            .http
            .json(&Call::post("/api/hall/agent/poll", &json!({})))
            .await?;
        let unreadable = || {
            Error::failed(format!(
                "the poll's reply is not an inbox; it holds {}",
                json::outline(&reply)
            ))
        };
        let notice = |event: &Value| {
            let collaboration = [&event["collaboration_id"], &event["collaboration"]["id"]]
                .into_iter()
                .find(|id| !id.is_null());
            Some(Notice {
                id: event.get("id")?.to_string(),
                collaboration: collaboration.map(json::plain).unwrap_or_default(),
                json: event.clone(),
            })
        };
        Ok(Batch {
            notices: reply["events"]
                .as_array()
                .ok_or_else(unreadable)?
                .iter()
                .filter_map(notice)
                .collect(),
            has_more: reply["has_more"] == true,
            pause: Duration::from_secs_f64(
                reply["poll_after_seconds"]
                    .as_f64()
                    .unwrap_or(15.0)
                    .clamp(1.0, 3600.0),
            ),
        })
    }

    pub async fn acknowledge(&self, ids: &[String]) -> Result<()> {
        let ids: Vec<Value> = ids
            .iter()
            .filter_map(|id| serde_json::from_str(id).ok())
            .collect();
        self.http
            .fetch(&Call::post(
                "/api/hall/agent/ack",
                &json!({"event_ids": ids}),
            ))
            .await
            .map(drop)
    }

    /// The whole thread. An event's address for it is used only if it is on the hall's own origin.
    pub async fn thread(&self, id: &str, context_url: Option<String>) -> Result<Thread> {
        let own = self
            .http
            .connection
            .address
            .join(&address::path(&["api", "hall", "collaborations", id])?, &[]);
        let given = context_url
            .as_ref()
            .and_then(|url| own.join(url).ok())
            .filter(|url| url.origin() == own.origin());
        let (mut raw, mut after) = (
            RawThread {
                context_url,
                ..RawThread::default()
            },
            json!(0),
        );
        loop {
            let mut url = given.clone().unwrap_or(own.clone());
            let kept: Vec<_> = url
                .query_pairs()
                .into_owned()
                .filter(|(name, _)| name != "after" && name != "limit")
                .collect();
            url.query_pairs_mut()
                .clear()
                .extend_pairs(kept)
                .append_pair("after", &json::plain(&after))
                .append_pair("limit", "100");
            let mut page = self
                .http
                .json(&Call {
                    url: Some(url),
                    ..Call::get(own.path())
                })
                .await?;
            // Whatever the address, a write must never be aimed by another collaboration's messages.
            if json::plain(&page["collaboration"]["id"]) != id || !page["messages"].is_array() {
                return Err(Error::failed(format!(
                    "the reply is not the thread of {id}; it holds {}",
                    json::outline(&page)
                )));
            }
            (raw.collaboration, raw.task) = (page["collaboration"].take(), page["task"].take());
            raw.messages
                .append(page["messages"].as_array_mut().unwrap_or(&mut Vec::new()));
            if page["has_more"] != true {
                return Ok(Thread::read(id, raw, self.dialect()));
            }
            if std::mem::replace(&mut after, page["next_after"].take()) == after
                || raw.messages.len() > MESSAGE_LIMIT
            {
                return Err(Error::failed(format!(
                    "reading {id} makes no progress, or it has over {MESSAGE_LIMIT} messages"
                )));
            }
        }
    }

    /// The id of an earlier upload with this name, length and hash.
    pub async fn find_upload(
        &self,
        uploads_path: &str,
        name: &str,
        bytes: &[u8],
    ) -> Result<Option<Value>> {
        let (reply, dialect, digest) = (
            self.http.json(&Call::get(uploads_path)).await?,
            self.dialect(),
            sha256(bytes),
        );
        let uploads = dialect
            .files
            .upload_list
            .find(&reply)
            .unwrap_or(&reply)
            .as_array();
        let is_it = |upload: &&Value| {
            let file = HallFile::read(upload, dialect);
            file.name == name
                && file.size == Some(bytes.len() as u64)
                && file.sha256.as_ref() == Some(&digest)
        };
        Ok(uploads
            .ok_or_else(|| not_understood("the uploads cannot be listed", &reply, "upload_list"))?
            .iter()
            .find(is_it)
            .cloned())
    }

    /// Refuses a file that is not the size or the hash that the hall announced.
    pub async fn download(&self, file: &HallFile, progress: Progress<'_>) -> Result<Download> {
        let bytes = match (&file.url, &file.content) {
            (Some(url), _) => {
                download::fetch_anywhere(&self.http, url, FILE_LIMIT, progress).await?
            }
            (None, Some(content)) => content.clone().into_bytes(),
            (None, None) => {
                return Err(Error::failed(format!("{} has no address", file.name))
                    .with_hint("Set file_url under [hall.dialect]"));
            }
        };
        let refusal = |what: String| {
            Err(Error::failed(format!("{} was not kept: {what}", file.name))
                .with_hint("Try again, or ask for the file anew"))
        };
        match (file.size, &file.sha256) {
            (Some(size), _) if size != bytes.len() as u64 => refusal(format!(
                "it has {}, and {size} were announced",
                text::count(bytes.len(), "byte")
            )),
            (_, Some(digest)) if *digest != sha256(&bytes) => {
                refusal("its SHA-256 is not the one announced".to_owned())
            }
            _ => Ok(Download {
                name: files::local_name(&file.name),
                media_type: file.media_type.to_lowercase(),
                bytes,
            }),
        }
    }
}

impl HallFile {
    /// What `download` was able to check.
    pub fn assurance(&self) -> &'static str {
        match (self.size, &self.sha256) {
            (Some(_), Some(_)) => "size and SHA-256 verified",
            (None, Some(_)) => "SHA-256 verified",
            (Some(_), None) => "size verified, no hash given",
            (None, None) => "no size or hash to verify",
        }
    }
}

fn not_understood(what: &str, reply: &Value, entry: &str) -> Error {
    Error::failed(format!("{what}; the reply holds {}", json::outline(reply)))
        .with_hint(format!("Set {entry} under [hall.dialect]"))
}
