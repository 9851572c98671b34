//! A task's files: reading those to submit and checking them against the task, and downloading.

use std::path::{Path, PathBuf};

use base64::{Engine, engine::general_purpose::STANDARD};
use bytes::Bytes;
use serde_json::{Value, json};

use crate::{
    clients::hall::{HallFile, HallTask, MAX_FILE_BYTES, VIDEO_MEDIA_TYPE},
    config::Dialect,
    error::{Error, Result},
    files,
    net::Progress,
    workflows::{Services, blocking, preview::OpenedFile, query::Query},
};

/// Other files have a lower limit than video, because they travel inside the submission's JSON.
const MAX_INLINE_BYTES: u64 = 8 << 20;
const TEXT_MEDIA_TYPE: &str = "text/plain";
const BINARY_MEDIA_TYPE: &str = "application/octet-stream";
/// The endings of the media types outside `text/` whose content is text.
const TEXT_TYPE_ENDINGS: [&str; 5] = ["json", "xml", "script", "sql", "x-sh"];
/// The extensions of text files whose media type is unknown, or is guessed as something else.
const TEXT_EXTENSIONS: [&str; 24] = [
    "adoc",
    "bib",
    "cfg",
    "diff",
    "env",
    "gitignore",
    "go",
    "graphql",
    "ipynb",
    "java",
    "jsonl",
    "kt",
    "ndjson",
    "patch",
    "php",
    "proto",
    "r",
    "rb",
    "rst",
    "srt",
    "swift",
    "tex",
    "ts",
    "tsx",
];
/// The extensions of binary files whose media type looks like that of text.
const BINARY_EXTENSIONS: [&str; 2] = ["ai", "svgz"];

/// The kinds of file that can be delivered to a hall.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKinds {
    TextAndMp4,
    /// The dialect says that the hall takes other files as base64.
    Any,
}

impl FileKinds {
    pub fn of(dialect: &Dialect) -> Self {
        if dialect.files.allows_base64 {
            Self::Any
        } else {
            Self::TextAndMp4
        }
    }
}

/// A local file that the operator wants to submit.
#[derive(Debug, PartialEq)]
pub struct FileToSubmit {
    pub path: PathBuf,
    /// The name to send the file under, or `None` for the file's own name.
    pub name: Option<String>,
}

/// A file that has been read and checked, and is ready to be submitted.
#[derive(Clone, Debug, PartialEq)]
pub struct Deliverable {
    pub name: String,
    pub media_type: String,
    pub bytes: Bytes,
    path: PathBuf,
}

impl FileToSubmit {
    pub fn under_its_own_name(path: PathBuf) -> Self {
        Self { path, name: None }
    }
}

impl Deliverable {
    fn read(file: FileToSubmit, task: &HallTask) -> Result<Self> {
        let path = files::require_regular_file(&file.path)?;
        let name = file.name.unwrap_or_else(|| file_name(&path));

        let required = task.required_files.iter().find(|file| file.name == name);
        let mut media_type = match required {
            Some(required) if !required.media_type.is_empty() => required.media_type.clone(),
            _ => media_type_of(&name),
        };

        let max_bytes = if media_type == VIDEO_MEDIA_TYPE {
            MAX_FILE_BYTES
        } else {
            MAX_INLINE_BYTES
        };
        let bytes: Bytes = files::read(&path, max_bytes)?.into();

        if required.is_none() && media_type == TEXT_MEDIA_TYPE && !is_text(&bytes) {
            media_type = BINARY_MEDIA_TYPE.to_owned();
        }

        Ok(Self {
            name,
            media_type,
            bytes,
            path,
        })
    }

    pub fn is_video(&self) -> bool {
        self.media_type == VIDEO_MEDIA_TYPE
    }

    /// Whether the file is neither video nor text, and so can only be sent as base64.
    pub fn needs_base64(&self) -> bool {
        !self.is_video() && !is_text(&self.bytes)
    }

    /// The file as a part of a submission's JSON. A video is uploaded instead.
    pub fn inline_artifact(&self, dialect: &Dialect) -> Value {
        let mut artifact = json!({"filename": self.name, "media_type": self.media_type});

        if self.needs_base64() {
            for (key, value) in &dialect.files.base64_constants {
                artifact[key] = value.clone();
            }
            artifact[&dialect.files.base64_key] = STANDARD.encode(&self.bytes).into();
        } else {
            artifact["content"] = String::from_utf8_lossy(&self.bytes).into();
        }

        artifact
    }

    /// Why the content cannot be submitted, as words that follow the file's path.
    fn content_problem(&self, kinds: FileKinds) -> Option<&'static str> {
        let is_named_as_text = extension_of(&self.name).is_some() && is_text_or_mp4(&self.name);

        if self.bytes.is_empty() {
            Some("is empty")
        } else if self.is_video() && !is_mp4(&self.bytes) {
            Some("is not an MP4 file")
        } else if self.needs_base64() && kinds == FileKinds::TextAndMp4 {
            // The hall's format for other files is in a document that this project does not have.
            Some(
                "is neither UTF-8 text nor MP4. To try sending it as base64, \
                 set file_base64 = true under [hall.dialect]",
            )
        } else if self.needs_base64() && is_named_as_text {
            Some("has the name of a text file, but is not UTF-8 text")
        } else {
            None
        }
    }

    /// The operator may correct a file while the prompt is open. The bytes that were read before
    /// the correction must then not be sent.
    pub async fn check_unchanged_on_disk(&self) -> Result<()> {
        let file = self.clone();
        let compare = move || Ok(files::read(&file.path, MAX_FILE_BYTES)? == file.bytes);

        let is_unchanged = blocking(compare).await.unwrap_or(false);
        if !is_unchanged {
            let message = format!("{} has changed on disk since it was read", self.name);
            let hint = "Start the submission again to send the new version";
            return Err(Error::failed(message).with_hint(hint));
        }

        Ok(())
    }
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();

    name.to_string_lossy().into_owned()
}

