//! The Eva tab: chats with Eva, and the cards that she proposes in them.
//!
//! The keyboard focus is in the message field, in the transcript, or in the preview of a file that
//! is being designed. Only the operator moves the focus: no reply from the network does.

mod apply;
mod batch_card;
mod broadcasts;
mod cards;
mod chat_list;
mod composer;
mod conversation;
mod design_focus;
mod file_cards;
mod model_list;
mod part_rows;
mod preview;
mod preview_rows;
mod reply_card;
mod search;
mod selection;
mod sending;
mod upkeep;
mod view;
mod viewport;

use ratatui::layout::Rect;

use self::{
    batch_card::OpenBatchCard,
    cards::OpenQuestion,
    chat_list::{ChatList, ChosenChat},
    conversation::Conversation,
    file_cards::FileWork,
    preview::Preview,
    upkeep::Upkeep,
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::recall::Direction,
        context::Context,
        dialogs::picker::Picker,
        keys::{Action, KeyContext},
        message::Task,
        pending::{Loading, Pending},
        state::State,
    },
    clients::chat::{Chat, Effort},
    text,
    widgets::{Canvas, Key, Motion, TextField, markdown::CodeBlock},
};

/// The transcript's actions that a narrow footer keeps.
const MAIN_ACTIONS: &[Action] = &[
    Action::ApplyCard,
    Action::RejectCard,
    Action::Open,
    Action::NextPane,
    Action::FocusMessage,
    Action::NewChat,
    Action::Chats,
    Action::UndoCard,
    Action::Preview,
    Action::Unfocus,
    Action::CopyCode,
    Action::Copy,
];

/// The pane of the Eva tab.
pub struct ChatPane {
    /// Every chat that was opened since the console started. A turn continues in a hidden chat.
    conversations: Vec<Conversation>,
    /// The index of the conversation that the tab shows.
    current_index: usize,
    /// Whether the message field has the focus.
    is_composer_focused: bool,
    /// Whether the tab is on the screen.
    is_shown: bool,
    /// How hard the model is asked to think. `None` leaves that to the back end.
    effort: Option<Effort>,

    /// The stored chats are listed once, at the start, to reopen the one that was used last.
    has_listed_stored_chats: bool,
    stored_chats: Loading<Vec<Chat>>,
    chosen_chat: Pending<ChosenChat>,
    chosen_code: Pending<String>,
    upkeep: Upkeep,
    open_question: Option<OpenQuestion>,
    open_batch_card: Option<OpenBatchCard>,

    /// `None` unless a file is being designed.
    preview: Option<Preview>,
    file_work: Option<FileWork>,
}

impl ChatPane {
    pub fn new(state: &State) -> Self {
        Self {
            conversations: vec![Conversation::new(None, state)],
            current_index: 0,
            is_composer_focused: true,
            is_shown: false,
            effort: state.config.eva.as_ref().and_then(|eva| eva.effort),
            has_listed_stored_chats: false,
            stored_chats: Loading::default(),
            chosen_chat: Pending::default(),
            chosen_code: Pending::default(),
            upkeep: Upkeep::default(),
            open_question: None,
            open_batch_card: None,
            preview: state.config.design.is_some().then(Preview::default),
            file_work: None,
        }
    }

    fn current(&self) -> &Conversation {
        &self.conversations[self.current_index]
    }

    fn current_mut(&mut self) -> &mut Conversation {
        &mut self.conversations[self.current_index]
    }

    /// The preview, if it has the focus.
    fn focused_preview(&self) -> Option<&Preview> {
        let preview = self.preview.as_ref()?;

        (preview.is_focused && !self.is_composer_focused).then_some(preview)
    }

    fn focused_preview_mut(&mut self) -> Option<&mut Preview> {
        let preview = self.preview.as_mut()?;

        (preview.is_focused && !self.is_composer_focused).then_some(preview)
    }

    fn is_typing_search(&self) -> bool {
        !self.is_composer_focused && self.current().search.is_typing()
    }

    /// The index of the open conversation with this chat, or of the new one for `None`.
    fn index_of_chat(&self, chat_id: Option<&str>) -> Option<usize> {
        self.conversations
            .iter()
            .position(|conversation| conversation.chat_id() == chat_id)
    }

    /// Shows this chat, or a new one for `None`.
    fn switch_to(&mut self, chat: Option<Chat>, cx: &mut Context) {
        let wanted_id = chat.as_ref().map(|chat| chat.id.as_str());

        match self.index_of_chat(wanted_id) {
            Some(index) => self.current_index = index,
            None => {
                self.current_index = self.conversations.len();
                self.conversations.push(Conversation::new(chat, &cx.state));
            }
        }

        self.current_mut().composer.recover_queued(cx);
        self.is_composer_focused = true;
        if self.is_shown {
            self.current_mut().load_history(cx);
        }
    }

