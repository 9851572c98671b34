//! Picks a few fields out of a JSON object, in one pass that also checks the whole text.
//!
//! Every event passes through here. It uses jiter, which skips values faster than serde_json does.

use jiter::Jiter;

use super::raw;
use crate::{config::dialect::Pointers, json};

const BUCKETS: usize = 256;

/// Extracts `N` fields from a JSON object.
pub struct FieldExtractor<const N: usize> {
    /// The keys under which a field may be, indexed by their [`bucket`]. An object's key is thus
    /// compared with few of them, however many there are.
    keys_by_bucket: [Vec<WantedKey>; BUCKETS],
}

/// The fields that were found in one object, in the order given to [`FieldExtractor::new`].
pub struct Fields<'a, const N: usize> {
    /// Each value as JSON text. A null counts as missing.
    pub values: [Option<&'a str>; N],
    /// For each value, the index of the field's pointer at which it was found.
    pub pointer_indices: [usize; N],
}

/// A key of the outermost object, with the paths that begin at any spelling of that key.
struct WantedKey {
    name: String,
    paths: Vec<FieldPath>,
}

/// One path at which a field may be found.
struct FieldPath {
    /// Which of the `N` fields the path leads to.
    field_index: usize,
    /// Which of that field's pointers the path is. A lower index is preferred.
    pointer_index: usize,
    /// The key in the outermost object.
    top_key: String,
    /// The rest of the path, inside the value of `top_key`.
    inner_path: Vec<String>,
}

/// The paths that begin at a key which an object has.
struct KeyMatch<'a> {
    paths: &'a [FieldPath],
    /// The object's key, if one of the paths spells it in exactly that way.
    exact_key: Option<&'a str>,
}

impl<const N: usize> FieldExtractor<N> {
    /// Each field is given as the JSON pointers at which it may be, the preferred one first.
    pub fn new(fields: [&Pointers; N]) -> Self {
        let mut extractor = Self {
            keys_by_bucket: std::array::from_fn(|_| Vec::new()),
        };

        for (field_index, pointers) in fields.into_iter().enumerate() {
            for (pointer_index, pointer) in pointers.iter().enumerate() {
                let mut names = json::pointer_names(pointer).into_iter();
                let Some(top_key) = names.next() else {
                    continue;
                };

                extractor.add_path(FieldPath {
                    field_index,
                    pointer_index,
                    top_key,
                    inner_path: names.collect(),
                });
            }
        }

        extractor
    }

    fn add_path(&mut self, path: FieldPath) {
        let keys = &mut self.keys_by_bucket[bucket(&path.top_key)];
        let known_key = keys
            .iter_mut()
            .find(|key| json::same_name(&key.name, &path.top_key));

        match known_key {
            Some(key) => key.paths.push(path),
            None => keys.push(WantedKey {
                name: path.top_key.clone(),
                paths: vec![path],
            }),
        }
    }

    /// Returns `None` unless the whole text is one valid JSON object, at most 200 levels deep.
    pub fn extract<'a>(&self, text: &'a str) -> Option<Fields<'a, N>> {
        let mut fields = Fields {
            values: [None; N],
            pointer_indices: [usize::MAX; N],
        };
        let mut parser = Jiter::new(text.as_bytes());

        let mut next_key = parser.next_object().ok()?;
        while let Some(key) = next_key {
            let key_match = self.match_key(key);

            let kind_of_value = parser.peek().ok()?;
            let value_start = parser.current_index();
            parser.known_skip(kind_of_value).ok()?;

            if let Some(key_match) = key_match {
                let value = text.get(value_start..parser.current_index())?;
                fields.keep_preferred(&key_match, value);
            }

            next_key = parser.next_key().ok()?;
        }

        parser.finish().ok()?;
        Some(fields)
    }

    fn match_key(&self, key: &str) -> Option<KeyMatch<'_>> {
        for WantedKey { name, paths } in &self.keys_by_bucket[bucket(key)] {
            let exact_path = paths.iter().find(|path| path.top_key == key);

            if exact_path.is_some() || json::same_name(name, key) {
                let exact_key = exact_path.map(|path| path.top_key.as_str());
                return Some(KeyMatch { paths, exact_key });
            }
        }

        None
    }
}

impl<'a, const N: usize> Fields<'a, N> {
    /// Takes each field that is in this key's value, unless it was found at a better path.
    fn keep_preferred(&mut self, key_match: &KeyMatch, top_value: &'a str) {
        for path in key_match.paths {
            let best_index = self.pointer_indices[path.field_index];

            // The exact spelling wins. Of two equal keys the last does, as in a full parse.
            let is_preferred = path.pointer_index < best_index
                || (path.pointer_index == best_index && key_match.exact_key == Some(&path.top_key));

            if is_preferred
                && let Some(value) = path.value_in(top_value)
                && value != "null"
            {
                self.values[path.field_index] = Some(value);
                self.pointer_indices[path.field_index] = path.pointer_index;
            }
        }
    }
}

impl FieldPath {
    fn value_in<'a>(&self, top_value: &'a str) -> Option<&'a str> {
        if self.inner_path.is_empty() {
            return Some(top_value);
        }

        let top_value = serde_json::from_str(top_value).ok()?;
        let inner_value = raw::value_at(top_value, &self.inner_path)?;

        Some(inner_value.get())
    }
}

/// A number below [`BUCKETS`] that every spelling of a name shares. It comes from the name's first
/// and last ASCII letter or digit, which need no pass over the name.
fn bucket(name: &str) -> usize {
    let code = |byte: Option<u8>| usize::from(byte.unwrap_or_default().to_ascii_lowercase());
    let first = name.bytes().find(u8::is_ascii_alphanumeric);
    let last = name.bytes().rfind(u8::is_ascii_alphanumeric);

    (code(first) * 31 + code(last)) % BUCKETS
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case_id_of(text: &str) -> Option<Option<&str>> {
        let extractor = FieldExtractor::new([&Pointers::to_keys(["case_id", "case"])]);

        extractor.extract(text).map(|fields| fields.values[0])
    }

    #[test]
    fn a_value_is_given_as_it_was_written_without_the_spaces_around_it() {
        let text = "{ \"other\" : [1, {}], \"case_id\" :\n 1.50 }";

        assert_eq!(case_id_of(text), Some(Some("1.50")));
    }

    #[test]
    fn a_key_with_escapes_is_recognised() {
        assert_eq!(case_id_of(r#"{"case\u005fid": 7}"#), Some(Some("7")));
    }

    #[test]
    fn a_null_gives_way_to_the_next_pointer() {
        let text = r#"{"case_id": null, "case": 7}"#;

        assert_eq!(case_id_of(text), Some(Some("7")));
    }

    #[test]
    fn an_object_is_read_up_to_the_limit_of_nesting_and_no_further() {
        let nested = |depth| format!(r#"{{"a": {}1{}}}"#, "[".repeat(depth), "]".repeat(depth));

        assert_eq!(case_id_of(&nested(199)), Some(None));
        assert_eq!(case_id_of(&nested(202)), None);
    }
}
