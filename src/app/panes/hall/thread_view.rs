//! Draws a thread's messages and its task, and keeps the scroll position.

use std::cell::{Cell, RefCell};

use ratatui::layout::Rect;

use super::thread_rows::{Place, ThreadRows, ThreadScene};
use crate::widgets::{Canvas, Motion};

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
    /// Kept so that a long message is not wrapped again for each key.
    rows: RefCell<Option<ThreadRows>>,
}

impl ThreadView {
    pub fn scroll(&self, motion: Motion) {
        let rows_down = motion.distance(self.height.get());
        let rows_above = self.rows_above_anchor.get().saturating_sub(rows_down);

        self.rows_above_anchor.set(rows_above);
    }

    pub fn return_to_anchor(&self) {
        self.rows_above_anchor.set(0);
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, scene: &ThreadScene) {
        let mut cache = self.rows.borrow_mut();
        let rows = match &mut *cache {
            Some(cached) if cached.is_for(scene, area.width) => cached,
            outdated => outdated.insert(ThreadRows::new(scene, area.width)),
        };

        let height = usize::from(area.height);
        self.height.set(height);

        let max_top = rows.above(rows.end(), height);
        let anchor = anchor(rows, scene, height).min(max_top);
        let top = self.scrolled_top(rows, anchor, max_top);

        let chosen = scene.chosen_message.map(Place::start_of);
        for (row, place) in rows.downwards(top).take(height).enumerate() {
            let is_chosen = Some(place) == chosen;
            let line = rows.line(place);
            let matches = scene.sought.highlights(&line.text());

            canvas.row(area, row, &line.highlighted(&matches), is_chosen);
        }

        let has_more_above = top > Place::start_of(0);
        let has_more_below = top < max_top;
        canvas.scroll_marks(area, has_more_above, has_more_below);
    }

    /// The top row after scrolling. Scrolling past either end is forgotten, so that the first key
    /// back has an effect.
    fn scrolled_top(&self, rows: &ThreadRows, anchor: Place, max_top: Place) -> Place {
        let wanted = self.rows_above_anchor.get();
        let distance = wanted.unsigned_abs();

        let passed: Vec<Place> = if wanted >= 0 {
            rows.upwards(anchor).take(distance).collect()
        } else {
            let below = rows.downwards(anchor).skip(1).take(distance);
            below.take_while(|place| *place <= max_top).collect()
        };

        let rows_above = passed.len().cast_signed() * wanted.signum();
        self.rows_above_anchor.set(rows_above);

        passed.last().copied().unwrap_or(anchor)
    }
}

/// The row that should be at the top of a view of this height, before any scrolling.
fn anchor(rows: &ThreadRows, scene: &ThreadScene, height: usize) -> Place {
    let message_count = scene.item.thread.messages.len();
    let top_for_last_message = rows.above(Place::start_of(message_count), height);

    // Messages that arrive while the operator is writing must be seen, from the first one on.
    if let Some(first_new_message) = scene.messages_before_writing
        && first_new_message < message_count
    {
        return Place::start_of(first_new_message).min(top_for_last_message);
    }

    if let Some(chosen) = scene.chosen_message {
        // The chosen message stands a third of the way down.
        rows.above(rows.first_match_in(chosen, scene.sought), height / 3)
    } else if scene.messages_before_writing.is_some() {
        // For writing, the newest message matters more than the task below it.
        top_for_last_message
    } else if let Some(found) = scene.found_message {
        rows.above(rows.first_match_in(found, scene.sought), height / 3)
    } else {
        rows.above(rows.end(), height)
    }
}
