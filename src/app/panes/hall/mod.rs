//! Tab 5: the hall's inbox, and the thread beside it.

mod forms;
mod subject;
mod view;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use ratatui::layout::Rect;
use serde_json::Value;

use self::{forms::Asking, subject::ThreadTarget};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::filter_bar::FilterBar,
        context::Context,
        dialogs::{old_question::LineDialog, write_prompt::WritePrompt},
        keys::{Action, KeyContext},
        message::{InboxCommand, RequestId, Task},
        state::{
            State,
            drafts::{ANSWER, TEXT},
        },
        tab::Tab,
    },
    clients::hall::Right,
    config::AckPolicy,
    error::Error,
    outbox,
    widgets::{Canvas, Line, Motion, Scroll, TextField},
    workflows::hall::{InboxThread, acts::HallAction},
};

const UNDO_TIME: SignedDuration = SignedDuration::from_secs(2);
/// Lets an undo at the last moment reach the store before the acknowledgement leaves.
const UNDO_MARGIN: SignedDuration = SignedDuration::from_millis(300);

/// Those that the selected thread may refuse.
const THREAD_ACTIONS: &[Action] = &[
    Action::Reply,
    Action::NewTask,
    Action::Progress,
    Action::Block,
    Action::Submit,
    Action::Review,
    Action::Files,
    Action::Done,
];

#[derive(Default)]
pub struct HallPane {
    rows: Vec<Arc<InboxThread>>,
    index: usize,
    /// The message that the operator has moved to in the thread. The thread has the keys while there is one.
    chosen: Option<Value>,
    /// Why the selected thread could not be read again.
    stale: Option<Error>,
    /// A reply or a note, written under the thread.
    writing: Option<WritePrompt>,
    asking: Option<Asking>,
    /// The question for an id, and then the id that is being read.
    opening: Option<Result<RequestId, String>>,
    /// How many messages the thread had when the writing began.
    messages_before: usize,
    /// What was marked done, each with the time until which it can be taken back.
    undo: Vec<(Timestamp, Arc<InboxThread>)>,
    filter: FilterBar,
    shows_done: bool,
    is_shown: bool,
    has_been_shown: bool,
    list_scroll: Scroll,
    thread_view: view::ThreadView,
}

impl HallPane {
    fn selected(&self) -> Option<&Arc<InboxThread>> {
        self.rows.get(self.index)
    }

    fn rebuild(&mut self, cx: &mut Context) {
        let old = std::mem::take(&mut self.rows);
        let selected = old.get(self.index).map(|kept| &kept.thread.id);
        let is_listed = |kept: &&Arc<InboxThread>| {
            let passes = || {
                self.filter.query.matches(
                    &serde_json::to_string(&kept.thread.raw).unwrap_or_default(),
                    &[],
                )
            };
            // The thread under an open reply stays, whatever happens to it.
            (self.writing.is_some() && Some(&kept.thread.id) == selected)
                || ((self.shows_done || !kept.is_done)
                    && (self.filter.query.is_empty() || passes()))
        };
        self.rows = cx
            .state
            .hall
            .inbox
            .value
            .iter()
            .flat_map(|inbox| &inbox.threads)
            .filter(is_listed)
            .cloned()
            .collect();
        let (before, from) = old.split_at(self.index.min(old.len()));
        let place = |old: &Arc<InboxThread>| {
            self.rows
                .iter()
                .position(|kept| kept.thread.id == old.thread.id)
        };
        self.index = from
            .iter()
            .chain(before.iter().rev())
            .find_map(place)
            .filter(|_| self.has_been_shown)
            .unwrap_or(0);
        if self.selected().map(|kept| &kept.thread.id) != selected {
            self.select(self.index, cx);
        }
    }

    fn select(&mut self, index: usize, cx: &mut Context) {
        (self.index, self.chosen, self.stale, self.thread_view) =
            (index, None, None, view::ThreadView::default());
        self.read_selected(cx);
    }

    fn select_id(&mut self, id: &str, cx: &mut Context) {
        if let Some(index) = self.rows.iter().position(|kept| kept.thread.id == id) {
            self.select(index, cx);
        }
    }

    fn read_selected(&self, cx: &mut Context) {
        if let Some(kept) = self
            .selected()
            .filter(|_| self.is_shown && !is_refused(&cx.state))
        {
            cx.run(Task::Hall(InboxCommand::Read(kept.thread.id.clone())));
        }
    }

    fn aim(&self, state: &State) -> Option<ThreadTarget> {
        Some(ThreadTarget {
            account: state.hall.inbox.value.as_ref()?.account.clone(),
            kept: self.selected()?.clone(),
        })
    }

