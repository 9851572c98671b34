//! The chat back end for Eva's kernel, over HTTP.
//!
//! No specification states the kernel's routes or its field names, so all come from the dialect.

mod listener;
mod replay;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::listener::Listener;
use super::{
    Chat, ChatBackend, ChatHost, Exchange, SideQuestion, StopReason, TOOL_TIMEOUT_SECONDS,
    ToolAnswer, ToolSpec, Turn, TurnEnding, may_have_arrived,
};
use crate::{
    config::{Dialect, dialect::Pointers},
    error::{Error, Result},
    json,
    net::{Call, Http, sse::SseStream},
};

/// Tells the kernel which program a message comes from.
const MESSAGE_SOURCE: &str = "eva-console";
const SIDE_ANSWER_MAX_TOKENS: u32 = 1024;

/// A client of Eva's kernel, which keeps the chats and runs the model's tool loop.
pub struct Kernel {
    http: Http,
    /// The kernel's id for the operator. It is looked up before the first turn.
    person_id: OnceCell<Value>,
}

impl Kernel {
    pub fn new(http: Http) -> Self {
        Self {
            http,
            person_id: OnceCell::new(),
        }
    }

    fn dialect(&self) -> &Dialect {
        &self.http.connection.dialect
    }

    /// Reads a list. Returns `None` if the kernel does not have the route.
    async fn fetch_list(&self, path: &str) -> Result<Option<Vec<Value>>> {
        let reply = match self.http.json(&Call::get(path)).await {
            Ok(reply) => reply,
            Err(error) if is_missing_route(&error) => return Ok(None),
            Err(error) => return Err(error),
        };

        let list = self.dialect().paging.items.find(&reply).unwrap_or(&reply);
        match list.as_array() {
            Some(items) => Ok(Some(items.clone())),
            None => Err(unreadable_reply("list_items", &reply)),
        }
    }

    /// Makes a call whose route is set by the dialect entry `route_entry`. If the kernel does not
    /// have the route, the error names that entry.
    async fn call_route(&self, call: &Call, route_entry: &str) -> Result<Value> {
        match self.http.json(call).await {
            Err(error) if is_missing_route(&error) => Err(error.with_hint(format!(
                "Check url and kind under [eva], or set {route_entry} under [eva.dialect]"
            ))),
            result => result,
        }
    }

    async fn look_up_person_id(&self, actor: &str) -> Result<Value> {
        let dialect = self.dialect();
        let keys = &dialect.eva_requests;
        let body = json!({&keys.alias_key: actor, &keys.name_key: actor});

        let call = Call::post(dialect.eva_routes.person.path(), &body);
        let reply = self.call_route(&call, "eva_person_route").await?;

        let person_id = dialect.eva_replies.person_id.find(&reply).cloned();
        person_id.ok_or_else(|| unreadable_reply("eva_person_id", &reply))
    }

    /// Builds the request that starts a turn.
    async fn turn_request(&self, turn: &Turn<'_>) -> Result<Call> {
        let dialect = self.dialect();
        let keys = &dialect.eva_requests;

        let person_id = self
            .person_id
            .get_or_try_init(|| self.look_up_person_id(turn.actor))
            .await?;
        let tools = Value::from_iter(turn.tools.iter().map(|tool| self.encode_tool(tool)));

        let mut body = json!({
            &keys.text_key: turn.text,
            &keys.sender_key: person_id,
            &keys.source_key: MESSAGE_SOURCE,
            &keys.tools_key: tools,
        });
        if let Some(effort) = turn.effort {
            body[&keys.effort_key] = effort.name().into();
        }

        Ok(Call {
            timeout: Some(self.http.limits.transfer_timeout),
            ..Call::post(dialect.eva_routes.turn.with_id(turn.chat_id)?, &body)
        })
    }

    fn encode_tool(&self, tool: &ToolSpec) -> Value {
        let keys = &self.dialect().eva_requests;

        json!({
            &keys.tool_name_key: tool.name,
            &keys.tool_description_key: tool.description,
            &keys.tool_schema_key: tool.schema,
            &keys.tool_ends_turn_key: tool.ends_turn,
            &keys.tool_timeout_key: TOOL_TIMEOUT_SECONDS,
        })
    }

