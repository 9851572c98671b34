//! Parses the times that services send, and formats times for the screen.

use jiff::{
    SignedDuration, Span, SpanRelativeTo, Timestamp,
    civil::DateTime,
    fmt::{rfc2822, strtime::BrokenDownTime},
    tz::TimeZone,
};
use serde_json::Value;

/// A Unix time is in the largest unit that keeps it below this many seconds. That is the year 5138,
/// and a thousandth of it is 1973, so no realistic time is misread.
const MOST_UNIX_SECONDS: i128 = 100_000_000_000;
/// A number within a year of zero is a placeholder or a duration, and not a time in 1970.
const FEWEST_UNIX_SECONDS: i128 = 365 * 24 * 60 * 60;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// The nanoseconds in a second, a millisecond, a microsecond and a nanosecond.
const UNIX_TIME_UNITS: [i128; 4] = [NANOS_PER_SECOND, 1_000_000, 1_000, 1];

/// Spellings with an offset. Whatever follows the offset, such as the zone's name, is ignored.
const FORMATS_WITH_OFFSET: [&str; 5] = [
    "%Y-%m-%d %H:%M:%S%.f %:z",
    // Go and Ruby.
    "%Y-%m-%d %H:%M:%S%.f %z",
    "%Y/%m/%d %H:%M:%S%.f %z",
    // The access logs of web servers.
    "%d/%b/%Y:%H:%M:%S %z",
    // JavaScript.
    "%a %b %d %Y %H:%M:%S GMT%z",
];
const FORMATS_WITHOUT_ZONE: [&str; 2] = ["%Y/%m/%d %H:%M:%S%.f", "%a %b %e %H:%M:%S %Y"];

const MILLIS_PER_MINUTE: i64 = 60_000;
const MINUTES_PER_HOUR: i64 = 60;
const MINUTES_PER_DAY: i64 = 24 * MINUTES_PER_HOUR;

/// Parses a time in any common spelling. Text without a zone is UTC.
///
/// The values that programs send in place of a missing time give `None`.
pub fn parse(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => parse_str(text),
        Value::Number(number) => {
            parse_unix_time(&number.to_string()).filter(|time| !is_placeholder(*time))
        }
        _ => None,
    }
}

/// [`parse`] for the text of a string or a number.
pub fn parse_str(text: &str) -> Option<Timestamp> {
    parse_text(text.trim()).filter(|time| !is_placeholder(*time))
}

/// Parses a duration that the operator typed, such as `40m` or `1d12h`.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let span: Span = text.parse().ok()?;

    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// An unset time is the start of 1970 in most languages, and of the year 1 in Go and .NET.
fn is_placeholder(time: Timestamp) -> bool {
    time == Timestamp::UNIX_EPOCH || TimeZone::UTC.to_datetime(time).year() <= 1
}

fn parse_text(text: &str) -> Option<Timestamp> {
    if let Ok(timestamp) = text.parse() {
        return Some(timestamp);
    }

    parse_without_zone(text)
        .or_else(|| parse_unix_time(text))
        .or_else(|| parse_with_offset(text))
        .or_else(|| parse_mail_date(text))
}

/// Parses text that names no zone, or ends in the name of UTC.
fn parse_without_zone(text: &str) -> Option<Timestamp> {
    let text = text
        .trim_end_matches("UTC")
        .trim_end_matches("GMT")
        .trim_end();
    let parse_as = |format| DateTime::strptime(format, text).ok();

    let date_time = match text.parse() {
        Ok(date_time) => date_time,
        Err(_) => FORMATS_WITHOUT_ZONE.into_iter().find_map(parse_as)?,
    };

    TimeZone::UTC.to_timestamp(date_time).ok()
}

fn parse_with_offset(text: &str) -> Option<Timestamp> {
    FORMATS_WITH_OFFSET.into_iter().find_map(|format| {
        let (parts, _) = BrokenDownTime::parse_prefix(format, text).ok()?;
        parts.to_timestamp().ok()
    })
}

/// Parses a date as mail and HTTP write it.
fn parse_mail_date(text: &str) -> Option<Timestamp> {
    rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}

/// Parses a number of seconds, milliseconds, microseconds or nanoseconds since 1970.
fn parse_unix_time(text: &str) -> Option<Timestamp> {
    // A float cannot hold every number of nanoseconds, so it is used only for the fraction.
    let float: f64 = text.parse().ok()?;
    let whole: i64 = text.parse().unwrap_or(float as i64);
    let whole = i128::from(whole);
    if whole.abs() < FEWEST_UNIX_SECONDS || float.abs() >= i64::MAX as f64 {
        return None;
    }

    let is_realistic = |unit: &i128| whole.abs() * unit < MOST_UNIX_SECONDS * NANOS_PER_SECOND;
    let unit = UNIX_TIME_UNITS.into_iter().find(is_realistic)?;
    let fraction = (float.fract() * unit as f64) as i128;

    Timestamp::from_nanosecond(whole * unit + fraction).ok()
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

/// How long a call took, such as "12 ms" or "2.4 s".
pub fn latency(duration: std::time::Duration) -> String {
    if duration.as_secs() == 0 {
        format!("{} ms", duration.as_millis())
    } else {
        format!("{:.1} s", duration.as_secs_f32())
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

/// The time of day, with the date unless it is today.
pub fn clock_or_date(time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let is_today = zone.to_datetime(time).date() == zone.to_datetime(now).date();

    if is_today {
        clock(time, zone)
    } else {
        date_and_clock(time, zone)
    }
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
            json!(1_798_189_200_000_000_i64),
            json!(1_798_189_200_000_000_000_i64),
            json!(1_798_189_200.0),
            json!(1.798_189_2e18),
            json!("1798189200"),
            json!("1798189200.000"),
            json!("1798189200000"),
            json!("1798189200000000"),
            json!("1798189200000000000"),
            json!("2026-12-25 09:00:00,000"),
            json!("2026-12-25 09:00:00 UTC"),
            json!("2026-12-25T12:00:00+0300"),
            json!("2026-12-25 12:00:00 +03:00"),
            json!("2026-12-25 12:00:00 +0300"),
            json!("2026-12-25 12:00:00.000 +0300 MSK m=+0.01"),
            json!("2026-12-25 09:00:00 +0000 UTC"),
            json!("2026/12/25 09:00:00"),
            json!("25/Dec/2026:12:00:00 +0300"),
            json!("Fri, 25 Dec 2026 09:00:00 GMT"),
            json!("Fri Dec 25 09:00:00 2026"),
            json!("Fri Dec 25 2026 12:00:00 GMT+0300 (Moscow Standard Time)"),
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
    fn a_fraction_of_a_second_is_kept() {
        let time = parse(&json!(1_798_189_200.25)).unwrap();

        assert_eq!(time.as_millisecond(), 1_798_189_200_250);
    }

    #[test]
    fn a_zone_that_is_only_abbreviated_is_not_guessed() {
        assert_eq!(parse(&json!("2026-12-25 09:00:00 IST")), None);
    }

    #[test]
    fn a_placeholder_is_not_a_time() {
        let placeholders = [
            json!(null),
            json!(0),
            json!(-1),
            json!(""),
            json!("0"),
            json!("NaN"),
            json!("1970-01-01T00:00:00Z"),
            json!("0001-01-01T00:00:00Z"),
        ];

        for placeholder in placeholders {
            assert_eq!(parse(&placeholder), None, "{placeholder}");
        }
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
