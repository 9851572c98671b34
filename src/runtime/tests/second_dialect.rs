//! The demo's agent behind a translator: camelCase, bare arrays, integer ids, paging by offset, and 412 for a conflict.

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    response::Response,
};
use futures_util::StreamExt;
use serde_json::Value;

use super::*;
use crate::{
    clients::eacp::work::Stage,
    model::{
        agent::Feature,
        case::ActionKind,
        ids::AgentId,
        list::{ListKind, Pager},
    },
    testing::{eacp_case, fault_proxy::FaultProxy},
    workflows::doctor,
};

fn translated(value: Value) -> Value {
    let entry = |(key, value): (String, Value)| {
        let camel = key
            .split('_')
            .enumerate()
            .map(|(place, word)| {
                if place == 0 {
                    word.to_owned()
                } else {
                    word[..1].to_uppercase() + &word[1..]
                }
            })
            .collect();
        let is_the_agent_s_own = ["fields", "values", "changes"].contains(&key.as_str());
        (
            camel,
            if is_the_agent_s_own {
                value
            } else {
                translated(value)
            },
        )
    };
    match value {
        Value::Object(mut map) if map.contains_key("next_cursor") => {
            translated(map["items"].take())
        }
        Value::Object(map) => Value::Object(map.into_iter().map(entry).collect()),
        Value::Array(items) => items.into_iter().map(translated).collect(),
        Value::String(text) => text
            .strip_prefix("M-")
            .and_then(|id| id.parse::<u64>().ok())
            .map_or(text.into(), Value::from),
        other => other,
    }
}

async fn relay(State(upstream): State<String>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let path = head
        .uri
        .to_string()
        .replace("offset=", "cursor=")
        .replace("/attention-cases/", "/attention-cases/M-");
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let reply = client
        .request(head.method, upstream + &path)
        .headers(head.headers)
        .body(body)
        .send()
        .await
        .unwrap();
    let (status, response) = (
        reply.status().as_u16(),
        Response::builder().header("content-type", &reply.headers()["content-type"]),
    );
    let body = if status == 409 {
        Body::empty()
    } else if path.starts_with("/events/stream") {
        let line = |line: &str| {
            line.strip_prefix("data: ")
                .map_or(line.to_owned(), |event| {
                    format!(
                        "data: {}\n",
                        translated(serde_json::from_str(event).unwrap())
                    )
                })
        };
        let mut held = Vec::new();
        Body::from_stream(reply.bytes_stream().map(move |chunk| {
            chunk.map(|chunk| {
                held.extend(chunk);
                let whole: Vec<u8> = held
                    .drain(
                        ..held
                            .iter()
                            .rposition(|byte| *byte == b'\n')
                            .map_or(0, |end| end + 1),
                    )
                    .collect();
                String::from_utf8(whole)
                    .unwrap()
                    .split_inclusive('\n')
                    .map(line)
                    .collect::<String>()
            })
        }))
    } else if ["/manifest", "/settings/schema"].contains(&path.as_str()) || status >= 300 {
        reply.bytes().await.unwrap().into()
    } else {
        translated(serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap())
            .to_string()
            .into()
    };
    response
        .status(if status == 409 { 412 } else { status })
        .body(body)
        .unwrap()
}

