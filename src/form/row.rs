//! One row of a form: all that is needed to show and edit one field.

use serde_json::Value;

use crate::json::Path;

/// A value that can be chosen, and the label that it is shown with.
pub type LabelledValue = (Value, String);

/// How a field is shown and edited.
#[derive(Clone, Debug, PartialEq)]
pub enum Widget {
    /// An object, whose fields have rows of their own.
    Section,
    /// A list, whose items have rows of their own.
    List,
    Text {
        multiline: bool,
    },
    Integer,
    Number,
    Boolean,
    /// One of these values.
    Choice(Vec<LabelledValue>),
    /// A list of any number of these values.
    MultipleChoice(Vec<LabelledValue>),
    /// A value that no other widget suits. It is edited as JSON text.
    Json,
}

impl Widget {
    pub(super) fn is_text(&self) -> bool {
        matches!(self, Self::Text { .. })
    }
}

/// The description of one field. The field's value is in the document, at `path`.
#[derive(Clone, Debug)]
pub struct Row {
    pub path: Path,
    pub title: String,
    pub description: String,
    pub widget: Widget,
    pub default: Option<Value>,
    /// The schema's limits in words, such as "at least 5".
    pub limits: Vec<String>,
    pub secret: bool,
    pub read_only: bool,
    pub required: bool,
    pub nullable: bool,
    /// Whether the schema does not name this key, although it names the keys of the parent.
    pub unlisted: bool,
    /// The titles of the field's variants. Empty unless the schema offers a choice of variants.
    pub variants: Vec<String>,
    /// The index of the current variant.
    pub variant: usize,
    /// Whether the rows inside this section or list are shown.
    pub open: bool,
    /// Whether the operator can add an entry: an item to a list, or a key to a map.
    pub can_add_entry: bool,
}

impl Row {
    pub fn is_container(&self) -> bool {
        matches!(self.widget, Widget::Section | Widget::List)
    }
}
