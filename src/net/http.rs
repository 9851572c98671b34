//! Sends one connection's requests.
//!
//! It follows no redirect, and it never repeats a request that the service may have acted on.

use std::{
    collections::HashSet,
    io,
    path::Path,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use reqwest::{
    Client, RequestBuilder, Response,
    header::{self, HeaderMap},
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::{sync::OnceCell, time::timeout};
use uuid::Uuid;

use super::{
    Body, Call, Throttle,
    call::JSON_MEDIA_TYPE,
    client, download,
    failure::{self, ErrorReply},
    redact::{MIN_REDACTED_TOKEN_BYTES, PLACEHOLDER, redact},
};
use crate::{
    config::{Connection, Limits, token::Token, vault::Vault},
    error::{Error, ErrorKind, Result},
    json,
};

const MAX_REPLY_BYTES: u64 = 16 * 1024 * 1024;
const MAX_ERROR_REPLY_BYTES: u64 = 256 * 1024;
const UPLOAD_CHUNK_BYTES: usize = 64 * 1024;
/// A shorter secret is not redacted from later replies, as it would be found inside ordinary words.
const MIN_REMEMBERED_SECRET_BYTES: usize = 6;

/// The HTTP client of one connection, with that connection's token.
pub struct Http {
    pub connection: Connection,
    pub limits: Limits,
    pub token: Token,
    /// Shared by everything that reads a long history from this connection.
    pub throttle: Throttle,
    /// Built at first use, so that reading the system's certificates does not delay start-up.
    client: OnceCell<Client>,
    /// The secrets that this process has sent. A later reply may quote them.
    sent_secrets: Mutex<HashSet<String>>,
}

impl Http {
    pub fn new(connection: Connection, limits: Limits, state_dir: &Path) -> Self {
        let vault = Vault::new(state_dir, &connection);
        let token = Token::new(&connection.name, connection.token.clone(), vault)
            .optional_if(connection.is_token_optional);

        Self {
            connection,
            limits,
            token,
            throttle: Throttle::default(),
            client: OnceCell::new(),
            sent_secrets: Mutex::default(),
        }
    }

    /// Sends the request, and parses the body of a successful reply as JSON.
    pub async fn json(&self, call: &Call) -> Result<Value> {
        let body = self.fetch(call).await?;
        json::parse(&body).map_err(|cause| failure::not_json(call, &cause))
    }

    /// Like `json`, for a record. A number that would be rounded becomes a string of its digits.
    pub async fn json_keeping_digits(&self, call: &Call) -> Result<Value> {
        let body = self.fetch(call).await?;
        json::parse_keeping_digits(&body).map_err(|cause| failure::not_json(call, &cause))
    }

    /// Sends the request, and returns the body of a successful reply.
    pub async fn fetch(&self, call: &Call) -> Result<Bytes> {
        let (_headers, body) = self.fetch_with_headers(call).await?;
        Ok(body)
    }

    pub async fn fetch_with_headers(&self, call: &Call) -> Result<(HeaderMap, Bytes)> {
        let started = Instant::now();
        let response = self.open(call).await?;
        let headers = response.headers().clone();

        let time_left = self.timeout_of(call).saturating_sub(started.elapsed());
        let body = self.read_body(response, call, time_left).await?;
        Ok((headers, body))
    }

    /// Reads the body of a reply that `open` returned.
    pub async fn read_body(
        &self,
        response: Response,
        call: &Call,
        time_left: Duration,
    ) -> Result<Bytes> {
        let max_bytes = call.size_limit.unwrap_or(MAX_REPLY_BYTES);

        let body = timeout(time_left, read_limited(response, max_bytes))
            .await
            .unwrap_or_else(|_| Err(failure::timed_out(self.timeout_of(call))))?;

        json::check_size(&body).map_err(|reason| {
            let message = format!("the reply was refused: {reason}");
            Error::new(ErrorKind::TooLarge, message)
        })?;
        Ok(body)
    }

    /// Sends the request, and returns a successful reply whose body has not been read yet.
    ///
    /// If the token is refused and its source has a newer one, the request is sent once more.
    pub async fn open(&self, call: &Call) -> Result<Response> {
        if let Some(token) = &call.token {
            return self.open_with_token(call, token).await;
        }

        let token = match self.token.get().await {
            Ok(token) => token,
            // The error may be a cached one, and the source may have a token by now.
            Err(error) => self.token.find_replacement(None).await.ok_or(error)?,
        };
        let result = self.open_with_token(call, &token).await;

        // The service did not act on a request whose token it refused, so repeating it is safe.
        if result.as_ref().is_err_and(Error::is_token_refusal)
            && let Some(new_token) = self.token.find_replacement(Some(&token)).await
        {
            return self.open_with_token(call, &new_token).await;
        }
        result
    }

    /// Like `open`, but sends the request exactly once, with the given token.
    pub async fn open_with_token(&self, call: &Call, token: &SecretString) -> Result<Response> {
        let client = self
            .client
            .get_or_try_init(|| async { client::build(&self.connection, self.limits) })
            .await?;
        self.remember_secrets(call);

        let request_id = Uuid::new_v4().to_string();
        let request = self.build_request(client, call, token, &request_id);
        let exchange = async {
            let response = request
                .send()
                .await
                .map_err(|cause| failure::from_transport(&cause, &self.connection))?;
            if response.status().is_success() {
                return Ok(response);
            }

            let reply = read_error_reply(response, call, token).await;
            Err(failure::from_reply(reply, &request_id, self))
        };

        let time_limit = self.timeout_of(call);
        let started = Instant::now();
        let result = timeout(time_limit, exchange)
            .await
            .unwrap_or_else(|_| Err(failure::timed_out(time_limit)));

        self.log(call, &request_id, &result, started.elapsed());
        result
    }

    /// Redacts the token from a service's text. Some services echo the headers that they are sent.
    ///
    /// An error reply does not need this, because it is redacted when it is read.
    pub fn without_token(&self, text: String) -> String {
        match self.token.cached() {
            Some(token) if is_long_enough_to_redact(&token) => {
                text.replace(token.expose_secret(), PLACEHOLDER)
            }
            _ => text,
        }
    }

    /// Redacts from a reply the secrets that earlier requests have sent.
    pub fn without_sent_secrets(&self, mut reply: Value) -> Value {
        for secret in self.lock_sent_secrets().iter() {
            redact(&mut reply, secret);
        }
        reply
    }

    fn remember_secrets(&self, call: &Call) {
        for secret in &call.secrets {
            if secret.len() >= MIN_REMEMBERED_SECRET_BYTES {
                self.lock_sent_secrets().insert(secret.clone());
            }
        }
    }

    fn lock_sent_secrets(&self) -> MutexGuard<'_, HashSet<String>> {
        self.sent_secrets
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn timeout_of(&self, call: &Call) -> Duration {
        call.timeout.unwrap_or(self.limits.call_timeout)
    }

    fn build_request(
        &self,
        client: &Client,
        call: &Call,
        token: &SecretString,
        request_id: &str,
    ) -> RequestBuilder {
        let address = &self.connection.address;
        let url = match &call.url {
            Some(url) => url.clone(),
            None => address.join(&call.path, &call.query),
        };
        let accept = match call.accept {
            Some(media_type) => format!("{media_type}, {JSON_MEDIA_TYPE}"),
            None => JSON_MEDIA_TYPE.to_owned(),
        };
        let token = token.expose_secret();
        let sends_token = address.has_origin_of(&url) && !token.is_empty();

        let mut request = client
            .request(call.method.clone(), url)
            .header("X-Request-ID", request_id)
            // A proxy that compresses a stream holds its events back, so no encoding is asked for.
            .header(header::ACCEPT_ENCODING, download::NO_ENCODING)
            .header(header::ACCEPT, accept);
        if sends_token {
            request = match &self.connection.token_header {
                Some(name) => request.header(name, token),
                None => request.bearer_auth(token),
            };
        }
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        if let Some(body) = &call.body {
            request = with_body(request, body, call.bytes_sent.clone());
        }
        request
    }

    /// Logs a request. The query and the text of an error reply may quote data, and are left out.
    fn log(&self, call: &Call, request_id: &str, result: &Result<Response>, elapsed: Duration) {
        let outcome = match result {
            Ok(response) => response.status().as_u16().to_string(),
            Err(error) => match error.status() {
                Some(status) => status.to_string(),
                None => error.message.clone(),
            },
        };

        tracing::info!(
            to = self.connection.name,
            path = call.path,
            outcome,
            ms = elapsed.as_millis(),
            request_id,
            "{}",
            call.method
        );
    }
}

fn is_long_enough_to_redact(token: &SecretString) -> bool {
    token.expose_secret().len() >= MIN_REDACTED_TOKEN_BYTES
}

fn with_body(
    request: RequestBuilder,
    body: &Body,
    bytes_sent: Option<Arc<AtomicUsize>>,
) -> RequestBuilder {
    let request = request.header(header::CONTENT_TYPE, &body.content_type);

    match bytes_sent {
        Some(counter) => request
            .header(header::CONTENT_LENGTH, body.bytes.len())
            .body(counting_body(body.bytes.clone(), counter)),
        None => request.body(body.bytes.clone()),
    }
}

/// A body that is sent in chunks, and that updates `bytes_sent` before each chunk.
fn counting_body(bytes: Bytes, bytes_sent: Arc<AtomicUsize>) -> reqwest::Body {
    let chunk_starts = (0..bytes.len()).step_by(UPLOAD_CHUNK_BYTES);
    let chunks = chunk_starts.map(move |start| {
        bytes_sent.store(start, Ordering::Relaxed);
        let end = bytes.len().min(start + UPLOAD_CHUNK_BYTES);
        io::Result::Ok(bytes.slice(start..end))
    });

    reqwest::Body::wrap_stream(futures_util::stream::iter(chunks))
}

/// Reads a reply whose status is not a success.
///
/// The token and the request's secrets are redacted, because errors are shown and stored, and some
/// services quote what they refused.
async fn read_error_reply(response: Response, call: &Call, token: &SecretString) -> ErrorReply {
    let status = response.status();
    let headers = response.headers().clone();
    let bytes = read_limited(response, MAX_ERROR_REPLY_BYTES)
        .await
        .unwrap_or_default();

    let mut body = json::parse(&bytes).unwrap_or(Value::Null);
    if body.is_null() && call.keeps_error_text {
        body = String::from_utf8_lossy(&bytes).into();
    }
    for secret in &call.secrets {
        redact(&mut body, secret);
    }
    if is_long_enough_to_redact(token) {
        redact(&mut body, token.expose_secret());
    }

    ErrorReply {
        status,
        headers,
        body,
    }
}

/// Reads a reply's body into memory, and fails if it is larger than `max_bytes`.
async fn read_limited(response: Response, max_bytes: u64) -> Result<Bytes> {
    let ignore_progress = |_line: String| {};
    let mut body = Vec::new();

    download::receive(response, max_bytes, &mut body, &ignore_progress).await?;
    Ok(body.into())
}
