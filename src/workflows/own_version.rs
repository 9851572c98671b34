//! Tells the version of a case that the operator's write has produced from a later one.
//!
//! A resume that follows a write, and a mark that is kept after one, may use only that version.
//! With a later one they would overrule a change that the operator has not seen.

use std::sync::Arc;

use serde_json::Value;

use super::{TargetState, WriteResult};
use crate::{clients::eacp, config::Connection, json, model::case::Case, outbox::Outcome};

/// The case as the write has left it, or why that is not known. `before` is the case that the write
/// was made against.
pub fn case_left_by<'a>(
    result: &'a WriteResult,
    before: &Case,
    connection: &Connection,
) -> Result<&'a Arc<Case>, &'static str> {
    let Outcome::Done(reply) = &result.outcome else {
        return Err("the write is not known to be done");
    };
    let Some(Ok(TargetState::Case(after))) = &result.target_state else {
        return Err("it could not be read again");
    };
    if after.instance_id != before.instance_id {
        return Err("its agent is another instance now");
    }

    let version = after.version_text();
    let is_own = match version_in(reply, before, connection) {
        Some(stated) => json::plain_text(&stated) == version,
        None => is_same_or_next(&before.version_text(), &version)
            .ok_or("its agent does not say which version the write produced")?,
    };

    if is_own {
        Ok(after)
    } else {
        Err("it has changed again since the write")
    }
}

/// The version that the reply gives for the case, whether or not it repeats the case.
fn version_in(reply: &Value, before: &Case, connection: &Connection) -> Option<Value> {
    match eacp::cases::parse(&reply.to_string(), &before.instance_id, connection) {
        Some(case) if case.id == before.id => case.version,
        Some(_) => None,
        None => connection.dialect.cases.version.find(reply).cloned(),
    }
}

/// Whether there was room for only one write between two versions. `None` if they do not count.
fn is_same_or_next(before: &str, after: &str) -> Option<bool> {
    if before == after {
        return Some(true);
    }

    let before: u64 = before.parse().ok()?;
    let after: u64 = after.parse().ok()?;

    Some(before.checked_add(1) == Some(after))
}
