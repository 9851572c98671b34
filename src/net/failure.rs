//! Turns a failed request into an error that says what went wrong and what to do next.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::{
    StatusCode,
    header::{HeaderMap, HeaderName, LOCATION, RETRY_AFTER},
};
use serde_json::Value;

use super::{Call, FieldError, Http, field_errors};
use crate::{
    config::{Connection, Dialect},
    error::{Denial, Error, ErrorKind, HttpProblem},
    json, text,
};

/// The most screen cells that an error code or a request id may take in a message.
const MAX_LABEL_WIDTH: usize = 80;
/// The most screen cells that one of the service's complaints may take in a message.
const MAX_DETAIL_WIDTH: usize = 600;
const MAX_DETAILS: usize = 40;
const MAX_RETRY_AFTER_SECONDS: i64 = 3600;

pub fn timed_out(time_limit: Duration) -> Error {
    let message = format!("no answer within {} s", time_limit.as_secs_f32());

    Error::new(ErrorKind::Interrupted, message)
        .with_hint("Check the service, or raise EACP_TIMEOUT_MS (EACP_EXPORT_TIMEOUT_MS for files)")
}

pub fn not_json(call: &Call, cause: &serde_json::Error) -> Error {
    Error::failed(format!("the reply to {} is not JSON ({cause})", call.path))
        .with_hint("Check that the address is the service's API, and not a web or sign-in page")
}

/// The message of the innermost error in a chain of errors.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => error.to_string(),
    }
}

/// The error for a request that got no reply.
pub fn from_transport(error: &reqwest::Error, connection: &Connection) -> Error {
    let cause = root_cause(error);
    let host = connection.address.host_and_port();

    let was_never_sent = error.is_connect() || error.is_builder();
    let failure = if was_never_sent {
        let message = format!("cannot connect to {host}: {cause}");
        Error::new(ErrorKind::NotConnected, message)
    } else {
        let message = format!("the connection to {host} was cut: {cause}");
        Error::new(ErrorKind::Interrupted, message)
    };

    failure.with_hint(transport_hint(&cause, connection))
}

/// Chooses advice by the names that the TLS library gives to its errors.
fn transport_hint(cause: &str, connection: &Connection) -> &'static str {
    if cause.contains("CaUsedAsEndEntity") {
        "The server presents a certificate that is marked as a CA. Issue it one with CA:FALSE"
    } else if cause.contains("UnknownIssuer") || cause.contains("BadSignature") {
        "Set ca_file to the certificate of the authority that signed the server's certificate"
    } else if cause.contains("CertificateRequired") {
        "The server wants a client certificate: set client_cert"
    } else if cause.contains("InvalidContentType") {
        "The server does not speak TLS there. Check the port, or whether the address should \
         start with http://"
    } else if cause.contains("certificate") {
        "Check the server's certificate, and this machine's clock"
    } else if connection.proxy.is_some() {
        "Check the proxy, the address and that the service is running"
    } else {
        "Check the address and that the service is running"
    }
}

/// A reply whose status is not a success.
pub struct ErrorReply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// The body with its secrets redacted, or null if the body is not JSON.
    pub body: Value,
}

