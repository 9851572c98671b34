//! Idempotency keys: a write that is sent twice with the same key is carried out only once.

use std::collections::HashMap;

use axum::{Json, http::HeaderMap};
use serde_json::Value;

use super::{
    DemoService,
    http::{JsonReply, header_text},
    refusal::Refusal,
};

/// A write that succeeded, remembered in case it is sent again.
pub struct CompletedWrite {
    request: Value,
    reply: Value,
}

/// The writes that a service has carried out, by their idempotency keys.
pub type CompletedWrites = HashMap<String, CompletedWrite>;

/// The state of a service that honours idempotency keys.
pub trait RemembersWrites {
    fn completed_writes(&mut self) -> &mut CompletedWrites;
}

/// Runs `write`, unless a write with the same `Idempotency-Key` header has already succeeded.
///
/// `request` holds whatever tells this write from another. A known key with the same request gets
/// the first reply again. A known key with a different request is refused.
pub fn write_once<S: RemembersWrites>(
    service: &DemoService<S>,
    headers: &HeaderMap,
    request: Value,
    write: impl FnOnce(&mut S) -> Result<Value, Refusal>,
) -> JsonReply {
    let Some(key) = header_text(headers, "idempotency-key") else {
        let detail = "Idempotency-Key is missing";
        return Err(Refusal::bad_request("IDEMPOTENCY_KEY_REQUIRED", detail));
    };

    let mut state = service.lock();
    if let Some(earlier) = state.completed_writes().get(key) {
        if earlier.request != request {
            let detail = "This key was used for another request";
            return Err(Refusal::conflict("IDEMPOTENCY_CONFLICT", detail));
        }
        return Ok(Json(earlier.reply.clone()));
    }

    let reply = write(&mut state)?;

    let completed = CompletedWrite {
        request,
        reply: reply.clone(),
    };
    state.completed_writes().insert(key.to_owned(), completed);

    Ok(Json(reply))
}
