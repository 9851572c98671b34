//! Stores drafts, reasons, verdicts and cursors behind the operator's back. Keys that come faster than the disk share a write.

use std::collections::HashMap;

use tokio::sync::mpsc;

use crate::{
    app::message::{DraftChange, Message},
    error::Result,
    model::{event::Cursor, ids::AgentId},
    store::{chats::CardStatus, drafts::StoredDrafts},
    workflows::Services,
};

pub enum Keep {
    Draft(DraftChange),
    Reason(String),
    Cursor(AgentId, Cursor),
    Verdict(String, CardStatus),
}

#[derive(Default)]
struct Unsaved {
    drafts: StoredDrafts,
    /// What each of those drafts was before.
    replaced: StoredDrafts,
    reasons: Vec<String>,
    verdicts: Vec<(String, CardStatus)>,
    cursors: HashMap<AgentId, Cursor>,
}

/// Runs until the sender is dropped. Returns the drafts that could not be stored.
pub async fn run(
    services: Services,
    mut queue: mpsc::UnboundedReceiver<Keep>,
    messages: mpsc::Sender<Message>,
) -> StoredDrafts {
    let (mut unsaved, mut batch, mut is_failing) = (Unsaved::default(), Vec::new(), false);
    while queue.recv_many(&mut batch, usize::MAX).await > 0 {
        for keep in batch.drain(..) {
            match keep {
                Keep::Draft(DraftChange {
                    slot: place,
                    old,
                    new,
                }) => {
                    unsaved.replaced.entry(place.clone()).or_insert(old);
                    unsaved.drafts.insert(place, new);
                }
                Keep::Verdict(card, verdict) => unsaved.verdicts.push((card, verdict)),
                Keep::Reason(reason) => unsaved.reasons.push(reason),
                Keep::Cursor(agent, cursor) => drop(unsaved.cursors.insert(agent, cursor)),
            }
        }
        let failure = unsaved
            .save(&services)
            .await
            .err()
            .filter(|_| !unsaved.drafts.is_empty() || !unsaved.verdicts.is_empty());
        if let Some(error) = failure.clone().filter(|_| !is_failing) {
            let _ = messages.try_send(Message::Notice(Err(
                error.context("Drafts and verdicts are not being stored")
            )));
        }
        is_failing = failure.is_some();
    }
    unsaved.drafts
}

impl Unsaved {
    async fn save(&mut self, services: &Services) -> Result<()> {
        let store = &services.outbox.store;
        if !self.drafts.is_empty() {
            store
                .save_drafts(self.drafts.clone(), self.replaced.clone())
                .await?;
            self.replaced.clear();
            self.drafts.clear();
        }
        while let Some((card, verdict)) = self.verdicts.first().cloned() {
            store.judge_card(card, verdict).await?;
            self.verdicts.remove(0);
        }
        for reason in std::mem::take(&mut self.reasons) {
            store.remember_reason(reason).await?;
        }
        for (agent, cursor) in std::mem::take(&mut self.cursors) {
            store
                .save_cursor(&services.agents[agent].http().connection.address, cursor)
                .await?;
        }
        Ok(())
    }
}
