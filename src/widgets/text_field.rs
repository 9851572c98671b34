//! A text field. ratatui-textarea holds and edits the text; this adds graphemes, readline's keys and the real cursor.

use ratatui::layout::{Position, Rect};
use ratatui_textarea::{CursorMove, DataCursor, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use super::{Canvas, Key, Line, Scroll, cells};
use crate::text;

pub const SIZE_LIMIT: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Line,
    Lines,
    Secret,
}

// No `Debug`: the text may be a secret.
pub struct TextField {
    area: TextArea<'static>,
    kind: Kind,
    scroll: Scroll,
}

impl TextField {
    pub fn line(text: &str) -> Self {
        Self::new(Kind::Line, text)
    }

    pub fn lines(text: &str) -> Self {
        Self::new(Kind::Lines, text)
    }

    pub fn secret() -> Self {
        Self::new(Kind::Secret, "")
    }

    fn new(kind: Kind, text: &str) -> Self {
        let mut field = Self {
            area: TextArea::default(),
            kind,
            scroll: Scroll::default(),
        };
        field.area.insert_str(text);
        field.area.set_max_histories(200);
        field
    }

    pub fn is_secret(&self) -> bool {
        self.kind == Kind::Secret
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    /// Replaces the text in a way that can be undone.
    pub fn set_text(&mut self, text: &str) {
        self.area.clear();
        self.area.insert_str(self.cleaned(text));
    }

    /// False if the text is too long to take.
    pub fn paste(&mut self, text: &str) -> bool {
        let fits =
            self.area.lines().iter().map(String::len).sum::<usize>() + text.len() <= SIZE_LIMIT;
        if fits {
            self.area.insert_str(self.cleaned(text));
        }
        fits
    }

    fn cleaned(&self, text: &str) -> String {
        let text = text::unix_newlines(text);
        match self.kind {
            Kind::Lines => text,
            Kind::Line => text.trim_matches('\n').replace('\n', " "),
            Kind::Secret => text::secret(&text).to_owned(),
        }
    }

    /// False if the key means nothing in a text field.
    pub fn press(&mut self, key: Key) -> bool {
        let (before, after) = self.around_cursor();
        let chars =
            |grapheme: Option<&str>| grapheme.map_or(1, |grapheme| grapheme.chars().count());
        let (back, forward) = (
            chars(before.graphemes(true).next_back()),
            chars(after.graphemes(true).next()),
        );
        let (has_before, area) = (!before.is_empty(), &mut self.area);
        match key {
            Key::Char(c) => area.insert_char(c),
            Key::Enter | Key::AltEnter | Key::Ctrl('j') if self.kind == Kind::Lines => {
                area.insert_newline()
            }
            Key::Backspace | Key::Ctrl('h') => (0..back).for_each(|_| _ = area.delete_char()),
            Key::Delete | Key::Ctrl('d') => (0..forward).for_each(|_| _ = area.delete_next_char()),
            Key::Left | Key::Ctrl('b') => {
                (0..back).for_each(|_| area.move_cursor(CursorMove::Back))
            }
            Key::Right | Key::Ctrl('f') => {
                (0..forward).for_each(|_| area.move_cursor(CursorMove::Forward))
            }
            Key::Up | Key::Ctrl('p') => area.move_cursor(CursorMove::Up),
            Key::Down | Key::Ctrl('n') => area.move_cursor(CursorMove::Down),
            Key::Home | Key::Ctrl('a') => area.move_cursor(CursorMove::Head),
            Key::End | Key::Ctrl('e') => area.move_cursor(CursorMove::End),
            Key::Alt('b') => area.move_cursor(CursorMove::WordBack),
            Key::Alt('f') => area.move_cursor(CursorMove::WordForward),
            Key::Alt('d') => _ = area.delete_next_word(),
            Key::Ctrl('w') | Key::AltBackspace => _ = area.delete_word(),
            Key::Ctrl('u') => _ = has_before && area.delete_line_by_head(),
            Key::Ctrl('k') => _ = area.delete_line_by_end(),
            Key::Ctrl('y') => _ = area.paste(),
            // A terminal sends Ctrl-_ as Ctrl-7.
            Key::Ctrl('7') => _ = area.undo(),
            _ => return false,
        }
        true
    }

    pub fn is_on_first_line(&self) -> bool {
        self.area.cursor().0 == 0
    }

    pub fn is_on_last_line(&self) -> bool {
        self.area.cursor().0 + 1 == self.area.lines().len()
    }

    fn around_cursor(&self) -> (&str, &str) {
        let DataCursor(row, column) = self.area.cursor();
        let line = self.area.lines().get(row).map_or("", String::as_str);
        line.split_at(
            line.char_indices()
                .nth(column)
                .map_or(line.len(), |(at, _)| at),
        )
    }

    pub fn height(&self, width: u16) -> usize {
        self.layout(width).0.len()
    }

    /// The wrapped rows, and the cursor's row and column among them.
    fn layout(&self, width: u16) -> (Vec<String>, (usize, usize)) {
        // The last cell is the cursor's.
        let width = usize::from(width).saturating_sub(1).max(1);
        let before = self.around_cursor().0;
        if self.is_secret() {
            let dots = self.text().chars().count().min(width);
            return (
                vec!["•".repeat(dots)],
                (0, before.chars().count().min(dots)),
            );
        }
        let (mut rows, mut cursor) = (Vec::new(), (0, 0));
        for (number, line) in self.area.lines().iter().enumerate() {
            for row in text::wrap(line, width) {
                if number == self.area.cursor().0 && row.start <= before.len() {
                    cursor = (rows.len(), text::width(&before[row.start..]));
                }
                rows.push(line[row].to_owned());
            }
        }
        (rows, cursor)
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, focused: bool) {
        let (rows, (cursor_row, cursor_column)) = self.layout(area.width);
        let window = self
            .scroll
            .window(rows.len(), area.height.into(), Some(cursor_row));
        rows[window.clone()]
            .iter()
            .enumerate()
            .for_each(|(row, text)| canvas.line(area, row, &Line::plain(text)));
        if focused && !area.is_empty() {
            let x = area.x + cells(cursor_column).min(area.width - 1);
            canvas.cursor = Some(Position::new(x, area.y + cells(cursor_row - window.start)));
        }
    }

    /// After a label on the first row.
    pub fn draw_labelled(&self, canvas: &mut Canvas, area: Rect, label: &Line, focused: bool) {
        let (label_area, rest) = super::split_left(area, label.width());
        canvas.line(label_area, 0, label);
        self.draw(canvas, rest, focused);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;

    use super::*;
    use crate::widgets::Theme;

    fn cursor(field: &TextField, width: u16) -> Position {
        let (mut buffer, theme) = (Buffer::empty(Rect::new(0, 0, width, 1)), Theme::default());
        let mut canvas = Canvas::new(&mut buffer, &theme);
        field.draw(&mut canvas, Rect::new(0, 0, width, 1), true);
        canvas.cursor.unwrap()
    }

    #[test]
    fn the_cursor_counts_cells_and_stays_in_view() {
        assert_eq!(cursor(&TextField::line("你好a"), 20), Position::new(5, 0));
        assert_eq!(
            cursor(&TextField::line(&"汉".repeat(30)), 20),
            Position::new(6, 0)
        );
    }

    #[test]
    fn editing_goes_by_grapheme() {
        let mut field = TextField::line("a👩‍💻e\u{301}");
        [Key::Left, Key::Backspace, Key::Char('x')]
            .into_iter()
            .for_each(|key| assert!(field.press(key)));
        assert_eq!(field.text(), "axe\u{301}");
    }

    #[test]
    fn a_paste_takes_any_line_ending_and_has_a_limit() {
        let mut field = TextField::lines("");
        assert!(field.paste("раз\r二\r\nthree"));
        assert!(!field.paste(&"x".repeat(SIZE_LIMIT)));
        assert_eq!(field.text(), "раз\n二\nthree");
    }

    #[test]
    fn ctrl_u_clears_to_the_start_and_ctrl_y_brings_it_back() {
        let mut field = TextField::lines("one\ntwo");
        field.press(Key::Ctrl('u'));
        field.press(Key::Ctrl('u'));
        assert_eq!(field.text(), "one\n");
        field.press(Key::Ctrl('y'));
        assert_eq!(field.text(), "one\ntwo");
    }
}
