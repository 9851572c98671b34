//! Finds a record's field by its name. Filters, columns and counts all follow these rules.
//!
//! A name is a dotted path, or the end of one: `currency` finds `fields.currency`. If a record has
//! the field at its top level or as a label, deeper fields of that name do not count. Otherwise
//! `id=7` would find every case that has a candidate 7.

use jiff::Timestamp;

use super::json_values::{PathStep, any_value};
use crate::{config::Dialect, json, model::case::Case};

/// A record as a filter sees it.
#[derive(Clone, Copy)]
pub struct Searched<'a> {
    pub json: &'a str,
    /// The names and values of fields that the record has on the screen but not in its JSON.
    pub labels: &'a [(&'a str, &'a str)],
    /// When the record was made, if that is known without reading the JSON.
    pub created: Option<Timestamp>,
}

impl<'a> Searched<'a> {
    pub fn new(json: &'a str, labels: &'a [(&'a str, &'a str)]) -> Self {
        Self {
            json,
            labels,
            created: None,
        }
    }

    /// Calls `read` with the case of this agent, labelled with the queue's column names.
    pub fn with_case<T>(case: &Case, agent: &str, read: impl FnOnce(Searched) -> T) -> T {
        let labels = [
            ("agent", agent),
            ("case", &case.id),
            ("case", &case.label),
            ("title", &case.title),
            ("cause", &case.reason_code),
            ("reason_code", &case.reason_code),
        ];

        read(Searched {
            json: case.searched_json(),
            labels: &labels,
            created: case.created,
        })
    }

    /// Calls `visit` with the name of each label, and with the dotted path to each value.
    pub(super) fn visit_fields(self, mut visit: impl FnMut(&str)) {
        for (name, value) in self.labels {
            if !value.is_empty() {
                visit(name);
            }
        }

        any_value(self.json, |path, _| {
            let keys: Vec<&str> = path.iter().flatten().map(AsRef::as_ref).collect();
            visit(&keys.join("."));
            false
        });
    }
}

/// The name of a field, as the operator typed it.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldName {
    text: String,
    names: Vec<String>,
    /// Paths from the top of a record that mean the same field.
    aliases: Vec<Vec<String>>,
}

/// Where in a record a field was found.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Top,
    Nested,
}

