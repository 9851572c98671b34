//! Files on the operator's machine: private ones, typed ones, and names that came from a service.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempDir};

use crate::{
    error::{Error, ErrorContext, Result},
    text,
};

pub fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o700)))
        .context(format_args!(
            "cannot make the private folder {}",
            path.display()
        ))
}

pub fn open_private(path: &Path) -> Result<File> {
    let opened = OpenOptions::new()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path);
    opened.context(format_args!("cannot open {}", path.display()))
}

/// Writes a 0600 file whole or not at all.
pub fn save(path: &Path, bytes: &[u8], overwrite: bool) -> Result<()> {
    let mut file = beside(path)?;
    file.write_all(bytes)
        .context(format_args!("cannot write {}", path.display()))?;
    finish(file, path, overwrite)
}

pub fn save_lines(path: &Path, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    let doing = format!("cannot write {}", path.display());
    let mut file = io::BufWriter::new(beside(path)?);
    lines
        .into_iter()
        .try_for_each(|line| writeln!(file, "{}", line.as_ref()))
        .context(&doing)?;
    finish(file.into_inner().context(&doing)?, path, false)
}

pub fn temporary_folder() -> Result<TempDir> {
    let made = tempfile::Builder::new()
        .prefix("eva-console-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir();
    made.context("cannot make a temporary folder")
}

/// A path typed in the console must be a plain file: a pipe or `-` would wait for ever, or eat the keys.
pub fn regular(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).context(path.display())?;
    match fs::metadata(&path).context(format_args!("cannot read {}", path.display()))? {
        found if found.is_file() => Ok(path),
        _ => Err(Error::failed(format!("{} is not a file", path.display()))),
    }
}

/// A temporary file that `finish` can rename to `path`. It vanishes if dropped.
pub fn beside(path: &Path) -> Result<NamedTempFile> {
    let folder = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let made = fs::metadata(folder).and_then(|_| NamedTempFile::new_in(folder));
    made.context(format_args!("cannot write in {}", folder.display()))
}

pub fn finish(file: NamedTempFile, path: &Path, overwrite: bool) -> Result<()> {
    let doing = format!("cannot write {}", path.display());
    file.as_file().sync_all().context(&doing)?;
    match if overwrite {
        file.persist(path)
    } else {
        file.persist_noclobber(path)
    } {
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Err(exists(path)),
        other => other.map(drop).context(doing),
    }
}

pub fn exists(path: &Path) -> Error {
    Error::failed(format!("{} exists and was left as it is", path.display()))
        .with_hint("Choose another name")
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let doing = format!("cannot read {}", path.display());
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).context(&doing)?)
    };
    let mut bytes = Vec::new();
    source
        .take(limit + 1)
        .read_to_end(&mut bytes)
        .context(doing)?;
    if bytes.len() as u64 > limit {
        return Err(Error::failed(format!(
            "{} is over the limit of {}",
            path.display(),
            text::size(limit)
        )));
    }
    Ok(bytes)
}

/// UTF-8, or UTF-16 with a byte order mark, as Windows tools save it.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    decode(&read(path, limit)?, path)
}

pub fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(
            Error::failed(format!("{} is not UTF-8 text", path.display()))
                .with_hint("Save it as UTF-8"),
        ),
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

pub fn expand_home(typed: &str) -> PathBuf {
    match (typed.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(typed),
    }
}

/// A service's file name as one plain name: it chooses no folder, hides nothing and reads as no option.
pub fn local_name(remote: &str) -> String {
    let last = remote.rsplit(['/', '\\']).next().unwrap_or_default();
    let allowed = |c: char| {
        if c.is_alphanumeric() || "._-".contains(c) {
            c
        } else {
            '_'
        }
    };
    let name: String = last.chars().map(allowed).collect();
    // The end is kept, because it holds the extension.
    let name = name[name.ceil_char_boundary(name.len().saturating_sub(200))..]
        .trim_start_matches(['.', '-']);
    if name.is_empty() {
        "download".to_owned()
    } else {
        name.to_owned()
    }
}

/// `name` in `folder`, numbered if it is taken.
pub fn free_path(folder: &Path, name: &str) -> PathBuf {
    let (stem, extension) = name.rfind('.').map_or((name, ""), |dot| name.split_at(dot));
    let numbered = (2..10_000).map(|n| folder.join(format!("{stem}-{n}{extension}")));
    let mut paths = [folder.join(name)].into_iter().chain(numbered);
    paths
        .find(|path| path.symlink_metadata().is_err())
        .unwrap_or_else(|| folder.join(name))
}

/// What could follow the typed start of a path. Folders end in a slash.
pub fn completions(typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = fs::read_dir(if folder.is_empty() {
        ".".into()
    } else {
        expand_home(folder)
    });
    let mut found: Vec<String> = (entries.into_iter().flatten().flatten())
        .filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let wanted = name.starts_with(start) && (!name.starts_with('.') || !start.is_empty());
            wanted.then(|| {
                format!(
                    "{folder}{name}{}",
                    if entry.path().is_dir() { "/" } else { "" }
                )
            })
        })
        .collect();
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_name_chooses_no_folder() {
        let names = [
            "../../.profile",
            "..\\..\\a b.pdf",
            "..",
            "-rf",
            "счёт$(x).pdf",
        ]
        .map(local_name);
        assert_eq!(
            names,
            ["profile", "a_b.pdf", "download", "rf", "счёт__x_.pdf"]
        );
    }

    #[test]
    fn nothing_is_overwritten_unasked() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("scan.pdf");
        save(&path, b"first", false).unwrap();
        assert!(
            save(&path, b"second", false)
                .unwrap_err()
                .message
                .contains("exists")
        );
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(
            free_path(folder.path(), "scan.pdf"),
            folder.path().join("scan-2.pdf")
        );
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn completion_lists_matches_and_marks_folders() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("сканы")).unwrap();
        fs::write(folder.path().join("скан.pdf"), "").unwrap();
        fs::write(folder.path().join("other"), "").unwrap();
        let base = folder.path().display();
        assert_eq!(
            completions(&format!("{base}/ск")),
            [format!("{base}/скан.pdf"), format!("{base}/сканы/")]
        );
    }
}
