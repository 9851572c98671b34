//! The sample kernel's HTTP routes.

use std::convert::Infallible;

use axum::{
    Json, Router,
    extract::{Path, State},
    middleware,
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::{get, post},
};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Kernel, StoredChat, StoredTurn, TurnEventLog, script, scripted_turn::ScriptedTurn};
use crate::demo::{
    DemoService,
    http::{JsonReply, require_token},
    refusal::Refusal,
    values::text_or_empty,
};

/// The extractor that hands the kernel to a route.
type ServedKernel = State<DemoService<Kernel>>;

pub fn router(kernel: DemoService<Kernel>) -> Router {
    let token_check = middleware::from_fn_with_state(kernel.token.clone(), require_token);

    Router::new()
        .route("/v1/chats", get(list_chats).post(create_chat))
        .route("/v1/chats/{chat}/messages", get(list_messages))
        .route("/v1/chats/{chat}/turns", post(start_turn))
        .route("/v1/chats/{chat}/stream", get(rejoin_turn))
        .route("/v1/chats/{chat}/cancel", post(cancel_turn))
        .route("/v1/tool-calls/{call}/result", post(receive_tool_result))
        .route("/v1/persons/resolve", post(resolve_person))
        .route("/v1/complete", post(answer_side_question))
        .layer(token_check)
        .with_state(kernel)
}

async fn list_chats(State(kernel): ServedKernel) -> Json<Value> {
    let mut items = Vec::new();
    for (index, chat) in kernel.lock().chats.iter().enumerate() {
        items.push(json!({"id": index + 1, "title": chat.title}));
    }

    Json(json!({"items": items}))
}

async fn create_chat(State(kernel): ServedKernel, Json(body): Json<Value>) -> Json<Value> {
    let mut kernel = kernel.lock();
    kernel.chats.push(StoredChat {
        title: body["title"].clone(),
        turns: Vec::new(),
        script: None,
    });

    Json(json!({"id": kernel.chats.len(), "title": body["title"]}))
}

async fn list_messages(State(kernel): ServedKernel, Path(chat_id): Path<usize>) -> JsonReply {
    let mut kernel = kernel.lock();
    let chat = kernel.chat(chat_id)?;

    let mut items = Vec::new();
    for turn in &chat.turns {
        items.push(json!({"role": "user", "text": turn.operator_text}));
        items.push(json!({"role": "assistant", "text": turn.events.answer_text()}));
    }

    Ok(Json(json!({"items": items})))
}

async fn start_turn(
    State(kernel): ServedKernel,
    Path(chat_id): Path<usize>,
    Json(request): Json<Value>,
) -> Result<Response, Refusal> {
    let mut state = kernel.lock();
    let chat = state.chat(chat_id)?;

    let events = TurnEventLog::default();
    chat.turns.push(StoredTurn {
        operator_text: text_or_empty(&request["text"]).to_owned(),
        events: events.clone(),
    });
    let reader = TurnReader::new(&events);

    // The script has its own task, so that the turn continues if the client disconnects.
    let turn = ScriptedTurn {
        kernel: kernel.clone(),
        events,
        request,
    };
    let task = tokio::spawn(async move {
        script::answer(&turn).await;
        turn.events.finish();
    });
    chat.script = Some(task.abort_handle());

    Ok(reader.into_event_stream())
}

/// Streams the chat's newest turn again, from its first event.
async fn rejoin_turn(
    State(kernel): ServedKernel,
    Path(chat_id): Path<usize>,
) -> Result<Response, Refusal> {
    let mut kernel = kernel.lock();
    let Some(turn) = kernel.chat(chat_id)?.turns.last() else {
        return Err(Refusal::not_found("There is no turn to rejoin"));
    };

    Ok(TurnReader::new(&turn.events).into_event_stream())
}

/// How far one client's stream has got in the events of a turn.
struct TurnReader {
    events: watch::Receiver<Vec<Value>>,
    next_index: usize,
    /// How many events the turn had when the client joined. Those are marked as replayed.
    replay_count: usize,
    is_finished: bool,
}

impl TurnReader {
    fn new(log: &TurnEventLog) -> Self {
        Self {
            events: log.subscribe(),
            next_index: 0,
            replay_count: log.event_count(),
            is_finished: false,
        }
    }

    fn into_event_stream(self) -> Response {
        let frames = stream::unfold(self, async |mut reader| {
            let event = reader.next_event().await?;
            let frame = Event::default().data(event.to_string());
            Some((Ok::<_, Infallible>(frame), reader))
        });

        Sse::new(frames).into_response()
    }

    /// Waits for the next event. Returns `None` after the event that ends the turn.
    async fn next_event(&mut self) -> Option<Value> {
        if self.is_finished {
            return None;
        }

        let index = self.next_index;
        let has_arrived = |events: &Vec<Value>| index < events.len();
        let events = self.events.wait_for(has_arrived).await.ok()?;

        let mut event = events[index].clone();
        event["replay"] = (index < self.replay_count).into();

        self.next_index += 1;
        self.is_finished = event["type"] == "done";
        Some(event)
    }
}

async fn cancel_turn(State(kernel): ServedKernel, Path(chat_id): Path<usize>) -> JsonReply {
    let mut kernel = kernel.lock();
    let chat = kernel.chat(chat_id)?;

    let script = chat.script.take();
    if let Some(script) = script {
        script.abort();
    }
    if let Some(turn) = chat.turns.last() {
        turn.events.finish();
    }

    Ok(Json(json!({})))
}

async fn receive_tool_result(
    State(kernel): ServedKernel,
    Path(call_id): Path<String>,
    Json(result): Json<Value>,
) -> JsonReply {
    let result_sender = kernel.lock().pending_calls.remove(&call_id);
    let Some(result_sender) = result_sender else {
        return Err(Refusal::not_found("No such call is waiting"));
    };

    // Nobody receives the result if the turn was cancelled or the call has timed out.
    let _ = result_sender.send(result);

    Ok(Json(json!({})))
}

/// The demo knows only one person.
async fn resolve_person() -> Json<Value> {
    Json(json!({"id": 1}))
}

async fn answer_side_question() -> Json<Value> {
    Json(json!({"text": script::SIDE_QUESTION_ANSWER}))
}
