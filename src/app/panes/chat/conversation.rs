//! One chat as the tab holds it, with the turn that is running in it.

use std::collections::{HashMap, HashSet};

use super::{composer::Composer, transcript_view::Viewport};
use crate::{
    app::{
        context::Context,
        message::{Request, RequestId, Task},
        state::State,
    },
    cards::{Card, CardBody},
    clients::chat::{Chat, Effort, Ending},
    error::{Error, Result},
    model::draft::DraftKey,
    store::chats::CardStatus,
    workflows::chat::{
        ChatHistory, TurnRequest, title_of,
        transcript::{self, Part, TranscriptUpdate},
    },
};

pub struct Running {
    pub ticket: RequestId,
    /// The place of its question among the parts.
    from: usize,
    pub is_rejoining: bool,
    pub is_stopping: bool,
}

pub struct Conversation {
    /// `None` until its first turn.
    pub chat: Option<Chat>,
    pub parts: Vec<Part>,
    pub verdicts: HashMap<String, CardStatus>,
    /// The cards whose writes may have landed.
    pub in_doubt: HashSet<String>,
    pub loading: Option<RequestId>,
    pub is_read: bool,
    /// Why the history may be short, or why the last message was not sent.
    pub trouble: Option<Error>,
    pub running: Option<Running>,
    pub composer: Composer,
    pub selected: Option<usize>,
    /// The folded parts that have been opened.
    pub opened: HashSet<usize>,
    pub viewport: Viewport,
}

fn draft_key(chat: Option<&Chat>, state: &State) -> DraftKey {
    let address = state.config.eva.as_ref().map(|eva| &eva.connection.address);

    DraftKey::chat(
        address,
        chat.map(|chat| chat.id.as_str()),
        state.config.design.as_deref(),
    )
}

impl Conversation {
    pub fn new(chat: Option<Chat>, state: &State) -> Self {
        let (parts, verdicts, opened, viewport) = Default::default();
        Self {
            composer: Composer::new(draft_key(chat.as_ref(), state), state),
            is_read: chat.is_none(),
            chat,
            parts,
            verdicts,
            in_doubt: HashSet::new(),
            loading: None,
            trouble: None,
            running: None,
            selected: None,
            opened,
            viewport,
        }
    }

    pub fn load(&mut self, cx: &mut Context) {
        if let Some(chat) = self.chat.as_ref().filter(|_| self.running.is_none()) {
            self.loading = Some(cx.ask(Request::ChatHistory(chat.id.clone())));
        }
    }

    pub fn take_history(&mut self, history: Result<&ChatHistory>) {
        (self.loading, self.is_read) = (None, true);
        match history {
            Ok(history) => {
                if history.parts != self.parts {
                    (self.parts, self.selected) = (history.parts.clone(), None);
                    (self.opened, self.viewport) = Default::default();
                }
                self.verdicts.extend(history.verdicts.clone());
                self.trouble.clone_from(&history.stale);
            }
            Err(error) => self.trouble = Some(error),
        }
    }

