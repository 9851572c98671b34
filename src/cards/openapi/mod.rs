//! An OpenAPI document as JSON: its operations and references. `rules` says what a card may do to it.

pub mod rules;
#[cfg(test)]
mod tests;
mod validity;

use std::fmt;

use percent_encoding::percent_decode_str;
use serde_json::Value;

pub const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
pub const SCHEMAS: &str = "#/components/schemas/";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    /// In lower case, as the document has it.
    pub method: String,
    pub path: String,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method.to_uppercase(), self.path)
    }
}

impl Operation {
    pub fn within<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        document["paths"][&self.path].get(&self.method)
    }

    /// Each `METHOD /path` in what a person wrote.
    pub fn named_in(text: &str) -> Vec<Self> {
        let words: Vec<_> = text
            .split(|c: char| c.is_whitespace() || "`*\"'«»()，。".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        let named = words.windows(2).map(|pair| Self {
            method: pair[0].to_lowercase(),
            path: pair[1].split('?').next().unwrap_or_default().trim_end_matches([',', '.', ':', ';', '!']).to_owned(),
        });
        named.filter(|named| METHODS.contains(&named.method.as_str()) && named.path.starts_with('/')).collect()
    }
}

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub fn operations(document: &Value) -> impl Iterator<Item = (Operation, &Value)> {
    entries(&document["paths"]).flat_map(|(path, item)| {
        let methods = entries(item).filter(|(method, _)| METHODS.contains(&method.as_str()));
        methods.map(|(method, operation)| (Operation { method: method.clone(), path: path.clone() }, operation))
    })
}

/// The `x-` fields of an object, which mean nothing here and are kept and shown.
pub fn extensions(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(object).filter(|(key, _)| key.starts_with("x-"))
}

/// Every `$ref` inside a value, and every schema that a discriminator maps to.
pub fn references(value: &Value) -> Vec<&str> {
    let (mut found, mut waiting) = (Vec::new(), vec![value]);
    while let Some(value) = waiting.pop() {
        found.extend(value["$ref"].as_str());
        found.extend(
            entries(&value["discriminator"]["mapping"])
                .filter_map(|(_, target)| target.as_str())
                .filter(|target| target.starts_with('#')),
        );
        waiting.extend(entries(value).map(|(_, child)| child).chain(value.as_array().into_iter().flatten()));
    }
    found
}

pub fn follow<'a>(document: &'a Value, reference: &str) -> Option<&'a Value> {
    document.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy())
}

/// What a value refers to, directly or not, the nearest first.
pub fn referenced<'a>(document: &'a Value, value: &'a Value) -> indexmap::IndexMap<&'a str, &'a Value> {
    let (mut found, mut place, mut next) = (indexmap::IndexMap::new(), 0, Some(value));
    while let Some(value) = next {
        found.extend(
            references(value).into_iter().filter_map(|reference| Some((reference, follow(document, reference)?))),
        );
        next = found.get_index(place).map(|(_, value)| *value);
        place += 1;
    }
    found
}

/// What makes a parameter the one that it is: where it goes, and its name.
fn identity(document: &Value, parameter: &Value) -> Option<(String, String)> {
    let parameter = parameter["$ref"].as_str().and_then(|reference| follow(document, reference)).unwrap_or(parameter);
    let (place, name) = (parameter["in"].as_str()?, parameter["name"].as_str()?);
    Some((place.to_owned(), if place == "header" { name.to_lowercase() } else { name.to_owned() }))
}
