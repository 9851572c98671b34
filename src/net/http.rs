//! One connection's HTTP client. It follows no redirect and repeats no request that may have been acted on.

use std::{
    collections::HashSet,
    path::Path,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use reqwest::{
    Certificate, Client, Identity, Method, Proxy, Response,
    header::{self, HeaderMap},
    redirect,
};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::{sync::OnceCell, time::timeout};
use uuid::Uuid;

use super::{download, failure};
use crate::{
    config::{Connection, Limits, token::Token, vault::Vault},
    error::{Denial, Error, Result},
    files,
};

const REPLY_LIMIT: u64 = 16 << 20;
/// Anything shorter would be found inside ordinary words.
const SHORTEST_TOKEN: usize = 8;
const ERROR_REPLY_LIMIT: u64 = 256 << 10;

pub struct Http {
    pub connection: Connection,
    pub limits: Limits,
    pub token: Token,
    /// Built at first use: reading the system's certificates must not delay the first frame.
    client: OnceCell<Client>,
    /// Those that this process has sent, which a later reply may quote.
    sent_secrets: Mutex<HashSet<String>>,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub method: Method,
    /// Already encoded, by `address::path`.
    pub path: String,
    pub query: Vec<(String, String)>,
    /// An address that the service gave, in place of the path. The token goes to it only if it is on the same origin.
    pub url: Option<url::Url>,
    /// Counts the bytes of the body as they leave.
    pub sent: Option<Arc<AtomicUsize>>,
    pub headers: Vec<(String, String)>,
    /// Listed in `Accept` before JSON.
    pub accept: Option<&'static str>,
    pub body: Option<Body>,
    /// Secrets in the body, which an error reply must not bring back.
    pub secrets: Vec<String>,
    /// The wait for the reply's head, when it is not the usual one.
    pub timeout: Option<Duration>,
    /// For the reply, when it is not the usual one.
    pub size_limit: Option<u64>,
    /// For an export: a web page in its place is a sign-in page.
    pub refuses_pages: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub content_type: String,
    pub bytes: Bytes,
}

impl Body {
    pub fn json(value: &Value) -> Self {
        Self {
            content_type: "application/json".to_owned(),
            bytes: value.to_string().into(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.content_type == "application/json"
    }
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

    pub fn param(mut self, name: &str, value: impl ToString) -> Self {
        self.query.push((name.to_owned(), value.to_string()));
        self
    }
}

impl Http {
    pub fn new(connection: Connection, limits: Limits, state_dir: &Path) -> Self {
        let token = Token::new(
            &connection.name,
            connection.token.clone(),
            Vault::new(state_dir, &connection),
        )
        .optional_if(connection.is_token_optional);
        Self {
            connection,
            limits,
            token,
            client: OnceCell::new(),
            sent_secrets: Mutex::default(),
        }
    }

    /// The body of a successful reply.
    pub async fn fetch(&self, call: &Call) -> Result<Bytes> {
        self.fetch_with_headers(call).await.map(|(_, body)| body)
    }

    pub async fn fetch_with_headers(&self, call: &Call) -> Result<(HeaderMap, Bytes)> {
        let started = Instant::now();
        let response = self.open(call).await?;
        let (headers, time_left) = (
            response.headers().clone(),
            call.timeout
                .unwrap_or(self.limits.call)
                .saturating_sub(started.elapsed()),
        );
        Ok((headers, self.finish(response, call, time_left).await?))
    }

    /// The rest of a reply that `open` returned.
    pub async fn finish(
        &self,
        response: Response,
        call: &Call,
        time_left: Duration,
    ) -> Result<Bytes> {
        let body = timeout(
            time_left,
            read_body(response, call.size_limit.unwrap_or(REPLY_LIMIT)),
        )
        .await;
        body.unwrap_or_else(|_| Err(failure::timed_out(self.limits.call)))
    }

    pub async fn json(&self, call: &Call) -> Result<Value> {
        serde_json::from_slice(&self.fetch(call).await?).map_err(|cause| not_json(call, &cause))
    }

    /// A successful reply whose body is still to be read.
    pub async fn open(&self, call: &Call) -> Result<Response> {
        let token = match self.token.get().await {
            Ok(token) => token,
            Err(missing) => self.token.other_than(None).await.ok_or(missing)?,
        };
        let reply = self.open_with(call, &token).await;
        let denial = reply
            .as_ref()
            .err()
            .and_then(Error::problem)
            .and_then(|problem| problem.denial);
        // A request whose token was refused was not acted on, so it is safe to repeat.
        if denial == Some(Denial::Token)
            && let Some(fresh) = self.token.other_than(Some(&token)).await
        {
            return self.open_with(call, &fresh).await;
        }
        reply
    }

    pub async fn open_with(&self, call: &Call, token: &SecretString) -> Result<Response> {
        let client = self
            .client
            .get_or_try_init(|| async { self.build_client() })
            .await?;
        self.sent_secrets
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(
                call.secrets
                    .iter()
                    .filter(|secret| secret.len() >= 6)
                    .cloned(),
            );
        let request_id = Uuid::new_v4().to_string();
        let accept = call.accept.map_or("application/json".to_owned(), |own| {
            format!("{own}, application/json")
        });
        let url = call
            .url
            .clone()
            .unwrap_or_else(|| self.connection.address.join(&call.path, &call.query));
        let has_token =
            self.connection.address.has_origin_of(&url) && !token.expose_secret().is_empty();
        let mut request = client
            .request(call.method.clone(), url)
            .header("X-Request-ID", &request_id)
            .header(header::ACCEPT, accept);
        if has_token {
            request = match &self.connection.token_header {
                Some(name) => request.header(name, token.expose_secret()),
                None => request.bearer_auth(token.expose_secret()),
            };
        }
        for (name, value) in &call.headers {
            request = request.header(name, value);
        }
        if let Some(body) = &call.body {
            request = request.header(header::CONTENT_TYPE, &body.content_type);
            request = match call.sent.clone() {
                Some(sent) => request
                    .header(header::CONTENT_LENGTH, body.bytes.len())
                    .body(counted(body.bytes.clone(), sent)),
                None => request.body(body.bytes.clone()),
            };
        }
        let limit = call.timeout.unwrap_or(self.limits.call);
        let exchange = async {
            let response = request
                .send()
                .await
                .map_err(|cause| failure::of_transport(&cause, &self.connection))?;
            if response.status().is_success() {
                return Ok(response);
            }
            let (status, headers) = (response.status(), response.headers().clone());
            let body = read_body(response, ERROR_REPLY_LIMIT)
                .await
                .unwrap_or_default();
            let mut body = serde_json::from_slice(&body).unwrap_or_default();
            // Errors are shown and stored, and some services quote what they refused.
            let token = Some(token.expose_secret()).filter(|token| token.len() >= SHORTEST_TOKEN);
            call.secrets
                .iter()
                .map(String::as_str)
                .chain(token)
                .for_each(|secret| failure::blot_out(&mut body, secret));
            Err(failure::of_reply(status, &headers, body, &request_id, self))
        };
        let began = Instant::now();
        let opened = timeout(limit, exchange)
            .await
            .unwrap_or_else(|_| Err(failure::timed_out(limit)));
        // Neither the query nor a refusal's words: both may quote data.
        let outcome = match &opened {
            Ok(response) => response.status().as_u16().to_string(),
            Err(error) => error
                .status()
                .map_or_else(|| error.message.clone(), |status| status.to_string()),
        };
        tracing::info!(
            to = self.connection.name,
            path = call.path,
            outcome,
            ms = began.elapsed().as_millis(),
            request_id,
            "{}",
            call.method
        );
        opened
    }

    /// For what a service has said outside an error reply. Some echo the headers that they were sent.
    pub fn without_token(&self, text: String) -> String {
        match self
            .token
            .held()
            .filter(|token| token.expose_secret().len() >= SHORTEST_TOKEN)
        {
            Some(token) => text.replace(token.expose_secret(), "[secret]"),
            None => text,
        }
    }

    pub fn without_sent_secrets(&self, mut reply: Value) -> Value {
        self.sent_secrets
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .for_each(|secret| failure::blot_out(&mut reply, secret));
        reply
    }

    fn build_client(&self) -> Result<Client> {
        let connection = &self.connection;
        let mut builder = Client::builder()
            .user_agent(concat!("eva-console/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Shorter than the call, so that "never connected" is told apart from "no answer".
            .connect_timeout(self.limits.call / 3);
        builder = match &connection.proxy {
            Some(proxy) => builder
                .proxy(Proxy::all(proxy).map_err(|_| Error::usage("proxy is not an address"))?),
            None if connection.address.is_loopback() => builder.no_proxy(),
            None => builder,
        };
        if let Some(path) = &connection.ca_file {
            let roots = pem("ca_file", path, "a PEM certificate", |bytes| {
                Certificate::from_pem_bundle(bytes)
                    .ok()
                    .filter(|roots| !roots.is_empty())
            })?;
            builder = builder.tls_certs_only(roots);
        } else if !connection.address.is_https()
            && !connection
                .proxy
                .as_ref()
                .is_some_and(|p| p.starts_with("https"))
        {
            // Without this, a machine that has no certificates could not even speak plain HTTP.
            builder = builder.tls_certs_only([]);
        }
        if let Some(path) = &connection.client_cert {
            let wanted = "a PEM certificate and its unencrypted key";
            builder = builder.identity(pem("client_cert", path, wanted, |bytes| {
                Identity::from_pem(bytes).ok()
            })?);
        }
        builder.build().map_err(|cause| {
            Error::usage(format!(
                "cannot set up TLS: {}",
                failure::root_cause(&cause)
            ))
            .with_hint("Check ca_file and client_cert, or install the system's certificates")
        })
    }
}

fn counted(bytes: Bytes, sent: Arc<AtomicUsize>) -> reqwest::Body {
    const CHUNK: usize = 64 << 10;
    let chunks = (0..bytes.len()).step_by(CHUNK).map(move |start| {
        sent.store(start, Ordering::Relaxed);
        Ok::<_, std::io::Error>(bytes.slice(start..bytes.len().min(start + CHUNK)))
    });
    reqwest::Body::wrap_stream(futures_util::stream::iter(chunks))
}

fn pem<T>(key: &str, path: &Path, wanted: &str, parse: impl Fn(&[u8]) -> Option<T>) -> Result<T> {
    let text = files::read_text(path, 4 << 20)
        .map_err(|error| Error::usage(error.message).context(key))?;
    parse(text.as_bytes())
        .ok_or_else(|| Error::usage(format!("{key}: {} must hold {wanted}", path.display())))
}

pub fn not_json(call: &Call, cause: &serde_json::Error) -> Error {
    Error::failed(format!("the reply to {} is not JSON ({cause})", call.path))
        .with_hint("Check that the address is the service's API, and not a web or sign-in page")
}

async fn read_body(response: Response, limit: u64) -> Result<Bytes> {
    let mut body = Vec::new();
    download::receive(response, limit, &mut body, &drop)
        .await
        .map(|_| body.into())
}
