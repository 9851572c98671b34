//! From the terminal's bytes to keys and pastes. termina parses; this decides what a slow or doubled ESC means.

use std::time::Duration;

use termina::{
    Event, Parser,
    event::{KeyCode, KeyEvent, Modifiers, MouseButton, MouseEventKind},
};

use crate::{
    app::message::{Message, Mouse},
    widgets::{FIELD_LIMIT, Key},
};

const ESC: u8 = 0x1b;
const WHEEL_ROWS: isize = 3;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Default)]
pub struct Decoder {
    /// The bytes of a key or paste that is not complete.
    pending: Vec<u8>,
}

impl Decoder {
    /// How long to wait for the rest before calling `give_up`. A network can split an arrow key after its ESC.
    pub fn patience(&self) -> Option<Duration> {
        match self.pending.as_slice() {
            [] => None,
            [ESC] | [ESC, b'O'] => Some(Duration::from_millis(50)),
            pending if pending.starts_with(PASTE_START) => Some(Duration::from_secs(5)),
            _ => Some(Duration::from_secs(1)),
        }
    }

    pub fn give_up(&mut self, found: &mut Vec<Message>) {
        match std::mem::take(&mut self.pending).as_slice() {
            [ESC] => found.push(Message::Key(Key::Esc)),
            [ESC, letter @ (b'[' | b'O')] => {
                found.push(Message::Key(Key::Alt(char::from(*letter))))
            }
            pending => found.extend(pending.strip_prefix(PASTE_START).map(paste)),
        }
    }

    pub fn feed(&mut self, bytes: &[u8], found: &mut Vec<Message>) {
        for &byte in bytes {
            if self.pending.starts_with(PASTE_START) {
                self.feed_paste(byte, found);
                continue;
            }
            // ESC P and ESC ] would open a reply that runs until its terminator, and we ask for none.
            if byte == ESC || (self.pending == [ESC] && matches!(byte, b'P' | b']')) {
                self.give_up(found);
            }
            self.pending.push(byte);
            if self.is_complete() {
                let mut parser = Parser::default();
                parser.parse(&std::mem::take(&mut self.pending), false);
                found.extend(std::iter::from_fn(|| parser.pop()).filter_map(input));
            }
        }
    }

    fn feed_paste(&mut self, byte: u8, found: &mut Vec<Message>) {
        // Past the limit only the end is watched for. What is kept is still too long for any field.
        if self.pending.len() > FIELD_LIMIT + 64 {
            self.pending.drain(FIELD_LIMIT + 16..FIELD_LIMIT + 48);
        }
        self.pending.push(byte);
        if let Some(text) = self.pending[PASTE_START.len()..].strip_suffix(PASTE_END) {
            found.push(paste(text));
            self.pending.clear();
        }
    }

    fn is_complete(&self) -> bool {
        match self.pending.as_slice() {
            [ESC] | [ESC, b'[' | b'O'] | [ESC, b'[', b'['] => false,
            whole @ [ESC, b'[', .., last] => {
                whole != PASTE_START && ((0x40..=0x7e).contains(last) || whole.len() > 32)
            }
            [ESC, text @ ..] | text => str::from_utf8(text)
                .err()
                .is_none_or(|fault| fault.error_len().is_some()),
        }
    }
}

fn paste(bytes: &[u8]) -> Message {
    Message::Paste(String::from_utf8_lossy(bytes).into_owned())
}

fn input(event: Event) -> Option<Message> {
    let Event::Mouse(mouse) = event else {
        return key(event).map(Message::Key);
    };
    Some(Message::Mouse(match mouse.kind {
        MouseEventKind::Down(MouseButton::Left) => Mouse::Click((mouse.column, mouse.row).into()),
        MouseEventKind::ScrollUp => Mouse::Wheel(-WHEEL_ROWS),
        MouseEventKind::ScrollDown => Mouse::Wheel(WHEEL_ROWS),
        _ => return None,
    }))
}

fn key(event: Event) -> Option<Key> {
    let Event::Key(KeyEvent {
        code, modifiers, ..
    }) = event
    else {
        return None;
    };
    let (ctrl, alt) = (
        modifiers.contains(Modifiers::CONTROL),
        modifiers.contains(Modifiers::ALT),
    );
    Some(match code {
        KeyCode::Char(c) if ctrl => Key::Ctrl(c),
        KeyCode::Char(c) if alt => Key::Alt(c),
        KeyCode::Char(c) => Key::Char(c),
        KeyCode::Enter if alt => Key::AltEnter,
        KeyCode::Enter => Key::Enter,
        KeyCode::Backspace if alt => Key::AltBackspace,
        KeyCode::Backspace => Key::Backspace,
        KeyCode::Escape => Key::Esc,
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
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// An empty chunk stands for a pause that outlasts the decoder's patience.
    fn decode(chunks: &[&[u8]]) -> Vec<String> {
        let (mut decoder, mut found) = (Decoder::default(), Vec::new());
        for chunk in chunks {
            if chunk.is_empty() {
                decoder.give_up(&mut found)
            } else {
                decoder.feed(chunk, &mut found)
            }
        }
        let name = |message| match message {
            Message::Key(key) => key.to_string(),
            Message::Paste(text) => format!("paste {text}"),
            _ => String::new(),
        };
        found.into_iter().map(name).collect()
    }

    #[test]
    fn escape_is_told_from_the_start_of_a_key() {
        assert_eq!(decode(&[b"\x1b", b"[A"]), ["Up"]);
        assert_eq!(decode(&[b"\x1b\x1b", b""]), ["Esc", "Esc"]);
        assert_eq!(
            decode(&[b"\x1b", b"", b"j\x1bj\x1b\x1bOB"]),
            ["Esc", "j", "Alt-j", "Esc", "Down"]
        );
        assert_eq!(
            decode(&[b"\x1bPa\x1b]b"]),
            ["Esc", "P", "a", "Esc", "]", "b"]
        );
    }

    #[test]
    fn text_and_pastes_survive_any_split() {
        let bytes = "я\x1b[200~r\x1b[A\r二\x1b[201~\n".as_bytes();
        assert_eq!(
            decode(&bytes.chunks(1).collect::<Vec<_>>()),
            ["я", "paste r\x1b[A\r二", "Ctrl-J"]
        );
    }

    #[test]
    fn a_huge_paste_ends_as_one_paste_that_no_field_takes() {
        let found = decode(&[PASTE_START, &vec![b'r'; 3 * FIELD_LIMIT], PASTE_END, b"q"]);
        assert_eq!(found.len(), 2);
        assert!((FIELD_LIMIT + 7..FIELD_LIMIT + 100).contains(&found[0].len()));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn after_any_noise_the_next_key_is_read(noise in prop::collection::vec(prop::sample::select(b"\x1b\x1b[[<?>;;0012MRmu~O\xd0\xff".as_slice()), 0..24)) {
            prop_assert_eq!(decode(&[&noise, b"", b"x"]).pop(), Some("x".to_owned()));
        }
    }
}
