//! The console works with agents that spell the protocol differently, with no dialect configured.

mod spellings;
mod translator;

use super::*;
use crate::{testing::fault_proxy::FaultProxy, workflows::doctor};

/// The length of the pages in which the console asks for cases.
const PAGE_SIZE: usize = 200;

#[tokio::test]
async fn cases_events_settings_and_doctor_work_with_an_agent_of_another_dialect() {
    let env = TestEnv::new().await;
    for _ in 0..PAGE_SIZE {
        env.mail_agent().lock().open_new_case();
    }
    let proxy = FaultProxy::in_front_of(&translator::start(&env.mail_agent().url).await).await;
    let services = env.services_at(&proxy.url, "");

    drive(&services, (120, 36), async |screen| {
        screen.see("Cases 217 ").await;

        resolve_a_case(screen).await;
        see_a_live_event(screen, &env).await;
        save_settings_after_a_conflict(screen, &env).await;
    })
    .await;

    let second_page = format!("offset={PAGE_SIZE}");
    let requests = proxy.requests();
    assert!(
        requests
            .iter()
            .any(|request| request.path.contains(&second_page))
    );
    assert_eq!(env.mail_agent().lock().settings["poll_interval"], 600);

    let reports = doctor::examine(&services).await.unwrap();
    assert!(!reports[0].has_miss(), "{:?}", reports[0].findings);
}

async fn resolve_a_case(screen: &Emulator) {
    screen.keys("2rchecked<Enter>");
    screen.see("Resolved 1041").await;
}

async fn see_a_live_event(screen: &Emulator, env: &TestEnv) {
    screen.keys("3");

    let event = json!({"message": "in camelCase", "job_id": "j-1"});
    env.mail_agent().lock().emit(&event, Timestamp::now());

    screen.see("in camelCase").await;
}

async fn save_settings_after_a_conflict(screen: &Emulator, env: &TestEnv) {
    screen.keys("4");
    screen.see("Poll interval").await;

    let colleague_s_change = json!({
        "expected_version": 1,
        "actor": "a",
        "reason": "r",
        "values": {"threshold": 0.9},
    });
    let changed = env.mail_agent().lock().change_settings(&colleague_s_change);
    assert!(changed.is_ok());

    // A zero after the poll interval of 60 makes it 600.
    screen.keys("<Enter>0<Enter><Ctrl-S>slower<Enter>");
    screen.see("Version conflict").await;

    screen.take_time_to_read().await;
    screen.keys("<Enter>");
    screen.see("Settings · mail · version 3").await;
}
