//! Local files: reading them within a limit, saving them privately, and choosing their names.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempDir};

use crate::{
    error::{Error, ErrorContext, Result},
    text,
};

const PRIVATE_FOLDER_MODE: u32 = 0o700;
const PRIVATE_FILE_MODE: u32 = 0o600;
const MAX_NAME_BYTES: usize = 200;
/// The highest number that is tried when numbering a file whose name is taken.
const MAX_FILE_NUMBER: u32 = 9_999;

/// Creates a folder if it is missing, and lets only its owner access it.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let cannot_make = format!("cannot make the private folder {}", path.display());

    DirBuilder::new()
        .recursive(true)
        .mode(PRIVATE_FOLDER_MODE)
        .create(path)
        .context(&cannot_make)?;
    // A folder that already existed may have had wider permissions.
    fs::set_permissions(path, Permissions::from_mode(PRIVATE_FOLDER_MODE)).context(&cannot_make)
}

/// Creates a private folder that is deleted when the value is dropped.
pub fn temporary_folder() -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix("eva-console-")
        .permissions(Permissions::from_mode(PRIVATE_FOLDER_MODE))
        .tempdir()
        .context("cannot make a temporary folder")
        .map_err(|error| error.with_hint("Set TMPDIR to a folder in which you can write"))
}

/// Opens a file for reading and writing. A missing file is created, for its owner only.
pub fn open_private(path: &Path) -> Result<File> {
    OpenOptions::new()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(PRIVATE_FILE_MODE)
        .open(path)
        .context(format_args!("cannot open {}", path.display()))
}

/// What saving does when the file's name is taken.
#[derive(Clone, Copy)]
pub enum IfExists {
    Replace,
    Fail,
}

/// Saves a file that only its owner can access. The file is written completely or not at all.
pub fn save(path: &Path, bytes: &[u8], if_exists: IfExists) -> Result<()> {
    let mut file = temporary_file_beside(path)?;
    file.write_all(bytes).context(cannot_write(path))?;
    persist(file, path, if_exists)
}

/// Like `save`, for lines of text. An existing file is never overwritten.
pub fn save_lines(path: &Path, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    let cannot_write = cannot_write(path);

    let mut writer = io::BufWriter::new(temporary_file_beside(path)?);
    for line in lines {
        writeln!(writer, "{}", line.as_ref()).context(&cannot_write)?;
    }
    let file = writer.into_inner().context(&cannot_write)?;

    persist(file, path, IfExists::Fail)
}

/// Creates a temporary file in the folder of `path`, for `persist` to rename to `path`.
///
/// The file is deleted if it is dropped before that.
pub fn temporary_file_beside(path: &Path) -> Result<NamedTempFile> {
    let folder = match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    };
    let cannot_write = format!("cannot write in {}", folder.display());

    // Checking the folder first keeps the temporary file's random name out of the error.
    fs::metadata(folder).context(&cannot_write)?;
    NamedTempFile::new_in(folder).context(&cannot_write)
}

/// Flushes a temporary file to the disk, and renames it to `path`.
pub fn persist(file: NamedTempFile, path: &Path, if_exists: IfExists) -> Result<()> {
    file.as_file().sync_all().context(cannot_write(path))?;

    let renamed = match if_exists {
        IfExists::Replace => file.persist(path),
        IfExists::Fail => file.persist_noclobber(path),
    };
    match renamed {
        Ok(_) => Ok(()),
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => {
            Err(already_exists_error(path))
        }
        Err(failure) => Err(failure).context(cannot_write(path)),
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// The error for a file that was not saved because its name is taken.
pub fn already_exists_error(path: &Path) -> Error {
    Error::failed(format!("{} exists and was left as it is", path.display()))
        .with_hint("Choose another name")
}

/// Checks that `path` is a regular file, and returns it as an absolute path.
///
/// A path typed in the console needs this check. Reading a pipe could block for ever, and reading
/// `-` (standard input) would swallow the operator's key presses.
pub fn require_regular_file(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).context(path.display())?;
    let metadata = fs::metadata(&path).context(format_args!("cannot read {}", path.display()))?;

    if !metadata.is_file() {
        return Err(Error::failed(format!("{} is not a file", path.display())));
    }
    Ok(path)
}

/// Reads a file of at most `max_bytes`. The path `-` means standard input.
pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let cannot_read = format!("cannot read {}", path.display());
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).context(&cannot_read)?)
    };

    // Reading one byte more than the limit shows whether the file is over it.
    let mut bytes = Vec::new();
    source
        .take(max_bytes + 1)
        .read_to_end(&mut bytes)
        .context(&cannot_read)?;

    if bytes.len() as u64 > max_bytes {
        let limit = text::size(max_bytes);
        let message = format!("{} is over the limit of {limit}", path.display());
        return Err(Error::failed(message));
    }
    Ok(bytes)
}

