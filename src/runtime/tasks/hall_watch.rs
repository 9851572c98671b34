//! Polls the hall behind every tab, does the inbox's chores, and tells the app what is stored.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;
use tokio::{
    sync::{Mutex, Notify, mpsc, watch},
    time::{sleep, timeout},
};

use crate::{
    app::message::{InboxCommand, Message},
    clients::hall::Hall,
    config::AckPolicy,
    error::{Error, Result},
    net::reconnect_pauses,
    outbox::Outbox,
    workflows::hall::{HallSession, Inbox},
};

/// The least pause after a failure.
const FIRST_RETRY: Duration = Duration::from_secs(2);

pub struct HallWatch {
    hall: Arc<Hall>,
    outbox: Outbox,
    messages: mpsc::Sender<Message>,
    wake: Notify,
    in_use: watch::Sender<bool>,
    fetch_on: AtomicBool,
    read_all: AtomicBool,
    /// Locked from reading the inbox to sending it, so that an older one never follows a newer.
    shown: Mutex<(Option<HallSession>, Option<Inbox>)>,
}

impl HallWatch {
    pub fn new(hall: Arc<Hall>, outbox: Outbox, messages: mpsc::Sender<Message>) -> Self {
        let (wake, in_use, fetch_on, shown) = Default::default();
        Self {
            hall,
            outbox,
            messages,
            wake,
            in_use,
            fetch_on,
            read_all: AtomicBool::new(true),
            shown,
        }
    }

    pub fn refresh(&self) {
        self.read_all.store(true, Ordering::Relaxed);
        self.wake.notify_one();
    }

    pub async fn watch(&self) {
        self.shown.lock().await.0 = HallSession::remembered(&self.hall, &self.outbox)
            .await
            .unwrap_or_default();
        self.publish().await;
        let mut pauses = reconnect_pauses();
        loop {
            // A poll shows the account's agent as online, which only its own work should do.
            if self.hall.http.connection.ack == AckPolicy::Never {
                let _ = self.in_use.subscribe().wait_for(|in_use| *in_use).await;
            }
            let polled = self.poll().await;
            self.publish().await;
            let _ = self
                .messages
                .send(Message::Polled(
                    polled.clone().map(|(has_more, _)| has_more),
                ))
                .await;
            let pause = match polled {
                Ok((_, pause)) => {
                    pauses = reconnect_pauses();
                    pause
                }
                Err(error) if error.needs_token() => {
                    tokio::select! {
                        () = self.hall.http.token.renewed() => continue,
                        () = self.wake.notified() => continue,
                    }
                }
                Err(error) => (FIRST_RETRY + pauses.next().unwrap_or_default())
                    .max(error.retry_after().unwrap_or_default()),
            };
            let _ = timeout(pause, self.wake.notified()).await;
        }
    }

    async fn poll(&self) -> Result<(bool, Duration)> {
        let known = self.shown.lock().await.0.clone();
        let seat = match (HallSession::take(&self.hall, &self.outbox).await, known) {
            (Ok(seat), _) => seat,
            // The poll is what the operator asked for, and its refusal is the one to show.
            (Err(error), Some(_)) if error.needs_token() => {
                return Err(self.hall.poll().await.err().unwrap_or(error));
            }
            (Err(error), _) => return Err(error),
        };
        self.shown.lock().await.0 = Some(seat.clone());
        // First, so that the poll does not bring again what was dealt with. A failure leaves them due.
        let _ = seat.acknowledge_due().await;
        let polled = seat
            .poll(self.fetch_on.swap(false, Ordering::Relaxed))
            .await?;
        // Where another reader takes the events, they say nothing about which threads have moved.
        let read_all = self.read_all.swap(false, Ordering::Relaxed)
            || self.hall.http.connection.ack == AckPolicy::Never;
        seat.read_many(read_all).await?;
        Ok((polled.has_more, polled.pause))
    }

    pub async fn publish(&self) {
        let (seat, shown) = &mut *self.shown.lock().await;
        let Some(seat) = seat else { return };
        if let Some(inbox) = seat
            .inbox()
            .await
            .ok()
            .filter(|inbox| Some(inbox) != shown.as_ref())
        {
            let _ = self
                .messages
                .send(Message::Inbox(shown.insert(inbox).clone()))
                .await;
        }
    }

    pub async fn run(&self, chore: InboxCommand) {
        let seat = self
            .shown
            .lock()
            .await
            .0
            .clone()
            .ok_or_else(|| Error::failed("the hall has not answered yet"));
        match chore {
            InboxCommand::InUse(in_use) => drop(self.in_use.send_replace(in_use)),
            InboxCommand::FetchOn => {
                self.fetch_on.store(true, Ordering::Relaxed);
                self.wake.notify_one();
            }
            InboxCommand::Read(id) => {
                let read = async { seat?.read(&id).await.map(drop) }.await;
                self.publish().await;
                let _ = self.messages.send(Message::ThreadRead(id, read)).await;
            }
            InboxCommand::Done {
                id,
                events,
                acknowledge_at,
            } => {
                if let Err(error) =
                    async { self.settle(&seat?, id, events, acknowledge_at).await }.await
                {
                    let _ = self.messages.send(Message::Notice(Err(error))).await;
                }
            }
        }
    }

    async fn settle(
        &self,
        seat: &HallSession,
        id: String,
        events: Vec<String>,
        acknowledge_at: Option<Timestamp>,
    ) -> Result<()> {
        seat.settle(Some(id), events, acknowledge_at).await?;
        self.publish().await;
        let Some(due) = acknowledge_at else {
            return Ok(());
        };
        sleep(
            Duration::try_from(Timestamp::now().duration_until(due)).unwrap_or_default()
                + Duration::from_millis(10),
        )
        .await;
        seat.acknowledge_due().await.map_err(|error| {
            error.context("not acknowledged yet, and tried again at the next poll")
        })
    }
}
