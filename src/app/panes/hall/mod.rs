//! The Hall tab: the hall's inbox, and the selected thread beside it.
//!
//! This file keeps the list and its selection, and routes keys and broadcasts. `thread_actions`
//! starts the writes to a thread.

mod eva;
mod file_picker;
mod forms;
mod intent;
mod review;
mod task_lines;
mod thread_actions;
mod thread_rows;
mod thread_view;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::Value;

use self::{
    file_picker::FilePicker,
    thread_actions::{THREAD_ACTIONS, UndoableDone},
    thread_view::ThreadView,
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::list_detail::{ListDetail, follow_selection},
        context::Context,
        dialogs::{line_dialog::LineDialog, write_prompt::WritePrompt},
        keys::{Action, KeyContext},
        message::{InboxCommand, PendingWrite, Task},
        pending::Pending,
        state::State,
        tab::Tab,
    },
    config::AckPolicy,
    error::{Error, Result},
    outbox,
    widgets::{Canvas, Line, Motion, TextField},
    workflows::{WriteResult, hall::InboxThread},
};

/// The pane of the Hall tab.
#[derive(Default)]
pub struct HallPane {
    list: ListDetail,
    /// The threads that are listed.
    rows: Vec<Arc<InboxThread>>,
    selected_row: usize,
    shows_done: bool,
    opening: Opening,

    thread_view: ThreadView,
    /// The id of the message that the operator has moved to. The thread has the focus exactly
    /// while there is one.
    chosen_message: Option<Value>,
    /// Why the selected thread could not be read again.
    read_error: Option<Error>,

    composer: Option<Composer>,
    file_picker: FilePicker,
    /// The threads that were just marked as done, newest last.
    undo_stack: Vec<UndoableDone>,

    is_shown: bool,
    has_been_shown: bool,
}

/// A reply or a note that is being written under the selected thread.
struct Composer {
    prompt: WritePrompt,
    /// How many messages the thread had when the operator began to write.
    messages_at_start: usize,
}

/// The steps of going to a thread that may not be in the list yet.
#[derive(Default)]
enum Opening {
    #[default]
    Idle,
    /// A dialog asks the operator for the thread's id.
    AskingForId(Pending<String>),
    /// The thread with this id is selected as soon as it is listed.
    WaitingForThread(String),
}

// The list and its selection.
impl HallPane {
    fn selected(&self) -> Option<&Arc<InboxThread>> {
        self.rows.get(self.selected_row)
    }

    fn selected_id(&self) -> Option<&str> {
        self.selected().map(|item| item.thread.id.as_str())
    }

    fn row_of(&self, thread_id: &str) -> Option<usize> {
        self.rows.iter().position(|row| row.thread.id == thread_id)
    }

    fn select(&mut self, row: usize, cx: &mut Context) {
        self.selected_row = row;
        self.read_error = None;
        self.thread_view.return_to_anchor();
        self.choose_message(None);

        self.read_selected(cx);
    }

    /// Asks for the selected thread to be read from the hall again.
    fn read_selected(&self, cx: &mut Context) {
        if self.is_shown
            && !is_token_refused(&cx.state)
            && let Some(id) = self.selected_id()
        {
            cx.run(Task::Hall(InboxCommand::Read(id.to_owned())));
        }
    }

    /// Lists the inbox's threads again, and keeps the selection on its thread if it can.
    fn rebuild_rows(&mut self, cx: &mut Context) {
        let new_rows = self.threads_to_list(&cx.state);
        let old_rows = std::mem::replace(&mut self.rows, new_rows);
        let old_id = old_rows.get(self.selected_row).map(|row| &*row.thread.id);

        // Until the operator has seen the tab, the selection stays on the most urgent thread.
        self.selected_row = if self.has_been_shown {
            let new_row = |old: &Arc<InboxThread>| self.row_of(&old.thread.id);
            follow_selection(&old_rows, self.selected_row, new_row).unwrap_or(0)
        } else {
            0
        };

        if self.selected_id() != old_id {
            self.select(self.selected_row, cx);
        }
    }

    fn threads_to_list(&self, state: &State) -> Vec<Arc<InboxThread>> {
        let Some(inbox) = &state.hall.inbox.value else {
            return Vec::new();
        };

        let listed = inbox.threads.iter().filter(|item| self.should_list(item));
        listed.cloned().collect()
    }

