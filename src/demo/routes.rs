//! The sample agents' HTTP side: the token, the routes, problem details and the event stream.

use std::{collections::HashMap, convert::Infallible, time::Duration};

use axum::{
    Extension, Json, Router,
    extract::{DefaultBodyLimit, FromRequest, Multipart, Path, Query, Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::{self, Next},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::{get, post},
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};

use super::{
    Served,
    agent::{Refusal, once, refuse},
    source,
};

pub type Answer = Result<Json<Value>, Refusal>;
pub type Parameters = Query<HashMap<String, String>>;

pub fn of(served: Served) -> Router {
    Router::new()
        .route(
            "/manifest",
            get(async |State(agent): State<Served>| Json(agent.lock().manifest.clone())),
        )
        .route(
            "/health/ready",
            get(async || Json(json!({"status": "ready"}))),
        )
        .route(
            "/status",
            get(async |State(agent): State<Served>| Json(agent.lock().status())),
        )
        .route("/attention-cases", get(list_cases))
        .route(
            "/attention-cases/{id}",
            get(
                async |State(agent): State<Served>, Path(id): Path<String>| {
                    agent.lock().case(&id).map(|case| Json(case.json.clone()))
                },
            ),
        )
        .route("/attention-cases/{id}/source-file", get(source_file))
        .route("/attention-cases/{id}/{action}", post(act))
        .route(
            "/events",
            get(async |State(agent): State<Served>, query: Parameters| {
                page(agent.lock().events_after(number(&query, "after")), &query)
            }),
        )
        .route("/events/stream", get(stream_events))
        .route(
            "/settings",
            get(async |State(agent): State<Served>| Json(agent.lock().shown_settings()))
                .patch(change_settings),
        )
        .route(
            "/settings/schema",
            get(async |State(agent): State<Served>| Json(agent.lock().schema().clone())),
        )
        .route(
            "/settings/history",
            get(async |State(agent): State<Served>, query: Parameters| {
                page(agent.lock().history.iter(), &query)
            }),
        )
        .merge(super::work_routes::routes())
        .fallback(async || refuse::<()>(404, "NOT_FOUND", "There is no such route"))
        .layer(DefaultBodyLimit::max(80 << 20))
        .layer(middleware::from_fn_with_state(served.token.clone(), guard))
        .with_state(served)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        let kind = format!("urn:eva:error:{}", self.code.to_lowercase());
        let problem = json!({"type": kind, "title": status.canonical_reason(), "status": self.status, "detail": self.detail, "code": self.code, "errors": self.errors});
        // `guard` knows the request's id, and writes the body.
        (status, Extension(problem)).into_response()
    }
}

pub async fn guard(State(token): State<String>, request: Request, next: Next) -> Response {
    let request_id = text(request.headers(), "x-request-id").map(str::to_owned);
    let is_known = text(request.headers(), "authorization")
        .and_then(|value| value.strip_prefix("Bearer "))
        == Some(&token);
    let mut response = if is_known {
        next.run(request).await
    } else {
        refuse::<()>(401, "UNAUTHORIZED", "Invalid token").into_response()
    };
    let Some(mut problem) = response.extensions_mut().remove::<Value>() else {
        return response;
    };
    problem["request_id"] = request_id.into();
    (
        response.status(),
        [(header::CONTENT_TYPE, "application/problem+json")],
        problem.to_string(),
    )
        .into_response()
}

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn number(query: &Parameters, name: &str) -> u64 {
    query
        .get(name)
        .and_then(|text| text.parse().ok())
        .unwrap_or(0)
}

pub fn page<'a>(records: impl Iterator<Item = &'a Value>, query: &Parameters) -> Json<Value> {
    let (start, limit) = (
        number(query, "cursor") as usize,
        Some(number(query, "limit") as usize)
            .filter(|n| (1..100).contains(n))
            .unwrap_or(100),
    );
    let mut rest = records.skip(start);
    let items: Vec<_> = rest.by_ref().take(limit).collect();
    Json(json!({"items": items, "next_cursor": rest.next().map(|_| (start + limit).to_string())}))
}

