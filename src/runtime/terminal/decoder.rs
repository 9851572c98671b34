//! Turns the terminal's bytes into keys, pastes and clicks.
//!
//! The termina crate parses each complete sequence. This file decides where a sequence ends, which
//! is hard because the byte ESC is both the Esc key and the start of most other keys.

use std::{ops::RangeInclusive, time::Duration};

use termina::{
    Event, Parser,
    event::{KeyCode, KeyEvent, Modifiers, MouseButton, MouseEvent, MouseEventKind},
};

use crate::{
    app::message::{Message, Mouse},
    widgets::{Key, MAX_FIELD_BYTES},
};

const ESC: u8 = 0x1b;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

/// The bytes that end a control sequence, which is one that starts with `ESC [`.
const FINAL_BYTES: RangeInclusive<u8> = 0x40..=0x7e;
/// A control sequence that grows longer than this is noise, and is ended.
const LONGEST_SEQUENCE: usize = 32;

/// How long to wait for more after what may already be a whole key, such as Esc.
const AMBIGUOUS_KEY_TIMEOUT: Duration = Duration::from_millis(50);
const SEQUENCE_TIMEOUT: Duration = Duration::from_secs(1);
const PASTE_TIMEOUT: Duration = Duration::from_secs(5);

/// An oversized paste keeps this many bytes at its start. That is still too long for any field,
/// so the paste is refused whole and never arrives cut.
const OVERSIZED_PASTE_HEAD: usize = MAX_FIELD_BYTES + 16;
/// An oversized paste also keeps its newest bytes, in which its end is looked for.
const OVERSIZED_PASTE_TAIL: usize = 16;
/// How many bytes may gather between the head and the tail before they are dropped.
const OVERSIZED_PASTE_SLACK: usize = 32;

/// How many rows one step of the wheel scrolls.
const WHEEL_ROWS: isize = 3;

/// Decodes a stream of bytes that may be split at any point.
#[derive(Default)]
pub struct Decoder {
    /// The bytes of a key or a paste that is not complete yet.
    pending: Vec<u8>,
}

impl Decoder {
    /// How long to wait for more bytes before calling [`Self::flush`]. `None` if nothing is
    /// pending. Some wait is needed, because a network can split an arrow key after its ESC.
    pub fn timeout(&self) -> Option<Duration> {
        match self.pending.as_slice() {
            [] => None,
            [ESC] | [ESC, b'O'] => Some(AMBIGUOUS_KEY_TIMEOUT),
            _ if self.is_in_paste() => Some(PASTE_TIMEOUT),
            _ => Some(SEQUENCE_TIMEOUT),
        }
    }

    /// Takes the pending bytes as all there is. They are dropped if they mean nothing on their own.
    pub fn flush(&mut self, messages: &mut Vec<Message>) {
        let pending = std::mem::take(&mut self.pending);

        match pending.as_slice() {
            [ESC] => messages.push(Message::Key(Key::Esc)),
            [ESC, byte @ (b'[' | b'O')] => {
                messages.push(Message::Key(Key::Alt(char::from(*byte))));
            }
            other => {
                if let Some(pasted) = other.strip_prefix(PASTE_START) {
                    messages.push(paste_message(pasted));
                }
            }
        }
    }

    /// Adds a message to `messages` for everything that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8], messages: &mut Vec<Message>) {
        for &byte in bytes {
            if self.is_in_paste() {
                self.feed_paste(byte, messages);
            } else {
                self.feed_key(byte, messages);
            }
        }
    }

    fn is_in_paste(&self) -> bool {
        self.pending.starts_with(PASTE_START)
    }

    fn feed_key(&mut self, byte: u8, messages: &mut Vec<Message>) {
        // `ESC P` and `ESC ]` would open a terminal's reply, which swallows every key until its
        // terminator. The console asks for no such reply, so these are Esc and a character.
        let would_open_reply = self.pending == [ESC] && matches!(byte, b'P' | b']');
        if byte == ESC || would_open_reply {
            self.flush(messages);
        }

        self.pending.push(byte);

        if is_complete(&self.pending) {
            let sequence = std::mem::take(&mut self.pending);
            parse(&sequence, messages);
        }
    }

    fn feed_paste(&mut self, byte: u8, messages: &mut Vec<Message>) {
        let slack_end = OVERSIZED_PASTE_HEAD + OVERSIZED_PASTE_SLACK;
        if self.pending.len() > slack_end + OVERSIZED_PASTE_TAIL {
            self.pending.drain(OVERSIZED_PASTE_HEAD..slack_end);
        }

        self.pending.push(byte);

        if let Some(pasted) = self.pending[PASTE_START.len()..].strip_suffix(PASTE_END) {
            messages.push(paste_message(pasted));
            self.pending.clear();
        }
    }
}