    fn insert_line_break(&mut self, cx: &mut Context) {
        self.current_mut().composer.field.press(Key::Enter);
        self.on_field_changed(cx);
    }

    fn cycle_effort(&mut self) {
        self.effort = match self.effort {
            None => Some(Effort::Off),
            Some(Effort::Off) => Some(Effort::Low),
            Some(Effort::Low) => Some(Effort::Mid),
            Some(Effort::Mid) => Some(Effort::High),
            Some(Effort::High) => None,
        };
    }

    fn on_move(&mut self, motion: Motion, cx: &mut Context) {
        let is_composer_focused = self.is_composer_focused;
        let conversation = self.current_mut();

        match motion {
            Motion::Up if is_composer_focused => conversation.composer.recall(Direction::Older, cx),
            Motion::Down if is_composer_focused => {
                conversation.composer.recall(Direction::Newer, cx)
            }
            _ => conversation.move_selection(motion),
        }
    }

    fn leave_field(&mut self) {
        self.is_composer_focused = false;
        self.current_mut().select_waiting_card_or_last_part();
    }

    /// Folds or unfolds the selected part, opens the selected card, or else returns to the field.
    fn open_selection(&mut self, cx: &mut Context) {
        if self.current().is_selection_foldable() {
            self.current_mut().toggle_selected_fold();
        } else if self.current().selected_card().is_some() {
            self.on_card_action(Action::Open, cx);
        } else {
            self.is_composer_focused = true;
        }
    }

    /// Copies the selected answer's code block, or asks which one if it has several.
    fn copy_code(&mut self, cx: &mut Context) {
        let blocks = self.current().selected_code_blocks();

        match blocks.as_slice() {
            [] => cx.info("The selected answer has no code block"),
            [block] => cx.copy(block.code.clone()),
            _ => {
                let choices = blocks
                    .iter()
                    .map(|block| (code_block_label(block), block.code.clone()));
                self.chosen_code = Picker::new("Copy a code block", choices).open(cx);
            }
        }
    }

    /// Handles an action while the field, the search or the transcript has the focus.
    fn on_chat_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            _ if self.is_typing_search() => self.current_mut().on_search_action(action),

            Action::Confirm => self.send_message(cx),
            Action::AskSideQuestion => self.ask_side_question(cx),
            Action::NewLine => self.insert_line_break(cx),
            Action::Effort => self.cycle_effort(),
            Action::Back if self.is_composer_focused => self.leave_field(),
            Action::FocusMessage => self.is_composer_focused = true,
            Action::Retry => self.retry(cx),
            Action::EditMessage => self.edit_last_message(cx),
            Action::ChooseModel => self.choose_model(cx),

            Action::Filter | Action::NextMatch | Action::PreviousMatch | Action::Back => {
                self.current_mut().on_search_action(action);
            }

            Action::Move(motion) => self.on_move(motion, cx),
            Action::NextPane => self.current_mut().select_next_waiting_card(),
            Action::Open => self.open_selection(cx),
            Action::ApplyCard | Action::RejectCard => self.on_card_action(action, cx),
            Action::Copy if let Some(text) = self.current().text_to_copy() => cx.copy(text),
            Action::CopyCode => self.copy_code(cx),
            Action::ToggleRawText => self.current_mut().toggle_raw_answer(),

            Action::NewChat => self.switch_to(None, cx),
            Action::Chats => self.chosen_chat = ChatList::open(cx),
            Action::RenameChat | Action::Export | Action::DeleteChat => {
                self.manage_current_chat(action, cx);
            }
            Action::Refresh => self.current_mut().load_history(cx),

            Action::Preview if let Some(preview) = &mut self.preview => preview.is_focused = true,
            Action::Unfocus if let Some(preview) = &mut self.preview => {
                preview.on_action(action, cx)
            }
            Action::UndoCard if self.preview.is_some() => self.undo_in_file(cx),
            _ => {}
        }
    }

    /// Updates what the rest of the console knows about this tab, such as the count in the tab bar.
    fn publish_activity(&self, cx: &mut Context) {
        let activity = &mut cx.state.chat;

        activity.waiting_cards = self.current().waiting_cards().count();
        activity.is_answering = self.conversations.iter().any(Conversation::is_answering);
    }
}

