//! A line of text in parts, each with a role. It holds text as it came; the canvas makes it safe.

use std::ops::Range;

use super::Role;
use crate::{error::Error, text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub parts: Vec<(Role, String)>,
    /// The indent of the rows after the first, when it is wrapped.
    hang: usize,
}

impl Line {
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self::default().and(role, text)
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::new(Role::Text, text)
    }

    pub fn muted(text: impl Into<String>) -> Self {
        Self::new(Role::Muted, text)
    }

    pub fn error(error: &Error) -> Self {
        let next_step = error
            .hint
            .as_ref()
            .map(|step| format!(". {step}."))
            .unwrap_or_default();
        Self::new(Role::Error, &error.message).and(Role::Text, next_step)
    }

    pub fn and(mut self, role: Role, text: impl Into<String>) -> Self {
        self.parts.push((role, text.into()));
        self
    }

    pub fn join(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self
    }

    /// What is added from here on wraps under itself.
    pub fn hang_here(mut self) -> Self {
        self.hang = self.width();
        self
    }

    pub fn text(&self) -> String {
        self.parts.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn width(&self) -> usize {
        self.parts.iter().map(|(_, text)| text::width(text)).sum()
    }

    /// Rows of at most `cells`. A newline in the text starts a row.
    pub fn wrapped(&self, cells: usize) -> Vec<Self> {
        let whole = self.text();
        let hang = if self.hang * 3 <= cells * 2 {
            self.hang
        } else {
            0
        };
        let mut start = text::fitting(&whole, hang).len();
        let mut rows = Vec::new();
        for paragraph in whole[start..].split('\n') {
            for row in text::wrap(
                paragraph.strip_suffix('\r').unwrap_or(paragraph),
                cells - hang,
            ) {
                let (from, to) = (start + row.start, start + row.end);
                rows.push(if rows.is_empty() {
                    self.slice(0..to)
                } else {
                    Self::plain(" ".repeat(hang)).join(self.slice(from..to))
                });
            }
            start += paragraph.len() + 1;
        }
        rows
    }

    /// `ranges` are bytes of `text()`, in order.
    pub fn highlighted(&self, ranges: &[Range<usize>]) -> Self {
        let (whole, mut line, mut done) = (
            self.text(),
            Self {
                parts: Vec::new(),
                hang: self.hang,
            },
            0,
        );
        for range in ranges {
            line = line
                .join(self.slice(done..range.start))
                .and(Role::Match, &whole[range.clone()]);
            done = range.end;
        }
        line.join(self.slice(done..whole.len()))
    }

    fn slice(&self, range: Range<usize>) -> Self {
        let (mut line, mut offset) = (Self::default(), 0);
        for (role, text) in &self.parts {
            let inside = |at: usize| at.saturating_sub(offset).min(text.len());
            if let Some(piece) = text
                .get(inside(range.start)..inside(range.end))
                .filter(|piece| !piece.is_empty())
            {
                line = line.and(*role, piece);
            }
            offset += text.len();
        }
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_wraps_under_itself_and_keeps_its_role() {
        let rows = Line::muted("key  ")
            .hang_here()
            .and(Role::Good, "раз два три\r\n四")
            .wrapped(13);
        assert_eq!(
            rows.iter().map(Line::text).collect::<Vec<_>>(),
            ["key  раз два ", "     три", "     四"]
        );
        assert_eq!(rows[1].parts[1].0, Role::Good);
    }
}
