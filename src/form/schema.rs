//! A JSON Schema, compiled, with its local references followed. Nothing is ever fetched for it.

use std::{
    collections::HashMap,
    fmt, ptr,
    sync::{Mutex, OnceLock, PoisonError},
};

use jsonschema::{ValidationOptions, Validator, ValidatorMap};
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Map, Value};

use crate::json;

pub struct Schema {
    // Boxed, because `branches` knows the subschemas by their addresses.
    root: Box<Value>,
    pub(super) validator: Option<Validator>,
    branches: OnceLock<Option<(ValidatorMap, HashMap<usize, String>)>>,
    patterns: Mutex<HashMap<String, Option<Regex>>>,
    pub(super) may_hold_secrets: bool,
    /// A field that is named like a secret is one, though nothing marks it.
    pub(super) trusts_names: bool,
    /// What cannot be checked here and is left to the agent.
    pub caveat: Option<String>,
}

fn options() -> ValidationOptions<'static> {
    jsonschema::options()
        .should_validate_formats(true)
        .offline()
}

impl Schema {
    /// For a document that has no schema: each field's type is that of its value.
    pub fn inferred() -> Self {
        let root = Box::new(Value::Object(Map::new()));
        Self {
            root,
            validator: None,
            branches: OnceLock::new(),
            patterns: Mutex::default(),
            may_hold_secrets: true,
            trusts_names: false,
            caveat: None,
        }
    }

    /// For data in which a row of stars is text, or masked personal data, and not a secret.
    pub fn without_secrets(self) -> Self {
        Self {
            may_hold_secrets: false,
            ..self
        }
    }

    /// For input that is typed here, whose schema is often written with less care than the settings'.
    pub fn trusting_names(self) -> Self {
        Self {
            trusts_names: true,
            ..self
        }
    }

    pub fn new(mut root: Value) -> Self {
        let mut caveat = None;
        let built = options().build(&root).or_else(|_| {
            caveat = drop_remote_references(&mut root)
                .map(|first| format!("Fields described by {first} are not checked here"));
            options().build(&root)
        });
        if let Err(fault) = &built {
            caveat = Some(format!(
                "The agent's schema is not valid, so values are not checked here: {}",
                fault.masked()
            ));
        }
        Self {
            root: Box::new(root),
            validator: built.ok(),
            branches: OnceLock::new(),
            patterns: Mutex::default(),
            may_hold_secrets: true,
            trusts_names: false,
            caveat,
        }
    }

    pub fn root(&self) -> &Value {
        &self.root
    }

    pub fn is_inferred(&self) -> bool {
        self.root.as_object().is_some_and(Map::is_empty)
    }

    pub(super) fn follow(&self, reference: &str) -> Option<&Value> {
        let (base, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = if base.is_empty() {
            &*self.root
        } else {
            named(&self.root, base)?
        };
        match &*percent_decode_str(fragment).decode_utf8_lossy() {
            pointer if pointer.is_empty() || pointer.starts_with('/') => resource.pointer(pointer),
            anchor => named(resource, &format!("#{anchor}")),
        }
    }

    pub(super) fn key_matches(&self, pattern: &str, key: &str) -> bool {
        let mut patterns = self.patterns.lock().unwrap_or_else(PoisonError::into_inner);
        patterns
            .entry(pattern.to_owned())
            .or_insert_with(|| Regex::new(pattern).ok())
            .as_ref()
            .is_some_and(|regex| regex.is_match(key))
    }

    /// Whether `value` passes one subschema of this schema.
    pub(super) fn accepts(&self, branch: &Value, value: &Value) -> bool {
        let address = |schema: &Value| ptr::from_ref(schema).addr();
        let compiled = self.branches.get_or_init(|| {
            let validators = options().build_map(&self.root).ok()?;
            let keys = validators
                .keys()
                .filter_map(|key| Some((address(self.follow(key)?), key.to_owned())))
                .collect();
            Some((validators, keys))
        });
        let validator = compiled
            .as_ref()
            .and_then(|(validators, keys)| validators.get(keys.get(&address(branch))?));
        validator.map_or(*branch == true, |validator| validator.is_valid(value))
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.root == other.root
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Schema")
    }
}

/// The subschema with this `$id`, or with this anchor if `name` starts with `#`.
fn named<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    let is = |keyword: &str, wanted: &str| {
        schema[keyword]
            .as_str()
            .is_some_and(|id| id.trim_end_matches('#') == wanted)
    };
    let anchored = name
        .strip_prefix('#')
        .is_some_and(|anchor| is("$anchor", anchor) || is("$dynamicAnchor", anchor));
    match schema {
        _ if anchored || is("$id", name) || is("id", name) => Some(schema),
        Value::Object(map) => map.values().find_map(|child| named(child, name)),
        Value::Array(items) => items.iter().find_map(|child| named(child, name)),
        _ => None,
    }
}

/// Lets the rest of a schema be used when part of it lives elsewhere. Returns the first address dropped.
fn drop_remote_references(root: &mut Value) -> Option<String> {
    let remote: Vec<(json::Path, String)> = (json::leaves(root).into_iter())
        .filter_map(|(path, value)| {
            let (keyword, address) = (path.0.last()?.to_string(), value.as_str()?);
            let base = address.split('#').next()?;
            let is_remote = match keyword.as_str() {
                "$ref" => !base.is_empty() && named(root, base).is_none(),
                "$schema" => !address.contains("json-schema.org/draft"),
                _ => false,
            };
            is_remote.then(|| (path, address.to_owned()))
        })
        .collect();
    remote.iter().for_each(|(path, _)| path.put(root, None));
    remote
        .into_iter()
        .find(|(path, _)| !path.to_string().ends_with("$schema"))
        .map(|(_, address)| address)
}
