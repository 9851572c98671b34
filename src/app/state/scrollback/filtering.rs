//! Decides which rows of the scrollback are shown.
//!
//! A new filter is applied to a slice of the rows at a time, newest first. The screen fills at
//! once, and no key has to wait until the whole scrollback has been searched.

use super::{Content, Row, RowId, Scrollback};
use crate::{
    model::{event::Event, event_subject::EventSubject, ids::AgentId},
    text,
    workflows::filter::{Completer, FieldCheck, FilterQuery, Searched},
};

/// How many rows a new filter is applied to between two checks for input.
const ROWS_PER_SLICE: usize = 2000;
/// Completions come from this many of the newest rows.
const ROWS_FOR_COMPLETION: usize = 5000;

/// Everything that decides whether a row is shown. The default shows every row.
#[derive(Clone, Default)]
pub struct EventFilter {
    /// What the operator typed in the filter bar.
    pub query: FilterQuery,
    /// Only this agent's rows are shown.
    pub agent: Option<AgentId>,
    /// Only the events about this case or job are shown.
    pub subject: Option<EventSubject>,
}

impl EventFilter {
    pub fn includes_agent(&self, agent: AgentId) -> bool {
        self.agent.is_none_or(|only| only == agent)
    }

    /// Whether any event of this agent can pass. A subject belongs to one agent.
    pub fn may_show(&self, agent: AgentId) -> bool {
        let is_of_agent = |subject: &EventSubject| subject.agent == agent;

        self.includes_agent(agent) && self.subject.as_ref().is_none_or(is_of_agent)
    }
}

impl Scrollback {
    pub fn filter(&self) -> &EventFilter {
        &self.filter
    }

    /// Hides every row, and applies the new filter to the newest slice.
    pub fn set_filter(&mut self, filter: EventFilter) {
        for source in self.sources.iter_mut() {
            source.query = filter.query.for_events(&source.dialect);
        }
        self.field_check = FieldCheck::new(&filter.query);
        self.filter = filter;

        for row in &mut self.rows {
            row.is_shown = false;
        }
        self.counts.shown = 0;

        // The highest serial also covers rows that are added later within the same millisecond.
        self.unfiltered_up_to = Some(RowId {
            millisecond: self.rows.back().map_or(0, |row| row.id.millisecond),
            serial: u64::MAX,
        });
        self.filter_next_slice();
    }

    /// Whether there are rows that the filter has not yet been applied to.
    pub fn is_filtering(&self) -> bool {
        self.unfiltered_up_to.is_some()
    }

    /// Applies the filter to the next slice of rows.
    pub fn filter_next_slice(&mut self) {
        let Some(last_unfiltered) = self.unfiltered_up_to else {
            return;
        };
        let end = self.rows.partition_point(|row| row.id <= last_unfiltered);
        let start = end.saturating_sub(ROWS_PER_SLICE);

        for index in start..end {
            let row = &self.rows[index];
            if let Some(event) = row.event() {
                self.sources[row.agent].show_to_check(event, &mut self.field_check);
            }

            // A row that is already shown was added after the filter was set, and has been counted.
            if row.is_shown || !self.passes_filter(row.agent, &row.content) {
                continue;
            }

            if row.event().is_some() {
                self.counts.shown += 1;
            }
            self.rows[index].is_shown = true;
        }

        self.unfiltered_up_to = start.checked_sub(1).map(|index| self.rows[index].id);
    }

    /// Applies the filter to all remaining rows at once.
    pub fn finish_filtering(&mut self) {
        while self.is_filtering() {
            self.filter_next_slice();
        }
    }

    /// The events that pass the filter, and those that it has not been applied to yet.
    pub fn rows_that_may_pass(&self) -> impl Iterator<Item = &Row> {
        let is_unfiltered = |row: &Row| Some(row.id) <= self.unfiltered_up_to;

        self.rows
            .iter()
            .filter(move |row| row.is_shown || is_unfiltered(row))
    }

    /// The sentences that point out the filter's fields which no event has.
    pub fn filter_warnings(&self) -> Vec<String> {
        if self.is_filtering() {
            return Vec::new();
        }

        self.field_check.warnings("event")
    }

    /// Shows the newest events of the agents in view to the completer.
    pub fn show_to_completer(&self, completer: &mut Completer) {
        let newest_first = self.rows.iter().rev();
        let in_view = newest_first.filter(|row| self.filter.includes_agent(row.agent));

        for row in in_view.take(ROWS_FOR_COMPLETION) {
            let source = &self.sources[row.agent];

            if let Some(event) = row.event() {
                let labels = event.labels(&source.name);
                completer.observe_event(Searched::new(&event.raw, &labels), &source.dialect);
            }
        }
    }

    /// The events about one case, newest first, whether or not the filter shows them.
    pub fn events_of_case<'a>(
        &'a self,
        agent: AgentId,
        id: &'a str,
    ) -> impl Iterator<Item = &'a Row> {
        let source = &self.sources[agent];
        let id_digest = text::digest(id);
        let is_about_case =
            move |event: &Event| event.is_about_case(id, id_digest, &source.dialect);

        self.rows
            .iter()
            .rev()
            .filter(move |row| row.agent == agent && row.event().is_some_and(is_about_case))
    }

    pub(super) fn passes_filter(&self, agent: AgentId, content: &Content) -> bool {
        if !self.filter.includes_agent(agent) {
            return false;
        }
        // An agent's markers are shown whatever the query and the subject are.
        let Content::Event(event) = content else {
            return true;
        };

        if self.filter.query.is_empty() {
            return self.is_about_subject(agent, event);
        }

        let source = &self.sources[agent];
        let labels = event.labels(&source.name);

        source.query.matches(&event.raw, &labels) && self.is_about_subject(agent, event)
    }

    /// Whether the event is about the filter's subject. With no subject, every event is.
    fn is_about_subject(&self, agent: AgentId, event: &Event) -> bool {
        let Some(subject) = &self.filter.subject else {
            return true;
        };

        subject.agent == agent && subject.is_named_by(event, &self.sources[agent].dialect)
    }
}
