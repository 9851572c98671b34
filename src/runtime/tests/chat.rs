//! Chats with the demo's Eva, and the cards that she proposes in them.

use serde_json::Value;

use super::*;
use crate::config::Config;

const SHARE_DATA: &str = "share_agent_data = true";

/// Changes the mail agent's threshold, as a colleague would. Its settings are then at version 2.
fn change_threshold_elsewhere(env: &TestEnv, threshold: f64) {
    let change = json!({
        "expected_version": 1,
        "actor": "a colleague",
        "reason": "tuning",
        "values": {"threshold": threshold},
    });

    assert!(env.mail_agent().lock().change_settings(&change).is_ok());
}

fn read_only_services(env: &TestEnv) -> Services {
    let url = &env.eva.url;

    env.services(&format!(
        "read_only = true\n[eva]\nurl = '{url}'\ntoken_file = 'eva'\n{SHARE_DATA}"
    ))
}

/// The text of each turn that Eva received.
fn sent_messages(env: &TestEnv) -> Vec<Value> {
    let writes = env.eva.writes();
    let turns = writes.iter().filter(|write| write.path.ends_with("/turns"));

    turns.map(|turn| turn.json()["text"].clone()).collect()
}

#[tokio::test]
async fn a_card_that_arrives_leaves_the_keys_to_the_field() {
    let env = TestEnv::new().await;

    drive(&env.with_eva(SHARE_DATA), (100, 40), async |screen| {
        screen.keys("6why<Enter>");
        screen.see("A card is waiting").await;
        screen.see("ready live").await;
        screen.see("Cases 17 ").await;
        screen.snapshot("chat-100");

        // In the transcript, "y" would copy the card and "a" would apply it.
        screen.keys("yes a");
        screen.see("yes a").await;
    })
    .await;

    assert!(env.mail.writes().is_empty());
}

#[tokio::test]
async fn a_card_is_checked_again_if_the_settings_have_changed_since_it_was_made() {
    let env = TestEnv::new().await;

    drive(&env.with_eva(SHARE_DATA), (100, 40), async |screen| {
        screen.keys("6why<Enter>");
        screen.see("A card is waiting").await;
        screen.see("ready live").await;
        change_threshold_elsewhere(&env, 0.9);

        screen.keys("<Esc>aagreed");
        screen.see("threshold: 0.9 → ").await;

        screen.keys("<Enter><Enter>");
        screen.see("Nothing was written").await;
        assert!(env.mail.writes().is_empty());

        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("✓ applied").await;

        // Applying the card again opens no prompt, so "i" returns to the field.
        screen.keys("aiand now?<Enter>");
        screen.see("I hear that you applied").await;
    })
    .await;

    let writes = env.mail.writes();
    let expected_body = json!({
        "actor": "eva:user/42",
        "reason": "agreed",
        "expected_version": 2,
        "values": {"threshold": 0.72},
    });
    assert_eq!(writes.len(), 1);
    assert_eq!(writes[0].json(), expected_body);
}

#[tokio::test]
async fn the_cards_about_a_case_and_the_draft_survive_a_restart() {
    let env = TestEnv::new().await;

    drive(&env.with_eva(SHARE_DATA), (120, 50), async |screen| {
        screen.see("Cases 17").await;
        screen.keys("2ja");
        screen.keys("what now?<Enter>");
        screen.see("2 cards are waiting").await;

        screen.keys("half a thought");
        screen.see("half a thought").await;
    })
    .await;

    drive(&env.with_eva(SHARE_DATA), (120, 50), async |screen| {
        screen.see("Cases 17").await;
        screen.keys("6");
        screen.see("half a thought").await;
        screen.see("Change to case M-1042 of mail").await;

        // The earlier message can still be recalled.
        screen.keys("<Up>");
        screen.see("┃ About case M-1042").await;

        // The spaces after the version show that the case is no longer being read.
        screen.keys("<Down><Esc>anoted");
        screen.see("version  1  ").await;
        screen.keys("<Enter>");
        screen.see("✓ applied").await;

        // The other card suggests resuming the case.
        screen.keys("<Tab><Enter>");
        screen.see("Resume M-1042").await;
        screen.see("Reason:").await;
    })
    .await;

    let writes = env.mail.writes();
    assert_eq!(writes.len(), 1);
    assert_eq!(writes[0].path, "/attention-cases/M-1042/corrections");
    assert_eq!(
        writes[0].json()["fields"],
        json!({"note": "Looked at with Eva"})
    );
}

#[tokio::test]
async fn a_read_only_console_shows_cards_and_applies_none() {
    let env = TestEnv::new().await;

    drive(&read_only_services(&env), (100, 40), async |screen| {
        screen.keys("6plan<Enter>");
        screen.see("A card is waiting").await;

        // Open Eva's question, and choose its first option.
        screen.keys("<Esc>");
        screen.keys("<Enter><Enter>");
        screen.see("│ Lower threshold").await;

        screen.keys("<Esc>a");
        screen.see("mail is read-only").await;
    })
    .await;

    assert_eq!(
        sent_messages(&env),
        ["plan", "Find out why they are piling up"]
    );
    assert!(env.mail.writes().is_empty());
}

#[tokio::test]
async fn a_side_question_enters_no_chat() {
    let env = TestEnv::new().await;

    drive(&read_only_services(&env), (100, 40), async |screen| {
        screen.keys("6by the way<Ctrl-O>");
        screen.see("every side question").await;

        screen.keys("<Esc>");
        screen.keys("plan<Enter>");
        screen.see("A card is waiting").await;

        // Seen from a new chat, the list starts with chat 1, which is named after "plan".
        screen.keys("<Esc>nwhy<Esc>c");
        screen.see("▸ 1  plan").await;
    })
    .await;

    assert_eq!(sent_messages(&env), ["plan"]);
}

#[tokio::test]
async fn a_console_with_eva_and_no_agent_works_at_the_smallest_size() {
    let env = TestEnv::new().await;
    let config = Config {
        agents: Vec::new(),
        ..Config::clone(&env.with_eva("").config)
    };

    drive(&Services::new(config), (80, 24), async |screen| {
        // Visit every other tab, and the outbox.
        screen.keys("123457O<Esc>8");

        screen.keys("6hello<Enter>");
        screen.see("I follow a script").await;
    })
    .await;
}
