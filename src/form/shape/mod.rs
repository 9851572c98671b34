//! What a schema says about one field of a document.
//!
//! A schema may spread the description of a field over many subschemas, through references,
//! `allOf`, alternatives and conditions. A `Shape` collects the subschemas that apply, and answers
//! questions about them as a whole.

mod children;
mod resolve;
mod tags;

use std::{collections::HashSet, ptr};

use indexmap::IndexSet;
use serde_json::Value;

use self::children::subschemas_of_all_children;
use super::{
    Schema,
    json_types::{type_in_words, type_of},
    row::LabelledValue,
};
use crate::json;

/// A variant that has no title is named after at most this many of its fields or options.
const MAX_NAMES_IN_TITLE: usize = 3;

/// One of the alternative forms that a field may take.
#[derive(Clone, Copy, Debug)]
pub enum Variant<'a> {
    /// A branch of `oneOf` or `anyOf`.
    Branch(&'a Value),
    /// One of several names in `type`.
    Type(&'a str),
}

/// The subschemas that apply to one field.
#[derive(Clone)]
pub struct Shape<'a> {
    schema: &'a Schema,
    /// The outermost comes first.
    pub subschemas: Vec<&'a Value>,
    pub nullable: bool,
    /// The values that the field may have, apart from null. Empty unless they are a fixed set.
    pub options: Vec<LabelledValue>,
    /// Empty unless there is more than one to choose from.
    pub variants: Vec<Variant<'a>>,
    /// The index of the current variant.
    pub variant: usize,
    /// How many `oneOf` or `anyOf` branches this shape is nested in.
    branch_depth: usize,
    /// The addresses of `subschemas`.
    added: HashSet<usize>,
    has_every_branch: bool,
    /// Whether a part of the schema that cannot be read applies here, and so may mark a secret.
    pub is_unknown: bool,
}

