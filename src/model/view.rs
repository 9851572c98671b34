//! The commands and tables that an agent declares, and its model binding.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    config::Dialect,
    error::{Error, Result},
    text,
};

/// A command of an agent, or an action of a view.
#[derive(Clone, Debug, PartialEq)]
pub struct OfferedAction {
    pub name: String,
    pub title: String,
    /// The JSON Schema of its input, or `None` if it takes no input.
    pub schema: Option<Value>,
}

/// A table of records that an agent declares.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct View {
    pub id: String,
    pub title: String,
    pub columns: Vec<ViewColumn>,
    pub filters: Vec<ViewFilter>,
    pub actions: Vec<OfferedAction>,
    pub has_export: bool,
    /// Why the view cannot be drawn. A malformed view keeps its place, and does not hide the others.
    pub fault: Option<String>,
    pub json: Value,
}

impl View {
    pub fn usable(&self) -> Result<&Self> {
        match &self.fault {
            Some(fault) => Err(Error::failed(format!(
                "the view {} is malformed: {fault}",
                self.title
            ))),
            None => Ok(self),
        }
    }
}

/// One column of a table of records.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewColumn {
    pub key: String,
    pub title: String,
    pub kind: ColumnKind,
}

/// Decides how a column's cells are written and aligned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnKind {
    Text,
    Number,
    Time,
    Flag,
    Status,
}

/// A filter that the agent applies to a view's records.
#[derive(Clone, Debug, PartialEq)]
pub struct ViewFilter {
    pub key: String,
    pub title: String,
    /// Values and their labels. With none, the filter takes any text.
    pub options: Vec<(String, String)>,
    pub is_multiple: bool,
}

/// The model that an agent uses through Eva. The binding's key cannot be read back, so it is not here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelBinding {
    pub url: String,
    pub model: String,
}

impl ModelBinding {
    pub fn read(reply: &Value, dialect: &Dialect) -> Self {
        let url = dialect.binding.url.text(reply).unwrap_or_default();

        Self {
            url: text::without_passwords(&url).into_owned(),
            model: dialect.binding.model.text(reply).unwrap_or_default(),
        }
    }
}
