//! Lays out one part of a chat as rows, and caches those rows between frames.

use regex::Regex;

use super::{conversation::Conversation, search::RowMatches, selection::is_foldable};
use crate::{
    app::card_lines,
    cards::{Card, CardBody},
    clients::chat::{Effort, ToolAnswer, ToolCall, TurnEnding},
    store::chats::CardStatus,
    text,
    widgets::{
        Line, Role, document,
        markdown::{self, StreamingRenderer},
    },
    workflows::chat::transcript::{self, Part},
};

/// A text is laid out piece by piece while it streams in, which can leave marks where the pieces
/// meet. Once it is complete it is laid out again as a whole, unless it is larger than this.
const MAX_RELAYOUT_BYTES: usize = 256 * 1024;
const MOST_ROWS_OF_A_CALL: usize = 2000;
const TOOL_NAME_WIDTH: usize = 40;
const TOOL_ERROR_WIDTH: usize = 300;
/// The arguments of a call that failed leave the rest of the row to its error.
const FAILED_ARGUMENTS_WIDTH: usize = 30;
const TAB_AS_SPACES: &str = "    ";
const CALL_INDENT: &str = "    ";
const CARD_BORDER_WIDTH: usize = 2;

/// Everything that a part's rows depend on, except the length of its text.
#[derive(Clone, Copy, Default, PartialEq)]
struct Appearance {
    width: usize,
    is_unfolded: bool,
    /// The text is laid out piece by piece.
    is_incremental: bool,
    /// The part is a card that waits for the operator, or a tool call that waits for its answer.
    is_waiting: bool,
    card_status: Option<CardStatus>,
    /// How many cases the card has been applied to.
    written_count: usize,
    /// The part is a card whose write may or may not have landed.
    is_unsettled: bool,
    follows_foldable_part: bool,
}

impl Appearance {
    fn of(conversation: &Conversation, index: usize, width: usize) -> Self {
        let parts = &conversation.parts;
        let card = conversation.card_at(index);
        let is_streaming = conversation.is_answering() && index + 1 == parts.len();

        Self {
            width,
            is_unfolded: conversation.unfolded.contains(&index),
            is_incremental: is_streaming || text_length(&parts[index]) > MAX_RELAYOUT_BYTES,
            is_waiting: conversation.is_waiting_card(index) || is_running_call(conversation, index),
            card_status: card.and_then(|card| conversation.card_status(card)),
            written_count: card.map_or(0, |card| conversation.written_count(card)),
            is_unsettled: card.is_some_and(|card| conversation.unsettled_cards.contains(&card.id)),
            follows_foldable_part: parts[..index].last().is_some_and(is_foldable),
        }
    }
}

/// Whether the part is a tool call of the running turn that has no answer yet.
fn is_running_call(conversation: &Conversation, index: usize) -> bool {
    let parts = &conversation.parts;
    let is_unanswered_call = matches!(parts[index], Part::Call { answer: None, .. });

    is_unanswered_call && conversation.is_answering() && !parts[index..].iter().any(Part::ends_turn)
}

/// The length of a part that can grow, and zero for any other part.
fn text_length(part: &Part) -> usize {
    match part {
        Part::Text(text) | Part::Thinking(text) => text.len(),
        _ => 0,
    }
}

/// The rows of one part, and what they were made from.
#[derive(Default)]
pub struct PartRows {
    appearance: Appearance,
    text_length: usize,
    /// The rows above the content: a blank row, and the summary of a part that can be folded.
    header: Vec<Line>,
    content: Vec<Line>,
    incremental_layout: StreamingRenderer,
    /// `None` while no search is in force.
    matches: Option<RowMatches>,
}

impl PartRows {
    pub fn len(&self) -> usize {
        self.header.len() + self.content.len()
    }

    fn rows_from(&self, first_row: usize) -> impl Iterator<Item = &Line> {
        let first_content_row = first_row.saturating_sub(self.header.len());

        let header = self.header.iter().skip(first_row);
        let content = self.content.iter().skip(first_content_row);

        header.chain(content)
    }

    /// Searches the rows, unless they have been searched for this pattern.
    pub fn search(&mut self, pattern: Option<&Regex>) {
        let searched = self
            .matches
            .as_ref()
            .map(|matches| matches.pattern.as_str());

        if searched != pattern.map(Regex::as_str) {
            self.matches = pattern.map(|pattern| RowMatches::find(pattern, self.rows_from(0)));
        }
    }