/// Whether no further byte can belong to this key or click.
fn is_complete(sequence: &[u8]) -> bool {
    match sequence {
        // The Linux console sends F1 to F5 as `ESC [ [` and a letter.
        [ESC] | [ESC, b'[' | b'O'] | [ESC, b'[', b'['] => false,
        PASTE_START => false,
        [ESC, b'[', .., last] => FINAL_BYTES.contains(last) || sequence.len() > LONGEST_SEQUENCE,
        [ESC, character @ ..] | character => !ends_inside_character(character),
    }
}

/// Whether the bytes are valid UTF-8 so far, and stop in the middle of a character.
fn ends_inside_character(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none())
}

/// Rewrites xterm's form of a modified key, `ESC [ 27 ; modifiers ; key ~`, as the form that
/// termina reads, `ESC [ key ; modifiers u`.
fn from_xterm_form(sequence: &[u8]) -> Option<String> {
    let text = str::from_utf8(sequence).ok()?;
    let parameters = text.strip_prefix("\x1b[27;")?.strip_suffix('~')?;
    let (modifiers, key) = parameters.split_once(';')?;

    Some(format!("\x1b[{key};{modifiers}u"))
}

fn parse(sequence: &[u8], messages: &mut Vec<Message>) {
    let rewritten = from_xterm_form(sequence);
    let sequence = rewritten.as_ref().map_or(sequence, String::as_bytes);

    let mut parser = Parser::default();
    let more_may_follow = false;
    parser.parse(sequence, more_may_follow);

    while let Some(event) = parser.pop() {
        let message = match event {
            Event::Key(event) => to_key(event).map(Message::Key),
            Event::Mouse(event) => to_mouse(event).map(Message::Mouse),
            _ => None,
        };

        if let Some(message) = message {
            messages.push(message);
        }
    }
}

fn paste_message(bytes: &[u8]) -> Message {
    Message::Paste(String::from_utf8_lossy(bytes).into_owned())
}

fn to_mouse(event: MouseEvent) -> Option<Mouse> {
    match event.kind {
        MouseEventKind::Down(MouseButton::Left) => {
            Some(Mouse::Click((event.column, event.row).into()))
        }
        MouseEventKind::ScrollUp => Some(Mouse::Wheel(-WHEEL_ROWS)),
        MouseEventKind::ScrollDown => Some(Mouse::Wheel(WHEEL_ROWS)),
        _ => None,
    }
}

