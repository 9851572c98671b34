//! Turns against both back ends. The kernel is the demo's, or a script in its place; the gateway is always a script.

use std::{future::ready, sync::Mutex};

use serde_json::{Value, json};
use tokio::sync::watch;

use super::{transcript::TranscriptUpdate, *};
use crate::{
    assistant::Tools,
    clients::chat::{Effort, Stop},
    testing::{
        TestEnv,
        fault_proxy::{Fault, SeenRequest},
    },
    workflows::Services,
};

const SHARED: &str = "share_agent_data = true";
const GATEWAY: &str = "share_agent_data = true\nkind = 'openai'\nmodel = 'small'";

struct Taken {
    ending: Result<Ending>,
    parts: Vec<Part>,
    chat: Option<Chat>,
}

/// The turn is stopped when its answer holds `STOP`.
async fn take(services: &Services, chat: Option<Chat>, text: &str) -> Taken {
    let (stop, seen) = (
        watch::Sender::new(None),
        Mutex::new((Vec::new(), chat.clone())),
    );
    let show = |updates: Vec<TranscriptUpdate>| {
        let (parts, chat) = &mut *seen.lock().unwrap();
        for update in &updates {
            transcript::absorb(parts, update);
            if let TranscriptUpdate::Chat(id) = update {
                *chat = Some(Chat {
                    id: id.clone(),
                    title: String::new(),
                });
            }
        }
        if transcript::answer(parts).contains("STOP") {
            stop.send_replace(Some(Stop::Cancel));
        }
        ready(())
    };
    let ask = TurnRequest {
        chat,
        text: text.to_owned(),
        effort: Some(Effort::Mid),
    };
    let ending = services
        .chats()
        .unwrap()
        .take_turn(&ask, &Tools::for_chat(services), &stop, show)
        .await;
    let (parts, chat) = seen.into_inner().unwrap();
    Taken {
        ending,
        parts,
        chat,
    }
}

/// One reply for the turn, and then one for each rejoin or round. After those, 404.
fn script(rig: &TestEnv, replies: Vec<Fault>) {
    let mut replies = replies.into_iter();
    rig.eva
        .inject(move |seen| match seen.path.rsplit('/').next()? {
            "turns" | "stream" | "completions" => {
                replies.next().or(Some(Fault::problem(404, "NOT_FOUND")))
            }
            "result" => Some(Fault::json(200, &json!({}))),
            _ => None,
        });
}

fn sent(rig: &TestEnv, ending: &str) -> Vec<SeenRequest> {
    rig.eva
        .writes()
        .into_iter()
        .filter(|seen| seen.path.ends_with(ending))
        .collect()
}

fn say(text: &str) -> Value {
    json!({"type": "text_delta", "text": text})
}

fn call(id: &str, name: &str) -> Value {
    json!({"type": "tool_call", "call_id": id, "name": name, "input": {}})
}

fn replayed(mut event: Value) -> Value {
    event["replay"] = true.into();
    event
}

fn is_incomplete(taken: &Taken, why: &str) -> bool {
    matches!(&taken.ending, Ok(Ending::Incomplete(said)) if said.contains(why))
}

#[tokio::test]
async fn the_demo_calls_the_tools_and_the_next_turn_tells_each_verdict_once() {
    let rig = TestEnv::new().await;
    let services = rig.with_eva(SHARED);
    let first = take(&services, None, "why?").await;
    let Some(Part::Card(card)) = first
        .parts
        .iter()
        .rfind(|part| matches!(part, Part::Card(_)))
    else {
        panic!("{:?}", first.parts)
    };
    assert!(first.ending == Ok(Ending::Done) && rig.mail.writes().is_empty());
    services
        .outbox
        .store
        .judge_card(card.id.clone(), CardStatus::Rejected)
        .await
        .unwrap();
    for text in ["and?", "again"] {
        take(&services, first.chat.clone(), text).await;
    }
    let turns: Vec<_> = sent(&rig, "/turns").iter().map(SeenRequest::json).collect();
    assert!(
        turns[1]["text"]
            .as_str()
            .unwrap()
            .contains("rejected your card \"Lower threshold by a tenth\"")
    );
    assert_eq!(
        (&turns[2]["text"], &turns[2]["effort"], &turns[2]["sender"]),
        (&json!("again"), &json!("mid"), &json!(1))
    );
    assert_eq!(
        sent(&rig, "/resolve")
            .iter()
            .map(|seen| seen.json()["alias"].clone())
            .collect::<Vec<_>>(),
        ["eva:user/42"]
    );

    let history = rig
        .with_eva(SHARED)
        .chats()
        .unwrap()
        .history("1")
        .await
        .unwrap();
    assert_eq!(
        (
            &history.parts[1..=first.parts.len()],
            history.verdicts[&card.id]
        ),
        (&first.parts[..], CardStatus::Rejected)
    );
}

