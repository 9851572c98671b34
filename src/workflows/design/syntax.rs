//! Parsing YAML or JSON into a value, and rendering a value as either.

use std::{fmt, path::Path};

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use crate::json;

const MAX_YAML_DEPTH: usize = 100;
/// A large API is far beyond the YAML parser's default limit.
const MAX_YAML_NODES: usize = 5_000_000;

/// The format of an OpenAPI file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Yaml,
    Json,
}

impl Syntax {
    /// A file is JSON if its name ends in `.json`, and YAML otherwise.
    pub fn of_file(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => Self::Json,
            _ => Self::Yaml,
        }
    }

    pub fn parse(self, text: &str) -> Result<Value, String> {
        match self {
            Self::Json => json::parse_strictly(text).map_err(|error| error.to_string()),
            Self::Yaml => parse_yaml(text),
        }
    }

    /// The value as indented text, with no newline at its end.
    pub fn render(self, value: &Value) -> String {
        match self {
            Self::Json => format!("{value:#}"),
            Self::Yaml => render_yaml(value),
        }
    }
}

fn parse_yaml(text: &str) -> Result<Value, String> {
    let options = serde_saphyr::options! {
        // In an API, `no` and `on` are words and not booleans.
        strict_booleans: true,
        with_snippet: false,
        emit_comments: false,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_YAML_NODES,
            max_events: 2 * MAX_YAML_NODES,
            max_depth: MAX_YAML_DEPTH,
            enforce_alias_anchor_ratio: false,
        },
    };

    // A `---` at the end of a file starts an empty second document. To allow that, the text is
    // parsed as a stream of documents, and the empty ones are dropped.
    let stream: Vec<LenientValue> = serde_saphyr::from_str_multiple_with_options(text, options)
        .map_err(|error| error.to_string())?;
    let mut documents: Vec<Value> = stream
        .into_iter()
        .map(|LenientValue(document)| document)
        .filter(|document| !document.is_null())
        .collect();

    if documents.len() > 1 {
        return Err("it holds several YAML documents, but an API must be a single one".to_owned());
    }
    Ok(documents.pop().unwrap_or_default())
}

fn render_yaml(value: &Value) -> String {
    let options = serde_saphyr::ser_options! {
        prefer_block_scalars: false,
        compact_list_indent: false,
    };

    match serde_saphyr::to_string_with_options(value, options) {
        Ok(yaml) => yaml.trim_end().to_owned(),
        // JSON is valid YAML too.
        Err(_) => value.to_string(),
    }
}

/// A value in which an integer beyond 64 bits becomes a float, as it does in the JSON parser.
///
/// Deserializing a plain `Value` fails on such an integer. Real files have them, because generators
/// written in JavaScript give the bounds of an `int64` as ±9223372036854776000.
struct LenientValue(Value);

impl<'de> Deserialize<'de> for LenientValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LenientVisitor).map(Self)
    }
}

/// Builds the value inside a [`LenientValue`].
struct LenientVisitor;

impl<'de> de::Visitor<'de> for LenientVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_map<M: de::MapAccess<'de>>(self, mut entries: M) -> Result<Value, M::Error> {
        let mut map = Map::new();
        while let Some((key, LenientValue(value))) = entries.next_entry()? {
            map.insert(key, value);
        }
        Ok(map.into())
    }

    fn visit_seq<S: de::SeqAccess<'de>>(self, mut items: S) -> Result<Value, S::Error> {
        let mut array = Vec::new();
        while let Some(LenientValue(item)) = items.next_element()? {
            array.push(item);
        }
        Ok(array.into())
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
