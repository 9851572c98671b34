//! Which rows and widgets a schema gives.

use serde_json::json;

use super::{billing_form, form_with, mail_form, path, row, save_errors, type_in};
use crate::form::{Form, Widget};

fn visible_paths(form: &Form) -> Vec<String> {
    form.rows().iter().map(|row| row.path.to_string()).collect()
}

fn is_visible(form: &Form, dotted_path: &str) -> bool {
    visible_paths(form).iter().any(|path| path == dotted_path)
}

/// Its schema is in draft 4. Field `n` is behind a local reference, and `far` behind a remote one.
fn draft_4_form() -> Form {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "allOf": [
            {"$ref": "#/definitions/base"},
            {"properties": {"far": {"$ref": "http://127.0.0.1:1/x.json"}}},
        ],
        "definitions": {
            "base": {
                "properties": {"n": {"type": "integer", "minimum": 0, "exclusiveMinimum": true}},
            },
        },
    });

    form_with(schema, json!({}))
}

#[test]
fn constants_with_titles_become_a_choice_with_labels() {
    let Widget::Choice(options) = row(&mail_form(), "mode").widget else {
        panic!("mode is not a choice");
    };

    assert_eq!(options[1], (json!("review"), "Ask when unsure".to_owned()));
}

#[test]
fn a_list_of_fixed_values_becomes_a_multiple_choice() {
    let Widget::MultipleChoice(options) = row(&mail_form(), "languages").widget else {
        panic!("languages is not a multiple choice");
    };

    assert_eq!(options.len(), 4);
}

#[test]
fn text_or_null_is_one_nullable_field_with_no_variants() {
    let signature = row(&mail_form(), "signature");

    assert_eq!(signature.widget, Widget::Text { multiline: true });
    assert!(signature.nullable);
    assert!(signature.variants.is_empty());
}

#[test]
fn a_map_is_a_section_that_keys_can_be_added_to() {
    let headers = row(&mail_form(), "headers");

    assert_eq!(headers.widget, Widget::Section);
    assert!(headers.can_add_entry);
}

#[test]
fn rows_carry_the_schemas_flags_and_limits() {
    let form = mail_form();

    assert!(row(&form, "account_id").read_only);
    assert!(row(&form, "imap.password").secret);
    assert_eq!(
        row(&form, "poll_interval").limits,
        ["at least 5", "at most 3600"]
    );
}

#[test]
fn variants_are_named_by_their_titles() {
    let notify = row(&mail_form(), "notify");

    assert_eq!(notify.variants, ["By e-mail", "By webhook"]);
}

#[test]
fn variants_without_titles_are_named_by_their_types() {
    let timeout = row(&billing_form(), "timeout");

    assert_eq!(timeout.variants, ["a whole number", "text"]);
}

#[test]
fn a_field_that_no_other_widget_suits_is_edited_as_json() {
    assert_eq!(row(&billing_form(), "matcher").widget, Widget::Json);
}

#[test]
fn a_recursive_section_is_closed_until_the_operator_opens_it() {
    let mut form = mail_form();
    assert!(!is_visible(&form, "rules.0.unless.subject"));

    form.set_open(&path(&form, "rules.0.unless"), true);

    assert!(is_visible(&form, "rules.0.unless.unless"));
}

#[test]
fn a_loop_of_references_gives_one_row() {
    let schema = json!({
        "properties": {"a": {"$ref": "#/$defs/a"}},
        "$defs": {"a": {"allOf": [{"$ref": "#/$defs/a"}]}},
    });

    let form = form_with(schema, json!({}));

    assert_eq!(visible_paths(&form), ["a"]);
}

#[test]
fn meeting_a_condition_adds_its_required_field() {
    let mut form = mail_form();

    form.set(&path(&form, "imap.tls"), Some(false.into()));

    assert!(is_visible(&form, "imap.why_no_tls"));
    assert_eq!(save_errors(&form), ["imap.why_no_tls: is required"]);
}

#[test]
fn every_member_of_all_of_adds_its_fields() {
    assert_eq!(visible_paths(&draft_4_form()), ["n", "far"]);
}

#[test]
fn an_exclusive_minimum_in_draft_4_is_shown_and_enforced() {
    let mut form = draft_4_form();
    assert_eq!(form.rows()[0].limits, ["above 0"]);

    type_in(&mut form, "n", "0");

    assert_eq!(save_errors(&form), ["n: must be above 0"]);
}

#[test]
fn a_remote_reference_is_reported_and_not_fetched() {
    let form = draft_4_form();

    let caveat = form.schema().caveat.as_ref().unwrap();
    assert!(caveat.contains("x.json"));
}
