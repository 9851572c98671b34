//! Goes back through agents' events by time, and counts them.
//!
//! An agent's history can only be read forwards from a number. [`History`] finds the number of a
//! time, [`SpanReader`] reads on from there, and [`MergedReader`] joins several agents. The three
//! counters, [`Histogram`], [`TopValues`] and [`EventTable`], take one event at a time, so a range
//! need not fit in memory. They take only an `Event`, which a withheld record never is.
//!
//! Dropping a reader, or any future of this module, stops its work.

mod histogram;
mod history;
mod merge;
mod pages;
mod reader;
mod search;
mod span;
mod sql;
#[cfg(test)]
mod tests;
mod times;
mod top_values;

pub use self::{
    histogram::{Bucket, BucketSize, Histogram},
    history::{History, history_caveat},
    merge::{MergedReader, MergedRecord, merge_by_time},
    reader::{EventRange, SpanReader},
    span::{TimeSpan, parse_time},
    sql::{EventTable, SqlAnswer},
    times::{TimeReader, TimedRecord},
    top_values::{RankedValues, TopValues},
};
