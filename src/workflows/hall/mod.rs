//! The hall's inbox: polling, keeping, reading and acknowledging. What is stored is the truth that is shown.

pub mod acts;
pub mod files;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use crate::{
    clients::hall::{ACKS_AT_ONCE, Account, Hall, HallMessage, RawThread, Thread},
    config::AckPolicy,
    error::{Error, Result},
    outbox::{self, Outbox},
    store::inbox::{InboxStore, NewEvent, StoredThread},
};

const READS_AT_ONCE: usize = 6;

/// A thread as it is kept here.
#[derive(Clone, Debug, PartialEq)]
pub struct InboxThread {
    pub thread: Thread,
    pub is_done: bool,
    pub waiting_since: Timestamp,
    /// The ids of its events that have not been dealt with.
    pub open_events: Vec<String>,
    /// Whether one of those came after the thread was last read.
    pub has_unread: bool,
    receipts: Vec<String>,
}

impl InboxThread {
    pub fn is_our_move(&self, account: &str) -> bool {
        self.thread
            .next_move()
            .is_some_and(|(role, _)| Some(role) == self.thread.role(account))
    }

    /// It is ours to act on, or has news that nobody has dealt with, such as a question about a running task.
    pub fn needs_us(&self, account: &str) -> bool {
        !self.is_done
            && self.thread.role(account).is_some()
            && (self.is_our_move(account) || !self.open_events.is_empty())
    }

    /// Whose move it is, for a list.
    pub fn state(&self, account: &str) -> String {
        match (self.thread.role(account), self.thread.next_move()) {
            (None, _) => "not this account's".to_owned(),
            _ if self.has_unread || self.thread.messages.is_empty() => "not read yet".to_owned(),
            (_, None) => self.thread.status.clone(),
            (own, Some((role, what))) => {
                format!("{}: {what}", if own == Some(role) { "you" } else { "they" })
            }
        }
    }

    /// Who wants what.
    pub fn gist(&self, account: &str) -> String {
        let thread = &self.thread;
        let what = thread
            .task
            .as_ref()
            .map(|task| &task.title)
            .or(thread.messages.first().map(|message| &message.text));
        let who = if thread.requester == account {
            format!("you ask {}", thread.name_of(&thread.target))
        } else {
            format!("{} asks", thread.name_of(&thread.requester))
        };
        format!("{who}: {}", what.map_or("", String::as_str))
    }

