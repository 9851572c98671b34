//! An OpenAI-compatible gateway. It remembers nothing, so each request carries the history, and the tool loop is ours.

use async_trait::async_trait;
use futures_util::future::join_all;
use indexmap::IndexMap;
use serde_json::{Value, json};
use tokio::time::timeout;
use uuid::Uuid;

use super::{
    Answer, ChatBackend, ChatEvent, Effort, Ending, Exchange, Host, ToolCall, Turn,
    may_have_arrived,
};
use crate::{
    error::{Error, ErrorKind, Result},
    json,
    net::{
        Call, Http,
        sse::{Item, Stream},
    },
};

const ROUTE: &str = "/chat/completions";
const ROUNDS: usize = 8;
const CALLS_IN_A_ROUND: usize = 32;
const ARGUMENTS_LIMIT: usize = 1 << 20;
/// The newest turns that fit are sent.
const HISTORY_LIMIT: usize = 64 << 10;
/// Stands for what a tool said in an earlier turn: that is old, and its agent may no longer be shared.
const OLD_ANSWER: &str = "(Not repeated. Call the tool again if you need it.)";

pub struct Gateway {
    pub http: Http,
    pub model: String,
}

/// One request's reply, put together from its pieces.
#[derive(Default)]
struct Round {
    text: String,
    /// Id, name and arguments, by the index that the pieces carry.
    calls: IndexMap<u64, [String; 3]>,
    finish_reason: Option<String>,
}

/// Many gateways refuse a dot in a tool's name.
fn wire_name(name: &str) -> String {
    name.replace('.', "_")
}

fn with_calls(text: &str, calls: &[(ToolCall, Answer)], are_old: bool) -> Vec<Value> {
    let asked = calls.iter().map(|(call, _)| {
        // Some servers parse old arguments again, and refuse the request over any that are not an object.
        let arguments = if call.input.is_object() { call.input.to_string() } else { "{}".to_owned() };
        json!({"id": call.id, "type": "function", "function": {"name": wire_name(&call.name), "arguments": arguments}})
    });
    let answers = calls.iter().map(|(call, answer)| {
        let content = format!(
            "{}{}",
            if answer.is_error { "Error: " } else { "" },
            if are_old { OLD_ANSWER } else { &answer.text }
        );
        json!({"role": "tool", "tool_call_id": call.id, "content": content})
    });
    [json!({"role": "assistant", "content": text, "tool_calls": Value::from_iter(asked)})]
        .into_iter()
        .chain(answers)
        .collect()
}

fn history(earlier: &[Exchange]) -> Vec<Value> {
    let messages = |exchange: &Exchange| {
        let mut messages = vec![json!({"role": "user", "content": exchange.asked})];
        if !exchange.calls.is_empty() {
            messages.extend(with_calls("", &exchange.calls, true));
        }
        messages.push(json!({"role": "assistant", "content": exchange.answer}));
        messages
    };
    let mut room = HISTORY_LIMIT;
    let fits = |turn: &Vec<Value>| {
        room.checked_sub(json!(turn).to_string().len())
            .inspect(|left| room = *left)
            .is_some()
    };
    let newest: Vec<_> = earlier
        .iter()
        .rev()
        .map(messages)
        .take_while(fits)
        .collect();
    newest.into_iter().rev().flatten().collect()
}

impl Gateway {
    fn call(&self, mut body: Value) -> Call {
        body["model"] = self.model.as_str().into();
        Call {
            timeout: Some(self.http.limits.transfer),
            ..Call::post(ROUTE, &body)
        }
    }

    fn request(&self, turn: &Turn, messages: &[Value]) -> Call {
        let mut body = json!({"messages": messages, "stream": true});
        if !turn.tools.is_empty() {
            body["tools"] = Value::from_iter(turn.tools.iter().map(|tool| {
                json!({"type": "function", "function": {"name": wire_name(tool.name), "description": tool.description, "parameters": tool.schema}})
            }));
        }
        if let Some(effort) = turn.effort {
            body["reasoning_effort"] = match effort {
                Effort::Off => "none",
                Effort::Mid => "medium",
                other => other.name(),
            }
            .into();
        }
        self.call(body)
    }

