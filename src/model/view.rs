//! The commands and tables that an agent declares, and its model binding.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    config::Dialect,
    error::{Error, Result},
    json, text,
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
    /// What is wrong with the declaration, if it is malformed. Such a view is still listed, and
    /// does not hide the others.
    pub defect: Option<String>,
    /// The declaration as the agent sent it.
    pub json: Value,
}

impl View {
    pub fn is_usable(&self) -> bool {
        self.defect.is_none()
    }

    /// The view itself, or an error that says how it is malformed.
    pub fn usable(&self) -> Result<&Self> {
        let Some(defect) = &self.defect else {
            return Ok(self);
        };

        let title = &self.title;
        Err(Error::failed(format!(
            "the view {title} is malformed: {defect}"
        )))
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
    /// A filter with no options takes any text.
    pub options: Vec<FilterOption>,
    /// The filter takes several values at once.
    pub is_multiple: bool,
}

impl ViewFilter {
    /// The label of the option that has this value, or else the value itself.
    pub fn label_of<'a>(&'a self, value: &'a str) -> &'a str {
        let option = self.options.iter().find(|option| option.value == value);

        option.map_or(value, |option| &option.label)
    }
}

/// One of the values that a filter takes.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterOption {
    /// What is sent to the agent.
    pub value: String,
    /// What the operator sees.
    pub label: String,
}

/// The model that an agent uses through Eva. The binding's key cannot be read back, so it is not
/// a field here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelBinding {
    pub url: String,
    pub model: String,
}

impl ModelBinding {
    /// Reads an agent's reply. A password in the gateway's address is masked.
    pub fn read(reply: &Value, dialect: &Dialect) -> Self {
        let url = dialect.binding.url.text(reply).unwrap_or_default();

        Self {
            url: text::without_passwords(&url).into_owned(),
            model: dialect.binding.model.text(reply).unwrap_or_default(),
        }
    }

    /// Whether an agent has what was sent, although it may write the address in its own way.
    /// `None` stands for no binding.
    pub fn is_stored_as(sent: Option<&Self>, stored: Option<&Self>) -> bool {
        match (sent, stored) {
            (Some(sent), Some(stored)) => {
                sent.model == stored.model && json::is_text_stored_as(&sent.url, &stored.url)
            }
            _ => sent == stored,
        }
    }
}
