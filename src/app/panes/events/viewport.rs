//! Which part of the scrollback is in view, and which row is selected.
//!
//! The view follows the newest event until it is paused. Moving the selection pauses it.

use std::{cell::Cell, ops::RangeInclusive};

use jiff::Timestamp;

use crate::{
    app::state::scrollback::{Content, Row, RowId, Scrollback},
    model::event::Severity,
};

/// At least this many rows on each side of the selection are pinned. That is a screenful even if
/// nothing has been drawn yet, or the screen grows.
const MIN_PINNED_ROWS: usize = 60;

/// The position of the Events tab in the scrollback. The default one follows the newest event.
#[derive(Default)]
pub struct Viewport {
    pause: Option<Pause>,
    /// Drawing sets this, and `None` means that no row was drawn.
    pub last_drawn: Cell<Option<DrawnRows>>,
}

/// Where a paused view stands.
struct Pause {
    selected: RowId,
    /// Later rows are not drawn until the selection reaches them, so that the view holds still.
    newest_in_view: RowId,
    /// The scrollback's `shown_on_arrival` count when the pause began.
    arrivals_before: u64,
    /// The selected row stays in the middle, even while other agents' rows are loaded around it.
    is_centred: bool,
}

/// The rows that a frame showed.
#[derive(Clone, Copy)]
pub struct DrawnRows {
    pub first: RowId,
    pub last: RowId,
    pub count: usize,
}

/// Where a motion leads.
pub struct Step {
    pub row: RowId,
    /// The part of the distance for which there were no rows.
    pub shortfall: isize,
}

impl Viewport {
    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    /// The newest row that a paused view may draw, or `None` while following.
    pub fn newest_in_view(&self) -> Option<RowId> {
        self.pause.as_ref().map(|pause| pause.newest_in_view)
    }

    /// How many shown events have arrived during the pause, or `None` while following.
    pub fn arrivals_during_pause(&self, events: &Scrollback) -> Option<u64> {
        let pause = self.pause.as_ref()?;

        Some(events.counts().shown_on_arrival - pause.arrivals_before)
    }

    /// The row that actions apply to.
    pub fn selected<'a>(&self, events: &'a Scrollback) -> Option<&'a Row> {
        if let Some(pause) = &self.pause {
            // If the row is now hidden or has been dropped, its nearest neighbour is selected.
            let at_or_below = events.shown_forwards_from(pause.selected).next();
            return at_or_below.or_else(|| events.shown_backwards_from(pause.selected).next());
        }

        // While following, it is the newest row that the operator has seen.
        let last_drawn = self.last_drawn.get();
        let newest_seen = last_drawn.and_then(|drawn| events.shown_row(drawn.last));

        newest_seen.or_else(|| events.shown_rows().next_back())
    }

    pub fn selected_id(&self, events: &Scrollback) -> Option<RowId> {
        self.selected(events).map(|row| row.id)
    }

    /// Selects a row, and pauses the view if it is following.
    pub fn select(&mut self, id: RowId, events: &mut Scrollback) {
        let pause = self.pause.get_or_insert(Pause {
            selected: id,
            newest_in_view: events.newest_id().unwrap_or(id),
            arrivals_before: events.counts().shown_on_arrival,
            is_centred: false,
        });
        pause.selected = id;
        pause.is_centred = false;
        pause.newest_in_view = pause.newest_in_view.max(id);

        events.reading_at = Some(id);
        self.pin_rows_around(id, events);
    }

    /// Keeps the selected row in the middle of the screen, until a row is selected again.
    pub fn centre(&mut self, events: &Scrollback) {
        self.include_newest(events);

        if let Some(pause) = &mut self.pause {
            pause.is_centred = true;
        }
    }

    pub fn is_centred(&self) -> bool {
        self.pause.as_ref().is_some_and(|pause| pause.is_centred)
    }

    /// Stops a screenful of rows on each side from being dropped while the operator reads them.
    fn pin_rows_around(&self, id: RowId, events: &mut Scrollback) {
        let drawn_count = self.last_drawn.get().map_or(0, |drawn| drawn.count);
        let row_count = drawn_count.max(MIN_PINNED_ROWS);

        let first_row = events.shown_backwards_from(id).take(row_count).last();
        let last_row = events.shown_forwards_from(id).take(row_count).last();
        let first = first_row.map_or(id, |row| row.id);
        let last = last_row.map_or(id, |row| row.id);

        events.pinned = Some(first..=last);
    }

    /// Ends the pause.
    pub fn follow(&mut self, events: &mut Scrollback) {
        *self = Self::default();
        events.pinned = None;
    }

    pub fn on_filter_changed(&mut self, events: &Scrollback) {
        if !self.is_paused() {
            self.last_drawn.set(None);
        }

        // The view changes anyway, and a search must cover what has arrived during the pause.
        self.include_newest(events);
    }

    /// Lets a paused view draw every row that is loaded.
    pub fn include_newest(&mut self, events: &Scrollback) {
        if let Some(pause) = &mut self.pause
            && let Some(newest) = events.newest_id()
        {
            pause.newest_in_view = newest;
        }
    }

    /// For when the rows have been replaced by others. The size of a page stays known.
    pub fn forget_position(&mut self) {
        self.pause = None;
    }

    pub fn page_size(&self) -> usize {
        self.last_drawn.get().map_or(1, |drawn| drawn.count)
    }

    /// Goes this many rows down from the selected row, or up if the distance is negative. From
    /// within `bounds`, it stops before the first event or gap that lies outside them.
    pub fn step(
        &self,
        distance: isize,
        bounds: &RangeInclusive<Timestamp>,
        events: &Scrollback,
    ) -> Option<Step> {
        let selected = self.selected(events)?;
        let is_bounded = bounds.contains(&selected.arrived_at());
        let can_reach = |row: &&Row| match row.content {
            Content::Event(_) | Content::Gap(_) if is_bounded => bounds.contains(&row.arrived_at()),
            _ => true,
        };

        // The selected row is the first one that is counted.
        let row_count = distance.unsigned_abs().saturating_add(1);
        let (rows_moved, row) = if distance < 0 {
            let rows = events.shown_backwards_from(selected.id);
            rows.take_while(can_reach)
                .take(row_count)
                .enumerate()
                .last()?
        } else {
            let rows = events.shown_forwards_from(selected.id);
            rows.take_while(can_reach)
                .take(row_count)
                .enumerate()
                .last()?
        };

        Some(Step {
            row: row.id,
            shortfall: distance - distance.signum() * rows_moved.cast_signed(),
        })
    }

    /// The nearest error below the selected row.
    pub fn later_error(&self, events: &Scrollback) -> Option<RowId> {
        let selected = self.selected_id(events)?;

        first_error(events.shown_forwards_from(selected).skip(1))
    }

    /// The nearest error above the selected row. While following, no row is highlighted, so the
    /// newest row counts too.
    pub fn earlier_error(&self, events: &Scrollback) -> Option<RowId> {
        let selected = self.selected_id(events)?;
        let rows_to_skip = if self.is_paused() { 1 } else { 0 };

        first_error(events.shown_backwards_from(selected).skip(rows_to_skip))
    }
}

fn first_error<'a>(mut rows: impl Iterator<Item = &'a Row>) -> Option<RowId> {
    let error_row = rows.find(|row| {
        row.event()
            .is_some_and(|event| event.severity == Severity::Error)
    });

    error_row.map(|row| row.id)
}
