//! The filter language, matched against a record's JSON text.
//!
//! Terms are words, `"a phrase"`, `/a regex/` and `field.path:value`; `-` before one excludes it. All must hold, and
//! case is ignored. Only values are searched: every event has the key "message", so a key tells nothing apart.

use std::{borrow::Cow, ops::Range};

use regex::{Regex, RegexBuilder};

use crate::{config::Dialect, json};

const LENGTH_LIMIT: usize = 1000;

#[derive(Clone, Debug, Default)]
pub struct FilterQuery {
    terms: Vec<Term>,
}

#[derive(Clone, Debug)]
struct Term {
    excluded: bool,
    /// The names along the path. Empty for a term that may match anywhere.
    field: Vec<String>,
    /// Other paths that mean the same field.
    synonyms: Vec<Vec<String>>,
    /// `a=b` may be a field, as a row shows it, or part of a message.
    or_word: Option<Box<Term>>,
    /// Finds the term inside a value.
    pattern: Regex,
    /// For `field:value`: the value has to be the whole of it, or whole words of it.
    whole_words: bool,
    /// If the pattern is not in the JSON text as it stands, no value holds it.
    literal: bool,
}

impl FilterQuery {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LENGTH_LIMIT {
            return Err(format!("a filter may be at most {LENGTH_LIMIT} bytes long"));
        }
        let (mut rest, mut terms) = (text.trim_start(), Vec::new());
        while !rest.is_empty() {
            let (term, after) = Term::parse(rest)?;
            terms.push(term);
            rest = after.trim_start();
        }
        Ok(Self { terms })
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// With the columns of an event's row standing for whatever this agent calls them.
    pub fn for_events(&self, dialect: &Dialect) -> Self {
        let mut query = self.clone();
        for term in &mut query.terms {
            let pointers = match term.field.join(".").as_str() {
                "severity" | "level" => &dialect.events.severity,
                "type" => &dialect.events.kind,
                "message" => &dialect.events.message,
                "case" | "case_id" => &dialect.events.case_id,
                "job" | "job_id" => &dialect.events.job_id,
                _ => continue,
            };
            term.synonyms = pointers.iter().map(json::pointer_names).collect();
        }
        query
    }

    /// `labels` are fields that the record has on the screen and not in its JSON, such as its agent.
    /// They answer only to their names: a word must not match every record of the agent that it happens to name.
    pub fn matches(&self, json: &str, labels: &[(&str, &str)]) -> bool {
        self.terms
            .iter()
            .all(|term| term.is_in(json, labels) != term.excluded)
    }

    /// Where a row's text should be highlighted, in order and not overlapping.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let wanted = self.terms.iter().filter(|term| !term.excluded);
        let mut found: Vec<_> = wanted
            .flat_map(|term| term.finds(text))
            .filter(|range| !range.is_empty())
            .collect();
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            kept.end = if overlaps {
                kept.end.max(next.end)
            } else {
                kept.end
            };
            overlaps
        });
        found
    }
}

