//! A chat as a list of parts, and how the kernel's history is merged with the stored turns.

use serde::{Deserialize, Serialize};

use crate::{
    cards::Card,
    clients::chat::{
        Effort, Exchange, ModelMessage, RawCall, TokenUsage, ToolAnswer, ToolCall, TurnEnding,
    },
};

/// Separates the console's notes for the model from what the operator typed.
pub const NOTES_END: &str = "[End of the console's notes. The operator writes:]\n";

/// One piece of a chat. Turns are stored in this form, so a variant may be added but not changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The operator's message, which starts a turn.
    Asked {
        text: String,
        /// What the console told the model before the text, in the same message.
        notes: String,
        effort: Option<Effort>,
    },
    /// A stretch of the model's answer, in Markdown.
    Text(String),
    /// The model's reasoning.
    Thinking(String),
    Call {
        call: ToolCall,
        answer: Option<ToolAnswer>,
    },
    Card(Card),
    /// This turn takes the place of the one before, which the model is no longer sent.
    ReplacesPrevious,
    Usage(TokenUsage),
    Ended(TurnEnding),
}

impl Part {
    pub fn starts_turn(&self) -> bool {
        matches!(self, Self::Asked { .. })
    }

    pub fn ends_turn(&self) -> bool {
        matches!(self, Self::Ended(_))
    }

