//! Times as the operator types them, and the span between two of them.

use jiff::{
    Timestamp,
    civil::{DateTime, Time},
    tz::TimeZone,
};

use crate::{
    error::{Error, Result},
    time,
};

/// A span of time. It includes `since` and leaves out `until`. A missing end is open.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TimeSpan {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl TimeSpan {
    /// Reads both ends with [`parse_time`]. Fails if no time lies between them.
    pub fn parse(
        since: Option<&str>,
        until: Option<&str>,
        now: Timestamp,
        zone: &TimeZone,
    ) -> Result<Self> {
        let parse = |text| parse_time(text, now, zone);
        let since = since.map(parse).transpose()?;
        let until = until.map(parse).transpose()?;

        if let (Some(since), Some(until)) = (since, until)
            && since > until
        {
            let message = format!(
                "the span ends at {}, before it begins at {}",
                time::date_and_clock(until, zone),
                time::date_and_clock(since, zone)
            );
            return Err(Error::usage(message).with_hint("Swap the two times, or give their dates"));
        }

        Ok(Self { since, until })
    }

    pub fn is_unbounded(self) -> bool {
        self == Self::default()
    }

    pub fn contains(self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}

/// Reads an age (`40m`), a time of day (`09:04`), a date with or without a time, or RFC 3339.
///
/// A time of day is its latest occurrence up to `now`. Text that names no zone is in `zone`.
pub fn parse_time(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("now") {
        return Ok(now);
    }

    let instant = text.parse().ok();
    let time = instant
        .or_else(|| date_in_zone(text, zone))
        .or_else(|| latest_time_of_day(text, now, zone))
        .or_else(|| age_before(text, now));

    time.ok_or_else(|| {
        Error::usage(format!("\"{text}\" is not a time"))
            .with_hint("Give one such as 40m, 09:04, 2026-12-25 09:04 or 2026-12-25T09:04:00Z")
    })
}

fn date_in_zone(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let date_time: DateTime = text.parse().ok()?;

    zone.to_timestamp(date_time).ok()
}

fn latest_time_of_day(text: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let (text, zone) = match text.strip_suffix(['Z', 'z']) {
        Some(in_utc) => (in_utc, TimeZone::UTC),
        None => (text, zone.clone()),
    };
    let parse_as = |format| Time::strptime(format, text).ok();
    let time_of_day = ["%H:%M", "%H:%M:%S%.f"].into_iter().find_map(parse_as)?;

    let today = zone.to_datetime(now).date();
    [today, today.yesterday().ok()?]
        .into_iter()
        .filter_map(|day| zone.to_timestamp(day.to_datetime(time_of_day)).ok())
        .find(|time| *time <= now)
}

fn age_before(text: &str, now: Timestamp) -> Option<Timestamp> {
    // A mistyped time of day, such as 25:00:00, would otherwise be read as an age.
    if text.contains(':') {
        return None;
    }

    // "40m ago" and "-40m" are negative, and mean the same as "40m".
    now.checked_sub(time::parse_duration(text)?.abs()).ok()
}

#[cfg(test)]
mod tests {
    use jiff::tz::offset;

    use super::*;

    /// It is noon in this zone.
    const NOW: &str = "2026-12-25T09:00:00Z";
    const ZONE: TimeZone = TimeZone::fixed(offset(3));

    fn parsed(text: &str) -> Result<String> {
        parse_time(text, NOW.parse().unwrap(), &ZONE).map(|time| time.to_string())
    }

    #[test]
    fn an_age_is_measured_back_from_now() {
        for text in ["40m", "40m ago", " 40 minutes"] {
            assert_eq!(parsed(text).unwrap(), "2026-12-25T08:20:00Z", "{text}");
        }
    }

    #[test]
    fn a_time_or_a_date_is_local_unless_it_names_a_zone() {
        let spellings = [
            "9:04",
            "09:04:00",
            "06:04Z",
            "2026-12-25 09:04",
            "2026-12-25T07:04:00+01:00",
        ];

        for text in spellings {
            assert_eq!(parsed(text).unwrap(), "2026-12-25T06:04:00Z", "{text}");
        }
    }

    #[test]
    fn a_date_alone_is_the_start_of_that_day() {
        assert_eq!(parsed("2026-12-25").unwrap(), "2026-12-24T21:00:00Z");
    }

    #[test]
    fn a_time_of_day_that_has_not_come_yet_is_yesterdays() {
        assert_eq!(parsed("23:30").unwrap(), "2026-12-24T20:30:00Z");
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "40", "25:00", "25:00:00", "soon", "9999999d"] {
            assert!(parsed(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_span_may_not_end_before_it_begins() {
        let span = TimeSpan::parse(Some("1h"), Some("2h"), NOW.parse().unwrap(), &ZONE);

        assert!(span.unwrap_err().message.contains("before it begins"));
    }
}
