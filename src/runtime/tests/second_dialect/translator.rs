//! A server that stands before the demo's agent and makes it speak another dialect: camelCase keys,
//! bare arrays, integer ids, paging by offset, and 412 for a conflict.

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::StatusCode,
    response::Response,
};
use futures_util::StreamExt;
use serde_json::{Map, Value};
use tokio::net::TcpListener;

/// What the demo's case ids have before their number.
const CASE_ID_PREFIX: &str = "M-";
/// The values of these keys are the agent's own data, which no dialect renames.
const UNTRANSLATED_KEYS: [&str; 3] = ["fields", "values", "changes"];
const UNTRANSLATED_PATHS: [&str; 2] = ["/manifest", "/settings/schema"];

/// Starts a translator for the agent at this address, and returns the translator's address.
pub async fn start(agent_url: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());

    let router = Router::new()
        .fallback(relay)
        .with_state(agent_url.to_owned());
    tokio::spawn(async { axum::serve(listener, router).await });

    url
}

async fn relay(State(agent_url): State<String>, request: Request) -> Response {
    let path = path_for_agent(&request.uri().to_string());
    let reply = forward(request, agent_url + &path).await;

    let status = reply.status();
    let response = Response::builder().header("content-type", &reply.headers()["content-type"]);

    if status == StatusCode::CONFLICT {
        let response = response.status(StatusCode::PRECONDITION_FAILED);
        return response.body(Body::empty()).unwrap();
    }

    let body = if path.starts_with("/events/stream") {
        translate_stream(reply)
    } else if UNTRANSLATED_PATHS.contains(&path.as_str()) || !status.is_success() {
        reply.bytes().await.unwrap().into()
    } else {
        translate_text(&reply.text().await.unwrap()).into()
    };

    response.status(status).body(body).unwrap()
}

/// The path as the demo's agent expects it.
fn path_for_agent(path: &str) -> String {
    let case_path = format!("/attention-cases/{CASE_ID_PREFIX}");

    path.replace("offset=", "cursor=")
        .replace("/attention-cases/", &case_path)
}

async fn forward(request: Request, url: String) -> reqwest::Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();

    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap();
    let request = client.request(head.method, url).headers(head.headers);

    request.body(body).send().await.unwrap()
}

/// Translates each event of a stream, whose chunks may end in the middle of a line.
fn translate_stream(reply: reqwest::Response) -> Body {
    let mut unfinished = Vec::new();

    let chunks = reply.bytes_stream().map(move |chunk| {
        unfinished.extend(chunk?);

        let lines = take_whole_lines(&mut unfinished);
        let translated: String = lines.split_inclusive('\n').map(translate_line).collect();

        reqwest::Result::Ok(translated)
    });

    Body::from_stream(chunks)
}

/// Removes everything up to the last newline, and returns it.
fn take_whole_lines(bytes: &mut Vec<u8>) -> String {
    let Some(last_newline) = bytes.iter().rposition(|byte| *byte == b'\n') else {
        return String::new();
    };

    String::from_utf8(bytes.drain(..=last_newline).collect()).unwrap()
}

fn translate_line(line: &str) -> String {
    match line.strip_prefix("data: ") {
        Some(event) => format!("data: {}\n", translate_text(event)),
        None => line.to_owned(),
    }
}

fn translate_text(json: &str) -> String {
    translate(serde_json::from_str(json).unwrap()).to_string()
}

fn translate(value: Value) -> Value {
    match value {
        // A page becomes a bare array.
        Value::Object(mut page) if page.contains_key("next_cursor") => {
            translate(page["items"].take())
        }
        Value::Object(object) => translate_object(object),
        Value::Array(items) => items.into_iter().map(translate).collect(),
        Value::String(text) => match case_number(&text) {
            Some(number) => number.into(),
            None => text.into(),
        },
        other => other,
    }
}

fn translate_object(object: Map<String, Value>) -> Value {
    let mut translated = Map::new();

    for (key, mut value) in object {
        if !UNTRANSLATED_KEYS.contains(&key.as_str()) {
            value = translate(value);
        }
        translated.insert(camel_case(&key), value);
    }

    translated.into()
}

fn case_number(id: &str) -> Option<u64> {
    id.strip_prefix(CASE_ID_PREFIX)?.parse().ok()
}

fn camel_case(snake_case: &str) -> String {
    let mut words = snake_case.split('_');
    let mut name = words.next().unwrap().to_owned();

    for word in words {
        let (initial, rest) = word.split_at(1);
        name += &initial.to_uppercase();
        name += rest;
    }

    name
}
