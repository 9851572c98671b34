//! A card's operations on a JSON document. Whatever they do not name is kept.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::{self, Path, Step};

pub const APPEND: &str = "-";
const OPS_LIMIT: usize = 50;
const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Op {
    pub op: Verb,
    /// An array of segments, not a JSON Pointer. Missing parents are created. "-" appends to an array.
    pub path: Vec<Step>,
    /// Any JSON value. Required for add and replace.
    #[serde(
        default,
        deserialize_with = "json::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub value: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Add,
    Replace,
    Remove,
}

/// All of the operations or none. An error names the path at fault, and quotes nothing from the document.
pub fn apply(document: &Value, ops: &[Op]) -> Result<Value, String> {
    apply_with(document, ops, |document, op| op.apply(document))
}

/// As `apply`, for a kind of document that has its own rules for one operation.
pub fn apply_with(
    document: &Value,
    ops: &[Op],
    mut one: impl FnMut(&mut Value, &Op) -> Result<(), String>,
) -> Result<Value, String> {
    if !(1..=OPS_LIMIT).contains(&ops.len()) {
        return Err(format!("a card has from 1 to {OPS_LIMIT} operations"));
    }
    if ops
        .iter()
        .any(|op| !(1..=DEPTH_LIMIT).contains(&op.path.len()))
    {
        return Err(format!("a path has from 1 to {DEPTH_LIMIT} segments"));
    }
    let mut patched = document.clone();
    for op in ops {
        one(&mut patched, op).map_err(|fault| format!("{}: {fault}", op.place()))?;
    }
    Ok(patched)
}

impl Op {
    /// The path as it was given, which is how the model knows it.
    pub fn place(&self) -> String {
        serde_json::to_string(&self.path).unwrap_or_default()
    }

    /// The path with each segment read as `document` reads it: an index in a list, and a key anywhere else.
    pub fn resolve(&self, document: &Value) -> Path {
        self.path.iter().fold(Path::default(), |path, step| {
            let (name, held) = (
                step.to_string(),
                path.get(document).filter(|held| !held.is_null()),
            );
            match held {
                Some(Value::Array(items)) if name == APPEND => path.index(items.len()),
                Some(Value::Array(_)) => name
                    .parse()
                    .map_or_else(|_| path.key(&name), |index| path.index(index)),
                None if name == APPEND || *step == Step::Index(0) => path.index(0),
                _ => path.key(&name),
            }
        })
    }

