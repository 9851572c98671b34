//! Cuts a sample agent's lists into pages.

use axum::Json;
use serde_json::{Value, json};

use crate::demo::http::{QueryParameters, number_parameter};

const MAX_PAGE_SIZE: usize = 100;

/// The page that the request's `cursor` and `limit` ask for. A cursor is an offset into the list.
pub fn page<'a>(records: impl Iterator<Item = &'a Value>, query: &QueryParameters) -> Json<Value> {
    let start = number_parameter(query, "cursor").unwrap_or(0) as usize;
    let limit = match number_parameter(query, "limit") {
        None | Some(0) => MAX_PAGE_SIZE,
        Some(limit) => MAX_PAGE_SIZE.min(limit as usize),
    };

    let mut remaining = records.skip(start);
    let items: Vec<_> = remaining.by_ref().take(limit).collect();

    let has_more = remaining.next().is_some();
    let next_cursor = has_more.then(|| (start + limit).to_string());

    Json(json!({"items": items, "next_cursor": next_cursor}))
}
