//! From typed text to a value of a field's type, and back.

use serde_json::{Number, Value};

use super::Widget;
use crate::json;

/// `old` is the field's value before the edit. No message quotes the text, which may be a secret.
pub fn value(widget: &Widget, text: &str, old: Option<&Value>) -> Result<Value, String> {
    let trimmed = text.trim();
    match widget {
        // Spaces at the ends are a slip, unless the field is one that has them.
        Widget::Text { multiline } => {
            let spaced = *multiline
                || old
                    .and_then(Value::as_str)
                    .is_some_and(|old| old != old.trim());
            let text = if spaced { text } else { trimmed };
            // A text field has only newlines, and an edit must not change how the lines end.
            let had_crlf = old
                .and_then(Value::as_str)
                .is_some_and(|old| old.contains("\r\n"))
                && !text.contains('\r');
            Ok(if had_crlf {
                text.replace('\n', "\r\n").into()
            } else {
                text.into()
            })
        }
        Widget::Integer => match number(trimmed)? {
            whole if !whole.is_f64() => Ok(whole.into()),
            other => match other
                .as_f64()
                .filter(|number| number.fract() == 0.0 && number.abs() < 9e15)
            {
                Some(whole) => Ok((whole as i64).into()),
                None => Err("must be a whole number".to_owned()),
            },
        },
        Widget::Number => {
            let typed = number(trimmed)?;
            let as_float = typed
                .as_f64()
                .filter(|number| number.abs() < 9e15 && old.is_some_and(Value::is_f64));
            Ok(as_float.map_or(typed.into(), Value::from))
        }
        Widget::Boolean => match trimmed.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true.into()),
            "false" | "no" | "off" | "0" => Ok(false.into()),
            _ => Err("must be true or false".to_owned()),
        },
        Widget::Choice(options) => {
            let exact = options
                .iter()
                .find(|(value, _)| json::plain(value) == trimmed);
            let titled = || {
                options
                    .iter()
                    .find(|(_, label)| label.to_lowercase() == trimmed.to_lowercase())
            };
            let names = || {
                options
                    .iter()
                    .map(|(value, _)| json::plain(value))
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            exact
                .or_else(titled)
                .map(|(value, _)| value.clone())
                .ok_or_else(|| format!("must be one of {}", names()))
        }
        Widget::Section | Widget::List | Widget::Several(_) | Widget::Json => {
            let value =
                serde_json::from_str(text).map_err(|fault| format!("must be JSON: {fault}"))?;
            if has_rounded_integer(&value) {
                Err(TOO_LARGE.to_owned())
            } else {
                Ok(value)
            }
        }
    }
}

/// What an edit starts from.
pub fn text(widget: &Widget, value: Option<&Value>) -> String {
    match (widget, value) {
        (Widget::Json, Some(value)) => format!("{value:#}"),
        (_, None | Some(Value::Null)) => String::new(),
        (_, Some(value)) => json::plain(value).replace("\r\n", "\n"),
    }
}

pub const TOO_LARGE: &str = "holds an integer beyond 64 bits, which cannot be sent exactly";

/// An integer beyond 64 bits is read as a float, and its last digits are gone.
pub fn has_rounded_integer(value: &Value) -> bool {
    let rounded = |number: f64| number >= 2_f64.powi(64) || number <= -(2_f64.powi(63));
    json::leaves(value)
        .iter()
        .any(|(_, leaf)| leaf.is_f64() && leaf.as_f64().is_some_and(rounded))
}

fn number(text: &str) -> Result<Number, String> {
    let text = text.strip_prefix('+').unwrap_or(text).replace('−', "-");
    let groups: Vec<&str> = text.split_whitespace().collect();
    let in_thousands = |group: &&str| {
        group
            .split([',', '.'])
            .next()
            .is_some_and(|digits| digits.len() == 3)
    };
    if !groups.iter().skip(1).all(in_thousands) {
        return Err("must be a number".to_owned());
    }
    let text = groups.concat();
    if let Some((whole, fraction)) = text.split_once(',') {
        let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let unsigned = whole.trim_start_matches('-');
        if whole.contains('.') || fraction.contains([',', '.']) {
            return Err("write it without thousands separators".to_owned());
        }
        if digits(unsigned)
            && digits(fraction)
            && fraction.len() == 3
            && matches!(unsigned.len(), 1..=3)
            && unsigned != "0"
        {
            return Err(format!(
                "the comma is ambiguous: write {whole}{fraction} or {whole}.{fraction}"
            ));
        }
    }
    let text = text.replace(',', ".");
    if !text.is_empty()
        && text
            .trim_start_matches('-')
            .bytes()
            .all(|byte| byte.is_ascii_digit())
        && text != "-"
    {
        let whole = text
            .parse::<i64>()
            .map(Number::from)
            .or_else(|_| text.parse::<u64>().map(Number::from));
        return whole.map_err(|_| TOO_LARGE.to_owned());
    }
    text.parse()
        .ok()
        .and_then(Number::from_f64)
        .ok_or_else(|| "must be a number".to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_are_read_as_people_type_them() {
        let read = [
            (" 12 ", json!(12)),
            ("0,5", json!(0.5)),
            ("0,125", json!(0.125)),
            ("1\u{a0}200,50", json!(1200.5)),
            ("−3", json!(-3)),
            ("18446744073709551615", json!(u64::MAX)),
        ];
        for (typed, wanted) in read {
            assert_eq!(value(&Widget::Number, typed, None), Ok(wanted));
        }
    }

    #[test]
    fn a_doubtful_number_is_explained() {
        let refused = [
            ("1,000", "write 1000 or 1.000"),
            ("1,000.5", "separators"),
            ("18446744073709551616", "64 bits"),
            ("1 2", "must be a number"),
            ("NaN", "must be a number"),
            ("", "must be a number"),
            ("2.5", "whole number"),
        ];
        for (typed, wanted) in refused {
            assert!(
                value(&Widget::Integer, typed, None)
                    .unwrap_err()
                    .contains(wanted),
                "{typed}"
            );
        }
    }

    #[test]
    fn a_value_keeps_its_type() {
        let line = Widget::Text { multiline: false };
        assert_eq!(
            value(&line, " 00999 ", Some(&json!("01234"))),
            Ok(json!("00999"))
        );
        assert_eq!(
            value(&line, "Fwd: ", Some(&json!("Re: "))),
            Ok(json!("Fwd: "))
        );
        assert_eq!(
            value(&Widget::Number, "2", Some(&json!(2.0))),
            Ok(json!(2.0))
        );
    }
}
