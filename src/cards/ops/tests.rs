//! Tests of applying patch operations to a JSON document.

use proptest::prelude::*;
use serde_json::json;

use super::*;

fn patched(document: &Value, ops: Value) -> Result<Value, String> {
    let ops: Vec<Op> = serde_json::from_value(ops).unwrap();
    apply(document, &ops)
}

#[test]
fn adding_a_value_creates_its_missing_parent() {
    let document = json!({"openapi": "3.1.0"});
    let ops = json!([{"op": "add", "path": ["paths", "/products"], "value": {"get": {}}}]);

    let expected = json!({"openapi": "3.1.0", "paths": {"/products": {"get": {}}}});
    assert_eq!(patched(&document, ops), Ok(expected));
}

#[test]
fn appending_and_replacing_create_missing_arrays_and_objects() {
    let document = json!({"openapi": "3.1.0", "paths": {"/products": {"get": {}}}});
    let path_of_total = json!([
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
    let ops = json!([
        {"op": "add", "path": ["paths", "/products", "get", "parameters", "-"], "value": {}},
        {"op": "replace", "path": path_of_total, "value": {"type": "integer"}},
        {"op": "replace", "path": ["paths", "/products", "get", "summary"], "value": "..."},
    ]);

    let after = patched(&document, ops).unwrap();

    let schema = json!({"properties": {"total": {"type": "integer"}}});
    let expected = json!({
        "parameters": [{}],
        "responses": {"200": {"content": {"application/json": {"schema": schema}}}},
        "summary": "...",
    });
    assert_eq!(after["paths"]["/products"]["get"], expected);
}

#[test]
fn an_error_says_what_is_wrong_with_the_operation() {
    let document = json!({"list": [1], "text": "t"});
    let cases = [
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
    ];

    for (op, expected) in cases {
        let error = patched(&document, json!([op])).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn null_is_a_value() {
    let document = json!({"text": "t"});
    let ops = json!([{"op": "replace", "path": ["text"], "value": null}]);

    assert_eq!(patched(&document, ops), Ok(json!({"text": null})));
}

#[test]
fn a_number_in_quotes_is_an_index_in_an_array() {
    let document = json!({"list": [1]});
    let ops = json!([{"op": "add", "path": ["list", "0"], "value": 0}]);

    assert_eq!(patched(&document, ops), Ok(json!({"list": [0, 1]})));
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![Just(Value::Null), (0..4).prop_map(Value::from)];
    let max_depth = 3;
    let total_size = 24;
    let container_size = 3;

    scalar.prop_recursive(max_depth, total_size, container_size, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab0]", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn any_op() -> impl Strategy<Value = Op> {
    let verb = prop::sample::select(vec![OpKind::Add, OpKind::Replace, OpKind::Remove]);
    let step = prop_oneof![
        3 => "[ab0-]".prop_map(Step::Key),
        1 => (0_usize..2).prop_map(Step::Index),
    ];
    let path = prop::collection::vec(step, 1..4);

    (verb, path, any_value()).prop_map(|(op, path, value)| Op {
        op,
        path,
        value: Some(value),
    })
}

/// Reverts an add or a replace at `path`, including any parents that it created.
fn revert(after: &mut Value, before: &Value, path: &Path) {
    let steps = path.steps();
    let first_created = (1..=steps.len())
        .map(|length| Path(steps[..length].to_vec()))
        .find(|prefix| prefix.get(before).is_none_or(Value::is_null));
    let changed = first_created.as_ref().unwrap_or(path);

    let parent_array_length =
        |document: &Value| changed.parent()?.get(document)?.as_array().map(Vec::len);
    let was_inserted = parent_array_length(after) != parent_array_length(before);

    if was_inserted {
        changed.put(after, None);
    } else {
        changed.put(after, changed.get(before).cloned());
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded_proptest_config(2000))]

    /// The documents are compared as text, so that the order of their keys counts too.
    #[test]
    fn an_operation_changes_only_its_path(a in any_value(), b in any_value(), op in any_op()) {
        let before = json!({"a": a, "b": b});
        let path = op.resolve(&before);
        let Ok(mut after) = apply(&before, std::slice::from_ref(&op)) else {
            return Ok(());
        };

        if op.op == OpKind::Remove {
            let mut expected = before.clone();
            path.put(&mut expected, None);
            prop_assert_eq!(after.to_string(), expected.to_string());
        } else {
            prop_assert_eq!(path.get(&after), op.value.as_ref());

            revert(&mut after, &before, &path);
            prop_assert_eq!(after.to_string(), before.to_string());
        }
    }
}
