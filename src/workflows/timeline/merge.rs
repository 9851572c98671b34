//! Merges the events of several agents by time. Each agent's own order is kept.

use std::collections::VecDeque;

use futures_util::future::join_all;
use jiff::Timestamp;

use super::{reader::SpanReader, times::TimedRecord};
use crate::error::Error;

/// A record of one of several agents.
#[derive(Clone, Debug)]
pub struct MergedRecord {
    /// The position of the record's agent among those that are merged.
    pub source: usize,
    pub timed: TimedRecord,
}

/// Reads several agents as one. If an agent fails, the others are still read.
pub struct MergedReader {
    pub sources: Vec<MergedSource>,
    /// For each source, the records that have been read and not yet handed out.
    waiting: Vec<VecDeque<TimedRecord>>,
}

/// One agent of a [`MergedReader`].
pub struct MergedSource {
    pub reader: SpanReader,
    /// Why the agent's range was not read to its end. Any count is then partial.
    pub failure: Option<Error>,
}

impl MergedReader {
    pub fn new(readers: impl IntoIterator<Item = SpanReader>) -> Self {
        let to_source = |reader| MergedSource {
            reader,
            failure: None,
        };
        let sources: Vec<MergedSource> = readers.into_iter().map(to_source).collect();

        Self {
            waiting: vec![VecDeque::new(); sources.len()],
            sources,
        }
    }

    /// The next records, or `None` when every agent has been read or has failed.
    pub async fn next(&mut self) -> Option<Vec<MergedRecord>> {
        let queues = self.sources.iter_mut().zip(&mut self.waiting);
        join_all(queues.map(|(source, queue)| source.refill(queue))).await;

        // Once an agent's records run out, its next page may hold the earliest record of all.
        let mut merged = Vec::new();
        while let Some(record) = take_earliest(&mut self.waiting) {
            let has_run_out = self.waiting[record.source].is_empty();
            merged.push(record);

            if has_run_out {
                break;
            }
        }

        (!merged.is_empty()).then_some(merged)
    }

    /// How far the slowest agent has been read, from 0 to 1.
    pub fn fraction_read(&self, now: Timestamp) -> f64 {
        self.sources
            .iter()
            .filter(|source| source.failure.is_none())
            .map(|source| source.reader.fraction_read(now))
            .fold(1.0, f64::min)
    }
}

impl MergedSource {
    async fn refill(&mut self, queue: &mut VecDeque<TimedRecord>) {
        if !queue.is_empty() || self.failure.is_some() {
            return;
        }

        match self.reader.next().await {
            Ok(records) => queue.extend(records.unwrap_or_default()),
            Err(error) => self.failure = Some(error),
        }
    }
}

/// Empties the queues, one for each agent, into one list.
pub fn merge_by_time(queues: &mut [VecDeque<TimedRecord>]) -> Vec<MergedRecord> {
    std::iter::from_fn(|| take_earliest(queues)).collect()
}

fn take_earliest(queues: &mut [VecDeque<TimedRecord>]) -> Option<MergedRecord> {
    let (_, source) = queues
        .iter()
        .enumerate()
        .filter_map(|(source, queue)| Some((queue.front()?.time, source)))
        .min()?;
    let timed = queues[source].pop_front()?;

    Some(MergedRecord { source, timed })
}
