//! Reads what a schema says of one value, through its references and compositions.
//!
//! Only references within the document are followed, and only so far.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::json;

/// The longest chain of references that is followed.
const MAX_REFERENCE_DEPTH: usize = 16;
/// The most schemas that are combined into one. This also ends a schema that includes itself.
const MAX_PARTS: usize = 64;

/// A schema, with its `$ref`, `allOf`, `anyOf` and `oneOf` merged into it.
#[derive(Clone)]
pub struct Schema<'a> {
    root: &'a Value,
    /// The schemas that all hold for the value.
    parts: Vec<&'a Value>,
    /// The schema of each field that the value may have.
    properties: IndexMap<&'a str, &'a Value>,
    required: IndexSet<&'a str>,
}

/// A field of an object, or a parameter of a request.
#[derive(Clone)]
pub struct Field<'a> {
    pub name: &'a str,
    pub is_required: bool,
    pub schema: Schema<'a>,
}

/// What `value` refers to, or `value` itself if it is no reference. A reference to another
/// document, or in a circle, gives null.
pub fn resolve<'a>(root: &'a Value, mut value: &'a Value) -> &'a Value {
    for _ in 0..MAX_REFERENCE_DEPTH {
        let Some(reference) = value["$ref"].as_str() else {
            return value;
        };

        let pointer = reference
            .strip_prefix('#')
            .map(percent_encoding::percent_decode_str);
        let target = pointer.and_then(|pointer| root.pointer(&pointer.decode_utf8_lossy()));
        value = target.unwrap_or(&Value::Null);
    }

    &Value::Null
}

impl<'a> Schema<'a> {
    pub fn read(root: &'a Value, schema: &'a Value) -> Self {
        let mut merged = Self::empty(root);
        let mut waiting = vec![schema];

        while merged.parts.len() < MAX_PARTS
            && let Some(part) = waiting.pop()
        {
            let part = resolve(root, part);
            merged.add_part(part);
            waiting.extend(json::items(&part["allOf"]));

            // A choice between one schema and null is that schema. Of a wider choice, the fields
            // are known, but not which of them are required.
            match alternatives(part).as_slice() {
                [only] => waiting.push(only),
                several => {
                    for alternative in several.iter().take(MAX_PARTS) {
                        merged.add_properties(resolve(root, alternative));
                    }
                }
            }
        }

        merged
    }

    /// A form whose parts are given as the parameters of Swagger 2.
    pub fn of_form(root: &'a Value, parameters: &[&'a Value]) -> Self {
        let mut form = Self::empty(root);

        for parameter in parameters {
            let name = parameter["name"].as_str().unwrap_or_default();
            form.properties.insert(name, parameter);

            if parameter["required"] == true {
                form.required.insert(name);
            }
        }

        form
    }

    fn empty(root: &'a Value) -> Self {
        Self {
            root,
            parts: Vec::new(),
            properties: IndexMap::new(),
            required: IndexSet::new(),
        }
    }

    fn add_part(&mut self, part: &'a Value) {
        self.parts.push(part);
        self.add_properties(part);
        self.required
            .extend(json::items(&part["required"]).filter_map(Value::as_str));
    }

    fn add_properties(&mut self, part: &'a Value) {
        for (name, schema) in json::entries(&part["properties"]) {
            self.properties.entry(name).or_insert(schema);
        }
    }

    pub fn keyword(&self, name: &str) -> Option<&'a Value> {
        self.parts.iter().find_map(|part| part.get(name))
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.keyword("type")
            .is_some_and(|types| types == name || json::items(types).any(|one| one == name))
    }

    pub fn has_fields(&self) -> bool {
        !self.properties.is_empty()
    }

    /// The fields that a request may have.
    pub fn fields(&self) -> Vec<Field<'a>> {
        let field = |(name, schema): (&&'a str, &&'a Value)| Field {
            name,
            is_required: self.required.contains(name),
            schema: Self::read(self.root, schema),
        };

        let mut fields: Vec<Field> = self.properties.iter().map(field).collect();
        fields.retain(|field| field.schema.keyword("readOnly") != Some(&Value::Bool(true)));
        fields
    }

    /// The schema of an array's items.
    pub fn items(&self) -> Self {
        Self::read(self.root, self.keyword("items").unwrap_or(&Value::Null))
    }

    /// Whether the value may be an object or a list.
    pub fn may_hold_values(&self) -> bool {
        self.has_type("object") || self.has_type("array") || self.keyword("type").is_none()
    }

    /// Whether the schema says that an object takes fields of any name.
    pub fn takes_any_field(&self) -> bool {
        self.keyword("additionalProperties")
            .is_some_and(|others| others != false)
    }

    pub fn is_file(&self) -> bool {
        self.has_type("file")
            || self.keyword("format").is_some_and(|name| name == "binary")
            || self.keyword("contentMediaType").is_some()
    }

    /// The only values that are allowed. Empty if the schema does not list them.
    pub fn choices(&self) -> Vec<&'a Value> {
        match self.keyword("const") {
            Some(constant) => vec![constant],
            None => self
                .keyword("enum")
                .into_iter()
                .flat_map(json::items)
                .collect(),
        }
    }
}

/// The schemas among which a value may choose, apart from null.
fn alternatives(schema: &Value) -> Vec<&Value> {
    json::items(&schema["anyOf"])
        .chain(json::items(&schema["oneOf"]))
        .filter(|alternative| alternative["type"] != "null")
        .collect()
}