    /// Who wrote a message, and as what.
    pub fn byline(&self, message: &HallMessage, account: &str) -> String {
        let source = if message.is_from_agent {
            "agent"
        } else {
            "human"
        };
        let remark = match self.thread.role(&message.author) {
            _ if message.author == account
                && self.receipts.contains(&crate::json::plain(&message.id)) =>
            {
                ", sent from this console"
            }
            _ if message.author == account => ", this account, not sent from this console",
            None => ", a third party: for reference only",
            Some(_) => "",
        };
        format!("{} ({source}{remark})", message.author_name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inbox {
    pub account: Account,
    /// Those that wait for us first, and the longest waiting first among them.
    pub threads: Vec<Arc<InboxThread>>,
}

pub struct Polled {
    pub has_more: bool,
    pub pause: Duration,
}

/// One account's place at the hall.
#[derive(Clone)]
pub struct HallSession {
    pub hall: Arc<Hall>,
    pub outbox: Outbox,
    pub account: Account,
    shelf: InboxStore,
}

impl HallSession {
    /// Asks the hall whose token this is.
    pub async fn take(hall: &Arc<Hall>, outbox: &Outbox) -> Result<Self> {
        let seat = Self::of(hall, outbox, hall.account().await?);
        outbox
            .store
            .save_hall_account(
                seat.shelf.address.clone(),
                serde_json::to_string(&seat.account).unwrap_or_default(),
            )
            .await?;
        Ok(seat)
    }

    /// The account that was last here, for reading without the hall.
    pub async fn remembered(hall: &Arc<Hall>, outbox: &Outbox) -> Result<Option<Self>> {
        let stored = outbox
            .store
            .hall_account(hall.http.connection.address.to_string())
            .await?;
        Ok(stored
            .and_then(|json| serde_json::from_str(&json).ok())
            .map(|account| Self::of(hall, outbox, account)))
    }

    pub fn of(hall: &Arc<Hall>, outbox: &Outbox, account: Account) -> Self {
        let shelf = InboxStore {
            store: outbox.store.clone(),
            address: hall.http.connection.address.to_string(),
            account: account.id.clone(),
        };
        Self {
            hall: hall.clone(),
            outbox: outbox.clone(),
            account,
            shelf,
        }
    }

    /// Stores each batch before anything else happens to it. With `fetch_on`, or `ack = "saved"`, a batch is then
    /// acknowledged, which is the only way to get the next.
    pub async fn poll(&self, fetch_on: bool) -> Result<Polled> {
        let mut last_ids = Vec::new();
        let acknowledges_all = self.hall.http.connection.ack == AckPolicy::Saved;
        loop {
            let batch = self.hall.poll().await?;
            let ids: Vec<String> = batch
                .notices
                .iter()
                .map(|notice| notice.id.clone())
                .collect();
            let stored = batch.notices.into_iter().map(|notice| {
                let context_url = notice.json["context_url"].as_str().map(str::to_owned);
                let stub = RawThread {
                    collaboration: notice.json["collaboration"].clone(),
                    context_url,
                    ..RawThread::default()
                };
                NewEvent {
                    stub: serde_json::to_string(&stub).unwrap_or_default(),
                    json: notice.json.to_string(),
                    id: notice.id,
                    collaboration: notice.collaboration,
                }
            });
            self.shelf.add_events(stored.collect()).await?;
            let goes_on = self.may_acknowledge().is_ok()
                && (acknowledges_all || (fetch_on && batch.has_more));
            if goes_on {
                self.acknowledge(&ids).await?;
            }
            if !goes_on || !batch.has_more {
                return Ok(Polled {
                    has_more: batch.has_more,
                    pause: batch.pause,
                });
            }
            if std::mem::replace(&mut last_ids, ids) == last_ids {
                return Err(Error::failed(
                    "the hall sends the same events again after they were acknowledged",
                ));
            }
        }
    }

    pub fn may_acknowledge(&self) -> Result<()> {
        outbox::writable(&self.hall.http.connection)?;
        if self.hall.http.connection.ack == AckPolicy::Never {
            Err(Error::failed("the hall is configured with ack = \"never\""))
        } else {
            Ok(())
        }
    }

    /// Acknowledges what the operator has dealt with, in this run or in one that ended before it could.
    pub async fn acknowledge_due(&self) -> Result<()> {
        let due = self.shelf.due_acknowledgements().await?;
        if due.is_empty() || self.may_acknowledge().is_err() {
            return Ok(());
        }
        // Another account's events may have the same numbers.
        if self.hall.account().await?.id != self.account.id {
            return Ok(());
        }
        match self.acknowledge(&due).await {
            // One id that the hall refuses must not hold up the others.
            Err(error) if due.len() > 1 && matches!(error.status(), Some(400 | 404 | 422)) => {
                let mut outcome = Ok(());
                for one in due.chunks(1) {
                    outcome = outcome.and(self.acknowledge(one).await);
                }
                outcome
            }
            outcome => outcome,
        }
    }

    async fn acknowledge(&self, ids: &[String]) -> Result<()> {
        for some in ids
            .iter()
            .cloned()
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .chunks(ACKS_AT_ONCE)
        {
            self.hall.acknowledge(some).await?;
            self.shelf.mark_acknowledged(some).await?;
        }
        Ok(())
    }

    /// See `Shelf::settle`.
    pub async fn settle(
        &self,
        collaboration: Option<String>,
        events: Vec<String>,
        due: Option<Timestamp>,
    ) -> Result<usize> {
        self.shelf.settle(collaboration, events, due).await
    }

    pub async fn has_stored(&self, id: &str) -> Result<bool> {
        Ok(self.shelf.thread(id).await?.is_some())
    }

    /// Reads a thread whole, and keeps it.
    pub async fn read(&self, id: &str) -> Result<Thread> {
        let old = self
            .shelf
            .thread(id)
            .await?
            .and_then(|json| serde_json::from_str(&json).ok())
            .map(|raw| Thread::read(id, raw, self.hall.dialect()));
        let asked = Timestamp::now();
        let mut thread = self
            .hall
            .thread(id, old.as_ref().and_then(|old| old.raw.context_url.clone()))
            .await
            .map_err(|error| error.context(id))?;
        if let Some((old, (before, now))) = old
            .as_ref()
            .and_then(|old| Some((old, old.task.as_ref().zip(thread.task.as_ref())?)))
        {
            let earlier = old
                .raw
                .earlier_brief
                .as_ref()
                .filter(|_| before.submissions.len() == now.submissions.len());
            thread.raw.earlier_brief =
                Some(earlier.unwrap_or(&before.brief).clone()).filter(|brief| *brief != now.brief);
        }
        self.shelf
            .save_thread(
                id.to_owned(),
                serde_json::to_string(&thread.raw).unwrap_or_default(),
                asked,
            )
            .await?;
        Ok(thread)
    }

    /// Reads the threads that have news, or `all` that are not done. Returns the failures.
    pub async fn read_many(&self, all: bool) -> Result<Vec<Error>> {
        let is_wanted = |kept: &&Arc<InboxThread>| {
            !kept.is_done && (all || kept.has_unread || kept.thread.messages.is_empty())
        };
        let wanted: Vec<String> = self
            .inbox()
            .await?
            .threads
            .iter()
            .filter(is_wanted)
            .map(|kept| kept.thread.id.clone())
            .collect();
        let readings = stream::iter(wanted)
            .map(|id| async move { self.read(&id).await.err() })
            .buffer_unordered(READS_AT_ONCE);
        Ok(readings
            .collect::<Vec<_>>()
            .await
            .into_iter()
            .flatten()
            .collect())
    }

    pub async fn inbox(&self) -> Result<Inbox> {
        let kept = |StoredThread {
                        id,
                        json,
                        is_done,
                        first_stored,
                        open_events,
                        has_unread,
                        receipts,
                    }| {
            let thread = Thread::read(
                &id,
                serde_json::from_str(&json).unwrap_or_default(),
                self.hall.dialect(),
            );
            let waiting_since = thread
                .messages
                .last()
                .and_then(|message| message.time)
                .unwrap_or(first_stored);
            Arc::new(InboxThread {
                thread,
                is_done,
                waiting_since,
                open_events,
                has_unread,
                receipts,
            })
        };
        let mut threads: Vec<_> = self.shelf.threads().await?.into_iter().map(kept).collect();
        threads.sort_by_key(|kept| {
            (
                kept.is_done,
                !kept.needs_us(&self.account.id),
                kept.waiting_since,
            )
        });
        Ok(Inbox {
            account: self.account.clone(),
            threads,
        })
    }
}
