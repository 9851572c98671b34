//! The window onto a chat. Only the parts near it are laid out, and it holds still unless it is at the end.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
};

use ratatui::layout::Rect;

use super::{conversation::Conversation, part_rows::Laid};
use crate::widgets::{Canvas, Line, Motion, Role, split_left};

/// A part, and a row of it.
type Place = (usize, usize);

#[derive(Default)]
pub struct Viewport {
    /// `None` while it follows the end.
    top: Cell<Option<Place>>,
    /// What the keys have asked for since the last frame, which is when the rows are known.
    shift: Cell<isize>,
    reveals_selection: Cell<bool>,
    height: Cell<usize>,
    /// Whether the selected part goes on above the window, and below it.
    overflow: Cell<(bool, bool)>,
    laid: RefCell<HashMap<usize, Laid>>,
}

impl Viewport {
    pub fn follow(&self) {
        self.top.set(None);
        self.shift.set(0);
    }

    pub fn is_following(&self) -> bool {
        self.top.get().is_none()
    }

    pub fn reveal(&self) {
        self.reveals_selection.set(true);
    }

    pub fn scroll(&self, motion: Motion) {
        self.shift.set(
            self.shift
                .get()
                .saturating_add(motion.distance(self.height.get())),
        );
    }

    /// Whether a step that way has more of the selected part to show.
    pub fn has_more_of_selection(&self, motion: Motion) -> bool {
        if motion == Motion::Up {
            self.overflow.get().0
        } else {
            self.overflow.get().1
        }
    }

    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        chat: &Conversation,
        selected: Option<usize>,
    ) {
        let ((gutter, body), mut laid) = (split_left(area, 2), self.laid.borrow_mut());
        let (width, height, end) = (
            usize::from(body.width).max(1),
            usize::from(body.height),
            (chat.parts.len(), 0),
        );
        let mut length = |part: usize| {
            let laid = laid.entry(part).or_default();
            laid.refresh(chat, part, width);
            laid.len()
        };
        let mut walk = |(mut part, row): Place, by: isize| {
            let mut row = row.cast_signed().saturating_add(by);
            while row < 0 && part > 0 {
                part -= 1;
                row += length(part).cast_signed();
            }
            while part < end.0 && row >= length(part).cast_signed() {
                row -= length(part).cast_signed();
                part += 1;
            }
            (part, row.max(0).cast_unsigned())
        };
        let (page, last_top) = (height.cast_signed(), walk(end, -height.cast_signed()));
        let mut top = self.top.get().unwrap_or(last_top).min(last_top);
        if let Some(part) = selected.filter(|_| self.reveals_selection.take()) {
            top = top.max(walk((part + 1, 0), -page)).min((part, 0));
        }
        top = walk(top, self.shift.take()).min(last_top);
        let below = walk(top, page);
        self.top.set((top < last_top).then_some(top));
        self.height.set(height);
        self.overflow.set((
            selected == Some(top.0) && top.1 > 1,
            selected == Some(below.0) && below.1 > 0,
        ));

        let rows_of = |part: usize| {
            laid.get(&part)
                .into_iter()
                .flat_map(move |laid| laid.rows_from(if part == top.0 { top.1 } else { 0 }))
                .map(move |row| (part, row))
        };
        let mut is_first_of_selection = true;
        for (y, (part, row)) in (top.0..end.0).flat_map(rows_of).take(height).enumerate() {
            canvas.line(body, y, row);
            if selected == Some(part) && !(is_first_of_selection && row.parts.is_empty()) {
                canvas.line(
                    gutter,
                    y,
                    &Line::new(
                        Role::Key,
                        if std::mem::take(&mut is_first_of_selection) {
                            "▸"
                        } else {
                            "┃"
                        },
                    ),
                );
            }
        }
        canvas.scroll_marks(body, top > (0, 0), top < last_top);
    }
}
