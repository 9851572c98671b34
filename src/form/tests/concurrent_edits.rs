//! What happens to the operator's edits when someone else changes the document meanwhile.

use serde_json::{Value, json};

use super::{mail_form, merge_patch, path, restore_draft, secrets::accounts_form, type_in};
use crate::{form::Form, json::Change};

fn load_newer(form: &mut Form, newer: &Value) {
    form.rebase(form.schema().clone(), newer.clone());
}

fn clashes(form: &Form) -> Vec<String> {
    form.clashes().iter().map(Change::to_string).collect()
}

#[test]
fn a_field_that_both_changed_clashes_until_the_operator_chooses() {
    let mut form = mail_form();
    type_in(&mut form, "poll_interval", "120");
    type_in(&mut form, "threshold", "0,9");

    let mut newer = form.original().clone();
    newer["threshold"] = json!(0.55);
    newer["mode"] = json!("off");

    load_newer(&mut form, &newer);
    assert_eq!(clashes(&form), ["threshold: 0.8 → 0.55"]);

    // Loading the same values again does not settle the clash.
    load_newer(&mut form, &newer);
    assert_eq!(clashes(&form), ["threshold: 0.8 → 0.55"]);

    let keep_mine = false;
    form.settle_clash(&path(&form, "threshold"), keep_mine);

    assert_eq!(form.clashes(), []);
    assert_eq!(merge_patch(&form).values, json!({"poll_interval": 120}));
}

#[test]
fn edits_to_different_items_of_a_list_are_merged() {
    let mut form = mail_form();
    type_in(&mut form, "folders.0", "Mine");

    let mut newer = form.original().clone();
    newer["folders"][1] = json!("Theirs");
    load_newer(&mut form, &newer);

    assert_eq!(form.current()["folders"], json!(["Mine", "Theirs"]));
    assert_eq!(form.clashes(), []);
}

#[test]
fn an_edit_to_a_list_clashes_if_its_items_have_moved() {
    let mut form = mail_form();
    type_in(&mut form, "folders.0", "Mine");

    let mut newer = form.original().clone();
    newer["folders"].as_array_mut().unwrap().reverse();
    load_newer(&mut form, &newer);

    assert_eq!(form.clashes().len(), 1);
}

#[test]
fn a_clash_on_a_list_with_secrets_survives_a_restart() {
    let mut form = accounts_form(&["a"]);
    let mut after_restart = accounts_form(&["a", "theirs"]);
    type_in(&mut form, "accounts.0.name", "mine");
    load_newer(&mut form, after_restart.original());

    restore_draft(&mut after_restart, form.draft(None));

    assert_eq!(after_restart.clashes().len(), 1);
}
