//! Applies a card to the OpenAPI file that is being designed, and undoes it.
//!
//! A change to a local file needs no reason. If applying the card would do anything unexpected, the
//! operator is asked first.

use super::ChatPane;
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::picker::Picker,
        keys::{Action, KeyContext},
        pending::{Loading, Pending},
    },
    cards::{Card, CardBody},
    error::{Error, Result},
    json::Change,
    store::chats::CardStatus,
    widgets::{Line, Role, document},
    workflows::design::{ApplyCardToFile, ApplyResult, UndoInFile},
};

/// What is being done to the file. Only one thing is done at a time.
pub enum FileWork {
    Applying {
        card: Card,
        result: Loading<ApplyResult>,
    },
    /// The operator is being asked whether to apply the card despite a warning.
    Confirming {
        card: Card,
        /// Identifies the version of the file that the warning is about.
        digest: String,
        should_apply: Pending<bool>,
    },
    /// The reply is the id of the card that was undone.
    Undoing(Loading<String>),
}

impl ChatPane {
    pub(super) fn is_writing_file(&self) -> bool {
        matches!(
            self.file_work,
            Some(FileWork::Applying { .. } | FileWork::Undoing(_))
        )
    }

    /// `accepted_digest` is the digest of a warning that the operator has accepted.
    pub(super) fn apply_to_file(
        &mut self,
        card: Card,
        accepted_digest: Option<String>,
        cx: &mut Context,
    ) {
        let CardBody::Patch(patch) = &card.body else {
            return;
        };

        cx.info("Writing the file…");
        let result = cx.query(ApplyCardToFile {
            card_id: card.id.clone(),
            patch: patch.clone(),
            confirmed_digest: accepted_digest,
        });

        self.file_work = Some(FileWork::Applying { card, result });
    }

    pub(super) fn undo_in_file(&mut self, cx: &mut Context) {
        if !self.is_writing_file() {
            self.file_work = Some(FileWork::Undoing(cx.query(UndoInFile)));
        }
    }

    /// Continues the work on the file, if this is the reply that it waits for.
    pub(super) fn resolve_file_work(&mut self, reply: &Broadcast, cx: &mut Context) {
        match &mut self.file_work {
            Some(FileWork::Applying { card, result }) => {
                if let Some(result) = result.resolve(reply) {
                    let card = card.clone();
                    self.file_work = None;
                    self.on_apply_result(card, result, cx);
                }
            }
            Some(FileWork::Confirming {
                card,
                digest,
                should_apply,
            }) => match should_apply.resolve(reply) {
                Some(true) => {
                    let card = card.clone();
                    let accepted_digest = Some(digest.clone());
                    self.apply_to_file(card, accepted_digest, cx);
                }
                Some(false) => self.file_work = None,
                None => {}
            },
            Some(FileWork::Undoing(result)) => {
                if let Some(result) = result.resolve(reply) {
                    self.file_work = None;
                    self.on_undo_result(result, cx);
                }
            }
            None => {}
        }
    }

    fn on_apply_result(&mut self, card: Card, result: Result<ApplyResult>, cx: &mut Context) {
        match result {
            Ok(ApplyResult::Done) => {
                self.on_file_changed(&card.id, CardStatus::Applied, cx);

                let key = cx.state.keymap.key(KeyContext::Chat, Action::UndoCard);
                cx.report(&Ok(format!("Applied to the file. {key} undoes it")));
            }
            // By now the operator may be typing elsewhere, and a dialog must not take those keys.
            Ok(ApplyResult::NeedsConfirmation { .. })
                if self.is_composer_focused || !self.is_shown =>
            {
                cx.info("The card was not applied, because of a warning. Apply it again to see it");
            }
            Ok(ApplyResult::NeedsConfirmation {
                reasons,
                changes,
                digest,
            }) => {
                self.file_work = Some(FileWork::Confirming {
                    card,
                    digest,
                    should_apply: ask_whether_to_apply(&reasons, &changes, cx),
                });
            }
            Err(error) => self.on_file_error(&error, cx),
        }
    }

    fn on_undo_result(&mut self, result: Result<String>, cx: &mut Context) {
        match result {
            Ok(card_id) => {
                self.on_file_changed(&card_id, CardStatus::Undone, cx);
                cx.report(&Ok("The last card is undone".to_owned()));
            }
            Err(error) => self.on_file_error(&error, cx),
        }
    }

    /// Shows the card's new status and the changed file. The query has already stored the status.
    fn on_file_changed(&mut self, card_id: &str, status: CardStatus, cx: &mut Context) {
        for conversation in &mut self.conversations {
            conversation
                .card_statuses
                .insert(card_id.to_owned(), status);
        }

        if let Some(preview) = &mut self.preview {
            preview.reload(cx);
        }
    }

    fn on_file_error(&mut self, error: &Error, cx: &mut Context) {
        cx.alert(error);

        // Another console may have changed the card's status.
        self.current_mut().load_history(cx);
    }
}

fn ask_whether_to_apply(
    warnings: &[String],
    changes: &[Change],
    cx: &mut Context,
) -> Pending<bool> {
    let mut intro: Vec<Line> = warnings
        .iter()
        .map(|warning| Line::new(Role::Warning, warning))
        .collect();
    intro.extend(document::changes(changes));

    let choices = [("Leave the file as it is", false), ("Apply the card", true)];

    Picker::new("Nothing has been written", choices)
        .with_intro(intro)
        .open(cx)
}
