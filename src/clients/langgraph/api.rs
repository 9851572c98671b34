//! The requests that read threads and runs.

use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    Server,
    wire::{Run, State, Thread, ThreadStatus},
};
use crate::{
    config::address,
    error::{Error, Result},
    json,
    net::{Call, not_json},
};

const SEARCH: &str = "/threads/search";
const MOST_THREADS_BY_METADATA: usize = 100;
/// Everything of a thread except its state, which can be large.
const SELECTED_FIELDS: [&str; 7] = [
    "thread_id",
    "status",
    "created_at",
    "updated_at",
    "state_updated_at",
    "metadata",
    "interrupts",
];

/// Which threads a search asks for.
#[derive(Clone, Copy)]
pub struct Search {
    pub status: Option<ThreadStatus>,
    pub order: SortOrder,
    pub limit: usize,
}

/// The order of a search's results.
#[derive(Clone, Copy)]
pub enum SortOrder {
    OldestFirst,
    NewestFirst,
    MostRecentlyUpdated,
}

/// One page of a search.
pub struct ThreadPage {
    pub threads: Vec<Thread>,
    pub has_more: bool,
}

impl Server {
    /// Makes a request, and parses the reply.
    pub(super) async fn read<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        decode(call, self.http.json(call).await?)
    }

    /// Like `read`, for what a case shows. A number that would be rounded keeps its digits.
    async fn read_keeping_digits<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        decode(call, self.http.json_keeping_digits(call).await?)
    }

    pub(super) async fn search_threads(&self, search: Search, offset: usize) -> Result<ThreadPage> {
        let (sort_by, sort_order) = match search.order {
            SortOrder::OldestFirst => ("created_at", "asc"),
            SortOrder::NewestFirst => ("created_at", "desc"),
            SortOrder::MostRecentlyUpdated => ("updated_at", "desc"),
        };
        let mut query = json!({
            "limit": search.limit,
            "offset": offset,
            "sort_by": sort_by,
            "sort_order": sort_order,
        });
        if let Some(status) = search.status {
            query["status"] = status.name().into();
        }

        if self.refuses_select.load(Ordering::Relaxed) {
            return self.search_page(&query, search.limit).await;
        }

        let mut selecting = query.clone();
        selecting["select"] = SELECTED_FIELDS.into();
        match self.search_page(&selecting, search.limit).await {
            Err(error) if error.status() == Some(422) => {
                let page = self.search_page(&query, search.limit).await?;
                self.refuses_select.store(true, Ordering::Relaxed);
                Ok(page)
            }
            other => other,
        }
    }

    async fn search_page(&self, query: &Value, limit: usize) -> Result<ThreadPage> {
        let call = Call::post(SEARCH, query);
        let (headers, body) = self
            .http
            .fetch_with_headers(&call)
            .await
            .map_err(with_address_hint)?;
        let reply = json::parse_keeping_digits(&body).map_err(|cause| not_json(&call, &cause))?;
        let threads: Vec<Thread> = decode(&call, reply)?;

        // A proxy may drop the header, so a full page is not taken for the last one either.
        let has_more = headers.contains_key("X-Pagination-Next") || threads.len() >= limit;
        Ok(ThreadPage {
            has_more: has_more && !threads.is_empty(),
            threads,
        })
    }

    /// The threads whose metadata holds these fields.
    pub(super) async fn threads_with_metadata(&self, metadata: Value) -> Result<Vec<Thread>> {
        self.read(&Call::post(
            SEARCH,
            &json!({"metadata": metadata, "limit": MOST_THREADS_BY_METADATA}),
        ))
        .await
    }

    pub(super) async fn count_threads(&self, filter: Value) -> Result<u64> {
        self.read(&Call::post("/threads/count", &filter)).await
    }

    pub(super) async fn thread(&self, thread_id: &str) -> Result<Thread> {
        self.read_keeping_digits(&Call::get(address::path(&["threads", thread_id])?))
            .await
    }

    pub(super) async fn state(&self, thread_id: &str) -> Result<State> {
        self.read_keeping_digits(&Call::get(address::path(&["threads", thread_id, "state"])?))
            .await
    }

    /// The newest run comes first.
    pub(super) async fn runs(
        &self,
        thread_id: &str,
        limit: usize,
        offset: usize,
    ) -> Result<Vec<Run>> {
        let call = Call::get(address::path(&["threads", thread_id, "runs"])?);

        self.read(&call.param("limit", limit).param("offset", offset))
            .await
    }

    pub(super) async fn newest_run(&self, thread_id: &str) -> Result<Option<Run>> {
        Ok(self.runs(thread_id, 1, 0).await?.into_iter().next())
    }

    pub(super) async fn run(&self, thread_id: &str, run_id: &str) -> Result<Run> {
        self.read(&Call::get(address::path(&[
            "threads", thread_id, "runs", run_id,
        ])?))
        .await
    }
}

/// The error names the field of the reply, and never quotes a value from it.
fn decode<T: DeserializeOwned>(call: &Call, reply: Value) -> Result<T> {
    serde_path_to_error::deserialize(reply).map_err(|cause| {
        Error::failed(format!(
            "the reply to {} is not what a LangGraph server sends, at {}",
            call.path,
            cause.path()
        ))
        .with_hint("Check the address, and the connection's kind")
    })
}

/// For a route that every LangGraph server has.
pub fn with_address_hint(error: Error) -> Error {
    match error.status() {
        Some(404 | 405) => {
            error.with_hint("There is no LangGraph server at this address. Check url and kind")
        }
        _ => error,
    }
}
