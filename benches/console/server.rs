//! A server that plays both an agent and Eva's kernel.
//!
//! Its replies are prepared in advance, so that the console is the slower side.

use std::{io, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    http::header,
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::workload::{self, ANSWER_WORD_COUNT};

// At this pace, Eva's whole answer takes about two seconds.
const WORDS_PER_CHUNK: usize = 20;
const PAUSE_BEFORE_CHUNK: Duration = Duration::from_millis(1);

/// Starts a server whose event stream sends these chunks, and returns its URL.
pub async fn start(event_chunks: Vec<Bytes>) -> String {
    let router = agent_routes(event_chunks).merge(kernel_routes());

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });

    url
}

fn agent_routes(event_chunks: Vec<Bytes>) -> Router {
    let manifest = json!({
        "protocol_version": "1.0",
        "capabilities": {"event_stream": true, "settings": true, "settings_schema": true},
    });
    let stream_events = async || endless_event_stream(stream::iter(event_chunks));

    Router::new()
        .route("/manifest", get_json(manifest))
        .route("/settings", get_json(workload::settings()))
        .route("/settings/schema", get_json(workload::settings_schema()))
        .route("/events/stream", get(stream_events))
}

/// The kernel knows one person and one chat. Both have the id 1.
fn kernel_routes() -> Router {
    let chats = json!([{"id": 1, "title": "Long"}]);
    let reply_with_id = async || Json(json!({"id": 1}));

    Router::new()
        .route("/v1/persons/resolve", post(reply_with_id))
        .route("/v1/chats", get_json(chats).post(reply_with_id))
        .route("/v1/chats/1/messages", get_json(workload::chat_history()))
        .route("/v1/chats/1/turns", post(stream_answer))
}

fn get_json(body: Value) -> MethodRouter {
    get(async || Json(body))
}

/// The answer is one paragraph with no end, which is the hardest text to lay out as it grows.
async fn stream_answer() -> Response {
    let first_words = (0..ANSWER_WORD_COUNT).step_by(WORDS_PER_CHUNK);

    endless_event_stream(stream::iter(first_words).then(answer_chunk))
}

async fn answer_chunk(first_word: usize) -> Bytes {
    tokio::time::sleep(PAUSE_BEFORE_CHUNK).await;

    let words = first_word..first_word + WORDS_PER_CHUNK;
    let frames: String = words.map(workload::answer_frame).collect();

    frames.into()
}

/// A reply that sends these chunks and then stays open.
fn endless_event_stream(chunks: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let headers = [(header::CONTENT_TYPE, "text/event-stream")];
    let chunks = chunks.chain(stream::pending()).map(Ok::<_, io::Error>);

    (headers, Body::from_stream(chunks)).into_response()
}
