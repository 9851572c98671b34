//! Tests of cards that write at or beside a `$ref`.

use super::*;

const ANSWER: &str = "paths /products get responses 200 content application/json schema";
const PRODUCT: &str = "#/components/schemas/Product";

fn answer_after(version: &str, op: Op) -> Value {
    let after = rules::apply(&shop(version), &[op]).unwrap();
    let response = &after["paths"]["/products"]["get"]["responses"]["200"];

    response["content"]["application/json"]["schema"].clone()
}

fn limit_after(version: &str, parameter: Value) -> Value {
    let edit = add("paths /products get parameters -", parameter);
    let after = rules::apply(&shop(version), &[edit]).unwrap();

    after["paths"]["/products"]["get"]["parameters"][0].clone()
}

#[test]
fn nothing_is_written_beside_a_reference_in_3_0() {
    for edit in [
        replace(&format!("{ANSWER} properties total"), json!({})),
        add(ANSWER, json!({"nullable": true})),
        replace(ANSWER, json!({"$ref": PRODUCT, "description": "d"})),
        add("paths /products get parameters 0 required", json!(true)),
    ] {
        assert_refused(rules::apply(&shop("3.0.3"), &[edit]), "3.0 ignores");
    }
}

#[test]
fn an_old_field_beside_a_reference_blocks_only_its_own_edit() {
    let mut document = shop("3.0.3");
    document["components"]["schemas"]["Old"] = json!({"$ref": PRODUCT, "title": "a"});
    let edit = replace("components schemas Old title", json!("b"));

    assert_eq!(rules::apply(&document, &edit_product_schema()).err(), None);
    assert_refused(rules::apply(&document, &[edit]), "3.0 ignores");
}

#[test]
fn a_merge_keeps_the_reference_in_3_1() {
    let answer = answer_after("3.1.0", add(ANSWER, json!({"description": "d"})));

    assert_eq!(answer, json!({"$ref": PRODUCT, "description": "d"}));
}

#[test]
fn another_schema_takes_the_place_of_a_reference() {
    let list = json!({"type": "array", "items": {"$ref": PRODUCT}});
    let wrapper = json!({"allOf": [{"$ref": PRODUCT}], "description": "d"});

    for version in VERSIONS {
        for schema in [&list, &wrapper] {
            assert_eq!(&answer_after(version, add(ANSWER, schema.clone())), schema);
        }
    }
}

#[test]
fn describing_a_shared_parameter_keeps_its_reference_in_3_1() {
    let edit = json!({"in": "query", "name": "limit", "description": "d"});
    let expected = json!({"$ref": "#/components/parameters/Limit", "description": "d"});

    assert_eq!(limit_after("3.1.0", edit), expected);
}

#[test]
fn an_edited_copy_of_a_shared_parameter_keeps_its_other_fields() {
    let edit = json!({"in": "query", "name": "limit", "required": true});
    let expected = json!({"in": "query", "name": "limit", "schema": {}, "required": true});

    for version in VERSIONS {
        assert_eq!(limit_after(version, edit.clone()), expected);
    }
}
