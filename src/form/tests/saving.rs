//! What a form sends when it is saved, what stops it, and how the result is checked.

use serde_json::{Value, json};

use super::{
    assert_nothing_to_save, billing_form, field_rows, form_with, form_without_schema, mail_form,
    merge_patch, path, remove_key, save_errors, type_in,
};
use crate::form::{Form, Schema};

/// The variants of the mail agent's `notify` field.
const BY_EMAIL: usize = 0;
const BY_WEBHOOK: usize = 1;

#[test]
fn visiting_every_field_changes_nothing() {
    for mut form in [mail_form(), billing_form()] {
        for row in field_rows(&form) {
            let unchanged_text = form.text_to_edit(&row, &row.widget);
            form.type_in(&row, &row.widget, &unchanged_text).unwrap();
        }

        assert_nothing_to_save(&form);
        assert_eq!(form.draft(None), []);
        assert_eq!(form.findings(), []);
    }
}

#[test]
fn an_error_in_a_variant_is_reported_at_its_field() {
    let mut form = mail_form();

    form.choose_variant(&path(&form, "notify"), BY_WEBHOOK);
    type_in(&mut form, "notify.url", "not an address");

    assert_eq!(save_errors(&form), ["notify.url: is not a valid uri"]);
}

#[test]
fn switching_variant_removes_only_the_old_variants_fields() {
    let mut form = mail_form();

    form.choose_variant(&path(&form, "notify"), BY_WEBHOOK);
    type_in(&mut form, "notify.url", " https://example.org/hook ");

    let expected = json!({
        "notify": {"kind": "webhook", "to": null, "url": "https://example.org/hook"},
    });
    assert_eq!(merge_patch(&form).values, expected);
}

#[test]
fn switching_variant_and_back_loses_nothing() {
    let mut form = mail_form();
    let notify = path(&form, "notify");

    form.choose_variant(&notify, BY_WEBHOOK);
    form.choose_variant(&notify, BY_EMAIL);

    assert_nothing_to_save(&form);
}

#[test]
fn an_error_in_the_stored_document_is_only_a_warning_until_its_field_is_edited() {
    let schema = json!({"properties": {"a": {"type": "integer", "maximum": 5}}});
    let mut form = form_with(schema, json!({"a": 9, "b": "x"}));

    type_in(&mut form, "b", "y");
    assert_eq!(merge_patch(&form).values, json!({"b": "y"}));
    assert!(!form.findings()[0].blocks_saving);

    type_in(&mut form, "a", "8");
    assert_eq!(save_errors(&form), ["a: must be at most 5"]);
}

/// An empty document whose schema has one section, with a text field and a field with a default.
fn form_with_unset_section() -> Form {
    let section = json!({"properties": {"name": {"type": "string"}, "count": {"default": 1}}});

    form_with(json!({"properties": {"section": section}}), json!({}))
}

#[test]
fn the_default_of_an_unedited_field_is_not_sent() {
    let mut form = form_with_unset_section();

    type_in(&mut form, "section.name", "01234");

    assert_eq!(
        merge_patch(&form).values,
        json!({"section": {"name": "01234"}})
    );
}

#[test]
fn undoing_an_edit_leaves_no_empty_section() {
    let mut form = form_with_unset_section();
    type_in(&mut form, "section.name", "01234");

    form.undo(&path(&form, "section.name"));

    assert_nothing_to_save(&form);
}

fn form_with_big_integers() -> Form {
    let text = r#"{"ids": [9007199254740993, 1], "huge": [123456789012345678901234, 1]}"#;

    form_without_schema(serde_json::from_str(text).unwrap())
}

#[test]
fn integers_of_up_to_64_bits_keep_every_digit() {
    let mut form = form_with_big_integers();

    type_in(&mut form, "ids.1", "18446744073709551615");

    let sent = merge_patch(&form).values.to_string();
    assert_eq!(sent, r#"{"ids":[9007199254740993,18446744073709551615]}"#);
}

#[test]
fn a_list_with_an_integer_beyond_64_bits_cannot_be_sent() {
    let mut form = form_with_big_integers();

    type_in(&mut form, "huge.1", "2");

    assert!(save_errors(&form)[0].contains("64 bits"));
}

#[test]
fn replacing_the_document_with_itself_changes_nothing() {
    let mut form = mail_form();

    form.replace_all(form.current().clone());

    assert_nothing_to_save(&form);
}

#[test]
fn a_field_that_a_replacement_omits_is_removed_unless_it_is_a_secret() {
    let mut form = mail_form();
    let mut document = form.current().clone();
    remove_key(&mut document["imap"], "password");
    remove_key(&mut document, "headers");

    form.replace_all(document);

    assert_eq!(merge_patch(&form).values, json!({"headers": null}));
}

#[test]
fn a_read_only_field_that_a_replacement_omits_is_kept() {
    let mut form = mail_form();
    let mut document = form.current().clone();
    remove_key(&mut document, "account_id");

    form.replace_all(document);

    assert_nothing_to_save(&form);
}

#[test]
fn a_read_only_field_that_a_replacement_changes_blocks_saving() {
    let mut form = mail_form();
    let mut document = form.current().clone();
    document["account_id"] = json!(1);

    form.replace_all(document);

    assert_eq!(save_errors(&form), ["account_id: is read-only"]);
}

/// The paths that are reported when `saved` is read back after a change from `before`.
fn mismatched_paths(before: &Value, intended: &Value, saved: Value) -> Vec<String> {
    let form = Form::new(Schema::inferred().into(), saved);
    let mismatches = form.mismatches(intended, before);

    mismatches
        .iter()
        .map(|change| change.path.to_string())
        .collect()
}

#[test]
fn reading_back_accepts_another_notation_and_the_time_of_the_save() {
    let before = json!({"url": "https://a.test", "updated_at": 1});
    let intended = json!({"url": "https://b.test", "updated_at": 1});
    let saved = json!({"url": "https://b.test/", "updated_at": 2});

    assert!(mismatched_paths(&before, &intended, saved).is_empty());
}

#[test]
fn a_false_may_be_left_out_unless_the_agent_showed_it_before() {
    let before = json!({"pause": 5, "switched_off": true, "lost": false});
    let intended = json!({"pause": 5, "switched_off": false, "lost": false});

    assert_eq!(
        mismatched_paths(&before, &intended, json!({"pause": 5})),
        ["lost"]
    );
}

#[test]
fn reading_back_reports_only_what_was_not_saved_and_what_was_lost() {
    let form = mail_form();
    let before = form.original();
    let mut intended = before.clone();
    let mut saved = before.clone();

    // These are mismatches: an edit that was not saved, and a field that was lost.
    intended["poll_interval"] = json!(30);
    remove_key(&mut saved, "headers");

    // These are not: a secret that comes back masked, a null that comes back unset, a default that
    // the agent filled in, and a read-only field that the agent changed.
    intended["imap"]["password"] = json!("hunter");
    intended["signature"] = Value::Null;
    remove_key(&mut saved, "signature");
    saved["dry_run"] = json!(false);
    saved["account_id"] = json!(5);

    let mismatches = Form::new(form.schema().clone(), saved).mismatches(&intended, before);

    let mut paths: Vec<String> = mismatches
        .iter()
        .map(|change| change.path.to_string())
        .collect();
    paths.sort();
    assert_eq!(paths, ["headers", "poll_interval"]);
}
