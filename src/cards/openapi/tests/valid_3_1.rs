//! Tests that what the specification of OpenAPI 3.1 allows is accepted.

use super::*;

#[track_caller]
fn assert_accepted(path: &str, value: Value) {
    assert_eq!(
        rules::apply(&shop("3.1.0"), &[add(path, value)]).err(),
        None
    );
}

#[test]
fn a_server_may_have_variables() {
    let variables = json!({"region": {"default": "eu"}});
    let server = json!({"url": "https://{region}.example.com", "variables": variables});

    assert_accepted("servers -", server);
}

#[test]
fn a_url_may_be_relative() {
    let flows = json!({"password": {"tokenUrl": "token", "scopes": {}}});

    assert_accepted(
        "components securitySchemes login",
        json!({"type": "oauth2", "flows": flows}),
    );
    assert_accepted("externalDocs", json!({"url": "/docs"}));
}

#[test]
fn a_link_may_have_a_server_and_constant_parameters() {
    let link = json!({"operationId": "orders", "server": {"url": "/"}, "parameters": {"page": 1}});

    assert_accepted("components links Next", link);
}

#[test]
fn a_callback_may_have_an_extension() {
    assert_accepted("components callbacks Done", json!({"x-note": "n"}));
}

#[test]
fn a_reference_may_lead_into_a_schema_with_an_id() {
    let id = "https://example.com/tree";
    let properties = json!({"parent": {"$ref": id}, "leaf": {"$ref": "#/$defs/leaf"}});
    let tree = json!({"$id": id, "$defs": {"leaf": {}}, "properties": properties});

    assert_accepted("components schemas Tree", tree);
}
