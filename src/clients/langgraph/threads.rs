//! Threads as the server's jobs, and the counts of them on the dashboard.

use futures_util::future::try_join_all;
use serde_json::{Map, Value, json};

use super::{
    Server,
    api::{Search, SortOrder},
    short_names::{ThreadList, explain_malformed_id, is_short_name},
    wire::{CLAIM_MARK, Run, Thread, ThreadStatus},
};
use crate::{
    error::{Error, Result},
    model::list::{PAGE_SIZE, Pager},
};

const RUNS_SHOWN: usize = 10;

impl Server {
    /// How many threads are in each status. Claims are idle threads, and are counted apart.
    pub(super) async fn thread_counts(&self) -> Result<Value> {
        let by_status = ThreadStatus::SEARCHABLE
            .map(|status| self.count_threads(json!({"status": status.name()})));
        let claims = self.count_threads(json!({"metadata": {CLAIM_MARK: true}}));
        let (by_status, claims) = tokio::try_join!(try_join_all(by_status), claims)?;

        let mut threads = Map::new();
        for (status, count) in ThreadStatus::SEARCHABLE.into_iter().zip(by_status) {
            let without_claims = if status == ThreadStatus::Idle {
                count.saturating_sub(claims)
            } else {
                count
            };
            threads.insert(status.name().to_owned(), without_claims.into());
        }
        Ok(json!({"threads": threads, "claims": claims}))
    }

    /// The newest thread comes first.
    pub(super) async fn thread_page(
        &self,
        status: Option<&str>,
        pager: &mut Pager,
    ) -> Result<Vec<String>> {
        let status = status.map(status_named).transpose()?;
        let search = Search {
            status,
            order: SortOrder::NewestFirst,
            limit: PAGE_SIZE,
        };
        let page = self.search_threads(search, pager.offset as usize).await?;

        pager.offset += page.threads.len() as u64;
        pager.is_finished = !page.has_more;

        // A thread that is created meanwhile pushes the others back, so a page may repeat the end
        // of the one before.
        let mut threads = page.threads;
        threads.retain(|thread| pager.remember(&thread.thread_id));
        if threads.is_empty() && pager.has_more() {
            pager.give_up(Error::failed(
                "the server gives the same threads again, so the list may be incomplete",
            ));
        }
        pager.count_page(!threads.is_empty());

        Ok(threads
            .iter()
            .filter(|thread| !thread.is_claim())
            .map(|thread| summary(thread).to_string())
            .collect())
    }

    /// The thread with its last runs and its state. Its `config` is left out, because that repeats
    /// a run's context.
    pub(super) async fn whole_thread(&self, id_or_short_name: &str) -> Result<Value> {
        let id = if is_short_name(id_or_short_name) {
            self.recent_thread_named(id_or_short_name).await?
        } else {
            id_or_short_name.to_owned()
        };

        let (thread, runs, state) = tokio::try_join!(
            self.thread(&id),
            self.runs(&id, RUNS_SHOWN, 0),
            self.state(&id)
        )
        .map_err(|error| explain_malformed_id(error, &id, ThreadList::RecentlyChanged))?;

        let mut record = summary(&thread);
        if let Some(error) = thread.error_text() {
            record["error"] = error.into();
        }
        record["next"] = state.next.into();
        record["last_runs"] = runs.iter().map(run_summary).collect();
        record["values"] = state.values;
        record["metadata"] = thread.metadata;
        Ok(record)
    }
}

fn status_named(name: &str) -> Result<ThreadStatus> {
    let found = ThreadStatus::SEARCHABLE
        .into_iter()
        .find(|status| status.name().eq_ignore_ascii_case(name));

    found.ok_or_else(|| {
        let known = ThreadStatus::SEARCHABLE.map(ThreadStatus::name).join(", ");
        Error::usage(format!("a thread has no status {name}"))
            .with_hint(format!("Use one of: {known}"))
    })
}

fn summary(thread: &Thread) -> Value {
    json!({
        "id": thread.thread_id,
        "status": thread.status.name(),
        "graph": thread.graph(),
        "updated_at": thread.updated_at.map(|at| at.to_string()),
        "created_at": thread.created_at.map(|at| at.to_string()),
    })
}

fn run_summary(run: &Run) -> Value {
    let mut summary = json!({
        "id": run.run_id,
        "status": run.status.name(),
        "created_at": run.created_at.map(|at| at.to_string()),
    });

    for name in ["actor", "reason"] {
        if let Some(value) = run.metadata.get(name) {
            summary[name] = value.clone();
        }
    }
    summary
}
