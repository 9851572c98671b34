//! Prints the result of `--count-by`, which is the same for cases and events.

use serde_json::json;

use super::output::Output;
use crate::{error::Result, workflows::filter::ValueCount};

pub fn print(counts: Vec<ValueCount>, output: &mut Output) -> Result<()> {
    let mut rows = Vec::new();

    for row in counts {
        if output.json {
            output.document(&json!(row))?;
        } else {
            let value = row.value.unwrap_or_else(|| "(none)".to_owned());
            rows.push([row.count.to_string(), value]);
        }
    }

    if rows.is_empty() {
        return Ok(());
    }
    output.table(["COUNT", "VALUE"], &rows)
}
