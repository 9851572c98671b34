//! What the Agent, Cases, Events and Settings tabs show of the demo's agents.

use super::*;

#[tokio::test]
async fn the_tabs_match_their_snapshots_at_the_smallest_size_and_at_a_large_one() {
    let env = TestEnv::new().await;

    for (columns, rows) in [(80, 24), (160, 40)] {
        drive(&env.with_both_agents(), (columns, rows), async |screen| {
            screen.see("mail ● ready live").await;
            screen.see("billing ● ready live").await;
            screen.see("Cases 33 ").await;

            screen.keys("<Enter>");
            screen.see("running").await;
            screen.snapshot(&format!("agent-{columns}"));

            screen.keys("2");
            screen.see("M-1041 · version 1").await;
            screen.snapshot(&format!("cases-{columns}"));

            screen.keys("4");
            screen.see("Poll interval").await;
            screen.snapshot(&format!("settings-{columns}"));
        })
        .await;
    }
}

#[tokio::test]
async fn going_to_the_last_error_pauses_the_events_and_shows_its_json() {
    let env = TestEnv::new().await;

    drive(&env.services(""), (100, 24), async |screen| {
        screen.see("mail ● ready live").await;

        screen.keys("3E<Enter>");
        screen.see("\"severity\": \"error\"").await;

        let text = screen.text();
        assert!(text.contains("paused, 0 new"), "{text}");
        assert!(text.contains("Таймаут при чтении вложения"), "{text}");
    })
    .await;
}

#[tokio::test]
async fn a_settings_change_is_saved_read_back_and_listed_in_the_history() {
    let env = TestEnv::new().await;

    drive(&env.services(""), (120, 36), async |screen| {
        screen.keys("4");
        screen.see("Poll interval").await;

        screen.keys("/Password<Enter><Enter>hunter-Zq9<Enter>");
        screen.keys("/Host<Enter><Enter><Ctrl-U>mx.example.org<Enter>");
        screen.keys("<Ctrl-S>moved<Enter>");
        screen.see("Settings · mail · version 2").await;

        screen.keys("H");
        screen.see("moved").await;
        assert!(!screen.text().contains("hunter"));
        assert!(!screen.text().contains("not what you meant"));
    })
    .await;

    assert_eq!(
        env.mail.writes()[0].json()["values"],
        json!({"imap": {"host": "mx.example.org", "password": "hunter-Zq9"}})
    );
    assert!(!env.has_stored("hunter"));
}
