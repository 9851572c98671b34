//! The forms and questions before the hall's prompts. Each form is a schema for the one form engine.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{subject::ThreadTarget, view};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{form::FormDialog, old_picker::Picker, viewer::Viewer},
        keys::{Action, KeyContext},
        message::{Request, RequestId},
        state::drafts::{ANSWER, TEXT},
    },
    clients::hall::{HallFile, Thread},
    files,
    form::{Form, Schema},
    json, text,
    widgets::{Line, table::Column},
    workflows::hall::acts::HallAction,
};

/// The part of a review's draft that says what its ticks are about.
const JUDGED: &str = "judged";

fn form(properties: Value, values: Value) -> Form {
    Form::new(
        Arc::new(
            Schema::new(json!({"type": "object", "properties": properties})).without_secrets(),
        ),
        values,
    )
}

fn texts(list: &Value) -> Vec<String> {
    list.as_array()
        .into_iter()
        .flatten()
        .map(json::plain)
        .collect()
}

pub fn new_task(aim: ThreadTarget, cx: &mut Context) {
    let thread = &aim.kept.thread;
    let filled = json!({"type": "string", "minLength": 1});
    let list = |title: &str, description: &str| json!({"title": title, "description": description, "type": "array", "minItems": 1, "uniqueItems": true, "items": filled});
    let properties = json!({
        "title": {"title": "Title", "type": "string", "minLength": 1},
        "description": {"title": "Description", "type": "string", "format": "textarea", "minLength": 1},
        "criteria": list("Acceptance criteria", "Each must be something that can be checked."),
        "files": list("Required files", "Names such as report.md. Text files and MP4 can be delivered from here."),
    });
    // Only the requester's own words make the request.
    let request: Vec<_> = thread
        .messages
        .iter()
        .filter(|message| message.author == thread.requester)
        .map(|message| message.text.as_str())
        .collect();
    let values =
        json!({"title": "", "description": request.join("\n"), "criteria": [""], "files": [""]});
    let (title, key) = (
        format!("The task of {}", thread.id),
        aim.draft_key("task", &cx.state),
    );
    FormDialog::open(
        title,
        Vec::new(),
        form(properties, values),
        key,
        cx,
        move |form, cx| {
            let (values, text) = (form.current(), |name: &str| {
                json::plain(&form.current()[name])
            });
            let act = HallAction::CreateTask {
                title: text("title"),
                description: text("description"),
                criteria: texts(&values["criteria"]),
                files: texts(&values["files"]),
            };
            let prompt = aim.prompt(act, &cx.state);
            cx.open(prompt);
            Ok(())
        },
    );
}

pub fn submit(aim: ThreadTarget, cx: &mut Context) {
    let Some(task) = aim.kept.thread.task.clone() else {
        return;
    };
    let path = |file: &HallFile| json!({"title": file.name, "description": "The path of this file on this machine.", "type": "string", "minLength": 1});
    let name = |file: &HallFile| format!("for {}", file.name);
    let mut properties: Map<_, _> = task
        .required
        .iter()
        .map(|file| (name(file), path(file)))
        .collect();
    let mut values: Map<_, _> = task
        .required
        .iter()
        .map(|file| (name(file), "".into()))
        .collect();
    properties.insert("more".to_owned(), json!({"title": "Other files", "description": "Paths.", "type": "array", "items": {"type": "string", "minLength": 1}}));
    values.insert("more".to_owned(), json!([]));
    let (title, intro, key) = (
        format!("Files for {}", task.title),
        view::brief_change(&aim.kept.thread),
        aim.draft_key("submission", &cx.state),
    );
    FormDialog::open(
        title,
        intro,
        form(properties.into(), values.into()),
        key,
        cx,
        move |form, cx| {
            let required = task.required.iter().map(|file| {
                (
                    Some(file.name.clone()),
                    json::plain(&form.current()[name(file)]),
                )
            });
            let paths = required
                .chain(
                    texts(&form.current()["more"])
                        .into_iter()
                        .map(|path| (None, path)),
                )
                .map(|(name, path)| (name, files::expand_home(&path)));
            let reading = cx.ask(Request::Deliverables(
                paths.collect(),
                Box::new(task.clone()),
            ));
            let prompt = aim.prompt_while(
                HallAction::Submit {
                    revision: task.revision.clone(),
                    files: Vec::new(),
                },
                Some(reading),
                &cx.state,
            );
            cx.open(prompt);
            Ok(())
        },
    );
}

