//! Reads a gateway's response, which may be a stream or a whole answer whichever was asked for.

use std::{future::ready, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use reqwest::Response;
use serde_json::Value;
use tokio::time::timeout;

use super::{refusal, reply::ModelReply};
use crate::{
    clients::chat::TurnEnding,
    json,
    net::{
        self, Call, Http,
        sse::{SseStream, StreamItem},
    },
};

/// The data of a stream's last event.
const END_MARKER: &str = "[DONE]";
/// The bytes with which a stream can start: those of its fields, a comment and a byte order mark.
const STREAM_FIRST_BYTES: &[u8] = b"deir:\xEF";

/// Reads the response into `reply`. If it cannot be read, the error is the turn's ending.
pub async fn read(
    http: &Http,
    call: &Call,
    mut response: Response,
    reply: &mut ModelReply<'_>,
) -> Result<(), TurnEnding> {
    let longest_silence = http.limits.transfer_timeout;

    // The body decides, because gateways often give it the media type that was asked for.
    let start = first_bytes(&mut response, longest_silence).await?;
    let is_stream = start
        .first()
        .is_some_and(|byte| STREAM_FIRST_BYTES.contains(byte));
    let response = with_start(start, response);

    if is_stream {
        let stream = SseStream::from_response(response)
            .map_err(|error| TurnEnding::Failed(error.message))?;
        return read_stream(stream, longest_silence, reply).await;
    }

    let body = http
        .read_body(response, call, longest_silence)
        .await
        .map_err(|error| TurnEnding::Incomplete(error.message))?;
    let answer = json::parse(&body)
        .map_err(|cause| TurnEnding::Failed(net::not_json(call, &cause).to_string()))?;

    read_whole(&answer, reply)
}

/// Reads past the white space with which some gateways keep a connection open.
async fn first_bytes(response: &mut Response, time_limit: Duration) -> Result<Bytes, TurnEnding> {
    loop {
        let chunk = match timeout(time_limit, response.chunk()).await {
            Ok(Ok(Some(chunk))) => chunk,
            Ok(Ok(None)) => return Err(TurnEnding::incomplete("the gateway's reply was empty")),
            Ok(Err(_)) => return Err(TurnEnding::incomplete("the connection was cut")),
            Err(_) => return Err(silent_for(time_limit)),
        };

        let start = chunk.trim_ascii_start();
        if !start.is_empty() {
            return Ok(chunk.slice_ref(start));
        }
    }
}

/// Puts back the bytes that have been read from a response.
fn with_start(start: Bytes, rest: Response) -> Response {
    let chunks = stream::once(ready(Ok(start))).chain(rest.bytes_stream());

    axum::http::Response::new(reqwest::Body::wrap_stream(chunks)).into()
}

fn read_whole(answer: &Value, reply: &mut ModelReply) -> Result<(), TurnEnding> {
    check_for_error(answer)?;
    reply.note_usage(answer);

    match &answer["choices"][0] {
        Value::Null => {
            let reason = refusal::reason(answer);
            Err(TurnEnding::Failed(format!(
                "the reply has no answer: {reason}"
            )))
        }
        choice => reply.add_choice(choice),
    }
}

async fn read_stream(
    mut stream: SseStream,
    longest_silence: Duration,
    reply: &mut ModelReply<'_>,
) -> Result<(), TurnEnding> {
    loop {
        let items = match timeout(longest_silence, stream.next_batch()).await {
            Ok(Ok(items)) => items,
            // The model has finished, so only the end marker is missing.
            _ if reply.has_finish_reason() => return Ok(()),
            Ok(Err(error)) => return Err(TurnEnding::Incomplete(error.message)),
            Err(_) => return Err(silent_for(longest_silence)),
        };

        for item in items {
            match item {
                StreamItem::Heartbeat => {}
                StreamItem::Skipped { .. } => {
                    return Err(TurnEnding::incomplete(
                        "a chunk was not UTF-8, or over 1 MB",
                    ));
                }
                StreamItem::Event { data, .. } if data.trim() == END_MARKER => return Ok(()),
                StreamItem::Event { data, name, .. } => read_event(&data, name.as_deref(), reply)?,
            }
        }
    }
}

fn read_event(data: &str, name: Option<&str>, reply: &mut ModelReply) -> Result<(), TurnEnding> {
    let chunk = json::parse(data).unwrap_or_else(|_| Value::from(data));

    if name == Some("error") {
        return Err(TurnEnding::Failed(refusal::reason(&chunk)));
    }
    check_for_error(&chunk)?;

    if chunk.is_object() {
        reply.note_usage(&chunk);
        return reply.add_choice(&chunk["choices"][0]);
    }

    // A named event that holds no chunk, such as a ping, is not part of the reply.
    match name {
        Some(_) => Ok(()),
        None => Err(TurnEnding::incomplete("a chunk was not JSON")),
    }
}

/// Fails if a chunk or a whole answer reports an error, although its status was a success.
fn check_for_error(chunk: &Value) -> Result<(), TurnEnding> {
    if chunk["object"] == "error" {
        return Err(TurnEnding::Failed(refusal::reason(chunk)));
    }

    for holder in [chunk, &chunk[0], &chunk["choices"][0]] {
        if !holder["error"].is_null() {
            return Err(TurnEnding::Failed(refusal::reason(holder)));
        }
    }
    Ok(())
}

fn silent_for(silence: Duration) -> TurnEnding {
    let seconds = silence.as_secs();

    TurnEnding::Incomplete(format!("the gateway sent nothing for {seconds} s"))
}
