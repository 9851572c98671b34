//! The doctor, run from a console that does not understand its agent.

use super::*;

#[tokio::test]
async fn after_the_doctor_the_running_console_shows_the_events_that_it_had_withheld() {
    let env = TestEnv::new().await;
    let services = env.services("dialect = { event_masked = [\"/no_such_mark\"] }");

    drive(&services, (120, 36), async |screen| {
        screen.keys("3");
        screen.see("Press D to adapt the console").await;

        screen.keys("D");
        screen.see("Masking mark: /pii_masked").await;
        screen.keys("<Esc>");

        screen.see(" info ").await;
        assert!(!screen.text().contains("withheld"));
    })
    .await;
}
