//! Writes a chat as a Markdown document, without the model's reasoning and the tools' results.

use super::{
    ChatHistory,
    transcript::{self, Part},
};
use crate::{
    cards::Card,
    clients::chat::{Chat, ToolAnswer, ToolCall, TurnEnding},
    text,
};

const FENCE: &str = "```";
const CODE_INDENT: &str = "    ";

/// Puts a card into the words that the screen has for it.
pub type CardText = fn(&Card) -> String;

/// The document holds no control characters other than tabs and newlines.
pub fn markdown(chat: &Chat, history: &ChatHistory, card_text: CardText) -> String {
    let heading = format!("# Chat {} {}", chat.id, chat.title);
    let mut blocks = vec![heading.replace('\n', " ").trim_end().to_owned()];

    if let Some(warning) = &history.warning {
        blocks.push(format!("> {}", warning.message));
    }
    for part in &history.parts {
        blocks.extend(block(part, history, card_text));
    }

    let document = blocks.join("\n\n");
    document
        .lines()
        .map(|line| safe_line(line) + "\n")
        .collect()
}

/// Makes a line of the model's text safe to print on a terminal. Its tabs are preserved.
pub fn safe_line(line: &str) -> String {
    let line = line.trim_end_matches('\r');
    let segments: Vec<_> = line.split('\t').map(text::safe).collect();

    segments.join("\t")
}

fn block(part: &Part, history: &ChatHistory, card_text: CardText) -> Option<String> {
    let block = match part {
        Part::Asked { text, .. } => format!("## You\n\n{}\n\n## Eva", with_closed_fence(text)),
        Part::Text(text) if text.trim().is_empty() => return None,
        Part::Text(text) => with_closed_fence(text),
        Part::Call { call, answer } => call_block(call, answer.as_ref()),
        Part::Card(card) => card_block(card, history, card_text),
        Part::ReplacesPrevious => "> This turn replaces the one before.".to_owned(),
        Part::Usage(usage) => format!("> {usage}"),
        Part::Thinking(_) | Part::Ended(TurnEnding::Done) => return None,
        Part::Ended(TurnEnding::Stopped) => "> This turn was stopped.".to_owned(),
        Part::Ended(TurnEnding::Failed(cause)) => format!("> This turn failed: {cause}"),
        Part::Ended(TurnEnding::Incomplete(cause)) => format!("> This turn is incomplete: {cause}"),
    };

    Some(block)
}

/// A text that ends inside a code block would turn the rest of the document into code.
fn with_closed_fence(text: &str) -> String {
    let text = text.trim_matches('\n');
    let fence_count = text.lines().filter(|line| line.starts_with(FENCE)).count();

    if fence_count.is_multiple_of(2) {
        text.to_owned()
    } else {
        format!("{text}\n{FENCE}")
    }
}

fn call_block(call: &ToolCall, answer: Option<&ToolAnswer>) -> String {
    let outcome = match answer {
        Some(answer) if answer.is_error => " (failed)",
        Some(_) => "",
        None => " (no answer was seen)",
    };
    let arguments = transcript::arguments_text(call);

    format!("> Tool call{outcome}: `` {} {arguments} ``", call.name)
}

/// The card is indented as code. That keeps its columns, and no text in it can end the block.
fn card_block(card: &Card, history: &ChatHistory, card_text: CardText) -> String {
    let status = match history.card_statuses.get(&card.id) {
        Some(status) => format!(" ({})", status.name()),
        None => String::new(),
    };
    let lines: Vec<String> = card_text(card)
        .lines()
        .map(|line| format!("{CODE_INDENT}{}", line.trim_end()))
        .collect();

    format!("> Card{status}\n\n{}", lines.join("\n"))
}
