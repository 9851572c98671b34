//! A long text that can be scrolled and searched.

use std::{
    cell::{Cell, RefCell},
    ops::Range,
};

use ratatui::layout::Rect;
use regex::{Regex, RegexBuilder};

use crate::{
    app::keys::{Action, KeyContext, keymap::Keymap},
    widgets::{Canvas, Line, Motion, Role, Scroll, TextField, markdown, split_bottom, split_left},
};

/// The longest search that is accepted, in characters.
const SEARCH_LIMIT: usize = 200;
/// How many rows after a match are brought into view with it.
const ROWS_AFTER_MATCH: usize = 3;

/// The text, where it is scrolled to, and the search in it.
#[derive(Default)]
pub struct TextView {
    content: Content,
    /// Kept between frames, because wrapping a long file is slow.
    wrapped: RefCell<Option<Wrapped>>,
    scroll: Scroll,
    search: Search,
}

/// The text, before it is wrapped.
enum Content {
    Lines(Vec<Line>),
    Markdown(String),
    /// Markdown that someone else has written, which is rendered without hiding any of it.
    MarkdownFile(String),
}

impl Default for Content {
    fn default() -> Self {
        Self::Lines(Vec::new())
    }
}

/// What the operator is looking for. It outlasts the text, so the next text is searched too.
#[derive(Default)]
pub struct Search {
    /// The field, while the operator is typing in it.
    pub field: Option<TextField>,
    pub text: String,
    /// How many matches the operator has gone on from the first, or back if it is negative.
    pub steps: isize,
    /// The next frame must scroll to the current match.
    pub must_reveal: Cell<bool>,
}

/// The text, wrapped to one width.
#[derive(Default)]
struct Wrapped {
    width: u16,
    rows: Vec<Line>,
    /// The text of all rows. One newline follows each row, and a second follows each line.
    text: String,
    /// Where each row begins in `text`.
    row_starts: Vec<usize>,
    /// The search that `matches` were found for.
    searched: String,
    matches: Vec<Range<usize>>,
}

impl TextView {
    pub fn show(&mut self, lines: Vec<Line>) {
        self.set_content(Content::Lines(lines));
    }

    pub fn show_markdown(&mut self, markdown: String) {
        self.set_content(Content::Markdown(markdown));
    }

    pub fn show_markdown_file(&mut self, markdown: String) {
        self.set_content(Content::MarkdownFile(markdown));
    }

    /// Shows the new text from its top. The search stays.
    fn set_content(&mut self, content: Content) {
        let search = self.take_search();

        *self = Self {
            content,
            ..Self::default()
        };
        self.set_search(search);
    }

    pub fn take_search(&mut self) -> Search {
        std::mem::take(&mut self.search)
    }

    pub fn set_search(&mut self, search: Search) {
        self.search = search;
        self.go_to_match(0);
    }

    pub fn is_typing(&self) -> bool {
        self.search.field.is_some()
    }

    /// Whether a search is being typed or is in force.
    pub fn is_searching(&self) -> bool {
        self.is_typing() || !self.search.text.is_empty()
    }

    pub fn field(&mut self) -> Option<&mut TextField> {
        self.search.field.as_mut()
    }

    pub fn on_field_changed(&mut self) {
        if let Some(field) = &self.search.field {
            self.search.text = field.text();
            self.go_to_match(0);
        }
    }

    pub fn scroll_by(&self, motion: Motion) {
        self.scroll.scroll_by(motion);
    }

    pub fn on_action(&mut self, action: Action) {
        let steps = self.search.steps;

        match action {
            Action::Move(Motion::Down) if self.is_typing() => self.go_to_match(steps + 1),
            Action::Move(Motion::Up) if self.is_typing() => self.go_to_match(steps - 1),
            Action::Move(motion) => self.scroll_by(motion),
            Action::NextMatch => self.go_to_match(steps + 1),
            Action::PreviousMatch => self.go_to_match(steps - 1),
            Action::Filter => self.search.field = Some(TextField::line(&self.search.text)),
            Action::Confirm => self.search.field = None,
            Action::Back => self.search = Search::default(),
            _ => {}
        }
    }

    fn go_to_match(&mut self, steps: isize) {
        self.search.steps = steps;
        self.search.must_reveal.set(true);
    }
}

// Drawing.
impl TextView {
    /// How many rows it takes to show everything at this width.
    pub fn height(&self, width: u16) -> usize {
        let text_rows = self.with_wrapped(width, |wrapped| wrapped.rows.len());

        text_rows.max(1) + usize::from(self.is_searching())
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, keymap: Keymap) {
        let (text_area, bar) = split_bottom(area, usize::from(self.is_searching()));

        self.with_wrapped(area.width, |wrapped| {
            let count = wrapped.matches.len();
            let current = self.search.steps.checked_rem_euclid(count.cast_signed());
            let current = current.map(isize::cast_unsigned);

            let current_row = current.map(|index| wrapped.row_of_match(index));
            self.draw_rows(canvas, text_area, wrapped, current_row);

            if self.is_searching() {
                let status = self.search.status(current, count);
                self.search.draw(canvas, bar, &status, keymap);
            }
        });
    }

