//! One connection to an event stream, parsed by eventsource-client.
//!
//! The request is made by `Http`, like any other, and the library is handed the open reply. It therefore never sees
//! the token, follows no redirect and cannot send anything again.

use std::{
    fmt, io, iter, mem,
    ops::{Deref, Range},
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use eventsource_client::{BoxStream, Client, ClientBuilder, ReconnectOptions, SSE};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use launchdarkly_sdk_transport::{
    ByteStream, HttpTransport, Request, Response, ResponseFuture, TransportError,
};
use reqwest::header::CONTENT_TYPE;
use tokio::{sync::mpsc, task::JoinSet};

pub use super::sse_guard::EVENT_LIMIT;
use super::{
    Call, Http, failure,
    sse_guard::{Guard, SKIPPED},
};
use crate::error::{Error, ErrorContext, ErrorKind, Result};

const BATCH_EVENTS: usize = 512;
const BATCH_BYTES: usize = 512 << 10;
const BATCHES_AHEAD: usize = 4;
const PIECE_BYTES: usize = 1280;

pub enum Item {
    /// `id` is the stream's own, if it is a number. `name` is its event name, if it has one.
    Event {
        data: Data,
        id: Option<u64>,
        name: Option<String>,
    },
    /// Over the size limit, or not UTF-8.
    Skipped {
        id: Option<u64>,
    },
    Heartbeat,
}

/// An event's text. The events that arrive together share one allocation, which is much of the speed in a flood.
#[derive(Clone)]
pub struct Data {
    batch: Arc<String>,
    range: Range<u32>,
}

impl Deref for Data {
    type Target = str;

    fn deref(&self) -> &str {
        &self.batch[self.range.start as usize..self.range.end as usize]
    }
}

/// A copy that keeps no other event's text alive.
impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self {
            batch: Arc::new(text.to_owned()),
            range: 0..text.len() as u32,
        }
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

#[derive(Default)]
struct Batch {
    text: String,
    /// Each event's end in `text`, with its id and name.
    events: Vec<(u32, Option<u64>, Option<String>)>,
    heartbeats: usize,
}

impl Batch {
    fn take(&mut self) -> Vec<Item> {
        // Copied at its exact size, since it may be kept for long.
        let (batch, mut start) = (Arc::new(self.text.as_str().to_owned()), 0);
        let item = |(end, id, name): (u32, _, Option<String>)| match (
            mem::replace(&mut start, end)..end,
            name,
        ) {
            (_, Some(name)) if name == SKIPPED => Item::Skipped { id },
            (range, name) => Item::Event {
                data: Data {
                    batch: batch.clone(),
                    range,
                },
                id,
                name,
            },
        };
        let heartbeats = (0..mem::take(&mut self.heartbeats)).map(|_| Item::Heartbeat);
        self.text.clear();
        self.events.drain(..).map(item).chain(heartbeats).collect()
    }
}

pub struct Stream {
    batches: mpsc::Receiver<Result<Vec<Item>>>,
    /// Parsing has a task of its own, so that in a flood it runs beside whatever is done with the events.
    _parser: JoinSet<()>,
}

impl Stream {
    pub async fn open(http: &Http, call: Call) -> Result<Self> {
        let response = http
            .open(&Call {
                accept: Some("text/event-stream"),
                ..call
            })
            .await?;
        let media_type = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|value| value.to_str().ok())
            .unwrap_or("no type");
        if !media_type.to_lowercase().starts_with("text/event-stream") {
            return Err(
                Error::failed(format!("the reply is {media_type}, not an event stream"))
                    .with_hint("A proxy or a sign-in page may be in the way"),
            );
        }
        let mut guard = Guard::default();
        let guarded = response
            .bytes_stream()
            .map_ok(move |chunk| stream::iter(pieces(guard.feed(&chunk).into()).map(Ok)))
            .map_err(|cause| TransportError::new(io::Error::other(failure::root_cause(&cause))))
            .try_flatten();
        let client = ClientBuilder::for_url("/")
            .context("cannot read the stream")?
            .reconnect(
                ReconnectOptions::reconnect(false)
                    .retry_initial(false)
                    .build(),
            )
            .redirect_limit(0)
            .build_with_transport(OpenReply(Arc::new(Mutex::new(Some(Box::pin(guarded))))));
        let ((sender, batches), mut parser) = (mpsc::channel(BATCHES_AHEAD), JoinSet::new());
        parser.spawn(parse(client.stream(), sender));
        Ok(Self {
            batches,
            _parser: parser,
        })
    }

    /// At least one item. Dropping the future loses nothing.
    pub async fn batch(&mut self) -> Result<Vec<Item>> {
        self.batches
            .recv()
            .await
            .unwrap_or_else(|| Err(Error::new(ErrorKind::Interrupted, "the stream ended")))
    }
}

