//! The lines that show a thread's task, and how its brief has changed.

use serde_json::Value;

use crate::{
    clients::hall::{HallTask, Thread},
    json::{self, Change},
    text,
    widgets::{Line, Role, document},
    workflows::hall::describe_task,
};

/// The task, as it is shown below the thread's messages.
pub fn task_card(task: &HallTask, thread: &Thread) -> Vec<Line> {
    let mut heading = format!("Task: {} · {}", task.title, task.status);
    if let Some(revision) = &task.revision {
        heading.push_str(&format!(" · revision {revision}"));
    }

    let mut lines = vec![Line::new(Role::Focus, "━━ ").and(Role::Title, text::safe(&heading))];
    lines.extend(document::labelled(describe_task(task)));
    lines.extend(brief_changes(thread));

    lines
}

/// A warning that lists the changes to the task's brief. Empty if there are none.
pub fn brief_changes(thread: &Thread) -> Vec<Line> {
    let (Some(earlier_brief), Some(task)) = (&thread.raw.earlier_brief, &thread.task) else {
        return Vec::new();
    };

    let changes: Vec<Change> = json::changes_by_item(earlier_brief, &task.brief)
        .into_iter()
        .map(without_common_lines)
        .collect();

    let mut lines = vec![Line::new(Role::Warning, "! The brief has changed:")];
    lines.extend(document::changes(&changes));

    lines
}

/// Leaves out the lines that both versions of a text begin and end with. In a long description
/// they would bury the change.
fn without_common_lines(change: Change) -> Change {
    let (Some(Value::String(old)), Some(Value::String(new))) = (&change.old, &change.new) else {
        return change;
    };
    let old_lines: Vec<&str> = old.split('\n').collect();
    let new_lines: Vec<&str> = new.split('\n').collect();

    let mut old_rest = old_lines.as_slice();
    let mut new_rest = new_lines.as_slice();
    while !old_rest.is_empty() && old_rest.first() == new_rest.first() {
        old_rest = &old_rest[1..];
        new_rest = &new_rest[1..];
    }
    while !old_rest.is_empty() && old_rest.last() == new_rest.last() {
        old_rest = &old_rest[..old_rest.len() - 1];
        new_rest = &new_rest[..new_rest.len() - 1];
    }

    Change {
        old: Some(old_rest.join("\n").into()),
        new: Some(new_rest.join("\n").into()),
        path: change.path,
    }
}
