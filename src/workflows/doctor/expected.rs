//! Describes a field that the doctor expects in a reply, and recognises it under another name.

use serde_json::Value;

use crate::time;

/// A moment in 2001, in Unix seconds. A smaller number is more likely a count or an id than a time.
const EARLIEST_PLAUSIBLE_TIME: i64 = 1_000_000_000;

/// The dialect entries that decide what a write changes, or whether an event is safe to show.
const CRITICAL_ENTRIES: &[&str] = &[
    "case_id",
    "case_version",
    "settings_version",
    "record_id",
    "record_version",
    "task_revision",
    "event_masked",
];

/// Names of objects whose fields describe the record that holds them, and not some other thing.
const WRAPPER_NAMES: &[&str] = &["", "meta", "metadata", "header", "result", "privacy", "pii"];

/// The type of value that a field must have.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueType {
    Id,
    Text,
    Number,
    Time,
    True,
    List,
    Object,
    ListOrObject,
}

impl ValueType {
    pub fn fits(self, value: &Value) -> bool {
        match self {
            Self::Id => value.is_string() || value.is_i64() || value.is_u64(),
            Self::Text => value.is_string(),
            Self::Number => match value.as_str() {
                Some(text) => text.parse::<u64>().is_ok(),
                None => value.is_u64(),
            },
            Self::Time => {
                time::parse(value).is_some_and(|time| time.as_second() > EARLIEST_PLAUSIBLE_TIME)
            }
            Self::True => value == true,
            Self::List => value.is_array(),
            Self::Object => value.is_object(),
            Self::ListOrObject => value.is_array() || value.is_object(),
        }
    }

    /// Whether the client can read the value. A flag that is false is still the right field, so no
    /// other field that happens to be true may replace it.
    pub fn is_readable(self, value: &Value) -> bool {
        match self {
            Self::True => value.is_boolean(),
            _ => self.fits(value),
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Id => "a string or an integer",
            Self::Text => "a string",
            Self::Number => "a whole number",
            Self::Time => "a time",
            Self::True => "the boolean true",
            Self::List => "a list",
            Self::Object => "an object",
            Self::ListOrObject => "a list or an object",
        }
    }
}

/// A field that the console reads from a reply.
#[derive(Clone, Copy)]
pub struct Expected {
    /// The dialect entry that says where the field is.
    pub entry: &'static str,
    pub value_type: ValueType,
    /// Whether the console cannot work without the field. An optional field is a miss only if it
    /// seems to be there under another name.
    pub is_required: bool,
    /// The names that services often give the field, with spaces between them and the likeliest
    /// first. Each is in lower case, without `_` or `-`.
    pub usual_names: &'static str,
}

/// A field that the console cannot work without.
pub const fn required(
    entry: &'static str,
    value_type: ValueType,
    usual_names: &'static str,
) -> Expected {
    Expected {
        entry,
        value_type,
        is_required: true,
        usual_names,
    }
}

/// A field that the console uses if it is there.
pub const fn optional(
    entry: &'static str,
    value_type: ValueType,
    usual_names: &'static str,
) -> Expected {
    Expected {
        entry,
        value_type,
        is_required: false,
        usual_names,
    }
}

impl Expected {
    pub fn is_usual_name(&self, name: &str) -> bool {
        self.usual_names.split(' ').any(|usual| usual == name)
    }

    /// Picks the pointer that ends in the likeliest of the field's usual names. If two fields could
    /// be the masking mark, neither is picked, because a wrong choice would show personal data.
    pub fn likeliest_of<'p>(&self, pointers: &'p [String]) -> Option<&'p str> {
        let mut likely = self.usual_names.split(' ').flat_map(|name| {
            let is_named = move |pointer: &&String| normalised_name(pointer) == name;
            pointers.iter().filter(is_named)
        });
        let mut next_safe = || likely.find(|pointer| self.is_safe_guess(pointer));

        let likeliest = next_safe()?;
        if self.entry == "event_masked" && next_safe().is_some() {
            return None;
        }
        Some(likeliest)
    }

    /// A critical field is not trusted inside an object that describes something else. For example,
    /// `/parser/version` has a usual name, but is probably not the version of the case.
    fn is_safe_guess(&self, pointer: &str) -> bool {
        if !CRITICAL_ENTRIES.contains(&self.entry) {
            return true;
        }

        // An entry starts with the name of its record, as `case_version` starts with `case`.
        let record_name = self.entry.split('_').next().unwrap_or_default();
        let pointer = pointer.to_lowercase().replace('_', "");
        let mut parent_names = pointer.rsplit('/').skip(1);

        parent_names.all(|name| name == record_name || WRAPPER_NAMES.contains(&name))
    }
}

/// The last key of a pointer, spelled as the usual names are.
fn normalised_name(pointer: &str) -> String {
    let key = pointer.rsplit('/').next().unwrap_or_default();
    key.replace(['_', '-'], "").to_lowercase()
}
