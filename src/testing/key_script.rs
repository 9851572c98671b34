//! Keys as a test writes them: plain characters, and names in angle brackets, as in
//! `"rchecked<Enter>"`.
//!
//! The names are those of the config: `<Esc>`, `<Tab>`, `<Up>`, `<Ctrl-S>`, `<Alt-3>`. A `<` that
//! does not begin such a name is the character itself.

use crate::widgets::Key;

pub fn parse(script: &str) -> Vec<Key> {
    let mut keys = Vec::new();
    let mut rest = script;

    while let Some(character) = rest.chars().next() {
        if let Some((key, after_name)) = named_key(rest) {
            keys.push(key);
            rest = after_name;
        } else {
            assert!(
                !character.is_control(),
                "write {character:?} by its name in {script:?}"
            );
            keys.push(Key::Char(character));
            rest = &rest[character.len_utf8()..];
        }
    }

    keys
}

/// The key whose name begins the text, and the text after that name.
fn named_key(text: &str) -> Option<(Key, &str)> {
    let (name, after_name) = text.strip_prefix('<')?.split_once('>')?;

    Some((name.parse().ok()?, after_name))
}

/// The bytes that a terminal sends for the script's keys.
pub fn to_bytes(script: &str) -> String {
    parse(script).into_iter().map(terminal_sequence).collect()
}

fn terminal_sequence(key: Key) -> String {
    match key {
        Key::Char(character) => character.to_string(),
        Key::Ctrl(letter) => char::from(letter as u8 & 0x1f).to_string(),
        Key::Alt(character) => format!("\x1b{character}"),
        Key::Enter => "\r".to_owned(),
        Key::Tab => "\t".to_owned(),
        Key::Esc => "\x1b".to_owned(),
        Key::Backspace => "\x7f".to_owned(),
        Key::Up => "\x1b[A".to_owned(),
        Key::Down => "\x1b[B".to_owned(),
        Key::Right => "\x1b[C".to_owned(),
        Key::Left => "\x1b[D".to_owned(),
        Key::PageUp => "\x1b[5~".to_owned(),
        Key::PageDown => "\x1b[6~".to_owned(),
        other => panic!("no sequence is known for {other}"),
    }
}