    /// Sends the turn's request, and returns its event stream. Returns `None` if the request failed
    /// but the kernel has the message, so that the turn can be rejoined.
    async fn start_turn(&self, turn: &Turn<'_>, request: Call) -> Result<Option<SseStream>> {
        let error = match SseStream::open(&self.http, request).await {
            Ok(stream) => return Ok(Some(stream)),
            Err(error) => error,
        };

        if may_have_arrived(&error) && self.has_received(turn).await {
            return Ok(None);
        }
        Err(error)
    }

    /// Whether the kernel's history shows that the turn's message arrived. Rejoining cannot show
    /// that: if the message did not arrive, the kernel replays the previous turn.
    async fn has_received(&self, turn: &Turn<'_>) -> bool {
        let has_same_text = |exchange: &Exchange| exchange.message == turn.text;

        // If the operator repeats a message, the history cannot tell the two apart.
        if turn.history.last().is_some_and(has_same_text) {
            return false;
        }

        let last_exchange = self.last_exchange(turn.chat_id).await;
        last_exchange.as_ref().is_some_and(has_same_text)
    }

    /// Checks against the history that `received` answers the chat's last message. The kernel may
    /// have stored that message without starting its turn, and then it replays the previous turn.
    async fn confirm_answer(&self, chat_id: &str, received: &str) -> TurnEnding {
        let last_exchange = self.last_exchange(chat_id).await;
        let is_confirmed = last_exchange
            .is_some_and(|last| without_whitespace(&last.answer) == without_whitespace(received));

        if is_confirmed {
            TurnEnding::Done
        } else {
            TurnEnding::incomplete(
                "its request got no reply, and this text may belong to the turn before",
            )
        }
    }

    /// Returns `None` if the history is empty or cannot be read.
    async fn last_exchange(&self, chat_id: &str) -> Option<Exchange> {
        match self.history(chat_id).await {
            Ok(Some(mut exchanges)) => exchanges.pop(),
            Ok(None) | Err(_) => None,
        }
    }

    /// Opens the stream of the chat's latest turn again. The kernel replays it from the start.
    async fn rejoin(&self, chat_id: &str) -> Result<SseStream> {
        let path = self.dialect().eva_routes.rejoin.with_id(chat_id)?;

        SseStream::open(&self.http, Call::get(path)).await
    }

    /// Gives the kernel the result of one of the console's tools.
    async fn send_tool_result(&self, call_id: &str, answer: &ToolAnswer) -> Result<()> {
        let dialect = self.dialect();
        let keys = &dialect.eva_requests;
        let block = json!({&keys.block_title_key: null, &keys.block_content_key: answer.text});
        let body = json!({&keys.blocks_key: [block], &keys.failure_key: answer.is_error});

        let path = dialect.eva_routes.answer.with_id(call_id)?;
        self.http.fetch(&Call::post(path, &body)).await?;

        Ok(())
    }

    /// Cancels the turn in the kernel too, unless the console is only quitting.
    async fn stop_turn(&self, chat_id: &str, stop: StopReason) -> TurnEnding {
        if stop == StopReason::ConsoleQuit {
            return stop.into_ending();
        }

        match self.send_cancellation(chat_id).await {
            Ok(()) => stop.into_ending(),
            Err(error) => TurnEnding::incomplete(format!(
                "it was stopped here, and may go on in the kernel: {}",
                error.message
            )),
        }
    }

    async fn send_cancellation(&self, chat_id: &str) -> Result<()> {
        let path = self.dialect().eva_routes.cancel.with_id(chat_id)?;
        self.http.fetch(&Call::post(path, &json!({}))).await?;

        Ok(())
    }

    fn parse_chat(&self, chat: &Value) -> Result<Chat> {
        let names = &self.dialect().eva_replies;

        Ok(Chat {
            id: required_text(&names.chat_id, "eva_chat_id", chat)?,
            title: names.chat_title.text(chat).unwrap_or_default(),
        })
    }

    /// Groups a chat's messages into exchanges. Each message from a user starts one, and the
    /// assistant's messages after it are joined into its answer. Other roles are skipped.
    fn parse_history(&self, messages: &[Value]) -> Result<Vec<Exchange>> {
        let names = &self.dialect().eva_replies;
        let mut exchanges = Vec::new();

        for message in messages {
            let role = required_text(&names.message_role, "eva_message_role", message)?;

            if names.user_roles.has(&role) {
                exchanges.push(Exchange {
                    message: required_text(&names.message_text, "eva_message_text", message)?,
                    ..Exchange::default()
                });
            } else if names.assistant_roles.has(&role) {
                let mut exchange = exchanges.pop().unwrap_or_default();
                if !exchange.answer.is_empty() {
                    exchange.answer += "\n\n";
                }
                exchange.answer += &names.message_text.text(message).unwrap_or_default();
                exchanges.push(exchange);
            }
        }

        Ok(exchanges)
    }
}

