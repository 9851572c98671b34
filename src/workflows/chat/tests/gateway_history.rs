//! What a gateway is sent: the reasoning that it needs back, the history, and the config's options.

use serde_json::Value;

use super::{gateway::*, *};
use crate::workflows::chat::record::StoredTurn;

fn signature() -> Value {
    json!({"google": {"thought_signature": "c2ln"}})
}

fn signed_call() -> String {
    let function = json!({"name": "agent_status", "arguments": "{}"});
    let call = json!({"id": "a", "function": function, "extra_content": signature()});

    delta_chunk(json!({"tool_calls": [call]}))
}

fn reasoning_chunk(text: &str) -> String {
    delta_chunk(json!({"reasoning_content": text}))
}

/// The model's messages in the last request.
fn sent_back(env: &TestEnv) -> Vec<Value> {
    let request = request_bodies(env).pop().unwrap();
    let mut messages = request["messages"].as_array().unwrap().clone();
    messages.retain(|message| message["role"] == "assistant");

    messages
}

/// The model's first message as it is sent back in the same turn.
async fn sent_back_in_the_turn(chunks: Vec<String>) -> Value {
    let env = TestEnv::new().await;
    script_replies(&env, vec![round(chunks), round([text_chunk("ok")])]);

    start_chat(&env.with_eva(GATEWAY), "one").await;

    sent_back(&env).remove(0)
}

/// The model's messages of a first turn, as a console with this config sends them in the next.
async fn sent_back_later(first_turn: Vec<Fault>, later_config: &str) -> Vec<Value> {
    let env = TestEnv::new().await;
    script_replies(&env, first_turn);
    let first = start_chat(&env.with_eva(GATEWAY), "one").await;

    script_replies(&env, vec![round([text_chunk("ok")])]);
    continue_chat(&env.with_eva(later_config), &first.chat, "two").await;

    sent_back(&env)
}

fn turn_with_reasoning() -> Vec<Fault> {
    vec![
        round([reasoning_chunk("first"), signed_call()]),
        round([signed_call()]),
        round([reasoning_chunk("last"), text_chunk("Fine")]),
    ]
}

#[tokio::test]
async fn reasoning_and_a_signature_go_back_with_their_call() {
    let chunks = vec![
        reasoning_chunk("let me "),
        reasoning_chunk("look"),
        signed_call(),
    ];

    let message = sent_back_in_the_turn(chunks).await;

    assert_eq!(message["reasoning_content"], "let me look");
    assert_eq!(message["tool_calls"][0]["extra_content"], signature());
}

#[tokio::test]
async fn a_gateway_is_sent_only_the_reasoning_fields_that_it_used() {
    let chunks = vec![delta_chunk(json!({"reasoning": "hm"})), signed_call()];

    let message = sent_back_in_the_turn(chunks).await;

    assert_eq!(message["reasoning"], "hm");
    assert_eq!(message.get("reasoning_content"), None);
}

#[tokio::test]
async fn a_block_of_reasoning_goes_back_whole() {
    let encrypted = json!({"type": "reasoning.encrypted", "data": "x"});
    let pieces = [
        json!({"type": "reasoning.text", "text": "a"}),
        json!({"type": "reasoning.text", "text": "b", "signature": "s"}),
        encrypted.clone(),
    ];
    let mut chunks =
        Vec::from(pieces.map(|piece| delta_chunk(json!({"reasoning_details": [piece]}))));
    chunks.push(signed_call());

    let message = sent_back_in_the_turn(chunks).await;

    let joined = json!({"type": "reasoning.text", "text": "ab", "signature": "s"});
    assert_eq!(message["reasoning_details"], json!([joined, encrypted]));
}

#[tokio::test]
async fn the_history_has_each_round_with_its_own_reasoning_and_signature() {
    let messages = sent_back_later(turn_with_reasoning(), GATEWAY).await;

    let reasoning = Value::from_iter(
        messages
            .iter()
            .map(|sent| sent["reasoning_content"].clone()),
    );
    assert_eq!(reasoning, json!(["first", "", "last"]));
    assert_eq!(messages[1]["tool_calls"][0]["extra_content"], signature());
}