    /// Why the action cannot be started on the selected thread.
    fn refusal(&self, action: Action, state: &State) -> Option<String> {
        let Some(ThreadTarget { account, kept }) = self.aim(state) else {
            return Some("No thread is selected".to_owned());
        };
        let right = match action {
            Action::Reply => Right::Reply,
            Action::NewTask => Right::CreateTask,
            Action::Review => Right::Review,
            Action::Files => {
                return forms::files(&kept.thread)
                    .is_empty()
                    .then(|| "This thread has no files".to_owned());
            }
            Action::Done if kept.is_done => return Some("It is done already".to_owned()),
            Action::Done if kept.has_unread => {
                return Some(
                    "It has news that has not been read yet. `eva-console hall ack` takes it unread".to_owned(),
                );
            }
            Action::Done => return read_only(state),
            _ => Right::Work,
        };
        read_only(state).or_else(|| kept.thread.forbids(right, &account.id))
    }

    fn start(&mut self, action: Action, aim: ThreadTarget, cx: &mut Context) {
        self.messages_before = aim.kept.thread.messages.len();
        let note = |act, state: &State| {
            let mut prompt = aim.prompt(act, state);
            prompt.docked = true;
            Some(prompt)
        };
        match action {
            Action::Reply => {
                // A draft goes on answering the message that it was begun for, unless another is chosen.
                let key = aim.draft_key("reply", &cx.state);
                let stored = serde_json::from_str(cx.state.drafts.get(&key, ANSWER))
                    .ok()
                    .filter(|_| !cx.state.drafts.get(&key, TEXT).is_empty());
                let answered: Option<Value> = self.chosen.clone().or(stored);
                cx.state.drafts.set(
                    &key,
                    ANSWER,
                    answered.as_ref().map(Value::to_string).unwrap_or_default(),
                );
                self.writing = note(HallAction::Reply(answered), &cx.state);
            }
            Action::Progress => self.writing = note(HallAction::Progress, &cx.state),
            Action::Block => self.writing = note(HallAction::Block, &cx.state),
            Action::NewTask => forms::new_task(aim, cx),
            Action::Submit => forms::submit(aim, cx),
            Action::Review => forms::review(aim, cx),
            Action::Files => self.asking = Some(Asking::file(&aim, cx)),
            _ => {
                let (id, events) = (aim.kept.thread.id.clone(), aim.kept.open_events.clone());
                let key = cx.state.keymap.key(KeyContext::Hall, Action::UndoDone);
                cx.info(format!("{id} is done. {key} undoes that for two seconds"));
                cx.run(Task::Hall(InboxCommand::Done {
                    id,
                    events,
                    acknowledge_at: Some(cx.state.now + UNDO_TIME + UNDO_MARGIN),
                }));
                self.undo.retain(|(until, _)| cx.state.now <= *until);
                self.undo.push((cx.state.now + UNDO_TIME, aim.kept));
            }
        }
    }

    fn move_in_thread(&mut self, motion: Motion) {
        let Some(messages) = self.selected().map(|kept| &kept.thread.messages) else {
            return;
        };
        if matches!(motion, Motion::PageUp | Motion::PageDown | Motion::By(_)) {
            return self.thread_view.page(motion);
        }
        let index = messages
            .iter()
            .position(|message| Some(&message.id) == self.chosen.as_ref())
            .unwrap_or(0);
        let index = index
            .saturating_add_signed(motion.distance(1))
            .min(messages.len().saturating_sub(1));
        (self.chosen, self.thread_view) = (
            messages.get(index).map(|message| message.id.clone()),
            view::ThreadView::default(),
        );
    }
}

fn is_refused(state: &State) -> bool {
    state
        .hall
        .inbox
        .error
        .as_ref()
        .is_some_and(Error::needs_token)
}

fn read_only(state: &State) -> Option<String> {
    outbox::writable(state.config.hall.as_ref()?)
        .err()
        .map(|error| error.message)
}

