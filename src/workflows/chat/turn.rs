//! Sends one turn of a chat. The turn is stored first, is sent only once, and is shown and stored
//! as its answer arrives.

use std::pin::pin;

use tokio::time::timeout;

use super::{
    ChatService, MOST_TURNS_READ, card_results,
    host::{StopSignal, Toolbox, TurnHost, wait_for_stop},
    lock_name,
    record::{SAVE_INTERVAL, StoredTurn, TurnRecord},
    transcript::{self, NOTES_END, Part, TranscriptUpdate},
};
use crate::{
    cards::CardBody,
    clients::chat::{Chat, Effort, Exchange, StopReason, Turn, TurnEnding},
    error::{Error, Result},
    store::chats::{CardStatus, UntoldCard},
    text,
};

const MOST_TITLE_WORDS: usize = 30;
const TITLE_WIDTH: usize = 60;
/// How a note about one of the model's cards starts.
const CARD_NOTE_START: &str = "The operator ";
const NO_TOOLS_INSTRUCTIONS: &str = " In this chat, however, you have no tools: you can read \
    nothing and propose no card. Say so if the operator's question needs them.";

/// A message that the operator wants to send.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TurnRequest {
    /// `None` starts a new chat.
    pub chat: Option<Chat>,
    pub text: String,
    pub effort: Option<Effort>,
    /// `None` for the configured model.
    pub model: Option<String>,
    /// The chat's last message, if this is a retry or an edit of it. A gateway is then no longer
    /// sent that turn. A kernel keeps it.
    pub replaced_message: Option<String>,
}

/// A turn that has been stored, and is ready to be sent.
struct PreparedTurn<'a> {
    /// The console's notes, followed by the operator's text.
    full_text: String,
    earlier: Vec<Exchange>,
    /// The cards whose status the notes tell the model.
    untold_cards: Vec<UntoldCard>,
    replaces_previous: bool,
    record: TurnRecord<'a>,
}

/// A new chat's title, which is the start of its first message.
pub fn title_of(first_message: &str) -> String {
    let words = first_message.split_whitespace();
    let first_words: Vec<&str> = words.take(MOST_TITLE_WORDS).collect();

    text::clip(&first_words.join(" "), TITLE_WIDTH).into_owned()
}

