//! Turns records into a table: which columns it has, and the text of each cell.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::{Timestamp, tz::TimeZone};
use serde_json::Value;

use super::Record;
use crate::{
    config::Dialect,
    error::Error,
    json,
    model::view::{ColumnKind, ViewColumn},
    time,
};

const MAX_INFERRED_COLUMNS: usize = 7;
/// How many records are examined to infer the columns.
const SAMPLE_SIZE: usize = 100;

/// Columns for records that have no declared ones: their first fields that hold a single value.
/// A column's kind comes from the first such value.
pub fn inferred_columns(records: &[Arc<Record>], dialect: &Dialect) -> Vec<ViewColumn> {
    let sample = records.iter().take(SAMPLE_SIZE);

    let mut kinds = IndexMap::new();
    for fields in sample.filter_map(|record| record.json.as_object()) {
        for (key, value) in fields {
            if let Some(kind) = inferred_kind(key, value, dialect) {
                kinds.entry(key).or_insert(kind);
            }
        }
    }

    if kinds.is_empty() {
        return vec![whole_record_column()];
    }

    kinds
        .into_iter()
        .take(MAX_INFERRED_COLUMNS)
        .map(|(key, kind)| ViewColumn {
            key: key.clone(),
            title: key.clone(),
            kind,
        })
        .collect()
}

/// Returns `None` for a value that does not make a column.
fn inferred_kind(key: &str, value: &Value, dialect: &Dialect) -> Option<ColumnKind> {
    let kind = match value {
        Value::Null | Value::Array(_) | Value::Object(_) => return None,
        Value::Bool(_) => ColumnKind::Flag,
        Value::Number(_) => ColumnKind::Number,
        Value::String(_) if timestamp(value).is_some() => ColumnKind::Time,
        Value::String(_) if is_status_key(key, dialect) => ColumnKind::Status,
        Value::String(_) => ColumnKind::Text,
    };

    Some(kind)
}

fn is_status_key(key: &str, dialect: &Dialect) -> bool {
    let mut pointers = dialect.jobs.status.iter();

    pointers.any(|pointer| json::same_name(pointer.trim_start_matches('/'), key))
}

/// The empty key is a path of no steps, so it leads to the record itself.
fn whole_record_column() -> ViewColumn {
    ViewColumn {
        key: String::new(),
        title: "record".to_owned(),
        kind: ColumnKind::Text,
    }
}

/// An error to show if none of the declared columns is in any of the records, so that the whole
/// table would be blank.
pub fn column_mismatch<'a>(
    columns: &[ViewColumn],
    records: impl Iterator<Item = &'a Value>,
    dialect: &Dialect,
) -> Option<Error> {
    if columns.is_empty() {
        return None;
    }

    let mut records = records.peekable();
    let first_record = *records.peek()?;

    for record in records {
        let has_cell = |column: &ViewColumn| cell_value(record, &column.key, dialect).is_some();
        if columns.iter().any(has_cell) {
            return None;
        }
    }

    let fields = json::describe_without_data(first_record);
    let error = Error::failed(format!(
        "no declared column is in the records, which hold {fields}"
    ));
    Some(error.with_hint("Set record_cells in the agent's dialect"))
}

/// The text of one cell. A value that is not of its column's kind is shown as plain text.
pub fn cell_text(
    record: &Value,
    column: &ViewColumn,
    dialect: &Dialect,
    zone: &TimeZone,
) -> String {
    let Some(value) = cell_value(record, &column.key, dialect) else {
        return String::new();
    };

    if column.kind == ColumnKind::Time
        && let Some(moment) = timestamp(value)
    {
        return time::date_and_clock(moment, zone);
    }

    match value {
        Value::Null => String::new(),
        Value::Bool(true) if column.kind == ColumnKind::Flag => "yes".to_owned(),
        Value::Bool(false) if column.kind == ColumnKind::Flag => "no".to_owned(),
        Value::Array(items) => {
            let texts: Vec<String> = items.iter().map(json::plain_text).collect();
            texts.join(", ")
        }
        _ => json::plain_text(value),
    }
}

/// Looks for a column's key in the record itself, and then where the dialect says that cells are.
fn cell_value<'a>(record: &'a Value, key: &str, dialect: &Dialect) -> Option<&'a Value> {
    if let Some(value) = field(record, key) {
        return Some(value);
    }

    let cells = dialect.records.cells.find(record)?;
    field(cells, key).or_else(|| json::pair_value(cells, key))
}

/// The field with this name in any spelling, or else the one that the key leads to as a dotted path.
fn field<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    if let Some(value) = json::field(object, key) {
        return Some(value);
    }

    let steps = key.split('.').filter(|step| !step.is_empty());
    json::Path::from_names(object, steps).get(object)
}

/// The moment that a value names. A date without a time of day does not count, because it would
/// move to another day in another time zone.
fn timestamp(value: &Value) -> Option<Timestamp> {
    let lacks_time_of_day = value.as_str().is_some_and(|text| !text.contains(':'));
    if lacks_time_of_day {
        return None;
    }

    time::parse(value)
}
