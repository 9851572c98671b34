//! Keeps the stored copy of a running turn up to date.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::transcript::{self, Part, TranscriptUpdate};
use crate::{
    clients::chat::{ModelMessage, TurnEnding},
    error::{ErrorContext, Result},
    store::{Store, chats::ChatKey},
};

/// A running turn is stored at most this often.
pub const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// A turn as it is stored. One that has no model messages is stored as the bare list of its parts.
#[derive(Serialize, Deserialize)]
pub struct StoredTurn {
    pub parts: Vec<Part>,
    /// What a gateway must be sent back. The operator never sees these.
    pub model_messages: Vec<ModelMessage>,
}

impl StoredTurn {
    /// Reads a turn, and gives it an ending if it has none.
    pub fn decode(json: &str) -> Result<Self> {
        let decoded = if json.starts_with('[') {
            serde_json::from_str(json).map(Self::from_parts)
        } else {
            serde_json::from_str(json)
        };
        let mut turn = decoded.context("a stored turn cannot be read")?;

        if !turn.parts.last().is_some_and(Part::ends_turn) {
            turn.parts.push(Part::Ended(TurnEnding::console_quit()));
        }
        Ok(turn)
    }

    fn from_parts(parts: Vec<Part>) -> Self {
        Self {
            parts,
            model_messages: Vec::new(),
        }
    }

    fn encode(&self) -> String {
        let json = if self.model_messages.is_empty() {
            serde_json::to_string(&self.parts)
        } else {
            serde_json::to_string(self)
        };

        json.unwrap_or_default()
    }
}

/// The parts of a running turn, and the row of the store that holds them.
pub struct TurnRecord<'a> {
    store: &'a Store,
    turn_id: i64,
    turn: StoredTurn,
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
        first_parts: Vec<Part>,
    ) -> Result<Self> {
        let turn = StoredTurn::from_parts(first_parts);
        let json = turn.encode();
        let turn_id = store.add_turn(chat_key, chat_title, topic, json).await?;

        Ok(Self {
            store,
            turn_id,
            turn,
            has_unsaved_parts: false,
            saved_at: Instant::now(),
        })
    }

    pub fn apply(&mut self, updates: &[TranscriptUpdate]) {
        for update in updates {
            transcript::apply(&mut self.turn.parts, update);
            self.has_unsaved_parts = true;
        }
    }

    pub fn add_model_messages(&mut self, messages: Vec<ModelMessage>) {
        for message in messages {
            self.turn.model_messages.push(message);
            self.has_unsaved_parts = true;
        }
    }

    /// Whether anything has followed the operator's message.
    pub fn has_response(&self) -> bool {
        let is_from_console = |part: &Part| part.starts_turn() || *part == Part::ReplacesPrevious;

        !self.turn.parts.iter().all(is_from_console)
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
        self.turn.parts.push(Part::Ended(ending));

        self.save().await
    }

    /// Removes the turn from the store, because it was never sent.
    pub async fn delete(self) -> Result<()> {
        self.store.delete_turn(self.turn_id).await
    }

    async fn save(&self) -> Result<()> {
        let json = self.turn.encode();

        self.store.update_turn(self.turn_id, json).await
    }
}