impl ChatService<'_> {
    /// Runs a turn, and passes its updates to `show`. An error means that the turn was not sent.
    /// Otherwise the last update says how the turn ended.
    pub async fn run_turn<F: Future<Output = ()>>(
        &self,
        request: &TurnRequest,
        tools: &dyn Toolbox,
        stop: &StopSignal,
        show: impl Fn(Vec<TranscriptUpdate>) -> F,
    ) -> Result<TurnEnding> {
        self.require_no_token(&request.text).await?;
        self.check_model(request.model.as_deref()).await?;

        let chat = match &request.chat {
            Some(chat) => chat.clone(),
            None => self.create_chat(&request.text, stop).await?,
        };
        show(vec![TranscriptUpdate::ChatId(chat.id.clone())]).await;

        let lock = lock_name(&chat.id);
        let guard = self.outbox.lock_target(self.connection(), &lock).await?;
        let mut prepared = self.prepare(&chat, request, tools, stop).await?;
        if prepared.replaces_previous {
            show(vec![TranscriptUpdate::Part(Part::ReplacesPrevious)]).await;
        }

        let mut specs = tools.specs();
        let mut instructions = tools.instructions();
        if !self.offers_tools {
            specs.clear();
            instructions += NO_TOOLS_INSTRUCTIONS;
        }

        let host = TurnHost::new(tools, &self.outbox.store, self.key(&chat.id), stop);
        let turn = Turn {
            chat_id: &chat.id,
            actor: self.actor,
            text: &prepared.full_text,
            effort: request.effort.or(self.default_effort),
            model: request.model.as_deref(),
            tools: &specs,
            history: &prepared.earlier,
            instructions: &instructions,
        };
        let result = self.stream(&turn, &host, &mut prepared.record, &show).await;
        let result = result.map(|ending| self.correct_ending(ending, stop));

        let mut last_updates = host.take_updates();
        prepared.record.apply(&last_updates);
        prepared
            .record
            .add_model_messages(host.take_model_messages());
        let result = self.store_result(prepared, result).await;

        // A queued message is sent as soon as the ending is shown, and needs the lock.
        drop(guard);

        if let Ok(ending) = &result {
            last_updates.push(TranscriptUpdate::Part(Part::Ended(ending.clone())));
        }
        show(last_updates).await;

        result
    }

    async fn create_chat(&self, first_message: &str, stop: &StopSignal) -> Result<Chat> {
        let title = title_of(first_message);
        let id = unless_stopped(self.backend.create_chat(&title), stop).await?;

        Ok(Chat { id, title })
    }

    /// Gathers what goes with the operator's message, and stores the turn.
    async fn prepare(
        &self,
        chat: &Chat,
        request: &TurnRequest,
        tools: &dyn Toolbox,
        stop: &StopSignal,
    ) -> Result<PreparedTurn<'_>> {
        let store = &self.outbox.store;
        let key = self.key(&chat.id);

        // Anything that is stored under the id of a new chat belongs to an older chat.
        if request.chat.is_none() {
            store.archive_chat(key.clone()).await?;
        }

        let mut turns = without_replaced(self.stored_turns(&chat.id, MOST_TURNS_READ).await?);
        let replaced = turns.pop_if(|last| self.is_replaced_by(request, last));

        let mut stored = Vec::new();
        let mut earlier = Vec::new();
        for turn in turns {
            earlier.push(transcript::to_exchange(&turn.parts, turn.model_messages));
            stored.push(turn.parts);
        }
        unless_stopped(self.refuse_if_id_is_reused(&chat.id, &stored), stop).await?;

        let untold_cards = store.untold_cards(key.clone()).await?;
        let is_first_turn = stored.is_empty();
        let mut note_lines = tools
            .begin_turn(&chat.id, &request.text, is_first_turn)
            .await?;
        if let Some(replaced) = &replaced {
            note_lines.extend(card_notes_of(replaced));

            // The operator may have applied a card of that turn.
            stored.push(replaced.parts.clone());
        }
        note_lines.extend(self.verdicts_on(&untold_cards, &stored).await?);
        let notes = notes_for_model(&note_lines);
        let full_text = format!("{notes}{}", request.text);

        let message = Part::Asked {
            text: request.text.clone(),
            notes,
            effort: request.effort.or(self.default_effort),
        };
        let mut first_parts = vec![message];
        if replaced.is_some() {
            first_parts.push(Part::ReplacesPrevious);
        }

        let title = chat.title.clone();
        let record = TurnRecord::create(store, key, title, tools.topic(), first_parts).await?;

        Ok(PreparedTurn {
            full_text,
            earlier,
            untold_cards,
            replaces_previous: replaced.is_some(),
            record,
        })
    }

    /// A line for each card, which tells the model what the operator did with it.
    async fn verdicts_on(&self, cards: &[UntoldCard], turns: &[Vec<Part>]) -> Result<Vec<String>> {
        let mut lines = Vec::new();

        for untold in cards {
            let verb = match untold.status {
                CardStatus::Undone => "undid",
                status => status.name(),
            };
            let mut line = format!("{CARD_NOTE_START}{verb} your card {}.", untold.title);

            let mut stored_cards = turns.iter().flatten().filter_map(Part::as_card);
            if untold.status == CardStatus::Applied
                && let Some(card) = stored_cards.find(|card| card.id == untold.id)
                && let CardBody::CaseActions(actions) = &card.body
            {
                let writes = self.outbox.store.card_writes(untold.id.clone()).await?;
                line = format!("{line} {}", card_results::describe(actions, &writes));
            }

            lines.push(line);
        }

        Ok(lines)
    }

    /// Another console may have added a turn that the operator has not seen. That one stays.
    fn is_replaced_by(&self, request: &TurnRequest, last_turn: &StoredTurn) -> bool {
        let Some(replaced_message) = request.replaced_message.as_deref() else {
            return false;
        };
        let last_message = last_turn.parts.first().and_then(Part::as_message);

        !self.backend.keeps_chats() && last_message == Some(replaced_message)
    }

    /// Sends the turn, and shows and stores its updates until it ends. The last updates may still
    /// be in the host's queue then.
    async fn stream<F: Future<Output = ()>>(
        &self,
        turn: &Turn<'_>,
        host: &TurnHost<'_>,
        record: &mut TurnRecord<'_>,
        show: &impl Fn(Vec<TranscriptUpdate>) -> F,
    ) -> Result<TurnEnding> {
        let mut running = pin!(self.backend.run_turn(turn, host));

        loop {
            tokio::select! {
                biased;
                _ = timeout(SAVE_INTERVAL, host.wait_for_updates()) => {}
                result = &mut running => return result,
            }

            let updates = host.take_updates();
            if !updates.is_empty() {
                record.apply(&updates);
                show(updates).await;
            }

            record.add_model_messages(host.take_model_messages());
            record.save_if_due().await;
        }
    }

    /// A turn that passed a limit is incomplete, even if the back end finished it before the stop
    /// arrived. The cause of a failure must not show the token.
    fn correct_ending(&self, ending: TurnEnding, stop: &StopSignal) -> TurnEnding {
        let stop = stop.borrow().clone();

        match (ending, stop) {
            (TurnEnding::Done, Some(StopReason::LimitExceeded(cause))) => {
                TurnEnding::Incomplete(cause)
            }
            (TurnEnding::Failed(cause), _) => {
                TurnEnding::Failed(self.backend.http().without_token(cause))
            }
            (ending, _) => ending,
        }
    }

    /// Stores how the turn ended, or removes a turn that was not sent. Returns the result to show.
    async fn store_result(
        &self,
        prepared: PreparedTurn<'_>,
        result: Result<TurnEnding>,
    ) -> Result<TurnEnding> {
        // If the message may not have arrived, the next turn tells the model about the cards again.
        let has_arrived = prepared.record.has_response() || result == Ok(TurnEnding::Done);
        let told_cards = if has_arrived {
            prepared.untold_cards
        } else {
            Vec::new()
        };

        let turn_stored = match &result {
            Ok(ending) => prepared.record.finish(ending.clone()).await,
            Err(_) => prepared.record.delete().await,
        };
        let cards_stored = self.outbox.store.mark_told(told_cards).await;

        let ending = result?;
        match turn_stored.and(cards_stored) {
            Ok(()) => Ok(ending),
            Err(error) => {
                let cause = format!("it could not be stored: {}", error.message);
                Ok(TurnEnding::Incomplete(cause))
            }
        }
    }
}

