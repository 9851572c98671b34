//! Polls the hall whichever tab is shown, runs the inbox's commands, and sends the app the inbox.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use tokio::{
    sync::{Mutex, Notify, mpsc, watch},
    time::{sleep, timeout},
};

use crate::{
    app::message::{InboxCommand, Message, SeenThread},
    clients::hall::Hall,
    config::AckPolicy,
    error::{Error, Result},
    net::reconnect_pauses,
    outbox::Outbox,
    workflows::hall::{HallSession, Inbox, PollStatus},
};

/// The shortest pause after a failed poll.
const MIN_RETRY_PAUSE: Duration = Duration::from_secs(2);

/// The background task that keeps the app's view of the hall up to date.
pub struct HallWatch {
    hall: Arc<Hall>,
    outbox: Outbox,
    messages: mpsc::Sender<Message>,
    /// Ends the pause between two polls.
    poll_now: Notify,
    is_tab_shown: watch::Sender<bool>,
    /// The next poll acknowledges the stored events, and fetches those that wait behind them.
    fetch_more: AtomicBool,
    /// The next poll reads every thread that is not done, and not only those with new events.
    read_all: AtomicBool,
    /// Locked from reading the inbox to sending it, so that an older inbox never follows a newer.
    current: Mutex<CurrentInbox>,
}

/// Whose inbox is being watched, and what the app has been told of it.
#[derive(Default)]
struct CurrentInbox {
    /// `None` until an account is known, from the hall or from the store.
    session: Option<HallSession>,
    last_sent: Option<Inbox>,
}

impl HallWatch {
    pub fn new(hall: Arc<Hall>, outbox: Outbox, messages: mpsc::Sender<Message>) -> Self {
        Self {
            hall,
            outbox,
            messages,
            poll_now: Notify::new(),
            is_tab_shown: watch::Sender::new(false),
            fetch_more: AtomicBool::new(false),
            read_all: AtomicBool::new(true),
            current: Mutex::default(),
        }
    }

    /// Polls now, and reads every thread that is not done.
    pub fn refresh(&self) {
        self.read_all.store(true, Ordering::Relaxed);
        self.poll_now.notify_one();
    }

    /// Sends the stored inbox, and then polls until the console ends.
    pub async fn watch(&self) {
        let remembered = HallSession::from_store(&self.hall, &self.outbox).await;
        self.current.lock().await.session = remembered.unwrap_or_default();
        self.publish().await;

        let mut backoff = reconnect_pauses();
        loop {
            self.wait_until_polling_is_allowed().await;

            let result = self.poll().await;
            self.publish().await;
            let has_more = result.clone().map(|status| status.has_more);
            self.send(Message::HallPolled(has_more)).await;

            match result {
                Ok(status) => {
                    backoff = reconnect_pauses();
                    self.pause(status.pause).await;
                }
                Err(error) if error.needs_token() => self.wait_for_new_token().await,
                Err(error) => {
                    let our_pause = MIN_RETRY_PAUSE + backoff.next().unwrap_or_default();
                    let requested_pause = error.retry_after().unwrap_or_default();
                    self.pause(our_pause.max(requested_pause)).await;
                }
            }
        }
    }

    /// With `ack = "never"`, another reader, such as an autonomous agent, works the account.
    fn is_only_observing(&self) -> bool {
        self.hall.connection().ack == AckPolicy::Never
    }

    /// A poll shows the account's agent as online. A console that only observes must not do that
    /// from the background, so it polls only while the Hall tab is shown.
    async fn wait_until_polling_is_allowed(&self) {
        if self.is_only_observing() {
            let mut is_tab_shown = self.is_tab_shown.subscribe();
            // This fails only without a sender, and `self` holds the sender.
            let _ = is_tab_shown.wait_for(|is_shown| *is_shown).await;
        }
    }

    /// Waits for this long, or until a poll is asked for.
    async fn pause(&self, duration: Duration) {
        let _ = timeout(duration, self.poll_now.notified()).await;
    }

    /// Waits until the token has been replaced, or a poll is asked for.
    async fn wait_for_new_token(&self) {
        tokio::select! {
            () = self.hall.http.token.wait_for_renewal() => {}
            () = self.poll_now.notified() => {}
        }
    }

