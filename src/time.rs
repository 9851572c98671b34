//! Reading the times that services send, and showing them.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use serde_json::Value;

/// RFC 3339 with or without a zone (none means UTC), or Unix seconds or milliseconds.
pub fn parse(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => text.parse().ok().or_else(|| {
            let civil: DateTime = text.parse().ok()?;
            TimeZone::UTC.to_timestamp(civil).ok()
        }),
        Value::Number(number) => {
            let number = number.as_f64()?;
            // As seconds this would be the year 5138; as milliseconds it is 1973.
            let millis = if number.abs() < 1e11 {
                number * 1000.0
            } else {
                number
            };
            Timestamp::from_millisecond(millis as i64).ok()
        }
        _ => None,
    }
}

pub fn millis_between(earlier: Timestamp, later: Timestamp) -> i64 {
    later.as_millisecond() - earlier.as_millisecond()
}

/// Whole minutes at the finest, so that an idle screen stays still.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    match millis_between(since, now) / 60_000 {
        ..1 => "now".to_owned(),
        minutes @ 1..60 => format!("{minutes}m"),
        minutes @ 60..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

pub fn clock(at: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(at).strftime("%H:%M:%S").to_string()
}

pub fn date_and_clock(at: Timestamp, zone: &TimeZone) -> String {
    zone.to_datetime(at)
        .strftime("%Y-%m-%d %H:%M:%S")
        .to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_of_one_instant_reads_the_same() {
        let spellings = [
            json!("2026-12-25T09:00:00Z"),
            json!("2026-12-25T12:00:00+03:00"),
            json!("2026-12-25 09:00:00"),
            json!(1_798_189_200),
            json!(1_798_189_200_000_i64),
        ];
        for spelling in spellings {
            assert_eq!(
                parse(&spelling).map(Timestamp::as_second),
                Some(1_798_189_200),
                "{spelling}"
            );
        }
        assert_eq!(parse(&json!("yesterday")), None);
        assert_eq!(parse(&json!(1e300)), None);
    }

    #[test]
    fn ages_are_coarse_and_never_negative() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let ages = [-500, 59, 720, 7200, 200_000].map(|second| age(at(0), at(second)));
        assert_eq!(ages, ["now", "now", "12m", "2h", "2d"]);
    }
}
