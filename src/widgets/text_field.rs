//! A field for typing text.
//!
//! The `ratatui-textarea` crate holds and edits the text. This module adds editing by grapheme, the
//! readline keys, and drawing with the terminal's real cursor.

use ratatui::layout::{Position, Rect};
use ratatui_textarea::{CursorMove, DataCursor, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use super::{Canvas, Key, Line, Scroll, saturating_u16, split_left};
use crate::text;

/// A paste is refused if it would make a field's text longer than this many bytes.
pub const MAX_FIELD_BYTES: usize = 256 * 1024;
const MAX_UNDO_STEPS: usize = 200;

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq)]
enum FieldKind {
    SingleLine,
    MultiLine,
    /// The text is drawn as dots.
    Secret,
}

/// An editable text with a cursor. It does not implement `Debug`, because the text may be a secret.
pub struct TextField {
    editor: TextArea<'static>,
    kind: FieldKind,
    scroll: Scroll,
}

/// A field's text as it is drawn, and the position of the cursor in it.
#[derive(Default)]
struct WrappedText {
    rows: Vec<String>,
    cursor_row: usize,
    cursor_column: usize,
}

impl TextField {
    /// A field for a single line.
    pub fn line(text: &str) -> Self {
        Self::new(FieldKind::SingleLine, text)
    }

    /// A field for any number of lines.
    pub fn lines(text: &str) -> Self {
        Self::new(FieldKind::MultiLine, text)
    }

    /// An empty field that does not show what is typed.
    pub fn secret() -> Self {
        Self::new(FieldKind::Secret, "")
    }

    fn new(kind: FieldKind, text: &str) -> Self {
        let mut editor = TextArea::default();
        editor.insert_str(text);
        // This also clears the history, so that the initial text cannot be undone.
        editor.set_max_histories(MAX_UNDO_STEPS);

        Self {
            editor,
            kind,
            scroll: Scroll::default(),
        }
    }

    pub fn is_secret(&self) -> bool {
        self.kind == FieldKind::Secret
    }

    pub fn text(&self) -> String {
        self.editor.lines().join("\n")
    }

    /// Replaces the text in a way that can be undone.
    pub fn set_text(&mut self, text: &str) {
        self.editor.clear();
        self.insert(text);
    }

    /// Inserts the text at the cursor. Returns false, and inserts nothing, if it is too long.
    pub fn paste(&mut self, text: &str) -> bool {
        let current_size: usize = self.editor.lines().iter().map(String::len).sum();
        if current_size + text.len() > MAX_FIELD_BYTES {
            return false;
        }

        self.insert(text);
        true
    }

    /// Inserts the text at the cursor, without the newlines that this kind of field cannot hold.
    fn insert(&mut self, text: &str) {
        let text = text::unix_newlines(text);
        let cleaned = match self.kind {
            FieldKind::MultiLine => text,
            FieldKind::SingleLine => text.trim_matches('\n').replace('\n', " "),
            FieldKind::Secret => text::trim_secret(&text).to_owned(),
        };

        self.editor.insert_str(cleaned);
    }

    /// Handles a key. Returns false if the key means nothing in a text field.
    pub fn press(&mut self, key: Key) -> bool {
        self.move_cursor(key) || self.edit(key)
    }

    /// Returns false if the key is not one that moves the cursor.
    fn move_cursor(&mut self, key: Key) -> bool {
        match key {
            Key::Left | Key::Ctrl('b') => {
                for _ in 0..self.chars_in_previous_grapheme() {
                    self.editor.move_cursor(CursorMove::Back);
                }
            }
            Key::Right | Key::Ctrl('f') => {
                for _ in 0..self.chars_in_next_grapheme() {
                    self.editor.move_cursor(CursorMove::Forward);
                }
            }
            Key::Up | Key::Ctrl('p') => self.editor.move_cursor(CursorMove::Up),
            Key::Down | Key::Ctrl('n') => self.editor.move_cursor(CursorMove::Down),
            Key::Home | Key::Ctrl('a') => self.editor.move_cursor(CursorMove::Head),
            Key::End | Key::Ctrl('e') => self.editor.move_cursor(CursorMove::End),
            Key::Alt('b') => self.editor.move_cursor(CursorMove::WordBack),
            Key::Alt('f') => self.editor.move_cursor(CursorMove::WordForward),
            _ => return false,
        }

        true
    }

