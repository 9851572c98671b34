//! The description of one HTTP request.

use std::{
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use bytes::Bytes;
use reqwest::Method;
use secrecy::SecretString;
use serde_json::Value;
use url::Url;

pub const JSON_MEDIA_TYPE: &str = "application/json";

/// A request to a service. `Http` adds the service's address and the token.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub method: Method,
    /// The path below the service's address, already encoded by `address::path`.
    pub path: String,
    pub query: Vec<(String, String)>,
    /// A full URL that the service gave, to use instead of `path` and `query`. The token is sent
    /// to this URL only if it has the service's origin.
    pub url: Option<Url>,
    /// A counter that is set to the number of body bytes sent so far, for showing progress.
    pub bytes_sent: Option<Arc<AtomicUsize>>,
    /// The only token to send the request with. No other is tried if it is refused.
    pub token: Option<SecretString>,
    pub headers: Vec<(String, String)>,
    /// A media type to list before JSON in the `Accept` header.
    pub accept: Option<&'static str>,
    pub body: Option<Body>,
    /// The secrets in the body. They are redacted from an error reply that quotes them.
    pub secrets: Vec<String>,
    /// Whether an error reply that is not JSON is kept, as a string.
    pub keeps_error_text: bool,
    /// How long to wait for the reply, instead of the default timeout.
    pub timeout: Option<Duration>,
    /// The size in bytes of the largest reply to accept, instead of the default limit.
    pub size_limit: Option<u64>,
    /// Whether a download fails if the reply is HTML. An export sets this, because a web page that
    /// arrives instead of an export is a sign-in page.
    pub refuses_html: bool,
}

impl Call {
    pub fn get(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }

    pub fn post(path: impl Into<String>, body: &Value) -> Self {
        Self {
            method: Method::POST,
            body: Some(Body::json(body)),
            ..Self::get(path)
        }
    }

    /// Adds a query parameter.
    pub fn param(mut self, name: &str, value: impl ToString) -> Self {
        self.query.push((name.to_owned(), value.to_string()));
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// The body of a request.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub content_type: String,
    pub bytes: Bytes,
}

impl Body {
    pub fn json(value: &Value) -> Self {
        Self {
            content_type: JSON_MEDIA_TYPE.to_owned(),
            bytes: value.to_string().into(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.content_type == JSON_MEDIA_TYPE
    }
}
