//! Renames, exports and deletes a chat, from its transcript or from the list of chats.

use super::ChatPane;
use crate::{
    app::{
        broadcast::Broadcast,
        card_lines,
        context::Context,
        dialogs::{line_dialog::LineDialog, picker::Picker, viewer::Viewer},
        keys::Action,
        pending::{Loading, Pending},
        state::State,
    },
    clients::chat::Chat,
    widgets::{Line, Role},
    workflows::chat::{
        DeleteChat, Deletion, ExportChat, RenameChat, deletion_scope, still_answering_error,
    },
};

/// The questions that are open, and the changes that are being stored.
#[derive(Default)]
pub struct Upkeep {
    /// The id of the chat whose new name is being typed.
    chat_to_rename: String,
    new_name: Pending<String>,
    renames: Vec<Loading<Chat>>,
    /// The id of the chat to delete, or `None` if the operator keeps it.
    confirmation: Pending<Option<String>>,
    /// Each with its chat's id.
    deletions: Vec<(String, Loading<Deletion>)>,
}

impl ChatPane {
    pub(super) fn manage_current_chat(&mut self, action: Action, cx: &mut Context) {
        match self.current().chat.clone() {
            Some(chat) => self.manage_chat(action, chat, cx),
            None => cx.info("This chat has no message yet"),
        }
    }

    pub(super) fn manage_chat(&mut self, action: Action, chat: Chat, cx: &mut Context) {
        match action {
            Action::RenameChat => {
                let title = format!("Rename chat {}", chat.id);
                let note = Line::muted("The name is stored here, and is not sent to Eva.");

                self.upkeep.new_name = LineDialog::new(title, note, &chat.title).open(cx);
                self.upkeep.chat_to_rename = chat.id;
            }
            Action::Export => {
                let title = format!("Export of chat {}", chat.id);
                let export = ExportChat {
                    chat,
                    card_text: card_lines::plain_text,
                };
                Viewer::open_saved(title, export, cx);
            }
            Action::DeleteChat if self.is_answering_in(&chat) => {
                cx.error(&still_answering_error().context("Not deleted"));
            }
            Action::DeleteChat => self.upkeep.confirmation = confirm_deletion(chat, cx),
            _ => {}
        }
    }

    fn is_answering_in(&self, chat: &Chat) -> bool {
        self.index_of_chat(Some(&chat.id))
            .is_some_and(|index| self.conversations[index].is_answering())
    }

    pub(super) fn resolve_upkeep(&mut self, reply: &Broadcast, cx: &mut Context) {
        if let Some(name) = self.upkeep.new_name.resolve(reply) {
            let chat_id = self.upkeep.chat_to_rename.clone();
            self.upkeep
                .renames
                .push(cx.query(RenameChat { chat_id, name }));
        }

        if let Some(Some(chat_id)) = self.upkeep.confirmation.resolve(reply) {
            let deleting = cx.query(DeleteChat {
                chat_id: chat_id.clone(),
            });
            self.upkeep.deletions.push((chat_id, deleting));
        }

        self.resolve_renames(reply, cx);
        self.resolve_deletions(reply, cx);
    }

    fn resolve_renames(&mut self, reply: &Broadcast, cx: &mut Context) {
        for mut renaming in std::mem::take(&mut self.upkeep.renames) {
            match renaming.resolve(reply) {
                Some(Ok(chat)) => self.on_renamed(chat, cx),
                Some(Err(error)) => cx.error(&error.context("Not renamed")),
                None => self.upkeep.renames.push(renaming),
            }
        }
    }

    fn resolve_deletions(&mut self, reply: &Broadcast, cx: &mut Context) {
        for (chat_id, mut deleting) in std::mem::take(&mut self.upkeep.deletions) {
            match deleting.resolve(reply) {
                Some(Ok(deletion)) => self.on_deleted(&chat_id, deletion, cx),
                Some(Err(error)) => cx.error(&error.context("Not deleted")),
                None => self.upkeep.deletions.push((chat_id, deleting)),
            }
        }
    }

    fn on_renamed(&mut self, chat: Chat, cx: &mut Context) {
        if let Some(index) = self.index_of_chat(Some(&chat.id)) {
            self.conversations[index].chat = Some(chat);
        }

        cx.broadcast(Broadcast::ChatsChanged);
    }

    fn on_deleted(&mut self, chat_id: &str, deletion: Deletion, cx: &mut Context) {
        for (key, part) in &deletion.drafts {
            cx.state.drafts.discard(key, part);
        }
        if let Some(index) = self.index_of_chat(Some(chat_id)) {
            self.close_conversation(index, cx);
        }

        match deletion.warning {
            Some(warning) => cx.alert(&warning),
            None => cx.report(&Ok(format!("Deleted here. {}", scope(&cx.state)))),
        }
        cx.broadcast(Broadcast::ChatsChanged);
    }

    /// Forgets a conversation and its draft. If it was shown, a new chat takes its place.
    fn close_conversation(&mut self, index: usize, cx: &mut Context) {
        let closed = self.conversations.remove(index);
        closed.composer.discard_draft(cx);

        if index == self.current_index {
            self.switch_to(None, cx);
        } else if index < self.current_index {
            self.current_index -= 1;
        }
    }
}

fn confirm_deletion(chat: Chat, cx: &mut Context) -> Pending<Option<String>> {
    let title = format!("Delete chat {}?", chat.id);
    let intro = vec![
        Line::new(Role::Title, chat.title),
        Line::plain("Its turns, cards and drafts are erased from this machine for good."),
        Line::new(Role::Warning, format!("{}.", scope(&cx.state))),
        Line::default(),
    ];
    let choices = [("Keep the chat", None), ("Delete it", Some(chat.id))];

    Picker::new(title, choices).with_intro(intro).open(cx)
}

fn scope(state: &State) -> &'static str {
    state.config.eva.as_ref().map_or("", deletion_scope)
}
