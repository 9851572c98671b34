//! Finds the subschemas of a schema, and where each reference among them leads.
//!
//! References are resolved by the validator's own registry, so that the two always agree.

use std::{
    collections::{HashMap, HashSet},
    error::Error,
    ptr,
};

use indexmap::IndexMap;
use jsonschema::{Registry, Retrieve, Uri, uri};
use serde_json::Value;

use super::schema_draft::older_draft;
use crate::json::{self, Path};

/// The address that the validator gives to a schema that has no `$id`.
pub const BASE_URI: &str = "json-schema:///";

/// Stands for a subschema that cannot be read, such as a remote one. It is known by its address.
pub static UNKNOWN: Value = Value::Null;

pub const REFERENCE_KEYWORDS: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

/// The keywords whose value is a subschema or a list of subschemas.
const SUBSCHEMA_KEYWORDS: [&str; 15] = [
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "prefixItems",
    "items",
    "additionalItems",
    "unevaluatedItems",
    "contains",
];

/// The keywords whose value is a map of subschemas.
const MAP_KEYWORDS: [&str; 6] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];

/// The subschemas of one schema, and the references between them. A subschema is known by its
/// address in memory, so the schema must not move or change.
#[derive(Default)]
pub struct References {
    /// The path of each subschema that is an object.
    paths: IndexMap<usize, Path>,
    /// The target of each reference that was resolved, by the address of the reference's text.
    targets: HashMap<usize, usize>,
    /// The subschemas that declare each dynamic anchor. `$recursiveAnchor` has the empty name.
    dynamic_anchors: HashMap<String, Vec<usize>>,
}

impl References {
    pub fn new(root: &Value) -> Self {
        let mut references = Self::default();

        // If the registry rejects the schema, so does the validator, and no reference is known.
        let resolved = references.resolve_all(root);
        let subschemas = resolved.unwrap_or_else(|| nested_addresses(root));
        references.record_paths(root, Path::default(), &subschemas);

        references
    }

    /// Records the target of each reference. Returns the addresses of the subschemas that it met.
    fn resolve_all(&mut self, root: &Value) -> Option<HashSet<usize>> {
        let registry = registry_of(root)?;
        let resolver = registry.resolver(uri::from_str(BASE_URI).ok()?);

        let mut visited = HashSet::new();
        let mut to_visit = vec![resolver.lookup("#").ok()?.into_inner()];

        while let Some((subschema, resolver, draft)) = to_visit.pop() {
            if !subschema.is_object() || !visited.insert(address_of(subschema)) {
                continue;
            }

            for keyword in REFERENCE_KEYWORDS {
                let reference = &subschema[keyword];
                if let Some(text) = reference.as_str()
                    && let Ok(target) = resolver.lookup(text)
                    && !target.contents().is_null()
                {
                    let target_address = address_of(target.contents());
                    self.targets.insert(address_of(reference), target_address);
                    to_visit.push(target.into_inner());
                }
            }

            for child in subschemas_in(subschema) {
                let draft = draft.detect(child);
                let inner = resolver.in_subresource(draft.create_resource_ref(child));
                to_visit.push((child, inner.unwrap_or_else(|_| resolver.clone()), draft));
            }
        }

        Some(visited)
    }

    fn record_paths(&mut self, value: &Value, path: Path, subschemas: &HashSet<usize>) {
        for (key, child) in json::entries(value) {
            self.record_paths(child, path.key(key), subschemas);
        }
        for (index, item) in json::items(value).enumerate() {
            self.record_paths(item, path.index(index), subschemas);
        }

        let address = address_of(value);
        if !subschemas.contains(&address) {
            return;
        }
        self.paths.insert(address, path);

        let is_recursive_anchor = value["$recursiveAnchor"] == true;
        let anchor = value["$dynamicAnchor"].as_str();
        if let Some(name) = anchor.or(is_recursive_anchor.then_some("")) {
            let declarers = self.dynamic_anchors.entry(name.to_owned()).or_default();
            declarers.push(address);
        }
    }

