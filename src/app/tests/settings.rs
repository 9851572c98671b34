use super::*;
use crate::{
    error::{ErrorKind, HttpProblem},
    form::Schema,
    model::settings::{LoadedSettings, SaveReceipt, SettingsWrite},
    workflows::settings::{HistoryPage, history_pager},
};

pub fn loaded(version: u64, changes: &Value) -> LoadedSettings {
    let sample: Value = serde_json::from_str(include_str!("../../../assets/demo/mail.json")).unwrap();
    let mut values = sample["settings"].clone();
    changes.as_object().unwrap().iter().for_each(|(key, value)| values[key] = value.clone());
    LoadedSettings {
        instance_id: "one".into(),
        profile_name: None,
        patch_style: Dialect::standard().settings_patch,
        receipt: SaveReceipt::default(),
        schema: Arc::new(Schema::new(sample["schema"].clone())),
        version: Some(version.into()),
        values,
    }
}

fn present(version: u64, changes: &Value) -> Option<TargetState> {
    Some(TargetState::Settings(loaded(version, changes)))
}

fn desk() -> TestApp {
    let mut desk = TestApp::new("");
    desk.keys("4");
    desk.answer(Ok(Reply::Settings(loaded(7, &json!({})))));
    desk
}

fn edit(desk: &mut TestApp, title: &str, text: &str) {
    desk.keys(&format!("/{title}\n\n\x15{text}\n"));
}

#[track_caller]
fn only_write(desk: &mut TestApp) -> (PendingWrite, SettingsWrite) {
    match <[_; 1]>::try_from(desk.writes()) {
        Ok([(flight, WriteRequest::Settings(write))]) => (flight, write),
        other => panic!("{other:?}\n{}", desk.screen()),
    }
}

#[test]
fn every_widget_can_be_worked_and_only_the_changes_are_sent() {
    let mut desk = desk();
    desk.keys(
        "/mode\n\nk\n/dry run\n\n/languages\n\n \n/signature\nn/folders.1\n<aSpam\n/headers\naX-New\nyes\n/Порог\nR",
    );
    desk.keys("/rules.0\nd/poll\n\n0\nu\x13why\n");
    let wanted = json!({
        "threshold": 0.75, "mode": "auto", "languages": ["en", "zh"], "signature": null, "folders": ["Заявки", "INBOX", "Spam"],
        "rules": [{"subject": "invoice", "queue": "accounts"}], "headers": {"X-New": "yes"}, "dry_run": true,
    });
    assert_eq!(only_write(&mut desk).1.patch.values, wanted);
}

#[test]
fn an_error_shows_as_it_is_typed_and_blocks_saving_and_unfinished_text_is_kept() {
    let mut desk = desk();
    desk.keys("\n99");
    desk.see("must be at most 3600");
    desk.keys("\x151,000\n");
    desk.see("write 1000 or 1.000");
    desk.keys("\x1b\x13");
    desk.see("poll_interval: the edit is unfinished: the comma");
    desk.keys("\n");
    desk.see("1,000");
    assert!(desk.app.dialogs.is_empty());
}

#[test]
fn a_conflict_lays_the_edits_over_theirs_and_a_clash_is_the_operators_choice() {
    let mut desk = desk();
    edit(&mut desk, "Poll interval", "120");
    edit(&mut desk, "Порог", "0,9");
    desk.keys("\x13slower\n");
    let (flight, _) = only_write(&mut desk);
    desk.settle(&flight, conflict(), present(8, &json!({"threshold": 0.55, "mode": "off"})));
    desk.read("mode: \"review\" → \"off\"");
    desk.keys("\n");
    desk.see("both changed threshold");
    desk.keys("\n\n");
    assert!(desk.writes().is_empty());
    desk.read("Reason: slower");
    desk.keys("\n");
    let (_, write) = only_write(&mut desk);
    assert_eq!((write.version, write.patch.values), (Some(json!(8)), json!({"poll_interval": 120})));
}

#[test]
fn a_save_that_did_not_take_is_named_and_can_be_restored() {
    let mut desk = desk();
    edit(&mut desk, "Poll interval", "120");
    desk.keys("\x13why\n");
    let (flight, _) = only_write(&mut desk);
    desk.settle(&flight, done(), present(8, &json!({"poll_interval": 120, "folders": []})));
    desk.see("not what you meant: folders");
    desk.keys("U\x13restore\n");
    assert_eq!(only_write(&mut desk).1.patch.values, json!({"poll_interval": 60, "folders": ["INBOX", "Заявки"]}));
}

#[test]
fn the_agents_objection_stands_beside_its_field() {
    let mut desk = desk();
    edit(&mut desk, "Host", "mx");
    desk.keys("\x13why\n");
    let (flight, _) = only_write(&mut desk);
    let body = json!({"detail": [{"loc": ["body", "values", "imap", "host"], "msg": "unreachable"}]});
    desk.settle(
        &flight,
        Outcome::Refused(Error::new(ErrorKind::Http(Box::new(HttpProblem { status: 422, body, ..HttpProblem::default() })), "422")),
        None,
    );
    desk.keys("\x1b");
    desk.see("mx  the agent says: unreachable");
}

#[test]
fn a_secret_reaches_the_write_and_nothing_else() {
    let mut desk = desk();
    desk.keys("/Password\n\nhunter-Zq9\x07");
    assert!(!desk.screen().contains("hunter"));
    desk.keys("\nyJ\x13rotate\n");
    assert!(!desk.screen().contains("hunter") && !desk.screen().contains("demo-password"));
    let (flight, write) = only_write(&mut desk);
    assert_eq!(write.patch.secrets, ["hunter-Zq9"]);
    desk.settle(&flight, done(), present(8, &json!({})));
    assert!(!desk.screen().contains("not saved") && !format!("{:?}", desk.effects).contains("hunter"));
}

#[test]
fn an_earlier_change_loads_into_the_form_unsaved() {
    let mut desk = desk();
    desk.keys("H");
    let entry = json!({"actor": "eva:user/7", "reason": "faster", "values": {"poll_interval": 15, "imap": {"password": "********"}}});
    let pager = history_pager("one");
    desk.answer(Ok(Reply::SettingsHistory(HistoryPage { entries: vec![entry], pager }.into())));
    desk.see("eva:user/7");
    desk.keys("\n\x13back\n");
    assert_eq!(only_write(&mut desk).1.patch.values, json!({"poll_interval": 15}));
}

#[test]
fn restoring_leaves_secrets_and_later_edits_alone_and_a_colleagues_later_write_is_not_ours() {
    let mut desk = desk();
    edit(&mut desk, "Poll interval", "120");
    edit(&mut desk, "Password", "hunter-Zq9");
    desk.keys("\x13why\n");
    let (flight, _) = only_write(&mut desk);
    let imap = json!({"host": "imap.example.org", "user": "intake@example.org", "password": "hu…q9", "tls": true});
    let mut saved = loaded(9, &json!({"poll_interval": 100, "mode": "off", "imap": imap}));
    saved.receipt.version = Some(json!(8));
    desk.settle(&flight, Outcome::Done(json!({"version": 8})), Some(TargetState::Settings(saved)));
    desk.see("not what you meant: poll_interval.");
    edit(&mut desk, "Host", "mx");
    desk.keys("U\x13restore\n");
    assert_eq!(only_write(&mut desk).1.patch.values, json!({"poll_interval": 60, "imap": {"host": "mx"}}));
}
