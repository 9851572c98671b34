//! Searching, renaming, exporting and deleting chats.

use std::fs;

use super::*;
use crate::{model::draft::DraftKey, store::drafts::StoredDrafts, workflows::chat::export};

async fn found_ids(services: &Services, words: &str) -> Vec<String> {
    let listing = services.chats().unwrap().search("", words).await.unwrap();

    chats_of(&listing).into_iter().map(|chat| chat.id).collect()
}

/// Stores a draft for the chat, and `message` among the messages to recall.
async fn store_drafts(services: &Services, chat: &Chat, message: &str) {
    let address = &services.config.eva.as_ref().unwrap().connection.address;
    let unsent = DraftKey::chat(Some(address), Some(&chat.id), None);
    let drafts = StoredDrafts::from([
        ((unsent, "queued".to_owned()), format!("unsent {message}")),
        (
            (DraftKey::sent_messages(), chat.id.clone()),
            message.to_owned(),
        ),
    ]);

    let store = &services.outbox.store;
    store
        .save_drafts(drafts, StoredDrafts::new())
        .await
        .unwrap();
}

#[tokio::test]
async fn a_search_finds_a_later_message_in_any_case() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let chat = start_chat(&services, "hello").await.chat;
    continue_chat(&services, &chat, "Счёт (42)").await;
    start_chat(&services, "other").await;

    assert_eq!(found_ids(&services, "счёт  (42").await, [chat.id]);
}

#[tokio::test]
async fn a_search_finds_a_turn_that_only_the_kernel_has() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let chat = start_chat(&services, "hello").await.chat;
    let history = json!({"items": [{"role": "user", "text": "from elsewhere"}]});
    env.eva.inject(move |request| {
        (last_segment(request) == "messages").then(|| Fault::json(200, &history))
    });

    assert_eq!(found_ids(&services, "elsewhere").await, [chat.id]);
}

#[tokio::test]
async fn a_search_says_when_the_kernel_could_not_be_searched() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    start_chat(&services, "hello").await;
    env.eva
        .inject(|request| (last_segment(request) == "messages").then(|| Fault::problem(403, "NO")));

    let listing = services.chats().unwrap().search("", "zebra").await.unwrap();

    assert!(listing.incomplete.is_some());
}

#[tokio::test]
async fn a_name_outlasts_later_turns_and_the_title_that_the_kernel_lists() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let chats = services.chats().unwrap();
    let chat = start_chat(&services, "hello").await.chat;

    chats.rename(&chat.id, "Night shift").await.unwrap();
    continue_chat(&services, &chat, "more").await;

    let listing = chats.list("").await.unwrap();
    assert_eq!(listing.chats[0].chat.title, "Night shift");
}

#[tokio::test]
async fn a_deleted_chat_leaves_no_trace_in_the_database_and_other_chats_stay() {
    let env = TestEnv::new().await;
    let services = env.with_eva("");
    let chats = services.chats().unwrap();
    let deleted = start_chat(&services, "needle").await.chat;
    let kept = start_chat(&services, "haystack").await.chat;
    store_drafts(&services, &deleted, "needle").await;
    store_drafts(&services, &kept, "haystack").await;
    chats.rename(&deleted.id, "named needle").await.unwrap();

    chats.delete(&deleted.id).await.unwrap();

    let store = &services.outbox.store;
    let file = fs::read(store.folder().join("state.sqlite3")).unwrap();
    assert!(!String::from_utf8_lossy(&file).contains("needle"));
    assert_eq!(store.drafts().await.unwrap().len(), 2);
    assert_eq!(found_ids(&services, "needle").await, Vec::<String>::new());
    assert_eq!(found_ids(&services, "haystack").await, [kept.id]);
}

#[test]
fn an_export_closes_a_cut_code_block_and_holds_no_control_characters() {
    let chat = Chat {
        id: "1".into(),
        title: "Logs".into(),
    };
    let history = ChatHistory {
        parts: vec![
            Part::Text("```sh\nls\x1b[2J".into()),
            Part::Ended(TurnEnding::Stopped),
        ],
        ..ChatHistory::default()
    };

    let expected = "# Chat 1 Logs\n\n```sh\nls\u{fffd}[2J\n```\n\n> This turn was stopped.\n";
    assert_eq!(
        export::markdown(&chat, &history, |_| String::new()),
        expected
    );
}
