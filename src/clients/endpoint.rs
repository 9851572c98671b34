//! What the outbox needs from a service that takes writes, and the HTTP exchange that the clients
//! share.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use reqwest::Response;
use serde_json::Value;
use tokio::time::timeout;

use crate::{
    error::{Error, ErrorContext, ErrorKind, Result},
    json,
    model::write::StoredWrite,
    net::{Call, Http, Progress},
    text,
};

/// The header by which a service recognises a repeat of a write.
pub const IDEMPOTENCY_KEY: &str = "Idempotency-Key";

/// How often the progress of an upload is reported.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// A service to which the outbox sends writes: an agent, or the hall.
#[async_trait]
pub trait WriteEndpoint: Send + Sync {
    fn http(&self) -> &Http;

    /// Whether the write was encoded by this kind of client. The config may have changed the
    /// agent's kind since the write was stored.
    fn recognises(&self, write: &StoredWrite) -> bool;

    /// Fails unless the connection still reaches the instance or the account that the write was
    /// made for.
    async fn confirm_identity(&self, write: &StoredWrite) -> Result<()>;

    /// Whether two writes with one target and one action ask for the same change. Their reasons,
    /// actors, versions and encodings do not count. Where that cannot be told, they are the same.
    fn is_same_change(&self, earlier: &StoredWrite, later: &StoredWrite) -> bool;

    /// Makes one attempt. `key` is the same for every attempt at one write.
    async fn send(&self, write: &StoredWrite, key: &str, progress: Progress<'_>) -> Attempt;

    /// Looks at the write's target, after an attempt that may have landed.
    async fn read_back(&self, write: &StoredWrite, key: &str) -> Result<ReadBack>;

    /// When the write may be sent again after an attempt that may have landed.
    fn resend_policy(&self, write: &StoredWrite) -> Resend;

    /// The id of whatever the write created, if the console needs it later.
    fn receipt(&self, _write: &StoredWrite, _reply: &Value) -> Option<String> {
        None
    }

    /// Whether only one console at a time may write to a target.
    fn needs_exclusive_target(&self) -> bool {
        false
    }

    /// Removes whatever an attempt left on the service, once the write has been given up.
    async fn clean_up(&self, _write: &StoredWrite, _key: &str) {}
}

/// The result of one attempt to send a write.
#[derive(Debug, PartialEq)]
pub enum Attempt {
    /// The service accepted the write. The reply is null if it was empty.
    Done(Value),
    /// The write did not reach the service.
    NotSent(Error),
    /// The service refused the request, and did not act on it.
    Refused(Error),
    /// The target is no longer as the operator read it.
    Conflict(Error),
    /// The service asked for fewer requests, and did not act on this one.
    Throttled(Error),
    /// The service may or may not have acted.
    MayHaveLanded(Error),
    /// The service has already accepted a different request with this key.
    KeyInUse(Error),
}

/// What reading a write's target shows about an attempt whose outcome is unknown.
#[derive(Debug, PartialEq)]
pub enum ReadBack {
    /// The write has landed. The value is used in place of the reply that was lost.
    Landed(Value),
    /// The target is still as it was when the write was made.
    Untouched,
    /// The target has changed, or cannot be read, and nothing shows whether this write was the
    /// cause.
    Inconclusive,
}

/// When a write that may have landed can be sent again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resend {
    /// The service ignores a repeat of a request with the same key.
    SameKeyIsSafe,
    /// The service ignores keys, so the write is sent again only after a read-back has found its
    /// target untouched.
    OnlyIfUntouched,
}

impl Attempt {
    /// Judges the reply to the write itself by the rules of HTTP.
    pub fn from_reply(reply: Result<Value>) -> Self {
        let error = match reply {
            Ok(reply) => return Self::Done(reply),
            Err(error) => error,
        };

        match error.status() {
            // A server, or a proxy before it, may answer a write that is done with any redirect.
            Some(300..400) => Self::MayHaveLanded(error),
            // A gateway may report a refused token as a 502.
            Some(_) if error.needs_token() => Self::Refused(error),
            Some(429) => Self::Throttled(error),
            Some(500..) => Self::MayHaveLanded(error),
            Some(_) => Self::Refused(error),
            None if error.kind == ErrorKind::Interrupted => Self::MayHaveLanded(error),
            None => Self::NotSent(error),
        }
    }

    /// Judges the failure of a check that comes before the write. The write itself was not sent.
    pub fn from_failed_check(error: Error) -> Self {
        if error.is_conflict() {
            Self::Conflict(error)
        } else if error.kind == ErrorKind::Failed || error.needs_token() {
            Self::Refused(error)
        } else if error.status() == Some(429) {
            Self::Throttled(error)
        } else {
            Self::NotSent(error)
        }
    }

    /// For a service that honours `Idempotency-Key`: recognises its complaint that a key has been
    /// used differently.
    pub fn detect_reused_key(self) -> Self {
        let is_about_key = |error: &Error| {
            let code = error.problem().and_then(|problem| problem.code.as_deref());
            code.is_some_and(|code| code.eq_ignore_ascii_case("idempotency_conflict"))
        };

        match self {
            Self::Refused(error) if is_about_key(&error) => Self::KeyInUse(error),
            other => other,
        }
    }
}

/// Fails unless the two identities are the same. `noun` says what they are, such as "instance".
pub fn require_identity(noun: &str, expected: &str, found: &str) -> Result<()> {
    if expected == found {
        return Ok(());
    }

    let message = format!(
        "this write was made for {noun} \"{expected}\", and the connection now reaches \"{found}\""
    );
    Err(Error::failed(message))
}

/// The request that sends a write's stored bytes. A file gets the longer timeout, and its bytes are
/// counted.
pub fn call_for(write: &StoredWrite, http: &Http) -> Result<Call> {
    let mut call = Call {
        method: write.method.parse().context("the stored method")?,
        body: write.body.clone(),
        secrets: write.secrets.clone(),
        ..Call::get(&write.path)
    };

    let is_file = write.body.as_ref().is_some_and(|body| !body.is_json());
    if is_file {
        call.timeout = Some(http.limits.transfer_timeout);
        call.bytes_sent = Some(Arc::new(AtomicUsize::new(0)));
    }
    Ok(call)
}

/// Waits for the response to `call`, reporting the progress of an upload meanwhile, and reads its
/// body.
pub async fn wait_for_reply(
    call: &Call,
    response: impl Future<Output = Result<Response>>,
    http: &Http,
    progress: Progress<'_>,
) -> Result<Value> {
    let mut response = pin!(response);
    let response = loop {
        if let Ok(response) = timeout(PROGRESS_INTERVAL, &mut response).await {
            break response?;
        }

        if let (Some(sent), Some(body)) = (&call.bytes_sent, &call.body) {
            let sent_bytes = sent.load(Ordering::Relaxed) as u64;
            let total_bytes = body.bytes.len() as u64;
            let bar = text::progress(sent_bytes, Some(total_bytes));
            progress(format!("Uploading {bar}"));
        }
    };

    // The status has settled the outcome. A body that is cut or unreadable does not undo a success.
    let body = http
        .read_body(response, call, http.limits.call_timeout)
        .await
        .unwrap_or_default();

    let is_web_page = body.trim_ascii_start().starts_with(b"<");
    if is_web_page {
        let message = "a web page answered in the service's place, perhaps a proxy's sign-in page";
        return Err(Error::new(ErrorKind::Interrupted, message));
    }

    Ok(json::parse(&body).unwrap_or_default())
}
