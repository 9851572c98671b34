//! Scrolling through a text or a list that is longer than its area.

use std::{cell::Cell, ops::Range};

/// A request to scroll, or to move a selection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    /// This many rows down, or up if it is negative. It comes from the mouse.
    By(isize),
}

impl Motion {
    /// How many rows down the motion goes, in an area that is `height` rows tall.
    pub fn distance(self, height: usize) -> isize {
        // One row of the old page stays in view.
        let page = height.saturating_sub(1).max(1).cast_signed();

        match self {
            Self::Up => -1,
            Self::Down => 1,
            Self::PageUp => -page,
            Self::PageDown => page,
            Self::Top => isize::MIN,
            Self::Bottom => isize::MAX,
            Self::By(rows) => rows,
        }
    }
}

/// The scroll position of one text or list.
///
/// The fields are cells because drawing, which has only a shared reference, records the sizes here.
/// The sizes decide how far a motion goes, and never which component handles a key.
#[derive(Clone, Debug, Default)]
pub struct Scroll {
    /// The index of the first visible row.
    offset: Cell<usize>,
    /// The height of the area when it was last drawn.
    height: Cell<usize>,
    /// The number of rows, visible or not, when they were last drawn.
    length: Cell<usize>,
}

impl Scroll {
    /// Scrolls a text that has no selection.
    pub fn scroll_by(&self, motion: Motion) {
        let distance = motion.distance(self.height.get());
        let max_offset = self.length.get().saturating_sub(self.height.get());

        let offset = self.offset.get().saturating_add_signed(distance);
        self.offset.set(offset.min(max_offset));
    }

    /// Returns the index that `motion` moves the selection to, in a list of `length` rows.
    pub fn move_selection(&self, selected: usize, length: usize, motion: Motion) -> usize {
        let distance = motion.distance(self.height.get());
        let last_index = length.saturating_sub(1);

        selected.saturating_add_signed(distance).min(last_index)
    }

    pub fn reset(&self) {
        self.offset.set(0);
    }

    /// Returns the rows to draw, after scrolling just far enough to bring `must_show` into view.
    pub fn window(&self, length: usize, height: usize, must_show: Option<usize>) -> Range<usize> {
        let mut offset = self.offset.get();

        if let Some(row) = must_show {
            let offset_with_row_last = (row + 1).saturating_sub(height);
            offset = offset.min(row).max(offset_with_row_last);
        }

        let max_offset = length.saturating_sub(height);
        offset = offset.min(max_offset);

        self.offset.set(offset);
        self.height.set(height);
        self.length.set(length);

        offset..length.min(offset + height)
    }
}
