//! Finds the event number of a time, although a history can only be asked for numbers.
//!
//! The search keeps a page that lies before the time, and a number that lies after it. It guesses
//! between them by the rate of events, and bisects if guessing does not converge. A page's time is
//! the median of its events' times. When in doubt the search ends too early in the history, which
//! costs some reading and loses nothing.

use jiff::{SignedDuration, Timestamp};

use super::{
    history::{History, StartingPoint},
    pages::{HIGHEST_NUMBER, numbers_covered},
    times::{TimeReader, median},
};
use crate::{error::Result, model::event::EventPage, time};

/// Times may be out of order by this much, or by [`DISORDER_PAGES`], whichever is less.
pub(super) const DISORDER: SignedDuration = SignedDuration::from_secs(60);
pub(super) const DISORDER_PAGES: u64 = 16;
/// The distances, in pages, at which the search looks for a page that is [`DISORDER`] earlier.
const STEPS_BACK: [u64; 2] = [1, 4];

const MOST_PROBES: usize = 90;
/// After this many probes the rate of events is taken to be too uneven to guess by.
const MOST_GUESSES: usize = 12;
/// While no later page is known, each jump ahead is at least this many times the one before.
const JUMP_GROWTH: u64 = 8;

/// What one page says about where it is in time.
#[derive(Clone, Copy)]
struct Probe {
    /// The number that the page was requested after.
    after: u64,
    last: u64,
    /// How many numbers the page covers.
    width: u64,
    record_count: u64,
    time: Option<Timestamp>,
    at_end: bool,
}

/// What the search has learned so far.
struct Search {
    target: Timestamp,
    /// The first page of the history, from which the rate of events is measured.
    first: Probe,
    /// The last page known to lie before the target.
    earlier: Option<Probe>,
    /// The first page known to lie after the target, or beyond the end of the history.
    later: Option<Probe>,
    /// The first of the pages between those two that had no times, stretched to the last of them.
    untimed: Option<Probe>,
    jump: u64,
    probe_count: usize,
}

pub(super) async fn find(history: &History, target: Timestamp) -> Result<StartingPoint> {
    let times = history.time_reader();

    let first_page = history.page_after(0).await?;
    let mut search = Search::new(target, Probe::of(0, &first_page, &times));

    while let Some(after) = search.next_probe() {
        let page = history.page_after(after).await?;
        search.add(Probe::of(after, &page, &times));
    }

    let after = match search.earlier {
        Some(earlier) => {
            let full_page = earlier.widened_to(search.first.record_count);
            allow_for_disorder(history, full_page, target).await?
        }
        None => 0,
    };
    let first_time = times.times_of(&first_page.records).next();

    Ok(StartingPoint {
        after,
        history_begins: first_time.filter(|first| after == 0 && *first > target),
    })
}

/// Steps back from the last page before the target, past any event that came ahead of its time.
async fn allow_for_disorder(history: &History, earlier: Probe, target: Timestamp) -> Result<u64> {
    let times = history.time_reader();
    let is_far_enough = |probe: Probe| {
        probe
            .time
            .is_some_and(|time| target.duration_since(time) > DISORDER)
    };
    let pages_back = |pages: u64| {
        let distance = earlier.width.saturating_mul(pages);
        earlier.after.saturating_sub(distance)
    };

    for after in STEPS_BACK.map(pages_back) {
        if after == 0 {
            return Ok(0);
        }

        let page = history.page_after(after).await?;
        if is_far_enough(Probe::of(after, &page, &times)) {
            return Ok(after);
        }
    }

    Ok(pages_back(DISORDER_PAGES))
}

impl Probe {
    fn of(after: u64, page: &EventPage, times: &TimeReader) -> Self {
        Self {
            after,
            last: page.last.unwrap_or(after),
            width: numbers_covered(page),
            record_count: page.records.len() as u64,
            time: median(times.times_of(&page.records)),
            at_end: page.at_end || page.last.is_none(),
        }
    }

    /// The probe with the width of a page of this many records. A history's last page is short.
    fn widened_to(mut self, record_count: u64) -> Self {
        let factor = record_count / self.record_count.max(1);

        self.width = self.width.saturating_mul(factor.max(1));
        self
    }

    /// The number of the event whose time is the page's.
    fn middle(self) -> u64 {
        self.last.saturating_sub(self.width / 2)
    }
}

impl Search {
    fn new(target: Timestamp, first: Probe) -> Self {
        let mut search = Self {
            target,
            first,
            earlier: None,
            later: None,
            untimed: None,
            jump: first.width,
            probe_count: 0,
        };

        search.add(first);
        search
    }

    fn add(&mut self, probe: Probe) {
        self.probe_count += 1;

        match probe.time {
            Some(time) if time < self.target => {
                self.earlier = Some(probe);
                self.untimed = None;
            }
            None if !probe.at_end => self.untimed.get_or_insert(probe).last = probe.last,
            _ => self.later = Some(probe),
        }

        // If nothing after the pages without times is early enough, the target is not after them.
        if self.untimed.is_some() && self.is_closed() {
            self.later = self.untimed.take();
        }
    }

    /// The last page after which the search goes on.
    fn floor(&self) -> Option<Probe> {
        self.untimed.or(self.earlier)
    }

    /// Whether no unread number is left between the floor and the later page.
    fn is_closed(&self) -> bool {
        self.floor().is_none_or(|floor| {
            floor.at_end || self.later.is_some_and(|later| later.after <= floor.last)
        })
    }

    /// The number to read after next, or `None` if the search is over.
    fn next_probe(&mut self) -> Option<u64> {
        if self.is_closed() || self.probe_count >= MOST_PROBES {
            return None;
        }
        let floor = self.floor()?;

        let Some(later) = self.later else {
            self.jump = self.jump.saturating_mul(JUMP_GROWTH);
            let jumped = floor.last.saturating_add(self.jump);
            let after = jumped.max(self.guess().unwrap_or(0));

            return Some(after.min(HIGHEST_NUMBER).max(floor.last));
        };

        // A probe any closer to the later page would mostly repeat that page.
        let highest = later.after.saturating_sub(floor.width).max(floor.last);
        let halfway = floor.last.midpoint(later.after);
        let guess = self.guess().filter(|guess| *guess < later.last);

        Some(guess.unwrap_or(halfway).clamp(floor.last, highest))
    }

    /// Where the target's page would begin if events came at an even rate.
    fn guess(&self) -> Option<u64> {
        if self.probe_count >= MOST_GUESSES || self.untimed.is_some() {
            return None;
        }

        let earlier = self.earlier?;
        let (from, to) = match self.later {
            Some(later) if later.time.is_some() => (earlier, later),
            _ => (self.first, earlier),
        };

        let millis = time::millis_between(from.time?, to.time?);
        if millis <= 0 {
            return None;
        }
        let numbers_per_milli = to.middle().checked_sub(from.middle())? as f64 / millis as f64;
        let millis_ahead = time::millis_between(earlier.time?, self.target) as f64;

        let distance = (millis_ahead * numbers_per_milli) as u64;
        let number = earlier.middle().saturating_add(distance);
        Some(number.saturating_sub(earlier.width))
    }
}
