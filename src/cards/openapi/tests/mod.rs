//! Tests of what a card may do to an OpenAPI document.

mod lists;
mod path_items;
mod references;
mod valid_3_1;

use serde_json::json;

use super::{
    rules::{self, Focus, ReadOperations},
    *,
};
use crate::cards::ops::Op;

const VERSIONS: [&str; 2] = ["3.0.3", "3.1.0"];

/// A small API. It already has one error: the field `stray` in `GET /orders`.
fn shop(version: &str) -> Value {
    let responses = json!({
        "200": {
            "description": "ok",
            "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Product"}}},
        },
    });
    let list_products = json!({
        "summary": "List",
        "x-protocol": "a2a",
        "tags": ["a"],
        "parameters": [
            {"$ref": "#/components/parameters/Limit"},
            {"in": "query", "name": "q", "schema": {}},
        ],
        "responses": responses,
    });

    json!({
        "openapi": version,
        "info": {"title": "Shop", "version": "1"},
        "paths": {
            "/products": {"get": list_products},
            "/orders": {"get": {"operationId": "orders", "responses": responses, "stray": 1}},
        },
        "components": {
            "schemas": {"Product": {"type": "object"}},
            "parameters": {"Limit": {"in": "query", "name": "limit", "schema": {}}},
        },
    })
}

/// Builds a patch operation. The segments of `path` are separated by spaces.
fn op(verb: &str, path: &str, value: Value) -> Op {
    let segments: Vec<&str> = path.split(' ').collect();
    serde_json::from_value(json!({"op": verb, "path": segments, "value": value})).unwrap()
}

fn add(path: &str, value: Value) -> Op {
    op("add", path, value)
}

fn replace(path: &str, value: Value) -> Op {
    op("replace", path, value)
}

fn new_operation() -> Value {
    json!({"responses": {"200": {"description": "ok"}}})
}

fn limit_parameter() -> Value {
    json!({"in": "query", "name": "limit", "schema": {"type": "integer"}})
}

#[track_caller]
fn assert_refused<T: fmt::Debug>(result: Result<T, String>, expected: &str) {
    let error = result.unwrap_err();
    assert!(error.contains(expected), "{error}");
}

#[track_caller]
fn assert_refused_in_both_versions(op: Op, expected: &str) {
    for version in VERSIONS {
        let error = rules::apply(&shop(version), std::slice::from_ref(&op)).unwrap_err();
        assert!(error.contains(expected), "{version}: {error}");
    }
}

#[test]
fn a_value_is_merged_into_an_existing_operation() {
    let edit = json!({
        "summary": "All",
        "tags": ["b"],
        "parameters": [{"in": "query", "name": "q", "required": true}],
    });
    let header = json!({"in": "header", "name": "q", "schema": {}});
    let ops = [
        replace("paths /products", json!({"get": edit})),
        add("paths /products get parameters -", header.clone()),
    ];

    let mut expected = shop("3.0.3");
    let operation = &mut expected["paths"]["/products"]["get"];
    operation["summary"] = json!("All");
    operation["tags"] = json!(["b"]);
    operation["parameters"][1]["required"] = json!(true);
    operation["parameters"].as_array_mut().unwrap().push(header);
    assert_eq!(rules::apply(&shop("3.0.3"), &ops), Ok(expected));
}

#[test]
fn appending_an_existing_parameter_does_not_repeat_it() {
    let append = add("paths /products get parameters -", limit_parameter());

    let after = rules::apply(&shop("3.1.0"), &[append]).unwrap();

    let parameters = &after["paths"]["/products"]["get"]["parameters"];
    assert_eq!(items(parameters).count(), 2);
}

#[test]
fn inserting_an_existing_parameter_is_refused() {
    let insert = add("paths /products get parameters 0", limit_parameter());

    assert_refused(rules::apply(&shop("3.1.0"), &[insert]), "limit twice");
}

#[test]
fn the_bundled_schemas_load_without_a_caveat() {
    for version in VERSIONS {
        assert_eq!(
            official_schemas::schema_for(&shop(version)).unwrap().caveat,
            None
        );
    }
}

#[test]
fn an_error_that_the_document_already_had_is_ignored() {
    let ops = [add("paths /orders get x-any", json!({"a": 1}))];

    for version in VERSIONS {
        assert_eq!(rules::apply(&shop(version), &ops).err(), None);
    }
}

#[test]
fn a_ref_inside_an_example_is_only_data() {
    let ops = [add(
        "components schemas Product example",
        json!({"$ref": "data"}),
    )];

    for version in VERSIONS {
        assert_eq!(rules::apply(&shop(version), &ops).err(), None);
    }
}

#[test]
fn a_card_must_fit_the_schema_of_openapi() {
    assert_refused_in_both_versions(
        add("paths /orders get responses 404", json!({})),
        "responses.404.description: is required",
    );
    assert_refused_in_both_versions(
        add("paths /orders get sumary", json!("s")),
        "sumary: is not a known field",
    );
    assert_refused_in_both_versions(
        replace("components schemas Product type", json!("thing")),
        "Product.type",
    );
    assert_refused_in_both_versions(replace("openapi", json!("2.0")), "3.0 or 3.1");
}

#[test]
fn a_schema_that_is_in_use_cannot_be_removed() {
    assert_refused_in_both_versions(
        op("remove", "components schemas Product", Value::Null),
        "#/components/schemas/Product: leads nowhere",
    );
}

#[test]
fn a_new_reference_must_lead_to_a_value_in_this_file() {
    for (path, reference) in [
        ("components schemas New", "other.yaml#/New"),
        ("paths /orders get responses default", "#/no"),
        ("components schemas Loop", "#/components/schemas/Loop"),
    ] {
        assert_refused_in_both_versions(add(path, json!({"$ref": reference})), "leads nowhere");
    }
}

