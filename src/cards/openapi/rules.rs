//! What a card may do to an OpenAPI document. Each refusal is worded for the model, which can then mend its card.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{METHODS, Operation, SCHEMAS, entries, identity, operations, referenced, validity};
use crate::{
    cards::ops::{self, APPEND, Op, Verb},
    json::{self, Change, Path, Step},
};

const MOST_OPERATIONS: usize = 5;

/// What the operator is working on. With no operation in it, anything may change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Focus {
    pub operations: Vec<Operation>,
    /// The component schemas that the operator has named.
    pub schemas: Vec<String>,
}

impl Focus {
    /// Naming another `METHOD /path` moves the focus.
    pub fn hear(&mut self, text: &str, document: &Value) {
        let named = Operation::named_in(text);
        if !named.is_empty() && named != self.operations {
            *self = Self {
                operations: named,
                schemas: Vec::new(),
            };
        }
        let words: HashSet<_> = text
            .split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c))
            .map(|word| word.trim_end_matches('.'))
            .collect();
        let schemas = entries(&document["components"]["schemas"])
            .map(|(name, _)| name)
            .filter(|name| words.contains(name.as_str()));
        let new: Vec<_> = schemas
            .filter(|name| !self.operations.is_empty() && !self.schemas.contains(name))
            .cloned()
            .collect();
        self.schemas.extend(new);
    }

    pub fn summary(&self) -> String {
        self.operations
            .iter()
            .map(ToString::to_string)
            .chain(self.schemas.iter().cloned())
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// A schema that is new harms nothing else, so the operation in focus may bring its own.
    fn allows(&self, place: &Path, before: &Value, after: &Value) -> bool {
        let names: Vec<_> = place.0.iter().take(3).map(Step::to_string).collect();
        let is_brought = |name: &str| {
            let mut users = self
                .operations
                .iter()
                .filter_map(|operation| operation.within(after));
            before["components"]["schemas"].get(name).is_none()
                && users.any(|user| {
                    referenced(after, user).contains_key(format!("{SCHEMAS}{name}").as_str())
                })
        };
        match names.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["paths", path, method] => self.operations.iter().any(|own| {
                own.path == path
                    && (own.method == method
                        || before["paths"].get(path).is_none() && !METHODS.contains(&method))
            }),
            ["components", "schemas", name] => {
                self.schemas.iter().any(|own| own == name) || is_brought(name)
            }
            _ => false,
        }
    }
}

/// The operations that the model has read, as they were then.
pub type Read = HashMap<Operation, Value>;

/// The document with the card applied, if it stays valid. This much holds whenever the card is applied.
pub fn apply(document: &Value, ops: &[Op]) -> Result<Value, String> {
    if ops.len() > MOST_OPERATIONS {
        return Err(format!(
            "a card has at most {MOST_OPERATIONS} operations; propose the rest once this one is judged"
        ));
    }
    let patched = ops::apply_with(document, ops, one)?;
    match validity::new_faults(document, &patched) {
        faults if faults.is_empty() => Ok(patched),
        faults => Err(format!(
            "the document would be invalid: {}",
            faults[..faults.len().min(5)].join("; ")
        )),
    }
}

/// The rules about what the model may propose.
pub fn admit(before: &Value, after: &Value, focus: &Focus, read: &Read) -> Result<(), String> {
    let places: Vec<_> = changes(before, after)
        .into_iter()
        .map(|change| change.path)
        .collect();
    let touched = touched(before, after);
    if touched.len() > MOST_OPERATIONS {
        return Err(format!(
            "a card changes at most {MOST_OPERATIONS} operations of the API, and this one changes {}",
            touched.len()
        ));
    }
    if let Some(place) = places
        .iter()
        .find(|place| !focus.operations.is_empty() && !focus.allows(place, before, after))
    {
        return Err(format!(
            "{place}: only {} is in focus; the operator moves the focus by naming another METHOD /path, or a schema",
            focus.summary()
        ));
    }
    let unread = touched.iter().find(|name| {
        name.within(before)
            .is_some_and(|operation| read.get(name) != Some(operation))
    });
    unread.map_or(Ok(()), |name| {
        Err(format!(
            "{name}: read it as it is now, with spec.getOperation, before you edit it"
        ))
    })
}

/// A change to what a path's operations share is a change to each of them.
pub fn touched(before: &Value, after: &Value) -> Vec<Operation> {
    let shared = |document: &Value, name: &Operation| {
        Vec::from_iter(
            entries(&document["paths"][&name.path])
                .filter(|(key, _)| !METHODS.contains(&key.as_str()))
                .map(|(key, value)| (key.clone(), value.clone())),
        )
    };
    let all: indexmap::IndexSet<_> = operations(before)
        .chain(operations(after))
        .map(|(name, _)| name)
        .collect();
    all.into_iter()
        .filter(|name| {
            name.within(before) != name.within(after) || shared(before, name) != shared(after, name)
        })
        .collect()
}

