//! A chat as a list of parts. A turn's parts are stored as they are here, so a variant may be added and none changed.

use serde::{Deserialize, Serialize};

use crate::{
    cards::Card,
    clients::chat::{Answer, Effort, Ending, Exchange, ToolCall},
};

/// Stands between what the console tells the model and what the operator typed.
pub const NOTES_END: &str = "[End of the console's notes. The operator writes:]\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// `notes` went before the text, in the same message.
    Asked {
        text: String,
        notes: String,
        effort: Option<Effort>,
    },
    Text(String),
    Thinking(String),
    Call {
        call: ToolCall,
        answer: Option<Answer>,
    },
    Card(Card),
    Ended(Ending),
}

/// What happens in a turn, in the order in which it is to be shown.
#[derive(Clone, Debug, PartialEq)]
pub enum TranscriptUpdate {
    /// The turn has a chat, with this id.
    Chat(String),
    Part(Part),
    Answered(String, Answer),
    Rejoining(bool),
}

pub fn absorb(parts: &mut Vec<Part>, update: &TranscriptUpdate) {
    match (update, parts.last_mut()) {
        (TranscriptUpdate::Part(Part::Text(more)), Some(Part::Text(text)))
        | (TranscriptUpdate::Part(Part::Thinking(more)), Some(Part::Thinking(text))) => {
            *text += more
        }
        (TranscriptUpdate::Part(part), _) => parts.push(part.clone()),
        (TranscriptUpdate::Answered(id, given), _) => {
            let is_it =
                |part: &&mut Part| matches!(part, Part::Call { call, .. } if call.id == *id);
            if let Some(Part::Call { answer, .. }) = parts.iter_mut().rfind(is_it) {
                answer.get_or_insert_with(|| given.clone());
            }
        }
        (TranscriptUpdate::Chat(_) | TranscriptUpdate::Rejoining(_), _) => {}
    }
}

/// The text of one turn's answer, which tool calls may have cut into pieces.
pub fn answer(turn: &[Part]) -> String {
    let texts = turn.iter().filter_map(|part| {
        if let Part::Text(text) = part {
            Some(text.trim())
        } else {
            None
        }
    });
    texts
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn exchange(turn: &[Part]) -> Exchange {
    let mut exchange = Exchange {
        answer: answer(turn),
        ..Exchange::default()
    };
    for part in turn {
        match part {
            Part::Asked { text, notes, .. } => exchange.asked = format!("{notes}{text}"),
            Part::Call {
                call,
                answer: Some(answer),
            } => exchange.calls.push((call.clone(), answer.clone())),
            _ => {}
        }
    }
    exchange
}

/// A kernel that has been reset gives its old ids to new chats.
pub fn shares_no_turn(kernel: &[Exchange], ours: &[Vec<Part>]) -> bool {
    let mut heard = ours
        .iter()
        .filter(|turn| turn.last() == Some(&Part::Ended(Ending::Done)))
        .map(|turn| exchange(turn).asked)
        .peekable();
    heard.peek().is_some()
        && !heard.any(|asked| {
            kernel
                .iter()
                .any(|exchange| exchange.asked.contains(&asked))
        })
}

/// The kernel says which turns there were. Our record adds the calls and cards of those that were made from here.
pub fn merge(kernel: Vec<Exchange>, mut ours: Vec<Vec<Part>>) -> Vec<Vec<Part>> {
    let asked: Vec<_> = ours.iter().map(|turn| exchange(turn).asked).collect();
    let is_unfinished = |turn: &[Part]| !matches!(turn.last(), Some(Part::Ended(Ending::Done)));
    let mut turns = Vec::new();
    // From the end, since our record may not reach as far back.
    for exchange in kernel.into_iter().rev() {
        let Some(place) = asked[..ours.len()]
            .iter()
            .rposition(|own| *own == exchange.asked)
        else {
            turns.push(theirs(exchange));
            continue;
        };
        // What never reached the kernel was still typed.
        turns.extend(
            ours.drain(place + 1..)
                .rev()
                .filter(|turn| is_unfinished(turn)),
        );
        let mut own = ours.pop().unwrap_or_default();
        let heard: String = own
            .iter()
            .filter_map(|part| {
                if let Part::Text(text) = part {
                    Some(text.as_str())
                } else {
                    None
                }
            })
            .collect();
        if let Some(rest) = exchange
            .answer
            .strip_prefix(&heard)
            .filter(|rest| is_unfinished(&own) && !rest.is_empty())
        {
            let ending = own.pop();
            absorb(
                &mut own,
                &TranscriptUpdate::Part(Part::Text(rest.to_owned())),
            );
            own.extend(ending);
        }
        turns.push(own);
    }
    turns.extend(ours.into_iter().rev().filter(|turn| is_unfinished(turn)));
    turns.reverse();
    turns
}

fn theirs(Exchange { asked, answer, .. }: Exchange) -> Vec<Part> {
    let (notes, text) = asked.split_at(
        asked
            .find(NOTES_END)
            .map_or(0, |start| start + NOTES_END.len()),
    );
    vec![
        Part::Asked {
            text: text.to_owned(),
            notes: notes.to_owned(),
            effort: None,
        },
        Part::Text(answer),
        Part::Ended(Ending::Done),
    ]
}
