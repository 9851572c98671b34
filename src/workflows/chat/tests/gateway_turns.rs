//! The count of tokens, the choice of a model, and turns that replace the one before.

use serde_json::Value;

use super::{gateway::*, *};
use crate::clients::chat::TokenUsage;

fn usage_chunk(input_tokens: u64, output_tokens: u64) -> String {
    let usage = json!({"prompt_tokens": input_tokens, "completion_tokens": output_tokens});

    json!({"choices": [], "usage": usage}).to_string()
}

fn answers(texts: &[&str]) -> Vec<Fault> {
    texts.iter().map(|text| round([text_chunk(text)])).collect()
}

fn edit(chat: &Chat, old_text: &str, new_text: &str) -> TurnRequest {
    TurnRequest {
        chat: Some(chat.clone()),
        text: new_text.to_owned(),
        replaced_message: Some(old_text.to_owned()),
        ..TurnRequest::default()
    }
}

/// The texts of the last request's messages, without the instructions.
fn last_conversation(env: &TestEnv) -> Vec<Value> {
    let body = request_bodies(env).pop().unwrap();
    let messages = &body["messages"].as_array().unwrap()[1..];

    messages
        .iter()
        .map(|message| message["content"].clone())
        .collect()
}

#[tokio::test]
async fn the_tokens_of_all_rounds_are_added_up() {
    let env = TestEnv::new().await;
    let call = call_chunk(0, Some("a"), "list_cases", "{}");
    let calls = round([call, usage_chunk(10, 1), usage_chunk(10, 2)]);
    script_replies(
        &env,
        vec![calls, round([text_chunk("ok"), usage_chunk(30, 5)])],
    );

    let turn = start_chat(&env.with_eva(GATEWAY), "go").await;

    let usage = Part::Usage(TokenUsage {
        model: "small".into(),
        input_tokens: 40,
        output_tokens: 7,
    });
    assert!(turn.parts.contains(&usage), "{:?}", turn.parts);
}

#[tokio::test]
async fn a_gateway_that_refuses_to_count_tokens_answers_and_is_not_asked_again() {
    for reason in ["Unrecognized argument: stream_options", "Bad request"] {
        let env = TestEnv::new().await;
        let mut replies = vec![Fault::json(400, &json!({"error": {"message": reason}}))];
        replies.extend(answers(&["one", "two"]));
        script_replies(&env, replies);
        let services = env.with_eva(GATEWAY);

        let first = start_chat(&services, "go").await;
        continue_chat(&services, &first.chat, "on").await;

        let bodies = request_bodies(&env);
        let asked: Vec<bool> = bodies
            .iter()
            .map(|body| body["stream_options"].is_object())
            .collect();
        assert_eq!(first.answer(), "one");
        assert_eq!(asked, [true, false, false]);
    }
}

#[tokio::test]
async fn a_turn_goes_to_the_model_that_it_names() {
    let env = TestEnv::new().await;
    script_replies(&env, answers(&["ok"]));
    let request = TurnRequest {
        text: "go".into(),
        model: Some("large".into()),
        ..TurnRequest::default()
    };

    run_request(&env.with_eva(GATEWAY), request).await;

    assert_eq!(request_bodies(&env)[0]["model"], "large");
}

#[tokio::test]
async fn a_turn_that_names_a_model_is_not_sent_to_a_kernel() {
    let env = TestEnv::new().await;
    let request = TurnRequest {
        text: "go".into(),
        model: Some("large".into()),
        ..TurnRequest::default()
    };

    let turn = run_request(&env.with_eva(""), request).await;

    assert_contains(&turn.result.unwrap_err().message, "chooses the model");
    assert!(env.eva.writes().is_empty());
}

#[tokio::test]
async fn a_replaced_turn_is_never_sent_to_the_model_again() {
    let env = TestEnv::new().await;
    script_replies(&env, answers(&["wrong", "right", "more"]));
    let services = env.with_eva(GATEWAY);
    let chat = start_chat(&services, "tpyo").await.chat;

    run_request(&services, edit(&chat, "tpyo", "typo")).await;
    assert_eq!(last_conversation(&env), ["typo"]);

    continue_chat(&services, &chat, "next").await;
    assert_eq!(last_conversation(&env), ["typo", "right", "next"]);
}

#[tokio::test]
async fn an_edit_does_not_replace_a_turn_that_another_console_added() {
    let env = TestEnv::new().await;
    script_replies(&env, answers(&["a", "b", "c"]));
    let services = env.with_eva(GATEWAY);
    let chat = start_chat(&services, "mine").await.chat;
    continue_chat(&services, &chat, "theirs").await;

    run_request(&services, edit(&chat, "mine", "edited")).await;

    assert_eq!(
        last_conversation(&env),
        ["mine", "a", "theirs", "b", "edited"]
    );
}
