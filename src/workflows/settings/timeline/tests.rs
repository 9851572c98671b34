//! Each shape of history gives the same old and new values, and a revert undoes only its change.

use serde_json::json;

use super::*;
use crate::{
    config::dialect::PatchStyle,
    error::Result,
    model::settings::SaveReceipt,
    workflows::settings::{OnClash, RevertPlan},
};

fn values(interval: u64, signature: &str) -> Value {
    json!({
        "interval": interval,
        "signature": signature,
        "folders": ["INBOX"],
        "imap": {"port": 993, "password": "********"},
    })
}

/// The settings after version 7 set the interval from 60 to 5, and version 8 the signature.
fn present() -> LoadedSettings {
    LoadedSettings {
        instance_id: "one".into(),
        profile_name: None,
        schema: Arc::new(Schema::inferred()),
        version: Some(8.into()),
        values: values(5, "b"),
        patch_style: PatchStyle::Merge,
        receipt: SaveReceipt::default(),
    }
}

fn timeline(entries: &[Value]) -> Timeline {
    let mut timeline = Timeline::new(&present());
    timeline.extend(entries, &Dialect::standard());

    timeline
}

fn shown_for_version_7(entries: &[Value]) -> Vec<String> {
    let timeline = timeline(entries);
    let changes = timeline.masked_changes_at(timeline.indices_of("7")[0]);

    changes.unwrap().iter().map(ToString::to_string).collect()
}

fn plan_for_version_7(entries: &[Value]) -> Result<RevertPlan> {
    RevertPlan::new(&timeline(entries), "7", present())
}

fn patch_of(plan: &RevertPlan, on_clash: OnClash) -> Value {
    plan.prepare(on_clash).unwrap().unwrap().patch.values
}

#[track_caller]
fn assert_restores_the_interval(entries: &[Value]) {
    let plan = plan_for_version_7(entries).unwrap();

    assert_eq!(shown_for_version_7(entries), ["interval: 60 → 5"]);
    assert_eq!(patch_of(&plan, OnClash::KeepLater), json!({"interval": 60}));
}

fn snapshots() -> Vec<Value> {
    vec![
        json!({"version": 8, "values": values(5, "b")}),
        json!({"version": 7, "values": values(5, "a")}),
        json!({"version": 6, "values": values(60, "a")}),
    ]
}

#[test]
fn a_snapshot_is_compared_with_the_one_before_it() {
    assert_restores_the_interval(&snapshots());
}

#[test]
fn a_history_may_list_its_oldest_entry_first() {
    let mut entries = snapshots();
    entries.reverse();

    assert_restores_the_interval(&entries);
}

#[test]
fn old_and_new_are_read_in_each_usual_spelling() {
    let spellings = [
        json!([{"field": "interval", "old": 60, "new": 5}]),
        json!([{"path": ["interval"], "oldValue": 60, "newValue": 5}]),
        json!([["interval", 60, 5]]),
        json!(["interval: 60 -> 5"]),
        json!({"interval": {"from": 60, "to": 5}}),
        json!({"interval": [60, 5]}),
        json!({"before": {"interval": 60}, "after": {"interval": 5}}),
        json!([
            {"op": "test", "path": "/interval", "value": 60},
            {"op": "replace", "path": "/interval", "value": 5},
        ]),
    ];

    for changes in spellings {
        assert_restores_the_interval(&[json!({"version": 7, "changes": changes})]);
    }
}

#[test]
fn an_entry_may_hold_the_documents_before_and_after() {
    let entry = json!({"version": 7, "before": values(60, "a"), "after": values(5, "a")});

    assert_restores_the_interval(&[entry]);
}

#[test]
fn the_old_value_of_a_patch_comes_from_the_last_patch_that_set_the_field() {
    for key in ["patch", "values"] {
        assert_restores_the_interval(&[
            json!({"version": 7, key: {"interval": 5}}),
            json!({"version": 6, key: {"signature": "a"}}),
            json!({"version": 5, key: {"interval": 60}}),
        ]);
    }
}

#[test]
fn an_old_value_is_not_taken_from_behind_a_change_without_values() {
    let shown = shown_for_version_7(&[
        json!({"version": 7, "patch": {"interval": 5}}),
        json!({"version": 6, "changes": ["interval"]}),
        json!({"version": 5, "patch": {"interval": 60}}),
    ]);

    assert_eq!(shown, ["interval: (not given) → 5"]);
}

#[test]
fn names_alone_cannot_be_reverted() {
    let plan = plan_for_version_7(&[json!({"version": 7, "changes": ["interval"]})]);

    assert!(plan.unwrap_err().message.contains("gives no old values"));
}

#[test]
fn an_item_that_a_patch_appends_is_not_taken_for_the_list() {
    let patch = json!([{"op": "add", "path": "/folders/-", "value": "Spam"}]);

    let shown = shown_for_version_7(&[json!({"version": 7, "patch": patch})]);

    assert_eq!(shown, ["folders (the agent gives no values)"]);
}

#[test]
fn a_secret_that_the_history_reveals_is_masked() {
    let changes = json!([{"field": "imap.password", "old": "one", "new": "two"}]);

    let shown = shown_for_version_7(&[json!({"version": 7, "changes": changes})]);

    assert_eq!(shown, [r#"imap.password: "********" → "********""#]);
}

#[test]
fn text_that_quotes_a_secret_is_not_taken_for_the_name_of_a_field() {
    let timeline = timeline(&[json!({"version": 7, "changes": ["password=hunter"]})]);

    assert_eq!(timeline.masked_changes_at(0), None);
}

#[test]
fn a_secret_is_named_and_not_reverted() {
    let mut entries = snapshots();
    entries[1]["changes"] = json!(["interval", "imap.password"]);

    let plan = plan_for_version_7(&entries).unwrap();

    assert!(plan.cautions()[0].contains("imap.password"));
    assert_eq!(patch_of(&plan, OnClash::KeepLater), json!({"interval": 60}));
}

fn plan_with_later_signature() -> RevertPlan {
    let entries = [
        json!({"version": 8, "changes": {"signature": ["a", "b"]}}),
        json!({"version": 7, "changes": {"signature": ["", "a"], "interval": [60, 5]}}),
    ];

    plan_for_version_7(&entries).unwrap()
}

#[test]
fn a_field_that_was_changed_again_can_keep_its_later_value() {
    let patch = patch_of(&plan_with_later_signature(), OnClash::KeepLater);

    assert_eq!(patch, json!({"interval": 60}));
}

#[test]
fn a_field_that_was_changed_again_can_be_reverted_too() {
    let patch = patch_of(&plan_with_later_signature(), OnClash::Overwrite);

    assert_eq!(patch, json!({"interval": 60, "signature": ""}));
}

#[test]
fn a_later_change_clashes_even_if_another_has_set_the_value_back() {
    let plan = plan_for_version_7(&[
        json!({"version": 9, "changes": {"interval": [30, 5]}}),
        json!({"version": 8, "changes": {"interval": [5, 30]}}),
        json!({"version": 7, "changes": {"interval": [60, 5]}}),
    ]);

    assert_eq!(
        plan.unwrap().describe_clashes(),
        ["interval was changed again in version 9"]
    );
}

#[test]
fn a_version_may_have_an_entry_for_each_field() {
    let plan = plan_for_version_7(&[
        json!({"version": 7, "field": "interval", "old": "60", "new": "5"}),
        json!({"version": 7, "field": "signature", "old": null, "new": "b"}),
    ]);

    let patch = patch_of(&plan.unwrap(), OnClash::KeepLater);
    assert_eq!(patch, json!({"interval": 60, "signature": null}));
}