#[tokio::test]
async fn a_rejoin_repeats_no_text_runs_no_replayed_call_and_fails_the_call_that_the_cut_left() {
    let rig = TestEnv::new().await;
    rig.mail.inject(|_| Some(Fault::Hang));
    let again = [
        say("раз д"),
        call("c1", "list_cases"),
        say("ва"),
        call("c2", "list_cases"),
    ]
    .map(replayed);
    let live = [
        call("c3", "a_kernel_tool"),
        json!({"type": "new_kind", "text": "no"}),
        say("!"),
        json!({"type": "done"}),
    ];
    script(
        &rig,
        vec![
            Fault::events([say("раз "), say("д"), call("c1", "list_cases")], false),
            Fault::events(again.iter().chain(&live), true),
        ],
    );
    let taken = take(&rig.with_eva(SHARED), None, "go").await;
    assert_eq!(
        (transcript::answer(&taken.parts).as_str(), taken.ending),
        ("раз д\n\nва\n\n!", Ok(Ending::Done))
    );
    let [answer] = &sent(&rig, "/result")[..] else {
        panic!("{:?}", rig.eva.writes())
    };
    assert!(
        answer.path.contains("/c1/")
            && answer.json()["is_error"] == true
            && sent(&rig, "/turns").len() == 1
    );
}

#[tokio::test]
async fn a_turn_that_cannot_be_rejoined_keeps_its_text_and_is_not_sent_again() {
    for (rejoin, why) in [
        (Fault::problem(404, "NONE"), "could not be rejoined"),
        (
            Fault::events([replayed(say("other"))], true),
            "another turn",
        ),
    ] {
        let rig = TestEnv::new().await;
        script(&rig, vec![Fault::events([say("half")], false), rejoin]);
        let services = rig.with_eva("");
        assert!(is_incomplete(&take(&services, None, "go").await, why));
        let parts = services.chats().unwrap().history("1").await.unwrap().parts;
        assert!(
            matches!(&parts[..], [Part::Asked { .. }, Part::Text(text), Part::Ended(Ending::Incomplete(_))] if text == "half")
        );
        assert_eq!(sent(&rig, "/turns").len(), 1);
    }
}

#[tokio::test]
async fn a_lost_reply_is_rejoined_only_if_the_kernel_has_the_turn_and_a_refusal_is_not_kept() {
    let rig = TestEnv::new().await;
    let services = rig.with_eva("");
    let mut faults = [
        Fault::LoseReply,
        Fault::problem(503, "BUSY"),
        Fault::problem(422, "NO"),
    ]
    .into_iter();
    rig.eva
        .inject(move |seen| seen.path.ends_with("/turns").then(|| faults.next())?);
    let first = take(&services, None, "hello").await;
    assert!(
        first.ending == Ok(Ending::Done) && transcript::answer(&first.parts).contains("script")
    );
    let second = take(&services, first.chat.clone(), "second").await;
    assert!(is_incomplete(&second, "may or may not") && second.parts.len() == 1);
    assert_eq!(
        take(&services, first.chat, "third")
            .await
            .ending
            .unwrap_err()
            .status(),
        Some(422)
    );
    assert_eq!(
        services
            .chats()
            .unwrap()
            .own_turns("1")
            .await
            .unwrap()
            .len(),
        2
    );
}

