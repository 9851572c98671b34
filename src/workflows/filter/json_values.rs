//! Visits the values in JSON text without building its tree.
//!
//! A filter runs over every event in memory at each key press, and a full parse would be too slow.

use std::borrow::Cow;

use crate::{json, text};

/// Few records are nested deeper than this, so the path is allocated only once.
const USUAL_DEPTH: usize = 4;

/// One level on the way to a value: the key in an object, or `None` in an array.
pub type PathStep<'a> = Option<Cow<'a, str>>;

/// Whether `is_wanted` accepts any string, number, boolean or null in the text, which must be valid
/// JSON. `is_wanted` is given the path to the value, and the value as text.
pub fn any_value(json: &str, mut is_wanted: impl FnMut(&[PathStep], &str) -> bool) -> bool {
    let mut path: Vec<PathStep> = Vec::with_capacity(USUAL_DEPTH);
    let mut position = 0;

    while let Some(&byte) = json.as_bytes().get(position) {
        let start = position;
        position += 1;

        match byte {
            b'{' | b'[' => path.push(None),
            b'}' | b']' => {
                path.pop();
            }
            b'"' => {
                let string = read_string(json, start);
                position = string.end;

                if is_colon_next(json, position) {
                    // The string is a key. It replaces the previous key of the same object.
                    path.pop();
                    path.push(Some(string.text));
                } else if is_wanted(&path, &string.text) {
                    return true;
                }
            }
            // A number, `true`, `false` or `null`.
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => {
                position = end_of_unquoted_value(json, start);

                if is_wanted(&path, &json[start..position]) {
                    return true;
                }
            }
            // Spaces, commas and colons.
            _ => {}
        }
    }

    false
}

/// A string in JSON text.
struct JsonString<'a> {
    /// The string without its quotes or colour codes. It is copied only if it has escapes.
    text: Cow<'a, str>,
    /// The position after the closing quote.
    end: usize,
}

fn read_string(json: &str, opening_quote: usize) -> JsonString<'_> {
    let bytes = json.as_bytes();
    let mut position = opening_quote + 1;
    let mut has_escapes = false;

    // memchr skips to the next quote or backslash many bytes at a time.
    while let Some(rest) = bytes.get(position..)
        && let Some(distance) = memchr::memchr2(b'"', b'\\', rest)
    {
        position += distance + 1;
        if rest[distance] == b'"' {
            break;
        }

        // Skip the character after the backslash, which may be a quote.
        has_escapes = true;
        position += 1;
    }

    let quoted = json.get(opening_quote..position).unwrap_or_default();
    let text = if has_escapes {
        let unescaped = json::parse_string(quoted).unwrap_or_default();
        Cow::Owned(text::remove_colours(unescaped))
    } else {
        Cow::Borrowed(
            json.get(opening_quote + 1..position - 1)
                .unwrap_or_default(),
        )
    };

    JsonString {
        text,
        end: position,
    }
}

fn is_colon_next(json: &str, position: usize) -> bool {
    let rest = json.get(position..).unwrap_or_default();

    rest.trim_ascii_start().starts_with(':')
}

fn end_of_unquoted_value(json: &str, start: usize) -> usize {
    let is_part_of_value = |byte: &&u8| byte.is_ascii_alphanumeric() || b".+-".contains(byte);
    let length = json.as_bytes()[start..]
        .iter()
        .take_while(is_part_of_value)
        .count();

    start + length
}
