//! Parses JSON that another program wrote.
//!
//! Common libraries write things that `serde_json` refuses or rounds. JavaScript leaves half of a
//! surrogate pair where it cuts a string, Python writes `NaN` and `Infinity`, and an account's
//! number may have more digits than a float holds. The text is mended before it is parsed.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};
use serde::de::Error;
use serde_json::Value;

use super::{
    check_size,
    tokens::{TokenKind, Tokens},
};

/// The most significant digits with which a float is written.
const FLOAT_DIGITS: usize = 17;
const ESCAPED_REPLACEMENT_CHARACTER: &str = r"\ufffd";

/// Matches a whole surrogate pair, half of one, or any other escape. The others are matched so that
/// the second backslash of `\\` is not taken for the start of an escape.
#[expect(clippy::unwrap_used, reason = "the pattern is a tested constant")]
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let pair = r"\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}";
    let half = r"\\u[dD][89a-fA-F][[:xdigit:]]{2}";

    Regex::new(&format!(r"{pair}|(?<half>{half})|\\.")).unwrap()
});

/// Parses a reply. Half a surrogate pair becomes `�`, and `NaN` or `Infinity` becomes a string.
pub fn parse(text: impl AsRef<[u8]>) -> serde_json::Result<Value> {
    let text = str::from_utf8(text.as_ref()).map_err(Error::custom)?;
    check_size(text.as_bytes()).map_err(Error::custom)?;

    // Nearly all text needs no mending, and is then read only once.
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&mend(text)))
}

/// Like [`parse`], but a number that would be rounded becomes a string of its digits.
///
/// This is for data that the operator reads. It is not for settings or a schema, in which a number
/// must stay a number.
pub fn parse_keeping_digits(text: impl AsRef<[u8]>) -> serde_json::Result<Value> {
    let text = str::from_utf8(text.as_ref()).map_err(Error::custom)?;

    parse(&*replace_tokens(text, quote_long_number))
}

/// Parses one JSON string, given with its quotes.
pub fn parse_string(quoted: &str) -> Option<String> {
    serde_json::from_str(quoted)
        .or_else(|_| serde_json::from_str(&mend(quoted)))
        .ok()
}

/// Makes the replacements that [`parse`] makes, for a reader that works on the text itself. The
/// text is copied only if it changes.
pub fn mend(text: &str) -> Cow<'_, str> {
    replace_tokens(text, |kind, token| match kind {
        TokenKind::Key | TokenKind::String => replace_half_pairs(token),
        TokenKind::Unquoted => quote_infinite_number(token),
        TokenKind::Open | TokenKind::Close => None,
    })
}

/// Turns a schema's bounds back into numbers, where the schema came inside data that was read with
/// [`parse_keeping_digits`].
pub fn restore_bounds(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            for (key, value) in fields {
                if is_bound(key)
                    && let Some(digits) = value.as_str()
                    && let Ok(number) = digits.parse()
                {
                    *value = Value::Number(number);
                }
                restore_bounds(value);
            }
        }
        Value::Array(items) => {
            for item in items {
                restore_bounds(item);
            }
        }
        _ => {}
    }
}

fn is_bound(keyword: &str) -> bool {
    matches!(
        keyword,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
    )
}

/// Replaces each token for which `replacement_of` returns a text.
fn replace_tokens(
    text: &str,
    replacement_of: impl Fn(TokenKind, &str) -> Option<String>,
) -> Cow<'_, str> {
    let mut result = String::new();
    let mut copied_until = 0;

    // A token begins and ends at an ASCII character or at an end of the text, so slicing is safe.
    for token in Tokens::new(text.as_bytes()) {
        if let Some(replacement) = replacement_of(token.kind, &text[token.range.clone()]) {
            result += &text[copied_until..token.range.start];
            result += &replacement;
            copied_until = token.range.end;
        }
    }

    if copied_until == 0 {
        return Cow::Borrowed(text);
    }
    Cow::Owned(result + &text[copied_until..])
}

