//! Settings across agents: the differences, one change on several agents, and a revert.

use serde_json::{Value, json};

use super::{
    BILLING, MAIL, TestApp, conflict, done,
    settings::{app_on_settings, mail_settings, only_write, read_back, type_value},
};
use crate::{
    app::{
        broadcast::Broadcast,
        message::{Message, PendingWrite},
    },
    config::Dialect,
    error::{Error, Result},
    form::Schema,
    model::settings::{LoadedSettings, SettingsWrite},
    workflows::{
        WriteRequest,
        settings::{
            HistoryPage, LoadSettings, LoadSettingsHistory, PlanRevert, RevertPlan, Timeline,
            history_pager,
        },
    },
};

/// Answers the reads of both agents. The mail agent has the sample's settings, at version 7.
fn answer_reads(app: &mut TestApp, billing: Result<LoadedSettings>) {
    app.reply::<LoadSettings>(billing);
    app.reply::<LoadSettings>(Ok(mail_settings(7, &json!({}))));
}

fn billing_with(replacements: &Value) -> Result<LoadedSettings> {
    Ok(mail_settings(3, replacements))
}

fn settings_writes(app: &mut TestApp) -> Vec<(PendingWrite, SettingsWrite)> {
    let writes = app.take_writes().into_iter();

    writes
        .map(|(pending, request)| match request {
            WriteRequest::Settings(write) => (pending, write),
            other => panic!("{other:?}"),
        })
        .collect()
}

// The differences.

fn app_on_differences(billing: Result<LoadedSettings>) -> TestApp {
    let mut app = app_on_settings();
    app.keys("=");
    answer_reads(&mut app, billing);

    app
}

#[test]
fn the_table_has_only_the_fields_that_differ() {
    let mut app = app_on_differences(billing_with(&json!({"poll_interval": 90})));

    app.see("1 field · 2 agents");
    app.see("90  billing");
}

#[test]
fn an_agent_that_cannot_be_read_is_named_with_the_cause() {
    let mut app = app_on_differences(Err(Error::failed("no route")));

    app.see("Not compared: billing");
    app.see("billing: no route");
}

#[test]
fn twelve_agents_are_all_named_on_a_small_screen() {
    let config: String = (1..=12)
        .map(|number| format!("[agents.mail-{number}]\nurl = 'http://m{number}'\n"))
        .collect();
    let mut app = TestApp::from_config_text(&config);
    app.size = (80, 24);

    app.keys("4=");
    app.reply::<LoadSettings>(billing_with(&json!({"poll_interval": 90})));
    for _ in 1..12 {
        app.reply::<LoadSettings>(billing_with(&json!({})));
    }

    app.see("90  mail-12");
    app.keys(&"l".repeat(11));
    app.see("[*90]");
}

#[test]
fn a_value_in_the_table_goes_to_the_ticked_agents_that_lack_it() {
    let billing = || billing_with(&json!({"poll_interval": 90}));
    let mut app = app_on_differences(billing());

    app.keys("M");
    answer_reads(&mut app, billing());
    app.keys("*<Enter>drift<Enter>");

    let (pending, write) = only_write(&mut app);
    assert_eq!(pending.connection, BILLING.into());
    assert_eq!(write.patch.values, json!({"poll_interval": 60}));
}

// The form's edits on several agents.

/// An app whose prompt would set the poll interval to 15 on both agents.
fn app_on_prompt_for_both(billing: Result<LoadedSettings>) -> TestApp {
    let mut app = app_on_settings();
    type_value(&mut app, "poll_interval", "15");

    app.keys("M");
    answer_reads(&mut app, billing);
    app.keys("*<Enter>");

    app
}

#[test]
fn each_agent_is_written_against_its_own_version() {
    let mut app = app_on_prompt_for_both(billing_with(&json!({})));

    app.keys("faster<Enter>");

    let writes = settings_writes(&mut app);
    let versions: Vec<_> = writes
        .iter()
        .map(|(_, write)| write.version.clone())
        .collect();
    assert_eq!(versions, [Some(json!(7)), Some(json!(3))]);
}

#[test]
fn an_agent_whose_schema_refuses_the_value_is_skipped_and_named() {
    let mut billing = mail_settings(3, &json!({}));
    let schema = json!({"properties": {"poll_interval": {"type": "integer", "minimum": 30}}});
    billing.schema = Schema::new(schema).into();
    let mut app = app_on_prompt_for_both(Ok(billing));

    app.see("billing  skipped: poll_interval: must be at least 30");
    app.keys("faster<Enter>");

    assert_eq!(only_write(&mut app).0.connection, MAIL.into());
}