    /// The row on which each match starts.
    pub fn match_rows(&self) -> &[usize] {
        match &self.matches {
            Some(matches) => &matches.first_rows,
            None => &[],
        }
    }

    /// The rows from `first_row` onwards, with the matches marked.
    pub fn highlighted_from(&self, first_row: usize) -> impl Iterator<Item = (usize, Line)> {
        let rows = (first_row..).zip(self.rows_from(first_row));

        rows.map(|(index, line)| match &self.matches {
            Some(matches) => (index, matches.highlighted(index, line)),
            None => (index, line.clone()),
        })
    }

    /// Lays out the part with this index, unless the cached rows are still right.
    pub fn refresh(&mut self, conversation: &Conversation, index: usize, width: usize) {
        let part = &conversation.parts[index];
        let appearance = Appearance::of(conversation, index, width);
        let text_length = text_length(part);

        if appearance != self.appearance {
            *self = Self {
                appearance,
                ..Self::default()
            };
        } else if text_length == self.text_length {
            return;
        }

        self.text_length = text_length;
        self.matches = None;
        self.lay_out(part, index);
    }

    fn lay_out(&mut self, part: &Part, index: usize) {
        let appearance = self.appearance;

        // A blank row separates two parts, unless both of them can be folded.
        let continues_folds = is_foldable(part) && appearance.follows_foldable_part;
        let mut header = Vec::new();
        if index > 0 && !continues_folds {
            header.push(Line::default());
        }

        match part {
            Part::Text(text) if text.trim().is_empty() => header.clear(),
            Part::Text(text) if appearance.is_unfolded => {
                header.push(Line::muted("Raw text"));

                let raw_text = text.replace('\t', TAB_AS_SPACES);
                self.content = Line::plain(raw_text).wrapped(appearance.width);
            }
            Part::Text(text) => self.lay_out_markdown(text, Role::Text),
            Part::Thinking(text) => {
                header.push(with_fold_mark(reasoning_summary(text), appearance));

                let shown_text = if appearance.is_unfolded { text } else { "" };
                self.lay_out_markdown(shown_text, Role::Muted);
            }
            Part::Asked { text, effort, .. } => {
                self.content = message_line(text, *effort).wrapped(appearance.width);
            }
            Part::Call { call, answer } => {
                let summary = call_summary(call, answer.as_ref(), appearance);
                header.push(with_fold_mark(summary, appearance));

                if appearance.is_unfolded {
                    self.content = call_rows(call, answer.as_ref(), appearance.width);
                }
            }
            Part::Card(card) => self.content = card_rows(card, appearance),
            Part::ReplacesPrevious => {
                let note = "This replaces the turn above, which the model no longer sees.";
                header = Line::muted(note).wrapped(appearance.width);
            }
            Part::Usage(usage) => header = vec![Line::muted(usage.to_string())],
            Part::Ended(ending) => {
                header.clear();
                self.content = ending_rows(ending, appearance.width);
            }
        }

        self.header = header;
    }

    fn lay_out_markdown(&mut self, text: &str, role: Role) {
        let width = self.appearance.width;

        if self.appearance.is_incremental {
            self.incremental_layout
                .extend(&mut self.content, text, width, role);
        } else {
            self.content = markdown::rows(text, width, role);
        }
    }
}

fn with_fold_mark(summary: Line, appearance: Appearance) -> Line {
    let mark = if appearance.is_unfolded {
        "[-] "
    } else {
        "[+] "
    };

    Line::muted(mark).join(summary)
}

fn reasoning_summary(reasoning: &str) -> Line {
    let size = text::size(reasoning.len() as u64);

    Line::muted(format!("Reasoning · {size}"))
}

fn message_line(message: &str, effort: Option<Effort>) -> Line {
    let effort_note = match effort {
        Some(effort) => format!("  (effort {})", effort.name()),
        None => String::new(),
    };

    Line::new(Role::Key, "You: ")
        .with_hanging_indent()
        .and(Role::Title, message)
        .and(Role::Muted, effort_note)
}