#[tokio::test]
async fn a_stop_and_an_endless_answer_both_cancel_the_turn() {
    let rig = TestEnv::new().await;
    script(
        &rig,
        vec![
            Fault::events([say("STOP")], true),
            Fault::events(vec![say(&"x".repeat(900_000)); 5], true),
        ],
    );
    assert_eq!(
        take(&rig.with_eva(""), None, "go").await.ending,
        Ok(Ending::Stopped)
    );
    assert!(is_incomplete(
        &take(&rig.with_eva(""), None, "go").await,
        "4 MB"
    ));
    assert_eq!(sent(&rig, "/cancel").len(), 2);
}

#[tokio::test]
async fn a_kernel_with_no_lists_and_no_token_is_served_from_our_own_record() {
    let rig = TestEnv::new().await;
    rig.eva.inject(|seen| {
        Some(match seen.path.as_str() {
            _ if !seen.is_write() || !seen.header("authorization").is_empty() => {
                Fault::problem(404, "NOT_FOUND")
            }
            "/say/a%2Fb" => Fault::events(
                [
                    say("hi"),
                    json!({"type": "error", "message": "out of credit"}),
                ],
                true,
            ),
            _ => Fault::json(200, &json!({"id": "a/b"})),
        })
    });
    let services = rig.services(&format!(
        "[eva]\nurl = '{}'\ndialect.eva_turn_route = '/say/{{chat}}'",
        rig.eva.url
    ));
    // As if no keyring had one, without asking the developer's.
    services.connections()[1].token.set("".into());
    assert_eq!(
        take(&services, None, "first  words").await.ending,
        Ok(Ending::Failed("out of credit".into()))
    );
    let chats = services.chats().unwrap();
    assert_eq!(
        chats.list("").await.unwrap(),
        (
            vec![Chat {
                id: "a/b".into(),
                title: "first words".into()
            }],
            None
        )
    );
    assert_eq!(
        chats.history("a/b").await.unwrap().parts[1],
        Part::Text("hi".into())
    );
}

fn chunk(delta: Value) -> String {
    json!({"choices": [{"delta": delta}]}).to_string()
}

fn piece(index: u64, id: Option<&str>, name: Option<&str>, arguments: &str) -> String {
    chunk(
        json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}),
    )
}

fn round(chunks: impl IntoIterator<Item = String>) -> Fault {
    Fault::events(chunks.into_iter().chain(["[DONE]".to_owned()]), true)
}

