//! Tab 6: chats with Eva. The keys are the field's or the transcript's, and nothing from the network moves them.

mod apply;
mod cards;
mod chat_list;
mod composer;
mod conversation;
mod part_rows;
mod preview;
mod spec_cards;
mod transcript_view;
mod view;

use ratatui::layout::Rect;

use self::{
    chat_list::ChatList, conversation::Conversation, preview::Preview, spec_cards::FileWork,
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        dialogs::viewer::Viewer,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId, Task},
        state::State,
        tab::Tab,
    },
    cards::Card,
    clients::chat::{Chat, Effort, Ending},
    error::Result,
    store::chats::CardStatus,
    widgets::{Canvas, Key, Motion, TextField},
    workflows::chat::transcript::Part,
};

pub struct ChatPane {
    /// Those that have been open in this run. A turn goes on in one that is not shown.
    chats: Vec<Conversation>,
    current: usize,
    is_writing: bool,
    is_shown: bool,
    effort: Option<Effort>,
    /// The request for the chat that was last used, made once.
    resuming: Option<RequestId>,
    answering: Option<(RequestId, Card)>,
    /// When a file is being designed.
    preview: Option<Preview>,
    file_work: Option<FileWork>,
}

impl ChatPane {
    pub fn new(state: &State) -> Self {
        Self {
            chats: vec![Conversation::new(None, state)],
            current: 0,
            is_writing: true,
            is_shown: false,
            effort: None,
            resuming: None,
            answering: None,
            preview: state.config.design.as_ref().map(|_| Preview::default()),
            file_work: None,
        }
    }

    fn chat(&self) -> &Conversation {
        &self.chats[self.current]
    }

    fn chat_mut(&mut self) -> &mut Conversation {
        &mut self.chats[self.current]
    }

    fn previewing(&self) -> Option<&Preview> {
        self.preview
            .as_ref()
            .filter(|preview| preview.has_keys && !self.is_writing)
    }

    fn previewing_mut(&mut self) -> Option<&mut Preview> {
        self.preview
            .as_mut()
            .filter(|preview| preview.has_keys && !self.is_writing)
    }

    fn switch_to(&mut self, chat: Option<Chat>, cx: &mut Context) {
        let id = |chat: &Option<Chat>| chat.as_ref().map(|chat| chat.id.clone());
        self.current = self
            .chats
            .iter()
            .position(|open| id(&open.chat) == id(&chat))
            .unwrap_or_else(|| {
                self.chats.push(Conversation::new(chat, &cx.state));
                self.chats.len() - 1
            });
        self.is_writing = true;
        if self.is_shown {
            self.chat_mut().load(cx);
        }
    }

    fn send(&mut self, is_aside: bool, cx: &mut Context) {
        let (effort, chat) = (self.effort, self.chat_mut());
        match chat.obstacle().filter(|_| !is_aside) {
            _ if chat.composer.field.text().trim().is_empty() => cx.info(if is_aside {
                "Type the side question first"
            } else {
                "There is nothing to send yet"
            }),
            Some(why) => cx.info(why),
            None if is_aside => {
                Viewer::open_aside(chat.composer.take(cx), cx);
            }
            None => {
                let text = chat.composer.take(cx);
                chat.send(text, effort, cx);
            }
        }
    }

    fn step(&mut self, motion: Motion) {
        let chat = self.chat_mut();
        let next = match motion {
            Motion::PageUp | Motion::PageDown | Motion::By(_) => {
                return chat.viewport.scroll(motion);
            }
            Motion::Up | Motion::Down if chat.viewport.has_more_of_selection(motion) => {
                return chat.viewport.scroll(motion);
            }
            Motion::Up => chat
                .stops()
                .rfind(|place| chat.selected.is_none_or(|selected| *place < selected)),
            Motion::Down => chat.stops().find(|place| Some(*place) > chat.selected),
            Motion::Top => chat.stops().next(),
            Motion::Bottom => {
                let last = chat.stops().next_back();
                chat.selected = last;
                return chat.viewport.follow();
            }
        };
        match next {
            Some(_) => chat.select(next),
            None => chat.viewport.scroll(motion),
        }
    }

