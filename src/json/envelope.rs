//! Takes a resource out of the envelope in which many frameworks send it, such as
//! `{"data": …, "meta": …}`, `{"success": true, "result": …}` or `{"case": …}`.

use serde_json::Value;

use super::{entries, field, same_name};

/// The keys under which an envelope holds a resource of any kind.
pub const WRAPPER_KEYS: [&str; 8] = [
    "data", "result", "payload", "response", "item", "body", "content", "value",
];

/// The keys with which an envelope describes the reply, and not the resource.
const COMPANION_KEYS: [&str; 31] = [
    "meta",
    "metadata",
    "links",
    "included",
    "jsonapi",
    "success",
    "is_success",
    "succeeded",
    "ok",
    "status_code",
    "http_status",
    "code",
    "error_code",
    "message",
    "messages",
    "msg",
    "error",
    "errors",
    "warnings",
    "request_id",
    "trace_id",
    "correlation_id",
    "timestamp",
    "time",
    "server_time",
    "generated_at",
    "took",
    "duration_ms",
    "path",
    "api_version",
    "pagination",
];

/// Whether an envelope may have this key beside its resource.
pub fn is_companion_key(key: &str) -> bool {
    COMPANION_KEYS.iter().any(|known| same_name(known, key))
}

/// An envelope's `status` says only that the request worked. Any other status is the resource's.
fn is_reply_status(key: &str, value: &Value) -> bool {
    let says_success = match value {
        Value::String(word) => same_name(word, "ok") || same_name(word, "success"),
        other => other.is_number() || other.is_boolean(),
    };

    same_name(key, "status") && says_success
}

/// What a reply holds inside its envelopes, or the reply itself if it has none. `nouns` are the
/// resource's own names, such as "case".
///
/// An envelope has one wrapper key, and otherwise only keys that describe the reply. A record with
/// a field named `data` has other fields too, and so is left whole.
pub fn payload<'a>(reply: &'a Value, nouns: &[&str]) -> &'a Value {
    let mut own_entries = entries(reply)
        .filter(|(key, value)| !is_companion_key(key) && !is_reply_status(key, value));
    let Some((key, inner)) = own_entries.next() else {
        return reply;
    };
    if own_entries.next().is_some() {
        return reply;
    }

    let is_wrapper = wrapper_keys(nouns).any(|known| same_name(known, key));
    let is_resource = inner.is_object() || inner.is_array() || inner.is_null();

    if is_wrapper && is_resource {
        payload(inner, nouns)
    } else {
        reply
    }
}

/// The resource in a reply, for a caller that can tell the resource when it sees it, as by its id.
/// The envelope may then have any other keys. If nothing is recognised, this is the [`payload`].
pub fn resource<'a>(
    reply: &'a Value,
    nouns: &[&str],
    is_resource: &dyn Fn(&Value) -> bool,
) -> &'a Value {
    recognised(reply, nouns, is_resource).unwrap_or_else(|| payload(reply, nouns))
}

fn recognised<'a>(
    reply: &'a Value,
    nouns: &[&str],
    is_resource: &dyn Fn(&Value) -> bool,
) -> Option<&'a Value> {
    if is_resource(reply) {
        return Some(reply);
    }

    wrapper_keys(nouns)
        .filter_map(|key| field(reply, key))
        .filter(|inner| inner.is_object())
        .find_map(|inner| recognised(inner, nouns, is_resource))
}

fn wrapper_keys<'a>(nouns: &[&'a str]) -> impl Iterator<Item = &'a str> {
    nouns.iter().copied().chain(WRAPPER_KEYS)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn has_id(value: &Value) -> bool {
        value.get("id").is_some()
    }

    #[test]
    fn the_usual_envelopes_are_opened() {
        let case = json!({"id": 1});
        let replies = [
            json!({"data": case, "meta": {"requestId": "r"}}),
            json!({"Success": true, "Result": case, "Errors": []}),
            json!({"case": case}),
            json!({"code": 0, "msg": "ok", "data": {"case": case}}),
        ];

        for reply in replies {
            assert_eq!(payload(&reply, &["case"]), &case, "{reply}");
        }
    }

    #[test]
    fn a_record_with_a_field_named_data_is_left_whole() {
        let record = json!({"id": 1, "status": "open", "data": {"id": 2}});

        assert_eq!(payload(&record, &[]), &record);
        assert_eq!(resource(&record, &[], &has_id), &record);
    }

    #[test]
    fn a_resource_that_can_be_recognised_is_found_beside_any_keys() {
        let reply = json!({"replayed": false, "audit": {"id": 9}, "case": {"id": 1}});

        assert_eq!(resource(&reply, &["case"], &has_id), &json!({"id": 1}));
    }
}
