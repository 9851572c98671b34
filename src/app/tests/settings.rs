//! The Settings tab and the form dialog: editing, saving, conflicts, secrets and the history.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{TestApp, conflict, done};
use crate::{
    app::{
        dialogs::form::FormDialog,
        message::{Effect, Message, PendingWrite, Task},
    },
    config::Dialect,
    error::{Error, ErrorKind, HttpProblem},
    form::{Form, Schema},
    model::{
        draft::DraftKey,
        settings::{LoadedSettings, Profile, SaveReceipt, SettingsWrite},
    },
    outbox::Outcome,
    workflows::{
        TargetState, WriteRequest,
        settings::{HistoryPage, ListProfiles, LoadSettings, LoadSettingsHistory, history_pager},
    },
};

const MAIL_AGENT: &str = include_str!("../../../assets/demo/mail.json");

/// The settings of the demo's mail agent, with some top-level values replaced.
pub(super) fn mail_settings(version: u64, replacements: &Value) -> LoadedSettings {
    let sample: Value = serde_json::from_str(MAIL_AGENT).unwrap();

    let mut values = sample["settings"].clone();
    for (key, value) in replacements.as_object().unwrap() {
        values[key] = value.clone();
    }

    LoadedSettings {
        instance_id: "one".into(),
        profile_name: None,
        patch_style: Dialect::standard().settings.patch,
        receipt: SaveReceipt::default(),
        schema: Arc::new(Schema::new(sample["schema"].clone())),
        version: Some(version.into()),
        values,
    }
}

/// The settings as they are read back after a write.
pub(super) fn read_back(version: u64, replacements: &Value) -> Option<TargetState> {
    Some(TargetState::Settings(mail_settings(version, replacements)))
}

/// An app that shows version 7 of the mail agent's settings.
pub(super) fn app_on_settings() -> TestApp {
    let mut app = TestApp::new("");
    app.keys("4");
    app.reply::<LoadSettings>(Ok(mail_settings(7, &json!({}))));

    app
}

fn select_field(app: &mut TestApp, name: &str) {
    app.keys(&format!("/{name}<Enter>"));
}

pub(super) fn type_value(app: &mut TestApp, field: &str, text: &str) {
    select_field(app, field);
    app.keys(&format!("<Enter><Ctrl-U>{text}<Enter>"));
}

/// The one write that has been started since the last call.
#[track_caller]
pub(super) fn only_write(app: &mut TestApp) -> (PendingWrite, SettingsWrite) {
    match <[_; 1]>::try_from(app.take_writes()) {
        Ok([(pending, WriteRequest::Settings(write))]) => (pending, write),
        other => panic!("{other:?}\n{}", app.screen()),
    }
}

/// Saves the form, and returns the write that this starts.
#[track_caller]
fn save(app: &mut TestApp, reason: &str) -> (PendingWrite, SettingsWrite) {
    app.keys(&format!("<Ctrl-S>{reason}<Enter>"));

    only_write(app)
}

#[track_caller]
fn assert_not_on_screen(app: &mut TestApp, text: &str) {
    let screen = app.screen();

    assert!(!screen.contains(text), "{text:?} is in\n{screen}");
}

// Editing.

#[test]
fn a_key_that_edits_nothing_is_not_refused_on_a_read_only_row() {
    let mut app = app_on_settings();
    select_field(&mut app, "account_id");

    app.keys("<Esc>");

    assert_not_on_screen(&mut app, "This field is read-only");
}

