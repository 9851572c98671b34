//! Converts typed text to a value of a field's type, and a value back to text.
//!
//! Each error is the rest of a sentence about the field. None quotes the text, which may be a
//! secret, apart from the two readings of an ambiguous number in a field that is not a secret.

use serde_json::{Number, Value};

use super::{Row, Widget, row::LabelledValue};
use crate::json;

const AMBIGUOUS_COMMA: &str = "the comma is ambiguous";
pub const TOO_LARGE: &str = "holds an integer beyond 64 bits, which cannot be sent exactly";
const NOT_A_NUMBER: &str = "must be a number";

/// A float holds every integer below this exactly. The true limit, 2^53, is a little higher.
const MAX_EXACT_INTEGER: f64 = 9e15;
const DIGITS_IN_THOUSANDS_GROUP: usize = 3;
const UNICODE_MINUS: char = '−';

/// Parses text as a value for this widget. `old` is the field's value before the edit.
pub fn value(widget: &Widget, text: &str, old: Option<&Value>) -> Result<Value, String> {
    match widget {
        Widget::Text { multiline } => {
            let old_text = old.and_then(Value::as_str).unwrap_or_default();

            // Spaces at the ends of a line are a typing mistake, unless the old text had them too.
            let keeps_spaces = *multiline || old_text != old_text.trim();
            let text = if keeps_spaces { text } else { text.trim() };

            Ok(with_line_endings_of(old_text, text).into())
        }
        Widget::Integer => parse_integer(text.trim()),
        Widget::Number => parse_number_like(old, text.trim()),
        Widget::Boolean => parse_boolean(text.trim()),
        Widget::Choice(options) => parse_choice(options, text.trim()),
        Widget::Section | Widget::List | Widget::MultipleChoice(_) | Widget::Json => {
            parse_json(text)
        }
    }
}

/// Parses text for one field. The text of a secret is taken exactly as it is.
pub(super) fn field_value(
    row: &Row,
    widget: &Widget,
    text: &str,
    old: Option<&Value>,
) -> Result<Value, String> {
    if row.secret && widget.is_text() {
        return Ok(text.into());
    }

    match value(widget, text, old) {
        Err(problem) if row.secret && problem.starts_with(AMBIGUOUS_COMMA) => Err(format!(
            "{AMBIGUOUS_COMMA}: leave it out, or write a decimal point"
        )),
        result => result,
    }
}

/// The text that editing a value starts from.
pub fn text(widget: &Widget, value: Option<&Value>) -> String {
    match (widget, value) {
        (Widget::Json, Some(value)) => format!("{value:#}"),
        (_, None | Some(Value::Null)) => String::new(),
        (_, Some(value)) => json::plain_text(value).replace("\r\n", "\n"),
    }
}

/// Whether a value holds an integer beyond 64 bits. Such an integer was parsed as a float, so its
/// last digits are lost.
pub fn has_rounded_integer(value: &Value) -> bool {
    let is_beyond_64_bits = |number: f64| number >= u64::MAX as f64 || number <= i64::MIN as f64;

    json::leaves(value)
        .iter()
        .any(|(_, leaf)| leaf.is_f64() && leaf.as_f64().is_some_and(is_beyond_64_bits))
}

/// A text field ends every line with LF. If the old text used CRLF, the edit must not change that.
fn with_line_endings_of(old_text: &str, text: &str) -> String {
    if old_text.contains("\r\n") && !text.contains('\r') {
        text.replace('\n', "\r\n")
    } else {
        text.to_owned()
    }
}

fn parse_boolean(text: &str) -> Result<Value, String> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true.into()),
        "false" | "no" | "off" | "0" => Ok(false.into()),
        _ => Err("must be true or false".to_owned()),
    }
}

/// Accepts an option's value exactly, or its label in any letter case.
fn parse_choice(options: &[LabelledValue], text: &str) -> Result<Value, String> {
    let lowercase_text = text.to_lowercase();
    let by_value = options
        .iter()
        .find(|(value, _)| json::plain_text(value) == text);
    let by_label = || {
        options
            .iter()
            .find(|(_, label)| label.to_lowercase() == lowercase_text)
    };

    if let Some((value, _)) = by_value.or_else(by_label) {
        return Ok(value.clone());
    }

    let values: Vec<String> = options
        .iter()
        .map(|(value, _)| json::plain_text(value))
        .collect();
    Err(format!("must be one of {}", values.join(", ")))
}

fn parse_json(text: &str) -> Result<Value, String> {
    let value = serde_json::from_str(text).map_err(|error| format!("must be JSON: {error}"))?;
    if has_rounded_integer(&value) {
        return Err(TOO_LARGE.to_owned());
    }

    Ok(value)
}

/// Also accepts a whole number that is written as a float, such as `2.0` or `1e3`.
fn parse_integer(text: &str) -> Result<Value, String> {
    let number = parse_number(text)?;
    if !number.is_f64() {
        return Ok(number.into());
    }

    match number.as_f64() {
        Some(float) if float.fract() == 0.0 && float.abs() < MAX_EXACT_INTEGER => {
            Ok(Value::from(float as i64))
        }
        _ => Err("must be a whole number".to_owned()),
    }
}

