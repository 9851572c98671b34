//! The forms for creating a task and for submitting files. Each one leads to the write prompt.
//!
//! A form is built from a JSON schema. Its field names are stored in drafts, and must not change.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{file_kinds, intent::ThreadTarget, task_lines};
use crate::{
    app::{context::Context, dialogs::form::FormDialog},
    clients::hall::{HallFile, HallTask, Thread},
    files,
    form::{Form, Schema},
    json, text,
    widgets::{Line, Role},
    workflows::hall::{
        actions::{HallAction, TaskBrief},
        files::{FileKinds, FileToSubmit, ReadDeliverables, check_deliverable},
    },
};

/// The submission form's field for the files that the task does not require.
const OTHER_FILES_FIELD: &str = "more";
/// The task form lays its introduction out for each frame, so a very long thread is cut short.
const MOST_REQUEST_MESSAGES: usize = 100;

/// Builds a form from the schema of each field, and the value that each field starts with.
pub fn build_form(fields: Value, initial_values: Value) -> Form {
    let schema = Schema::new(json!({"type": "object", "properties": fields}));

    Form::new(Arc::new(schema.without_secrets()), initial_values)
}

pub fn open_new_task(target: ThreadTarget, cx: &mut Context) {
    let title = format!("The task of {}", target.thread().id);
    let kinds = file_kinds(&cx.state);
    let intro = request_lines(target.thread());
    let form = new_task_form(target.thread(), kinds);
    let draft_key = target.draft_key("task", &cx.state);

    let dialog = FormDialog::new(title, intro, form, draft_key, cx, move |form, cx| {
        let values = form.current();
        let required_files = texts_in(&values["files"]);
        check_deliverable(&required_files, kinds)?;

        let action = HallAction::CreateTask(TaskBrief {
            title: json::plain_text(&values["title"]),
            description: json::plain_text(&values["description"]),
            criteria: texts_in(&values["criteria"]),
            files: required_files,
            credits: target.thread().credits(),
        });

        let prompt = target.prompt(action, &cx.state);
        cx.open(prompt);
        Ok(())
    });
    cx.open(dialog.with_scrolling_intro());
}

/// The requester's messages. The form covers the thread, and the task is written from these.
fn request_lines(thread: &Thread) -> Vec<Line> {
    let name = thread.name_of(&thread.requester);
    let label = Line::new(Role::Title, format!("{}: ", text::safe(name))).with_hanging_indent();

    let texts = request_texts(thread);
    let mut lines: Vec<Line> = texts
        .iter()
        .take(MOST_REQUEST_MESSAGES)
        .map(|text| label.clone().and(Role::Text, *text))
        .collect();

    if texts.len() > lines.len() {
        let rest = text::count(texts.len() - lines.len(), "later message");
        lines.push(Line::muted(format!("The thread has {rest}.")));
    }

    lines
}

/// The request, which only the requester's own messages make up.
fn request_texts(thread: &Thread) -> Vec<&str> {
    thread
        .messages
        .iter()
        .filter(|message| message.author == thread.requester)
        .map(|message| message.text.as_str())
        .collect()
}

fn new_task_form(thread: &Thread, kinds: FileKinds) -> Form {
    let files_help = match kinds {
        FileKinds::TextAndMp4 => {
            "Names such as report.md. Only text files and MP4 can be delivered from here."
        }
        FileKinds::Any => "Names such as report.md.",
    };
    let fields = json!({
        "title": {"title": "Title", "type": "string", "minLength": 1},
        "description": {
            "title": "Description",
            "type": "string",
            "format": "textarea",
            "minLength": 1,
        },
        "criteria": required_list_field(
            "Acceptance criteria",
            "Each must be something that can be checked.",
        ),
        "files": required_list_field("Required files", files_help),
    });

    let initial_values = json!({
        "title": "",
        "description": request_texts(thread).join("\n"),
        "criteria": [""],
        "files": [""],
    });

    build_form(fields, initial_values)
}

/// The schema of a list of one or more different texts.
fn required_list_field(title: &str, description: &str) -> Value {
    json!({
        "title": title,
        "description": description,
        "type": "array",
        "minItems": 1,
        "uniqueItems": true,
        "items": {"type": "string", "minLength": 1},
    })
}

pub fn open_submission(target: ThreadTarget, cx: &mut Context) {
    let Some(task) = target.thread().task.clone() else {
        return;
    };

    let title = format!("Files for {}", task.title);
    let intro = task_lines::brief_changes(target.thread());
    let form = submission_form(&task);
    let draft_key = target.draft_key("submission", &cx.state);

    let dialog = FormDialog::new(title, intro, form, draft_key, cx, move |form, cx| {
        let reading_files = cx.query(ReadDeliverables {
            files: files_to_submit(form.current(), &task),
            task: task.clone(),
        });

        let prompt = target.submission_prompt(task.revision.clone(), reading_files, &cx.state);
        cx.open(prompt);
        Ok(())
    });
    cx.open(dialog.for_paths());
}

/// A form with a path for each required file, and a list of further paths.
fn submission_form(task: &HallTask) -> Form {
    let mut fields = json!({});
    let mut initial_values = json!({});

    for file in &task.required_files {
        fields[path_field(file)] = json!({
            "title": file.name,
            "description": "The path of this file on this machine.",
            "type": "string",
            "minLength": 1,
        });
        initial_values[path_field(file)] = json!("");
    }

    fields[OTHER_FILES_FIELD] = json!({
        "title": "Other files",
        "description": "The paths of any further files to submit.",
        "type": "array",
        "items": {"type": "string", "minLength": 1},
    });
    initial_values[OTHER_FILES_FIELD] = json!([]);

    build_form(fields, initial_values)
}

/// The name of the submission form's field for the path of a required file.
fn path_field(file: &HallFile) -> String {
    format!("for {}", file.name)
}

/// A required file is sent under the name that the task gives it, whatever it is called on disk.
fn files_to_submit(form_values: &Value, task: &HallTask) -> Vec<FileToSubmit> {
    let mut to_submit = Vec::new();

    for file in &task.required_files {
        let typed_path = json::plain_text(&form_values[path_field(file)]);
        to_submit.push(FileToSubmit {
            path: files::expand_home(&typed_path),
            name: Some(file.name.clone()),
        });
    }
    for typed_path in texts_in(&form_values[OTHER_FILES_FIELD]) {
        let path = files::expand_home(&typed_path);
        to_submit.push(FileToSubmit::under_its_own_name(path));
    }

    to_submit
}

/// The items of a list field, as text.
fn texts_in(list: &Value) -> Vec<String> {
    match list.as_array() {
        Some(items) => items.iter().map(json::plain_text).collect(),
        None => Vec::new(),
    }
}
