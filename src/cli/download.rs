//! `-o FILE`: a download that leaves a whole file or none.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use clap::Args;

use super::output::{self, Output};
use crate::{
    error::{Error, Result},
    files,
    net::{Call, Http, download},
    text,
    workflows::preview,
};

#[derive(Args)]
pub struct Destination {
    /// Where to save it; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Overwrite FILE if it exists
    #[arg(long)]
    force: bool,
}

impl Destination {
    /// A signal drops the download, and its temporary file with it.
    pub async fn receive(&self, http: &Http, call: Call, output: &mut Output) -> Result<()> {
        let stopped = super::stop_signal()?;
        let receive = async {
            if self.output == Path::new("-") {
                print(http, call, output).await
            } else {
                self.save(http, call).await
            }
        };
        let received = tokio::select! {
            received = receive => received,
            () = stopped => Err(Error::failed("the download was cancelled, and no file was left")),
        };
        received.inspect_err(|_| bar(String::new()))
    }

    async fn save(&self, http: &Http, call: Call) -> Result<()> {
        let path = &self.output;
        if !self.force && path.symlink_metadata().is_ok() {
            return Err(files::exists(path).with_hint("Choose another name, or pass --force"));
        }
        let mut file = files::beside(path)?;
        let size = download::stream(http, call, &mut file, &bar).await?.size;
        files::finish(file, path, self.force)?;
        bar(String::new());
        output::note(format!("Saved {} as {}.", text::size(size), path.display()));
        Ok(())
    }
}

/// Nothing is printed until it is known to be whole.
async fn print(http: &Http, call: Call, output: &mut Output) -> Result<()> {
    let file = download::fetch(http, call, "the file", &bar).await?;
    bar(String::new());
    if !io::stdout().is_terminal() {
        return output.bytes(&file.bytes);
    }
    let shown = preview::text(&file).ok_or_else(|| {
        Error::failed(format!("{} is not text", file.name))
            .with_hint("Save it with -o FILE, or pipe it")
    })?;
    shown.lines().try_for_each(|line| output.line(line))
}

/// Draws over the last one, on a terminal only. An empty text clears it.
pub fn bar(text: String) {
    if io::stderr().is_terminal() {
        // A command has not asked the terminal what it can draw.
        _ = write!(
            io::stderr(),
            "\r{}\x1b[K",
            text.replace('█', "#").replace('░', "-")
        );
    }
}
