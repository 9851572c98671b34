//! The validator's errors, in plain words and beside the field that they concern. None quotes a value.

use jsonschema::{
    ValidationError,
    error::{TypeKind, ValidationErrorKind as Fault},
};
use serde_json::Value;

use super::{Schema, shape::type_in_words};
use crate::json::{self, Path, Step};

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub path: Path,
    pub message: String,
    /// False for a fault that was in the stored document already.
    pub blocks: bool,
}

impl Finding {
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self {
            path,
            message: message.into(),
            blocks: true,
        }
    }

    /// Whether this is the `old` fault of `original`, though perhaps at another place in a list.
    pub(super) fn is_inherited(&self, current: &Value, old: &Finding, original: &Value) -> bool {
        let alike = |(new, old): (&Step, &Step)| {
            new == old || matches!((new, old), (Step::Index(_), Step::Index(_)))
        };
        let same_place =
            self.path.0.len() == old.path.0.len() && self.path.0.iter().zip(&old.path.0).all(alike);
        self.message == old.message
            && same_place
            && match (self.path.get(current), old.path.get(original)) {
                (Some(Value::Object(_)), Some(Value::Object(_))) | (None, None) => {
                    self.path == old.path
                        || self.path.parent().and_then(|p| p.get(current))
                            == old.path.parent().and_then(|p| p.get(original))
                }
                (new, old) => new == old,
            }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.path.0.is_empty() {
            write!(f, "the document {}", self.message)
        } else {
            write!(f, "{}: {}", self.path, self.message)
        }
    }
}

pub fn of(schema: &Schema, document: &Value) -> Vec<Finding> {
    let mut found = Vec::new();
    for error in schema
        .validator
        .iter()
        .flat_map(|validator| validator.iter_errors(document))
    {
        explain(&error, document, &mut found);
    }
    found.dedup();
    found
}

fn explain(error: &ValidationError, document: &Value, found: &mut Vec<Finding>) {
    let path = Path::from_pointer(document, error.instance_path().as_str());
    let message = match error.kind() {
        Fault::Required { property } => {
            return found.push(Finding::new(
                path.key(&json::plain(property)),
                "is required",
            ));
        }
        Fault::AdditionalProperties { unexpected }
        | Fault::UnevaluatedProperties { unexpected } => {
            return found.extend(
                unexpected
                    .iter()
                    .map(|key| Finding::new(path.key(key), "is not a known field")),
            );
        }
        Fault::AnyOf { context } | Fault::OneOfNotValid { context } => {
            match nearest(error, context) {
                Some(branch) => {
                    return branch
                        .iter()
                        .for_each(|error| explain(error, document, found));
                }
                None => {
                    let mut wanted: Vec<String> = context
                        .iter()
                        .flatten()
                        .filter_map(|error| expected(error.kind()))
                        .collect();
                    wanted.dedup();
                    if wanted.is_empty() {
                        "fits none of its variants".to_owned()
                    } else {
                        format!("must be {}", wanted.join(" or "))
                    }
                }
            }
        }
        Fault::OneOfMultipleValid { .. } => "fits more than one of its variants".to_owned(),
        Fault::Minimum { limit } => format!("must be at least {limit}"),
        Fault::Maximum { limit } => format!("must be at most {limit}"),
        Fault::ExclusiveMinimum { limit } => format!("must be above {limit}"),
        Fault::ExclusiveMaximum { limit } => format!("must be below {limit}"),
        Fault::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        Fault::MinLength { limit: 1 }
        | Fault::MinItems { limit: 1 }
        | Fault::MinProperties { limit: 1 } => "must not be empty".to_owned(),
        Fault::MinLength { limit } => format!("needs at least {limit} characters"),
        Fault::MaxLength { limit } => format!("may have at most {limit} characters"),
        Fault::MinItems { limit } | Fault::MinProperties { limit } => {
            format!("needs at least {limit} entries")
        }
        Fault::MaxItems { limit } | Fault::MaxProperties { limit } => {
            format!("may have at most {limit} entries")
        }
        Fault::UniqueItems => "has the same entry twice".to_owned(),
        Fault::Pattern { pattern } if pattern.len() > 60 => {
            "does not have the form that the schema asks for".to_owned()
        }
        Fault::Pattern { pattern } => format!("must match {pattern}"),
        Fault::Format { format } => format!("is not a valid {format}"),
        Fault::Not { .. } | Fault::FalseSchema => "is not allowed here".to_owned(),
        other => expected(other).map_or_else(
            || error.masked_with("it").to_string(),
            |wanted| format!("must be {wanted}"),
        ),
    };
    found.push(Finding::new(path, message));
}

fn expected(fault: &Fault) -> Option<String> {
    let words = |name: String| type_in_words(&name).to_owned();
    Some(match fault {
        Fault::Type {
            kind: TypeKind::Single(name),
        } => words(name.to_string()),
        Fault::Type {
            kind: TypeKind::Multiple(names),
        } => names
            .iter()
            .map(|name| words(name.to_string()))
            .collect::<Vec<_>>()
            .join(" or "),
        Fault::Constant { expected_value } => json::plain(expected_value),
        Fault::Enum { options } => match options.as_array()?.as_slice() {
            [only] => json::plain(only),
            all => format!(
                "one of {}",
                all.iter().map(json::plain).collect::<Vec<_>>().join(", ")
            ),
        },
        _ => return None,
    })
}

/// The variant that the operator most likely meant: of the right type, with the right tag, and the fewest faults.
fn nearest<'e>(
    whole: &ValidationError,
    branches: &'e [Vec<ValidationError<'static>>],
) -> Option<&'e [ValidationError<'static>]> {
    let other_kind = |error: &ValidationError| {
        error.instance_path() == whole.instance_path() && expected(error.kind()).is_some()
    };
    let wrong_tag = |error: &&ValidationError| {
        matches!(error.kind(), Fault::Constant { .. } | Fault::Enum { .. })
    };
    // OpenAPI lets nearly anything be a reference, which is never what was meant by something that has none.
    let wants_reference = |error: &ValidationError| {
        error.instance_path() == whole.instance_path()
            && matches!(error.kind(), Fault::Required { property } if property == "$ref")
    };
    let possible = branches.iter().filter(|errors| {
        !errors.is_empty() && !errors.iter().any(other_kind) && !errors.iter().any(wants_reference)
    });
    possible
        .min_by_key(|errors| (errors.iter().filter(wrong_tag).count(), errors.len()))
        .map(Vec::as_slice)
}
