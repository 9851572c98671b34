//! A card for many cases, from Eva's proposal to what she is told of the result.

use serde_json::json;

use super::{drive, langgraph::tool_call};
use crate::testing::{TestEnv, fault_proxy::Fault, langgraph::LangGraphEnv};

const SIZE: (u16, u16) = (120, 50);

#[tokio::test]
async fn a_card_outlasts_a_restart_is_applied_once_and_eva_hears_what_was_left_out() {
    let env = TestEnv::new().await;
    let services = || env.with_eva("share_agent_data = true");

    drive(&services(), SIZE, async |screen| {
        screen.keys("6clear<Enter>");
        screen.see("A card is waiting").await;
    })
    .await;

    let partly_applied = || {
        let written = env.mail.writes().len();
        format!("✓ applied to {written} of {} cases", written + 1)
    };
    drive(&services(), SIZE, async |screen| {
        screen.see("Cases 17").await;
        screen.keys("6");
        screen.see("waiting for you").await;

        // The first case is unticked.
        screen.keys("<Esc>");
        screen.keys("<Enter><Space><Enter><Up><Enter>");
        screen.see("done. 1 left out, as you chose.").await;
        screen.keys("<Esc>");
        screen.see(&partly_applied()).await;

        screen.keys("a");
        screen.see("This card has been applied").await;

        screen.keys("iand now?<Enter>");
        screen.see("I follow a script").await;
    })
    .await;

    let last_turn = env.eva.writes().pop().unwrap().json();
    let notes = last_turn["text"].as_str().unwrap();
    let accepted = format!("\"resume\" was accepted ({})", env.mail.writes().len());
    assert!(notes.contains(&accepted), "{notes}");
    assert!(notes.contains("had changed (1): M-"), "{notes}");
}

#[tokio::test]
async fn a_card_approves_the_tool_calls_of_several_threads() {
    let env = TestEnv::new().await;
    let graph = LangGraphEnv::new().await;
    let thread_ids = [(); 2].map(|()| graph.server().start([tool_call()]));

    let url = &env.eva.url;
    let token_file = env.folder.path().join("eva");
    let token_file = token_file.display();
    let services = graph.console(&format!(
        "[eva]\nurl = '{url}'\ntoken_file = '{token_file}'\nshare_agent_data = true"
    ));

    let agent = services.agents.iter().next().unwrap();
    let queue = agent.cases(None).await.unwrap();
    let ids: Vec<&String> = queue.cases.iter().map(|case| &case.id).collect();
    let call = json!({
        "type": "tool_call",
        "call_id": "c1",
        "name": "propose_case_actions",
        "input": {"action": "approve", "cases": ids, "reason": "small amounts"},
    });
    env.eva
        .inject(move |request| match request.path.rsplit('/').next() {
            Some("turns") => Some(Fault::events([&call], true)),
            Some("result") => Some(Fault::json(200, &json!({}))),
            _ => None,
        });

    drive(&services, SIZE, async |screen| {
        screen.see("Cases 2 ").await;
        screen.keys("6go<Enter>");
        screen.see("Approve 2 cases").await;

        screen.keys("<Esc>a<Up><Enter>");
        screen.see("Finished: 2 done").await;
    })
    .await;

    for thread_id in thread_ids {
        assert_eq!(graph.server().steps_passed(&thread_id), 1);
    }
}
