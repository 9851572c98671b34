//! One chat as the tab holds it: its parts, the status of its cards, and its running turn.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{composer::Composer, search::ChatSearch, viewport::Viewport};
use crate::{
    app::{
        context::Context,
        keys::{Action, KeyContext, keymap::Keymap},
        message::{RequestId, Task},
        pending::Loading,
        state::State,
    },
    cards::Card,
    clients::chat::{Chat, Effort, TurnEnding},
    error::{Error, Result},
    model::draft::DraftKey,
    outbox::EntryState,
    store::chats::CardStatus,
    workflows::chat::{
        ChatHistory, LoadChatHistory, TurnRequest, title_of,
        transcript::{self, Part, TranscriptUpdate},
    },
};

/// A chat that has been opened in the tab.
pub struct Conversation {
    /// `None` until the first turn has created the chat.
    pub chat: Option<Chat>,
    pub parts: Vec<Part>,
    /// What the operator did with each card, by the card's id.
    pub card_statuses: HashMap<String, CardStatus>,
    /// The targets of each card's done writes, by the card's id. The outbox lists only its newest
    /// writes, so targets are added here and never removed.
    written_targets: HashMap<String, HashSet<String>>,
    /// The ids of the cards whose write may or may not have landed.
    pub unsettled_cards: HashSet<String>,
    pub running_turn: Option<RunningTurn>,

    pub history: Loading<Arc<ChatHistory>>,
    /// Whether the history has been loaded, or has failed to load. A new chat has none to load.
    pub is_loaded: bool,
    /// Why the history may be incomplete, or why the last message was not sent.
    pub error: Option<Error>,

    pub composer: Composer,
    /// The index of the selected part.
    pub selected: Option<usize>,
    /// The indexes of the tool calls and reasoning that the operator has unfolded, and of the texts
    /// that are shown raw.
    pub unfolded: HashSet<usize>,
    pub search: ChatSearch,
    pub viewport: Viewport,
}

/// A turn that has been sent and has not ended.
pub struct RunningTurn {
    pub id: RequestId,
    /// The index of the part that holds the operator's message.
    message_index: usize,
    /// The message of which this turn is a retry or an edit.
    replaced_message: Option<String>,
    /// The connection was lost, and is being made again.
    pub is_rejoining: bool,
    pub is_rate_limited: bool,
    pub is_stopping: bool,
}

/// Why no turn can start now.
#[derive(Clone, Copy)]
pub enum SendObstacle {
    StillAnswering,
    StillLoading,
}

impl SendObstacle {
    pub fn message(self, keymap: Keymap) -> String {
        match self {
            Self::StillAnswering => {
                let key = keymap.key(KeyContext::Anywhere, Action::Interrupt);

                format!("Not sent: Eva is still answering. {key} stops the turn")
            }
            Self::StillLoading => "Not sent: the chat is still loading".to_owned(),
        }
    }
}

// The history.
impl Conversation {
    pub fn new(chat: Option<Chat>, state: &State) -> Self {
        Self {
            parts: Vec::new(),
            card_statuses: HashMap::new(),
            written_targets: HashMap::new(),
            unsettled_cards: HashSet::new(),
            running_turn: None,
            history: Loading::default(),
            is_loaded: chat.is_none(),
            error: None,
            composer: Composer::new(draft_key(chat.as_ref(), state), state),
            selected: None,
            unfolded: HashSet::new(),
            search: ChatSearch::default(),
            viewport: Viewport::default(),
            chat,
        }
    }

    pub fn chat_id(&self) -> Option<&str> {
        self.chat.as_ref().map(|chat| chat.id.as_str())
    }

    /// Does nothing for a new chat, or while a turn is running.
    pub fn load_history(&mut self, cx: &mut Context) {
        if let Some(chat) = &self.chat
            && !self.is_answering()
        {
            self.history = cx.query(LoadChatHistory {
                chat_id: chat.id.clone(),
            });
        }
    }