#[async_trait]
impl ChatBackend for Kernel {
    fn http(&self) -> &Http {
        &self.http
    }

    async fn probe(&self) -> Result<String> {
        let description = match self.chats().await? {
            Some(_) => "a kernel",
            None => "a kernel that lists no chats",
        };

        Ok(description.to_owned())
    }

    fn keeps_chats(&self) -> bool {
        true
    }

    async fn create_chat(&self, title: &str) -> Result<String> {
        let dialect = self.dialect();
        let body = json!({&dialect.eva_requests.title_key: title});

        let call = Call::post(dialect.eva_routes.chats.path(), &body);
        let reply = self.call_route(&call, "eva_chats_route").await?;

        required_text(&dialect.eva_replies.chat_id, "eva_chat_id", &reply)
    }

    async fn chats(&self) -> Result<Option<Vec<Chat>>> {
        let path = self.dialect().eva_routes.chats.path();
        let Some(items) = self.fetch_list(path).await? else {
            return Ok(None);
        };

        let chats: Result<Vec<Chat>> = items.iter().map(|item| self.parse_chat(item)).collect();
        chats.map(Some)
    }

    async fn history(&self, chat_id: &str) -> Result<Option<Vec<Exchange>>> {
        let path = self.dialect().eva_routes.history.with_id(chat_id)?;
        let Some(messages) = self.fetch_list(&path).await? else {
            return Ok(None);
        };

        self.parse_history(&messages).map(Some)
    }

    async fn ask_side_question(&self, question: &SideQuestion<'_>) -> Result<String> {
        let dialect = self.dialect();
        let keys = &dialect.eva_requests;
        let body = json!({
            &keys.system_key: question.instructions,
            &keys.question_key: question.text,
            &keys.length_key: SIDE_ANSWER_MAX_TOKENS,
        });

        let call = Call {
            timeout: Some(self.http.limits.transfer_timeout),
            ..Call::post(dialect.eva_routes.complete.path(), &body)
        };
        let reply = self.call_route(&call, "eva_complete_route").await?;

        required_text(&dialect.eva_replies.completion, "eva_completion", &reply)
    }

    async fn run_turn(&self, turn: &Turn<'_>, host: &dyn ChatHost) -> Result<TurnEnding> {
        // The message has not been sent yet, so a stop leaves nothing to cancel.
        let request = tokio::select! {
            request = self.turn_request(turn) => request?,
            _ = host.stopped() => return Err(Error::failed("it was stopped")),
        };

        let started = tokio::select! {
            started = self.start_turn(turn, request) => started,
            stop = host.stopped() => return Ok(self.stop_turn(turn.chat_id, stop).await),
        };

        match started {
            Ok(stream) => Ok(Listener::new(self, turn, host).listen(stream).await),
            Err(error) if may_have_arrived(&error) => Ok(TurnEnding::incomplete(format!(
                "it may or may not have arrived: {}",
                error.message
            ))),
            Err(error) if error.status() == Some(404) => Err(error.with_hint(
                "The kernel may have lost this chat: start a new one. \
                 Or set eva_turn_route under [eva.dialect]",
            )),
            Err(error) => Err(error),
        }
    }
}

fn is_missing_route(error: &Error) -> bool {
    matches!(error.status(), Some(404 | 405))
}

/// Reads a text that the reply must have. `dialect_entry` is the entry that sets `pointers`.
fn required_text(pointers: &Pointers, dialect_entry: &str, reply: &Value) -> Result<String> {
    pointers
        .text(reply)
        .ok_or_else(|| unreadable_reply(dialect_entry, reply))
}

/// The error for a reply that has nothing where `dialect_entry` points.
fn unreadable_reply(dialect_entry: &str, reply: &Value) -> Error {
    let outline = json::describe_without_data(reply);
    let message = format!("Eva's reply was not understood; it holds {outline}");

    Error::failed(message).with_hint(format!("Set {dialect_entry} under [eva.dialect]"))
}

fn without_whitespace(text: &str) -> String {
    text.split_whitespace().collect()
}