/// The tool's name, how the call went, and its arguments.
fn call_summary(call: &ToolCall, answer: Option<&ToolAnswer>, appearance: Appearance) -> Line {
    let name = Line::muted(format!("{} ", text::clip(&call.name, TOOL_NAME_WIDTH)));
    let arguments = transcript::arguments_text(call);

    let outcome = match answer {
        Some(answer) if answer.is_error => {
            let arguments = text::clip(&arguments, FAILED_ARGUMENTS_WIDTH);
            let error = text::clip(&answer.text, TOOL_ERROR_WIDTH);
            let separator = if arguments.is_empty() { "" } else { " · " };

            return name
                .and(Role::Warning, "✕ ")
                .and(Role::Warning, error)
                .and(Role::Muted, format!("{separator}{arguments}"));
        }
        Some(_) => "✓",
        None if appearance.is_waiting => "…",
        None => "(no answer was seen)",
    };

    let arguments = text::clip(&arguments, appearance.width);
    name.and(Role::Muted, format!("{outcome} {arguments}"))
}

/// The input and the answer of an unfolded tool call.
fn call_rows(call: &ToolCall, answer: Option<&ToolAnswer>, width: usize) -> Vec<Line> {
    let mut lines = vec![Line::new(Role::Key, "Input")];
    lines.extend(document::raw(&call.input));

    if let Some(answer) = answer {
        lines.push(Line::new(Role::Key, "Answer"));
        match serde_json::from_str(&answer.text) {
            Ok(json) => lines.extend(document::raw(&json)),
            Err(_) => lines.push(Line::plain(&answer.text)),
        }
    }

    let text_width = width.saturating_sub(CALL_INDENT.len()).max(1);
    let mut rows = Vec::new();
    for row in lines.iter().flat_map(|line| line.wrapped(text_width)) {
        if rows.len() == MOST_ROWS_OF_A_CALL {
            let note = "The rest is not shown. Copy this call to get all of it.";
            rows.push(Line::muted(format!("{CALL_INDENT}{note}")));
            break;
        }

        rows.push(Line::plain(CALL_INDENT).join(row));
    }

    rows
}

fn card_rows(card: &Card, appearance: Appearance) -> Vec<Line> {
    let border = if appearance.is_waiting {
        Role::Focus
    } else {
        Role::Border
    };
    let body_width = appearance.width.saturating_sub(CARD_BORDER_WIDTH).max(1);

    let mut rows = vec![Line::new(border, "┌ ").and(Role::Key, card_lines::heading(card))];
    for row in card_lines::body(card, body_width) {
        rows.push(Line::new(border, "│ ").join(row));
    }
    rows.push(Line::new(border, "└ ").join(card_footer(card, appearance)));

    rows
}

/// What has become of the card.
fn card_footer(card: &Card, appearance: Appearance) -> Line {
    let is_change = matches!(card.body, CardBody::Patch(_) | CardBody::CaseActions(_));
    let is_for_file =
        matches!(&card.body, CardBody::Patch(patch) if patch.target.agent_and_version().is_none());

    match appearance.card_status {
        Some(CardStatus::Applied) if is_for_file => Line::new(Role::Good, "✓ applied"),
        Some(CardStatus::Applied) => Line::new(Role::Good, applied_text(card, appearance))
            .and(Role::Muted, " · the outbox has what was written"),
        _ if appearance.is_unsettled => {
            Line::new(Role::Warning, "its write may have landed: see the outbox")
        }
        Some(status) => Line::muted(status.name()),
        None if is_change => Line::new(Role::Warning, "waiting for you, and not applied"),
        None if appearance.is_waiting => Line::new(Role::Warning, "waiting for you"),
        None => Line::default(),
    }
}

/// Says so if a card for many cases has reached only some of them.
fn applied_text(card: &Card, appearance: Appearance) -> String {
    let written = appearance.written_count;

    match &card.body {
        CardBody::CaseActions(actions) if (1..actions.cases.len()).contains(&written) => {
            format!("✓ applied to {written} of {} cases", actions.cases.len())
        }
        _ => "✓ applied".to_owned(),
    }
}

fn ending_rows(ending: &TurnEnding, width: usize) -> Vec<Line> {
    let line = match ending {
        TurnEnding::Done => return Vec::new(),
        TurnEnding::Stopped => Line::new(Role::Warning, "! Stopped by you"),
        TurnEnding::Failed(cause) => Line::new(Role::Error, format!("✕ The turn failed: {cause}")),
        TurnEnding::Incomplete(cause) => Line::new(
            Role::Warning,
            format!("! This turn is incomplete: {cause}. It is not sent again automatically."),
        ),
    };

    line.wrapped(width)
}
