//! The views that a sample agent declares: tables of records, with filters and actions.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    validation::{check_input, check_write},
    work::Work,
};
use crate::demo::{
    refusal::Refusal,
    values::{array_items, copy_fields, increment, object_entries, text_or_empty},
};

impl Work {
    /// The declarations of all views, without their records.
    pub(super) fn views_manifest(&self) -> Value {
        let declarations: Value = self.views.iter().map(without_records).collect();
        json!({"views": declarations})
    }

    fn view(&mut self, id: &str) -> Result<&mut Value, Refusal> {
        let view = self.views.iter_mut().find(|view| view["id"] == id);
        view.ok_or_else(|| Refusal::no_such("view"))
    }

    /// The records that pass all of the view's filters. `query` holds names and values.
    pub(super) fn filtered_records(
        &mut self,
        view_id: &str,
        query: &[(String, String)],
    ) -> Result<Vec<Value>, Refusal> {
        let view = self.view(view_id)?;

        let mut records = array_items(&view["records"]).to_vec();
        for filter in array_items(&view["filters"]) {
            records.retain(|record| passes_filter(record, filter, query));
        }
        Ok(records)
    }

    pub(super) fn record(&mut self, view_id: &str, id: &Value) -> Result<&mut Value, Refusal> {
        let view = self.view(view_id)?;

        view["records"]
            .as_array_mut()
            .and_then(|records| records.iter_mut().find(|record| has_id(record, id)))
            .ok_or_else(|| Refusal::no_such("record"))
    }

    /// Runs one of a view's actions on the record that the body names. Returns the changed record.
    pub fn run_view_action(
        &mut self,
        view_id: &str,
        action_id: &str,
        body: &Value,
    ) -> Result<Value, Refusal> {
        let view = self.view(view_id)?;
        let action = array_items(&view["actions"])
            .iter()
            .find(|action| action["id"] == action_id)
            .cloned()
            .ok_or_else(|| Refusal::no_such("action"))?;
        check_input(&action["input_schema"], &body["input"])?;

        let record = self.record(view_id, &body["record_id"])?;
        let audit = check_write(body, &record["version"])?;

        copy_fields(&action["sets"], record);
        copy_fields(&body["input"], record);
        if let Some(version) = record.get_mut("version") {
            increment(version);
        }
        let changed_record = record.clone();

        self.add_ledger_entry(action_id, view_id, audit, Timestamp::now());
        Ok(changed_record)
    }
}

fn without_records(view: &Value) -> Value {
    object_entries(view)
        .filter(|(key, _)| *key != "records")
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// Whether the record matches any of the values that `query` gives for this filter.
///
/// A filter with options must match the whole field, and any other filter a part of it. A filter
/// that the query does not mention passes every record.
fn passes_filter(record: &Value, filter: &Value, query: &[(String, String)]) -> bool {
    let key = text_or_empty(&filter["key"]);
    let wanted_values: Vec<&str> = query
        .iter()
        .filter(|(name, _)| name == key)
        .map(|(_, value)| value.as_str())
        .collect();
    if wanted_values.is_empty() {
        return true;
    }

    let field = text_or_empty(&record[key]);
    if filter["options"].is_null() {
        wanted_values.iter().any(|wanted| field.contains(wanted))
    } else {
        wanted_values.contains(&field)
    }
}

/// An id that comes from a URL is always a string, so `"7"` also matches the number `7`.
fn has_id(record: &Value, id: &Value) -> bool {
    if record["id"] == *id {
        return true;
    }

    let number = text_or_empty(id).parse::<u64>();
    number.is_ok_and(|number| record["id"] == number)
}
