//! The kinds of value that a dialect entry can have.

use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PatchStyle {
    Merge,
    Whole,
    /// Each changed value is put in its place exactly, so null stays a value. No dialect entry can ask for this.
    #[serde(skip)]
    Exact,
}

/// Where a value may be found. The first pointer that leads to something other than null wins.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Pointers(Vec<String>);

impl TryFrom<Vec<String>> for Pointers {
    type Error = String;

    fn try_from(pointers: Vec<String>) -> Result<Self, String> {
        match pointers
            .iter()
            .find(|pointer| !pointer.is_empty() && !pointer.starts_with('/'))
        {
            Some(wrong) => Err(format!(
                "\"{wrong}\" is not a JSON pointer; write \"/{}\"",
                wrong.replace('.', "/")
            )),
            None => Ok(Self(pointers)),
        }
    }
}

impl Pointers {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn find<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.iter()
            .filter_map(|pointer| document.pointer(pointer))
            .find(|value| !value.is_null())
    }

    /// A scalar as text, so that an id may be a string or a number.
    pub fn text(&self, document: &Value) -> Option<String> {
        self.find(document)
            .filter(|value| !value.is_object() && !value.is_array())
            .map(crate::json::plain)
    }

    /// Takes out what `find` would return, leaving the fields that the console does not know.
    pub fn take(&self, document: &mut Value) {
        if let Some(pointer) = self
            .iter()
            .find(|pointer| document.pointer(pointer).is_some())
        {
            crate::json::Path::from_pointer(document, pointer).put(document, None);
        }
    }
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
            Err("a route starts with / and has no query")
        }
    }
}

impl Route {
    pub fn path(&self) -> &str {
        &self.0
    }

    pub fn with(&self, id: &str) -> crate::error::Result<String> {
        let segment = crate::config::address::path(&[id])?;
        Ok(self
            .0
            .replace("/{chat}", &segment)
            .replace("/{call}", &segment))
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|known| known.eq_ignore_ascii_case(word))
    }

    pub fn any_inside(&self, text: &str) -> bool {
        self.0
            .iter()
            .any(|word| text.to_uppercase().contains(&word.to_uppercase()))
    }

    pub fn first(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }
}
