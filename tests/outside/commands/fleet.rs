//! The `fleet` command, and `--agent` with several agents.

use serde_json::{Value, json};

use crate::{exit_code::FAILURE, operator::Operator};

/// An operator of the mail agent under three names. The last has no valid token.
async fn operator_of_three() -> Operator {
    let operator = Operator::new().await;
    let url = &operator.mail.url;

    operator.configure(&format!(
        "token_env = 'TOKEN'\n\
         [agents.mail-2]\n\
         url = '{url}'\n\
         token_env = 'TOKEN'\n\
         [agents.locked]\n\
         url = '{url}'\n\
         token_command = 'echo not-the-token'"
    ));
    operator
}

#[tokio::test]
async fn the_fleet_lists_the_worst_agent_first_and_fails() {
    let operator = operator_of_three().await;

    let output = operator.expect("fleet --json", FAILURE, "in trouble").await;

    let first: Value = serde_json::from_str(output.stdout.lines().next().unwrap()).unwrap();
    assert_eq!(first["name"], "locked");
    assert_eq!(first["state"], "refused");
    assert_eq!(first["open_cases"], Value::Null);
}

#[tokio::test]
async fn the_short_line_does_not_pass_a_part_of_the_cases_for_all() {
    let operator = operator_of_three().await;

    let line = "locked refused, 2 ready; 34+ open cases";
    operator.expect("fleet --short", FAILURE, line).await;
}

#[tokio::test]
async fn the_status_of_a_glob_names_each_agent_in_the_order_of_the_config() {
    let operator = operator_of_three().await;

    let records = operator.records("status --agent mail*").await;

    let names: Value = records.iter().map(|it| it["_connection"].clone()).collect();
    assert_eq!(names, json!(["mail", "mail-2"]));
}

#[tokio::test]
async fn the_jobs_of_several_agents_say_whose_they_are() {
    let operator = operator_of_three().await;

    let records = operator.records("jobs list --agent mail,mail-2").await;

    assert_eq!(records.first().unwrap()["_connection"], "mail");
    assert_eq!(records.last().unwrap()["_connection"], "mail-2");
}
