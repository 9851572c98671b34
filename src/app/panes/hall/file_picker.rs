//! Lets the operator choose one of a task's files, and opens it in the viewer.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{
            picker::{Choice, Picker},
            viewer::Viewer,
        },
        pending::Pending,
    },
    clients::hall::{HallFile, Thread},
    json, text,
    widgets::table::Column,
    workflows::hall::files::DownloadHallFile,
};

const MAX_ORIGIN_WIDTH: usize = 20;
const SIZE_WIDTH: usize = 7;

/// One of a task's files.
pub struct TaskFile<'a> {
    /// The id of the submission that holds the file, or "input".
    origin: String,
    file: &'a HallFile,
}

/// Waits for the operator's choice of a file.
#[derive(Default)]
pub struct FilePicker {
    choice: Pending<HallFile>,
}

impl FilePicker {
    pub fn open(&mut self, thread: &Thread, cx: &mut Context) {
        let files = files_of(thread);

        let origins = files.iter().map(|listed| &listed.origin);
        let columns = vec![
            Column::fitting("from", origins, MAX_ORIGIN_WIDTH),
            Column::flexible("file"),
            Column::fixed("size", SIZE_WIDTH),
        ];

        let mut choices = Vec::new();
        for TaskFile { origin, file } in files {
            let size = file.size.map(text::size).unwrap_or_default();
            choices.push(Choice {
                cells: vec![origin, file.name.clone(), size],
                value: file.clone(),
            });
        }

        self.choice = Picker::table("Files", columns, choices).open(cx);
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(file) = self.choice.resolve(broadcast) {
            let note = file.verification_note();
            Viewer::open_file("File".to_owned(), DownloadHallFile { file }, note, cx);
        }
    }
}

/// The newest submission's files first, then those of earlier submissions, then the inputs.
pub fn files_of(thread: &Thread) -> Vec<TaskFile<'_>> {
    let Some(task) = &thread.task else {
        return Vec::new();
    };

    let mut files = Vec::new();
    let mut submissions: Vec<_> = task.submissions.iter().rev().collect();
    submissions.sort_by_key(|submission| Some(*submission) != task.current_submission());

    for submission in submissions {
        for file in &submission.files {
            let origin = json::plain_text(&submission.id);
            files.push(TaskFile { origin, file });
        }
    }
    for file in &task.inputs {
        let origin = "input".to_owned();
        files.push(TaskFile { origin, file });
    }

    files
}
