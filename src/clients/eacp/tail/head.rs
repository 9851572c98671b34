//! Finds the head of an agent's history, its newest events, although it can only be read forwards.
//!
//! The search jumps ahead by ever larger steps until a request reaches the end of the history. It
//! then works backwards by bisection, until it has enough events. No page is wasted: one that stops
//! short of the events found so far is set aside, and joins them when the search gets back to it.

use crate::{
    error::Result,
    model::{
        event::{EventPage, EventRecord},
        list::PageCount,
    },
};

/// Each jump ahead is this many times as long as the one before.
const JUMP_GROWTH: u64 = 16;
/// No higher number is asked for, because an agent may parse it as a signed integer.
const HIGHEST_REQUESTED_NUMBER: u64 = i64::MAX.unsigned_abs();

/// The newest events of a history, oldest first.
pub struct NewestEvents {
    pub records: Vec<EventRecord>,
    /// Every event after this number is in `records`.
    pub after: u64,
}

/// The last `wanted` records that follow the number `start_after`. `read_page_after` requests one
/// page of the history.
pub async fn newest<F>(
    start_after: u64,
    wanted: usize,
    read_page_after: impl Fn(u64) -> F,
) -> Result<NewestEvents>
where
    F: Future<Output = Result<EventPage>>,
{
    let mut search = Search::default();
    let mut next_request = Some(start_after);
    let mut page_count = PageCount::default();

    // Even if no record is wanted, one is needed to learn where the history ends.
    while let Some(after) = next_request
        && search.found_count < wanted.max(1)
    {
        let page = read_page_after(after).await?;

        search.add_page(after, page);
        next_request = search.next_request();

        // Every page narrows the search, so every page is progress.
        page_count.add(true)?;
    }

    Ok(search.into_newest(wanted, start_after))
}

/// What the search has learned so far.
#[derive(Default)]
struct Search {
    /// Pages that join up to the end of the history, the newest page first.
    found_pages: Vec<Vec<EventRecord>>,
    /// The number of records in `found_pages`.
    found_count: usize,
    /// Every event after this number is in `found_pages`. It is `None` until the end is reached.
    found_after: Option<u64>,
    /// The last request added records to `found_pages`.
    has_just_found_records: bool,
    /// Pages that may have unread events after them, the oldest page first.
    detached_pages: Vec<DetachedPage>,
    /// The length of the last jump ahead, in event numbers.
    jump: u64,
}

/// A page that does not yet join up to the end of the history.
struct DetachedPage {
    /// The number that the page was requested after.
    after: u64,
    /// The number of the page's last record.
    last: u64,
    records: Vec<EventRecord>,
}

impl Search {
    fn add_page(&mut self, after: u64, page: EventPage) {
        let count_before = self.found_count;

        if let Some(last) = page.last
            && !page.at_end
            && self
                .found_after
                .is_none_or(|found_after| last < found_after)
        {
            self.detached_pages.push(DetachedPage {
                after,
                last,
                records: page.records,
            });
        } else {
            self.join_page(after, page.records);
        }

        self.has_just_found_records = self.found_count > count_before;
    }

    /// Adds a page that reaches the events found so far, and the detached pages that then do too.
    fn join_page(&mut self, mut after: u64, mut records: Vec<EventRecord>) {
        if let Some(found_after) = self.found_after {
            records.retain(|record| record.sequence().is_none_or(|number| number <= found_after));
        }

        loop {
            self.found_count += records.len();
            self.found_pages.push(records);
            self.found_after = Some(after);

            let adjoining = self.detached_pages.pop_if(|page| page.last >= after);
            let Some(page) = adjoining else {
                return;
            };
            after = page.after;
            records = page.records;
        }
    }

    /// The number to read after next, or `None` if the whole history has been read.
    fn next_request(&mut self) -> Option<u64> {
        let page = self.detached_pages.last()?;
        let first_number = page.records.iter().find_map(EventRecord::sequence);
        // The range of numbers that one page covers, going by this page.
        let page_span = (page.last - first_number.unwrap_or(page.last)).max(1);

        let Some(found_after) = self.found_after else {
            self.jump = self.jump.max(page_span).saturating_mul(JUMP_GROWTH);
            let target = page.last.saturating_add(self.jump);

            return Some(target.min(HIGHEST_REQUESTED_NUMBER).max(page.last));
        };

        let unread_span = found_after - page.last;
        if unread_span <= page_span {
            Some(page.last)
        } else if self.has_just_found_records {
            // There are probably more events just before those, so step back by one page.
            Some(found_after - page_span)
        } else {
            Some(page.last + unread_span / 2)
        }
    }

