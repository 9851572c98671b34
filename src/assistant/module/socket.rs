//! The module's Unix socket: private from its first moment, and never taken from a process that is serving on it.

use std::{
    fs::{self, Permissions},
    io::ErrorKind,
    os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use tokio::{
    net::{UnixListener, UnixStream},
    process::Command,
};

use crate::error::{Error, ErrorContext, Result};

pub struct Socket {
    pub listener: UnixListener,
    path: PathBuf,
    inode: u64,
}

impl Socket {
    pub async fn bind(path: &Path, group: Option<&str>) -> Result<Self> {
        let doing = format!("cannot serve on {}", path.display());
        if let Ok(found) = path.symlink_metadata() {
            match UnixStream::connect(path).await {
                _ if !found.file_type().is_socket() => {
                    return Err(Error::failed("it exists, and is not a socket").context(doing));
                }
                Err(cause) if cause.kind() == ErrorKind::ConnectionRefused => {
                    fs::remove_file(path).context(&doing)?
                }
                Err(cause) => return Err(cause).context(doing),
                Ok(_) => {
                    return Err(Error::failed("another process is serving there").context(doing));
                }
            }
        }
        // It is made in a private folder, and gets its public name only when it has its mode and its group.
        let folder = std::path::absolute(path)
            .context(&doing)?
            .with_file_name("");
        let private = tempfile::Builder::new()
            .prefix(".")
            .rand_bytes(4)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(folder)
            .map_err(|cause| cause.kind())
            .context(&doing)?;
        let made = private.path().join("s");
        let listener = UnixListener::bind(&made).context(&doing)?;
        if let Some(group) = group {
            let changed = Command::new("chgrp")
                .args(["--", group])
                .arg(&made)
                .output()
                .await
                .context("cannot run chgrp")?;
            if !changed.status.success() {
                return Err(Error::usage(format!(
                    "the socket cannot be given to the group {group}"
                ))
                .with_hint("It must exist, and you must be in it"));
            }
        }
        fs::set_permissions(
            &made,
            Permissions::from_mode(if group.is_some() { 0o660 } else { 0o600 }),
        )
        .context(&doing)?;
        fs::hard_link(&made, path).context(&doing)?;
        Ok(Self {
            listener,
            path: path.to_owned(),
            inode: made.metadata().context(doing)?.ino(),
        })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self
            .path
            .symlink_metadata()
            .is_ok_and(|found| found.ino() == self.inode)
            && fs::remove_file(&self.path).is_ok();
    }
}
