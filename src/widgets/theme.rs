//! Themes: a style for each role that text can play, from `themes/` or from the user's folder of that name.

use std::{collections::HashMap, env, path::Path};

use ratatui::style::{Color, Modifier, Style};
use serde::{Deserialize, de::IntoDeserializer};
use toml::Spanned;

use crate::{
    error::{Error, Result},
    files,
};

const BUILT_IN: [(&str, &str); 5] = [
    ("terminal", include_str!("../../themes/terminal.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    (
        "high-contrast",
        include_str!("../../themes/high-contrast.toml"),
    ),
    ("mono", include_str!("../../themes/mono.toml")),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Text,
    Muted,
    Title,
    Key,
    Border,
    Focus,
    Selected,
    Good,
    Warning,
    Error,
    Added,
    Removed,
    Match,
    Emphasis,
    Code,
}

#[derive(Clone, Debug, Default)]
pub struct Theme {
    styles: HashMap<Role, Style>,
}

impl Theme {
    /// `folder` holds the user's themes, which outrank the built-in ones.
    pub fn load(name: &str, folder: &Path) -> Result<Self> {
        let true_colour = env::var("COLORTERM")
            .is_ok_and(|offer| matches!(offer.as_str(), "truecolor" | "24bit"));
        let path = folder.join(format!("{name}.toml"));
        let theme = if path.exists() {
            let parsed = Self::parse(
                &files::read_text(&path, 1 << 16)?,
                Some("terminal"),
                true_colour,
            );
            parsed.map_err(|error| error.context(path.display()))?
        } else {
            Self::built_in(name)?
        };
        if env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            Self::built_in("mono")
        } else {
            Ok(theme)
        }
    }

    pub fn built_in(name: &str) -> Result<Self> {
        let (_, text) = BUILT_IN
            .iter()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| {
                Error::usage(format!("no theme is named {name}")).with_hint(format!(
                    "Built in: {}",
                    BUILT_IN.map(|(name, _)| name).join(", ")
                ))
            })?;
        Self::parse(text, None, false)
    }

    fn parse(text: &str, default_base: Option<&str>, true_colour: bool) -> Result<Self> {
        let line = |offset: usize| {
            text.bytes()
                .take(offset)
                .filter(|byte| *byte == b'\n')
                .count()
                + 1
        };
        let mut entries: HashMap<String, Spanned<String>> =
            toml::from_str(text).map_err(|fault| {
                Error::usage(format!(
                    "line {}: {}",
                    line(fault.span().unwrap_or_default().start),
                    fault.message()
                ))
            })?;
        let base = entries.remove("extends").map(Spanned::into_inner);
        let mut theme = base
            .as_deref()
            .or(default_base)
            .map_or(Ok(Self::default()), Self::built_in)?;
        for (key, words) in entries {
            let mistake = |fault: String| {
                Error::usage(format!(
                    "line {}, key {key}: {fault}",
                    line(words.span().start)
                ))
            };
            let role = Role::deserialize(key.as_str().into_deserializer());
            let role = role.map_err(|fault: serde::de::value::Error| mistake(fault.to_string()))?;
            theme
                .styles
                .insert(role, style(words.get_ref(), true_colour).map_err(mistake)?);
        }
        Ok(theme)
    }

    pub fn style(&self, role: Role) -> Style {
        let own = |role| self.styles.get(&role).copied().unwrap_or_default();
        own(Role::Text).patch(own(role))
    }
}

fn style(words: &str, true_colour: bool) -> Result<Style, String> {
    let (mut style, mut is_background) = (Style::new(), false);
    for word in words.split_whitespace() {
        match (word, Modifier::from_name(&word.to_uppercase())) {
            ("on", _) => is_background = true,
            (_, Some(modifier)) => style = style.add_modifier(modifier),
            _ => {
                let colour = match word
                    .parse()
                    .map_err(|_| format!("\"{word}\" is not a colour or an attribute"))?
                {
                    Color::Rgb(r, g, b) if !true_colour => nearest_of_256([r, g, b]),
                    colour => colour,
                };
                style = if is_background {
                    style.bg(colour)
                } else {
                    style.fg(colour)
                };
            }
        }
    }
    Ok(style)
}

fn nearest_of_256(rgb: [u8; 3]) -> Color {
    // The cube's levels are 0, then 95 to 255 in steps of 40.
    let [r, g, b] = rgb.map(|level| {
        if level < 48 {
            0
        } else {
            (level.saturating_sub(35) / 40).max(1)
        }
    });
    Color::Indexed(16 + 36 * r + 6 * g + b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_theme_styles_every_role() {
        for (name, _) in BUILT_IN {
            assert_eq!(
                Theme::built_in(name).unwrap().styles.len(),
                Role::Code as usize + 1,
                "{name}"
            );
        }
        assert!(
            Theme::built_in("mono")
                .unwrap()
                .styles
                .values()
                .all(|style| style.fg.is_none() && style.bg.is_none())
        );
    }

    #[test]
    fn a_users_theme_extends_another_and_has_rgb_only_where_offered() {
        let text = "extends = \"dark\"\nkey = \"bold #ff8700\"";
        let theme = Theme::parse(text, None, false).unwrap();
        assert_eq!(
            theme.style(Role::Key),
            Style::new()
                .bold()
                .fg(Color::Indexed(208))
                .bg(Color::Indexed(234))
        );
        assert_eq!(
            Theme::parse(text, None, true).unwrap().style(Role::Key).fg,
            Some(Color::Rgb(255, 135, 0))
        );
    }

    #[test]
    fn a_mistake_names_its_line_and_key() {
        assert!(
            Theme::parse("\nkey = \"blod\"", None, false)
                .unwrap_err()
                .message
                .starts_with("line 2, key key: \"blod\"")
        );
    }
}