    pub fn on_history(&mut self, history: Result<Arc<ChatHistory>>) {
        self.is_loaded = true;

        let history = match history {
            Ok(history) => history,
            Err(error) => {
                self.error = Some(error);
                return;
            }
        };

        if history.parts != self.parts {
            self.parts = history.parts.clone();
            self.selected = None;
            self.unfolded.clear();
            self.viewport = Viewport::default();
            self.select_match();
        }
        self.card_statuses.extend(history.card_statuses.clone());
        for (card_id, targets) in &history.written_targets {
            let known_targets = self.written_targets.entry(card_id.clone()).or_default();
            known_targets.extend(targets.iter().cloned());
        }
        self.error = history.warning.clone();
    }
}

// Turns.
impl Conversation {
    pub fn is_answering(&self) -> bool {
        self.running_turn.is_some()
    }

    pub fn is_running_turn(&self, id: RequestId) -> bool {
        self.running_turn.as_ref().is_some_and(|turn| turn.id == id)
    }

    pub fn send_obstacle(&self) -> Option<SendObstacle> {
        if self.is_answering() {
            Some(SendObstacle::StillAnswering)
        } else if !self.is_loaded {
            Some(SendObstacle::StillLoading)
        } else {
            None
        }
    }

    pub fn last_message(&self) -> Option<&str> {
        self.parts.iter().rev().find_map(Part::as_message)
    }

    pub fn start_turn(&mut self, text: String, effort: Option<Effort>, cx: &mut Context) {
        self.start_turn_replacing(None, text, effort, cx);
    }

    /// Starts a turn that is a retry or an edit of `replaced_message`, if that is given.
    pub fn start_turn_replacing(
        &mut self,
        replaced_message: Option<String>,
        text: String,
        effort: Option<Effort>,
        cx: &mut Context,
    ) {
        self.composer.edited_message = None;
        self.search = ChatSearch::default();
        self.viewport.follow_end();

        self.send_turn(replaced_message, text, effort, cx);
    }

    /// The operator may be reading or searching meanwhile, so this leaves the view as it is.
    pub fn start_queued_turn(&mut self, text: String, effort: Option<Effort>, cx: &mut Context) {
        self.send_turn(None, text, effort, cx);
    }

    fn send_turn(
        &mut self,
        replaced_message: Option<String>,
        text: String,
        effort: Option<Effort>,
        cx: &mut Context,
    ) {
        let id = cx.new_request_id();
        self.running_turn = Some(RunningTurn {
            id,
            message_index: self.parts.len(),
            replaced_message: replaced_message.clone(),
            is_rejoining: false,
            is_rate_limited: false,
            is_stopping: false,
        });

        self.parts.push(Part::Asked {
            text: text.clone(),
            notes: String::new(),
            effort,
        });
        self.history.forget();
        self.error = None;

        let request = TurnRequest {
            chat: self.chat.clone(),
            text,
            effort,
            model: cx.state.chat.model.clone(),
            replaced_message,
        };
        cx.run(Task::Turn(id, request));
    }

    /// Returns how the turn ended, if it has.
    pub fn on_turn_updates(
        &mut self,
        updates: &[TranscriptUpdate],
        cx: &mut Context,
    ) -> Option<TurnEnding> {
        for update in updates {
            transcript::apply(&mut self.parts, update);

            match update {
                TranscriptUpdate::ChatId(id) if self.chat.is_none() => self.on_chat_created(id, cx),
                TranscriptUpdate::Rejoining(is_rejoining) => {
                    if let Some(turn) = &mut self.running_turn {
                        turn.is_rejoining = *is_rejoining;
                    }
                }
                TranscriptUpdate::RateLimited(is_waiting) => {
                    if let Some(turn) = &mut self.running_turn {
                        turn.is_rate_limited = *is_waiting;
                    }
                }
                TranscriptUpdate::Part(Part::Ended(ending)) => {
                    let turn = self.running_turn.take();
                    if *ending != TurnEnding::Done || turn.is_some_and(|turn| turn.is_stopping) {
                        self.hold_back_queued_message(cx);
                    }
                    return Some(ending.clone());
                }
                _ => {}
            }
        }

        None
    }

