//! Asks the operator for a yes or a no, or for a secret.

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use rustix::termios::{self, OptionalActions};

use super::output;
use crate::{
    config::token,
    error::{Error, ErrorContext, Result},
    files, text,
};

/// What an empty line means as the answer to a question.
#[derive(Clone, Copy, PartialEq)]
pub enum DefaultAnswer {
    Yes,
    No,
}

/// Asks a yes-or-no question. With no terminal to ask on, the answer is no.
pub fn confirm(question: &str, default: DefaultAnswer) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }

    let choices = match default {
        DefaultAnswer::Yes => "[Y/n]",
        DefaultAnswer::No => "[y/N]",
    };
    write!(io::stderr(), "{} {choices} ", text::safe(question)).context("cannot ask")?;

    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot ask")?;

    if answer == "\n" {
        return Ok(default == DefaultAnswer::Yes);
    }
    let answer = answer.trim().to_lowercase();
    Ok(answer == "y" || answer == "yes")
}

/// Reads a secret without showing what is typed. If standard input is not a terminal, reads all of
/// standard input instead.
pub async fn read_hidden(prompt: &str) -> Result<String> {
    let Ok(original_modes) = termios::tcgetattr(io::stdin()) else {
        // The limit is generous, so that the caller can say what is wrong with a long token.
        return files::read_text(Path::new("-"), token::MAX_TOKEN_FILE_BYTES * 4);
    };

    let prompt = text::safe(prompt).into_owned();
    let read_secret =
        async { tokio::task::spawn_blocking(|| rpassword::prompt_password(prompt)).await };

    tokio::select! {
        // Ctrl-C is polled first, so that its handler is installed before the echo is turned off.
        biased;
        _ = tokio::signal::ctrl_c() => {
            // Turn the echo on again, and end the prompt's line.
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &original_modes);
            output::note("");
            Err(Error::failed("interrupted"))
        }
        secret = read_secret => {
            secret.context("cannot ask")?.context("cannot read from the terminal")
        }
    }
}
