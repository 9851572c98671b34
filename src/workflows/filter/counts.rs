//! Counts how many records have each value of a field.

use std::collections::HashMap;

use serde::Serialize;

/// The counts so far.
#[derive(Debug, Default)]
pub struct ValueCounts(HashMap<Option<String>, u64>);

/// One value, and how many records have it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ValueCount {
    /// `None` stands for the records that do not have the field.
    pub value: Option<String>,
    pub count: u64,
}

impl ValueCounts {
    pub fn add(&mut self, value: Option<String>) {
        *self.0.entry(value).or_default() += 1;
    }

    /// Equal counts are in the order of their values.
    pub fn largest_first(self) -> Vec<ValueCount> {
        let mut counts: Vec<ValueCount> = self
            .0
            .into_iter()
            .map(|(value, count)| ValueCount { value, count })
            .collect();

        counts.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| a.value.cmp(&b.value)));
        counts
    }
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
