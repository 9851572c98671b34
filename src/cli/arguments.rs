//! Parsers for the kinds of argument that several commands take.

use std::str::FromStr;

use clap::Args;
use serde_json::Value;

use crate::{
    form::{Form, Row, Widget},
    json::{self, Path},
    model::write::ExtraFields,
};

/// Trims the text, and fails if nothing is left.
pub fn non_empty(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    if text.is_empty() {
        return Err("it must not be empty");
    }

    Ok(text.to_owned())
}

/// Parses a version as an integer if it is one, because most agents number their versions. Any
/// other version is a string.
pub fn version(text: &str) -> Result<Value, &'static str> {
    let text = non_empty(text)?;

    match text.parse::<i64>() {
        Ok(number) => Ok(Value::from(number)),
        Err(_) => Ok(Value::from(text)),
    }
}

/// Splits `KEY=VALUE` at its first `=`.
pub fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// The option with which any write to an agent takes fields that the console does not know.
#[derive(Args, Clone, Default)]
pub struct FieldOptions {
    /// Add a field that the agent requires. Its value is text, unless you write KEY:=JSON
    #[arg(long = "field", value_name = "KEY=VALUE", value_parser = extra_field)]
    extra_fields: Vec<(String, Value)>,
}

impl FieldOptions {
    pub fn into_fields(self) -> ExtraFields {
        self.extra_fields.into_iter().collect()
    }
}

fn extra_field(argument: &str) -> Result<(String, Value), String> {
    let assignment: Assignment = argument.parse()?;
    if !assignment.is_json {
        return Ok((assignment.name, assignment.text.into()));
    }

    match json::parse_keeping_digits(&assignment.text) {
        Ok(value) => Ok((assignment.name, value)),
        Err(cause) => Err(format!("the value after := is not JSON ({cause})")),
    }
}

/// An argument that sets one field of a form.
///
/// In `NAME=TEXT`, the text is converted to the field's type. In `NAME:=JSON`, it is read as JSON.
#[derive(Clone)]
pub struct Assignment {
    pub name: String,
    pub text: String,
    pub is_json: bool,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(argument: &str) -> Result<Self, Self::Err> {
        let (name, text) = argument.split_once('=').ok_or("write it as NAME=VALUE")?;

        let is_json = name.ends_with(':');
        let name = name.strip_suffix(':').unwrap_or(name);
        let name = non_empty(name).map_err(|_| "the name before = is empty")?;

        Ok(Self {
            name,
            text: text.to_owned(),
            is_json,
        })
    }
}

impl Assignment {
    /// The form's row for the named field.
    ///
    /// The name is a JSON Pointer or a dotted path. If the document has a top-level key that equals
    /// the whole name, dots included, then that key is meant.
    pub fn row(&self, form: &Form) -> Row {
        let document = form.current();
        let name = self.name.as_str();

        let path = if name.starts_with('/') {
            Path::from_pointer(document, name)
        } else if document.get(name).is_some() {
            Path::default().key(name)
        } else {
            Path::from_names(document, name.split('.'))
        };
        form.row_at(&path)
    }

    /// The widget that converts the text to a value.
    pub fn widget<'a>(&self, row: &'a Row) -> &'a Widget {
        if self.is_json {
            &Widget::Json
        } else {
            &row.widget
        }
    }
}
