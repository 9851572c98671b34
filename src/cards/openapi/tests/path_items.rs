//! Tests of webhooks, and of path items behind a `$ref`.

use super::*;

const WEBHOOK: &str = "webhooks sold post";
const REFERENCED: &str = "components pathItems Pets get";

fn pet_shop() -> Value {
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Pets", "version": "1"},
        "paths": {
            "/pets": {"$ref": "#/components/pathItems/Pets"},
            "/far": {"$ref": "far.yaml"},
            "/loop": {"$ref": "#/paths/~1loop"},
        },
        "webhooks": {"sold": {"post": new_operation()}},
        "components": {"pathItems": {"Pets": {"get": new_operation()}}},
    })
}

fn summarise(operation: &str) -> [Op; 1] {
    [replace(operation, json!({"summary": "New"}))]
}

fn chat_focused_on(message: &str, document: Value) -> DesignChat {
    let mut chat = DesignChat::having_read(document);
    chat.operator_says(message);
    chat
}

#[test]
fn they_are_listed() {
    let names: Vec<String> = operations(&pet_shop())
        .map(|(operation, _)| operation.to_string())
        .collect();

    assert_eq!(names, ["GET /pets", "POST webhook:sold"]);
}

#[test]
fn they_must_be_read_before_they_are_edited() {
    let mut chat = DesignChat::with_nothing_read();
    chat.document = pet_shop();

    assert_refused(
        chat.propose(&summarise(WEBHOOK)),
        "POST webhook:sold: read it",
    );
    assert_refused(chat.propose(&summarise(REFERENCED)), "GET /pets: read it");
}

#[test]
fn a_value_is_merged_into_them() {
    for operation in [WEBHOOK, REFERENCED] {
        let after = rules::apply(&pet_shop(), &summarise(operation)).unwrap();

        let changes = rules::changes(&pet_shop(), &after);
        assert_eq!(changes.len(), 1, "{changes:?}");
    }
}

#[test]
fn a_webhook_can_be_in_focus() {
    let chat = chat_focused_on("POST webhook:sold", pet_shop());

    assert_eq!(chat.propose(&summarise(WEBHOOK)), Ok(()));
    assert_refused(chat.propose(&summarise(REFERENCED)), "is in focus");
}

#[test]
fn the_focus_follows_a_reference() {
    let chat = chat_focused_on("GET /pets", pet_shop());

    assert_eq!(chat.propose(&summarise(REFERENCED)), Ok(()));
    assert_refused(chat.propose(&summarise(WEBHOOK)), "is in focus");
}

#[test]
fn a_path_item_is_not_edited_for_a_path_outside_the_focus() {
    let mut document = pet_shop();
    document["paths"]["/animals"] = json!({"$ref": "#/paths/~1pets"});
    let chat = chat_focused_on("GET /pets", document);

    assert_refused(chat.propose(&summarise(REFERENCED)), "GET /animals: only");
}

#[test]
fn an_operation_behind_a_reference_is_not_shadowed() {
    let result = rules::apply(&pet_shop(), &summarise("paths /pets get"));

    assert_refused(result, "edit it at components.pathItems.Pets.get");
}

#[test]
fn nothing_is_added_to_a_path_in_another_file() {
    let result = rules::apply(&pet_shop(), &summarise("paths /far get"));

    assert_refused(result, "far.yaml, which cannot be read");
}

#[test]
fn a_new_operation_may_stand_beside_a_reference() {
    for version in VERSIONS {
        let mut document = shop(version);
        document["paths"]["/goods"] = json!({"$ref": "#/paths/~1products"});
        let edit = add("paths /goods post", new_operation());

        assert_eq!(rules::apply(&document, &[edit]).err(), None);
    }
}

#[test]
fn their_security_schemes_must_be_declared() {
    for operation in [WEBHOOK, REFERENCED] {
        let edit = add(operation, json!({"security": [{"nope": []}]}));

        assert_refused(
            rules::apply(&pet_shop(), &[edit]),
            "not among the securitySchemes",
        );
    }
}

#[test]
fn a_path_item_inside_an_extension_is_validated() {
    let mut document = shop("3.0.3");
    document["x-items"] = json!({"Pets": {"get": new_operation()}});
    document["paths"]["/pets"] = json!({"$ref": "#/x-items/Pets"});
    let edit = add("x-items Pets get sumary", json!("s"));

    assert_refused(
        rules::apply(&document, &[edit]),
        "sumary: is not a known field",
    );
}
