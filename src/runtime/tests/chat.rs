use super::*;

const SHARED: &str = "share_agent_data = true";

#[tokio::test]
async fn a_card_takes_no_keys_and_is_checked_again_when_the_settings_have_moved_on() {
    let env = TestEnv::new().await;
    drive(&env.with_eva(SHARED), (100, 40), async |screen| {
        screen.keys("6why<Enter>");
        for text in ["A card is waiting", "ready live", "Cases 17 "] {
            screen.see(text).await;
        }
        screen.snapshot("chat-100");
        screen.keys("yes a");
        screen.see("yes a").await;
        let theirs = json!({"expected_version": 1, "actor": "a", "reason": "r", "values": {"threshold": 0.9}});
        assert!(env.agent().lock().change_settings(&theirs).is_ok());
        screen.keys("<Esc>aagreed");
        screen.see("threshold: 0.9 → ").await;
        screen.keys("<Enter><Enter>");
        screen.see("Nothing was written").await;
        assert!(env.mail.writes().is_empty());
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("✓ applied").await;
        screen.keys("ai<Enter>");
        screen.see("I hear that you applied").await;
    })
    .await;
    let [write] = &env.mail.writes()[..] else {
        panic!("{:?}", env.mail.writes())
    };
    assert_eq!(
        write.json(),
        json!({"actor": "eva:user/42", "reason": "agreed", "expected_version": 2, "values": {"threshold": 0.72}})
    );
}

#[tokio::test]
async fn a_question_about_a_case_gives_cards_that_outlast_a_restart_as_the_draft_does() {
    let env = TestEnv::new().await;
    drive(&env.with_eva(SHARED), (120, 50), async |screen| {
        screen.see("Cases 17").await;
        screen.keys("2jawhat now?<Enter>");
        screen.see("A card is waiting").await;
        screen.keys("half a thought");
        screen.see("half a thought").await;
    })
    .await;
    drive(&env.with_eva(SHARED), (120, 50), async |screen| {
        screen.see("Cases 17").await;
        screen.keys("6");
        for text in ["half a thought", "Change to case M-1042 of mail"] {
            screen.see(text).await;
        }
        screen.keys("<Up>");
        screen.see("┃ About case M-1042").await;
        screen.keys("<Down><Esc>anoted");
        screen.see("expected_version  1  ").await;
        screen.keys("<Enter>");
        screen.see("✓ applied").await;
        screen.keys("<Tab><Enter>");
        screen.see("Resume M-1042").await;
        screen.see("Reason:").await;
    })
    .await;
    let [write] = &env.mail.writes()[..] else {
        panic!("{:?}", env.mail.writes())
    };
    assert_eq!(
        (write.path.as_str(), &write.json()["fields"]),
        (
            "/attention-cases/M-1042/corrections",
            &json!({"note": "Looked at with Eva"})
        )
    );
}

#[tokio::test]
async fn read_only_shows_cards_and_applies_none_and_a_side_question_enters_no_chat() {
    let env = TestEnv::new().await;
    let config = format!(
        "read_only = true\n[eva]\nurl = '{}'\ntoken_file = 'eva'\n{SHARED}",
        env.eva.url
    );
    drive(&env.services(&config), (100, 40), async |screen| {
        screen.keys("6by the way<Ctrl-O>");
        screen.see("every side question").await;
        screen.keys("<Esc>");
        screen.keys("plan<Enter>");
        screen.see("A card is waiting").await;
        screen.keys("<Esc>");
        screen.keys("<Enter><Enter>");
        screen.see("Lower threshold").await;
        screen.keys("<Esc>a");
        screen.see("mail is read-only").await;
        screen.keys("nwhy<Esc>c");
        screen.see("▸ 1  plan").await;
    })
    .await;
    let turns: Vec<_> = env
        .eva
        .writes()
        .iter()
        .filter(|seen| seen.path.ends_with("/turns"))
        .map(|seen| seen.json()["text"].clone())
        .collect();
    assert!(turns == ["plan", "Find out why they are piling up"] && env.mail.writes().is_empty());
}

#[tokio::test]
async fn eva_alone_is_a_working_console_at_the_smallest_size() {
    let env = TestEnv::new().await;
    let config = crate::config::Config {
        agents: Vec::new(),
        ..crate::config::Config::clone(&env.with_eva("").config)
    };
    drive(&Services::new(config), (80, 24), async |screen| {
        screen.keys("123457O<Esc>86hello<Enter>");
        screen.see("I follow a script").await;
    })
    .await;
}