fn replace_half_pairs(string: &str) -> Option<String> {
    let may_have_surrogate = string.contains(r"\ud") || string.contains(r"\uD");
    if !may_have_surrogate {
        return None;
    }

    let replaced = ESCAPE.replace_all(string, |escape: &Captures| match escape.name("half") {
        Some(_) => ESCAPED_REPLACEMENT_CHARACTER.to_owned(),
        None => escape[0].to_owned(),
    });
    (replaced != string).then(|| replaced.into_owned())
}

/// Quotes `NaN`, `Infinity`, and a number that is too large for a float.
fn quote_infinite_number(token: &str) -> Option<String> {
    let number: f64 = token.parse().ok()?;

    (!number.is_finite()).then(|| format!("\"{token}\""))
}

fn quote_long_number(kind: TokenKind, token: &str) -> Option<String> {
    if kind != TokenKind::Unquoted || token.len() <= FLOAT_DIGITS {
        return None;
    }

    let fits_integer = token.parse::<i64>().is_ok() || token.parse::<u64>().is_ok();
    let is_number = token.parse::<f64>().is_ok();
    let is_rounded = is_number && !fits_integer && significant_digits(token) > FLOAT_DIGITS;

    is_rounded.then(|| format!("\"{token}\""))
}

fn significant_digits(number: &str) -> usize {
    let mut digits = number.split(['e', 'E']).next().unwrap_or_default();
    if digits.contains('.') {
        digits = digits.trim_end_matches('0');
    }

    let digits = digits.trim_start_matches(['-', '0', '.']);
    digits.bytes().filter(u8::is_ascii_digit).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::testing::seeded_proptest_config;

    #[test]
    fn half_a_pair_is_replaced_in_a_key_and_in_a_value() {
        let value = parse(r#"{"\uDE00": "a\ud83d\ud83d\ude00\ud83d\n"}"#).unwrap();

        assert_eq!(value, json!({"�": "a�😀�\n"}));
    }

    #[test]
    fn an_escaped_backslash_starts_no_escape() {
        let value = parse(r#"["\\ud83d", "\ud83d"]"#).unwrap();

        assert_eq!(value, json!(["\\ud83d", "�"]));
    }

    #[test]
    fn a_number_that_is_not_finite_is_read_as_its_text() {
        let value = parse(r#"[NaN, Infinity, -Infinity, 1e999, "a NaN", 1.5]"#).unwrap();

        assert_eq!(
            value,
            json!(["NaN", "Infinity", "-Infinity", "1e999", "a NaN", 1.5])
        );
    }

    #[test]
    fn a_number_that_would_be_rounded_keeps_its_digits() {
        for digits in [
            "40702810900000012345",
            "-9223372036854775809",
            "100000000000000000000",
            "1234567890123456789.01",
        ] {
            assert_eq!(parse_keeping_digits(digits).unwrap(), digits);
        }
    }

    #[test]
    fn a_number_that_fits_stays_a_number() {
        let text = "[18446744073709551615, 0.00012345678901234567, 1.500000000000000000000]";

        assert_eq!(parse_keeping_digits(text).unwrap(), parse(text).unwrap());
    }

    #[test]
    fn a_long_bound_in_a_schema_becomes_a_number_again() {
        let text = r#"{"anyOf": [{"maximum": 99999999999999999999}]}"#;
        let mut schema = parse_keeping_digits(text).unwrap();

        restore_bounds(&mut schema);

        assert_eq!(schema, parse(text).unwrap());
    }

    proptest! {
        #![proptest_config(seeded_proptest_config(500))]

        #[test]
        fn mended_text_needs_no_more_mending(
            text in r#"("|\\|\\ud83d|\\ude00|NaN|1e999|я|:|,|\[){0,12}"#
        ) {
            let mended = mend(&text);

            prop_assert!(matches!(mend(&mended), Cow::Borrowed(_)));
        }
    }
}
