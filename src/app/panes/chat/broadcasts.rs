//! How the Eva tab reacts to broadcasts: a change of tab, the progress of a turn, and replies.

use super::{ChatPane, chat_list::ChosenChat, conversation::Conversation};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        tab::Tab,
    },
    clients::chat::TurnEnding,
    error::Error,
    workflows::chat::{ListStoredChats, transcript::TranscriptUpdate},
};

impl ChatPane {
    pub(super) fn on_tab_shown(&mut self, tab: Tab, cx: &mut Context) {
        self.is_shown = tab == Tab::Eva;
        self.is_composer_focused = true;

        if let Some(preview) = &mut self.preview {
            preview.is_focused = false;
            preview.reload(cx);
        }

        // The history is loaded again, because another program may have added a turn. But loading
        // would also clear the error that says why a message was not sent.
        let conversation = self.current();
        let has_error_to_show = conversation.is_loaded && conversation.error.is_some();
        if self.is_shown && !has_error_to_show {
            self.current_mut().load_history(cx);
        }
    }

    pub(super) fn on_drafts_restored(&mut self, cx: &mut Context) {
        if self.has_listed_stored_chats {
            return;
        }

        self.current_mut().composer.restore_draft(&cx.state);
        self.current_mut().composer.recover_queued(cx);

        self.has_listed_stored_chats = true;
        self.stored_chats = cx.query(ListStoredChats);
    }

    pub(super) fn on_turn_updates(
        &mut self,
        turn_id: RequestId,
        updates: &[TranscriptUpdate],
        cx: &mut Context,
    ) {
        let effort = self.effort;
        let Some(conversation) = self.conversation_of_turn(turn_id) else {
            return;
        };
        let Some(ending) = conversation.on_turn_updates(updates, cx) else {
            return;
        };

        // A turn that ended early has already put its queued message back into the field.
        if !conversation.composer.queued().is_empty() {
            let message = conversation.composer.take_queued(cx);
            conversation.start_queued_turn(message, effort, cx);
            return;
        }

        let is_status_line_free = cx.state.status_line.notice().is_none();
        if !self.is_shown && is_status_line_free {
            announce_ending(&ending, cx);
        }
    }

    pub(super) fn on_turn_not_sent(&mut self, turn_id: RequestId, error: &Error, cx: &mut Context) {
        let Some(conversation) = self.conversation_of_turn(turn_id) else {
            return;
        };
        conversation.on_turn_not_sent(error, cx);

        let is_error_on_screen = self.is_shown && self.current().error.is_some();
        if !is_error_on_screen {
            let summary = "Your message to Eva was not sent, and is kept";
            cx.alert(&error.clone().context(summary));
        }
    }

    /// Hands the reply of a query or a dialog to whatever waits for it.
    pub(super) fn on_reply(&mut self, reply: &Broadcast, cx: &mut Context) {
        self.resolve_file_work(reply, cx);
        self.resolve_question(reply, cx);
        self.resolve_batch_card(reply, cx);
        self.resolve_history(reply, cx);
        self.resolve_upkeep(reply, cx);

        if let Some(chosen) = self.chosen_chat.resolve(reply) {
            self.open_chosen_chat(chosen, cx);
        }
        if let Some(code) = self.chosen_code.resolve(reply) {
            cx.copy(code);
        }

        let stored_chats = self.stored_chats.resolve(reply);
        if let Some(Ok(chats)) = stored_chats
            && self.is_untouched()
        {
            let last_used = chats.into_iter().next();
            self.switch_to(last_used, cx);
        }
    }

    /// A chat that a search has found opens at its first match.
    fn open_chosen_chat(&mut self, chosen: ChosenChat, cx: &mut Context) {
        self.switch_to(Some(chosen.chat), cx);

        if let Some(words) = chosen.found_words {
            self.is_composer_focused = false;
            self.current_mut().search_for(words);
        }
    }

    fn resolve_history(&mut self, reply: &Broadcast, cx: &mut Context) {
        let mut has_new_history = false;

        for conversation in &mut self.conversations {
            if let Some(history) = conversation.history.resolve(reply) {
                has_new_history = history.is_ok();
                conversation.on_history(history);
            }
        }

        if has_new_history {
            self.update_cards_from_outbox(&cx.state);
        }
    }

    /// Whether the operator has not yet typed anything, or opened another chat.
    fn is_untouched(&self) -> bool {
        let conversation = self.current();

        self.conversations.len() == 1
            && conversation.parts.is_empty()
            && conversation.composer.field.text().is_empty()
    }

    fn conversation_of_turn(&mut self, turn_id: RequestId) -> Option<&mut Conversation> {
        self.conversations
            .iter_mut()
            .find(|conversation| conversation.is_running_turn(turn_id))
    }
}

/// Tells an operator who is on another tab that a turn has ended.
fn announce_ending(ending: &TurnEnding, cx: &mut Context) {
    let keymap = cx.state.keymap;
    let key = keymap.key(KeyContext::Anywhere, Action::Tab(Tab::Eva));

    match ending {
        TurnEnding::Done => cx.info(format!("Eva has answered. Press {key} to read it")),
        _ => cx.info(format!("Eva's turn ended early. Press {key} to see why")),
    }
}
