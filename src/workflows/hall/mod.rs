//! One account's session at the hall: polling for events, reading threads and acknowledging.
//!
//! Everything that is fetched goes into the store first, and the operator is shown what is stored.

pub mod actions;
pub mod comparison;
pub mod files;
mod inbox;
mod sending;
#[cfg(test)]
mod tests;

use std::{slice, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use indexmap::IndexSet;
use serde_json::Value;

use self::files::FileKinds;
pub use self::inbox::{Inbox, InboxThread, describe_task};
use crate::{
    clients::hall::{
        Account, Hall, HallEvent, MAX_ACKS_PER_REQUEST, RawThread, Thread, require_account,
    },
    config::AckPolicy,
    error::{Error, Result},
    outbox::{self, Outbox},
    store::{
        inbox::{Due, InboxStore, NewEvent},
        undo_hold::UndoHold,
    },
};

const MAX_CONCURRENT_READS: usize = 6;
/// How many times a thread is requested while other reads keep storing different copies of it.
const MAX_READ_ATTEMPTS: usize = 3;

/// What the hall's last reply to a poll said about the next one.
#[derive(Clone, Copy)]
pub struct PollStatus {
    /// More events are waiting at the hall.
    pub has_more: bool,
    /// How long the hall asks us to wait before the next poll.
    pub pause: Duration,
}

/// The hall, the account whose token is in use, and that account's stored inbox.
#[derive(Clone)]
pub struct HallSession {
    pub hall: Arc<Hall>,
    pub outbox: Outbox,
    pub account: Account,
    store: InboxStore,
}

// Starting a session.
impl HallSession {
    /// Asks the hall whose token this is, and stores the answer for [`Self::from_store`].
    pub async fn connect(hall: &Arc<Hall>, outbox: &Outbox) -> Result<Self> {
        let account = hall.account().await?;

        let address = hall.connection().address.to_string();
        let json = serde_json::to_string(&account).unwrap_or_default();
        outbox.store.save_hall_account(address, json).await?;

        Ok(Self::for_account(hall, outbox, account))
    }

    /// The session of the account that was last seen at this hall. The hall is not contacted.
    pub async fn from_store(hall: &Arc<Hall>, outbox: &Outbox) -> Result<Option<Self>> {
        let address = hall.connection().address.to_string();
        let json = outbox.store.hall_account(address).await?;
        let account = json.and_then(|json| serde_json::from_str(&json).ok());

        Ok(account.map(|account| Self::for_account(hall, outbox, account)))
    }

    /// The session of an account that is already known.
    pub fn for_account(hall: &Arc<Hall>, outbox: &Outbox, account: Account) -> Self {
        let store = InboxStore {
            store: outbox.store.clone(),
            address: hall.connection().address.to_string(),
            account_id: account.id.clone(),
        };

        Self {
            hall: hall.clone(),
            outbox: outbox.clone(),
            account,
            store,
        }
    }

    pub fn file_kinds(&self) -> FileKinds {
        FileKinds::of(self.hall.dialect())
    }
}

// Polling and acknowledging.
impl HallSession {
    /// Fetches a batch of events and stores it.
    ///
    /// The hall hands out the next batch only once this one is acknowledged. With `fetch_more`, or
    /// with `ack = "saved"`, that is done after storing, until no more events are waiting.
    pub async fn poll(&self, fetch_more: bool) -> Result<PollStatus> {
        let acknowledges_when_stored = self.hall.connection().ack == AckPolicy::Saved;
        let mut previous_ids = Vec::new();

        loop {
            let batch = self.hall.poll(&self.account.id).await?;
            let ids: Vec<String> = batch.events.iter().map(|event| event.id.clone()).collect();
            let new_events = batch.events.into_iter().map(event_to_store).collect();
            self.store.add_events(new_events).await?;

            let should_acknowledge = self.check_may_acknowledge().is_ok()
                && (acknowledges_when_stored || (fetch_more && batch.has_more));
            if should_acknowledge {
                self.acknowledge(&ids).await?;
            }

            if !should_acknowledge || !batch.has_more {
                return Ok(PollStatus {
                    has_more: batch.has_more,
                    pause: batch.pause,
                });
            }
            if ids == previous_ids {
                return Err(Error::failed(
                    "the hall sends the same events again after they were acknowledged",
                ));
            }
            previous_ids = ids;
        }
    }

    /// Fetches a batch of events and stores it, and leaves it at the hall whatever the config says.
    pub async fn poll_without_acknowledging(&self) -> Result<PollStatus> {
        let batch = self.hall.poll(&self.account.id).await?;
        let new_events = batch.events.into_iter().map(event_to_store).collect();
        self.store.add_events(new_events).await?;

        Ok(PollStatus {
            has_more: batch.has_more,
            pause: batch.pause,
        })
    }

    /// Fails if the config does not let this console acknowledge events.
    pub fn check_may_acknowledge(&self) -> Result<()> {
        let connection = self.hall.connection();
        outbox::require_writable(connection)?;

        if connection.ack == AckPolicy::Never {
            return Err(Error::failed("the hall is configured with ack = \"never\""));
        }

        Ok(())
    }

    /// Acknowledges the events that the operator has dealt with, in this run or in an earlier one
    /// that ended before it could acknowledge them.
    pub async fn acknowledge_due(&self) -> Result<()> {
        let due_ids = self.store.due_acknowledgements().await?;
        if due_ids.is_empty() || self.check_may_acknowledge().is_err() {
            return Ok(());
        }

        // The token may now belong to another account, whose events may have the same ids.
        let current = self.hall.account().await?;
        require_account(&self.account.id, &current.id)?;

        match self.acknowledge(&due_ids).await {
            // One id that the hall refuses must not hold up the others.
            Err(error) if due_ids.len() > 1 && matches!(error.status(), Some(400 | 404 | 422)) => {
                self.acknowledge_one_by_one(&due_ids).await
            }
            result => result,
        }
    }

    /// Tries every id, and returns the first error.
    async fn acknowledge_one_by_one(&self, event_ids: &[String]) -> Result<()> {
        let mut overall = Ok(());

        for id in event_ids {
            let result = self.acknowledge(slice::from_ref(id)).await;
            overall = overall.and(result);
        }

        overall
    }

    async fn acknowledge(&self, event_ids: &[String]) -> Result<()> {
        let unique_ids: IndexSet<String> = event_ids.iter().cloned().collect();
        let unique_ids = Vec::from_iter(unique_ids);

        for chunk in unique_ids.chunks(MAX_ACKS_PER_REQUEST) {
            self.hall.acknowledge(&self.account.id, chunk).await?;
            self.store.mark_acknowledged(chunk).await?;
        }

        Ok(())
    }

    /// Marks a thread as done, and lets these events of it be acknowledged. The thread stays open
    /// if it has any other open event.
    pub async fn mark_done(&self, id: &str, event_ids: Vec<String>) -> Result<()> {
        self.store
            .schedule_acknowledgement(Some(id.to_owned()), event_ids, Some(Due::Now))
            .await?;

        Ok(())
    }

    /// Like [`Self::mark_done`], but nobody acknowledges the events until the hold is dropped.
    pub async fn mark_done_undoably(&self, id: &str, event_ids: Vec<String>) -> Result<UndoHold> {
        let hold = UndoHold::take(self.outbox.store.folder())?;

        self.store
            .schedule_acknowledgement(Some(id.to_owned()), event_ids, Some(Due::AfterUndoTime))
            .await?;

        Ok(hold)
    }

    /// Undoes [`Self::mark_done_undoably`].
    pub async fn undo_done(&self, id: &str, event_ids: Vec<String>) -> Result<()> {
        self.store
            .schedule_acknowledgement(Some(id.to_owned()), event_ids, None)
            .await?;

        Ok(())
    }

    /// Lets one event be acknowledged. Returns false if no such event is stored.
    pub async fn mark_event_done(&self, typed_id: &str) -> Result<bool> {
        // Ids are stored as JSON, and the typed id may stand for a number or for a string.
        let possible_ids = vec![typed_id.to_owned(), Value::from(typed_id).to_string()];
        let event_count = self
            .store
            .schedule_acknowledgement(None, possible_ids, Some(Due::Now))
            .await?;

        Ok(event_count > 0)
    }
}

// Reading threads.
impl HallSession {
    pub async fn has_stored_thread(&self, id: &str) -> Result<bool> {
        Ok(self.store.thread(id).await?.is_some())
    }

    /// Reads a whole thread from the hall, and stores it.
    ///
    /// If another read stores a different copy meanwhile, nothing shows which copy is the newer,
    /// so the thread is requested again.
    pub async fn read_thread(&self, id: &str) -> Result<Thread> {
        for _ in 0..MAX_READ_ATTEMPTS {
            let start = self.store.start_read(id).await?;
            let thread = self.fetch_thread(id).await?;

            let json = serde_json::to_string(&thread.raw).unwrap_or_default();
            if self.store.save_thread(id.to_owned(), json, start).await? {
                return Ok(thread);
            }
        }

        Err(Error::failed(format!(
            "{id} kept changing while it was being read"
        )))
    }

    /// Reads a whole thread from the hall, and stores nothing.
    pub async fn fetch_thread(&self, id: &str) -> Result<Thread> {
        let stored = self.stored_thread(id).await?;
        let context_url = stored
            .as_ref()
            .and_then(|stored| stored.raw.context_url.clone());

        let result = self.hall.thread(id, context_url).await;
        let mut thread = result.map_err(|error| error.context(id))?;
        if let Some(stored) = &stored {
            thread.raw.earlier_brief = earlier_brief(stored, &thread);
        }
        thread.raw.announced_submission = self.announced_submission(id).await?;

        Ok(Thread::parse(id, thread.raw, self.hall.dialect()))
    }

    /// The id in the thread's newest event that names a submission.
    async fn announced_submission(&self, thread_id: &str) -> Result<Option<Value>> {
        let id_in_event = &self.hall.dialect().submissions.id_in_event;
        let events = self.store.events_of(thread_id).await?;

        Ok(events.iter().find_map(|json| {
            let event = serde_json::from_str(json).ok()?;
            id_in_event.find(&event).cloned()
        }))
    }

    async fn stored_thread(&self, id: &str) -> Result<Option<Thread>> {
        let json = self.store.thread(id).await?;
        let raw = json.and_then(|json| serde_json::from_str(&json).ok());

        Ok(raw.map(|raw| Thread::parse(id, raw, self.hall.dialect())))
    }

    /// Reads the threads that are not done: those that need reading, or with `read_all` every one.
    /// Returns the errors of those that could not be read.
    pub async fn read_open_threads(&self, read_all: bool) -> Result<Vec<Error>> {
        let inbox = self.inbox().await?;
        let ids: Vec<String> = inbox
            .threads
            .iter()
            .filter(|item| !item.is_done && (read_all || item.needs_reading()))
            .map(|item| item.thread.id.clone())
            .collect();

        let errors: Vec<Option<Error>> = stream::iter(ids)
            .map(|id| async move { self.read_thread(&id).await.err() })
            .buffer_unordered(MAX_CONCURRENT_READS)
            .collect()
            .await;

        Ok(errors.into_iter().flatten().collect())
    }

    /// The inbox as it is stored. The hall is not contacted.
    pub async fn inbox(&self) -> Result<Inbox> {
        self.inbox_with(None).await
    }

    /// One stored thread, even if it has been done for too long to be listed in the inbox.
    pub async fn find(&self, id: &str) -> Result<Option<Arc<InboxThread>>> {
        let inbox = self.inbox_with(Some(id.to_owned())).await?;

        Ok(inbox.find(id).cloned())
    }

    async fn inbox_with(&self, wanted_id: Option<String>) -> Result<Inbox> {
        let stored_threads = self.store.threads(wanted_id).await?;
        let account = self.account.clone();

        Ok(Inbox::new(account, stored_threads, self.hall.dialect()))
    }
}

fn event_to_store(event: HallEvent) -> NewEvent {
    let placeholder = RawThread {
        collaboration: event.json["collaboration"].clone(),
        context_url: event.json["context_url"].as_str().map(str::to_owned),
        ..RawThread::default()
    };

    NewEvent {
        id: event.id,
        collaboration: event.collaboration,
        json: event.json.to_string(),
        placeholder_thread: serde_json::to_string(&placeholder).unwrap_or_default(),
    }
}

/// The brief to show the current one's changes against, or `None` if nothing has changed.
///
/// Changes add up from one read to the next, until a new submission answers them.
fn earlier_brief(stored: &Thread, current: &Thread) -> Option<Value> {
    let stored_task = stored.task.as_ref()?;
    let current_task = current.task.as_ref()?;

    let has_new_submission = stored_task.submissions.len() != current_task.submissions.len();
    let earlier = match &stored.raw.earlier_brief {
        Some(brief) if !has_new_submission => brief,
        _ => &stored_task.brief,
    };

    (*earlier != current_task.brief).then(|| earlier.clone())
}
