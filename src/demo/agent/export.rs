//! Sends a sample agent's ledger, or the records of a view, as a CSV file.

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use serde_json::Value;

use crate::{demo::values::object_entries, json};

pub fn csv_download(file_stem: &str, records: &[Value]) -> Response {
    let disposition = format!("attachment; filename=\"{file_stem}.csv\"");
    let headers = [
        (header::CONTENT_TYPE, "text/csv".to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
    ];

    (headers, to_csv(records)).into_response()
}

/// The columns are the fields of the first record, and the first line names them.
fn to_csv(records: &[Value]) -> Vec<u8> {
    let columns: Vec<&String> = match records.first() {
        Some(first) => object_entries(first).map(|(key, _)| key).collect(),
        None => Vec::new(),
    };

    // Writing cannot fail: the output is in memory, and all rows have the same length.
    let mut writer = csv::Writer::from_writer(Vec::new());
    let _ = writer.write_record(&columns);
    for record in records {
        let cells = columns
            .iter()
            .map(|column| json::plain_text(&record[column]));
        let _ = writer.write_record(cells);
    }

    writer.into_inner().unwrap_or_default()
}
