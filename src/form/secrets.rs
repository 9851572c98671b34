//! Which values of a document are secret, and copies of it in which they are masked.

use serde_json::Value;

use super::{Schema, shape::Shape};
use crate::json::{self, Change, Path, Step};

pub const MASK: &str = "********";

/// With no schema to say which fields are secret, their names are the only sign.
const TELLING_ENDINGS: [&str; 6] = [
    "password",
    "passwd",
    "secret",
    "token",
    "apikey",
    "privatekey",
];

/// What an agent sends in place of a secret.
pub fn is_mask(value: &Value) -> bool {
    value.as_str().is_some_and(|text| {
        text.chars().count() >= 3 && text.chars().all(|c| matches!(c, '*' | '•'))
    })
}

pub(super) fn is_secret(
    schema: &Schema,
    shape: &Shape,
    path: &Path,
    value: Option<&Value>,
) -> bool {
    let named_so = || {
        value.is_none_or(Value::is_string)
            && path
                .0
                .last()
                .is_some_and(|name| is_telling(&name.to_string()))
    };
    // Three stars may well be what a field really holds, unless its name says otherwise.
    let is_masked = value.is_some_and(|value| {
        is_mask(value) && (json::plain(value).chars().count() >= 6 || named_so())
    });
    schema.may_hold_secrets
        && (shape.is_secret()
            || is_masked
            || ((schema.is_inferred() || schema.trusts_names) && named_so()))
}

/// Where `document` holds a secret. A field counts if any variant or condition of the schema says so.
pub fn paths(schema: &Schema, document: &Value) -> Vec<Path> {
    let mut found = Vec::new();
    let mut waiting = vec![(Path::default(), vec![schema.root()], document)];
    while let Some((path, sources, value)) = waiting.pop() {
        let shape = Shape::of_every_branch(schema, &sources);
        let child = |step: Step, value| (path.child(step.clone()), shape.child(&step), value);
        match value {
            Value::Null => {}
            _ if is_secret(schema, &shape, &path, Some(value)) => found.push(path),
            Value::Object(map) => waiting.extend(
                map.iter()
                    .rev()
                    .map(|(key, v)| child(Step::Key(key.clone()), v)),
            ),
            Value::Array(items) => waiting.extend(
                items
                    .iter()
                    .enumerate()
                    .rev()
                    .map(|(n, v)| child(Step::Index(n), v)),
            ),
            _ => {}
        }
    }
    found
}

pub fn masked(schema: &Schema, document: &Value) -> Value {
    masked_at(&paths(schema, document), document)
}

pub(super) fn masked_at(secrets: &[Path], document: &Value) -> Value {
    let mut copy = document.clone();
    // An empty secret stays empty: that it is not set is worth seeing.
    for path in secrets
        .iter()
        .filter(|path| path.get(document).is_some_and(|value| value != ""))
    {
        path.put(&mut copy, Some(MASK.into()));
    }
    copy
}

/// Whatever might be a credential, by its name or as an address with a password. It is for data that leaves for a
/// model, where hiding too much is the lesser fault.
pub fn suspects(document: &Value) -> Vec<Path> {
    let is_suspect = |(path, value): &(Path, &Value)| {
        let names = path.to_string().to_lowercase().replace(['_', '-'], "");
        let mut words = TELLING_ENDINGS
            .iter()
            .chain(&["authorization", "credential", "cookie"]);
        match value {
            Value::String(text) => {
                words.any(|word| names.contains(word))
                    || crate::text::without_passwords(text) != *text
            }
            // A count of tokens is no token.
            Value::Number(_) => words.any(|word| names.ends_with(word)),
            _ => false,
        }
    };
    json::leaves(document)
        .into_iter()
        .filter(is_suspect)
        .map(|(path, _)| path)
        .collect()
}

pub fn masked_for_a_model(document: &Value) -> Value {
    masked_at(&suspects(document), document)
}

pub(super) fn is_telling(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    TELLING_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The differences with secrets masked. A secret that changed is still listed.
pub fn shown_changes(schema: &Schema, old: &Value, new: &Value) -> Vec<Change> {
    let (masked_old, masked_new) = (masked(schema, old), masked(schema, new));
    // Inside a secret that is masked whole there is no path to follow.
    let shown = |path: &Path, real: Option<Value>, masked| {
        real.map(|_| path.get(masked).cloned().unwrap_or(MASK.into()))
    };
    let hide = |Change { path, old, new }| {
        let (old, new) = (
            shown(&path, old, &masked_old),
            shown(&path, new, &masked_new),
        );
        Change {
            new: if new == old && new.as_ref().is_some_and(is_mask) {
                Some(format!("{MASK} (new)").into())
            } else {
                new
            },
            old,
            path,
        }
    };
    json::fine_changes(old, new).into_iter().map(hide).collect()
}
