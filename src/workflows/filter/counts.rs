//! Counts how many records have each value of a field.

use std::collections::HashMap;

use serde::Serialize;

/// About what a value takes in memory besides its text.
const BYTES_PER_ENTRY: usize = 64;

/// The counts so far.
#[derive(Debug, Default)]
pub struct ValueCounts {
    counts: HashMap<Option<String>, u64>,
    bytes: usize,
}

/// One value, and how many records have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ValueCount {
    /// `None` stands for the records that do not have the field.
    pub value: Option<String>,
    pub count: u64,
}

impl ValueCounts {
    pub fn add(&mut self, value: Option<String>) {
        self.add_many(value, 1);
    }

    /// Adds the counts of other records.
    pub fn merge(&mut self, other: Self) {
        for (value, count) in other.counts {
            self.add_many(value, count);
        }
    }

    fn add_many(&mut self, value: Option<String>, record_count: u64) {
        let bytes = bytes_of(value.as_deref());
        let count = self.counts.entry(value).or_default();

        if *count == 0 {
            self.bytes += bytes;
        }
        *count += record_count;
    }

    pub fn distinct_count(&self) -> usize {
        self.counts.len()
    }

    /// About how much memory the counts take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Forgets at least half of the values, the rarest. Returns the largest count that was lost.
    pub fn forget_rarer_half(&mut self) -> u64 {
        let mut counts: Vec<u64> = self.counts.values().copied().collect();
        counts.sort_unstable();
        let largest_lost = counts.get(counts.len() / 2).copied().unwrap_or(0);

        self.counts.retain(|_, count| *count > largest_lost);
        let values = self.counts.keys();
        self.bytes = values.map(|value| bytes_of(value.as_deref())).sum();

        largest_lost
    }

    /// Equal counts are in the order of their values.
    pub fn largest_first(self) -> Vec<ValueCount> {
        self.largest(usize::MAX)
    }

    /// The first `limit` of [`Self::largest_first`]. The others are not sorted.
    pub fn largest(self, limit: usize) -> Vec<ValueCount> {
        let order = |a: &ValueCount, b: &ValueCount| {
            b.count.cmp(&a.count).then_with(|| a.value.cmp(&b.value))
        };
        let mut counts: Vec<ValueCount> = self
            .counts
            .into_iter()
            .map(|(value, count)| ValueCount { value, count })
            .collect();

        if limit < counts.len() {
            counts.select_nth_unstable_by(limit, order);
            counts.truncate(limit);
        }
        counts.sort_by(order);
        counts
    }
}

fn bytes_of(value: Option<&str>) -> usize {
    BYTES_PER_ENTRY + value.map_or(0, str::len)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_count_is_first_and_missing_values_are_counted() {
        let mut counts = ValueCounts::default();
        for value in [Some("a"), None, Some("b"), Some("b"), None, Some("b")] {
            counts.add(value.map(str::to_owned));
        }

        let rows = serde_json::to_string(&counts.largest_first()).unwrap();

        assert_eq!(
            rows,
            r#"[{"value":"b","count":3},{"value":null,"count":2},{"value":"a","count":1}]"#
        );
    }
}
