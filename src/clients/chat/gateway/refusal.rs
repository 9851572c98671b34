//! Finds a gateway's own reason for a refusal, which each gateway puts in a different place.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::{error::Error, json, text};

/// The keys that may hold a reason, or lead to one.
const REASON_KEYS: [&str; 8] = [
    "error",
    "errors",
    "message",
    "msg",
    "detail",
    "error_description",
    "metadata",
    "raw",
];
const MAX_REASON_WIDTH: usize = 600;

/// The markup of a proxy's error page.
static MARKUP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?is)<style.*?</style>|<script.*?</script>|<[^>]*>").ok());

/// The reason in an error's body, on one line.
pub fn reason(body: &Value) -> String {
    one_line(&reasons(body))
}

/// Adds to an error whatever the gateway said that its message lacks, and advice on the config.
pub fn explain(mut error: Error) -> Error {
    let Some(problem) = error.problem() else {
        return error;
    };

    let mut missing = reasons(&problem.body);
    missing.retain(|reason| !error.message.contains(reason.trim_end_matches('.')));
    if !missing.is_empty() && !holds_every_text(&error.message, &problem.body) {
        error.message += ": ";
        error.message += one_line(&missing).trim_end_matches('.');
    }

    match config_hint(&error) {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}

/// Whether `message` already quotes each text of the body, of which there is at least one.
fn holds_every_text(message: &str, body: &Value) -> bool {
    let leaves = json::leaves(body);
    let texts: Vec<&str> = leaves
        .iter()
        .filter_map(|(_, leaf)| leaf.as_str())
        .collect();

    !texts.is_empty() && texts.iter().all(|text| message.contains(text))
}

/// What to change under `[eva]`, if the refusal points to something there.
pub fn config_hint(error: &Error) -> Option<&'static str> {
    let problem = error.problem()?;
    if problem.denial.is_some() || problem.status == 429 {
        return None;
    }

    let reason = reason(&problem.body).to_lowercase();
    if reason.contains("effort") {
        Some("Choose another effort, or remove effort under [eva]")
    } else if reason.contains("tool") || reason.contains("function call") {
        Some("If the model takes no tools, set tools = false under [eva]")
    } else if problem.status == 404 {
        Some("Under [eva], check model, and check that url ends in /v1")
    } else {
        None
    }
}

/// The texts under the usual keys. A body of any other shape is quoted whole.
fn reasons(body: &Value) -> Vec<String> {
    let mut found = Vec::new();
    collect_reasons(body, &mut found);

    if found.is_empty() && json::children(body).next().is_some() {
        found.push(body.to_string());
    }
    found
}

fn collect_reasons(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::String(text) if !text.trim().is_empty() => found.push(without_markup(text)),
        Value::Array(items) => {
            for item in items {
                collect_reasons(item, found);
            }
        }
        Value::Object(_) => {
            for key in REASON_KEYS {
                collect_reasons(&value[key], found);
            }
        }
        _ => {}
    }
}

fn without_markup(text: &str) -> String {
    let is_page = text.trim_start().starts_with('<') && text.trim_end().ends_with('>');

    match &*MARKUP {
        Some(markup) if is_page => markup.replace_all(text, " ").into_owned(),
        _ => text.to_owned(),
    }
}

fn one_line(reasons: &[String]) -> String {
    let joined = reasons.join("; ");
    let words: Vec<&str> = joined.split_whitespace().collect();

    text::clip(&words.join(" "), MAX_REASON_WIDTH).into_owned()
}
