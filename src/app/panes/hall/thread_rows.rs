//! A thread's messages and its task as rows. Each is wrapped only when one of its rows is needed.

use std::{cell::OnceCell, sync::Arc};

use jiff::tz::TimeZone;

use super::task_lines::task_card;
use crate::{
    clients::hall::HallMessage,
    text, time,
    widgets::{Line, Role, markdown, wrap},
    workflows::{filter::FilterQuery, hall::InboxThread},
};

/// Each row of a message's text starts with this, so that it cannot imitate another's byline.
const TEXT_INDENT: &str = "  ";

/// A thread to draw, and what the operator is doing in it.
pub struct ThreadScene<'a> {
    pub item: &'a Arc<InboxThread>,
    pub account_id: &'a str,
    pub zone: &'a TimeZone,
    /// The position of the message that the operator has moved to.
    pub chosen_message: Option<usize>,
    /// The position of the message that the filter has found.
    pub found_message: Option<usize>,
    /// The words to highlight.
    pub sought: &'a FilterQuery,
    /// The messages are shown as they were written, and not rendered.
    pub is_raw: bool,
    /// While a reply or a note is being written: how many messages there were when it was begun.
    pub messages_before_writing: Option<usize>,
}

/// The position of a row. Places compare from top to bottom.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    block: usize,
    row: usize,
}

impl Place {
    /// The first row of the message at this position. The task follows the last message.
    pub fn start_of(block: usize) -> Self {
        Self { block, row: 0 }
    }
}

/// A thread as rows of one width.
pub struct ThreadRows {
    item: Arc<InboxThread>,
    account_id: String,
    zone: TimeZone,
    width: u16,
    is_raw: bool,
    /// The rows of each message, and last those of the task.
    blocks: Vec<OnceCell<Vec<Line>>>,
}

impl ThreadRows {
    pub fn new(scene: &ThreadScene, width: u16) -> Self {
        let block_count = scene.item.thread.messages.len() + 1;

        Self {
            item: scene.item.clone(),
            account_id: scene.account_id.to_owned(),
            zone: scene.zone.clone(),
            width,
            is_raw: scene.is_raw,
            blocks: vec![OnceCell::new(); block_count],
        }
    }

    pub fn is_for(&self, scene: &ThreadScene, width: u16) -> bool {
        Arc::ptr_eq(&self.item, scene.item) && self.width == width && self.is_raw == scene.is_raw
    }

    /// The place after the last row.
    pub fn end(&self) -> Place {
        Place::start_of(self.blocks.len())
    }

    /// The row at a place that [`Self::downwards`] or [`Self::upwards`] gave.
    pub fn line(&self, place: Place) -> &Line {
        &self.block(place.block)[place.row]
    }

    /// The rows from `start` on.
    pub fn downwards(&self, start: Place) -> impl Iterator<Item = Place> {
        (start.block..self.blocks.len())
            .flat_map(|block| self.places_in(block))
            .skip(start.row)
    }

    /// The rows above `start`, nearest first.
    pub fn upwards(&self, start: Place) -> impl Iterator<Item = Place> {
        let block = start.block;
        let in_same_block = (0..start.row).map(move |row| Place { block, row });
        let in_earlier_blocks = (0..block).flat_map(|block| self.places_in(block));

        in_earlier_blocks.chain(in_same_block).rev()
    }

    /// The row that is `distance` above `start`, or else the first row.
    pub fn above(&self, start: Place, distance: usize) -> Place {
        self.upwards(start).take(distance).last().unwrap_or(start)
    }

    /// The message's first row with something to highlight, or else its byline.
    pub fn first_match_in(&self, message: usize, sought: &FilterQuery) -> Place {
        let start = Place::start_of(message);
        if sought.is_empty() {
            return start;
        }

        let has_match = |place: &Place| !sought.highlights(&self.line(*place).text()).is_empty();
        self.places_in(message).find(has_match).unwrap_or(start)
    }

    fn places_in(&self, block: usize) -> impl DoubleEndedIterator<Item = Place> {
        (0..self.block(block).len()).map(move |row| Place { block, row })
    }

    fn block(&self, index: usize) -> &[Line] {
        let thread = &self.item.thread;

        self.blocks[index].get_or_init(|| match (thread.messages.get(index), &thread.task) {
            (Some(message), _) => message_rows(message, self),
            (None, Some(task)) => wrap(&task_card(task, thread), self.width),
            (None, None) => Vec::new(),
        })
    }
}

/// A message's byline, and its text.
fn message_rows(message: &HallMessage, rows: &ThreadRows) -> Vec<Line> {
    let style = if message.is_from_agent {
        Role::Key
    } else {
        Role::Title
    };
    let author = rows.item.byline(message, &rows.account_id);
    let sent_at = match message.time {
        Some(time) => format!("  {}", time::date_and_clock(time, &rows.zone)),
        None => String::new(),
    };
    let byline = Line::new(style, text::safe(&author)).and(Role::Muted, sent_at);

    let text_width = usize::from(rows.width)
        .saturating_sub(TEXT_INDENT.len())
        .max(1);
    let text_rows = if rows.is_raw {
        Line::plain(&message.text).wrapped(text_width)
    } else {
        markdown::lossless_rows(&message.text, text_width)
    };

    let mut all_rows = wrap(&[byline], rows.width);
    for row in text_rows {
        all_rows.push(Line::plain(TEXT_INDENT).join(row));
    }

    all_rows
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;
    use crate::{
        clients::hall::{RawThread, Thread},
        config::Dialect,
    };

    /// A thread in which each message takes two rows.
    fn rows_of_messages(count: usize) -> ThreadRows {
        let raw = RawThread {
            messages: vec![json!({"content": "text"}); count],
            ..RawThread::default()
        };
        let item = Arc::new(InboxThread {
            thread: Thread::parse("A", raw, &Dialect::standard()),
            is_done: false,
            waiting_since: Timestamp::UNIX_EPOCH,
            open_events: Vec::new(),
            has_unread: false,
            sent_message_ids: Vec::new(),
        });
        let scene = ThreadScene {
            item: &item,
            account_id: "us",
            zone: &TimeZone::UTC,
            chosen_message: None,
            found_message: None,
            sought: &FilterQuery::default(),
            is_raw: false,
            messages_before_writing: None,
        };

        ThreadRows::new(&scene, 80)
    }

    #[test]
    fn only_the_messages_in_view_are_wrapped() {
        let rows = rows_of_messages(10_000);

        let top = rows.above(Place::start_of(500), 10);
        let shown = rows.downwards(top).take(30).count();

        let wrapped = rows.blocks.iter().filter_map(OnceCell::get).count();
        assert_eq!(shown, 30);
        assert_eq!(wrapped, 15);
    }
}
