//! The dialog that lists the chats, and posts `Broadcast::ChatChosen`.

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::filter_bar::FilterBar,
        context::Context,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::{State, remote::Remote},
    },
    clients::chat::Chat,
    widgets::{
        Canvas, Line, Scroll, TextField, dialog_width,
        table::{Column, Table},
    },
};

pub struct ChatList {
    ticket: RequestId,
    chats: Remote<Vec<Chat>>,
    filter: FilterBar,
    selected: usize,
    scroll: Scroll,
    closed: bool,
}

impl ChatList {
    pub fn new(cx: &mut Context) -> Self {
        let (chats, filter, scroll) = Default::default();
        Self {
            ticket: cx.ask(Request::Chats { only_own: false }),
            chats,
            filter,
            selected: 0,
            scroll,
            closed: false,
        }
    }

    fn rows(&self) -> Vec<&Chat> {
        let passes = |chat: &&Chat| {
            self.filter.query.matches(
                &serde_json::json!({"id": chat.id, "title": chat.title}).to_string(),
                &[],
            )
        };
        self.chats.value.iter().flatten().filter(passes).collect()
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
                self.selected = self.scroll.step(self.selected, self.rows().len(), motion)
            }
            Action::Confirm if let Some(chat) = self.rows().get(self.selected) => {
                cx.broadcast(Broadcast::ChatChosen((*chat).clone()));
                self.closed = true;
            }
            Action::Back if !self.filter.is_in_use() => self.closed = true,
            other => drop(self.filter.act(other)),
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, _: &mut Context) {
        self.filter.read_field();
        self.selected = 0;
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) {
        match broadcast {
            Broadcast::OldReply(ticket, _) if *ticket != self.ticket => {}
            Broadcast::OldReply(_, Ok(Reply::Chats(chats, error))) => {
                self.chats = Remote {
                    value: Some(chats.clone()),
                    error: error.clone(),
                }
            }
            Broadcast::OldReply(_, Err(error)) => self.chats.set(Err(error.clone())),
            _ => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let (rows, mut notes) = (self.rows(), chrome::state_lines(&self.chats));
        notes.extend(
            (rows.is_empty() && self.chats.value.is_some()).then(|| Line::muted("No chats")),
        );
        let inner = canvas.dialog(
            area,
            "Chats",
            dialog_width(area, 84),
            (rows.len() + 5).clamp(8, 20),
        );
        let list = self.filter.draw(canvas, inner, state.keymap);
        let list = canvas.paragraph(list, &notes);
        let columns = [
            Column::fitting("", rows.iter().map(|chat| &chat.id), 14),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
            length: rows.len(),
            selected: Some(self.selected),
            focused: true,
            scroll: &self.scroll,
        };
        table.draw(canvas, list, |row| {
            vec![Line::muted(&rows[row].id), Line::plain(&rows[row].title)]
        });
    }
}
