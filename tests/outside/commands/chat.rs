//! The `chat` command. The demo's Eva has prepared answers to the messages "why" and "plan".

use serde_json::json;

use crate::{
    exit_code::{FAILURE, SUCCESS, USAGE_ERROR},
    fault_proxy::{Fault, SeenRequest},
    operator::Operator,
};

/// An operator whose Eva may read the mail agent's data.
async fn operator_with_eva() -> Operator {
    let operator = Operator::new().await;
    let eva_table = operator.eva_table();

    operator.configure(&format!(
        "token_env = 'TOKEN'\n\
         {eva_table}\n\
         share_agent_data = true"
    ));

    operator
}

/// Ends a turn after one piece of text, which holds an escape sequence, and refuses to resume it.
fn cut_turn_short(request: &SeenRequest) -> Option<Fault> {
    if request.path.ends_with("/turns") {
        let text = r#"{"type": "text_delta", "text": "a\u001b[2J\n\tb"}"#;
        let stays_open = false;

        Some(Fault::events([text], stays_open))
    } else if request.path.ends_with("/stream") {
        Some(Fault::problem(404, "NONE"))
    } else {
        None
    }
}

#[tokio::test]
async fn a_long_title_leaves_the_list_of_chats_aligned() {
    let operator = operator_with_eva().await;
    let long_title = "z".repeat(55);
    operator
        .expect(&format!("chat {long_title}"), SUCCESS, "")
        .await;

    let list = operator.expect("chat --list", SUCCESS, "").await.stdout;

    let lines: Vec<&str> = list.lines().collect();
    assert_eq!(lines[0].find("TITLE"), lines[1].find(&long_title));
    assert!(lines[1].ends_with(&long_title), "{list}");
}

#[tokio::test]
async fn a_chat_is_started_continued_and_listed_without_a_write_to_the_agent() {
    let operator = operator_with_eva().await;

    let proposed_change = "threshold: 0.8 → 0.72";
    operator.expect("chat why", SUCCESS, proposed_change).await;

    let second_turn = operator.records("chat plan --chat 1 --effort high").await;
    let asks_a_question = second_turn
        .iter()
        .any(|record| record["card"]["kind"] == "question");
    assert!(asks_a_question, "{second_turn:?}");
    assert_eq!(second_turn.last().unwrap()["type"], "done");

    let chats = operator.records("chat --list").await;
    let used_at = chats[0]["used_at"].as_str().unwrap();
    assert_eq!(
        chats,
        [json!({"id": "1", "title": "why", "used_at": used_at})]
    );

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_message_to_a_chat_that_does_not_exist_fails() {
    let operator = operator_with_eva().await;

    let command = "chat hello --chat 7";
    operator
        .expect(command, FAILURE, "there is no chat 7")
        .await;

    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn an_incomplete_turn_is_printed_as_safe_text_and_fails() {
    let operator = operator_with_eva().await;
    operator.eva.inject(cut_turn_short);

    let output = operator.expect("chat hello", FAILURE, "incomplete").await;

    assert_eq!(output.stdout, "a\u{fffd}[2J\n\tb\n");
    assert!(operator.mail.writes().is_empty());
}

#[tokio::test]
async fn a_chat_is_printed_as_markdown() {
    let operator = operator_with_eva().await;
    operator.records("chat hello").await;

    operator
        .expect("chat --show 1", SUCCESS, "## You\n\nhello")
        .await;
}

#[tokio::test]
async fn a_chat_is_deleted_only_with_yes() {
    let operator = operator_with_eva().await;
    operator.records("chat hello").await;

    operator
        .expect("chat --delete 1", USAGE_ERROR, "--yes")
        .await;
    assert_eq!(operator.records("chat --search hello").await.len(), 1);

    operator
        .expect("chat --delete 1 --yes", SUCCESS, "The kernel keeps")
        .await;
    assert!(operator.records("chat --search hello").await.is_empty());
}
