//! Lays a document out as rows, one for each field, from its schema where there is one and its values where not.

use std::{collections::HashMap, ptr};

use serde_json::Value;

use super::{
    Schema, secrets,
    shape::{Shape, is_of_type, type_of},
};
use crate::{
    json::{self, Path, Step},
    text,
};

/// Past this many rows, sections that hold no values stay closed. References can multiply without end.
const ROW_BUDGET: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub enum Widget {
    Section,
    List,
    Text { multiline: bool },
    Integer,
    Number,
    Boolean,
    Choice(Vec<(Value, String)>),
    Several(Vec<(Value, String)>),
    Json,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub path: Path,
    pub title: String,
    pub description: String,
    pub widget: Widget,
    pub default: Option<Value>,
    pub limits: Vec<String>,
    pub secret: bool,
    pub read_only: bool,
    pub required: bool,
    pub nullable: bool,
    /// The schema does not name this key.
    pub unlisted: bool,
    pub variants: Vec<String>,
    pub variant: usize,
    pub open: bool,
    /// A list, or a section whose keys the operator chooses.
    pub grows: bool,
}

impl Row {
    pub fn is_container(&self) -> bool {
        matches!(self.widget, Widget::Section | Widget::List)
    }
}

pub struct Layout<'a> {
    pub schema: &'a Schema,
    pub original: &'a Value,
    pub current: &'a Value,
    pub opened: &'a HashMap<Path, bool>,
    pub variants: &'a HashMap<Path, usize>,
    /// Also open the sections that are null or that the operator has closed, as a search needs.
    pub everything: bool,
}

impl<'a> Layout<'a> {
    pub fn rows(&self) -> Vec<Row> {
        let (mut rows, root) = (Vec::new(), Path::default());
        let shape = self.shape_at(&root, None);
        let row = self.row(&root, &shape, None);
        // The document itself needs a row only if there is something to do with it.
        if row.widget != Widget::Section
            || !row.variants.is_empty()
            || (row.grows && !self.schema.is_inferred())
        {
            rows.push(Row {
                open: true,
                ..row.clone()
            });
        }
        self.add_children(&row, &shape, &mut Vec::new(), &mut rows);
        rows
    }

    /// The row for any path, whether or not it is shown or has a value.
    pub fn row_at(&self, path: &Path) -> Row {
        let parent = path
            .parent()
            .map(|parent| (self.row_at(&parent), self.shape_at(&parent, None)));
        let mut row = self.row(
            path,
            &self.shape_at(path, None),
            parent.as_ref().map(|(row, _)| row),
        );
        if let (Some((parent, shape)), Some(Step::Key(key))) = (&parent, path.0.last()) {
            row.unlisted = !parent.grows && !shape.property_names().contains(key.as_str());
        }
        row
    }

