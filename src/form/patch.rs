//! From a form's edits to the patch that says only those, and back: did the patch do what was meant?

use serde_json::{Map, Value};

use super::{Finding, Form, parse, rows::in_list, secrets};
use crate::{
    config::dialect::PatchStyle,
    json::{self, Change, Path},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub values: Value,
    /// The secrets in it, so that they can be kept out of the outbox and out of messages.
    pub secrets: Vec<String>,
    /// What the operator should know before it is sent.
    pub cautions: Vec<String>,
}

impl Form {
    /// `Ok(None)` if nothing has changed. The errors are whatever blocks saving.
    pub fn patch(&self, style: PatchStyle) -> Result<Option<Patch>, Vec<Finding>> {
        let mut faults: Vec<Finding> = self.findings.iter().filter(|finding| finding.blocks).cloned().collect();
        let mut sent: Vec<Path> = self.changes().into_iter().map(|change| change.path).collect();
        if style == PatchStyle::Whole {
            sent.iter_mut().for_each(|path| path.0.truncate(1));
            sent.dedup();
        }
        let mut patch = Patch { values: Value::Object(Map::new()), secrets: Vec::new(), cautions: Vec::new() };
        let secrets = secrets::paths(&self.schema, &self.current);
        for path in &sent {
            let value = path.get(&self.current);
            path.put(&mut patch.values, Some(value.cloned().unwrap_or_default()));
            if value.is_some_and(parse::has_rounded_integer) {
                faults.push(Finding::new(path.clone(), parse::TOO_LARGE));
            }
            if style == PatchStyle::Merge && value.is_some_and(Value::is_null) {
                patch
                    .cautions
                    .push(format!("{path}: in a merge patch null removes the key, so the agent may use its default"));
            }
            for secret in secrets.iter().filter(|secret| secret.starts_with(path) || path.starts_with(secret)) {
                let held = secret.get(&self.current).map(json::leaves).unwrap_or_default();
                patch.secrets.extend(held.into_iter().map(|(_, leaf)| json::plain(leaf)));
                if !self.was_typed(if path.starts_with(secret) { path } else { secret }) {
                    faults.push(Finding::new(
                        secret.clone(),
                        format!("type this secret again: {path} has to be sent whole"),
                    ));
                }
            }
            patch.cautions.extend(self.hidden_secret_in(path));
        }
        if faults.is_empty() { Ok((!sent.is_empty()).then_some(patch)) } else { Err(faults) }
    }

    fn was_typed(&self, secret: &Path) -> bool {
        let is_ours = |value: &Value| {
            !secrets::is_mask(value) && (value == "" || value.is_null() || self.typed_secrets.contains(value))
        };
        let each_leaf =
            |value: &Value| json::leaves(value).into_iter().all(|(_, leaf)| !leaf.is_string() || is_ours(leaf));
        secret.get(&self.current).is_none_or(|value| is_ours(value) || each_leaf(value))
    }

    /// Some agents leave secrets out of what they show, and a list that is sent whole would then erase them.
    fn hidden_secret_in(&self, sent: &Path) -> Option<String> {
        let was_there = |path: &Path| path.parent().is_some_and(|parent| parent.get(&self.original).is_some());
        let is_hidden = |row: &&super::Row| {
            row.secret && row.path != *sent && row.path.starts_with(sent) && row.path.get(&self.current).is_none()
        };
        sent.get(&self.current).filter(|value| value.is_array() || value.is_object())?;
        let rows = self.all_rows();
        let hidden =
            rows.iter().filter(is_hidden).find(|row| was_there(&row.path) && row.path.get(&self.original).is_none())?;
        Some(format!("{sent} is sent whole, without {}. If the agent holds that secret, it will be lost", hidden.path))
    }

    /// Where the values that were read back after saving this form differ from what it meant. Masked.
    pub fn mismatches(&self, meant: &Value, before: &Value) -> Vec<Change> {
        let actual = &self.original;
        let is_fine = |change: &Change| {
            let row = self.row_at(&change.path);
            let (meant, found) =
                (change.old.as_ref().filter(|v| !v.is_null()), change.new.as_ref().filter(|v| !v.is_null()));
            match (meant, found) {
                _ if row.read_only => true,
                (None, None) => true,
                (None, found) => found == row.default.as_ref() || (row.secret && found.is_some_and(secrets::is_mask)),
                // An agent that hides a secret hid it before, too.
                (Some(_), None) => row.secret && (in_list(&change.path) || change.path.get(before).is_none()),
                (Some(meant), Some(found)) => row.secret || is_same_number(meant, found),
            }
        };
        let wrong: Vec<Path> =
            json::fine_changes(meant, actual).into_iter().filter(|c| !is_fine(c)).map(|c| c.path).collect();
        secrets::shown_changes(&self.schema, meant, actual)
            .into_iter()
            .filter(|change| wrong.contains(&change.path))
            .collect()
    }
}

fn is_same_number(a: &Value, b: &Value) -> bool {
    (a.is_f64() || b.is_f64()) && a.is_number() && a.as_f64() == b.as_f64()
}

/// Whether `values` are as they would be after the patch.
pub fn is_applied(patch: &Value, values: &Value) -> bool {
    match patch {
        Value::Object(map) => {
            let holds = |(key, part): (&String, &Value)| is_applied(part, &values[key]);
            values.is_object() && map.iter().all(holds)
        }
        other => other == values || is_same_number(other, values),
    }
}
