//! Adds earlier events to the scrollback: an agent's history at the start, and the events of a gap.
//!
//! Live events are ordered by when they arrive. Earlier events go among the other agents' rows by
//! their own times.

use jiff::Timestamp;

use super::{BEFORE_ALL_EVENTS, Content, Edge, Row, RowId, Scrollback, source::LastEvent};
use crate::model::{
    event::{Cursor, EventRecord, Gap},
    ids::AgentId,
};

/// The content of a new row, and the time by which it is ordered.
struct TimedContent {
    millisecond: i64,
    content: Content,
}

impl Scrollback {
    /// Adds the events from before the feed began. `records` has every event after the number
    /// `after`, and `left_off` is where the last run of the console ended.
    pub fn add_history(
        &mut self,
        agent: AgentId,
        records: Vec<EventRecord>,
        after: u64,
        left_off: Option<Cursor>,
        now: Timestamp,
    ) {
        if let Some(live) = &mut self.live {
            live.add_history(agent, records, after, left_off, now);
            return;
        }

        let gap = left_off
            .as_ref()
            .and_then(|cursor| gap_before_history(cursor, after));

        let source = &mut self.sources[agent];
        source.gap = gap;
        source.last_number = Some(after);
        source.last_event = last_event_before_history(left_off.as_ref(), after);
        source.advance_past(&records);
        source.record_history(&records, after, now);

        let now = now.as_millisecond();
        let mut new_rows = self.with_times(agent, records, BEFORE_ALL_EVENTS + 1, now);
        let first_millisecond = new_rows.first().map_or(now, |row| row.millisecond);

        self.sources[agent].older = (after > 0).then_some(Edge {
            number: after,
            millisecond: first_millisecond,
        });

        if let Some(gap) = gap {
            self.push_gap(agent, gap, first_millisecond);
        }
        match left_off {
            Some(cursor) if cursor.sequence < after => {
                self.push(BEFORE_ALL_EVENTS, agent, Content::LeftOff);
            }
            Some(cursor) => insert_left_off(&mut new_rows, cursor.sequence, first_millisecond),
            None => {}
        }

        self.merge(agent, new_rows);
    }

    /// Adds the row of a gap, just before the first event of the agent's history.
    fn push_gap(&mut self, agent: AgentId, gap: Gap, first_event_millisecond: i64) {
        // A serial from the very top keeps the row below the events that are loaded into the gap.
        let id = RowId {
            millisecond: first_event_millisecond - 1,
            serial: u64::MAX - agent.position() as u64,
        };

        self.rows.push_back(Row {
            id,
            agent,
            content: Content::Gap(gap),
            is_shown: true,
        });
    }

    /// The agent's events that were missed between two runs, and have not been loaded.
    pub fn gap(&self, agent: AgentId) -> Option<Gap> {
        self.sources[agent].gap
    }

    pub(super) fn gap_row(&self, agent: AgentId) -> Option<&Row> {
        self.gap(agent)?;

        self.rows
            .iter()
            .find(|row| row.agent == agent && row.is_gap())
    }

    /// Adds the first events of the agent's gap above its row. The rest of the gap follows the
    /// number `rest_after`. If that is `None`, nothing is left of the gap, and its row is removed.
    pub fn fill_gap(
        &mut self,
        agent: AgentId,
        mut records: Vec<EventRecord>,
        rest_after: Option<u64>,
    ) {
        let (Some(gap), Some(row)) = (self.gap(agent), self.gap_row(agent)) else {
            return;
        };
        let gap_row = row.id;
        let index = self.position(gap_row);

        // Scrolling may have loaded the end of the gap meanwhile.
        records.retain(|record| record.sequence() <= Some(gap.until));
        let rest_after = rest_after.filter(|after| *after < gap.until);

        // The new events belong between the agent's previous row and the gap's row.
        let previous_row = self.rows.range(..index).rfind(|row| row.agent == agent);
        let earliest = previous_row.map_or(BEFORE_ALL_EVENTS, |row| row.id.millisecond);
        for row in self.with_times(agent, records, earliest, gap_row.millisecond) {
            self.push(row.millisecond, agent, row.content);
        }

        if let Some(after) = rest_after {
            let rest = Gap { after, ..gap };
            self.sources[agent].gap = Some(rest);
            self.rows[index].content = Content::Gap(rest);
        } else {
            self.sort_rows();
            self.close_gap(agent, gap);
        }

        self.sort_and_trim();
    }

