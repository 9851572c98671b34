//! The dialog in which the operator finds and chooses one of the earlier chats.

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
        message::{RequestId, Task},
        pending::{Loading, Pending},
        state::{State, remote::Remote},
    },
    clients::chat::Chat,
    error::Result,
    text,
    widgets::{
        Canvas, Line, Role, Scroll, TextField, dialog_width,
        table::{Column, Table},
    },
    workflows::chat::{ChatListing, ListChats, ListedChat, SearchChats},
};

const WIDTH: u16 = 140;
const MIN_HEIGHT: usize = 8;
/// Room for the filter, and for a note about a list that is loading or incomplete.
const SPARE_ROWS: usize = 5;
const MAX_ID_WIDTH: usize = 14;
const DATE_FORMAT: &str = "%Y-%m-%d %H:%M";
const DATE_WIDTH: usize = 16;
/// A title leaves the rest of its row to a search's match.
const TITLE_WIDTH_BESIDE_MATCH: usize = 16;

/// The chat that the operator wants to open.
#[derive(Clone)]
pub struct ChosenChat {
    pub chat: Chat,
    /// What the operator searched for, if the chat's text holds it.
    pub found_words: Option<String>,
}

/// Lists the chats, and replies with the one that is chosen.
///
/// The filter narrows the list by title at once. Its text is also searched for in the messages and
/// answers, and the chats that hold it join the list when that search ends.
pub struct ChatList {
    reply_id: RequestId,
    loading: Loading<ChatListing>,
    chats: Remote<Vec<ListedChat>>,

    filter: FilterBar,
    searched_words: String,
    searching: Loading<ChatListing>,
    found: Remote<Vec<ListedChat>>,

    /// `None` selects the first row.
    selected_id: Option<String>,
    scroll: Scroll,
    is_closed: bool,
}

impl ChatList {
    /// No reply comes if the operator closes the dialog.
    pub fn open(cx: &mut Context) -> Pending<ChosenChat> {
        let reply_id = cx.new_request_id();
        let loading = cx.query(ListChats);

        cx.open(Self {
            reply_id,
            loading,
            chats: Remote::default(),
            filter: FilterBar::default(),
            searched_words: String::new(),
            searching: Loading::default(),
            found: Remote::default(),
            selected_id: None,
            scroll: Scroll::default(),
            is_closed: false,
        });

        Pending::new(reply_id)
    }

    fn matching_chats(&self) -> Vec<&ListedChat> {
        let chats = self.chats.value.as_deref().unwrap_or_default();
        let found = self.found.value.as_deref().unwrap_or_default();

        let mut matching = Vec::new();
        for listed in chats {
            match found.iter().find(|found| found.chat.id == listed.chat.id) {
                Some(found) => matching.push(found),
                None if self.passes_filter(&listed.chat) => matching.push(listed),
                None => {}
            }
        }
        matching
    }

    fn passes_filter(&self, chat: &Chat) -> bool {
        let searchable = json!({"id": chat.id, "title": chat.title});

        self.filter.query.matches(&searchable.to_string(), &[])
    }

    fn selected_row(&self, chats: &[&ListedChat]) -> usize {
        let is_selected = |listed: &&ListedChat| Some(&listed.chat.id) == self.selected_id.as_ref();

        chats.iter().position(is_selected).unwrap_or(0)
    }

    fn selected_chat(&self) -> Option<ListedChat> {
        let chats = self.matching_chats();
        let listed = *chats.get(self.selected_row(&chats))?;

        Some(listed.clone())
    }

    /// Cancels the running search, and starts one for these words unless there are none.
    fn search_for(&mut self, words: String, cx: &mut Context) {
        if let Some(id) = self.searching.id() {
            cx.run(Task::Cancel(id));
        }

        self.found = Remote::default();
        self.searched_words.clone_from(&words);
        self.searching = if words.is_empty() {
            Loading::default()
        } else {
            cx.query(SearchChats { words })
        };
    }

    fn choose(&mut self, listed: ListedChat, cx: &mut Context) {
        let is_in_text = listed.excerpt.is_some();
        let chosen = ChosenChat {
            chat: listed.chat,
            found_words: is_in_text.then(|| self.searched_words.clone()),
        };

        self.search_for(String::new(), cx);
        cx.broadcast(Broadcast::Reply(self.reply_id, Box::new(chosen)));
        self.is_closed = true;
    }