    /// Returns false if the key is not one that changes the text.
    fn edit(&mut self, key: Key) -> bool {
        match key {
            Key::Char(c) => self.editor.insert_char(c),
            Key::Enter | Key::AltEnter | Key::Ctrl('j') if self.kind == FieldKind::MultiLine => {
                self.editor.insert_newline();
            }
            Key::Backspace | Key::Ctrl('h') => self.delete_previous_grapheme(),
            Key::Delete | Key::Ctrl('d') => self.delete_next_grapheme(),
            Key::Ctrl('u') => self.delete_to_line_start(),
            Key::Ctrl('k') => {
                self.editor.delete_line_by_end();
            }
            Key::Ctrl('w') | Key::AltBackspace => {
                self.editor.delete_word();
            }
            Key::Alt('d') => {
                self.editor.delete_next_word();
            }
            // This puts back the text that was last deleted by word or by line.
            Key::Ctrl('y') => {
                self.editor.paste();
            }
            // A terminal sends Ctrl-_ as Ctrl-7.
            Key::Ctrl('7') => {
                self.editor.undo();
            }
            _ => return false,
        }

        true
    }

    fn delete_previous_grapheme(&mut self) {
        for _ in 0..self.chars_in_previous_grapheme() {
            self.editor.delete_char();
        }
    }

    fn delete_next_grapheme(&mut self) {
        for _ in 0..self.chars_in_next_grapheme() {
            self.editor.delete_next_char();
        }
    }

    /// At the start of a line this does nothing, whereas the editor would join two lines.
    fn delete_to_line_start(&mut self) {
        let (before_cursor, _) = self.split_line_at_cursor();
        if !before_cursor.is_empty() {
            self.editor.delete_line_by_head();
        }
    }

    /// At the start of a line, the line break counts as one character.
    fn chars_in_previous_grapheme(&self) -> usize {
        let (before_cursor, _) = self.split_line_at_cursor();
        let grapheme = before_cursor.graphemes(true).next_back();

        grapheme.map_or(1, |grapheme| grapheme.chars().count())
    }

    /// At the end of a line, the line break counts as one character.
    fn chars_in_next_grapheme(&self) -> usize {
        let (_, after_cursor) = self.split_line_at_cursor();
        let grapheme = after_cursor.graphemes(true).next();

        grapheme.map_or(1, |grapheme| grapheme.chars().count())
    }

    pub fn is_on_first_line(&self) -> bool {
        self.cursor_line_index() == 0
    }

    pub fn is_on_last_line(&self) -> bool {
        self.cursor_line_index() + 1 == self.editor.lines().len()
    }

    fn cursor_line_index(&self) -> usize {
        let DataCursor(line_index, _) = self.editor.cursor();
        line_index
    }

    /// The text before the cursor and the text after it, on the cursor's line.
    fn split_line_at_cursor(&self) -> (&str, &str) {
        let DataCursor(line_index, char_index) = self.editor.cursor();
        let line = self
            .editor
            .lines()
            .get(line_index)
            .map_or("", String::as_str);

        let byte_offset = line
            .char_indices()
            .nth(char_index)
            .map_or(line.len(), |(offset, _)| offset);

        line.split_at(byte_offset)
    }

    /// The number of rows that the text needs at this width.
    pub fn height(&self, width: u16) -> usize {
        self.wrap(width).rows.len()
    }