    /// The operator's text, if this is their message.
    pub fn as_message(&self) -> Option<&str> {
        match self {
            Self::Asked { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn as_card(&self) -> Option<&Card> {
        match self {
            Self::Card(card) => Some(card),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// Something that has happened in a running turn. Updates come in the order in which to show them.
#[derive(Clone, Debug, PartialEq)]
pub enum TranscriptUpdate {
    /// The turn belongs to the chat with this id.
    ChatId(String),
    Part(Part),
    /// The tool call with this id has been answered.
    CallAnswered(String, ToolAnswer),
    /// Whether the connection has been lost, and is being made again.
    Rejoining(bool),
    /// Whether the turn is waiting because the back end has asked for fewer requests.
    RateLimited(bool),
}

pub fn apply(parts: &mut Vec<Part>, update: &TranscriptUpdate) {
    match update {
        TranscriptUpdate::Part(part) => append(parts, part),
        TranscriptUpdate::CallAnswered(call_id, answer) => set_call_answer(parts, call_id, answer),
        TranscriptUpdate::ChatId(_)
        | TranscriptUpdate::Rejoining(_)
        | TranscriptUpdate::RateLimited(_) => {}
    }
}

/// Text or reasoning continues the last part, if that is of the same kind.
fn append(parts: &mut Vec<Part>, part: &Part) {
    match (parts.last_mut(), part) {
        (Some(Part::Text(text)), Part::Text(more)) => text.push_str(more),
        (Some(Part::Thinking(text)), Part::Thinking(more)) => text.push_str(more),
        _ => parts.push(part.clone()),
    }
}

/// Answers the last call with this id. A call keeps its first answer.
fn set_call_answer(parts: &mut [Part], call_id: &str, new_answer: &ToolAnswer) {
    for part in parts.iter_mut().rev() {
        if let Part::Call { call, answer } = part
            && call.id == call_id
        {
            if answer.is_none() {
                *answer = Some(new_answer.clone());
            }
            return;
        }
    }
}

/// The whole text of a turn's answer, which tool calls may have cut into pieces.
pub fn answer_text(turn: &[Part]) -> String {
    let pieces: Vec<&str> = turn
        .iter()
        .filter_map(Part::as_text)
        .map(str::trim)
        .filter(|piece| !piece.is_empty())
        .collect();

    pieces.join("\n\n")
}

/// A tool call's arguments on one line, such as `agent=mail id=M-1041`.
pub fn arguments_text(call: &ToolCall) -> String {
    let Some(arguments) = call.input.as_object() else {
        return call.input.to_string();
    };

    let pairs: Vec<String> = arguments
        .iter()
        .map(|(name, value)| match value.as_str() {
            Some(word) if !word.is_empty() && !word.contains(char::is_whitespace) => {
                format!("{name}={word}")
            }
            _ => format!("{name}={value}"),
        })
        .collect();
    pairs.join(" ")
}

/// The turn in the form in which a back end takes earlier turns.
pub fn to_exchange(turn: &[Part], kept_messages: Vec<ModelMessage>) -> Exchange {
    let mut calls = Vec::new();
    for part in turn {
        if let Part::Call { call, answer } = part
            && let Some(answer) = answer
        {
            calls.push((call.clone(), answer.clone()));
        }
    }

    let answer = answer_text(turn);
    let model_messages = if kept_messages.is_empty() {
        rebuilt_messages(&calls, &answer)
    } else {
        with_unfinished_text(kept_messages, turn)
    };

    Exchange {
        message: sent_text(turn),
        calls,
        answer,
        model_messages,
    }
}

/// The model's messages for a turn that was stored without them: its calls, and then its answer.
fn rebuilt_messages(calls: &[(ToolCall, ToolAnswer)], answer: &str) -> Vec<ModelMessage> {
    let mut messages = Vec::new();

    if !calls.is_empty() {
        messages.push(ModelMessage {
            calls: calls.iter().map(|(call, _)| RawCall::from(call)).collect(),
            ..ModelMessage::default()
        });
    }
    messages.push(ModelMessage::from_text(answer));

    messages
}

/// Adds the text that the operator saw of a last message that was never finished.
fn with_unfinished_text(mut messages: Vec<ModelMessage>, turn: &[Part]) -> Vec<ModelMessage> {
    let shown: String = turn.iter().filter_map(Part::as_text).collect();
    let finished: String = messages.iter().map(|message| &*message.text).collect();

    let unfinished = shown.strip_prefix(&finished).unwrap_or_default();
    if !unfinished.is_empty() {
        messages.push(ModelMessage::from_text(unfinished));
    }
    messages
}

/// The turn's message as the back end received it, with the console's notes.
fn sent_text(turn: &[Part]) -> String {
    match turn.iter().rfind(|part| part.starts_turn()) {
        Some(Part::Asked { text, notes, .. }) => format!("{notes}{text}"),
        _ => String::new(),
    }
}

fn is_complete(turn: &[Part]) -> bool {
    matches!(turn.last(), Some(Part::Ended(TurnEnding::Done)))
}

/// Whether some stored turn is complete, and the kernel has none of the complete ones. That happens
/// when a kernel has been reset, and gives its old ids to new chats.
pub fn is_another_chat(kernel_turns: &[Exchange], stored_turns: &[Vec<Part>]) -> bool {
    let mut has_complete_turn = false;

    for turn in stored_turns.iter().filter(|turn| is_complete(turn)) {
        has_complete_turn = true;

        let message = sent_text(turn);
        let has_message = |exchange: &Exchange| exchange.message.contains(&message);
        if kernel_turns.iter().any(has_message) {
            return false;
        }
    }

    has_complete_turn
}

/// Merges the two records of a chat. The kernel decides which turns there were. A turn that was
/// sent from here is taken from the store, which also has its tool calls and cards.
///
/// An incomplete stored turn is kept even if the kernel lacks it, because the operator typed it.
pub fn merge(kernel_turns: Vec<Exchange>, mut stored_turns: Vec<Vec<Part>>) -> Vec<Vec<Part>> {
    let stored_messages: Vec<String> = stored_turns.iter().map(|turn| sent_text(turn)).collect();
    let mut newest_first = Vec::new();

    // The turns are matched from the end, because the store may not reach as far back.
    for exchange in kernel_turns.into_iter().rev() {
        let unmatched_messages = &stored_messages[..stored_turns.len()];
        let matching_index = unmatched_messages
            .iter()
            .rposition(|message| *message == exchange.message);
        let Some(index) = matching_index else {
            newest_first.push(from_exchange(exchange));
            continue;
        };

        let skipped_turns = stored_turns.split_off(index + 1);
        newest_first.extend(incomplete_newest_first(skipped_turns));

        let mut turn = stored_turns.remove(index);
        add_missed_text(&mut turn, &exchange.answer);
        newest_first.push(turn);
    }
    newest_first.extend(incomplete_newest_first(stored_turns));

    newest_first.into_iter().rev().collect()
}

fn incomplete_newest_first(turns: Vec<Vec<Part>>) -> impl Iterator<Item = Vec<Part>> {
    turns.into_iter().rev().filter(|turn| !is_complete(turn))
}

/// If the kernel's answer continues that of an incomplete turn, adds the rest before the ending.
fn add_missed_text(turn: &mut Vec<Part>, kernel_answer: &str) {
    if is_complete(turn) {
        return;
    }

    let received: String = turn.iter().filter_map(Part::as_text).collect();
    let missed = kernel_answer.strip_prefix(&received).unwrap_or_default();
    if missed.is_empty() {
        return;
    }

    let ending = turn.pop();
    append(turn, &Part::Text(missed.to_owned()));
    if let Some(ending) = ending {
        turn.push(ending);
    }
}

/// The parts of a turn that only the kernel has.
fn from_exchange(exchange: Exchange) -> Vec<Part> {
    let notes_length = match exchange.message.find(NOTES_END) {
        Some(start) => start + NOTES_END.len(),
        None => 0,
    };
    let (notes, text) = exchange.message.split_at(notes_length);

    let message = Part::Asked {
        text: text.to_owned(),
        notes: notes.to_owned(),
        effort: None,
    };

    vec![
        message,
        Part::Text(exchange.answer),
        Part::Ended(TurnEnding::Done),
    ]
}
