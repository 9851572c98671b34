//! The Eva tab in daily use: queueing, sending again, searching, copying code and deleting.

use super::*;
use crate::{
    clients::chat::ToolCall,
    workflows::chat::{
        ChatHistory, DeleteChat, Deletion, ListModels, RenameChat, SearchChats, TurnRequest,
    },
};

/// An app whose message "go" got this answer, with the focus in the transcript.
fn app_with_answer(answer: &str) -> TestApp {
    let (mut app, turn) = app_with_running_turn();

    send_parts(
        &mut app,
        turn,
        [Part::Text(answer.into()), Part::Ended(TurnEnding::Done)],
    );
    app.keys("<Esc>");
    app
}

fn last_request(app: &TestApp) -> &TurnRequest {
    let request = app.effects.iter().rev().find_map(|effect| match effect {
        Effect::Task(Task::Turn(_, request)) => Some(request),
        _ => None,
    });

    request.unwrap()
}

#[test]
fn a_queued_message_is_sent_when_the_turn_is_done() {
    let (mut app, turn) = app_with_running_turn();
    app.keys("more<Enter>draft");
    app.see("Queued: more");

    send_parts(&mut app, turn, [Part::Ended(TurnEnding::Done)]);

    assert_eq!(last_request(&app).text, "more");
    assert_eq!(field_text(&mut app), "draft");
}

#[test]
fn a_queued_message_returns_to_the_field_if_the_turn_fails() {
    let (mut app, turn) = app_with_running_turn();
    app.keys("more<Enter>");

    send_parts(
        &mut app,
        turn,
        [Part::Ended(TurnEnding::Failed("no".into()))],
    );

    assert_eq!(started_turns(&app), [turn]);
    assert_eq!(field_text(&mut app), "more");
}

#[test]
fn a_queued_message_is_not_sent_if_the_turn_finishes_before_its_stop_arrives() {
    let (mut app, turn) = app_with_running_turn();
    app.keys("more<Enter><Ctrl-C>");

    send_parts(&mut app, turn, [Part::Ended(TurnEnding::Done)]);

    assert_eq!(started_turns(&app), [turn]);
}

#[test]
fn up_takes_a_queued_message_back() {
    let (mut app, turn) = app_with_running_turn();

    app.keys("more<Enter><Up>");
    send_parts(&mut app, turn, [Part::Ended(TurnEnding::Done)]);

    assert_eq!(started_turns(&app), [turn]);
    assert_eq!(field_text(&mut app), "more");
}

#[test]
fn a_message_that_an_earlier_run_left_queued_is_in_the_field() {
    let (mut earlier_run, _) = app_with_running_turn();
    earlier_run.keys("more<Enter>");
    let key = last_draft_change(&earlier_run).slot.0.clone();
    let drafts = [((key, "queued".to_owned()), "more".to_owned())].into();

    let mut app = TestApp::new(EVA);
    app.send(Message::DraftsRestored(Ok((drafts, Vec::new()))));
    app.keys("6");

    assert_eq!(field_text(&mut app), "more");
    assert_eq!(started_turns(&app), []);
}

#[test]
fn a_doubled_retry_sends_the_last_message_once_more() {
    let mut app = app_with_answer("no");

    app.keys("rr");

    assert_eq!(started_turns(&app).len(), 2);
    assert_eq!(last_request(&app).text, "go");
}

#[test]
fn an_edit_replaces_the_last_message_and_keeps_the_draft() {
    let mut app = app_with_finished_turn();

    app.keys("draft<Esc>I on<Enter>");

    assert_eq!(last_request(&app).text, "go on");
    assert_eq!(last_request(&app).replaced_message.as_deref(), Some("go"));
    assert_eq!(field_text(&mut app), "draft");
}

#[test]
fn a_message_after_a_cancelled_edit_replaces_nothing() {
    let mut app = app_with_finished_turn();

    app.keys("<Esc>I<Down>new<Enter>");

    assert_eq!(last_request(&app).text, "new");
    assert_eq!(last_request(&app).replaced_message, None);
}

#[test]
fn the_chosen_model_gets_the_next_message() {
    let mut app = TestApp::new(&format!("{EVA}\nkind = 'openai'\nmodel = 'small'"));
    app.keys("6<Esc>P");
    app.reply::<ListModels>(Ok(vec!["small".into(), "large".into()]));

    app.keys("lar<Enter>igo<Enter>");

    assert_eq!(last_request(&app).model.as_deref(), Some("large"));
}

