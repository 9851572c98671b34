//! A secret is never shown or stored, and never overwritten by its mask or erased by accident.

use serde_json::json;

use super::{
    assert_nothing_to_save, billing_form, form_with, mail_form, merge_patch, path, restore_draft,
    save_errors, type_in,
};
use crate::{
    config::dialect::PatchStyle,
    form::{Form, Redactor, secrets::MASK},
};

/// A list of accounts with these names, each with a masked password.
pub fn accounts_form(names: &[&str]) -> Form {
    let account_schema = json!({"properties": {"password": {"writeOnly": true}}});
    let schema = json!({"properties": {"accounts": {"items": account_schema}}});

    let accounts: Vec<_> = names
        .iter()
        .map(|name| json!({"name": name, "password": MASK}))
        .collect();

    form_with(schema, json!({"accounts": accounts}))
}

#[test]
fn a_replacement_that_omits_the_secrets_of_a_list_does_not_erase_them() {
    let mut form = accounts_form(&["a"]);

    form.replace_all(json!({"accounts": [{"name": "a"}]}));

    assert_nothing_to_save(&form);
}

#[test]
fn a_replacement_that_changes_a_list_needs_its_secrets_again() {
    let mut form = accounts_form(&["a"]);

    form.replace_all(json!({"accounts": [{"name": "b"}]}));

    assert!(save_errors(&form)[0].contains("type this secret again"));
}

#[test]
fn an_edited_list_cannot_be_sent_until_its_secret_is_typed_again() {
    let mut form = billing_form();

    type_in(&mut form, "ledgers.0.name", "spare");
    assert_eq!(
        save_errors(&form),
        ["ledgers.0.api_key: type this secret again: ledgers has to be sent whole"]
    );

    type_in(&mut form, "ledgers.0.api_key", "new key");
    assert_eq!(merge_patch(&form).secrets, ["new key"]);
}

#[test]
fn a_merge_patch_leaves_out_the_secret_beside_an_edited_field() {
    let mut form = mail_form();

    type_in(&mut form, "imap.host", "mx.example.org");

    assert_eq!(
        merge_patch(&form).values,
        json!({"imap": {"host": "mx.example.org"}})
    );
}

#[test]
fn a_section_that_is_sent_whole_needs_its_secret_again() {
    let mut form = mail_form();

    type_in(&mut form, "imap.host", "mx.example.org");

    let blockers = form.patch(PatchStyle::Whole).unwrap_err();
    assert!(blockers[0].message.contains("type this secret again"));
}

#[test]
fn a_secret_that_the_agent_may_be_hiding_is_not_erased_without_a_caution() {
    let item_schema = json!({
        "properties": {"name": {}, "key": {"type": "string", "writeOnly": true}},
    });
    let schema = json!({"properties": {"list": {"items": item_schema}}});
    let items_with_hidden_key = [
        json!({"name": "a"}),
        json!({"name": "a", "key": ""}),
        json!({"name": "a", "key": null}),
    ];

    for item in items_with_hidden_key {
        let mut form = form_with(schema.clone(), json!({"list": [item]}));

        type_in(&mut form, "list.0.name", "b");
        assert!(merge_patch(&form).may_erase_secret);

        type_in(&mut form, "list.0.key", "typed");
        assert!(!merge_patch(&form).may_erase_secret);
    }
}

/// The billing form, in which the first ledger has a new name and a secret that starts "hunter".
fn form_with_edited_ledger() -> Form {
    let mut form = billing_form();
    type_in(&mut form, "ledgers.0.api_key", "hunter-Zq9");
    type_in(&mut form, "ledgers.0.name", "spare");
    form
}

#[test]
fn a_new_secret_is_listed_among_the_changes_but_not_shown() {
    let changes = form_with_edited_ledger().masked_changes();

    assert_eq!(changes.len(), 2);
    assert!(!format!("{changes:?}").contains("hunter"));
}

#[test]
fn a_draft_keeps_the_other_edits_of_a_list_but_not_its_secret() {
    let form = form_with_edited_ledger();
    let secret_being_typed = (&path(&form, "ledgers.0.api_key"), "hunter-half");

    let draft = form.draft(Some(secret_being_typed));
    assert!(!format!("{draft:?}").contains("hunter"));

    let mut reopened = billing_form();
    restore_draft(&mut reopened, draft);

    let expected = json!({"name": "spare", "url": "https://erp.example.org/api", "api_key": MASK});
    assert_eq!(reopened.current()["ledgers"][0], expected);
}

#[test]
fn a_restored_draft_asks_again_for_a_secret_that_was_typed() {
    let mut form = mail_form();
    type_in(&mut form, "imap.password", "hunter-Zq9");

    let mut reopened = mail_form();
    restore_draft(&mut reopened, form.draft(None));

    let errors = save_errors(&reopened);
    assert!(errors[0].starts_with("imap.password: a new secret was typed here"));
}

#[test]
fn only_the_secrets_are_masked_in_a_history_entry_of_any_shape() {
    let mut entry = json!({
        "reason": "rotate",
        "rows": [["imap.password", "hunter", "hunter"]],
        "diff": "imap.password: a -> hunter",
        "values": {"imap": {"host": "h", "password": "hunter"}},
        "patch": {"imap.password": {"old": "hunter"}},
        "changes": [
            {"path": "/imap/password", "to": "hunter"},
            {"path": "/imap/host", "to": "mx"},
        ],
    });

    Redactor::new(mail_form().schema()).redact(&mut entry);

    assert!(!entry.to_string().contains("hunter"));
    assert_eq!(entry["reason"], "rotate");
    assert_eq!(entry["changes"][1]["to"], "mx");
}

#[test]
fn a_restored_draft_asks_again_for_a_secret_that_was_typed_in_a_list() {
    let mut form = accounts_form(&["a", "b"]);
    type_in(&mut form, "accounts.1.password", "hunter-Zq9");

    let mut reopened = accounts_form(&["a", "b"]);
    restore_draft(&mut reopened, form.draft(None));

    let errors = save_errors(&reopened);
    assert!(errors[0].starts_with("accounts.1.password: a new secret was typed here"));
}
