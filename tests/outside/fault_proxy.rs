//! A proxy that stands before a sample agent, records every request and injects faults.
//! The tests inside the crate use it too.

use std::{
    convert::Infallible,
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

#[derive(Clone, Debug)]
pub struct SeenRequest {
    pub method: String,
    /// With the query, and without the agent's prefix.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl SeenRequest {
    pub fn is_write(&self) -> bool {
        self.method != "GET"
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    pub fn key(&self) -> &str {
        self.header("idempotency-key")
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub enum Fault {
    /// A reply in the agent's place: status, headers, and the chunks of the body. It stays open if the flag is set.
    Reply(u16, Vec<(&'static str, String)>, Vec<Vec<u8>>, bool),
    /// The agent acts, and the connection is cut before its reply.
    LoseReply,
    Hang,
    /// The agent acts before the request is logged, and never answers.
    HangAfterActing,
}

impl Fault {
    pub fn json(status: u16, body: &Value) -> Self {
        Self::Reply(status, Vec::new(), vec![body.to_string().into()], false)
    }

    /// An event stream with these events, which then ends or stays open.
    pub fn events(
        events: impl IntoIterator<Item = impl std::fmt::Display>,
        stays_open: bool,
    ) -> Self {
        let chunks = events
            .into_iter()
            .map(|event| format!("data: {event}\n\n").into())
            .collect();
        Self::Reply(
            200,
            vec![("content-type", "text/event-stream".to_owned())],
            chunks,
            stays_open,
        )
    }

    pub fn problem(status: u16, code: &str) -> Self {
        Self::json(status, &json!({"code": code}))
    }
}

type Rule = Box<dyn FnMut(&SeenRequest) -> Option<Fault> + Send>;

#[derive(Clone)]
pub struct FaultProxy {
    pub url: String,
    upstream: String,
    client: reqwest::Client,
    log: Arc<Mutex<Vec<SeenRequest>>>,
    rule: Arc<Mutex<Rule>>,
}

impl FaultProxy {
    pub async fn before(upstream: &str) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let tap = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            upstream: upstream.to_owned(),
            client: reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .build()
                .unwrap(),
            log: Arc::default(),
            rule: Arc::new(Mutex::new(Box::new(|_| None))),
        };
        let router = Router::new().fallback(relay).with_state(tap.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        tap
    }

    pub fn inject(&self, rule: impl FnMut(&SeenRequest) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// One fault for each of the next writes.
    pub fn fail_writes(&self, faults: impl IntoIterator<Item = Fault, IntoIter: Send + 'static>) {
        let mut faults = faults.into_iter();
        self.inject(move |seen| if seen.is_write() { faults.next() } else { None });
    }

    pub fn log(&self) -> Vec<SeenRequest> {
        self.log.lock().unwrap().clone()
    }

    pub fn writes(&self) -> Vec<SeenRequest> {
        self.log()
            .into_iter()
            .filter(SeenRequest::is_write)
            .collect()
    }
}

async fn relay(State(tap): State<FaultProxy>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let seen = SeenRequest {
        method: head.method.to_string(),
        path: head.uri.to_string(),
        headers: head.headers,
        body,
    };
    let fault = tap.rule.lock().unwrap()(&seen);
    let log = || tap.log.lock().unwrap().push(seen.clone());
    if !matches!(fault, Some(Fault::HangAfterActing)) {
        log();
    }
    // The hall gives its files' addresses with its own prefix on them.
    let forward = tap
        .client
        .request(
            head.method,
            format!(
                "{}{}",
                tap.upstream,
                seen.path.strip_prefix("/hall").unwrap_or(&seen.path)
            ),
        )
        .headers(seen.headers.clone())
        .body(seen.body.clone());
    // Unwinding without the panic hook drops the connection in silence.
    let cut = || -> ! { std::panic::resume_unwind(Box::new(())) };
    match fault {
        None => {
            let Ok(reply) = forward.send().await else {
                cut()
            };
            let mut response = Response::builder().status(reply.status());
            response.headers_mut().unwrap().clone_from(reply.headers());
            response
                .body(Body::from_stream(reply.bytes_stream()))
                .unwrap()
        }
        Some(Fault::Reply(status, headers, chunks, stays_open)) => {
            let response = headers.into_iter().fold(
                Response::builder().status(status),
                |response, (name, value)| response.header(name, value),
            );
            let chunks = stream::iter(chunks).chain(stream::pending().take(stays_open.into()));
            response
                .body(Body::from_stream(chunks.map(Ok::<_, Infallible>)))
                .unwrap()
        }
        Some(Fault::LoseReply) => {
            forward.send().await.unwrap();
            cut()
        }
        Some(Fault::HangAfterActing) => {
            forward.send().await.unwrap();
            log();
            std::future::pending().await
        }
        Some(Fault::Hang) => std::future::pending().await,
    }
}

/// Waits for something to hold. The limit only ends a test that would hang; it measures nothing.
pub async fn until<T>(what: impl Fn() -> String, mut found: impl FnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(found) = found() {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("never saw {}", what());
}
