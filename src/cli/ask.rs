//! Asks the operator for a yes or a no, or for a secret.

use std::{
    io::{self, Write},
    path::Path,
};

use rustix::termios::{self, OptionalActions};

use super::output;
use crate::{
    config::token,
    error::{Error, ErrorContext, Result},
    files, text,
};

/// Asks a yes-or-no question. An empty line counts as yes only if `is_yes_by_default`.
pub fn confirm(question: &str, is_yes_by_default: bool) -> Result<bool> {
    write!(io::stderr(), "{}", text::safe(question)).context("cannot ask")?;

    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot ask")?;

    if answer == "\n" {
        return Ok(is_yes_by_default);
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
