//! The chat back end for an OpenAI-compatible gateway.
//!
//! A gateway remembers nothing, so each request carries the history. A turn is a series of rounds:
//! the console sends a request, runs the tools that the reply calls, and sends their results in the
//! next request.

mod messages;
mod reply;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde_json::{Value, json};
use uuid::Uuid;

use self::reply::{ModelReply, RawCall};
use super::{
    ChatBackend, ChatEvent, ChatHost, Effort, ToolAnswer, ToolCall, ToolSpec, Turn, TurnEnding,
    may_have_arrived,
};
use crate::{
    error::{Error, ErrorKind, Result},
    json,
    net::{Call, Http, sse::SseStream},
};

const COMPLETIONS_PATH: &str = "/chat/completions";
const MAX_ROUNDS: usize = 8;
const CHAT_ID_LENGTH: usize = 12;

/// A client of one model behind a gateway.
pub struct Gateway {
    http: Http,
    model: String,
}

impl Gateway {
    pub fn new(http: Http, model: String) -> Self {
        Self { http, model }
    }

    fn completion_request(&self, mut body: Value) -> Call {
        body["model"] = self.model.as_str().into();

        Call {
            timeout: Some(self.http.limits.transfer_timeout),
            ..Call::post(COMPLETIONS_PATH, &body)
        }
    }

    fn round_request(&self, turn: &Turn, conversation: &[Value]) -> Call {
        let mut body = json!({"messages": conversation, "stream": true});

        if !turn.tools.is_empty() {
            body["tools"] = turn.tools.iter().map(messages::tool_definition).collect();
        }
        if let Some(effort) = turn.effort {
            body["reasoning_effort"] = gateway_effort_name(effort).into();
        }

        self.completion_request(body)
    }

    async fn run_rounds(&self, turn: &Turn<'_>, host: &dyn ChatHost) -> Result<TurnEnding> {
        let mut conversation = messages::for_turn(turn);

        for round in 0..MAX_ROUNDS {
            let request = self.round_request(turn, &conversation);
            let stream = match SseStream::open(&self.http, request).await {
                Ok(stream) => stream,
                Err(error) if round == 0 && !may_have_arrived(&error) => {
                    return Err(with_address_hint(error));
                }
                Err(error) if error.kind == ErrorKind::Interrupted => {
                    return Ok(TurnEnding::Incomplete(error.message));
                }
                Err(error) => return Ok(TurnEnding::Failed(error.message)),
            };

            let reply =
                match ModelReply::read(stream, self.http.limits.transfer_timeout, host).await {
                    Ok(reply) => reply,
                    Err(ending) => return Ok(ending),
                };
            if let Some(ending) = ending_after(&reply, round) {
                return Ok(ending);
            }

            let calls = reply.calls.into_values();
            let results = join_all(calls.map(|call| run_call(call, turn.tools, host))).await;
            if any_ends_turn(&results, turn.tools) {
                return Ok(TurnEnding::Done);
            }

            conversation.extend(messages::for_round(&reply.text, &results));
        }

        Ok(TurnEnding::incomplete(format!(
            "the model was still calling tools after {MAX_ROUNDS} rounds"
        )))
    }
}

#[async_trait]
impl ChatBackend for Gateway {
    fn http(&self) -> &Http {
        &self.http
    }

    async fn probe(&self) -> Result<String> {
        let call = Call::get("/models");
        let reply = self.http.json(&call).await.map_err(with_address_hint)?;

        let lists_model = reply["data"]
            .as_array()
            .is_some_and(|models| models.iter().any(|model| model["id"] == self.model));
        let description = if lists_model {
            "a gateway that lists the model"
        } else {
            "a gateway that does not list the model"
        };

        Ok(description.to_owned())
    }

    /// A gateway has no chats, so this only makes up an id for the console to store the turns by.
    async fn create_chat(&self, _title: &str) -> Result<String> {
        let mut chat_id = Uuid::new_v4().simple().to_string();
        chat_id.truncate(CHAT_ID_LENGTH);

        Ok(chat_id)
    }

