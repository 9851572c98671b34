//! The checks that a sample agent makes before it accepts a write.

use serde_json::Value;

use crate::demo::refusal::Refusal;

/// Who made a write, and why.
#[derive(Clone, Copy)]
pub struct Audit<'a> {
    pub actor: &'a str,
    pub reason: &'a str,
}

/// Checks that a write's body names an actor and a reason, and expects the current version.
///
/// `current_version` is null if the target of the write has no versions.
pub fn check_write<'a>(body: &'a Value, current_version: &Value) -> Result<Audit<'a>, Refusal> {
    let audit = Audit {
        actor: required_audit_text(&body["actor"])?,
        reason: required_audit_text(&body["reason"])?,
    };

    if body["expected_version"] != *current_version {
        let detail = format!("The present version is {current_version}");
        return Err(Refusal::conflict("VERSION_CONFLICT", detail));
    }
    Ok(audit)
}

fn required_audit_text(value: &Value) -> Result<&str, Refusal> {
    match value.as_str() {
        Some(text) if !text.trim().is_empty() => Ok(text),
        _ => Err(Refusal::invalid("actor and reason are required")),
    }
}

/// Checks the input of a command or of a view's action. A null schema accepts any input.
pub fn check_input(schema: &Value, input: &Value) -> Result<(), Refusal> {
    if schema.is_null() {
        return Ok(());
    }

    match jsonschema::validator_for(schema) {
        Ok(validator) if validator.is_valid(input) => Ok(()),
        _ => Err(Refusal::invalid("The input does not fit its schema")),
    }
}
