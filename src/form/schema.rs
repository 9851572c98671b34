//! A compiled JSON Schema. Only local references are followed: nothing is ever fetched.

use std::{
    collections::HashMap,
    fmt, ptr,
    sync::{Mutex, OnceLock, PoisonError},
};

use jsonschema::{ValidationOptions, Validator, ValidatorMap};
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::{Map, Value};

use super::{formats, schema_draft};
use crate::json::{self, Step};

/// A schema, its validators, and the rules for recognising secrets in its documents.
pub struct Schema {
    /// It is boxed so that it never moves, because subschemas are known by their addresses.
    root: Box<Value>,
    /// `None` if the schema is inferred, or is not valid.
    pub(super) validator: Option<Validator>,
    /// These are compiled when they are first needed. `None` inside means that compiling failed.
    subschema_validators: OnceLock<Option<SubschemaValidators>>,
    /// A cache of the compiled `patternProperties` patterns, with `None` for an invalid one.
    key_patterns: Mutex<HashMap<String, Option<Regex>>>,
    pub(super) may_hold_secrets: bool,
    /// Whether a field that is named like a secret is one, even if the schema does not mark it.
    trusts_names: bool,
    /// A message that says what cannot be checked here, and so is left to the agent.
    pub caveat: Option<String>,
}

impl Schema {
    /// Compiles a schema. If that fails, the schema can still lay out a form, and `caveat` says
    /// what will not be checked.
    pub fn new(mut root: Value) -> Self {
        let mut caveat = None;
        let mut compiled = validation_options(&root).build(&root);

        if compiled.is_err() {
            if let Some(url) = remove_remote_references(&mut root) {
                caveat = Some(format!("Fields described by {url} are not checked here"));
            }
            compiled = validation_options(&root).build(&root);
        }

        if let Err(error) = &compiled {
            caveat = Some(format!(
                "The agent's schema is not valid, so values are not checked here: {}",
                error.masked()
            ));
        }

        Self {
            root: Box::new(root),
            validator: compiled.ok(),
            caveat,
            ..Self::inferred()
        }
    }

    /// The schema for a document that has none. Each field's type is the type of its value.
    pub fn inferred() -> Self {
        Self {
            root: Box::new(Value::Object(Map::new())),
            validator: None,
            subschema_validators: OnceLock::new(),
            key_patterns: Mutex::default(),
            may_hold_secrets: true,
            trusts_names: false,
            caveat: None,
        }
    }

    /// Treats no field as a secret. This is for data in which a run of asterisks is ordinary text
    /// or masked personal data.
    pub fn without_secrets(self) -> Self {
        Self {
            may_hold_secrets: false,
            ..self
        }
    }

    /// Also treats as a secret any field that is named like one. This is for input that the
    /// operator types, whose schema is often written with less care than that of the settings.
    pub fn with_secrets_by_name(self) -> Self {
        Self {
            trusts_names: true,
            ..self
        }
    }

    pub fn root(&self) -> &Value {
        &self.root
    }

    pub fn is_inferred(&self) -> bool {
        self.root.as_object().is_some_and(Map::is_empty)
    }

    /// Whether a field's name is enough to make it a secret.
    pub(super) fn detects_secrets_by_name(&self) -> bool {
        self.trusts_names || self.is_inferred()
    }

