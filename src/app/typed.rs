//! What the operator has typed and not sent, and the reasons that they can recall.

use std::collections::HashSet;

use super::{
    message::{DraftChange, Task},
    shared::Shared,
};
pub use crate::store::drafts::{MESSAGE, REASON, TEXT, sent_part};
use crate::{model::draft::DraftKey, store::drafts::StoredDrafts};

/// The part of a draft that holds the answer to the question before its prompt: a path, or a candidate.
pub const ANSWER: &str = "answer";
/// The part of a draft that holds the answer to an agent's question.
pub const CASE_ANSWER: &str = "case answer";
/// A form's edits are one part each, under this prefix, so that two consoles can edit different fields.
const EDIT: &str = "edit ";

#[derive(Default)]
pub struct Typed {
    drafts: StoredDrafts,
    /// The parts that this console has typed or taken up. The others follow what is stored.
    own: HashSet<(DraftKey, String)>,
    /// Newest first.
    pub reasons: Vec<String>,
}

impl Typed {
    pub fn restore(&mut self, mut stored: StoredDrafts, mut reasons: Vec<String>) {
        stored.retain(|place, _| !self.own.contains(place));
        // A draft whose case has gone can only be reached this way.
        reasons.extend(stored.iter().filter(|((_, part), _)| part == REASON).map(|(_, text)| text.trim().to_owned()));
        self.drafts.retain(|place, _| self.own.contains(place));
        self.drafts.extend(stored);
        let all: indexmap::IndexSet<_> = self.reasons.drain(..).chain(reasons).collect();
        self.reasons = all.into_iter().collect();
    }
}

impl Shared {
    pub fn draft(&self, key: &DraftKey, part: &str) -> &str {
        self.typed.drafts.get(&(key.to_owned(), part.to_owned())).map_or("", String::as_str)
    }

    pub fn set_draft(&mut self, key: &DraftKey, part: &str, new: String) {
        if self.draft(key, part) != new {
            let place = (key.to_owned(), part.to_owned());
            let mut old = self.typed.drafts.insert(place.clone(), new.clone()).unwrap_or_default();
            // A field may have been open before another console stored this. Unless it goes on from it, it never saw it.
            let stem = &old[..old.floor_char_boundary(old.len().saturating_sub(1))];
            if self.typed.own.insert(place.clone()) && !new.starts_with(stem) {
                old.clear();
            }
            self.run(Task::SaveDraft(DraftChange { place, old, new }));
        }
    }

    /// The parts that hold something, in the order of their names.
    pub fn draft_parts(&self, key: &DraftKey) -> Vec<(&str, &str)> {
        let own = self.typed.drafts.iter().filter(|((own, _), text)| own == key && !text.is_empty());
        let mut parts: Vec<_> = own.map(|((_, part), text)| (part.as_str(), text.as_str())).collect();
        parts.sort_unstable();
        parts
    }

    /// What every draft holds in this part, in the order of the drafts' keys.
    pub fn drafts_of_part(&self, part: &str) -> Vec<&str> {
        let mut drafts: Vec<_> =
            self.typed.drafts.iter().filter(|((_, own), text)| own == part && !text.is_empty()).collect();
        drafts.sort();

        drafts.into_iter().map(|(_, text)| text.as_str()).collect()
    }

    fn edit_places(&self, key: &DraftKey) -> impl Iterator<Item = &(DraftKey, String)> {
        let parts = self
            .typed
            .drafts
            .iter()
            .filter(move |((own, part), text)| own == key && part.starts_with(EDIT) && !text.is_empty());
        parts.map(|(place, _)| place)
    }

    pub fn has_edits(&self, key: &DraftKey) -> bool {
        self.edit_places(key).next().is_some()
    }

    /// A form's stored edits, which are from now on this console's to change.
    pub fn take_up_edits(&mut self, key: &DraftKey) -> Vec<String> {
        let mut places: Vec<_> = self.edit_places(key).cloned().collect();
        places.sort();
        self.typed.own.extend(places.iter().cloned());
        places.iter().map(|(key, part)| self.draft(key, part).to_owned()).collect()
    }

    pub fn set_edits(&mut self, key: &DraftKey, edits: Vec<(String, String)>) {
        let edits: indexmap::IndexMap<_, _> =
            edits.into_iter().map(|(name, text)| (format!("{EDIT}{name}"), text)).collect();
        let undone =
            self.edit_places(key).filter(|place| self.typed.own.contains(place) && !edits.contains_key(&place.1));
        let undone: Vec<_> = undone.map(|(_, part)| (part.clone(), String::new())).collect();
        undone.into_iter().chain(edits).for_each(|(part, text)| self.set_draft(key, &part, text));
    }

    /// The write is done. A reason that has been rewritten since belongs to one that is still to come.
    pub fn spend_draft(&mut self, key: &DraftKey, reason: &str) {
        if [self.draft(key, REASON), self.draft(key, TEXT)].concat().trim() == reason {
            for part in [REASON, TEXT, ANSWER, CASE_ANSWER] {
                if !self.draft(key, part).is_empty() {
                    self.typed.own.insert((key.to_owned(), part.to_owned()));
                }
                self.set_draft(key, part, String::new());
            }
            self.set_edits(key, Vec::new());
        }
    }

    pub fn remember_reason(&mut self, reason: &str) {
        if !reason.is_empty() {
            self.typed.reasons.retain(|old| old != reason);
            self.typed.reasons.insert(0, reason.to_owned());
            self.run(Task::RememberReason(reason.to_owned()));
        }
    }
}
