use super::*;
use crate::{
    error::{ErrorKind, HttpProblem},
    form::Schema,
    model::settings::{LoadedSettings, SaveReceipt, SettingsWrite},
    workflows::settings::{HistoryPage, history_pager},
};

pub fn loaded(version: u64, changes: &Value) -> LoadedSettings {
    let sample: Value =
        serde_json::from_str(include_str!("../../../assets/demo/mail.json")).unwrap();
    let mut values = sample["settings"].clone();
    changes
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| values[key] = value.clone());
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

fn present(version: u64, changes: &Value) -> Option<TargetState> {
    Some(TargetState::Settings(loaded(version, changes)))
}

fn app() -> TestApp {
    let mut app = TestApp::new("");
    app.keys("4");
    app.answer(Ok(Reply::Settings(loaded(7, &json!({})))));
    app
}

fn edit(app: &mut TestApp, title: &str, text: &str) {
    app.keys(&format!("/{title}<Enter><Enter><Ctrl-U>{text}<Enter>"));
}

#[track_caller]
fn only_write(app: &mut TestApp) -> (PendingWrite, SettingsWrite) {
    match <[_; 1]>::try_from(app.writes()) {
        Ok([(flight, WriteRequest::Settings(write))]) => (flight, write),
        other => panic!("{other:?}\n{}", app.screen()),
    }
}

#[test]
fn every_widget_can_be_worked_and_only_the_changes_are_sent() {
    let mut app = app();
    app.keys(
        "/mode<Enter><Enter>k<Enter>/dry run<Enter><Enter>/languages<Enter><Enter> <Enter>/signature<Enter>n/folders.1<Enter><aSpam<Enter>/headers<Enter>aX-New<Enter>yes<Enter>/Порог<Enter>R",
    );
    app.keys("/rules.0<Enter>d/poll<Enter><Enter>0<Enter>u<Ctrl-S>why<Enter>");
    let wanted = json!({
        "threshold": 0.75, "mode": "auto", "languages": ["en", "zh"], "signature": null, "folders": ["Заявки", "INBOX", "Spam"],
        "rules": [{"subject": "invoice", "queue": "accounts"}], "headers": {"X-New": "yes"}, "dry_run": true,
    });
    assert_eq!(only_write(&mut app).1.patch.values, wanted);
}

#[test]
fn an_error_shows_as_it_is_typed_and_blocks_saving_and_unfinished_text_is_kept() {
    let mut app = app();
    app.keys("<Enter>99");
    app.see("must be at most 3600");
    app.keys("<Ctrl-U>1,000<Enter>");
    app.see("write 1000 or 1.000");
    app.keys("<Esc><Ctrl-S>");
    app.see("poll_interval: the edit is unfinished: the comma");
    app.keys("<Enter>");
    app.see("1,000");
    assert!(app.console.dialogs.is_empty());
}

#[test]
fn a_conflict_lays_the_edits_over_theirs_and_a_clash_is_the_operators_choice() {
    let mut app = app();
    edit(&mut app, "Poll interval", "120");
    edit(&mut app, "Порог", "0,9");
    app.keys("<Ctrl-S>slower<Enter>");
    let (flight, _) = only_write(&mut app);
    app.settle(
        &flight,
        conflict(),
        present(8, &json!({"threshold": 0.55, "mode": "off"})),
    );
    app.read("mode: \"review\" → \"off\"");
    app.keys("<Enter>");
    app.see("both changed threshold");
    app.keys("<Enter><Enter>");
    assert!(app.writes().is_empty());
    app.read("Reason: slower");
    app.keys("<Enter>");
    let (_, write) = only_write(&mut app);
    assert_eq!(
        (write.version, write.patch.values),
        (Some(json!(8)), json!({"poll_interval": 120}))
    );
}

#[test]
fn a_save_that_did_not_take_is_named_and_can_be_restored() {
    let mut app = app();
    edit(&mut app, "Poll interval", "120");
    app.keys("<Ctrl-S>why<Enter>");
    let (flight, _) = only_write(&mut app);
    app.settle(
        &flight,
        done(),
        present(8, &json!({"poll_interval": 120, "folders": []})),
    );
    app.see("not what you meant: folders");
    app.keys("U<Ctrl-S>restore<Enter>");
    assert_eq!(
        only_write(&mut app).1.patch.values,
        json!({"poll_interval": 60, "folders": ["INBOX", "Заявки"]})
    );
}

#[test]
fn the_agents_objection_stands_beside_its_field() {
    let mut app = app();
    edit(&mut app, "Host", "mx");
    app.keys("<Ctrl-S>why<Enter>");
    let (flight, _) = only_write(&mut app);
    let body =
        json!({"detail": [{"loc": ["body", "values", "imap", "host"], "msg": "unreachable"}]});
    app.settle(
        &flight,
        Outcome::Refused(Error::new(
            ErrorKind::Http(Box::new(HttpProblem {
                status: 422,
                body,
                ..HttpProblem::default()
            })),
            "422",
        )),
        None,
    );
    app.keys("<Esc>");
    app.see("mx  the agent says: unreachable");
}

#[test]
fn a_secret_reaches_the_write_and_nothing_else() {
    let mut app = app();
    app.keys("/Password<Enter><Enter>hunter-Zq9<Ctrl-G>");
    assert!(!app.screen().contains("hunter"));
    app.keys("<Enter>yJ<Ctrl-S>rotate<Enter>");
    assert!(!app.screen().contains("hunter") && !app.screen().contains("demo-password"));
    let (flight, write) = only_write(&mut app);
    assert_eq!(write.patch.secrets, ["hunter-Zq9"]);
    app.settle(&flight, done(), present(8, &json!({})));
    assert!(
        !app.screen().contains("not saved") && !format!("{:?}", app.effects).contains("hunter")
    );
}

#[test]
fn an_earlier_change_loads_into_the_form_unsaved() {
    let mut app = app();
    app.keys("H");
    let entry = json!({"actor": "eva:user/7", "reason": "faster", "values": {"poll_interval": 15, "imap": {"password": "********"}}});
    let pager = history_pager("one");
    app.answer(Ok(Reply::SettingsHistory(
        HistoryPage {
            entries: vec![entry],
            pager,
        }
        .into(),
    )));
    app.see("eva:user/7");
    app.keys("<Enter><Ctrl-S>back<Enter>");
    assert_eq!(
        only_write(&mut app).1.patch.values,
        json!({"poll_interval": 15})
    );
}

#[test]
fn restoring_leaves_secrets_and_later_edits_alone_and_a_colleagues_later_write_is_not_ours() {
    let mut app = app();
    edit(&mut app, "Poll interval", "120");
    edit(&mut app, "Password", "hunter-Zq9");
    app.keys("<Ctrl-S>why<Enter>");
    let (flight, _) = only_write(&mut app);
    let imap = json!({"host": "imap.example.org", "user": "intake@example.org", "password": "hu…q9", "tls": true});
    let mut saved = loaded(
        9,
        &json!({"poll_interval": 100, "mode": "off", "imap": imap}),
    );
    saved.receipt.version = Some(json!(8));
    app.settle(
        &flight,
        Outcome::Done(json!({"version": 8})),
        Some(TargetState::Settings(saved)),
    );
    app.see("not what you meant: poll_interval.");
    edit(&mut app, "Host", "mx");
    app.keys("U<Ctrl-S>restore<Enter>");
    assert_eq!(
        only_write(&mut app).1.patch.values,
        json!({"poll_interval": 60, "imap": {"host": "mx"}})
    );
}
