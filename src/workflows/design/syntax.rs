//! Reading YAML or JSON, and writing a value as either.

use std::fmt;

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use crate::json;

const DEPTH_LIMIT: usize = 100;
const NODE_LIMIT: usize = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Yaml,
    Json,
}

impl Syntax {
    pub fn parse(self, text: &str) -> Result<Value, String> {
        if self == Self::Json {
            return json::parse_strictly(text).map_err(|fault| fault.to_string());
        }
        // `no` and `on` are words in an API, and a large one is far past the default budget.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            emit_comments: false,
            budget: serde_saphyr::budget! {
                max_nodes: NODE_LIMIT, max_events: 2 * NODE_LIMIT, max_depth: DEPTH_LIMIT, enforce_alias_anchor_ratio: false,
            },
        };
        // As a stream, since a last `---` starts no document that anyone means.
        let documents: Vec<AsJson> = serde_saphyr::from_str_multiple_with_options(text, options)
            .map_err(|fault| fault.to_string())?;
        let mut documents: Vec<Value> = documents
            .into_iter()
            .map(|read| read.0)
            .filter(|read| !read.is_null())
            .collect();
        if documents.len() > 1 {
            return Err("it holds several YAML documents, and an API is one".to_owned());
        }
        Ok(documents.pop().unwrap_or_default())
    }

    /// With no newline at its end.
    pub fn render(self, value: &Value) -> String {
        match self {
            Self::Json => format!("{value:#}"),
            Self::Yaml => {
                let options = serde_saphyr::ser_options! { prefer_block_scalars: false, compact_list_indent: false };
                serde_saphyr::to_string_with_options(value, options)
                    .unwrap_or_else(|_| value.to_string())
                    .trim_end()
                    .to_owned()
            }
        }
    }
}

/// A value as JSON's reader gives it, for which an integer beyond 64 bits is a float. `Value` itself refuses one, and
/// generators in JavaScript write the bounds of an `int64` as ±9223372036854776000.
struct AsJson(Value);

impl<'de> Deserialize<'de> for AsJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Value::Null)).map(Self)
    }
}

impl<'de> de::Visitor<'de> for AsJson {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_map<M: de::MapAccess<'de>>(self, mut entries: M) -> Result<Value, M::Error> {
        let mut map = Map::new();
        while let Some((key, Self(value))) = entries.next_entry()? {
            map.insert(key, value);
        }
        Ok(map.into())
    }

    fn visit_seq<S: de::SeqAccess<'de>>(self, mut items: S) -> Result<Value, S::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Self(value)| value))
            .collect()
    }

    fn visit_i128<E>(self, number: i128) -> Result<Value, E> {
        Ok((number as f64).into())
    }

    fn visit_u128<E>(self, number: u128) -> Result<Value, E> {
        Ok((number as f64).into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }
}
