//! Unions: their tags, and lists of them.

use serde_json::{Value, json};

use super::{form_with, merge_patch, path, row};
use crate::form::{Form, Widget};

const SECOND_VARIANT: usize = 1;

/// Its field `source` is of kind `a`, with a host, and may be of kind `b`, with a tenant.
fn source_form(tag_of_a: &Value, tag_of_b: &Value, discriminator: Value) -> Form {
    let variant = |tag: &Value, field: &str, models: [&str; 2]| {
        let properties = json!({"kind": tag, field: {"type": "string"}, "model": {"enum": models}});
        json!({"type": "object", "required": ["kind", field], "properties": properties})
    };
    let schema = json!({
        "properties": {
            "source": {
                "oneOf": [{"$ref": "#/$defs/Host"}, {"$ref": "#/$defs/Tenant"}],
                "discriminator": discriminator,
            },
        },
        "$defs": {
            "Host": variant(tag_of_a, "host", ["m1", "m2"]),
            "Tenant": variant(tag_of_b, "tenant", ["m3", "m4"]),
            "A": {"const": "a"},
            "B": {"enum": ["b"]},
        },
    });

    form_with(schema, json!({"source": {"kind": "a", "host": "h"}}))
}

/// The same union, with its tag written in each way.
fn source_forms() -> Vec<Form> {
    let tags = [
        [json!({"const": "a"}), json!({"const": "b"})],
        [json!({"$ref": "#/$defs/A"}), json!({"$ref": "#/$defs/B"})],
        [
            json!({"allOf": [{"$ref": "#/$defs/A"}]}),
            json!({"allOf": [{"$ref": "#/$defs/B"}]}),
        ],
        [json!({"enum": ["a", "x"]}), json!({"enum": ["b", "y"]})],
    ];
    let mut forms: Vec<Form> = tags
        .iter()
        .map(|[of_a, of_b]| source_form(of_a, of_b, json!({})))
        .collect();

    let text = json!({"type": "string"});
    let mapping = json!({"a": "#/$defs/Host", "b": "#/$defs/Tenant"});
    let discriminator = json!({"propertyName": "kind", "mapping": mapping});
    forms.push(source_form(&text, &text, discriminator));

    forms
}

fn assign(form: &mut Form, dotted_path: &str, text: &str) -> Result<(), String> {
    let row = row(form, dotted_path);

    form.assign(&row, &row.widget, text)
}

#[test]
fn choosing_a_variant_sets_its_tag() {
    for mut form in source_forms() {
        form.choose_variant(&path(&form, "source"), SECOND_VARIANT);

        assert_eq!(form.current()["source"], json!({"kind": "b"}));
    }
}

#[test]
fn assigning_a_tag_switches_to_its_variant() {
    for mut form in source_forms() {
        assign(&mut form, "source.kind", "b").unwrap();
        assign(&mut form, "source.tenant", "t").unwrap();

        let expected = json!({"source": {"kind": "b", "host": null, "tenant": "t"}});
        assert_eq!(merge_patch(&form).values, expected);
    }
}

#[test]
fn assigning_a_choice_that_is_no_tag_does_not_switch_the_variant() {
    let mut form = source_forms().remove(0);

    let result = assign(&mut form, "source.model", "m3");

    assert_eq!(result, Err("must be one of m1, m2".to_owned()));
}

#[test]
fn an_unknown_tag_is_refused_with_the_tags_of_all_variants() {
    let mut form = source_forms().remove(0);

    let result = assign(&mut form, "source.kind", "c");

    assert_eq!(result, Err("must be one of a, b".to_owned()));
}

#[test]
fn an_object_in_a_list_of_words_or_objects_has_its_fields() {
    let word = json!({"enum": ["console", "file"]});
    let remote = json!({"properties": {"endpoint": {"title": "Where to"}}});
    let lists = [
        json!({"items": {"anyOf": [word, remote]}}),
        json!({"items": {"oneOf": [{"const": "none"}, {"anyOf": [word, remote]}]}}),
        json!({"items": [word, remote]}),
    ];

    for list in lists {
        let schema = json!({"properties": {"exporters": list}});
        let form = form_with(schema, json!({"exporters": ["console", {"endpoint": "e"}]}));

        assert_eq!(row(&form, "exporters").widget, Widget::List);
        assert!(form.rows().iter().any(|row| row.title == "Where to"));
    }
}
