//! The Eva kernel over HTTP. Every route and reply is an assumption, and so a dialect entry.

mod listener;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::listener::Listener;
use super::{
    Answer, Chat, ChatBackend, Ending, Exchange, Host, Stop, TOOL_TIMEOUT_SECONDS, Turn,
    may_have_arrived,
};
use crate::{
    config::{Dialect, dialect::Pointers},
    error::{Error, Result},
    json,
    net::{Call, Http, sse::Stream},
};

const SOURCE: &str = "eva-console";
const ASIDE_TOKENS: u32 = 1024;

pub struct Kernel {
    http: Http,
    person: OnceCell<Value>,
}

impl Kernel {
    pub fn new(http: Http) -> Self {
        Self {
            http,
            person: OnceCell::new(),
        }
    }

    fn dialect(&self) -> &Dialect {
        &self.http.connection.dialect
    }

    /// `None` for a route that the kernel does not have.
    async fn list(&self, path: &str) -> Result<Option<Vec<Value>>> {
        let reply = match self.http.json(&Call::get(path)).await {
            Err(error) if matches!(error.status(), Some(404 | 405)) => return Ok(None),
            other => other?,
        };
        let items = self
            .dialect()
            .paging
            .items
            .find(&reply)
            .unwrap_or(&reply)
            .as_array();
        items
            .cloned()
            .map(Some)
            .ok_or_else(|| missing("list_items", &reply))
    }

    async fn sender(&self, actor: &str) -> Result<&Value> {
        let resolve = async || {
            let dialect = self.dialect();
            let call = Call::post(
                dialect.eva_routes.person.path(),
                &json!({&dialect.eva_requests.alias_key: actor, &dialect.eva_requests.name_key: actor}),
            );
            let reply = self
                .http
                .json(&call)
                .await
                .map_err(|error| route_hint(error, "eva_person_route"))?;
            self.dialect()
                .eva_replies
                .person_id
                .find(&reply)
                .cloned()
                .ok_or_else(|| missing("eva_person_id", &reply))
        };
        self.person.get_or_try_init(resolve).await
    }

    async fn request(&self, turn: &Turn<'_>) -> Result<Call> {
        let dialect = self.dialect();
        let tools = turn.tools.iter().map(|tool| {
            json!({
                &dialect.eva_requests.tool_name_key: tool.name,
                &dialect.eva_requests.tool_description_key: tool.description,
                &dialect.eva_requests.tool_schema_key: tool.schema,
                &dialect.eva_requests.tool_ends_turn_key: tool.ends_turn,
                &dialect.eva_requests.tool_timeout_key: TOOL_TIMEOUT_SECONDS
            })
        });
        let (tools, sender) = (Value::from_iter(tools), self.sender(turn.actor).await?);
        let mut body = json!({
            &dialect.eva_requests.text_key: turn.text, &dialect.eva_requests.sender_key: sender, &dialect.eva_requests.source_key: SOURCE,
            &dialect.eva_requests.tools_key: tools,
        });
        if let Some(effort) = turn.effort {
            body[&dialect.eva_requests.effort_key] = effort.name().into();
        }
        Ok(Call {
            timeout: Some(self.http.limits.transfer),
            ..Call::post(dialect.eva_routes.turn.with(turn.chat)?, &body)
        })
    }

    /// After a request that got no answer. A rejoin alone cannot tell, since it would replay the turn before.
    async fn has_taken(&self, turn: &Turn<'_>) -> bool {
        let is_same = |exchange: Option<&Exchange>| {
            exchange.is_some_and(|exchange| exchange.asked == turn.text)
        };
        !is_same(turn.earlier.last())
            && self
                .history(turn.chat)
                .await
                .is_ok_and(|history| is_same(history.unwrap_or_default().last()))
    }

    /// The kernel may have noted the message and never begun its turn, and then a rejoin replays the turn before.
    async fn has_answered(&self, chat: &str, heard: &str) -> bool {
        let last = self
            .history(chat)
            .await
            .ok()
            .flatten()
            .and_then(|mut history| history.pop());
        last.is_some_and(|last| {
            last.answer.split_whitespace().collect::<String>()
                == heard.split_whitespace().collect::<String>()
        })
    }

    async fn rejoin(&self, chat: &str) -> Result<Stream> {
        Stream::open(
            &self.http,
            Call::get(self.dialect().eva_routes.rejoin.with(chat)?),
        )
        .await
    }

    async fn answer(&self, call_id: &str, answer: &Answer) -> Result<()> {
        let dialect = self.dialect();
        let blocks = json!([{&dialect.eva_requests.block_title_key: null, &dialect.eva_requests.block_content_key: answer.text}]);
        let body = json!({&dialect.eva_requests.blocks_key: blocks, &dialect.eva_requests.failure_key: answer.is_error});
        self.http
            .fetch(&Call::post(dialect.eva_routes.answer.with(call_id)?, &body))
            .await
            .map(drop)
    }