#[test]
fn the_title_counts_only_the_agents_that_get_the_change() {
    let mut app = app_on_prompt_for_both(Err(Error::failed("no route")));

    app.see("Change the settings of 1 of 2 agents");
}

#[test]
fn each_agent_has_its_own_result() {
    let mut app = app_on_prompt_for_both(billing_with(&json!({})));
    app.keys("faster<Enter>");

    let writes = settings_writes(&mut app);
    app.finish_write(
        &writes[0].0,
        done(),
        read_back(8, &json!({"poll_interval": 15})),
    );
    app.finish_write(&writes[1].0, conflict(), None);

    app.see("mail  saved, now version 8");
    app.see("billing  version conflict");
    app.see_nothing_of("not saved");
}

#[test]
fn a_typed_secret_does_not_go_to_an_agent_that_would_show_it() {
    let mut billing = mail_settings(3, &json!({"imap": {"password": "plain"}}));
    billing.schema = Schema::new(json!({"type": "object"})).into();
    let mut app = app_on_settings();
    type_value(&mut app, "imap.password", "hunter-Zq9");

    app.keys("M");
    answer_reads(&mut app, Ok(billing));

    app.see("does not treat imap.password as a secret");
    app.see_nothing_of("hunter");
}

// The history.

/// Version 6 set the poll interval from 30 to `interval`. Version 7 names a field, with no values.
fn history(interval: u64) -> Vec<Value> {
    vec![
        json!({"version": 7, "changes": ["signature"]}),
        json!({"version": 6, "changes": [{"field": "poll_interval", "old": 30, "new": interval}]}),
    ]
}

fn answer_history(app: &mut TestApp, entries: Vec<Value>) {
    let mut pager = history_pager("one");
    pager.is_finished = true;

    app.reply::<LoadSettingsHistory>(Ok(HistoryPage {
        unmasked_entries: entries.clone(),
        entries,
        pager,
    }));
}

/// An app in which the revert of version 6 has been asked for and planned.
fn app_reverting(entries: &[Value]) -> TestApp {
    let mut app = app_on_settings();
    app.keys("H");
    answer_history(&mut app, entries.to_vec());
    app.keys("ju");

    let settings = mail_settings(7, &json!({}));
    let mut timeline = Timeline::new(&settings);
    timeline.extend(entries, &Dialect::standard());

    let (id, query) = app.take_query::<PlanRevert>();
    app.reply_to::<PlanRevert>(id, RevertPlan::new(&timeline, &query.version, settings));

    app
}

#[test]
fn the_history_shows_old_and_new_or_says_that_there_are_no_values() {
    let mut app = app_on_settings();

    app.keys("H");
    answer_history(&mut app, history(60));

    app.see("poll_interval: 30 → 60");
    app.see("signature (the agent gives no values)");
}

#[test]
fn a_small_screen_lists_the_time_of_each_change() {
    let mut app = app_on_settings();
    app.size = (80, 24);
    let mut entries = history(60);
    entries[1]["changed_at"] = json!("2026-03-04T09:05:00Z");

    app.keys("H");
    answer_history(&mut app, entries);

    app.see("2026-03-04 09:05");
}

#[test]
fn a_revert_sends_only_the_old_value_through_the_prompt() {
    let mut app = app_reverting(&history(60));

    app.keys("too slow<Enter>");

    assert_eq!(
        only_write(&mut app).1.patch.values,
        json!({"poll_interval": 30})
    );
}

#[test]
fn a_revert_asks_about_a_field_that_was_changed_again() {
    let mut app = app_reverting(&history(45));

    app.see("poll_interval was changed again");
    app.keys("<Enter>");

    app.see("Nothing of version 6 is left to revert");
}

#[test]
fn a_revert_that_met_a_conflict_is_not_sent_again() {
    let mut app = app_reverting(&history(60));
    app.keys("too slow<Enter>");
    let (pending, _) = only_write(&mut app);

    app.finish_write(
        &pending,
        conflict(),
        read_back(8, &json!({"poll_interval": 5})),
    );
    app.see_and_read("someone has saved");
    app.keys("<Enter>");

    assert!(app.take_writes().is_empty());
}

#[test]
fn another_tab_can_open_the_history_of_an_agent_at_a_version() {
    let mut app = TestApp::new("");

    app.console.cx.broadcast(Broadcast::ShowSettingsHistory {
        agent: BILLING,
        version: Some("6".to_owned()),
    });
    app.send(Message::Drawn(0));
    app.reply::<LoadSettings>(billing_with(&json!({})));
    answer_history(&mut app, history(60));

    app.see("Settings history · billing");
    app.see("▸ 6");
}