    fn leave_field(&mut self) {
        self.is_writing = false;
        let chat = self.chat_mut();
        let (pending, last) = (chat.pending().next(), chat.stops().next_back());
        match pending {
            Some(_) => chat.select(pending),
            None => chat.selected = last,
        }
    }

    fn is_on_a_fold(&self) -> bool {
        matches!(
            self.chat()
                .selected
                .and_then(|place| self.chat().parts.get(place)),
            Some(Part::Call { .. } | Part::Thinking(_))
        )
    }

    fn take_reply(&mut self, ticket: RequestId, reply: &Result<Reply>, cx: &mut Context) {
        let is_untouched = self.chats.len() == 1
            && self.chat().parts.is_empty()
            && self.chat().composer.field.text().is_empty();
        let chat = self
            .chats
            .iter_mut()
            .find(|chat| chat.loading == Some(ticket) || chat.runs(ticket));
        match (reply, chat) {
            (Ok(Reply::Chats(own, _)), _) if self.resuming == Some(ticket) && is_untouched => {
                self.switch_to(own.first().cloned(), cx)
            }
            (Ok(Reply::ChatHistory(history)), Some(chat)) => {
                chat.take_history(Ok(history));
                self.follow_writes(&cx.state);
            }
            (Err(error), Some(chat)) if chat.runs(ticket) => {
                chat.take_back(error, cx);
                if !self.is_shown || self.chats[self.current].trouble.is_none() {
                    cx.alert(
                        &error
                            .clone()
                            .context("Your message to Eva was not sent, and is kept"),
                    );
                }
            }
            (Err(error), Some(chat)) => chat.take_history(Err(error.clone())),
            _ => {}
        }
    }

    fn update_badge(&self, cx: &mut Context) {
        cx.state.chat.waiting_cards = self.chat().pending().count();
        cx.state.chat.is_answering = self.chats.iter().any(|chat| chat.running.is_some());
    }
}

