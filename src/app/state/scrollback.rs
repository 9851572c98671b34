//! The events in memory, for all agents in one order, within a count and a size; and which of them the filter shows.

use std::{collections::VecDeque, ops::RangeInclusive, sync::Arc};

use jiff::Timestamp;

use crate::{
    config::{Config, Dialect},
    model::{
        event::{Cursor, Event, EventRecord, Severity},
        ids::{AgentId, ByAgent},
    },
    text,
    workflows::filter::FilterQuery,
};

/// How many rows a new filter judges between two looks at the keyboard.
const SWEEP: usize = 2000;
/// What a row costs besides its text.
const ROW_BYTES: usize = size_of::<Row>() + 32;
const HELD_LIMIT: usize = 1000;
pub const RATE_BUCKETS: usize = 24;
pub const RATE_BUCKET_SECONDS: i64 = 5;

/// A row's place for as long as it is kept: milliseconds, then order of arrival.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId(i64, u64);

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Event(Event),
    /// Where the operator's last run ended.
    LeftOff,
    /// Events after `after` and up to `until` that have not been loaded.
    Gap {
        after: u64,
        until: u64,
    },
    Restarted,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: RowId,
    pub agent: AgentId,
    pub content: Content,
    pub shown: bool,
}

impl Row {
    pub fn event(&self) -> Option<&Event> {
        match &self.content {
            Content::Event(event) => Some(event),
            _ => None,
        }
    }

    /// For a row that has no time of its own.
    pub fn arrived(&self) -> Timestamp {
        Timestamp::from_millisecond(self.id.0).unwrap_or_default()
    }

