//! Parses the text of a filter into terms. Every error is a message for the operator.

use super::term::{SearchValue, Term};

pub fn parse_terms(text: &str) -> Result<Vec<Term>, String> {
    let mut parser = TermParser {
        rest: text.trim_start(),
    };
    let mut terms = Vec::new();

    while !parser.rest.is_empty() {
        terms.push(parser.read_term()?);
        parser.rest = parser.rest.trim_start();
    }

    Ok(terms)
}

/// Reads a filter from left to right.
struct TermParser<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
}

impl<'a> TermParser<'a> {
    fn read_term(&mut self) -> Result<Term, String> {
        let is_excluded = self.rest.starts_with('-');
        if is_excluded {
            self.rest = &self.rest[1..];
        }

        if let Some((field, value)) = split_field_or_word(self.peek_word()) {
            let word = self.read_word();
            let as_field = Term::new(field, SearchValue::Literal(value.to_owned()))?;
            let as_word = Term::new("", SearchValue::Literal(word.to_owned()))?;

            return Ok(Term {
                is_excluded,
                as_plain_word: Some(Box::new(as_word)),
                ..as_field
            });
        }

        let field = self.read_field_name();
        let value = self.read_value()?;
        if value.is_empty() {
            return Err(match field {
                "" if is_excluded => "- needs a word after it".to_owned(),
                "" => "a phrase or regex is empty".to_owned(),
                _ => format!("{field}: needs a value after it"),
            });
        }

        Ok(Term {
            is_excluded,
            ..Term::new(field, value)?
        })
    }

    /// Reads `name:` and returns the name. Returns an empty name if the term has none.
    fn read_field_name(&mut self) -> &'a str {
        // A time such as `09:15` and a URL such as `https://x` are words, despite their colons.
        if let Some((name, after_colon)) = self.rest.split_once(':')
            && is_field_name(name)
            && !after_colon.starts_with("//")
        {
            self.rest = after_colon;
            return name;
        }

        ""
    }

    fn read_value(&mut self) -> Result<SearchValue, String> {
        if self.rest.starts_with('"') {
            let phrase = self.read_between('"').ok_or("a phrase has no closing \"")?;
            return Ok(SearchValue::Literal(phrase));
        }

        if self.rest.starts_with('/') {
            let regex = self.read_between('/');
            let is_at_end_of_term = self.peek_word().is_empty();

            return match regex {
                Some(regex) if is_at_end_of_term => Ok(SearchValue::Regex(regex)),
                _ => Err("a regex must end with /; to find a path, put it in quotes".to_owned()),
            };
        }

        Ok(SearchValue::Literal(self.read_word().to_owned()))
    }

    /// The text up to the next space.
    fn peek_word(&self) -> &'a str {
        match self.rest.split_once(char::is_whitespace) {
            Some((word, _)) => word,
            None => self.rest,
        }
    }

    fn read_word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.rest = &self.rest[word.len()..];

        word
    }

    /// Reads from an opening delimiter to the closing one, and returns the text between them. A
    /// backslash escapes the delimiter. Returns `None` if there is no closing delimiter.
    fn read_between(&mut self, delimiter: char) -> Option<String> {
        let mut characters = self.rest.strip_prefix(delimiter)?.chars();
        let mut inside = String::new();

        loop {
            let character = characters.next()?;

            if character == delimiter {
                self.rest = characters.as_str();
                return Some(inside);
            }

            if character == '\\' {
                let escaped = characters.next()?;
                // Any other backslash stays, because it may mean something in a regex.
                if escaped != delimiter {
                    inside.push('\\');
                }
                inside.push(escaped);
            } else {
                inside.push(character);
            }
        }
    }
}

/// The name and the value, if the word may name a field but may also be plain text. That is so for
/// `name=value`, and for `name:value` if the name looks like an address or a file's path.
fn split_field_or_word(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once(['=', ':'])?;
    let is_plain_value = !value.is_empty() && !value.contains(['"', '\\']);
    if !is_field_name(name) || !is_plain_value {
        return None;
    }

    let has_equals_sign = word[name.len()..].starts_with('=');
    let is_like_address = name.contains(['@', '/']) && !value.starts_with('/');

    (has_equals_sign || is_like_address).then_some((name, value))
}

fn is_field_name(name: &str) -> bool {
    let may_start_name = |character: char| character.is_alphabetic() || "_@".contains(character);
    let may_be_in_name =
        |character: char| character.is_alphanumeric() || "_.-@/".contains(character);

    name.starts_with(may_start_name) && name.chars().all(may_be_in_name)
}
