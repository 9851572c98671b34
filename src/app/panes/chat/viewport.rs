//! The visible stretch of a transcript.
//!
//! Only the parts near the viewport are laid out. At the end of the transcript the viewport follows
//! new text. Anywhere else it holds still.

use std::{
    cell::{Cell, RefCell, RefMut},
    collections::HashMap,
};

use ratatui::layout::Rect;

use super::{conversation::Conversation, part_rows::PartRows};
use crate::widgets::{Canvas, Line, Motion, Role, split_left};

/// The width of the margin in which the selected part is marked.
const GUTTER_WIDTH: usize = 2;
/// The width at which a transcript is searched before it has been drawn.
const WIDTH_UNTIL_DRAWN: usize = 80;

/// One row of a transcript. Positions compare in reading order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RowPosition {
    /// The index of a part.
    part: usize,
    /// The index of a row within that part.
    row: usize,
}

impl RowPosition {
    fn start_of(part: usize) -> Self {
        Self { part, row: 0 }
    }
}

/// The scroll state of a transcript, and its cached rows.
///
/// A key only records what it asks for. The next frame carries that out, because only then are the
/// heights of the parts known. That is why the fields are cells.
#[derive(Default)]
pub struct Viewport {
    /// The first visible row. `None` while the viewport follows the end.
    top: Cell<Option<RowPosition>>,
    /// How many rows the next frame must scroll, positive downwards.
    pending_scroll: Cell<isize>,
    must_reveal_selection: Cell<bool>,

    // What the last frame showed.
    height: Cell<usize>,
    width: Cell<Option<usize>>,
    selection_continues_above: Cell<bool>,
    selection_continues_below: Cell<bool>,

    /// The rows of the parts that have been laid out, by the part's index.
    cache: RefCell<HashMap<usize, PartRows>>,
}

impl Viewport {
    pub fn follow_end(&self) {
        self.top.set(None);
        self.pending_scroll.set(0);
    }

    pub fn is_following_end(&self) -> bool {
        self.top.get().is_none()
    }

    pub fn reveal_selection(&self) {
        self.must_reveal_selection.set(true);
    }

    pub fn scroll(&self, motion: Motion) {
        let distance = motion.distance(self.height.get());
        let total = self.pending_scroll.get().saturating_add(distance);

        self.pending_scroll.set(total);
    }

    /// Whether a step of one row up or down would show more of the selected part.
    pub fn has_more_of_selection(&self, motion: Motion) -> bool {
        match motion {
            Motion::Up => self.selection_continues_above.get(),
            Motion::Down => self.selection_continues_below.get(),
            _ => false,
        }
    }

    pub fn match_count(&self, conversation: &Conversation) -> usize {
        self.layout(conversation).match_count()
    }

    pub fn part_of_current_match(&self, conversation: &Conversation) -> Option<usize> {
        let position = self.layout(conversation).current_match()?;

        Some(position.part)
    }

