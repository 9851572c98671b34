//! The kinds of value that a dialect entry can have.

use serde::Deserialize;
use serde_json::Value;

use crate::{config::address, error::Result, json};

/// How changed settings are sent to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PatchStyle {
    /// As a JSON Merge Patch, in which null removes a field.
    Merge,
    /// Each changed top-level value is sent whole.
    Whole,
    /// Each changed value is set exactly as it is, so null stays a value. A dialect entry cannot
    /// select this style.
    #[serde(skip)]
    Exact,
}

/// The JSON pointers at which a value may be found, in the order in which they are tried. Their
/// names match in snake, camel and Pascal case alike.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Pointers(Vec<String>);

impl TryFrom<Vec<String>> for Pointers {
    type Error = String;

    fn try_from(pointers: Vec<String>) -> Result<Self, String> {
        for pointer in &pointers {
            // The empty pointer means the whole document.
            let is_valid = pointer.is_empty() || pointer.starts_with('/');
            if !is_valid {
                let suggestion = pointer.replace('.', "/");
                return Err(format!(
                    "\"{pointer}\" is not a JSON pointer; write \"/{suggestion}\""
                ));
            }
        }
        Ok(Self(pointers))
    }
}

impl Pointers {
    /// Pointers to these plain keys of an object.
    pub fn to_keys<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        Self(keys.into_iter().map(|key| format!("/{key}")).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value at the first pointer that leads to something other than null.
    pub fn find<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        let attributes = attributes_of(document);

        self.iter()
            .filter_map(|pointer| {
                json::lookup(document, pointer).or_else(|| json::lookup(attributes?, pointer))
            })
            .find(|value| !value.is_null())
    }

    /// Where [`Self::find`] finds its value, in the document's own spelling.
    pub fn locate(&self, document: &Value) -> Option<json::Path> {
        self.iter()
            .filter_map(|pointer| locate(document, pointer))
            .find(|path| path.get(document).is_some_and(|value| !value.is_null()))
    }

    /// The part of a reply that has this value: the reply itself, or what its envelope holds.
    /// `nouns` are the resource's own names, such as "case".
    pub fn holder<'a>(&self, reply: &'a Value, nouns: &[&str]) -> &'a Value {
        json::envelope::resource(reply, nouns, &|part| self.find(part).is_some())
    }

    /// The value as text in a reply that may have an envelope. What the envelope holds is tried
    /// first, because an envelope may have a `status` of its own.
    pub fn text_in_reply(&self, reply: &Value, nouns: &[&str]) -> Option<String> {
        self.text(json::envelope::payload(reply, nouns))
            .or_else(|| self.text(self.holder(reply, nouns)))
    }

    /// The value as text, unless it is an object or a list. An id may thus be a string or a number.
    pub fn text(&self, document: &Value) -> Option<String> {
        match self.find(document)? {
            Value::Object(_) | Value::Array(_) => None,
            scalar => Some(json::plain_text(scalar)),
        }
    }

    /// Removes the value at the first pointer that exists in the document.
    ///
    /// Callers remove each field that the console knows, and are left with the unknown ones.
    pub fn remove_from(&self, document: &mut Value) {
        let existing = self.iter().find_map(|pointer| locate(document, pointer));

        if let Some(path) = existing {
            path.put(document, None);
        }
    }
}

/// A JSON:API resource has only its id and type at the top, and its other fields under this key.
const ATTRIBUTES_KEY: &str = "attributes";

fn attributes_of(document: &Value) -> Option<&Value> {
    let attributes = document.get(ATTRIBUTES_KEY)?;
    let is_resource = document.get("id").is_some() && document.get("type").is_some();

    is_resource.then_some(attributes)
}

fn locate(document: &Value, pointer: &str) -> Option<json::Path> {
    json::locate(document, pointer).or_else(|| {
        let inner_path = json::locate(attributes_of(document)?, pointer)?;
        Some(json::Path::default().key(ATTRIBUTES_KEY).join(&inner_path))
    })
}

/// A path below the connection's address, in which `{chat}` or `{call}` stands for an id.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Route(String);

impl TryFrom<String> for Route {
    type Error = &'static str;

    fn try_from(path: String) -> Result<Self, Self::Error> {
        if path.starts_with('/') && !path.contains(['?', '#']) {
            Ok(Self(path))
        } else {
            Err("a route must start with / and have no query")
        }
    }
}

impl Route {
    pub fn path(&self) -> &str {
        &self.0
    }

    /// The path, with `id` filled in for `{chat}` or `{call}`.
    pub fn with_id(&self, id: &str) -> Result<String> {
        let segment = address::path(&[id])?;
        let with_chat = self.0.replace("/{chat}", &segment);

        Ok(with_chat.replace("/{call}", &segment))
    }
}

/// A list of words, such as statuses or error codes. Case, separators and the prefix of an enum
/// are ignored, so `JOB_STATE_TIMED_OUT` is `timed-out`.
#[derive(Clone, Debug, Deserialize)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn has(&self, word: &str) -> bool {
        json::readings(word)
            .any(|reading| self.0.iter().any(|known| json::same_name(known, reading)))
    }

    /// Whether any of the words occurs somewhere in `text`.
    pub fn any_occurs_in(&self, text: &str) -> bool {
        self.0
            .iter()
            .any(|word| text.to_uppercase().contains(&word.to_uppercase()))
    }

    /// The first word, or the empty string if there is none.
    pub fn first(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }
}
