//! One turn: stored before it is sent, shown and stored as it goes, and sent once.

use std::{
    mem,
    pin::pin,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, timeout},
};

use super::{
    Chats,
    transcript::{self, NOTES_END, Part, TranscriptUpdate},
};
use crate::{
    cards::Card,
    clients::chat::{
        Answer, Chat, ChatEvent, Effort, Ending, Host, INPUT_DEPTH_LIMIT, Stop,
        TOOL_TIMEOUT_SECONDS, ToolCall, ToolSpec, Turn,
    },
    error::{Error, Result},
    store::{
        Store,
        chats::{CardStatus, ChatKey, Untold},
    },
    text,
};

const SIZE_LIMIT: usize = 4 << 20;
/// What a tool call counts for besides its text, so that the one limit also bounds their number.
const CALL_WEIGHT: usize = 8 << 10;
const SAVE_PAUSE: Duration = Duration::from_secs(1);
/// Leaves time to tell the kernel before it gives up on the call.
const TOOL_PATIENCE: Duration = Duration::from_secs(TOOL_TIMEOUT_SECONDS - 5);

/// The tools of a turn, and what the model is told about them.
#[async_trait]
pub trait Toolbox: Sync {
    fn specs(&self) -> Vec<ToolSpec>;

    fn instructions(&self) -> String;

    /// Returns what the model must know at this turn, and the operator has not typed.
    async fn begin(&self, chat: &str, text: &str, is_first_turn: bool) -> Result<Vec<String>>;

    /// What the chat is about, if not the agents. Each topic has its own list of chats.
    fn topic(&self) -> String;

    async fn run(&self, call: &ToolCall) -> Result<(String, Option<Card>)>;
}

#[derive(Clone, Debug, PartialEq)]
pub struct TurnRequest {
    /// `None` starts a chat.
    pub chat: Option<Chat>,
    pub text: String,
    pub effort: Option<Effort>,
}

pub fn title_of(first_text: &str) -> String {
    text::clip(
        &first_text
            .split_whitespace()
            .take(30)
            .collect::<Vec<_>>()
            .join(" "),
        60,
    )
    .into_owned()
}

struct Desk<'a> {
    tools: &'a dyn Toolbox,
    store: &'a Store,
    chat: ChatKey,
    stop: &'a watch::Sender<Option<Stop>>,
    /// What has happened and is not yet shown. Deltas that come faster than they are taken become one.
    waiting: Mutex<Vec<TranscriptUpdate>>,
    has_news: Notify,
    size: AtomicUsize,
}

