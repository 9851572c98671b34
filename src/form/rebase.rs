//! Moving a form's edits onto a newer version of its document.
//!
//! A clash is a field that both the operator and someone else have changed, to different values.
//! The operator's value stays in the form, and the clash is listed until the operator settles it.

use std::sync::Arc;

use serde_json::Value;

use super::{Form, Schema, findings, secrets};
use crate::json::{self, Change, Path};

impl Form {
    /// Replaces the document with a newer one, and makes the operator's edits again on top of it.
    pub fn rebase(&mut self, schema: Arc<Schema>, newer: Value) {
        let edits = self.edits_between(&self.original, &self.current);

        self.schema = schema;
        self.current = newer.clone();
        self.set_original(newer.clone());

        self.reapply_edits(edits, &newer);
    }

    /// Records that `saved` has been saved. Only what was edited since then is still an edit.
    pub fn mark_saved(&mut self, saved: Value) {
        self.set_original(saved);
        self.clashes.clear();
        self.refresh();
    }

    /// Ends a clash, with the operator's value or with the other person's.
    pub fn settle_clash(&mut self, path: &Path, keep_mine: bool) {
        let winner = if keep_mine {
            &self.current
        } else {
            &self.original
        };

        self.set(path, path.get(winner).cloned());
    }

    fn set_original(&mut self, document: Value) {
        self.original_findings = findings::validate(&self.schema, &document);
        self.masked_original = secrets::masked(&self.schema, &document);
        self.original = document;
        self.values_of_other_variants.clear();
    }

    /// The changes from one document to the other. An edit that clashes keeps the old value that
    /// both sides started from, so that it still clashes when it is made again.
    pub(super) fn edits_between(&self, from: &Value, to: &Value) -> Vec<Change> {
        let mut edits = json::changes(from, to);

        for edit in &mut edits {
            if let Some(clash) = self.clashes.iter().find(|clash| clash.path == edit.path) {
                edit.old.clone_from(&clash.old);
            }
        }

        edits
    }

    /// Makes the edits, and records a clash wherever `base` no longer has an edit's old value.
    /// `base` is the form's original document, masked if the edits are masked.
    pub(super) fn reapply_edits(&mut self, edits: Vec<Change>, base: &Value) {
        self.clashes.clear();

        for edit in edits {
            self.reapply_edit(edit, base);
        }

        self.refresh();
    }

    fn reapply_edit(&mut self, edit: Change, base: &Value) {
        let Change {
            path,
            old,
            new: mine,
        } = edit;
        let theirs = path.get(base);

        if theirs == mine.as_ref() {
            return;
        }

        if theirs == old.as_ref() {
            path.put(&mut self.current, mine);
        } else if let Some(merged) = merge_lists(old.as_ref(), mine.as_ref(), theirs) {
            path.put(&mut self.current, Some(merged));
        } else {
            path.put(&mut self.current, mine);
            self.clashes.push(Change {
                path,
                old,
                new: theirs.cloned(),
            });
        }
    }
}

/// Merges two edits of one list. That is possible only if neither changed the list's length, and
/// no item was changed by both to different values.
fn merge_lists(old: Option<&Value>, mine: Option<&Value>, theirs: Option<&Value>) -> Option<Value> {
    let old = old?.as_array()?;
    let mine = mine?.as_array()?;
    let theirs = theirs?.as_array()?;

    if mine.len() != old.len() || theirs.len() != old.len() {
        return None;
    }

    (0..old.len())
        .map(|index| merge_item(&old[index], &mine[index], &theirs[index]))
        .collect()
}

fn merge_item(old: &Value, mine: &Value, theirs: &Value) -> Option<Value> {
    if mine == old {
        Some(theirs.clone())
    } else if theirs == old || theirs == mine {
        Some(mine.clone())
    } else {
        None
    }
}