#[tokio::test]
async fn another_model_is_sent_no_signature() {
    let config = GATEWAY.replace("small", "large");

    let messages = sent_back_later(turn_with_reasoning(), &config).await;

    assert_eq!(messages[0]["tool_calls"][0].get("extra_content"), None);
}

#[tokio::test]
async fn long_reasoning_does_not_push_its_turn_out_of_the_history() {
    for length in [100_000, 600_000] {
        let reply = round([reasoning_chunk(&"x".repeat(length)), text_chunk("Fine")]);

        let messages = sent_back_later(vec![reply], GATEWAY).await;

        assert_eq!(messages[0]["content"], "Fine");
    }
}

#[tokio::test]
async fn a_turn_with_no_answer_leaves_no_empty_message() {
    let arguments = r#"{"question": "Which?", "options": ["a", "b"]}"#;
    let replies = [
        Fault::problem(500, "DOWN"),
        round([reasoning_chunk("hm"), text_chunk("\n")]),
        round([call_chunk(0, Some("q"), "ask_question", arguments)]),
    ];

    for reply in replies {
        let messages = sent_back_later(vec![reply], GATEWAY).await;

        assert_eq!(
            messages.last().unwrap()["content"],
            "(No text in this turn.)"
        );
    }
}

#[tokio::test]
async fn the_history_has_the_text_of_an_answer_that_was_cut() {
    let replies = vec![round([signed_call()]), cut_stream([text_chunk("half")])];

    let messages = sent_back_later(replies, GATEWAY).await;

    assert_eq!(messages[1]["content"], "half");
}

#[test]
fn a_turn_that_was_stored_as_a_list_of_parts_is_read_with_its_calls() {
    let json = r#"[
        {"asked": {"text": "one", "notes": "", "effort": "mid"}},
        {"call": {
            "call": {"id": "a", "name": "list_cases", "input": {}},
            "answer": {"text": "none", "is_error": false}
        }},
        {"text": "Fine"},
        {"ended": "done"}
    ]"#;

    let turn = StoredTurn::decode(json).unwrap();
    let messages = transcript::to_exchange(&turn.parts, turn.model_messages).model_messages;

    assert_eq!(messages[0].calls[0].name, "list_cases");
    assert_eq!(messages[1].text, "Fine");
}

#[tokio::test]
async fn a_model_without_tools_is_sent_no_earlier_calls() {
    let config = format!("{GATEWAY}\ntools = false");

    let messages = sent_back_later(turn_with_reasoning(), &config).await;

    assert_eq!(messages, [json!({"role": "assistant", "content": "Fine"})]);
}

/// The request of a turn with this effort, when `[eva]` has this line.
async fn request_with(config_line: &str, effort: Option<Effort>) -> Value {
    let env = TestEnv::new().await;
    script_replies(&env, vec![round([text_chunk("ok")])]);
    let services = env.with_eva(&format!("{GATEWAY}\n{config_line}"));
    let request = TurnRequest {
        text: "one".into(),
        effort,
        ..TurnRequest::default()
    };

    let tools = Tools::for_chat(&services);
    let stop = StopSignal::new(None);
    let chats = services.chats().unwrap();
    chats
        .run_turn(&request, &tools, &stop, |_| ready(()))
        .await
        .unwrap();

    request_bodies(&env).remove(0)
}

#[tokio::test]
async fn a_model_without_tools_is_offered_none() {
    assert_eq!(request_with("tools = false", None).await.get("tools"), None);
}

#[tokio::test]
async fn the_configured_effort_holds_unless_the_turn_has_its_own() {
    let by_default = request_with("effort = 'off'", None).await;
    let chosen = request_with("effort = 'off'", Some(Effort::High)).await;

    assert_eq!(by_default["reasoning_effort"], "none");
    assert_eq!(chosen["reasoning_effort"], "high");
}
