//! Several agents in a running console.

use super::*;

#[tokio::test]
async fn an_agent_that_is_added_is_watched_at_once() {
    let env = TestEnv::new().await;
    let server = crate::testing::langgraph::LangGraphEnv::new().await;

    drive(&env.services(""), (130, 30), async |screen| {
        screen.see("mail ● ready").await;

        screen.keys("+<Up><Space><Down>");
        screen.keys(&server.proxy.url);
        screen.keys("<Enter>graph<Enter><Enter><Enter><Enter>");

        screen.see("Fleet · 2 agents").await;
        screen.see("graph ● ready").await;
    })
    .await;
}

#[tokio::test]
async fn a_name_that_is_taken_is_refused() {
    let env = TestEnv::new().await;

    drive(&env.services(""), (130, 30), async |screen| {
        screen.keys("+");
        screen.keys(&env.billing.url);
        screen.keys("<Enter>mail<Enter>a-token<Enter><Enter>");

        screen.see("mail is already in the config").await;
    })
    .await;
}