impl FieldName {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            names: text.split_terminator('.').map(str::to_owned).collect(),
            aliases: Vec::new(),
        }
    }

    /// Reads a name from a command's argument. The error is a message for the operator.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.split('.').any(|name| name.trim().is_empty()) {
            return Err("name a field, such as cause or fields.currency".to_owned());
        }

        Ok(Self::new(text))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Lets the name also stand for the fields at these JSON pointers.
    pub fn set_aliases<'a>(&mut self, pointers: impl Iterator<Item = &'a str>) {
        self.aliases = pointers.map(names_of_pointer).collect();
    }

    /// Lets a column name, such as `severity`, stand for whatever this dialect calls that field.
    pub fn use_event_names(&mut self, dialect: &Dialect) {
        let pointers = match self.as_str() {
            "severity" | "level" => &dialect.events.severity,
            "type" => &dialect.events.kind,
            "message" => &dialect.events.message,
            "case" | "case_id" => &dialect.events.case_id,
            "job" | "job_id" => &dialect.events.job_id,
            _ => return,
        };

        self.set_aliases(pointers.iter());
    }

    /// The field's value as text. Several values, as of a list, are joined with commas.
    pub fn value_in(&self, record: Searched) -> Option<String> {
        let values = self.values_in(record).into_iter();

        values.reduce(|joined, value| joined + ", " + &value)
    }

    /// [`Self::value_in`] for a case of the agent with this name.
    pub fn value_in_case(&self, case: &Case, agent: &str) -> Option<String> {
        Searched::with_case(case, agent, |record| self.value_in(record))
    }

    /// Each value of the field, or inside the field.
    pub fn values_in(&self, record: Searched) -> Vec<String> {
        if let Some(label) = self.labels_in(record).next() {
            return vec![label.to_owned()];
        }

        let mut top = Vec::new();
        let mut nested = Vec::new();
        any_value(record.json, |path, value| {
            match self.depth_of(path) {
                Some(Depth::Top) => top.push(value.to_owned()),
                Some(Depth::Nested) => nested.push(value.to_owned()),
                None => {}
            }
            false
        });

        if top.is_empty() { nested } else { top }
    }

    /// The values of the record's labels that have this name. `level` also names `severity`.
    pub(super) fn labels_in<'a>(&self, record: Searched<'a>) -> impl Iterator<Item = &'a str> {
        let wanted = match self.as_str() {
            "level" => "severity",
            "_connection" => "agent",
            other => other,
        };

        record
            .labels
            .iter()
            .filter(move |(name, value)| !value.is_empty() && json::same_name(name, wanted))
            .map(|(_, value)| *value)
    }

    /// Whether `is_wanted` accepts a value of the field in the record's JSON. `None` if the record
    /// does not have the field.
    pub(super) fn test_json(
        &self,
        record: Searched,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Option<bool> {
        let mut is_at_top = self.labels_in(record).next().is_some();
        let mut nested_result = None;

        let is_found_at_top = any_value(record.json, |path, value| match self.depth_of(path) {
            Some(Depth::Top) => {
                is_at_top = true;
                is_wanted(value)
            }
            Some(Depth::Nested) => {
                nested_result = Some(nested_result == Some(true) || is_wanted(value));
                false
            }
            None => false,
        });

        if is_at_top {
            Some(is_found_at_top)
        } else {
            nested_result
        }
    }

    /// Where the field is, if the value at this path is the field or lies inside it.
    fn depth_of(&self, path: &[PathStep]) -> Option<Depth> {
        // Most values are ruled out here, which is much faster than splitting their keys.
        if !self.names.is_empty() && !path.iter().flatten().any(|key| self.may_begin_at(key)) {
            return None;
        }

        // A key with dots in it counts as several names. An array adds no name.
        let mut names = path.iter().flatten().flat_map(|key| key.split('.'));

        let mut top_paths = std::iter::once(&self.names).chain(&self.aliases);
        if top_paths.any(|wanted| starts_with(names.clone(), wanted)) {
            return Some(Depth::Top);
        }

        while names.next().is_some() {
            if starts_with(names.clone(), &self.names) {
                return Some(Depth::Nested);
            }
        }
        None
    }

    /// Whether the field's name, or one of its aliases, can begin at this key.
    fn may_begin_at(&self, key: &str) -> bool {
        let mut paths = std::iter::once(&self.names).chain(&self.aliases);

        key.bytes().any(|byte| byte == b'.')
            || paths.any(|path| path.first().is_none_or(|name| json::same_name(key, name)))
    }
}

fn starts_with<'a>(mut names: impl Iterator<Item = &'a str>, wanted_names: &[String]) -> bool {
    wanted_names.iter().all(|wanted| {
        names
            .next()
            .is_some_and(|name| json::same_name(name, wanted))
    })
}

/// The names that lead to a pointer's field. A key with dots counts as several names.
fn names_of_pointer(pointer: &str) -> Vec<String> {
    let keys = json::pointer_names(pointer);

    keys.iter()
        .flat_map(|key| key.split('.'))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD: &str = r#"{
        "candidates": [{"id": "p-1"}, {"id": "p-2"}],
        "id": "C-1",
        "fields": {"total": {"currencyCode": "EUR"}, "agent": "Ann"}
    }"#;

    fn value_of(name: &str) -> Option<String> {
        FieldName::new(name).value_in(Searched::new(RECORD, &[("agent", "mail")]))
    }

    #[test]
    fn the_end_of_a_path_finds_a_field_at_any_depth() {
        assert_eq!(value_of("currency_code").unwrap(), "EUR");
        assert_eq!(value_of("total.currency_code").unwrap(), "EUR");
    }

    #[test]
    fn a_top_level_field_or_a_label_hides_deeper_fields_of_its_name() {
        assert_eq!(value_of("id").unwrap(), "C-1");
        assert_eq!(value_of("agent").unwrap(), "mail");
    }

    #[test]
    fn the_values_of_a_list_are_joined() {
        assert_eq!(value_of("candidates.id").unwrap(), "p-1, p-2");
    }

    #[test]
    fn a_missing_field_has_no_value() {
        assert_eq!(value_of("currency"), None);
    }
}
