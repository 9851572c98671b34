//! `cargo bench`: the release binary against a flood of events and a large form. See `docs/performance.md`.

// It borrows the tests' helpers, and not all of them.
#![allow(dead_code, clippy::panic, clippy::unwrap_used)]

#[path = "../tests/outside/fault_proxy.rs"]
mod fault_proxy;
#[path = "../tests/outside/operator.rs"]
mod operator;
#[path = "../tests/outside/session.rs"]
mod session;

use std::{
    fs,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::Body,
    http::header,
    response::IntoResponse,
    routing::{get, post},
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value, json};

use self::{operator::Operator, session::Session};

const EVENTS: usize = 1_000_000;
const FIELDS: usize = 2000;
const MESSAGES: usize = 200;
const DELTAS: usize = 20_000;
const ROLES: [&str; 2] = ["user", "assistant"];
const OPERATIONS: usize = 5000;
const RUNS: usize = 5;

fn flood() -> Vec<Bytes> {
    let frame = |n: usize| {
        let event = json!({
            "sequence": n, "occurred_at": "2026-12-25T09:00:00.000Z", "type": "mail.classified",
            "severity": if n.is_multiple_of(40) { "error" } else { "info" }, "message": format!("Письмо {n} разобрано, страниц: {}", n % 9),
            "job_id": format!("job-{}", n % 500), "data": {"mailbox": "applications", "attempt": 1, "took_ms": n % 900, "stage": "extract"},
            "pii_masked": true,
        });
        format!("id: {n}\ndata: {event}\n\n")
    };
    (1..=EVENTS)
        .step_by(500)
        .map(|first| (first..first + 500).map(frame).collect::<String>().into())
        .collect()
}

/// One paragraph with no end, which is the hardest to lay out as it grows, over about two seconds.
async fn answer() -> impl IntoResponse {
    let delta = |n: usize| {
        format!(
            "data: {}\n\n",
            json!({"type": "text_delta", "text": format!("слово{n} ")})
        )
    };
    let chunks = stream::iter((0..DELTAS).step_by(20)).then(move |first| async move {
        tokio::time::sleep(Duration::from_millis(1)).await;
        Ok::<_, std::io::Error>((first..first + 20).map(delta).collect::<String>())
    });
    (
        [(header::CONTENT_TYPE, "text/event-stream")],
        Body::from_stream(chunks.chain(stream::pending())),
    )
}

fn large_api() -> String {
    let field = |n: usize| {
        format!("                  field_{n}: {{type: string, description: Some words about it}}\n")
    };
    let response = "      responses:\n        '200':\n          description: ok\n          content:\n            application/json:\n              schema:\n                properties:\n";
    let operation = |n: usize| {
        format!(
            "  /things/{n}:\n    get:\n{response}{}",
            (0..12).map(field).collect::<String>()
        )
    };
    format!(
        "openapi: 3.0.3\ninfo: {{title: Large, version: '1'}}\npaths:\n{}",
        (0..OPERATIONS).map(operation).collect::<String>()
    )
}

/// An agent and a kernel whose replies are all prepared, so that the console is the slow side. Returns its address.
async fn serve(chunks: Vec<Bytes>) -> String {
    let fields = |field: fn(usize) -> Value| {
        (0..FIELDS)
            .map(|n| (format!("field_{n}"), field(n)))
            .collect::<Map<_, _>>()
    };
    let field =
        |n: usize| json!({"title": format!("Field {n}"), "type": "integer", "maximum": 5000});
    let message =
        |n: usize| json!({"role": ROLES[n % 2], "text": "An **earlier** message. ".repeat(40)});
    let fixed = |body: Value| get(async || Json(body));
    let capabilities = json!({"event_stream": true, "settings": true, "settings_schema": true});
    let events = async || {
        let body = stream::iter(chunks)
            .chain(stream::pending())
            .map(Ok::<_, std::io::Error>);
        (
            [(header::CONTENT_TYPE, "text/event-stream")],
            Body::from_stream(body),
        )
    };
    let router = Router::new()
        .route(
            "/manifest",
            fixed(json!({"protocol_version": "1.0", "capabilities": capabilities})),
        )
        .route(
            "/settings",
            fixed(json!({"version": 1, "values": fields(|n| n.into())})),
        )
        .route(
            "/settings/schema",
            fixed(json!({"properties": fields(field)})),
        )
        .route(
            "/v1/chats/1/messages",
            fixed((0..MESSAGES).map(message).collect()),
        )
        .route(
            "/v1/chats",
            fixed(json!([{"id": 1, "title": "Long"}])).post(async || Json(json!({"id": 1}))),
        )
        .route("/v1/persons/resolve", post(async || Json(json!({"id": 1}))))
        .route("/v1/chats/1/turns", post(answer))
        .route("/events/stream", get(events));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    address
}