#[tokio::test]
async fn triage_the_tail_and_settings_work_with_no_dialect_entry() {
    let env = TestEnv::new().await;
    (0..200).for_each(|_| env.agent().lock().open_new_case());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let tap = FaultProxy::before(&format!("http://{}", listener.local_addr().unwrap())).await;
    let router = Router::new()
        .fallback(relay)
        .with_state(env.agent().url.clone());
    tokio::spawn(async { axum::serve(listener, router).await });
    let services = env.services_at(&tap.url, "");
    drive(&services, (120, 36), async |screen| {
        screen.see("Cases 217 ").await;
        screen.keys("2rchecked<Enter>");
        screen.see("Done: resolve of case 1041").await;
        screen.keys("3");
        env.agent().lock().emit(&json!({"message": "in camelCase", "job_id": "j-1"}), Timestamp::now());
        screen.see("in camelCase").await;
        screen.keys("4");
        screen.see("Poll interval").await;
        let theirs = json!({"expected_version": 1, "actor": "a", "reason": "r", "values": {"threshold": 0.9}});
        assert!(env.agent().lock().change_settings(&theirs).is_ok());
        screen.keys("<Enter>0<Enter><Ctrl-S>slower<Enter>");
        screen.see("Version conflict").await;
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("Settings · mail · version 3").await;
    })
    .await;
    assert!(
        tap.log()
            .iter()
            .any(|seen| seen.path.contains("offset=200"))
            && env.agent().lock().settings["poll_interval"] == 600
    );
    let exams = doctor::examine(&services).await;
    assert!(!exams[0].has_miss(), "{:?}", exams[0].findings);
}

#[tokio::test]
async fn each_other_spelling_of_a_page_a_case_an_event_the_settings_and_an_operation_is_read() {
    let env = TestEnv::new().await;
    let agent = env.services("").agents[AgentId::FIRST].clone();
    let answer = |replies: Vec<Value>| {
        let mut replies = replies.into_iter();
        env.mail
            .inject(move |seen| match seen.path.ends_with("/manifest") {
                true => None,
                false => replies.next().map(|reply| Fault::json(200, &reply)),
            });
    };
    for (list, next) in [
        ("data", "nextCursor"),
        ("results", "next"),
        ("cases", "total"),
    ] {
        answer(vec![
            json!({list: [{"case_id": 1}], next: 2}),
            json!({list: [{"caseId": "2"}]}),
        ]);
        assert_eq!(agent.cases(None).await.unwrap().cases.len(), 2, "{list}");
    }
    let case = json!({"id": 1, "state": "open", "summary": "S", "reasonCode": "R", "createdAt": 1_800_000_000, "candidates": [{"id": 1, "type": "k"}]});
    let case = eacp_case(&case);
    assert!(
        case.status.is_some()
            && case.created.is_some()
            && case.offers(ActionKind::Resolve)
            && case.title + &case.reason_code == "SR"
    );
    for (mark, time) in [
        ("masked", "timestamp"),
        ("redacted", "created_at"),
        ("pii_redacted", "timestamp"),
    ] {
        answer(vec![
            json!({"events": [{"seq": 7, mark: true, time: 1_800_000_000_000_u64, "event_type": "t", "level": "error"}]}),
        ]);
        let page = agent.events_after(0).await.unwrap();
        let details = page.records[0].event().unwrap().details(agent.dialect());
        assert!(
            page.last == Some(7)
                && details.time.is_some()
                && details.kind + &details.severity == "terror"
        );
    }
    for (reply, version) in [
        (json!({"settings": {"a": 1}, "revision": 4}), Some(json!(4))),
        (json!({"a": 1}), None),
    ] {
        env.mail
            .inject(move |seen| match seen.path.rsplit('/').next() {
                Some("settings") => Some(Fault::json(200, &reply)),
                Some("schema") => Some(Fault::json(
                    200,
                    &json!({"schema": {"properties": {"a": {"maximum": 0}}}}),
                )),
                _ => None,
            });
        let settings = agent.settings(None).await.unwrap();
        assert_eq!(settings.version, version);
        assert_eq!(settings.values, json!({"a": 1}));
        assert_eq!(settings.schema.root()["properties"]["a"]["maximum"], 0);
    }
    let eacp = agent.eacp(Feature::Commands).unwrap();
    answer(vec![
        json!({"status": "completed"}),
        json!({"status": "cancelled"}),
        json!({"jobs": [{"id": 1}]}),
    ]);
    assert_eq!(
        [
            eacp.operation("1").await.unwrap().stage,
            eacp.operation("1").await.unwrap().stage
        ],
        [Stage::Succeeded, Stage::Failed]
    );
    let mut jobs = Pager::new(ListKind::Jobs { status: None });
    assert_eq!(agent.next_page(&mut jobs).await.unwrap().len(), 1);
}
