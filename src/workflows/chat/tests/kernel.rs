//! Turns against a kernel: the demo's, or a script that stands in for it.

use serde_json::Value;

use super::*;
use crate::{model::ids::AgentId, store::chats::CardStatus};

const SHARE_DATA: &str = "share_agent_data = true";

fn text_event(text: &str) -> Value {
    json!({"type": "text_delta", "text": text})
}

fn call_event(call_id: &str, tool: &str) -> Value {
    json!({"type": "tool_call", "call_id": call_id, "name": tool, "input": {}})
}

fn done_event() -> Value {
    json!({"type": "done"})
}

/// The event as a kernel repeats it to a client that has reconnected.
fn replayed(mut event: Value) -> Value {
    event["replay"] = true.into();
    event
}

/// Makes the kernel fail the next turn in this way.
fn fail_next_turn(env: &TestEnv, fault: Fault) {
    let mut fault = Some(fault);

    env.eva.inject(move |request| match last_segment(request) {
        "turns" => fault.take(),
        _ => None,
    });
}

/// A kernel's history that holds these messages of the operator.
fn history_reply(messages: &[&str]) -> Fault {
    let items = messages
        .iter()
        .map(|text| json!({"role": "user", "text": text}));

    Fault::json(200, &items.collect())
}

async fn count_stored_turns(services: &Services, chat_id: &str) -> usize {
    let chats = services.chats().unwrap();

    chats.stored_turns(chat_id, ALL_TURNS).await.unwrap().len()
}

/// Rejects the last card of the turn, and returns that card's id.
async fn reject_last_card(services: &Services, turn: &FinishedTurn) -> String {
    let card = turn.parts.iter().rev().find_map(Part::as_card).unwrap();
    let store = &services.outbox.store;

    let stored = store.set_card_status(card.id.clone(), CardStatus::Rejected);
    stored.await.unwrap();

    card.id.clone()
}

#[tokio::test]
async fn a_turn_that_proposes_a_change_writes_nothing_to_the_agent() {
    let env = TestEnv::new().await;

    let turn = start_chat(&env.with_eva(SHARE_DATA), "why?").await;

    assert_eq!(turn.result, Ok(TurnEnding::Done));
    assert!(turn.parts.iter().any(|part| part.as_card().is_some()));
    assert!(env.mail.writes().is_empty());
}

#[tokio::test]
async fn the_model_is_told_of_a_rejected_card_in_the_next_turn_only() {
    let env = TestEnv::new().await;
    let services = env.with_eva(SHARE_DATA);
    let first = start_chat(&services, "why?").await;
    reject_last_card(&services, &first).await;

    continue_chat(&services, &first.chat, "and?").await;
    continue_chat(&services, &first.chat, "again").await;

    let turns = writes_to(&env, "/turns");
    assert_contains(
        turns[1].json()["text"].as_str().unwrap(),
        "rejected your card \"Lower threshold by a tenth\"",
    );
    assert_eq!(turns[2].json()["text"], "again");
}

#[tokio::test]
async fn the_sender_is_looked_up_once_and_goes_with_each_turn_as_the_effort_does() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");

    let first = start_chat(&services, "hello").await;
    continue_chat(&services, &first.chat, "again").await;

    let second_turn = writes_to(&env, "/turns")[1].json();
    assert_eq!(second_turn["sender"], 1);
    assert_eq!(second_turn["effort"], "mid");

    let lookups = writes_to(&env, "/resolve");
    assert_eq!(lookups.len(), 1);
    assert_eq!(lookups[0].json()["alias"], "eva:user/42");
}

#[tokio::test]
async fn the_history_has_the_calls_the_cards_and_their_status_after_a_restart() {
    let env = TestEnv::new().await;
    let services = env.with_eva(SHARE_DATA);
    let first = start_chat(&services, "why?").await;
    let card_id = reject_last_card(&services, &first).await;
    continue_chat(&services, &first.chat, "and?").await;

    let restarted = env.with_eva(SHARE_DATA);
    let history = history_of(&restarted, &first.chat).await;

    let after_first_message = &history.parts[1..];
    assert_eq!(after_first_message[..first.parts.len()], first.parts);
    assert_eq!(history.card_statuses[&card_id], CardStatus::Rejected);
}

/// Runs a turn that is cut while its call `c1` is running. After the reconnection, the kernel
/// replays the turn so far, with a call `c2` that was never seen live, and then finishes it.
async fn run_rejoined_turn(env: &TestEnv) -> FinishedTurn {
    let before_cut = [
        text_event("раз "),
        text_event("д"),
        call_event("c1", "list_cases"),
    ];
    let after_cut = [
        replayed(text_event("раз д")),
        replayed(call_event("c1", "list_cases")),
        replayed(text_event("ва")),
        replayed(call_event("c2", "list_cases")),
        call_event("c3", "a_kernel_tool"),
        json!({"type": "new_kind", "text": "no"}),
        text_event("!"),
        done_event(),
    ];
    script_replies(env, vec![cut_stream(before_cut), open_stream(after_cut)]);
    env.mail.inject(|_| Some(Fault::Hang));

    start_chat(&env.with_eva(SHARE_DATA), "go").await
}

