//! `chat`.

use std::{cell::RefCell, future::ready, path::Path};

use clap::Args;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{
    arguments,
    output::{self, Output},
};
use crate::{
    app::card_lines,
    assistant::Tools,
    cards::CardBody,
    clients::chat::{self, Effort, Ending, Stop},
    error::{Error, Result},
    files, text,
    widgets::{FIELD_LIMIT, Line},
    workflows::{
        Services,
        chat::{
            Chats, TurnRequest,
            transcript::{Part, TranscriptUpdate},
        },
    },
};

const CARD_WIDTH: usize = 100;

#[derive(Args)]
pub struct Chat {
    /// The message; - is standard input
    #[arg(required_unless_present = "list", value_parser = arguments::non_empty)]
    text: Option<String>,
    /// Go on with this chat [default: a new one]
    #[arg(long, value_name = "ID")]
    chat: Option<String>,
    /// How hard the model thinks in this turn
    #[arg(long)]
    effort: Option<Effort>,
    /// A side question: no history, no tools, and no chat keeps it
    #[arg(long, conflicts_with_all = ["chat", "effort"])]
    aside: bool,
    /// List the chats
    #[arg(long, conflicts_with_all = ["text", "chat", "effort", "aside"])]
    list: bool,
}

impl Chat {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let chats = services.chats()?;
        let _ = chats.backend.http().token.run_command_on_terminal().await;
        let text = match self.text.as_deref() {
            None => return list(chats, output).await,
            Some("-") => arguments::non_empty(&text::unix_newlines(&files::read_text(
                Path::new("-"),
                FIELD_LIMIT as u64,
            )?))
            .map_err(|fault| Error::usage(fault).context("standard input"))?,
            Some(text) => text.to_owned(),
        };
        if self.aside {
            let answer = chats.aside(&text).await?;
            return if output.json {
                output.record(&json!({"text": answer}).to_string())
            } else {
                answer.lines().try_for_each(|line| output.line(line))
            };
        }
        let chat = match self.chat {
            Some(id) => Some(find(chats, id).await?),
            None => None,
        };
        let tools = Tools::for_chat(services);
        for agent in tools.agents() {
            let _ = agent.http().token.run_command_on_terminal().await;
        }
        let (stop, stopped) = (watch::Sender::new(None), super::stop_signal()?);
        let printer = RefCell::new(Printer {
            output,
            chat: String::new(),
            is_mid_line: false,
            failure: None,
        });
        let show = |updates: Vec<TranscriptUpdate>| {
            let mut printer = printer.borrow_mut();
            if let Err(error) = updates
                .iter()
                .try_for_each(|update| printer.print(update))
                .and_then(|()| printer.output.flush())
            {
                printer.failure = Some(error);
                stop.send_replace(Some(Stop::Cancel));
            }
            ready(())
        };
        let ask = TurnRequest {
            chat,
            text,
            effort: self.effort,
        };
        let interrupt = async {
            stopped.await;
            stop.send_replace(Some(Stop::Cancel));
            std::future::pending().await
        };
        let ending = tokio::select! {
            ending = chats.take_turn(&ask, &tools, &stop, show) => ending.map_err(|error| error.context("not sent"))?,
            never = interrupt => never,
        };
        let Printer {
            chat,
            failure,
            output,
            ..
        } = printer.into_inner();
        failure.map_or(Ok(()), Err)?;
        let go_on = format!("--chat {} goes on with it", text::shell_word(&chat));
        match ending {
            Ending::Done if output.json || ask.chat.is_some() => Ok(()),
            Ending::Done => {
                output::note(format!("This is a new chat: {go_on}."));
                Ok(())
            }
            Ending::Stopped => Err(Error::failed("the turn was stopped, and is incomplete")),
            Ending::Failed(why) => Err(Error::failed(format!("the turn failed: {why}"))),
            Ending::Incomplete(why) => Err(Error::failed(format!("the turn is incomplete: {why}"))
                .with_hint(format!("It was not sent again; {go_on}"))),
        }
    }
}

async fn list(chats: Chats<'_>, output: &mut Output) -> Result<()> {
    let (listed, trouble) = chats.list("").await?;
    if output.json {
        listed.iter().try_for_each(|chat| {
            output.record(&json!({"id": chat.id, "title": chat.title}).to_string())
        })?;
    } else {
        output.table(
            ["ID", "TITLE"],
            &listed
                .into_iter()
                .map(|chat| [chat.id, chat.title])
                .collect::<Vec<_>>(),
        )?;
    }
    output.flush().and(trouble.map_or(Ok(()), |error| {
        Err(error.context("these are the console's own records alone"))
    }))
}

