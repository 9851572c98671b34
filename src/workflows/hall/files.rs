//! The files of a submission: read from disk, and checked against what the task requires.

use std::path::PathBuf;

use bytes::Bytes;

use crate::{
    clients::hall::{FILE_LIMIT, HallFile, HallTask, VIDEO},
    error::{Error, Result},
    files,
    net::Progress,
    workflows::{Services, blocking, preview::OpenedFile, query::Query},
};

/// A text file travels inside the submission's JSON.
const TEXT_LIMIT: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Deliverable {
    pub name: String,
    pub media_type: String,
    pub bytes: Bytes,
    path: PathBuf,
}

impl Deliverable {
    pub fn is_video(&self) -> bool {
        self.media_type == VIDEO
    }

    /// A file may be mended while its prompt is open, and what was read before must not go in its place.
    pub async fn is_as_on_disk(&self) -> bool {
        let own = self.clone();
        tokio::task::spawn_blocking(move || {
            files::read(&own.path, FILE_LIMIT).is_ok_and(|bytes| bytes == own.bytes)
        })
        .await
        .unwrap_or(false)
    }
}

pub fn media_type_of(name: &str) -> String {
    mime_guess::from_path(name)
        .first_raw()
        .unwrap_or("text/plain")
        .to_owned()
}

/// Whether a file of this name is likely to be text or MP4.
pub fn can_deliver(name: &str) -> bool {
    let media_type = media_type_of(name);
    media_type == VIDEO
        || media_type.starts_with("text/")
        || ["json", "xml", "script", "sql", "x-sh"]
            .iter()
            .any(|end| media_type.ends_with(end))
}

/// Each path is sent under the name given with it, or else under its own.
pub fn read(paths: Vec<(Option<String>, PathBuf)>, task: &HallTask) -> Result<Vec<Deliverable>> {
    let mut deliverables: Vec<Deliverable> = Vec::new();
    for (name, path) in paths {
        let path = files::regular(&path)?;
        let name = name.unwrap_or_else(|| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        });
        let required = task
            .required
            .iter()
            .find(|file| file.name == name)
            .map(|file| file.media_type.clone());
        let media_type = required
            .filter(|media_type| !media_type.is_empty())
            .unwrap_or_else(|| media_type_of(&name));
        let bytes = files::read(
            &path,
            if media_type == VIDEO {
                FILE_LIMIT
            } else {
                TEXT_LIMIT
            },
        )?;
        let fault = match () {
            () if deliverables.iter().any(|other| other.name == name) => "is given twice",
            () if bytes.is_empty() => "is empty",
            () if media_type == VIDEO && bytes.get(4..8) != Some(b"ftyp") => "is not an MP4 file",
            () if media_type != VIDEO
                && (bytes.contains(&0) || str::from_utf8(&bytes).is_err()) =>
            {
                "is neither UTF-8 text nor MP4. The hall's format for other files is in a document that this console was not given"
            }
            () => {
                deliverables.push(Deliverable {
                    name,
                    media_type,
                    bytes: bytes.into(),
                    path,
                });
                continue;
            }
        };
        return Err(Error::failed(format!("{} {fault}", path.display())));
    }
    missing(&deliverables, task).map_or(Ok(deliverables), |why| Err(Error::failed(why)))
}

pub fn missing(deliverables: &[Deliverable], task: &HallTask) -> Option<String> {
    let names: Vec<_> = task
        .required
        .iter()
        .map(|file| file.name.as_str())
        .filter(|name| !deliverables.iter().any(|own| own.name == *name))
        .collect();
    (!names.is_empty()).then(|| format!("the task also requires {}", names.join(", ")))
}

/// Downloads an input or a deliverable of a task.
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
    pub paths: Vec<(Option<String>, PathBuf)>,
    pub task: HallTask,
}

impl Query for ReadDeliverables {
    type Output = Vec<Deliverable>;

    async fn run(self, _: &Services, _: Progress<'_>) -> Result<Vec<Deliverable>> {
        blocking(move || read(self.paths, &self.task)).await
    }
}
