//! Applying a card to the OpenAPI file, and undoing it. A local file needs no reason, but any surprise is asked about.

use super::ChatPane;
use crate::{
    app::{
        keys::{Action, KeyContext},
        message::{Message, Reply, Request, RequestId},
        overlays::picker::Picker,
        shared::Shared,
    },
    cards::{CardBody, Card},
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
        matches!(self.file_work, Some(FileWork::Applying(..) | FileWork::Undoing(_)))
    }

    pub(super) fn apply_to_file(&mut self, card: Card, seen: Option<String>, shared: &mut Shared) {
        let CardBody::Patch(patch) = &card.body else { return };
        shared.info("Writing the file…");
        self.file_work = Some(FileWork::Applying(
            shared.ask(Request::ApplyToFile { card: card.id.clone(), patch: patch.clone(), seen }),
            card,
        ));
    }

    pub(super) fn undo_in_file(&mut self, shared: &mut Shared) {
        if !self.is_file_busy() {
            self.file_work = Some(FileWork::Undoing(shared.ask(Request::UndoInFile)));
        }
    }

    pub(super) fn follow_file_work(&mut self, message: &Message, shared: &mut Shared) {
        let (Message::Reply(ticket, _) | Message::Picked(ticket, _)) = message else { return };
        let is_answered = |work: &mut FileWork| matches!(work, FileWork::Applying(own, _) | FileWork::Asking(own, ..) | FileWork::Undoing(own) if own == ticket);
        match (self.file_work.take_if(is_answered), message) {
            (Some(FileWork::Asking(_, card, digest)), Message::Picked(_, 1)) => {
                self.apply_to_file(card, Some(digest), shared)
            }
            (
                Some(FileWork::Applying(_, card)),
                Message::Reply(_, Ok(Reply::Applying(ApplyResult::Ask { reasons, changes, digest }))),
            ) => {
                // By now the keys may be in the field, and nothing that comes from the background takes them.
                if self.is_writing || !self.is_shown {
                    return shared.info("The card was not applied: the file needs a look first. Apply it again");
                }
                let intro = reasons
                    .iter()
                    .map(|reason| Line::new(Role::Warning, reason))
                    .chain(document::changes(changes))
                    .collect();
                let picker = Picker::new("Nothing has been written", ["Leave the file as it is", "Apply the card"])
                    .introduced(intro);
                self.file_work = Some(FileWork::Asking(picker.open(shared), card, digest.clone()));
            }
            (Some(FileWork::Applying(_, card)), Message::Reply(_, Ok(_))) => {
                let said = format!("Applied to the file. {} undoes it", shared.keymap.key(KeyContext::Chat, Action::Undo));
                self.note_in_file(&card.id, CardStatus::Applied, &said, shared)
            }
            (Some(FileWork::Undoing(_)), Message::Reply(_, Ok(Reply::Done(card)))) => {
                self.note_in_file(card, CardStatus::Undone, "The last card is undone", shared)
            }
            (Some(_), Message::Reply(_, Err(error))) => {
                shared.alert(error);
                // Another console may have judged the card.
                self.chat_mut().load(shared);
            }
            _ => {}
        }
    }

    fn note_in_file(&mut self, card: &str, verdict: CardStatus, said: &str, shared: &mut Shared) {
        self.chats.iter_mut().for_each(|chat| _ = chat.verdicts.insert(card.to_owned(), verdict));
        self.preview.iter_mut().for_each(|preview| preview.read(None, shared));
        shared.report(&Ok(said.to_owned()));
    }
}