#[test]
fn every_kind_of_field_can_be_edited_and_only_the_changes_are_sent() {
    let mut app = app_on_settings();
    let edits = [
        ("mode", "<Enter><Up><Enter>"),         // Choose another value.
        ("dry run", "<Enter>"),                 // Flip a boolean.
        ("languages", "<Enter> <Enter>"),       // Untick one of several.
        ("signature", "n"),                     // Set to null.
        ("folders.1", "<aSpam<Enter>"),         // Move an item up, and add one.
        ("headers", "aX-New<Enter>yes<Enter>"), // Add a key.
        ("confidence", "R"),                    // Reset to the default.
        ("rules.0", "d"),                       // Remove an item.
        ("poll", "<Enter>0<Enter>u"),           // Type, and undo.
    ];
    for (field, keys) in edits {
        select_field(&mut app, field);
        app.keys(keys);
    }

    let (_, write) = save(&mut app, "why");

    let expected = json!({
        "threshold": 0.75,
        "mode": "auto",
        "languages": ["en", "zh"],
        "signature": null,
        "folders": ["Applications", "INBOX", "Spam"],
        "rules": [{"subject": "invoice", "queue": "accounts"}],
        "headers": {"X-New": "yes"},
        "dry_run": true,
    });
    assert_eq!(write.patch.values, expected);
}

#[test]
fn an_invalid_value_is_explained_while_it_is_typed() {
    let mut app = app_on_settings();

    app.keys("<Enter>99");

    app.see("must be at most 3600");
}

#[test]
fn text_that_is_not_a_value_blocks_saving_and_is_not_lost() {
    let mut app = app_on_settings();
    type_value(&mut app, "Poll interval", "1,000");
    app.see("write 1000 or 1.000");

    app.keys("<Esc><Ctrl-S>");
    app.see("poll_interval: the edit is unfinished: the comma");
    assert!(app.console.dialogs.is_empty());

    app.keys("<Enter>");
    app.see("1,000");
}

/// An app with a form dialog that asks for an amount, which has not been given yet.
fn app_asking_for_an_amount() -> TestApp {
    let form = Form::blank(json!({
        "type": "object",
        "required": ["amount"],
        "properties": {
            "amount": {"type": "number", "maximum": 100, "description": "Euros to pay back"},
        },
    }));
    let draft_key = DraftKey::approval(uuid::Uuid::nil());

    let mut app = TestApp::new("");
    let cx = &mut app.console.cx;
    FormDialog::open("Refund".into(), Vec::new(), form, draft_key, cx, |_, _| {
        Ok(())
    });
    app.send(Message::Tick);

    app
}

#[test]
fn a_fields_description_stays_visible_while_its_value_is_missing() {
    let mut app = app_asking_for_an_amount();

    app.see("is required");
    app.see("Euros to pay back");
}

#[test]
fn a_fields_description_stays_visible_while_its_value_is_invalid() {
    let mut app = app_asking_for_an_amount();
    app.size = (80, 24);

    app.keys("<Enter>500<Enter>");

    app.see("must be at most 100");
    app.see("Euros to pay back");
}

#[test]
fn an_error_that_is_too_long_for_its_row_can_be_read_beside_the_description() {
    let mut app = app_on_settings();
    app.size = (80, 24);

    type_value(&mut app, "Poll interval", "1,000");
    app.keys("<Esc>");

    app.see("Seconds between two looks at the mailbox.");
    app.see("1.000");
}

// Saving.

#[test]
fn the_prompt_names_the_version_that_it_saves_against() {
    let mut app = app_on_settings();
    type_value(&mut app, "Poll interval", "120");

    app.keys("<Ctrl-S>");

    app.see("┃ version  7");
}

#[test]
fn after_a_conflict_one_confirmation_sends_the_edits_against_the_new_version() {
    let mut app = app_on_settings();
    type_value(&mut app, "Poll interval", "120");
    let (pending, _) = save(&mut app, "slower");

    app.finish_write(&pending, conflict(), read_back(8, &json!({"mode": "off"})));
    app.see_and_read("version  8");
    app.keys("<Enter>");

    let (_, write) = only_write(&mut app);
    assert_eq!(write.version, Some(json!(8)));
    assert_eq!(write.patch.values, json!({"poll_interval": 120}));
}

