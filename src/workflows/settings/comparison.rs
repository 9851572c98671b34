//! Finds the fields in which the settings of several agents differ. Secrets are never compared.

use std::borrow::Cow;

use indexmap::IndexSet;
use serde_json::Value;

use super::timeline::field_paths;
use crate::{
    form::secrets,
    json::{self, Path, Step},
    model::settings::LoadedSettings,
    text,
};

/// One field that is not the same on all the agents.
#[derive(Debug)]
pub struct Difference {
    pub path: Path,
    /// One for each agent, in the order in which the agents were given. `None` is unset.
    pub values: Vec<Option<Value>>,
    /// Whether a secret has been left out of any of the values, which are then not whole.
    pub omits_secret: bool,
}

/// The agents that have the same value in a field.
pub struct ValueGroup<'a> {
    pub value: Option<&'a Value>,
    /// The agents' positions in [`Difference::values`].
    pub positions: Vec<usize>,
}

impl Difference {
    /// The agents by their value, the largest group first.
    pub fn groups(&self) -> Vec<ValueGroup<'_>> {
        let mut groups: Vec<ValueGroup> = Vec::new();

        for (position, value) in self.values.iter().enumerate() {
            let value = value.as_ref();

            match groups.iter_mut().find(|group| is_same(group.value, value)) {
                Some(group) => group.positions.push(position),
                None => groups.push(ValueGroup {
                    value,
                    positions: vec![position],
                }),
            }
        }

        groups.sort_by_key(|group| std::cmp::Reverse(group.positions.len()));
        groups
    }

    /// The positions of the agents that have the field, but not with its commonest value.
    pub fn outliers(&self) -> Vec<usize> {
        let groups = self.groups().into_iter();
        let set_groups = groups.filter(|group| group.value.is_some());

        set_groups
            .skip(1)
            .flat_map(|group| group.positions)
            .collect()
    }
}

/// The fields that differ. Those that some agents merely lack come last, because agents of
/// different sorts have many of them.
pub fn compare(settings: &[&LoadedSettings]) -> Vec<Difference> {
    let mut secret_paths = secrets_of_any(settings);
    let mut documents: Vec<Value> = settings
        .iter()
        .map(|loaded| without(&secret_paths, &loaded.values))
        .collect();

    for document in &mut documents {
        secret_paths.extend(mask_passwords_in_urls(document));
    }

    let paths: IndexSet<Path> = documents.iter().flat_map(field_paths).collect();
    let mut differences = Vec::new();

    for path in paths {
        let difference = Difference {
            values: documents
                .iter()
                .map(|document| path.get(document).cloned())
                .collect(),
            omits_secret: secret_paths.iter().any(|secret| secret.overlaps(&path)),
            path,
        };

        if difference.groups().len() > 1 {
            differences.push(difference);
        }
    }

    differences.sort_by_cached_key(|difference| difference.outliers().is_empty());
    differences
}

/// A field that one agent treats as a secret is left out for all of them.
fn secrets_of_any(settings: &[&LoadedSettings]) -> IndexSet<Path> {
    let mut paths = IndexSet::new();

    for loaded in settings {
        paths.extend(secrets::paths(&loaded.schema, &loaded.values));
    }

    paths
}

fn without(secret_paths: &IndexSet<Path>, document: &Value) -> Value {
    let mut copy = document.clone();

    for secret in secret_paths {
        // Removing an item would shift the others, so a list of secrets is removed whole.
        let is_field = |path: &Path| !matches!(path.last_step(), Some(Step::Index(_)));
        let mut candidates = std::iter::once(secret.clone()).chain(secret.ancestors());

        match candidates.find(is_field) {
            Some(field) if !field.is_root() => field.put(&mut copy, None),
            _ => return Value::Null,
        }
    }

    copy
}

/// Returns the paths of the texts in which a password was masked.
fn mask_passwords_in_urls(document: &mut Value) -> Vec<Path> {
    let original = document.clone();
    let mut paths = Vec::new();

    for (path, value) in json::leaves(&original) {
        if let Some(Cow::Owned(masked)) = value.as_str().map(text::without_passwords) {
            path.put(document, Some(masked.into()));
            paths.push(path);
        }
    }

    paths
}

/// `1` and `1.0` are the same value, but `"1"` is another.
fn is_same(one: Option<&Value>, other: Option<&Value>) -> bool {
    match (one, other) {
        (Some(one @ Value::Number(_)), Some(other @ Value::Number(_))) => {
            json::is_stored_as(one, other)
        }
        _ => one == other,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;
    use crate::{config::dialect::PatchStyle, form::Schema, model::settings::SaveReceipt};

    /// Compares documents in which secrets are known by their names.
    fn compare_documents<const N: usize>(documents: [Value; N]) -> Vec<Difference> {
        let settings = documents.map(|values| LoadedSettings {
            instance_id: "one".into(),
            profile_name: None,
            schema: Arc::new(Schema::inferred()),
            version: None,
            values,
            patch_style: PatchStyle::Merge,
            receipt: SaveReceipt::default(),
        });

        compare(&settings.each_ref())
    }

    #[test]
    fn fields_with_other_values_come_before_fields_that_an_agent_lacks() {
        let differences = compare_documents([
            json!({"extra": true, "same": 1, "imap": {"port": 993}}),
            json!({"same": 1.0, "imap": {"port": 143}}),
        ]);

        let names: Vec<String> = differences.iter().map(|row| row.path.to_string()).collect();
        assert_eq!(names, ["imap.port", "extra"]);
    }

    #[test]
    fn secrets_are_not_compared_even_inside_a_list() {
        let differences = compare_documents([
            json!({"token": "a", "boxes": [{"name": "x", "password": "a"}]}),
            json!({"token": "b", "boxes": [{"name": "x", "password": "b"}]}),
        ]);

        assert!(differences.is_empty(), "{differences:?}");
    }

    #[test]
    fn a_list_that_differs_is_shown_without_its_secrets() {
        let differences = compare_documents([
            json!({"boxes": [{"name": "x", "password": "a"}]}),
            json!({"boxes": []}),
        ]);

        assert_eq!(differences[0].values[0], Some(json!([{"name": "x"}])));
    }

    #[test]
    fn a_url_is_shown_without_its_password_and_so_is_not_whole() {
        let differences = compare_documents([
            json!({"mirrors": ["ftp://ann:hunter2@one/x"]}),
            json!({"mirrors": ["ftp://two/x"]}),
        ]);

        let masked = json!(["ftp://ann:********@one/x"]);
        assert_eq!(differences[0].values[0], Some(masked));
        assert!(differences[0].omits_secret);
    }
}
