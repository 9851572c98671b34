//! Checks a card's operations against an agent's settings or one of its cases.
//!
//! A card is checked when it is proposed, and again when it is applied. A refusal is a text that
//! names the path at issue, and that the model may read.

use std::mem::discriminant;

use serde_json::Value;

use super::{TargetState, WriteRequest, triage};
use crate::{
    cards::ops::{self, Op},
    form::{Form, secrets},
    json::{self, Change, Path},
    model::{
        case::{ActionInput, ActionKind, Case, CaseWrite},
        draft::DraftKey,
        settings::{LoadedSettings, SettingsWrite},
        write::ExtraFields,
    },
};

const MOST_PROBLEMS_LISTED: usize = 5;
pub(super) const TOUCHES_SECRET: &str = "this touches a secret, which only the operator may change";

/// A proposal that fits the current values of its target.
#[derive(Clone, Debug)]
pub struct CheckedProposal {
    pub instance_id: String,
    pub version: Option<Value>,
    /// The changes, with secrets masked.
    pub changes: Vec<Change>,
    pub cautions: Vec<String>,
    /// The write, still without its actor, reason and draft key.
    pub request: WriteRequest,
}

impl CheckedProposal {
    /// The complete write that applies the proposal.
    pub fn to_request(&self, actor: &str, reason: &str, draft_key: &DraftKey) -> WriteRequest {
        let mut request = self.request.clone();

        match &mut request {
            WriteRequest::Case(write) => {
                write.actor = actor.to_owned();
                write.reason = reason.to_owned();
                write.draft = Some(draft_key.clone());
            }
            WriteRequest::Settings(write) => {
                write.actor = actor.to_owned();
                write.reason = reason.to_owned();
                write.draft = Some(draft_key.clone());
            }
            _ => {}
        }

        request
    }
}

pub fn check(target: &TargetState, ops: &[Op]) -> Result<CheckedProposal, String> {
    match target {
        TargetState::Settings(settings) => check_settings_change(settings, ops),
        TargetState::Case(case) => check_correction(case, ops),
        _ => Err("a card cannot change this".to_owned()),
    }
}

fn check_settings_change(settings: &LoadedSettings, ops: &[Op]) -> Result<CheckedProposal, String> {
    refuse_wrapper_in_path("values", &settings.values, ops)?;

    let mut form = settings.form();
    let new_values = ops::apply_with(&settings.values, ops, |values, op| {
        apply_unless_secret(op, values, settings, &form)
    })?;
    refuse_duplicate_items(&settings.values, &new_values, ops)?;
    form.set(&Path::default(), Some(new_values));

    let patch = form
        .patch(settings.patch_style)
        .map_err(|problems| list_problems(&problems))?
        .ok_or("the settings have these values already")?;
    if patch.may_erase_secret || !patch.secrets.is_empty() {
        return Err(format!(
            "{} would have to be sent with a secret, so only the operator may change it",
            patch.paths[0]
        ));
    }

    let changes = masked_changes(settings, form.current());
    let mut cautions = patch.cautions.clone();
    cautions.extend(schema_cautions(settings, &form, &changes));

    Ok(CheckedProposal {
        instance_id: settings.instance_id.clone(),
        version: settings.version.clone(),
        changes,
        cautions,
        request: WriteRequest::Settings(SettingsWrite {
            instance_id: settings.instance_id.clone(),
            version: settings.version.clone(),
            before: settings.values.clone(),
            intended: form.current().clone(),
            patch,
            actor: String::new(),
            reason: String::new(),
            draft: None,
            extra_fields: ExtraFields::new(),
        }),
    })
}

/// Applies one operation to `values`, unless it reads, changes or creates a secret.
fn apply_unless_secret(
    op: &Op,
    values: &mut Value,
    settings: &LoadedSettings,
    form: &Form,
) -> Result<(), String> {
    let path = op.resolve(values);

    // This is checked before the operation is tried. Otherwise its success or failure would tell
    // the model whether it had guessed the secret.
    if form.row_at(&path).secret || overlaps_secret(&path, values, settings) {
        return Err(TOUCHES_SECRET.to_owned());
    }

    op.apply(values)?;

    if overlaps_secret(&path, values, settings) {
        return Err(TOUCHES_SECRET.to_owned());
    }
    Ok(())
}

fn overlaps_secret(path: &Path, values: &Value, settings: &LoadedSettings) -> bool {
    let declared = secrets::paths(&settings.schema, values);
    let suspected = secrets::possible_credentials(values);

    let mut all_secrets = declared.into_iter().chain(suspected);
    all_secrets.any(|secret| secret.overlaps(path))
}

fn list_problems(problems: &[impl ToString]) -> String {
    let texts: Vec<String> = problems
        .iter()
        .take(MOST_PROBLEMS_LISTED)
        .map(ToString::to_string)
        .collect();

    texts.join("; ")
}

fn masked_changes(settings: &LoadedSettings, new_values: &Value) -> Vec<Change> {
    let mask = |values| secrets::masked_for_a_model(&secrets::masked(&settings.schema, values));

    json::changes_by_item(&mask(&settings.values), &mask(new_values))
}

