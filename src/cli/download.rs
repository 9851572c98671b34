//! The `-o FILE` option: a download that leaves either a whole file or none.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use clap::Args;

use super::{
    output::{self, Output},
    stop_signal,
};
use crate::{
    error::{Error, Result},
    files,
    files::IfExists,
    net::{Call, Http, download},
    text,
    workflows::preview,
};

/// The terminal's code for erasing from the cursor to the end of the line.
const ERASE_REST_OF_LINE: &str = "\x1b[K";

/// The options that say where a download goes.
#[derive(Args)]
pub struct Destination {
    /// Where to save the file. Give - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Overwrite FILE if it exists
    #[arg(long)]
    force: bool,
}

impl Destination {
    /// Downloads the reply to `call`. A signal cancels the download and removes its temporary file.
    pub async fn download(&self, http: &Http, call: Call, output: &mut Output) -> Result<()> {
        let stopped = stop_signal()?;
        let result = tokio::select! {
            result = self.print_or_save(http, call, output) => result,
            () = stopped => Err(Error::failed("the download was cancelled, and no file was left")),
        };

        if result.is_err() {
            clear_progress();
        }
        result
    }

    async fn print_or_save(&self, http: &Http, call: Call, output: &mut Output) -> Result<()> {
        if self.output == Path::new("-") {
            print(http, call, output).await
        } else {
            self.save(http, call).await
        }
    }

    async fn save(&self, http: &Http, call: Call) -> Result<()> {
        let path = &self.output;

        // Unlike `Path::exists`, this also sees a link that points nowhere.
        let is_name_taken = path.symlink_metadata().is_ok();
        if is_name_taken && !self.force {
            return Err(
                files::already_exists_error(path).with_hint("Choose another name, or pass --force")
            );
        }

        let mut temporary_file = files::temporary_file_beside(path)?;
        let streamed = download::stream(http, call, &mut temporary_file, &show_progress).await?;

        let if_exists = if self.force {
            IfExists::Replace
        } else {
            IfExists::Fail
        };
        files::persist(temporary_file, path, if_exists)?;
        clear_progress();

        let size = text::size(streamed.size);
        output::note(format!("Saved {size} as {}.", path.display()));
        Ok(())
    }
}

/// Prints the file once all of it has arrived. A terminal is given only text.
async fn print(http: &Http, call: Call, output: &mut Output) -> Result<()> {
    let file = download::fetch(http, call, "the file", &show_progress).await?;
    clear_progress();

    if !io::stdout().is_terminal() {
        return output.bytes(&file.bytes);
    }

    let Some(content) = preview::of(&file).map(|preview| preview.text) else {
        let error = Error::failed(format!("{} is not text", file.name));
        return Err(error.with_hint("Save it with -o FILE, or pipe it"));
    };
    for line in content.lines() {
        output.line(line)?;
    }
    Ok(())
}

/// Replaces the line of progress on standard error, if that is a terminal. An empty text clears
/// the line.
pub fn show_progress(progress: String) {
    if !io::stderr().is_terminal() {
        return;
    }

    // A command does not ask the terminal which characters it can draw, so it keeps to ASCII.
    let ascii = progress.replace('█', "#").replace('░', "-");
    _ = write!(io::stderr(), "\r{ascii}{ERASE_REST_OF_LINE}");
}

pub fn clear_progress() {
    show_progress(String::new());
}
