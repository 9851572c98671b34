//! The rows of one part of a chat.

use super::conversation::Conversation;
use crate::{
    app::card_lines,
    cards::{Card, CardBody},
    clients::chat::{Answer, Ending, ToolCall},
    store::chats::CardStatus,
    text,
    widgets::{
        Line, Role, document,
        markdown::{self, Growing},
    },
    workflows::chat::transcript::Part,
};

/// A text up to this size is laid out once more when it is whole, which takes out the seams of its growing.
const SEAMLESS_LIMIT: usize = 256 << 10;
const OPENED_ROWS: usize = 2000;

/// All that a part's rows depend on, but for the length of a text.
#[derive(Clone, Copy, Default, PartialEq)]
struct Look {
    width: usize,
    is_open: bool,
    is_growing: bool,
    is_waiting: bool,
    verdict: Option<CardStatus>,
    is_in_doubt: bool,
    follows_a_fold: bool,
}

#[derive(Default)]
pub struct Laid {
    look: Look,
    length: usize,
    /// The rows above a text: a gap, or the line that folds it.
    head: Vec<Line>,
    body: Vec<Line>,
    growing: Growing,
}

impl Laid {
    pub fn len(&self) -> usize {
        self.head.len() + self.body.len()
    }

    pub fn rows_from(&self, row: usize) -> impl Iterator<Item = &Line> {
        self.head
            .iter()
            .skip(row)
            .chain(self.body.iter().skip(row.saturating_sub(self.head.len())))
    }

    pub fn refresh(&mut self, chat: &Conversation, place: usize, width: usize) {
        let (part, is_running) = (&chat.parts[place], chat.running.is_some());
        let length = if let Part::Text(text) | Part::Thinking(text) = part {
            text.len()
        } else {
            0
        };
        let is_in_running_turn = || {
            is_running
                && !chat.parts[place..]
                    .iter()
                    .any(|part| matches!(part, Part::Ended(_)))
        };
        let look = Look {
            width,
            is_open: chat.opened.contains(&place),
            is_growing: (is_running && place + 1 == chat.parts.len()) || length > SEAMLESS_LIMIT,
            is_waiting: chat.is_pending(place)
                || (matches!(part, Part::Call { answer: None, .. }) && is_in_running_turn()),
            verdict: chat
                .card(place)
                .and_then(|card| chat.verdicts.get(&card.id).copied()),
            is_in_doubt: chat
                .card(place)
                .is_some_and(|card| chat.in_doubt.contains(&card.id)),
            follows_a_fold: matches!(
                chat.parts[..place].last(),
                Some(Part::Call { .. } | Part::Thinking(_))
            ),
        };
        if look != self.look {
            *self = Self {
                look,
                ..Self::default()
            };
        } else if length == self.length {
            return;
        }
        self.length = length;
        let gap = Vec::from_iter((place > 0).then(Line::default));
        let fold = |line: Line| {
            let mark = Line::muted(if look.is_open { "[-] " } else { "[+] " }).join(line);
            gap.iter()
                .filter(|_| !look.follows_a_fold)
                .cloned()
                .chain([mark])
                .collect()
        };
        let wrapped = |line: Line| line.wrapped(width);
        match part {
            Part::Text(text) if text.trim().is_empty() => {}
            Part::Text(text) => {
                self.head = gap;
                self.lay_text(text, Role::Text);
            }
            Part::Thinking(text) => {
                self.head = fold(Line::muted(format!(
                    "Reasoning · {}",
                    text::size(length as u64)
                )));
                self.lay_text(if look.is_open { text } else { "" }, Role::Muted);
            }
            Part::Asked { text, effort, .. } => {
                let effort = effort
                    .map(|effort| format!("  (effort {})", effort.name()))
                    .unwrap_or_default();
                let line = Line::new(Role::Key, "You: ")
                    .hang_here()
                    .and(Role::Title, text)
                    .and(Role::Muted, effort);
                (self.head, self.body) = (gap, wrapped(line));
            }
            Part::Call { call, answer } => {
                self.head = fold(call_line(call, answer.as_ref(), look.is_waiting));
                self.body = if look.is_open {
                    call_rows(call, answer.as_ref(), width)
                } else {
                    Vec::new()
                };
            }
            Part::Card(card) => (self.head, self.body) = (gap, card_rows(card, look)),
            Part::Ended(ending) => self.body = ending_line(ending).map(wrapped).unwrap_or_default(),
        }
    }

