//! The bars of the histogram: their counts, which one is selected, and how they are drawn.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use ratatui::layout::Rect;

use crate::{
    app::panes::events::sparkline::{BARS, bar},
    model::period::Period,
    text,
    widgets::{Canvas, Line, Role},
    workflows::timeline::{Bucket, BucketSize, Histogram, TimeSpan},
};

/// The rows below the bars: the errors alone, the pointer and the times.
const ROWS_BELOW: usize = 3;
const MOST_COLUMNS_PER_BAR: usize = 6;
/// So many bars show how many errors were usual before a burst.
const BARS_BEFORE_BURST: usize = 6;
const LABEL_GAP: usize = 3;
const SECONDS_PER_MINUTE: i64 = 60;
const SECONDS_PER_DAY: i64 = 86_400;

/// Equal buckets that cover a period. There is always at least one.
pub struct Bars {
    pub size: BucketSize,
    buckets: Vec<Bucket>,
    /// Where the last bar ends, which may be before it is full.
    end: Timestamp,
    /// The bars before this one have not been counted.
    pub first_counted: usize,
    selected: usize,
}

impl Bars {
    /// At most `room` empty bars. They begin and end on round times, except that they end `now`.
    pub fn over(period: Period, room: u16, now: Timestamp) -> Self {
        let mut histogram = Histogram::fitting(room);
        histogram.cover(TimeSpan {
            since: Some(period.since),
            until: Some(period.until),
        });
        let buckets = histogram.buckets();

        let size = SignedDuration::from_secs(histogram.size().seconds());
        let last_start = buckets.last().map_or(period.until, |bucket| bucket.start);

        Self {
            size: histogram.size(),
            end: last_start.checked_add(size).unwrap_or(now).min(now),
            first_counted: buckets.len(),
            selected: buckets.len().saturating_sub(1),
            buckets,
        }
    }

    pub fn count(&self) -> usize {
        self.buckets.len()
    }

    pub fn counted(&self) -> &[Bucket] {
        &self.buckets[self.first_counted..]
    }

    pub fn period_of(&self, bars: Range<usize>) -> Period {
        let start_of = |index: usize| match self.buckets.get(index) {
            Some(bucket) => bucket.start,
            None => self.end,
        };

        Period {
            since: start_of(bars.start),
            until: start_of(bars.end),
        }
    }

    pub fn whole_period(&self) -> Period {
        self.period_of(0..self.count())
    }

    pub fn selected_period(&self) -> Period {
        self.period_of(self.selected..self.selected + 1)
    }

    /// Returns `None` if the selected bar has not been counted.
    pub fn selected_bucket(&self) -> Option<&Bucket> {
        self.counted()
            .get(self.selected.checked_sub(self.first_counted)?)
    }

    /// Takes the counts of the bars from `first` up to those that were counted before.
    pub fn fill(&mut self, first: usize, counted: &[Bucket]) {
        for bucket in &mut self.buckets[first..self.first_counted] {
            if let Some(found) = counted.iter().find(|other| other.start == bucket.start) {
                *bucket = *found;
            }
        }

        self.first_counted = first;
    }

    pub fn move_selection(&mut self, steps: isize) {
        let last = self.count().saturating_sub(1);

        self.selected = self.selected.saturating_add_signed(steps).min(last);
    }

    /// Selects the bar in which the worst burst of errors begins.
    pub fn select_start_of_errors(&mut self) {
        let errors: Vec<u64> = self.counted().iter().map(|bucket| bucket.errors).collect();

        if let Some(start) = start_of_burst(&errors) {
            self.selected = self.first_counted + start;
        }
    }
}

/// The first of the run of bars that lead up to the peak and have more than half its errors.
fn start_of_burst(errors: &[u64]) -> Option<usize> {
    let peak = (0..errors.len()).max_by_key(|index| errors[*index])?;
    let is_high = |count: &&u64| **count > errors[peak] / 2;
    let start = peak - errors[..peak].iter().rev().take_while(is_high).count();

    // A burst that begins late in a bar lifts that bar only a little above those before it.
    let [earlier @ .., last] = &errors[..start] else {
        return Some(start);
    };
    let usual = earlier.iter().rev().take(BARS_BEFORE_BURST).max();
    let has_begun = usual.is_some_and(|usual| *last > usual.saturating_mul(2));

    Some(start - usize::from(has_begun))
}

// Drawing.
impl Bars {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, zone: &TimeZone) {
        let room = usize::from(area.width);
        let height = usize::from(area.height).saturating_sub(ROWS_BELOW);

