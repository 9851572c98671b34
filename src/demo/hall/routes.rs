//! The sample hall's HTTP routes.

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, State},
    http::HeaderMap,
    middleware,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{DemoHall, OPERATOR_ID, no_such};
use crate::demo::{
    DemoService,
    http::{JsonReply, MEBIBYTE, QueryParameters, number_parameter, require_token},
    idempotency::write_once,
    refusal::Refusal,
};

const MAX_BODY_BYTES: usize = 64 * MEBIBYTE;
/// How many events one poll returns, and how many one request may acknowledge.
const MAX_EVENTS_PER_REQUEST: usize = 50;
const MESSAGES_PER_PAGE: usize = 100;
const POLL_INTERVAL_SECONDS: u64 = 4;

/// The extractor that hands the hall to a route.
type ServedHall = State<DemoService<DemoHall>>;

pub fn router(hall: DemoService<DemoHall>) -> Router {
    let token_check = middleware::from_fn_with_state(hall.token.clone(), require_token);

    Router::new()
        .route("/api/hall/state", get(get_account))
        .route("/api/hall/agent/poll", post(poll))
        .route("/api/hall/agent/ack", post(acknowledge))
        .route("/api/hall/collaborations/{id}", get(get_thread))
        .route("/api/hall/messages", post(post_reply))
        .route("/api/hall/collaborations/{id}/{action}", post(act_on_task))
        .route("/api/tasks/{id}/{action}", post(act_on_task))
        .route("/api/tasks/{id}/uploads", get(list_uploads).post(upload))
        .route("/files/{digest}", get(download))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(token_check)
        .with_state(hall)
}

async fn get_account(State(hall): ServedHall) -> Json<Value> {
    let credits = hall.lock().credits;
    Json(json!({"me": {"id": OPERATOR_ID, "name": "Demo operator", "credits": credits}}))
}

async fn poll(State(hall): ServedHall) -> Json<Value> {
    let mut hall = hall.lock();
    hall.let_counterpart_answer();

    let events: Vec<_> = hall.events.iter().take(MAX_EVENTS_PER_REQUEST).collect();

    Json(json!({
        "events": events,
        "has_more": hall.events.len() > MAX_EVENTS_PER_REQUEST,
        "poll_after_seconds": POLL_INTERVAL_SECONDS,
    }))
}

async fn acknowledge(State(hall): ServedHall, Json(body): Json<Value>) -> JsonReply {
    let ids = match body["event_ids"].as_array() {
        Some(ids) if ids.len() <= MAX_EVENTS_PER_REQUEST => ids,
        _ => {
            let detail = format!("At most {MAX_EVENTS_PER_REQUEST} ids");
            return Err(Refusal::bad_request("invalid_event_ids", detail));
        }
    };

    let mut hall = hall.lock();
    hall.events.retain(|event| !ids.contains(&event["id"]));

    Ok(Json(json!({"ok": true})))
}

/// Returns a collaboration and its task, with one page of its messages.
async fn get_thread(
    State(hall): ServedHall,
    Path(id): Path<String>,
    query: QueryParameters,
) -> JsonReply {
    let hall = hall.lock();
    let index = hall.find_thread(|thread| thread.collaboration["id"] == id)?;
    let thread = &hall.threads[index];

    // Without `after`, every message passes, because `Some` is greater than `None`.
    let after = number_parameter(&query, "after");
    let mut remaining = thread
        .messages
        .iter()
        .filter(|message| message["seq"].as_u64() > after);

    let messages: Vec<_> = remaining.by_ref().take(MESSAGES_PER_PAGE).collect();
    let next_after = messages.last().map(|last| &last["seq"]);
    let has_more = remaining.next().is_some();

    Ok(Json(json!({
        "collaboration": thread.collaboration,
        "messages": messages,
        "task": thread.task,
        "next_after": next_after,
        "has_more": has_more,
    })))
}

async fn post_reply(
    State(hall): ServedHall,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> JsonReply {
    write_once(&hall, &headers, body.clone(), |hall| hall.post_reply(&body))
}

/// Serves two routes, so `id` names either a collaboration or a task.
async fn act_on_task(
    State(hall): ServedHall,
    Path((id, action)): Path<(String, String)>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> JsonReply {
    write_once(&hall, &headers, json!([id, action, body]), |hall| {
        let index =
            hall.find_thread(|thread| thread.collaboration["id"] == id || thread.task["id"] == id)?;
        hall.act_on_task(index, &action, &body)
    })
}

async fn list_uploads(State(hall): ServedHall) -> Json<Value> {
    Json(json!({"uploads": hall.lock().uploads}))
}

/// Stores a video, which a submission can then name by its `upload_id`.
async fn upload(State(hall): ServedHall, query: QueryParameters, bytes: Bytes) -> Json<Value> {
    let name = json!(query.get("filename"));
    let media_type = json!("video/mp4");

    let mut hall = hall.lock();
    let mut upload = hall.store_file(&name, &media_type, bytes.into());
    upload["upload_id"] = format!("up_{}", hall.uploads.len() + 1).into();
    hall.uploads.push(upload.clone());

    Json(upload)
}

async fn download(State(hall): ServedHall, Path(digest): Path<String>) -> Result<Vec<u8>, Refusal> {
    let bytes = hall.lock().files.get(&digest).cloned();
    bytes.ok_or_else(|| no_such("file"))
}
