//! The `chat` command, which sends one message to Eva, asks a side question, or works on earlier
//! chats.

mod earlier;
mod printer;

use std::{cell::RefCell, future, path::Path};

use clap::{ArgGroup, Args};
use serde_json::json;

use self::printer::TurnPrinter;
use super::{
    arguments,
    output::{self, Output},
    stop_signal,
};
use crate::{
    assistant::Tools,
    clients::chat::{Effort, StopReason, TurnEnding},
    error::{Error, Result},
    files, text,
    widgets::MAX_FIELD_BYTES,
    workflows::{
        Services,
        chat::{ChatService, StopSignal, TurnRequest, transcript::TranscriptUpdate},
    },
};

/// The options that work on earlier chats, and send nothing.
const WITHOUT_MESSAGE: [&str; 4] = ["list", "search", "show", "delete"];

/// The arguments of `chat`.
#[derive(Args)]
#[command(group = ArgGroup::new("task").required(true).arg("text").args(WITHOUT_MESSAGE))]
pub struct ChatCommand {
    /// The message, or - to read it from standard input
    #[arg(value_parser = arguments::non_empty)]
    text: Option<String>,
    /// Continue this chat [default: a new one]
    #[arg(long, value_name = "ID", conflicts_with_all = WITHOUT_MESSAGE)]
    chat: Option<String>,
    /// How hard the model thinks in this turn
    #[arg(long, conflicts_with_all = WITHOUT_MESSAGE)]
    effort: Option<Effort>,
    /// Ask this model of the gateway [default: model under [eva]]
    #[arg(long, value_parser = arguments::non_empty, conflicts_with_all = WITHOUT_MESSAGE)]
    model: Option<String>,
    /// Ask a side question, with no history and no tools. No chat records it
    #[arg(long, conflicts_with_all = ["chat", "effort"], conflicts_with_all = WITHOUT_MESSAGE)]
    aside: bool,
    /// List the chats
    #[arg(long)]
    list: bool,
    /// List the chats whose title, messages or answers hold these words
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
    search: Option<String>,
    /// Print this chat as Markdown
    #[arg(long, value_name = "ID")]
    show: Option<String>,
    /// Delete the console's copy of this chat
    #[arg(long, value_name = "ID")]
    delete: Option<String>,
    /// Delete without asking
    #[arg(long, conflicts_with_all = ["text", "list", "search", "show"])]
    yes: bool,
}

impl ChatCommand {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let chats = &services.chats()?;
        // If this fails, the first request reports the missing token.
        let _ = chats.backend.http().token.run_command_on_terminal().await;

        if let Some(id) = &self.show {
            return earlier::show(chats, id, output).await;
        }
        if let Some(words) = &self.search {
            return earlier::search(chats, words, output).await;
        }
        if let Some(id) = &self.delete {
            let chat = earlier::find_anywhere(chats, id).await?;
            if !self.yes {
                earlier::confirm_deletion(&chat, services)?;
            }
            return earlier::delete(&chat, services, output).await;
        }

        // The text is now absent only with --list.
        let text = match self.text {
            None => return earlier::list(chats, output).await,
            Some(text) if text == "-" => read_standard_input()?,
            Some(text) => text,
        };
        if self.aside {
            return ask_side_question(chats, &text, self.model.as_deref(), output).await;
        }

        let chat = match self.chat {
            Some(id) => Some(earlier::find(chats, &id).await?),
            None => None,
        };
        let request = TurnRequest {
            chat,
            text,
            effort: self.effort,
            model: self.model,
            replaced_message: None,
        };

        let tools = Tools::for_chat(services);
        tools.run_token_commands().await;

        send_message(chats, &request, &tools, output).await
    }
}

fn read_standard_input() -> Result<String> {
    let input = files::read_text(Path::new("-"), MAX_FIELD_BYTES as u64)?;
    let input = text::unix_newlines(&input);

    arguments::non_empty(&input).map_err(|problem| Error::usage(problem).context("standard input"))
}

async fn ask_side_question(
    chats: &ChatService<'_>,
    question: &str,
    model: Option<&str>,
    output: &mut Output,
) -> Result<()> {
    let answer = chats.ask_side_question(question, model).await?;

    if output.json {
        return output.record(&json!({"text": answer}).to_string());
    }
    for line in answer.lines() {
        output.line(line)?;
    }
    Ok(())
}

/// Runs one turn, and prints it as it arrives. Ctrl-C or a failure to print cancels the turn.
async fn send_message(
    chats: &ChatService<'_>,
    request: &TurnRequest,
    tools: &Tools,
    output: &mut Output,
) -> Result<()> {
    let stop = StopSignal::new(None);
    let interrupted = stop_signal()?;

    // After a signal the turn still has to run to its end, so this future never finishes.
    let cancel_on_interrupt = async {
        interrupted.await;
        stop.send_replace(Some(StopReason::Cancel));
        future::pending().await
    };

    let printer = RefCell::new(TurnPrinter::new(output));
    let print_error = RefCell::new(None);
    let print = |updates: Vec<TranscriptUpdate>| {
        let result = printer.borrow_mut().print(&updates);
        if let Err(error) = result {
            print_error.replace(Some(error));
            stop.send_replace(Some(StopReason::Cancel));
        }
        future::ready(())
    };

    let result = tokio::select! {
        result = chats.run_turn(request, tools, &stop, print) => result,
        never = cancel_on_interrupt => never,
    };
    let ending = result.map_err(|error| error.context("not sent"))?;
    if let Some(error) = print_error.into_inner() {
        return Err(error);
    }

    let printer = printer.into_inner();
    let chat_id = text::shell_word(printer.chat_id());
    let how_to_continue = format!("To continue this chat, pass --chat {chat_id}");
    require_complete(ending, &how_to_continue)?;

    if request.chat.is_none() && !output.json {
        output::note(format!("This is a new chat. {how_to_continue}"));
    }
    Ok(())
}

/// Turns every ending other than `Done` into the command's error.
fn require_complete(ending: TurnEnding, how_to_continue: &str) -> Result<()> {
    match ending {
        TurnEnding::Done => Ok(()),
        TurnEnding::Stopped => Err(Error::failed("the turn was stopped, and is incomplete")),
        TurnEnding::Failed(cause) => Err(Error::failed(format!("the turn failed: {cause}"))),
        TurnEnding::Incomplete(cause) => {
            let error = Error::failed(format!("the turn is incomplete: {cause}"));

            Err(error.with_hint(format!("It was not sent again. {how_to_continue}")))
        }
    }
}
