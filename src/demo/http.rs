//! What the routes of the demo's services share: the token check, and reading requests.

use std::collections::HashMap;

use axum::{
    Json,
    extract::{Query, Request, State},
    http::{HeaderMap, StatusCode},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::refusal::{Refusal, write_problem_body};

pub const MEBIBYTE: usize = 1024 * 1024;

/// What most routes answer with.
pub type JsonReply = Result<Json<Value>, Refusal>;

/// The query string of a request, with one value for each name.
pub type QueryParameters = Query<HashMap<String, String>>;

/// Middleware that refuses a request without the service's token, and writes the body of every
/// refusal.
pub async fn require_token(State(token): State<String>, request: Request, next: Next) -> Response {
    let request_id = header_text(request.headers(), "x-request-id").map(str::to_owned);
    let authorization = header_text(request.headers(), "authorization");
    let given_token = authorization.and_then(|value| value.strip_prefix("Bearer "));

    let response = if given_token == Some(&token) {
        next.run(request).await
    } else {
        Refusal::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", "Invalid token").into_response()
    };

    write_problem_body(response, request_id)
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Returns `None` if the parameter is missing or is not a number.
pub fn number_parameter(query: &QueryParameters, name: &str) -> Option<u64> {
    query.get(name)?.parse().ok()
}