/// Warnings about what the schema could not check.
fn schema_cautions(settings: &LoadedSettings, form: &Form, changes: &[Change]) -> Vec<String> {
    let mut cautions = Vec::new();

    for Change { path, old, .. } in changes {
        if old.is_none() && form.row_at(path).unlisted {
            cautions.push(format!("{path} is new, and no schema names it"));
        }
    }
    if let Some(caveat) = &settings.schema.caveat {
        cautions.push(caveat.clone());
    }
    if settings.schema.is_inferred() {
        cautions.push("This agent has no schema, so only it can judge the values".to_owned());
    }

    cautions
}

fn check_correction(case: &Case, ops: &[Op]) -> Result<CheckedProposal, String> {
    let input = case.action(ActionKind::Correct).map(|action| &action.input);
    if !matches!(input, Some(ActionInput::Fields(_))) {
        return Err(format!("the agent allows no correction of {} now", case.id));
    }
    let Some(version) = &case.version else {
        return Err(format!("{} has no readable version", case.id));
    };

    let mut form = triage::correction_form(case);
    refuse_wrapper_in_path("fields", form.original(), ops)?;

    let new_fields = ops::apply(form.original(), ops)?;
    refuse_duplicate_items(form.original(), &new_fields, ops)?;
    form.set(&Path::default(), Some(new_fields));

    let changes = form.masked_changes();
    let cautions = check_field_changes(&changes)?;
    let action = triage::correction_in(&form).map_err(|error| error.message)?;

    Ok(CheckedProposal {
        instance_id: case.instance_id.clone(),
        version: Some(version.clone()),
        changes,
        cautions,
        request: WriteRequest::Case(CaseWrite {
            instance_id: case.instance_id.clone(),
            case_id: case.id.clone(),
            version: version.clone(),
            action,
            actor: String::new(),
            reason: String::new(),
            draft: None,
            overruled_claim: None,
            fields_shape: case.fields_shape.clone(),
            extra_fields: ExtraFields::new(),
        }),
    })
}

/// Refuses to remove a case's field or to change its type. Returns a caution for each new field.
pub(super) fn check_field_changes(changes: &[Change]) -> Result<Vec<String>, String> {
    let mut cautions = Vec::new();

    for Change { path, old, new } in changes {
        let is_top_level = path.0.len() == 1;

        match (old, new) {
            (_, None) if is_top_level => {
                return Err(format!(
                    "{path}: a correction cannot remove a field; set it to null"
                ));
            }
            (Some(old), Some(new)) if changes_type(old, new) => {
                return Err(format!("{path}: a field keeps its JSON type"));
            }
            (None, _) => cautions.push(format!("{path} is a new field")),
            _ => {}
        }
    }

    Ok(cautions)
}

/// Null fits every type.
fn changes_type(old: &Value, new: &Value) -> bool {
    !old.is_null() && !new.is_null() && discriminant(old) != discriminant(new)
}

/// Refuses a path that starts with `wrapper`. The model's read tool returns the document under that
/// key, so the model tends to include the key in its paths.
fn refuse_wrapper_in_path(wrapper: &str, document: &Value, ops: &[Op]) -> Result<(), String> {
    let is_real_field = document.get(wrapper).is_some();
    if is_real_field {
        return Ok(());
    }

    for op in ops {
        let first_segment = op.path.first().map(ToString::to_string);
        if first_segment.as_deref() == Some(wrapper) {
            return Err(format!(
                "{}: paths start inside \"{wrapper}\", so leave that segment out",
                op.path_as_written()
            ));
        }
    }

    Ok(())
}

/// Refuses to add an item to a list that has it already. Numbers and booleans are exempt, because a
/// list of those may well hold one twice.
fn refuse_duplicate_items(before: &Value, after: &Value, ops: &[Op]) -> Result<(), String> {
    for op in ops {
        let (Some(item), Some(list_path)) = (&op.value, op.resolve(after).parent()) else {
            continue;
        };
        if item.is_number() || item.is_boolean() {
            continue;
        }

        let count_before = count_in_list(item, &list_path, before);
        let count_after = count_in_list(item, &list_path, after);
        if count_after > 1 && count_after > count_before {
            return Err(format!(
                "{}: the list has this already",
                op.path_as_written()
            ));
        }
    }

    Ok(())
}

fn count_in_list(wanted: &Value, list_path: &Path, document: &Value) -> usize {
    match list_path.get(document) {
        Some(Value::Array(items)) => items.iter().filter(|item| *item == wanted).count(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn may_append(list: &str, item: Value) -> bool {
        let before = json!({"folders": ["Spam"], "waits": [5]});
        let append = json!({"op": "add", "path": [list, "-"], "value": item});
        let ops: Vec<Op> = vec![serde_json::from_value(append).unwrap()];
        let after = ops::apply(&before, &ops).unwrap();

        refuse_duplicate_items(&before, &after, &ops).is_ok()
    }

    #[test]
    fn a_text_is_not_added_to_a_list_twice() {
        assert!(!may_append("folders", json!("Spam")));
    }

    #[test]
    fn a_new_text_is_added_to_a_list() {
        assert!(may_append("folders", json!("Sent")));
    }

    #[test]
    fn a_number_may_be_in_a_list_twice() {
        assert!(may_append("waits", json!(5)));
    }
}