/// A kernel may have chats that it does not list, and is left to refuse a wrong id itself. A gateway never would.
async fn find(chats: Chats<'_>, id: String) -> Result<chat::Chat> {
    match chats
        .list("")
        .await?
        .0
        .into_iter()
        .find(|chat| chat.id == id)
    {
        Some(chat) => Ok(chat),
        None if chats.backend.history(&id).await?.is_some() => Ok(chat::Chat {
            id,
            title: String::new(),
        }),
        None => Err(Error::failed(format!("there is no chat {id}"))
            .with_hint("`eva-console chat --list` lists them")),
    }
}

struct Printer<'a> {
    output: &'a mut Output,
    chat: String,
    is_mid_line: bool,
    failure: Option<Error>,
}

impl Printer<'_> {
    fn print(&mut self, update: &TranscriptUpdate) -> Result<()> {
        if let TranscriptUpdate::Chat(id) = update {
            self.chat.clone_from(id);
        }
        if self.output.json {
            return record(update)
                .iter()
                .try_for_each(|record| self.output.record(&record.to_string()));
        }
        match update {
            TranscriptUpdate::Part(Part::Text(more)) => {
                let safe = |line: &str| {
                    line.trim_end_matches('\r')
                        .split('\t')
                        .map(text::safe)
                        .collect::<Vec<_>>()
                        .join("\t")
                };
                self.is_mid_line = !more.ends_with('\n');
                return self.output.bytes(
                    more.split('\n')
                        .map(safe)
                        .collect::<Vec<_>>()
                        .join("\n")
                        .as_bytes(),
                );
            }
            TranscriptUpdate::Part(Part::Call { .. } | Part::Card(_) | Part::Ended(_))
                if std::mem::take(&mut self.is_mid_line) =>
            {
                self.output.line("")?
            }
            _ => {}
        }
        match update {
            TranscriptUpdate::Part(Part::Call { call, .. }) => self
                .output
                .flush()
                .map(|()| output::note(format!("[{}]", call.name))),
            TranscriptUpdate::Part(Part::Card(card)) => {
                let body = card_lines::body(card, CARD_WIDTH)
                    .into_iter()
                    .map(|row| Line::plain("│ ").join(row));
                let foot = if matches!(card.body, CardBody::Patch(_)) {
                    "└ not applied: that is done on the console's Eva tab"
                } else {
                    "└"
                };
                self.output
                    .line(&format!("┌ {}", card_lines::heading(card)))?;
                self.output
                    .lines(&body.chain([Line::plain(foot)]).collect::<Vec<_>>())
            }
            _ => Ok(()),
        }
    }
}

/// The same records for both back ends, named as the kernel's events are.
fn record(update: &TranscriptUpdate) -> Option<Value> {
    Some(match update {
        TranscriptUpdate::Chat(id) => json!({"type": "chat", "id": id}),
        TranscriptUpdate::Part(Part::Text(text)) => json!({"type": "text_delta", "text": text}),
        TranscriptUpdate::Part(Part::Thinking(text)) => {
            json!({"type": "thinking_delta", "text": text})
        }
        TranscriptUpdate::Part(Part::Call { call, .. }) => {
            json!({"type": "tool_call", "call_id": call.id, "name": call.name, "input": call.input})
        }
        TranscriptUpdate::Answered(id, answer) => {
            json!({"type": "tool_result", "call_id": id, "content": answer.text, "is_error": answer.is_error})
        }
        TranscriptUpdate::Part(Part::Card(card)) => json!({"type": "card", "card": card}),
        TranscriptUpdate::Part(Part::Ended(Ending::Done)) => json!({"type": "done"}),
        TranscriptUpdate::Part(Part::Ended(Ending::Stopped)) => {
            json!({"type": "incomplete", "message": "it was stopped"})
        }
        TranscriptUpdate::Part(Part::Ended(Ending::Incomplete(why))) => {
            json!({"type": "incomplete", "message": why})
        }
        TranscriptUpdate::Part(Part::Ended(Ending::Failed(why))) => {
            json!({"type": "error", "message": why})
        }
        TranscriptUpdate::Part(Part::Asked { .. }) | TranscriptUpdate::Rejoining(_) => return None,
    })
}
