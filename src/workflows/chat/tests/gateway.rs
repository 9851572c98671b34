//! Turns against a scripted gateway, which speaks OpenAI's chat completions and keeps no history.

use serde_json::Value;

use super::*;

pub const GATEWAY: &str = "share_agent_data = true\nkind = 'openai'\nmodel = 'small'";

pub fn delta_chunk(delta: Value) -> String {
    json!({"choices": [{"delta": delta}]}).to_string()
}

pub fn text_chunk(text: &str) -> String {
    delta_chunk(json!({"content": text}))
}

/// The first chunk of the tool call with this index.
pub fn call_chunk(index: u64, id: Option<&str>, tool: &str, arguments: &str) -> String {
    let function = json!({"name": tool, "arguments": arguments});

    delta_chunk(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}))
}

/// A chunk that continues the arguments of the tool call with this index.
fn arguments_chunk(index: u64, arguments: &str) -> String {
    let function = json!({"name": null, "arguments": arguments});

    delta_chunk(json!({"tool_calls": [{"index": index, "id": null, "function": function}]}))
}

/// One complete response of the model.
pub fn round(chunks: impl IntoIterator<Item = String>) -> Fault {
    round_ending_in("stop".into(), chunks)
}

pub fn round_ending_in(finish_reason: Value, chunks: impl IntoIterator<Item = String>) -> Fault {
    let finish = json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]});

    open_stream(
        chunks
            .into_iter()
            .chain([finish.to_string(), "[DONE]".to_owned()]),
    )
}

pub fn request_bodies(env: &TestEnv) -> Vec<Value> {
    let requests = writes_to(env, "/chat/completions");

    requests.iter().map(SeenRequest::json).collect()
}

/// Runs a turn in which the model reasons, makes two calls and answers. The arguments of the first
/// call come in two pieces, and those of the second are not JSON.
async fn run_turn_with_two_calls(env: &TestEnv) -> FinishedTurn {
    let calls = round([
        delta_chunk(json!({"reasoning_content": "hm"})),
        call_chunk(0, Some("a"), "get_case", r#"{"id": "M-"#),
        call_chunk(1, Some("b"), "get_case", "{oops"),
        arguments_chunk(0, r#"1041"}"#),
    ]);
    let answer = round([text_chunk("Гот"), text_chunk("ово")]);
    script_replies(env, vec![calls, answer]);

    start_chat(&env.with_eva(GATEWAY), "look").await
}

/// Runs a turn that gets this reply, and checks that the gateway was asked only once.
pub(super) async fn run_single_round(reply: Fault) -> FinishedTurn {
    let env = TestEnv::new().await;
    script_replies(&env, vec![reply]);

    let turn = start_chat(&env.with_eva(GATEWAY), "go").await;

    assert_eq!(env.eva.writes().len(), 1);
    turn
}

#[tokio::test]
async fn the_reasoning_and_the_answer_are_shown() {
    let env = TestEnv::new().await;

    let turn = run_turn_with_two_calls(&env).await;

    assert_eq!(turn.parts[0], Part::Thinking("hm".into()));
    assert_eq!(turn.answer(), "Готово");
}

#[tokio::test]
async fn a_request_names_the_model_and_the_effort() {
    let env = TestEnv::new().await;

    run_turn_with_two_calls(&env).await;

    let first_request = &request_bodies(&env)[0];
    assert_eq!(first_request["model"], "small");
    assert_eq!(first_request["reasoning_effort"], "medium");
}

#[tokio::test]
async fn arguments_that_come_in_pieces_are_joined_and_broken_ones_are_refused() {
    let env = TestEnv::new().await;

    run_turn_with_two_calls(&env).await;

    // The answers follow the instructions, the operator's message and the model's calls.
    let messages = &request_bodies(&env)[1]["messages"];
    let first_answer = messages[3]["content"].as_str().unwrap();
    let second_answer = messages[4]["content"].as_str().unwrap();
    assert_contains(first_answer, r#""id":"M-1041""#);
    assert!(second_answer.starts_with("Error: the arguments are not JSON"));
}

#[tokio::test]
async fn the_next_turn_carries_the_stored_history_without_the_old_tool_output() {
    let env = TestEnv::new().await;
    let first = run_turn_with_two_calls(&env).await;
    script_replies(&env, vec![round([])]);

    continue_chat(&env.with_eva(GATEWAY), &first.chat, "thanks").await;

    let request = &request_bodies(&env)[2];
    let messages = request["messages"].as_array().unwrap();
    let roles: Vec<&str> = messages
        .iter()
        .map(|message| message["role"].as_str().unwrap())
        .collect();
    assert_eq!(
        roles.join(" "),
        "system user assistant tool tool assistant user"
    );

    let key_in_old_output = r#"allowed_actions\""#;
    assert!(!request.to_string().contains(key_in_old_output));
}

#[tokio::test]
async fn a_model_that_keeps_calling_tools_is_stopped_after_eight_rounds() {
    let env = TestEnv::new().await;
    let rounds = (0..20).map(|_| round([call_chunk(0, None, "no_such_tool", "")]));
    script_replies(&env, rounds.collect());

    let turn = start_chat(&env.with_eva(GATEWAY), "go").await;

    turn.assert_incomplete("after 8 rounds");
    assert_eq!(env.eva.writes().len(), 8);
}

#[tokio::test]
async fn a_question_card_ends_the_turn() {
    let arguments = r#"{"question": "Which?", "options": ["a", "b"]}"#;
    let question = call_chunk(0, Some("q"), "ask_question", arguments);

    let turn = run_single_round(round([question])).await;

    assert_eq!(turn.result, Ok(TurnEnding::Done));
}

#[tokio::test]
async fn a_stream_that_is_cut_leaves_the_turn_incomplete() {
    let turn = run_single_round(cut_stream([text_chunk("half")])).await;

    turn.assert_incomplete("stream ended");
}

#[tokio::test]
async fn an_answer_that_reaches_the_length_limit_is_incomplete() {
    let too_long = json!({"choices": [{"delta": {}, "finish_reason": "length"}]});

    let turn = run_single_round(round([text_chunk("half"), too_long.to_string()])).await;

    turn.assert_incomplete("length limit");
}

#[tokio::test]
async fn an_error_in_the_stream_fails_the_turn_and_keeps_its_text() {
    let error = json!({"error": {"message": "context is full"}});

    let turn = run_single_round(round([text_chunk("half"), error.to_string()])).await;

    assert_eq!(turn.answer(), "half");
    assert_eq!(
        turn.result,
        Ok(TurnEnding::Failed("context is full".into()))
    );
}
