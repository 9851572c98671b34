//! Shortens a tool's result until it fits the size limit of an answer.

use serde_json::{Map, Value, json};

use crate::text;

pub const MAX_ANSWER_BYTES: usize = 24 * 1024;

const MAX_ID_BYTES: usize = 256;
const UNLIMITED: usize = usize::MAX;
/// An object may have this many keys for each item that a list may have.
const KEYS_PER_LIST_ITEM: usize = 4;
/// These are tried in order. Long texts are cut first, and then long lists.
const CUTS: [Cut; 6] = [
    Cut::new(UNLIMITED, UNLIMITED),
    Cut::new(2000, UNLIMITED),
    Cut::new(300, 100),
    Cut::new(300, 40),
    Cut::new(120, 15),
    Cut::new(80, 5),
];

/// Returns the data as JSON text of at most [`MAX_ANSWER_BYTES`]. Every cut is marked in the text.
/// If even the hardest cut is not enough, the result is only an outline of the data.
pub fn to_limited_json(data: &Value) -> String {
    shortened(data, MAX_ANSWER_BYTES).to_string()
}

/// The data, cut as little as is needed for its JSON text to fit in `max_bytes`.
pub fn shortened(data: &Value, max_bytes: usize) -> Value {
    for cut in CUTS {
        let value = cut.apply(data);
        if value.to_string().len() <= max_bytes {
            return value;
        }
    }

    // With its id, a record can still be asked for by itself.
    let mut outline = json!({"too_large": crate::json::describe_without_data(data)});
    if let Some(id) = data.get("id")
        && id.to_string().len() <= MAX_ID_BYTES
    {
        outline["id"] = id.clone();
    }

    outline
}

/// How much of each text and each list is left in a shortened value.
#[derive(Clone, Copy)]
struct Cut {
    text_width: usize,
    list_items: usize,
}

impl Cut {
    const fn new(text_width: usize, list_items: usize) -> Self {
        Self {
            text_width,
            list_items,
        }
    }

    fn apply(self, value: &Value) -> Value {
        match value {
            Value::String(text) if text.len() > self.text_width => {
                text::clip(text, self.text_width).into()
            }
            Value::Array(list) => self.apply_to_list(list),
            Value::Object(object) => self.apply_to_object(object),
            other => other.clone(),
        }
    }

    fn apply_to_list(self, list: &[Value]) -> Value {
        let mut shortened: Vec<_> = list
            .iter()
            .take(self.list_items)
            .map(|item| self.apply(item))
            .collect();

        let left_out = list.len() - shortened.len();
        if left_out > 0 {
            shortened.push(format!("({left_out} more are left out for size)").into());
        }

        Value::Array(shortened)
    }

    fn apply_to_object(self, object: &Map<String, Value>) -> Value {
        let max_keys = self.list_items.saturating_mul(KEYS_PER_LIST_ITEM);
        let mut shortened: Map<_, _> = object
            .iter()
            .take(max_keys)
            .map(|(key, value)| (key.clone(), self.apply(value)))
            .collect();

        if object.len() > max_keys {
            shortened.insert("…".to_owned(), "(more keys are left out for size)".into());
        }

        Value::Object(shortened)
    }
}
