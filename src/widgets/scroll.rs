//! Moving through something longer than its pane.

use std::{cell::Cell, ops::Range};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    /// So many rows down, by the mouse.
    By(isize),
}

impl Motion {
    /// In rows, downwards.
    pub fn distance(self, page: usize) -> isize {
        let page = page.saturating_sub(1).max(1).cast_signed();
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

/// Drawing records the size here. That decides how far a page goes, and never where a key goes.
#[derive(Clone, Debug, Default)]
pub struct Scroll {
    offset: Cell<usize>,
    height: Cell<usize>,
    length: Cell<usize>,
}

impl Scroll {
    /// For text with no selection.
    pub fn by(&self, motion: Motion) {
        let last = self.length.get().saturating_sub(self.height.get());
        self.offset.set(
            self.offset
                .get()
                .saturating_add_signed(motion.distance(self.height.get()))
                .min(last),
        );
    }

    /// For a list: where the selection goes.
    pub fn step(&self, selected: usize, length: usize, motion: Motion) -> usize {
        selected
            .saturating_add_signed(motion.distance(self.height.get()))
            .min(length.saturating_sub(1))
    }

    pub fn reset(&self) {
        self.offset.set(0);
    }

    /// The rows to draw, moved no further than it takes to show `keep`.
    pub fn window(&self, length: usize, height: usize, keep: Option<usize>) -> Range<usize> {
        let mut offset = self.offset.get();
        if let Some(row) = keep {
            offset = offset.min(row).max((row + 1).saturating_sub(height));
        }
        offset = offset.min(length.saturating_sub(height));
        self.offset.set(offset);
        self.height.set(height);
        self.length.set(length);
        offset..length.min(offset + height)
    }
}
