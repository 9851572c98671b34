//! Tests of what real services send: unusual JSON, compression, endless pages and sign-in pages.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::{
    Call,
    download::{self, Download},
};
use crate::{
    clients::eacp::events::EventReader,
    config::Dialect,
    error::{ErrorKind, Result},
    model::{
        event::Event,
        ids::AgentId,
        list::{ListKind, Pager},
    },
    testing::{TestEnv, fault_proxy::Fault},
    text,
    workflows::{filter::FilterQuery, records},
};

const ACCOUNT: &str = "40702810900000012345";
const HTML: (&str, &str) = ("content-type", "text/html; charset=utf-8");
const GZIP: (&str, &str) = ("content-encoding", "gzip");
const SIGN_IN_PAGE: &[u8] = b"<html><h1>Sign in</h1></html>";

/// The sample services, with a mail agent that gives this reply to all but its manifest's request.
async fn agent_replying(headers: &[(&'static str, &str)], body: &[u8]) -> TestEnv {
    let headers: Vec<_> = headers
        .iter()
        .map(|(name, value)| (*name, value.to_string()))
        .collect();
    let body = body.to_vec();

    let env = TestEnv::new().await;
    env.mail.inject(move |request| {
        if request.path.ends_with("/manifest") {
            return None;
        }
        let stays_open = false;
        Some(Fault::Reply(
            200,
            headers.clone(),
            vec![body.clone()],
            stays_open,
        ))
    });
    env
}

async fn read_json(headers: &[(&'static str, &str)], body: &[u8]) -> Result<Value> {
    let env = agent_replying(headers, body).await;
    let services = env.services("");

    let http = services.agents[AgentId::FIRST].http();
    http.json(&Call::get("/status")).await
}

async fn read_file(headers: &[(&'static str, &str)], body: &[u8]) -> Result<Download> {
    let env = agent_replying(headers, body).await;
    let services = env.services("");

    let http = services.agents[AgentId::FIRST].http();
    download::fetch(http, Call::get("/source-file"), "file", &|_| {}).await
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Reads a streamed event that has these fields.
fn event_with(fields: &str) -> Event {
    let text = format!(r#"{{"sequence": 1, "masked": true, {fields}}}"#);
    let reader = EventReader::new(&Dialect::standard().into());

    let record = reader.read(text.as_str(), None, None).unwrap();
    record.event().unwrap().clone()
}

#[tokio::test]
async fn a_case_with_unusual_json_is_listed() {
    let page = format!(r#"[{{"id": "a", "title": "x\ud83d", "n": NaN, "account": {ACCOUNT}}}]"#);
    let env = agent_replying(&[], page.as_bytes()).await;
    let services = env.services("");

    let listing = services.agents[AgentId::FIRST].cases(None).await.unwrap();

    let expected = json!({"id": "a", "title": "x�", "n": "NaN", "account": ACCOUNT});
    assert_eq!(listing.cases[0].json(), expected);
}

#[tokio::test]
async fn a_record_keeps_the_digits_of_a_long_number() {
    let page = format!(r#"[{{"account": {ACCOUNT}}}]"#);
    let env = agent_replying(&[], page.as_bytes()).await;
    let services = env.services("");
    let agent = &*services.agents[AgentId::FIRST];

    let page = records::read_page(agent, Pager::new(ListKind::Ledger)).await;

    assert_eq!(page.unwrap().records[0].json["account"], ACCOUNT);
}

#[test]
fn a_streamed_event_with_a_nan_is_read() {
    let event = event_with(r#""score": NaN"#);

    assert_eq!(event.json()["score"], "NaN");
}

#[test]
fn an_event_keeps_the_digits_of_a_long_number() {
    let event = event_with(&format!(r#""account": {ACCOUNT}"#));

    assert_eq!(event.json()["account"], ACCOUNT);
}

#[test]
fn an_event_may_name_its_case_in_its_payload() {
    let event = event_with(r#""payload": {"caseId": "M-1"}"#);

    assert!(event.is_about_case("M-1", text::digest("M-1"), &Dialect::standard()));
}

#[test]
fn half_an_emoji_does_not_hide_an_event_from_the_filter() {
    let event = event_with(r#""message": "thanks \ud83d""#);

    assert!(
        FilterQuery::parse("thanks")
            .unwrap()
            .matches(&event.raw, &[])
    );
}

#[tokio::test]
async fn a_reply_of_too_many_values_is_refused() {
    let body = format!("[{}0]", "0,".repeat(600_000));

    let error = read_json(&[], body.as_bytes()).await.unwrap_err();

    assert_eq!(error.kind, ErrorKind::TooLarge);
}

#[tokio::test]
async fn empty_pages_with_new_cursors_end_as_an_incomplete_list() {
    let env = TestEnv::new().await;
    env.mail.inject(|request| {
        let cursor = text::digest(&request.path);
        Some(Fault::json(
            200,
            &json!({"items": [], "next_cursor": cursor}),
        ))
    });
    let services = env.services("");
    let mut pager = Pager::new(ListKind::Ledger);

    while pager.has_more() {
        let agent = &services.agents[AgentId::FIRST];
        agent.next_page(&mut pager).await.unwrap();
    }

    assert!(
        pager
            .why_incomplete
            .unwrap()
            .message
            .contains("nothing new")
    );
}

#[tokio::test]
async fn a_hall_thread_of_endless_empty_pages_is_an_error() {
    let env = TestEnv::new().await;
    env.hall.inject(|request| {
        let page = json!({
            "collaboration": {"id": "c"},
            "messages": [],
            "has_more": true,
            "next_after": text::digest(&request.path),
        });
        Some(Fault::json(200, &page))
    });
    let services = env.with_hall("");

    let result = services.hall().unwrap().thread("c", None).await;

    assert!(result.err().unwrap().message.contains("nothing new"));
}

#[tokio::test]
async fn a_compressed_file_is_decoded() {
    let file = read_file(&[GZIP], &gzip(b"id\n1\n")).await.unwrap();

    assert_eq!(file.bytes, b"id\n1\n");
}

#[tokio::test]
async fn the_size_limit_applies_to_the_decoded_bytes() {
    let body = gzip(&vec![b' '; 17 * 1024 * 1024]);

    let error = read_json(&[GZIP], &body).await.unwrap_err();

    assert_eq!(error.kind, ErrorKind::TooLarge);
}

#[tokio::test]
async fn an_encoding_that_is_not_decoded_is_named() {
    let headers = [("content-encoding", "zstd")];

    let error = read_file(&headers, b"packed").await.unwrap_err();

    assert!(error.message.contains("zstd"), "{error}");
}

#[tokio::test]
async fn no_compression_is_asked_for() {
    let env = TestEnv::new().await;
    let services = env.services("");

    services.agents[AgentId::FIRST].info().await.unwrap();

    assert_eq!(env.mail.requests()[0].header("accept-encoding"), "identity");
}

#[tokio::test]
async fn a_sign_in_page_is_not_taken_for_the_file() {
    let error = read_file(&[HTML], SIGN_IN_PAGE).await.unwrap_err();

    assert!(error.message.contains("sign-in page"), "{error}");
}

#[tokio::test]
async fn named_html_is_the_file_whatever_it_says() {
    let name = ("content-disposition", "inline; filename=a.html");

    let file = read_file(&[HTML, name], SIGN_IN_PAGE).await.unwrap();

    assert_eq!(file.bytes, SIGN_IN_PAGE);
}

#[tokio::test]
async fn ordinary_html_needs_no_name() {
    let file = read_file(&[HTML], b"<p>Invoice 7</p>").await.unwrap();

    assert_eq!(file.bytes, b"<p>Invoice 7</p>");
}
