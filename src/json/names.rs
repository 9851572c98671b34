//! Compares names and words, whichever convention they are spelled in.
//!
//! `case_id`, `caseId`, `CaseID` and `case-id` are one name. `failed`, `Failed` and
//! `JOB_STATE_FAILED` are one word.

use serde_json::Value;

use super::{Path, Step, pointer_names};

/// The nouns with which the prefix of an enum's value ends. Any other prefix may change the
/// meaning, as it does in `NOT_READY` and `WARMING_UP`.
const ENUM_NOUNS: [&str; 14] = [
    "state",
    "status",
    "phase",
    "level",
    "severity",
    "type",
    "kind",
    "code",
    "action",
    "health",
    "readiness",
    "case",
    "job",
    "operation",
];

/// Whether a character only separates the words of a name.
fn is_separator(character: char) -> bool {
    matches!(character, '_' | '-' | ' ')
}

/// Whether two names differ in nothing but case and separators.
pub fn same_name(one: &str, other: &str) -> bool {
    // Every event's level is compared with a dozen words, so most calls must end here.
    if let (Some(first), Some(other_first)) = (one.bytes().next(), other.bytes().next())
        && first.is_ascii_alphabetic()
        && other_first.is_ascii_alphabetic()
        && !first.eq_ignore_ascii_case(&other_first)
    {
        return false;
    }

    if one.is_ascii() && other.is_ascii() {
        return ascii_letters(one).eq(ascii_letters(other));
    }

    letters(one).eq(letters(other))
}

fn ascii_letters(name: &str) -> impl Iterator<Item = u8> {
    name.bytes()
        .filter(|byte| !is_separator(char::from(*byte)))
        .map(|byte| byte.to_ascii_lowercase())
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars()
        .filter(|character| !is_separator(*character))
        .flat_map(char::to_lowercase)
}

/// Whether two words, such as statuses, are the same name once an enum's prefix is set aside.
pub fn same_word(one: &str, other: &str) -> bool {
    readings(one).any(|reading| same_name(reading, other))
        || readings(other).any(|reading| same_name(reading, one))
}

/// The word itself, and then what follows each enum's prefix in it. `JOB_STATE_FAILED` also reads
/// as `STATE_FAILED` and as `FAILED`.
pub fn readings(word: &str) -> impl Iterator<Item = &str> {
    let without_prefix = word.match_indices(['_', '.']).filter_map(|(position, _)| {
        let (prefix, rest) = word.split_at(position);
        let rest = rest.get(1..)?;

        (ends_with_enum_noun(prefix) && !rest.is_empty()).then_some(rest)
    });

    std::iter::once(word).chain(without_prefix)
}

fn ends_with_enum_noun(prefix: &str) -> bool {
    ENUM_NOUNS.iter().any(|noun| {
        let ending = prefix.get(prefix.len().saturating_sub(noun.len())..);
        ending.is_some_and(|ending| ending.eq_ignore_ascii_case(noun))
    })
}

/// A name in snake case: `selectCostCentre` and `SELECT-COST-CENTRE` give `select_cost_centre`.
pub fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let mut follows_lowercase = false;

    for character in name.chars() {
        if is_separator(character) {
            snake.push('_');
        } else {
            if follows_lowercase && character.is_uppercase() {
                snake.push('_');
            }
            snake.extend(character.to_lowercase());
        }
        follows_lowercase = character.is_lowercase();
    }

    snake
}

/// A snake-case name in camel case: `page_token` gives `pageToken`.
pub fn camel_case(snake_name: &str) -> String {
    let mut words = snake_name.split('_');
    let mut name = words.next().unwrap_or_default().to_owned();

    for word in words {
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.extend(letters);
    }
    name
}

/// An object's key and value for a name in any spelling. The exact spelling is preferred.
pub fn entry_named<'a>(object: &'a Value, name: &str) -> Option<(&'a String, &'a Value)> {
    let fields = object.as_object()?;

    fields
        .get_key_value(name)
        .or_else(|| fields.iter().find(|(key, _)| same_name(key, name)))
}

/// An object's value for a name in any spelling. The exact spelling is preferred.
pub fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    entry_named(object, name).map(|(_, value)| value)
}

/// The value at a JSON pointer whose names may be in any spelling.
pub fn lookup<'a>(document: &'a Value, pointer: &str) -> Option<&'a Value> {
    // Nearly every pointer is one plain name, which needs no unescaping.
    if let Some(name) = pointer.strip_prefix('/')
        && document.is_object()
        && !name.contains(['/', '~'])
    {
        return field(document, name);
    }

    locate(document, pointer)?.get(document)
}

/// Where a JSON pointer leads, in the document's own spelling.
pub fn locate(document: &Value, pointer: &str) -> Option<Path> {
    let mut path = Path::default();
    let mut value = document;

    for name in pointer_names(pointer) {
        if let Value::Array(items) = value {
            let index = name.parse().ok()?;
            value = items.get::<usize>(index)?;
            path.0.push(Step::Index(index));
        } else {
            let (key, child) = entry_named(value, &name)?;
            value = child;
            path.0.push(Step::Key(key.clone()));
        }
    }

    Some(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_found_in_any_convention() {
        for key in ["case_id", "caseId", "CaseID", "case-id", "CASE_ID"] {
            let document = json!({"Outer": [{key: 7}]});

            assert_eq!(lookup(&document, "/outer/0/case_id"), Some(&json!(7)));
        }
    }

    #[test]
    fn the_exact_spelling_is_preferred() {
        let document = json!({"_id": "internal", "id": "C-1"});

        assert_eq!(lookup(&document, "/id"), Some(&json!("C-1")));
    }

    #[test]
    fn a_word_is_recognised_behind_the_prefix_of_an_enum() {
        for word in ["TimedOut", "JOB_STATE_TIMED_OUT", "JobStatus.TIMED_OUT"] {
            assert!(same_word(word, "timed_out"), "{word}");
        }
    }

    #[test]
    fn a_prefix_that_changes_the_meaning_makes_another_word() {
        assert!(!same_word("NOT_READY", "ready"));
        assert!(!same_word("HEALTH_STATUS_NOT_READY", "ready"));
        assert!(!same_word("WARMING_UP", "up"));
    }

    #[test]
    fn case_is_ignored_in_any_alphabet() {
        assert!(same_word("ОТКРЫТ", "открыт"));
    }
}
