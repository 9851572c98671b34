//! Drawing the inbox and the thread.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use jiff::tz::TimeZone;
use ratatui::layout::Rect;
use serde_json::Value;

use super::HallPane;
use crate::{
    app::{
        chrome,
        component::Component,
        components::list_detail,
        keys::{Action, KeyContext},
        state::State,
    },
    clients::hall::{HallTask, Thread},
    config::AckPolicy,
    json,
    model::{ids::ConnectionId, write::WriteTarget},
    text, time,
    widgets::{
        Canvas, Line, Motion, Role, document, split_bottom,
        table::{Column, Table},
        wrap,
    },
    workflows::hall::{InboxThread, acts},
};

/// The rows of a thread, and the first row of each message among them.
type Laid = (Vec<Line>, Vec<usize>);

/// A thread is anchored at its end, where the news is.
#[derive(Default)]
pub struct ThreadView {
    /// Rows that the operator has paged back from where the view would be.
    back: Cell<isize>,
    height: Cell<usize>,
    /// A long thread is not wrapped again for each key.
    laid: RefCell<Option<(Arc<InboxThread>, u16, Laid)>>,
}

impl ThreadView {
    pub fn page(&self, motion: Motion) {
        self.back.set(
            self.back
                .get()
                .saturating_sub(motion.distance(self.height.get())),
        );
    }
}

impl HallPane {
    pub(super) fn draw_all(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let is_narrow = area.width < crate::app::components::list_detail::SIDE_BY_SIDE_WIDTH;
        // On a small screen the thread and the reply need all of it.
        let [list, thread] = if is_narrow && (self.writing.is_some() || self.chosen.is_some()) {
            [Rect::default(), area]
        } else {
            list_detail::split(area, if is_narrow { 40 } else { 45 })
        };
        let (thread, dock) = split_bottom(
            thread,
            if self.writing.is_some() {
                (usize::from(thread.height) * 2 / 5).max(10)
            } else {
                0
            },
        );
        self.draw_thread(canvas, thread, state);
        self.draw_list(canvas, list, state);
        self.writing
            .iter()
            .for_each(|prompt| prompt.draw(canvas, dock, state));
    }

    fn draw_list(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let account = state.hall.inbox.value.as_ref().map(|inbox| &inbox.account);
        let credits = account
            .and_then(|account| account.credits.as_ref())
            .map(|credits| format!(" · credits: {credits}"))
            .unwrap_or_default();
        let title = format!(
            "{} · {}{credits}",
            if self.shows_done {
                "All threads"
            } else {
                "Inbox"
            },
            account.map_or("", |account| &account.name)
        );
        let inner = canvas.panel(
            area,
            &chrome::title(title, &state.hall.inbox),
            self.chosen.is_none() && self.writing.is_none(),
        );
        let key = |action| state.keymap.key(KeyContext::Hall, action);
        let never = state
            .config
            .hall
            .as_ref()
            .is_some_and(|hall| hall.ack == AckPolicy::Never);
        let mut notes = chrome::state_lines(&state.hall.inbox);
        notes.push(Line::muted(
            "Replies appear as this account's agent, and polling shows it as online.",
        ));
        notes.extend(match (never, state.hall.has_more) {
            (true, _) => Some(Line::new(
                Role::Warning,
                format!(
                    "Nothing is acknowledged from here, so this inbox may be incomplete. {} opens any collaboration.",
                    key(Action::OpenById)
                ),
            )),
            (false, true) => Some(Line::new(
                Role::Warning,
                format!(
                    "More are waiting. {} acknowledges these, which are kept here, and fetches on.",
                    key(Action::FetchOn)
                ),
            )),
            (false, false) => None,
        });
        let (list, notes) = (
            self.filter.draw(canvas, inner, state.keymap),
            wrap(&notes, inner.width),
        );
        let room = if self.rows.is_empty() {
            notes.len()
        } else {
            usize::from(list.height).saturating_sub(3)
        };
        let list = canvas.paragraph(list, &notes[..notes.len().min(room)]);
        let Some(account) = account.map(|account| account.id.as_str()) else {
            return;
        };
        if self.rows.is_empty() {
            canvas.paragraph(
                list,
                &[Line::plain(if self.filter.is_in_use() {
                    "No thread matches".to_owned()
                } else {
                    format!(
                        "Nothing is waiting. {} shows the threads that are done",
                        key(Action::ShowDone)
                    )
                })],
            );
        }
        let columns = [
            Column::fixed("", 1),
            Column::fitting("", self.rows.iter().map(|kept| kept.state(account)), 22),
            Column::fixed("", 3),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
            length: self.rows.len(),
            selected: Some(self.index),
            focused: self.chosen.is_none(),
            scroll: &self.list_scroll,
        };
        table.draw(canvas, list, |row| {
            let kept = &self.rows[row];
            let mark = match () {
                () if state
                    .unsettled_write(
                        ConnectionId::Hall,
                        &WriteTarget::Collaboration(kept.thread.id.clone()),
                    )
                    .is_some() =>
                {
                    "?"
                }
                () if kept.is_done => "✓",
                () if kept.open_events.is_empty() => "",
                () => "•",
            };
            let agent_state = Line::new(
                if kept.is_our_move(account) && !kept.is_done {
                    Role::Warning
                } else {
                    Role::Muted
                },
                kept.state(account),
            );
            vec![
                Line::new(Role::Key, mark),
                agent_state,
                Line::muted(time::age(kept.waiting_since, state.now)),
                Line::plain(kept.gist(account)),
            ]
        });
    }

