//! Wraps a table's cell between words. In a narrow column a ragged row is better than a split word.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use crate::{text, widgets::Line};

/// The width of each word of the cell.
pub fn widths(cell: &Line) -> Vec<usize> {
    let text = cell.text();
    let words = words(&text).into_iter();

    words.map(|word| text::width(&text[word])).collect()
}

/// Splits the cell into rows of at most `width` columns. Only a word wider than that is split.
pub fn wrapped(cell: &Line, width: usize) -> Vec<Line> {
    let text = cell.text();
    let mut rows: Vec<Range<usize>> = Vec::new();

    for word in words(&text) {
        if let Some(row) = rows.last_mut()
            && fits_on_one_row(&text[row.start..word.end], width)
        {
            row.end = word.end;
            continue;
        }

        for piece in text::wrap(&text[word.clone()], width) {
            rows.push(word.start + piece.start..word.start + piece.end);
        }
    }

    if rows.is_empty() {
        return vec![Line::default()];
    }
    rows.into_iter().map(|row| cell.slice(row)).collect()
}

fn fits_on_one_row(text: &str, width: usize) -> bool {
    !text.contains('\n') && text::width(text) <= width
}

/// The byte range of each word. A wide character is a word, because its script has no spaces.
fn words(text: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    let mut is_in_word = false;

    for (start, grapheme) in text.grapheme_indices(true) {
        let end = start + grapheme.len();
        let is_space = matches!(grapheme, " " | "\n" | "\r\n");
        let is_letter = !is_space && text::width(grapheme) < 2;

        match words.last_mut() {
            Some(word) if is_in_word && is_letter => word.end = end,
            _ if is_space => {}
            _ => words.push(start..end),
        }
        is_in_word = is_letter;
    }

    words
}