async fn list_cases(State(agent): State<Served>, query: Parameters) -> Json<Value> {
    let status = query.get("status").map_or("open", String::as_str);
    page(
        agent
            .lock()
            .cases
            .iter()
            .map(|case| &case.json)
            .filter(|case| case["status"] == status),
        &query,
    )
}

async fn source_file(
    State(agent): State<Served>,
    Path(id): Path<String>,
) -> Result<Response, Refusal> {
    let (name, bytes) = source::of(agent.lock().case(&id)?);
    let media_type = mime_guess::from_path(&name)
        .first_or_octet_stream()
        .to_string();
    let name = percent_encoding::utf8_percent_encode(&name, percent_encoding::NON_ALPHANUMERIC);
    Ok((
        [
            (header::CONTENT_TYPE, media_type),
            (
                header::CONTENT_DISPOSITION,
                format!("attachment; filename*=UTF-8''{name}"),
            ),
        ],
        bytes,
    )
        .into_response())
}

async fn act(
    State(agent): State<Served>,
    Path((id, action)): Path<(String, String)>,
    request: Request,
) -> Answer {
    let key = text(request.headers(), "idempotency-key").map(str::to_owned);
    let read = if action == "replacement-document" {
        form(request).await
    } else {
        Json::from_request(request, &())
            .await
            .ok()
            .map(|Json(body)| (body, None))
    };
    let Some((body, file)) = read else {
        return refuse(400, "BAD_REQUEST", "The body cannot be read");
    };
    let whole = json!([
        id,
        action,
        body,
        file.as_ref().map(|(name, bytes)| (name, bytes.len()))
    ]);
    once(
        &mut *agent.lock(),
        |agent| &mut agent.answered,
        key.as_deref(),
        whole,
        |agent| agent.act(&id, &action, &body, file),
    )
    .map(Json)
}

async fn form(request: Request) -> Option<(Value, Option<(String, Vec<u8>)>)> {
    let (mut parts, mut body, mut file) = (
        Multipart::from_request(request, &()).await.ok()?,
        json!({}),
        None,
    );
    while let Some(part) = parts.next_field().await.ok()? {
        match part.name()?.to_owned().as_str() {
            "file" => {
                file = Some((
                    part.file_name()?.to_owned(),
                    part.bytes().await.ok()?.to_vec(),
                ))
            }
            "expected_version" => {
                body["expected_version"] = part.text().await.ok()?.parse::<u64>().ok()?.into()
            }
            name => body[name] = part.text().await.ok()?.into(),
        }
    }
    Some((body, file))
}

async fn change_settings(
    State(agent): State<Served>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Answer {
    once(
        &mut *agent.lock(),
        |agent| &mut agent.answered,
        text(&headers, "idempotency-key"),
        body.clone(),
        |agent| agent.change_settings(&body),
    )
    .map(Json)
}

async fn stream_events(
    State(agent): State<Served>,
    query: Parameters,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let head = agent.lock().head.subscribe();
    let batches = stream::unfold(
        (agent, head, number(&query, "after")),
        async |(agent, mut head, after)| {
            head.wait_for(|head| *head > after).await.ok()?;
            let events: Vec<Value> = agent
                .lock()
                .events_after(after)
                .take(500)
                .cloned()
                .collect();
            let last = events.last()?["sequence"].as_u64()?;
            let frames = events.into_iter().map(|event| {
                Event::default()
                    .id(event["sequence"].to_string())
                    .data(event.to_string())
            });
            Some((stream::iter(frames), (agent, head, last)))
        },
    );
    let greeting = stream::iter([Event::default().comment("open")]);
    Sse::new(greeting.chain(batches.flatten()).map(Ok))
        .keep_alive(KeepAlive::new().interval(Duration::from_secs(10)))
}