/// An app whose save has met a conflict. The operator changed the poll interval and the threshold.
/// Someone else changed the threshold and the mode.
fn app_with_clash_on_threshold() -> TestApp {
    let mut app = app_on_settings();
    type_value(&mut app, "Poll interval", "120");
    type_value(&mut app, "confidence", "0,9");
    let (pending, _) = save(&mut app, "slower");

    let their_change = json!({"threshold": 0.55, "mode": "off"});
    app.finish_write(&pending, conflict(), read_back(8, &their_change));
    app.see_and_read(r#"mode: "review" → "off""#);

    app
}

#[test]
fn the_prompt_says_that_a_clash_is_settled_before_sending() {
    let mut app = app_with_clash_on_threshold();

    app.see("changed threshold too. Before it is sent, you choose whose value stays.");
    assert_not_on_screen(&mut app, "Enter asks");
}

#[test]
fn a_clash_is_settled_for_the_other_person_unless_the_operator_chooses_otherwise() {
    let mut app = app_with_clash_on_threshold();
    app.keys("<Enter>");
    app.see("both changed threshold");

    // The first key takes their value. The second comes before the prompt can have been read.
    app.keys("<Enter><Enter>");
    assert!(app.take_writes().is_empty());

    app.see_and_read("Reason: slower");
    app.keys("<Enter>");

    let (_, write) = only_write(&mut app);
    assert_eq!(write.version, Some(json!(8)));
    assert_eq!(write.patch.values, json!({"poll_interval": 120}));
}

#[test]
fn the_operator_can_keep_their_value_in_a_clash() {
    let mut app = app_with_clash_on_threshold();

    app.keys("<Enter><Down><Enter>");
    app.see_and_read("Reason: slower");
    app.keys("<Enter>");

    let (_, write) = only_write(&mut app);
    assert_eq!(write.patch.values["threshold"], 0.9);
}

#[test]
fn a_field_that_the_agent_rejects_shows_the_agents_message() {
    let mut app = app_on_settings();
    type_value(&mut app, "Host", "mx");
    let (pending, _) = save(&mut app, "why");

    let field_error = json!({"loc": ["body", "values", "imap", "host"], "msg": "unreachable"});
    let problem = HttpProblem {
        status: 422,
        body: json!({"detail": [field_error]}),
        ..HttpProblem::default()
    };
    let refusal = Error::new(ErrorKind::Http(Box::new(problem)), "422");
    app.finish_write(&pending, Outcome::Refused(refusal), None);
    app.keys("<Esc>");

    app.see("mx  the agent says: unreachable");
}

/// An app whose save of the poll interval has also emptied the folders.
fn app_after_a_damaging_save() -> TestApp {
    let mut app = app_on_settings();
    type_value(&mut app, "Poll interval", "120");
    let (pending, _) = save(&mut app, "why");

    let damaged = json!({"poll_interval": 120, "folders": []});
    app.finish_write(&pending, done(), read_back(8, &damaged));

    app
}

#[test]
fn a_save_that_went_wrong_raises_an_alert_and_is_not_reported_as_done() {
    let mut app = app_after_a_damaging_save();

    app.see("Saved, but these fields are not what you meant: folders");
    assert_not_on_screen(&mut app, "Done");
}

#[test]
fn the_values_from_before_a_save_that_went_wrong_can_be_restored() {
    let mut app = app_after_a_damaging_save();

    app.keys("U");
    let (_, write) = save(&mut app, "restore");

    let expected = json!({"poll_interval": 60, "folders": ["INBOX", "Applications"]});
    assert_eq!(write.patch.values, expected);
}

#[test]
fn restoring_leaves_secrets_later_edits_and_a_colleagues_later_save_alone() {
    let mut app = app_on_settings();
    type_value(&mut app, "Poll interval", "120");
    type_value(&mut app, "Password", "hunter-Zq9");
    let (pending, _) = save(&mut app, "why");

    // The save made version 8. By the time it is read back, a colleague has made version 9.
    let later_values = json!({
        "poll_interval": 100,
        "mode": "off",
        "imap": {
            "host": "imap.example.org",
            "user": "intake@example.org",
            "password": "hu…q9",
            "tls": true,
        },
    });
    let mut saved = mail_settings(9, &later_values);
    saved.receipt.version = Some(json!(8));
    let outcome = Outcome::Done(json!({"version": 8}));
    app.finish_write(&pending, outcome, Some(TargetState::Settings(saved)));
    app.see("not what you meant: poll_interval.");

    type_value(&mut app, "Host", "mx");
    app.keys("U");
    let (_, write) = save(&mut app, "restore");

    let expected = json!({"poll_interval": 60, "imap": {"host": "mx"}});
    assert_eq!(write.patch.values, expected);
}

#[test]
fn a_secret_reaches_the_write_and_nothing_else() {
    let mut app = app_on_settings();
    select_field(&mut app, "Password");

    // The operator types the secret, and tries to open it in an editor.
    app.keys("<Enter>hunter-Zq9<Ctrl-G>");
    assert_not_on_screen(&mut app, "hunter");

    // They try to copy it and to edit it as JSON, and then they save.
    app.keys("<Enter>yJ");
    let (pending, write) = save(&mut app, "rotate");
    assert_not_on_screen(&mut app, "hunter");
    assert_not_on_screen(&mut app, "demo-password");
    assert_eq!(write.patch.secrets, ["hunter-Zq9"]);

    app.finish_write(&pending, done(), read_back(8, &json!({})));
    assert_not_on_screen(&mut app, "not saved");
    assert!(!format!("{:?}", app.effects).contains("hunter"));
}

// The history.

/// An app that shows a history with one entry, which set the poll interval to 15.
fn app_on_history() -> TestApp {
    let entry = json!({
        "actor": "eva:user/7",
        "reason": "faster",
        "values": {"poll_interval": 15, "imap": {"password": "********"}},
    });

    let mut app = app_on_settings();
    app.keys("H");
    app.reply::<LoadSettingsHistory>(Ok(HistoryPage {
        entries: vec![entry.clone()],
        unmasked_entries: vec![entry],
        pager: history_pager("one"),
    }));
    app.see("eva:user/7");

    app
}

#[test]
fn an_earlier_change_loads_into_the_form_unsaved() {
    let mut app = app_on_history();

    app.keys("<Enter>");
    let (_, write) = save(&mut app, "back");

    assert_eq!(write.patch.values, json!({"poll_interval": 15}));
}

#[test]
fn values_loaded_from_the_history_are_stored_in_the_draft() {
    let mut app = app_on_history();

    app.keys("<Enter>");

    let stores_poll_interval = |effect: &Effect| match effect {
        Effect::Task(Task::SaveDraft(change)) => change.new.contains("poll_interval"),
        _ => false,
    };
    assert!(app.effects.iter().any(stores_poll_interval));
}

// Choosing an assistant.

/// An app that asks which of two assistants to show.
fn app_on_profile_list() -> TestApp {
    let profile = |name: &str| Profile {
        id: format!("id-of-{name}"),
        name: name.to_owned(),
        description: String::new(),
    };
    let error = Error::new(ErrorKind::ProfileNeeded, "There are two assistants");

    let mut app = TestApp::new("");
    app.keys("4");
    app.reply::<LoadSettings>(Err(error));
    app.reply::<ListProfiles>(Ok(vec![profile("sales"), profile("support")]));

    app
}

#[test]
fn the_assistant_that_is_chosen_from_a_filtered_list_is_read() {
    let mut app = app_on_profile_list();

    app.keys("/support<Enter><Enter>");

    let (_, query) = app.take_query::<LoadSettings>();
    assert_eq!(query.profile.as_deref(), Some("id-of-support"));
}

#[test]
fn the_list_of_assistants_stays_open_while_there_is_no_form_to_return_to() {
    let mut app = app_on_profile_list();

    app.keys("<Esc>");

    app.see("choose an assistant");
}

#[test]
fn a_wide_screen_describes_the_fields_that_are_not_selected_too() {
    let mut app = app_on_settings();
    app.size = (200, 50);

    app.keys("G");

    app.see("Seconds between two looks at the mailbox.");
}
