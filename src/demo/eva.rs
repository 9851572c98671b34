//! The sample kernel: chats, turns that can be rejoined and cancelled, and tool calls that wait for their answers.

use std::{collections::HashMap, convert::Infallible, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, State},
    middleware,
    response::{Sse, sse::Event},
    routing::{get, post},
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::{
    sync::{oneshot, watch},
    task::AbortHandle,
    time::{sleep, timeout},
};

use super::{
    Served,
    agent::{Refusal, refuse},
    eva_script,
    routes::guard,
};

#[derive(Default)]
pub struct Kernel {
    chats: Vec<Chat>,
    waiting: HashMap<String, oneshot::Sender<Value>>,
    calls: u64,
    /// Between two words.
    pace: Duration,
}

struct Chat {
    title: Value,
    /// Each turn's text, and its events so far.
    turns: Vec<(String, watch::Sender<Vec<Value>>)>,
    script: Option<AbortHandle>,
}

impl Kernel {
    pub fn new(lively: bool) -> Self {
        Self {
            pace: Duration::from_millis(if lively { 20 } else { 0 }),
            ..Self::default()
        }
    }

    fn chat(&mut self, id: usize) -> Result<&mut Chat, Refusal> {
        self.chats
            .get_mut(id.wrapping_sub(1))
            .map_or_else(|| refuse(404, "NOT_FOUND", "There is no such chat"), Ok)
    }
}

/// What the script plays a turn on.
pub struct Stage {
    kernel: Served<Kernel>,
    events: watch::Sender<Vec<Value>>,
    pub request: Value,
}

impl Stage {
    fn emit(&self, event: Value) {
        self.events.send_modify(|events| events.push(event));
    }

    pub fn think(&self, text: &str) {
        self.emit(json!({"type": "thinking_delta", "text": text}));
    }

    pub async fn say(&self, text: &str) {
        let pace = self.kernel.lock().pace;
        for word in text.split_inclusive(' ') {
            self.emit(json!({"type": "text_delta", "text": word}));
            if !pace.is_zero() {
                sleep(pace).await;
            }
        }
    }

    pub fn tool(&self, name: &str) -> Option<&Value> {
        self.request["extra_tools"]
            .as_array()?
            .iter()
            .find(|tool| tool["name"] == name)
    }

    /// The console's answer, as JSON if it is that, or the text of its failure.
    pub async fn call(&self, name: &str, input: Value) -> Result<Value, String> {
        self.tool(name)
            .ok_or_else(|| format!("this turn has no tool named {name}"))?;
        let (answer, answered) = oneshot::channel();
        let id = {
            let mut kernel = self.kernel.lock();
            kernel.calls += 1;
            let id = format!("call-{}", kernel.calls);
            kernel.waiting.insert(id.clone(), answer);
            id
        };
        self.emit(json!({"type": "tool_call", "call_id": id, "name": name, "input": input}));
        let result = timeout(Duration::from_secs(30), answered)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or("no answer came")?;
        let text = result["blocks"][0]["content"].as_str().unwrap_or_default();
        self.emit(json!({"type": "tool_result", "call_id": id, "content": text, "is_error": result["is_error"]}));
        if result["is_error"] == true {
            Err(text.to_owned())
        } else {
            Ok(serde_json::from_str(text).unwrap_or_default())
        }
    }
}

type Kept = State<Served<Kernel>>;
type Answer = Result<Json<Value>, Refusal>;

pub fn routes(served: Served<Kernel>) -> Router {
    Router::new()
        .route("/v1/chats", get(list).post(create))
        .route("/v1/chats/{chat}/messages", get(history))
        .route("/v1/chats/{chat}/turns", post(turn))
        .route("/v1/chats/{chat}/stream", get(rejoin))
        .route("/v1/chats/{chat}/cancel", post(cancel))
        .route("/v1/tool-calls/{call}/result", post(take_result))
        .route("/v1/persons/resolve", post(async || Json(json!({"id": 1}))))
        .route(
            "/v1/complete",
            post(async || Json(json!({"text": eva_script::ASIDE}))),
        )
        .layer(middleware::from_fn_with_state(served.token.clone(), guard))
        .with_state(served)
}

