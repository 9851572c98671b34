//! A proxy in front of a sample server, which records every request and injects faults.
//!
//! The tests inside the crate use this file too.

use std::{
    convert::Infallible,
    fmt::Display,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::{Request, State},
    http::HeaderMap,
    response::Response,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// About 30 seconds of polling. The limit only ends a test that would hang; it measures nothing.
const MAX_POLLS: usize = 3000;

/// A request as the proxy received it.
#[derive(Clone, Debug)]
pub struct SeenRequest {
    pub method: String,
    /// Includes the query, but not the path prefix of the server behind the proxy.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl SeenRequest {
    async fn read(request: Request) -> Self {
        let (head, body) = request.into_parts();

        Self {
            method: head.method.to_string(),
            path: head.uri.to_string(),
            headers: head.headers,
            body: axum::body::to_bytes(body, usize::MAX).await.unwrap(),
        }
    }

    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }

    /// The header's value, or an empty string if the request has no such header.
    pub fn header(&self, name: &str) -> &str {
        match self.headers.get(name) {
            Some(value) => value.to_str().unwrap(),
            None => "",
        }
    }

    /// The idempotency key, by which a server recognises a write that is sent again.
    pub fn idempotency_key(&self) -> &str {
        self.header("idempotency-key")
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

/// The names and values of a reply's headers.
type Headers = Vec<(&'static str, String)>;

/// A reply's body, in the pieces in which it is sent.
type BodyChunks = Vec<Vec<u8>>;

/// What the proxy does with a request, in place of relaying the request and its reply.
pub enum Fault {
    /// The proxy replies itself, and the server sees nothing. The fields are the status, the
    /// headers, the body, and whether the connection stays open after the last chunk.
    Reply(u16, Headers, BodyChunks, bool),
    /// The server acts on the request, but the connection is cut before the reply.
    LoseReply,
    /// The server sees nothing, and no reply ever comes.
    Hang,
    /// The server acts on the request, but no reply ever comes. The request is recorded only after
    /// the server has acted, so that a test can wait for that moment.
    HangAfterActing,
}

impl Fault {
    pub fn json(status: u16, body: &Value) -> Self {
        let chunks = vec![body.to_string().into()];
        let stays_open = false;

        Self::Reply(status, Headers::new(), chunks, stays_open)
    }

    /// An event stream with these events, which then ends or stays open.
    pub fn events(events: impl IntoIterator<Item = impl Display>, stays_open: bool) -> Self {
        let headers = vec![("content-type", "text/event-stream".to_owned())];
        let chunks = events
            .into_iter()
            .map(|event| format!("data: {event}\n\n").into())
            .collect();

        Self::Reply(200, headers, chunks, stays_open)
    }

    /// An error reply whose body holds only this error code.
    pub fn problem(status: u16, code: &str) -> Self {
        Self::json(status, &json!({"code": code}))
    }
}

/// Chooses the fault for a request. `None` lets the request through.
type FaultRule = Box<dyn FnMut(&SeenRequest) -> Option<Fault> + Send>;

/// A running proxy on a loopback port. Its clones share the recorded requests and the rule.
#[derive(Clone)]
pub struct FaultProxy {
    /// The address to use in place of the server's.
    pub url: String,
    server_url: String,
    client: reqwest::Client,
    requests: Arc<Mutex<Vec<SeenRequest>>>,
    rule: Arc<Mutex<FaultRule>>,
}

impl FaultProxy {
    /// Starts a proxy in front of this server. It injects no faults until it is given a rule.
    pub async fn in_front_of(server_url: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()
            .unwrap();

        let proxy = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            server_url: server_url.to_owned(),
            client,
            requests: Arc::default(),
            rule: Arc::new(Mutex::new(Box::new(|_| None))),
        };

        let router = Router::new().fallback(on_request).with_state(proxy.clone());
        tokio::spawn(async { axum::serve(listener, router).await });

        proxy
    }

    /// Replaces the rule that chooses a fault for each request.
    pub fn inject(&self, rule: impl FnMut(&SeenRequest) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// Injects one of these faults into each of the next writes. Later writes go through.
    pub fn fail_writes(&self, faults: impl IntoIterator<Item = Fault, IntoIter: Send + 'static>) {
        let mut faults = faults.into_iter();

        self.inject(move |request| {
            if request.is_write() {
                faults.next()
            } else {
                None
            }
        });
    }

    /// Every request so far, oldest first.
    pub fn requests(&self) -> Vec<SeenRequest> {
        self.requests.lock().unwrap().clone()
    }

    /// Every write so far, oldest first.
    pub fn writes(&self) -> Vec<SeenRequest> {
        let mut requests = self.requests();
        requests.retain(SeenRequest::is_write);

        requests
    }

    fn choose_fault(&self, request: &SeenRequest) -> Option<Fault> {
        let mut rule = self.rule.lock().unwrap();

        rule(request)
    }

    fn record(&self, request: &SeenRequest) {
        self.requests.lock().unwrap().push(request.clone());
    }

    async fn forward(&self, request: &SeenRequest) -> reqwest::Result<reqwest::Response> {
        // The hall's links to files start with `/hall`, which the server's URL already ends with.
        let path = request.path.strip_prefix("/hall").unwrap_or(&request.path);
        let url = format!("{}{path}", self.server_url);

        self.client
            .request(request.method.parse().unwrap(), url)
            .headers(request.headers.clone())
            .body(request.body.clone())
            .send()
            .await
    }
}

async fn on_request(State(proxy): State<FaultProxy>, request: Request) -> Response {
    let request = SeenRequest::read(request).await;
    let fault = proxy.choose_fault(&request);

    if !matches!(fault, Some(Fault::HangAfterActing)) {
        proxy.record(&request);
    }

    match fault {
        None => match proxy.forward(&request).await {
            Ok(reply) => relayed_response(reply),
            Err(_) => cut_connection(),
        },
        Some(Fault::Reply(status, headers, chunks, stays_open)) => {
            injected_response(status, headers, chunks, stays_open)
        }
        Some(Fault::LoseReply) => {
            proxy.forward(&request).await.unwrap();
            cut_connection()
        }
        Some(Fault::Hang) => std::future::pending().await,
        Some(Fault::HangAfterActing) => {
            proxy.forward(&request).await.unwrap();
            proxy.record(&request);
            std::future::pending().await
        }
    }
}

fn relayed_response(reply: reqwest::Response) -> Response {
    let mut response = Response::builder().status(reply.status());
    response.headers_mut().unwrap().clone_from(reply.headers());

    let body = Body::from_stream(reply.bytes_stream());
    response.body(body).unwrap()
}

fn injected_response(
    status: u16,
    headers: Headers,
    chunks: BodyChunks,
    stays_open: bool,
) -> Response {
    let mut response = Response::builder().status(status);
    for (name, value) in headers {
        response = response.header(name, value);
    }

    let chunks = stream::iter(chunks).map(Ok::<_, Infallible>);
    let body = if stays_open {
        Body::from_stream(chunks.chain(stream::pending()))
    } else {
        Body::from_stream(chunks)
    };

    response.body(body).unwrap()
}

/// Unwinds the connection's task, which drops the connection. Unlike a panic, it prints nothing.
fn cut_connection() -> ! {
    std::panic::resume_unwind(Box::new(()))
}

/// Polls `find` until it gives a value. If it never does, the test fails with the text from
/// `describe`, which says what was awaited.
pub async fn wait_for<T>(describe: impl Fn() -> String, mut find: impl FnMut() -> Option<T>) -> T {
    for _ in 0..MAX_POLLS {
        if let Some(found) = find() {
            return found;
        }

        tokio::time::sleep(POLL_INTERVAL).await;
    }

    panic!("never saw {}", describe());
}
