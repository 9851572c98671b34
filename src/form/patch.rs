//! Turns a form's edits into a patch that changes only the edited fields.

use serde_json::{Map, Value};

pub use super::read_back::is_applied;
use super::{Finding, Form, RowFinder, parse, secrets};
use crate::{
    config::dialect::PatchStyle,
    json::{self, Change, Path, PathIndex},
};

/// What to send in order to save a form.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub values: Value,
    /// The fields that the patch sets or removes.
    pub paths: Vec<Path>,
    /// The old and new value of each field that changes, with secrets masked.
    pub masked_changes: Vec<Change>,
    /// The secrets in `values`, so that they can be kept out of the outbox and out of messages.
    pub secrets: Vec<String>,
    /// What the operator should know before the patch is sent.
    pub cautions: Vec<String>,
    /// Whether one of the cautions is that a secret which the agent does not show may be erased.
    pub may_erase_secret: bool,
}

impl Form {
    /// Returns the patch, or `None` if nothing has changed. The error lists all that blocks saving.
    pub fn patch(&self, style: PatchStyle) -> Result<Option<Patch>, Vec<Finding>> {
        let changes = self.changes();
        let paths = paths_to_send(&changes, style);

        let blockers = self.blockers(&changes, &paths);
        if !blockers.is_empty() {
            return Err(blockers);
        }
        if paths.is_empty() {
            return Ok(None);
        }

        Ok(Some(self.build_patch(paths, style)))
    }

    fn build_patch(&self, paths: Vec<Path>, style: PatchStyle) -> Patch {
        let mut values = Value::Object(Map::new());
        let mut secrets = Vec::new();
        let mut cautions = Vec::new();
        let mut may_erase_secret = false;

        let secret_paths = PathIndex::new(&self.secret_paths);
        let hidden_secrets = self.possibly_hidden_secrets(&paths);
        let hidden_secrets = PathIndex::new(&hidden_secrets);

        for path in &paths {
            // A field that was removed is sent as null.
            let value = path.get(&self.current);
            path.put(&mut values, Some(value.cloned().unwrap_or(Value::Null)));
            secrets.extend(self.secret_texts(&secret_paths.overlapping(path)));

            if style == PatchStyle::Merge && value.is_some_and(Value::is_null) {
                cautions.push(format!(
                    "{path}: sending null removes this field, so the agent may use its default"
                ));
            }

            if self.replaces_container(path)
                && let Some(secret_path) = hidden_secrets.within(path).first()
            {
                may_erase_secret = true;
                cautions.push(format!(
                    "{path} is sent whole, and {secret_path} is empty. If the agent has a hidden \
                     secret there, saving erases it. Type the secret again to keep it"
                ));
            }
        }

        Patch {
            values,
            paths,
            masked_changes: self.masked_changes(),
            secrets,
            cautions,
            may_erase_secret,
        }
    }

    /// Every reason why these changes cannot be saved by sending these paths.
    fn blockers(&self, changes: &[Change], paths_to_send: &[Path]) -> Vec<Finding> {
        let mut blockers = self.findings.clone();
        blockers.retain(|finding| finding.blocks_saving);

        let mut rows = self.row_finder();
        for change in changes {
            if let Some(path) = Self::read_only_field_in(change, &mut rows) {
                blockers.push(Finding::new(path, "is read-only"));
            }
        }

        let secret_paths = PathIndex::new(&self.secret_paths);
        for path in paths_to_send {
            let value = path.get(&self.current);
            if value.is_some_and(parse::has_rounded_integer) {
                blockers.push(Finding::new(path.clone(), parse::TOO_LARGE));
            }

            for secret_path in secret_paths.overlapping(path) {
                if !self.is_safe_to_send(path.innermost(secret_path)) {
                    let message = format!("type this secret again: {path} has to be sent whole");
                    blockers.push(Finding::new(secret_path.clone(), message));
                }
            }
        }

        blockers
    }

