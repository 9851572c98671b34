//! Finding the newest events of a history that can only be read forwards.
//!
//! Probes gallop ahead until one finds the end, then bisect. Every page that is read is kept: one that stops short of
//! the known end is an island, which joins the result when the search comes back down to it.

use crate::{
    error::Result,
    model::event::{EventPage, EventRecord},
};

const GALLOP: u64 = 16;

pub struct Newest {
    pub records: Vec<EventRecord>,
    /// Everything after this number is in `records`.
    pub after: u64,
}

struct Island {
    after: u64,
    last: u64,
    records: Vec<EventRecord>,
}

/// The last `wanted` records that follow `floor`.
pub async fn newest<F>(floor: u64, wanted: usize, read_after: impl Fn(u64) -> F) -> Result<Newest>
where
    F: Future<Output = Result<EventPage>>,
{
    let mut islands: Vec<Island> = Vec::new();
    // Newest page first. Everything after `known_from` is in here.
    let (mut pages, mut count, mut known_from) = (Vec::new(), 0, None::<u64>);
    let (mut after, mut stride) = (floor, 0_u64);
    loop {
        let EventPage {
            mut records,
            last,
            at_end,
        } = read_after(after).await?;
        let before = count;
        match last.filter(|last| !at_end && known_from.is_none_or(|known| *last < known)) {
            Some(last) => islands.push(Island {
                after,
                last,
                records,
            }),
            None => {
                records.retain(|record| {
                    record
                        .sequence()
                        .zip(known_from)
                        .is_none_or(|(own, known)| own <= known)
                });
                let mut joined = Some((after, records));
                while let Some((from, records)) = joined {
                    count += records.len();
                    pages.push(records);
                    known_from = Some(from);
                    joined = islands
                        .pop_if(|island| island.last >= from)
                        .map(|island| (island.after, island.records));
                }
            }
        }
        let Some(island) = islands.last().filter(|_| count < wanted.max(1)) else {
            break;
        };
        let first = island
            .records
            .iter()
            .find_map(EventRecord::sequence)
            .unwrap_or(island.last);
        let page_span = (island.last - first).max(1);
        after = match known_from.map(|known| known - island.last) {
            None => {
                stride = stride.max(page_span).saturating_mul(GALLOP);
                island
                    .last
                    .saturating_add(stride)
                    .min(i64::MAX.unsigned_abs())
                    .max(island.last)
            }
            Some(unknown) if unknown <= page_span => island.last,
            // The last probe found events, so the page before it is probably as dense as the island.
            Some(unknown) if count > before => island.last + unknown - page_span,
            Some(unknown) => island.last + unknown / 2,
        };
    }
    let mut records: Vec<EventRecord> = pages.into_iter().rev().flatten().collect();
    let dropped = records
        .drain(..records.len().saturating_sub(wanted))
        .filter_map(|record| record.sequence())
        .next_back();
    Ok(Newest {
        records,
        after: dropped.or(known_from).unwrap_or(floor),
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;

    /// The numbers found, and how many requests it took.
    fn search(
        numbers: &[u64],
        floor: u64,
        wanted: usize,
        page: usize,
        says_end: bool,
    ) -> (Vec<u64>, usize) {
        let requests = Cell::new(0);
        let read = |after| {
            requests.set(requests.get() + 1);
            let rest = &numbers[numbers.partition_point(|n| *n <= after)..];
            let shown = &rest[..rest.len().min(page)];
            let records = shown
                .iter()
                .map(|n| EventRecord::Withheld(Some(*n)))
                .collect();
            let at_end = shown.is_empty() || (says_end && rest.len() <= page);
            std::future::ready(Ok(EventPage {
                records,
                last: shown.last().copied(),
                at_end,
            }))
        };
        let newest = newest(floor, wanted, read).now_or_never().unwrap().unwrap();
        let found: Vec<u64> = newest
            .records
            .iter()
            .filter_map(EventRecord::sequence)
            .collect();
        assert_eq!(
            found,
            numbers[numbers.partition_point(|n| *n <= newest.after)..]
        );
        (found, requests.get())
    }

    #[test]
    fn five_million_events_take_fewer_than_sixty_requests() {
        let spacings: [fn(u64) -> u64; 4] = [
            |n| n,
            |n| n * 3,
            |n| 1_798_000_000_000 + n * 977,
            |n| n + n / 4_999_950 * 1_000_000,
        ];
        for (spacing, says_end) in spacings
            .into_iter()
            .flat_map(|spacing| [(spacing, true), (spacing, false)])
        {
            let numbers: Vec<u64> = (1..=5_000_000).map(spacing).collect();
            let (found, requests) = search(&numbers, 0, 300, 100, says_end);
            assert_eq!(found, numbers[numbers.len() - 300..]);
            assert!(requests <= 55, "{requests} requests");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn the_last_events_are_found_whatever_the_numbering(
            steps in prop::collection::vec(prop_oneof![20 => 1_u64..4, 1 => 1_u64..1_000_000_000], 0..400),
            (floor, wanted, page, says_end) in (0_u64..50, 0_usize..120, 1_usize..30, any::<bool>()),
        ) {
            let numbers: Vec<u64> = steps.iter().scan(0, |sum, step| { *sum += step; Some(*sum) }).collect();
            let eligible = &numbers[numbers.partition_point(|n| *n <= floor)..];
            let (found, _) = search(&numbers, floor, wanted, page, says_end);
            prop_assert_eq!(found, &eligible[eligible.len().saturating_sub(wanted)..]);
        }
    }
}
