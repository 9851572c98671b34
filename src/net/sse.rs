//! One connection to a stream of server-sent events, parsed by the eventsource-client library.
//!
//! The request is made by `Http`, like any other, and the library is handed the open reply. The
//! library therefore never sees the token, follows no redirect and cannot send anything again.

use std::{
    fmt, io, iter,
    ops::{Deref, Range},
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use eventsource_client::{BoxStream, Client, ClientBuilder, ReconnectOptions, SSE};
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use launchdarkly_sdk_transport::{
    ByteStream, HttpTransport, Request, Response, ResponseFuture, TransportError,
};
use reqwest::header::CONTENT_TYPE;
use tokio::{sync::mpsc, task::JoinSet};

pub use super::sse_guard::EVENT_LIMIT;
use super::{
    Call, Http, failure,
    json_lines::JsonLines,
    sse_guard::{SKIPPED_EVENT_NAME, StreamGuard},
};
use crate::error::{Error, ErrorContext, ErrorKind, Result};

pub const MEDIA_TYPE: &str = "text/event-stream";
/// The name that a stream gives to an event that has no name of its own.
const DEFAULT_EVENT_NAME: &str = "message";

/// A batch is sent on when it has this many items, or this much text.
const MOST_ITEMS_IN_BATCH: usize = 512;
const MOST_BYTES_IN_BATCH: usize = 512 << 10;
/// How many batches may wait for the reader before the parser pauses.
const MOST_WAITING_BATCHES: usize = 4;
/// About how much text the library is given at a time. See [`split_into_pieces`].
const PIECE_BYTES: usize = 1280;

/// What the library makes of a stream.
type ParsedEvents = BoxStream<eventsource_client::Result<SSE>>;

/// One thing that a stream has sent.
pub enum StreamItem {
    Event {
        data: EventText,
        /// The stream's id for the event, if that is a number.
        id: Option<u64>,
        name: Option<String>,
    },
    /// An event that was over the size limit, or was not UTF-8.
    Skipped {
        id: Option<u64>,
    },
    Heartbeat,
}

/// An event's text.
///
/// The events that arrive together share one allocation. Much of the speed under load comes from
/// not allocating for each event.
#[derive(Clone)]
pub struct EventText {
    batch_text: Arc<String>,
    /// Where this event lies in `batch_text`. `u32` keeps every event small.
    range: Range<u32>,
}

impl EventText {
    /// The length in bytes. It does not read the text, which may have left the processor's cache.
    pub fn size(&self) -> usize {
        self.range.len()
    }
}

impl Deref for EventText {
    type Target = str;

    fn deref(&self) -> &str {
        &self.batch_text[self.range.start as usize..self.range.end as usize]
    }
}

/// Makes a copy that shares its allocation with no other event.
impl From<&str> for EventText {
    fn from(text: &str) -> Self {
        Self {
            batch_text: Arc::new(text.to_owned()),
            range: 0..text.len() as u32,
        }
    }
}

impl PartialEq for EventText {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for EventText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// An open stream of server-sent events.
pub struct SseStream {
    batches: mpsc::Receiver<Result<Vec<StreamItem>>>,
    /// Parsing has a task of its own, so that under load it runs on another core than the code
    /// that handles the events. Dropping the set stops the task.
    _parser_task: JoinSet<()>,
}

impl SseStream {
    pub async fn open(http: &Http, call: Call) -> Result<Self> {
        let response = request(http, call).await?;
        check_media_type(&response)?;

        Self::from_response(response)
    }

    /// Like `open`, but the reply may also be a stream of JSON lines, with one event on each.
    pub async fn open_events_or_lines(http: &Http, call: Call) -> Result<Self> {
        let response = request(http, call).await?;

        // A reply that states its length is one document, and no stream.
        let is_json = media_type(&response).to_lowercase().contains("json");
        if !is_json || response.content_length().is_some() {
            check_media_type(&response)?;
            return Self::from_response(response);
        }

        let mut lines = JsonLines::default();
        let chunks = response.bytes_stream();
        let events = chunks.map_ok(move |chunk| Bytes::from(lines.as_events(&chunk)));

        Self::from_body(guarded_body(events))
    }

    /// Reads an open reply as a stream, whatever its media type.
    pub fn from_response(response: reqwest::Response) -> Result<Self> {
        Self::from_body(guarded_body(response.bytes_stream()))
    }

    fn from_body(body: ByteStream) -> Result<Self> {
        let events = parse(body)?;
        let (sender, batches) = mpsc::channel(MOST_WAITING_BATCHES);
        let mut parser_task = JoinSet::new();
        parser_task.spawn(send_in_batches(events, sender));

        Ok(Self {
            batches,
            _parser_task: parser_task,
        })
    }

    /// Waits for the next items, and returns at least one. Dropping the future loses no item.
    pub async fn next_batch(&mut self) -> Result<Vec<StreamItem>> {
        match self.batches.recv().await {
            Some(batch) => batch,
            None => Err(Error::new(ErrorKind::Interrupted, "the stream ended")),
        }
    }
}

async fn request(http: &Http, call: Call) -> Result<reqwest::Response> {
    let call = Call {
        accept: Some(MEDIA_TYPE),
        ..call
    };
    let response = http.open(&call).await?;
    super::download::check_is_decoded(&response)?;

    Ok(response)
}

fn media_type(response: &reqwest::Response) -> &str {
    response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or("no type")
}

fn check_media_type(response: &reqwest::Response) -> Result<()> {
    let media_type = media_type(response);
    if media_type.to_lowercase().starts_with(MEDIA_TYPE) {
        return Ok(());
    }

    let error = Error::failed(format!("the reply is {media_type}, not an event stream"));
    Err(error.with_hint("A proxy or a sign-in page may be in the way"))
}

/// The reply's body, cleaned by the guard and cut into small pieces.
fn guarded_body(
    chunks: impl Stream<Item = reqwest::Result<Bytes>> + Send + Sync + 'static,
) -> ByteStream {
    let mut guard = StreamGuard::default();

    let pieces = chunks
        .map_ok(move |chunk| {
            let blocks = Bytes::from(guard.feed(&chunk));
            stream::iter(split_into_pieces(blocks).map(Ok))
        })
        .map_err(|cause| TransportError::new(io::Error::other(failure::root_cause(&cause))))
        .try_flatten();

    Box::pin(pieces)
}

/// Cuts the text into pieces of whole lines, a few events each.
///
/// The library allocates for every line of a piece before it frees any. With small pieces, those
/// allocations all fit in the allocator's fast cache.
fn split_into_pieces(mut lines: Bytes) -> impl Iterator<Item = Bytes> {
    iter::from_fn(move || {
        if lines.is_empty() {
            return None;
        }

        let excess = lines.get(PIECE_BYTES..).unwrap_or_default();
        let length = match memchr::memchr(b'\n', excess) {
            Some(newline) => PIECE_BYTES + newline + 1,
            None => lines.len(),
        };

        Some(lines.split_to(length))
    })
}

/// Hands the body to the library, with the library's reconnections and redirects turned off.
fn parse(body: ByteStream) -> Result<ParsedEvents> {
    let never_reconnect = ReconnectOptions::reconnect(false)
        .retry_initial(false)
        .build();
    let transport = OpenReplyTransport {
        body: Arc::new(Mutex::new(Some(body))),
    };

    // The library requires a URL, but the transport ignores it.
    let client = ClientBuilder::for_url("/")
        .context("cannot read the stream")?
        .reconnect(never_reconnect)
        .redirect_limit(0)
        .build_with_transport(transport);

    Ok(client.stream())
}

/// Sends the events on, until the stream ends or the reader goes away.
///
/// A batch is sent as soon as no further event is ready. A single event is therefore not delayed,
/// and under load the cost of the channel is shared by hundreds of events.
async fn send_in_batches(mut events: ParsedEvents, sender: mpsc::Sender<Result<Vec<StreamItem>>>) {
    let mut batch = BatchBuilder::default();

    let failure = loop {
        let ready = if batch.is_full() {
            None
        } else {
            events.next().now_or_never()
        };

        let next = match ready {
            Some(next) => next,
            None => {
                batch.flush(&sender).await;
                if sender.is_closed() {
                    return;
                }
                events.next().await
            }
        };

        match next {
            Some(Ok(SSE::Connected(_))) => {}
            Some(Ok(SSE::Comment(_))) => batch.heartbeats += 1,
            Some(Ok(SSE::Event(event))) => batch.add_event(event),
            Some(Err(eventsource_client::Error::Transport(cause))) => {
                let message = format!("the stream was cut: {}", cause.inner());
                break Some(Error::new(ErrorKind::Interrupted, message));
            }
            Some(Err(_)) | None => break None,
        }
    };

    batch.flush(&sender).await;
    if let Some(error) = failure {
        // If the reader has gone, nobody needs to know.
        let _ = sender.send(Err(error)).await;
    }
}

/// Collects items until they are sent. Its buffers are reused for every batch.
#[derive(Default)]
struct BatchBuilder {
    /// The text of all the events, one after another.
    text: String,
    events: Vec<BatchedEvent>,
    heartbeats: usize,
}

/// An event in a [`BatchBuilder`].
struct BatchedEvent {
    /// Where the event lies in the batch's text.
    range: Range<u32>,
    id: Option<u64>,
    name: Option<String>,
}

impl BatchBuilder {
    fn item_count(&self) -> usize {
        self.events.len() + self.heartbeats
    }

    fn is_full(&self) -> bool {
        self.item_count() >= MOST_ITEMS_IN_BATCH || self.text.len() >= MOST_BYTES_IN_BATCH
    }

    fn add_event(&mut self, event: eventsource_client::Event) {
        let start = self.text.len() as u32;
        self.text += &event.data;
        let end = self.text.len() as u32;

        let has_name = event.event_type != DEFAULT_EVENT_NAME;
        self.events.push(BatchedEvent {
            range: start..end,
            id: event.id.and_then(|id| id.parse().ok()),
            name: has_name.then_some(event.event_type),
        });
    }

    /// Sends the items that have been collected, if there are any.
    async fn flush(&mut self, sender: &mpsc::Sender<Result<Vec<StreamItem>>>) {
        if self.item_count() == 0 {
            return;
        }

        // Sending fails only if the reader has gone, and then nobody needs the items.
        let items = self.take_items();
        let _ = sender.send(Ok(items)).await;
    }

    fn take_items(&mut self) -> Vec<StreamItem> {
        // The text is copied at its exact size, because it may stay in memory for a long time.
        let batch_text = Arc::new(self.text.as_str().to_owned());
        self.text.clear();

        let heartbeats = (0..self.heartbeats).map(|_| StreamItem::Heartbeat);
        self.heartbeats = 0;

        self.events
            .drain(..)
            .map(|event| event.into_item(&batch_text))
            .chain(heartbeats)
            .collect()
    }
}

impl BatchedEvent {
    fn into_item(self, batch_text: &Arc<String>) -> StreamItem {
        if self.name.as_deref() == Some(SKIPPED_EVENT_NAME) {
            return StreamItem::Skipped { id: self.id };
        }

        StreamItem::Event {
            data: EventText {
                batch_text: batch_text.clone(),
                range: self.range,
            },
            id: self.id,
            name: self.name,
        }
    }
}

/// A transport for the library that makes no request. It answers once, with a body that is open.
#[derive(Clone)]
struct OpenReplyTransport {
    body: Arc<Mutex<Option<ByteStream>>>,
}

impl HttpTransport for OpenReplyTransport {
    fn request(&self, _: Request<Option<Bytes>>) -> ResponseFuture {
        let body = self.body.lock().ok().and_then(|mut body| body.take());
        let reply = match body {
            Some(body) => Ok(Response::new(body)),
            None => Err(TransportError::new(io::Error::other("already read"))),
        };

        Box::pin(std::future::ready(reply))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_lose_nothing_and_end_with_the_first_line_that_fills_them() {
        for letters in [0, 100, PIECE_BYTES / 2 - 3, PIECE_BYTES] {
            let line = format!("data:{}\n", "я".repeat(letters));
            let lines = line.repeat(500);

            let pieces: Vec<Bytes> = split_into_pieces(lines.clone().into()).collect();

            assert_eq!(pieces.concat(), lines.as_bytes());
            for piece in pieces {
                assert!(piece.ends_with(b"\n"));
                assert!(piece.len() <= PIECE_BYTES + line.len());
            }
        }
    }

    #[test]
    fn empty_text_gives_no_pieces() {
        assert_eq!(split_into_pieces(Bytes::new()).count(), 0);
    }
}
