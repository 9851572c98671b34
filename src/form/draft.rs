//! Edits apart from the document that they were made to: stored as a draft, or laid over a newer version.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Form, Schema, findings, rows::in_list, secrets};
use crate::json::{self, Change, Path};

/// One field of a draft, as it is stored. It holds no secret.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stored {
    /// Each value is a list of none or one, because null is not the same as unset.
    Edit {
        path: Path,
        old: Vec<Value>,
        new: Vec<Value>,
    },
    /// Empty for a secret, to say that one was typed.
    Unfinished { path: Path, text: String },
}

impl Form {
    /// The edits, and the text that is being typed, each as a name and a text to store.
    pub fn draft(&self, typing: Option<(&Path, &str)>) -> Vec<(String, String)> {
        let mut stored = Vec::new();
        for edit in self.edits(&self.masked_original, &self.masked) {
            let hide = |value: Value| {
                if !self.may_hold_secret(&edit.path) {
                    return Some(value);
                }
                // A clash's old value is from a document that has been replaced, and was never masked.
                let mut earlier = self.masked_original.clone();
                edit.path.put(&mut earlier, Some(value));
                edit.path
                    .get(&secrets::masked(&self.schema, &earlier))
                    .cloned()
            };
            if !edit.new.as_ref().is_some_and(secrets::is_mask)
                || !self.secrets.contains(&edit.path)
            {
                stored.push(Stored::Edit {
                    old: Vec::from_iter(edit.old.clone().and_then(hide)),
                    new: Vec::from_iter(edit.new),
                    path: edit.path,
                });
            }
        }
        let is_new = |path: &&Path| {
            !in_list(path)
                && path.get(&self.current) != path.get(&self.original)
                && path.get(&self.current).is_some_and(|value| value != "")
        };
        let texts = self.secrets.iter().filter(is_new).map(|path| (path, ""));
        for (path, text) in texts
            .chain(
                self.unfinished
                    .iter()
                    .map(|(path, text)| (path, text.as_str())),
            )
            .chain(typing)
        {
            let text = if self.may_hold_secret(path) { "" } else { text };
            stored.push(Stored::Unfinished {
                path: path.clone(),
                text: text.to_owned(),
            });
        }
        let name = |field: &Stored| match field {
            Stored::Edit { path, .. } => path.pointer(),
            Stored::Unfinished { path, .. } => format!("{} typed", path.pointer()),
        };
        stored
            .iter()
            .map(|field| {
                (
                    name(field),
                    serde_json::to_string(field).unwrap_or_default(),
                )
            })
            .collect()
    }

    pub fn restore(&mut self, draft: &[String]) {
        let mut edits = Vec::new();
        for field in draft
            .iter()
            .filter_map(|text| serde_json::from_str(text).ok())
        {
            match field {
                Stored::Edit {
                    path,
                    mut old,
                    mut new,
                } => edits.push(Change {
                    path,
                    old: old.pop(),
                    new: new.pop(),
                }),
                Stored::Unfinished { path, text } => drop(self.unfinished.insert(path, text)),
            }
        }
        self.lay_over(edits, &self.masked_original.clone());
    }

    /// Lays the edits over a newer document.
    pub fn rebase(&mut self, schema: Arc<Schema>, newer: Value) {
        let edits = self.edits(&self.original, &self.current);
        (self.schema, self.current) = (schema, newer.clone());
        self.set_original(newer.clone());
        self.lay_over(edits, &newer);
    }

    /// `sent` has been saved, so only what was edited since is still an edit.
    pub fn mark_saved(&mut self, sent: Value) {
        self.set_original(sent);
        self.clashes.clear();
        self.refresh();
    }

    pub fn settle_clash(&mut self, path: &Path, keep_mine: bool) {
        self.set(
            path,
            path.get(if keep_mine {
                &self.current
            } else {
                &self.original
            })
            .cloned(),
        );
    }

    fn set_original(&mut self, document: Value) {
        self.inherited = findings::of(&self.schema, &document);
        self.masked_original = secrets::masked(&self.schema, &document);
        self.original = document;
        self.set_aside.clear();
    }

    /// An open clash is still measured from what both sides started with.
    fn edits(&self, from: &Value, to: &Value) -> Vec<Change> {
        let mut edits = json::changes(from, to);
        for edit in &mut edits {
            if let Some(clash) = self.clashes.iter().find(|clash| clash.path == edit.path) {
                edit.old.clone_from(&clash.old);
            }
        }
        edits
    }

    /// `base` is the document in the form that the edits' old values were taken from.
    fn lay_over(&mut self, edits: Vec<Change>, base: &Value) {
        self.clashes.clear();
        for Change { path, old, new } in edits {
            let theirs = path.get(base);
            if theirs == new.as_ref() {
                continue;
            }
            let merged = if theirs == old.as_ref() {
                Some(new.clone())
            } else {
                merge_lists(old.as_ref(), new.as_ref(), theirs).map(Some)
            };
            if merged.is_none() {
                self.clashes.push(Change {
                    path: path.clone(),
                    old,
                    new: theirs.cloned(),
                });
            }
            path.put(&mut self.current, merged.unwrap_or(new));
        }
        self.refresh();
    }
}

/// Two edits of one list go together if it kept its length and no item was changed by both.
fn merge_lists(old: Option<&Value>, mine: Option<&Value>, theirs: Option<&Value>) -> Option<Value> {
    let (old, mine, theirs) = (old?.as_array()?, mine?.as_array()?, theirs?.as_array()?);
    let item = |n: usize| match (
        mine[n] == old[n],
        theirs[n] == old[n] || theirs[n] == mine[n],
    ) {
        (true, _) => Some(theirs[n].clone()),
        (false, true) => Some(mine[n].clone()),
        (false, false) => None,
    };
    (old.len() == mine.len() && old.len() == theirs.len())
        .then(|| (0..old.len()).map(item).collect())?
}