    fn wrap(&self, field_width: u16) -> WrappedText {
        // The last column is left free for the cursor.
        let width = usize::from(field_width).saturating_sub(1).max(1);
        let (before_cursor, _) = self.split_line_at_cursor();

        if self.is_secret() {
            let dots = self.text().chars().count().min(width);
            return WrappedText {
                rows: vec!["•".repeat(dots)],
                cursor_row: 0,
                cursor_column: before_cursor.chars().count().min(dots),
            };
        }

        let mut wrapped = WrappedText::default();
        for (line_index, line) in self.editor.lines().iter().enumerate() {
            let has_cursor = line_index == self.cursor_line_index();

            for row in text::wrap(line, width) {
                // The cursor is on the last row that starts at or before it.
                if has_cursor && row.start <= before_cursor.len() {
                    wrapped.cursor_row = wrapped.rows.len();
                    wrapped.cursor_column = text::width(&before_cursor[row.start..]);
                }
                wrapped.rows.push(line[row].to_owned());
            }
        }

        wrapped
    }

    /// Draws the rows around the cursor. A focused field also gets the terminal's cursor.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, focused: bool) {
        let WrappedText {
            rows,
            cursor_row,
            cursor_column,
        } = self.wrap(area.width);
        let window = self
            .scroll
            .window(rows.len(), area.height.into(), Some(cursor_row));

        for (row, text) in rows[window.clone()].iter().enumerate() {
            canvas.line(area, row, &Line::plain(text));
        }

        if focused && !area.is_empty() {
            let x = area.x + saturating_u16(cursor_column).min(area.width - 1);
            let y = area.y + saturating_u16(cursor_row - window.start);
            canvas.cursor = Some(Position::new(x, y));
        }
    }

    /// Draws a label on the first row, and the field to the right of it.
    pub fn draw_labelled(&self, canvas: &mut Canvas, area: Rect, label: &Line, focused: bool) {
        let (label_area, field_area) = split_left(area, label.width());

        canvas.line(label_area, 0, label);
        self.draw(canvas, field_area, focused);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;

    use super::*;
    use crate::widgets::Theme;

    /// Where the cursor is when the field is drawn on one row of 20 columns.
    fn drawn_cursor(field: &TextField) -> Position {
        let area = Rect::new(0, 0, 20, 1);
        let mut buffer = Buffer::empty(area);
        let theme = Theme::default();
        let mut canvas = Canvas::new(&mut buffer, &theme);

        let focused = true;
        field.draw(&mut canvas, area, focused);

        canvas.cursor.unwrap()
    }

    #[test]
    fn a_wide_character_moves_the_cursor_by_two_columns() {
        let field = TextField::line("你好a");

        assert_eq!(drawn_cursor(&field), Position::new(5, 0));
    }

    #[test]
    fn the_cursor_stays_in_view_when_the_text_does_not_fit() {
        let field = TextField::line(&"汉".repeat(30));

        assert_eq!(drawn_cursor(&field), Position::new(6, 0));
    }

    #[test]
    fn moving_and_deleting_go_by_whole_graphemes() {
        let mut field = TextField::line("a👩‍💻e\u{301}");

        assert!(field.press(Key::Left));
        assert!(field.press(Key::Backspace));
        assert!(field.press(Key::Char('x')));

        assert_eq!(field.text(), "axe\u{301}");
    }

    #[test]
    fn a_paste_may_have_any_line_ending() {
        let mut field = TextField::lines("");

        assert!(field.paste("раз\r二\r\nthree"));

        assert_eq!(field.text(), "раз\n二\nthree");
    }

    #[test]
    fn a_paste_that_would_overfill_the_field_is_refused() {
        let mut field = TextField::lines("typed");

        assert!(!field.paste(&"x".repeat(MAX_FIELD_BYTES)));

        assert_eq!(field.text(), "typed");
    }

    #[test]
    fn ctrl_u_deletes_to_the_start_of_the_line_and_ctrl_y_brings_it_back() {
        let mut field = TextField::lines("one\ntwo");

        field.press(Key::Ctrl('u'));
        field.press(Key::Ctrl('u'));
        assert_eq!(field.text(), "one\n");

        field.press(Key::Ctrl('y'));
        assert_eq!(field.text(), "one\ntwo");
    }
}
