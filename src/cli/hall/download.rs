//! `hall download`: saving a task's delivered files, or its inputs.

use std::{
    path::{Path, PathBuf},
    pin::pin,
};

use clap::Args;
use serde_json::json;

use crate::{
    cli::{
        download::{clear_progress, show_progress},
        output::Output,
        stop_signal,
    },
    clients::hall::{HallFile, Thread},
    error::{Error, Result},
    text,
    workflows::{hall::HallSession, saving},
};

/// How many cells of a file's name are shown in the progress bar.
const NAME_WIDTH: usize = 24;

/// The arguments of `hall download`.
#[derive(Args)]
pub struct DownloadArgs {
    collaboration: String,
    /// Download the task's inputs instead
    #[arg(long)]
    inputs: bool,
    /// Where to save the files. Existing files are never overwritten
    #[arg(short, long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,
}

impl DownloadArgs {
    fn wanted_files<'a>(&self, thread: &'a Thread) -> Result<&'a [HallFile]> {
        let Some(task) = &thread.task else {
            return Ok(&[]);
        };
        if self.inputs {
            return Ok(&task.inputs);
        }
        if let Some(reason) = task.why_no_current_submission() {
            return Err(Error::failed(reason).context(&thread.id));
        }

        Ok(task
            .current_submission()
            .map_or(&[], |newest| &newest.files))
    }
}

pub async fn run(args: &DownloadArgs, session: &HallSession, output: &mut Output) -> Result<()> {
    let thread = session.read_thread(&args.collaboration).await?;
    let files = args.wanted_files(&thread)?;
    if files.is_empty() {
        return Err(Error::failed(format!("{} has no such files", thread.id)));
    }

    let mut stopped = pin!(stop_signal()?);
    for (index, file) in files.iter().enumerate() {
        let name = text::clip(&text::safe(&file.name), NAME_WIDTH).into_owned();
        let label = format!("{}/{} {name}", index + 1, files.len());
        let show_with_label = |progress| show_progress(format!("{label}: {progress}"));

        let download = tokio::select! {
            download = session.hall.download(file, &show_with_label) => download,
            () = &mut stopped => Err(cancelled(&name)),
        };
        clear_progress();

        let path = saving::save(&download?, &args.output)?;
        print_saved(file, &path, output)?;
    }

    Ok(())
}

fn cancelled(file_name: &str) -> Error {
    Error::failed(format!(
        "the download was cancelled, and no part of {file_name} was saved"
    ))
}

fn print_saved(file: &HallFile, path: &Path, output: &mut Output) -> Result<()> {
    let checked = file.verification_note();

    if output.json {
        let record = json!({"filename": file.name, "path": path, "checked": checked});
        output.record(&record.to_string())?;
    } else {
        output.line(&format!("{} ({checked})", path.display()))?;
    }

    output.flush()
}