impl Term {
    fn parse(text: &str) -> Result<(Self, &str), String> {
        let (excluded, text) = text
            .strip_prefix('-')
            .map_or((false, text), |rest| (true, rest));
        let word = text.split(char::is_whitespace).next().unwrap_or_default();
        if let Some((name, value)) = word.split_once('=').filter(|(name, value)| {
            is_field_name(name) && !value.is_empty() && !value.contains(['"', '\\'])
        }) {
            let (as_field, as_word) = (
                Self::parse(&format!("{name}:\"{value}\""))?.0,
                Self::parse(&format!("\"{word}\""))?.0,
            );
            return Ok((
                Self {
                    excluded,
                    or_word: Some(Box::new(as_word)),
                    ..as_field
                },
                &text[word.len()..],
            ));
        }
        let (field, text) = match text.split_once(':') {
            // A time of day and an address are words, not fields.
            Some((name, rest)) if is_field_name(name) && !rest.starts_with("//") => (name, rest),
            _ => ("", text),
        };
        let (value, rest, is_regex) = match text.chars().next() {
            Some('"') => enclosed(text, '"')
                .map(|(value, rest)| (value, rest, false))
                .ok_or("a phrase has no closing \"")?,
            Some('/') => (enclosed(text, '/').map(|(value, rest)| (value, rest, true)))
                .filter(|(_, rest, _)| rest.is_empty() || rest.starts_with(char::is_whitespace))
                .ok_or("a regex must end with /; to find a path, put it in quotes")?,
            _ => {
                let (word, rest) =
                    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
                (word.to_owned(), rest, false)
            }
        };
        if value.is_empty() {
            return Err(match field {
                "" if excluded => "- needs a word after it".to_owned(),
                "" => "a phrase or regex is empty".to_owned(),
                field => format!("{field}: needs a value after it"),
            });
        }
        let source = if is_regex {
            value
        } else {
            regex::escape(&value)
        };
        let pattern = RegexBuilder::new(&source)
            .case_insensitive(true)
            .size_limit(1 << 20)
            .build()
            .map_err(|fault| {
                let fault = fault.to_string();
                format!(
                    "bad regex: {}",
                    fault
                        .lines()
                        .last()
                        .unwrap_or_default()
                        .trim_start_matches("error: ")
                )
            })?;
        let field: Vec<_> = field.split_terminator('.').map(str::to_owned).collect();
        Ok((
            Self {
                excluded,
                whole_words: !field.is_empty() && !is_regex,
                field,
                synonyms: Vec::new(),
                or_word: None,
                pattern,
                literal: !is_regex,
            },
            rest,
        ))
    }

    fn finds<'t>(&'t self, text: &'t str) -> impl Iterator<Item = Range<usize>> + 't {
        let edge = |inner: Option<char>, outer: Option<char>| {
            // Scripts that are written without spaces have no word edges to ask for.
            let is_word =
                |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && c < '\u{2e80}');
            !is_word(inner) || !is_word(outer)
        };
        self.pattern
            .find_iter(text)
            .map(|found| found.range())
            .filter(move |range| {
                let (before, inside, after) = (
                    &text[..range.start],
                    &text[range.clone()],
                    &text[range.end..],
                );
                !self.whole_words
                    || (edge(inside.chars().next(), before.chars().last())
                        && edge(inside.chars().last(), after.chars().next()))
            })
    }

    fn is_in(&self, json: &str, labels: &[(&str, &str)]) -> bool {
        let holds = |value: &str| {
            if self.whole_words {
                self.finds(value).next().is_some()
            } else {
                self.pattern.is_match(value)
            }
        };
        let labelled = |(name, value): &(&str, &str)| self.field == [*name] && holds(value);
        if labels.iter().any(labelled)
            || self
                .or_word
                .as_ref()
                .is_some_and(|word| word.is_in(json, labels))
        {
            return true;
        }
        if self.literal && !self.pattern.is_match(json) && !json.contains('\\') {
            return false;
        }
        any_value(json, |keys, value| self.is_at(keys) && holds(value))
    }

    /// A key may hold dots of its own. Lists have no step in a path: any item counts.
    fn is_at(&self, keys: &[Option<Cow<str>>]) -> bool {
        std::iter::once(&self.field)
            .chain(&self.synonyms)
            .any(|path| {
                let mut names = keys.iter().flatten().flat_map(|key| key.split('.'));
                path.iter().all(|wanted| {
                    names
                        .next()
                        .is_some_and(|name| name.eq_ignore_ascii_case(wanted))
                })
            })
    }
}

fn is_field_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-".contains(c))
}

