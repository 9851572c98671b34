//! A write that is given again while the first one's outcome is unknown.

use super::*;
use crate::{clients::WriteEndpoint, error::ErrorKind};

const IS_REPEAT: &str = "write 1 is this same write";

/// Sends the command `rescan`, which has no version.
pub async fn rescan(console: &Services, parameters: Value, reason: &str) -> Outcome {
    let agent = &*console.agents[AgentId::FIRST];
    let body =
        json!({"command": "rescan", "parameters": parameters, "actor": "me", "reason": reason});
    let write = StoredWrite {
        identity: "mail-01".into(),
        target: WriteTarget::Command("rescan".into()),
        action: "start".into(),
        method: "POST".into(),
        path: "/commands".into(),
        body: Some(Body::json(&body)),
        reason: reason.into(),
        ..StoredWrite::default()
    };

    console.outbox.send(agent, write, &ignore_progress).await
}

fn hall_write(action: &str, text: &str, body: &Value) -> StoredWrite {
    StoredWrite {
        action: action.into(),
        reason: text.into(),
        body: Some(Body::json(body)),
        ..StoredWrite::default()
    }
}

#[tokio::test]
async fn a_command_that_is_given_again_with_another_reason_is_refused() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    crash_during(&env, rescan(&console, json!({"a": 1, "b": 2}), "first")).await;

    let outcome = rescan(&console, json!({"b": 2, "a": 1}), "second").await;

    assert_not_sent(&outcome, IS_REPEAT);
    assert_eq!(
        outcome.result().unwrap_err().kind,
        ErrorKind::UnknownOutcome
    );
    assert_eq!(entry_states(&console).await, ["unknown"]);
    assert_eq!(request_count(&env), 1);
}

#[tokio::test]
async fn a_command_with_other_parameters_is_a_new_write() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    crash_during(&env, rescan(&console, json!({"a": 1}), REASON)).await;

    rescan(&console, json!({"a": 2}), REASON).await;

    assert_eq!(request_count(&env), 2);
}

#[tokio::test]
async fn an_action_on_a_case_that_is_given_again_is_refused() {
    let env = env_with_unknown_write().await;

    assert_not_sent(&resolve_case(&new_console(&env)).await, IS_REPEAT);
}

#[tokio::test]
async fn a_file_is_the_same_under_a_new_boundary_and_another_file_is_not() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    crash_during(&env, replace_document(&console, "one scan")).await;

    assert_not_sent(&replace_document(&console, "one scan").await, IS_REPEAT);
    assert_done(&replace_document(&console, "another scan").await);
}

#[tokio::test]
async fn a_write_with_a_secret_is_refused_until_the_earlier_one_is_discarded() {
    let env = TestEnv::new().await;
    let console = new_console(&env);
    crash_during(&env, change_password(&console)).await;

    assert_not_sent(&change_password(&console).await, "may be this same write");

    console.outbox.discard(FIRST_WRITE).await.unwrap();
    assert_done(&change_password(&console).await);
}

#[tokio::test]
async fn an_entry_is_not_added_behind_a_similar_one_that_was_not_compared() {
    let env = env_with_unknown_write().await;
    let outbox = new_console(&env).outbox;
    let mut entry = outbox.find(FIRST_WRITE).await.unwrap().entry;
    entry.key = "another key".into();

    let overtaken = outbox.store.add_entry_after(entry.clone(), None).await;
    assert_eq!(overtaken, Ok(None));

    let compared = outbox.store.add_entry_after(entry, Some(FIRST_WRITE)).await;
    assert_eq!(compared, Ok(Some(SECOND_WRITE)));
}

#[tokio::test]
async fn of_two_consoles_that_give_one_write_at_once_only_one_sends_it() {
    let env = TestEnv::new().await;
    let first = new_console(&env);
    let second = new_console(&env);
    env.mail.fail_writes([Fault::Hang]);

    let outcome = tokio::select! {
        outcome = resolve_case(&first) => outcome,
        outcome = resolve_case(&second) => outcome,
    };

    assert_not_sent(&outcome, IS_REPEAT);
}

#[tokio::test]
async fn a_reply_at_the_hall_is_told_by_its_text_and_not_by_what_it_answers() {
    let env = TestEnv::new().await;
    let console = env.with_hall("");
    let hall = console.hall().unwrap();
    let earlier = hall_write("reply", "yes", &json!({"reply_to": "msg_1"}));

    let again = hall_write("reply", "yes", &json!({"reply_to": "msg_2"}));
    assert!(hall.is_same_change(&earlier, &again));

    let other = hall_write("reply", "no", &json!({"reply_to": "msg_1"}));
    assert!(!hall.is_same_change(&earlier, &other));
}
