//! What a component is handed when it may change something: the state, and the ways to ask for
//! work.

use std::collections::VecDeque;

use super::{
    broadcast::Broadcast,
    component::Component,
    keys::{Action, KeyContext},
    message::{Effect, RequestId, Task},
    pending::{Loading, Pending},
    state::{State, status_line::NoticeLevel},
};
use crate::{
    error::{Error, Result},
    model::ids::AgentId,
    text,
    widgets::{Line, Role},
    workflows::query::Query,
};

/// The state, and everything that has been asked for while one message is handled.
pub struct Context {
    pub state: State,
    effects: Vec<Effect>,
    broadcasts: VecDeque<Broadcast>,
    new_dialogs: Vec<Box<dyn Component>>,
    last_request_id: u64,
}

// Asking for work.
impl Context {
    pub fn new(state: State) -> Self {
        Self {
            state,
            effects: Vec::new(),
            broadcasts: VecDeque::new(),
            new_dialogs: Vec::new(),
            last_request_id: 0,
        }
    }

    pub fn new_request_id(&mut self) -> RequestId {
        self.last_request_id += 1;

        RequestId(self.last_request_id)
    }

    /// Starts a query in the background. The caller keeps the result, and resolves it against each
    /// broadcast.
    pub fn query<Q: Query>(&mut self, query: Q) -> Loading<Q::Output> {
        let id = self.new_request_id();
        self.run(Task::Query(id, Box::new(query)));

        Pending::new(id)
    }

    /// Starts background work that has no reply of its own.
    pub fn run(&mut self, task: Task) {
        self.emit(Effect::Task(task));
    }

    pub fn emit(&mut self, effect: Effect) {
        // A draft is on its way to the disk before any write that was made from it.
        self.emit_unsaved_drafts();

        self.effects.push(effect);
    }

    pub fn open(&mut self, dialog: impl Component + 'static) {
        self.new_dialogs.push(Box::new(dialog));
    }

    pub fn broadcast(&mut self, broadcast: Broadcast) {
        self.broadcasts.push_back(broadcast);
    }

    /// Puts the agent in view, and narrows the events to it.
    pub fn choose_agent(&mut self, agent: AgentId) {
        self.state.follow_agent(agent);
        self.broadcast(Broadcast::AgentChosen(Some(agent)));
    }

    /// Sends text to the terminal's clipboard.
    pub fn copy(&mut self, copied: String) {
        // The terminal does not say whether it took the text, so the notice does not claim that it
        // did.
        let length = text::count(copied.chars().count(), "character");
        let key = self
            .state
            .keymap
            .key(KeyContext::Console, Action::ShowCopiedText);
        self.info(format!(
            "Copy: {length} sent to the terminal. If the clipboard is empty, {key} shows the text"
        ));

        self.state.last_copied = Some(copied.clone());
        self.emit(Effect::Copy(copied));
    }

    fn emit_unsaved_drafts(&mut self) {
        let tasks = self.state.drafts.take_save_tasks();

        self.effects.extend(tasks.into_iter().map(Effect::Task));
    }
}

// The status line.
impl Context {
    pub fn notify(&mut self, line: Line, level: NoticeLevel) {
        self.state
            .status_line
            .show(line, level, self.state.steady_now);
    }

    /// Shows a remark that fades by itself.
    pub fn info(&mut self, text: impl Into<String>) {
        self.notify(Line::plain(text), NoticeLevel::Info);
    }

    /// Asks for a second press of a key.
    pub fn ask_again(&mut self, text: impl Into<String>) {
        self.state
            .status_line
            .ask(text.into(), self.state.steady_now);
    }

    /// Shows why the operator's last key did not work.
    pub fn error(&mut self, error: &Error) {
        self.notify(Line::error(error), NoticeLevel::Response);
    }

    /// Shows a failure that came from the background, and keeps it long enough to be read.
    pub fn alert(&mut self, error: &Error) {
        let mut line = Line::error(error);

        if self.state.status_line.has_alert() {
            let key = self.state.keymap.outbox_key();
            line = line.and(Role::Muted, format!(" ({key} lists the earlier failures)"));
        }

        self.notify(line, NoticeLevel::Alert);
    }

    /// Shows the result of background work. An empty success shows nothing.
    pub fn report(&mut self, result: &Result<String>) {
        match result {
            Ok(text) if text.is_empty() => {}
            Ok(text) => self.notify(Line::new(Role::Good, text), NoticeLevel::Response),
            Err(error) => self.notify(Line::error(error), NoticeLevel::Alert),
        }
    }
}

// For the app, which carries out what was asked for.
impl Context {
    pub(super) fn take_effects(&mut self) -> Vec<Effect> {
        self.emit_unsaved_drafts();

        std::mem::take(&mut self.effects)
    }

    pub(super) fn take_new_dialogs(&mut self) -> Vec<Box<dyn Component>> {
        std::mem::take(&mut self.new_dialogs)
    }

    pub(super) fn next_broadcast(&mut self) -> Option<Broadcast> {
        self.broadcasts.pop_front()
    }
}
