//! Checking a card's operations against an agent's settings or a case, when it is proposed and again when it is applied.

use std::mem::discriminant;

use serde_json::Value;

use super::{TargetState, WriteRequest, triage};
use crate::{
    cards::ops::{self, Op},
    form::secrets,
    json::{self, Change, Path},
    model::{
        case::{ActionInput, ActionKind, Case, CaseWrite},
        draft::DraftKey,
        settings::{LoadedSettings, SettingsWrite},
    },
};

/// A proposal that holds. Its order lacks only the actor, the reason and the draft.
#[derive(Clone, Debug)]
pub struct Checked {
    pub instance_id: String,
    pub version: Option<Value>,
    /// Masked.
    pub changes: Vec<Change>,
    pub cautions: Vec<String>,
    pub order: WriteRequest,
}

/// The fault names a path, and is fit for the model to read.
pub fn check(document: &TargetState, ops: &[Op]) -> Result<Checked, String> {
    match document {
        TargetState::Settings(loaded) => settings(loaded, ops),
        TargetState::Case(case) => correction(case, ops),
        _ => Err("a card cannot change this".to_owned()),
    }
}

/// A read tool gives the document under this name, and a model is apt to start its paths there.
fn refuse_wrapper(name: &str, document: &Value, ops: &[Op]) -> Result<(), String> {
    let wrapped = ops.iter().find(|op| {
        op.path
            .first()
            .is_some_and(|first| first.to_string() == name)
            && document.get(name).is_none()
    });
    wrapped.map_or(Ok(()), |op| {
        Err(format!(
            "{}: paths start inside \"{name}\", so leave that segment out",
            op.place()
        ))
    })
}

/// A list of numbers or flags may well hold one twice.
fn refuse_repeat(before: &Value, after: &Value, ops: &[Op]) -> Result<(), String> {
    let repeats = |op: &&Op| {
        let (Some(value), Some(list)) = (&op.value, op.resolve(after).parent()) else {
            return false;
        };
        let count = |document| {
            list.get(document)
                .and_then(Value::as_array)
                .map_or(0, |items| {
                    items.iter().filter(|item| *item == value).count()
                })
        };
        !value.is_number() && !value.is_boolean() && count(after) > count(before).max(1)
    };
    ops.iter().find(repeats).map_or(Ok(()), |op| {
        Err(format!("{}: the list has this already", op.place()))
    })
}

fn settings(loaded: &LoadedSettings, ops: &[Op]) -> Result<Checked, String> {
    refuse_wrapper("values", &loaded.values, ops)?;
    let mut form = loaded.form();
    // Each is refused before it is tried, or the outcome would say whether it had guessed the secret.
    let patched = ops::apply_with(&loaded.values, ops, |values, op| {
        let path = op.resolve(values);
        let touches_secret = |values: &Value| {
            secrets::paths(&loaded.schema, values)
                .into_iter()
                .chain(secrets::suspects(values))
                .any(|secret| secret.overlaps(&path))
        };
        let refuse_if = |is_secret: bool| {
            if is_secret {
                Err("this touches a secret, which only the operator may change".to_owned())
            } else {
                Ok(())
            }
        };
        refuse_if(form.row_at(&path).secret || touches_secret(values))?;
        op.apply(values)?;
        refuse_if(touches_secret(values))
    })?;
    refuse_repeat(&loaded.values, &patched, ops)?;
    form.set(&Path::default(), Some(patched));
    let faults = |faults: Vec<_>| {
        faults
            .iter()
            .take(5)
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("; ")
    };
    let patch = form
        .patch(loaded.patch_style)
        .map_err(faults)?
        .ok_or("the settings have these values already")?;
    if patch.may_erase_secret || !patch.secrets.is_empty() {
        return Err(format!(
            "{} would have to be sent with a secret, so only the operator may change it",
            patch.paths[0]
        ));
    }
    let shown = |values| secrets::masked_for_a_model(&secrets::masked(&loaded.schema, values));
    let changes = json::fine_changes(&shown(&loaded.values), &shown(form.current()));
    let unknown = changes
        .iter()
        .filter(|change| change.old.is_none() && form.row_at(&change.path).unlisted);
    let mut cautions = patch.cautions.clone();
    cautions
        .extend(unknown.map(|change| format!("{} is new, and no schema names it", change.path)));
    cautions.extend(loaded.schema.caveat.clone());
    cautions.extend(
        loaded
            .schema
            .is_inferred()
            .then(|| "This agent has no schema, so only it can judge the values".to_owned()),
    );
    let (instance_id, version) = (loaded.instance_id.clone(), loaded.version.clone());
    let order = WriteRequest::Settings(SettingsWrite {
        instance_id: instance_id.clone(),
        version: version.clone(),
        before: loaded.values.clone(),
        intended: form.current().clone(),
        patch,
        actor: String::new(),
        reason: String::new(),
        draft: None,
    });
    Ok(Checked {
        instance_id,
        version,
        changes,
        cautions,
        order,
    })
}

