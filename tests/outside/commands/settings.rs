//! The `settings` commands.

use std::fs;

use serde_json::{Value, json};

use crate::{
    exit_code::{CONFLICT, FAILURE, SUCCESS, USAGE_ERROR},
    fault_proxy::Fault,
    operator::Operator,
};

const BYTE_ORDER_MARK: char = '\u{feff}';
const CHECK_FILE: &str = "settings check s.json";

async fn get_settings(operator: &Operator) -> Value {
    operator.records("settings get").await.remove(0)
}

fn write_settings_file(operator: &Operator, text: &str) {
    fs::write(operator.path("s.json"), text).unwrap();
}

/// Saves version 1 of the settings to the file, with the poll interval changed from 60 to 90.
async fn write_file_with_slower_polling(operator: &Operator) {
    let mut settings = get_settings(operator).await;
    settings["values"]["poll_interval"] = 90.into();

    write_settings_file(operator, &settings.to_string());
}

#[tokio::test]
async fn what_get_prints_is_valid_and_unchanged_after_a_windows_editor_has_saved_it() {
    let operator = Operator::new().await;
    let settings = get_settings(&operator).await;
    let windows_text = format!("{BYTE_ORDER_MARK}{settings:#}\n").replace('\n', "\r\n");
    write_settings_file(&operator, &windows_text);

    operator.expect(CHECK_FILE, SUCCESS, "is valid").await;

    let apply = "settings apply s.json --reason same";
    operator.expect(apply, SUCCESS, "nothing was sent").await;
    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_dry_run_shows_the_change_and_sends_nothing() {
    let operator = Operator::new().await;
    write_file_with_slower_polling(&operator).await;

    let dry_run = "settings apply s.json --dry-run";
    operator
        .expect(dry_run, SUCCESS, "poll_interval: 60 → 90")
        .await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn apply_sends_only_the_change_and_refuses_a_file_that_is_out_of_date() {
    let operator = Operator::new().await;
    write_file_with_slower_polling(&operator).await;

    let apply = "settings apply s.json --reason slower";
    operator.expect(apply, SUCCESS, "now at version 2").await;
    let write = operator.mail.writes()[0].json();
    assert_eq!(write["values"], json!({"poll_interval": 90}));

    let later_change = "settings set poll_interval=30 --reason faster";
    operator.expect(later_change, SUCCESS, "").await;

    let apply_again = "settings apply s.json --reason stale";
    operator
        .expect(apply_again, CONFLICT, "version 3, not 1")
        .await;

    let history = operator.records("settings history").await;
    assert_eq!(history[1]["reason"], "slower");
}

#[tokio::test]
async fn check_says_what_is_wrong_with_a_file() {
    let operator = Operator::new().await;

    write_settings_file(&operator, r#"{"poll_interval": 1}"#);
    let too_small = "poll_interval: must be at least 5";
    operator.expect(CHECK_FILE, FAILURE, too_small).await;

    write_settings_file(&operator, r#"{"a": 1, "a": 2}"#);
    operator.expect(CHECK_FILE, FAILURE, "given twice").await;

    write_settings_file(&operator, "{");
    operator.expect(CHECK_FILE, FAILURE, "line 1").await;
}

#[tokio::test]
async fn set_refuses_a_secret_on_the_command_line() {
    let operator = Operator::new().await;
    let refusal = "never taken from an argument";

    let as_a_field = "settings set imap.password=hunter-Zq9 --reason ok";
    operator.expect(as_a_field, USAGE_ERROR, refusal).await;

    let inside_json = r#"settings set imap:={"password":"hunter-Zq9"} --reason ok"#;
    operator.expect(inside_json, USAGE_ERROR, refusal).await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn set_refuses_an_unknown_or_read_only_field() {
    let operator = Operator::new().await;

    let misspelt = "settings set imap.hots=x --reason ok";
    let unknown_field = "neither in the settings nor";
    operator.expect(misspelt, USAGE_ERROR, unknown_field).await;

    let read_only = "settings set account_id=1 --reason ok";
    operator.expect(read_only, FAILURE, "read-only").await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn set_takes_types_from_the_schema_and_a_secret_from_standard_input() {
    let operator = Operator::new().await;

    let set = "settings set signature=007 /imap/port=143 threshold=0,5 imap.password=- --reason ok";
    let output = operator.run_with_input(set, "hunter-Zq9\n").await;

    assert_eq!(output.code, SUCCESS, "{output:?}");
    assert!(!output.stdout.contains("hunter"), "{output:?}");
    assert!(!output.stderr.contains("hunter"), "{output:?}");

    let writes = operator.mail.writes();
    let typed_values = json!({
        "signature": "007",
        "threshold": 0.5,
        "imap": {"port": 143, "password": "hunter-Zq9"},
    });
    assert_eq!(writes.len(), 1);
    assert_eq!(writes[0].json()["values"], typed_values);
}

#[tokio::test]
async fn set_fails_if_the_agent_accepts_a_change_but_does_not_apply_it() {
    let operator = Operator::new().await;
    operator.mail.fail_writes([Fault::json(200, &json!({}))]);

    let set = "settings set poll_interval=30 --reason ok";
    operator
        .expect(set, FAILURE, "poll_interval is 60, not 30")
        .await;
}

// Several agents, and reverting.

/// Configures the mail agent under its own name, and an agent named `down` that cannot be read.
fn add_unreadable_agent(operator: &Operator) {
    let url = &operator.mail.url;

    operator.configure(&format!(
        "token_env = 'TOKEN'\n\
         [agents.down]\n\
         url = '{url}/nowhere'\n\
         token_env = 'TOKEN'"
    ));
}

#[tokio::test]
async fn set_on_several_agents_only_lists_the_change_without_yes() {
    let operator = Operator::new().await;
    add_unreadable_agent(&operator);

    let set = "settings set poll_interval=90 --agent mail,down --reason ok";
    let output = operator.expect(set, USAGE_ERROR, "Pass --yes").await;

    assert!(
        output.stdout.contains("poll_interval: 60 → 90"),
        "{output:?}"
    );
    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn set_on_several_agents_writes_to_those_that_take_it_and_fails_for_the_rest() {
    let operator = Operator::new().await;
    add_unreadable_agent(&operator);

    let set = "settings set poll_interval=90 --agent mail,down --reason ok --yes";
    let output = operator.run_with_input(set, "").await;

    assert_ne!(output.code, SUCCESS, "{output:?}");
    assert!(output.stderr.contains("down: "), "{output:?}");
    assert_eq!(operator.mail.writes().len(), 1);
}

#[tokio::test]
async fn set_does_not_go_to_agents_that_were_not_named() {
    let operator = Operator::new().await;
    add_unreadable_agent(&operator);

    let set = "settings set poll_interval=90 --reason ok --yes";
    operator.expect(set, USAGE_ERROR, "several agents").await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn diff_names_an_agent_that_it_could_not_read() {
    let operator = Operator::new().await;
    add_unreadable_agent(&operator);

    let output = operator.run_with_input("settings diff", "").await;

    assert_ne!(output.code, SUCCESS, "{output:?}");
    assert!(
        output.stderr.contains("down was not compared"),
        "{output:?}"
    );
}

/// Makes each assignment as a change of its own, from version 2 on.
async fn make_changes(operator: &Operator, assignments: &[&str]) {
    for assignment in assignments {
        let set = format!("settings set {assignment} --reason ok");
        operator.expect(&set, SUCCESS, "").await;
    }
}

#[tokio::test]
async fn revert_undoes_one_change_and_keeps_a_later_one() {
    let operator = Operator::new().await;
    make_changes(&operator, &["poll_interval=5", "signature=later"]).await;

    let revert = "settings revert 2 --reason back";
    operator
        .expect(revert, SUCCESS, "poll_interval: 5 → 60")
        .await;

    let write = operator.mail.writes()[2].json();
    assert_eq!(write["values"], json!({"poll_interval": 60}));
}

#[tokio::test]
async fn revert_refuses_a_field_that_was_changed_again() {
    let operator = Operator::new().await;
    make_changes(&operator, &["poll_interval=5", "poll_interval=30"]).await;

    let revert = "settings revert 2 --reason back";
    operator
        .expect(revert, CONFLICT, "changed again in version 3")
        .await;

    assert_eq!(operator.mail.writes().len(), 2);
}
