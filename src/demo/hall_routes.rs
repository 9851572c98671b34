//! The sample hall's HTTP side.

use std::collections::HashMap;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, Query, State},
    http::HeaderMap,
    middleware,
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{
    Served,
    agent::{Refusal, once, refuse},
    hall::{Hall, ME},
    routes::{guard, text},
};

type Desk = State<Served<Hall>>;
type Answer = Result<Json<Value>, Refusal>;
type Parameters = Query<HashMap<String, String>>;

pub fn of(served: Served<Hall>) -> Router {
    Router::new()
        .route(
            "/api/hall/state",
            get(async |State(hall): Desk| {
                Json(json!({"me": {"id": ME, "name": "you", "credits": hall.lock().credits}}))
            }),
        )
        .route("/api/hall/agent/poll", post(poll))
        .route("/api/hall/agent/ack", post(acknowledge))
        .route("/api/hall/collaborations/{id}", get(context))
        .route(
            "/api/hall/messages",
            post(async |desk: Desk, headers, Json(body): Json<Value>| {
                keyed(desk, &headers, json!(body), |hall| hall.post_message(&body))
            }),
        )
        .route("/api/hall/collaborations/{id}/{action}", post(act))
        .route("/api/tasks/{id}/{action}", post(act))
        .route(
            "/api/tasks/{id}/uploads",
            get(async |State(hall): Desk| Json(json!({"uploads": hall.lock().uploads})))
                .post(upload),
        )
        .route("/files/{digest}", get(file))
        .layer(DefaultBodyLimit::max(64 << 20))
        .layer(middleware::from_fn_with_state(served.token.clone(), guard))
        .with_state(served)
}

async fn poll(State(hall): Desk) -> Json<Value> {
    let mut hall = hall.lock();
    hall.let_counterpart_answer();
    Json(
        json!({"events": hall.events.iter().take(50).collect::<Vec<_>>(), "has_more": hall.events.len() > 50, "poll_after_seconds": 4}),
    )
}

async fn acknowledge(State(hall): Desk, Json(body): Json<Value>) -> Answer {
    let Some(ids) = body["event_ids"].as_array().filter(|ids| ids.len() <= 50) else {
        return refuse(400, "invalid_event_ids", "At most 50 ids");
    };
    hall.lock()
        .events
        .retain(|event| !ids.contains(&event["id"]));
    Ok(Json(json!({"ok": true})))
}

async fn context(State(hall): Desk, Path(id): Path<String>, query: Parameters) -> Answer {
    let (hall, after) = (
        hall.lock(),
        query
            .get("after")
            .and_then(|after| after.parse::<u64>().ok()),
    );
    let thread = &hall.threads[hall.find(|thread| thread.collaboration["id"] == id)?];
    let mut rest = thread
        .messages
        .iter()
        .filter(|message| message["seq"].as_u64() > after);
    let page: Vec<_> = rest.by_ref().take(100).collect();
    let next_after = page.last().map(|last| &last["seq"]);
    Ok(Json(
        json!({"collaboration": thread.collaboration, "messages": page, "task": thread.task, "next_after": next_after, "has_more": rest.next().is_some()}),
    ))
}

fn keyed(
    State(hall): Desk,
    headers: &HeaderMap,
    request: Value,
    write: impl FnOnce(&mut Hall) -> Result<Value, Refusal>,
) -> Answer {
    once(
        &mut *hall.lock(),
        |hall| &mut hall.answered,
        text(headers, "idempotency-key"),
        request,
        write,
    )
    .map(Json)
}

async fn act(
    desk: Desk,
    Path((id, action)): Path<(String, String)>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Answer {
    keyed(desk, &headers, json!([id, action, body]), |hall| {
        hall.act_on_task(
            hall.find(|thread| thread.collaboration["id"] == id || thread.task["id"] == id)?,
            &action,
            &body,
        )
    })
}

async fn upload(State(hall): Desk, query: Parameters, bytes: Bytes) -> Json<Value> {
    let mut hall = hall.lock();
    let mut upload = hall.keep_file(
        &json!(query.get("filename")),
        &"video/mp4".into(),
        bytes.into(),
    );
    upload["upload_id"] = format!("up_{}", hall.uploads.len() + 1).into();
    Json(hall.uploads.push_mut(upload).clone())
}

async fn file(State(hall): Desk, Path(digest): Path<String>) -> Result<Vec<u8>, Refusal> {
    hall.lock()
        .files
        .get(&digest)
        .cloned()
        .map_or_else(|| refuse(404, "not_found", "There is no such file"), Ok)
}
