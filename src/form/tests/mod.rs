//! Tests of the form engine, and the helpers that they share.

mod any_document;
mod concurrent_edits;
mod layout;
mod limits;
mod references;
mod saving;
mod secrets;
mod validation;
mod variants;

use std::sync::Arc;

use serde_json::Value;

use super::{Finding, Form, Row, Schema, patch::Patch, secrets::masked};
use crate::{config::dialect::PatchStyle, json::Path};

fn form_with(schema: Value, document: Value) -> Form {
    Form::new(Arc::new(Schema::new(schema)), document)
}

fn form_without_schema(document: Value) -> Form {
    Form::new(Arc::new(Schema::inferred()), document)
}

/// The settings of one of the demo's agents, masked as that agent sends them.
fn demo_form(agent_json: &str) -> Form {
    let agent: Value = serde_json::from_str(agent_json).unwrap();
    let schema = Schema::new(agent["schema"].clone());
    let settings = masked(&schema, &agent["settings"]);

    Form::new(Arc::new(schema), settings)
}

fn mail_form() -> Form {
    demo_form(include_str!("../../../assets/demo/mail.json"))
}

fn billing_form() -> Form {
    demo_form(include_str!("../../../assets/demo/billing.json"))
}

fn path(form: &Form, dotted_path: &str) -> Path {
    Path::from_names(form.current(), dotted_path.split('.'))
}

fn row(form: &Form, dotted_path: &str) -> Row {
    form.row_at(&path(form, dotted_path))
}

/// The visible rows that can be typed in.
fn field_rows(form: &Form) -> Vec<Row> {
    let mut rows = form.rows().to_vec();
    rows.retain(|row| !row.is_container());
    rows
}

fn type_in(form: &mut Form, dotted_path: &str, text: &str) {
    let row = row(form, dotted_path);
    form.type_in(&row, &row.widget, text).unwrap();
}

fn remove_key(object: &mut Value, key: &str) {
    object.as_object_mut().unwrap().remove(key);
}

/// The merge patch of a form that has edits and can be saved.
#[track_caller]
fn merge_patch(form: &Form) -> Patch {
    form.patch(PatchStyle::Merge).unwrap().unwrap()
}

#[track_caller]
fn assert_nothing_to_save(form: &Form) {
    assert_eq!(form.patch(PatchStyle::Merge), Ok(None));
}

/// Why a form cannot be saved.
#[track_caller]
fn save_errors(form: &Form) -> Vec<String> {
    let findings = form.patch(PatchStyle::Merge).unwrap_err();

    findings.iter().map(Finding::to_string).collect()
}

/// Restores a draft into a form, as the console does when it is started again.
fn restore_draft(form: &mut Form, draft: Vec<(String, String)>) {
    let stored_entries: Vec<String> = draft.into_iter().map(|(_, text)| text).collect();
    form.restore(&stored_entries);
}