    fn into_newest(self, wanted: usize, start_after: u64) -> NewestEvents {
        let mut records: Vec<EventRecord> = self.found_pages.into_iter().rev().flatten().collect();

        let excess = records.len().saturating_sub(wanted);
        let last_dropped = records[..excess]
            .iter()
            .rev()
            .find_map(EventRecord::sequence);
        records.drain(..excess);

        NewestEvents {
            records,
            after: last_dropped.or(self.found_after).unwrap_or(start_after),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;

    /// A history in memory, which counts the requests for its pages.
    struct FakeHistory<'a> {
        numbers: &'a [u64],
        page_size: usize,
        /// The last page says that it is the last. Otherwise only an empty page shows the end.
        announces_end: bool,
        requests: Cell<usize>,
    }

    impl FakeHistory<'_> {
        fn numbers_after(&self, after: u64) -> &[u64] {
            let start = self.numbers.partition_point(|number| *number <= after);

            &self.numbers[start..]
        }

        fn page_after(&self, after: u64) -> EventPage {
            self.requests.set(self.requests.get() + 1);

            let remaining = self.numbers_after(after);
            let on_page = &remaining[..remaining.len().min(self.page_size)];
            let is_last_page = on_page.len() == remaining.len();
            let to_record = |number: &u64| EventRecord::Withheld(Some(*number));

            EventPage {
                records: on_page.iter().map(to_record).collect(),
                last: on_page.last().copied(),
                at_end: on_page.is_empty() || (self.announces_end && is_last_page),
            }
        }

        /// Runs the search, checks that its `after` is true, and returns the numbers found.
        fn search(&self, start_after: u64, wanted: usize) -> Vec<u64> {
            let read_page = |after| std::future::ready(Ok(self.page_after(after)));
            let search = newest(start_after, wanted, read_page);
            let NewestEvents { records, after } = search.now_or_never().unwrap().unwrap();

            let found: Vec<u64> = records.iter().filter_map(EventRecord::sequence).collect();
            assert_eq!(found, self.numbers_after(after));

            found
        }
    }

    #[test]
    fn five_million_events_take_fewer_than_sixty_requests() {
        let consecutive = |n| n;
        let every_third = |n| n * 3;
        let like_timestamps = |n| 1_798_000_000_000 + n * 977;
        let jump_near_the_end = |n| n + n / 4_999_950 * 1_000_000;
        let numberings: [fn(u64) -> u64; 4] =
            [consecutive, every_third, like_timestamps, jump_near_the_end];

        for numbering in numberings {
            let numbers: Vec<u64> = (1..=5_000_000).map(numbering).collect();

            for announces_end in [true, false] {
                let history = FakeHistory {
                    numbers: &numbers,
                    page_size: 100,
                    announces_end,
                    requests: Cell::new(0),
                };

                let found = history.search(0, 300);

                let requests = history.requests.get();
                assert_eq!(found, numbers[numbers.len() - 300..]);
                assert!(requests <= 55, "{requests} requests");
            }
        }
    }

    /// Rising numbers: mostly close together, with an occasional huge jump.
    fn any_numbering() -> impl Strategy<Value = Vec<u64>> {
        let step = prop_oneof![20 => 1_u64..4, 1 => 1_u64..1_000_000_000];

        prop::collection::vec(step, 0..400).prop_map(|steps| {
            let mut numbers = Vec::new();
            for step in steps {
                numbers.push(numbers.last().unwrap_or(&0) + step);
            }
            numbers
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded_proptest_config(200))]

        #[test]
        fn the_last_events_are_found_whatever_the_numbering(
            numbers in any_numbering(),
            start_after in 0_u64..50,
            wanted in 0_usize..120,
            page_size in 1_usize..30,
            announces_end in any::<bool>(),
        ) {
            let history = FakeHistory {
                numbers: &numbers,
                page_size,
                announces_end,
                requests: Cell::new(0),
            };

            let found = history.search(start_after, wanted);

            let eligible = history.numbers_after(start_after);
            prop_assert_eq!(found, &eligible[eligible.len().saturating_sub(wanted)..]);
        }
    }
}
