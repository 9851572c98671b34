//! Up and Down in a text field bring back earlier texts, as they do in a shell.

use crate::widgets::{Key, TextField};

/// Which way to go through the earlier texts.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Older,
    Newer,
}

/// Which earlier text a field shows, if any.
#[derive(Default)]
pub struct Recall {
    /// An index into the earlier texts, which are ordered newest first.
    position: Option<usize>,
    /// What the field held before the first text was recalled.
    typed: String,
}

impl Recall {
    pub fn is_active(&self) -> bool {
        self.position.is_some()
    }

    /// What the operator had typed, while a recalled text is shown in its place.
    pub fn typed(&self) -> Option<&str> {
        self.position.map(|_| self.typed.as_str())
    }

    /// Handles Up or Down, and returns whether the field's text was replaced. Inside a text of
    /// several lines, the keys move the cursor instead. `earlier` is ordered newest first.
    pub fn step(
        &mut self,
        direction: Direction,
        field: &mut TextField,
        earlier: &[impl AsRef<str>],
    ) -> bool {
        if move_cursor(direction, field) {
            return false;
        }

        let next = match (direction, self.position) {
            (Direction::Older, None) => Some(0),
            (Direction::Older, Some(position)) => Some(position + 1),
            (Direction::Newer, Some(position)) => position.checked_sub(1),
            (Direction::Newer, None) => return false,
        };
        if next.is_some_and(|position| position >= earlier.len()) {
            return false;
        }

        if self.position.is_none() {
            self.typed = field.text();
        }
        self.position = next;

        match next {
            Some(position) => field.set_text(earlier[position].as_ref()),
            None => field.set_text(&self.typed),
        }
        true
    }

    /// Ends the recall, because the recalled text is being edited or sent. Returns what the
    /// operator had typed before it.
    pub fn finish(&mut self) -> Option<String> {
        self.position.take()?;

        Some(std::mem::take(&mut self.typed))
    }
}

/// Moves the cursor by one line if the text has a line in that direction, and returns whether it
/// had.
pub fn move_cursor(direction: Direction, field: &mut TextField) -> bool {
    let key = match direction {
        Direction::Older if !field.is_on_first_line() => Key::Up,
        Direction::Newer if !field.is_on_last_line() => Key::Down,
        _ => return false,
    };

    field.press(key);
    true
}

#[cfg(test)]
mod tests {
    use super::{Direction::*, *};

    fn text_after(steps: &[Direction]) -> String {
        let mut field = TextField::lines("typed");
        let mut recall = Recall::default();

        for direction in steps {
            recall.step(*direction, &mut field, &["newest", "oldest"]);
        }

        field.text()
    }

    #[test]
    fn up_brings_the_newest_text_first() {
        assert_eq!(text_after(&[Older]), "newest");
    }

    #[test]
    fn up_stops_at_the_oldest_text() {
        assert_eq!(text_after(&[Older, Older, Older]), "oldest");
    }

    #[test]
    fn down_gives_back_what_was_typed() {
        assert_eq!(text_after(&[Older, Older, Newer, Newer]), "typed");
    }
}