    fn lay_text(&mut self, text: &str, role: Role) {
        if self.look.is_growing {
            self.growing
                .extend(&mut self.body, text, self.look.width, role);
        } else {
            self.body = markdown::rows(text, self.look.width, role);
        }
    }
}

fn call_line(call: &ToolCall, answer: Option<&Answer>, is_waiting: bool) -> Line {
    let line = Line::muted(format!("{} ", text::clip(&call.name, 40)));
    match answer {
        Some(Answer {
            text,
            is_error: true,
        }) => line.and(Role::Warning, format!("✕ {}", text::clip(text, 300))),
        Some(_) => line.and(Role::Muted, "✓"),
        None => line.and(
            Role::Muted,
            if is_waiting {
                "…"
            } else {
                "(no answer was seen)"
            },
        ),
    }
}

fn call_rows(call: &ToolCall, answer: Option<&Answer>, width: usize) -> Vec<Line> {
    let mut lines = [
        vec![Line::new(Role::Key, "Input")],
        document::raw(&call.input),
    ]
    .concat();
    if let Some(Answer { text, .. }) = answer {
        lines.push(Line::new(Role::Key, "Answer"));
        lines.extend(
            serde_json::from_str(text)
                .map_or_else(|_| vec![Line::plain(text)], |json| document::raw(&json)),
        );
    }
    let mut rows = lines
        .iter()
        .flat_map(|line| line.wrapped(width.saturating_sub(4).max(1)))
        .map(|row| Line::plain("    ").join(row));
    let mut shown: Vec<_> = rows.by_ref().take(OPENED_ROWS).collect();
    shown.extend(
        rows.next()
            .map(|_| Line::muted("    There is more, and a copy has it all.")),
    );
    shown
}

fn card_rows(card: &Card, look: Look) -> Vec<Line> {
    let edge = if look.is_waiting {
        Role::Focus
    } else {
        Role::Border
    };
    let state = match (look.verdict, &card.body) {
        (Some(CardStatus::Applied), CardBody::Patch(patch)) if patch.target.binding().is_none() => {
            Line::new(Role::Good, "✓ applied")
        }
        (Some(CardStatus::Applied), _) => Line::new(Role::Good, "✓ applied")
            .and(Role::Muted, " · the outbox has what was written"),
        _ if look.is_in_doubt => {
            Line::new(Role::Warning, "its write may have landed: see the outbox")
        }
        (Some(verdict), _) => Line::muted(verdict.name()),
        (None, CardBody::Patch(_)) => Line::new(Role::Warning, "waiting for you, and not applied"),
        (None, _) => Line::new(
            Role::Warning,
            if look.is_waiting {
                "waiting for you"
            } else {
                ""
            },
        ),
    };
    let body = card_lines::body(card, look.width.saturating_sub(2).max(1))
        .into_iter()
        .map(|row| Line::new(edge, "│ ").join(row));
    let head = Line::new(edge, "┌ ").and(Role::Key, card_lines::heading(card));
    [head]
        .into_iter()
        .chain(body)
        .chain([Line::new(edge, "└ ").join(state)])
        .collect()
}

fn ending_line(ending: &Ending) -> Option<Line> {
    Some(match ending {
        Ending::Done => return None,
        Ending::Stopped => Line::new(Role::Warning, "! Stopped by you"),
        Ending::Failed(why) => Line::new(Role::Error, format!("✕ The turn failed: {why}")),
        Ending::Incomplete(why) => Line::new(
            Role::Warning,
            format!("! This turn is incomplete: {why}. It is not sent again by itself."),
        ),
    })
}
