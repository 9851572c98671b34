//! Themes, which give a style to each role that text can have.
//!
//! The built-in themes are in the repository's `themes/` folder. A user's themes are in a folder of
//! the same name beside the configuration file.

use std::{collections::HashMap, env, path::Path};

use ratatui::style::{Color, Modifier, Style};
use serde::{Deserialize, de::IntoDeserializer};
use toml::Spanned;

use crate::{
    error::{Error, Result},
    files,
};

/// The name and the TOML text of each built-in theme.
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
/// The theme that a user's theme extends if it does not name another.
const DEFAULT_BASE: &str = "terminal";
const MAX_FILE_BYTES: u64 = 64 * 1024;

/// What a piece of text is for. The theme decides how each role looks.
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
    Cause1,
    Cause2,
    Cause3,
    Cause4,
    Cause5,
    Cause6,
}

impl Role {
    /// The roles that tell the causes of cases apart.
    pub const CAUSES: [Self; 6] = [
        Self::Cause1,
        Self::Cause2,
        Self::Cause3,
        Self::Cause4,
        Self::Cause5,
        Self::Cause6,
    ];
}

/// Which colours the terminal can show.
#[derive(Clone, Copy, PartialEq)]
enum ColourSupport {
    Palette256,
    TrueColour,
}

impl ColourSupport {
    fn from_environment() -> Self {
        match env::var("COLORTERM").as_deref() {
            Ok("truecolor" | "24bit") => Self::TrueColour,
            _ => Self::Palette256,
        }
    }
}

/// A style for each role.
#[derive(Clone, Debug, Default)]
pub struct Theme {
    styles: HashMap<Role, Style>,
}

impl Theme {
    /// Loads the user's theme of this name from `folder`, or else the built-in one. If `NO_COLOR`
    /// is set, the named theme is still checked for mistakes, but `mono` is used.
    pub fn load(name: &str, folder: &Path) -> Result<Self> {
        let path = folder.join(format!("{name}.toml"));
        let theme = if path.exists() {
            Self::from_file(&path)?
        } else {
            Self::built_in(name)?
        };

        let wants_no_colour = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if wants_no_colour {
            return Self::built_in("mono");
        }

        Ok(theme)
    }

    pub fn built_in(name: &str) -> Result<Self> {
        let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) else {
            let known_names = BUILT_IN.map(|(known, _)| known).join(", ");
            let error = Error::usage(format!("no theme is named {name}"));
            return Err(error.with_hint(format!("Built in: {known_names}")));
        };

        Self::parse(text, None, ColourSupport::Palette256)
    }

    fn from_file(path: &Path) -> Result<Self> {
        let text = files::read_text(path, MAX_FILE_BYTES)?;

        Self::parse(&text, Some(DEFAULT_BASE), ColourSupport::from_environment())
            .map_err(|error| error.context(path.display()))
    }

    /// `default_base` names the theme to extend if the text has no `extends` key.
    fn parse(text: &str, default_base: Option<&str>, colours: ColourSupport) -> Result<Self> {
        let mut entries = parse_entries(text)?;

        let named_base = entries.remove("extends").map(Spanned::into_inner);
        let mut theme = match named_base.as_deref().or(default_base) {
            Some(base) => Self::built_in(base)?,
            None => Self::default(),
        };

        for (key, words) in entries {
            let error_here = |message: String| {
                let line = line_number(text, words.span().start);
                Error::usage(format!("line {line}, key {key}: {message}"))
            };

            let role = parse_role(&key).map_err(error_here)?;
            let style = parse_style(words.get_ref(), colours).map_err(error_here)?;
            theme.styles.insert(role, style);
        }

        Ok(theme)
    }

    /// The style of a role. Whatever the role does not set comes from the style of plain text.
    pub fn style(&self, role: Role) -> Style {
        let style_of = |role| self.styles.get(&role).copied().unwrap_or_default();

        style_of(Role::Text).patch(style_of(role))
    }
}

fn parse_entries(text: &str) -> Result<HashMap<String, Spanned<String>>> {
    toml::from_str(text).map_err(|error| {
        let line = line_number(text, error.span().unwrap_or_default().start);
        Error::usage(format!("line {line}: {}", error.message()))
    })
}

fn line_number(text: &str, byte_offset: usize) -> usize {
    let bytes_before = text.bytes().take(byte_offset);

    1 + bytes_before.filter(|byte| *byte == b'\n').count()
}

fn parse_role(name: &str) -> Result<Role, String> {
    Role::deserialize(name.into_deserializer())
        .map_err(|error: serde::de::value::Error| error.to_string())
}

