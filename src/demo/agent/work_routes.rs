//! The HTTP routes for a sample agent's jobs, ledger, commands, views and model binding.

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, json};

use super::{export::csv_download, paging::page};
use crate::demo::{
    DemoService,
    http::{JsonReply, QueryParameters, header_text},
    idempotency::write_once,
    refusal::Refusal,
};

/// The query string as a list of names and values, because a filter may be given several times.
type FilterParameters = Query<Vec<(String, String)>>;

/// The declarations of the views never change, so their ETag is fixed.
const VIEWS_ETAG: &str = "\"views-1\"";

pub fn router() -> Router<DemoService> {
    Router::new()
        .route("/jobs", get(list_jobs))
        .route("/jobs/{id}", get(get_job))
        .route("/ledger", get(list_ledger))
        .route("/ledger/export", get(export_ledger))
        .route("/commands", post(start_command))
        .route("/operations/{id}", get(get_operation))
        .route("/ui/manifest", get(get_views_manifest))
        .route("/ui/views/{view}/data", get(list_records))
        .route("/ui/views/{view}/export", get(export_records))
        .route("/ui/views/{view}/records/{id}", get(get_record))
        .route("/ui/views/{view}/actions/{action}", post(run_view_action))
        .route(
            "/llm-binding",
            get(get_binding).put(set_binding).delete(delete_binding),
        )
}

async fn list_jobs(State(agent): State<DemoService>, query: QueryParameters) -> Json<Value> {
    let mut jobs = agent.lock().jobs();
    if let Some(status) = query.get("status") {
        jobs.retain(|job| job["status"] == *status);
    }

    page(jobs.iter(), &query)
}

async fn get_job(State(agent): State<DemoService>, Path(id): Path<String>) -> JsonReply {
    agent.lock().job(&id).map(Json)
}

async fn list_ledger(State(agent): State<DemoService>, query: QueryParameters) -> Json<Value> {
    page(agent.lock().work.ledger.iter(), &query)
}

async fn export_ledger(State(agent): State<DemoService>) -> Response {
    csv_download("ledger", &agent.lock().work.ledger)
}

async fn start_command(
    State(agent): State<DemoService>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Result<Response, Refusal> {
    let operation = write_once(&agent, &headers, body.clone(), |agent| {
        agent.work.start_command(&body)
    })?;

    Ok((StatusCode::ACCEPTED, operation).into_response())
}

async fn get_operation(State(agent): State<DemoService>, Path(id): Path<String>) -> JsonReply {
    agent.lock().work.operation(&id).map(Json)
}

async fn get_views_manifest(State(agent): State<DemoService>, headers: HeaderMap) -> Response {
    if header_text(&headers, "if-none-match") == Some(VIEWS_ETAG) {
        return StatusCode::NOT_MODIFIED.into_response();
    }

    let manifest = agent.lock().work.views_manifest();
    ([(header::ETAG, VIEWS_ETAG)], Json(manifest)).into_response()
}

async fn list_records(
    State(agent): State<DemoService>,
    Path(view_id): Path<String>,
    filters: FilterParameters,
    query: QueryParameters,
) -> JsonReply {
    let records = agent.lock().work.filtered_records(&view_id, &filters)?;
    Ok(page(records.iter(), &query))
}

async fn export_records(
    State(agent): State<DemoService>,
    Path(view_id): Path<String>,
    filters: FilterParameters,
) -> Result<Response, Refusal> {
    let records = agent.lock().work.filtered_records(&view_id, &filters)?;
    Ok(csv_download(&view_id, &records))
}

async fn get_record(
    State(agent): State<DemoService>,
    Path((view_id, record_id)): Path<(String, String)>,
) -> JsonReply {
    let mut agent = agent.lock();
    let record = agent.work.record(&view_id, &record_id.into())?;

    Ok(Json(record.clone()))
}

async fn run_view_action(
    State(agent): State<DemoService>,
    Path((view_id, action_id)): Path<(String, String)>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> JsonReply {
    let request = json!([view_id, action_id, body]);

    write_once(&agent, &headers, request, |agent| {
        agent.work.run_view_action(&view_id, &action_id, &body)
    })
}

async fn get_binding(State(agent): State<DemoService>) -> JsonReply {
    agent.lock().work.masked_binding().map(Json)
}

async fn set_binding(
    State(agent): State<DemoService>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> JsonReply {
    let required_fields = ["base_url", "api_key", "model"];
    if !required_fields.iter().all(|name| body[name].is_string()) {
        return Err(Refusal::invalid("base_url, api_key and model are required"));
    }

    write_once(&agent, &headers, body.clone(), |agent| {
        agent.work.binding = Some(body);
        agent.work.masked_binding()
    })
}

async fn delete_binding(
    State(agent): State<DemoService>,
    headers: HeaderMap,
) -> Result<StatusCode, Refusal> {
    let reply = write_once(&agent, &headers, Value::Null, |agent| {
        let had_binding = agent.work.binding.is_some();
        agent.work.binding = None;
        Ok(had_binding.into())
    });

    reply.map(|_| StatusCode::NO_CONTENT)
}
