//! One connection to an event stream, parsed by eventsource-client.
//!
//! The request is made by `Http`, like any other, and the library is handed the open reply. It therefore never sees
//! the token, follows no redirect and cannot send anything again.

use std::{
    io,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use eventsource_client::{BoxStream, Client, ClientBuilder, ReconnectOptions, SSE};
use futures_util::{FutureExt, StreamExt};
use launchdarkly_sdk_transport::{ByteStream, HttpTransport, Request, Response, ResponseFuture, TransportError};
use reqwest::header::CONTENT_TYPE;
use tokio::{sync::mpsc, task::JoinSet};

pub use super::sse_guard::EVENT_LIMIT;
use super::{
    Call, Http, failure,
    sse_guard::{Guard, SKIPPED},
};
use crate::error::{Context, Error, Kind, Result};

const BATCH_EVENTS: usize = 512;
const BATCH_BYTES: usize = 512 << 10;

pub enum Item {
    Event(eventsource_client::Event),
    /// Over the size limit, or not UTF-8.
    Skipped {
        id: Option<String>,
    },
    Heartbeat,
}

pub struct Stream {
    batches: mpsc::Receiver<Result<Vec<Item>>>,
    /// Parsing has a task of its own, so that in a flood it runs beside whatever is done with the events.
    _parser: JoinSet<()>,
}

impl Stream {
    pub async fn open(http: &Http, call: Call) -> Result<Self> {
        let response = http.open(&Call { accept: Some("text/event-stream"), ..call }).await?;
        let media_type =
            response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("no type");
        if !media_type.to_lowercase().starts_with("text/event-stream") {
            return Err(Error::failed(format!("the reply is {media_type}, not an event stream"))
                .next("A proxy or a sign-in page may be in the way"));
        }
        let mut guard = Guard::default();
        let guarded = response.bytes_stream().map(move |chunk| match chunk {
            Ok(chunk) => Ok(Bytes::from(guard.feed(&chunk))),
            Err(cause) => Err(TransportError::new(io::Error::other(failure::root_cause(&cause)))),
        });
        let client = ClientBuilder::for_url("/")
            .context("cannot read the stream")?
            .reconnect(ReconnectOptions::reconnect(false).retry_initial(false).build())
            .redirect_limit(0)
            .build_with_transport(OpenReply(Arc::new(Mutex::new(Some(Box::pin(guarded))))));
        let ((sender, batches), mut parser) = (mpsc::channel(2), JoinSet::new());
parser.spawn(parse(client.stream(), sender));
Ok(Self { batches, _parser: parser })
    }

    /// At least one item. Dropping the future loses nothing.
    pub async fn batch(&mut self) -> Result<Vec<Item>> {
        self.batches.recv().await.unwrap_or_else(|| Err(Error::new(Kind::Interrupted, "the stream ended")))
    }
}

/// Waits for one item, and sends it with those that have arrived behind it.
async fn parse(mut events: BoxStream<eventsource_client::Result<SSE>>, batches: mpsc::Sender<Result<Vec<Item>>>) {
    let (mut items, mut bytes) = (Vec::new(), 0);
    let end = loop {
        let is_full = items.len() >= BATCH_EVENTS || bytes >= BATCH_BYTES;
        let next = match if is_full { None } else { events.next().now_or_never() } {
            Some(next) => next,
            None => {
                if !items.is_empty() && batches.send(Ok(std::mem::take(&mut items))).await.is_err() {
                    return;
                }
                bytes = 0;
                events.next().await
            }
        };
        match next {
            Some(Ok(SSE::Connected(_))) => {}
            Some(Ok(SSE::Comment(_))) => items.push(Item::Heartbeat),
            Some(Ok(SSE::Event(event))) if event.event_type == SKIPPED => items.push(Item::Skipped { id: event.id }),
            Some(Ok(SSE::Event(event))) => {
                bytes += event.data.len();
                items.push(Item::Event(event));
            }
            Some(Err(eventsource_client::Error::Transport(cause))) => break Some(format!("the stream was cut: {}", cause.inner())),
            _ => break None,
        }
    };
    let rest = (!items.is_empty()).then_some(Ok(items));
    for last in rest.into_iter().chain(end.map(|why| Err(Error::new(Kind::Interrupted, why)))) {
        let _ = batches.send(last).await;
    }
}

/// A transport that answers once, with a body that is open already.
#[derive(Clone)]
struct OpenReply(Arc<Mutex<Option<ByteStream>>>);

impl HttpTransport for OpenReply {
    fn request(&self, _: Request<Option<Bytes>>) -> ResponseFuture {
        let body = self.0.lock().ok().and_then(|mut body| body.take());
        let reply = body.map(Response::new).ok_or_else(|| TransportError::new(io::Error::other("already read")));
        Box::pin(std::future::ready(reply))
    }
}