    fn notes(&self, match_count: usize) -> Vec<Line> {
        let mut notes = chrome::loading_or_error(&self.chats);

        if self.searching.is_waiting() {
            notes.push(Line::muted("Searching the messages…"));
        } else if let Some(error) = &self.found.error {
            notes.push(Line::error(
                &error.clone().context("Not every chat was searched"),
            ));
        } else if match_count == 0 && self.chats.value.is_some() {
            notes.push(Line::muted("No chats"));
        }
        notes
    }
}

fn set_listing(chats: &mut Remote<Vec<ListedChat>>, result: Result<ChatListing>) {
    match result {
        Ok(listing) => {
            chats.value = Some(listing.chats);
            chats.error = listing.incomplete;
        }
        Err(error) => chats.error = Some(error),
    }
}

fn cells(listed: &ListedChat, state: &State) -> Vec<Line> {
    let date = match listed.used_at {
        Some(time) => state
            .zone
            .to_datetime(time)
            .strftime(DATE_FORMAT)
            .to_string(),
        None => "not used here".to_owned(),
    };
    let title = match &listed.excerpt {
        Some(excerpt) => Line::plain(text::pad(&listed.chat.title, TITLE_WIDTH_BESIDE_MATCH))
            .and(Role::Muted, format!("  {excerpt}")),
        None => Line::plain(&listed.chat.title),
    };

    vec![Line::muted(&listed.chat.id), title, Line::muted(date)]
}

impl Component for ChatList {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[
                KeyContext::Choice,
                KeyContext::ChatList,
                KeyContext::Dialog,
                KeyContext::List,
            ]
        }
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::RenameChat | Action::Export | Action::DeleteChat => {
                self.selected_chat().is_some()
            }
            _ => matches!(action, Action::Confirm | Action::Move(_) | Action::Filter),
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Confirm => Some("open"),
            Action::Filter => Some("search"),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => {
                let chats = self.matching_chats();
                let row =
                    self.scroll
                        .move_selection(self.selected_row(&chats), chats.len(), motion);

                self.selected_id = chats.get(row).map(|listed| listed.chat.id.clone());
            }
            Action::Confirm if let Some(listed) = self.selected_chat() => self.choose(listed, cx),
            Action::RenameChat | Action::Export | Action::DeleteChat => {
                if let Some(listed) = self.selected_chat() {
                    cx.broadcast(Broadcast::ManageChat(action, listed.chat));
                }
            }
            Action::Back if !self.filter.is_in_use() => self.is_closed = true,
            Action::Back => {
                self.filter.clear();
                self.search_for(String::new(), cx);
            }
            _ => {
                self.filter.on_action(action);
            }
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.filter.on_field_changed();
        self.selected_id = None;

        let typed = self.filter.field.as_ref().map(TextField::text);
        self.search_for(typed.unwrap_or_default().trim().to_owned(), cx);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if matches!(broadcast, Broadcast::ChatsChanged) {
            self.loading = cx.query(ListChats);
            self.search_for(self.searched_words.clone(), cx);
        }

        if let Some(result) = self.loading.resolve(broadcast) {
            set_listing(&mut self.chats, result);
        }
        if let Some(result) = self.searching.resolve(broadcast) {
            // The rows that the search adds must not take the selection.
            self.selected_id = self.selected_chat().map(|listed| listed.chat.id);
            set_listing(&mut self.found, result);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let chats = self.matching_chats();

        let height = (chats.len() + SPARE_ROWS).max(MIN_HEIGHT);
        let inner = canvas.dialog(area, "Chats", dialog_width(area, WIDTH), height);
        let above_filter = self.filter.draw(canvas, inner, state.keymap);
        let table_area = canvas.paragraph(above_filter, &self.notes(chats.len()));

        let ids = chats.iter().map(|listed| &listed.chat.id);
        let columns = [
            Column::fitting("", ids, MAX_ID_WIDTH),
            Column::flexible("Title"),
            Column::fixed("Last used", DATE_WIDTH),
        ];
        let table = Table {
            columns: &columns,
            length: chats.len(),
            selected: Some(self.selected_row(&chats)),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, table_area, |index| cells(chats[index], state));
    }
}
