//! The background task that stores drafts, reasons, card statuses and event cursors.
//!
//! Changes that arrive while the disk is busy are stored together, so typing never waits for it.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use tokio::{sync::mpsc, time::sleep};

use crate::{
    app::message::{DraftChange, Message},
    config::Address,
    error::Result,
    model::event::Cursor,
    outbox,
    store::{chats::CardStatus, drafts::StoredDrafts},
    workflows::Services,
};

/// How soon storing is tried again after a failure, such as a lock on the database.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Something for the persister to store.
pub enum ItemToStore {
    Draft(DraftChange),
    /// The reason of a write, so that it can be recalled.
    Reason(String),
    /// How far the events of the agent at this address have been read.
    Cursor(Address, Cursor),
    /// What the operator did with the card that has this id.
    CardStatus(String, CardStatus),
}

impl ItemToStore {
    /// Takes the connections' tokens out of what the operator has typed or pasted.
    pub fn mask_tokens(&mut self, services: &Services) {
        let connections = services.connections();

        match self {
            Self::Draft(change) => {
                outbox::mask_tokens(&mut change.old, &connections);
                outbox::mask_tokens(&mut change.new, &connections);
            }
            Self::Reason(reason) => outbox::mask_tokens(reason, &connections),
            Self::Cursor(..) | Self::CardStatus(..) => {}
        }
    }
}

/// Runs until the queue's sender is dropped. Returns the drafts that could not be stored.
pub async fn run(
    services: Services,
    mut queue: mpsc::UnboundedReceiver<ItemToStore>,
    messages: mpsc::Sender<Message>,
) -> StoredDrafts {
    let mut unsaved = Unsaved::default();
    let mut batch = Vec::new();
    let mut has_warned = false;

    loop {
        let is_last_try = tokio::select! {
            received = queue.recv_many(&mut batch, usize::MAX) => received == 0,
            () = sleep(RETRY_PAUSE), if unsaved.has_operator_input() => false,
        };

        for item in batch.drain(..) {
            unsaved.add(item);
        }

        // The operator is warned once for each run of failures.
        match unsaved.save(&services).await {
            Err(error) if unsaved.has_operator_input() => {
                if !has_warned {
                    let error = error.context("Drafts and decisions on cards are not being stored");
                    let _ = messages.try_send(Message::Notice(Err(error)));
                }
                has_warned = true;
            }
            _ if has_warned => {
                let notice = "Your drafts are being stored again".to_owned();
                let _ = messages.try_send(Message::Notice(Ok(notice)));
                has_warned = false;
            }
            _ => {}
        }

        if is_last_try {
            return unsaved.drafts;
        }
    }
}

/// What has been received and is not stored yet.
#[derive(Default)]
struct Unsaved {
    drafts: StoredDrafts,
    /// The text that each of those drafts had before its first unsaved change.
    previous_drafts: StoredDrafts,
    /// Each card's id and its status, oldest first.
    card_statuses: VecDeque<(String, CardStatus)>,
    reasons: Vec<String>,
    cursors: HashMap<Address, Cursor>,
}

impl Unsaved {
    fn add(&mut self, item: ItemToStore) {
        match item {
            ItemToStore::Draft(DraftChange { slot, old, new }) => {
                self.previous_drafts.entry(slot.clone()).or_insert(old);
                self.drafts.insert(slot, new);
            }
            ItemToStore::CardStatus(card_id, status) => {
                self.card_statuses.push_back((card_id, status))
            }
            ItemToStore::Reason(reason) => self.reasons.push(reason),
            ItemToStore::Cursor(address, cursor) => {
                self.cursors.insert(address, cursor);
            }
        }
    }

    /// Whether a draft or a card's status is unsaved. Reasons and cursors are only conveniences.
    fn has_operator_input(&self) -> bool {
        !self.drafts.is_empty() || !self.card_statuses.is_empty()
    }

    /// Stops at the first failure. A draft or a card's status that fails stays for the next call,
    /// whereas a reason or a cursor that fails is dropped.
    async fn save(&mut self, services: &Services) -> Result<()> {
        let store = &services.outbox.store;

        if !self.drafts.is_empty() {
            store
                .save_drafts(self.drafts.clone(), self.previous_drafts.clone())
                .await?;
            self.drafts.clear();
            self.previous_drafts.clear();
        }

        while let Some((card_id, status)) = self.card_statuses.front().cloned() {
            store.set_card_status(card_id, status).await?;
            self.card_statuses.pop_front();
        }

        for reason in std::mem::take(&mut self.reasons) {
            store.remember_reason(reason).await?;
        }

        for (address, cursor) in std::mem::take(&mut self.cursors) {
            store.save_cursor(&address, cursor).await?;
        }

        Ok(())
    }
}
