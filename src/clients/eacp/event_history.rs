//! Reads the events that follow a number from an EACP agent's history.
//!
//! The history is normally paged by that number alone. The agent's own paging is followed only
//! past an empty page, and through a history that comes newest first.

use super::{Agent, dialect_hint, events::EventReader};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{
        event::{EventPage, EventRecord},
        list::{ListKind, PAGE_SIZE, Pager},
    },
};

/// When a page is too large, its size is divided by this for the next try.
const PAGE_SHRINK_FACTOR: usize = 10;

/// A history that comes newest first must be held whole to be put in order, up to this many events.
const MAX_REVERSED_EVENTS: usize = 100_000;

impl Agent {
    /// The page of the history that follows the event with this number.
    ///
    /// A full page of large events can be more than one reply may hold. Smaller pages are then
    /// requested until one fits.
    pub async fn event_page(&self, after: u64) -> Result<EventPage> {
        let mut page_size = PAGE_SIZE;

        loop {
            let mut pager = Pager::new(ListKind::Events { after });
            pager.page_size = page_size;

            match self.read_events(pager, after).await {
                Err(error) if error.kind == ErrorKind::TooLarge && page_size > 1 => {
                    page_size /= PAGE_SHRINK_FACTOR;
                }
                result => return result,
            }
        }
    }

    /// Reads up to the first page that has a new event.
    async fn read_events(&self, mut pager: Pager, after: u64) -> Result<EventPage> {
        let reader = EventReader::new(&self.current_dialect());
        let mut is_more_promised = false;
        let mut previous_cursor = after.to_string();

        while let Some(page) = self.turn_page(&mut pager).await? {
            let records = reader.read_page(&page);
            if is_newest_first(&records) {
                return self.read_backwards(records, pager, after).await;
            }
            self.check_event_numbers(&records, after)?;

            let mut events = in_order(records, after);
            if !events.records.is_empty() || page.facts.has_more != Some(true) {
                events.at_end |= page.facts.has_more == Some(false);
                return Ok(events);
            }

            // At the end of its history, an agent may keep giving the cursor at which to ask later.
            let cursor = page.facts.next_cursor.map(|cursor| cursor.value);
            let is_same_cursor = cursor.as_ref() == Some(&previous_cursor);
            previous_cursor = cursor.unwrap_or_default();

            is_more_promised = page.facts.insists_on_more || !is_same_cursor;
            if !is_more_promised {
                break;
            }
        }

        match pager.why_incomplete {
            Some(error) if is_more_promised => Err(error),
            _ => Ok(in_order(Vec::new(), after)),
        }
    }

    /// Reads on from the newest events, until the one that follows `after` has been reached.
    async fn read_backwards(
        &self,
        mut records: Vec<EventRecord>,
        mut pager: Pager,
        after: u64,
    ) -> Result<EventPage> {
        let reader = EventReader::new(&self.current_dialect());
        let is_far_enough = |records: &[EventRecord]| {
            let oldest = records.iter().rev().find_map(EventRecord::sequence);
            oldest.is_some_and(|oldest| oldest <= after.saturating_add(1))
        };

        while !is_far_enough(&records) {
            if records.len() >= MAX_REVERSED_EVENTS {
                return Err(Error::failed(format!(
                    "the history comes newest first, and has over {MAX_REVERSED_EVENTS} events \
                     after {after}"
                )));
            }

            match self.turn_page(&mut pager).await? {
                Some(page) => records.extend(reader.read_page(&page)),
                None => match pager.why_incomplete {
                    Some(error) => return Err(error),
                    None => break,
                },
            }
        }

        Ok(in_order(records, after))
    }

    /// Fails if the numbers on a page show that the dialect does not fit the agent.
    fn check_event_numbers(&self, records: &[EventRecord], after: u64) -> Result<()> {
        let numbers = || records.iter().filter_map(EventRecord::sequence);

        if !records.is_empty() && numbers().count() == 0 {
            let error = Error::failed("the events in the history have no readable number");
            return Err(error.with_hint(dialect_hint(self.name(), "event_sequence")));
        }

        // An agent that takes "after" to mean "from" sends one earlier event. An agent that sends
        // more than one has not understood the parameter at all.
        let earlier_events = numbers().filter(|number| *number <= after).count();
        if earlier_events > 1 {
            let message = format!("the agent ignores the request for events after {after}");
            let hint = dialect_hint(self.name(), "events_after_param");
            return Err(Error::failed(message).with_hint(hint));
        }

        Ok(())
    }
}

fn is_newest_first(records: &[EventRecord]) -> bool {
    let numbers: Vec<u64> = records.iter().filter_map(EventRecord::sequence).collect();

    numbers.len() > 1 && numbers.is_sorted_by(|earlier, later| earlier > later)
}

/// The records that follow `after`, oldest first.
fn in_order(mut records: Vec<EventRecord>, after: u64) -> EventPage {
    // Zero asks for the whole history, which may begin with an event numbered 0.
    if after > 0 {
        records.retain(|record| record.sequence().is_none_or(|number| number > after));
    }
    if records.iter().all(|record| record.sequence().is_some()) {
        records.sort_by_key(EventRecord::sequence);
    }

    let highest_number = records.iter().filter_map(EventRecord::sequence).max();
    let last = highest_number.filter(|number| *number > after);

    EventPage {
        at_end: last.is_none(),
        records,
        last,
    }
}
