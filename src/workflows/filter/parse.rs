//! Parses the text of a filter into terms. Every error is a message for the operator.

use std::cmp::Ordering;

use super::{
    comparison::{Comparison, Number},
    field::FieldName,
    pattern::{Extent, Pattern},
    term::{Condition, FieldCondition, Term, ValueTest},
};

const OR: &str = "OR";
const MISPLACED_OR: &str = "OR needs a term on each side; to find the word, put it in quotes";
/// The name that, with a duration, means how long ago a record was made.
pub const AGE: &str = "age";
/// Where records usually say when they were made. Cases and events have a dialect for this.
const USUAL_TIME_POINTERS: [&str; 6] = [
    "/created",
    "/started_at",
    "/timestamp",
    "/time",
    "/at",
    "/date",
];
/// What may follow a field's name. An operator comes before any that it begins with.
const OPERATORS: [&str; 7] = ["!=", ">=", "<=", ">", "<", "=", ":"];

/// Returns the groups that a record must all satisfy. The terms of a group are joined by `OR`.
pub fn parse_groups(text: &str) -> Result<Vec<Vec<Term>>, String> {
    let mut parser = TermParser { rest: text };
    let mut groups = Vec::new();

    while !parser.skip_to_next_word().is_empty() {
        groups.push(parser.read_group()?);
    }

    Ok(groups)
}

/// Splits text that begins with a field's name and an operator into those two and the rest.
pub fn split_at_operator(text: &str) -> Option<(&str, &'static str, &str)> {
    let (name, after_name) = text.split_at(text.find([':', '=', '!', '<', '>'])?);
    if !is_field_name(name) {
        return None;
    }

    OPERATORS
        .into_iter()
        .find_map(|operator| Some((name, operator, after_name.strip_prefix(operator)?)))
}

pub fn is_field_name(name: &str) -> bool {
    let may_start_name = |character: char| character.is_alphabetic() || "_@".contains(character);
    let may_be_in_name =
        |character: char| character.is_alphanumeric() || "_.-@/".contains(character);

    name.starts_with(may_start_name) && name.chars().all(may_be_in_name)
}

/// Reads a filter from left to right.
struct TermParser<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
}

// Terms.
impl TermParser<'_> {
    fn read_group(&mut self) -> Result<Vec<Term>, String> {
        let mut terms = vec![self.read_term()?];

        while self.skip_to_next_word() == OR {
            self.read_word();
            terms.push(self.read_term()?);
        }

        Ok(terms)
    }

    fn read_term(&mut self) -> Result<Term, String> {
        if matches!(self.skip_to_next_word(), "" | OR) {
            return Err(MISPLACED_OR.to_owned());
        }

        let has_minus = self.rest.starts_with('-');
        if has_minus {
            self.rest = &self.rest[1..];
        }
        if self.peek_word().is_empty() {
            return Err("- needs a word after it".to_owned());
        }

        let field_term = split_at_operator(self.peek_word()).filter(|parts| names_field(*parts));
        let condition = match field_term {
            None => Condition::Anywhere(self.read_pattern(Extent::Anywhere)?),
            Some((name, ":", _)) if name.contains(['@', '/']) => self.read_address(name)?,
            Some((name, ":", _)) => Condition::Field(self.read_contains(name)?),
            Some((name, operator @ ("=" | "!="), _)) => self.read_equals(name, operator)?,
            Some((name, operator, limit)) => {
                self.read_word();
                comparison(name, operator, limit)?
            }
        };

        let is_negated = matches!(field_term, Some((_, "!=", _)));
        Ok(Term {
            is_excluded: has_minus != is_negated,
            condition,
        })
    }

    /// Reads `name:value`.
    fn read_contains(&mut self, name: &str) -> Result<FieldCondition, String> {
        self.rest = &self.rest[name.len() + 1..];
        if self.peek_word().is_empty() {
            return Err(format!("{name}: needs a value after it"));
        }

        Ok(FieldCondition {
            field: FieldName::new(name),
            test: ValueTest::Contains(self.read_pattern(Extent::Words)?),
            as_text: None,
        })
    }

    /// Reads a term such as `@version:1` or `user@host:/path`, which may be a field or plain text.
    fn read_address(&mut self, name: &str) -> Result<Condition, String> {
        let start = self.rest;

        let Ok(condition) = self.read_contains(name) else {
            self.rest = start;
            let word = Pattern::literal(self.read_word(), Extent::Anywhere)?;
            return Ok(Condition::Anywhere(word));
        };

        let term_text = &start[..start.len() - self.rest.len()];
        Ok(Condition::Field(FieldCondition {
            as_text: Some(Pattern::literal(term_text, Extent::Anywhere)?),
            ..condition
        }))
    }

    /// Reads `name=value` or `name!=value`.
    fn read_equals(&mut self, name: &str, operator: &str) -> Result<Condition, String> {
        self.rest = &self.rest[name.len() + operator.len()..];

        let value = if self.rest.starts_with('"') {
            self.read_phrase()?
        } else {
            self.read_word().to_owned()
        };

        Ok(Condition::Field(FieldCondition {
            field: FieldName::new(name),
            test: ValueTest::Equals(Pattern::literal(&value, Extent::WholeValue)?),
            as_text: Some(Pattern::literal(&format!("{name}={value}"), Extent::Names)?),
        }))
    }
}