#[test]
fn a_search_goes_from_match_to_match_in_a_long_answer() {
    let filler = "filler\n\n".repeat(40);
    let mut app = app_with_answer(&format!(
        "first needle\n\n{filler}second NEEDLE\n\n{filler}"
    ));

    app.keys("/needle<Enter>");
    app.see("first needle");
    app.see("1 of 2");

    app.keys("n");
    app.see("second NEEDLE");

    app.keys("N");
    app.see("first needle");
}

#[test]
fn a_chat_that_a_search_finds_opens_at_the_match() {
    let mut app = TestApp::new(EVA);
    app.keys("6<Esc>c");
    app.reply::<ListChats>(Ok(listing_of_chat_7(None)));
    app.keys("/z");
    app.reply::<SearchChats>(Ok(listing_of_chat_7(Some("a zebra"))));

    app.keys("<Enter>");
    app.reply::<LoadChatHistory>(Ok(Arc::new(ChatHistory {
        parts: vec![Part::Text(format!(
            "a zebra\n\n{}",
            "filler\n\n".repeat(60)
        ))],
        ..ChatHistory::default()
    })));

    app.see("a zebra");
}

#[test]
fn the_list_says_when_each_chat_was_used() {
    let mut app = TestApp::new(EVA);

    app.keys("6<Esc>c");
    app.reply::<ListChats>(Ok(listing_of_chat_7(None)));

    app.see("2026-03-04");
}

#[test]
fn one_of_several_code_blocks_is_copied_alone() {
    let mut app = app_with_answer("```sh\nls\n```\nor\n```sql\nSELECT 1\n```");

    app.keys("\"j<Enter>");

    assert_eq!(last_copied_text(&app), "SELECT 1");
}

#[test]
fn a_key_shows_and_hides_the_raw_text() {
    let mut app = app_with_answer("**bold**");

    app.keys("J");
    app.see("**bold**");

    app.keys("J");
    app.see_nothing_of("**bold**");
}

#[test]
fn the_line_of_a_tool_call_shows_its_arguments() {
    let (mut app, turn) = app_with_running_turn();
    let call = ToolCall {
        id: "a".into(),
        name: "get_case".into(),
        input: serde_json::json!({"id": "M-1"}),
    };

    send_parts(&mut app, turn, [Part::Call { call, answer: None }]);

    app.see("get_case … id=M-1");
}

#[test]
fn a_renamed_chat_shows_its_name() {
    let mut app = app_with_finished_turn();

    app.keys("<Esc>R on<Enter>");
    let (id, RenameChat { chat_id, name }) = app.take_query::<RenameChat>();
    app.reply_to::<RenameChat>(
        id,
        Ok(Chat {
            id: chat_id,
            title: name,
        }),
    );

    app.see("Chat 1 · go on");
}

#[test]
fn enter_alone_does_not_confirm_a_deletion() {
    let mut app = app_with_finished_turn();

    app.keys("<Esc>d<Enter>");

    assert!(!app.effects.iter().any(is_query_of_type::<DeleteChat>));
}

#[test]
fn a_deleted_chat_leaves_the_screen_with_its_draft() {
    let mut app = app_with_finished_turn();
    app.keys("draft<Esc>dj<Enter>");

    app.reply::<DeleteChat>(Ok(Deletion::default()));

    app.see("New chat");
    app.see("The kernel keeps its own copy");
    assert_eq!(last_draft_change(&app).new, "");
}

#[test]
fn an_empty_name_is_refused_with_a_message() {
    let mut app = app_with_finished_turn();

    app.keys("<Esc>R<Ctrl-U><Enter>");

    app.see("This cannot be empty");
}

#[test]
fn a_deletion_during_a_turn_is_refused_before_any_question() {
    let mut app = app_with_finished_turn();

    app.keys("more<Enter><Esc>d");

    app.see("Eva is still answering in this chat");
    app.see_nothing_of("Delete chat");
}

#[test]
fn shared_agents_whose_names_do_not_fit_one_row_are_counted() {
    let agents: String = (1..=12)
        .map(|number| format!("[agents.mail-{number}]\nurl = 'http://m{number}'\n"))
        .collect();
    let mut app = TestApp::from_config_text(&format!("{agents}{EVA}\nshare_agent_data = true"));
    app.size = (80, 24);

    app.keys("6");

    app.see("Eva may read the data of 12 agents.");
}