#[tokio::test]
async fn a_rejoined_turn_repeats_no_text_and_is_not_sent_again() {
    let env = TestEnv::new().await;

    let turn = run_rejoined_turn(&env).await;

    assert_eq!(turn.answer(), "раз д\n\nва\n\n!");
    assert_eq!(turn.result, Ok(TurnEnding::Done));
    assert_eq!(writes_to(&env, "/turns").len(), 1);
}

#[tokio::test]
async fn a_rejoined_turn_fails_the_interrupted_call_and_runs_no_replayed_call() {
    let env = TestEnv::new().await;

    run_rejoined_turn(&env).await;

    let answers = writes_to(&env, "/result");
    assert_eq!(answers.len(), 1);
    assert_contains(&answers[0].path, "/c1/");
    assert_eq!(answers[0].json()["is_error"], true);
}

/// Cuts a turn after its first word, and answers the reconnection with `rejoin_reply`. The turn
/// must then be incomplete, keep that word, and not be sent again.
async fn assert_rejoin_fails(rejoin_reply: Fault, expected_cause: &str) {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    script_replies(&env, vec![cut_stream([text_event("half")]), rejoin_reply]);

    let turn = start_chat(&services, "go").await;

    turn.assert_incomplete(expected_cause);
    assert_eq!(writes_to(&env, "/turns").len(), 1);

    let parts = history_of(&services, &turn.chat).await.parts;
    assert_eq!(parts.len(), 3);
    assert!(parts[0].starts_turn());
    assert_eq!(parts[1], Part::Text("half".into()));
    assert!(matches!(parts[2], Part::Ended(TurnEnding::Incomplete(_))));
}

#[tokio::test]
async fn a_turn_that_cannot_be_rejoined_keeps_its_text_and_is_not_sent_again() {
    assert_rejoin_fails(Fault::problem(404, "NONE"), "could not be rejoined").await;
}

#[tokio::test]
async fn the_replay_of_another_turn_is_not_added_to_a_cut_turn() {
    let other_turn = open_stream([replayed(text_event("other"))]);

    assert_rejoin_fails(other_turn, "another turn").await;
}

#[tokio::test]
async fn a_turn_whose_reply_is_lost_is_rejoined_if_the_kernel_has_it() {
    let env = TestEnv::new().await;
    fail_next_turn(&env, Fault::LoseReply);

    let turn = start_chat(&env.with_eva(""), "hello").await;

    assert_eq!(turn.result, Ok(TurnEnding::Done));
    assert_contains(&turn.answer(), "script");
}

#[tokio::test]
async fn a_turn_that_may_not_have_arrived_is_incomplete_and_stays_stored() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let first = start_chat(&services, "hello").await;
    fail_next_turn(&env, Fault::problem(503, "BUSY"));

    let second = continue_chat(&services, &first.chat, "second").await;

    second.assert_incomplete("may or may not");
    assert!(matches!(second.parts[..], [Part::Ended(_)]));
    assert_eq!(count_stored_turns(&services, &first.chat.id).await, 2);
}

#[tokio::test]
async fn a_refused_turn_is_an_error_and_is_not_stored() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let first = start_chat(&services, "hello").await;
    fail_next_turn(&env, Fault::problem(422, "NO"));

    let refused = continue_chat(&services, &first.chat, "second").await;

    assert_eq!(refused.result.unwrap_err().status(), Some(422));
    assert_eq!(count_stored_turns(&services, &first.chat.id).await, 1);
}

#[tokio::test]
async fn stopping_a_turn_cancels_it_in_the_kernel() {
    let env = TestEnv::new().await;
    script_replies(&env, vec![open_stream([text_event(STOP_WORD)])]);

    let turn = start_chat(&env.with_eva(""), "go").await;

    assert_eq!(turn.result, Ok(TurnEnding::Stopped));
    assert_eq!(writes_to(&env, "/cancel").len(), 1);
}

#[tokio::test]
async fn an_endless_answer_is_cancelled_at_the_size_limit() {
    let env = TestEnv::new().await;
    let large_event = text_event(&"x".repeat(900_000));
    script_replies(&env, vec![open_stream(vec![large_event; 5])]);

    let turn = start_chat(&env.with_eva(""), "go").await;

    turn.assert_incomplete("4 MB");
    assert_eq!(writes_to(&env, "/cancel").len(), 1);
}

/// A kernel that takes no token and answers no read. Its only chat has the id `a/b`.
fn write_only_kernel(request: &SeenRequest) -> Option<Fault> {
    let has_token = !request.header("authorization").is_empty();

    let reply = if has_token || !request.is_write() {
        Fault::problem(404, "NOT_FOUND")
    } else if request.path == "/say/a%2Fb" {
        let failure = json!({"type": "error", "message": "out of credit"});
        open_stream([text_event("hi"), failure])
    } else {
        Fault::json(200, &json!({"id": "a/b"}))
    };

    Some(reply)
}

