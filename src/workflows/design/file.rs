//! Reading and replacing the OpenAPI file on disk.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{
    error::{Error, ErrorContext, Result},
    files,
    files::IfExists,
};

const MAX_FILE_BYTES: u64 = 32 << 20;
const NEW_FILE_MODE: u32 = 0o644;

/// The file that is being designed. It need not exist yet.
pub struct DesignFile {
    /// The path with symbolic links resolved, so that replacing the file does not replace a link.
    pub path: PathBuf,
}

/// A cheap way to notice that a file has changed, without reading it.
#[derive(Clone, Copy, PartialEq)]
pub struct FileStamp {
    modified: SystemTime,
    pub size: u64,
}

impl DesignFile {
    /// Resolves `path`. The file may be missing, but its folder must exist.
    pub fn locate(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).context(path.display())?;

        match resolve_links(&absolute) {
            Some(path) => Ok(Self { path }),
            None => Err(Error::usage(format!(
                "the folder of {} does not exist",
                absolute.display()
            ))),
        }
    }

    pub fn stamp(&self) -> Option<FileStamp> {
        let metadata = fs::metadata(&self.path).ok()?;

        Some(FileStamp {
            modified: metadata.modified().ok()?,
            size: metadata.len(),
        })
    }

    /// The file's bytes, or `None` if there is no file.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        if !self.path.exists() {
            return Ok(None);
        }

        let regular_file = files::require_regular_file(&self.path)?;
        files::read(&regular_file, MAX_FILE_BYTES).map(Some)
    }

    /// Replaces the file atomically and keeps its permissions, provided that it still holds the
    /// `expected` bytes. For both arguments, `None` means that there is no file.
    pub fn replace(&self, expected: Option<&[u8]>, new: Option<&[u8]>) -> Result<()> {
        let error_context = format!("cannot write {}", self.path.display());

        let permissions = match fs::metadata(&self.path) {
            Ok(metadata) => metadata.permissions(),
            Err(_) => Permissions::from_mode(NEW_FILE_MODE),
        };
        if permissions.readonly() {
            return Err(Error::failed("it is read-only").context(error_context));
        }

        let mut temporary = files::temporary_file_beside(&self.path)?;
        temporary
            .write_all(new.unwrap_or_default())
            .context(&error_context)?;
        temporary
            .as_file()
            .set_permissions(permissions)
            .context(&error_context)?;

        // This check comes last, to leave another program little time to write unnoticed.
        if self.read()?.as_deref() != expected {
            return Err(Error::failed(format!(
                "{} has been changed by another program, and was left as it is",
                self.path.display()
            )));
        }

        if new.is_none() {
            return fs::remove_file(&self.path).context(error_context);
        }
        let if_exists = match expected {
            Some(_) => IfExists::Replace,
            None => IfExists::Fail,
        };
        files::persist(temporary, &self.path, if_exists)
    }
}

/// Resolves the symbolic links in `path`, or only those in its folder if the file is missing.
fn resolve_links(path: &Path) -> Option<PathBuf> {
    if let Ok(resolved) = fs::canonicalize(path) {
        return Some(resolved);
    }

    let folder = fs::canonicalize(path.parent()?).ok()?;
    Some(folder.join(path.file_name()?))
}
