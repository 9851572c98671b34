//! Finds a word, a phrase or a regex in text, in any case.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

/// The most memory that one compiled regex may take, in bytes.
const REGEX_SIZE_LIMIT: usize = 1 << 20;
/// Where Chinese and Japanese writing begins in Unicode. It has no spaces between words.
const FIRST_CJK_CHARACTER: char = '\u{2e80}';

/// Text to search for, and how much of a value it must cover.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: Regex,
    /// `None` for a regex that the operator wrote.
    extent: Option<Extent>,
}

/// Where a word or a phrase must start and end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Anywhere,
    /// At the edges of words, so that `job-1` is not found in `job-12`.
    Words,
    /// At the edges of names, so that `agent=mail` is not found in `agent=mail-de`.
    Names,
    WholeValue,
}

impl Pattern {
    pub fn literal(text: &str, extent: Extent) -> Result<Self, String> {
        Ok(Self {
            regex: compile(&regex::escape(text))?,
            extent: Some(extent),
        })
    }

    pub fn regex(source: &str) -> Result<Self, String> {
        Ok(Self {
            regex: compile(source)?,
            extent: None,
        })
    }

    /// Whether any value in the JSON text can match.
    ///
    /// One search of the whole text rules out most records, and is much faster than visiting each
    /// value. It proves nothing if the text has a backslash, as an escape may hide a match.
    pub fn may_be_in(&self, json: &str) -> bool {
        self.extent.is_none() || self.regex.is_match(json) || json.contains('\\')
    }

    pub fn is_in(&self, value: &str) -> bool {
        match self.extent {
            // This is faster than finding where the match is.
            None | Some(Extent::Anywhere) => self.regex.is_match(value),
            Some(Extent::WholeValue) => {
                let found = self.regex.find(value);
                found.is_some_and(|found| found.len() == value.len())
            }
            Some(Extent::Words | Extent::Names) => self.find_all(value).next().is_some(),
        }
    }

    /// The byte range of each match in the text, which may be a row that has several values.
    pub fn find_all<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
        let is_edge = move |position| self.is_edge(text, position);

        self.regex
            .find_iter(text)
            .map(|found| found.range())
            .filter(move |range| is_edge(range.start) && is_edge(range.end))
    }

    /// Whether a match may start or end at this position.
    fn is_edge(&self, text: &str, position: usize) -> bool {
        let belongs_together = match self.extent {
            None | Some(Extent::Anywhere) => return true,
            Some(Extent::Words) => is_word_character,
            Some(Extent::Names | Extent::WholeValue) => is_name_character,
        };
        let (before, after) = text.split_at(position);

        !before.ends_with(belongs_together) || !after.starts_with(belongs_together)
    }
}

fn compile(regex: &str) -> Result<Regex, String> {
    RegexBuilder::new(regex)
        .case_insensitive(true)
        .size_limit(REGEX_SIZE_LIMIT)
        .build()
        .map_err(|error| {
            // The library's message takes several lines, and the last one gives the reason.
            let message = error.to_string();
            let last_line = message.lines().last().unwrap_or_default();

            format!("bad regex: {}", last_line.trim_start_matches("error: "))
        })
}

/// A script without spaces shows no word boundaries, so a match may start and end anywhere in it.
fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() && character < FIRST_CJK_CHARACTER
}

fn is_name_character(character: char) -> bool {
    is_word_character(character) || matches!(character, '-' | '_')
}
