//! Results go to standard output and everything else to standard error, all of it as safe text.

use std::io::{self, BufWriter, Stdout, Write};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{
    error::{Error, ErrorKind, Result},
    text,
    widgets::Line,
};

/// Wrapping at this width breaks a line only where its text has a newline.
pub const UNLIMITED_WIDTH: usize = usize::MAX / 4;

/// Standard output, and whether it takes JSON.
pub struct Output {
    pub json: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            stdout: BufWriter::with_capacity(64 << 10, io::stdout()),
        }
    }

    pub fn line(&mut self, line: &str) -> Result<()> {
        self.bytes(text::safe(line).as_bytes())
            .and_then(|()| self.bytes(b"\n"))
    }

    /// A newline inside a value starts a row under that value, so that it cannot pass for another field.
    pub fn lines(&mut self, lines: &[Line]) -> Result<()> {
        lines
            .iter()
            .flat_map(|line| line.wrapped(UNLIMITED_WIDTH))
            .try_for_each(|row| self.line(row.text().trim_end()))
    }

    pub fn record(&mut self, json: &str) -> Result<()> {
        self.bytes(text::safe_json(json).as_bytes())
            .and_then(|()| self.bytes(b"\n"))
    }

    /// Indented unless `--json` asks for one line.
    pub fn document(&mut self, document: &serde_json::Value) -> Result<()> {
        if self.json {
            self.record(&document.to_string())
        } else {
            format!("{document:#}")
                .lines()
                .try_for_each(|line| self.record(line))
        }
    }

    /// A column with no title is left out.
    pub fn table<const N: usize>(&mut self, titles: [&str; N], rows: &[[String; N]]) -> Result<()> {
        let titled = |row: &[String; N]| {
            row.iter()
                .zip(titles)
                .filter(|(_, title)| !title.is_empty())
                .map(|(cell, _)| cell.clone())
                .collect()
        };
        self.rows(
            &[titles.map(str::to_owned)]
                .iter()
                .chain(rows)
                .map(titled)
                .collect::<Vec<_>>(),
            &mut Vec::new(),
        )
    }

    /// The first call sets `widths`. A long cell pushes its row out of line rather than lose its end.
    pub fn rows(&mut self, rows: &[Vec<String>], widths: &mut Vec<usize>) -> Result<()> {
        let widest = |column: usize| {
            rows.iter()
                .map(|row| text::width(&row[column]))
                .max()
                .unwrap_or(0)
                .min(40)
        };
        widths.extend((widths.len()..rows.first().map_or(0, Vec::len)).map(widest));
        let cell =
            |(cell, width): (&String, &usize)| text::pad(cell, text::width(cell).max(*width));
        rows.iter().try_for_each(|row| {
            self.line(
                row.iter()
                    .zip(&*widths)
                    .map(cell)
                    .collect::<Vec<_>>()
                    .join("  ")
                    .trim_end(),
            )
        })
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.stdout.write_all(bytes).map_err(failure)
    }

    /// Notices a closed pipe while there is nothing to write to it.
    pub fn check_reader(&self) -> Result<()> {
        let mut watched = [PollFd::new(self.stdout.get_ref(), PollFlags::empty())];
        match poll(&mut watched, Some(&Timespec::default())) {
            Ok(1..)
                if watched[0]
                    .revents()
                    .intersects(PollFlags::ERR | PollFlags::HUP) =>
            {
                Err(failure(io::ErrorKind::BrokenPipe.into()))
            }
            _ => Ok(()),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stdout.flush().map_err(failure)
    }
}

fn failure(cause: io::Error) -> Error {
    let kind = if cause.kind() == io::ErrorKind::BrokenPipe {
        ErrorKind::ClosedPipe
    } else {
        ErrorKind::Failed
    };
    Error::new(kind, format!("cannot write the output: {cause}"))
}

pub fn note(line: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", text::safe(line.as_ref()));
}

pub fn complain(error: &Error) {
    note(format!("error: {}", error.message));
    error.hint.iter().for_each(|step| note(format!("  {step}")));
}