/// Whole lines, a few events at a time. The library allocates for every line that it is handed before it frees any,
/// and so few fit in the allocator's fast cache.
fn pieces(mut lines: Bytes) -> impl Iterator<Item = Bytes> {
    iter::from_fn(move || {
        let line_end = lines
            .get(PIECE_BYTES..)
            .and_then(|rest| memchr::memchr(b'\n', rest));
        let length = line_end.map_or(lines.len(), |end| PIECE_BYTES + end + 1);
        (length > 0).then(|| lines.split_to(length))
    })
}

/// Waits for one item, and sends it with those that have arrived behind it.
async fn parse(
    mut events: BoxStream<eventsource_client::Result<SSE>>,
    batches: mpsc::Sender<Result<Vec<Item>>>,
) {
    let mut batch = Batch::default();
    let end = loop {
        let count = batch.events.len() + batch.heartbeats;
        let is_full = count >= BATCH_EVENTS || batch.text.len() >= BATCH_BYTES;
        let next = match if is_full {
            None
        } else {
            events.next().now_or_never()
        } {
            Some(next) => next,
            None if count > 0 && batches.send(Ok(batch.take())).await.is_err() => return,
            None => events.next().await,
        };
        match next {
            Some(Ok(SSE::Connected(_))) => {}
            Some(Ok(SSE::Comment(_))) => batch.heartbeats += 1,
            Some(Ok(SSE::Event(event))) => {
                batch.text += &event.data;
                // "message" is what a stream calls an event that has no name.
                let name = Some(event.event_type).filter(|name| name != "message");
                batch.events.push((
                    batch.text.len() as u32,
                    event.id.and_then(|id| id.parse().ok()),
                    name,
                ));
            }
            Some(Err(eventsource_client::Error::Transport(cause))) => {
                break Some(format!("the stream was cut: {}", cause.inner()));
            }
            _ => break None,
        }
    };
    let rest = Some(batch.take()).filter(|items| !items.is_empty()).map(Ok);
    for last in rest
        .into_iter()
        .chain(end.map(|why| Err(Error::new(ErrorKind::Interrupted, why))))
    {
        let _ = batches.send(last).await;
    }
}

/// A transport that answers once, with a body that is open already.
#[derive(Clone)]
struct OpenReply(Arc<Mutex<Option<ByteStream>>>);

impl HttpTransport for OpenReply {
    fn request(&self, _: Request<Option<Bytes>>) -> ResponseFuture {
        let body = self.0.lock().ok().and_then(|mut body| body.take());
        let reply = body
            .map(Response::new)
            .ok_or_else(|| TransportError::new(io::Error::other("already read")));
        Box::pin(std::future::ready(reply))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_lose_nothing_and_end_with_the_first_line_that_fills_them() {
        for width in [0, 100, PIECE_BYTES / 2 - 3, PIECE_BYTES] {
            let line = format!("data:{}\n", "я".repeat(width));
            let lines = line.repeat(500);
            let cut: Vec<_> = pieces(lines.clone().into()).collect();
            assert_eq!(cut.concat(), lines.as_bytes());
            assert!(
                cut.iter()
                    .all(|piece| piece.ends_with(b"\n") && piece.len() <= PIECE_BYTES + line.len())
            );
        }
        assert_eq!(pieces(Bytes::new()).count(), 0);
    }
}