async fn list(State(kernel): Kept) -> Json<Value> {
    Json(
        json!({"items": Value::from_iter(kernel.lock().chats.iter().zip(1..).map(|(chat, id)| json!({"id": id, "title": chat.title})))}),
    )
}

async fn create(State(kernel): Kept, Json(body): Json<Value>) -> Json<Value> {
    let chats = &mut kernel.lock().chats;
    chats.push(Chat {
        title: body["title"].clone(),
        turns: Vec::new(),
        script: None,
    });
    Json(json!({"id": chats.len(), "title": body["title"]}))
}

async fn history(State(kernel): Kept, Path(id): Path<usize>) -> Answer {
    let both = |(asked, events): &(String, watch::Sender<Vec<Value>>)| {
        let said: String = events
            .borrow()
            .iter()
            .filter(|event| event["type"] == "text_delta")
            .filter_map(|event| event["text"].as_str())
            .collect();
        [
            json!({"role": "user", "text": asked}),
            json!({"role": "assistant", "text": said}),
        ]
    };
    Ok(Json(
        json!({"items": Value::from_iter(kernel.lock().chat(id)?.turns.iter().flat_map(both))}),
    ))
}

async fn turn(
    State(kernel): Kept,
    Path(id): Path<usize>,
    Json(request): Json<Value>,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, Refusal> {
    let (events, mut state) = (watch::Sender::new(Vec::new()), kernel.lock());
    let chat = state.chat(id)?;
    chat.turns.push((
        request["text"].as_str().unwrap_or_default().to_owned(),
        events.clone(),
    ));
    let stage = Stage {
        kernel: kernel.clone(),
        events: events.clone(),
        request,
    };
    let script = tokio::spawn(async move {
        eva_script::play(&stage).await;
        stage.emit(json!({"type": "done"}));
    });
    chat.script = Some(script.abort_handle());
    Ok(streamed(events.subscribe(), 0))
}

async fn rejoin(
    State(kernel): Kept,
    Path(id): Path<usize>,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, Refusal> {
    let events = kernel
        .lock()
        .chat(id)?
        .turns
        .last()
        .map(|(_, events)| events.subscribe());
    let Some(events) = events else {
        return refuse(404, "NOT_FOUND", "There is no turn to rejoin");
    };
    let replayed = events.borrow().len();
    Ok(streamed(events, replayed))
}

fn streamed(
    events: watch::Receiver<Vec<Value>>,
    replayed: usize,
) -> Sse<impl Stream<Item = Result<Event, Infallible>>> {
    let each = stream::unfold(Some((events, 0)), move |state| async move {
        let (mut events, place) = state?;
        let mut event = events.wait_for(|events| events.len() > place).await.ok()?[place].clone();
        event["replay"] = (place < replayed).into();
        Some((
            Event::default().data(event.to_string()),
            (event["type"] != "done").then_some((events, place + 1)),
        ))
    });
    Sse::new(each.map(Ok))
}

async fn cancel(State(kernel): Kept, Path(id): Path<usize>) -> Answer {
    let mut kernel = kernel.lock();
    let chat = kernel.chat(id)?;
    chat.script.take().iter().for_each(AbortHandle::abort);
    chat.turns
        .last()
        .iter()
        .for_each(|(_, events)| events.send_modify(|events| events.push(json!({"type": "done"}))));
    Ok(Json(json!({})))
}

async fn take_result(
    State(kernel): Kept,
    Path(call): Path<String>,
    Json(result): Json<Value>,
) -> Answer {
    let Some(answer) = kernel.lock().waiting.remove(&call) else {
        return refuse(404, "NOT_FOUND", "No such call is waiting");
    };
    let _ = answer.send(result);
    Ok(Json(json!({})))
}
