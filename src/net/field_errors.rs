//! Finds what an error reply says about each field of the request.
//!
//! Three rules cover the usual shapes. A list holds messages, or entries with a path and a message.
//! An object maps each field to its messages, and may nest. Some keys only group errors, and are no
//! part of a field's path.

use std::fmt;

use serde_json::Value;

use crate::{config::Dialect, json};

/// Keys that hold errors, and do not name a field.
const GROUPING_KEYS: [&str; 9] = [
    "errors",
    "field_errors",
    "form_errors",
    "non_field_errors",
    "field_violations",
    "violations",
    "issues",
    "children",
    "__all__",
];

/// One complaint in an error reply.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldError {
    /// The keys that lead to the field. Empty if the complaint is about the whole request.
    pub path: Vec<String>,
    pub message: String,
}

impl FieldError {
    /// The path inside the request's body. Some validators start each path with the word "body".
    pub fn path_in_body(&self) -> &[String] {
        match self.path.split_first() {
            Some((first, rest)) if first == "body" => rest,
            _ => &self.path,
        }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.join("."))?;
        }

        f.write_str(&self.message)
    }
}

/// Every complaint in an error reply, apart from its general message.
pub fn field_errors(body: &Value, dialect: &Dialect) -> Vec<FieldError> {
    let mut collector = Collector {
        dialect,
        errors: Vec::new(),
    };

    let lists = dialect.errors.list.iter();
    for list in lists.filter_map(|pointer| json::lookup(body, pointer)) {
        if list.is_array() || list.is_object() {
            collector.visit(list, &[]);
        }
    }

    if collector.errors.is_empty() && is_bare_list_of_errors(body, dialect) {
        collector.visit(body, &[]);
    }

    collector.errors
}

/// Whether the reply holds nothing but errors, with no code or message of its own around them.
fn is_bare_list_of_errors(body: &Value, dialect: &Dialect) -> bool {
    let is_container = |value: &Value| value.is_array() || value.is_object();
    let has_message = dialect
        .errors
        .problem_detail
        .iter()
        .any(|pointer| json::lookup(body, pointer).is_some_and(Value::is_string));

    is_container(body) && json::children(body).all(is_container) && !has_message
}

/// Walks the part of a reply that holds its errors.
struct Collector<'a> {
    dialect: &'a Dialect,
    errors: Vec<FieldError>,
}

impl Collector<'_> {
    fn visit(&mut self, value: &Value, path: &[String]) {
        match value {
            Value::String(message) => self.add(path, message),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.visit_item(item, index, path);
                }
            }
            Value::Object(_) => self.visit_map(value, path),
            _ => {}
        }
    }

    fn visit_item(&mut self, item: &Value, index: usize, path: &[String]) {
        if !item.is_object() {
            self.visit(item, path);
        } else if self.own_path(item).is_some() || self.message_of(item).is_some() {
            self.visit_entry(item, path);
        } else if path.is_empty() {
            self.visit_map(item, path);
        } else {
            // The errors of a list field come as one map for each of its items.
            self.visit_map(item, &joined(path, [index.to_string()]));
        }
    }

    fn visit_map(&mut self, map: &Value, path: &[String]) {
        for (key, value) in json::entries(map) {
            // Such a key says what kind of object this is, as `@type` does.
            if key.starts_with('@') {
                continue;
            }

            if is_grouping_key(key) {
                self.visit(value, path);
            } else if self.own_path(value).is_some() && self.message_of(value).is_some() {
                self.visit_entry(value, path);
            } else {
                self.visit(value, &joined(path, split_path(key)));
            }
        }
    }

    /// Reads an object that has a path, a message or both.
    fn visit_entry(&mut self, entry: &Value, outer_path: &[String]) {
        let path = joined(outer_path, self.own_path(entry).unwrap_or_default());

        if let Some(messages) = self.dialect.errors.text.find(entry) {
            for (_, message) in json::leaves(messages) {
                self.add(&path, message.as_str().unwrap_or_default());
            }
        }

        for (key, value) in json::entries(entry) {
            if is_grouping_key(key) {
                self.visit(value, &path);
            }
        }
    }

    /// The path that an entry states. A list under the same key may instead be a field's messages.
    fn own_path(&self, entry: &Value) -> Option<Vec<String>> {
        match self.dialect.errors.path.find(entry)? {
            Value::String(path) => Some(split_path(path)),
            Value::Array(keys) if self.message_of(entry).is_some() => {
                Some(keys.iter().map(json::plain_text).collect())
            }
            _ => None,
        }
    }

    fn message_of<'a>(&self, entry: &'a Value) -> Option<&'a str> {
        self.dialect.errors.text.find(entry)?.as_str()
    }

    fn add(&mut self, path: &[String], message: &str) {
        let error = FieldError {
            path: path.to_vec(),
            message: message.trim().to_owned(),
        };

        if !error.message.is_empty() && self.errors.last() != Some(&error) {
            self.errors.push(error);
        }
    }
}

