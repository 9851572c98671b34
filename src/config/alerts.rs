//! The `[alerts]` table.

use serde::Deserialize;

/// How the operator is told of an alert, besides the status line and the bell.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertOptions {
    /// A shell command that reads alerts as JSON lines.
    pub command: Option<String>,
    pub desktop: DesktopNotifications,
    /// Whether the console sets the terminal's title.
    pub title: bool,
    /// The environment variables that may hold a token. The command does not inherit them.
    #[serde(skip)]
    pub token_variables: Vec<String>,
}

impl Default for AlertOptions {
    fn default() -> Self {
        Self {
            command: None,
            desktop: DesktopNotifications::Auto,
            title: true,
            token_variables: Vec::new(),
        }
    }
}

/// The escape sequence with which the terminal is asked for a desktop notification.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum DesktopNotifications {
    /// The one that the terminal is likely to know.
    Auto,
    Osc9,
    Osc777,
    Off,
}
