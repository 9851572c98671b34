//! Shows a CSV file as a table, whichever delimiter it uses.

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::text;

const MAX_COLUMN_WIDTH: usize = 40;

/// If two of these split a file equally well, the later one is chosen. A comma comes first because
/// it is the likeliest to be part of a value, as in `71,50`.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];
/// How many rows are read to choose the delimiter.
const SAMPLE_ROWS: usize = 50;

/// Lays out CSV as a table with aligned columns.
pub fn format(content: &str) -> Option<String> {
    let mut reader = reader_for(content, guess_delimiter(content));
    let rows: Vec<StringRecord> = reader.records().collect::<Result<_, _>>().ok()?;

    let column_count = rows.iter().map(StringRecord::len).max()?;
    let mut widths = vec![0; column_count];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = text::width(cell).clamp(*width, MAX_COLUMN_WIDTH);
        }
    }

    let lines: Vec<String> = rows.iter().map(|row| format_row(row, &widths)).collect();
    Some(lines.join("\n"))
}

fn reader_for(content: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(content.as_bytes())
}

/// How well a delimiter splits a file. The fields are compared in this order.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    /// The share of rows that have the most common number of cells.
    percent_of_even_rows: usize,
    /// That number of cells.
    columns: usize,
}

/// Picks the delimiter that gives the most even rows.
fn guess_delimiter(content: &str) -> u8 {
    let best = DELIMITERS
        .into_iter()
        .max_by_key(|delimiter| fit_of(*delimiter, content));

    best.unwrap_or(b',')
}

fn fit_of(delimiter: u8, content: &str) -> Fit {
    let rows = reader_for(content, delimiter)
        .into_records()
        .take(SAMPLE_ROWS);
    let cell_counts: Vec<usize> = rows.flatten().map(|row| row.len()).collect();

    let fit_with = |columns: usize| {
        let even_rows = cell_counts
            .iter()
            .filter(|count| **count == columns)
            .count();

        Fit {
            percent_of_even_rows: 100 * even_rows / cell_counts.len(),
            columns,
        }
    };

    // A delimiter that does not occur gives even rows of one cell, which says nothing.
    let split_counts = cell_counts.iter().copied().filter(|count| *count > 1);
    split_counts.map(fit_with).max().unwrap_or_default()
}

fn format_row(row: &StringRecord, column_widths: &[usize]) -> String {
    let mut cells = Vec::new();
    for (cell, &column_width) in row.iter().zip(column_widths) {
        // A cell that is wider than its column is not cut. It pushes the rest of its row along.
        let width = text::width(cell).max(column_width);
        cells.push(text::pad(&text::safe(cell), width));
    }

    cells.join(" │ ").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_commas_do_not_outvote_the_semicolons_between_cells() {
        let csv = "name;net;vat\nAcme, Ltd;71,50;14,30\nBolt, Inc;1,50;0,30\n";

        assert_eq!(guess_delimiter(csv), b';');
    }

    #[test]
    fn semicolons_inside_quotes_are_not_delimiters() {
        assert_eq!(guess_delimiter("id,to\n1,\"ann; bob; cy; di\"\n"), b',');
    }

    #[test]
    fn a_title_above_the_header_does_not_hide_the_delimiter() {
        assert_eq!(guess_delimiter("Report, March\na\tb\n1\t2\n3\t4\n"), b'\t');
    }
}
