//! Applying a card to the OpenAPI file, and undoing it. A local file needs no reason, but any surprise is asked about.

use super::ChatPane;
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::old_picker::Picker,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
    },
    cards::{Card, CardBody},
    store::chats::CardStatus,
    widgets::{Line, Role, document},
    workflows::design::ApplyResult,
};

/// One thing at a time happens to the file.
pub enum FileWork {
    Applying(RequestId, Card),
    /// The question, and the digest of the file that it is about.
    Asking(RequestId, Card, String),
    Undoing(RequestId),
}

impl ChatPane {
    pub(super) fn is_file_busy(&self) -> bool {
        matches!(
            self.file_work,
            Some(FileWork::Applying(..) | FileWork::Undoing(_))
        )
    }

    pub(super) fn apply_to_file(&mut self, card: Card, seen: Option<String>, cx: &mut Context) {
        let CardBody::Patch(patch) = &card.body else {
            return;
        };
        cx.info("Writing the file…");
        self.file_work = Some(FileWork::Applying(
            cx.ask(Request::ApplyToFile {
                card: card.id.clone(),
                patch: patch.clone(),
                seen,
            }),
            card,
        ));
    }

    pub(super) fn undo_in_file(&mut self, cx: &mut Context) {
        if !self.is_file_busy() {
            self.file_work = Some(FileWork::Undoing(cx.ask(Request::UndoInFile)));
        }
    }

    pub(super) fn follow_file_work(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let (Broadcast::OldReply(ticket, _) | Broadcast::Picked(ticket, _)) = broadcast else {
            return;
        };
        let is_answered = |work: &mut FileWork| matches!(work, FileWork::Applying(own, _) | FileWork::Asking(own, ..) | FileWork::Undoing(own) if own == ticket);
        match (self.file_work.take_if(is_answered), broadcast) {
            (Some(FileWork::Asking(_, card, digest)), Broadcast::Picked(_, 1)) => {
                self.apply_to_file(card, Some(digest), cx)
            }
            (
                Some(FileWork::Applying(_, card)),
                Broadcast::OldReply(
                    _,
                    Ok(Reply::Applying(ApplyResult::Ask {
                        reasons,
                        changes,
                        digest,
                    })),
                ),
            ) => {
                // By now the keys may be in the field, and nothing that comes from the background takes them.
                if self.is_writing || !self.is_shown {
                    return cx.info(
                        "The card was not applied: the file needs a look first. Apply it again",
                    );
                }
                let intro = reasons
                    .iter()
                    .map(|reason| Line::new(Role::Warning, reason))
                    .chain(document::changes(changes))
                    .collect();
                let picker = Picker::new(
                    "Nothing has been written",
                    ["Leave the file as it is", "Apply the card"],
                )
                .introduced(intro);
                self.file_work = Some(FileWork::Asking(picker.open(cx), card, digest.clone()));
            }
            (Some(FileWork::Applying(_, card)), Broadcast::OldReply(_, Ok(_))) => {
                let said = format!(
                    "Applied to the file. {} undoes it",
                    cx.state.keymap.key(KeyContext::Chat, Action::UndoCard)
                );
                self.note_in_file(&card.id, CardStatus::Applied, &said, cx)
            }
            (Some(FileWork::Undoing(_)), Broadcast::OldReply(_, Ok(Reply::Done(card)))) => {
                self.note_in_file(card, CardStatus::Undone, "The last card is undone", cx)
            }
            (Some(_), Broadcast::OldReply(_, Err(error))) => {
                cx.alert(error);
                // Another console may have judged the card.
                self.chat_mut().load(cx);
            }
            _ => {}
        }
    }

    fn note_in_file(&mut self, card: &str, verdict: CardStatus, said: &str, cx: &mut Context) {
        self.chats
            .iter_mut()
            .for_each(|chat| _ = chat.verdicts.insert(card.to_owned(), verdict));
        self.preview
            .iter_mut()
            .for_each(|preview| preview.read(None, cx));
        cx.report(&Ok(said.to_owned()));
    }
}