/// Parses words such as `bold red on black`. A colour after `on` is the background.
fn parse_style(words: &str, colours: ColourSupport) -> Result<Style, String> {
    let mut style = Style::new();
    let mut is_background = false;

    for word in words.split_whitespace() {
        if word == "on" {
            is_background = true;
        } else if let Some(modifier) = Modifier::from_name(&word.to_uppercase()) {
            style = style.add_modifier(modifier);
        } else if is_background {
            style = style.bg(parse_colour(word, colours)?);
        } else {
            style = style.fg(parse_colour(word, colours)?);
        }
    }

    Ok(style)
}

fn parse_colour(word: &str, colours: ColourSupport) -> Result<Color, String> {
    match word.parse() {
        Ok(Color::Rgb(red, green, blue)) if colours == ColourSupport::Palette256 => {
            Ok(nearest_in_palette(red, green, blue))
        }
        Ok(colour) => Ok(colour),
        Err(_) => Err(format!("\"{word}\" is not a colour or an attribute")),
    }
}

/// The nearest colour in the 6×6×6 colour cube of the 256-colour palette.
fn nearest_in_palette(red: u8, green: u8, blue: u8) -> Color {
    const CUBE_START: u8 = 16;
    const CUBE_SIDE: u8 = 6;

    let red_offset = cube_coordinate(red) * CUBE_SIDE * CUBE_SIDE;
    let green_offset = cube_coordinate(green) * CUBE_SIDE;
    let blue_offset = cube_coordinate(blue);

    Color::Indexed(CUBE_START + red_offset + green_offset + blue_offset)
}

/// The index of the nearest of the cube's six levels: 0, 95, 135, 175, 215 and 255.
fn cube_coordinate(level: u8) -> u8 {
    match level {
        0..48 => 0,
        48..115 => 1,
        115..155 => 2,
        155..195 => 3,
        195..235 => 4,
        235.. => 5,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORANGE_KEYS_ON_DARK: &str = "extends = \"dark\"\nkey = \"bold #ff8700\"";

    #[test]
    fn every_built_in_theme_styles_every_role() {
        let last_role = Role::Cause6;
        let role_count = last_role as usize + 1;

        for (name, _) in BUILT_IN {
            let theme = Theme::built_in(name).unwrap();
            assert_eq!(theme.styles.len(), role_count, "{name}");
        }
    }

    /// The relative luminance, as WCAG defines it, of a colour of the palette's cube or its greys.
    fn luminance(colour: Option<Color>) -> f64 {
        const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];

        let levels = match colour {
            Some(Color::Indexed(index @ 232..)) => [8 + 10 * (index - 232); 3],
            Some(Color::Indexed(index @ 16..)) => {
                [36, 6, 1].map(|step| CUBE_LEVELS[usize::from((index - 16) / step % 6)])
            }
            other => panic!("the terminal decides how {other:?} looks"),
        };
        let [red, green, blue] = levels.map(|level| match level {
            0..=10 => f64::from(level) / 255.0 / 12.92,
            _ => ((f64::from(level) / 255.0 + 0.055) / 1.055).powf(2.4),
        });

        0.2126 * red + 0.7152 * green + 0.0722 * blue
    }

    #[test]
    fn the_dark_and_light_themes_have_the_contrast_that_wcag_asks_for() {
        for name in ["dark", "light"] {
            let theme = Theme::built_in(name).unwrap();

            for role in theme.styles.keys() {
                let style = theme.style(*role);
                let text = luminance(style.fg) + 0.05;
                let background = luminance(style.bg) + 0.05;

                let contrast = text.max(background) / text.min(background);
                let least = if *role == Role::Border { 3.0 } else { 4.5 };
                assert!(contrast >= least, "{name}, {role:?}: {contrast:.1}");
            }
        }
    }

    #[test]
    fn the_mono_theme_has_no_colour() {
        let theme = Theme::built_in("mono").unwrap();

        for (role, style) in theme.styles {
            assert_eq!(style.fg, None, "{role:?}");
            assert_eq!(style.bg, None, "{role:?}");
        }
    }

    #[test]
    fn a_theme_inherits_from_the_theme_that_it_extends() {
        let theme = Theme::parse(ORANGE_KEYS_ON_DARK, None, ColourSupport::Palette256).unwrap();

        let orange = Color::Indexed(208);
        let dark_background = Color::Indexed(234);
        let expected = Style::new().bold().fg(orange).bg(dark_background);
        assert_eq!(theme.style(Role::Key), expected);
    }

    #[test]
    fn an_rgb_colour_stays_exact_if_the_terminal_has_true_colour() {
        let theme = Theme::parse(ORANGE_KEYS_ON_DARK, None, ColourSupport::TrueColour).unwrap();

        assert_eq!(theme.style(Role::Key).fg, Some(Color::Rgb(255, 135, 0)));
    }

    #[test]
    fn an_error_names_its_line_and_key() {
        let error = Theme::parse("\nkey = \"blod\"", None, ColourSupport::Palette256).unwrap_err();

        assert!(error.message.starts_with("line 2, key key: \"blod\""));
    }
}
