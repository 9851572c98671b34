//! Asks for a time, or for a range of times such as `09:00..09:30`.

use jiff::{Timestamp, tz::TimeZone};

use crate::{
    app::{
        broadcast::Broadcast, context::Context, dialogs::line_dialog::LineDialog, pending::Pending,
    },
    error::{Error, Result},
    model::period::Period,
    widgets::Line,
    workflows::timeline::{TimeSpan, parse_time},
};

const RANGE_SEPARATOR: &str = "..";

/// What the operator typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    At(Timestamp),
    During(Period),
}

impl When {
    fn parse(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Self> {
        let (since, until) = match text.split_once(RANGE_SEPARATOR) {
            Some((since, until)) => (since, Some(until.trim())),
            None => (text, None),
        };

        let start = parse_time(since, now, zone)?;
        if start > now {
            return Err(Error::usage(format!(
                "\"{}\" is in the future",
                since.trim()
            )));
        }
        let Some(until) = until else {
            return Ok(Self::At(start));
        };

        let until = (!until.is_empty()).then_some(until);
        let span = TimeSpan::parse(Some(since), until, now, zone)?;
        let period = Period {
            since: start,
            until: span.until.unwrap_or(now),
        };
        Ok(Self::During(period.up_to(now)))
    }

    /// A single time stands for everything since that time.
    pub fn as_period(self, now: Timestamp) -> Period {
        match self {
            Self::At(since) => Period { since, until: now },
            Self::During(period) => period,
        }
    }
}

/// The dialog, which comes back with the same text if that is not a time.
#[derive(Default)]
pub struct TimePrompt {
    title: &'static str,
    reply: Pending<String>,
}

impl TimePrompt {
    pub fn for_going(cx: &mut Context) -> Self {
        let examples = "A time such as 09:04, 40m or 2026-12-25 09:04. \
                        A range such as 40m..now or 09:00..09:30 is loaded whole.";

        Self::open("Go to a time", Line::muted(examples), "", cx)
    }

    pub fn for_counting(cx: &mut Context) -> Self {
        let examples = "A span such as 40m, 2d, 09:00..09:30 or 2026-12-24..2026-12-25.";

        Self::open("Count which span?", Line::muted(examples), "", cx)
    }

    fn open(title: &'static str, note: Line, text: &str, cx: &mut Context) -> Self {
        Self {
            title,
            reply: LineDialog::new(title, note, text).open(cx),
        }
    }

    /// Returns the answer, if this broadcast carries a valid one.
    pub fn resolve(
        &mut self,
        broadcast: &Broadcast,
        zone: &TimeZone,
        cx: &mut Context,
    ) -> Option<When> {
        let text = self.reply.resolve(broadcast)?;

        match When::parse(&text, cx.state.now, zone) {
            Ok(when) => Some(when),
            Err(error) => {
                *self = Self::open(self.title, Line::error(&error), &text, cx);
                None
            }
        }
    }
}
