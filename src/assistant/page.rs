//! The part of a list that one answer holds. It says where the next part starts, so that a model
//! never takes a part for the whole.

use serde_json::{Value, json};

use super::{agent_tools::record_limit, size_limit};

/// Leaves room in the answer for what goes with the items.
const MAX_PAGE_BYTES: usize = size_limit::MAX_ANSWER_BYTES * 3 / 4;
/// A larger record is shortened, so that it does not crowd the others out.
const MAX_RECORD_BYTES: usize = 2 * 1024;

/// Takes the items of a list in order, and keeps those that were asked for, as far as they fit.
pub struct Page {
    offset: usize,
    limit: usize,
    skipped_count: usize,
    items: Vec<Value>,
    bytes: usize,
    has_more: bool,
}

impl Page {
    pub fn new(offset: Option<usize>, limit: Option<usize>) -> Self {
        Self {
            offset: offset.unwrap_or(0),
            limit: record_limit(limit),
            skipped_count: 0,
            items: Vec::new(),
            bytes: 0,
            has_more: false,
        }
    }

    /// Whether an item has been turned away.
    pub fn has_more(&self) -> bool {
        self.has_more
    }

    /// Offers the next item, shortened if it is large. Another tool reads such a record in full.
    pub fn offer_shortened(&mut self, item: &Value) {
        self.offer(size_limit::shortened(item, MAX_RECORD_BYTES));
    }

    /// Offers the next item. The first one that is wanted is kept whatever its size.
    pub fn offer(&mut self, item: Value) {
        if self.skipped_count < self.offset {
            self.skipped_count += 1;
            return;
        }

        self.bytes += item.to_string().len();
        let is_too_large = self.bytes > MAX_PAGE_BYTES && !self.items.is_empty();

        if is_too_large || self.items.len() == self.limit {
            self.has_more = true;
        } else {
            self.items.push(item);
        }
    }

    /// How many items have been kept.
    pub fn count(&self) -> usize {
        self.items.len()
    }

    /// The items under `key`, and the offset of the next page if the list goes on.
    pub fn into_json(self, key: &str) -> Value {
        let mut json = json!({"has_more": self.has_more});

        if self.has_more {
            json["next_offset"] = (self.offset + self.items.len()).into();
        }
        json[key] = self.items.into();

        json
    }
}