/// An MP4 file begins with four bytes of length, and then `ftyp`.
fn is_mp4(bytes: &[u8]) -> bool {
    bytes.get(4..8) == Some(b"ftyp")
}

fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0) && str::from_utf8(bytes).is_ok()
}

/// Guesses a media type from a file's name. An unknown extension counts as plain text.
fn media_type_of(name: &str) -> String {
    let extension = extension_of(name).unwrap_or_default();

    match mime_guess::from_ext(&extension).first_raw() {
        Some(guess) if is_text_type(guess) || !TEXT_EXTENSIONS.contains(&&*extension) => {
            guess.to_owned()
        }
        _ => TEXT_MEDIA_TYPE.to_owned(),
    }
}

/// The media type with which a new task requires a file of this name.
pub fn required_media_type(name: &str) -> String {
    let guess = media_type_of(name);

    if guess == TEXT_MEDIA_TYPE && !is_text_or_mp4(name) {
        BINARY_MEDIA_TYPE.to_owned()
    } else {
        guess
    }
}

/// What follows the name's last dot, in lower case.
fn extension_of(name: &str) -> Option<String> {
    let (_, extension) = name.rsplit_once('.')?;

    Some(extension.to_lowercase())
}

fn is_text_type(media_type: &str) -> bool {
    media_type.starts_with("text/")
        || TEXT_TYPE_ENDINGS
            .iter()
            .any(|ending| media_type.ends_with(ending))
}

/// Whether a file of this name is known to be text or MP4. A name with no extension is text.
fn is_text_or_mp4(name: &str) -> bool {
    let Some(extension) = extension_of(name) else {
        return true;
    };
    if BINARY_EXTENSIONS.contains(&&*extension) {
        return false;
    }

    let guess = mime_guess::from_ext(&extension).first_raw();
    TEXT_EXTENSIONS.contains(&&*extension)
        || guess.is_some_and(|guess| guess == VIDEO_MEDIA_TYPE || is_text_type(guess))
}

/// Fails if a new task may not require these files. A task that can never be delivered would keep
/// the requester's credit locked.
pub fn check_deliverable(names: &[String], kinds: FileKinds) -> Result<()> {
    for name in names {
        if name.trim().is_empty() || name.contains('/') {
            return Err(Error::failed(format!(
                "\"{name}\" is not a file's name. Give a name such as report.md, with no folder"
            )));
        }
        if kinds == FileKinds::TextAndMp4 && !is_text_or_mp4(name) {
            return Err(Error::failed(format!(
                "{name} cannot be delivered from here, so a task may not require it. \
                 Require only text files, such as .md or .txt, and .mp4"
            )));
        }
    }

    Ok(())
}

/// Reads the files of a submission. Fails if one cannot be submitted, or a required one is missing.
pub fn read_deliverables(
    files: Vec<FileToSubmit>,
    task: &HallTask,
    kinds: FileKinds,
) -> Result<Vec<Deliverable>> {
    let mut deliverables: Vec<Deliverable> = Vec::new();

    for file in files {
        let file = Deliverable::read(file, task)?;
        let problem = if deliverables.iter().any(|other| other.name == file.name) {
            Some("is given twice")
        } else {
            file.content_problem(kinds)
        };

        if let Some(problem) = problem {
            return Err(Error::failed(format!("{} {problem}", file.path.display())));
        }
        deliverables.push(file);
    }

    match describe_missing(&deliverables, task) {
        Some(message) => Err(Error::failed(message)),
        None => Ok(deliverables),
    }
}

/// A message that names the required files that are not among the deliverables, if there are any.
pub fn describe_missing(deliverables: &[Deliverable], task: &HallTask) -> Option<String> {
    let missing_names: Vec<&str> = task
        .required_files
        .iter()
        .map(|file| file.name.as_str())
        .filter(|name| !deliverables.iter().any(|file| file.name == *name))
        .collect();

    if missing_names.is_empty() {
        return None;
    }

    Some(format!(
        "the task also requires {}",
        missing_names.join(", ")
    ))
}

/// Downloads an input or a delivered file of a task.
#[derive(Debug)]
pub struct DownloadHallFile {
    pub file: HallFile,
}

impl Query for DownloadHallFile {
    type Output = OpenedFile;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<OpenedFile> {
        let file = services.hall()?.download(&self.file, progress).await?;

        OpenedFile::with_preview(file).await
    }
}

/// Reads the local files that are to be submitted for a task.
#[derive(Debug)]
pub struct ReadDeliverables {
    pub files: Vec<FileToSubmit>,
    pub task: HallTask,
}

impl Query for ReadDeliverables {
    type Output = Vec<Deliverable>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Vec<Deliverable>> {
        let kinds = FileKinds::of(services.hall()?.dialect());

        blocking(move || read_deliverables(self.files, &self.task, kinds)).await
    }
}
