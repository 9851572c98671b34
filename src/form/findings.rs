//! Validates a document, and words each error plainly for the field that it concerns.
//!
//! No message quotes a value of the document, because the value may be a secret.

use std::fmt;

use jsonschema::{
    JsonType, ValidationError,
    error::{TypeKind, ValidationErrorKind as Kind},
};
use serde_json::Value;

use super::{Schema, json_types::type_in_words, limits};
use crate::json::{self, Path};

/// A pattern that is longer than this is not quoted in a message.
const MAX_QUOTED_PATTERN_BYTES: usize = 60;

/// The keywords that say nothing about which values are valid.
const NOT_RULES: [&str; 10] = [
    "$schema",
    "$id",
    "id",
    "$comment",
    "$defs",
    "definitions",
    "title",
    "description",
    "default",
    "examples",
];

/// The errors that a value has under one branch of a `oneOf` or an `anyOf`.
type BranchErrors = Vec<ValidationError<'static>>;

/// A problem with one field.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub path: Path,
    /// The rest of a sentence about the field, such as "is required".
    pub message: String,
    /// Whether the problem blocks saving. One that the stored document already had does not.
    pub blocks_saving: bool,
}

impl Finding {
    /// A finding that blocks saving.
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self {
            path,
            message: message.into(),
            blocks_saving: true,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_root() {
            write!(f, "the document {}", self.message)
        } else {
            write!(f, "{}: {}", self.path, self.message)
        }
    }
}

/// Validates `document`. A schema that is inferred, or is not valid itself, finds no problems.
pub fn validate(schema: &Schema, document: &Value) -> Vec<Finding> {
    if let Some(problem) = limits::obstacle_to_checking(schema, document) {
        return vec![Finding::new(Path::default(), problem)];
    }
    let Some(validator) = &schema.validator else {
        return Vec::new();
    };

    if validator.is_valid(document) {
        return Vec::new();
    }
    if !limits::can_list_errors(schema, document) {
        let message = "does not fit the schema, which is too complex to say where";
        return vec![Finding::new(Path::default(), message)];
    }

    let mut findings: Vec<Finding> = validator
        .iter_errors(document)
        .flat_map(|error| explain(&error, document))
        .collect();

    findings.dedup();
    findings
}

impl Schema {
    /// Whether every document would pass, because the schema cannot be used or sets no rule.
    pub fn checks_nothing(&self) -> bool {
        let checkable = self.checkable_part();
        let has_rule = checkable == false
            || json::entries(&checkable).any(|(keyword, _)| !NOT_RULES.contains(&keyword.as_str()));

        self.validator.is_none() || !has_rule
    }
}

/// Turns one of the validator's errors into a finding for each field that it concerns.
fn explain(error: &ValidationError, document: &Value) -> Vec<Finding> {
    let path = Path::from_pointer(document, error.instance_path().as_str());

    match error.kind() {
        Kind::Required { property } => {
            let missing_field = path.key(&json::plain_text(property));
            vec![Finding::new(missing_field, "is required")]
        }
        Kind::AdditionalProperties { unexpected } => {
            about_each_key(&path, unexpected, "is not a known field")
        }
        // The validator gives this one error whether the key or its value is at fault.
        Kind::UnevaluatedProperties { unexpected } => about_each_key(
            &path,
            unexpected,
            "is not a known field, or has a value that is not allowed",
        ),
        Kind::AnyOf { context: branches } | Kind::OneOfNotValid { context: branches } => {
            match most_likely_branch(error, branches) {
                Some(errors) => errors
                    .iter()
                    .flat_map(|error| explain(error, document))
                    .collect(),
                None => vec![Finding::new(path, no_variant_message(branches))],
            }
        }
        _ => vec![Finding::new(path, message_for(error))],
    }
}

fn about_each_key(object: &Path, keys: &[String], message: &str) -> Vec<Finding> {
    keys.iter()
        .map(|key| Finding::new(object.key(key), message))
        .collect()
}

