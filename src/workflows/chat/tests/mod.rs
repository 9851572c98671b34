//! Turns against both kinds of back end, and the helpers that those tests share.

mod gateway;
mod gateway_history;
mod gateway_replies;
mod gateway_turns;
mod kernel;
mod upkeep;

use std::{future::ready, sync::Mutex};

use serde_json::json;

use super::{
    ALL_TURNS, ChatHistory, ChatListing, StopSignal, TurnRequest,
    transcript::{self, Part, TranscriptUpdate},
};
use crate::{
    assistant::Tools,
    clients::chat::{Chat, Effort, StopReason, TurnEnding},
    error::Result,
    testing::{
        TestEnv,
        fault_proxy::{Fault, SeenRequest},
    },
    workflows::Services,
};

/// The operator stops a turn as soon as its answer contains this.
const STOP_WORD: &str = "STOP";

/// What the operator saw of a turn.
struct FinishedTurn {
    result: Result<TurnEnding>,
    /// The parts that followed the operator's message.
    parts: Vec<Part>,
    chat: Chat,
}

impl FinishedTurn {
    fn answer(&self) -> String {
        transcript::answer_text(&self.parts)
    }

    #[track_caller]
    fn assert_incomplete(&self, expected_cause: &str) {
        let Ok(TurnEnding::Incomplete(cause)) = &self.result else {
            panic!("the turn is not incomplete: {:?}", self.result);
        };

        assert_contains(cause, expected_cause);
    }
}

#[track_caller]
fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "no {expected:?} in {text:?}");
}

async fn start_chat(services: &Services, text: &str) -> FinishedTurn {
    run_turn(services, None, text).await
}

async fn continue_chat(services: &Services, chat: &Chat, text: &str) -> FinishedTurn {
    run_turn(services, Some(chat.clone()), text).await
}

async fn run_turn(services: &Services, chat: Option<Chat>, text: &str) -> FinishedTurn {
    let request = TurnRequest {
        chat,
        text: text.to_owned(),
        effort: Some(Effort::Mid),
        ..TurnRequest::default()
    };

    run_request(services, request).await
}

async fn run_request(services: &Services, request: TurnRequest) -> FinishedTurn {
    let stop = StopSignal::new(None);
    let parts = Mutex::new(Vec::new());
    let chat_id = Mutex::new(String::new());

    let show = |updates: Vec<TranscriptUpdate>| {
        let mut parts = parts.lock().unwrap();
        for update in updates {
            transcript::apply(&mut parts, &update);
            if let TranscriptUpdate::ChatId(id) = update {
                *chat_id.lock().unwrap() = id;
            }
        }

        if transcript::answer_text(&parts).contains(STOP_WORD) {
            stop.send_replace(Some(StopReason::Cancel));
        }
        ready(())
    };

    let tools = Tools::for_chat(services);
    let chats = services.chats().unwrap();
    let result = chats.run_turn(&request, &tools, &stop, show).await;

    FinishedTurn {
        result,
        parts: parts.into_inner().unwrap(),
        chat: Chat {
            id: chat_id.into_inner().unwrap(),
            title: String::new(),
        },
    }
}

fn chats_of(listing: &ChatListing) -> Vec<Chat> {
    listing
        .chats
        .iter()
        .map(|listed| listed.chat.clone())
        .collect()
}

async fn history_of(services: &Services, chat: &Chat) -> ChatHistory {
    services.chats().unwrap().history(&chat.id).await.unwrap()
}

/// Replaces the back end with a script. The first reply answers the turn, and each further reply
/// answers one reconnection or one round of tool calls. Any request after those gets a 404.
fn script_replies(env: &TestEnv, replies: Vec<Fault>) {
    let mut replies = replies.into_iter();

    env.eva.inject(move |request| match last_segment(request) {
        "turns" | "stream" | "completions" => {
            let not_found = Fault::problem(404, "NOT_FOUND");
            Some(replies.next().unwrap_or(not_found))
        }
        "result" => Some(Fault::json(200, &json!({}))),
        _ => None,
    });
}

fn last_segment(request: &SeenRequest) -> &str {
    request.path.rsplit('/').next().unwrap()
}

/// The writes that the back end received on paths with this ending.
fn writes_to(env: &TestEnv, path_ending: &str) -> Vec<SeenRequest> {
    let mut writes = env.eva.writes();
    writes.retain(|write| write.path.ends_with(path_ending));

    writes
}

/// A stream that sends these events, and then stays open.
fn open_stream(events: impl IntoIterator<Item = impl std::fmt::Display>) -> Fault {
    Fault::events(events, true)
}

/// A stream that sends these events, and then ends without warning.
fn cut_stream(events: impl IntoIterator<Item = impl std::fmt::Display>) -> Fault {
    Fault::events(events, false)
}
