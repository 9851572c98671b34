//! The HTTP side of `work.rs`.

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{
    Served,
    agent::{Refusal, once, refuse},
    routes::{Answer, Parameters, page, text},
    work::{self, Work},
};

type Pairs = Query<Vec<(String, String)>>;

const VIEWS_TAG: &str = "\"views-1\"";

pub fn routes() -> Router<Served> {
    Router::new()
        .route("/jobs", get(list_jobs))
        .route(
            "/jobs/{id}",
            get(
                async |State(agent): State<Served>, Path(id): Path<String>| {
                    agent.lock().job(&id).map(Json)
                },
            ),
        )
        .route(
            "/ledger",
            get(async |State(agent): State<Served>, query: Parameters| {
                page(agent.lock().work.ledger.iter(), &query)
            }),
        )
        .route(
            "/ledger/export",
            get(async |State(agent): State<Served>| export("ledger", &agent.lock().work.ledger)),
        )
        .route("/commands", post(start_command))
        .route(
            "/operations/{id}",
            get(
                async |State(agent): State<Served>, Path(id): Path<String>| {
                    agent.lock().work.operation(&id).map(Json)
                },
            ),
        )
        .route("/ui/manifest", get(declare_views))
        .route("/ui/views/{view}/data", get(view_data))
        .route("/ui/views/{view}/export", get(export_view))
        .route("/ui/views/{view}/records/{id}", get(view_record))
        .route("/ui/views/{view}/actions/{action}", post(press))
        .route(
            "/llm-binding",
            get(async |State(agent): State<Served>| agent.lock().work.shown_binding().map(Json))
                .put(bind)
                .delete(unbind),
        )
}

fn keyed(
    agent: &Served,
    headers: &HeaderMap,
    request: Value,
    write: impl FnOnce(&mut Work) -> Result<Value, Refusal>,
) -> Answer {
    once(
        &mut *agent.lock(),
        |agent| &mut agent.answered,
        text(headers, "idempotency-key"),
        request,
        |agent| write(&mut agent.work),
    )
    .map(Json)
}

fn export(name: &str, records: &[Value]) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/csv".to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}.csv\""),
        ),
    ];
    (headers, work::csv(records)).into_response()
}

async fn list_jobs(State(agent): State<Served>, query: Parameters) -> Json<Value> {
    page(
        agent.lock().jobs().iter().filter(|job| {
            query
                .get("status")
                .is_none_or(|status| job["status"] == *status)
        }),
        &query,
    )
}

async fn start_command(
    State(agent): State<Served>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> (StatusCode, Answer) {
    let answer = keyed(&agent, &headers, body.clone(), |work| work.start(&body));
    (
        answer.as_ref().map_or_else(
            |refusal| StatusCode::from_u16(refusal.status).unwrap_or_default(),
            |_| StatusCode::ACCEPTED,
        ),
        answer,
    )
}

async fn declare_views(State(agent): State<Served>, headers: HeaderMap) -> Response {
    match text(&headers, "if-none-match") {
        Some(VIEWS_TAG) => StatusCode::NOT_MODIFIED.into_response(),
        _ => (
            [(header::ETAG, VIEWS_TAG)],
            Json(agent.lock().work.declared()),
        )
            .into_response(),
    }
}

async fn view_data(
    State(agent): State<Served>,
    Path(view): Path<String>,
    pairs: Pairs,
    query: Parameters,
) -> Answer {
    Ok(page(
        agent.lock().work.records(&view, &pairs)?.iter(),
        &query,
    ))
}

async fn export_view(
    State(agent): State<Served>,
    Path(view): Path<String>,
    pairs: Pairs,
) -> Result<Response, Refusal> {
    Ok(export(&view, &agent.lock().work.records(&view, &pairs)?))
}

async fn view_record(
    State(agent): State<Served>,
    Path((view, id)): Path<(String, String)>,
) -> Answer {
    Ok(Json(agent.lock().work.record(&view, &id.into())?.clone()))
}

async fn press(
    State(agent): State<Served>,
    Path((view, action)): Path<(String, String)>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Answer {
    keyed(&agent, &headers, json!([view, action, body]), |work| {
        work.press(&view, &action, &body)
    })
}

async fn bind(State(agent): State<Served>, headers: HeaderMap, Json(body): Json<Value>) -> Answer {
    if !["base_url", "api_key", "model"]
        .iter()
        .all(|name| body[name].is_string())
    {
        return refuse(
            422,
            "VALIDATION_ERROR",
            "base_url, api_key and model are required",
        );
    }
    keyed(&agent, &headers, body.clone(), |work| {
        work.binding = Some(body);
        work.shown_binding()
    })
}

async fn unbind(State(agent): State<Served>, headers: HeaderMap) -> Result<StatusCode, Refusal> {
    keyed(&agent, &headers, Value::Null, |work| {
        Ok(work.binding.take().is_some().into())
    })
    .map(|_| StatusCode::NO_CONTENT)
}
