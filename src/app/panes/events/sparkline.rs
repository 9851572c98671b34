//! A small chart of how many events arrived in the last two minutes, and the current rate.

use crate::{
    app::state::scrollback::{BUCKET_COUNT, BUCKET_SECONDS, Bucket},
    widgets::{Line, Role},
};

pub const BARS: [&str; 8] = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
/// A rate below this is shown with one decimal.
const LOW_RATE: f64 = 10.0;

/// One bar for each bucket. A bucket with errors has the error colour, or is an exclamation mark on
/// a terminal without colour.
pub fn sparkline(buckets: &[Bucket; BUCKET_COUNT], has_colour: bool) -> Line {
    let peak = buckets
        .iter()
        .map(|bucket| bucket.events)
        .max()
        .unwrap_or(0);
    let mut line = Line::default();

    for bucket in buckets {
        line = if bucket.events == 0 {
            line.and(Role::Border, BARS[0])
        } else if bucket.errors == 0 {
            line.and(Role::Good, bar(bucket.events, peak))
        } else if has_colour {
            line.and(Role::Error, bar(bucket.events, peak))
        } else {
            line.and(Role::Error, "!")
        };
    }

    // The last bucket is still filling, so the rate is taken from the one before it.
    let [.., last_full_bucket, _] = buckets;
    line.and(Role::Muted, format_rate(last_full_bucket))
}

/// The bar for a count from 1 to `peak`. Rounding up lifts even one event above the empty bar.
pub fn bar(events: u64, peak: u64) -> &'static str {
    let highest = BARS.len() as u64 - 1;
    let height = (events * highest).div_ceil(peak);

    BARS[height as usize]
}

fn format_rate(bucket: &Bucket) -> String {
    let per_second = bucket.events as f64 / BUCKET_SECONDS as f64;

    if per_second < LOW_RATE {
        format!(" {per_second:.1}/s")
    } else {
        format!(" {per_second:.0}/s")
    }
}