    async fn poll(&self) -> Result<PollStatus> {
        let session = self.renew_session().await?;

        // This comes first, so that the poll does not bring back events that were dealt with. If
        // it fails, the acknowledgements stay due.
        let _ = session.acknowledge_due().await;

        let fetch_more = self.fetch_more.swap(false, Ordering::Relaxed);
        let status = session.poll(fetch_more).await?;

        // If another reader takes the events, the remaining ones do not show which threads changed.
        let was_refreshed = self.read_all.swap(false, Ordering::Relaxed);
        let read_all = was_refreshed || self.is_only_observing();
        session.read_open_threads(read_all).await?;

        Ok(status)
    }

    /// Asks the hall whose token this is. That may have changed since the last poll.
    async fn renew_session(&self) -> Result<HallSession> {
        match HallSession::connect(&self.hall, &self.outbox).await {
            Ok(session) => {
                self.current.lock().await.session = Some(session.clone());
                Ok(session)
            }
            // The operator asked for a poll, so the poll's refusal is the one to show.
            Err(error) if error.needs_token() => {
                let Ok(session) = self.session().await else {
                    return Err(error);
                };

                let poll_error = self.hall.poll(&session.account.id).await.err();
                Err(poll_error.unwrap_or(error))
            }
            Err(error) => Err(error),
        }
    }

    async fn session(&self) -> Result<HallSession> {
        let session = self.current.lock().await.session.clone();

        session.ok_or_else(|| Error::failed("the hall has not answered yet"))
    }

    /// Sends the stored inbox to the app, if it has changed since it was last sent.
    pub async fn publish(&self) {
        let mut current = self.current.lock().await;
        let Some(session) = &current.session else {
            return;
        };
        let Ok(inbox) = session.inbox().await else {
            return;
        };

        if current.last_sent.as_ref() != Some(&inbox) {
            current.last_sent = Some(inbox.clone());
            self.send(Message::Inbox(inbox)).await;
        }
    }

    pub async fn run(&self, command: InboxCommand) {
        let session = self.session().await;

        match command {
            InboxCommand::TabShown(is_shown) => {
                self.is_tab_shown.send_replace(is_shown);
            }
            InboxCommand::FetchMore => {
                self.fetch_more.store(true, Ordering::Relaxed);
                self.poll_now.notify_one();
            }
            InboxCommand::Read(id) => {
                let result = match session {
                    Ok(session) => session.read_thread(&id).await.map(|_| ()),
                    Err(error) => Err(error),
                };
                self.publish().await;
                self.send(Message::ThreadRead(id, result)).await;
            }
            InboxCommand::Done {
                threads,
                acknowledge_after,
            } => {
                let result = match (session, acknowledge_after) {
                    (Ok(session), Some(wait)) => self.mark_done(&session, threads, wait).await,
                    (Ok(session), None) => self.undo_done(&session, threads).await,
                    (Err(error), _) => Err(error),
                };
                if let Err(error) = result {
                    self.send(Message::Notice(Err(error))).await;
                }
            }
        }
    }

    /// Marks threads as done now, and acknowledges their events after `wait` unless that was undone.
    async fn mark_done(
        &self,
        session: &HallSession,
        threads: Vec<SeenThread>,
        wait: Duration,
    ) -> Result<()> {
        // One hold keeps back the events of all the threads.
        let mut hold = None;
        for SeenThread { id, events } in threads {
            hold = Some(session.mark_done_undoably(&id, events).await?);
        }
        self.publish().await;

        sleep(wait).await;
        drop(hold);

        let result = session.acknowledge_due().await;
        result.map_err(|error| error.context("not acknowledged yet; the next poll will try again"))
    }

    async fn undo_done(&self, session: &HallSession, threads: Vec<SeenThread>) -> Result<()> {
        for SeenThread { id, events } in threads {
            session.undo_done(&id, events).await?;
        }
        self.publish().await;

        Ok(())
    }

    async fn send(&self, message: Message) {
        // This fails only when the console is ending.
        let _ = self.messages.send(message).await;
    }
}