    async fn converse(&self, turn: &Turn<'_>, host: &dyn Host) -> Result<Ending> {
        let mut messages = vec![json!({"role": "system", "content": turn.system})];
        messages.extend(history(turn.earlier));
        messages.push(json!({"role": "user", "content": turn.text}));
        for number in 0..ROUNDS {
            let stream = match Stream::open(&self.http, self.request(turn, &messages)).await {
                Ok(stream) => stream,
                Err(error) if number == 0 && !may_have_arrived(&error) => {
                    return Err(address_hint(error));
                }
                Err(error) if error.kind == ErrorKind::Interrupted => {
                    return Ok(Ending::Incomplete(error.message));
                }
                Err(error) => return Ok(Ending::Failed(error.message)),
            };
            let mut round = Round::default();
            if let Err(ending) = self.hear(stream, &mut round, host).await {
                return Ok(ending);
            }
            match round.finish_reason.as_deref() {
                Some("length") => {
                    return Ok(Ending::Incomplete(
                        "the model reached its length limit".to_owned(),
                    ));
                }
                Some("content_filter") => {
                    return Ok(Ending::Incomplete("the gateway's filter cut it".to_owned()));
                }
                _ if round.calls.is_empty() && round.text.is_empty() && number == 0 => {
                    return Ok(Ending::Incomplete("the model said nothing".to_owned()));
                }
                _ if round.calls.is_empty() => return Ok(Ending::Done),
                _ => {}
            }
            let answered = join_all(
                round
                    .calls
                    .into_values()
                    .map(|pieces| run(pieces, turn, host)),
            )
            .await;
            let ends_turn = |(call, answer): &(ToolCall, Answer)| {
                !answer.is_error
                    && turn
                        .tools
                        .iter()
                        .any(|tool| tool.ends_turn && tool.name == call.name)
            };
            if answered.iter().any(ends_turn) {
                return Ok(Ending::Done);
            }
            messages.extend(with_calls(&round.text, &answered, false));
        }
        Ok(Ending::Incomplete(format!(
            "the model was still calling tools after {ROUNDS} rounds"
        )))
    }

    async fn hear(
        &self,
        mut stream: Stream,
        round: &mut Round,
        host: &dyn Host,
    ) -> Result<(), Ending> {
        let silence = self.http.limits.transfer;
        loop {
            let items = match timeout(silence, stream.batch()).await {
                Ok(Ok(items)) => items,
                _ if round.finish_reason.is_some() => return Ok(()),
                Ok(Err(error)) => return Err(Ending::Incomplete(error.message)),
                Err(_) => {
                    return Err(Ending::Incomplete(format!(
                        "the gateway said nothing for {} s",
                        silence.as_secs()
                    )));
                }
            };
            for item in items {
                match item {
                    Item::Heartbeat => {}
                    Item::Skipped { .. } => {
                        return Err(Ending::Incomplete(
                            "a chunk was not UTF-8, or over 1 MB".to_owned(),
                        ));
                    }
                    Item::Event { data, .. } if data.trim() == "[DONE]" => return Ok(()),
                    Item::Event { data, name, .. } => {
                        let chunk =
                            serde_json::from_str(&data).unwrap_or_else(|_| Value::from(&*data));
                        let error = chunk.get("error").filter(|error| !error.is_null());
                        match error.or((name.as_deref() == Some("error")).then_some(&chunk)) {
                            Some(error) => {
                                return Err(Ending::Failed(json::plain(
                                    error.get("message").unwrap_or(error),
                                )));
                            }
                            None if chunk.is_object() => round.take(&chunk["choices"][0], host)?,
                            None if name.is_some() => {}
                            None => {
                                return Err(Ending::Incomplete("a chunk was not JSON".to_owned()));
                            }
                        }
                    }
                }
            }
        }
    }
}