#[test]
fn a_reference_in_a_parameter_list_must_lead_to_a_parameter() {
    let schema = json!({"$ref": "#/components/schemas/Product"});

    assert_refused_in_both_versions(
        add("paths /orders get parameters -", schema),
        "is not a parameter",
    );
}

#[test]
fn operation_ids_and_paths_must_be_unique() {
    assert_refused_in_both_versions(
        add("paths /products get operationId", json!("orders")),
        "used twice",
    );
    assert_refused_in_both_versions(
        add("paths", json!({"/p/{a}": {}, "/p/{b}": {}})),
        "is there twice",
    );
}

#[test]
fn path_parameters_and_security_schemes_must_be_declared() {
    assert_refused_in_both_versions(
        add("paths /products/{id} get", new_operation()),
        "lacks the path parameter id",
    );
    assert_refused_in_both_versions(
        add("security", json!([{"nope": []}])),
        "not among the securitySchemes",
    );
}

#[test]
fn an_operation_that_changes_nothing_is_refused() {
    assert_refused_in_both_versions(
        replace("paths /products get summary", json!("List")),
        "has this already",
    );
    assert_refused_in_both_versions(
        add("paths /products get tags -", json!("a")),
        "has this already",
    );
}

/// A chat about the shop's API, in which the model proposes cards.
struct DesignChat {
    document: Value,
    focus: Focus,
    read_operations: ReadOperations,
}

impl DesignChat {
    fn with_nothing_read() -> Self {
        Self {
            document: shop("3.1.0"),
            focus: Focus::default(),
            read_operations: ReadOperations::new(),
        }
    }

    fn with_everything_read() -> Self {
        Self::having_read(shop("3.1.0"))
    }

    fn having_read(document: Value) -> Self {
        let mut chat = Self::with_nothing_read();
        chat.document = document;

        for (operation, definition) in operations(&chat.document) {
            chat.read_operations.insert(operation, definition.clone());
        }
        chat
    }

    fn focused_on_products() -> Self {
        let mut chat = Self::with_everything_read();
        chat.operator_says("Add a limit to `GET /products`, please.");
        chat
    }

    fn operator_says(&mut self, message: &str) {
        self.focus.update_from_message(message, &self.document);
    }

    fn propose(&self, ops: &[Op]) -> Result<(), String> {
        let after = rules::apply(&self.document, ops)?;
        rules::check_proposal(&self.document, &after, &self.focus, &self.read_operations)
    }
}

fn edit_summary(api_path: &str) -> [Op; 1] {
    [replace(
        &format!("paths {api_path} get summary"),
        json!("New"),
    )]
}

fn edit_product_schema() -> [Op; 1] {
    [add("components schemas Product title", json!("P"))]
}

#[test]
fn an_operation_must_be_read_before_it_is_edited() {
    let edit = edit_summary("/products");

    assert_refused(
        DesignChat::with_nothing_read().propose(&edit),
        "GET /products: read it",
    );
    assert_eq!(DesignChat::with_everything_read().propose(&edit), Ok(()));
}

#[test]
fn the_operations_of_a_path_must_be_read_before_a_shared_field_is_edited() {
    let chat = DesignChat::with_nothing_read();
    let edit = add("paths /products description", json!("d"));

    assert_refused(chat.propose(&[edit]), "GET /products: read it");
}

#[test]
fn a_card_has_at_most_five_patch_operations() {
    let chat = DesignChat::with_everything_read();
    let six_ops: Vec<Op> = (0..6)
        .map(|number| add(&format!("paths /p{number} get"), new_operation()))
        .collect();

    assert_eq!(chat.propose(&six_ops[..5]), Ok(()));
    assert_refused(chat.propose(&six_ops), "at most 5 operations");
}

#[test]
fn a_card_changes_at_most_five_operations_of_the_api() {
    let chat = DesignChat::with_everything_read();
    let six_methods: Value = METHODS[..6]
        .iter()
        .map(|method| (*method, new_operation()))
        .collect();

    assert_refused(chat.propose(&[add("paths /p", six_methods)]), "changes 6");
}

#[test]
fn only_the_operation_in_focus_may_change() {
    let chat = DesignChat::focused_on_products();

    assert_eq!(chat.propose(&edit_summary("/products")), Ok(()));
    assert_refused(
        chat.propose(&edit_summary("/orders")),
        "only GET /products is in focus",
    );
    assert_refused(chat.propose(&edit_product_schema()), "is in focus");
}

#[test]
fn a_new_schema_is_allowed_only_if_the_operation_in_focus_uses_it() {
    let chat = DesignChat::focused_on_products();
    let add_schema = add("components schemas Query", json!({}));
    let use_schema = replace(
        "paths /products get parameters 1 schema",
        json!({"$ref": "#/components/schemas/Query"}),
    );

    assert_eq!(chat.propose(&[add_schema.clone(), use_schema]), Ok(()));
    assert_refused(chat.propose(&[add_schema]), "is in focus");
}

#[test]
fn naming_a_schema_adds_it_to_the_focus() {
    let mut chat = DesignChat::focused_on_products();

    chat.operator_says("and give Product a title.");

    assert_eq!(chat.propose(&edit_product_schema()), Ok(()));
}

#[test]
fn naming_another_operation_moves_the_focus_and_drops_its_schemas() {
    let mut chat = DesignChat::focused_on_products();
    chat.operator_says("and give Product a title.");

    chat.operator_says("теперь get /orders");

    assert_eq!(chat.propose(&edit_summary("/orders")), Ok(()));
    assert_refused(chat.propose(&edit_product_schema()), "is in focus");
}
