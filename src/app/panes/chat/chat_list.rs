//! The dialog in which the operator chooses one of the earlier chats.

use ratatui::layout::Rect;
use serde_json::json;

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::filter_bar::FilterBar,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        pending::{Loading, Pending},
        state::{State, remote::Remote},
    },
    clients::chat::Chat,
    widgets::{
        Canvas, Line, Scroll, TextField, dialog_width,
        table::{Column, Table},
    },
    workflows::chat::{ChatListing, ListChats},
};

const WIDTH: u16 = 84;
const MIN_HEIGHT: usize = 8;
const MAX_HEIGHT: usize = 20;
/// Room for the filter, and for a note about a list that is loading or incomplete.
const SPARE_ROWS: usize = 5;
const MAX_ID_WIDTH: usize = 14;

/// Lists the chats, and replies with the one that is chosen.
pub struct ChatList {
    reply_id: RequestId,
    loading: Loading<ChatListing>,
    chats: Remote<Vec<Chat>>,
    filter: FilterBar,
    selected: usize,
    scroll: Scroll,
    is_closed: bool,
}

impl ChatList {
    /// No reply comes if the operator closes the dialog.
    pub fn open(cx: &mut Context) -> Pending<Chat> {
        let reply_id = cx.new_request_id();
        let loading = cx.query(ListChats);

        cx.open(Self {
            reply_id,
            loading,
            chats: Remote::default(),
            filter: FilterBar::default(),
            selected: 0,
            scroll: Scroll::default(),
            is_closed: false,
        });

        Pending::new(reply_id)
    }

    fn matching_chats(&self) -> Vec<&Chat> {
        let chats = self.chats.value.as_deref().unwrap_or_default();

        chats.iter().filter(|chat| self.matches(chat)).collect()
    }

    fn matches(&self, chat: &Chat) -> bool {
        let searchable = json!({"id": chat.id, "title": chat.title});

        self.filter.query.matches(&searchable.to_string(), &[])
    }

    fn selected_chat(&self) -> Option<Chat> {
        let chat = *self.matching_chats().get(self.selected)?;

        Some(chat.clone())
    }
}

impl Component for ChatList {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[KeyContext::Choice, KeyContext::Dialog, KeyContext::List]
        }
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        matches!(action, Action::Confirm | Action::Move(_) | Action::Filter)
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => {
                let length = self.matching_chats().len();
                self.selected = self.scroll.move_selection(self.selected, length, motion);
            }
            Action::Confirm if let Some(chat) = self.selected_chat() => {
                cx.broadcast(Broadcast::Reply(self.reply_id, Box::new(chat)));
                self.is_closed = true;
            }
            Action::Back if !self.filter.is_in_use() => self.is_closed = true,
            _ => {
                self.filter.on_action(action);
            }
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        self.filter.on_field_changed();
        self.selected = 0;
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) {
        match self.loading.resolve(broadcast) {
            Some(Ok(listing)) => {
                self.chats.value = Some(listing.chats);
                self.chats.error = listing.incomplete;
            }
            Some(Err(error)) => self.chats.error = Some(error),
            None => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let chats = self.matching_chats();

        let mut notes = chrome::loading_or_error(&self.chats);
        if chats.is_empty() && self.chats.value.is_some() {
            notes.push(Line::muted("No chats"));
        }

        let height = (chats.len() + SPARE_ROWS).clamp(MIN_HEIGHT, MAX_HEIGHT);
        let inner = canvas.dialog(area, "Chats", dialog_width(area, WIDTH), height);
        let above_filter = self.filter.draw(canvas, inner, state.keymap);
        let table_area = canvas.paragraph(above_filter, &notes);

        let ids = chats.iter().map(|chat| &chat.id);
        let columns = [Column::fitting("", ids, MAX_ID_WIDTH), Column::flexible("")];
        let table = Table {
            columns: &columns,
            length: chats.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, table_area, |index| {
            let chat = chats[index];

            vec![Line::muted(&chat.id), Line::plain(&chat.title)]
        });
    }
}
