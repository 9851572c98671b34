//! The chat back end for an OpenAI-compatible gateway.
//!
//! A gateway remembers nothing, so each request carries the history. A turn is a series of rounds:
//! the console sends a request, runs the tools that the reply calls, and sends their results in the
//! next request.

mod calls;
mod messages;
mod reasoning;
mod refusal;
mod reply;
mod response;
mod think_tags;
mod usage;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use async_trait::async_trait;
use futures_util::future::join_all;
use reqwest::Response;
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::time::sleep;
use uuid::Uuid;

use self::reply::ModelReply;
use super::{
    ChatBackend, ChatEvent, ChatHost, Effort, ModelMessage, RawCall, SideQuestion, TokenUsage,
    ToolAnswer, ToolCall, ToolSpec, Turn, TurnEnding, may_have_arrived,
};
use crate::{
    error::{Error, ErrorKind, Result},
    json,
    net::{Call, Http, sse},
};

const COMPLETIONS_PATH: &str = "/chat/completions";
const MODELS_PATH: &str = "/models";
const MAX_ROUNDS: usize = 8;
/// The pauses after a 429 that names no time. Together they outlast a limit per minute.
const RATE_LIMIT_PAUSE_SECONDS: [u64; 6] = [1, 2, 4, 8, 16, 32];
/// How long one request may be held back in all.
const LONGEST_RATE_LIMIT_WAIT: Duration = Duration::from_secs(120);
const CHAT_ID_LENGTH: usize = 12;

/// A client of a gateway.
pub struct Gateway {
    http: Http,
    /// The model of a turn that names none.
    model: String,
    /// Cleared once the gateway has refused to be asked for its count of tokens.
    asks_for_usage: AtomicBool,
}

/// Whether a request asks for the count of its tokens.
#[derive(Clone, Copy, PartialEq)]
enum UsageReport {
    Requested,
    NotRequested,
}

impl Gateway {
    pub fn new(http: Http, model: String) -> Self {
        Self {
            http,
            model,
            asks_for_usage: AtomicBool::new(true),
        }
    }

    fn completion_request(&self, model: &str, mut body: Value) -> Call {
        body["model"] = model.into();

        Call {
            timeout: Some(self.http.limits.transfer_timeout),
            keeps_error_text: true,
            ..Call::post(COMPLETIONS_PATH, &body)
        }
    }

    fn round_request(&self, turn: &Turn, conversation: &[Value], report: UsageReport) -> Call {
        let mut body = json!({"messages": conversation, "stream": true});

        if report == UsageReport::Requested {
            body["stream_options"] = json!({"include_usage": true});
        }
        if !turn.tools.is_empty() {
            body["tools"] = turn.tools.iter().map(messages::tool_definition).collect();
        }
        if let Some(effort) = turn.effort {
            body["reasoning_effort"] = gateway_effort_name(effort).into();
        }

        Call {
            accept: Some(sse::MEDIA_TYPE),
            ..self.completion_request(turn.model.unwrap_or(&self.model), body)
        }
    }

    /// Sends the request, and sends it again while the gateway asks for fewer requests.
    async fn open_despite_rate_limits(&self, call: &Call, host: &dyn ChatHost) -> Result<Response> {
        let mut waited = Duration::ZERO;

        for seconds in RATE_LIMIT_PAUSE_SECONDS {
            let error = match self.http.open(call).await {
                Err(error) if is_rate_limit(&error) => error,
                result => return result,
            };

            let pause = error.retry_after().unwrap_or(Duration::from_secs(seconds));
            waited += pause;
            if waited > LONGEST_RATE_LIMIT_WAIT {
                return Err(error);
            }

            host.emit(ChatEvent::RateLimited(true));
            sleep(pause).await;
            host.emit(ChatEvent::RateLimited(false));
        }

        self.http.open(call).await
    }

    /// Sends the request of one round. If the gateway refuses it, perhaps for asking for the count
    /// of tokens, it is sent once more without that. The model never saw the refused request.
    async fn open_round(
        &self,
        turn: &Turn<'_>,
        conversation: &[Value],
        round: usize,
        host: &dyn ChatHost,
    ) -> Result<(Call, Response)> {
        if self.asks_for_usage.load(Ordering::Relaxed) {
            let request = self.round_request(turn, conversation, UsageReport::Requested);

            match self.open(&request, round, host).await {
                Err(error) if usage::may_have_caused(&error) => {}
                opened => return Ok((request, opened?)),
            }
        }

        let request = self.round_request(turn, conversation, UsageReport::NotRequested);
        let response = self.open(&request, round, host).await?;
        self.asks_for_usage.store(false, Ordering::Relaxed);

        Ok((request, response))
    }

    async fn open(&self, request: &Call, round: usize, host: &dyn ChatHost) -> Result<Response> {
        // A refusal of the first request loses nothing, so the operator is told at once.
        if round == 0 {
            return self.http.open(request).await;
        }

        self.open_despite_rate_limits(request, host).await
    }

