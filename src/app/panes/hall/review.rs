//! The checklist with which the requester reviews a submission.
//!
//! The operator ticks each criterion that is met. The ticks then begin the feedback in the write
//! prompt, and by default also decide whether the submission is accepted.

use serde_json::{Value, json};

use super::{forms::build_form, intent::ThreadTarget};
use crate::{
    app::{
        context::Context,
        dialogs::form::FormDialog,
        keys::{Action, KeyContext, keymap::Keymap},
        state::drafts::{ANSWER, Drafts, TEXT},
    },
    clients::hall::Submission,
    form::Form,
    json,
    model::draft::DraftKey,
    widgets::Line,
    workflows::hall::actions::{HallAction, ReviewDecision},
};

/// The part of a review's draft that says which submission and criteria its ticks are about.
const TICKED_FOR_PART: &str = "judged";
/// The part of a review's draft that holds the checklist as it was last put into the feedback.
const CHECKLIST_PART: &str = ANSWER;

// The form's decision field, and its values. These are stored in drafts.
const DECISION_FIELD: &str = "decision";
const BY_THE_TICKS: &str = "by the ticks";
const ACCEPT: &str = "accept";
const REVISE: &str = "revise";

pub fn open_checklist(target: ThreadTarget, cx: &mut Context) {
    let thread = target.thread();
    let (Some(task), Some(submission)) = (&thread.task, thread.submission_under_review()) else {
        return;
    };
    let submission_id = submission.id.clone();
    let criteria = task.criteria.clone();

    let title = format!(
        "Review {} of {}",
        json::plain_text(&submission_id),
        task.title
    );
    let intro = introduction(submission, cx.state.keymap);
    let form = checklist_form(&criteria);
    let key = target.draft_key("review", &cx.state);
    clear_outdated_ticks(&mut cx.state.drafts, &key, &submission_id, &criteria);

    let dialog = FormDialog::new(title, intro, form, key.clone(), cx, move |form, cx| {
        let values = form.current();
        update_feedback(
            &mut cx.state.drafts,
            &key,
            checklist_text(values, &criteria),
        );

        let action = HallAction::Review {
            submission: submission_id.clone(),
            decision: decision(values, &criteria),
            criteria: criteria.clone(),
        };
        let prompt = target.prompt(action, &cx.state);
        cx.open(prompt);
        Ok(())
    });
    cx.open(dialog.for_checklist());
}

fn introduction(submission: &Submission, keymap: Keymap) -> Vec<Line> {
    let tick = keymap.key(KeyContext::Form, Action::ToggleTick);
    let close = keymap.key(KeyContext::Dialog, Action::Back);
    let files = keymap.key(KeyContext::Hall, Action::Files);

    vec![
        Line::plain(&submission.summary),
        Line::muted(format!(
            "{tick} ticks a criterion that is met. To look at the files: {close}, then {files}."
        )),
    ]
}

/// A form with a tick for each criterion, and the decision.
fn checklist_form(criteria: &[String]) -> Form {
    let mut fields = json!({});
    let mut initial_values = json!({});

    for (index, criterion) in criteria.iter().enumerate() {
        fields[tick_field(index)] = json!({
            "title": criterion,
            "description": format!("Is this met? {criterion}"),
            "type": "boolean",
        });
        initial_values[tick_field(index)] = json!(false);
    }

    fields[DECISION_FIELD] = json!({
        "title": "Decision",
        "description": "By the ticks: accept if all criteria are met, or else ask for a revision.",
        "oneOf": [
            {"const": BY_THE_TICKS, "title": "By the ticks"},
            {"const": ACCEPT, "title": "Accept"},
            {"const": REVISE, "title": "Ask for a revision"},
        ],
    });
    initial_values[DECISION_FIELD] = json!(BY_THE_TICKS);

    build_form(fields, initial_values)
}

/// The name of the form's field for the criterion at this index.
fn tick_field(index: usize) -> String {
    format!("criterion {}", index + 1)
}

fn is_ticked(form_values: &Value, index: usize) -> bool {
    form_values[tick_field(index)] == true
}

/// Ticks hold for one submission and one list of criteria, and are cleared if either has changed.
/// The feedback that the operator has written stays.
fn clear_outdated_ticks(
    drafts: &mut Drafts,
    key: &DraftKey,
    submission_id: &Value,
    criteria: &[String],
) {
    let under_review = json!([submission_id, criteria]).to_string();
    if drafts.get(key, TICKED_FOR_PART) == under_review {
        return;
    }

    // A console can remove only the edits that it has adopted.
    drafts.adopt_edits(key);
    drafts.set_edits(key, Vec::new());
    drafts.set(key, TICKED_FOR_PART, under_review);
}

/// A line for each criterion, which says whether it is met.
fn checklist_text(form_values: &Value, criteria: &[String]) -> String {
    let mut lines = Vec::new();

    for (index, criterion) in criteria.iter().enumerate() {
        let verdict = if is_ticked(form_values, index) {
            "[x] Met"
        } else {
            "[ ] Not met"
        };
        lines.push(format!("{verdict}: {criterion}"));
    }

    lines.join("\n") + "\n"
}

/// Replaces the checklist in the drafted feedback. The operator's own lines stay, below it.
fn update_feedback(drafts: &mut Drafts, key: &DraftKey, checklist: String) {
    let old_checklist = drafts.get(key, CHECKLIST_PART);
    if checklist == old_checklist {
        return;
    }

    let mut feedback = checklist.clone();
    for line in drafts.get(key, TEXT).split_inclusive('\n') {
        let is_from_checklist = old_checklist.lines().any(|old| old == line.trim_end());
        if !is_from_checklist {
            feedback.push_str(line);
        }
    }

    drafts.set(key, TEXT, feedback);
    drafts.set(key, CHECKLIST_PART, checklist);
}

fn decision(form_values: &Value, criteria: &[String]) -> ReviewDecision {
    let are_all_met = (0..criteria.len()).all(|index| is_ticked(form_values, index));

    match form_values[DECISION_FIELD].as_str() {
        Some(ACCEPT) => ReviewDecision::Accept,
        Some(REVISE) => ReviewDecision::Revise,
        _ if are_all_met => ReviewDecision::Accept,
        _ => ReviewDecision::Revise,
    }
}
