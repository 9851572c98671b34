//! The OpenAPI file on disk.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde_json::{Value, json};

use super::{splice::splice, syntax::Syntax};
use crate::{
    cards::openapi,
    error::{Error, ErrorContext, Result},
    files::{self, sha256},
};

const SIZE_LIMIT: u64 = 32 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The file as it was at one moment.
#[derive(Debug)]
pub struct DocumentSnapshot {
    /// `None` while there is no file.
    pub bytes: Option<Vec<u8>>,
    pub digest: String,
    pub document: Value,
    text: String,
    syntax: Syntax,
}

pub enum Loss {
    /// These stood in what is removed or replaced.
    Comments(Vec<String>),
    /// The whole file is written anew.
    Layout,
}

pub struct File {
    /// With links followed, so that a link stays one when the file is replaced.
    pub path: PathBuf,
}

impl File {
    pub fn at(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).context(path.display())?;
        let in_real_folder = || {
            Some(
                fs::canonicalize(path.parent()?)
                    .ok()?
                    .join(path.file_name()?),
            )
        };
        let real = fs::canonicalize(&path).ok().or_else(in_real_folder);
        Ok(Self {
            path: real.ok_or_else(|| {
                Error::usage(format!("the folder of {} does not exist", path.display()))
            })?,
        })
    }

    /// Changes when the file does, and costs no reading.
    pub fn stamp(&self) -> Option<(SystemTime, u64)> {
        fs::metadata(&self.path)
            .ok()
            .and_then(|found| Some((found.modified().ok()?, found.len())))
    }

    pub fn bytes(&self) -> Result<Option<Vec<u8>>> {
        self.path
            .exists()
            .then(|| files::read(&files::regular(&self.path)?, SIZE_LIMIT))
            .transpose()
    }

    pub fn snapshot(&self, bytes: Option<Vec<u8>>) -> Result<DocumentSnapshot> {
        let text = files::decode(bytes.as_deref().unwrap_or_default(), &self.path)?;
        let syntax = if self
            .path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
        {
            Syntax::Json
        } else {
            Syntax::Yaml
        };
        let title = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let document = if is_blank(&text) {
            json!({"openapi": "3.1.0", "info": {"title": title, "version": "0.1.0"}, "paths": {}})
        } else {
            syntax
                .parse(&text)
                .map_err(|fault| Error::failed(fault).context(self.path.display()))?
        };
        if openapi::is_3_1(&document).is_none() {
            return Err(Error::failed(format!(
                "{} is not OpenAPI 3.0 or 3.1",
                self.path.display()
            ))
            .with_hint("Its openapi field must be text such as \"3.1.0\""));
        }
        Ok(DocumentSnapshot {
            digest: sha256(bytes.as_deref().unwrap_or_default()),
            bytes,
            document,
            text,
            syntax,
        })
    }

    /// Whole or not at all, with the mode that it had, and only over the bytes that are expected.
    pub fn replace(&self, expected: Option<&[u8]>, bytes: Option<&[u8]>) -> Result<()> {
        let doing = format!("cannot write {}", self.path.display());
        let mode = fs::metadata(&self.path)
            .map_or(Permissions::from_mode(0o644), |found| found.permissions());
        if mode.readonly() {
            return Err(Error::failed("it is read-only").context(doing));
        }
        let mut file = files::beside(&self.path)?;
        file.write_all(bytes.unwrap_or_default())
            .and_then(|()| file.as_file().set_permissions(mode))
            .context(&doing)?;
        if self.bytes()?.as_deref() != expected {
            return Err(Error::failed(format!(
                "{} has been changed by another program, and was left as it is",
                self.path.display()
            )));
        }
        if bytes.is_some() {
            files::finish(file, &self.path, expected.is_some())
        } else {
            fs::remove_file(&self.path).context(doing)
        }
    }
}

impl DocumentSnapshot {
    /// The file with this document in it, and what else that costs.
    pub fn with(&self, document: Value) -> Result<(Self, Option<Loss>)> {
        let reads_back = |text: &str| self.syntax.parse(text).is_ok_and(|read| read == document);
        let whole = || self.syntax.render(&document) + "\n";
        let spliced = if is_blank(&self.text) {
            let comments: String = self
                .text
                .trim()
                .lines()
                .map(|line| format!("{line}\n"))
                .collect();
            Some((comments + &whole(), Vec::new()))
        } else {
            splice(&self.text, &self.document, &document, self.syntax)
        };
        let (text, loss) = match spliced.filter(|(text, _)| reads_back(text)) {
            Some((text, comments)) => (
                Some(text),
                (!comments.is_empty()).then_some(Loss::Comments(comments)),
            ),
            None => (
                Some(whole()).filter(|text| reads_back(text)),
                Some(Loss::Layout),
            ),
        };
        let text = text.ok_or_else(|| {
            Error::failed("the changed document would not read back as it is meant")
        })?;
        let has_mark = self
            .bytes
            .as_ref()
            .is_some_and(|bytes| bytes.starts_with(BYTE_ORDER_MARK.as_bytes()));
        let bytes = format!("{}{text}", if has_mark { BYTE_ORDER_MARK } else { "" }).into_bytes();
        Ok((
            Self {
                digest: sha256(&bytes),
                bytes: Some(bytes),
                document,
                text,
                syntax: self.syntax,
            },
            loss,
        ))
    }
}

/// It has comments at most, and so starts a new document.
fn is_blank(text: &str) -> bool {
    text.lines()
        .map(str::trim)
        .all(|line| line.is_empty() || line.starts_with('#'))
}
