//! A secret is masked however the schema leads to it.

use serde_json::{Value, json};

use super::{form_with, row};
use crate::form::{Redactor, Schema};

fn secret() -> Value {
    json!({"type": "string", "writeOnly": true})
}

/// Asserts that `keys.imap` is masked and that `host` is not.
#[track_caller]
fn assert_masks_only_the_key(schema: Value) {
    let form = form_with(schema, json!({"host": "h", "keys": {"imap": "hunter2"}}));

    assert_eq!(
        form.masked(),
        &json!({"host": "h", "keys": {"imap": "********"}})
    );
    assert!(row(&form, "keys.imap").secret);
}

#[test]
fn references_are_resolved_against_the_nearest_id() {
    assert_masks_only_the_key(json!({
        "$id": "https://x.example/a/root.json",
        "properties": {"keys": {"$ref": "../keys.json"}},
        "$defs": {
            "key": {"type": "string"},
            "keys": {
                "$id": "https://x.example/keys.json",
                "properties": {"imap": {"$ref": "#/$defs/key"}},
                "$defs": {"key": secret()},
            },
        },
    }));
}

#[test]
fn a_reference_to_an_embedded_id_masks_nothing_by_itself() {
    let schema = json!({
        "$id": "https://x.example/root.json",
        "properties": {"a": {"$ref": "a.json"}, "b": {"$ref": "#/$defs/b%20c"}},
        "$defs": {"a": {"$id": "a.json"}, "b c": true},
    });
    let form = form_with(schema, json!({"a": 1, "b": 2}));

    assert_eq!(form.masked(), form.current());
}

#[test]
fn anchors_and_encoded_pointers_lead_to_secrets() {
    for reference in ["#key", "#/$defs/a%20b~1c"] {
        assert_masks_only_the_key(json!({
            "properties": {"keys": {"properties": {"imap": {"$ref": reference}}}},
            "$defs": {"a b/c": {"$anchor": "key", "writeOnly": true}},
        }));
    }
}

#[test]
fn a_dynamic_reference_leads_to_the_outer_anchor() {
    assert_masks_only_the_key(json!({
        "$id": "https://x.example/root",
        "properties": {"keys": {"$ref": "map"}},
        "$defs": {
            "key": {"$dynamicAnchor": "entry", "writeOnly": true},
            "map": {
                "$id": "map",
                "additionalProperties": {"$dynamicRef": "#entry"},
                "$defs": {"entry": {"$dynamicAnchor": "entry"}},
            },
        },
    }));
}

#[test]
fn every_keyword_that_describes_a_key_can_mark_a_secret() {
    for keys in [
        json!({"patternProperties": {"^(?!x-).+$": secret()}}),
        json!({"unevaluatedProperties": secret()}),
        json!({"properties": {"imap": {}}, "allOf": [{"unevaluatedProperties": secret()}]}),
        json!({"dependentSchemas": {"imap": {"properties": {"imap": secret()}}}}),
    ] {
        assert_masks_only_the_key(json!({"properties": {"keys": keys}}));
    }
}

#[test]
fn what_cannot_be_read_is_masked() {
    for keys in [
        json!({"$ref": "https://x.example/keys.json"}),
        json!({"$ref": "https://x.example/all.json#/$defs/keys"}),
        json!({"$ref": "#/$defs/missing"}),
        json!({"patternProperties": {"(": secret()}}),
    ] {
        assert_masks_only_the_key(json!({"properties": {"keys": keys}}));
    }
}

#[test]
fn an_evaluated_key_is_not_masked() {
    let schema = json!({"allOf": [{"properties": {"a": {}}}], "unevaluatedProperties": secret()});
    let form = form_with(schema, json!({"a": "x", "b": "y"}));

    assert_eq!(form.masked(), &json!({"a": "x", "b": "********"}));
}

#[test]
fn unevaluated_items_can_be_secrets() {
    let list = json!({"prefixItems": [{}], "unevaluatedItems": secret()});
    let form = form_with(json!({"properties": {"a": list}}), json!({"a": ["x", "y"]}));

    assert_eq!(form.masked(), &json!({"a": ["x", "********"]}));
}

#[test]
fn a_condition_is_checked_under_any_name_and_id() {
    let field = json!({"if": {"$ref": "#/$defs/big"}, "then": {"description": "big"}});
    let schema = json!({
        "$id": "https://x.example/root",
        "properties": {"a/b ~%я": field},
        "$defs": {"big": {"minimum": 5}},
    });

    let big = form_with(schema.clone(), json!({"a/b ~%я": 9}));
    let small = form_with(schema, json!({"a/b ~%я": 1}));

    assert_eq!(row(&big, "a/b ~%я").description, "big");
    assert_eq!(row(&small, "a/b ~%я").description, "");
}

#[test]
fn an_ambiguous_comma_in_a_secret_is_not_quoted() {
    let pin = json!({"type": "number", "writeOnly": true});
    let form = form_with(json!({"properties": {"pin": pin}}), json!({}));
    let row = row(&form, "pin");

    let problem = form.parse_typed(&row, &row.widget, "7,319").unwrap_err();

    assert!(!problem.contains("319"));
}

#[test]
fn a_remote_reference_leaves_local_ones_working() {
    let schema = json!({
        "properties": {"a": {"$ref": "https://x.example/s#/$defs/a"}, "b": {"$ref": "#/$defs/b"}},
        "$defs": {"b": {"maximum": 1}},
    });
    let form = form_with(schema, json!({"b": 2}));

    assert_eq!(form.masked(), form.current());
    assert_eq!(form.findings()[0].to_string(), "b: must be at most 1");
}

#[test]
fn the_history_hides_a_map_whose_pattern_marks_secrets() {
    let keys = json!({"patternProperties": {"^(?!x-).+$": secret()}});
    let schema = Schema::new(json!({"properties": {"keys": keys}}));
    let mut record = json!({"keys": {"imap": "hunter2"}});

    Redactor::new(&schema).redact(&mut record);

    assert_eq!(record, json!({"keys": "********"}));
}
