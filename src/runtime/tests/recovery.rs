//! The console keeps working when an agent, a token or the terminal fails, and after a restart.

use super::*;
use crate::files::{self, IfExists};

#[tokio::test]
async fn an_agent_that_never_answers_holds_up_neither_the_screen_nor_another_agent() {
    let env = TestEnv::new().await;
    env.billing.inject(|_| Some(Fault::Hang));

    drive(&env.with_both_agents(), (160, 40), async |screen| {
        screen.see("Cases 17+").await;

        screen.keys("2rok<Enter>");
        screen.see("Cases 16+").await;

        env.mail_agent().lock().open_new_case();
        screen.see("Cases 17+").await;
    })
    .await;
}

#[tokio::test]
async fn a_new_token_is_picked_up_without_a_restart() {
    let env = TestEnv::new().await;
    let token_file = env.folder.path().join("mail");
    let replace_token =
        |token: &str| files::save(&token_file, token.as_bytes(), IfExists::Replace).unwrap();
    replace_token("expired-token");

    drive(&env.services(""), (160, 40), async |screen| {
        screen.see("token refused stopped").await;

        replace_token(&env.mail_agent().token);
        screen.see("mail ● ready live").await;
        screen.see("Cases 17").await;
    })
    .await;
}

/// Runs a console that ends while one write has no answer and another reason is half typed.
async fn quit_in_the_middle_of_work(env: &TestEnv) {
    env.mail.fail_writes([Fault::Hang]);

    drive(&env.services(""), (120, 36), async |screen| {
        screen.see("Cases 17").await;
        screen.see("ready live").await;

        screen.keys("2rsent<Enter>");
        wait_for(|| "the write".into(), || env.mail.writes().pop()).await;

        screen.keys("<Esc>juhalf a thought");
        screen.see("half a thought").await;
    })
    .await;
}

#[tokio::test]
async fn the_next_run_picks_up_where_the_last_left_off_and_retries_only_when_asked() {
    let env = TestEnv::new().await;
    quit_in_the_middle_of_work(&env).await;
    let event = json!({"message": "while away"});
    env.mail_agent().lock().emit(&event, Timestamp::now());

    drive(&env.services(""), (120, 36), async |screen| {
        screen.see("1 write with an unknown outcome").await;
        screen.see("Cases 17").await;

        screen.keys("3");
        screen.see("you left off here").await;
        let text = screen.text();
        let (_, new_events) = text.split_once("you left off here").unwrap();
        assert!(new_events.contains("while away"), "{text}");

        screen.keys("2ju");
        screen.see("Reason: half a thought").await;
        assert_eq!(env.mail.writes().len(), 1);

        // Leave the prompt, open the outbox, and retry.
        screen.keys("<Ctrl-C>Or");
        screen.see("Resolved M-1041").await;
    })
    .await;

    let writes = env.mail.writes();
    assert_eq!(writes[0].idempotency_key(), writes[1].idempotency_key());
}

/// Waits until the app has taken in the first agent's events up to this number. It shows that by
/// storing its cursor, which needs no frame.
async fn wait_for_stored_cursor(services: &Services, sequence: u64) {
    let address = &services.config.agents[0].address;

    loop {
        let cursor = services.outbox.store.cursor(address).await.unwrap();
        if cursor.is_some_and(|cursor| cursor.sequence >= sequence) {
            return;
        }

        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[tokio::test]
async fn a_terminal_that_stops_reading_gets_no_queue_of_frames_and_stalls_nothing() {
    let env = TestEnv::new().await;
    let services = env.services("");

    drive(&services, (120, 36), async |screen| {
        screen.see("ready live").await;
        screen.stall();
        screen.keys("3");

        let event = json!({"message": "flood"});
        for _ in 0..20_000 {
            env.mail_agent().lock().emit(&event, Timestamp::now());
        }
        let newest = *env.mail_agent().lock().newest_event_sequence.borrow();
        wait_for_stored_cursor(&services, newest).await;

        let frames_while_stalled = screen.resume();
        assert_eq!(frames_while_stalled, 1);
        screen.see(&format!("{newest} kept")).await;
    })
    .await;
}
