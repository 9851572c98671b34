//! The keys that the console can tell apart, and their names.

use std::{fmt, str::FromStr};

/// The characters of two keyboard layouts. The same index in each is the same physical key.
const RUSSIAN_LAYOUT: &str = "йцукенгшщзхъфывапролджэячсмитьбюЙЦУКЕНГШЩЗХЪФЫВАПРОЛДЖЭЯЧСМИТЬБЮ.,";
const LATIN_LAYOUT: &str = "qwertyuiop[]asdfghjkl;'zxcvbnm,.QWERTYUIOP{}ASDFGHJKL:\"ZXCVBNM<>/?";

/// The keys whose name is a word, apart from the function keys.
const NAMED_KEYS: &[Key] = &[
    Key::Char(' '),
    Key::Enter,
    Key::AltEnter,
    Key::Esc,
    Key::Tab,
    Key::BackTab,
    Key::Backspace,
    Key::AltBackspace,
    Key::Delete,
    Key::Up,
    Key::Down,
    Key::Left,
    Key::Right,
    Key::Home,
    Key::End,
    Key::PageUp,
    Key::PageDown,
];
const LAST_FUNCTION_KEY: u8 = 12;

/// One key press, with its modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Alt(char),
    Enter,
    AltEnter,
    Esc,
    Tab,
    BackTab,
    Backspace,
    AltBackspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    F(u8),
}

impl Key {
    /// Translates a key from the Russian layout to the same physical key in the Latin layout.
    pub fn in_latin_layout(self) -> Self {
        match self {
            Self::Char(c) => Self::Char(to_latin(c)),
            Self::Alt(c) if !c.is_ascii() => Self::Alt(to_latin(c)),
            Self::Ctrl(c) if !c.is_ascii() => Self::Ctrl(to_latin(c)),
            other => other,
        }
    }

    /// The key that was pressed together with Alt, if Alt was held. A terminal sends the same bytes
    /// for Alt with a key as for Esc followed by that key, so the caller may need to try both.
    pub fn without_alt(self) -> Option<Self> {
        match self {
            Self::Alt(c) => Some(Self::Char(c)),
            Self::AltEnter => Some(Self::Enter),
            Self::AltBackspace => Some(Self::Backspace),
            _ => None,
        }
    }

    fn from_name(name: &str) -> Option<Self> {
        if let Ok(c) = name.parse::<char>() {
            return Some(Self::Char(c));
        }
        if let Some(c) = character_after("Ctrl-", name)
            && c.is_ascii_alphabetic()
        {
            return Some(Self::Ctrl(c.to_ascii_lowercase()));
        }
        if let Some(c) = character_after("Alt-", name) {
            return Some(Self::Alt(c));
        }

        let function_keys = (1..=LAST_FUNCTION_KEY).map(Self::F);
        NAMED_KEYS
            .iter()
            .copied()
            .chain(function_keys)
            .find(|key| key.to_string().eq_ignore_ascii_case(name))
    }
}

fn to_latin(typed: char) -> char {
    RUSSIAN_LAYOUT
        .chars()
        .zip(LATIN_LAYOUT.chars())
        .find(|(russian, _)| *russian == typed)
        .map_or(typed, |(_, latin)| latin)
}

/// The character that ends `name`, if all that comes before it is `prefix`, in any letter case.
fn character_after(prefix: &str, name: &str) -> Option<char> {
    let (start, rest) = name.split_at_checked(prefix.len())?;
    if !start.eq_ignore_ascii_case(prefix) {
        return None;
    }

    rest.parse().ok()
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Char(' ') => f.write_str("Space"),
            Self::Char(c) => write!(f, "{c}"),
            Self::Ctrl(c) => write!(f, "Ctrl-{}", c.to_ascii_uppercase()),
            Self::Alt(c) => write!(f, "Alt-{c}"),
            Self::AltEnter => f.write_str("Alt-Enter"),
            Self::AltBackspace => f.write_str("Alt-Backspace"),
            Self::BackTab => f.write_str("Shift-Tab"),
            Self::F(number) => write!(f, "F{number}"),
            // Every other key has the name of its variant.
            other => write!(f, "{other:?}"),
        }
    }
}

/// Parses the names that `Display` writes. Letter case matters only for a character that is
/// pressed alone or with Alt.
impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match Self::from_name(name) {
            Some(Self::Ctrl('i' | 'm')) => {
                Err("a terminal sends Ctrl-I as Tab and Ctrl-M as Enter".to_owned())
            }
            Some(key) => Ok(key),
            None => Err(format!(
                "\"{name}\" is not a key; write it as x, Ctrl-X, Alt-x, F5 or PageDown"
            )),
        }
    }
}
