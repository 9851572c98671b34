//! The string formats that are checked more loosely than JSON Schema asks.
//!
//! Many agents are built on pydantic, which declares `time`, `date-time` and `duration` but writes
//! values that RFC 3339 does not allow: times with no offset, and durations that are negative, skip
//! a unit or have a fraction of a second.

use std::sync::LazyLock;

use jsonschema::{ValidationOptions, Validator};
use regex::Regex;
use serde_json::json;

const DURATION_PATTERN: &str = concat!(
    "^-?P([0-9]+Y)?([0-9]+M)?([0-9]+W)?([0-9]+D)?",
    "(T([0-9]+H)?([0-9]+M)?([0-9]+([.][0-9]+)?S)?)?$",
);

static DURATION: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(DURATION_PATTERN).ok());
static STRICT_TIME: LazyLock<Option<Validator>> = LazyLock::new(|| strict_validator("time"));
static STRICT_DATE_TIME: LazyLock<Option<Validator>> =
    LazyLock::new(|| strict_validator("date-time"));

/// Replaces the validator's own checks of these formats.
pub fn loosen(options: ValidationOptions<'static>) -> ValidationOptions<'static> {
    options
        .with_format("time", |text: &str| {
            is_valid_with_optional_offset(STRICT_TIME.as_ref(), text)
        })
        .with_format("date-time", |text: &str| {
            is_valid_with_optional_offset(STRICT_DATE_TIME.as_ref(), text)
        })
        .with_format("duration", is_duration)
}

fn strict_validator(format: &str) -> Option<Validator> {
    jsonschema::options()
        .should_validate_formats(true)
        .build(&json!({"format": format}))
        .ok()
}

fn is_valid_with_optional_offset(strict: Option<&Validator>, text: &str) -> bool {
    let Some(strict) = strict else {
        return false;
    };

    strict.is_valid(&text.into()) || strict.is_valid(&format!("{text}Z").into())
}

fn is_duration(text: &str) -> bool {
    let ends_with_unit = !text.ends_with(['P', 'T']);

    ends_with_unit && DURATION.as_ref().is_some_and(|regex| regex.is_match(text))
}
