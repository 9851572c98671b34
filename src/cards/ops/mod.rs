//! The operations of a patch card: add, replace or remove one value in a JSON document.
//!
//! Values that the operations do not name stay as they are. Errors are worded for the model.

#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::{self, Path, Step};

/// The path segment that stands for the position after the last item of an array.
pub const APPEND: &str = "-";
const MAX_OPS: usize = 50;
const MAX_PATH_SEGMENTS: usize = 32;

/// One operation of a patch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
// The empty description keeps the doc comment out of the tool schemas.
#[schemars(description = "")]
pub struct Op {
    pub op: OpKind,
    #[schemars(description = "An array of segments, not a JSON Pointer. \
                              Missing parents are created. \"-\" appends to an array.")]
    pub path: Vec<Step>,
    /// Any JSON value. Required for add and replace.
    #[serde(
        default,
        deserialize_with = "json::deserialize_keeping_null",
        skip_serializing_if = "Option::is_none"
    )]
    pub value: Option<Value>,
}

/// What an operation does at its path. In an array, `Add` inserts and `Replace` overwrites.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
// The empty description keeps the doc comment out of the tool schemas.
#[schemars(description = "")]
pub enum OpKind {
    Add,
    Replace,
    Remove,
}

/// Returns a copy of `document` with all of `ops` applied, or an error if any of them fails.
/// The error names the path of that operation, and quotes no value from the document.
pub fn apply(document: &Value, ops: &[Op]) -> Result<Value, String> {
    apply_with(document, ops, |document, op| op.apply(document))
}

/// Like [`apply`], for a kind of document that has special rules for applying an operation.
pub fn apply_with(
    document: &Value,
    ops: &[Op],
    mut apply_op: impl FnMut(&mut Value, &Op) -> Result<(), String>,
) -> Result<Value, String> {
    check_limits(ops)?;

    let mut patched = document.clone();
    for op in ops {
        apply_op(&mut patched, op)
            .map_err(|reason| format!("{}: {reason}", op.path_as_written()))?;
    }
    Ok(patched)
}

fn check_limits(ops: &[Op]) -> Result<(), String> {
    if ops.is_empty() || ops.len() > MAX_OPS {
        return Err(format!("a card has from 1 to {MAX_OPS} operations"));
    }

    for op in ops {
        if op.path.is_empty() || op.path.len() > MAX_PATH_SEGMENTS {
            return Err(format!("a path has from 1 to {MAX_PATH_SEGMENTS} segments"));
        }
    }
    Ok(())
}

impl Op {
    /// The path as the model wrote it, so that the model can recognize it in an error.
    pub fn path_as_written(&self) -> String {
        serde_json::to_string(&self.path).unwrap_or_default()
    }

    /// The path in `document` that this operation means. A segment is an index where the document
    /// has an array, and a key anywhere else.
    pub fn resolve(&self, document: &Value) -> Path {
        let mut path = Path::default();
        for segment in &self.path {
            let step = resolve_segment(segment, path.get(document));
            path = path.child(step);
        }
        path
    }

    /// Applies this operation. After an error, `document` may be partly changed.
    pub fn apply(&self, document: &mut Value) -> Result<(), String> {
        let path = self.resolve(document);

        match self.op {
            OpKind::Add | OpKind::Replace => self.set_value(document, &path),
            OpKind::Remove => remove_value(document, &path),
        }
    }

    fn set_value(&self, document: &mut Value, path: &Path) -> Result<(), String> {
        let Some(value) = &self.value else {
            return Err("add and replace need a value".to_owned());
        };

        let mut current = document;
        for depth in 0..path.steps().len() {
            current = self.enter_child(current, path, depth)?;
        }

        *current = value.clone();
        Ok(())
    }

    /// Follows the step of `path` at `depth` from `parent`, and creates the child if necessary.
    fn enter_child<'a>(
        &self,
        parent: &'a mut Value,
        path: &Path,
        depth: usize,
    ) -> Result<&'a mut Value, String> {
        let step = &path.steps()[depth];
        let parent_path = Path(path.steps()[..depth].to_vec());
        let is_last_step = depth + 1 == path.steps().len();
        let appends = self.path[depth].to_string() == APPEND;

        if parent.is_null() {
            *parent = match step {
                Step::Index(_) => Value::Array(Vec::new()),
                Step::Key(_) => Value::Object(Map::new()),
            };
        }

        match (parent, step) {
            (Value::Object(_), _) if appends => Err(format!(
                "\"-\" appends to an array, and {parent_path} is an object"
            )),
            (Value::Object(map), Step::Key(key)) => Ok(map.entry(key).or_insert(Value::Null)),
            (Value::Array(items), &Step::Index(index)) => {
                let adds_item = self.op == OpKind::Add && (is_last_step || items.is_empty());
                if (appends || adds_item) && index <= items.len() {
                    items.insert(index, Value::Null);
                }

                items
                    .get_mut(index)
                    .ok_or_else(|| format!("{parent_path} has no item {index}; \"-\" appends one"))
            }
            (Value::Array(_), Step::Key(_)) => Err(format!(
                "{parent_path} is an array, so it takes an index or \"-\""
            )),
            _ => Err(format!(
                "{parent_path} is a single value, with nothing inside it"
            )),
        }
    }
}

/// Decides whether `segment` is an index or a key, given the value that it leads into.
fn resolve_segment(segment: &Step, parent: Option<&Value>) -> Step {
    let name = segment.to_string();

    match parent {
        Some(Value::Array(items)) if name == APPEND => Step::Index(items.len()),
        Some(Value::Array(_)) => match name.parse() {
            Ok(index) => Step::Index(index),
            Err(_) => Step::Key(name),
        },
        // The parent does not exist yet, and these two segments ask for it to be an array.
        None | Some(Value::Null) if name == APPEND || *segment == Step::Index(0) => Step::Index(0),
        _ => Step::Key(name),
    }
}

fn remove_value(document: &mut Value, path: &Path) -> Result<(), String> {
    if path.get(document).is_none() {
        return Err("there is nothing here to remove".to_owned());
    }

    path.put(document, None);
    Ok(())
}
