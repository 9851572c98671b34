//! Lays a document out as rows, one for each field.
//!
//! A field is described by the schema where the schema covers it, and by its value elsewhere.

use std::{collections::HashMap, ptr};

use serde_json::Value;

use super::{
    Row, Schema, Widget,
    json_types::{is_of_type, type_of},
    secrets,
    shape::Shape,
};
use crate::{
    json::{self, Path, Step},
    text,
};

/// Once there are this many rows, sections that hold no value stay closed. The references in a
/// schema can otherwise multiply the rows without end.
const MAX_ROWS_BEFORE_CLOSING: usize = 10_000;
/// Sections that hold no value also stay closed from this depth on.
const MAX_DEPTH_BEFORE_CLOSING: usize = 16;
/// A limit's value, such as a long pattern, is clipped to this width.
const MAX_LIMIT_WIDTH: usize = 40;

/// The parts of a form that decide which rows it has.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub schema: &'a Schema,
    pub original: &'a Value,
    pub current: &'a Value,
    pub open_sections: &'a HashMap<Path, bool>,
    pub chosen_variants: &'a HashMap<Path, usize>,
    /// Whether to open even the sections that are null or that the operator closed, for a search.
    pub opens_all_sections: bool,
}

impl<'a> Layout<'a> {
    pub fn rows(&self) -> Vec<Row> {
        let root = Path::default();
        let root_shape = self.shape_at(&root);
        let root_row = self.build_row(&root, &root_shape, None);
        let mut rows = Vec::new();

        // The document itself needs a row only if there is something to do on that row.
        let needs_root_row = root_row.widget != Widget::Section
            || !root_row.variants.is_empty()
            || (root_row.can_add_entry && !self.schema.is_inferred());
        if needs_root_row {
            rows.push(Row {
                open: true,
                ..root_row.clone()
            });
        }

        self.add_child_rows(&root_row, &root_shape, &mut Vec::new(), &mut rows);
        rows
    }

