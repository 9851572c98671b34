//! Parses the times that services send, and formats times for the screen.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value;

/// A Unix time below this number is in seconds, and any other is in milliseconds. The number is
/// the year 5138 as seconds and 1973 as milliseconds, so no realistic time is misread.
const SMALLEST_TIME_IN_MILLIS: f64 = 1e11;
const MILLIS_PER_MINUTE: i64 = 60_000;
const MINUTES_PER_HOUR: i64 = 60;
const MINUTES_PER_DAY: i64 = 24 * MINUTES_PER_HOUR;

/// Parses RFC 3339 text, or a Unix time in seconds or milliseconds. Text without a zone is UTC.
pub fn parse(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => parse_text(text),
        Value::Number(number) => parse_unix_time(number.as_f64()?),
        _ => None,
    }
}

fn parse_text(text: &str) -> Option<Timestamp> {
    if let Ok(timestamp) = text.parse() {
        return Some(timestamp);
    }

    let without_zone: DateTime = text.parse().ok()?;
    TimeZone::UTC.to_timestamp(without_zone).ok()
}

fn parse_unix_time(number: f64) -> Option<Timestamp> {
    let is_in_seconds = number.abs() < SMALLEST_TIME_IN_MILLIS;
    let millis = if is_in_seconds {
        number * 1000.0
    } else {
        number
    };

    Timestamp::from_millisecond(millis as i64).ok()
}

pub fn millis_between(earlier: Timestamp, later: Timestamp) -> i64 {
    later.as_millisecond() - earlier.as_millisecond()
}

/// An age such as "now", "12m", "2h" or "3d".
///
/// Seconds are never shown, so that an idle screen does not need redrawing every second.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    let minutes = millis_between(since, now) / MILLIS_PER_MINUTE;

    if minutes < 1 {
        "now".to_owned()
    } else if minutes < MINUTES_PER_HOUR {
        format!("{minutes}m")
    } else if minutes < 2 * MINUTES_PER_DAY {
        format!("{}h", minutes / MINUTES_PER_HOUR)
    } else {
        format!("{}d", minutes / MINUTES_PER_DAY)
    }
}

/// The time of day, such as "09:30:00".
pub fn clock(time: Timestamp, zone: &TimeZone) -> String {
    let local = zone.to_datetime(time);
    local.strftime("%H:%M:%S").to_string()
}

/// The date and the time of day, such as "2026-12-25 09:30:00".
pub fn date_and_clock(time: Timestamp, zone: &TimeZone) -> String {
    let local = zone.to_datetime(time);
    local.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn age_after(seconds: i64) -> String {
        let now = Timestamp::from_second(seconds).unwrap();
        age(Timestamp::UNIX_EPOCH, now)
    }

    #[test]
    fn every_spelling_of_one_instant_reads_the_same() {
        let instant = Timestamp::from_second(1_798_189_200).unwrap();
        let spellings = [
            json!("2026-12-25T09:00:00Z"),
            json!("2026-12-25T12:00:00+03:00"),
            json!("2026-12-25 09:00:00"),
            json!(1_798_189_200),
            json!(1_798_189_200_000_i64),
        ];

        for spelling in spellings {
            assert_eq!(parse(&spelling), Some(instant), "{spelling}");
        }
    }

    #[test]
    fn a_value_that_is_not_a_time_is_not_parsed() {
        assert_eq!(parse(&json!("yesterday")), None);
        assert_eq!(parse(&json!(1e300)), None);
    }

    #[test]
    fn an_age_is_rounded_down_to_one_unit() {
        assert_eq!(age_after(59), "now");
        assert_eq!(age_after(720), "12m");
        assert_eq!(age_after(7200), "2h");
        assert_eq!(age_after(200_000), "2d");
    }

    #[test]
    fn an_age_is_never_negative() {
        assert_eq!(age_after(-500), "now");
    }
}
