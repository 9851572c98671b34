//! Keeps the stored copy of a running turn up to date.

use std::time::Duration;

use tokio::time::Instant;

use super::transcript::{self, Part, TranscriptUpdate};
use crate::{
    clients::chat::TurnEnding,
    error::Result,
    store::{Store, chats::ChatKey},
};

/// A running turn is stored at most this often.
pub const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// The parts of a running turn, and the row of the store that holds them.
pub struct TurnRecord<'a> {
    store: &'a Store,
    turn_id: i64,
    parts: Vec<Part>,
    has_unsaved_parts: bool,
    saved_at: Instant,
}

impl<'a> TurnRecord<'a> {
    /// Stores a new turn that so far holds only the operator's message.
    pub async fn create(
        store: &'a Store,
        chat_key: ChatKey,
        chat_title: String,
        topic: String,
        message: Part,
    ) -> Result<Self> {
        let parts = vec![message];
        let json = encode(&parts);
        let turn_id = store.add_turn(chat_key, chat_title, topic, json).await?;

        Ok(Self {
            store,
            turn_id,
            parts,
            has_unsaved_parts: false,
            saved_at: Instant::now(),
        })
    }

    pub fn apply(&mut self, updates: &[TranscriptUpdate]) {
        for update in updates {
            transcript::apply(&mut self.parts, update);
            self.has_unsaved_parts = true;
        }
    }

    /// Whether anything has followed the operator's message.
    pub fn has_response(&self) -> bool {
        self.parts.len() > 1
    }

    pub async fn save_if_due(&mut self) {
        if !self.has_unsaved_parts || self.saved_at.elapsed() < SAVE_INTERVAL {
            return;
        }

        // A full disk is no reason to cut the answer short. The final save reports the error.
        let _ = self.save().await;

        self.has_unsaved_parts = false;
        self.saved_at = Instant::now();
    }

    /// Stores the turn for the last time, with its ending.
    pub async fn finish(mut self, ending: TurnEnding) -> Result<()> {
        self.parts.push(Part::Ended(ending));

        self.save().await
    }

    /// Removes the turn from the store, because it was never sent.
    pub async fn delete(self) -> Result<()> {
        self.store.delete_turn(self.turn_id).await
    }

    async fn save(&self) -> Result<()> {
        let json = encode(&self.parts);

        self.store.update_turn(self.turn_id, json).await
    }
}

fn encode(parts: &[Part]) -> String {
    serde_json::to_string(parts).unwrap_or_default()
}