fn to_key(event: KeyEvent) -> Option<Key> {
    let has_ctrl = event.modifiers.contains(Modifiers::CONTROL);
    let has_alt = event.modifiers.contains(Modifiers::ALT);
    let has_shift = event.modifiers.contains(Modifiers::SHIFT);

    let key = match event.code {
        KeyCode::Char(character) if has_ctrl => Key::Ctrl(character).in_latin_layout(),
        KeyCode::Char(character) if has_alt => Key::Alt(character),
        KeyCode::Char(character) => Key::Char(character),
        KeyCode::Enter if has_alt => Key::AltEnter,
        // Ctrl-J is a line feed, which starts a line in every field that can have several.
        KeyCode::Enter if has_shift => Key::Ctrl('j'),
        KeyCode::Enter => Key::Enter,
        KeyCode::Backspace if has_alt => Key::AltBackspace,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Escape => Key::Esc,
        KeyCode::Tab if has_shift => Key::BackTab,
        KeyCode::Tab => Key::Tab,
        KeyCode::BackTab => Key::BackTab,
        KeyCode::Delete => Key::Delete,
        KeyCode::Up => Key::Up,
        KeyCode::Down => Key::Down,
        KeyCode::Left => Key::Left,
        KeyCode::Right => Key::Right,
        KeyCode::Home => Key::Home,
        KeyCode::End => Key::End,
        KeyCode::PageUp => Key::PageUp,
        KeyCode::PageDown => Key::PageDown,
        KeyCode::Function(number) => Key::F(number),
        _ => return None,
    };

    Some(key)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Stands for a pause that is longer than the decoder's timeout.
    const PAUSE: &[u8] = b"";

    /// Bytes that often occur in escape sequences, and two that are not valid UTF-8 on their own.
    const NOISE: &[u8] = b"\x1b\x1b[[<?>;;0012MRmu~O\xd0\xff";

    /// The name of each key, and the text of each paste after the word "paste".
    fn decode(chunks: &[&[u8]]) -> Vec<String> {
        let mut decoder = Decoder::default();
        let mut messages = Vec::new();

        for &chunk in chunks {
            if chunk == PAUSE {
                decoder.flush(&mut messages);
            } else {
                decoder.feed(chunk, &mut messages);
            }
        }

        messages.into_iter().map(describe).collect()
    }

    fn describe(message: Message) -> String {
        match message {
            Message::Key(key) => key.to_string(),
            Message::Paste(text) => format!("paste {text}"),
            _ => String::new(),
        }
    }

    #[test]
    fn an_arrow_key_that_is_split_after_its_escape_is_one_key() {
        assert_eq!(decode(&[b"\x1b", b"[A"]), ["Up"]);
    }

    #[test]
    fn shift_enter_is_a_line_feed_in_both_of_its_forms() {
        assert_eq!(decode(&[b"\x1b[13;2u\x1b[27;2;13~"]), ["Ctrl-J", "Ctrl-J"]);
    }

    #[test]
    fn ctrl_with_a_russian_letter_is_the_shortcut_on_the_same_key() {
        let ctrl_with_yeru = format!("\x1b[{};5u", u32::from('ы'));

        assert_eq!(decode(&[ctrl_with_yeru.as_bytes()]), ["Ctrl-S"]);
    }

    #[test]
    fn two_escapes_are_two_keys() {
        assert_eq!(decode(&[b"\x1b\x1b", PAUSE]), ["Esc", "Esc"]);
    }

    #[test]
    fn escape_is_a_key_of_its_own_only_before_a_pause_or_another_escape() {
        let keys = decode(&[b"\x1b", PAUSE, b"j\x1bj\x1b\x1bOB"]);

        assert_eq!(keys, ["Esc", "j", "Alt-j", "Esc", "Down"]);
    }

    #[test]
    fn what_looks_like_a_terminal_s_reply_swallows_no_keys() {
        let keys = decode(&[b"\x1bPa\x1b]b"]);

        assert_eq!(keys, ["Esc", "P", "a", "Esc", "]", "b"]);
    }

    #[test]
    fn text_and_pastes_survive_any_split() {
        let bytes = "я\x1b[200~r\x1b[A\r二\x1b[201~\n".as_bytes();
        let one_by_one: Vec<&[u8]> = bytes.chunks(1).collect();

        assert_eq!(decode(&one_by_one), ["я", "paste r\x1b[A\r二", "Ctrl-J"]);
    }

    #[test]
    fn a_huge_paste_ends_as_one_paste_that_no_field_takes() {
        let huge = vec![b'r'; 3 * MAX_FIELD_BYTES];

        let decoded = decode(&[PASTE_START, &huge, PASTE_END, b"q"]);

        assert_eq!(decoded.len(), 2);
        let pasted = decoded[0].strip_prefix("paste ").unwrap();
        assert!(pasted.len() > MAX_FIELD_BYTES);
        assert!(pasted.len() < MAX_FIELD_BYTES + 90);
    }

    fn noise() -> impl Strategy<Value = Vec<u8>> {
        prop::collection::vec(prop::sample::select(NOISE), 0..24)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded_proptest_config(500))]

        #[test]
        fn after_any_noise_the_next_key_is_read(noise in noise()) {
            let keys = decode(&[&noise, PAUSE, b"x"]);

            prop_assert_eq!(keys.last().map(String::as_str), Some("x"));
        }
    }
}