    /// Every subschema that is an object, with its path.
    pub fn subschemas<'a>(&self, root: &'a Value) -> impl Iterator<Item = (&Path, &'a Value)> {
        self.paths
            .values()
            .filter_map(move |path| Some((path, path.get(root)?)))
    }

    /// The subschemas that the references in `subschema` may lead to. A dynamic reference may lead
    /// to any anchor of its name, and a reference that cannot be resolved leads to `UNKNOWN`.
    pub fn targets<'a>(&self, root: &'a Value, subschema: &Value) -> Vec<&'a Value> {
        let mut found = Vec::new();

        for keyword in REFERENCE_KEYWORDS {
            let reference = &subschema[keyword];
            let Some(text) = reference.as_str() else {
                continue;
            };
            let Some(target) = self.targets.get(&address_of(reference)) else {
                found.push(&UNKNOWN);
                continue;
            };

            let mut addresses = vec![target];
            if keyword != "$ref"
                && let Some((_, name)) = text.rsplit_once('#')
                && let Some(declarers) = self.dynamic_anchors.get(name)
                && declarers.contains(target)
            {
                addresses = declarers.iter().collect();
            }

            // A boolean or a meta-schema has no path. Neither describes a field or a secret.
            let paths = addresses.into_iter().filter_map(|at| self.paths.get(at));
            found.extend(paths.filter_map(|path| path.get(root)));
        }

        found
    }

    /// The path and the text of each reference that cannot be resolved.
    pub fn unresolved<'a>(&self, root: &'a Value) -> Vec<(Path, &'a str)> {
        let mut found = Vec::new();

        for (path, subschema) in self.subschemas(root) {
            for keyword in REFERENCE_KEYWORDS {
                let reference = &subschema[keyword];
                if let Some(text) = reference.as_str()
                    && !self.targets.contains_key(&address_of(reference))
                {
                    found.push((path.key(keyword), text));
                }
            }
        }

        found
    }
}

/// Answers every request for a remote schema with null, so that nothing is fetched and the local
/// references can still be resolved.
struct NullRetriever;

impl Retrieve for NullRetriever {
    fn retrieve(&self, _: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(Value::Null)
    }
}

/// A registry that holds `root` at `BASE_URI`.
pub fn registry_of(root: &Value) -> Option<Registry<'_>> {
    let draft = older_draft(root).unwrap_or_default().detect(root);
    let builder = Registry::new().retriever(NullRetriever).draft(draft);
    let builder = builder.add(BASE_URI, draft.create_resource_ref(root));

    builder.ok()?.prepare().ok()
}

pub fn address_of(value: &Value) -> usize {
    ptr::from_ref(value).addr()
}

pub fn is_unknown(subschema: &Value) -> bool {
    ptr::eq(subschema, &raw const UNKNOWN)
}

/// The addresses of `root` and of the subschemas that are written inside it, at any depth.
fn nested_addresses(root: &Value) -> HashSet<usize> {
    let mut addresses = HashSet::new();
    let mut to_visit = vec![root];

    while let Some(subschema) = to_visit.pop() {
        addresses.insert(address_of(subschema));
        to_visit.extend(subschemas_in(subschema));
    }

    addresses
}

/// The subschemas that are written directly inside `subschema`, under a keyword of any draft.
fn subschemas_in(subschema: &Value) -> Vec<&Value> {
    let mut found = Vec::new();

    for (keyword, value) in json::entries(subschema) {
        let holds_subschemas = SUBSCHEMA_KEYWORDS.contains(&keyword.as_str());

        if MAP_KEYWORDS.contains(&keyword.as_str()) || (holds_subschemas && value.is_array()) {
            found.extend(json::children(value));
        } else if holds_subschemas {
            found.push(value);
        }
    }

    found
}
