//! What a schema says about one place in a document, once references, `allOf`, variants and conditions are settled.

use std::ptr;

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::Schema;
use crate::json::{self, Step};

/// Variants may refer to one another; past this depth they are no longer opened.
const VARIANT_DEPTH: usize = 6;

#[derive(Clone, Copy, Debug)]
pub enum Variant<'a> {
    Schema(&'a Value),
    Type(&'a str),
}

#[derive(Clone, Copy)]
enum Branches<'v> {
    /// Those that apply to this value. The operator's choice of variant outranks the best fit.
    For(Option<&'v Value>, Option<usize>),
    /// All of them, for questions that must err on the safe side.
    Every,
}

#[derive(Clone)]
pub struct Shape<'a> {
    schema: &'a Schema,
    /// The subschemas that apply, outermost first.
    pub parts: Vec<&'a Value>,
    pub nullable: bool,
    pub options: Vec<(Value, String)>,
    pub variants: Vec<Variant<'a>>,
    pub variant: usize,
    depth: usize,
}

impl<'a> Shape<'a> {
    pub fn of(
        schema: &'a Schema,
        sources: &[&'a Value],
        value: Option<&Value>,
        chosen: Option<usize>,
    ) -> Self {
        let mut shape = Self::gather(schema, sources, Branches::For(value, chosen), 0);
        let types: Vec<&str> = shape
            .declared_types()
            .filter(|name| *name != "null")
            .collect();
        if types.len() > 1 && shape.variants.is_empty() && shape.options.is_empty() {
            let fitting = types
                .iter()
                .position(|name| value.is_some_and(|value| is_of_type(value, name)));
            shape.variant = chosen.filter(|n| *n < types.len()).or(fitting).unwrap_or(0);
            shape.variants = types.into_iter().map(Variant::Type).collect();
        }
        shape
    }

    pub fn of_every_branch(schema: &'a Schema, sources: &[&'a Value]) -> Self {
        Self::gather(schema, sources, Branches::Every, 0)
    }

