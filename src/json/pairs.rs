//! Named values that are written as a list of pairs, such as `[{"name": "total", "value": 5}]`.

use serde_json::{Map, Value};

use super::{entry_named, items};

/// The keys under which a pair may have its name, the most telling first.
const NAME_KEYS: [&str; 8] = [
    "key",
    "name",
    "field",
    "field_name",
    "field_key",
    "path",
    "code",
    "id",
];
const VALUE_KEYS: [&str; 4] = ["value", "field_value", "current_value", "val"];

/// The two keys of each pair in a list, in the sender's spelling.
#[derive(Clone, Debug, PartialEq)]
pub struct PairKeys {
    pub name: String,
    pub value: String,
}

impl PairKeys {
    /// The keys of a list in which every item has a name, and some item has a value.
    pub fn of(list: &Value) -> Option<Self> {
        let pairs = list.as_array()?;

        let spelling = |name: &str| {
            let entry = pairs.iter().find_map(|pair| entry_named(pair, name));
            entry.map(|(key, _)| key.clone())
        };
        let name = NAME_KEYS
            .into_iter()
            .filter_map(spelling)
            .find(|key| pairs.iter().all(|pair| pair[key].is_string()))?;
        let value = VALUE_KEYS.into_iter().find_map(spelling)?;

        Some(Self { name, value })
    }

    /// The pairs as an object. A pair whose value is left out has null.
    fn read(&self, list: &Value) -> Map<String, Value> {
        let mut fields = Map::new();

        for pair in items(list) {
            if let Some(name) = pair[&self.name].as_str() {
                fields.insert(name.to_owned(), pair[&self.value].clone());
            }
        }

        fields
    }
}

/// The named values of an object, or of a list of pairs. A list in which a name occurs twice has
/// none, because an object would hide one of its values.
pub fn as_fields(value: &Value) -> Option<Map<String, Value>> {
    match value {
        Value::Object(fields) => return Some(fields.clone()),
        // This is also how PHP writes an empty object.
        Value::Array(pairs) if pairs.is_empty() => return Some(Map::new()),
        _ => {}
    }

    let fields = PairKeys::of(value)?.read(value);
    (fields.len() == items(value).count()).then_some(fields)
}

/// The value of the pair with this name.
pub fn pair_value<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    let keys = PairKeys::of(list)?;

    items(list)
        .find(|pair| pair[&keys.name] == name)?
        .get(&keys.value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pairs_are_read_as_an_object() {
        let pairs = json!([{"Name": "total", "Value": 5, "Confidence": 0.4}, {"Name": "date"}]);

        let fields = as_fields(&pairs).map(Value::Object);

        assert_eq!(fields, Some(json!({"total": 5, "date": null})));
    }

    #[test]
    fn pairs_that_repeat_a_name_are_not_fields() {
        let pairs = json!([{"name": "line", "value": 1}, {"name": "line", "value": 2}]);

        assert_eq!(as_fields(&pairs), None);
    }
}