    fn draw_thread(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let Some((kept, inbox)) = self.selected().zip(state.hall.inbox.value.as_ref()) else {
            canvas.panel(area, &Line::muted("No thread"), false);
            return;
        };
        let (thread, view, account) = (&kept.thread, &self.thread_view, &inbox.account.id);
        let role = thread
            .role(account)
            .map_or("no party".to_owned(), |role| format!("the {}", role.name()));
        let is_stale = self.stale.is_some() || state.hall.inbox.error.is_some();
        let title = Line::new(Role::Title, format!("{} · you are {role}", thread.id))
            .and(Role::Warning, if is_stale { " (as stored)" } else { "" });
        let inner = canvas.panel(
            area,
            &title,
            self.chosen.is_some() && self.writing.is_none(),
        );
        let inner = canvas.paragraph(
            inner,
            &Vec::from_iter(
                self.stale
                    .iter()
                    .filter(|_| state.hall.inbox.error.is_none())
                    .map(Line::error),
            ),
        );
        let mut laid = view.laid.borrow_mut();
        laid.take_if(|(old, width, _)| !Arc::ptr_eq(old, kept) || *width != inner.width);
        let (.., (rows, starts)) = laid.get_or_insert_with(|| {
            (
                kept.clone(),
                inner.width,
                lay_out(kept, account, inner.width, &state.zone),
            )
        });
        let chosen = thread
            .messages
            .iter()
            .position(|message| Some(&message.id) == self.chosen.as_ref())
            .map(|index| starts[index]);
        let height = usize::from(inner.height);
        let last_top = rows.len().saturating_sub(height);
        // While a reply is written, the newest message matters more than the task's card under it.
        let messages_end = starts
            .last()
            .filter(|_| self.writing.is_some())
            .map(|end| end.saturating_sub(height));
        let has_arrivals = self.writing.is_some() && self.messages_before < thread.messages.len();
        let first_arrival = has_arrivals
            .then(|| starts[self.messages_before])
            .min(messages_end);
        let anchor = first_arrival
            .or(chosen.map(|row| row.saturating_sub(height / 3)))
            .or(messages_end)
            .unwrap_or(last_top)
            .min(last_top);
        let top = anchor
            .saturating_add_signed(view.back.get().saturating_neg())
            .min(last_top);
        view.back.set(anchor.cast_signed() - top.cast_signed());
        view.height.set(height);
        for (place, line) in rows.iter().enumerate().skip(top).take(height) {
            canvas.row(inner, place - top, line, Some(place) == chosen);
        }
        canvas.scroll_marks(inner, top > 0, top < last_top);
    }
}

fn lay_out(kept: &InboxThread, account: &str, width: u16, zone: &TimeZone) -> Laid {
    let (mut rows, mut starts) = (Vec::new(), Vec::new());
    for message in &kept.thread.messages {
        starts.push(rows.len());
        let when = message
            .time
            .map(|at| format!("  {}", time::date_and_clock(at, zone)))
            .unwrap_or_default();
        let byline = Line::new(
            if message.is_from_agent {
                Role::Key
            } else {
                Role::Title
            },
            text::safe(&kept.byline(message, account)),
        )
        .and(Role::Muted, when);
        // The indent keeps a message from passing for another's byline.
        rows.extend(wrap(
            &[
                byline,
                Line::plain("  ").hang_here().and(Role::Text, &message.text),
            ],
            width,
        ));
    }
    starts.push(rows.len());
    rows.extend(
        kept.thread
            .task
            .iter()
            .flat_map(|task| wrap(&task_card(task, &kept.thread), width)),
    );
    (rows, starts)
}

fn task_card(task: &HallTask, thread: &Thread) -> Vec<Line> {
    let revision = task
        .revision
        .as_ref()
        .map(|revision| format!(" · revision {revision}"))
        .unwrap_or_default();
    let mut lines = vec![Line::new(Role::Focus, "━━ ").and(
        Role::Title,
        text::safe(&format!("Task: {} · {}{revision}", task.title, task.status)),
    )];
    lines.extend(document::labelled(acts::task_facts(task)));
    lines.extend(brief_change(thread));
    lines
}

pub fn brief_change(thread: &Thread) -> Vec<Line> {
    let Some((earlier, task)) = thread.raw.earlier_brief.as_ref().zip(thread.task.as_ref()) else {
        return Vec::new();
    };
    let changes: Vec<_> = json::fine_changes(earlier, &task.brief)
        .into_iter()
        .map(differing_lines)
        .collect();
    [Line::new(Role::Warning, "! The brief has changed:")]
        .into_iter()
        .chain(document::changes(&changes))
        .collect()
}

/// In a long description, the lines that both versions begin and end with would bury the change.
fn differing_lines(change: json::Change) -> json::Change {
    let (Some(Value::String(old)), Some(Value::String(new))) = (&change.old, &change.new) else {
        return change;
    };
    let (old, new): (Vec<_>, Vec<_>) = (old.split('\n').collect(), new.split('\n').collect());
    let head = old
        .iter()
        .zip(&new)
        .take_while(|(old, new)| old == new)
        .count();
    let tail = old[head..]
        .iter()
        .rev()
        .zip(new[head..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let middle = |lines: &[&str]| Some(lines[head..lines.len() - tail].join("\n").into());
    json::Change {
        old: middle(&old),
        new: middle(&new),
        path: change.path,
    }
}
