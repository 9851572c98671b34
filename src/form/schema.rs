//! A compiled JSON Schema. Only local references are followed: nothing is ever fetched.

use std::{
    collections::HashMap,
    fmt,
    sync::{Mutex, OnceLock, PoisonError},
};

use jsonschema::{
    PatternOptions, ValidationError, ValidationOptions, Validator, error::ValidationErrorKind,
};
use serde_json::{Map, Value, json};

use super::{
    branch_validator::BranchValidator,
    formats,
    limits::{Cost, Excess, MAX_BACKTRACKS},
    references::References,
    schema_draft,
};
use crate::json::{self, Step};

/// A schema, its validators, and the rules for recognising secrets in its documents.
pub struct Schema {
    /// It is boxed so that it never moves, because subschemas are known by their addresses.
    root: Box<Value>,
    references: References,
    /// `None` if the schema is inferred, is not valid, or is past a limit.
    pub(super) validator: Option<Validator>,
    /// It is compiled when it is first needed. `None` inside means that compiling failed.
    branch_validator: OnceLock<Option<BranchValidator>>,
    /// A cache of the compiled `patternProperties` patterns, with `None` for an invalid one.
    key_patterns: Mutex<HashMap<String, Option<Validator>>>,
    pub(super) highest_cost: Cost,
    /// The limit that the schema is past. Its references and branches are then never followed.
    pub(super) excess: Option<Excess>,
    /// Whether any part of the schema marks a secret, or cannot be read and so may mark one.
    pub(super) marks_secrets: bool,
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
        remove_unknown_dialects(&mut root);

        let root = Box::new(root);
        let references = References::new(&root);
        let mut schema = Self {
            marks_secrets: has_secret_mark(&root) || !references.unresolved(&root).is_empty(),
            root,
            references,
            ..Self::inferred()
        };

        match Cost::highest(&schema.root, &schema.references) {
            Ok(cost) => {
                schema.highest_cost = cost;
                schema.compile();
            }
            Err(excess) => {
                schema.excess = Some(excess);
                schema.caveat = Some(format!(
                    "The agent's schema is too complex, so values are not checked here: {excess}"
                ));
            }
        }

        schema
    }

    fn compile(&mut self) {
        let mut compiled = build_validator(&self.root);

        if compiled.is_err()
            && let Some((_, url)) = self.references.unresolved(&self.root).first()
        {
            self.caveat = Some(format!("Fields described by {url} are not checked here"));
            compiled = build_validator(&self.checkable_part());
        }

        if let Err(error) = &compiled {
            self.caveat = Some(format!(
                "The agent's schema is not valid, so values are not checked here: {}",
                error.masked()
            ));
        }

        self.validator = compiled.ok();
    }

    /// A copy of the schema without the references that cannot be resolved.
    pub(super) fn checkable_part(&self) -> Value {
        let mut copy = self.root().clone();

        for (path, _) in self.references.unresolved(&self.root) {
            path.put(&mut copy, None);
        }

        copy
    }

    /// The schema for a document that has none. Each field's type is the type of its value.
    pub fn inferred() -> Self {
        Self {
            root: Box::new(Value::Object(Map::new())),
            validator: None,
            references: References::default(),
            branch_validator: OnceLock::new(),
            highest_cost: Cost::default(),
            excess: None,
            marks_secrets: false,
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

    /// The subschemas that the references in `subschema` may lead to.
    pub(super) fn targets(&self, subschema: &Value) -> Vec<&Value> {
        if self.excess.is_some() {
            return Vec::new();
        }

        self.references.targets(&self.root, subschema)
    }

    /// Whether a key matches a pattern of `patternProperties`, as the validator reads the pattern.
    /// `None` means that the pattern is invalid, or took too long.
    pub(super) fn key_matches(&self, pattern: &str, key: &str) -> Option<bool> {
        if self.excess.is_some() {
            return None;
        }

        let mut patterns = self
            .key_patterns
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let validator = patterns.entry(pattern.to_owned()).or_insert_with(|| {
            validation_options()
                .build(&json!({"pattern": pattern}))
                .ok()
        });

        match validator.as_ref()?.validate(&key.into()) {
            Ok(()) => Some(true),
            Err(error) if matches!(error.kind(), ValidationErrorKind::Pattern { .. }) => {
                Some(false)
            }
            Err(_) => None,
        }
    }

    /// Whether `value` is valid under a branch or a condition, which must be borrowed from this
    /// schema's root.
    pub(super) fn accepts(&self, subschema: &Value, value: &Value) -> bool {
        if let Value::Bool(accepts_everything) = subschema {
            return *accepts_everything;
        }
        if self.validator.is_none() || !self.highest_cost.allows_depth_of(value) {
            return false;
        }

        let validator = self.branch_validator.get_or_init(|| {
            let checkable = self.checkable_part();
            BranchValidator::compile(
                &self.root,
                &checkable,
                &self.references,
                validation_options(),
            )
        });

        validator
            .as_ref()
            .is_some_and(|validator| validator.accepts(subschema, value))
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

fn validation_options() -> ValidationOptions<'static> {
    let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS);

    formats::loosen(jsonschema::options())
        .with_pattern_options(patterns)
        .should_validate_formats(true)
        .offline()
}

fn build_validator(root: &Value) -> Result<Validator, ValidationError<'static>> {
    match schema_draft::older_draft(root) {
        Some(draft) => validation_options().with_draft(draft).build(root),
        None => validation_options().build(root),
    }
}

fn has_secret_mark(value: &Value) -> bool {
    value["writeOnly"] == true
        || value["format"] == "password"
        || json::children(value).any(has_secret_mark)
}

/// Removes each `$schema` that would have to be fetched, so that the default draft applies.
fn remove_unknown_dialects(root: &mut Value) {
    let mut paths_to_remove = Vec::new();

    for (path, value) in json::leaves(root) {
        if let (Some(Step::Key(keyword)), Value::String(url)) = (path.last_step(), value)
            && keyword == "$schema"
            && !url.contains("json-schema.org/draft")
        {
            paths_to_remove.push(path);
        }
    }

    for path in paths_to_remove {
        path.put(root, None);
    }
}