    async fn give_up(&self, chat: &str, stop: Stop) -> Ending {
        if stop == Stop::Leave {
            return stop.ending();
        }
        let cancel = async {
            self.http
                .fetch(&Call::post(
                    self.dialect().eva_routes.cancel.with(chat)?,
                    &json!({}),
                ))
                .await
        };
        match cancel.await {
            Ok(_) => stop.ending(),
            Err(error) => Ending::Incomplete(format!(
                "it was stopped here, and may go on in the kernel: {}",
                error.message
            )),
        }
    }
}

fn missing(entry: &str, reply: &Value) -> Error {
    Error::failed(format!(
        "Eva's reply was not understood; it holds {}",
        json::outline(reply)
    ))
    .with_hint(format!("Set {entry} under [eva.dialect]"))
}

fn route_hint(error: Error, entry: &str) -> Error {
    match error.status() {
        Some(404 | 405) => error.with_hint(format!(
            "Check url and kind under [eva], or set {entry} under [eva.dialect]"
        )),
        _ => error,
    }
}

fn text_at(place: &Pointers, entry: &str, reply: &Value) -> Result<String> {
    place.text(reply).ok_or_else(|| missing(entry, reply))
}

#[async_trait]
impl ChatBackend for Kernel {
    fn http(&self) -> &Http {
        &self.http
    }

    async fn probe(&self) -> Result<String> {
        Ok(self
            .chats()
            .await?
            .map_or("a kernel that lists no chats", |_| "a kernel")
            .to_owned())
    }

    async fn create(&self, title: &str) -> Result<String> {
        let call = Call::post(
            self.dialect().eva_routes.chats.path(),
            &json!({&self.dialect().eva_requests.title_key: title}),
        );
        let reply = self
            .http
            .json(&call)
            .await
            .map_err(|error| route_hint(error, "eva_chats_route"))?;
        text_at(&self.dialect().eva_replies.chat_id, "eva_chat_id", &reply)
    }

    async fn chats(&self) -> Result<Option<Vec<Chat>>> {
        let dialect = self.dialect();
        let read = |chat: &Value| {
            Ok(Chat {
                id: text_at(&dialect.eva_replies.chat_id, "eva_chat_id", chat)?,
                title: dialect
                    .eva_replies
                    .chat_title
                    .text(chat)
                    .unwrap_or_default(),
            })
        };
        self.list(dialect.eva_routes.chats.path())
            .await?
            .map(|chats| chats.iter().map(read).collect())
            .transpose()
    }

    async fn history(&self, chat: &str) -> Result<Option<Vec<Exchange>>> {
        let (dialect, mut exchanges) = (self.dialect(), Vec::<Exchange>::new());
        let Some(messages) = self.list(&dialect.eva_routes.history.with(chat)?).await? else {
            return Ok(None);
        };
        for message in &messages {
            let role = text_at(
                &dialect.eva_replies.message_role,
                "eva_message_role",
                message,
            )?;
            if dialect.eva_replies.user_roles.has(&role) {
                exchanges.push(Exchange {
                    asked: text_at(
                        &dialect.eva_replies.message_text,
                        "eva_message_text",
                        message,
                    )?,
                    ..Exchange::default()
                });
            } else if dialect.eva_replies.assistant_roles.has(&role) {
                let mut exchange = exchanges.pop().unwrap_or_default();
                exchange.answer += if exchange.answer.is_empty() {
                    ""
                } else {
                    "\n\n"
                };
                exchange.answer += &dialect
                    .eva_replies
                    .message_text
                    .text(message)
                    .unwrap_or_default();
                exchanges.push(exchange);
            }
        }
        Ok(Some(exchanges))
    }

    async fn complete(&self, system: &str, question: &str) -> Result<String> {
        let keys = &self.dialect().eva_requests;
        let body = json!({&keys.system_key: system, &keys.question_key: question, &keys.length_key: ASIDE_TOKENS});
        let call = Call {
            timeout: Some(self.http.limits.transfer),
            ..Call::post(self.dialect().eva_routes.complete.path(), &body)
        };
        let reply = self
            .http
            .json(&call)
            .await
            .map_err(|error| route_hint(error, "eva_complete_route"))?;
        text_at(
            &self.dialect().eva_replies.completion,
            "eva_completion",
            &reply,
        )
    }

    async fn turn(&self, turn: &Turn<'_>, host: &dyn Host) -> Result<Ending> {
        let request = tokio::select! {
            request = self.request(turn) => request?,
            _ = host.stopped() => return Err(Error::failed("it was stopped")),
        };
        let open = async {
            match Stream::open(&self.http, request).await {
                Err(error) if may_have_arrived(&error) && self.has_taken(turn).await => Ok(None),
                opened => opened.map(Some),
            }
        };
        let opened = tokio::select! {
            opened = open => opened,
            stop = host.stopped() => return Ok(self.give_up(turn.chat, stop).await),
        };
        match opened {
            Ok(stream) => Ok(Listener::new(self, turn, host).listen(stream).await),
            Err(error) if may_have_arrived(&error) => {
                Ok(Ending::Incomplete(format!("it may or may not have arrived: {}", error.message)))
            }
            Err(error) if error.status() == Some(404) => Err(error.with_hint(
                "The kernel may have lost this chat: start a new one. Or set eva_turn_route under [eva.dialect]",
            )),
            Err(error) => Err(error),
        }
    }
}
