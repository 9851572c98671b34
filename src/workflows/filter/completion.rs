//! Completes the last term of a filter with the names and values that the records have.

use super::{
    counts::ValueCounts,
    field::{FieldName, Searched},
    parse::{is_field_name, split_at_operator},
};
use crate::config::Dialect;

/// A longer value is prose, which nobody wants to match whole.
const MAX_VALUE_BYTES: usize = 120;

/// Collects the ways to complete a filter, from one record after another.
pub struct Completer {
    /// The start of the filter, which every completion keeps.
    kept: String,
    /// The start of the name or the value that is being typed, in lower case.
    typed: String,
    /// Set if a value of this field is being typed.
    field: Option<FieldName>,
    found: ValueCounts,
}

/// The ways to complete a filter: `kept`, followed by one of `endings`.
pub struct Completions {
    pub kept: String,
    /// The most frequent is first.
    pub endings: Vec<String>,
}

impl Completer {
    pub fn new(filter: &str) -> Self {
        let term = last_term(filter);
        let term = term.strip_prefix('-').unwrap_or(term);

        let (field, typed) = match split_at_operator(term) {
            Some((name, _, value)) => (Some(FieldName::new(name)), value),
            None => (None, term),
        };

        Self {
            kept: filter[..filter.len() - typed.len()].to_owned(),
            typed: typed.trim_matches('"').to_lowercase(),
            field,
            found: ValueCounts::default(),
        }
    }

    pub fn observe_event(&mut self, event: Searched, dialect: &Dialect) {
        if let Some(field) = &mut self.field {
            field.use_event_names(dialect);
        }

        self.observe(event);
    }

    pub fn observe(&mut self, record: Searched) {
        let Some(field) = &self.field else {
            record.visit_fields(|path| self.observe_name(path));
            return;
        };

        for value in field.values_in(record) {
            if can_be_typed(&value) && value.to_lowercase().starts_with(&self.typed) {
                self.found.add(Some(quoted_if_needed(value)));
            }
        }
    }

    /// Offers the path's last name, or the whole path if only that begins with what is typed.
    fn observe_name(&mut self, path: &str) {
        let last_name = path.rsplit('.').next().unwrap_or(path);
        let fits =
            |name: &&str| is_field_name(name) && name.to_lowercase().starts_with(&self.typed);

        if let Some(name) = [last_name, path].into_iter().find(fits) {
            self.found.add(Some(name.to_owned()));
        }
    }

    pub fn finish(self) -> Completions {
        let counts = self.found.largest_first().into_iter();
        let mut endings: Vec<String> = counts.filter_map(|count| count.value).collect();

        // With the name settled, the next completion is of a value.
        if let [name] = endings.as_mut_slice()
            && self.field.is_none()
        {
            name.push('=');
        }

        Completions {
            kept: self.kept,
            endings,
        }
    }
}

/// The text after the last space that is not inside a phrase.
fn last_term(filter: &str) -> &str {
    let mut start = 0;
    let mut is_in_phrase = false;

    for (position, character) in filter.char_indices() {
        if character == '"' && !filter[..position].ends_with('\\') {
            is_in_phrase = !is_in_phrase;
        } else if character.is_whitespace() && !is_in_phrase {
            start = position + character.len_utf8();
        }
    }

    &filter[start..]
}

fn can_be_typed(value: &str) -> bool {
    let is_awkward = |character: char| character.is_control() || character == '\\';

    !value.is_empty() && value.len() <= MAX_VALUE_BYTES && !value.contains(is_awkward)
}

fn quoted_if_needed(value: String) -> String {
    if value.starts_with(['/', '"']) || value.contains(char::is_whitespace) {
        format!("\"{}\"", value.replace('"', "\\\""))
    } else {
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completed(filter: &str) -> Vec<String> {
        let mut completer = Completer::new(filter);
        for city in ["Nice", "New York", "New York"] {
            let json = format!(r#"{{"fields": {{"city": "{city}", "code": 1}}}}"#);
            completer.observe(Searched::new(&json, &[("agent", "mail")]));
        }

        let Completions { kept, endings } = completer.finish();
        endings.iter().map(|end| format!("{kept}{end}")).collect()
    }

    #[test]
    fn the_only_name_that_fits_gets_an_equals_sign() {
        assert_eq!(completed("x -ci"), ["x -city="]);
        assert_eq!(completed("ag"), ["agent="]);
    }

    #[test]
    fn a_path_is_completed_from_its_start() {
        assert_eq!(completed("fie"), ["fields.city", "fields.code"]);
    }

    #[test]
    fn the_most_frequent_value_is_first() {
        assert_eq!(completed("city=n"), ["city=\"New York\"", "city=Nice"]);
    }

    #[test]
    fn an_open_phrase_is_completed() {
        assert_eq!(completed("city:\"new y"), ["city:\"New York\""]);
    }
}
