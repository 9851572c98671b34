//! Finds the version of a case or of the settings: in the resource, in its envelope or in an ETag.

use reqwest::header::{ETAG, HeaderMap};
use serde_json::Value;

use crate::{config::dialect::Pointers, json};

/// The keys under which an envelope describes its resource.
const META_KEYS: [&str; 2] = ["meta", "metadata"];

/// A version is a number or a string. Any other value counts as no version.
pub fn is_version(value: &Value) -> bool {
    value.is_number() || value.is_string()
}

/// The version of a resource that was found in `reply`, or that is the whole reply.
pub fn in_reply(pointers: &Pointers, resource: &Value, reply: &Value) -> Option<Value> {
    let meta = META_KEYS.iter().filter_map(|key| json::field(reply, key));

    [resource, reply]
        .into_iter()
        .chain(meta)
        .filter_map(|part| pointers.find(part))
        .find(|value| is_version(value))
        .cloned()
}

pub fn etag_of(headers: &HeaderMap) -> Option<String> {
    let etag = headers.get(ETAG)?.to_str().ok()?;

    Some(etag.to_owned())
}

/// The number in an ETag such as `"7"` or `W/"v7"`. Many frameworks put a hash of the body there
/// by themselves, and the agent knows nothing of it, so any other ETag is not a version.
pub fn in_etag(etag: &str) -> Option<Value> {
    let tag = etag.trim_start_matches("W/").trim_matches('"');
    let number: u32 = tag.trim_start_matches('v').parse().ok()?;

    Some(number.into())
}
