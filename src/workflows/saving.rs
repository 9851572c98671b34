//! Saves downloads and exports in the download folder, and tells the operator how to copy them to
//! their own machine. It also completes the local paths that the operator types.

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
    files::IfExists,
    model::{agent::Feature, ids::AgentId, list::Export},
    net::{
        Call, Http, Progress,
        download::{self, Download},
    },
    text,
    workflows::{Services, blocking, query::Query},
};

/// Only the owner may list or enter the download folder.
const FOLDER_MODE: u32 = 0o700;
const DEFAULT_SSH_PORT: &str = "22";

/// Creates the folder if it is missing, and returns its absolute path.
fn ensure_folder(folder: &Path) -> Result<PathBuf> {
    let created = fs::DirBuilder::new()
        .recursive(true)
        .mode(FOLDER_MODE)
        .create(folder);

    created
        .and_then(|()| std::path::absolute(folder))
        .context(format_args!("cannot make {}", folder.display()))
}

/// Saves a download in `folder`, under a name that no file has yet. Returns its path.
pub fn save(file: &Download, folder: &Path) -> Result<PathBuf> {
    let folder = ensure_folder(folder)?;
    let path = files::free_path(&folder, &file.name);

    files::save(&path, &file.bytes, IfExists::Fail)?;
    Ok(path)
}

/// Like [`save`], but streams the file from the network. Dropping the future leaves no file.
pub async fn export(
    http: &Http,
    call: Call,
    default_name: &str,
    folder: &Path,
    progress: Progress<'_>,
) -> Result<PathBuf> {
    let folder = ensure_folder(folder)?;
    let mut temporary_file = files::temporary_file_beside(&folder.join("download"))?;
    let streamed = download::stream(http, call, &mut temporary_file, progress).await?;

    let name = files::local_name(streamed.name.as_deref().unwrap_or(default_name));
    let path = files::free_path(&folder, &name);

    files::persist(temporary_file, &path, IfExists::Fail)?;
    Ok(path)
}

/// An `scp` command that the operator can run on their own machine to copy the file there.
pub fn scp_command(path: &Path) -> String {
    let login_at_host = config::login_at_host();
    let (login, host_name) = login_at_host.rsplit_once('@').unwrap_or_default();

    // The address that the operator connected to is known to work from their machine.
    let server = SshServer::of_this_session().unwrap_or_else(|| SshServer {
        host: host_name.to_owned(),
        port: DEFAULT_SSH_PORT.to_owned(),
    });
    let source = text::shell_word(&format!("{login}@{}:{}", server.host, path.display()));

    if server.port == DEFAULT_SSH_PORT {
        format!("scp {source} .")
    } else {
        format!("scp -P {} {source} .", text::shell_word(&server.port))
    }
}

/// How this machine is reached over SSH.
struct SshServer {
    /// As `scp` takes it, so an IPv6 address is in brackets.
    host: String,
    port: String,
}

impl SshServer {
    /// Returns `None` if the console was not started over SSH.
    fn of_this_session() -> Option<Self> {
        let connection = env::var("SSH_CONNECTION").ok()?;
        let words: Vec<&str> = connection.split_whitespace().collect();
        let [_client_address, _client_port, address, port] = words[..] else {
            return None;
        };

        let is_ipv6 = address.contains(':');
        let host = if is_ipv6 {
            format!("[{address}]")
        } else {
            address.to_owned()
        };

        Some(Self {
            host,
            port: port.to_owned(),
        })
    }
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
            fetch_command: scp_command(&path),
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

/// Saves the ledger or a view in the download folder.
#[derive(Debug)]
pub struct ExportList {
    pub agent: AgentId,
    pub export: Export,
    /// The file's name, unless the agent gives it one.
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