    fn draw_rows(&self, canvas: &mut Canvas, area: Rect, text: &Wrapped, current: Option<usize>) {
        let length = text.rows.len();
        let height = usize::from(area.height);

        if self.search.must_reveal.take()
            && let Some(row) = current
        {
            // The second call wins if the area is too low for the match and the rows after it.
            self.scroll
                .window(length, height, Some(row + ROWS_AFTER_MATCH));
            self.scroll.window(length, height, Some(row));
        }

        let window = self.scroll.window(length, height, None);
        for (position, row) in window.clone().enumerate() {
            canvas.row(area, position, &text.highlighted(row), current == Some(row));
        }
        canvas.scroll_marks(area, window.start > 0, window.end < length);
    }

    fn with_wrapped<T>(&self, width: u16, read: impl FnOnce(&Wrapped) -> T) -> T {
        let mut cached = self.wrapped.borrow_mut();
        cached.take_if(|wrapped| wrapped.width != width);

        let wrapped = cached.get_or_insert_with(|| self.wrap_to(width));
        wrapped.search_for(&self.search.text);
        read(wrapped)
    }

    fn wrap_to(&self, width: u16) -> Wrapped {
        let mut wrapped = Wrapped {
            width,
            ..Wrapped::default()
        };

        let width = usize::from(width);
        match &self.content {
            Content::Lines(lines) => {
                for line in lines {
                    wrapped.add_line(line.wrapped(width));
                }
            }
            Content::Markdown(source) => {
                wrapped.add_line(markdown::rows(source, width, Role::Text))
            }
            Content::MarkdownFile(source) => {
                wrapped.add_line(markdown::lossless_rows(source, width))
            }
        }

        wrapped
    }
}

impl Search {
    pub fn status(&self, current: Option<usize>, count: usize) -> Line {
        match current {
            Some(index) => Line::muted(format!(" {} of {count}", index + 1)),
            None if self.text.trim().is_empty() => Line::default(),
            None if is_too_long(&self.text) => {
                Line::new(Role::Error, format!(" over {SEARCH_LIMIT} characters"))
            }
            None => Line::new(Role::Warning, " not found"),
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, status: &Line, keymap: Keymap) {
        let text_width = usize::from(area.width).saturating_sub(status.width());
        let (text_area, status_area) = split_left(area, text_width);
        canvas.line(status_area, 0, status);

        let label = Line::new(
            Role::Key,
            keymap.key(KeyContext::List, Action::Filter) + " ",
        );
        match &self.field {
            Some(field) => field.draw_labelled(canvas, text_area, &label, true),
            None => canvas.line(text_area, 0, &label.and(Role::Text, &self.text)),
        }
    }
}

impl Wrapped {
    fn add_line(&mut self, rows: Vec<Line>) {
        for row in rows {
            self.row_starts.push(self.text.len());
            self.text += &row.text();
            self.text.push('\n');
            self.rows.push(row);
        }

        self.text.push('\n');
    }

    fn search_for(&mut self, wanted: &str) {
        if self.searched == wanted {
            return;
        }

        wanted.clone_into(&mut self.searched);
        self.matches = match regex_for(wanted) {
            Some(regex) => regex.find_iter(&self.text).map(|at| at.range()).collect(),
            None => Vec::new(),
        };
    }

    fn row_of_match(&self, index: usize) -> usize {
        let position = self.matches[index].start;

        self.row_starts.partition_point(|start| *start <= position) - 1
    }

    fn highlighted(&self, row: usize) -> Line {
        let line = &self.rows[row];
        let start = self.row_starts[row];
        let end = start + line.text().len();

        let first = self.matches.partition_point(|found| found.end <= start);
        let in_row: Vec<Range<usize>> = self.matches[first..]
            .iter()
            .take_while(|found| found.start < end)
            .map(|found| found.start.max(start) - start..found.end.min(end) - start)
            .collect();

        line.highlighted(&in_row)
    }
}

fn is_too_long(wanted: &str) -> bool {
    wanted.chars().count() > SEARCH_LIMIT
}

/// Finds the words in any case, even where wrapping has parted them or has broken one in two.
pub fn regex_for(wanted: &str) -> Option<Regex> {
    if wanted.trim().is_empty() || is_too_long(wanted) {
        return None;
    }

    let mut words = Vec::new();
    for word in wanted.split_whitespace() {
        let letters = word
            .chars()
            .map(|letter| regex::escape(&letter.to_string()));
        words.push(letters.collect::<Vec<_>>().join(r"\n?"));
    }

    RegexBuilder::new(&words.join(r"\s+"))
        .case_insensitive(true)
        .build()
        .ok()
}
