//! The Hall tab: the hall's inbox, and the selected thread beside it.
//!
//! This file keeps the list and its selection, and routes keys and broadcasts. `thread_actions`
//! starts the writes to a thread, and `done` keeps the marks.

mod comparing;
mod done;
mod eva;
mod file_picker;
mod filtering;
mod forms;
mod in_thread;
mod intent;
mod next_thread;
mod opening;
mod review;
mod row;
mod search;
mod task_lines;
mod thread_actions;
mod thread_rows;
mod thread_view;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::Value;

use self::{
    comparing::SubmissionPicker,
    done::{Marks, UndoableDone},
    file_picker::FilePicker,
    next_thread::MovedSelection,
    opening::Opening,
    thread_actions::THREAD_ACTIONS,
    thread_view::ThreadView,
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::{
            list_detail::{ListDetail, follow_selection},
            search_bar::SearchBar,
        },
        context::Context,
        dialogs::write_prompt::WritePrompt,
        keys::{Action, KeyContext},
        message::{InboxCommand, PendingWrite, Task},
        state::State,
        tab::Tab,
    },
    config::AckPolicy,
    error::{Error, Result},
    outbox,
    widgets::{Canvas, Motion, TextField},
    workflows::{
        WriteResult,
        hall::{InboxThread, files::FileKinds},
    },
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
    moved_selection: MovedSelection,
    marks: Marks,

    search: SearchBar,
    /// The position of the selected thread's newest message that has the filter's words.
    filter_match: Option<usize>,

    thread_view: ThreadView,
    /// The id of the message that the operator has moved to. The thread has the focus exactly
    /// while there is one.
    chosen_message: Option<Value>,
    /// Why the selected thread could not be read again.
    read_error: Option<Error>,

    composer: Option<Composer>,
    file_picker: FilePicker,
    submission_picker: SubmissionPicker,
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
    /// For a reply: the other threads, in the order in which they followed this one. The reply
    /// changes that order.
    next_ids: Option<Vec<String>>,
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
        self.find_filter_match();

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
        } else {
            self.find_filter_match();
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
            Action::Back if self.search.is_in_use() && !self.list.is_typing() => {
                self.search = SearchBar::default();
            }
            Action::NextPane | Action::Back if is_in_thread => self.choose_message(None),
            Action::NextPane | Action::Open => self.enter_thread(),
            Action::Back if !self.list.filter.is_in_use() => self.marks.clear(),
            Action::Filter | Action::Confirm | Action::Back => {
                self.choose_message(None);
                self.list.on_action(action);
                self.rebuild_rows(cx);
            }
            Action::ShowDone => {
                self.shows_done = !self.shows_done;
                self.rebuild_rows(cx);
            }
            Action::Complete => self.complete_filter(cx),
            Action::Find => self.search.start_typing(),
            Action::NextMatch => self.go_to_next_match(cx),
            Action::PreviousMatch => self.go_to_previous_match(cx),
            Action::ToggleRawJson => self.list.shows_raw = !self.list.shows_raw,
            Action::Mark => self.toggle_mark(cx),
            Action::MarkAll => self.toggle_all_marks(),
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

    /// Removes the composer if its prompt has closed, and returns it.
    fn take_closed_composer(&mut self) -> Option<Composer> {
        self.composer
            .take_if(|composer| composer.prompt.is_closed())
    }

    /// The marks are in the list, so inside a thread the key is for that thread alone.
    fn is_for_marks(&self, action: Action) -> bool {
        action == Action::MarkDone && !self.list.is_detail_focused && self.has_marks()
    }
}

impl Component for HallPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if let Some(prompt) = self.prompt() {
            return prompt.key_contexts();
        }

        if self.search.is_typing() || self.list.is_typing() {
            &[KeyContext::Filter, KeyContext::Field]
        } else if self.is_stepping() {
            &[KeyContext::HallSearch, KeyContext::Hall, KeyContext::List]
        } else {
            &[KeyContext::Hall, KeyContext::List]
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        if let Some(prompt) = self.prompt() {
            return prompt.offers(action, state);
        }
        if self.search.is_typing() {
            return action == Action::Confirm;
        }
        if self.is_for_marks(action) {
            return why_read_only(state).is_none();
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
            Action::NextPane
            | Action::Open
            | Action::Copy
            | Action::Mark
            | Action::MarkAll
            | Action::Find
            | Action::ToggleRawJson => self.selected().is_some(),
            _ => true,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        if let Some(composer) = &mut self.composer {
            match action {
                Action::Move(motion) => self.thread_view.scroll(motion),
                _ => composer.prompt.on_action(action, cx),
            }
            self.take_closed_composer();
        } else if self.moved_selection.is_key_too_early(&cx.state) && !is_mouse_or_refresh(action) {
            self.refuse_early_key(cx);
        } else if self.search.is_typing() {
            self.on_action_in_search_field(action, cx);
        } else if self.is_for_marks(action) {
            self.mark_all_done(cx);
        } else if THREAD_ACTIONS.contains(&action) {
            self.on_thread_action(action, cx);
        } else if self.offers(action, &cx.state) {
            self.on_list_action(action, cx);
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        match &mut self.composer {
            Some(composer) => composer.prompt.field(),
            None => self.search.field.as_mut().or(self.list.field()),
        }
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        match &mut self.composer {
            Some(composer) => composer.prompt.on_field_changed(cx),
            None if self.search.is_typing() => self.search.on_field_changed(),
            None => {
                self.list.on_field_changed();
                self.rebuild_rows(cx);
            }
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        if let Some(prompt) = self.prompt() {
            return prompt.hint(action);
        }

        let is_in_thread = self.list.is_detail_focused;
        let is_searching = self.search.is_in_use();
        match action {
            Action::Confirm if self.search.is_typing() => Some("find"),
            Action::Complete => Some("complete"),
            Action::Open if !is_in_thread => Some("read"),
            Action::Back if is_in_thread && !is_searching => Some("inbox"),
            Action::Mark if is_in_thread => Some(""),
            Action::NextPane => Some(""),
            _ if self.is_for_marks(action) => Some("all done"),
            _ => None,
        }
    }

    fn promotes(&self, action: Action) -> bool {
        THREAD_ACTIONS.contains(&action)
            || matches!(action, Action::UndoDone | Action::LoadMore | Action::Open)
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        if let Some(composer) = &mut self.composer {
            composer.prompt.on_broadcast(broadcast, cx);
        }
        // Only a write that is done closes the prompt from here.
        if let Some(composer) = self.take_closed_composer()
            && let Some(next_ids) = composer.next_ids
        {
            self.select_next_waiting(&next_ids, cx);
        }

        self.file_picker.on_broadcast(broadcast, cx);
        self.submission_picker.on_broadcast(broadcast, cx);

        if let Opening::AskingForId(answer) = &mut self.opening
            && let Some(id) = answer.resolve(broadcast)
        {
            self.open_thread(id, cx);
        }

        match broadcast {
            Broadcast::Drawn(frame) => self
                .moved_selection
                .on_frame_drawn(*frame, cx.state.steady_now),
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

/// These actions are harmless on any thread, and the mouse does not count as typing.
fn is_mouse_or_refresh(action: Action) -> bool {
    matches!(action, Action::Move(Motion::By(_)) | Action::Refresh)
}

fn file_kinds(state: &State) -> FileKinds {
    match &state.config.hall {
        Some(hall) => FileKinds::of(&hall.dialect),
        None => FileKinds::TextAndMp4,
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