    pub fn shape_at(&self, path: &Path) -> Shape<'a> {
        self.shape_with_variant(path, self.chosen_variants.get(path).copied())
    }

    /// The shape that a field has under `variant` or, if that is `None`, under the variant that
    /// best fits its value.
    pub fn shape_with_variant(&self, path: &Path, variant: Option<usize>) -> Shape<'a> {
        let subschemas = match (path.parent(), path.last_step()) {
            (Some(parent), Some(step)) => self.shape_at(&parent).child_subschemas(step),
            _ => vec![self.schema.root()],
        };

        Shape::of(self.schema, &subschemas, path.get(self.current), variant)
    }

    /// The shape of the field at `path`, which `step` leads to from a field of shape `parent`.
    pub fn child_shape(&self, parent: &Shape<'a>, step: &Step, path: &Path) -> Shape<'a> {
        let subschemas = parent.child_subschemas(step);
        let variant = self.chosen_variants.get(path).copied();

        Shape::of(self.schema, &subschemas, path.get(self.current), variant)
    }

    /// Adds the rows inside a section or a list. `enclosing` holds the subschemas of all the
    /// sections around `parent`, by which a schema that contains itself is recognised.
    fn add_child_rows(
        &self,
        parent: &Row,
        parent_shape: &Shape<'a>,
        enclosing: &mut Vec<&'a Value>,
        rows: &mut Vec<Row>,
    ) {
        let listed_keys = parent_shape.property_names();
        let required_keys = parent_shape.required_names();
        let parent_exists = parent.path.get(self.current).is_some_and(Value::is_object);

        let outer_count = enclosing.len();
        enclosing.extend(&parent_shape.subschemas);

        for step in self.child_steps(parent, parent_shape) {
            let path = parent.path.child(step.clone());
            let shape = self.child_shape(parent_shape, &step, &path);

            let mut row = self.build_row(&path, &shape, Some(parent));
            if let Step::Key(key) = step {
                row.required = parent_exists && required_keys.contains(key.as_str());

                if !listed_keys.contains(key.as_str()) {
                    row.unlisted = !parent.can_add_entry;
                    row.title = key;
                }
            }
            row.open = row.is_container() && self.is_open(&path, &shape, enclosing, rows.len());

            rows.push(row.clone());
            if row.open {
                self.add_child_rows(&row, &shape, enclosing, rows);
            }
        }

        enclosing.truncate(outer_count);
    }

    /// The items or keys that get a row inside `parent`.
    fn child_steps(&self, parent: &Row, shape: &Shape<'a>) -> Vec<Step> {
        match parent.widget {
            Widget::List => (0..self.item_count(&parent.path))
                .map(Step::Index)
                .collect(),
            Widget::Section => self.section_keys(&parent.path, shape),
            _ => Vec::new(),
        }
    }

    fn section_keys(&self, section: &Path, shape: &Shape<'a>) -> Vec<Step> {
        let mut keys = shape.property_names();

        if let Some(value) = section.get(self.current) {
            // A key that was removed keeps its row, so that the removal shows and can be undone.
            if !section.is_in_list()
                && let Some(original_value) = section.get(self.original)
            {
                keys.extend(keys_of(original_value));
            }
            keys.extend(keys_of(value));
        }
        keys.extend(shape.required_names());

        keys.into_iter()
            .map(|key| Step::Key(key.to_owned()))
            .collect()
    }

    fn item_count(&self, list: &Path) -> usize {
        let items = list.get(self.current).and_then(Value::as_array);

        items.map_or(0, Vec::len)
    }

    /// Whether the rows inside a section or a list are shown.
    fn is_open(&self, path: &Path, shape: &Shape, enclosing: &[&Value], row_count: usize) -> bool {
        match self.open_sections.get(path) {
            Some(true) => return true,
            Some(false) if !self.opens_all_sections => return false,
            _ => {}
        }

        match path.get(self.current) {
            Some(Value::Null) if !self.opens_all_sections => false,
            Some(Value::Null) | None => {
                let affordable_rows = self.schema.highest_cost.affordable_rows();

                row_count < MAX_ROWS_BEFORE_CLOSING.min(affordable_rows)
                    && path.steps().len() < MAX_DEPTH_BEFORE_CLOSING
                    && !is_recursive(shape, enclosing)
            }
            Some(_) => true,
        }
    }

    /// Builds a row, apart from `required`, `unlisted` and `open`, which are left false.
    pub fn build_row(&self, path: &Path, shape: &Shape<'a>, parent: Option<&Row>) -> Row {
        let sample = self.sample_value(path);
        let widget = self.widget_for(shape, sample);

        let is_inside_secret = parent.is_some_and(|parent| parent.secret);
        let is_inside_read_only = parent.is_some_and(|parent| parent.read_only);

        Row {
            path: path.clone(),
            title: title(path, shape),
            description: shape.text("description").unwrap_or_default().to_owned(),
            default: shape.keyword("default").cloned(),
            limits: limits_in_words(shape),
            secret: is_inside_secret || secrets::is_secret(self.schema, shape, path, sample),
            read_only: is_inside_read_only || shape.flag("readOnly"),
            required: false,
            nullable: shape.nullable,
            unlisted: false,
            variants: shape.variant_titles(),
            variant: shape.variant,
            open: false,
            can_add_entry: self.can_add_entry(path, shape, &widget),
            widget,
        }
    }

    /// A value that shows what the field holds: its current one, or else its original one.
    fn sample_value(&self, path: &Path) -> Option<&'a Value> {
        [self.current, self.original]
            .into_iter()
            .filter_map(|document| path.get(document))
            .find(|value| !value.is_null())
    }

    fn can_add_entry(&self, path: &Path, shape: &Shape, widget: &Widget) -> bool {
        match widget {
            Widget::List => {
                let max_items = shape.keyword("maxItems").and_then(Value::as_u64);
                max_items.is_none_or(|max_items| (self.item_count(path) as u64) < max_items)
            }
            Widget::Section => shape.allows_new_keys(),
            _ => false,
        }
    }

    fn widget_for(&self, shape: &Shape<'a>, sample: Option<&Value>) -> Widget {
        if !shape.options.is_empty() {
            return Widget::Choice(shape.options.clone());
        }

        let type_name = shape.type_name().or_else(|| guess_type(shape, sample));
        let has_wrong_type = |name| sample.is_some_and(|value| !is_of_type(value, name));

        match type_name {
            // A value of the wrong type is shown as it is, and not hidden behind an empty section.
            Some(name @ ("object" | "array")) if has_wrong_type(name) => Widget::Json,
            Some("object") => Widget::Section,
            Some("array") => self.list_widget(shape),
            Some("integer") => Widget::Integer,
            Some("number") => Widget::Number,
            Some("boolean") => Widget::Boolean,
            Some("string") => text_widget(shape, sample),
            _ => Widget::Json,
        }
    }

    /// A list whose items all come from one fixed set is edited as a multiple choice.
    fn list_widget(&self, shape: &Shape<'a>) -> Widget {
        let item_subschemas = shape.child_subschemas(&Step::Index(0));
        let item_shape = Shape::of(self.schema, &item_subschemas, None, None);
        let is_tuple = shape.keyword("prefixItems").is_some()
            || shape.keyword("items").is_some_and(Value::is_array);

        if item_shape.options.is_empty() || !item_shape.variants.is_empty() || is_tuple {
            Widget::List
        } else {
            Widget::MultipleChoice(item_shape.options)
        }
    }
}