    fn gather(schema: &'a Schema, sources: &[&'a Value], branches: Branches, depth: usize) -> Self {
        let (parts, options, variants) = Default::default();
        let mut shape = Self {
            schema,
            parts,
            nullable: false,
            options,
            variants,
            variant: 0,
            depth,
        };
        sources
            .iter()
            .for_each(|source| shape.add(source, branches));
        shape.nullable |= shape.declared_types().any(|name| name == "null");
        let listed = shape
            .keyword("enum")
            .and_then(Value::as_array)
            .map(|values| values.iter().collect());
        for value in shape
            .keyword("const")
            .map(|value| vec![value])
            .or(listed)
            .unwrap_or_default()
        {
            shape.nullable |= value.is_null();
            shape
                .options
                .extend((!value.is_null()).then(|| (value.clone(), json::plain(value))));
        }
        shape
    }

    fn add(&mut self, source: &'a Value, branches: Branches) {
        if !source.is_object() || self.parts.iter().any(|part| ptr::eq(*part, source)) {
            return;
        }
        self.parts.push(source);
        let references =
            ["$ref", "$dynamicRef", "$recursiveRef"].map(|keyword| source[keyword].as_str());
        let referred = references
            .into_iter()
            .flatten()
            .filter_map(|reference| self.schema.follow(reference));
        for part in referred.chain(list(&source["allOf"])).collect::<Vec<_>>() {
            self.add(part, branches);
        }
        let dependents = ["dependentSchemas", "dependencies"]
            .into_iter()
            .flat_map(|keyword| entries(&source[keyword]));
        let Branches::For(value, chosen) = branches else {
            let all = list(&source["anyOf"])
                .chain(list(&source["oneOf"]))
                .chain([&source["then"], &source["else"]]);
            return all
                .chain(dependents.map(|(_, part)| part))
                .for_each(|part| self.add(part, branches));
        };
        for keyword in ["oneOf", "anyOf"] {
            self.add_choice(list(&source[keyword]).collect(), value, chosen);
        }
        if let Some(condition) = source.get("if") {
            let holds = value.is_some_and(|value| self.schema.accepts(condition, value));
            self.add(&source[if holds { "then" } else { "else" }], branches);
        }
        for (key, part) in dependents {
            if value.is_some_and(|value| value.get(key).is_some()) {
                self.add(part, branches);
            }
        }
    }

    fn add_choice(
        &mut self,
        branches: Vec<&'a Value>,
        value: Option<&Value>,
        chosen: Option<usize>,
    ) {
        if branches.is_empty() || self.depth > VARIANT_DEPTH {
            return;
        }
        let look = |branch| {
            (
                branch,
                Self::gather(
                    self.schema,
                    &[branch],
                    Branches::For(value, None),
                    self.depth + 1,
                ),
            )
        };
        let (nulls, mut others): (Vec<_>, Vec<_>) = branches
            .into_iter()
            .map(look)
            .partition(|(_, shape)| shape.is_null());
        self.nullable |= !nulls.is_empty();
        // A branch that only says "one of these is required" gives the form nothing to draw.
        others.retain(|(_, shape)| {
            shape.type_name().is_some() || !shape.options.is_empty() || !shape.variants.is_empty()
        });
        if others.len() > 1 && others.iter().all(|(_, shape)| !shape.options.is_empty()) {
            for (_, shape) in others {
                let title = shape.text("title").filter(|_| shape.options.len() == 1);
                self.options.extend(
                    shape
                        .options
                        .into_iter()
                        .map(|(value, own)| (value, title.map_or(own, str::to_owned))),
                );
            }
            return;
        }
        let is_first_choice = others.len() > 1 && self.variants.is_empty();
        let fit = |n: &usize| {
            value.map(|value| {
                (
                    self.schema.accepts(others[*n].0, value),
                    others[*n].1.likeness(value),
                )
            })
        };
        let best = || {
            if others.len() > 1 {
                (0..others.len()).rev().max_by_key(fit)
            } else {
                Some(0)
            }
        };
        let Some(index) = chosen
            .filter(|n| is_first_choice && *n < others.len())
            .or_else(best)
        else {
            return;
        };
        if is_first_choice {
            self.variants = others
                .iter()
                .map(|(branch, _)| Variant::Schema(branch))
                .collect();
            self.variant = index;
        }
        if let Some((branch, _)) = others.get(index) {
            self.add(
                branch,
                Branches::For(value, chosen.filter(|_| !is_first_choice)),
            );
        }
    }

    /// How much a value that may be half edited looks like this shape.
    fn likeness(&self, value: &Value) -> (bool, isize, usize) {
        let known: Vec<_> = self
            .properties()
            .filter_map(|(key, part)| Some((part, value.get(key)?)))
            .collect();
        let tag = |(part, own): &(&Value, &Value)| match &part["enum"]
            .as_array()
            .filter(|only| only.len() == 1)
        {
            Some(only) => Some(if only[0] == **own { 1 } else { -1 }),
            None => part
                .get("const")
                .map(|only| if only == *own { 1 } else { -1 }),
        };
        (
            self.type_name().is_some_and(|name| is_of_type(value, name)),
            known.iter().filter_map(tag).sum(),
            known.len(),
        )
    }

    fn is_null(&self) -> bool {
        self.nullable
            && self.options.is_empty()
            && self.variants.is_empty()
            && self.type_name().is_none()
    }

    pub fn keyword(&self, name: &str) -> Option<&'a Value> {
        self.parts.iter().find_map(|part| part.get(name))
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        self.keyword(name).and_then(Value::as_str)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.parts.iter().any(|part| part[name] == true)
    }

    pub fn is_secret(&self) -> bool {
        self.flag("writeOnly") || self.parts.iter().any(|part| part["format"] == "password")
    }

    pub fn allows_secret_inside(&self) -> bool {
        let (mut waiting, mut seen) = (self.parts.clone(), std::collections::HashSet::new());
        while let Some(source) = waiting.pop() {
            let shape = Self::of_every_branch(self.schema, &[source]);
            if shape.is_secret() {
                return true;
            }
            for part in shape
                .parts
                .into_iter()
                .filter(|part| seen.insert(ptr::from_ref(*part)))
            {
                let keyed = entries(&part["properties"])
                    .chain(entries(&part["patternProperties"]))
                    .map(|(_, child)| child);
                let items = list(&part["prefixItems"]).chain(list(&part["items"]));
                waiting.extend(
                    keyed
                        .chain(items)
                        .chain([&part["items"], &part["additionalProperties"]]),
                );
            }
        }
        false
    }

    /// The innermost part knows best: it is the variant that was chosen.
    fn declared_types(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let declared = self
            .parts
            .iter()
            .rev()
            .find_map(|part| part.get("type"))
            .unwrap_or(&Value::Null);
        list(declared).chain([declared]).filter_map(Value::as_str)
    }

    pub fn type_name(&self) -> Option<&'a str> {
        if let Some(Variant::Type(name)) = self.variants.get(self.variant) {
            return Some(name);
        }
        let implied = [
            ("properties", "object"),
            ("patternProperties", "object"),
            ("items", "array"),
        ];
        let implied = || {
            implied
                .into_iter()
                .find_map(|(keyword, name)| self.keyword(keyword).map(|_| name))
        };
        self.declared_types()
            .find(|name| *name != "null")
            .or_else(implied)
    }

    fn properties(&self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.parts
            .iter()
            .flat_map(|part| entries(&part["properties"]))
            .filter(|(_, part)| **part != false)
    }

    pub fn property_names(&self) -> IndexSet<&'a str> {
        self.properties().map(|(key, _)| key.as_str()).collect()
    }

    pub fn required(&self) -> IndexSet<&'a str> {
        self.parts
            .iter()
            .flat_map(|part| list(&part["required"]))
            .filter_map(Value::as_str)
            .collect()
    }

    /// Whether the operator chooses the keys, as in a map.
    pub fn takes_new_keys(&self) -> bool {
        let open = self
            .keyword("additionalProperties")
            .map_or(self.properties().next().is_none(), |part| *part != false);
        open || self.keyword("patternProperties").is_some()
    }

    /// The subschemas for one key or item of this place.
    pub fn child(&self, step: &Step) -> Vec<&'a Value> {
        let mut found = Vec::new();
        for part in &self.parts {
            match step {
                Step::Key(key) => {
                    let patterned = entries(&part["patternProperties"])
                        .filter(|(pattern, _)| self.schema.key_matches(pattern, key));
                    let own: Vec<_> = part["properties"]
                        .get(key)
                        .into_iter()
                        .chain(patterned.map(|(_, p)| p))
                        .collect();
                    found.extend(
                        part.get("additionalProperties")
                            .filter(|_| own.is_empty())
                            .into_iter()
                            .chain(own),
                    );
                }
                Step::Index(index) => {
                    let rest = if part["items"].is_array() {
                        part.get("additionalItems")
                    } else {
                        part.get("items")
                    };
                    found.extend(
                        part["prefixItems"]
                            .get(index)
                            .or(part["items"].get(index))
                            .or(rest),
                    );
                }
            }
        }
        found
    }

    pub fn variant_title(&self, variant: Variant<'a>) -> String {
        let shape = match variant {
            Variant::Type(name) => return type_in_words(name).to_owned(),
            Variant::Schema(branch) => Self::of(self.schema, &[branch], None, None),
        };
        let tag = || {
            shape
                .properties()
                .find_map(|(_, part)| part.get("const"))
                .map(json::plain)
        };
        let referred = || shape.text("$ref")?.rsplit('/').next().map(str::to_owned);
        let described = || match (shape.options.as_slice(), shape.property_names()) {
            ([], names) if names.is_empty() => {
                type_in_words(shape.type_name().unwrap_or_default()).to_owned()
            }
            ([], names) => format!(
                "{{{}}}",
                names.into_iter().take(3).collect::<Vec<_>>().join(", ")
            ),
            (options, _) => options
                .iter()
                .take(3)
                .map(|(_, label)| label.as_str())
                .collect::<Vec<_>>()
                .join(" | "),
        };
        shape
            .text("title")
            .map(str::to_owned)
            .or_else(tag)
            .or_else(referred)
            .unwrap_or_else(described)
    }

    /// What a new item or a newly chosen variant starts as. Only the tags that name a variant are filled in.
    pub fn blank(&self, like: Option<&Value>) -> Value {
        if let Some((first, _)) = self.options.first() {
            return first.clone();
        }
        match self.type_name().or(like.map(type_of)) {
            Some("object") => {
                let tags = self.properties().filter_map(|(key, part)| {
                    let only = part["enum"]
                        .as_array()
                        .filter(|only| only.len() == 1)
                        .and_then(|only| only.first());
                    Some((key.clone(), part.get("const").or(only)?.clone()))
                });
                Value::Object(tags.collect::<Map<_, _>>())
            }
            Some("array") => Value::Array(Vec::new()),
            Some("integer" | "number") => self.keyword("minimum").cloned().unwrap_or(0.into()),
            Some("boolean") => false.into(),
            _ => "".into(),
        }
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

pub fn is_of_type(value: &Value, name: &str) -> bool {
    type_of(value) == name
        || (name == "integer" && value.as_f64().is_some_and(|number| number.fract() == 0.0))
}

pub fn type_in_words(name: &str) -> &str {
    match name {
        "string" => "text",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
        "array" => "a list",
        "object" => "a group of fields",
        "" => "any value",
        other => other,
    }
}
