//! Tests of what `add` and `replace` do to a list.

use super::*;

fn shop_with_security() -> Value {
    let scheme = json!({"type": "http", "scheme": "bearer"});

    let mut document = shop("3.1.0");
    document["components"]["securitySchemes"] = json!({"key": scheme, "admin": scheme});
    document["paths"]["/products"]["get"]["security"] = json!([{"key": []}]);
    document["paths"]["/products"]["servers"] = json!([{"url": "/old"}]);
    document
}

fn products_after(op: Op) -> Value {
    let after = rules::apply(&shop_with_security(), &[op]).unwrap();
    after["paths"]["/products"].clone()
}

#[test]
fn replace_sets_a_list_inside_an_operation() {
    for security in [json!([{"admin": []}]), json!([])] {
        let edit = replace("paths /products get", json!({"security": security}));

        assert_eq!(products_after(edit)["get"]["security"], security);
    }
}

#[test]
fn replace_sets_a_list_of_a_path() {
    let servers = json!([{"url": "/new"}]);
    let edit = replace("paths /products servers", servers.clone());

    assert_eq!(products_after(edit)["servers"], servers);
}

#[test]
fn add_extends_a_list() {
    let edit = add("paths /products get", json!({"tags": ["b"]}));

    assert_eq!(products_after(edit)["get"]["tags"], json!(["a", "b"]));
}
