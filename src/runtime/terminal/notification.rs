//! The escape sequences that reach beyond the screen: the bell, the title and the desktop.

use std::env;

use crate::{config::alerts::DesktopNotifications, text};

/// The byte that rings a terminal's bell.
pub const BELL: u8 = 0x07;

/// Puts the title on the terminal's stack of titles.
pub const SAVE_TITLE: &[u8] = b"\x1b[22;2t";
/// Clears the title, for a terminal that has no such stack, and then takes the saved one back.
pub const RESTORE_TITLE: &[u8] = b"\x1b]2;\x1b\\\x1b[23;2t";

const SENDER: &str = "eva-console";
/// Terminals drop a sequence that is too long.
const MOST_CHARACTERS: usize = 200;

/// The bytes that set the terminal's title.
pub fn title(title: &str) -> Vec<u8> {
    format!("\x1b]2;{}\x1b\\", as_parameter(title)).into_bytes()
}

/// Makes desktop notifications in the way that this terminal needs.
pub struct Desktop {
    style: DesktopNotifications,
    is_in_tmux: bool,
}

impl Desktop {
    pub fn from_environment(configured: DesktopNotifications) -> Self {
        let style = match configured {
            DesktopNotifications::Auto => likely_style(),
            chosen => chosen,
        };

        Self {
            style,
            is_in_tmux: env::var_os("TMUX").is_some(),
        }
    }

    /// The bytes that show this text on the desktop. There are none if notifications are off.
    pub fn notification(&self, message: &str) -> Vec<u8> {
        let message = as_parameter(message);

        // The sender comes first, because some terminals read a number there as a command.
        let sequence = match self.style {
            DesktopNotifications::Off => return Vec::new(),
            DesktopNotifications::Osc777 => format!("\x1b]777;notify;{SENDER};{message}\x1b\\"),
            DesktopNotifications::Osc9 | DesktopNotifications::Auto => {
                format!("\x1b]9;{SENDER}: {message}\x1b\\")
            }
        };

        if self.is_in_tmux {
            through_tmux(&sequence).into_bytes()
        } else {
            sequence.into_bytes()
        }
    }
}

/// Only one sequence is sent, because a terminal that knows both would notify twice.
fn likely_style() -> DesktopNotifications {
    let terminal = env::var("TERM").unwrap_or_default();
    let knows_osc_777 = terminal.starts_with("rxvt")
        || terminal.starts_with("foot")
        || env::var_os("VTE_VERSION").is_some()
        || env::var_os("KONSOLE_VERSION").is_some();

    if terminal == "linux" || terminal == "dumb" {
        DesktopNotifications::Off
    } else if knows_osc_777 {
        DesktopNotifications::Osc777
    } else {
        DesktopNotifications::Osc9
    }
}

/// The text with nothing in it that could end the sequence, or start another parameter.
fn as_parameter(message: &str) -> String {
    let shortened: String = text::safe(message).chars().take(MOST_CHARACTERS).collect();

    shortened.replace(';', ",")
}

/// Wraps a sequence so that tmux hands it to the terminal outside.
fn through_tmux(sequence: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b"))
}

#[cfg(test)]
mod tests {
    use super::{Desktop, DesktopNotifications};

    fn notification(style: DesktopNotifications, message: &str) -> String {
        let desktop = Desktop {
            style,
            is_in_tmux: false,
        };

        String::from_utf8(desktop.notification(message)).unwrap()
    }

    #[test]
    fn text_cannot_end_a_notification_or_add_a_parameter() {
        let message = "a\x07\x1b\\\x1b]0;owned\u{9c}\x18\nb";

        let sequence = notification(DesktopNotifications::Osc777, message);

        let inside = sequence
            .strip_prefix("\x1b]777;notify;eva-console;")
            .and_then(|rest| rest.strip_suffix("\x1b\\"))
            .unwrap();
        assert!(!inside.contains(|c: char| c.is_control() || c == ';'));
    }

    #[test]
    fn nothing_is_sent_when_notifications_are_off() {
        assert_eq!(notification(DesktopNotifications::Off, "news"), "");
    }

    #[test]
    fn a_notification_is_wrapped_for_tmux() {
        let desktop = Desktop {
            style: DesktopNotifications::Osc9,
            is_in_tmux: true,
        };

        assert_eq!(
            desktop.notification("news"),
            b"\x1bPtmux;\x1b\x1b]9;eva-console: news\x1b\x1b\\\x1b\\"
        );
    }
}