fn keys_of(value: &Value) -> impl Iterator<Item = &str> {
    json::entries(value).map(|(key, _)| key.as_str())
}

/// Whether one of the shape's subschemas also describes a section around it.
fn is_recursive(shape: &Shape, enclosing: &[&Value]) -> bool {
    let is_enclosing = |subschema| enclosing.iter().any(|outer| ptr::eq(*outer, subschema));

    shape
        .subschemas
        .iter()
        .any(|subschema| is_enclosing(*subschema))
}

/// The type of a field for which the schema gives none.
fn guess_type(shape: &Shape, sample: Option<&Value>) -> Option<&'static str> {
    match sample {
        Some(value) if value.is_i64() || value.is_u64() => Some("integer"),
        Some(value) => Some(type_of(value)),
        // A field that the schema says nothing about is edited as text.
        None if shape.subschemas.is_empty() => Some("string"),
        None => None,
    }
}

fn text_widget(shape: &Shape, sample: Option<&Value>) -> Widget {
    let has_multiline_format = matches!(
        shape.text("format"),
        Some("textarea" | "multiline" | "multi-line" | "markdown")
    );

    let sample_text = sample.or(shape.keyword("default")).and_then(Value::as_str);
    let has_newline = sample_text.is_some_and(|text| text.contains('\n'));

    Widget::Text {
        multiline: has_multiline_format || has_newline,
    }
}

fn title(path: &Path, shape: &Shape) -> String {
    match (path.last_step(), shape.outermost_title()) {
        (Some(Step::Index(index)), _) => format!("#{}", index + 1),
        (_, Some(title)) => title.to_owned(),
        (Some(Step::Key(key)), None) => title_from_key(key, shape),
        (None, None) => "(all)".to_owned(),
    }
}

/// The title of a field that has none of its own. A title found through a reference names a type,
/// which several fields may share, so it is shown beside the key.
fn title_from_key(key: &str, shape: &Shape) -> String {
    let Some(type_title) = shape.text("title") else {
        return key.to_owned();
    };
    if !shape.variants.is_empty() {
        return key.to_owned();
    }

    let normalize = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    if normalize(type_title) == normalize(key) {
        type_title.to_owned()
    } else {
        format!("{key} ({type_title})")
    }
}

fn limits_in_words(shape: &Shape) -> Vec<String> {
    // In JSON Schema draft 4, `exclusiveMinimum` is a flag that modifies `minimum`. In later drafts
    // it is a limit of its own. The same goes for the maximum.
    let minimum_phrase = if shape.flag("exclusiveMinimum") {
        "above"
    } else {
        "at least"
    };
    let maximum_phrase = if shape.flag("exclusiveMaximum") {
        "below"
    } else {
        "at most"
    };

    let phrases = [
        ("minimum", minimum_phrase),
        ("exclusiveMinimum", "above"),
        ("maximum", maximum_phrase),
        ("exclusiveMaximum", "below"),
        ("multipleOf", "in steps of"),
        ("minLength", "length at least"),
        ("maxLength", "length at most"),
        ("minItems", "items: at least"),
        ("maxItems", "items: at most"),
        ("format", "format"),
        ("pattern", "pattern"),
    ];

    let mut limits = Vec::new();
    for (keyword, phrase) in phrases {
        if let Some(limit) = shape.keyword(keyword)
            && !limit.is_boolean()
        {
            let limit = json::plain_text(limit);
            limits.push(format!("{phrase} {}", text::clip(&limit, MAX_LIMIT_WIDTH)));
        }
    }

    if shape.flag("deprecated") {
        limits.push("deprecated".to_owned());
    }

    limits
}
