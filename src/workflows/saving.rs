//! Keeping a download in the operator's folder, and bringing it on to their own machine.

use std::{
    env, fs,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    clients::eacp,
    config,
    error::{ErrorContext, Result},
    files,
    model::{agent::Feature, ids::AgentId, list::Export},
    net::{
        Call, Http, Progress,
        download::{self, Download},
    },
    text,
    workflows::{Services, blocking, query::Query},
};

fn made(folder: &Path) -> Result<PathBuf> {
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .and_then(|()| std::path::absolute(folder));
    made.context(format_args!("cannot make {}", folder.display()))
}

/// Under a free name inside `folder`.
pub fn save(file: &Download, folder: &Path) -> Result<PathBuf> {
    let path = files::free_path(&made(folder)?, &file.name);
    files::save(&path, &file.bytes, false).map(|()| path)
}

/// As `save`, straight from the network. Dropping the future leaves no file.
pub async fn export(
    http: &Http,
    call: Call,
    default_name: &str,
    folder: &Path,
    progress: Progress<'_>,
) -> Result<PathBuf> {
    let folder = made(folder)?;
    let mut file = files::beside(&folder.join("download"))?;
    let name = download::stream(http, call, &mut file, progress)
        .await?
        .name;
    let path = files::free_path(
        &folder,
        &files::local_name(name.as_deref().unwrap_or(default_name)),
    );
    files::finish(file, &path, false).map(|()| path)
}

/// A command for the operator's own machine. The address that they came in by is the one known to work from there.
pub fn fetch_line(path: &Path) -> String {
    let (here, connection) = (
        config::login_at_host(),
        env::var("SSH_CONNECTION").unwrap_or_default(),
    );
    let (login, host) = here.rsplit_once('@').unwrap_or_default();
    let (host, port) = match connection.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, address, port] if address.contains(':') => (format!("[{address}]"), port),
        [_, _, address, port] => (address.to_owned(), port),
        _ => (host.to_owned(), "22"),
    };
    let port = if port == "22" {
        String::new()
    } else {
        format!("-P {} ", text::shell_word(port))
    };
    format!(
        "scp {port}{} .",
        text::shell_word(&format!("{login}@{host}:{}", path.display()))
    )
}

/// A file that has been saved on the console's machine.
#[derive(Clone, Debug)]
pub struct SavedFile {
    pub path: PathBuf,
    /// A command that copies the file to the operator's own machine.
    pub fetch_command: String,
}

impl SavedFile {
    fn at(path: PathBuf) -> Self {
        Self {
            fetch_command: fetch_line(&path),
            path,
        }
    }
}

/// Saves a download in the download folder.
#[derive(Debug)]
pub struct SaveDownload {
    pub file: Arc<Download>,
}

impl Query for SaveDownload {
    type Output = SavedFile;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<SavedFile> {
        let folder = services.config.download_dir.clone();
        let path = blocking(move || save(&self.file, &folder)).await?;

        Ok(SavedFile::at(path))
    }
}

/// Saves the ledger or a view in the download folder, under `name` unless the agent names the file.
#[derive(Debug)]
pub struct ExportList {
    pub agent: AgentId,
    pub export: Export,
    pub name: String,
}

impl Query for ExportList {
    type Output = SavedFile;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<SavedFile> {
        let feature = match self.export {
            Export::Ledger => Feature::Ledger,
            Export::View { .. } => Feature::Views,
        };
        let http = &services.agents[self.agent].eacp(feature)?.http;

        let call = eacp::work::export_call(&self.export)?;
        let folder = &services.config.download_dir;
        let path = export(http, call, &self.name, folder, progress).await?;

        Ok(SavedFile::at(path))
    }
}

/// Lists the local paths that begin with what the operator has typed.
#[derive(Debug)]
pub struct CompletePath {
    pub typed: String,
}

impl Query for CompletePath {
    type Output = Vec<String>;

    async fn run(self, _: &Services, _: Progress<'_>) -> Result<Vec<String>> {
        blocking(move || Ok(files::completions(&self.typed))).await
    }
}
