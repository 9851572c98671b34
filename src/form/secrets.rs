//! Finds the secrets in a document, and makes copies of the document in which they are masked.

use serde_json::Value;

use super::{Schema, shape::Shape};
use crate::{
    json::{self, Change, Path, Step},
    text,
};

/// What is shown in place of a secret.
pub const MASK: &str = "********";

/// The fewest asterisks or bullets that an agent may send in place of a secret.
const MIN_MASK_LENGTH: usize = 3;
/// A shorter mask may well be a field's real value, so it is not enough to make the field a secret.
const MIN_CERTAIN_MASK_LENGTH: usize = 6;

/// A name that ends in one of these suggests a secret. With no schema, names are the only clue.
const SECRET_NAME_ENDINGS: [&str; 6] = [
    "password",
    "passwd",
    "secret",
    "token",
    "apikey",
    "privatekey",
];
/// Further words that are enough to hide a value from a model.
const CREDENTIAL_WORDS: [&str; 3] = ["authorization", "credential", "cookie"];

/// Whether a value looks like what an agent sends in place of a secret.
pub fn is_mask(value: &Value) -> bool {
    is_mask_of_at_least(MIN_MASK_LENGTH, value)
}

fn is_mask_of_at_least(min_length: usize, value: &Value) -> bool {
    let Value::String(text) = value else {
        return false;
    };

    text.chars().all(|c| matches!(c, '*' | '•')) && text.chars().count() >= min_length
}

/// Whether a field is a secret, going by its schema, its value and its name.
pub(super) fn is_secret(
    schema: &Schema,
    shape: &Shape,
    path: &Path,
    value: Option<&Value>,
) -> bool {
    if !schema.may_hold_secrets {
        return false;
    }

    let is_certain_mask =
        value.is_some_and(|value| is_mask_of_at_least(MIN_CERTAIN_MASK_LENGTH, value));
    if shape.is_secret() || is_certain_mask {
        return true;
    }

    // Where the schema cannot be read, any single value may be a secret.
    let is_container = value.is_some_and(|value| value.is_object() || value.is_array());
    if shape.is_unknown && !is_container {
        return true;
    }

    // A short mask counts only if the name agrees.
    let name_decides = schema.detects_secrets_by_name() || value.is_some_and(is_mask);
    let could_be_text = value.is_none_or(Value::is_string);

    name_decides
        && could_be_text
        && path
            .last_step()
            .is_some_and(|name| is_secret_name(&name.to_string()))
}

pub fn is_secret_name(name: &str) -> bool {
    let name = normalize_name(name);

    SECRET_NAME_ENDINGS
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// Makes `api_key`, `API-Key` and `apiKey` the same.
fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

/// The paths of the secrets in `document`. A field counts if any variant or condition of the schema
/// makes it a secret.
pub fn paths(schema: &Schema, document: &Value) -> Vec<Path> {
    paths_within(schema, &[schema.root()], Path::default(), document)
}

/// The secrets at or inside `value`, which is at `path` and is described by `subschemas`.
fn paths_within(schema: &Schema, subschemas: &[&Value], path: Path, value: &Value) -> Vec<Path> {
    if value.is_null() {
        return Vec::new();
    }

    let shape = Shape::of_every_branch(schema, subschemas);
    if is_secret(schema, &shape, &path, Some(value)) {
        return vec![path];
    }

    let paths_in_child = |step: Step, child: &Value| {
        let child_subschemas = shape.child_subschemas(&step);
        paths_within(schema, &child_subschemas, path.child(step), child)
    };

    let mut found = Vec::new();
    for (key, child) in json::entries(value) {
        found.extend(paths_in_child(Step::Key(key.clone()), child));
    }
    for (index, item) in json::items(value).enumerate() {
        found.extend(paths_in_child(Step::Index(index), item));
    }

    found
}

/// A copy of `document` with its secrets masked.
pub fn masked(schema: &Schema, document: &Value) -> Value {
    masked_at(&paths(schema, document), document)
}

pub(super) fn masked_at(secret_paths: &[Path], document: &Value) -> Value {
    let mut copy = document.clone();

    for path in secret_paths {
        // An empty secret stays empty, so that the operator can see that it is not set.
        if path.get(document).is_some_and(|value| value != "") {
            path.put(&mut copy, Some(MASK.into()));
        }
    }

    copy
}

/// The paths of all values that might be a credential, by their name or because they hold a URL
/// with a password. This is for data that is sent to a model, where it is better to hide too much.
pub fn possible_credentials(document: &Value) -> Vec<Path> {
    json::leaves(document)
        .into_iter()
        .filter(|(path, value)| might_be_credential(path, value))
        .map(|(path, _)| path)
        .collect()
}

fn might_be_credential(path: &Path, value: &Value) -> bool {
    let full_name = normalize_name(&path.to_string());
    let mut words = SECRET_NAME_ENDINGS.iter().chain(&CREDENTIAL_WORDS);

    match value {
        Value::String(text) => {
            words.any(|word| full_name.contains(word)) || has_url_with_password(text)
        }
        // A number's name must end in the word, so that `max_tokens` is not hidden.
        Value::Number(_) => words.any(|word| full_name.ends_with(word)),
        _ => false,
    }
}

fn has_url_with_password(text: &str) -> bool {
    text::without_passwords(text) != text
}

/// A copy of `document` in which everything that might be a credential is masked.
pub fn masked_for_a_model(document: &Value) -> Value {
    masked_at(&possible_credentials(document), document)
}

/// The differences between two documents, with secrets masked. A changed secret is still listed.
pub fn masked_changes(schema: &Schema, old: &Value, new: &Value) -> Vec<Change> {
    let masked_old = masked(schema, old);
    let masked_new = masked(schema, new);
    let mut changes = json::changes_by_item(old, new);

    for change in &mut changes {
        if change.old.is_some() {
            change.old = Some(masked_value(&change.path, &masked_old));
        }
        if change.new.is_some() {
            change.new = Some(masked_value(&change.path, &masked_new));
        }

        let looks_unchanged = change.new == change.old;
        if looks_unchanged && change.new.as_ref().is_some_and(is_mask) {
            change.new = Some(format!("{MASK} (new)").into());
        }
    }

    changes
}

fn masked_value(path: &Path, masked_document: &Value) -> Value {
    match path.get(masked_document) {
        Some(value) => value.clone(),
        // The path leads inside a secret that has been masked as a whole.
        None => MASK.into(),
    }
}
