//! What is checked, in schemas as real agents write them.

use serde_json::{Map, Value, json};

use super::{form_with, merge_patch, path};
use crate::form::{Schema, findings};

fn accepts(format: &str, text: &str) -> bool {
    let schema = Schema::new(json!({"format": format}));

    findings::validate(&schema, &text.into()).is_empty()
}

#[test]
fn times_and_durations_are_accepted_as_pydantic_writes_them() {
    let examples = [
        ("time", "23:00:00"),
        ("time", "23:00:00.250000"),
        ("time", "23:00:00+02:00"),
        ("date-time", "2026-02-01T00:00:00"),
        ("date-time", "2026-02-01T00:00:00.5Z"),
        ("duration", "PT1.5S"),
        ("duration", "PT1H5S"),
        ("duration", "-P1Y35DT2M"),
    ];

    for (format, text) in examples {
        assert!(accepts(format, text), "{text}");
    }
}

#[test]
fn impossible_times_and_durations_are_refused() {
    let examples = [
        ("time", "25:00:00"),
        ("time", "noon"),
        ("date-time", "2026-02-30T00:00:00"),
        ("date-time", "2026-02-01"),
        ("duration", "P"),
        ("duration", "P1DT"),
        ("duration", "PT5S1H"),
    ];

    for (format, text) in examples {
        assert!(!accepts(format, text), "{text}");
    }
}

#[test]
fn a_schema_of_an_older_draft_is_enforced_although_it_names_none() {
    let examples = [
        (json!({"items": [{}, {"maximum": 5}]}), json!([9, 9])),
        (json!({"$id": "#n", "maximum": 5}), json!(9)),
        (json!({"maximum": 5, "exclusiveMaximum": true}), json!(5)),
    ];

    for (field, value) in examples {
        let form = form_with(json!({"properties": {"n": field}}), json!({"n": value}));

        assert_eq!(form.findings().len(), 1, "{field}");
    }
}

#[test]
fn a_schema_that_is_invalid_or_has_no_rules_checks_nothing() {
    let schemas = [
        json!({"type": "whole number"}),
        json!({"title": "Settings", "$ref": "http://127.0.0.1:1/x.json"}),
        json!(true),
    ];

    for root in schemas {
        assert!(Schema::new(root.clone()).checks_nothing(), "{root}");
    }
}

#[test]
fn an_old_problem_in_an_item_that_has_moved_does_not_block_saving() {
    let item = json!({"required": ["name"], "properties": {"n": {"maximum": 5}}});
    let schema = json!({"properties": {"list": {"items": item}}});
    let mut form = form_with(schema, json!({"list": [{"n": 9}, {"name": "a"}]}));

    form.move_item(&path(&form, "list.0"), 1);

    assert_eq!(merge_patch(&form).paths.len(), 1);
}

#[test]
fn every_field_of_a_large_document_can_be_replaced() {
    const FIELD_COUNT: usize = 3_000;
    let fields = |value: Value| -> Map<String, Value> {
        (0..FIELD_COUNT)
            .map(|number| (format!("f{number}"), value.clone()))
            .collect()
    };
    let large = json!({"properties": fields(json!({"type": "array"}))});
    let schema = json!({"anyOf": [large, {"type": "string"}]});
    let mut form = form_with(schema, fields(json!([1])).into());

    form.replace_all(fields(json!([2])).into());

    assert_eq!(merge_patch(&form).paths.len(), FIELD_COUNT);
}