/// Runs a step that comes before the turn is sent, and fails if the turn is stopped meanwhile.
async fn unless_stopped<T>(step: impl Future<Output = Result<T>>, stop: &StopSignal) -> Result<T> {
    tokio::select! {
        result = step => result,
        _ = wait_for_stop(stop) => Err(Error::failed("it was stopped")),
    }
}

/// Leaves out each turn whose place a later turn has taken.
fn without_replaced(turns: Vec<StoredTurn>) -> Vec<StoredTurn> {
    let mut kept = Vec::new();

    for turn in turns {
        if turn.parts.contains(&Part::ReplacesPrevious) {
            kept.pop();
        }
        kept.push(turn);
    }

    kept
}

/// What a turn told the model about its cards. The turn that replaces it must tell that again.
fn card_notes_of(turn: &StoredTurn) -> Vec<String> {
    let Some(Part::Asked { notes, .. }) = turn.parts.first() else {
        return Vec::new();
    };

    notes
        .lines()
        .filter(|line| line.starts_with(CARD_NOTE_START) && line.contains(" your card "))
        .map(str::to_owned)
        .collect()
}

/// What the console tells the model before the operator's text. Empty if there is nothing to tell.
fn notes_for_model(lines: &[String]) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let notes = lines.join("\n");

    format!("[Notes from the console:]\n{notes}\n{NOTES_END}")
}
