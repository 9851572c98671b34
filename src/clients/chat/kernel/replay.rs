//! Finds the new text in a stream that has been rejoined.
//!
//! After a reconnection the kernel replays the turn from its start, perhaps in different pieces.

/// The text that has been received so far in one turn, over all its connections.
#[derive(Default)]
pub struct ReceivedText {
    text: String,
    /// How many bytes of `text` the current connection has delivered.
    position: usize,
}

/// The replay differs from the text that was received before, so it belongs to another turn.
#[derive(Debug, PartialEq)]
pub struct ReplayMismatch;

impl ReceivedText {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Prepares for a new connection, whose replay starts at the beginning.
    pub fn rewind(&mut self) {
        self.position = 0;
    }

    /// Adds a piece that the kernel sends for the first time.
    pub fn add_live(&mut self, piece: &str) {
        if piece.is_empty() {
            return;
        }

        self.text += piece;
        self.position = self.text.len();
    }

    /// Adds a piece of a replay. Returns the part of it that had not been received before.
    pub fn add_replayed<'a>(&mut self, piece: &'a str) -> Result<&'a str, ReplayMismatch> {
        let expected = &self.text[self.position..];
        if expected.starts_with(piece) {
            self.position += piece.len();
            return Ok("");
        }

        let new_part = piece.strip_prefix(expected).ok_or(ReplayMismatch)?;
        self.add_live(new_part);

        Ok(new_part)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reconnected_after(text: &str) -> ReceivedText {
        let mut received = ReceivedText::default();
        received.add_live(text);
        received.rewind();

        received
    }

    #[test]
    fn a_replay_in_different_pieces_adds_only_its_new_end() {
        let mut received = reconnected_after("да да ");

        assert_eq!(received.add_replayed("д"), Ok(""));
        assert_eq!(received.add_replayed("а да 好"), Ok("好"));
        assert_eq!(received.as_str(), "да да 好");
    }

    #[test]
    fn live_text_is_added_even_if_it_repeats_earlier_text() {
        let mut received = reconnected_after("да да ");

        received.add_live("да ");

        assert_eq!(received.as_str(), "да да да ");
    }

    #[test]
    fn a_replay_of_another_turn_is_refused() {
        let mut received = reconnected_after("да да ");

        assert_eq!(received.add_replayed("нет"), Err(ReplayMismatch));
    }
}
