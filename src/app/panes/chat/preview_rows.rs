//! The rows of the preview: one for each operation and each schema of an OpenAPI document.

use serde_json::{Value, json};

use crate::{
    cards::openapi::{self, ApiOperation},
    json, text,
    widgets::{Line, Role},
    workflows::filter::FilterQuery,
};

const EXTENSION_VALUE_WIDTH: usize = 30;
const MOST_PROPERTIES_LISTED: usize = 12;
/// The width of the label before a row's name: an HTTP method, or the word "schema".
const LABEL_WIDTH: usize = 6;

/// An operation or a schema of the document.
pub struct PreviewRow {
    /// `None` for a schema.
    pub operation: Option<ApiOperation>,
    pub name: String,
    description: String,
}

impl PreviewRow {
    pub fn matches(&self, query: &FilterQuery) -> bool {
        let searchable = json!({"name": self.name, "about": self.description});

        query.matches(&searchable.to_string(), &[])
    }

    /// The part of the document that this row stands for.
    pub fn definition<'a>(&self, document: &'a Value) -> &'a Value {
        let operation = self.operation.as_ref();

        match operation.and_then(|operation| operation.definition_in(document)) {
            Some(definition) => definition,
            None => &document["components"]["schemas"][&self.name],
        }
    }

    /// A text that is as wide as the row's first cell.
    pub fn first_cell_sample(&self) -> String {
        let name = match &self.operation {
            Some(operation) => &operation.path,
            None => &self.name,
        };

        format!("{:LABEL_WIDTH$} {name}", "")
    }

    pub fn cells(&self) -> Vec<Line> {
        let labelled_name = match &self.operation {
            Some(operation) => {
                let method = format!("{:LABEL_WIDTH$} ", operation.method.to_uppercase());
                Line::new(Role::Key, method).and(Role::Text, &operation.path)
            }
            None => Line::muted("schema ").and(Role::Text, &self.name),
        };

        vec![labelled_name, Line::muted(&self.description)]
    }
}

/// The document's operations, and then its schemas.
pub fn rows_of(document: &Value) -> impl Iterator<Item = PreviewRow> {
    let operations = openapi::operations(document)
        .map(|(operation, definition)| operation_row(operation, definition, document));
    let schemas = openapi::entries(&document["components"]["schemas"])
        .map(|(name, schema)| schema_row(name, schema));

    operations.chain(schemas)
}

fn operation_row(operation: ApiOperation, definition: &Value, document: &Value) -> PreviewRow {
    let summary = definition["summary"].as_str().unwrap_or_default();
    let path_fields = operation.path_item_in(document).shared_fields();
    let extensions = extensions_text(&path_fields) + &extensions_text(definition);

    PreviewRow {
        name: operation.to_string(),
        operation: Some(operation),
        description: describe(summary, &extensions),
    }
}

/// The summary comes first, because a narrow column cuts off the end.
fn describe(summary: &str, extensions: &str) -> String {
    format!("{summary}  {extensions}").trim().to_owned()
}

fn schema_row(name: &str, schema: &Value) -> PreviewRow {
    let property_names: Vec<&str> = openapi::entries(&schema["properties"])
        .take(MOST_PROPERTIES_LISTED)
        .map(|(name, _)| name.as_str())
        .collect();

    PreviewRow {
        operation: None,
        name: name.to_owned(),
        description: describe(&property_names.join(", "), &extensions_text(schema)),
    }
}

/// The object's `x-` extensions, each with a short form of its value.
pub fn extensions_text(object: &Value) -> String {
    let mut listed = String::new();

    for (key, value) in openapi::extensions(object) {
        let value_text = match value {
            Value::Object(_) | Value::Array(_) => "…".to_owned(),
            scalar => json::plain_text(scalar),
        };
        let clipped = text::clip(&value_text, EXTENSION_VALUE_WIDTH);

        listed += &format!("{key}: {clipped}  ");
    }

    listed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_summary_comes_before_the_extensions() {
        let operation = json!({"x-protocol": "a2a", "summary": "Place an order"});
        let document = json!({"paths": {"/orders": {"post": operation}}});

        let row = rows_of(&document).next().unwrap();

        assert_eq!(row.description, "Place an order  x-protocol: a2a");
    }
}
