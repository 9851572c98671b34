//! One term of a filter, and how it is matched against a record.

use std::ops::Range;

use regex::{Regex, RegexBuilder};

use super::json_values::{PathStep, any_value};
use crate::json;

/// The most memory that one compiled regex may take, in bytes.
const REGEX_SIZE_LIMIT: usize = 1 << 20;
/// Where Chinese and Japanese writing begins in Unicode. It has no spaces between words.
const FIRST_CJK_CHARACTER: char = '\u{2e80}';

/// What a term searches for.
pub enum SearchValue {
    /// A word or a phrase.
    Literal(String),
    Regex(String),
}

impl SearchValue {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Literal(text) | Self::Regex(text) => text.is_empty(),
        }
    }
}

/// One condition that a record must satisfy.
#[derive(Clone, Debug)]
pub struct Term {
    /// The record must not match.
    pub is_excluded: bool,
    /// The keys that lead to the field. It is empty for a term that may match anywhere.
    pub field_path: Vec<String>,
    /// Other paths that mean the same field.
    pub alternative_paths: Vec<Vec<String>>,
    /// The other reading of `a=b` or `a@b:c`, which may name a field or be part of a message.
    pub as_plain_word: Option<Box<Term>>,
    /// Finds the term inside a value.
    pub pattern: Regex,
    /// The pattern is a word or a phrase, and not a regex that the operator wrote.
    pub is_literal: bool,
}

impl Term {
    /// A term for the field with this dotted path, or for any field if the path is empty.
    pub fn new(field: &str, value: SearchValue) -> Result<Self, String> {
        let pattern = match &value {
            SearchValue::Literal(text) => compile(&regex::escape(text))?,
            SearchValue::Regex(regex) => compile(regex)?,
        };

        Ok(Self {
            is_excluded: false,
            field_path: field.split_terminator('.').map(str::to_owned).collect(),
            alternative_paths: Vec::new(),
            as_plain_word: None,
            pattern,
            is_literal: matches!(value, SearchValue::Literal(_)),
        })
    }

    pub fn is_satisfied_by(&self, json: &str, labels: &[(&str, &str)]) -> bool {
        let is_found = self.is_in_record(json, labels);

        if self.is_excluded {
            !is_found
        } else {
            is_found
        }
    }

    /// The byte range of each match in the text.
    pub fn find_all<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
        self.pattern
            .find_iter(text)
            .map(|found| found.range())
            .filter(move |range| !self.needs_whole_words() || is_whole_words(text, range))
    }

    /// `field:value` matches only whole words, so that `job:job-1` does not find `job-12`.
    fn needs_whole_words(&self) -> bool {
        self.is_literal && !self.field_path.is_empty()
    }

    fn is_in_record(&self, json: &str, labels: &[(&str, &str)]) -> bool {
        let is_in_label = labels.iter().any(|(name, value)| {
            !value.is_empty() && self.names_label(name) && self.is_in_value(value)
        });
        if is_in_label {
            return true;
        }

        if let Some(word) = &self.as_plain_word
            && word.is_in_record(json, labels)
        {
            return true;
        }

        // One search of the whole text rules out most records, and is much faster than visiting
        // each value. It proves nothing if the text has a backslash, as an escape may hide a match.
        if self.is_literal && !self.pattern.is_match(json) && !json.contains('\\') {
            return false;
        }

        any_value(json, |path, value| {
            self.covers_path(path) && self.is_in_value(value)
        })
    }

    /// Whether the term's field is the label with this name. `level` also names `severity`.
    fn names_label(&self, label: &str) -> bool {
        self.field_path == [label] || (self.field_path == ["level"] && label == "severity")
    }

    fn is_in_value(&self, value: &str) -> bool {
        if self.needs_whole_words() {
            self.find_all(value).next().is_some()
        } else {
            // This is faster than finding where the match is.
            self.pattern.is_match(value)
        }
    }

    /// Whether the value at this path is the term's field, or lies inside that field.
    fn covers_path(&self, path: &[PathStep]) -> bool {
        std::iter::once(&self.field_path)
            .chain(&self.alternative_paths)
            .any(|field_path| path_starts_with(path, field_path))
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

/// A key with dots in it counts as several names. An array adds no name, so any item of it counts.
fn path_starts_with(path: &[PathStep], wanted_names: &[String]) -> bool {
    let keys = path.iter().flatten();
    let mut names = keys.flat_map(|key| key.split('.'));

    for wanted in wanted_names {
        match names.next() {
            Some(name) if json::same_name(name, wanted) => {}
            _ => return false,
        }
    }

    true
}

/// Whether the range neither starts nor ends in the middle of a word.
fn is_whole_words(text: &str, range: &Range<usize>) -> bool {
    !is_inside_word(text, range.start) && !is_inside_word(text, range.end)
}

fn is_inside_word(text: &str, position: usize) -> bool {
    let (before, after) = text.split_at(position);

    before.ends_with(is_word_character) && after.starts_with(is_word_character)
}

/// A script without spaces shows no word boundaries, so a match may start and end anywhere in it.
fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() && character < FIRST_CJK_CHARACTER
}