    pub fn shape_at(&self, path: &Path, variant: Option<usize>) -> Shape<'a> {
        let sources = match (path.parent(), path.0.last()) {
            (Some(parent), Some(step)) => self.shape_at(&parent, None).child(step),
            _ => vec![self.schema.root()],
        };
        Shape::of(
            self.schema,
            &sources,
            path.get(self.current),
            variant.or(self.variants.get(path).copied()),
        )
    }

    fn add_children(
        &self,
        parent: &Row,
        shape: &Shape<'a>,
        ancestors: &mut Vec<&'a Value>,
        rows: &mut Vec<Row>,
    ) {
        let value = parent.path.get(self.current);
        let (listed, required) = (shape.property_names(), shape.required());
        let steps: Vec<Step> = match parent.widget {
            Widget::List => (0..value.and_then(Value::as_array).map_or(0, Vec::len))
                .map(Step::Index)
                .collect(),
            Widget::Section => {
                // A key that was removed keeps its row, so that the removal shows and can be undone.
                let was = parent
                    .path
                    .get(self.original)
                    .filter(|_| value.is_some() && !in_list(&parent.path));
                let held = [was, value]
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_object)
                    .flat_map(|map| map.keys());
                let mut keys = listed.clone();
                keys.extend(held.map(String::as_str).chain(required.iter().copied()));
                keys.into_iter()
                    .map(|key| Step::Key(key.to_owned()))
                    .collect()
            }
            _ => return,
        };
        let depth = ancestors.len();
        ancestors.extend(&shape.parts);
        for step in steps {
            let path = parent.path.child(step.clone());
            let value = path.get(self.current);
            let child = Shape::of(
                self.schema,
                &shape.child(&step),
                value,
                self.variants.get(&path).copied(),
            );
            let mut row = self.row(&path, &child, Some(parent));
            if let Step::Key(key) = &step {
                row.required = required.contains(key.as_str())
                    && parent.path.get(self.current).is_some_and(Value::is_object);
                row.unlisted = !parent.grows && !listed.contains(key.as_str());
                if !listed.contains(key.as_str()) {
                    row.title.clone_from(key);
                }
            }
            let recursive = child
                .parts
                .iter()
                .any(|part| ancestors.iter().any(|seen| ptr::eq(*seen, *part)));
            let usually_open = match value {
                Some(value) if !value.is_null() => true,
                empty => {
                    !recursive && rows.len() < ROW_BUDGET && (empty.is_none() || self.everything)
                }
            };
            let chosen = self
                .opened
                .get(&path)
                .copied()
                .filter(|open| *open || !self.everything);
            row.open = row.is_container() && chosen.unwrap_or(usually_open);
            rows.push(row.clone());
            if row.open {
                self.add_children(&row, &child, ancestors, rows);
            }
        }
        ancestors.truncate(depth);
    }

    fn row(&self, path: &Path, shape: &Shape<'a>, parent: Option<&Row>) -> Row {
        let sample = [path.get(self.current), path.get(self.original)]
            .into_iter()
            .flatten()
            .find(|v| !v.is_null());
        let (widget, held) = (
            self.widget(shape, sample),
            path.get(self.current)
                .and_then(Value::as_array)
                .map_or(0, Vec::len),
        );
        let title = match (path.0.last(), shape.text("title")) {
            (Some(Step::Index(index)), _) => format!("#{}", index + 1),
            (_, Some(title)) if shape.parts[0].get("title").is_some() => title.to_owned(),
            // A title behind a reference names the type, which several fields may share.
            (Some(Step::Key(key)), Some(title)) if shape.variants.is_empty() => {
                let bare = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
                if bare(title) == bare(key) {
                    title.to_owned()
                } else {
                    format!("{key} ({title})")
                }
            }
            (Some(Step::Key(key)), _) => key.clone(),
            (None, _) => "(all)".to_owned(),
        };
        Row {
            path: path.clone(),
            title,
            description: shape.text("description").unwrap_or_default().to_owned(),
            default: shape.keyword("default").cloned(),
            limits: limits(shape),
            secret: parent.is_some_and(|parent| parent.secret)
                || secrets::is_secret(self.schema, shape, path, sample),
            read_only: shape.flag("readOnly") || parent.is_some_and(|parent| parent.read_only),
            required: false,
            nullable: shape.nullable,
            unlisted: false,
            variants: shape
                .variants
                .iter()
                .map(|variant| shape.variant_title(*variant))
                .collect(),
            variant: shape.variant,
            open: false,
            grows: match widget {
                Widget::List => shape
                    .keyword("maxItems")
                    .and_then(Value::as_u64)
                    .is_none_or(|most| (held as u64) < most),
                Widget::Section => shape.takes_new_keys(),
                _ => false,
            },
            widget,
        }
    }

    fn widget(&self, shape: &Shape<'a>, sample: Option<&Value>) -> Widget {
        let is_container = |name| matches!(name, "object" | "array");
        let name = match (shape.type_name(), sample) {
            _ if !shape.options.is_empty() => return Widget::Choice(shape.options.clone()),
            // A value of the wrong build is shown as it is, not hidden behind an empty section.
            (Some(name), Some(value)) if is_container(name) && !is_of_type(value, name) => {
                return Widget::Json;
            }
            (Some(name), _) => name,
            (None, Some(value)) if value.is_i64() || value.is_u64() => "integer",
            (None, Some(value)) => type_of(value),
            (None, None) if shape.parts.is_empty() => "string",
            (None, None) => return Widget::Json,
        };
        match name {
            "object" => Widget::Section,
            "array" => {
                match Shape::of(self.schema, &shape.child(&Step::Index(0)), None, None).options {
                    options if !options.is_empty() && shape.keyword("prefixItems").is_none() => {
                        Widget::Several(options)
                    }
                    _ => Widget::List,
                }
            }
            "integer" => Widget::Integer,
            "number" => Widget::Number,
            "boolean" => Widget::Boolean,
            "string" => {
                let hinted = matches!(
                    shape.text("format"),
                    Some("textarea" | "multiline" | "multi-line" | "markdown")
                );
                let held = sample.or(shape.keyword("default")).and_then(Value::as_str);
                Widget::Text {
                    multiline: hinted || held.is_some_and(|text| text.contains('\n')),
                }
            }
            _ => Widget::Json,
        }
    }
}

pub fn in_list(path: &Path) -> bool {
    path.0.iter().any(|step| matches!(step, Step::Index(_)))
}

fn limits(shape: &Shape) -> Vec<String> {
    // In draft 4 "exclusive" is a flag beside the limit; later it is the limit itself.
    let bound = |flag, exclusive, inclusive| {
        if shape.flag(flag) {
            exclusive
        } else {
            inclusive
        }
    };
    let phrases = [
        (
            "minimum",
            bound("exclusiveMinimum", "above {}", "at least {}"),
        ),
        ("exclusiveMinimum", "above {}"),
        (
            "maximum",
            bound("exclusiveMaximum", "below {}", "at most {}"),
        ),
        ("exclusiveMaximum", "below {}"),
        ("multipleOf", "in steps of {}"),
        ("minLength", "length at least {}"),
        ("maxLength", "length at most {}"),
        ("minItems", "items: at least {}"),
        ("maxItems", "items: at most {}"),
        ("format", "format {}"),
        ("pattern", "pattern {}"),
    ];
    let phrase = |(keyword, phrase): (&str, &str)| {
        let limit = shape.keyword(keyword).filter(|limit| !limit.is_boolean())?;
        Some(phrase.replace("{}", &text::clip(&json::plain(limit), 40)))
    };
    phrases
        .into_iter()
        .filter_map(phrase)
        .chain(shape.flag("deprecated").then(|| "deprecated".to_owned()))
        .collect()
}
