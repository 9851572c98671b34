//! Finding things in an OpenAPI document that is held as JSON: its version, its operations and
//! its parameters. [`rules`] says what a card may do to such a document.

mod focus;
mod merge;
mod official_schemas;
mod path_item;
mod references;
pub mod report;
pub mod resources;
pub mod rules;
mod siblings;
#[cfg(test)]
mod tests;
mod validity;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    path_item::{PathItem, WEBHOOK_PREFIX},
    references::referenced_values,
};

/// The keys of a path item that hold operations.
pub const METHODS: [&str; 8] = [
    "get", "put", "post", "delete", "options", "head", "patch", "trace",
];
/// How a reference to a component schema starts.
pub const SCHEMA_REF_PREFIX: &str = "#/components/schemas/";

/// The quotes, brackets and Markdown marks that may surround `METHOD /path` in a message.
const SURROUNDING_MARKS: &str = "`*\"'«»()，。";

/// The name of one operation of the API, such as `GET /products`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ApiOperation {
    /// The method in lower case, as the document spells it.
    pub method: String,
    /// The API path, or a webhook's name after [`WEBHOOK_PREFIX`].
    pub path: String,
}

impl fmt::Display for ApiOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method.to_uppercase(), self.path)
    }
}

impl ApiOperation {
    /// The definition of this operation in `document`.
    pub fn definition_in<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.path_item_in(document).get(&self.method)
    }

    /// The API path or the webhook that this operation belongs to.
    pub fn path_item_in<'a>(&self, document: &'a Value) -> PathItem<'a> {
        PathItem::named(document, &self.path)
    }

    /// Finds each `METHOD /path` in a message that a person wrote.
    fn named_in(message: &str) -> Vec<Self> {
        let words: Vec<&str> = message
            .split(|c: char| c.is_whitespace() || SURROUNDING_MARKS.contains(c))
            .filter(|word| !word.is_empty())
            .collect();

        words
            .windows(2)
            .filter_map(|pair| Self::from_words(pair[0], pair[1]))
            .collect()
    }

    /// Reads two words as a method and a path. A query or punctuation after the path is dropped.
    fn from_words(method: &str, url: &str) -> Option<Self> {
        let method = method.to_lowercase();
        let without_query = url.split('?').next().unwrap_or_default();
        let path = without_query.trim_end_matches([',', '.', ':', ';', '!']);

        let is_path = path.starts_with('/') || path.starts_with(WEBHOOK_PREFIX);
        if !is_method(&method) || !is_path {
            return None;
        }
        Some(Self {
            method,
            path: path.to_owned(),
        })
    }
}

/// The versions of OpenAPI that the console supports.
#[derive(Clone, Copy, PartialEq)]
pub enum OpenApiVersion {
    V3_0,
    V3_1,
}

impl OpenApiVersion {
    /// The version that `document` declares, if it is a supported one.
    pub fn of(document: &Value) -> Option<Self> {
        let mut numbers = document["openapi"].as_str()?.split('.');
        let major = numbers.next()?;
        let minor = numbers.next()?;

        match (major, minor) {
            ("3", "0") => Some(Self::V3_0),
            ("3", "1") => Some(Self::V3_1),
            _ => None,
        }
    }
}

/// What identifies a parameter. An operation may have only one parameter with each id.
#[derive(PartialEq, Eq, Hash)]
struct ParameterId {
    /// The parameter's `in` field, such as `query`.
    location: String,
    /// The name of a header is in lower case here, because HTTP ignores its case.
    name: String,
}

impl ParameterId {
    /// The id of `parameter`, which may be a reference to another part of `document`.
    fn of(document: &Value, parameter: &Value) -> Option<Self> {
        let parameter = references::resolve(document, parameter)?;
        let location = parameter["in"].as_str()?.to_owned();
        let mut name = parameter["name"].as_str()?.to_owned();

        if location == "header" {
            name = name.to_lowercase();
        }
        Some(Self { location, name })
    }
}

/// Every operation of the API's paths and webhooks, with its definition.
pub fn operations(document: &Value) -> impl Iterator<Item = (ApiOperation, &Value)> {
    PathItem::all(document).flat_map(|path_item| {
        let fields = path_item.fields().into_iter();
        let methods = fields.filter(|(key, _)| is_method(key));

        methods.map(move |(method, definition)| {
            let operation = ApiOperation {
                method: method.clone(),
                path: path_item.name.clone(),
            };
            (operation, definition)
        })
    })
}

/// The `x-` fields of an object. The console keeps and shows them, but gives them no meaning.
pub fn extensions(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    entries(object).filter(|(key, _)| is_extension(key))
}

/// The entries of an object. Any other value has none.
pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The items of an array. Any other value has none.
fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

pub fn is_method(key: &str) -> bool {
    METHODS.contains(&key)
}

fn is_extension(key: &str) -> bool {
    key.starts_with("x-")
}
