//! Decides which draft of JSON Schema a schema is written in, if it does not say so itself.

use jsonschema::{Draft, draft4, draft7, draft201909, draft202012};
use serde_json::Value;

/// The newest draft in which the schema is valid, if it names none and is not valid in 2020-12.
/// For example, pydantic 1 names no draft, and writes a tuple as a list under `items`.
pub fn older_draft(root: &Value) -> Option<Draft> {
    if root.get("$schema").is_some() || draft202012::meta::is_valid(root) {
        None
    } else if draft201909::meta::is_valid(root) {
        Some(Draft::Draft201909)
    } else if draft7::meta::is_valid(root) {
        Some(Draft::Draft7)
    } else if draft4::meta::is_valid(root) {
        Some(Draft::Draft4)
    } else {
        None
    }
}