/// No coarser than an operation or a component, and an item that is appended is shown alone.
pub fn changes(before: &Value, after: &Value) -> Vec<Change> {
    let (mut waiting, mut found) = (json::fine_changes(before, after), Vec::new());
    waiting.reverse();
    while let Some(Change { path, old, new }) = waiting.pop() {
        let is_coarse = path.0.len() < 3
            && path
                .0
                .first()
                .is_some_and(|first| ["paths", "components"].contains(&first.to_string().as_str()));
        let finer: Vec<_> = match (&old, &new) {
            (None, Some(Value::Object(map))) if is_coarse => map
                .iter()
                .map(|(key, value)| Change {
                    path: path.key(key),
                    old: None,
                    new: Some(value.clone()),
                })
                .collect(),
            (Some(Value::Object(map)), None) if is_coarse => map
                .iter()
                .map(|(key, value)| Change {
                    path: path.key(key),
                    old: Some(value.clone()),
                    new: None,
                })
                .collect(),
            (Some(Value::Array(old)), Some(Value::Array(new))) if new.starts_with(old) => {
                (old.len()..new.len())
                    .map(|index| Change {
                        path: path.index(index),
                        old: None,
                        new: Some(new[index].clone()),
                    })
                    .collect()
            }
            _ => Vec::new(),
        };
        found.extend(finer.is_empty().then_some(Change { path, old, new }));
        waiting.extend(finer.into_iter().rev());
    }
    found
}

fn one(document: &mut Value, op: &Op) -> Result<(), String> {
    let path = op.resolve(document);
    let (appends, is_in_paths) = (
        op.path
            .last()
            .is_some_and(|last| last.to_string() == APPEND),
        path.0.first() == Some(&Step::Key("paths".into())),
    );
    let is_parameters = |path: &Path| {
        is_in_paths && path.0.len() <= 4 && path.0.last() == Some(&Step::Key("parameters".into()))
    };
    let Some(value) = op.value.as_ref().filter(|_| op.op != Verb::Remove) else {
        return op.apply(document);
    };
    let list = path.parent().unwrap_or_default();
    let (place, merged) = match (path.get(document), list.get(document)) {
        (_, Some(held @ Value::Array(_))) if appends && is_parameters(&list) => (
            list,
            merge(document, held, &vec![value.clone()].into(), true),
        ),
        (_, Some(Value::Array(items))) if appends && items.contains(value) => {
            return Err("the list has this already".to_owned());
        }
        (Some(held), _)
            if !matches!(path.0.last(), Some(Step::Index(_)))
                && (op.op == Verb::Add || (is_in_paths && path.0.len() <= 3)) =>
        {
            (
                path.clone(),
                merge(document, held, value, is_parameters(&path)),
            )
        }
        (Some(held), _) if op.op == Verb::Replace && held == value => (path, value.clone()),
        _ => return op.apply(document),
    };
    if place.get(document) == Some(&merged) {
        return Err("the document has this already".to_owned());
    }
    place.put(document, Some(merged));
    Ok(())
}

/// Whatever `new` does not name is kept. A reference and what it stands for do not mix, so there the new one wins.
fn merge(document: &Value, old: &Value, new: &Value, are_parameters: bool) -> Value {
    match (old, new) {
        (Value::Object(held), Value::Object(given))
            if held.contains_key("$ref") == given.contains_key("$ref") =>
        {
            let mut merged = held.clone();
            for (key, value) in given {
                merged.insert(
                    key.clone(),
                    held.get(key).map_or_else(
                        || value.clone(),
                        |old| merge(document, old, value, key == "parameters"),
                    ),
                );
            }
            merged.into()
        }
        (Value::Array(held), Value::Array(given)) if are_parameters => {
            let mut merged = held.clone();
            for parameter in given {
                let own = identity(document, parameter);
                match merged
                    .iter_mut()
                    .find(|other| own.is_some() && identity(document, other) == own)
                {
                    Some(same) => *same = merge(document, same, parameter, false),
                    None => merged.push(parameter.clone()),
                }
            }
            merged.into()
        }
        (Value::Array(held), Value::Array(given)) => held
            .iter()
            .chain(given.iter().filter(|item| !held.contains(item)))
            .cloned()
            .collect(),
        _ => new.clone(),
    }
}
