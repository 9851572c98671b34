//! What the operator has typed and not sent, and the earlier reasons that they can recall.
//!
//! A draft belongs to one action on one target, and has named parts, such as its reason. Several
//! consoles may share one store, so each console writes only the parts that it has typed in or
//! opened.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

pub use crate::store::drafts::{MESSAGE, REASON, TEXT, sent_message_part};
use crate::{
    app::message::{DraftChange, Task},
    model::draft::DraftKey,
    store::drafts::StoredDrafts,
};

/// The part that holds what was given in the dialog before the prompt: a path, or a candidate.
pub const ANSWER: &str = "answer";
/// The part that holds the answer to an agent's question.
pub const CASE_ANSWER: &str = "case answer";
/// The part that holds the fields that an agent has asked for, as a JSON list of keys and texts.
pub const EXTRA_FIELDS: &str = "extra fields";
/// Each edit of a form is a part with this prefix, so that two consoles can edit different fields.
const EDIT_PREFIX: &str = "edit ";

/// A draft's key, and the name of one of its parts.
type Slot = (DraftKey, String);

/// All drafts, as this console sees them.
#[derive(Default)]
pub struct Drafts {
    texts: StoredDrafts,
    /// The parts that this console has typed in or opened. All other parts follow the store.
    owned: HashSet<Slot>,
    /// Newest first.
    reasons: Vec<String>,
    /// The changes that have not been handed to the runtime yet.
    save_tasks: Vec<Task>,
}

impl Drafts {
    /// Takes in what the store holds, without touching the parts that this console owns.
    pub fn restore(&mut self, mut stored: StoredDrafts, stored_reasons: Vec<String>) {
        stored.retain(|slot, _| !self.owned.contains(slot));

        let mut reasons: IndexSet<String> = self.reasons.drain(..).collect();
        reasons.extend(stored_reasons);

        // Once a case has gone, recalling is the only way to reach the reason that was drafted for
        // it.
        for ((_, part), text) in &stored {
            if part == REASON {
                reasons.insert(text.trim().to_owned());
            }
        }
        self.reasons = reasons.into_iter().collect();

        self.texts.retain(|slot, _| self.owned.contains(slot));
        self.texts.extend(stored);
    }

    /// The text of one part. Empty if nothing was typed.
    pub fn get(&self, key: &DraftKey, part: &str) -> &str {
        self.texts.get(&slot(key, part)).map_or("", String::as_str)
    }

    pub fn set(&mut self, key: &DraftKey, part: &str, new: String) {
        if self.get(key, part) == new {
            return;
        }

        let slot = slot(key, part);
        let mut old = self
            .texts
            .insert(slot.clone(), new.clone())
            .unwrap_or_default();

        // Another console may have stored `old` after this field was opened. If the new text does
        // not continue it, the operator never saw it, and the store must not treat it as replaced
        // on purpose.
        let is_first_change = self.owned.insert(slot.clone());
        if is_first_change && !continues(&old, &new) {
            old.clear();
        }

        self.save_tasks
            .push(Task::SaveDraft(DraftChange { slot, old, new }));
    }

    /// Deletes a part whose text has served its purpose, whichever console typed it.
    pub fn discard(&mut self, key: &DraftKey, part: &str) {
        self.owned.insert(slot(key, part));
        self.set(key, part, String::new());
    }

    /// The name and text of each part that holds something, in the order of their names.
    pub fn parts(&self, key: &DraftKey) -> Vec<(&str, &str)> {
        let mut parts = Vec::new();
        for ((draft_key, part), text) in &self.texts {
            if draft_key == key && !text.is_empty() {
                parts.push((part.as_str(), text.as_str()));
            }
        }

        parts.sort_unstable();
        parts
    }

    /// What every draft holds in this part, in the order of the drafts' keys.
    pub fn all_of_part(&self, wanted_part: &str) -> Vec<&str> {
        let mut found = Vec::new();
        for ((key, part), text) in &self.texts {
            if part == wanted_part && !text.is_empty() {
                found.push((key, text.as_str()));
            }
        }

        found.sort_unstable();
        found.into_iter().map(|(_, text)| text).collect()
    }

    pub fn has_edits(&self, key: &DraftKey) -> bool {
        !self.edit_parts(key).is_empty()
    }

    /// Returns a form's stored edits. From now on this console owns them, and may change or remove
    /// them.
    pub fn adopt_edits(&mut self, key: &DraftKey) -> Vec<String> {
        let mut edits = Vec::new();

        for part in self.edit_parts(key) {
            edits.push(self.get(key, &part).to_owned());
            self.owned.insert(slot(key, &part));
        }

        edits
    }

    /// Replaces the edits that this console owns. Each edit is the name of a field, and the text to
    /// store for it.
    pub fn set_edits(&mut self, key: &DraftKey, edits: Vec<(String, String)>) {
        let edits: IndexMap<String, String> = edits
            .into_iter()
            .map(|(field, text)| (format!("{EDIT_PREFIX}{field}"), text))
            .collect();

        for part in self.edit_parts(key) {
            let is_undone = !edits.contains_key(&part);
            if is_undone && self.owned.contains(&slot(key, &part)) {
                self.set(key, &part, String::new());
            }
        }

        for (part, text) in edits {
            self.set(key, &part, text);
        }
    }

    /// Deletes a draft whose write is done. A draft that was rewritten meanwhile is for a later
    /// write, and is kept.
    pub fn clear_after_write(&mut self, key: &DraftKey, sent_text: &str) {
        // A draft has a reason or a text, and never both.
        let drafted_text = [self.get(key, REASON), self.get(key, TEXT)].concat();
        if drafted_text.trim() != sent_text {
            return;
        }

        for part in [REASON, TEXT, ANSWER, CASE_ANSWER, EXTRA_FIELDS] {
            if !self.get(key, part).is_empty() {
                self.discard(key, part);
            }
        }
        self.set_edits(key, Vec::new());
    }

    /// The reasons that were typed before, newest first.
    pub fn reasons(&self) -> &[String] {
        &self.reasons
    }

    pub fn remember_reason(&mut self, reason: &str) {
        if reason.is_empty() {
            return;
        }

        self.reasons.retain(|earlier| earlier != reason);
        self.reasons.insert(0, reason.to_owned());
        self.save_tasks
            .push(Task::RememberReason(reason.to_owned()));
    }

    pub fn take_save_tasks(&mut self) -> Vec<Task> {
        std::mem::take(&mut self.save_tasks)
    }

    /// The names of the parts that hold a form's edits, in order.
    fn edit_parts(&self, key: &DraftKey) -> Vec<String> {
        let names = self.parts(key).into_iter().map(|(part, _)| part);

        names
            .filter(|part| part.starts_with(EDIT_PREFIX))
            .map(str::to_owned)
            .collect()
    }
}

fn slot(key: &DraftKey, part: &str) -> Slot {
    (key.clone(), part.to_owned())
}

/// Whether `new` could have come from `old` by typing at its end, or by deleting its last
/// character.
fn continues(old: &str, new: &str) -> bool {
    let mut characters = old.chars();
    characters.next_back();

    new.starts_with(characters.as_str())
}