    fn layout<'a>(&'a self, conversation: &'a Conversation) -> TranscriptLayout<'a> {
        TranscriptLayout {
            conversation,
            width: self.width.get().unwrap_or(WIDTH_UNTIL_DRAWN),
            cache: self.cache.borrow_mut(),
        }
    }

    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        conversation: &Conversation,
        selected: Option<usize>,
    ) {
        let (gutter, body) = split_left(area, GUTTER_WIDTH);
        self.width.set(Some(usize::from(body.width).max(1)));
        self.height.set(usize::from(body.height));
        let mut layout = self.layout(conversation);

        let current_match = layout.current_match();
        if conversation.search.bar.must_reveal.take()
            && let Some(position) = current_match
        {
            let rows_above = (self.height.get() / 3).cast_signed();
            self.top.set(Some(layout.offset(position, -rows_above)));
            self.must_reveal_selection.set(false);
        }
        let top = self.update_position(&mut layout, selected);

        let mut is_selection_marked = false;
        let visible_rows = layout.rows_from(top).take(self.height.get());
        for (y, (position, row)) in visible_rows.enumerate() {
            canvas.row(body, y, &row, current_match == Some(position));

            // The blank row above a part is not marked.
            let is_leading_blank = !is_selection_marked && row.parts.is_empty();
            if selected == Some(position.part) && !is_leading_blank {
                let mark = if is_selection_marked { "┃" } else { "▸" };
                canvas.line(gutter, y, &Line::new(Role::Key, mark));
                is_selection_marked = true;
            }
        }

        let has_more_above = top > RowPosition::start_of(0);
        let has_more_below = !self.is_following_end();
        canvas.scroll_marks(body, has_more_above, has_more_below);
    }

    /// Carries out what the keys have asked for, and returns the first visible row. Every visible
    /// part is laid out afterwards.
    fn update_position(
        &self,
        layout: &mut TranscriptLayout,
        selected: Option<usize>,
    ) -> RowPosition {
        let page = self.height.get().cast_signed();
        let top_of_last_page = layout.offset(layout.end(), -page);
        let mut top = match self.top.get() {
            Some(top) => top.min(top_of_last_page),
            None => top_of_last_page,
        };

        if let Some(part) = selected
            && self.must_reveal_selection.get()
        {
            self.must_reveal_selection.set(false);

            // If the part is taller than the viewport, its start is shown rather than its end.
            let top_that_shows_end = layout.offset(RowPosition::start_of(part + 1), -page);
            let top_that_shows_start = RowPosition::start_of(part);
            top = top.max(top_that_shows_end).min(top_that_shows_start);
        }

        let distance = self.pending_scroll.take();
        top = layout.offset(top, distance).min(top_of_last_page);
        self.top.set((top < top_of_last_page).then_some(top));

        // A part usually starts with a blank row, so one hidden row at its top does not count.
        let first_row_below = layout.offset(top, page);
        let continues_above = selected == Some(top.part) && top.row > 1;
        let continues_below = selected == Some(first_row_below.part) && first_row_below.row > 0;
        self.selection_continues_above.set(continues_above);
        self.selection_continues_below.set(continues_below);

        top
    }
}

/// The rows of a transcript at one width. A part is laid out when its height is first needed.
struct TranscriptLayout<'a> {
    conversation: &'a Conversation,
    width: usize,
    cache: RefMut<'a, HashMap<usize, PartRows>>,
}

impl TranscriptLayout<'_> {
    /// The position after the last row.
    fn end(&self) -> RowPosition {
        RowPosition::start_of(self.conversation.parts.len())
    }

    fn rows_of(&mut self, part: usize) -> &PartRows {
        let rows = self.cache.entry(part).or_default();
        rows.refresh(self.conversation, part, self.width);
        rows.search(self.conversation.search.pattern.as_ref());

        rows
    }

    fn height_of(&mut self, part: usize) -> isize {
        self.rows_of(part).len().cast_signed()
    }

    /// While a search is in force, this lays out every part.
    fn match_count(&mut self) -> usize {
        if self.conversation.search.pattern.is_none() {
            return 0;
        }

        let parts = 0..self.end().part;
        parts
            .map(|part| self.rows_of(part).match_rows().len())
            .sum()
    }

    /// The row on which the search's current match starts.
    fn current_match(&mut self) -> Option<RowPosition> {
        let count = self.match_count();
        let mut matches_before = self.conversation.search.position(count)?;

        for part in 0..self.end().part {
            let match_rows = self.rows_of(part).match_rows();
            match match_rows.get(matches_before) {
                Some(&row) => return Some(RowPosition { part, row }),
                None => matches_before -= match_rows.len(),
            }
        }

        None
    }

    /// The position that is `distance` rows below `start`, or above it for a negative distance.
    fn offset(&mut self, start: RowPosition, distance: isize) -> RowPosition {
        let mut part = start.part;
        let mut row = start.row.cast_signed().saturating_add(distance);

        while row < 0 && part > 0 {
            part -= 1;
            row += self.height_of(part);
        }

        while part < self.end().part {
            let height = self.height_of(part);
            if row < height {
                break;
            }

            row -= height;
            part += 1;
        }

        RowPosition {
            part,
            row: row.max(0).cast_unsigned(),
        }
    }

    /// The cached rows from `top` onwards, each with its position.
    fn rows_from(&self, top: RowPosition) -> impl Iterator<Item = (RowPosition, Line)> {
        let parts = top.part..self.end().part;
        let cached_parts = parts.filter_map(|part| Some((part, self.cache.get(&part)?)));

        cached_parts.flat_map(move |(part, rows)| {
            let first_row = if part == top.part { top.row } else { 0 };

            rows.highlighted_from(first_row)
                .map(move |(row, line)| (RowPosition { part, row }, line))
        })
    }
}