fn correction(case: &Case, ops: &[Op]) -> Result<Checked, String> {
    let input = case.action(ActionKind::Correct).map(|action| &action.input);
    if !matches!(input, Some(ActionInput::Fields(_))) {
        return Err(format!("the agent allows no correction of {} now", case.id));
    }
    let version = case
        .version
        .clone()
        .ok_or_else(|| format!("{} has no readable version", case.id))?;
    let mut form = triage::correction_form(case);
    refuse_wrapper("fields", form.original(), ops)?;
    let patched = ops::apply(form.original(), ops)?;
    refuse_repeat(form.original(), &patched, ops)?;
    form.set(&Path::default(), Some(patched));
    let (changes, mut cautions) = (form.shown_changes(), Vec::new());
    for Change { path, old, new } in &changes {
        match (old, new) {
            (_, None) if path.0.len() == 1 => {
                return Err(format!(
                    "{path}: a correction cannot remove a field; set it to null"
                ));
            }
            (None, _) => cautions.push(format!("{path} is a new field")),
            (Some(old), Some(new))
                if !old.is_null() && !new.is_null() && discriminant(old) != discriminant(new) =>
            {
                return Err(format!("{path}: a field keeps its JSON type"));
            }
            _ => {}
        }
    }
    let order = WriteRequest::Case(CaseWrite {
        instance_id: case.instance_id.clone(),
        case_id: case.id.clone(),
        version: version.clone(),
        action: triage::correction(&form).map_err(|error| error.message)?,
        actor: String::new(),
        reason: String::new(),
        draft: None,
        overruled_claim: None,
    });
    Ok(Checked {
        instance_id: case.instance_id.clone(),
        version: Some(version),
        changes,
        cautions,
        order,
    })
}

impl Checked {
    pub fn signed(&self, actor: &str, reason: &str, draft: &DraftKey) -> WriteRequest {
        let (mut order, signature) = (
            self.order.clone(),
            (actor.to_owned(), reason.to_owned(), Some(draft.to_owned())),
        );
        match &mut order {
            WriteRequest::Case(write) => (write.actor, write.reason, write.draft) = signature,
            WriteRequest::Settings(write) => (write.actor, write.reason, write.draft) = signature,
            _ => {}
        }
        order
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_does_not_gain_a_text_that_it_has() {
        let before = json!({"folders": ["Spam"], "waits": [5]});
        for (list, value, is_allowed) in [
            ("folders", json!("Spam"), false),
            ("folders", json!("Sent"), true),
            ("waits", json!(5), true),
        ] {
            let ops: Vec<Op> =
                serde_json::from_value(json!([{"op": "add", "path": [list, "-"], "value": value}]))
                    .unwrap();
            assert_eq!(
                refuse_repeat(&before, &ops::apply(&before, &ops).unwrap(), &ops).is_ok(),
                is_allowed
            );
        }
    }
}