    async fn ask_side_question(&self, instructions: &str, question: &str) -> Result<String> {
        let conversation = [
            messages::text("system", instructions),
            messages::text("user", question),
        ];
        let call = self.completion_request(json!({"messages": conversation}));
        let reply = self.http.json(&call).await.map_err(with_address_hint)?;

        match reply["choices"][0]["message"]["content"].as_str() {
            Some(answer) => Ok(answer.to_owned()),
            None => Err(Error::failed(format!(
                "the gateway's reply has no text; it holds {}",
                json::describe_without_data(&reply)
            ))),
        }
    }

    async fn run_turn(&self, turn: &Turn<'_>, host: &dyn ChatHost) -> Result<TurnEnding> {
        // A stop drops the open connection, which is how this protocol cancels a request.
        tokio::select! {
            ending = self.run_rounds(turn, host) => ending,
            stop = host.stopped() => Ok(stop.into_ending()),
        }
    }
}

fn gateway_effort_name(effort: Effort) -> &'static str {
    match effort {
        Effort::Off => "none",
        Effort::Low => "low",
        Effort::Mid => "medium",
        Effort::High => "high",
    }
}

/// How the turn ends with this reply. Returns `None` if the reply has tool calls to run.
fn ending_after(reply: &ModelReply, round: usize) -> Option<TurnEnding> {
    let ending = match reply.finish_reason.as_deref() {
        Some("length") => TurnEnding::incomplete("the model reached its length limit"),
        Some("content_filter") => {
            TurnEnding::incomplete("the gateway's content filter cut it short")
        }
        _ if !reply.calls.is_empty() => return None,
        _ if round == 0 && reply.text.is_empty() => {
            TurnEnding::incomplete("the model said nothing")
        }
        _ => TurnEnding::Done,
    };

    Some(ending)
}

/// Runs one tool call. The host is told of the call, and then of its result.
async fn run_call(raw: RawCall, tools: &[ToolSpec], host: &dyn ChatHost) -> (ToolCall, ToolAnswer) {
    let parsed = parse_arguments(&raw.arguments);
    let input = match &parsed {
        Ok(input) => input.clone(),
        Err(_) => Value::String(raw.arguments),
    };
    let id = if raw.id.is_empty() {
        format!("call_{}", Uuid::new_v4().simple())
    } else {
        raw.id
    };

    let call = ToolCall {
        id,
        name: console_tool_name(raw.name, tools),
        input,
    };
    host.emit(ChatEvent::Call(call.clone()));

    let answer = match parsed {
        Ok(_) => host.run_tool(&call).await,
        Err(error) => ToolAnswer::failure(format!("the arguments are not JSON: {error}")),
    };
    host.emit(ChatEvent::CallAnswered(call.id.clone(), answer.clone()));

    (call, answer)
}

fn parse_arguments(arguments: &str) -> serde_json::Result<Value> {
    if arguments.trim().is_empty() {
        return Ok(json!({}));
    }

    serde_json::from_str(arguments)
}

/// Undoes [`messages::gateway_tool_name`]. A name that belongs to no tool is returned unchanged.
fn console_tool_name(gateway_name: String, tools: &[ToolSpec]) -> String {
    let tool = tools
        .iter()
        .find(|tool| messages::gateway_tool_name(tool.name) == gateway_name);

    match tool {
        Some(tool) => tool.name.to_owned(),
        None => gateway_name,
    }
}

/// Whether a tool that ends the turn has been called successfully.
fn any_ends_turn(results: &[(ToolCall, ToolAnswer)], tools: &[ToolSpec]) -> bool {
    let ends_turn = |name: &str| tools.iter().any(|tool| tool.name == name && tool.ends_turn);

    results
        .iter()
        .any(|(call, answer)| !answer.is_error && ends_turn(&call.name))
}

fn with_address_hint(error: Error) -> Error {
    if error.status() == Some(404) {
        error.with_hint("Under [eva], check model, and check that url ends in /v1")
    } else {
        error
    }
}
