//! Hearing one turn to its end, across cuts. No text is told twice, and each of our calls is run and answered once.

use std::{collections::HashSet, time::Duration};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use serde_json::Value;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use super::Kernel;
use crate::{
    clients::chat::{
        Answer, ChatEvent, Ending, Host, ToolCall, Turn,
        replay::{Diverged, Heard},
    },
    error::{Error, ErrorKind, Result},
    json,
    net::sse::{Item, Stream},
};

/// The pauses before each rejoin that follows a cut. New text starts them again.
const PAUSES_MS: [u64; 4] = [100, 500, 1500, 3000];
/// The longest that the kernel lets any tool run, so a turn that is silent for longer is dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(900);

pub struct Listener<'a> {
    kernel: &'a Kernel,
    turn: &'a Turn<'a>,
    host: &'a dyn Host,
    text: Heard,
    thinking: Heard,
    calls: HashSet<String>,
    results: HashSet<String>,
    answering: FuturesUnordered<BoxFuture<'a, ()>>,
    /// Changes when a stream ends, which fails the calls that are still running.
    stream_ended: watch::Sender<()>,
    cuts: usize,
    last_news: Instant,
    has_skipped: bool,
}

impl<'a> Listener<'a> {
    pub fn new(kernel: &'a Kernel, turn: &'a Turn<'a>, host: &'a dyn Host) -> Self {
        let (text, thinking, calls, results, answering, stream_ended) = Default::default();
        Self {
            kernel,
            turn,
            host,
            text,
            thinking,
            calls,
            results,
            answering,
            stream_ended,
            cuts: 0,
            last_news: Instant::now(),
            has_skipped: false,
        }
    }

    /// With no stream, the turn is known to have begun and is rejoined.
    pub async fn listen(mut self, stream: Option<Stream>) -> Ending {
        let (kernel, chat, host) = (self.kernel, self.turn.chat, self.host);
        let is_in_doubt = stream.is_none();
        let heard = tokio::select! {
            ending = self.across_cuts(stream) => Ok(ending),
            stop = host.stopped() => Err(stop),
        };
        let text = self.text.text().to_owned();
        let ending = async {
            match heard {
                Ok(Ending::Done) if is_in_doubt && !kernel.has_answered(chat, &text).await => {
                    Ending::Incomplete(
                        "its request got no reply, and this text may belong to the turn before"
                            .to_owned(),
                    )
                }
                Ok(ending) => ending,
                Err(stop) => kernel.give_up(chat, stop).await,
            }
        };
        tokio::join!(self.fail_running_calls(), ending).1
    }

    async fn fail_running_calls(&mut self) {
        self.stream_ended.send_replace(());
        while self.answering.next().await.is_some() {}
    }

    async fn across_cuts(&mut self, mut stream: Option<Stream>) -> Ending {
        loop {
            let opened = match stream.take() {
                Some(stream) => Ok(stream),
                None => self.kernel.rejoin(self.turn.chat).await,
            };
            let heard = match opened {
                Ok(stream) => self.hear(stream).await,
                Err(error) => Err(error),
            };
            let why = match heard {
                Ok(Some(Ending::Done)) if self.has_skipped => {
                    return Ending::Incomplete("an event was malformed, or over 1 MB".to_owned());
                }
                Ok(Some(ending)) => return ending,
                Ok(None) if self.last_news.elapsed() < LONGEST_SILENCE => continue,
                Ok(None) => {
                    return Ending::Incomplete(
                        "the kernel has said nothing for 15 minutes".to_owned(),
                    );
                }
                Err(why) => why,
            };
            self.host.tell(ChatEvent::Rejoining(true));
            self.fail_running_calls().await;
            let is_final = why.kind == ErrorKind::Failed
                || why
                    .status()
                    .is_some_and(|status| status < 500 && status != 429);
            match PAUSES_MS.get(self.cuts).filter(|_| !is_final) {
                Some(pause) => sleep(Duration::from_millis(*pause)).await,
                None => {
                    return Ending::Incomplete(format!(
                        "the stream was lost and could not be rejoined: {}",
                        why.message
                    ));
                }
            }
            self.cuts += 1;
        }
    }

