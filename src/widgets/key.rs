//! A key as the console knows it.

use std::{fmt, str::FromStr};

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
    F(u8),
}

impl Key {
    /// The key in the same place on a Latin keyboard, if this one came from the Russian layout.
    pub fn in_latin_layout(self) -> Self {
        let latin = |c| {
            RUSSIAN
                .chars()
                .zip(LATIN.chars())
                .find(|(russian, _)| *russian == c)
                .map_or(c, |pair| pair.1)
        };
        match self {
            Self::Char(c) => Self::Char(latin(c)),
            Self::Alt(c) if !c.is_ascii() => Self::Alt(latin(c)),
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
            Self::F(number) => write!(f, "F{number}"),
            named => write!(f, "{named:?}"),
        }
    }
}

/// The inverse of `Display`, in any case but a character's own.
impl FromStr for Key {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        use Key::*;
        let named = [
            Char(' '),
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
        ];
        let mut named = named.into_iter().chain((1..=12).map(F));
        let after = |prefix: &str| {
            name.split_at_checked(prefix.len())
                .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))?
                .1
                .parse::<char>()
                .ok()
        };
        let control = after("Ctrl-")
            .filter(char::is_ascii_alphabetic)
            .map(|c| Ctrl(c.to_ascii_lowercase()));
        match name
            .parse()
            .ok()
            .map(Char)
            .or(control)
            .or(after("Alt-").map(Alt))
            .or_else(|| named.find(|key| key.to_string().eq_ignore_ascii_case(name)))
        {
            Some(Ctrl('i' | 'm')) => {
                Err("a terminal sends Ctrl-I as Tab and Ctrl-M as Enter".to_owned())
            }
            key => key.ok_or_else(|| {
                format!("\"{name}\" is not a key; write it as x, Ctrl-X, Alt-x, F5 or PageDown")
            }),
        }
    }
}
