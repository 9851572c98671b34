//! The many forms in which gateways answer, finish and refuse.

use serde_json::Value;

use super::{gateway::*, *};

fn whole_answer(message: Value, finish_reason: &str) -> Value {
    json!({"choices": [{"message": message, "finish_reason": finish_reason}]})
}

fn raw_reply(status: u16, media_type: &str, chunks: &[&str]) -> Fault {
    let headers = vec![("content-type", media_type.to_owned())];
    let chunks = chunks.iter().map(|chunk| chunk.as_bytes().to_vec());

    Fault::Reply(status, headers, chunks.collect(), false)
}

fn rate_limit(seconds: u64) -> Fault {
    Fault::Reply(
        429,
        vec![("retry-after", seconds.to_string())],
        Vec::new(),
        false,
    )
}

/// Runs a turn whose first round calls a tool, and whose later requests get these replies.
async fn run_after_a_call(env: &TestEnv, mut replies: Vec<Fault>) -> FinishedTurn {
    replies.insert(0, round([call_chunk(0, Some("a"), "agent_status", "{}")]));
    script_replies(env, replies);

    start_chat(&env.with_eva(GATEWAY), "go").await
}

async fn ask_aside(reply: Fault) -> Result<String> {
    let env = TestEnv::new().await;
    script_replies(&env, vec![reply]);
    let services = env.with_eva(GATEWAY);

    services
        .chats()
        .unwrap()
        .ask_side_question("hi", None)
        .await
}

#[tokio::test]
async fn only_a_known_good_finish_reason_is_finished() {
    let causes = [
        (json!("model_length"), "model_length"),
        (json!("tool_calls"), "no call came"),
        (Value::Null, "did not say"),
    ];

    for (reason, cause) in causes {
        let turn = run_single_round(round_ending_in(reason, [text_chunk("half")])).await;

        turn.assert_incomplete(cause);
    }
}

#[tokio::test]
async fn the_calls_of_a_reply_that_was_cut_short_are_not_run() {
    let call = call_chunk(0, Some("a"), "agent_status", "");

    let turn = run_single_round(round_ending_in("error".into(), [call])).await;

    assert!(matches!(turn.parts[..], [Part::Ended(_)]));
}

#[tokio::test]
async fn content_may_be_a_list_of_parts() {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]});
    let parts = delta_chunk(json!({"content": [thinking, {"type": "text", "text": "Do not"}]}));

    let turn = run_single_round(round([parts, text_chunk(" resume")])).await;

    assert_eq!(turn.parts[0], Part::Thinking("hm".into()));
    assert_eq!(turn.answer(), "Do not resume");
}

#[tokio::test]
async fn leading_think_tags_are_shown_as_reasoning() {
    let turn = run_single_round(round([text_chunk("<think>hm</think>Yes")])).await;

    assert_eq!(turn.parts[0], Part::Thinking("hm".into()));
    assert_eq!(turn.answer(), "Yes");
}

#[tokio::test]
async fn a_whole_answer_is_read_whatever_its_media_type() {
    let answer = whole_answer(json!({"content": "hello"}), "stop").to_string();

    for media_type in ["application/json", "text/event-stream"] {
        let turn = run_single_round(raw_reply(200, media_type, &["\n", &answer])).await;

        assert_eq!(turn.answer(), "hello");
        assert_eq!(turn.result, Ok(TurnEnding::Done));
    }
}

#[tokio::test]
async fn the_calls_of_a_whole_answer_are_run() {
    let env = TestEnv::new().await;
    let call = json!({"function": {"name": "agent_status", "arguments": ""}});
    let answer = whole_answer(json!({"tool_calls": [call, call]}), "tool_calls");
    script_replies(&env, vec![Fault::json(200, &answer)]);

    start_chat(&env.with_eva(GATEWAY), "go").await;

    let messages = &request_bodies(&env)[1]["messages"];
    assert_eq!(messages[3]["role"], "tool");
    assert_eq!(messages[4]["role"], "tool");
}

#[tokio::test]
async fn a_side_question_may_be_answered_with_a_stream() {
    let answer = ask_aside(round([text_chunk("<think>hm</think>hello")])).await;

    assert_eq!(answer.unwrap(), "hello");
}

#[tokio::test]
async fn a_side_answer_that_was_cut_short_is_an_error() {
    let answer = whole_answer(json!({"content": "half"}), "length");

    let error = ask_aside(Fault::json(200, &answer)).await.unwrap_err();

    assert_contains(&error.message, "length limit");
}

#[tokio::test]
async fn the_reason_for_a_refusal_is_shown_once_whatever_its_shape() {
    let bodies = [
        r#"{"error": {"message": "the-reason"}}"#,
        r#"[{"error": {"message": "the-reason"}}]"#,
        r#"{"object": "error", "message": "the-reason"}"#,
        r#"{"error": {"message": "Provider error", "metadata": {"raw": "the-reason"}}}"#,
        r#"{"fault": {"why": "the-reason"}}"#,
        "the-reason",
        "<html><h1>the-reason</h1></html>",
    ];

    for body in bodies {
        let turn = run_single_round(raw_reply(400, "text/plain", &[body])).await;

        let message = turn.result.unwrap_err().message;
        assert_eq!(message.matches("the-reason").count(), 1, "{message}");
    }
}

#[tokio::test]
async fn an_error_with_a_good_status_fails_the_turn() {
    let error = json!([{"error": {"message": "no credit"}}]);

    let turn = run_single_round(Fault::json(200, &error)).await;

    assert_eq!(turn.result, Ok(TurnEnding::Failed("no credit".into())));
}

#[tokio::test]
async fn a_refusal_of_tools_names_the_config_key() {
    let error = json!({"error": {"message": "small does not support tools"}});

    let turn = run_single_round(Fault::json(400, &error)).await;

    assert_contains(&turn.result.unwrap_err().to_string(), "tools = false");
}

#[tokio::test]
async fn a_rate_limit_between_rounds_is_waited_out() {
    let env = TestEnv::new().await;
    let replies = vec![rate_limit(0), rate_limit(0), round([text_chunk("ok")])];

    let turn = run_after_a_call(&env, replies).await;

    assert_eq!(turn.result, Ok(TurnEnding::Done));
}

#[tokio::test]
async fn a_rate_limit_that_never_ends_is_given_up_after_six_more_tries() {
    let env = TestEnv::new().await;

    let turn = run_after_a_call(&env, (0..20).map(|_| rate_limit(0)).collect()).await;

    assert!(matches!(turn.result, Ok(TurnEnding::Failed(_))));
    assert_eq!(env.eva.writes().len(), 8);
}

#[tokio::test]
async fn a_rate_limit_of_an_hour_is_not_waited_for() {
    let env = TestEnv::new().await;

    let turn = run_after_a_call(&env, vec![rate_limit(3600)]).await;

    assert!(matches!(turn.result, Ok(TurnEnding::Failed(_))));
}