    /// `None` after a long silence, which may be a dead link or a slow tool of the kernel's.
    async fn hear(&mut self, mut stream: Stream) -> Result<Option<Ending>> {
        self.text.rewind();
        self.thinking.rewind();
        self.host.tell(ChatEvent::Rejoining(false));
        loop {
            let batch = tokio::select! {
                biased;
                Some(()) = self.answering.next() => continue,
                batch = timeout(self.kernel.http.limits.transfer, stream.batch()) => batch,
            };
            let Ok(items) = batch else { return Ok(None) };
            for item in items? {
                match item {
                    Item::Heartbeat => {}
                    Item::Skipped { .. } => self.has_skipped = true,
                    Item::Event { data, name, .. } => {
                        let Ok(event) = serde_json::from_str(&data) else {
                            self.has_skipped |= data.starts_with('{');
                            continue;
                        };
                        let taken = self.take(&event, name.as_deref());
                        if let Some(ending) = taken
                            .map_err(|Diverged| Error::failed("the kernel is in another turn"))?
                        {
                            return Ok(Some(ending));
                        }
                    }
                }
            }
        }
    }

    fn take(&mut self, event: &Value, name: Option<&str>) -> Result<Option<Ending>, Diverged> {
        let dialect = self.kernel.dialect();
        let kind = dialect
            .eva_stream
            .event_type
            .find(event)
            .and_then(Value::as_str)
            .or(name)
            .unwrap_or_default();
        let (delta, id) = (
            dialect
                .eva_stream
                .event_text
                .find(event)
                .and_then(Value::as_str)
                .unwrap_or_default(),
            dialect.eva_stream.call_id.text(event),
        );
        let is_replay = dialect
            .eva_stream
            .replay
            .find(event)
            .is_some_and(|mark| mark == true);
        let fresh = |new: &str| (!new.is_empty()).then(|| new.to_owned());
        let news = match id {
            _ if kind == "text_delta" => {
                fresh(self.text.take(delta, is_replay)?).map(ChatEvent::Text)
            }
            _ if dialect.eva_stream.thinking_types.has(kind) => {
                fresh(self.thinking.take(delta, is_replay)?).map(ChatEvent::Thinking)
            }
            _ if dialect.eva_stream.done_types.has(kind) => return Ok(Some(Ending::Done)),
            _ if dialect.eva_stream.error_types.has(kind) => {
                let message = dialect
                    .eva_stream
                    .error_message
                    .text(event)
                    .unwrap_or_else(|| "no reason was given".to_owned());
                return Ok(Some(Ending::Failed(message)));
            }
            Some(id)
                if dialect.eva_stream.call_types.has(kind) && self.calls.insert(id.clone()) =>
            {
                let name = dialect.eva_stream.call_name.text(event).unwrap_or_default();
                let call = ToolCall {
                    id,
                    name,
                    input: dialect
                        .eva_stream
                        .call_input
                        .find(event)
                        .cloned()
                        .unwrap_or_default(),
                };
                if !is_replay && self.turn.tools.iter().any(|tool| tool.name == call.name) {
                    self.answer(call.clone());
                }
                Some(ChatEvent::Call(call))
            }
            Some(id)
                if dialect.eva_stream.result_types.has(kind) && self.results.insert(id.clone()) =>
            {
                let text = dialect
                    .eva_stream
                    .result_content
                    .find(event)
                    .map(json::plain)
                    .unwrap_or_default();
                Some(ChatEvent::Answered(
                    id,
                    Answer {
                        text,
                        is_error: dialect
                            .eva_stream
                            .result_failed
                            .find(event)
                            .is_some_and(|mark| mark == true),
                    },
                ))
            }
            _ => None,
        };
        if let Some(news) = news {
            (self.cuts, self.last_news) = (0, Instant::now());
            self.host.tell(news);
        }
        Ok(None)
    }

    fn answer(&mut self, call: ToolCall) {
        let (kernel, host, mut ended) = (self.kernel, self.host, self.stream_ended.subscribe());
        let answer = async move {
            let mut answer = tokio::select! {
                biased;
                answer = host.run(&call) => answer,
                _ = ended.changed() => Answer::failure("The console lost the turn's stream before this call was done."),
            };
            if let Err(error) = kernel.answer(&call.id, &answer).await {
                answer = Answer::failure(format!(
                    "The answer may not have reached the kernel: {}",
                    error.message
                ));
            }
            host.tell(ChatEvent::Answered(call.id, answer));
        };
        self.answering.push(answer.boxed());
    }
}