    /// The operator wrote the queued message before they knew that the turn would end early.
    fn hold_back_queued_message(&mut self, cx: &mut Context) {
        if !self.composer.queued().is_empty() {
            self.composer.unqueue(cx);
            cx.info("The turn ended early, so your queued message is back in the field, not sent");
        }
    }

    fn on_chat_created(&mut self, id: &str, cx: &mut Context) {
        let Some(Part::Asked { text, .. }) = self.parts.first() else {
            return;
        };

        self.chat = Some(Chat {
            id: id.to_owned(),
            title: title_of(text),
        });

        let new_key = draft_key(self.chat.as_ref(), &cx.state);
        self.composer.move_draft_to(new_key, cx);
    }

    /// Removes the turn from the transcript, and puts its message back into the field.
    pub fn on_turn_not_sent(&mut self, error: &Error, cx: &mut Context) {
        let Some(turn) = self.running_turn.take() else {
            return;
        };

        let removed_parts = self.parts.split_off(turn.message_index);
        let message = removed_parts.first().and_then(Part::as_message);
        self.composer.unqueue(cx);

        // The message of a retry is still in the transcript.
        let is_retry = message == turn.replaced_message.as_deref();
        if let Some(message) = message
            && !is_retry
        {
            self.composer.prepend(message, cx);
            self.composer.edited_message = turn.replaced_message;
        }

        self.selected = None;
        self.viewport = Viewport::default();
        self.error = Some(error.clone().context("Not sent"));
    }
}

// Cards.
impl Conversation {
    pub fn card_at(&self, index: usize) -> Option<&Card> {
        self.parts.get(index)?.as_card()
    }

    pub fn card_status(&self, card: &Card) -> Option<CardStatus> {
        self.card_statuses.get(&card.id).copied()
    }

    /// How many cases the card has been applied to.
    pub fn written_count(&self, card: &Card) -> usize {
        self.written_targets.get(&card.id).map_or(0, HashSet::len)
    }

    /// Marks the cards whose writes are done or unsettled. The outbox is the source, because a
    /// card's write may be retried or discarded there, or by another console.
    pub fn update_cards_from_outbox(&mut self, state: &State) {
        self.unsettled_cards.clear();

        for card in self.parts.iter().filter_map(Part::as_card) {
            let draft_key = DraftKey::card(&card.id);

            for write in state.outbox.writes_from(&draft_key, EntryState::Done) {
                let targets = self.written_targets.entry(card.id.clone()).or_default();
                targets.insert(write.target.to_string());

                self.card_statuses
                    .insert(card.id.clone(), CardStatus::Applied);
            }
            if state.outbox.has_write_from(&draft_key, EntryState::Unknown) {
                self.unsettled_cards.insert(card.id.clone());
            }
        }
    }

    pub fn has_applied_card(&self) -> bool {
        self.card_statuses
            .values()
            .any(|status| *status == CardStatus::Applied)
    }

    /// Whether the part is a card that waits for the operator. It waits until the operator acts on
    /// it, however many turns follow.
    pub fn is_waiting_card(&self, index: usize) -> bool {
        self.card_at(index)
            .is_some_and(|card| card.needs_decision() && self.card_status(card).is_none())
    }

    /// The indexes of the cards that wait for the operator, newest first.
    pub fn waiting_cards(&self) -> impl Iterator<Item = usize> {
        (0..self.parts.len())
            .rev()
            .filter(|index| self.is_waiting_card(*index))
    }

    /// Shows and stores what the operator did with a card.
    pub fn set_card_status(&mut self, card_id: &str, status: CardStatus, cx: &mut Context) {
        self.card_statuses.insert(card_id.to_owned(), status);

        cx.run(Task::RecordCardStatus(card_id.to_owned(), status));
    }
}

fn draft_key(chat: Option<&Chat>, state: &State) -> DraftKey {
    let address = state.config.eva.as_ref().map(|eva| &eva.connection.address);
    let chat_id = chat.map(|chat| chat.id.as_str());

    DraftKey::chat(address, chat_id, state.config.design.as_deref())
}