    pub fn apply(&self, document: &mut Value) -> Result<(), String> {
        let path = self.resolve(document);
        let value = match (self.op, &self.value) {
            (Verb::Remove, _) if path.get(document).is_none() => {
                return Err("there is nothing here to remove".into());
            }
            (Verb::Remove, _) => {
                path.put(document, None);
                return Ok(());
            }
            (_, None) => return Err("add and replace need a value".to_owned()),
            (_, Some(value)) => value.clone(),
        };
        let mut holder = document;
        for (depth, (step, given)) in path.0.iter().zip(&self.path).enumerate() {
            let (is_last, appends) = (depth + 1 == path.0.len(), given.to_string() == APPEND);
            if holder.is_null() {
                *holder = if matches!(step, Step::Index(_)) {
                    Value::Array(Vec::new())
                } else {
                    Map::new().into()
                };
            }
            let parent = Path(path.0[..depth].to_vec());
            holder = match (holder, step) {
                (Value::Object(_), _) if appends => {
                    return Err(format!(
                        "\"-\" appends to an array, and {parent} is an object"
                    ));
                }
                (Value::Object(map), Step::Key(key)) => map.entry(key).or_insert(Value::Null),
                (Value::Array(items), &Step::Index(index)) => {
                    let inserts =
                        appends || (self.op == Verb::Add && (is_last || items.is_empty()));
                    if index >= items.len() + usize::from(inserts) {
                        return Err(format!("{parent} has no item {index}; \"-\" appends one"));
                    }
                    if inserts {
                        items.insert(index, Value::Null);
                    }
                    &mut items[index]
                }
                (Value::Array(_), _) => {
                    return Err(format!(
                        "{parent} is an array, so it takes an index or \"-\""
                    ));
                }
                _ => {
                    return Err(format!(
                        "{parent} is a single value, with nothing inside it"
                    ));
                }
            };
        }
        *holder = value;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn patched(document: &Value, ops: Value) -> Result<Value, String> {
        apply(document, &serde_json::from_value::<Vec<Op>>(ops).unwrap())
    }

    #[test]
    fn the_four_examples_of_the_specification() {
        let start = json!({"openapi": "3.1.0"});
        let first = patched(
            &start,
            json!([{"op": "add", "path": ["paths", "/products"], "value": {"get": {}}}]),
        )
        .unwrap();
        assert_eq!(
            first,
            json!({"openapi": "3.1.0", "paths": {"/products": {"get": {}}}})
        );
        let total = json!([
            "paths",
            "/products",
            "get",
            "responses",
            "200",
            "content",
            "application/json",
            "schema",
            "properties",
            "total"
        ]);
        let rest = json!([
            {"op": "add", "path": ["paths", "/products", "get", "parameters", "-"], "value": {}},
            {"op": "replace", "path": total, "value": {"type": "integer"}},
            {"op": "replace", "path": ["paths", "/products", "get", "summary"], "value": "..."},
        ]);
        let schema = json!({"properties": {"total": {"type": "integer"}}});
        assert_eq!(
            patched(&first, rest).unwrap()["paths"]["/products"]["get"],
            json!({"parameters": [{}], "responses": {"200": {"content": {"application/json": {"schema": schema}}}}, "summary": "..."})
        );
    }

    #[test]
    fn a_fault_names_its_path_and_null_is_a_value() {
        let document = json!({"list": [1], "text": "t"});
        for (op, fault) in [
            (
                json!({"op": "replace", "path": ["list", 1], "value": 0}),
                r#"["list",1]: list has no item 1"#,
            ),
            (
                json!({"op": "add", "path": ["list", "x"], "value": 0}),
                "list is an array",
            ),
            (
                json!({"op": "add", "path": ["text", "x"], "value": 0}),
                "text is a single value",
            ),
            (
                json!({"op": "add", "path": ["-"], "value": 0}),
                "appends to an array",
            ),
            (
                json!({"op": "remove", "path": ["gone"]}),
                "nothing here to remove",
            ),
            (json!({"op": "add", "path": ["new"]}), "need a value"),
            (
                json!({"op": "add", "path": [], "value": 0}),
                "from 1 to 32 segments",
            ),
        ] {
            let error = patched(&document, json!([op])).unwrap_err();
            assert!(error.contains(fault), "{error}");
        }
        let ops = json!([{"op": "replace", "path": ["text"], "value": null}, {"op": "add", "path": ["list", "0"], "value": 0}]);
        assert_eq!(
            patched(&document, ops).unwrap(),
            json!({"list": [0, 1], "text": null})
        );
    }

    fn documents() -> impl Strategy<Value = Value> {
        prop_oneof![Just(Value::Null), (0..4).prop_map(Value::from)].prop_recursive(
            3,
            24,
            3,
            |inner| {
                prop_oneof![
                    prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                    prop::collection::vec(("[ab0]", inner), 0..4).prop_map(Value::from_iter),
                ]
            },
        )
    }

    fn ops() -> impl Strategy<Value = Op> {
        let step =
            prop_oneof![3 => "[ab0-]".prop_map(Step::Key), 1 => (0_usize..2).prop_map(Step::Index)];
        (
            prop::sample::select(vec![Verb::Add, Verb::Replace, Verb::Remove]),
            prop::collection::vec(step, 1..4),
            documents(),
        )
            .prop_map(|(op, path, value)| Op {
                op,
                path,
                value: Some(value),
            })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        /// Undoing the one named place by hand must give back the document, key order and all.
        #[test]
        fn a_patch_touches_only_the_paths_that_it_names(a in documents(), b in documents(), op in ops()) {
            let before = json!({"a": a, "b": b});
            let (path, Ok(mut after)) = (op.resolve(&before), apply(&before, std::slice::from_ref(&op))) else { return Ok(()) };
            if op.op == Verb::Remove {
                let mut expected = before.clone();
                path.put(&mut expected, None);
                prop_assert_eq!(after.to_string(), expected.to_string());
                return Ok(());
            }
            prop_assert_eq!(path.get(&after), op.value.as_ref());
            let prefixes = (1..=path.0.len()).map(|length| Path(path.0[..length].to_vec()));
            let made = prefixes.clone().find(|prefix| prefix.get(&before).is_none_or(Value::is_null)).unwrap_or(path);
            let length = |document: &Value| made.parent()?.get(document)?.as_array().map(Vec::len);
            let old = made.get(&before).filter(|_| length(&after) == length(&before)).cloned();
            made.put(&mut after, old);
            prop_assert_eq!(after.to_string(), before.to_string());
        }
    }
}
