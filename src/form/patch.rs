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
    /// What it sets or removes.
    pub paths: Vec<Path>,
    /// The secrets in it, so that they can be kept out of the outbox and out of messages.
    pub secrets: Vec<String>,
    /// What the operator should know before it is sent.
    pub cautions: Vec<String>,
    /// One of the cautions is that a secret which the agent does not show may be erased.
    pub may_erase_secret: bool,
}

impl Form {
    /// `Ok(None)` if nothing has changed. The errors are whatever blocks saving.
    pub fn patch(&self, style: PatchStyle) -> Result<Option<Patch>, Vec<Finding>> {
        let mut faults: Vec<Finding> = self
            .findings
            .iter()
            .filter(|finding| finding.blocks)
            .cloned()
            .collect();
        let mut changes = self.changes();
        faults.extend(changes.iter().flat_map(|change| self.read_only_in(change)));
        // A merge patch cannot tell null from unset.
        changes.retain(|change| {
            style != PatchStyle::Merge || change.old.is_some() || change.new != Some(Value::Null)
        });
        let mut paths: Vec<Path> = changes.into_iter().map(|change| change.path).collect();
        if style == PatchStyle::Whole {
            paths.iter_mut().for_each(|path| path.0.truncate(1));
            paths.dedup();
        }
        let (mut values, mut secrets, mut cautions, mut may_erase_secret) =
            (Value::Object(Map::new()), Vec::new(), Vec::new(), false);
        for path in &paths {
            let value = path.get(&self.current);
            path.put(&mut values, Some(value.cloned().unwrap_or_default()));
            if value.is_some_and(parse::has_rounded_integer) {
                faults.push(Finding::new(path.clone(), parse::TOO_LARGE));
            }
            if style == PatchStyle::Merge && value.is_some_and(Value::is_null) {
                cautions
                    .push(format!("{path}: in a merge patch null removes the key, so the agent may use its default"));
            }
            for secret in self
                .secrets
                .iter()
                .filter(|secret| secret.starts_with(path) || path.starts_with(secret))
            {
                let held = secret
                    .get(&self.current)
                    .map(json::leaves)
                    .unwrap_or_default();
                secrets.extend(held.into_iter().map(|(_, leaf)| json::plain(leaf)));
                if !self.was_typed(if path.starts_with(secret) {
                    path
                } else {
                    secret
                }) {
                    faults.push(Finding::new(
                        secret.clone(),
                        format!("type this secret again: {path} has to be sent whole"),
                    ));
                }
            }
            if let Some(hidden) = self.hidden_secret_in(path) {
                may_erase_secret = true;
                cautions.push(format!("{path} is sent whole, with nothing at {hidden}. If the agent holds a secret there without showing it, that is erased: type it again to keep it"));
            }
        }
        let patch = Patch {
            values,
            paths,
            secrets,
            cautions,
            may_erase_secret,
        };
        if faults.is_empty() {
            Ok((!patch.paths.is_empty()).then_some(patch))
        } else {
            Err(faults)
        }
    }

    /// The items of a list move and go with whatever is read-only inside them, so lists are not looked into.
    fn read_only_in(&self, change: &Change) -> Vec<Finding> {
        let inside = change
            .new
            .iter()
            .filter(|new| new.is_object())
            .flat_map(json::leaves)
            .map(|(path, _)| Path([&change.path.0[..], &path.0].concat()));
        let mut touched = [change.path.clone()]
            .into_iter()
            .chain(inside)
            .filter(|path| !in_list(path));
        Vec::from_iter(
            touched
                .find(|path| self.row_at(path).read_only)
                .map(|path| Finding::new(path, "is read-only")),
        )
    }

    fn was_typed(&self, secret: &Path) -> bool {
        let is_ours = |value: &Value| {
            !secrets::is_mask(value)
                && (value == "" || value.is_null() || self.typed_secrets.contains(value))
        };
        let each_leaf = |value: &Value| {
            json::leaves(value)
                .into_iter()
                .all(|(_, leaf)| !leaf.is_string() || is_ours(leaf))
        };
        secret
            .get(&self.current)
            .is_none_or(|value| is_ours(value) || each_leaf(value))
    }

    /// Some agents blank a secret or leave it out, which looks just like one that was never set.
    fn hidden_secret_in(&self, sent: &Path) -> Option<Path> {
        sent.get(&self.current)
            .zip(sent.get(&self.original))
            .filter(|(value, _)| value.is_array() || value.is_object())?;
        let is_blank = |path: &Path, document| {
            path.get(document)
                .is_none_or(|value| value.is_null() || value == "")
        };
        // An agent that shows one secret, masked or not, does not hide the others.
        if secrets::paths(&self.schema, &self.original)
            .iter()
            .any(|path| !is_blank(path, &self.original))
        {
            return None;
        }
        let was_there = |path: &Path| {
            path.parent()
                .is_some_and(|parent| parent.get(&self.original).is_some_and(Value::is_object))
        };
        let mut inside = self
            .all_rows()
            .into_iter()
            .filter(|row| row.secret && row.path.starts_with(sent))
            .map(|row| row.path);
        inside.find(|path| was_there(path) && is_blank(path, &self.current))
    }

    /// Where the values that were read back after saving this form differ from what it meant. Masked.
    pub fn mismatches(&self, meant: &Value, before: &Value) -> Vec<Change> {
        let actual = &self.original;
        let is_fine = |change: &Change| {
            let row = self.row_at(&change.path);
            let (meant, found) = (
                change.old.as_ref().filter(|v| !v.is_null()),
                change.new.as_ref().filter(|v| !v.is_null()),
            );
            match (meant, found) {
                _ if row.read_only => true,
                (None, None) => true,
                (None, found) => {
                    found == row.default.as_ref()
                        || (row.secret && change.path.get(before).is_none_or(Value::is_null))
                }
                // An agent that hides a secret hid it before, too.
                (Some(_), None) => {
                    row.secret && (in_list(&change.path) || change.path.get(before).is_none())
                }
                (Some(meant), Some(found)) if row.secret => {
                    found != ""
                        || change.path.get(before).is_none_or(|old| old == "")
                        || meant == ""
                }
                (Some(meant), Some(found)) => is_same_number(meant, found),
            }
        };
        let wrong: Vec<Path> = json::fine_changes(meant, actual)
            .into_iter()
            .filter(|c| !is_fine(c))
            .map(|c| c.path)
            .collect();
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
