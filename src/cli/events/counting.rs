//! Counts the events of a range instead of printing them.

use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use super::{reading::Reading, selection::Selection};
use crate::{
    cli::{
        counts,
        download::clear_progress,
        output::{self, Output},
    },
    error::Result,
    json, text, time,
    workflows::timeline::{Bucket, EventTable, Histogram, MergedRecord, TopValues},
};

const LONGEST_BAR: u64 = 40;
/// The widths of a query's columns are those of its first so many rows.
const ROWS_PER_PART: usize = 200;

/// One of the three ways to count.
pub enum Counter {
    Values(TopValues),
    Histogram(Histogram),
    Sql(EventTable),
}

impl Counter {
    /// Reads the whole range, and prints the result.
    pub async fn run(
        mut self,
        reading: &mut Reading,
        selection: &mut Selection,
        output: &mut Output,
    ) -> Result<()> {
        let counted = self.count_all(reading, selection).await;
        clear_progress();
        counted?;

        // A count of nothing would look like an answer.
        if reading.has_only_failed() {
            return Ok(());
        }

        reading.note_limits();
        match self {
            Self::Values(values) => print_values(values, output)?,
            Self::Histogram(histogram) => print_histogram(&histogram, &reading.zone, output)?,
            Self::Sql(table) => print_query_result(table, output)?,
        }
        output.flush()
    }

    async fn count_all(&mut self, reading: &mut Reading, selection: &mut Selection) -> Result<()> {
        while let Some(records) = reading.next().await {
            for record in &records {
                self.count(record, selection)?;
            }
            reading.show_progress();
        }

        Ok(())
    }

    fn count(&mut self, merged: &MergedRecord, selection: &mut Selection) -> Result<()> {
        let Some(event) = selection.select(merged.source, &merged.timed.record) else {
            return Ok(());
        };
        let agent = selection.agent(merged.source);

        match self {
            Self::Values(values) => values.add(event, agent.name(), agent.dialect()),
            Self::Histogram(histogram) => histogram.add(merged.timed.time, event.severity),
            Self::Sql(table) => table.add(event, agent.name(), agent.dialect())?,
        }
        Ok(())
    }
}

fn print_values(values: TopValues, output: &mut Output) -> Result<()> {
    let field = values.field().as_str().to_owned();
    let ranked = values.ranked(usize::MAX);

    if let Some(warning) = ranked.warning() {
        output::note(format!("warning: {warning}"));
    }
    if let [only] = &ranked.values[..]
        && only.value.is_none()
    {
        output::note(format!("warning: No event has the field \"{field}\"."));
    }

    counts::print(ranked.values, output)
}

fn print_histogram(histogram: &Histogram, zone: &TimeZone, output: &mut Output) -> Result<()> {
    if histogram.is_larger_than_chosen() {
        let size = histogram.size();
        output::note(format!(
            "warning: There are too many buckets, so each is {size}."
        ));
    }
    if histogram.untimed_count > 0 {
        let events = text::count(histogram.untimed_count, "event");
        output::note(format!("warning: {events} in no bucket: no readable time."));
    }

    let buckets = histogram.buckets();
    if output.json {
        return buckets
            .iter()
            .try_for_each(|bucket| output.document(&bucket.json()));
    }

    let Some(highest) = buckets.iter().map(|bucket| bucket.count).max() else {
        return Ok(());
    };
    let to_row = |bucket: &Bucket| {
        [
            time::date_and_clock(bucket.start, zone),
            bucket.count.to_string(),
            bucket.errors.to_string(),
            bar(bucket, highest),
        ]
    };
    let rows: Vec<_> = buckets.iter().map(to_row).collect();

    let legend = format!("PER {} (! ERRORS)", histogram.size());
    output.table(["START", "COUNT", "ERRORS", &legend], &rows)
}

/// Lengths are rounded up, so that a single error shows.
fn bar(bucket: &Bucket, highest: u64) -> String {
    let length = |count: u64| (count * LONGEST_BAR).div_ceil(highest.max(1)) as usize;
    let errors = length(bucket.errors);

    "!".repeat(errors) + &"#".repeat(length(bucket.count) - errors)
}

fn print_query_result(table: EventTable, output: &mut Output) -> Result<()> {
    let columns = table.columns().to_vec();

    if output.json {
        return table.for_each_row(|row| {
            let object: Map<String, Value> = columns.iter().cloned().zip(row).collect();
            output.document(&object.into())
        });
    }

    let mut part = vec![columns];
    let mut widths = Vec::new();
    table.for_each_row(|row| {
        part.push(row.iter().map(cell_text).collect());

        if part.len() >= ROWS_PER_PART {
            output.rows(&std::mem::take(&mut part), &mut widths)?;
        }
        Ok(())
    })?;

    output.rows(&part, &mut widths)
}

fn cell_text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        other => json::plain_text(other),
    }
}