fn is_grouping_key(key: &str) -> bool {
    GROUPING_KEYS
        .iter()
        .any(|known| json::same_name(known, key))
}

fn joined(path: &[String], more: impl IntoIterator<Item = String>) -> Vec<String> {
    path.iter().cloned().chain(more).collect()
}

/// The keys in a path that is written as `/a/0`, `#/a/0`, `$.a[0]` or `a.0`.
fn split_path(path: &str) -> Vec<String> {
    let path = path.trim_start_matches(['#', '$']);
    if path.starts_with('/') {
        return json::pointer_names(path);
    }

    path.split(['.', '[', ']'])
        .filter(|key| !key.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn complaints(body: &Value) -> Vec<String> {
        let errors = field_errors(body, &Dialect::standard());

        errors.iter().map(FieldError::to_string).collect()
    }

    #[test]
    fn a_field_and_its_message_are_found_in_each_usual_shape() {
        let bodies = [
            json!({"errors": [{"pointer": "#/imap/port", "detail": "bad"}]}),
            json!({"invalid-params": [{"name": "imap.port", "reason": "bad"}]}),
            json!({"detail": [{"loc": ["imap", "port"], "msg": "bad", "input": "x"}]}),
            json!({"imap": {"port": ["bad"]}}),
            json!({"message": "Invalid", "errors": {"imap.port": ["bad"]}}),
            json!({"title": "Invalid", "errors": {"$.imap.port": ["bad"]}}),
            json!({"error": {"issues": [{"path": ["imap", "port"], "message": "bad"}]}}),
            json!({"details": {"formErrors": [], "fieldErrors": {"imap.port": ["bad"]}}}),
            json!({"errors": {"x": {"type": "field", "path": "imap.port", "msg": "bad"}}}),
            json!({"errors": [{"field": "imap.port", "defaultMessage": "bad", "code": "Min"}]}),
            json!({"errors": [{"source": {"pointer": "/imap/port"}, "title": "bad"}]}),
            json!({"error": {"details": [{
                "@type": "type.googleapis.com/google.rpc.BadRequest",
                "fieldViolations": [{"field": "imap.port", "description": "bad"}],
            }]}}),
            json!({"message": [{
                "property": "imap",
                "children": [{"property": "port", "constraints": {"min": "bad"}}],
            }]}),
        ];

        for body in bodies {
            assert_eq!(complaints(&body), ["imap.port: bad"], "{body}");
        }
    }

    #[test]
    fn every_message_of_a_field_is_kept() {
        let body = json!({"errors": {"name": ["short", "taken"], "non_field_errors": ["locked"]}});

        assert_eq!(complaints(&body), ["name: short", "name: taken", "locked"]);
    }

    #[test]
    fn fields_that_are_named_like_the_parts_of_an_entry_stay_fields() {
        let body = json!({"errors": {"name": "blank", "reason": "short"}});

        assert_eq!(complaints(&body), ["name: blank", "reason: short"]);
    }

    #[test]
    fn the_errors_of_a_list_field_keep_the_position_of_their_item() {
        let body = json!({"errors": {"fields": [{}, {"name": ["unknown"]}]}});

        assert_eq!(complaints(&body), ["fields.1.name: unknown"]);
    }

    #[test]
    fn a_reply_with_only_a_general_message_has_no_complaints() {
        assert!(complaints(&json!({"detail": "No", "code": "X"})).is_empty());
    }
}
