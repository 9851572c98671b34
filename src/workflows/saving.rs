//! Keeping a download in the operator's folder, and bringing it on to their own machine.

use std::{
    env, fs,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use crate::{
    config,
    error::{ErrorContext, Result},
    files,
    net::{
        Call, Http, Progress,
        download::{self, Download},
    },
    text,
};

fn made(folder: &Path) -> Result<PathBuf> {
    let made =
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| std::path::absolute(folder));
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
    let name = download::stream(http, call, &mut file, progress).await?.name;
    let path = files::free_path(&folder, &files::local_name(name.as_deref().unwrap_or(default_name)));
    files::finish(file, &path, false).map(|()| path)
}

/// A command for the operator's own machine. The address that they came in by is the one known to work from there.
pub fn fetch_line(path: &Path) -> String {
    let (here, connection) = (config::login_at_host(), env::var("SSH_CONNECTION").unwrap_or_default());
    let (login, host) = here.rsplit_once('@').unwrap_or_default();
    let (host, port) = match connection.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, address, port] if address.contains(':') => (format!("[{address}]"), port),
        [_, _, address, port] => (address.to_owned(), port),
        _ => (host.to_owned(), "22"),
    };
    let port = if port == "22" { String::new() } else { format!("-P {} ", text::shell_word(port)) };
    format!("scp {port}{} .", text::shell_word(&format!("{login}@{host}:{}", path.display())))
}