impl Desk<'_> {
    fn post(&self, update: TranscriptUpdate) {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        match (waiting.last_mut(), update) {
            (
                Some(TranscriptUpdate::Part(Part::Text(text))),
                TranscriptUpdate::Part(Part::Text(more)),
            ) => *text += &more,
            (_, update) => waiting.push(update),
        }
        self.has_news.notify_one();
    }

    fn take(&self) -> Vec<TranscriptUpdate> {
        mem::take(&mut self.waiting.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[async_trait]
impl Host for Desk<'_> {
    fn tell(&self, event: ChatEvent) {
        let (size, update) = match event {
            ChatEvent::Text(text) => (text.len(), TranscriptUpdate::Part(Part::Text(text))),
            ChatEvent::Thinking(text) => (text.len(), TranscriptUpdate::Part(Part::Thinking(text))),
            ChatEvent::Call(call) if crate::json::depth(&call.input) > INPUT_DEPTH_LIMIT => {
                return self.tell(ChatEvent::Call(ToolCall {
                    input: call.input.to_string().into(),
                    ..call
                }));
            }
            ChatEvent::Call(call) => (
                CALL_WEIGHT + call.input.to_string().len(),
                TranscriptUpdate::Part(Part::Call { call, answer: None }),
            ),
            ChatEvent::Answered(id, answer) => {
                (answer.text.len(), TranscriptUpdate::Answered(id, answer))
            }
            ChatEvent::Rejoining(is_lost) => (0, TranscriptUpdate::Rejoining(is_lost)),
        };
        if self.size.fetch_add(size, Ordering::Relaxed) + size <= SIZE_LIMIT {
            return self.post(update);
        }
        self.stop.send_replace(Some(Stop::Excess(format!(
            "it passed the limit of {}",
            text::size(SIZE_LIMIT as u64)
        ))));
    }

    async fn run(&self, call: &ToolCall) -> Answer {
        let run = async {
            let (text, card) = self.tools.run(call).await?;
            if let Some(card) = card {
                if let Some(title) = card.reminder() {
                    self.store
                        .add_card(self.chat.clone(), card.id.clone(), title)
                        .await?;
                }
                self.post(TranscriptUpdate::Part(Part::Card(card)));
            }
            Ok::<_, Error>(text)
        };
        match timeout(TOOL_PATIENCE, run).await {
            Ok(Ok(text)) => Answer {
                text,
                is_error: false,
            },
            Ok(Err(error)) => Answer::failure(error.message),
            Err(_) => Answer::failure(format!("no answer within {} s", TOOL_PATIENCE.as_secs())),
        }
    }

    async fn stopped(&self) -> Stop {
        stopped(self.stop).await
    }
}

async fn stopped(stop: &watch::Sender<Option<Stop>>) -> Stop {
    stop.subscribe()
        .wait_for(Option::is_some)
        .await
        .ok()
        .and_then(|stop| stop.clone())
        .unwrap_or(Stop::Leave)
}

fn notes(mut lines: Vec<String>, verdicts: &[Untold]) -> String {
    lines.extend(
        verdicts
            .iter()
            .map(|Untold { title, verdict, .. }| match verdict {
                CardStatus::Undone => format!("The operator undid your card {title}."),
                other => format!("The operator {} your card {title}.", other.name()),
            }),
    );
    if lines.is_empty() {
        String::new()
    } else {
        format!(
            "[Notes from the console:]\n{}\n{NOTES_END}",
            lines.join("\n")
        )
    }
}

impl Chats<'_> {
    /// An error means that the turn was not sent. Otherwise the last thing shown is how it ended.
    pub async fn take_turn<F: Future<Output = ()>>(
        &self,
        ask: &TurnRequest,
        tools: &dyn Toolbox,
        stop: &watch::Sender<Option<Stop>>,
        show: impl Fn(Vec<TranscriptUpdate>) -> F,
    ) -> Result<Ending> {
        let Chat { id, title } = match &ask.chat {
            Some(chat) => chat.clone(),
            None => {
                let title = title_of(&ask.text);
                tokio::select! {
                    id = self.backend.create(&title) => Chat { id: id?, title },
                    _ = stopped(stop) => return Err(Error::failed("it was stopped")),
                }
            }
        };
        show(vec![TranscriptUpdate::Chat(id.clone())]).await;
        let (store, chat) = (&self.outbox.store, self.key(&id));
        let _only_turn = self
            .outbox
            .lock_target(&self.backend.http().connection, &super::target(&id))
            .await?;
        if ask.chat.is_none() {
            store.retire_chat(chat.clone()).await?;
        }
        let own = self.own_turns(&id).await?;
        tokio::select! {
            verdict = self.refuse_if_not_ours(&id, &own) => verdict?,
            _ = stopped(stop) => return Err(Error::failed("it was stopped")),
        }
        let earlier: Vec<_> = own.iter().map(|turn| transcript::exchange(turn)).collect();
        let verdicts = store.untold_verdicts(chat.clone()).await?;
        let notes = notes(
            tools.begin(&id, &ask.text, earlier.is_empty()).await?,
            &verdicts,
        );
        let text = format!("{notes}{}", ask.text);
        let mut parts = vec![Part::Asked {
            text: ask.text.clone(),
            notes,
            effort: ask.effort,
        }];
        let encoded = |parts: &[Part]| serde_json::to_string(parts).unwrap_or_default();
        let row = store
            .add_turn(chat.clone(), title, tools.topic(), encoded(&parts))
            .await?;

        let (waiting, has_news, size) = Default::default();
        let desk = Desk {
            tools,
            store,
            chat,
            stop,
            waiting,
            has_news,
            size,
        };
        let (specs, system) = (tools.specs(), tools.instructions());
        let turn = Turn {
            chat: &id,
            actor: self.actor,
            text: &text,
            effort: ask.effort,
            tools: &specs,
            earlier: &earlier,
            system: &system,
        };
        let (mut ended, mut saved, mut is_saved) =
            (pin!(self.backend.turn(&turn, &desk)), Instant::now(), true);
        let ended = loop {
            tokio::select! {
                biased;
                _ = timeout(SAVE_PAUSE, desk.has_news.notified()) => {}
                ended = &mut ended => break ended,
            }
            let updates = desk.take();
            updates
                .iter()
                .for_each(|update| transcript::absorb(&mut parts, update));
            if !updates.is_empty() {
                is_saved = false;
                show(updates).await;
            }
            if !is_saved && saved.elapsed() >= SAVE_PAUSE {
                // A full disk is no reason to cut the answer short. The last save reports it.
                let _ = store.update_turn(row, Some(encoded(&parts))).await;
                (saved, is_saved) = (Instant::now(), true);
            }
        };
        let mut ending = match (ended, stop.borrow().clone()) {
            (Ok(Ending::Done), Some(Stop::Excess(why))) => Ok(Ending::Incomplete(why)),
            (Ok(Ending::Failed(why)), _) => {
                Ok(Ending::Failed(self.backend.http().without_token(why)))
            }
            (ended, _) => ended,
        };
        let mut updates = desk.take();
        updates
            .iter()
            .for_each(|update| transcript::absorb(&mut parts, update));
        // If it may not have arrived, the verdicts are told again.
        let was_heard = parts.len() > 1 || ending == Ok(Ending::Done);
        parts.extend(ending.clone().map(Part::Ended));
        let stored = store
            .update_turn(row, ending.is_ok().then(|| encoded(&parts)))
            .await;
        if let Err(error) = stored.and(
            store
                .mark_told(if was_heard { verdicts } else { Vec::new() })
                .await,
        ) {
            ending = ending
                .map(|_| Ending::Incomplete(format!("it could not be stored: {}", error.message)));
        }
        updates.extend(
            ending
                .clone()
                .map(|ending| TranscriptUpdate::Part(Part::Ended(ending))),
        );
        show(updates).await;
        ending
    }
}