/// The text between two marks, in which a backslash protects the mark, and what follows it.
fn enclosed(text: &str, mark: char) -> Option<(String, &str)> {
    let (mut inside, mut chars) = (String::new(), text.char_indices().skip(1));
    loop {
        match chars.next()? {
            (at, c) if c == mark => return Some((inside, &text[at + 1..])),
            (_, '\\') => match chars.next()?.1 {
                c if c == mark => inside.push(c),
                c => inside.extend(['\\', c]),
            },
            (_, c) => inside.push(c),
        }
    }
}

/// Tries each scalar of valid JSON text, with the keys that lead to it, and builds no tree.
fn any_value(json: &str, mut test: impl FnMut(&[Option<Cow<str>>], &str) -> bool) -> bool {
    let bytes = json.as_bytes();
    let mut keys: Vec<Option<Cow<str>>> = Vec::with_capacity(4);
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        let value = match byte {
            b'{' | b'[' => {
                keys.push(None);
                continue;
            }
            b'}' | b']' => {
                keys.pop();
                continue;
            }
            b'"' => {
                let mut escaped = false;
                while let Some(next) = bytes
                    .get(at..)
                    .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
                {
                    at += next + 1;
                    if bytes[at - 1] == b'"' {
                        break;
                    }
                    (escaped, at) = (true, at + 1);
                }
                let quoted = json.get(start..at).unwrap_or_default();
                let text = if escaped {
                    Cow::Owned(serde_json::from_str(quoted).unwrap_or_default())
                } else {
                    quoted.trim_matches('"').into()
                };
                if json
                    .get(at..)
                    .is_some_and(|rest| rest.trim_ascii_start().starts_with(':'))
                {
                    keys.pop();
                    keys.push(Some(text));
                    continue;
                }
                text
            }
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                at += bytes[at..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_alphanumeric() || b".+-".contains(byte))
                    .count();
                json[start..at].into()
            }
            _ => continue,
        };
        if test(&keys, &value) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVENT: &str = r#"{"severity": "error", "message": "\u0422аймаут \"IMAP\" at 09:15", "job_id": "job-12",
        "data": {"mailbox": "archive", "tries": [1, 25], "http.url": "https://x/y", "note": "发票金额"}}"#;

    fn matches(query: &str) -> bool {
        FilterQuery::parse(query)
            .unwrap()
            .for_events(&Dialect::standard())
            .matches(EVENT, &[("agent", "mail")])
    }

    #[test]
    fn each_kind_of_term_matches() {
        let queries = [
            "ТАЙМАУТ imap",
            r#""таймаут \"imap\"""#,
            "severity:ERROR -disk",
            "data.mailbox:archive data:archive data.tries:25 data.http.url:\"https://x/y\"",
            "/^job-\\d+$/ message:/a. 09/",
            "09:15 https://x/y",
            "agent:mail data.note:金额",
            "level:error job:job-12 job_id=job-12 -job_id=job-1",
        ];
        for query in queries {
            assert!(matches(query), "{query}");
        }
    }

    #[test]
    fn keys_other_fields_and_parts_of_an_id_do_not_match() {
        for query in [
            "message",
            "imap disk",
            "-imap",
            "severity:archive",
            "job_id:job-1",
            "\"imap таймаут\"",
            "-agent:mail",
        ] {
            assert!(!matches(query), "{query}");
        }
    }

    #[test]
    fn a_bad_query_is_explained() {
        let faults = [
            ("\"open", "closing"),
            ("/(/", "unclosed group"),
            ("/var/log", "quotes"),
            ("type:", "needs a value"),
            ("a -", "needs a word"),
        ];
        for (query, wanted) in faults {
            assert!(
                FilterQuery::parse(query).unwrap_err().contains(wanted),
                "{query}"
            );
        }
    }

    #[test]
    fn highlights_are_merged_and_leave_out_exclusions() {
        assert_eq!(
            FilterQuery::parse("ab bc -d /e/")
                .unwrap()
                .highlights("ABC d e"),
            [0..3, 6..7]
        );
    }
}