impl Component for ChatPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.previewing().map_or(
            if self.is_writing {
                &[KeyContext::Message, KeyContext::Field]
            } else {
                &[KeyContext::Chat, KeyContext::List]
            },
            Preview::contexts,
        )
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            _ if let Some(preview) = self.previewing() => preview.offers(action),
            Action::Preview => self.preview.is_some(),
            Action::UndoCard => {
                self.preview.is_some()
                    && self
                        .chat()
                        .verdicts
                        .values()
                        .any(|verdict| *verdict == CardStatus::Applied)
            }
            Action::Open if self.is_on_a_fold() => true,
            Action::ApplyCard | Action::RejectCard | Action::Open => self.offers_on_card(action),
            Action::NextPane => self
                .chat()
                .pending()
                .any(|place| Some(place) != self.chat().selected),
            Action::Copy => self.chat().selected.is_some(),
            Action::Confirm => self.chat().obstacle().is_none(),
            Action::Filter | Action::Back | Action::NextAgent | Action::PreviousAgent => false,
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Interrupt if self.chat().running.is_some() => Some("stop"),
            _ if self.previewing().is_some() => None,
            Action::Open if self.is_on_a_fold() => Some("fold"),
            Action::Copy => Some("copy"),
            _ => None,
        }
    }

    fn stop(&mut self, cx: &mut Context) -> bool {
        let Some(running) = self
            .chat_mut()
            .running
            .as_mut()
            .filter(|running| !running.is_stopping)
        else {
            return false;
        };
        running.is_stopping = true;
        cx.run(Task::StopTurn(running.ticket));
        true
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            _ if let Some(preview) = self.previewing_mut() => preview.act(action, cx),
            Action::Preview => self
                .preview
                .iter_mut()
                .for_each(|preview| preview.has_keys = true),
            Action::UndoCard if self.preview.is_some() => self.undo_in_file(cx),
            Action::Confirm | Action::Aside => self.send(action == Action::Aside, cx),
            Action::Move(motion @ (Motion::Up | Motion::Down)) if self.is_writing => {
                self.chat_mut().composer.recall(motion == Motion::Up, cx)
            }
            Action::Move(motion) => self.step(motion),
            Action::Back if self.is_writing => self.leave_field(),
            Action::Write => self.is_writing = true,
            Action::NewLine => {
                self.chat_mut().composer.field.press(Key::Enter);
                self.on_field_changed(cx);
            }
            Action::Effort => {
                let levels = [Effort::Off, Effort::Low, Effort::Mid, Effort::High];
                self.effort = levels
                    .get(self.effort.map_or(0, |effort| effort as usize + 1))
                    .copied();
            }
            Action::Open
                if let Some(place) = self.chat().selected.filter(|_| self.is_on_a_fold()) =>
            {
                let chat = self.chat_mut();
                let _ = chat.opened.remove(&place) || chat.opened.insert(place);
                chat.viewport.reveal();
            }
            Action::Open if self.selected_card().is_none() => self.is_writing = true,
            Action::ApplyCard | Action::RejectCard | Action::Open => self
                .act_on_card(action, cx)
                .unwrap_or_else(|error| cx.error(&error)),
            Action::NextPane => {
                let chat = self.chat_mut();
                let next = chat
                    .pending()
                    .find(|place| Some(*place) < chat.selected)
                    .or(chat.pending().next());
                chat.select(next);
            }
            Action::Copy => self
                .chat()
                .text_to_copy()
                .into_iter()
                .for_each(|text| cx.copy(text)),
            Action::NewChat => self.switch_to(None, cx),
            Action::Chats => {
                let list = ChatList::new(cx);
                cx.open(list);
            }
            Action::Refresh => self.chat_mut().load(cx),
            _ => {}
        }
        self.update_badge(cx);
    }

    fn field(&mut self) -> Option<&mut TextField> {
        if self.is_writing {
            Some(&mut self.chat_mut().composer.field)
        } else {
            self.previewing_mut()?.filter.field.as_mut()
        }
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        match self.previewing_mut() {
            Some(preview) => {
                preview.filter.read_field();
                preview.rebuild();
            }
            None => self.chat_mut().composer.keep(cx),
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.preview
            .iter_mut()
            .for_each(|preview| preview.receive(broadcast, cx));
        self.follow_file_work(broadcast, cx);
        match broadcast {
            Broadcast::TabShown(tab) => {
                (self.is_shown, self.is_writing) = (*tab == Tab::Eva, true);
                if let Some(preview) = &mut self.preview {
                    preview.has_keys = false;
                    preview.read(None, cx);
                }
                // A turn may have been made from elsewhere. Reading would wipe the word on why a message was not sent.
                if self.is_shown && (!self.chat().is_read || self.chat().trouble.is_none()) {
                    self.chat_mut().load(cx);
                }
            }
            Broadcast::DraftsRestored if self.resuming.is_none() => {
                self.chat_mut().composer.restore(&cx.state);
                self.resuming = Some(cx.ask(Request::Chats { only_own: true }));
            }
            Broadcast::Turn(ticket, updates)
                if let Some(chat) = self.chats.iter_mut().find(|chat| chat.runs(*ticket)) =>
            {
                match chat
                    .take_updates(updates, cx)
                    .filter(|_| !self.is_shown && cx.state.status_line.notice().is_none())
                {
                    Some(Ending::Done) => cx.info("Eva has answered, on tab 6"),
                    Some(_) => cx.info("Eva's turn ended early; tab 6 says why"),
                    None => {}
                }
            }
            Broadcast::OldReply(ticket, reply) => self.take_reply(*ticket, reply, cx),
            Broadcast::ChatChosen(chat) => self.switch_to(Some(chat.clone()), cx),
            Broadcast::AskEva(opening) => self.chat_mut().composer.add(opening, false, cx),
            Broadcast::Picked(ticket, option)
                if let Some((_, card)) = self.answering.take_if(|(own, _)| own == ticket) =>
            {
                self.answer(&card, *option, cx)
            }
            Broadcast::OutboxChanged => self.follow_writes(&cx.state),
            _ => return,
        }
        self.update_badge(cx);
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_tab(canvas, area, state);
    }
}
