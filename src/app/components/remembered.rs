//! A choice of the operator's that is kept for later runs.

use crate::{
    app::{broadcast::Broadcast, context::Context, pending::Loading},
    workflows::preferences::{LoadPreference, Preference, SavePreference},
};

/// A preference, which is read when the console starts and stored whenever it is changed.
#[derive(Default)]
pub struct Remembered<T> {
    value: T,
    /// The stored value has been asked for, or the operator has replaced it.
    is_settled: bool,
    loading: Loading<T>,
    saving: Loading<()>,
    is_unsaved: bool,
}

impl<T: Preference> Remembered<T> {
    pub fn get(&self) -> &T {
        &self.value
    }

    pub fn change(&mut self, cx: &mut Context, edit: impl FnOnce(&mut T)) {
        edit(&mut self.value);

        self.is_settled = true;
        self.loading.forget();

        self.is_unsaved = true;
        self.save(cx);
    }

    /// Returns whether the stored value has just arrived.
    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) -> bool {
        if matches!(broadcast, Broadcast::DraftsRestored) && !self.is_settled {
            self.is_settled = true;
            self.loading = cx.query(LoadPreference::<T>::default());
        }

        if let Some(result) = self.saving.resolve(broadcast) {
            if let Err(error) = result {
                cx.alert(&error.context("Your choice will not be remembered"));
            }
            self.save(cx);
        }

        // A store that cannot be read has been reported already, when the drafts were read.
        let Some(Ok(stored)) = self.loading.resolve(broadcast) else {
            return false;
        };
        self.value = stored;
        true
    }

    /// Saves run one at a time, so that an older value cannot overtake a newer one.
    fn save(&mut self, cx: &mut Context) {
        if self.is_unsaved && !self.saving.is_waiting() {
            self.is_unsaved = false;
            self.saving = cx.query(SavePreference(self.value.clone()));
        }
    }
}