        // On a screen that has shrunk, only the bars up to the selected one may fit.
        let first = (self.selected + 1).saturating_sub(room);
        let chart = Chart {
            bars: self,
            shown: first..self.count().min(first + room),
            bar_width: (room / self.count().max(1)).clamp(1, MOST_COLUMNS_PER_BAR),
            height,
            has_colour: canvas.has_colour(),
        };

        for row in 0..height {
            canvas.line(area, row, &chart.bar_row(height - 1 - row));
        }
        canvas.line(area, height, &chart.pointer_row());
        canvas.line(area, height + 1, &chart.time_row(zone, room));
        canvas.line(area, height + 2, &chart.error_row());
    }
}

/// The bars, laid out for one area.
struct Chart<'a> {
    bars: &'a Bars,
    shown: Range<usize>,
    bar_width: usize,
    height: usize,
    has_colour: bool,
}

impl Chart<'_> {
    /// A row that has, for each bar, the symbol that `cell` gives for its index.
    fn row(&self, cell: impl Fn(usize) -> (Role, &'static str)) -> Line {
        let gap = usize::from(self.bar_width > 2);
        let mut line = Line::default();

        for index in self.shown.clone() {
            let (role, symbol) = cell(index);
            line = line.and(role, symbol.repeat(self.bar_width - gap) + &" ".repeat(gap));
        }

        line
    }

    /// The largest amount of any bar. It is at least 1, so that it can be divided by.
    fn peak(&self, amount: impl Fn(&Bucket) -> u64) -> u64 {
        let largest = self.bars.buckets.iter().map(amount).max();

        largest.unwrap_or(0).max(1)
    }

    /// The cells that are `level` rows above the base. The errors are the lowest part of a bar.
    fn bar_row(&self, level: usize) -> Line {
        let peak = self.peak(|bucket| bucket.count);
        let steps_at_peak = (self.height * BARS.len()) as u64;
        let steps_in_cell = |count: u64| {
            let steps = count.saturating_mul(steps_at_peak).div_ceil(peak) as usize;
            steps.saturating_sub(level * BARS.len()).min(BARS.len())
        };

        self.row(|index| {
            let bucket = &self.bars.buckets[index];
            let is_selected = index == self.bars.selected;
            let has_errors = steps_in_cell(bucket.errors) > 0;

            match steps_in_cell(bucket.count).checked_sub(1) {
                None if index < self.bars.first_counted => (Role::Border, "░"),
                None => (Role::Text, " "),
                Some(_) if has_errors && !self.has_colour => (Role::Error, "!"),
                Some(step) if has_errors => (Role::Error, BARS[step]),
                Some(step) if is_selected => (Role::Key, BARS[step]),
                Some(step) => (Role::Muted, BARS[step]),
            }
        })
    }

    fn pointer_row(&self) -> Line {
        self.row(|index| {
            if index == self.bars.selected {
                (Role::Key, "↑")
            } else {
                (Role::Border, "─")
            }
        })
    }

    /// The errors on a scale of their own, because among many events they hardly show.
    fn error_row(&self) -> Line {
        let peak = self.peak(|bucket| bucket.errors);

        self.row(|index| match self.bars.buckets[index].errors {
            0 => (Role::Text, " "),
            errors => (Role::Error, bar(errors, peak)),
        })
    }

    /// The start of a bar, under every so many bars.
    fn time_row(&self, zone: &TimeZone, room: usize) -> Line {
        let seconds = self.bars.size.seconds();
        let format = if seconds < SECONDS_PER_MINUTE {
            "%H:%M:%S"
        } else if seconds >= SECONDS_PER_DAY {
            "%Y-%m-%d"
        } else if self.bars.whole_period().length().as_secs() > SECONDS_PER_DAY {
            "%m-%d %H:%M"
        } else {
            "%H:%M"
        };

        let mut row = String::new();
        for (position, bucket) in self.bars.buckets[self.shown.clone()].iter().enumerate() {
            let column = position * self.bar_width;
            let label = zone.to_datetime(bucket.start).strftime(format).to_string();

            let is_clear = row.is_empty() || column >= row.len() + LABEL_GAP;
            if is_clear && column + label.len() <= room {
                row = text::pad(&row, column) + &label;
            }
        }

        Line::muted(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steady_errors_before_a_burst_are_not_part_of_it() {
        assert_eq!(start_of_burst(&[0, 0, 0, 2, 3, 2, 4, 18, 25, 24]), Some(7));
    }

    #[test]
    fn a_burst_may_begin_late_in_a_bar() {
        assert_eq!(start_of_burst(&[0, 0, 0, 40, 800, 801, 800]), Some(3));
    }
}
