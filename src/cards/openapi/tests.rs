use serde_json::json;

use super::{
    rules::{self, Focus, Read},
    *,
};
use crate::cards::ops::Op;

fn shop(version: &str) -> Value {
    let ok = json!({"200": {"description": "ok", "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Product"}}}}});
    json!({
        "openapi": version, "info": {"title": "Shop", "version": "1"},
        "paths": {
            "/products": {"get": {"summary": "List", "x-protocol": "a2a", "tags": ["a"], "parameters": [{"$ref": "#/components/parameters/Limit"}, {"in": "query", "name": "q", "schema": {}}], "responses": ok}},
            "/orders": {"get": {"operationId": "orders", "responses": ok, "stray": 1}},
        },
        "components": {"schemas": {"Product": {"type": "object"}}, "parameters": {"Limit": {"in": "query", "name": "limit", "schema": {}}}},
    })
}

fn op(verb: &str, path: &str, value: Value) -> Op {
    serde_json::from_value(
        json!({"op": verb, "path": path.split(' ').collect::<Vec<_>>(), "value": value}),
    )
    .unwrap()
}

fn new_operation() -> Value {
    json!({"responses": {"200": {"description": "ok"}}})
}

#[test]
fn a_value_is_merged_into_an_operation_and_a_parameter_is_never_doubled() {
    let given = json!({"get": {"summary": "All", "tags": ["b"], "parameters": [{"in": "query", "name": "q", "required": true}]}});
    let header = json!({"in": "header", "name": "q", "schema": {}});
    let ops = [
        op("replace", "paths /products", given),
        op("add", "paths /products get parameters -", header.clone()),
    ];
    let mut expected = shop("3.0.3");
    let operation = &mut expected["paths"]["/products"]["get"];
    (operation["summary"], operation["parameters"][1]["required"]) = ("All".into(), true.into());
    operation["tags"] = json!(["a", "b"]);
    operation["parameters"].as_array_mut().unwrap().push(header);
    assert_eq!(rules::apply(&shop("3.0.3"), &ops), Ok(expected));

    let limit = json!({"in": "query", "name": "limit", "schema": {"type": "integer"}});
    let after = rules::apply(
        &shop("3.1.0"),
        &[op("add", "paths /products get parameters -", limit.clone())],
    )
    .unwrap();
    assert_eq!(
        after["paths"]["/products"]["get"]["parameters"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert!(
        rules::apply(
            &shop("3.1.0"),
            &[op("add", "paths /products get parameters 0", limit)]
        )
        .unwrap_err()
        .contains("limit twice")
    );
}

#[test]
fn only_a_new_fault_refuses_a_card_in_either_version() {
    for version in ["3.0.3", "3.1.0"] {
        assert_eq!(validity::schema(&shop(version)).unwrap().caveat, None);
        assert!(
            rules::apply(
                &shop(version),
                &[op("add", "paths /orders get x-any", json!({"a": 1}))]
            )
            .is_ok()
        );
        assert!(
            rules::apply(
                &shop(version),
                &[op(
                    "add",
                    "components schemas Product example",
                    json!({"$ref": "data"})
                )]
            )
            .is_ok()
        );
        for (op, fault) in [
            (
                op("add", "paths /orders get responses 404", json!({})),
                "responses.404.description: is required",
            ),
            (
                op("add", "paths /orders get sumary", json!("s")),
                "sumary: is not a known field",
            ),
            (
                op("replace", "components schemas Product type", json!("thing")),
                "Product.type",
            ),
            (
                op("remove", "components schemas Product", Value::Null),
                "#/components/schemas/Product: leads nowhere",
            ),
            (
                op(
                    "add",
                    "components schemas New",
                    json!({"$ref": "other.yaml#/New"}),
                ),
                "leads nowhere",
            ),
            (
                op("add", "paths /products get operationId", json!("orders")),
                "used twice",
            ),
            (
                op("add", "paths /products/{id} get", new_operation()),
                "lacks the path parameter id",
            ),
            (
                op(
                    "add",
                    "paths /orders get responses default",
                    json!({"$ref": "#/no"}),
                ),
                "leads nowhere",
            ),
            (
                op(
                    "add",
                    "components schemas Loop",
                    json!({"$ref": "#/components/schemas/Loop"}),
                ),
                "leads nowhere",
            ),
            (
                op(
                    "add",
                    "paths /orders get parameters -",
                    json!({"$ref": "#/components/schemas/Product"}),
                ),
                "that is none",
            ),
            (
                op("add", "security", json!([{"nope": []}])),
                "not among the securitySchemes",
            ),
            (
                op("add", "paths", json!({"/p/{a}": {}, "/p/{b}": {}})),
                "is there twice",
            ),
            (op("replace", "openapi", json!("2.0")), "3.0 or 3.1"),
            (
                op("replace", "paths /products get summary", json!("List")),
                "has this already",
            ),
            (
                op("add", "paths /products get tags -", json!("a")),
                "has this already",
            ),
        ] {
            let said = rules::apply(&shop(version), &[op]).unwrap_err();
            assert!(said.contains(fault), "{version}: {said}");
        }
    }
}

#[test]
fn the_focus_the_reading_and_the_size_of_a_card_bound_a_proposal() {
    let (before, mut focus, mut read) = (shop("3.1.0"), Focus::default(), Read::new());
    let admit = |ops: &[Op], focus: &Focus, read: &Read| {
        rules::apply(&before, ops).and_then(|after| rules::admit(&before, &after, focus, read))
    };
    let summary = |path: &str| {
        [op(
            "replace",
            &format!("paths {path} get summary"),
            json!("New"),
        )]
    };
    assert!(
        admit(&summary("/products"), &focus, &read)
            .unwrap_err()
            .contains("GET /products: read it")
    );
    assert!(
        admit(
            &[op("add", "paths /products description", json!("d"))],
            &focus,
            &read
        )
        .is_err()
    );
    read.extend(operations(&before).map(|(name, operation)| (name, operation.clone())));
    assert_eq!(admit(&summary("/products"), &focus, &read), Ok(()));

    let six: Vec<_> = (0..6)
        .map(|n| op("add", &format!("paths /p{n} get"), new_operation()))
        .collect();
    let in_one = op(
        "add",
        "paths /p",
        METHODS[..6]
            .iter()
            .map(|method| (*method, new_operation()))
            .collect(),
    );
    assert!(admit(&six[..5], &focus, &read).is_ok() && admit(&six, &focus, &read).is_err());
    assert!(
        admit(&[in_one], &focus, &read)
            .unwrap_err()
            .contains("changes 6")
    );

    focus.hear("Add a limit to `GET /products`, please.", &before);
    let schema = [op("add", "components schemas Product title", json!("P"))];
    assert!(
        admit(&summary("/orders"), &focus, &read)
            .unwrap_err()
            .contains("only GET /products is in focus")
    );
    assert!(
        admit(&summary("/products"), &focus, &read).is_ok()
            && admit(&schema, &focus, &read).is_err()
    );
    let reference = json!({"$ref": "#/components/schemas/Query"});
    let own = [
        op("add", "components schemas Query", json!({})),
        op(
            "replace",
            "paths /products get parameters 1 schema",
            reference,
        ),
    ];
    assert!(admit(&own, &focus, &read).is_ok() && admit(&own[..1], &focus, &read).is_err());
    focus.hear("and give Product a title.", &before);
    assert_eq!(admit(&schema, &focus, &read), Ok(()));
    focus.hear("теперь get /orders", &before);
    assert!(
        admit(&summary("/orders"), &focus, &read).is_ok() && admit(&schema, &focus, &read).is_err()
    );
}