    /// Why no turn can start now.
    pub fn obstacle(&self) -> Option<&'static str> {
        let is_running = self
            .running
            .as_ref()
            .map(|_| "Not sent: Eva is still answering. Ctrl-C stops the turn");
        is_running.or((!self.is_read).then_some("Not sent: the chat is still being read"))
    }

    pub fn send(&mut self, text: String, effort: Option<Effort>, cx: &mut Context) {
        let ticket = cx.new_request_id();
        self.running = Some(Running {
            ticket,
            from: self.parts.len(),
            is_rejoining: false,
            is_stopping: false,
        });
        self.parts.push(Part::Asked {
            text: text.clone(),
            notes: String::new(),
            effort,
        });
        (self.loading, self.trouble) = (None, None);
        self.viewport.follow();
        cx.run(Task::Turn(
            ticket,
            TurnRequest {
                chat: self.chat.clone(),
                text,
                effort,
            },
        ));
    }

    pub fn runs(&self, ticket: RequestId) -> bool {
        self.running
            .as_ref()
            .is_some_and(|running| running.ticket == ticket)
    }

    /// Returns how the turn ended, if it has.
    pub fn take_updates(
        &mut self,
        updates: &[TranscriptUpdate],
        cx: &mut Context,
    ) -> Option<Ending> {
        for update in updates {
            transcript::absorb(&mut self.parts, update);
            match (update, self.parts.first()) {
                (TranscriptUpdate::Chat(id), Some(Part::Asked { text, .. }))
                    if self.chat.is_none() =>
                {
                    self.chat = Some(Chat {
                        id: id.clone(),
                        title: title_of(text),
                    });
                    self.composer
                        .move_to(draft_key(self.chat.as_ref(), &cx.state), cx);
                }
                (TranscriptUpdate::Rejoining(is_lost), _) => self
                    .running
                    .iter_mut()
                    .for_each(|running| running.is_rejoining = *is_lost),
                (TranscriptUpdate::Part(Part::Ended(ending)), _) => {
                    return self.running.take().map(|_| ending.clone());
                }
                _ => {}
            }
        }
        None
    }

    /// The turn was not sent, so its text goes back into the field.
    pub fn take_back(&mut self, error: &Error, cx: &mut Context) {
        let Some(running) = self.running.take() else {
            return;
        };
        if let Some(Part::Asked { text, .. }) = self.parts.drain(running.from..).next() {
            self.composer.add(&text, true, cx);
        }
        (self.selected, self.viewport, self.trouble) = (
            None,
            Viewport::default(),
            Some(error.clone().context("Not sent")),
        );
    }

    pub fn card(&self, place: usize) -> Option<&Card> {
        if let Some(Part::Card(card)) = self.parts.get(place) {
            Some(card)
        } else {
            None
        }
    }

    /// A question or a suggestion lapses with the next turn. A change waits until it is judged.
    pub fn is_pending(&self, place: usize) -> bool {
        let is_in_last_turn = || {
            !self.parts[place..]
                .iter()
                .any(|part| matches!(part, Part::Asked { .. }))
        };
        self.card(place)
            .filter(|card| !self.verdicts.contains_key(&card.id))
            .is_some_and(|card| match card.body {
                CardBody::Patch(_) => true,
                CardBody::Question(_) | CardBody::Action(_) => is_in_last_turn(),
                _ => false,
            })
    }

    /// Newest first.
    pub fn pending(&self) -> impl Iterator<Item = usize> {
        (0..self.parts.len())
            .rev()
            .filter(|place| self.is_pending(*place))
    }

    pub fn judge(&mut self, card: &str, verdict: CardStatus, cx: &mut Context) {
        self.verdicts.insert(card.to_owned(), verdict);
        cx.run(Task::RecordCardStatus(card.to_owned(), verdict));
    }

    pub fn select(&mut self, place: Option<usize>) {
        self.selected = place.or(self.selected);
        self.viewport.reveal();
    }

    /// The places that take up rows, and so can be selected.
    pub fn stops(&self) -> impl DoubleEndedIterator<Item = usize> {
        let is_shown = |part: &Part| {
            !matches!(part, Part::Ended(_))
                && !matches!(part, Part::Text(text) if text.trim().is_empty())
        };
        (0..self.parts.len()).filter(move |place| is_shown(&self.parts[*place]))
    }

    /// Anywhere in an answer, that is the whole answer of its turn.
    pub fn text_to_copy(&self) -> Option<String> {
        let place = self.selected?;
        Some(match self.parts.get(place)? {
            Part::Asked { text, .. } | Part::Thinking(text) => text.clone(),
            Part::Call { call, answer } => answer
                .as_ref()
                .map_or(call.input.to_string(), |answer| answer.text.clone()),
            Part::Card(card) => format!("{:#}", serde_json::to_value(&card.body).ok()?),
            Part::Text(_) | Part::Ended(_) => {
                let is_asked = |part: &Part| matches!(part, Part::Asked { .. });
                transcript::answer(
                    self.parts[self.parts[..place]
                        .iter()
                        .rposition(is_asked)
                        .map_or(0, |at| at + 1)..]
                        .split(is_asked)
                        .next()?,
                )
            }
        })
    }
}
