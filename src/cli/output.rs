//! Prints results to standard output, and everything else to standard error.
//!
//! Text is made safe first, so that a control character from a service cannot act on the terminal.

use std::io::{self, BufWriter, Stdout, Write};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;

use crate::{
    error::{Error, ErrorKind, Result},
    text,
    widgets::Line,
    workflows::Services,
};

/// Wrapping at this width breaks a line only where its text has a newline.
pub const UNLIMITED_WIDTH: usize = usize::MAX / 4;

const BUFFER_BYTES: usize = 64 * 1024;
/// A table's column is never padded to more than this width.
const MAX_COLUMN_WIDTH: usize = 40;
const COLUMN_GAP: &str = "  ";

/// Buffered standard output.
pub struct Output {
    /// Whether `--json` was given.
    pub json: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            stdout: BufWriter::with_capacity(BUFFER_BYTES, io::stdout()),
        }
    }

    pub fn line(&mut self, line: &str) -> Result<()> {
        self.bytes(text::safe(line).as_bytes())?;
        self.bytes(b"\n")
    }

    /// Prints styled lines as plain text. After a newline inside a value, the text continues under
    /// that value, so that it cannot be mistaken for another field.
    pub fn lines(&mut self, lines: &[Line]) -> Result<()> {
        for line in lines {
            for row in line.wrapped(UNLIMITED_WIDTH) {
                self.line(row.text().trim_end())?;
            }
        }
        Ok(())
    }

    /// Prints one line of JSON.
    pub fn record(&mut self, json: &str) -> Result<()> {
        self.bytes(text::safe_json(json).as_bytes())?;
        self.bytes(b"\n")
    }

    /// Prints a JSON object that came from one of several agents, with that agent's name in it.
    pub fn record_from(&mut self, agent_name: &str, json: &str) -> Result<()> {
        let Some(fields) = json.trim_start().strip_prefix('{') else {
            return self.record(json);
        };

        let name = Value::from(agent_name);
        let is_empty = fields.trim_start().starts_with('}');
        let comma = if is_empty { "" } else { "," };

        self.record(&format!("{{\"_connection\":{name}{comma}{fields}"))
    }

    /// Prints an agent's JSON object. It names the agent only if the command works on several.
    pub fn agent_record(&mut self, services: &Services, name: &str, json: &str) -> Result<()> {
        if services.agents.len() > 1 {
            self.record_from(name, json)
        } else {
            self.record(json)
        }
    }

    /// Prints a JSON document: on one line with `--json`, and indented otherwise.
    pub fn document(&mut self, document: &Value) -> Result<()> {
        if self.json {
            return self.record(&document.to_string());
        }

        for line in format!("{document:#}").lines() {
            self.record(line)?;
        }
        Ok(())
    }

    /// Prints a whole table. A column whose title is empty is left out.
    pub fn table<const N: usize>(&mut self, titles: [&str; N], rows: &[[String; N]]) -> Result<()> {
        let titled_cells = |row: &[String; N]| -> Vec<String> {
            row.iter()
                .zip(titles)
                .filter(|(_, title)| !title.is_empty())
                .map(|(cell, _)| cell.clone())
                .collect()
        };

        let header = titles.map(str::to_owned);
        let mut table = vec![titled_cells(&header)];
        table.extend(rows.iter().map(titled_cells));

        self.rows(&table, &mut Vec::new())
    }

    /// Prints one part of a table. The first call fills in `widths`, and later calls reuse them.
    ///
    /// A cell that is wider than its column is never cut. It pushes the rest of its row along.
    pub fn rows(&mut self, rows: &[Vec<String>], widths: &mut Vec<usize>) -> Result<()> {
        let column_count = rows.first().map_or(0, Vec::len);
        for column in widths.len()..column_count {
            let widest = rows.iter().map(|row| text::width(&row[column])).max();
            widths.push(widest.unwrap_or(0).min(MAX_COLUMN_WIDTH));
        }

        for row in rows {
            let cells: Vec<_> = row
                .iter()
                .zip(widths.iter())
                .map(|(cell, &width)| text::pad(cell, text::width(cell).max(width)))
                .collect();
            self.line(cells.join(COLUMN_GAP).trim_end())?;
        }
        Ok(())
    }

    /// Prints bytes as they are, without making them safe.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.stdout.write_all(bytes).map_err(write_error)
    }

    /// Fails if the reader has closed the pipe. This is for a command that waits with nothing to
    /// print, and so would not find out from a failed write.
    pub fn check_pipe_is_open(&self) -> Result<()> {
        let mut stdout = [PollFd::new(self.stdout.get_ref(), PollFlags::empty())];
        let no_wait = Timespec::default();

        let has_event = poll(&mut stdout, Some(&no_wait)).is_ok_and(|count| count > 0);
        let is_closed = stdout[0]
            .revents()
            .intersects(PollFlags::ERR | PollFlags::HUP);

        if has_event && is_closed {
            return Err(write_error(io::ErrorKind::BrokenPipe.into()));
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stdout.flush().map_err(write_error)
    }
}

fn write_error(cause: io::Error) -> Error {
    let kind = match cause.kind() {
        io::ErrorKind::BrokenPipe => ErrorKind::ClosedPipe,
        _ => ErrorKind::Failed,
    };
    Error::new(kind, format!("cannot write the output: {cause}"))
}

/// Prints a line to standard error.
pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", text::safe(line.as_ref()));
}

/// Prints an error and its hint to standard error.
pub fn print_error(error: &Error) {
    note(format!("error: {}", error.message));

    if let Some(hint) = &error.hint {
        note(format!("  {hint}"));
    }
}