/// Like `read`, for a text file.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    let bytes = read(path, max_bytes)?;
    decode(&bytes, path)
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, which is how Windows tools save text.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    // A byte order mark overrides UTF-8.
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);

    if is_malformed {
        let error = Error::failed(format!("{} is not UTF-8 text", path.display()));
        return Err(error.with_hint("Save it as UTF-8"));
    }
    Ok(text.into_owned())
}

/// The SHA-256 digest, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    let digest = Sha256::digest(bytes);
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Replaces a leading `~/` with the home folder.
pub fn expand_home(typed: &str) -> PathBuf {
    if let Some(rest) = typed.strip_prefix("~/")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(rest);
    }
    PathBuf::from(typed)
}

/// Makes a file name from a service safe to use on this machine.
///
/// The result has no folder in it, is not a hidden file, and cannot be taken for a command's flag.
pub fn local_name(remote_name: &str) -> String {
    let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);

    let without_folders = remote_name.rsplit(['/', '\\']).next().unwrap_or_default();
    let cleaned: String = without_folders
        .chars()
        .map(|c| if is_allowed(c) { c } else { '_' })
        .collect();

    // A long name loses its start, because its end holds the extension.
    let excess_bytes = cleaned.len().saturating_sub(MAX_NAME_BYTES);
    let shortened = &cleaned[cleaned.ceil_char_boundary(excess_bytes)..];

    let name = shortened.trim_start_matches(['.', '-']);
    if name.is_empty() {
        "download".to_owned()
    } else {
        name.to_owned()
    }
}

/// The path of `name` in `folder`. If that is taken, the name is numbered, as in `scan-2.pdf`.
pub fn free_path(folder: &Path, name: &str) -> PathBuf {
    let is_free = |path: &PathBuf| path.symlink_metadata().is_err();

    let unnumbered = folder.join(name);
    if is_free(&unnumbered) {
        return unnumbered;
    }

    let extension_start = name.rfind('.').unwrap_or(name.len());
    let (stem, extension) = name.split_at(extension_start);
    (2..=MAX_FILE_NUMBER)
        .map(|number| folder.join(format!("{stem}-{number}{extension}")))
        .find(is_free)
        .unwrap_or(unnumbered)
}

/// The paths that start with what was typed, sorted. A folder's path ends in a slash.
pub fn completions(typed: &str) -> Vec<String> {
    let name_start = typed.rfind('/').map_or(0, |slash| slash + 1);
    let (typed_folder, typed_name) = typed.split_at(name_start);
    let folder = if typed_folder.is_empty() {
        PathBuf::from(".")
    } else {
        expand_home(typed_folder)
    };
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };

    let mut paths = Vec::new();
    for entry in entries.flatten() {
        let Ok(name) = entry.file_name().into_string() else {
            continue;
        };
        // A hidden file is offered only once its dot has been typed.
        let stays_hidden = name.starts_with('.') && typed_name.is_empty();
        if stays_hidden || !name.starts_with(typed_name) {
            continue;
        }

        let slash = if entry.path().is_dir() { "/" } else { "" };
        paths.push(format!("{typed_folder}{name}{slash}"));
    }

    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_name_is_made_safe() {
        assert_eq!(local_name("../../.profile"), "profile");
        assert_eq!(local_name("..\\..\\a b.pdf"), "a_b.pdf");
        assert_eq!(local_name(".."), "download");
        assert_eq!(local_name("-rf"), "rf");
        assert_eq!(local_name("счёт$(x).pdf"), "счёт__x_.pdf");
    }

    #[test]
    fn saving_without_overwrite_leaves_the_folder_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("scan.pdf");
        save(&path, b"first", IfExists::Fail).unwrap();

        let error = save(&path, b"second", IfExists::Fail).unwrap_err();

        assert!(error.message.contains("exists"));
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_name_that_is_taken_gets_a_number() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("scan.pdf"), "").unwrap();

        let path = free_path(folder.path(), "scan.pdf");

        assert_eq!(path, folder.path().join("scan-2.pdf"));
    }

    #[test]
    fn completion_lists_matches_and_marks_folders() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("сканы")).unwrap();
        fs::write(folder.path().join("скан.pdf"), "").unwrap();
        fs::write(folder.path().join("other"), "").unwrap();
        let base = folder.path().display();

        let paths = completions(&format!("{base}/ск"));

        assert_eq!(
            paths,
            [format!("{base}/скан.pdf"), format!("{base}/сканы/")]
        );
    }
}