    async fn run_rounds(
        &self,
        turn: &Turn<'_>,
        host: &dyn ChatHost,
        turn_usage: &mut Option<TokenUsage>,
    ) -> Result<TurnEnding> {
        let model = turn.model.unwrap_or(&self.model);
        let mut conversation = messages::for_turn(turn, model);
        let listener = |event| host.emit(event);

        for round in 0..MAX_ROUNDS {
            messages::fill_missing_reasoning(&mut conversation);

            let opened = self.open_round(turn, &conversation, round, host).await;
            let (request, response) = match opened.map_err(refusal::explain) {
                Ok(opened) => opened,
                Err(error) if round == 0 && !may_have_arrived(&error) => return Err(error),
                Err(error) => return Ok(ending_after_error(error)),
            };

            let mut reply = ModelReply::new(model, &listener);
            let read = response::read(&self.http, &request, response, &mut reply).await;
            if let Some(round_usage) = reply.usage() {
                usage::add(turn_usage, round_usage);
            }

            let (message, ending) = reply.finish(read);
            if let Some(ending) = ending {
                return Ok(ending);
            }
            host.keep(message.clone());

            if message.calls.is_empty() {
                return Ok(ending_after_answer(&message, round));
            }

            let calls = message.calls.iter();
            let results = join_all(calls.map(|call| run_call(call, turn.tools, host))).await;
            if any_ends_turn(&results, turn.tools) {
                return Ok(TurnEnding::Done);
            }

            conversation.extend(messages::for_round(&message, &results));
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

    fn keeps_chats(&self) -> bool {
        false
    }

    async fn models(&self) -> Result<Vec<String>> {
        let call = Call {
            keeps_error_text: true,
            ..Call::get(MODELS_PATH)
        };
        let reply = self.http.json(&call).await.map_err(refusal::explain)?;

        let names = json::items(&reply["data"]).filter_map(|model| non_empty(&model["id"]));
        Ok(names.map(str::to_owned).collect())
    }

    async fn probe(&self) -> Result<String> {
        let lists_model = self.models().await?.contains(&self.model);
        let description = if lists_model {
            "a gateway that lists the model"
        } else {
            "a gateway that does not list the model"
        };

        Ok(description.to_owned())
    }

    /// Many gateways list their models to anyone, whatever token comes with the request.
    async fn probe_needs_token(&self) -> bool {
        let call = Call::get(MODELS_PATH);
        let no_token = SecretString::default();

        match self.http.open_with_token(&call, &no_token).await {
            Ok(_) => false,
            Err(error) => error.needs_token() || matches!(error.status(), Some(400 | 404)),
        }
    }

    /// A gateway has no chats, so this only makes up an id for the console to store the turns by.
    async fn create_chat(&self, _title: &str) -> Result<String> {
        let mut chat_id = Uuid::new_v4().simple().to_string();
        chat_id.truncate(CHAT_ID_LENGTH);

        Ok(chat_id)
    }

    async fn ask_side_question(&self, question: &SideQuestion<'_>) -> Result<String> {
        let model = question.model.unwrap_or(&self.model);
        let conversation = [
            messages::text("system", question.instructions),
            messages::text("user", question.text),
        ];
        let body = json!({"messages": conversation, "stream": false});
        let call = self.completion_request(model, body);
        let response = self.http.open(&call).await.map_err(refusal::explain)?;

        let mut reply = ModelReply::new(model, &|_| {});
        let read = response::read(&self.http, &call, response, &mut reply).await;
        let (message, ending) = reply.finish(read);

        let problem = match ending.unwrap_or_else(|| ending_after_answer(&message, 0)) {
            TurnEnding::Failed(cause) => cause,
            TurnEnding::Incomplete(cause) => format!("the answer is incomplete: {cause}"),
            TurnEnding::Done | TurnEnding::Stopped => return Ok(message.text),
        };
        Err(Error::failed(self.http.without_token(problem)))
    }

    async fn run_turn(&self, turn: &Turn<'_>, host: &dyn ChatHost) -> Result<TurnEnding> {
        let mut turn_usage = None;

        // A stop drops the open connection, which is how this protocol cancels a request.
        let ending = tokio::select! {
            ending = self.run_rounds(turn, host, &mut turn_usage) => ending,
            stop = host.stopped() => Ok(stop.into_ending()),
        };

        if let Some(usage) = turn_usage {
            host.emit(ChatEvent::Usage(usage));
        }
        ending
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

/// Whether waiting can help. It cannot if the 429 means that the account has no credit left.
fn is_rate_limit(error: &Error) -> bool {
    error.problem().is_some_and(|problem| {
        problem.status == 429 && problem.code.as_deref() != Some("insufficient_quota")
    })
}

fn ending_after_error(error: Error) -> TurnEnding {
    if error.kind == ErrorKind::Interrupted {
        return TurnEnding::Incomplete(error.message);
    }

    match refusal::config_hint(&error) {
        Some(_) => TurnEnding::Failed(error.to_string()),
        None => TurnEnding::Failed(error.message),
    }
}

/// After a round of calls the model need not add any text, because a card may be its answer.
fn ending_after_answer(message: &ModelMessage, round: usize) -> TurnEnding {
    if round == 0 && message.text.trim().is_empty() {
        TurnEnding::incomplete("the model said nothing")
    } else {
        TurnEnding::Done
    }
}

/// Runs one tool call. The host is told of the call, and then of its result.
async fn run_call(
    raw: &RawCall,
    tools: &[ToolSpec],
    host: &dyn ChatHost,
) -> (ToolCall, ToolAnswer) {
    let parsed = parse_arguments(&raw.arguments);
    let input = match &parsed {
        Ok(input) => input.clone(),
        Err(_) => Value::String(raw.arguments.clone()),
    };

    let call = ToolCall {
        id: raw.id.clone(),
        name: console_tool_name(raw.name.clone(), tools),
        input,
    };
    host.emit(ChatEvent::Call(call.clone()));

    let answer = match parsed {
        Ok(_) if tools.is_empty() => ToolAnswer::failure("there are no tools in this chat"),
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

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}