impl ErrorReply {
    fn header(&self, name: HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn into_problem(self, dialect: &Dialect) -> HttpProblem {
        let status = self.status.as_u16();
        let code = dialect.errors.problem_code.text(&self.body);

        HttpProblem {
            status,
            denial: classify_denial(status, code.as_deref(), dialect),
            code,
            retry_after: self.header(RETRY_AFTER).and_then(parse_retry_after),
            location: self.header(LOCATION).map(str::to_owned),
            body: self.body,
            ..HttpProblem::default()
        }
    }
}

/// The error for a request that the service answered with an error reply.
///
/// The message reads `SERVICE SUMMARY (STATUS LABEL): DETAILS [request ID]`.
pub fn from_reply(reply: ErrorReply, sent_request_id: &str, http: &Http) -> Error {
    let service = http.connection.service_label;
    let dialect = &http.connection.dialect;
    let status = reply.status;
    let problem = reply.into_problem(dialect);

    let Explanation { summary, hint } = explain(&problem, http);
    let label = match &problem.code {
        Some(code) if code != status.as_str() => code.as_str(),
        _ => status.canonical_reason().unwrap_or_default(),
    };
    let label = text::clip(label, MAX_LABEL_WIDTH);
    let mut message = format!("{service} {summary} ({} {label})", problem.status);

    let details = details(&complaints(&problem.body, dialect));
    if !details.is_empty() {
        message += ": ";
        message += &details;
    }

    let request_id = match &problem.body["request_id"] {
        Value::Null | Value::Array(_) => sent_request_id.to_owned(),
        id => json::plain_text(id),
    };
    message += &format!(" [request {}]", text::clip(&request_id, MAX_LABEL_WIDTH));

    Error::new(ErrorKind::Http(Box::new(problem)), message).with_hint(hint)
}

/// The console's own words about an error reply.
struct Explanation {
    /// What the service did. In the message, these words follow the service's name.
    summary: &'static str,
    /// What the operator should do.
    hint: String,
}

impl Explanation {
    fn new(summary: &'static str, hint: impl Into<String>) -> Self {
        Self {
            summary,
            hint: hint.into(),
        }
    }
}

fn explain(problem: &HttpProblem, http: &Http) -> Explanation {
    match (problem.denial, problem.status) {
        (Some(Denial::Token), _) => {
            Explanation::new("refused the token", http.token.how_to_renew())
        }
        (Some(Denial::Permission), _) => Explanation::new(
            "does not allow this token to do that",
            "Ask the service's owner for a token with that permission",
        ),
        (None, 300..400) => Explanation::new(
            "redirects elsewhere",
            "No redirect is followed: put the final address in url",
        ),
        (None, 404) => Explanation::new("has no such thing", "Check the id, or refresh"),
        (None, 409 | 412) => {
            Explanation::new("refused", "Look at the current state before trying again")
        }
        (None, 429) => {
            let hint = match problem.retry_after {
                Some(wait) => format!("Try again in {} s", wait.as_secs()),
                None => "Wait, then try again".to_owned(),
            };
            Explanation::new("is asking for fewer requests", hint)
        }
        (None, 400..500) => Explanation::new("refused", "Correct the input and try again"),
        _ => Explanation::new(
            "failed",
            "Try again. If it keeps failing, look for this request id in the service's log",
        ),
    }
}

/// The service's own explanation: its general message, then what it says about each field.
pub fn complaints(body: &Value, dialect: &Dialect) -> Vec<FieldError> {
    let mut pointers = dialect.errors.problem_detail.iter();
    let general_message = pointers.find_map(|pointer| json::lookup(body, pointer)?.as_str());

    let mut complaints = field_errors(body, dialect);
    let Some(message) = general_message else {
        return complaints;
    };

    let is_listed = complaints
        .iter()
        .any(|complaint| complaint.message == message);
    if !is_listed {
        let general = FieldError {
            path: Vec::new(),
            message: message.to_owned(),
        };
        complaints.insert(0, general);
    }
    complaints
}

/// The complaints on one line. Each is clipped by itself, so that a long one hides no other.
fn details(complaints: &[FieldError]) -> String {
    let mut details = Vec::new();

    for complaint in complaints.iter().take(MAX_DETAILS) {
        let detail = complaint.to_string();
        details.push(text::clip(detail.trim_end_matches('.'), MAX_DETAIL_WIDTH).into_owned());
    }
    if complaints.len() > MAX_DETAILS {
        details.push(format!("and {} more", complaints.len() - MAX_DETAILS));
    }

    details.join("; ")
}

/// Whether a reply refuses the token or its permissions.
///
/// The platform in front of an agent turns the agent's 401 and 403 into a 502. Only the error code
/// then tells which it was.
fn classify_denial(status: u16, code: Option<&str>, dialect: &Dialect) -> Option<Denial> {
    let token_codes = &dialect.errors.token_refused_codes;
    let permission_codes = &dialect.errors.permission_refused_codes;

    match (status, code) {
        (401, _) => Some(Denial::Token),
        (403, _) => Some(Denial::Permission),
        (502, Some(code)) if token_codes.any_occurs_in(code) => Some(Denial::Token),
        (502, Some(code)) if permission_codes.any_occurs_in(code) => Some(Denial::Permission),
        _ => None,
    }
}

/// Parses a `Retry-After` header, which holds seconds or a date. The wait is at most an hour.
fn parse_retry_after(header: &str) -> Option<Duration> {
    let seconds: i64 = match header.trim().parse() {
        Ok(seconds) => seconds,
        Err(_) => {
            let date = DateTimeParser::new().parse_timestamp(header).ok()?;
            date.as_second() - Timestamp::now().as_second()
        }
    };

    let seconds = seconds.clamp(0, MAX_RETRY_AFTER_SECONDS);
    Some(Duration::from_secs(seconds.unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_of_a_502_tells_whether_access_was_denied() {
        let denial = |code| classify_denial(502, Some(code), &Dialect::standard());

        assert_eq!(denial("AGENT_AUTHENTICATION_FAILED"), Some(Denial::Token));
        assert_eq!(
            denial("agent_authorization_failed"),
            Some(Denial::Permission)
        );
        assert_eq!(denial("BAD_GATEWAY"), None);
    }

    #[test]
    fn retry_after_may_be_seconds() {
        assert_eq!(parse_retry_after(" 7"), Some(Duration::from_secs(7)));
    }

    #[test]
    fn a_retry_after_date_in_the_past_means_no_wait() {
        let wait = parse_retry_after("Wed, 21 Oct 2015 07:28:00 GMT");

        assert_eq!(wait, Some(Duration::ZERO));
    }

    #[test]
    fn a_distant_retry_after_date_means_an_hour() {
        let wait = parse_retry_after("Fri, 01 Jan 2100 00:00:00 GMT");

        assert_eq!(wait, Some(Duration::from_secs(3600)));
    }

    #[test]
    fn an_unreadable_retry_after_is_ignored() {
        assert_eq!(parse_retry_after("soon"), None);
    }
}
