//! Which items of a changed map or list are the old ones, so that each keeps its lines and its comments.

use serde_json::Value;
use similar::{Algorithm, capture_diff_slices};

use super::outline::{Item, Node};
use crate::json;

pub struct Alignment<'v> {
    /// Each item in the text, with its old value and, unless it goes, its new one.
    pub kept: Vec<(&'v Value, Option<&'v Value>)>,
    pub added: Vec<Added<'v>>,
}

pub struct Added<'v> {
    /// The place of the old item that it goes before.
    pub at: usize,
    pub key: Option<&'v str>,
    pub value: &'v Value,
}

pub fn of<'v>(node: &Node, old: &'v Value, new: &'v Value) -> Option<Alignment<'v>> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            // What a merge key brings in has no place here. It can be overridden, and is then one more entry.
            let pair = |item: &Item| {
                item.key
                    .as_ref()
                    .and_then(|key| Some((old.get(key)?, new.get(key))))
                    .unwrap_or((&Value::Null, Some(&Value::Null)))
            };
            let is_written =
                |key: &String| node.items.iter().any(|item| item.key.as_ref() == Some(key));
            let added = new
                .iter()
                .filter(|(key, value)| old.get(*key) != Some(value) && !is_written(key));
            Some(Alignment {
                kept: node.items.iter().map(pair).collect(),
                added: added
                    .map(|(key, value)| Added {
                        at: node.items.len(),
                        key: Some(key),
                        value,
                    })
                    .collect(),
            })
        }
        (Value::Array(old), Value::Array(new)) if old.len() == node.items.len() => {
            Some(of_lists(old, new))
        }
        _ => None,
    }
}

fn of_lists<'v>(old: &'v [Value], new: &'v [Value]) -> Alignment<'v> {
    let [old_texts, new_texts] =
        [old, new].map(|items| Vec::from_iter(items.iter().map(Value::to_string)));
    let mut partners = vec![None; old.len()];
    for run in capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
        let (mut free, is_even) = (
            run.new_range(),
            run.old_range().len() == run.new_range().len(),
        );
        for place in run.old_range() {
            partners[place] = free
                .clone()
                .find(|other| is_edit_of(&old[place], &new[*other], is_even));
            free.start = partners[place].map_or(free.start, |taken| taken + 1);
        }
    }
    let added = |(place, value)| {
        let at = partners
            .iter()
            .position(|partner| *partner >= Some(place))
            .unwrap_or(old.len());
        (partners.get(at) != Some(&Some(place))).then_some(Added {
            at,
            key: None,
            value,
        })
    };
    Alignment {
        kept: old
            .iter()
            .zip(&partners)
            .map(|(old, partner)| (old, partner.map(|place| &new[place])))
            .collect(),
        added: new.iter().enumerate().filter_map(added).collect(),
    }
}

/// A parameter or a tag is known by its name. `is_even` is that as many items came in this stretch as went.
fn is_edit_of(old: &Value, new: &Value, is_even: bool) -> bool {
    let is_renamed = || is_even && json::changes(old, new).len() == 1;
    if old.is_object() {
        old.get("name") == new.get("name") || is_renamed()
    } else {
        is_even
    }
}