/// For example "sh, 2 lines: ls".
fn code_block_label(block: &CodeBlock) -> String {
    let length = text::count(block.code.lines().count(), "line");
    let first_line = block.code.lines().next().unwrap_or_default();

    format!("{}, {length}: {first_line}", block.name)
}

impl Component for ChatPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if let Some(preview) = self.focused_preview() {
            preview.key_contexts()
        } else if self.is_composer_focused {
            &[KeyContext::ChatMessage, KeyContext::Field]
        } else if self.is_typing_search() {
            &[KeyContext::Filter, KeyContext::Field]
        } else if self.current().search.is_in_use() {
            &[KeyContext::ChatSearch, KeyContext::Chat, KeyContext::List]
        } else {
            &[KeyContext::Chat, KeyContext::List]
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        if let Some(preview) = self.focused_preview() {
            return preview.offers(action);
        }

        let conversation = self.current();
        match action {
            Action::Preview => self.preview.is_some(),
            Action::Unfocus => self.has_design_focus(),
            Action::UndoCard => self.preview.is_some() && conversation.has_applied_card(),
            Action::Open if conversation.is_selection_foldable() => true,
            Action::ApplyCard | Action::RejectCard | Action::Open => self.offers_on_card(action),
            Action::NextPane => conversation.has_unselected_waiting_card(),
            Action::Copy => conversation.selected.is_some(),
            Action::CopyCode => conversation.has_selected_code(),
            Action::ToggleRawText => conversation.has_selected_answer(),
            Action::Confirm => conversation.is_loaded,
            Action::Retry | Action::EditMessage => self.can_send_again(),
            Action::ChooseModel => sending::current_model(state).is_some(),
            Action::RenameChat | Action::Export => conversation.chat.is_some(),
            Action::DeleteChat => conversation.chat.is_some() && !conversation.is_answering(),
            Action::Back => conversation.search.is_in_use(),
            Action::Complete | Action::NextAgent | Action::PreviousAgent => false,
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        let conversation = self.current();
        let is_chat_focused = self.focused_preview().is_none();

        match action {
            Action::Interrupt if conversation.is_answering() => Some("stop"),
            Action::Open if is_chat_focused && conversation.is_selection_foldable() => Some("fold"),
            Action::Open if is_chat_focused && self.is_on_batch_card() => Some("untick some"),
            Action::Copy if is_chat_focused => Some("copy"),
            Action::Filter if is_chat_focused => Some("search"),
            Action::Confirm if self.is_composer_focused && conversation.is_answering() => {
                Some("queue")
            }
            _ => None,
        }
    }

    fn promotes(&self, action: Action) -> bool {
        self.focused_preview().is_none() && MAIN_ACTIONS.contains(&action)
    }

    fn stop(&mut self, cx: &mut Context) -> bool {
        let Some(turn) = &mut self.current_mut().running_turn else {
            return false;
        };
        if turn.is_stopping {
            return false;
        }

        turn.is_stopping = true;
        cx.run(Task::StopTurn(turn.id));
        true
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match self.focused_preview_mut() {
            Some(preview) => preview.on_action(action, cx),
            None => self.on_chat_action(action, cx),
        }

        self.publish_activity(cx);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        if self.is_composer_focused {
            Some(&mut self.current_mut().composer.field)
        } else if self.is_typing_search() {
            self.current_mut().search.bar.field.as_mut()
        } else {
            self.focused_preview_mut()?.field()
        }
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if self.is_typing_search() {
            self.current_mut().on_search_field_changed();
            return;
        }

        match self.focused_preview_mut() {
            Some(preview) => preview.on_field_changed(),
            None => self.current_mut().composer.save_draft(cx),
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(preview) = &mut self.preview {
            preview.on_broadcast(broadcast, cx);
        }

        match broadcast {
            Broadcast::TabShown(tab) => self.on_tab_shown(*tab, cx),
            Broadcast::DraftsRestored => self.on_drafts_restored(cx),
            Broadcast::Turn(id, updates) => self.on_turn_updates(*id, updates, cx),
            Broadcast::TurnNotSent(id, error) => self.on_turn_not_sent(*id, error, cx),
            Broadcast::Reply(..) => self.on_reply(broadcast, cx),
            Broadcast::AskEva(opening) => self.current_mut().composer.append(opening, cx),
            Broadcast::ManageChat(action, chat) => self.manage_chat(*action, chat.clone(), cx),
            Broadcast::OutboxChanged => self.update_cards_from_outbox(&cx.state),
            _ => return,
        }

        self.publish_activity(cx);
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_tab(canvas, area, state);
    }
}
