//! The operator's notes and snoozes as this console knows them, kept in step with the store.

use std::mem;

use jiff::{SignedDuration, Timestamp};

use crate::{
    app::{broadcast::Broadcast, context::Context, pending::Loading},
    model::{
        annotation::{AnnotationChange, Annotations},
        draft::DraftKey,
    },
    workflows::annotations::{LoadAnnotations, SaveAnnotations},
};

/// The part of a draft that holds a note.
pub const NOTE_PART: &str = "note";
/// How often the store is read for what commands and other consoles have changed.
const RELOAD_INTERVAL: SignedDuration = SignedDuration::from_secs(3);

/// Changes that are stored together.
#[derive(Default)]
struct Changes {
    changes: Vec<AnnotationChange>,
    /// The drafts that the notes came from, and their texts. They are kept until the save is done.
    drafts: Vec<(DraftKey, String)>,
}

/// The notes and snoozes. A change shows at once, and is stored in the background.
#[derive(Default)]
pub struct Notebook {
    annotations: Annotations,
    loading: Loading<Annotations>,
    /// By the steady clock.
    last_load: Option<Timestamp>,
    saving: Loading<()>,
    being_saved: Changes,
    unsaved: Changes,
}

impl Notebook {
    pub fn annotations(&self) -> &Annotations {
        &self.annotations
    }

    pub fn change(&mut self, changes: Vec<AnnotationChange>, cx: &mut Context) {
        for change in changes {
            self.annotations.apply(change.clone());
            self.unsaved.changes.push(change);
        }

        // A read that is under way would undo the changes.
        self.loading.forget();
        self.save(cx);
    }

    /// Makes the change that was typed in this draft, and deletes the draft once that is stored.
    pub fn change_from_draft(&mut self, change: AnnotationChange, key: DraftKey, cx: &mut Context) {
        let typed = cx.state.drafts.get(&key, NOTE_PART).to_owned();
        self.unsaved.drafts.push((key, typed));

        self.change(vec![change], cx);
    }

    /// Returns whether the store has just brought something new.
    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) -> bool {
        if matches!(broadcast, Broadcast::DraftsRestored | Broadcast::Tick) {
            self.load_if_due(cx);
        }

        if let Some(result) = self.saving.resolve(broadcast) {
            let saved = mem::take(&mut self.being_saved);
            match result {
                Ok(()) => delete_drafts(saved.drafts, cx),
                Err(error) => cx.alert(&error.context("Your note or snooze was not saved")),
            }
            self.save(cx);
        }

        // If a read fails, what is known stays, and the next read tries again.
        match self.loading.resolve(broadcast) {
            Some(Ok(stored)) if stored != self.annotations => {
                self.annotations = stored;
                true
            }
            _ => false,
        }
    }

    fn load_if_due(&mut self, cx: &mut Context) {
        let now = cx.state.steady_now;
        let is_busy = self.loading.is_waiting() || self.saving.is_waiting();
        let is_due = self
            .last_load
            .is_none_or(|last| now.duration_since(last) >= RELOAD_INTERVAL);

        if is_due && !is_busy {
            self.last_load = Some(now);
            self.loading = cx.query(LoadAnnotations);
        }
    }

    /// Saves run one at a time, so that an older change cannot overtake a newer one.
    fn save(&mut self, cx: &mut Context) {
        if self.saving.is_waiting() || self.unsaved.changes.is_empty() {
            return;
        }

        self.being_saved = mem::take(&mut self.unsaved);
        let changes = mem::take(&mut self.being_saved.changes);
        self.saving = cx.query(SaveAnnotations { changes });
    }
}

/// A draft that has been typed in since it was saved is kept.
fn delete_drafts(saved: Vec<(DraftKey, String)>, cx: &mut Context) {
    for (key, saved_text) in saved {
        if cx.state.drafts.get(&key, NOTE_PART) == saved_text {
            cx.state.drafts.discard(&key, NOTE_PART);
        }
    }
}
