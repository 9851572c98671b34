//! A line of styled text, and how it wraps.

use std::ops::Range;

use super::Role;
use crate::{error::Error, text};

/// A line of text in parts, each with the role that decides its style. The text may still hold
/// control characters: the canvas replaces them when it draws the line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub parts: Vec<(Role, String)>,
    /// When the line is wrapped, every row after the first is indented by this many columns.
    hanging_indent: usize,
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

    /// An error's message, followed by its hint.
    pub fn error(error: &Error) -> Self {
        let hint = match &error.hint {
            Some(hint) => format!(". {hint}."),
            None => String::new(),
        };

        Self::new(Role::Error, &error.message).and(Role::Text, hint)
    }

    /// Appends one part, without any colour codes that its text has.
    pub fn and(mut self, role: Role, text: impl Into<String>) -> Self {
        self.parts.push((role, text::remove_colours(text.into())));
        self
    }

    /// Appends all the parts of another line.
    pub fn join(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self
    }

    /// Sets a hanging indent: wrapped rows will start at the column where the line now ends.
    pub fn with_hanging_indent(mut self) -> Self {
        self.hanging_indent = self.width();
        self
    }

    pub fn text(&self) -> String {
        self.parts.iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn width(&self) -> usize {
        self.parts.iter().map(|(_, text)| text::width(text)).sum()
    }

    /// Splits the line into rows of at most `width` columns. A newline in the text starts a row.
    pub fn wrapped(&self, width: usize) -> Vec<Self> {
        let full_text = self.text();
        let indent = self.indent_within(width);

        // Only the text after the indent is wrapped. The text before it starts the first row.
        let mut paragraph_start = text::prefix_that_fits(&full_text, indent).len();
        let mut rows = Vec::new();

        for paragraph in full_text[paragraph_start..].split('\n') {
            let content = paragraph.strip_suffix('\r').unwrap_or(paragraph);

            for range in text::wrap(content, width - indent) {
                let start = paragraph_start + range.start;
                let end = paragraph_start + range.end;

                let row = if rows.is_empty() {
                    self.slice(0..end)
                } else {
                    Self::plain(" ".repeat(indent)).join(self.slice(start..end))
                };
                rows.push(row);
            }

            paragraph_start += paragraph.len() + '\n'.len_utf8();
        }

        rows
    }

    /// The hanging indent is dropped if it would take more than two thirds of the width.
    fn indent_within(&self, width: usize) -> usize {
        if self.hanging_indent * 3 <= width * 2 {
            self.hanging_indent
        } else {
            0
        }
    }

    /// Marks search matches. `matches` are byte ranges of `text()`, in ascending order.
    pub fn highlighted(&self, matches: &[Range<usize>]) -> Self {
        let full_text = self.text();
        let mut line = Self {
            parts: Vec::new(),
            hanging_indent: self.hanging_indent,
        };

        let mut copied_up_to = 0;
        for range in matches {
            let before_match = self.slice(copied_up_to..range.start);
            let matched_text = &full_text[range.clone()];

            line = line.join(before_match).and(Role::Match, matched_text);
            copied_up_to = range.end;
        }

        line.join(self.slice(copied_up_to..full_text.len()))
    }

    /// The line without its first columns, for scrolling sideways.
    pub fn scrolled_left(&self, columns: usize) -> Self {
        let full_text = self.text();
        let start = text::prefix_that_fits(&full_text, columns).len();

        self.slice(start..full_text.len())
    }

    /// A byte range of `text()`, with its roles.
    pub(super) fn slice(&self, range: Range<usize>) -> Self {
        let mut line = Self::default();
        let mut part_start = 0;

        for (role, part) in &self.parts {
            let start = range.start.saturating_sub(part_start).min(part.len());
            let end = range.end.saturating_sub(part_start).min(part.len());

            if let Some(piece) = part.get(start..end)
                && !piece.is_empty()
            {
                line = line.and(*role, piece);
            }
            part_start += part.len();
        }

        line
    }
}

/// Wraps each line, and returns the rows of all of them.
pub fn wrap(lines: &[Line], width: u16) -> Vec<Line> {
    lines
        .iter()
        .flat_map(|line| line.wrapped(width.into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labelled_value() -> Line {
        Line::muted("key  ")
            .with_hanging_indent()
            .and(Role::Good, "раз два три\r\n四")
    }

    #[test]
    fn wrapped_rows_start_at_the_hanging_indent() {
        let rows = labelled_value().wrapped(13);

        let texts: Vec<String> = rows.iter().map(Line::text).collect();
        assert_eq!(texts, ["key  раз два ", "     три", "     四"]);
    }

    #[test]
    fn wrapped_text_keeps_its_role() {
        let rows = labelled_value().wrapped(13);

        assert_eq!(rows[1].parts[1], (Role::Good, "три".to_owned()));
    }
}