impl Component for HallPane {
    fn key_contexts(&self) -> &'static [KeyContext] {
        match &self.writing {
            Some(prompt) => prompt.key_contexts(),
            None if self.filter.field.is_some() => &[KeyContext::Filter, KeyContext::Field],
            None => &[KeyContext::Hall, KeyContext::List],
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            _ if let Some(prompt) = &self.writing => prompt.offers(action, state),
            _ if THREAD_ACTIONS.contains(&action) => self.refusal(action, state).is_none(),
            Action::UndoDone => self
                .undo
                .last()
                .is_some_and(|(until, _)| state.now <= *until),
            Action::FetchOn => {
                state.hall.has_more
                    && read_only(state).is_none()
                    && state
                        .config
                        .hall
                        .as_ref()
                        .is_some_and(|hall| hall.ack != AckPolicy::Never)
            }
            Action::NextAgent | Action::PreviousAgent => false,
            Action::NextPane | Action::Open | Action::Copy => self.selected().is_some(),
            _ => true,
        }
    }

    fn shows_write_result(
        &self,
        write: &crate::app::message::PendingWrite,
        result: &crate::workflows::WriteResult,
        state: &State,
    ) -> bool {
        self.writing
            .as_ref()
            .is_some_and(|prompt| prompt.shows_write_result(write, result, state))
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        self.writing.as_ref()?.hint(action)
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) if self.writing.is_some() => self.thread_view.page(motion),
            _ if let Some(prompt) = &mut self.writing => prompt.on_action(action, cx),
            _ if THREAD_ACTIONS.contains(&action) => {
                match (self.refusal(action, &cx.state), self.aim(&cx.state)) {
                    (None, Some(aim)) => self.start(action, aim, cx),
                    (why, _) => cx.error(&Error::failed(why.unwrap_or_default())),
                }
            }
            _ if !self.offers(action, &cx.state) => {}
            Action::UndoDone if let Some((_, kept)) = self.undo.pop() => {
                self.opening = Some(Err(kept.thread.id.clone()));
                cx.run(Task::Hall(InboxCommand::Done {
                    id: kept.thread.id.clone(),
                    events: kept.open_events.clone(),
                    acknowledge_at: None,
                }));
            }
            Action::Move(motion) if self.chosen.is_some() => self.move_in_thread(motion),
            Action::Move(motion) => self.select(
                self.list_scroll.step(self.index, self.rows.len(), motion),
                cx,
            ),
            Action::NextPane | Action::Back if self.chosen.is_some() => self.chosen = None,
            Action::NextPane | Action::Open => self.move_in_thread(Motion::Bottom),
            Action::Filter | Action::Confirm | Action::Back => {
                self.chosen = None;
                self.filter.act(action);
                self.rebuild(cx);
            }
            Action::ShowDone => {
                self.shows_done = !self.shows_done;
                self.rebuild(cx);
            }
            Action::FetchOn => cx.run(Task::Hall(InboxCommand::FetchOn)),
            Action::OpenById => {
                self.opening = Some(Ok(LineDialog::new(
                    "Open a collaboration",
                    Line::muted("Its id"),
                    "",
                )
                .open(cx)))
            }
            Action::Copy if let Some(kept) = self.selected() => {
                let message = kept
                    .thread
                    .messages
                    .iter()
                    .find(|message| Some(&message.id) == self.chosen.as_ref());
                cx.copy(
                    message
                        .map_or(&kept.thread.id, |message| &message.text)
                        .clone(),
                );
            }
            _ => {}
        }
        self.writing.take_if(|prompt| prompt.is_closed());
    }

    fn field(&mut self) -> Option<&mut TextField> {
        match &mut self.writing {
            Some(prompt) => prompt.field(),
            None => self.filter.field.as_mut(),
        }
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        match &mut self.writing {
            Some(prompt) => prompt.on_field_changed(cx),
            None => {
                self.filter.read_field();
                self.rebuild(cx);
            }
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.writing
            .iter_mut()
            .for_each(|prompt| prompt.on_broadcast(broadcast, cx));
        self.writing.take_if(|prompt| prompt.is_closed());
        self.asking = self
            .asking
            .take()
            .and_then(|asking| asking.receive(broadcast, cx));
        match broadcast {
            Broadcast::InboxChanged => self.rebuild(cx),
            Broadcast::HallPolled => self.read_selected(cx),
            Broadcast::TabShown(tab) if self.is_shown != (*tab == Tab::Hall) => {
                (self.is_shown, self.has_been_shown) = (!self.is_shown, true);
                cx.run(Task::Hall(InboxCommand::InUse(self.is_shown)));
                self.read_selected(cx);
            }
            Broadcast::Answered(ticket, id) if self.opening == Some(Ok(*ticket)) => {
                (self.opening, self.shows_done, self.filter) =
                    (Some(Err(id.clone())), true, FilterBar::default());
                cx.run(Task::Hall(InboxCommand::Read(id.clone())));
            }
            Broadcast::ThreadRead(id, Err(error))
                if self
                    .opening
                    .take_if(|own| *own == Err(id.clone()))
                    .is_some() =>
            {
                cx.error(error)
            }
            Broadcast::ThreadRead(id, read)
                if self.selected().is_some_and(|kept| kept.thread.id == *id) =>
            {
                self.stale = read.clone().err()
            }
            Broadcast::ThreadRead(..) => self.rebuild(cx),
            _ => {}
        }
        // Nothing from the network moves the selection under a reply that is being written.
        let is_listed = |own: &mut Result<RequestId, String>| {
            own.as_ref()
                .is_err_and(|id| self.rows.iter().any(|kept| kept.thread.id == *id))
        };
        if let Some(Err(id)) = self
            .opening
            .take_if(is_listed)
            .filter(|_| self.writing.is_none())
        {
            self.select_id(&id, cx);
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_all(canvas, area, state);
    }
}