    fn should_list(&self, item: &InboxThread) -> bool {
        // The thread under an open reply stays listed, whatever happens to it.
        if self.composer.is_some() && self.selected_id() == Some(&item.thread.id) {
            return true;
        }
        if item.is_done && !self.shows_done {
            return false;
        }

        let query = &self.list.filter.query;
        if query.is_empty() {
            return true;
        }

        let json = serde_json::to_string(&item.thread.raw).unwrap_or_default();
        query.matches(&json, &[])
    }
}

// Moving inside the selected thread.
impl HallPane {
    /// Moves the focus to a message of the thread, or with `None` back to the list.
    fn choose_message(&mut self, id: Option<Value>) {
        self.list.is_detail_focused = id.is_some();
        self.chosen_message = id;
    }

    /// The position of the chosen message among the selected thread's messages.
    fn chosen_position(&self) -> Option<usize> {
        let chosen_id = self.chosen_message.as_ref()?;
        let messages = &self.selected()?.thread.messages;

        messages.iter().position(|message| message.id == *chosen_id)
    }

    fn move_in_thread(&mut self, motion: Motion) {
        let Some(item) = self.selected() else {
            return;
        };
        if matches!(motion, Motion::PageUp | Motion::PageDown | Motion::By(_)) {
            self.thread_view.scroll(motion);
            return;
        }

        let messages = &item.thread.messages;
        let old_position = self.chosen_position().unwrap_or(0);
        let new_position = old_position
            .saturating_add_signed(motion.distance(1))
            .min(messages.len().saturating_sub(1));
        let id = messages.get(new_position).map(|message| message.id.clone());

        self.choose_message(id);
        self.thread_view.return_to_anchor();
    }

    /// Copies the chosen message's text, or else the selected thread's id.
    fn copy(&self, cx: &mut Context) {
        let Some(item) = self.selected() else {
            return;
        };

        let text = match self.chosen_position() {
            Some(position) => &item.thread.messages[position].text,
            None => &item.thread.id,
        };
        cx.copy(text.clone());
    }
}

// Opening a thread by its id.
impl HallPane {
    fn ask_for_thread_id(&mut self, cx: &mut Context) {
        let dialog = LineDialog::new("Open a collaboration", Line::muted("Type its id"), "");

        self.opening = Opening::AskingForId(dialog.open(cx));
    }

    fn open_thread(&mut self, id: String, cx: &mut Context) {
        // The thread must be listed even if it is done, or does not match the filter.
        self.shows_done = true;
        self.list.filter.clear();

        cx.run(Task::Hall(InboxCommand::Read(id.clone())));
        self.opening = Opening::WaitingForThread(id);
    }

    /// Selects the thread that is being opened, if it is listed by now.
    fn finish_opening(&mut self, cx: &mut Context) {
        let Opening::WaitingForThread(id) = &self.opening else {
            return;
        };
        let Some(row) = self.row_of(id) else {
            return;
        };

        self.opening = Opening::Idle;

        // Nothing from the network moves the selection under a reply that is being written.
        if self.composer.is_none() {
            self.select(row, cx);
        }
    }
}

// Keys and broadcasts.
impl HallPane {
    fn move_in_list(&mut self, motion: Motion, cx: &mut Context) {
        let has_recalled_filter = self.list.filter.recall(motion);

        if has_recalled_filter {
            self.rebuild_rows(cx);
        } else {
            let row = self.list.step(self.selected_row, self.rows.len(), motion);
            self.select(row, cx);
        }
    }

    /// Handles an action that is offered and is not one of the [`THREAD_ACTIONS`].
    fn on_list_action(&mut self, action: Action, cx: &mut Context) {
        let is_in_thread = self.list.is_detail_focused;

        match action {
            Action::Move(motion) if is_in_thread => self.move_in_thread(motion),
            Action::Move(motion) => self.move_in_list(motion, cx),
            Action::NextPane | Action::Back if is_in_thread => self.choose_message(None),
            Action::NextPane | Action::Open => self.move_in_thread(Motion::Bottom),
            Action::Filter | Action::Confirm | Action::Back => {
                self.choose_message(None);
                self.list.on_action(action);
                self.rebuild_rows(cx);
            }
            Action::ShowDone => {
                self.shows_done = !self.shows_done;
                self.rebuild_rows(cx);
            }
            Action::UndoDone => self.undo_done(cx),
            Action::LoadMore => cx.run(Task::Hall(InboxCommand::FetchMore)),
            Action::AskEva => self.ask_eva(cx),
            Action::OpenById => self.ask_for_thread_id(cx),
            Action::Copy => self.copy(cx),
            _ => {}
        }
    }

