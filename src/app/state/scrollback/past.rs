//! Leaves the live end for the past, and returns to it.
//!
//! A view in the past is a scrollback of its own. It carries the live scrollback, which goes on
//! receiving events out of sight. The two share the memory limit: each may use what the other
//! leaves, and always half.

use super::{Edge, Row, RowId, Scrollback, source::EventSource};

/// The most events that one scroll loads, and the fewest.
const MOST_EVENTS_PER_LOAD: usize = 1000;
const FEWEST_EVENTS_PER_LOAD: usize = 10;

/// An amount of memory, in both the units that it is limited in.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub events: usize,
    pub bytes: usize,
}

impl Scrollback {
    pub fn is_past(&self) -> bool {
        self.live.is_some()
    }

    /// The scrollback that receives the live events, whether or not it is in view.
    pub fn live(&self) -> &Self {
        self.live.as_deref().unwrap_or(self)
    }

    /// Replaces the view with an empty one in the past, which has the same filter.
    pub fn enter_past(&mut self) {
        self.return_to_live();

        let sources = self.sources.iter().map(EventSource::without_events);
        let mut past = Self::empty(sources.collect(), self.limit);
        past.set_filter(self.filter.clone());

        self.pinned = None;
        let live = std::mem::replace(self, past);
        self.live = Some(Box::new(live));
    }

    /// Drops the view in the past, if there is one. The filter stays.
    pub fn return_to_live(&mut self) {
        let Some(live) = self.live.take() else {
            return;
        };

        let past = std::mem::replace(self, *live);
        self.used_elsewhere = Usage::default();
        self.set_filter(past.filter);
    }

    /// How many events to load at an edge. It is a small part of what fits.
    pub fn events_per_load(&self) -> usize {
        let average_bytes = self.counts.bytes / self.counts.in_memory.max(1);
        let capacity = self
            .limit
            .events
            .min(self.limit.bytes / average_bytes.max(1));

        (capacity / 8).clamp(FEWEST_EVENTS_PER_LOAD, MOST_EVENTS_PER_LOAD)
    }

    /// Whether one more load would push other events out.
    pub fn is_nearly_full(&self) -> bool {
        let average_bytes = self.counts.bytes / self.counts.in_memory.max(1);
        let load = self.events_per_load();

        self.is_over_limit_with(Usage {
            events: load,
            bytes: load * average_bytes,
        })
    }

    pub(super) fn is_over_limit_with(&self, more: Usage) -> bool {
        let events = self.counts.in_memory + self.used_elsewhere.events + more.events;
        let bytes = self.counts.bytes + self.used_elsewhere.bytes + more.bytes;

        events > self.limit.events || bytes > self.limit.bytes
    }

    pub(super) fn sort_and_trim(&mut self) {
        self.sort_rows();
        self.trim();
    }

    /// Drops rows until the live events and those of the past are within the limits together.
    pub(super) fn trim(&mut self) {
        let Some(live) = &self.live else {
            self.drop_oldest_rows();
            return;
        };

        self.used_elsewhere = live.claim();
        self.drop_farthest_rows();

        let claim = self.claim();
        if let Some(live) = &mut self.live {
            live.used_elsewhere = claim;
            live.drop_oldest_rows();
        }
    }

    /// The memory that the other scrollback must leave to this one.
    fn claim(&self) -> Usage {
        Usage {
            events: self.counts.in_memory.min(self.limit.events / 2),
            bytes: self.counts.bytes.min(self.limit.bytes / 2),
        }
    }

    /// Drops rows from whichever end is farther from the row that is being read.
    fn drop_farthest_rows(&mut self) {
        while self.is_over_limit() && self.rows.len() > 1 {
            let rows_above = self.position(self.reading_at.unwrap_or_default());

            if rows_above > self.rows.len() / 2 {
                if let Some(row) = self.rows.pop_front() {
                    self.count_as_dropped(&row);
                }
            } else if let Some(row) = self.rows.pop_back() {
                self.on_newest_row_dropped(&row);
            }
        }
    }

    fn on_newest_row_dropped(&mut self, row: &Row) {
        self.stop_counting(row);

        if let Some(number) = row.event().and_then(|event| event.sequence) {
            let source = &mut self.sources[row.agent];
            source.has_reached_end = false;
            source.newer = Some(Edge {
                number: number.saturating_sub(1),
                millisecond: row.id.millisecond,
            });
        }
    }

    /// Whether this row was kept only because it is pinned, while its neighbours were dropped.
    pub fn is_stranded(&self, id: RowId) -> bool {
        !self.is_past() && self.last_dropped.is_some_and(|dropped| id < dropped)
    }
}