#[tokio::test]
async fn the_gateway_joins_arguments_that_come_in_pieces_and_gets_the_history_from_us() {
    let rig = TestEnv::new().await;
    let calls = [
        chunk(json!({"reasoning_content": "hm"})),
        piece(0, Some("a"), Some("get_case"), "{\"id\": \"M-"),
        piece(1, Some("b"), Some("get_case"), "{oops"),
        piece(0, None, None, "1041\"}"),
    ];
    script(
        &rig,
        vec![
            round(calls),
            round([
                chunk(json!({"content": "Гот"})),
                chunk(json!({"content": "ово"})),
            ]),
            round([]),
        ],
    );
    let first = take(&rig.with_eva(GATEWAY), None, "look").await;
    assert_eq!(
        (&first.parts[0], transcript::answer(&first.parts).as_str()),
        (&Part::Thinking("hm".into()), "Готово")
    );
    take(&rig.with_eva(GATEWAY), first.chat, "thanks").await;
    let bodies: Vec<_> = sent(&rig, "/chat/completions")
        .iter()
        .map(SeenRequest::json)
        .collect();
    let answer = |place: usize| bodies[1]["messages"][place]["content"].as_str().unwrap();
    assert!(
        answer(3).contains("\"id\":\"M-1041\"")
            && answer(4).starts_with("Error: the arguments are not JSON")
    );
    assert_eq!(
        (&bodies[0]["model"], &bodies[0]["reasoning_effort"]),
        (&json!("small"), &json!("medium"))
    );
    let roles: Vec<_> = bodies[2]["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message["role"].as_str().unwrap())
        .collect();
    assert!(
        !bodies[2].to_string().contains("allowed_actions\\\""),
        "an old answer was sent again"
    );
    assert_eq!(
        roles,
        [
            "system",
            "user",
            "assistant",
            "tool",
            "tool",
            "assistant",
            "user"
        ]
    );
}

#[tokio::test]
async fn the_gateway_s_loop_is_bounded_and_each_bad_end_is_told_apart() {
    let rig = TestEnv::new().await;
    let (services, half) = (rig.with_eva(GATEWAY), || chunk(json!({"content": "half"})));
    script(
        &rig,
        (0..20)
            .map(|_| round([piece(0, None, Some("no_such_tool"), "")]))
            .collect(),
    );
    assert!(
        is_incomplete(&take(&services, None, "go").await, "after 8 rounds")
            && rig.eva.writes().len() == 8
    );

    let question = piece(
        0,
        Some("q"),
        Some("ask_question"),
        r#"{"question": "Which?", "options": ["a", "b"]}"#,
    );
    let too_long = json!({"choices": [{"delta": {}, "finish_reason": "length"}]}).to_string();
    let failure = json!({"error": {"message": "context is full"}}).to_string();
    script(
        &rig,
        vec![
            round([question]),
            Fault::events([half()], false),
            round([half(), too_long]),
            round([half(), failure]),
        ],
    );
    assert_eq!(take(&services, None, "go").await.ending, Ok(Ending::Done));
    assert!(is_incomplete(
        &take(&services, None, "go").await,
        "stream ended"
    ));
    assert!(is_incomplete(
        &take(&services, None, "go").await,
        "length limit"
    ));
    let failed = take(&services, None, "go").await;
    assert_eq!(
        (transcript::answer(&failed.parts).as_str(), failed.ending),
        ("half", Ok(Ending::Failed("context is full".into())))
    );
    assert_eq!(rig.eva.writes().len(), 12);
}

#[tokio::test]
async fn another_chat_under_our_id_and_the_replay_of_the_turn_before_are_not_taken_for_ours() {
    let rig = TestEnv::new().await;
    let services = rig.with_eva("");
    let first = take(&services, None, "hello").await;
    rig.eva.inject(|seen| match seen.path.rsplit('/').next()? {
        "turns" => Some(Fault::problem(504, "SLOW")),
        "messages" => Some(Fault::json(
            200,
            &json!([{"role": "user", "text": "hello"}, {"role": "user", "text": "second"}]),
        )),
        _ => None,
    });
    assert!(is_incomplete(
        &take(&services, first.chat.clone(), "second").await,
        "the turn before"
    ));
    rig.eva.inject(|seen| match seen.path.rsplit('/').next()? {
        "messages" => Some(Fault::json(
            200,
            &json!([{"role": "user", "text": "theirs"}]),
        )),
        "chats" => Some(Fault::json(200, &json!({"id": 1}))),
        _ => None,
    });
    assert!(
        take(&services, first.chat, "third")
            .await
            .ending
            .unwrap_err()
            .message
            .contains("someone else's")
    );
    assert_eq!(sent(&rig, "/turns").len(), 2);
    assert!(
        services
            .chats()
            .unwrap()
            .history("1")
            .await
            .unwrap()
            .stale
            .unwrap()
            .message
            .contains("someone else's")
    );
    take(&services, None, "a new chat under the old id").await;
    assert_eq!(
        services
            .chats()
            .unwrap()
            .own_turns("1")
            .await
            .unwrap()
            .len(),
        1
    );
}

#[tokio::test]
async fn a_call_that_is_nested_too_deep_is_refused_and_its_chat_can_still_be_read() {
    let rig = TestEnv::new().await;
    let mut deep = call("c1", "show_plan");
    deep["input"] = (0..125).fold(json!(1), |inner, _| json!([inner]));
    script(
        &rig,
        vec![Fault::events([deep, json!({"type": "done"})], true)],
    );
    let services = rig.with_eva("");
    take(&services, None, "go").await;
    assert!(
        sent(&rig, "/result")[0]
            .json()
            .to_string()
            .contains("nested over")
            && services.chats().unwrap().history("1").await.is_ok()
    );
}
