//! Starts the programs that borrow the terminal: the editor, the file viewer and a token command.

use std::{
    env, fs,
    io::{self, Write},
    path::PathBuf,
    thread,
};

use futures_util::{FutureExt, future::BoxFuture};
use tempfile::TempDir;
use tokio::{process::Command, sync::oneshot};

use crate::{
    app::message::{ExternalProgram, Message},
    error::{Error, ErrorContext, Result},
    files,
    files::IfExists,
    model::ids::ConnectionId,
    text,
    widgets::MAX_FIELD_BYTES,
    workflows::Services,
};

/// A program that has the terminal. It ends with a line for the operator, which may be empty.
pub type RunningProgram = BoxFuture<'static, Result<String>>;

/// Starts external programs, and holds the temporary files that they work on.
#[derive(Default)]
pub struct Foreground {
    /// A private folder. It stays until the console ends, because a viewer may return before it has
    /// read its file.
    folder: Option<TempDir>,
    /// The file that was given to the editor, until it is read back.
    edited_file: Option<PathBuf>,
}

impl Foreground {
    pub fn start(
        &mut self,
        program: ExternalProgram,
        services: &Services,
    ) -> Result<RunningProgram> {
        match program {
            ExternalProgram::Edit(text) => {
                let path = self.write_file("draft.txt", format!("{text}\n").as_bytes())?;
                self.edited_file = Some(path.clone());

                Ok(run_on_file(editor_command(), path).boxed())
            }
            ExternalProgram::View(file) => {
                let path = self.write_file(&file.name, &file.bytes)?;
                let viewer = services.config.viewer.clone().unwrap_or_default();

                Ok(run_on_file(viewer, path).boxed())
            }
            ExternalProgram::ShowText(text) => {
                print_for_selecting(&text)?;

                Ok(wait_for_enter())
            }
            ExternalProgram::TokenCommand(connection) => {
                Ok(run_token_command(connection, services.clone()).boxed())
            }
        }
    }

    /// Reads back what the editor has saved so far. `None` if no editor was started since the last
    /// call.
    pub fn take_edited(&mut self) -> Option<Message> {
        let path = self.edited_file.take()?;

        let saved = files::read_text(&path, MAX_FIELD_BYTES as u64);
        if saved.is_ok() {
            // If this fails, the file is removed with its folder when the console ends.
            let _ = fs::remove_file(&path);
        }

        Some(Message::Edited(saved.map(|text| as_field_text(&text))))
    }

    /// Writes a new file in the private folder, and returns its path.
    fn write_file(&mut self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let folder = match &self.folder {
            Some(folder) => folder,
            None => self.folder.insert(files::temporary_folder()?),
        };

        let path = files::free_path(folder.path(), name);
        files::save(&path, bytes, IfExists::Fail)?;

        Ok(path)
    }
}

/// A file's text with Unix line ends, and without the newline that ends its last line.
fn as_field_text(file_text: &str) -> String {
    let text = text::unix_newlines(file_text);

    text.strip_suffix('\n').unwrap_or(&text).to_owned()
}

fn editor_command() -> String {
    ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|variable| env::var(variable).ok())
        .find(|command| !command.is_empty())
        .unwrap_or_else(|| "vi".to_owned())
}

/// Runs a shell command on a file. The path is passed as an argument, so the shell never parses it.
/// The command may name the path as `$1`; otherwise the path comes last.
async fn run_on_file(command: String, path: PathBuf) -> Result<String> {
    let script = if command.contains("$1") {
        command.clone()
    } else {
        format!("{command} \"$1\"")
    };

    let status = Command::new("sh")
        .args(["-c", &script, "sh"])
        .arg(path)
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

async fn run_token_command(connection: ConnectionId, services: Services) -> Result<String> {
    let http = services.http(connection)?;
    http.token.run_command_on_terminal().await?;

    let name = &http.connection.name;
    Ok(format!("token_command gave a token for {name}"))
}

/// Prints the text with nothing around it, so that the mouse can select it.
fn print_for_selecting(text: &str) -> Result<()> {
    let safe_lines: Vec<_> = text.lines().map(text::safe).collect();
    let safe_text = safe_lines.join("\n");

    // The terminal reads whole lines now, so the key is Enter whatever the keymap says.
    write!(
        io::stdout(),
        "\n{safe_text}\n\n(Select the text. Enter goes back.)\n"
    )
    .context("cannot use the terminal")
}

fn wait_for_enter() -> RunningProgram {
    let (sender, pressed) = oneshot::channel();

    thread::spawn(move || {
        let _ = io::stdin().read_line(&mut String::new());
        let _ = sender.send(());
    });

    pressed.map(|_| Ok(String::new())).boxed()
}
