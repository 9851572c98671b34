//! Programs that borrow the terminal: the editor, the file viewer, a token command.

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use futures_util::{FutureExt, future::BoxFuture};
use tempfile::TempDir;
use tokio::{process::Command, sync::oneshot};

use crate::{
    app::message::{ExternalProgram, Message},
    error::{Error, ErrorContext, Result},
    files, text,
    widgets::FIELD_LIMIT,
    workflows::Services,
};

#[derive(Default)]
pub struct Foreground {
    /// Private, and kept until the console ends: a viewer may return before it has read its file.
    folder: Option<TempDir>,
    editing: Option<PathBuf>,
}

impl Foreground {
    /// The future ends with a line for the operator, which may be empty.
    pub fn start(
        &mut self,
        job: ExternalProgram,
        services: &Services,
    ) -> Result<BoxFuture<'static, Result<String>>> {
        Ok(match job {
            ExternalProgram::Edit(text) => {
                let path = self.file("draft.txt", format!("{text}\n").as_bytes())?;
                let editor = ["VISUAL", "EDITOR"]
                    .into_iter()
                    .filter_map(|name| env::var(name).ok())
                    .find(|name| !name.is_empty());
                run_on(
                    editor.unwrap_or("vi".to_owned()),
                    self.editing.insert(path).clone(),
                )
                .boxed()
            }
            ExternalProgram::View(file) => run_on(
                services.config.viewer.clone().unwrap_or_default(),
                self.file(&file.name, &file.bytes)?,
            )
            .boxed(),
            ExternalProgram::Unframed(text) => {
                show_unframed(&text)?.map(|_| Ok(String::new())).boxed()
            }
            ExternalProgram::TokenCommand(connection) => {
                let services = services.clone();
                let run = async move {
                    let http = services.http(connection)?;
                    http.token.run_command_on_terminal().await.map(|()| {
                        format!("token_command gave a token for {}", http.connection.name)
                    })
                };
                run.boxed()
            }
        })
    }

    /// What the editor has saved so far. Also asked for at a hang-up, so that it becomes the draft.
    pub fn take_edited(&mut self) -> Option<Message> {
        let path = self.editing.take()?;
        let text =
            files::read_text(&path, FIELD_LIMIT as u64).map(|text| text::unix_newlines(&text));
        let _ = text.is_ok() && fs::remove_file(&path).is_ok();
        Some(Message::Edited(text.map(|text| {
            text.strip_suffix('\n').unwrap_or(&text).to_owned()
        })))
    }

    fn file(&mut self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let folder = self
            .folder
            .take()
            .map_or_else(files::temporary_folder, Ok)?;
        let path = files::free_path(self.folder.insert(folder).path(), name);
        files::save(&path, bytes, false).map(|()| path)
    }
}

/// The path is an argument and never part of the command, which may name it as `$1`.
async fn run_on(command: String, path: impl AsRef<Path>) -> Result<String> {
    let line = if command.contains("$1") {
        command.clone()
    } else {
        format!("{command} \"$1\"")
    };
    let status = Command::new("sh")
        .args(["-c", &line, "sh"])
        .arg(path.as_ref())
        .kill_on_drop(true)
        .status()
        .await
        .context(&command)?;
    if status.success() {
        Ok(String::new())
    } else {
        Err(Error::failed(format!("`{command}` failed ({status})")))
    }
}

fn show_unframed(text: &str) -> Result<oneshot::Receiver<()>> {
    let lines: Vec<_> = text.lines().map(text::safe).collect();
    write!(
        io::stdout(),
        "\n{}\n\n(Select the text. Enter goes back.)\n",
        lines.join("\n")
    )
    .context("cannot use the terminal")?;
    let (pressed, wait) = oneshot::channel();
    std::thread::spawn(move || {
        let _ = io::stdin().read_line(&mut String::new());
        pressed.send(())
    });
    Ok(wait)
}