    /// The first read-only field that a change sets. Fields inside lists are ignored, because an
    /// item may be moved or removed together with its read-only fields.
    fn read_only_field_in(change: &Change, rows: &mut RowFinder) -> Option<Path> {
        let mut changed_paths = vec![change.path.clone()];

        if let Some(new_object @ Value::Object(_)) = &change.new {
            for (inner_path, _) in json::leaves(new_object) {
                changed_paths.push(change.path.join(&inner_path));
            }
        }

        changed_paths
            .into_iter()
            .find(|path| !path.is_in_list() && rows.row_at(path).read_only)
    }

    fn secret_texts(&self, secret_paths: &[&Path]) -> Vec<String> {
        secret_paths
            .iter()
            .filter_map(|secret_path| secret_path.get(&self.current))
            .flat_map(json::leaves)
            .map(|(_, leaf)| json::plain_text(leaf))
            .collect()
    }

    /// Whether a secret is sure not to be the agent's placeholder, which would overwrite the real
    /// secret if it were sent.
    fn is_safe_to_send(&self, secret_path: &Path) -> bool {
        let Some(secret) = secret_path.get(&self.current) else {
            return true;
        };
        if self.is_blank_or_typed(secret) {
            return true;
        }

        // A secret that is an object or a list may have been typed one string at a time.
        json::leaves(secret)
            .into_iter()
            .all(|(_, leaf)| !leaf.is_string() || self.is_blank_or_typed(leaf))
    }

    fn is_blank_or_typed(&self, value: &Value) -> bool {
        let was_typed = self.typed_secrets.contains(value) && !secrets::is_mask(value);

        is_blank(value) || was_typed
    }

    /// Whether sending this field replaces a list or a section that the agent already has.
    fn replaces_container(&self, sent_path: &Path) -> bool {
        let sent_value = sent_path.get(&self.current);
        let is_container = sent_value.is_some_and(|value| value.is_array() || value.is_object());

        is_container && sent_path.get(&self.original).is_some()
    }

    /// The blank secrets, if any container is sent whole. Some agents blank a secret or leave it
    /// out, and that looks just like a secret that was never set.
    fn possibly_hidden_secrets(&self, sent_paths: &[Path]) -> Vec<Path> {
        let sends_container = sent_paths.iter().any(|path| self.replaces_container(path));

        // An agent that shows one secret, masked or not, does not hide the others.
        if !sends_container || self.original_shows_a_secret() {
            return Vec::new();
        }

        let parent_existed = |path: &Path| {
            let original_parent = path.parent().and_then(|parent| parent.get(&self.original));
            original_parent.is_some_and(Value::is_object)
        };

        self.all_rows()
            .into_iter()
            .filter(|row| row.secret)
            .map(|row| row.path)
            .filter(|path| parent_existed(path) && path.get(&self.current).is_none_or(is_blank))
            .collect()
    }

    fn original_shows_a_secret(&self) -> bool {
        secrets::paths(&self.schema, &self.original)
            .iter()
            .filter_map(|path| path.get(&self.original))
            .any(|secret| !is_blank(secret))
    }
}

/// The fields that a patch of this style must hold in order to make the changes.
fn paths_to_send(changes: &[Change], style: PatchStyle) -> Vec<Path> {
    let mut paths = Vec::new();

    for change in changes {
        // A merge patch cannot tell null from unset, so it cannot make this change.
        let is_unset_to_null = change.old.is_none() && change.new == Some(Value::Null);
        if style == PatchStyle::Merge && is_unset_to_null {
            continue;
        }

        paths.push(change.path.clone());
    }

    // In this style, a change anywhere inside a top-level field sends all of that field.
    if style == PatchStyle::Whole {
        for Path(steps) in &mut paths {
            steps.truncate(1);
        }
        paths.dedup();
    }

    paths
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == ""
}
