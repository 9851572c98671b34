//! The search within a chat. It finds what the transcript shows, so nothing that is folded away.

use std::ops::Range;

use ratatui::layout::Rect;
use regex::Regex;

use super::conversation::Conversation;
use crate::{
    app::{
        components::text_view::{Search, regex_for},
        keys::{Action, keymap::Keymap},
    },
    widgets::{Canvas, Line, Motion, TextField},
};

/// What the operator is looking for in one chat.
#[derive(Default)]
pub struct ChatSearch {
    pub bar: Search,
    pub pattern: Option<Regex>,
}

impl ChatSearch {
    pub fn is_typing(&self) -> bool {
        self.bar.field.is_some()
    }

    /// Whether a search is being typed or is in force.
    pub fn is_in_use(&self) -> bool {
        self.is_typing() || !self.bar.text.is_empty()
    }

    /// Which of `count` matches the operator is at.
    pub fn position(&self, count: usize) -> Option<usize> {
        let position = self.bar.steps.checked_rem_euclid(count.cast_signed())?;

        Some(position.cast_unsigned())
    }
}

impl Conversation {
    /// Goes to the first match.
    pub fn search_for(&mut self, words: String) {
        self.search.pattern = regex_for(&words);
        self.search.bar.text = words;
        self.search.bar.steps = 0;

        self.select_match();
    }

    pub fn on_search_field_changed(&mut self) {
        if let Some(field) = &self.search.bar.field {
            self.search_for(field.text());
        }
    }

    pub fn on_search_action(&mut self, action: Action) {
        let bar = &mut self.search.bar;

        match action {
            Action::Filter => bar.field = Some(TextField::line(&bar.text)),
            Action::Confirm => bar.field = None,
            Action::Back => self.search = ChatSearch::default(),
            Action::NextMatch | Action::Move(Motion::Down) => self.step_to_match(1),
            Action::PreviousMatch | Action::Move(Motion::Up) => self.step_to_match(-1),
            _ => {}
        }
    }

    fn step_to_match(&mut self, steps: isize) {
        self.search.bar.steps += steps;
        self.select_match();
    }

    /// Selects the part that has the current match, and has the next frame scroll to that match.
    pub fn select_match(&mut self) {
        if let Some(part) = self.viewport.part_of_current_match(self) {
            self.selected = Some(part);
            self.search.bar.must_reveal.set(true);
        }
    }

    pub fn draw_search_bar(&self, canvas: &mut Canvas, area: Rect, keymap: Keymap) {
        let count = self.viewport.match_count(self);
        let status = self.search.bar.status(self.search.position(count), count);

        self.search.bar.draw(canvas, area, &status, keymap);
    }
}

/// The matches of one search in the rows of one part.
#[derive(Default)]
pub struct RowMatches {
    /// The source of the pattern that was searched for.
    pub pattern: String,
    /// The row on which each match starts.
    pub first_rows: Vec<usize>,
    /// Where the text of each row is in the text that was searched.
    rows: Vec<SearchedRow>,
    matches: Vec<Range<usize>>,
}

/// One row, as a part of the text that was searched.
struct SearchedRow {
    range: Range<usize>,
    /// The bytes of indent and frame that were left out, so that a match can span two rows.
    margin: usize,
}

impl RowMatches {
    pub fn find<'a>(pattern: &Regex, lines: impl Iterator<Item = &'a Line>) -> Self {
        let mut searched = String::new();
        let mut rows = Vec::new();

        for line in lines {
            let text = line.text();
            let words = text.trim_start_matches([' ', '│']);

            rows.push(SearchedRow {
                range: searched.len()..searched.len() + words.len(),
                margin: text.len() - words.len(),
            });
            searched += words;
            searched.push('\n');
        }

        let matches: Vec<_> = pattern.find_iter(&searched).map(|at| at.range()).collect();
        let first_rows = matches
            .iter()
            .map(|found| rows.partition_point(|row| row.range.end < found.start))
            .collect();

        Self {
            pattern: pattern.as_str().to_owned(),
            first_rows,
            rows,
            matches,
        }
    }

    /// `line` must be the row with this index.
    pub fn highlighted(&self, index: usize, line: &Line) -> Line {
        let Some(SearchedRow { range, margin }) = self.rows.get(index) else {
            return line.clone();
        };
        let in_line = |offset: usize| offset.clamp(range.start, range.end) - range.start + margin;

        let first = self
            .matches
            .partition_point(|found| found.end <= range.start);
        let in_row: Vec<Range<usize>> = self.matches[first..]
            .iter()
            .take_while(|found| found.start < range.end)
            .map(|found| in_line(found.start)..in_line(found.end))
            .collect();

        line.highlighted(&in_row)
    }
}
