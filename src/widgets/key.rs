//! A key as the console knows it.

use std::fmt;

const RUSSIAN: &str = "йцукенгшщзхъфывапролджэячсмитьбюЙЦУКЕНГШЩЗХЪФЫВАПРОЛДЖЭЯЧСМИТЬБЮ.,";
const LATIN: &str = "qwertyuiop[]asdfghjkl;'zxcvbnm,.QWERTYUIOP{}ASDFGHJKL:\"ZXCVBNM<>/?";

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
}

impl Key {
    /// The key in the same place on a Latin keyboard, if this one came from the Russian layout.
    pub fn in_latin_layout(self) -> Self {
        let latin = |c| RUSSIAN.chars().zip(LATIN.chars()).find(|(russian, _)| *russian == c).map_or(c, |pair| pair.1);
        match self {
            Self::Char(c) => Self::Char(latin(c)),
            other => other,
        }
    }

    /// A terminal sends Alt and a key just as it sends Esc and that key.
    pub fn without_alt(self) -> Option<Self> {
        match self {
            Self::Alt(c) => Some(Self::Char(c)),
            Self::AltEnter => Some(Self::Enter),
            Self::AltBackspace => Some(Self::Backspace),
            _ => None,
        }
    }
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
            named => write!(f, "{named:?}"),
        }
    }
}
