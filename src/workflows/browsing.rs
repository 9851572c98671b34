//! The queries by which the Events tab goes back: each reads one stretch of one agent's history.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::{
    Services,
    query::Query,
    timeline::{EventRange, History, SpanReader, TimeReader, TimedRecord},
};
use crate::{
    error::{Error, Result},
    model::{event::EventRecord, ids::AgentId},
    net::Progress,
};

/// How many records are kept from before a time that is gone to, and how many are read after it.
const RECORDS_BEFORE_TIME: usize = 2000;
const RECORDS_AFTER_TIME: usize = 300;
/// A stretch ends early once its events take this much memory.
const MOST_BYTES: usize = 4 * 1024 * 1024;

/// Records that follow each other in an agent's history, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Stretch {
    pub records: Vec<TimedRecord>,
    /// The records follow this number. It is 0 if the history has nothing before them.
    pub after: u64,
    /// The number after which the history goes on.
    pub last: u64,
    /// The history had nothing after the records.
    pub is_at_end: bool,
}

/// Which stretch of a history to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    /// Some records on each side of this time.
    Around(Timestamp),
    /// The last `count` records up to this number.
    UpTo { number: u64, count: usize },
    /// About `count` records after this number, or fewer if they reach the time `until`.
    After {
        number: u64,
        count: usize,
        until: Option<Timestamp>,
    },
}

/// Reads a stretch of an agent's history.
#[derive(Debug)]
pub struct ReadStretch {
    pub agent: AgentId,
    pub place: Place,
}

impl Query for ReadStretch {
    type Output = Stretch;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Stretch> {
        let agent = &services.agents[self.agent];
        let history = History::of(agent);

        match self.place {
            Place::Around(time) => read_around(history, time).await,
            Place::UpTo { number, count } => {
                let times = TimeReader::new(agent.dialect());
                read_up_to(history, times, number, count).await
            }
            Place::After {
                number,
                count,
                until,
            } => read_after(history, number, count, until).await,
        }
    }
}

async fn read_up_to(
    history: History,
    mut times: TimeReader,
    number: u64,
    count: usize,
) -> Result<Stretch> {
    let earlier = history
        .events_before(number.saturating_add(1), count)
        .await?;
    let has_more = earlier.records.len() >= count;

    Ok(Stretch {
        after: if has_more { earlier.after } else { 0 },
        records: times.place(earlier.records),
        last: number,
        is_at_end: false,
    })
}

async fn read_after(
    history: History,
    after: u64,
    count: usize,
    until: Option<Timestamp>,
) -> Result<Stretch> {
    let mut reader = reader_after(history, after);
    let mut records = Vec::new();
    let mut bytes = 0;

    let is_at_end = loop {
        let Some(page) = reader.next().await? else {
            break true;
        };
        let is_late_enough = until.is_some() && page.iter().all(|timed| timed.time >= until);

        bytes += page.iter().map(size_of_record).sum::<usize>();
        records.extend(page);
        if is_late_enough || records.len() >= count || bytes >= MOST_BYTES {
            break false;
        }
    };

    Ok(Stretch {
        records,
        after,
        last: reader.position.unwrap_or(after),
        is_at_end,
    })
}

/// The search ends some way before the time, so the records that come first are the context.
async fn read_around(history: History, time: Timestamp) -> Result<Stretch> {
    let mut after = history.find(time).await?.after;
    let mut reader = reader_after(history, after);
    let mut records = VecDeque::new();

    let is_at_end = loop {
        let Some(page) = reader.next().await? else {
            break true;
        };
        records.extend(page);

        let is_earlier = |timed: &&TimedRecord| timed.time.is_some_and(|own| own < time);
        let earlier_count = records.iter().take_while(is_earlier).count();
        let later_count = records.len() - earlier_count;

        let excess = earlier_count.saturating_sub(RECORDS_BEFORE_TIME);
        let dropped = records.drain(..excess);
        let last_dropped = dropped.filter_map(|timed| timed.record.sequence()).max();
        after = last_dropped.unwrap_or(after);

        let later_records = records.iter().rev().take(later_count);
        let later_bytes: usize = later_records.map(size_of_record).sum();
        if later_count >= RECORDS_AFTER_TIME || later_bytes >= MOST_BYTES {
            break false;
        }
    };

    let records = Vec::from(records);
    require_times(&records)?;

    Ok(Stretch {
        records,
        after,
        last: reader.position.unwrap_or(after),
        is_at_end,
    })
}

/// Fails if there are events, and none of them has a time.
fn require_times(records: &[TimedRecord]) -> Result<()> {
    let has_events = records.iter().any(|timed| timed.record.event().is_some());
    let has_times = records.iter().any(|timed| timed.time.is_some());

    if has_events && !has_times {
        let error = Error::failed("the events have no times, so no time can be found");
        return Err(error.with_hint("See the dialect's event_time"));
    }
    Ok(())
}

fn reader_after(history: History, after: u64) -> SpanReader {
    let range = EventRange {
        after: Some(after),
        ..EventRange::default()
    };

    SpanReader::new(history, range)
}

fn size_of_record(timed: &TimedRecord) -> usize {
    match &timed.record {
        EventRecord::Event(event) => event.raw.len(),
        EventRecord::Withheld(_) | EventRecord::Malformed(_) => 0,
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use serde_json::json;

    use super::*;
    use crate::testing::TestEnv;

    #[tokio::test]
    async fn the_stretches_around_before_and_after_a_time_join_up() {
        let env = TestEnv::new().await;
        let start = Timestamp::now() + SignedDuration::from_hours(1);
        let at = |second| start + SignedDuration::from_secs(second);
        for second in 0..3000 {
            env.mail_agent().lock().emit(&json!({}), at(second));
        }
        let services = env.services("");
        let read = async |place| {
            let agent = AgentId::FIRST;
            ReadStretch { agent, place }
                .run(&services, &drop)
                .await
                .unwrap()
        };

        let around = read(Place::Around(at(1500))).await;
        let before = read(Place::UpTo {
            number: around.after,
            count: 50,
        })
        .await;
        let after = read(Place::After {
            number: around.last,
            count: 50,
            until: None,
        })
        .await;

        let records = [before.records, around.records, after.records].concat();
        let numbers: Vec<u64> = records
            .iter()
            .filter_map(|timed| timed.record.sequence())
            .collect();
        assert!(numbers.windows(2).all(|pair| pair[0] + 1 == pair[1]));
        assert!(records[0].time < Some(at(1499)));
        assert!(records[records.len() - 1].time > Some(at(1800)));
    }
}
