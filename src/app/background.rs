//! Dialogs that go on working while the operator looks elsewhere, such as a running batch.
//!
//! Such a dialog still gets every broadcast. It comes back only with the key of its tab, so it
//! never takes the focus by itself.

use super::{
    App,
    component::Component,
    keys::{Action, KeyContext},
    tab::Tab,
};
use crate::widgets::{Line, Role};

/// A dialog that is out of sight.
pub struct BackgroundDialog {
    /// The tab on which it was open.
    tab: Tab,
    pub dialog: Box<dyn Component>,
}

impl App {
    /// Hides the open dialogs that have work to finish. Returns whether there were any.
    pub(super) fn move_dialogs_to_background(&mut self) -> bool {
        let count_before = self.background.len();
        let state = &self.cx.state;

        let working = self
            .dialogs
            .extract_if(.., |dialog| dialog.runs_in_background(state));
        for dialog in working {
            let tab = self.tab;
            self.background.push(BackgroundDialog { tab, dialog });
        }

        self.background.len() > count_before
    }

    pub(super) fn bring_back_dialogs(&mut self, tab: Tab) {
        let returning = self.background.extract_if(.., |hidden| hidden.tab == tab);

        self.dialogs.extend(returning.map(|hidden| hidden.dialog));
    }

    /// What the newest hidden dialog is doing, and the key that shows it.
    pub(super) fn background_status(&self) -> Option<Line> {
        let state = &self.cx.state;
        let (newest, others) = self.background.split_last()?;

        let key = state
            .keymap
            .key(KeyContext::Anywhere, Action::Tab(newest.tab));
        let hint = match others.len() {
            0 => format!(" Press {key} to see it"),
            count => format!(" Press {key} to see it ({count} more out of sight)"),
        };

        Some(
            newest
                .dialog
                .background_status(state)
                .and(Role::Muted, hint),
        )
    }
}