    fn bytes(&self) -> usize {
        ROW_BYTES + self.event().map_or(0, |event| event.raw.len())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventSubject {
    Job(String),
    Case(String),
}

/// What decides whether a row is shown.
#[derive(Clone, Default)]
pub struct EventFilter {
    pub query: FilterQuery,
    pub agent: Option<AgentId>,
    pub subject: Option<(AgentId, EventSubject)>,
}

#[derive(Clone, Copy, Default)]
pub struct Bucket {
    number: i64,
    pub events: u64,
    pub errors: u64,
}

struct Source {
    name: String,
    dialect: Arc<Dialect>,
    /// The sieve's query in this agent's dialect.
    query: FilterQuery,
    cursor: Option<u64>,
    /// The event at the cursor, or its fingerprint from an earlier run.
    newest: Result<Event, Option<u32>>,
    gap: Option<(u64, u64)>,
    rate: [Bucket; RATE_BUCKETS],
}

pub struct Scrollback {
    rows: VecDeque<Row>,
    sources: ByAgent<Source>,
    filter: EventFilter,
    /// The rows before this one have not been judged by the present sieve.
    unjudged_before: Option<RowId>,
    /// The shown rows in this range are being read, and do not scroll out.
    pub held: Option<RangeInclusive<RowId>>,
    arrivals: u64,
    bytes: usize,
    row_limit: usize,
    byte_limit: usize,
    pub kept: usize,
    pub shown: usize,
    pub scrolled_out: u64,
    /// Live events that passed the sieve, since the start.
    pub arrived_shown: u64,
}

impl Scrollback {
    pub fn new(config: &Config) -> Self {
        let source = |agent: &crate::config::Connection| Source {
            name: agent.name.clone(),
            dialect: agent.dialect.clone(),
            query: FilterQuery::default(),
            cursor: None,
            newest: Err(None),
            gap: None,
            rate: Default::default(),
        };
        Self {
            rows: VecDeque::new(),
            sources: config.agents.iter().map(source).collect(),
            filter: EventFilter::default(),
            unjudged_before: None,
            held: None,
            arrivals: 0,
            bytes: 0,
            row_limit: config.events.scrollback.max(1),
            byte_limit: config.events.scrollback_mb.saturating_mul(1 << 20),
            kept: 0,
            shown: 0,
            scrolled_out: 0,
            arrived_shown: 0,
        }
    }

    pub fn rows(&self) -> &VecDeque<Row> {
        &self.rows
    }

    /// The index of this row, or of the next if it is gone.
    pub fn position(&self, id: RowId) -> usize {
        self.rows.partition_point(|row| row.id < id)
    }

    pub fn get(&self, id: RowId) -> Option<&Row> {
        self.rows.get(self.position(id)).filter(|row| row.id == id)
    }

    pub fn cursor(&self, agent: AgentId, instance_id: String) -> Option<Cursor> {
        let source = &self.sources[agent];
        let fingerprint = source.newest.as_ref().map_or_else(
            |kept| *kept,
            |event| Some(event.fingerprint(&source.dialect)),
        );
        Some(Cursor {
            instance_id,
            sequence: source.cursor?,
            fingerprint,
            gap: source.gap,
        })
    }

    pub fn has_gap(&self) -> bool {
        self.sources.with_ids().any(|(agent, source)| {
            source.gap.is_some() && self.filter.agent.is_none_or(|only| only == agent)
        })
    }

    /// Newest first.
    pub fn of_case<'a>(&'a self, agent: AgentId, id: &'a str) -> impl Iterator<Item = &'a Row> {
        let subject = EventSubject::Case(id.to_owned());
        let digest = Some(text::digest(id));
        let may_be = move |row: &&Row| {
            row.agent == agent && row.event().is_some_and(|event| event.case == digest)
        };
        self.rows.iter().rev().filter(may_be).filter(move |row| {
            row.event()
                .is_some_and(|event| self.sources[agent].is_about(event, &subject))
        })
    }

    /// Oldest first, ending with the bucket that `now` is in.
    pub fn rate(&self, now: Timestamp) -> [Bucket; RATE_BUCKETS] {
        let mut buckets = [Bucket::default(); RATE_BUCKETS];
        let first = now.as_second() / RATE_BUCKET_SECONDS + 1 - RATE_BUCKETS as i64;
        let sources = self
            .sources
            .with_ids()
            .filter(|(agent, _)| self.filter.agent.is_none_or(|only| only == *agent));
        for own in sources.flat_map(|(_, source)| &source.rate) {
            if let Some(sum) = usize::try_from(own.number - first)
                .ok()
                .and_then(|place| buckets.get_mut(place))
            {
                sum.events += own.events;
                sum.errors += own.errors;
            }
        }
        buckets
    }

    pub fn add_live(&mut self, agent: AgentId, records: Vec<EventRecord>, now: Timestamp) {
        let at = self.newest_ms(now);
        let number = now.as_second() / RATE_BUCKET_SECONDS;
        let slot = number.unsigned_abs() as usize % RATE_BUCKETS;
        let mut bucket = Some(self.sources[agent].rate[slot])
            .filter(|old| old.number == number)
            .unwrap_or(Bucket {
                number,
                ..Bucket::default()
            });
        self.sources[agent].advance(&records);
        for record in records {
            let EventRecord::Event(event) = record else {
                continue;
            };
            bucket.events += 1;
            bucket.errors += u64::from(event.severity == Severity::Error);
            let shown = self.push(at, agent, Content::Event(event));
            self.arrived_shown += u64::from(shown);
        }
        self.sources[agent].rate[slot] = bucket;
        self.evict();
    }

    pub fn add_restart(&mut self, agent: AgentId, now: Timestamp) {
        // One between two runs came before all the history that follows.
        let at_ms = if self.sources[agent].cursor.is_some() {
            self.newest_ms(now)
        } else {
            0
        };
        let source = &mut self.sources[agent];
        (source.cursor, source.newest, source.gap) = (Some(0), Err(None), None);
        // A gap is told in the old numbers, which now mean other events.
        self.rows
            .retain(|row| row.agent != agent || !matches!(row.content, Content::Gap { .. }));
        self.push(at_ms, agent, Content::Restarted);
    }

    /// Everything after `after` is in `records`. They go among the other agents' events by their own times.
    pub fn add_history(
        &mut self,
        agent: AgentId,
        records: Vec<EventRecord>,
        after: u64,
        left_off: Option<Cursor>,
        now: Timestamp,
    ) {
        let (unread, left_off) = (
            left_off.as_ref().and_then(|cursor| cursor.gap),
            left_off.map(|cursor| (cursor.sequence, cursor.fingerprint)),
        );
        let missed = left_off
            .filter(|(sequence, _)| *sequence < after)
            .map(|(sequence, _)| (sequence, after));
        // A gap of an earlier run that was never loaded joins this one.
        let gap = [unread, missed]
            .into_iter()
            .flatten()
            .reduce(|old, new| (old.0, new.1))
            .map(|(from, until)| (from, until.min(after)));
        let source = &mut self.sources[agent];
        let fingerprint = left_off
            .filter(|(sequence, _)| *sequence == after)
            .and_then(|(_, fingerprint)| fingerprint);
        (source.cursor, source.newest, source.gap) = (
            Some(after),
            Err(fingerprint),
            gap.filter(|(from, until)| from < until),
        );
        source.advance(&records);
        let mut placed = self.placed(agent, records, 1, now.as_millisecond());
        let first_ms = placed.first().map_or(now.as_millisecond(), |(at, _)| *at);
        if let Some((after, until)) = self.sources[agent].gap {
            // Just before its agent's first event, and after whatever is loaded into it later.
            let id = RowId(first_ms - 1, u64::MAX - agent.position() as u64);
            self.rows.push_back(Row {
                id,
                agent,
                content: Content::Gap { after, until },
                shown: true,
            });
        }
        if missed.is_some() {
            self.push(0, agent, Content::LeftOff);
        } else if let Some((left_off, _)) = left_off {
            let is_seen = |(_, content): &(i64, Content)| matches!(content, Content::Event(event) if event.sequence <= Some(left_off));
            let seen = placed.partition_point(is_seen);
            placed.insert(
                seen,
                (
                    placed[..seen].last().map_or(first_ms, |(at, _)| *at),
                    Content::LeftOff,
                ),
            );
        }
        self.merge(agent, placed);
    }

    /// Puts the next page of a gap before it. The gap shrinks, or goes.
    pub fn fill_gap(&mut self, gap: RowId, records: Vec<EventRecord>, reached: Option<u64>) {
        let index = self.position(gap);
        let Some(&Row {
            agent,
            content: Content::Gap { until, .. },
            ..
        }) = self.get(gap)
        else {
            return;
        };
        let floor = self
            .rows
            .range(..index)
            .rev()
            .find(|row| row.agent == agent)
            .map_or(0, |row| row.id.0);
        self.sources[agent].gap = reached.map(|after| (after, until));
        match reached {
            Some(after) => self.rows[index].content = Content::Gap { after, until },
            None => drop(self.rows.remove(index)),
        }
        let placed = self.placed(agent, records, floor.min(gap.0), gap.0);
        self.merge(agent, placed);
    }

    pub fn sieve(&self) -> &EventFilter {
        &self.filter
    }

    /// The rows are judged a slice at a time by `sweep`, newest first, so that no key waits for all of them.
    pub fn set_filter(&mut self, sieve: EventFilter) {
        self.sources
            .iter_mut()
            .for_each(|source| source.query = sieve.query.for_events(&source.dialect));
        self.filter = sieve;
        self.rows.iter_mut().for_each(|row| row.shown = false);
        self.shown = 0;
        self.unjudged_before = Some(RowId(self.rows.back().map_or(0, |row| row.id.0), u64::MAX));
        self.sweep();
    }

    pub fn is_sweeping(&self) -> bool {
        self.unjudged_before.is_some()
    }

    pub fn sweep(&mut self) {
        let Some(before) = self.unjudged_before else {
            return;
        };
        let end = self.rows.partition_point(|row| row.id <= before);
        let start = end.saturating_sub(SWEEP);
        for index in start..end {
            let row = &self.rows[index];
            if !row.shown && self.passes(row.agent, &row.content) {
                self.shown += usize::from(row.event().is_some());
                self.rows[index].shown = true;
            }
        }
        self.unjudged_before = start.checked_sub(1).map(|index| self.rows[index].id);
    }

    fn passes(&self, agent: AgentId, content: &Content) -> bool {
        let (sieve, source) = (&self.filter, &self.sources[agent]);
        let matches = |event: &Event| {
            source
                .query
                .matches(&event.raw, &event.labels(&source.name))
                && sieve
                    .subject
                    .as_ref()
                    .is_none_or(|(only, subject)| *only == agent && source.is_about(event, subject))
        };
        sieve.agent.is_none_or(|only| only == agent)
            && if let Content::Event(event) = content {
                matches(event)
            } else {
                true
            }
    }

    fn newest_ms(&self, now: Timestamp) -> i64 {
        // Past a gap's id too, which is the last of its millisecond.
        let after = |row: &Row| row.id.0 + i64::from(row.id.1 > self.arrivals);
        self.rows.back().map_or(0, after).max(now.as_millisecond())
    }

    /// Each event's own time, kept in order and between the limits.
    fn placed(
        &self,
        agent: AgentId,
        records: Vec<EventRecord>,
        mut floor: i64,
        ceiling: i64,
    ) -> Vec<(i64, Content)> {
        let place = |record| {
            let EventRecord::Event(event) = record else {
                return None;
            };
            let time = event.details(&self.sources[agent].dialect).time;
            floor = time
                .map_or(floor, Timestamp::as_millisecond)
                .max(floor)
                .min(ceiling);
            Some((floor, Content::Event(event)))
        };
        records.into_iter().filter_map(place).collect()
    }

    fn merge(&mut self, agent: AgentId, placed: Vec<(i64, Content)>) {
        placed
            .into_iter()
            .for_each(|(at, content)| _ = self.push(at, agent, content));
        self.rows.make_contiguous().sort_by_key(|row| row.id);
        self.evict();
    }

    fn push(&mut self, at: i64, agent: AgentId, content: Content) -> bool {
        self.arrivals += 1;
        let row = Row {
            id: RowId(at, self.arrivals),
            agent,
            shown: self.passes(agent, &content),
            content,
        };
        let shown = row.shown;
        if row.event().is_some() {
            self.bytes += row.bytes();
            self.kept += 1;
            self.shown += usize::from(shown);
        }
        self.rows.push_back(row);
        shown
    }

    fn evict(&mut self) {
        let mut spared = Vec::new();
        while (self.kept > self.row_limit || self.bytes > self.byte_limit)
            && self.rows.len() > 1
            && let Some(row) = self.rows.pop_front()
        {
            let is_read = row.shown
                && self
                    .held
                    .as_ref()
                    .is_some_and(|held| held.contains(&row.id))
                && spared.len() < HELD_LIMIT;
            if is_read || matches!(row.content, Content::Gap { .. }) {
                spared.push(row);
            } else if row.event().is_some() {
                self.bytes -= row.bytes();
                self.kept -= 1;
                self.shown -= usize::from(row.shown);
                self.scrolled_out += 1;
            }
        }
        spared
            .into_iter()
            .rev()
            .for_each(|row| self.rows.push_front(row));
    }
}

impl Source {
    fn advance(&mut self, records: &[EventRecord]) {
        if let Some(record) = records
            .iter()
            .max_by_key(|record| record.sequence())
            .filter(|record| record.sequence() > self.cursor)
        {
            (self.cursor, self.newest) = (record.sequence(), record.event().cloned().ok_or(None));
        }
    }

    fn is_about(&self, event: &Event, subject: &EventSubject) -> bool {
        match subject {
            EventSubject::Case(id) => {
                event.case == Some(text::digest(id))
                    && event.details(&self.dialect).case_id.as_ref() == Some(id)
            }
            EventSubject::Job(id) => {
                (event.raw.contains(id.as_str()) || event.raw.contains('\\'))
                    && event.details(&self.dialect).job_id.as_ref() == Some(id)
            }
        }
    }
}
