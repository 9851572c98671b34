//! Compares two submissions of a task, and gives the result as a unified diff.

use std::time::Duration;

use indexmap::IndexSet;
use similar::TextDiff;

use crate::{
    clients::hall::{Hall, HallFile, Submission},
    error::Result,
    files::local_name,
    json,
    net::{Progress, download::Download},
    text,
    workflows::{Services, blocking, preview::OpenedFile, query::Query},
};

/// After this time, the search for the shortest diff of a file settles for a longer one.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
/// Splitting a larger file into lines could take more memory than the console should use.
const MAX_COMPARED_BYTES: usize = 8 << 20;

/// Downloads the files of two submissions, and compares those that have the same name.
#[derive(Debug)]
pub struct CompareSubmissions {
    pub older: Submission,
    pub newer: Submission,
}

/// A file, or the summary, as one submission has it.
struct Version {
    /// For example "sub_1/report.md".
    label: String,
    /// `None` if the submission has no such file.
    bytes: Option<Vec<u8>>,
}

impl Query for CompareSubmissions {
    type Output = OpenedFile;

    async fn run(self, services: &Services, progress: Progress<'_>) -> Result<OpenedFile> {
        let hall = services.hall()?;
        let Self { older, newer } = self;

        let mut sections = vec![compare(
            &Version::summary(&older),
            &Version::summary(&newer),
        )];

        let files = newer.files.iter().chain(&older.files);
        let names: IndexSet<&str> = files.map(|file| file.name.as_str()).collect();
        for name in names {
            if have_same_hash(file_named(&older, name), file_named(&newer, name)) {
                sections.push(unchanged(&label(&newer, name)));
                continue;
            }

            let old = Version::download(hall, &older, name, progress).await?;
            let new = Version::download(hall, &newer, name, progress).await?;
            sections.push(blocking(move || Ok(compare(&old, &new))).await?);
        }

        let older_id = json::plain_text(&older.id);
        let newer_id = json::plain_text(&newer.id);
        OpenedFile::with_preview(Download {
            name: local_name(&format!("{older_id}-to-{newer_id}.diff")),
            media_type: "text/x-diff".to_owned(),
            bytes: sections.join("\n").into_bytes(),
        })
        .await
    }
}

impl Version {
    fn summary(submission: &Submission) -> Self {
        Self {
            label: label(submission, "(summary)"),
            bytes: Some(format!("{}\n", submission.summary).into_bytes()),
        }
    }

    async fn download(
        hall: &Hall,
        submission: &Submission,
        name: &str,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let bytes = match file_named(submission, name) {
            Some(file) => Some(hall.download(file, progress).await?.bytes),
            None => None,
        };

        Ok(Self {
            label: label(submission, name),
            bytes,
        })
    }

    /// The text to compare line by line, if the file has one. A missing file counts as empty.
    fn text(&self) -> Option<&str> {
        let bytes = self.bytes.as_deref().unwrap_or_default();
        if bytes.len() > MAX_COMPARED_BYTES || bytes.contains(&0) {
            return None;
        }

        str::from_utf8(bytes).ok()
    }

    fn heading(&self) -> String {
        match &self.bytes {
            Some(bytes) => format!("{}\t{}", self.label, text::size(bytes.len() as u64)),
            None => format!("{}\t(not submitted)", self.label),
        }
    }
}

fn label(submission: &Submission, name: &str) -> String {
    let path = format!("{}/{name}", json::plain_text(&submission.id));

    text::safe(&path).into_owned()
}

fn file_named<'a>(submission: &'a Submission, name: &str) -> Option<&'a HallFile> {
    submission.files.iter().find(|file| file.name == name)
}

fn have_same_hash(old: Option<&HallFile>, new: Option<&HallFile>) -> bool {
    let (Some(old), Some(new)) = (old, new) else {
        return false;
    };

    old.sha256.is_some() && old.sha256 == new.sha256
}

fn unchanged(label: &str) -> String {
    format!("{label} is unchanged.\n")
}

fn compare(old: &Version, new: &Version) -> String {
    if old.bytes == new.bytes {
        return unchanged(&new.label);
    }

    let changes = match (old.text(), new.text()) {
        (Some(old_text), Some(new_text)) => TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_lines(old_text, new_text)
            .unified_diff()
            .to_string(),
        _ => format!(
            "The files differ. Only text of up to {} is compared line by line.\n",
            text::size(MAX_COMPARED_BYTES as u64)
        ),
    };

    format!("--- {}\n+++ {}\n{changes}", old.heading(), new.heading())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(label: &str, bytes: Option<&[u8]>) -> Version {
        Version {
            label: label.to_owned(),
            bytes: bytes.map(<[u8]>::to_vec),
        }
    }

    #[test]
    fn text_is_compared_line_by_line() {
        let old = version("old", Some(b"same\nfew\n"));
        let new = version("new", Some(b"same\nmany\n"));

        assert!(compare(&old, &new).ends_with(" same\n-few\n+many\n"));
    }

    #[test]
    fn a_file_that_was_left_out_is_named() {
        let diff = compare(&version("old", Some(b"a\n")), &version("new", None));

        assert!(diff.contains("+++ new\t(not submitted)"), "{diff}");
    }

    #[test]
    fn binary_files_are_only_said_to_differ() {
        let diff = compare(&version("old", Some(b"\0a")), &version("new", Some(b"\0b")));

        assert!(diff.contains("The files differ"), "{diff}");
    }
}