#[tokio::test]
async fn a_kernel_that_lists_nothing_is_served_from_the_stored_record() {
    let env = TestEnv::new().await;
    env.eva.inject(write_only_kernel);
    let services = env.services(&format!(
        "[eva]\nurl = '{}'\ndialect.eva_turn_route = '/say/{{chat}}'",
        env.eva.url
    ));
    // An empty token stands for none, and keeps the test away from the developer's keyring.
    let eva_connection = &services.connections()[1];
    eva_connection.token.set("".into());

    let turn = start_chat(&services, "first  words").await;
    assert_eq!(turn.result, Ok(TurnEnding::Failed("out of credit".into())));

    let listing = services.chats().unwrap().list("").await.unwrap();
    let stored_chat = Chat {
        id: "a/b".into(),
        title: "first words".into(),
    };
    assert_eq!(chats_of(&listing), [stored_chat]);
    assert_eq!(listing.incomplete, None);

    let history = history_of(&services, &turn.chat).await;
    assert_eq!(history.parts[1], Part::Text("hi".into()));
}

#[tokio::test]
async fn the_replay_of_the_previous_turn_is_not_taken_for_the_answer() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let first = start_chat(&services, "hello").await;
    env.eva.inject(|request| match last_segment(request) {
        "turns" => Some(Fault::problem(504, "SLOW")),
        "messages" => Some(history_reply(&["hello", "second"])),
        _ => None,
    });

    let second = continue_chat(&services, &first.chat, "second").await;

    second.assert_incomplete("the turn before");
    assert_eq!(writes_to(&env, "/turns").len(), 2);
}

/// Starts chat 1, and then makes the kernel act as if it had been reset: its chat 1 holds someone
/// else's message, and a new chat gets the id 1 again.
async fn start_chat_and_reset_kernel(env: &TestEnv, services: &Services) -> Chat {
    let first = start_chat(services, "hello").await;

    env.eva.inject(|request| match last_segment(request) {
        "messages" => Some(history_reply(&["theirs"])),
        "chats" => Some(Fault::json(200, &json!({"id": 1}))),
        _ => None,
    });

    first.chat
}

#[tokio::test]
async fn no_turn_is_sent_to_a_chat_whose_id_was_reused() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let chat = start_chat_and_reset_kernel(&env, &services).await;

    let refused = continue_chat(&services, &chat, "second").await;

    assert_contains(&refused.result.unwrap_err().message, "someone else's");
    assert_eq!(writes_to(&env, "/turns").len(), 1);
}

#[tokio::test]
async fn the_history_warns_of_a_reused_id() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let chat = start_chat_and_reset_kernel(&env, &services).await;

    let history = history_of(&services, &chat).await;

    assert_contains(&history.warning.unwrap().message, "someone else's");
}

#[tokio::test]
async fn a_new_chat_under_a_reused_id_has_none_of_the_old_turns() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let old_chat = start_chat_and_reset_kernel(&env, &services).await;

    let turn = start_chat(&services, "a new chat under the old id").await;

    assert_eq!(turn.chat.id, old_chat.id);
    assert_eq!(count_stored_turns(&services, &old_chat.id).await, 1);
}

#[tokio::test]
async fn a_call_that_is_nested_too_deeply_is_refused_and_its_chat_can_still_be_read() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let mut deep_call = call_event("c1", "show_plan");
    deep_call["input"] = (0..125).fold(json!(1), |inner, _| json!([inner]));
    script_replies(&env, vec![open_stream([deep_call, done_event()])]);

    let turn = start_chat(&services, "go").await;

    let answer = writes_to(&env, "/result")[0].json();
    assert_contains(&answer.to_string(), "nested over");

    let history = services.chats().unwrap().history(&turn.chat.id).await;
    assert!(history.is_ok());
}

#[tokio::test]
async fn a_message_that_holds_eva_s_token_is_neither_sent_nor_stored() {
    let env = TestEnv::new().await;
    let token = std::fs::read_to_string(env.folder.path().join("eva")).unwrap();
    let services = env.with_eva("");

    let turn = start_chat(&services, &format!("why does {token} fail")).await;

    assert_contains(&turn.result.unwrap_err().message, "holds the token of eva");
    assert!(env.eva.requests().is_empty());
    assert!(
        services
            .chats()
            .unwrap()
            .stored_chats("")
            .await
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn a_side_question_that_holds_an_agent_s_token_is_refused() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    services.agents[AgentId::FIRST].info().await.unwrap();
    let question = format!("what is {}?", env.mail_agent().token);

    let answer = services
        .chats()
        .unwrap()
        .ask_side_question(&question, None)
        .await;

    assert_contains(&answer.unwrap_err().message, "holds the token of mail");
}