// Words, phrases and regexes.
impl<'a> TermParser<'a> {
    fn read_pattern(&mut self, extent: Extent) -> Result<Pattern, String> {
        if self.rest.starts_with('"') {
            return Pattern::literal(&non_empty(self.read_phrase()?)?, extent);
        }

        if self.rest.starts_with('/') {
            let regex = self.read_between('/');
            let is_at_end_of_term = self.peek_word().is_empty();

            return match regex {
                Some(regex) if is_at_end_of_term => Pattern::regex(&non_empty(regex)?),
                _ => Err("a regex must end with /; to find a path, put it in quotes".to_owned()),
            };
        }

        Pattern::literal(self.read_word(), extent)
    }

    fn read_phrase(&mut self) -> Result<String, &'static str> {
        self.read_between('"').ok_or("a phrase has no closing \"")
    }

    /// Skips spaces, and returns the word after them without reading it.
    fn skip_to_next_word(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();

        self.peek_word()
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

/// Text such as `https://x`, `key=`, `a->b` or `Vec<u8>` only looks like a term on a field.
fn names_field((name, operator, value): (&str, &str, &str)) -> bool {
    match operator {
        ":" => !value.starts_with("//"),
        "=" | "!=" => !value.is_empty(),
        _ => !name.ends_with('-') && !value.contains(['<', '>']),
    }
}

fn non_empty(text: String) -> Result<String, &'static str> {
    if text.is_empty() {
        return Err("a phrase or regex is empty");
    }

    Ok(text)
}

fn comparison(name: &str, operator: &str, limit_text: &str) -> Result<Condition, String> {
    let side = if operator.starts_with('>') {
        Ordering::Greater
    } else {
        Ordering::Less
    };
    let with_limit = |limit| Comparison {
        side,
        includes_limit: operator.ends_with('='),
        limit,
    };

    if let Some(limit) = Number::parse(limit_text) {
        return Ok(Condition::Field(FieldCondition {
            field: FieldName::new(name),
            test: ValueTest::Compares(with_limit(limit)),
            as_text: None,
        }));
    }

    if !name.eq_ignore_ascii_case(AGE) {
        return Err(format!(
            "{name}{operator} needs a number after it; to find the text, put it in quotes"
        ));
    }
    let Some(limit) = Number::parse_age(limit_text) else {
        return Err(format!("age{operator} needs a time, such as 30m, 2h or 1d"));
    };

    let mut time = FieldName::new("created_at");
    time.set_aliases(USUAL_TIME_POINTERS.into_iter());
    Ok(Condition::Age {
        time,
        comparison: with_limit(limit),
    })
}
