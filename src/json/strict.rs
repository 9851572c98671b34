//! Parsing JSON in which no object may have the same key twice.

use std::{collections::HashSet, fmt};

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

/// Parses JSON that a person wrote. A repeated key is most likely a mistake, so it is an error,
/// whereas `serde_json` would silently keep the last value.
pub fn parse_strictly(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str::<UniqueKeys>(text)?;
    serde_json::from_str(text)
}

/// Deserializes from any JSON that has no repeated key, and keeps none of the data.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> de::Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<M: de::MapAccess<'de>>(self, mut map: M) -> Result<Self, M::Error> {
        let mut seen_keys = HashSet::new();

        while let Some((key, _)) = map.next_entry::<String, Self>()? {
            if seen_keys.contains(&key) {
                let message = format!("the key \"{key}\" is given twice");
                return Err(de::Error::custom(message));
            }
            seen_keys.insert(key);
        }

        Ok(self)
    }

    fn visit_seq<S: de::SeqAccess<'de>>(self, mut items: S) -> Result<Self, S::Error> {
        // Deserializing an item is what checks it.
        while items.next_element::<Self>()?.is_some() {}

        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }
}