    /// The subschema that a `$ref` points to.
    pub(super) fn resolve_reference(&self, reference: &str) -> Option<&Value> {
        let (id, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let resource = if id.is_empty() {
            self.root()
        } else {
            find_subschema(&self.root, id)?
        };

        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let is_pointer = fragment.is_empty() || fragment.starts_with('/');

        if is_pointer {
            resource.pointer(&fragment)
        } else {
            find_subschema(resource, &format!("#{fragment}"))
        }
    }

    /// Whether a key matches a pattern of `patternProperties`. An invalid pattern matches nothing.
    pub(super) fn key_matches(&self, pattern: &str, key: &str) -> bool {
        let mut patterns = self
            .key_patterns
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let regex = patterns
            .entry(pattern.to_owned())
            .or_insert_with(|| Regex::new(pattern).ok());

        regex.as_ref().is_some_and(|regex| regex.is_match(key))
    }

    /// Whether `value` is valid under `subschema`, which must be borrowed from this schema's root.
    pub(super) fn accepts(&self, subschema: &Value, value: &Value) -> bool {
        let validators = self
            .subschema_validators
            .get_or_init(|| SubschemaValidators::compile(self));

        if let Some(validators) = validators
            && let Some(validator) = validators.get(subschema)
        {
            return validator.is_valid(value);
        }

        // The schema `true` accepts every value, and needs no validator.
        *subschema == true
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

/// A validator for each subschema of one schema.
struct SubschemaValidators {
    by_reference: ValidatorMap,
    /// The reference to each subschema, by the subschema's address in memory.
    references: HashMap<usize, String>,
}

impl SubschemaValidators {
    fn compile(schema: &Schema) -> Option<Self> {
        let by_reference = validation_options(&schema.root)
            .build_map(&schema.root)
            .ok()?;

        let mut references = HashMap::new();
        for reference in by_reference.keys() {
            if let Some(subschema) = schema.resolve_reference(reference) {
                references.insert(address_of(subschema), reference.to_owned());
            }
        }

        Some(Self {
            by_reference,
            references,
        })
    }

    fn get(&self, subschema: &Value) -> Option<&Validator> {
        let reference = self.references.get(&address_of(subschema))?;
        self.by_reference.get(reference)
    }
}

fn address_of(subschema: &Value) -> usize {
    ptr::from_ref(subschema).addr()
}

fn validation_options(root: &Value) -> ValidationOptions<'static> {
    let options = formats::loosen(jsonschema::options())
        .should_validate_formats(true)
        .offline();

    match schema_draft::older_draft(root) {
        Some(draft) => options.with_draft(draft),
        None => options,
    }
}

/// Finds the subschema that has this `$id` or, if `name` starts with `#`, this anchor.
fn find_subschema<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    if has_name(schema, name) {
        return Some(schema);
    }

    json::children(schema).find_map(|child| find_subschema(child, name))
}

fn has_name(subschema: &Value, name: &str) -> bool {
    let keyword_is = |keyword: &str, wanted: &str| {
        let text = subschema[keyword].as_str();
        text.is_some_and(|text| text.trim_end_matches('#') == wanted)
    };

    let is_anchor = name.strip_prefix('#').is_some_and(|anchor| {
        keyword_is("$anchor", anchor) || keyword_is("$dynamicAnchor", anchor)
    });

    is_anchor || keyword_is("$id", name) || keyword_is("id", name)
}

/// Removes whatever would have to be fetched, so that the rest of the schema can be used. Returns
/// the URL of the first `$ref` that was removed.
fn remove_remote_references(root: &mut Value) -> Option<String> {
    let mut paths_to_remove = Vec::new();
    let mut removed_urls = Vec::new();

    for (path, value) in json::leaves(root) {
        let (Some(Step::Key(keyword)), Value::String(url)) = (path.last_step(), value) else {
            continue;
        };

        if keyword == "$ref" && is_remote_reference(root, url) {
            removed_urls.push(url.clone());
            paths_to_remove.push(path);
        } else if keyword == "$schema" && !url.contains("json-schema.org/draft") {
            paths_to_remove.push(path);
        }
    }

    for path in paths_to_remove {
        path.put(root, None);
    }

    removed_urls.into_iter().next()
}

fn is_remote_reference(root: &Value, reference: &str) -> bool {
    let (id, _fragment) = reference.split_once('#').unwrap_or((reference, ""));

    !id.is_empty() && find_subschema(root, id).is_none()
}
