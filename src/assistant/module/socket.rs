//! Creates and removes the module's Unix socket.
//!
//! The socket is private from its first moment, and never replaces one that is still being served.

use std::{
    fs::{self, Permissions},
    io::{self, ErrorKind},
    os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use tokio::{
    net::{UnixListener, UnixStream},
    process::Command,
};

use crate::error::{Error, ErrorContext, Result};

const PRIVATE_FOLDER_MODE: u32 = 0o700;
const OWNER_ONLY_MODE: u32 = 0o600;
const OWNER_AND_GROUP_MODE: u32 = 0o660;
/// The temporary names are short, because a socket's whole path is limited to about 100 bytes.
const TEMPORARY_FOLDER_NAME_LENGTH: usize = 4;
const TEMPORARY_SOCKET_NAME: &str = "s";

/// A listening socket, whose file is removed when this is dropped.
pub struct ModuleSocket {
    pub listener: UnixListener,
    path: PathBuf,
    /// Tells this socket's file from one that another process has since put at the same path.
    inode: u64,
}

impl ModuleSocket {
    /// Listens at `path`. Only this user, and the members of `group` if one is given, can connect.
    pub async fn bind(path: &Path, group: Option<&str>) -> Result<Self> {
        let failure = format!("cannot serve on {}", path.display());
        remove_stale_socket(path).await.context(&failure)?;

        // The socket is created in a private folder. It is linked to `path` only once it has its
        // group and its mode.
        let folder = private_folder_beside(path).context(&failure)?;
        let temporary_path = folder.path().join(TEMPORARY_SOCKET_NAME);
        let listener = UnixListener::bind(&temporary_path).context(&failure)?;

        let mut mode = OWNER_ONLY_MODE;
        if let Some(group) = group {
            change_group(&temporary_path, group).await?;
            mode = OWNER_AND_GROUP_MODE;
        }
        fs::set_permissions(&temporary_path, Permissions::from_mode(mode)).context(&failure)?;

        fs::hard_link(&temporary_path, path).context(&failure)?;
        let inode = temporary_path.metadata().context(&failure)?.ino();

        Ok(Self {
            listener,
            path: path.to_owned(),
            inode,
        })
    }
}

impl Drop for ModuleSocket {
    fn drop(&mut self) {
        let metadata = self.path.symlink_metadata();
        let is_same_file = metadata.is_ok_and(|metadata| metadata.ino() == self.inode);

        if is_same_file {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Removes a socket that a dead process has left at `path`. Fails if anything else is there.
async fn remove_stale_socket(path: &Path) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else {
        return Ok(());
    };
    if !metadata.file_type().is_socket() {
        return Err(io::Error::other("it exists, and is not a socket"));
    }

    match UnixStream::connect(path).await {
        Ok(_) => Err(io::Error::other("another process is serving there")),
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => fs::remove_file(path),
        Err(error) => Err(error),
    }
}

fn private_folder_beside(path: &Path) -> io::Result<TempDir> {
    let parent = std::path::absolute(path)?.with_file_name("");

    let result = tempfile::Builder::new()
        .prefix(".")
        .rand_bytes(TEMPORARY_FOLDER_NAME_LENGTH)
        .permissions(Permissions::from_mode(PRIVATE_FOLDER_MODE))
        .tempdir_in(parent);

    // The full error names the temporary folder, which would mean nothing to the operator.
    result.map_err(|error| error.kind().into())
}

async fn change_group(path: &Path, group: &str) -> Result<()> {
    let output = Command::new("chgrp")
        .args(["--", group])
        .arg(path)
        .output()
        .await
        .context("cannot run chgrp")?;

    if !output.status.success() {
        let message = format!("the socket cannot be given to the group {group}");
        return Err(Error::usage(message).with_hint("It must exist, and you must be in it"));
    }
    Ok(())
}
