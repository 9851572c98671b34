//! An OpenAPI document as JSON: its operations and references. `rules` says what a card may do to it.

pub mod rules;
#[cfg(test)]
mod tests;
mod validity;

use std::fmt;

use percent_encoding::percent_decode_str;
use serde_json::Value;

pub const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];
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
            path: pair[1]
                .split('?')
                .next()
                .unwrap_or_default()
                .trim_end_matches([',', '.', ':', ';', '!'])
                .to_owned(),
        });
        named
            .filter(|named| METHODS.contains(&named.method.as_str()) && named.path.starts_with('/'))
            .collect()
    }
}

/// Whether it is 3.1 rather than 3.0. `None` for any other version.
pub fn is_3_1(document: &Value) -> Option<bool> {
    match document["openapi"]
        .as_str()?
        .split('.')
        .take(2)
        .collect::<Vec<_>>()[..]
    {
        ["3", minor @ ("0" | "1")] => Some(minor == "1"),
        _ => None,
    }
}

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

pub fn operations(document: &Value) -> impl Iterator<Item = (Operation, &Value)> {
    entries(&document["paths"]).flat_map(|(path, item)| {
        let methods = entries(item).filter(|(method, _)| METHODS.contains(&method.as_str()));
        methods.map(|(method, operation)| {
            (
                Operation {
                    method: method.clone(),
                    path: path.clone(),
                },
                operation,
            )
        })
    })
}

/// The `x-` fields of an object, which mean nothing here and are kept and shown.
pub fn extensions(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(object).filter(|(key, _)| key.starts_with("x-"))
}

/// Every object inside a value that describes the API. Examples and defaults are data, and are left out.
pub fn descriptions(value: &Value) -> Vec<&Value> {
    const DATA: [&str; 5] = ["example", "default", "enum", "const", "value"];
    const OF_NAMES: [&str; 9] = [
        "properties",
        "patternProperties",
        "$defs",
        "responses",
        "schemas",
        "parameters",
        "headers",
        "examples",
        "requestBodies",
    ];
    let (mut found, mut waiting) = (Vec::new(), vec![(value, false)]);
    while let Some((value, has_names)) = waiting.pop() {
        found.extend((value.is_object() && !has_names).then_some(value));
        let is_data = |key: &str, child: &Value| {
            !has_names && (DATA.contains(&key) || (key == "examples" && child.is_array()))
        };
        waiting.extend(
            entries(value)
                .filter(|(key, child)| !is_data(key, child))
                .map(|(key, child)| (child, !has_names && OF_NAMES.contains(&key.as_str()))),
        );
        waiting.extend(
            value
                .as_array()
                .into_iter()
                .flatten()
                .map(|item| (item, false)),
        );
    }
    found
}

/// Every `$ref` inside a value, and every schema that a discriminator maps to.
pub fn references(value: &Value) -> Vec<&str> {
    descriptions(value)
        .into_iter()
        .flat_map(|object| {
            let mapped = entries(&object["discriminator"]["mapping"])
                .filter_map(|(_, target)| target.as_str());
            object["$ref"]
                .as_str()
                .into_iter()
                .chain(mapped.filter(|target| target.starts_with('#')))
        })
        .collect()
}

pub fn follow<'a>(document: &'a Value, reference: &str) -> Option<&'a Value> {
    match &*percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy() {
        pointer if pointer.is_empty() || pointer.starts_with('/') => document.pointer(pointer),
        anchor => descriptions(document)
            .into_iter()
            .find(|object| object["$anchor"] == anchor),
    }
}

/// What a value refers to, directly or not, the nearest first.
pub fn referenced<'a>(
    document: &'a Value,
    value: &'a Value,
) -> indexmap::IndexMap<&'a str, &'a Value> {
    let (mut found, mut place, mut next) = (indexmap::IndexMap::new(), 0, Some(value));
    while let Some(value) = next {
        found.extend(
            references(value)
                .into_iter()
                .filter_map(|reference| Some((reference, follow(document, reference)?))),
        );
        next = found.get_index(place).map(|(_, value)| *value);
        place += 1;
    }
    found
}

/// The end of a chain of references. `None` if it has none in this file.
fn resolved<'a>(document: &'a Value, value: &'a Value) -> Option<&'a Value> {
    let chain = std::iter::successors(Some(value), |link| follow(document, link["$ref"].as_str()?));
    chain.take(32).find(|link| link.get("$ref").is_none())
}

/// What makes a parameter the one that it is: where it goes, and its name.
fn identity(document: &Value, parameter: &Value) -> Option<(String, String)> {
    let parameter = resolved(document, parameter)?;
    let (place, name) = (parameter["in"].as_str()?, parameter["name"].as_str()?);
    Some((
        place.to_owned(),
        if place == "header" {
            name.to_lowercase()
        } else {
            name.to_owned()
        },
    ))
}