impl Round {
    fn take(&mut self, choice: &Value, host: &dyn Host) -> Result<(), Ending> {
        let text = |value: &Value| {
            value
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let delta = &choice["delta"];
        if let Some(thought) =
            text(&delta["reasoning_content"]).or_else(|| text(&delta["reasoning"]))
        {
            host.tell(ChatEvent::Thinking(thought));
        }
        if let Some(said) = text(&delta["content"]).or_else(|| text(&delta["refusal"])) {
            self.text += &said;
            host.tell(ChatEvent::Text(said));
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            // With no index, an id begins a call, and any other piece goes on with the last.
            let last =
                (self.calls.len() as u64).saturating_sub(text(&piece["id"]).is_none().into());
            let [id, name, arguments] = self
                .calls
                .entry(piece["index"].as_u64().unwrap_or(last))
                .or_default();
            text(&piece["id"]).into_iter().for_each(|given| *id = given);
            name.extend(text(&piece["function"]["name"]).filter(|given| given != name));
            arguments.extend(
                Some(&piece["function"]["arguments"])
                    .filter(|given| !given.is_null())
                    .map(json::plain),
            );
            if name.len() + arguments.len() > ARGUMENTS_LIMIT || self.calls.len() > CALLS_IN_A_ROUND
            {
                return Err(Ending::Incomplete(format!(
                    "the model made over {CALLS_IN_A_ROUND} calls at once, or one over 1 MB"
                )));
            }
        }
        self.finish_reason = text(&choice["finish_reason"]).or(self.finish_reason.take());
        Ok(())
    }
}

async fn run(
    [id, name, arguments]: [String; 3],
    turn: &Turn<'_>,
    host: &dyn Host,
) -> (ToolCall, Answer) {
    let name = turn
        .tools
        .iter()
        .find(|tool| wire_name(tool.name) == name)
        .map_or(name, |tool| tool.name.to_owned());
    let id = if id.is_empty() {
        format!("call_{}", Uuid::new_v4().simple())
    } else {
        id
    };
    let parsed = serde_json::from_str::<Value>(if arguments.trim().is_empty() {
        "{}"
    } else {
        &arguments
    });
    let call = ToolCall {
        id,
        name,
        input: parsed.as_ref().cloned().unwrap_or(arguments.into()),
    };
    host.tell(ChatEvent::Call(call.clone()));
    let answer = match parsed {
        Ok(_) => host.run(&call).await,
        Err(fault) => Answer::failure(format!("the arguments are not JSON: {fault}")),
    };
    host.tell(ChatEvent::Answered(call.id.clone(), answer.clone()));
    (call, answer)
}

fn address_hint(error: Error) -> Error {
    if error.status() == Some(404) {
        error.with_hint("Check model, and that url under [eva] ends in /v1")
    } else {
        error
    }
}

#[async_trait]
impl ChatBackend for Gateway {
    fn http(&self) -> &Http {
        &self.http
    }

    async fn probe(&self) -> Result<String> {
        let models = self
            .http
            .json(&Call::get("/models"))
            .await
            .map_err(address_hint)?;
        let is_listed = models["data"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|model| model["id"] == self.model);
        Ok(format!(
            "a gateway that {} the model",
            if is_listed { "lists" } else { "does not list" }
        ))
    }

    async fn create(&self, _: &str) -> Result<String> {
        Ok(Uuid::new_v4().simple().to_string()[..12].to_owned())
    }

    async fn complete(&self, system: &str, question: &str) -> Result<String> {
        let body = json!({"messages": [{"role": "system", "content": system}, {"role": "user", "content": question}]});
        let reply = self
            .http
            .json(&self.call(body))
            .await
            .map_err(address_hint)?;
        let answer = reply["choices"][0]["message"]["content"]
            .as_str()
            .map(str::to_owned);
        answer.ok_or_else(|| {
            Error::failed(format!(
                "the gateway's reply has no text; it holds {}",
                json::outline(&reply)
            ))
        })
    }

    async fn turn(&self, turn: &Turn<'_>, host: &dyn Host) -> Result<Ending> {
        // Closing the connection is how this protocol cancels.
        tokio::select! {
            ending = self.converse(turn, host) => ending,
            stop = host.stopped() => Ok(stop.ending()),
        }
    }
}
