//! The kinds of argument that several commands take.

use std::str::FromStr;

use serde_json::Value;

use crate::{
    form::{Form, Row, Widget},
    json::Path,
};

pub fn non_empty(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        Err("it must not be empty")
    } else {
        Ok(text.trim().to_owned())
    }
}

/// An integer where it reads as one, since that is what most agents count versions in.
pub fn version(text: &str) -> Result<Value, &'static str> {
    non_empty(text).map(|text| text.parse::<i64>().map_or(text.into(), Into::into))
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("write it as KEY=VALUE")
}

/// `NAME=TEXT`, which takes the field's type, or `NAME:=JSON`.
#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    pub text: String,
    pub is_json: bool,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        let (name, text) = word.split_once('=').ok_or("write it as NAME=VALUE")?;
        let (name, is_json) = name
            .strip_suffix(':')
            .map_or((name, false), |name| (name, true));
        Ok(Self {
            name: non_empty(name).map_err(|_| "the name before = is empty")?,
            text: text.to_owned(),
            is_json,
        })
    }
}

impl Assignment {
    /// The name is dotted, or a JSON Pointer. A key that has dots of its own is taken whole if it is there.
    pub fn row(&self, form: &Form) -> Row {
        let document = form.current();
        form.row_at(&match self.name.as_str() {
            pointer if pointer.starts_with('/') => Path::from_pointer(document, pointer),
            whole if document.get(whole).is_some() => Path::default().key(whole),
            dotted => Path::within(document, dotted.split('.')),
        })
    }

    pub fn widget<'a>(&self, row: &'a Row) -> &'a Widget {
        if self.is_json {
            &Widget::Json
        } else {
            &row.widget
        }
    }
}
