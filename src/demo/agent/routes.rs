//! A sample agent's router, and the HTTP routes for its status, cases, events and settings.

use std::{convert::Infallible, time::Duration};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, FromRequest, Multipart, Path, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::{get, post},
};
use futures_util::{Stream, StreamExt, stream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{paging::page, source_file::SourceFile, work_routes};
use crate::demo::{
    DemoService,
    http::{JsonReply, MEBIBYTE, QueryParameters, number_parameter, require_token},
    idempotency::write_once,
    refusal::Refusal,
};

const MAX_BODY_BYTES: usize = 80 * MEBIBYTE;
/// How many events a stream copies while it holds the agent's lock.
const STREAM_BATCH_SIZE: usize = 500;
const STREAM_KEEP_ALIVE: Duration = Duration::from_secs(10);

pub fn router(agent: DemoService) -> Router {
    let token_check = middleware::from_fn_with_state(agent.token.clone(), require_token);

    Router::new()
        .route("/manifest", get(get_manifest))
        .route("/health/ready", get(get_readiness))
        .route("/status", get(get_status))
        .route("/attention-cases", get(list_cases))
        .route("/attention-cases/{id}", get(get_case))
        .route("/attention-cases/{id}/source-file", get(get_source_file))
        .route("/attention-cases/{id}/{action}", post(act_on_case))
        .route("/events", get(list_events))
        .route("/events/stream", get(stream_events))
        .route("/settings", get(get_settings).patch(change_settings))
        .route("/settings/schema", get(get_settings_schema))
        .route("/settings/history", get(list_settings_history))
        .merge(work_routes::router())
        .fallback(async || Refusal::no_such("route"))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(token_check)
        .with_state(agent)
}

async fn get_manifest(State(agent): State<DemoService>) -> Json<Value> {
    Json(agent.lock().manifest.clone())
}

async fn get_readiness(State(agent): State<DemoService>) -> (StatusCode, Json<Value>) {
    match &agent.lock().sample.trouble {
        Some(reason) => (
            StatusCode::SERVICE_UNAVAILABLE,
            Json(json!({"reason": reason})),
        ),
        None => (StatusCode::OK, Json(json!({"status": "ready"}))),
    }
}

async fn get_status(State(agent): State<DemoService>) -> Json<Value> {
    Json(agent.lock().status())
}

async fn list_cases(State(agent): State<DemoService>, query: QueryParameters) -> Json<Value> {
    let status = query.get("status").map_or("open", String::as_str);

    let agent = agent.lock();
    let cases = agent.cases.iter().map(|case| &case.json);

    page(cases.filter(|case| case["status"] == status), &query)
}

async fn get_case(State(agent): State<DemoService>, Path(id): Path<String>) -> JsonReply {
    Ok(Json(agent.lock().case(&id)?.json.clone()))
}

async fn get_source_file(
    State(agent): State<DemoService>,
    Path(id): Path<String>,
) -> Result<Response, Refusal> {
    let file = agent.lock().case(&id)?.source_file();

    let media_type = mime_guess::from_path(&file.name).first_or_octet_stream();
    let encoded_name = utf8_percent_encode(&file.name, NON_ALPHANUMERIC);
    let disposition = format!("attachment; filename*=UTF-8''{encoded_name}");
    let headers = [
        (header::CONTENT_TYPE, media_type.to_string()),
        (header::CONTENT_DISPOSITION, disposition),
    ];

    Ok((headers, file.bytes).into_response())
}

/// What a client sends with an action on a case.
struct ActionPayload {
    body: Value,
    file: Option<SourceFile>,
}

async fn act_on_case(
    State(agent): State<DemoService>,
    Path((id, action)): Path<(String, String)>,
    headers: HeaderMap,
    request: Request,
) -> JsonReply {
    let payload = if action == "replacement-document" {
        read_multipart_payload(request).await
    } else {
        read_json_payload(request).await
    };
    let Some(ActionPayload { body, file }) = payload else {
        let detail = "The body cannot be read";
        return Err(Refusal::bad_request("BAD_REQUEST", detail));
    };

    // Two uploads count as the same if their names and sizes are.
    let file_summary = file.as_ref().map(|file| (&file.name, file.bytes.len()));
    let request_summary = json!([id, action, body, file_summary]);

    write_once(&agent, &headers, request_summary, |agent| {
        agent.act_on_case(&id, &action, &body, file)
    })
}

async fn read_json_payload(request: Request) -> Option<ActionPayload> {
    let Json(body) = Json::from_request(request, &()).await.ok()?;
    Some(ActionPayload { body, file: None })
}

/// Reads a form with a file. Its other parts become the fields that a JSON body would have.
async fn read_multipart_payload(request: Request) -> Option<ActionPayload> {
    let mut parts = Multipart::from_request(request, &()).await.ok()?;
    let mut body = json!({});
    let mut file = None;

    while let Some(part) = parts.next_field().await.ok()? {
        let part_name = part.name()?.to_owned();

        match part_name.as_str() {
            "file" => {
                let name = part.file_name()?.to_owned();
                let bytes = part.bytes().await.ok()?.to_vec();
                file = Some(SourceFile { name, bytes });
            }
            "expected_version" => {
                let text = part.text().await.ok()?;
                let version: u64 = text.parse().ok()?;
                body[part_name] = version.into();
            }
            _ => body[part_name] = part.text().await.ok()?.into(),
        }
    }

    Some(ActionPayload { body, file })
}

async fn list_events(State(agent): State<DemoService>, query: QueryParameters) -> Json<Value> {
    let after = number_parameter(&query, "after").unwrap_or(0);
    page(agent.lock().events_after(after), &query)
}

async fn stream_events(
    State(agent): State<DemoService>,
    query: QueryParameters,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let subscription = EventSubscription {
        agent,
        last_sent: number_parameter(&query, "after").unwrap_or(0),
    };
    let batches = stream::unfold(subscription, async |mut subscription| {
        let batch = subscription.next_batch().await?;
        Some((stream::iter(batch), subscription))
    });

    let opening_comment = stream::iter([Event::default().comment("open")]);
    let frames = opening_comment.chain(batches.flatten().map(event_frame));

    Sse::new(frames.map(Ok)).keep_alive(KeepAlive::new().interval(STREAM_KEEP_ALIVE))
}

/// How far one client's stream has got in the agent's log of events.
struct EventSubscription {
    agent: DemoService,
    /// The sequence number of the last event that the client has.
    last_sent: u64,
}

impl EventSubscription {
    /// Waits until there are events that the client does not have, and returns the oldest of them.
    async fn next_batch(&mut self) -> Option<Vec<Value>> {
        let mut newest_sequence = self.agent.lock().newest_event_sequence.subscribe();
        newest_sequence
            .wait_for(|sequence| *sequence > self.last_sent)
            .await
            .ok()?;

        let agent = self.agent.lock();
        let unsent = agent.events_after(self.last_sent);
        let batch: Vec<Value> = unsent.take(STREAM_BATCH_SIZE).cloned().collect();

        self.last_sent = batch.last()?["sequence"].as_u64()?;
        Some(batch)
    }
}

fn event_frame(event: Value) -> Event {
    Event::default()
        .id(event["sequence"].to_string())
        .data(event.to_string())
}

async fn get_settings(State(agent): State<DemoService>) -> Json<Value> {
    Json(agent.lock().masked_settings())
}

async fn change_settings(
    State(agent): State<DemoService>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> JsonReply {
    write_once(&agent, &headers, body.clone(), |agent| {
        agent.change_settings(&body)
    })
}

async fn get_settings_schema(State(agent): State<DemoService>) -> Json<Value> {
    Json(agent.lock().sample.schema.clone())
}

async fn list_settings_history(
    State(agent): State<DemoService>,
    query: QueryParameters,
) -> Json<Value> {
    page(agent.lock().settings_history.iter(), &query)
}