fn message_for(error: &ValidationError) -> String {
    match error.kind() {
        Kind::OneOfMultipleValid { .. } => "fits more than one of its variants".to_owned(),
        Kind::Minimum { limit } => format!("must be at least {limit}"),
        Kind::Maximum { limit } => format!("must be at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("must be above {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("must be below {limit}"),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        Kind::MinLength { limit: 1 }
        | Kind::MinItems { limit: 1 }
        | Kind::MinProperties { limit: 1 } => "must not be empty".to_owned(),
        Kind::MinLength { limit } => format!("needs at least {limit} characters"),
        Kind::MaxLength { limit } => format!("may have at most {limit} characters"),
        Kind::MinItems { limit } | Kind::MinProperties { limit } => {
            format!("needs at least {limit} entries")
        }
        Kind::MaxItems { limit } | Kind::MaxProperties { limit } => {
            format!("may have at most {limit} entries")
        }
        Kind::UniqueItems => "has the same entry twice".to_owned(),
        Kind::Pattern { pattern } if pattern.len() > MAX_QUOTED_PATTERN_BYTES => {
            "does not have the form that the schema asks for".to_owned()
        }
        Kind::Pattern { pattern } => format!("must match {pattern}"),
        Kind::BacktrackLimitExceeded { .. } => {
            "cannot be checked, because the schema's pattern takes too long".to_owned()
        }
        Kind::Format { format } => format!("is not a valid {format}"),
        Kind::Not { .. } | Kind::FalseSchema => "is not allowed here".to_owned(),
        other => match expected_in_words(other) {
            Some(expected) => format!("must be {expected}"),
            // This is the validator's own message, with "it" in place of the value.
            None => error.masked_with("it").to_string(),
        },
    }
}

/// The message for a value that resembles none of its field's variants.
fn no_variant_message(branches: &[BranchErrors]) -> String {
    let mut expected: Vec<String> = branches
        .iter()
        .flatten()
        .filter_map(|error| expected_in_words(error.kind()))
        .collect();
    expected.dedup();

    if expected.is_empty() {
        "fits none of its variants".to_owned()
    } else {
        format!("must be {}", expected.join(" or "))
    }
}

/// What the value should have been, for an error about its type or about a fixed set of values.
fn expected_in_words(kind: &Kind) -> Option<String> {
    match kind {
        Kind::Type { kind: types } => Some(types_in_words(types)),
        Kind::Constant { expected_value } => Some(json::plain_text(expected_value)),
        Kind::Enum { options } => {
            let options: Vec<String> = options.as_array()?.iter().map(json::plain_text).collect();

            match options.as_slice() {
                [only] => Some(only.clone()),
                _ => Some(format!("one of {}", options.join(", "))),
            }
        }
        _ => None,
    }
}

fn types_in_words(types: &TypeKind) -> String {
    let in_words = |json_type: JsonType| type_in_words(&json_type.to_string()).to_owned();

    match types {
        TypeKind::Single(json_type) => in_words(*json_type),
        TypeKind::Multiple(json_types) => {
            let words: Vec<String> = json_types.iter().map(in_words).collect();
            words.join(" or ")
        }
    }
}

/// The errors of the branch that the operator most likely meant. Among the branches of the right
/// type, that is the one with the fewest wrong constants, and then with the fewest errors.
fn most_likely_branch<'e>(
    field_error: &ValidationError,
    branches: &'e [BranchErrors],
) -> Option<&'e BranchErrors> {
    let is_possible = |errors: &&BranchErrors| {
        !errors.is_empty()
            && !errors
                .iter()
                .any(|error| rules_out_branch(error, field_error))
    };

    branches
        .iter()
        .filter(is_possible)
        .min_by_key(|errors| (count_wrong_constants(errors), errors.len()))
}

/// Whether a branch's error shows that the branch is for a different kind of value altogether.
fn rules_out_branch(error: &ValidationError, field_error: &ValidationError) -> bool {
    let is_about_whole_field = error.instance_path() == field_error.instance_path();
    if !is_about_whole_field {
        return false;
    }

    match error.kind() {
        // OpenAPI lets nearly anything be a reference. A value with no `$ref` was not meant as one.
        Kind::Required { property } => property == "$ref",
        other => expected_in_words(other).is_some(),
    }
}

fn count_wrong_constants(errors: &BranchErrors) -> usize {
    errors
        .iter()
        .filter(|error| matches!(error.kind(), Kind::Constant { .. } | Kind::Enum { .. }))
        .count()
}
