//! Finding values inside JSON text without building its tree, so that records stay exactly as they were sent.

use std::{borrow::Cow, collections::HashMap, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{config::dialect::Pointers, json};

pub fn at<'a>(document: &'a RawValue, names: &[String]) -> Option<&'a RawValue> {
    names.iter().try_fold(document, |value, name| {
        match value.get().as_bytes().first()? {
            b'{' => serde_json::from_str::<HashMap<String, &RawValue>>(value.get())
                .ok()?
                .remove(name),
            b'[' => serde_json::from_str::<Vec<&RawValue>>(value.get())
                .ok()?
                .get(name.parse::<usize>().ok()?)
                .copied(),
            _ => None,
        }
    })
}

/// A string's text, borrowed unless it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Picks `N` values out of an object in one pass over its text.
pub struct Picker<const N: usize> {
    wanted: Vec<Wanted>,
}

struct Wanted {
    key: String,
    below: Vec<String>,
    slot: usize,
}

impl<const N: usize> Picker<N> {
    pub fn new(slots: [&Pointers; N]) -> Self {
        let mut wanted = Vec::new();
        for (slot, pointers) in slots.into_iter().enumerate() {
            for mut names in pointers
                .iter()
                .map(json::pointer_names)
                .filter(|names| !names.is_empty())
            {
                wanted.push(Wanted {
                    key: names.remove(0),
                    below: names,
                    slot,
                });
            }
        }
        Self { wanted }
    }

    /// `None` unless the whole text is one valid JSON object.
    pub fn pick<'a>(&self, text: &'a str) -> Option<[Option<&'a RawValue>; N]> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let picked = parser.deserialize_map(self).ok()?;
        parser.end().ok().map(|()| picked)
    }
}

impl<'a, const N: usize> Visitor<'a> for &Picker<N> {
    type Value = [Option<&'a RawValue>; N];

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let (mut picked, mut ranks) = ([None; N], [usize::MAX; N]);
        while let Some(Text(key)) = map.next_key()? {
            let mut matches = self
                .wanted
                .iter()
                .enumerate()
                .filter(|(_, wanted)| wanted.key == key)
                .peekable();
            if matches.peek().is_none() {
                map.next_value::<IgnoredAny>()?;
                continue;
            }
            let value: &RawValue = map.next_value()?;
            for (rank, wanted) in matches {
                // `<=` lets the last of two equal keys win, as it does when the tree is built.
                if rank <= ranks[wanted.slot]
                    && let Some(found) =
                        at(value, &wanted.below).filter(|found| found.get() != "null")
                {
                    (picked[wanted.slot], ranks[wanted.slot]) = (Some(found), rank);
                }
            }
        }
        Ok(picked)
    }
}
