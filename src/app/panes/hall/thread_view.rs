//! Draws a thread's messages and its task, and keeps the scroll position.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use super::task_lines::task_card;
use crate::{
    clients::hall::HallMessage,
    text, time,
    widgets::{Canvas, Line, Motion, Role, wrap},
    workflows::hall::InboxThread,
};

/// The scroll position in a thread.
///
/// The view rests at an anchor, which is normally the thread's end, where the newest messages are.
/// Scrolling is measured from that anchor.
#[derive(Default)]
pub struct ThreadView {
    /// How far the operator has scrolled up from the anchor. Negative if they have scrolled down.
    rows_above_anchor: Cell<isize>,
    /// How many rows the last frame had room for.
    height: Cell<usize>,
    /// Kept so that a long thread is not wrapped again for each key.
    wrapped: RefCell<Option<WrappedThread>>,
}

/// A thread to draw, and what the operator is doing in it.
pub struct ThreadScene<'a> {
    pub item: &'a Arc<InboxThread>,
    pub account_id: &'a str,
    pub zone: &'a TimeZone,
    /// The position of the message that the operator has moved to.
    pub chosen_message: Option<usize>,
    /// While a reply or a note is being written: how many messages there were when it was begun.
    pub messages_before_writing: Option<usize>,
}

/// A thread as rows of one width.
struct WrappedThread {
    item: Arc<InboxThread>,
    width: u16,
    rows: Vec<Line>,
    /// The first row of each message.
    message_starts: Vec<usize>,
    /// The row after the last message. The task begins here.
    messages_end: usize,
}

impl ThreadView {
    pub fn scroll(&self, motion: Motion) {
        let rows_down = motion.distance(self.height.get());
        let rows_above = self.rows_above_anchor.get().saturating_sub(rows_down);

        self.rows_above_anchor.set(rows_above);
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, scene: &ThreadScene) {
        let mut cache = self.wrapped.borrow_mut();
        let wrapped = match &mut *cache {
            Some(cached) if cached.is_for(scene.item, area.width) => cached,
            outdated => outdated.insert(WrappedThread::new(scene, area.width)),
        };

        let height = usize::from(area.height);
        let max_top = wrapped.rows.len().saturating_sub(height);
        let anchor = wrapped.anchor(scene, height).min(max_top);
        let rows_below_anchor = self.rows_above_anchor.get().saturating_neg();
        let top = anchor.saturating_add_signed(rows_below_anchor).min(max_top);

        // Scrolling past either end is forgotten, so that the first key back has an effect.
        let rows_above_anchor = anchor.cast_signed() - top.cast_signed();
        self.rows_above_anchor.set(rows_above_anchor);
        self.height.set(height);

        let chosen_row = wrapped.chosen_row(scene);
        for (row, line) in wrapped.rows.iter().enumerate().skip(top).take(height) {
            let is_chosen = Some(row) == chosen_row;
            canvas.row(area, row - top, line, is_chosen);
        }

        let has_more_above = top > 0;
        let has_more_below = top < max_top;
        canvas.scroll_marks(area, has_more_above, has_more_below);
    }
}

impl WrappedThread {
    fn new(scene: &ThreadScene, width: u16) -> Self {
        let thread = &scene.item.thread;
        let mut rows = Vec::new();
        let mut message_starts = Vec::new();

        for message in &thread.messages {
            message_starts.push(rows.len());
            rows.extend(wrap(&message_lines(message, scene), width));
        }
        let messages_end = rows.len();

        if let Some(task) = &thread.task {
            rows.extend(wrap(&task_card(task, thread), width));
        }

        Self {
            item: scene.item.clone(),
            width,
            rows,
            message_starts,
            messages_end,
        }
    }

    fn is_for(&self, item: &Arc<InboxThread>, width: u16) -> bool {
        Arc::ptr_eq(&self.item, item) && self.width == width
    }

    fn chosen_row(&self, scene: &ThreadScene) -> Option<usize> {
        self.message_starts.get(scene.chosen_message?).copied()
    }

    /// The row that should be at the top of a view of this height, before any scrolling.
    fn anchor(&self, scene: &ThreadScene, height: usize) -> usize {
        let top_for_last_message = self.messages_end.saturating_sub(height);

        // Messages that arrive while the operator is writing must be seen, from the first one on.
        if let Some(first_new_message) = scene.messages_before_writing
            && let Some(&first_new_row) = self.message_starts.get(first_new_message)
        {
            return first_new_row.min(top_for_last_message);
        }

        if let Some(row) = self.chosen_row(scene) {
            // The chosen message stands a third of the way down.
            row.saturating_sub(height / 3)
        } else if scene.messages_before_writing.is_some() {
            // For writing, the newest message matters more than the task below it.
            top_for_last_message
        } else {
            self.rows.len().saturating_sub(height)
        }
    }
}

/// A message's byline, and its text.
fn message_lines(message: &HallMessage, scene: &ThreadScene) -> [Line; 2] {
    let style = if message.is_from_agent {
        Role::Key
    } else {
        Role::Title
    };
    let author = scene.item.byline(message, scene.account_id);
    let sent_at = match message.time {
        Some(time) => format!("  {}", time::date_and_clock(time, scene.zone)),
        None => String::new(),
    };
    let byline = Line::new(style, text::safe(&author)).and(Role::Muted, sent_at);

    // The text is indented, so that it cannot imitate the byline of another message.
    let body = Line::plain("  ")
        .with_hanging_indent()
        .and(Role::Text, &message.text);

    [byline, body]
}