impl<'a> Shape<'a> {
    /// The value of a keyword, from the outermost subschema that has it.
    pub fn keyword(&self, name: &str) -> Option<&'a Value> {
        self.subschemas
            .iter()
            .find_map(|subschema| subschema.get(name))
    }

    /// The value of a keyword, if it is a string.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.keyword(name).and_then(Value::as_str)
    }

    /// Whether any subschema sets this keyword to true.
    pub fn flag(&self, name: &str) -> bool {
        self.subschemas
            .iter()
            .any(|subschema| subschema[name] == true)
    }

    /// The title that is written on the field itself, and not in a subschema that it refers to.
    pub fn outermost_title(&self) -> Option<&'a str> {
        self.subschemas.first()?.get("title")?.as_str()
    }

    pub fn is_secret(&self) -> bool {
        let is_password = |subschema: &&Value| subschema["format"] == "password";

        self.flag("writeOnly") || self.subschemas.iter().any(is_password)
    }

    /// Whether the schema allows a secret here or at any depth inside, under any variant.
    pub fn allows_secret_inside(&self) -> bool {
        let mut to_visit = self.subschemas.clone();
        let mut visited = HashSet::new();

        while let Some(next) = to_visit.pop() {
            let shape = Self::of_every_branch(self.schema, &[next]);
            if shape.is_secret() || shape.is_unknown {
                return true;
            }

            for subschema in shape.subschemas {
                let is_first_visit = visited.insert(ptr::from_ref(subschema));
                if is_first_visit {
                    to_visit.extend(subschemas_of_all_children(subschema));
                }
            }
        }

        false
    }

    /// The names in `type`. The innermost subschema decides, because it is the current variant.
    fn declared_types(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let declared = self
            .subschemas
            .iter()
            .rev()
            .find_map(|subschema| subschema.get("type"));

        let names = match declared {
            Some(Value::Array(names)) => names.as_slice(),
            Some(name) => std::slice::from_ref(name),
            None => &[],
        };

        names.iter().filter_map(Value::as_str)
    }

    /// The type that the field has when it is not null.
    pub fn type_name(&self) -> Option<&'a str> {
        if let Some(Variant::Type(name)) = self.variants.get(self.variant) {
            return Some(name);
        }

        let declared_type = self.declared_types().find(|name| *name != "null");
        declared_type.or_else(|| self.implied_type())
    }

    fn implied_type(&self) -> Option<&'static str> {
        let has = |keyword| self.keyword(keyword).is_some();

        if has("properties") || has("patternProperties") {
            Some("object")
        } else if has("items") {
            Some("array")
        } else {
            None
        }
    }

    /// The name and subschema of each property. A subschema of `false` forbids its property.
    fn properties(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.subschemas
            .iter()
            .flat_map(|subschema| json::entries(&subschema["properties"]))
            .filter(|(_, property)| **property != false)
    }

    pub fn property_names(&self) -> IndexSet<&'a str> {
        self.properties().map(|(name, _)| name.as_str()).collect()
    }

    pub fn has_property(&self, name: &str) -> bool {
        self.subschemas
            .iter()
            .filter_map(|subschema| subschema["properties"].get(name))
            .any(|property| *property != false)
    }

    pub fn required_names(&self) -> IndexSet<&'a str> {
        self.subschemas
            .iter()
            .flat_map(|subschema| json::items(&subschema["required"]))
            .filter_map(Value::as_str)
            .collect()
    }

    /// Whether the operator chooses the keys, as in a map.
    pub fn allows_new_keys(&self) -> bool {
        if self.keyword("patternProperties").is_some() {
            return true;
        }

        match self.keyword("additionalProperties") {
            Some(additional) => *additional != false,
            None => self.properties().next().is_none(),
        }
    }

    pub fn variant_titles(&self) -> Vec<String> {
        self.variants
            .iter()
            .map(|variant| match *variant {
                Variant::Type(name) => type_in_words(name).to_owned(),
                Variant::Branch(branch) => {
                    Self::of(self.schema, &[branch], None, None).title_as_variant()
                }
            })
            .collect()
    }

    /// The best name for this shape in a list of variants.
    fn title_as_variant(&self) -> String {
        if let Some(title) = self.text("title") {
            return title.to_owned();
        }

        let tag = self
            .properties()
            .find_map(|(_, property)| property.get("const"));
        if let Some(tag) = tag {
            return json::plain_text(tag);
        }

        if let Some(reference) = self.text("$ref")
            && let Some(definition_name) = reference.rsplit('/').next()
        {
            return definition_name.to_owned();
        }

        match self.tags().values().next() {
            Some(tag) => json::plain_text(tag),
            None => self.summary(),
        }
    }

    /// Describes the shape by its first options, or else its first fields, or else its type.
    fn summary(&self) -> String {
        let labels = self.options.iter().map(|(_, label)| label.as_str());
        let first_labels: Vec<&str> = labels.take(MAX_NAMES_IN_TITLE).collect();
        if !first_labels.is_empty() {
            return first_labels.join(" | ");
        }

        let names = self.property_names().into_iter();
        let first_names: Vec<&str> = names.take(MAX_NAMES_IN_TITLE).collect();
        if !first_names.is_empty() {
            return format!("{{{}}}", first_names.join(", "));
        }

        type_in_words(self.type_name().unwrap_or_default()).to_owned()
    }

    /// The value that a new item or a newly chosen variant starts with. If the schema gives no
    /// type, the type of `sibling` is used.
    pub fn blank_value(&self, sibling: Option<&Value>) -> Value {
        if let Some((first_option, _)) = self.options.first() {
            return first_option.clone();
        }

        match self.type_name().or(sibling.map(type_of)) {
            Some("object") => Value::Object(self.tags()),
            Some("array") => Value::Array(Vec::new()),
            Some("integer" | "number") => self.keyword("minimum").cloned().unwrap_or(0.into()),
            Some("boolean") => false.into(),
            _ => "".into(),
        }
    }
}