    fn on_tab_shown(&mut self, tab: Tab, cx: &mut Context) {
        let is_shown = tab == Tab::Hall;
        if is_shown == self.is_shown {
            return;
        }

        self.is_shown = is_shown;
        self.has_been_shown = true;
        cx.run(Task::Hall(InboxCommand::TabShown(is_shown)));
        self.read_selected(cx);
    }

    fn on_thread_read(&mut self, id: &str, result: &Result<()>, cx: &mut Context) {
        let is_being_opened =
            matches!(&self.opening, Opening::WaitingForThread(wanted_id) if wanted_id == id);

        if is_being_opened && let Err(error) = result {
            self.opening = Opening::Idle;
            cx.error(error);
        } else if self.selected_id() == Some(id) {
            self.read_error = result.clone().err();
        } else {
            self.rebuild_rows(cx);
        }
    }

    fn prompt(&self) -> Option<&WritePrompt> {
        self.composer.as_ref().map(|composer| &composer.prompt)
    }

    fn remove_closed_composer(&mut self) {
        if self.prompt().is_some_and(WritePrompt::is_closed) {
            self.composer = None;
        }
    }
}

impl Component for HallPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match self.prompt() {
            Some(prompt) => prompt.key_contexts(),
            None => self
                .list
                .key_contexts(&[KeyContext::Hall, KeyContext::List]),
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        if let Some(prompt) = self.prompt() {
            return prompt.offers(action, state);
        }
        if THREAD_ACTIONS.contains(&action) {
            return self.target_for(action, state).is_ok();
        }

        match action {
            Action::UndoDone => self.can_undo_done(state),
            Action::LoadMore => {
                state.hall.has_more && why_read_only(state).is_none() && !never_acknowledges(state)
            }
            Action::AskEva => state.config.eva.is_some() && self.selected().is_some(),
            Action::NextAgent | Action::PreviousAgent => false,
            Action::NextPane | Action::Open | Action::Copy => self.selected().is_some(),
            _ => true,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        if let Some(composer) = &mut self.composer {
            match action {
                Action::Move(motion) => self.thread_view.scroll(motion),
                _ => composer.prompt.on_action(action, cx),
            }
            self.remove_closed_composer();
        } else if THREAD_ACTIONS.contains(&action) {
            self.on_thread_action(action, cx);
        } else if self.offers(action, &cx.state) {
            self.on_list_action(action, cx);
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        match &mut self.composer {
            Some(composer) => composer.prompt.field(),
            None => self.list.field(),
        }
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        match &mut self.composer {
            Some(composer) => composer.prompt.on_field_changed(cx),
            None => {
                self.list.on_field_changed();
                self.rebuild_rows(cx);
            }
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        self.prompt()?.hint(action)
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(composer) = &mut self.composer {
            composer.prompt.on_broadcast(broadcast, cx);
        }
        self.remove_closed_composer();
        self.file_picker.on_broadcast(broadcast, cx);

        if let Opening::AskingForId(answer) = &mut self.opening
            && let Some(id) = answer.resolve(broadcast)
        {
            self.open_thread(id, cx);
        }

        match broadcast {
            Broadcast::InboxChanged => self.rebuild_rows(cx),
            Broadcast::ShowThread(id) => self.open_thread(id.clone(), cx),
            Broadcast::ReplyDrafted(id) => self.open_drafted_reply(id, cx),
            Broadcast::HallPolled => self.read_selected(cx),
            Broadcast::TabShown(tab) => self.on_tab_shown(*tab, cx),
            Broadcast::ThreadRead(id, result) => self.on_thread_read(id, result, cx),
            _ => {}
        }

        self.finish_opening(cx);
    }

    fn shows_write_result(
        &self,
        write: &PendingWrite,
        result: &WriteResult,
        state: &State,
    ) -> bool {
        self.prompt()
            .is_some_and(|prompt| prompt.shows_write_result(write, result, state))
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_panels(canvas, area, state);
    }
}

fn is_token_refused(state: &State) -> bool {
    let last_error = state.hall.inbox.error.as_ref();

    last_error.is_some_and(Error::needs_token)
}

/// The message to show if the config forbids writing to the hall.
fn why_read_only(state: &State) -> Option<String> {
    let connection = state.config.hall.as_ref()?;
    let error = outbox::require_writable(connection).err()?;

    Some(error.message)
}

fn never_acknowledges(state: &State) -> bool {
    let connection = state.config.hall.as_ref();

    connection.is_some_and(|hall| hall.ack == AckPolicy::Never)
}
