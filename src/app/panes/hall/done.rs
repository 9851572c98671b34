//! The marks on threads, marking one thread or all the marked ones as done, and undoing that.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{HallPane, Opening, why_read_only};
use crate::{
    app::{
        context::Context,
        keys::{Action, KeyContext},
        message::{InboxCommand, SeenThread, Task},
        state::State,
    },
    error::Error,
    text,
    widgets::Motion,
    workflows::hall::InboxThread,
};

/// For how long marking a thread as done can be undone.
const UNDO_TIME: Duration = Duration::from_secs(2);
/// Lets an undo at the last moment reach the store before the acknowledgement is sent.
const UNDO_MARGIN: Duration = Duration::from_millis(300);

/// The marked threads by their ids, each with the open events that it had when it was marked.
#[derive(Clone, Default)]
pub struct Marks(HashMap<String, Vec<String>>);

/// Threads that were marked as done together, and the time until which that can be undone.
pub struct UndoableDone {
    threads: Vec<SeenThread>,
    /// The marks to bring back.
    marks: Marks,
    deadline: Timestamp,
}

impl Marks {
    pub fn has(&self, item: &InboxThread) -> bool {
        self.0.contains_key(&item.thread.id)
    }

    /// Whether the thread is marked, and has had an event since.
    pub fn is_outdated(&self, item: &InboxThread) -> bool {
        let Some(events_when_marked) = self.0.get(&item.thread.id) else {
            return false;
        };

        let mut events = item.open_events.iter();
        events.any(|event| !events_when_marked.contains(event))
    }

    fn add(&mut self, item: &InboxThread) {
        self.0
            .insert(item.thread.id.clone(), item.open_events.clone());
    }

    fn remove(&mut self, id: &str) {
        self.0.remove(id);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

// Marks.
impl HallPane {
    /// The marked threads that are listed. A mark that the filter hides does not count.
    pub(super) fn marked_rows(&self) -> impl Iterator<Item = &InboxThread> {
        let items = self.rows.iter().map(Arc::as_ref);

        items.filter(|item| self.marks.has(item))
    }

    pub(super) fn has_marks(&self) -> bool {
        self.marked_rows().next().is_some()
    }

    /// Marks the selected thread as it is now, or unmarks it, and selects the next.
    pub(super) fn toggle_mark(&mut self, cx: &mut Context) {
        let Some(item) = self.selected().cloned() else {
            return;
        };

        if self.marks.has(&item) && !self.marks.is_outdated(&item) {
            self.marks.remove(&item.thread.id);
        } else {
            self.marks.add(&item);
        }

        self.move_in_list(Motion::Down, cx);
    }

    pub(super) fn toggle_all_marks(&mut self) {
        if self.has_marks() {
            self.marks.clear();
            return;
        }

        for item in &self.rows {
            self.marks.add(item);
        }
    }
}

// Done, and its undo.
impl HallPane {
    pub(super) fn mark_one_done(&mut self, item: &InboxThread, cx: &mut Context) {
        let notice = format!("{} is done", item.thread.id);

        self.mark_done(vec![seen(item)], &notice, cx);
    }

    /// A thread with news that the operator has not seen is skipped, and keeps its mark.
    pub(super) fn mark_all_done(&mut self, cx: &mut Context) {
        if let Some(reason) = why_read_only(&cx.state) {
            cx.error(&Error::failed(reason));
            return;
        }

        let (skipped, ready): (Vec<&InboxThread>, Vec<&InboxThread>) = self
            .marked_rows()
            .filter(|item| !item.is_done)
            .partition(|item| item.has_unread || self.marks.is_outdated(item));

        if ready.is_empty() {
            let reason = "The marked threads are already done, or have new events";
            let hint = "Read a thread that has new events, and mark it again";
            cx.error(&Error::failed(reason).with_hint(hint));
            return;
        }

        let mut notice = format!("{} done", text::count(ready.len(), "thread"));
        if !skipped.is_empty() {
            notice += &format!(", {} with news skipped", skipped.len());
        }

        let threads = ready.into_iter().map(seen).collect();
        self.mark_done(threads, &notice, cx);
    }

    fn mark_done(&mut self, threads: Vec<SeenThread>, notice: &str, cx: &mut Context) {
        let undo_key = cx.state.keymap.key(KeyContext::Hall, Action::UndoDone);
        cx.info(format!(
            "{notice}. Press {undo_key} within two seconds to undo"
        ));
        cx.run(Task::Hall(InboxCommand::Done {
            threads: threads.clone(),
            acknowledge_after: Some(UNDO_TIME + UNDO_MARGIN),
        }));

        let marks = self.marks.clone();
        for thread in &threads {
            self.marks.remove(&thread.id);
        }

        let now = cx.state.steady_now;
        self.undo_stack.retain(|done| now <= done.deadline);
        self.undo_stack.push(UndoableDone {
            threads,
            marks,
            deadline: now + UNDO_TIME,
        });
    }

    pub(super) fn can_undo_done(&self, state: &State) -> bool {
        let newest = self.undo_stack.last();

        newest.is_some_and(|done| state.steady_now <= done.deadline)
    }

    /// Reopens the threads that were last marked as done, and selects the first of them once it is
    /// listed again.
    pub(super) fn undo_done(&mut self, cx: &mut Context) {
        let Some(UndoableDone { threads, marks, .. }) = self.undo_stack.pop() else {
            return;
        };

        self.marks = marks;
        if let Some(first) = threads.first() {
            self.opening = Opening::WaitingForThread(first.id.clone());
        }
        cx.run(Task::Hall(InboxCommand::Done {
            threads,
            acknowledge_after: None,
        }));
    }
}

fn seen(item: &InboxThread) -> SeenThread {
    SeenThread {
        id: item.thread.id.clone(),
        events: item.open_events.clone(),
    }
}

/// Why the thread cannot be marked as done. Returns `None` if it can.
pub fn why_not_done(item: &InboxThread, state: &State) -> Option<String> {
    if item.is_done {
        return Some("This thread is already done".to_owned());
    }
    if item.has_unread {
        let reason = "This thread has new events that have not been read yet. \
            To mark it done anyway, use `eva-console hall ack`";
        return Some(reason.to_owned());
    }

    why_read_only(state)
}