/// Milliseconds from the keys to the text, looking more often than a test needs to.
fn time(session: &mut Session, keys: &str, wanted: &str) -> f64 {
    let (began, mut seen) = (Instant::now(), usize::MAX);
    session.keys(keys);
    loop {
        session.read();
        if std::mem::replace(&mut seen, session.raw.len()) != seen
            && session.read().contents().contains(wanted)
        {
            return began.elapsed().as_secs_f64() * 1000.0;
        }
        assert!(
            began.elapsed().as_secs() < 120,
            "never saw {wanted:?} in\n{}",
            session.read().contents()
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

async fn one_run(flooding: &str, quiet: &str) -> Vec<(&'static str, f64)> {
    let me = Operator::new().await;
    let open = |address| {
        Session::open(
            &me,
            &["--agent-url", address],
            &[("EVA_CONSOLE_AGENT_TOKEN", "token")],
        )
    };
    let mut figures = Vec::new();

    fs::write(
        me.path(".config/eva-console/config.toml"),
        format!("[agents.a]\nurl = '{flooding}'\ntoken_env = 'TOKEN'"),
    )
    .unwrap();
    let began = Instant::now();
    let mut pipe = me.start(&format!(
        "events --follow --after 0 --count {EVENTS} --json"
    ));
    tokio::io::copy(pipe.stdout.as_mut().unwrap(), &mut tokio::io::sink())
        .await
        .unwrap();
    assert!(pipe.wait().await.unwrap().success());
    figures.push((
        "a million events to a pipe, ms",
        began.elapsed().as_secs_f64() * 1000.0,
    ));

    let mut session = open(flooding);
    figures.push(("first frame, ms", time(&mut session, "", "Cases")));
    figures.push((
        "a million events to the screen, ms",
        time(&mut session, "3", &format!("Письмо {EVENTS} ")),
    ));
    let status =
        fs::read_to_string(format!("/proc/{}/status", session.process.id())).unwrap_or_default();
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .trim()
            .strip_suffix(" kB")?
            .parse::<f64>()
            .ok()
    });
    figures.push(("peak memory, MB", peak.unwrap_or(f64::NAN) / 1024.0));
    time(&mut session, "/90000", "/ 90000");
    figures.push((
        "a key while filtering a full scrollback, ms",
        time(&mut session, "1", "/ 900001"),
    ));
    figures.push((
        "then the oldest event found, ms",
        time(&mut session, "", "Письмо 900001 "),
    ));

    let mut session = open(quiet);
    time(&mut session, "", "Cases");
    figures.push((
        "a form of 2,000 fields opens, ms",
        time(&mut session, "4", "Field 7"),
    ));
    figures.push((
        "a field is found, ms",
        time(&mut session, "/field_1999\r", "field_1999 · whole number"),
    ));
    figures.push((
        "a key in it is validated, ms",
        time(&mut session, "\r9", "must be at most 5000"),
    ));

    let eva = [("EVA_CONSOLE_EVA_TOKEN", "token")];
    let mut session = Session::open(&me, &["--eva-url", quiet], &eva);
    time(&mut session, "6\x1bc", "Long");
    time(&mut session, "\r", "earlier");
    time(&mut session, "go\r", "слово");
    let mut keys = Vec::new();
    while !session
        .read()
        .contents()
        .contains(&format!("слово{} ", DELTAS - 1))
    {
        let typed = format!("<{}>", keys.len());
        keys.push(time(&mut session, &format!("\x15{typed}"), &typed));
    }
    keys.sort_by(f64::total_cmp);
    figures.push((
        "a key during 20,000 deltas, p95, ms",
        keys[keys.len() * 95 / 100],
    ));

    let api = me.path("api.yaml").display().to_string();
    fs::write(&api, large_api()).unwrap();
    figures.push((
        "an API of 5,000 operations opens, ms",
        time(
            &mut Session::open(&me, &["design", &api, "--eva-url", quiet], &eva),
            "",
            "/things/1",
        ),
    ));
    figures
}

#[tokio::main]
async fn main() {
    let (flooding, quiet) = (serve(flood()).await, serve(Vec::new()).await);
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        runs.push(one_run(&flooding, &quiet).await);
    }
    for (index, (name, _)) in runs[0].iter().enumerate() {
        let mut values: Vec<f64> = runs.iter().map(|run| run[index].1).collect();
        values.sort_by(f64::total_cmp);
        println!(
            "{name:<46}{:>8.1}   ({:.1} to {:.1})",
            values[RUNS / 2],
            values[0],
            values[RUNS - 1]
        );
    }
}
