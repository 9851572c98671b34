//! Turns a failed exchange into an error that says whose fault it was and what to do next.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{
    StatusCode,
    header::{HeaderMap, LOCATION, RETRY_AFTER},
};
use serde_json::Value;

use super::Http;
use crate::{
    config::{Connection, Dialect},
    error::{Denial, Error, ErrorKind, HttpProblem},
    json, text,
};

pub fn timed_out(limit: Duration) -> Error {
    Error::new(
        ErrorKind::Interrupted,
        format!("no answer within {} s", limit.as_secs_f32()),
    )
    .with_hint("Check the service, or raise EACP_TIMEOUT_MS (EACP_EXPORT_TIMEOUT_MS for files)")
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

pub fn of_transport(error: &reqwest::Error, connection: &Connection) -> Error {
    let cause = root_cause(error);
    let host = connection.address.host_and_port();
    let next_step = if cause.contains("CaUsedAsEndEntity") {
        "The server presents a certificate that is marked as a CA. Issue it one with CA:FALSE"
    } else if cause.contains("UnknownIssuer") || cause.contains("BadSignature") {
        "Set ca_file to the certificate of the authority that signed the server's"
    } else if cause.contains("CertificateRequired") {
        "The server wants a client certificate: set client_cert"
    } else if cause.contains("InvalidContentType") {
        "The server does not speak TLS there. Check the port, or whether the address should start with http://"
    } else if cause.contains("certificate") {
        "Check the server's certificate, and this machine's clock"
    } else if connection.proxy.is_some() {
        "Check the proxy, the address and that the service is running"
    } else {
        "Check the address and that the service is running"
    };
    if error.is_connect() || error.is_builder() {
        Error::new(
            ErrorKind::NotConnected,
            format!("cannot connect to {host}: {cause}"),
        )
        .with_hint(next_step)
    } else {
        Error::new(
            ErrorKind::Interrupted,
            format!("the connection to {host} was cut: {cause}"),
        )
        .with_hint(next_step)
    }
}

pub fn of_reply(
    status: StatusCode,
    headers: &HeaderMap,
    body: Value,
    sent_id: &str,
    http: &Http,
) -> Error {
    let field = |name: &str| {
        body.get(name)
            .filter(|value| !value.is_null() && !value.is_array())
            .map(json::plain)
    };
    let (dialect, service) = (&http.connection.dialect, http.connection.service);
    let code = dialect.errors.problem_code.text(&body);
    let denial = denial(status.as_u16(), code.as_deref(), dialect);
    let retry_after = headers
        .get(RETRY_AFTER)
        .and_then(|value| retry_after(value.to_str().ok()?));

    let (what, next_step) = match (denial, status.as_u16()) {
        (Some(Denial::Token), _) => ("refused the token", http.token.how_to_renew()),
        (Some(Denial::Permission), _) => (
            "does not allow this token to do that",
            "Ask its owner for a token with that right".to_owned(),
        ),
        (_, 300..400) => (
            "redirects elsewhere",
            "No redirect is followed: put the final address in url".into(),
        ),
        (_, 404) => ("has no such thing", "Check the id, or refresh".to_owned()),
        (_, 409 | 412) => (
            "refused",
            "Look at the present state before trying again".to_owned(),
        ),
        (_, 429) => (
            "is asking for fewer requests",
            retry_after.map_or("Wait, then try again".to_owned(), |wait| {
                format!("Try again in {} s", wait.as_secs())
            }),
        ),
        (_, 400..500) => ("refused", "Mend what it names and try again".to_owned()),
        _ => (
            "failed",
            "Try again; if it lasts, look for this request id in its log".to_owned(),
        ),
    };
    let mut details: Vec<String> = dialect
        .errors
        .problem_detail
        .iter()
        .find_map(|at| Some(body.pointer(at)?.as_str()?.to_owned()))
        .into_iter()
        .collect();
    details.extend(
        field_errors(&body, dialect)
            .iter()
            .map(|(names, text)| format!("{}: {text}", names.join("."))),
    );
    let label = code
        .as_deref()
        .filter(|code| *code != status.as_str())
        .or(status.canonical_reason())
        .unwrap_or_default();
    let mut message = format!(
        "{service} {what} ({} {})",
        status.as_u16(),
        text::clip(label, 80)
    );
    if !details.is_empty() {
        message += &format!(
            ": {}",
            text::clip(details.join("; ").trim_end_matches('.'), 600)
        );
    }
    message += &format!(
        " [request {}]",
        text::clip(field("request_id").as_deref().unwrap_or(sent_id), 80)
    );
    let location = headers
        .get(LOCATION)
        .and_then(|value| value.to_str().ok())
        .map(str::to_owned);
    let problem = HttpProblem {
        status: status.as_u16(),
        code,
        denial,
        retry_after,
        location,
        body,
    };
    Error::new(ErrorKind::Http(Box::new(problem)), message).with_hint(next_step)
}

pub fn blot_out(value: &mut Value, secret: &str) {
    match value {
        Value::String(text) if !secret.is_empty() => {
            // A message may quote it as JSON or as Python would.
            let doubled = secret.replace('\\', r"\\").replace('\n', r"\n");
            for spelling in [
                doubled.replace('"', "\\\""),
                doubled.replace('\'', r"\'"),
                doubled,
                secret.to_owned(),
            ] {
                *text = text.replace(&spelling, "[secret]");
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| blot_out(item, secret)),
        // The code decides what happens next, and a short secret could be part of it.
        Value::Object(map) => map
            .iter_mut()
            .filter(|(key, _)| *key != "code")
            .for_each(|(_, item)| blot_out(item, secret)),
        _ => {}
    }
}

/// The fields that a validation error names, each as the names along its path.
pub fn field_errors(body: &Value, dialect: &Dialect) -> Vec<(Vec<String>, String)> {
    let entries = dialect
        .errors
        .list
        .find(body)
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let read = |entry| {
        let names = match dialect.errors.path.find(entry) {
            Some(Value::Array(names)) => names.iter().map(json::plain).collect(),
            Some(Value::String(pointer)) => json::pointer_names(pointer),
            _ => Vec::new(),
        };
        Some((names, dialect.errors.text.text(entry)?))
    };
    entries.filter_map(read).collect()
}

fn denial(status: u16, code: Option<&str>, dialect: &Dialect) -> Option<Denial> {
    match (status, code) {
        (401, _) => Some(Denial::Token),
        (403, _) => Some(Denial::Permission),
        (502, Some(code)) if dialect.errors.token_refused_codes.any_inside(code) => {
            Some(Denial::Token)
        }
        (502, Some(code)) if dialect.errors.permission_refused_codes.any_inside(code) => {
            Some(Denial::Permission)
        }
        _ => None,
    }
}

/// Seconds or a date, and at most an hour.
fn retry_after(header: &str) -> Option<Duration> {
    let seconds = header.trim().parse::<i64>().ok().or_else(|| {
        let until = DateTimeParser::new().parse_timestamp(header).ok()?;
        Some(until.as_second() - Timestamp::now().as_second())
    })?;
    Some(Duration::from_secs(seconds.clamp(0, 3600).unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_platforms_502_is_told_apart_by_its_code() {
        let of = |code| denial(502, Some(code), &Dialect::standard());
        assert_eq!(of("AGENT_AUTHENTICATION_FAILED"), Some(Denial::Token));
        assert_eq!(of("agent_authorization_failed"), Some(Denial::Permission));
        assert_eq!(of("BAD_GATEWAY"), None);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        assert_eq!(retry_after(" 7"), Some(Duration::from_secs(7)));
        assert_eq!(
            retry_after("Wed, 21 Oct 2015 07:28:00 GMT"),
            Some(Duration::ZERO)
        );
        assert_eq!(
            retry_after("Fri, 01 Jan 2100 00:00:00 GMT"),
            Some(Duration::from_secs(3600))
        );
        assert_eq!(retry_after("soon"), None);
    }
}