/// If the old value is a float, the new one is too, as long as that loses no digits.
fn parse_number_like(old: Option<&Value>, text: &str) -> Result<Value, String> {
    let number = parse_number(text)?;
    let was_float = old.is_some_and(Value::is_f64);

    match number.as_f64() {
        Some(float) if was_float && float.abs() < MAX_EXACT_INTEGER => Ok(float.into()),
        _ => Ok(number.into()),
    }
}

/// Parses a number as people type it, perhaps with a decimal comma or spaces between thousands.
fn parse_number(typed: &str) -> Result<Number, String> {
    let text = typed.strip_prefix('+').unwrap_or(typed);
    let text = text.replace(UNICODE_MINUS, "-");
    let text = remove_thousands_spaces(&text)?;

    check_comma_is_decimal(&text)?;
    let text = text.replace(',', ".");

    let is_integer = !matches!(text.as_str(), "" | "-") && is_digits(text.trim_start_matches('-'));
    if is_integer {
        let signed = text.parse::<i64>().map(Number::from);
        let unsigned = text.parse::<u64>().map(Number::from);
        return signed.or(unsigned).map_err(|_| TOO_LARGE.to_owned());
    }

    let finite_float = text.parse().ok().and_then(Number::from_f64);
    finite_float.ok_or_else(|| NOT_A_NUMBER.to_owned())
}

/// Turns `1 200,50` into `1200,50`. A space anywhere but before a group of three is an error.
fn remove_thousands_spaces(text: &str) -> Result<String, String> {
    let groups: Vec<&str> = text.split_whitespace().collect();

    for group in groups.iter().skip(1) {
        let (whole_digits, _fraction) = group.split_once([',', '.']).unwrap_or((group, ""));
        if whole_digits.len() != DIGITS_IN_THOUSANDS_GROUP {
            return Err(NOT_A_NUMBER.to_owned());
        }
    }

    Ok(groups.concat())
}

/// Refuses a comma that is, or could be, a thousands separator.
fn check_comma_is_decimal(text: &str) -> Result<(), String> {
    let Some((before, after)) = text.split_once(',') else {
        return Ok(());
    };

    let has_second_separator = before.contains('.') || after.contains([',', '.']);
    if has_second_separator {
        return Err("write it without thousands separators".to_owned());
    }

    let leading = before.trim_start_matches('-');
    let could_be_first_group = is_digits(leading)
        && (1..=DIGITS_IN_THOUSANDS_GROUP).contains(&leading.len())
        && leading != "0";
    let could_be_second_group = is_digits(after) && after.len() == DIGITS_IN_THOUSANDS_GROUP;

    if could_be_first_group && could_be_second_group {
        return Err(format!(
            "{AMBIGUOUS_COMMA}: write {before}{after} or {before}.{after}"
        ));
    }

    Ok(())
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SINGLE_LINE: Widget = Widget::Text { multiline: false };

    #[test]
    fn numbers_are_parsed_as_people_type_them() {
        let examples = [
            (" 12 ", json!(12)),
            ("0,5", json!(0.5)),
            ("0,125", json!(0.125)),
            ("1\u{a0}200,50", json!(1200.5)),
            ("−3", json!(-3)),
            ("18446744073709551615", json!(u64::MAX)),
        ];

        for (typed, expected) in examples {
            assert_eq!(value(&Widget::Number, typed, None), Ok(expected));
        }
    }

    #[test]
    fn an_invalid_or_ambiguous_integer_is_refused_with_a_reason() {
        let examples = [
            ("1,000", "write 1000 or 1.000"),
            ("1,000.5", "separators"),
            ("18446744073709551616", "64 bits"),
            ("1 2", "must be a number"),
            ("NaN", "must be a number"),
            ("", "must be a number"),
            ("2.5", "whole number"),
        ];

        for (typed, reason) in examples {
            let error = value(&Widget::Integer, typed, None).unwrap_err();
            assert!(error.contains(reason), "{typed}: {error}");
        }
    }

    #[test]
    fn digits_in_a_text_field_are_trimmed_and_stay_text() {
        let parsed = value(&SINGLE_LINE, " 00999 ", Some(&json!("01234")));

        assert_eq!(parsed, Ok(json!("00999")));
    }

    #[test]
    fn a_space_at_the_end_is_kept_if_the_old_text_had_one() {
        let parsed = value(&SINGLE_LINE, "Fwd: ", Some(&json!("Re: ")));

        assert_eq!(parsed, Ok(json!("Fwd: ")));
    }

    #[test]
    fn a_float_stays_a_float() {
        let parsed = value(&Widget::Number, "2", Some(&json!(2.0)));

        assert_eq!(parsed, Ok(json!(2.0)));
    }
}
