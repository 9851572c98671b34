//! Files at the hall: downloading one, and verifying it.

use serde_json::Value;

use super::{Hall, text_or_empty};
use crate::{
    config::Dialect,
    error::{Error, Result},
    files::{local_name, sha256},
    net::{
        Progress,
        download::{self, Download},
    },
    text,
};

/// The largest file that is uploaded or downloaded.
pub const MAX_FILE_BYTES: u64 = 64 << 20;
/// The one kind of file that is uploaded by itself. Text travels inside the submission.
pub const VIDEO_MEDIA_TYPE: &str = "video/mp4";

/// What the hall says about a file: an input, a required file, a delivered file or an upload.
#[derive(Clone, Debug, PartialEq)]
pub struct HallFile {
    pub name: String,
    pub media_type: String,
    pub size: Option<u64>,
    pub sha256: Option<String>,
    pub url: Option<String>,
    /// A small text file may come inside the task.
    pub content: Option<String>,
}

impl HallFile {
    /// Reads a file's description, which is an object or just the file's name.
    pub fn parse(file: &Value, dialect: &Dialect) -> Self {
        let names = &dialect.files;

        Self {
            name: text_or_empty(names.name.find(file).unwrap_or(file)),
            media_type: names.media_type.text(file).unwrap_or_default(),
            size: names.size.find(file).and_then(Value::as_u64),
            sha256: names.sha256.text(file).as_deref().map(bare_hash),
            url: names.url.text(file),
            content: file["content"].as_str().map(str::to_owned),
        }
    }

    /// Tells the operator what a download of this file is checked against.
    pub fn verification_note(&self) -> &'static str {
        match (self.size, &self.sha256) {
            (Some(_), Some(_)) => "size and SHA-256 verified",
            (None, Some(_)) => "SHA-256 verified",
            (Some(_), None) => "size verified, no hash given",
            (None, None) => "no size or hash to verify",
        }
    }

    /// How the bytes differ from the size or the hash that the hall announced, if they do.
    fn mismatch(&self, bytes: &[u8]) -> Option<String> {
        if let Some(announced_size) = self.size
            && announced_size != bytes.len() as u64
        {
            let size = text::count(bytes.len(), "byte");
            return Some(format!(
                "it has {size}, and {announced_size} were announced"
            ));
        }

        if let Some(announced_hash) = &self.sha256
            && *announced_hash != sha256(bytes)
        {
            return Some("its SHA-256 is not the one announced".to_owned());
        }

        None
    }
}

/// A hash in lower case, without the name of its algorithm in front.
fn bare_hash(hash: &str) -> String {
    hash.to_lowercase().trim_start_matches("sha256:").to_owned()
}

impl Hall {
    /// Downloads a file. Fails if it does not have the size and the hash that the hall announced.
    pub async fn download(&self, file: &HallFile, progress: Progress<'_>) -> Result<Download> {
        let bytes = if let Some(url) = &file.url {
            download::fetch_following_redirects(&self.http, url, MAX_FILE_BYTES, progress).await?
        } else if let Some(content) = &file.content {
            content.clone().into_bytes()
        } else {
            let error = Error::failed(format!("{} has no address", file.name));
            return Err(error.with_hint("Set file_url under [hall.dialect]"));
        };

        if let Some(mismatch) = file.mismatch(&bytes) {
            let error = Error::failed(format!("{} was not kept: {mismatch}", file.name));
            return Err(error.with_hint("Try again, or ask the sender for a new copy"));
        }

        Ok(Download {
            name: local_name(&file.name),
            media_type: file.media_type.to_lowercase(),
            bytes,
        })
    }
}