pub fn review(aim: ThreadTarget, cx: &mut Context) {
    let thread = &aim.kept.thread;
    let Some((task, submission)) = thread.task.clone().zip(thread.under_review().cloned()) else {
        return;
    };
    let name = |number: usize| format!("criterion {}", number + 1);
    let tick = |criterion: &String| json!({"title": criterion, "description": format!("Is this met? {criterion}"), "type": "boolean"});
    let mut properties: Map<_, _> = task
        .criteria
        .iter()
        .enumerate()
        .map(|(number, criterion)| (name(number), tick(criterion)))
        .collect();
    let mut values: Map<_, _> = properties
        .keys()
        .map(|name| (name.clone(), false.into()))
        .collect();
    let decisions = json!([
        {"const": "by the ticks", "title": "Accept if all are met, or else ask for a revision"},
        {"const": "accept", "title": "Accept"},
        {"const": "revise", "title": "Ask for a revision"},
    ]);
    properties.insert(
        "decision".to_owned(),
        json!({"title": "Decision", "oneOf": decisions}),
    );
    values.insert("decision".to_owned(), "by the ticks".into());
    let intro = vec![
        Line::plain(&submission.summary),
        Line::muted(format!(
            "{} ticks a criterion that is met. To look at the files: {}, then {}.",
            cx.state.keymap.key(KeyContext::Form, Action::Open),
            cx.state.keymap.key(KeyContext::Dialog, Action::Back),
            cx.state.keymap.key(KeyContext::Hall, Action::Files)
        )),
    ];
    let (title, key) = (
        format!("Review {} of {}", json::plain(&submission.id), task.title),
        aim.draft_key("review", &cx.state),
    );
    // Ticks hold for one submission and one list of criteria. What the operator has written stays.
    let judged = json!([submission.id, task.criteria]).to_string();
    if cx.state.drafts.get(&key, JUDGED) != judged {
        cx.state.drafts.adopt_edits(&key);
        cx.state.drafts.set_edits(&key, Vec::new());
        cx.state.drafts.set(&key, JUDGED, judged);
    }
    FormDialog::open(
        title,
        intro,
        form(properties.into(), values.into()),
        key.clone(),
        cx,
        move |form, cx| {
            let is_met = |number| form.current()[name(number)] == true;
            let line = |(number, criterion)| {
                format!(
                    "{} {criterion}",
                    if is_met(number) {
                        "[x] Met:"
                    } else {
                        "[ ] Not met:"
                    }
                )
            };
            let drafted = task
                .criteria
                .iter()
                .enumerate()
                .map(line)
                .collect::<Vec<_>>()
                .join("\n")
                + "\n";
            // The checklist drafts the feedback anew. Whatever the operator has written themselves stays under it.
            let (old, typed) = (
                cx.state.drafts.get(&key, ANSWER),
                cx.state.drafts.get(&key, TEXT),
            );
            if drafted != old {
                let own = typed
                    .split_inclusive('\n')
                    .filter(|line| !old.lines().any(|drafted| drafted == line.trim_end()));
                let feedback = drafted.clone() + &own.collect::<String>();
                cx.state.drafts.set(&key, TEXT, feedback);
                cx.state.drafts.set(&key, ANSWER, drafted);
            }
            let decision = &form.current()["decision"];
            let accept = decision == "accept"
                || (decision != "revise" && (0..task.criteria.len()).all(is_met));
            let prompt = aim.prompt(
                HallAction::Review {
                    submission: submission.id.clone(),
                    accept,
                    criteria: task.criteria.clone(),
                },
                &cx.state,
            );
            cx.open(prompt);
            Ok(())
        },
    );
}

/// The newest submission's files first, then earlier ones, then the inputs. Each with where it is from.
pub fn files(thread: &Thread) -> Vec<(String, &HallFile)> {
    let Some(task) = &thread.task else {
        return Vec::new();
    };
    let delivered = task.submissions.iter().rev().flat_map(|submission| {
        submission
            .files
            .iter()
            .map(|file| (json::plain(&submission.id), file))
    });
    delivered
        .chain(task.inputs.iter().map(|file| ("input".to_owned(), file)))
        .collect()
}

pub struct Asking {
    ticket: RequestId,
    files: Vec<HallFile>,
}

impl Asking {
    pub fn file(aim: &ThreadTarget, cx: &mut Context) -> Self {
        let listed = files(&aim.kept.thread);
        let rows = listed
            .iter()
            .map(|(origin, file)| {
                vec![
                    origin.clone(),
                    file.name.clone(),
                    file.size.map(text::size).unwrap_or_default(),
                ]
            })
            .collect();
        let columns = vec![
            Column::fitting("from", listed.iter().map(|(origin, _)| origin), 20),
            Column::flexible("file"),
            Column::fixed("size", 7),
        ];
        Self {
            ticket: Picker::table("Files", columns, rows).open(cx),
            files: listed.into_iter().map(|(_, file)| file.clone()).collect(),
        }
    }

    /// Returns the question if it is still open.
    pub fn receive(mut self, broadcast: &Broadcast, cx: &mut Context) -> Option<Self> {
        let Broadcast::Picked(ticket, index) = broadcast else {
            return Some(self);
        };
        if *ticket != self.ticket {
            return Some(self);
        }
        let file = self.files.swap_remove(*index);
        Viewer::open_file(
            "File".to_owned(),
            crate::workflows::hall::files::DownloadHallFile { file: file.clone() },
            file.assurance(),
            cx,
        );
        None
    }
}
