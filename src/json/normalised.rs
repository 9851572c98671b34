//! Tells a value that a server has only rewritten in its own notation from one that it changed.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use url::Url;

/// Whether `stored` is `sent`, or is another way to write it.
pub fn is_stored_as(sent: &Value, stored: &Value) -> bool {
    match (sent, stored) {
        (Value::String(sent), Value::String(stored)) => is_text_stored_as(sent, stored),
        (Value::Number(one), Value::Number(other)) => {
            let has_float = one.is_f64() || other.is_f64();
            one == other || (has_float && one.as_f64() == other.as_f64())
        }
        // Decimals and 64-bit integers often travel as strings.
        (Value::Number(number), Value::String(text))
        | (Value::String(text), Value::Number(number)) => {
            without_trailing_zeros(&number.to_string()) == without_trailing_zeros(text)
        }
        (Value::Array(sent), Value::Array(stored)) => {
            let mut pairs = sent.iter().zip(stored);
            sent.len() == stored.len() && pairs.all(|(sent, stored)| is_stored_as(sent, stored))
        }
        (Value::Object(sent), Value::Object(stored)) => {
            let is_kept = |(key, sent): (&String, &Value)| {
                stored.get(key).is_some_and(|kept| is_stored_as(sent, kept))
            };
            sent.len() == stored.len() && sent.iter().all(is_kept)
        }
        _ => sent == stored,
    }
}

/// Like [`is_stored_as`], for two strings.
pub fn is_text_stored_as(sent: &str, stored: &str) -> bool {
    if sent == stored {
        return true;
    }

    let sent = sent.trim();
    sent == stored
        || is_padded_decimal(sent, stored)
        || agree(sent, stored, location)
        || agree(sent, stored, moment)
        || agree(sent, stored, |text| text.parse::<SignedDuration>().ok())
        || agree(sent, stored, mailbox)
}

/// Whether a value is null, false, zero or empty. Protobuf's JSON and Go leave such values out.
pub fn is_zero_value(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero_value),
    }
}

/// Whether both texts can be read in this way, and then mean the same.
fn agree<T: PartialEq>(one: &str, other: &str, read: impl Fn(&str) -> Option<T>) -> bool {
    read(one).is_some_and(|meaning| read(other) == Some(meaning))
}

/// `12.50` for `12.5`. The reverse does not count, because version 1.10 is not version 1.1.
fn is_padded_decimal(sent: &str, stored: &str) -> bool {
    stored.starts_with(sent)
        && stored.parse::<f64>().is_ok()
        && without_trailing_zeros(sent) == without_trailing_zeros(stored)
}

fn without_trailing_zeros(number: &str) -> &str {
    if !number.contains('.') || number.contains(['e', 'E']) {
        return number;
    }

    number.trim_end_matches('0').trim_end_matches('.')
}

/// An address or an absolute path, without a default port or a slash at the end of its path.
fn location(text: &str) -> Option<String> {
    if text.starts_with('/') {
        return Some(text.trim_end_matches('/').to_owned());
    }

    let mut url = Url::parse(text).ok().filter(Url::has_host)?;
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);

    Some(url.into())
}

/// A time with an offset, or a date, which stands for its start in UTC.
fn moment(text: &str) -> Option<Timestamp> {
    let start_of_day = || format!("{text}T00:00:00Z").parse().ok();

    text.parse().ok().or_else(start_of_day)
}

/// An email address, with its domain in lower case.
fn mailbox(text: &str) -> Option<String> {
    let (user, domain) = text.split_once('@')?;
    let is_domain = domain.contains('.') && !domain.contains([' ', '/', '@']);

    is_domain.then(|| format!("{user}@{}", domain.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn another_notation_is_the_same_value() {
        let pairs = json!([
            ["https://Eva.example:443/v1", "https://eva.example/v1/"],
            ["/var/inbox/", "/var/inbox"],
            ["2026-01-15T09:00:00+00:00", "2026-01-15T09:00:00.000000Z"],
            ["2026-01-15T12:00:00+03:00", "2026-01-15T09:00:00Z"],
            ["2026-01-15", "2026-01-15T00:00:00Z"],
            ["90s", "PT1M30S"],
            ["Ann@Example.COM", "Ann@example.com"],
            [" padded ", "padded"],
            [1, 1.0],
            [1500, "1500.00"],
            ["12.5", "12.50"],
            [{"limits": [1]}, {"limits": [1.0]}],
        ]);

        for pair in pairs.as_array().unwrap() {
            assert!(is_stored_as(&pair[0], &pair[1]), "{pair}");
        }
    }

    #[test]
    fn a_real_difference_is_not_a_notation() {
        let pairs = json!([
            ["https://eva.example/v1", "https://eva.example/V1"],
            ["https://eva.example/v1", "http://eva.example/v1"],
            ["2026-01-15T09:00:00+03:00", "2026-01-15T09:00:00Z"],
            ["2026-01-15T09:00:00", "2026-01-15"],
            ["007", 7],
            ["1.10", "1.1"],
            ["10", "100"],
            ["/", ""],
            ["Word", "word"],
            [9_007_199_254_740_993_u64, 9_007_199_254_740_992_u64],
            [[1, 2], [2, 1]],
        ]);

        for pair in pairs.as_array().unwrap() {
            assert!(!is_stored_as(&pair[0], &pair[1]), "{pair}");
        }
    }
}
