//! Searches samples for the fields that the console needs.
//!
//! A sample is a real reply, or one record of a reply. Each field has an entry in the connection's
//! dialect, which lists the JSON pointers at which the client looks for it.

use indexmap::IndexSet;
use serde_json::Value;

use super::expected::{Expected, ValueType};
use crate::{
    config::Dialect,
    json::{self, Path},
};

/// How many levels of nested objects are searched.
const SEARCH_DEPTH: usize = 3;
const MAX_NESTED_SAMPLES: usize = 200;
/// A key that is longer than this, or has more digits, is probably data and not a name.
const MAX_NAME_LENGTH: usize = 40;
const MAX_DIGITS_IN_NAME: usize = 3;
/// An event's data has these keys only if the event is about a case or a job.
const SUBJECT_KEYS: [&str; 3] = ["case_id", "attention_case_id", "job_id"];

/// Where a field was found in the samples.
pub enum Location {
    /// The dialect is right. Holds the pointer that matched in each sample that has the field.
    Configured(Vec<String>),
    /// The dialect is wrong, but this pointer has the right type and a usual name for the field.
    Likely(String),
    /// The field is required, and was not recognised. Holds every pointer of the right type.
    Candidates(Vec<String>),
    /// The field is optional, and was not recognised.
    Absent,
}

impl Location {
    /// The pointer at which to read the field, if there is one clear choice.
    pub fn pointer(&self) -> Option<&str> {
        match self {
            Self::Configured(pointers) => pointers.first().map(String::as_str),
            Self::Likely(pointer) => Some(pointer),
            Self::Candidates(pointers) if pointers.len() == 1 => Some(&pointers[0]),
            Self::Candidates(_) | Self::Absent => None,
        }
    }
}

/// Looks for a field where the dialect says it is, and then elsewhere. The wider search skips the
/// pointers in `used`, which belong to other fields, and everything under them.
pub fn locate(
    dialect: &Dialect,
    samples: &[Value],
    expected: &Expected,
    used: &[String],
) -> Location {
    let configured = configured_matches(dialect, samples, expected);
    if !configured.is_empty() {
        return Location::Configured(configured);
    }

    let candidates: Vec<String> = pointers_of_type(samples, expected.value_type)
        .into_iter()
        .filter(|pointer| !used.iter().any(|other| is_at_or_under(pointer, other)))
        .collect();

    match expected.likeliest_of(&candidates) {
        Some(pointer) => Location::Likely(pointer.to_owned()),
        None if expected.is_required => Location::Candidates(candidates),
        None => Location::Absent,
    }
}

fn is_at_or_under(pointer: &str, ancestor: &str) -> bool {
    pointer == ancestor || pointer.starts_with(&format!("{ancestor}/"))
}

/// For each sample, the dialect's pointer that gives the client a value of the right type, if any.
pub fn configured_matches(
    dialect: &Dialect,
    samples: &[Value],
    expected: &Expected,
) -> Vec<String> {
    let Some(pointers) = dialect.pointers(expected.entry) else {
        return Vec::new();
    };

    let match_in = |sample: &Value| {
        let path = pointers.locate(sample)?;
        let is_right = expected.value_type.is_readable(path.get(sample)?);

        is_right.then(|| path.pointer())
    };
    samples.iter().filter_map(match_in).collect()
}

/// Every pointer to a value of this type in the samples, with the shallowest first.
pub fn pointers_of_type(samples: &[Value], value_type: ValueType) -> IndexSet<String> {
    let mut pointers = IndexSet::new();
    let mut parents: Vec<(Path, &Value)> = samples
        .iter()
        .map(|sample| (Path::default(), sample))
        .collect();

    for _ in 0..SEARCH_DEPTH {
        let mut children = Vec::new();

        for (parent_path, parent) in &parents {
            for (key, child) in json::entries(parent) {
                if !looks_like_name(key) || is_map_key(samples, parent_path, key) {
                    continue;
                }

                let path = parent_path.key(key);
                if value_type.fits(child) {
                    pointers.insert(path.pointer());
                }
                children.push((path, child));
            }
        }
        parents = children;
    }
    pointers
}

/// Whether a key looks like a name. A key that is data, such as an address or an id, must not be
/// printed.
pub fn looks_like_name(key: &str) -> bool {
    let has_name_characters = key
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-$".contains(c));
    let has_mixed_case = key != key.to_lowercase() && key != key.to_uppercase();
    let mixes_naming_styles = has_mixed_case && key.contains('_');
    let digit_count = key.chars().filter(char::is_ascii_digit).count();

    has_name_characters
        && !mixes_naming_styles
        && (1..=MAX_NAME_LENGTH).contains(&key.len())
        && digit_count <= MAX_DIGITS_IN_NAME
}

/// Whether the object at `parent_path` seems to be a map, in which `key` is data. The keys of a map
/// differ from one sample to the next, or are capitalised differently from the map's own name.
fn is_map_key(samples: &[Value], parent_path: &Path, key: &str) -> bool {
    let Some(parent_name) = parent_path.last_step() else {
        return false;
    };
    if SUBJECT_KEYS.iter().any(|name| json::same_name(name, key)) {
        return false;
    }

    let is_capitalised = |name: &str| name.starts_with(|c: char| c.is_ascii_uppercase());
    if is_capitalised(&parent_name.to_string()) != is_capitalised(key) {
        return true;
    }

    let mut parents = samples.iter().filter_map(|sample| parent_path.get(sample));
    parents.any(|parent| parent.get(key).is_none())
}

/// The objects in the list at `pointer`, gathered from all the samples. The pointer may also lead
/// to an object that holds one list for each kind of record.
pub fn nested_records(samples: &[Value], pointer: Option<&str>) -> Vec<Value> {
    let Some(pointer) = pointer else {
        return Vec::new();
    };

    let mut lists = Vec::new();
    for sample in samples {
        match json::lookup(sample, pointer) {
            Some(Value::Object(lists_by_kind)) => lists.extend(lists_by_kind.values()),
            Some(list) => lists.push(list),
            None => {}
        }
    }

    lists
        .into_iter()
        .flat_map(json::items)
        .filter(|record| record.is_object())
        .take(MAX_NESTED_SAMPLES)
        .cloned()
        .collect()
}