    /// Shortens the agent's gap, because the events after this edge have been loaded.
    pub(super) fn end_gap_at(&mut self, agent: AgentId, edge: Edge) {
        let Some(gap) = self.gap(agent).filter(|gap| edge.number < gap.until) else {
            return;
        };
        if edge.number <= gap.after {
            self.close_gap(agent, gap);
            return;
        }

        let rest = Gap {
            until: edge.number,
            ..gap
        };
        self.sources[agent].gap = Some(rest);
        self.rows.retain(|row| row.agent != agent || !row.is_gap());
        self.push_gap(agent, rest, edge.millisecond);
    }

    /// Removes the gap's row. The agent's loaded events now begin where the gap began, which is
    /// also where the operator left off. The rows must be in order, and must be sorted afterwards.
    fn close_gap(&mut self, agent: AgentId, gap: Gap) {
        self.sources[agent].gap = None;
        self.rows.retain(|row| row.agent != agent || !row.is_gap());

        // If events that followed the gap have been dropped, the edge is later.
        if self
            .older_edge(agent)
            .is_some_and(|edge| edge.number > gap.until)
        {
            return;
        }
        let mut own_rows = self.rows.iter().filter(|row| row.agent == agent);
        let first_edge = own_rows.find_map(|row| {
            Some(Edge {
                number: row.event()?.sequence?.saturating_sub(1),
                millisecond: row.id.millisecond,
            })
        });
        let Some(edge) = first_edge else {
            return;
        };

        self.sources[agent].older = (edge.number > 0).then_some(edge);
        self.rows
            .retain(|row| row.agent != agent || !matches!(row.content, Content::LeftOff));
        self.push_before_others(edge.millisecond, agent, Content::LeftOff);
    }

    /// Pairs each event with its own time. A time is adjusted where needed, so that the events stay
    /// in the agent's order and between the milliseconds `earliest` and `latest`.
    fn with_times(
        &self,
        agent: AgentId,
        records: Vec<EventRecord>,
        earliest: i64,
        latest: i64,
    ) -> Vec<TimedContent> {
        let dialect = &self.sources[agent].dialect;
        let mut timed = Vec::with_capacity(records.len());

        // An event with no time takes that of the event before it. At the start it takes the first
        // time that there is, or else the latest.
        let mut events = records.iter().filter_map(EventRecord::event);
        let first_time = events.find_map(|event| event.details(dialect).time);
        let mut millisecond = first_time
            .map_or(latest, Timestamp::as_millisecond)
            .max(earliest);

        for record in records {
            let EventRecord::Event(event) = record else {
                continue;
            };

            if let Some(time) = event.details(dialect).time {
                millisecond = millisecond.max(time.as_millisecond());
            }
            millisecond = millisecond.min(latest);

            timed.push(TimedContent {
                millisecond,
                content: Content::Event(event),
            });
        }

        timed
    }

    fn merge(&mut self, agent: AgentId, new_rows: Vec<TimedContent>) {
        for row in new_rows {
            self.push(row.millisecond, agent, row.content);
        }

        self.sort_and_trim();
    }
}

/// The events up to the number `history_after` that the operator has never loaded.
fn gap_before_history(left_off: &Cursor, history_after: u64) -> Option<Gap> {
    let gap = if left_off.sequence < history_after {
        // Events were missed between the two runs. A gap that the last run left joins them.
        Gap {
            after: left_off
                .gap
                .map_or(left_off.sequence, |old_gap| old_gap.after),
            until: history_after,
        }
    } else {
        // The history may cover part of a gap that the last run left, or all of it.
        let old_gap = left_off.gap?;
        Gap {
            after: old_gap.after,
            until: old_gap.until.min(history_after),
        }
    };

    (gap.after < gap.until).then_some(gap)
}

/// The event numbered `history_after` is known only if the last run ended with that event.
fn last_event_before_history(left_off: Option<&Cursor>, history_after: u64) -> LastEvent {
    if let Some(cursor) = left_off
        && cursor.sequence == history_after
        && let Some(fingerprint) = cursor.fingerprint
    {
        LastEvent::Fingerprint(fingerprint)
    } else {
        LastEvent::Unknown
    }
}

/// Puts the "left off" marker after the event numbered `last_seen`.
fn insert_left_off(rows: &mut Vec<TimedContent>, last_seen: u64, first_millisecond: i64) {
    let seen_count = rows.partition_point(|row| match &row.content {
        Content::Event(event) => event.sequence <= Some(last_seen),
        _ => false,
    });
    let last_seen_row = rows[..seen_count].last();

    let marker = TimedContent {
        millisecond: last_seen_row.map_or(first_millisecond, |row| row.millisecond),
        content: Content::LeftOff,
    };
    rows.insert(seen_count, marker);
}
