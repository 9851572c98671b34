//! An operator clears a LangGraph queue in the console, against a stand-in server.

use serde_json::{Value, json};

use super::{Emulator, drive};
use crate::testing::langgraph::{INTERRUPT_ID, LangGraphEnv, Stop};

/// The terminal's columns and rows.
const SIZE: (u16, u16) = (140, 40);

/// A request to approve, edit or reject one call of the tool `pay`.
pub(super) fn tool_call() -> Stop {
    Stop::question(json!({
        "action_requests": [{"name": "pay", "args": {"amount": 5, "account": "007"}}],
        "review_configs": [{
            "action_name": "pay",
            "allowed_decisions": ["approve", "edit", "reject"],
        }],
    }))
}

/// What the newest run of the thread told the graph.
fn answer_given(env: &LangGraphEnv, thread_id: &str) -> Value {
    let mut server = env.server();
    let command = &server.newest_run(thread_id)["kwargs"]["command"];

    command["resume"][INTERRUPT_ID].clone()
}

/// Waits until the console has listed this many cases, and goes to the Cases tab.
async fn open_cases(screen: &Emulator, count: usize) {
    screen.see(&format!("Cases {count} ")).await;
    screen.keys("2");
}

#[tokio::test]
async fn an_answer_that_looks_like_json_is_sent_as_text() {
    let env = LangGraphEnv::new().await;
    let thread_id = env.server().start([Stop::question("May I pay?")]);

    drive(&env.console(""), SIZE, async |screen| {
        open_cases(screen, 1).await;
        screen.keys("ifalse");
        screen.see("This is sent as text, in quotes").await;
        screen.keys("<Enter>asked Ada<Enter>");
        screen.see("The queue is clear").await;
    })
    .await;

    assert_eq!(answer_given(&env, &thread_id), json!("false"));
}

#[tokio::test]
async fn tab_sends_an_answer_as_json() {
    let env = LangGraphEnv::new().await;
    let thread_id = env.server().start([Stop::question("May I pay?")]);

    drive(&env.console(""), SIZE, async |screen| {
        open_cases(screen, 1).await;
        screen.keys("ifalse<Tab><Enter>asked Ada<Enter>");
        screen.see("The queue is clear").await;
    })
    .await;

    assert_eq!(answer_given(&env, &thread_id), json!(false));
}

#[tokio::test]
async fn an_edited_argument_keeps_its_type() {
    let env = LangGraphEnv::new().await;
    let thread_id = env.server().start([tool_call()]);

    drive(&env.console(""), SIZE, async |screen| {
        open_cases(screen, 1).await;
        // This adds a zero to the amount.
        screen.keys("c<Enter>0<Enter><Ctrl-S>");
        screen.keys("the invoice says 50");
        screen.see("pay runs with your changes").await;
        screen.keys("<Enter>");
        screen.see("The queue is clear").await;
    })
    .await;

    let decision = &answer_given(&env, &thread_id)["decisions"][0];
    assert_eq!(
        decision["edited_action"]["args"],
        json!({"amount": 50, "account": "007"})
    );
}

#[tokio::test]
async fn marked_calls_are_rejected_with_one_reason_and_a_question_is_skipped() {
    let env = LangGraphEnv::new().await;
    let first = env.server().start([tool_call()]);
    let second = env.server().start([tool_call()]);
    let question = env.server().start([Stop::question("May I pay?")]);

    drive(&env.console(""), SIZE, async |screen| {
        open_cases(screen, 3).await;
        screen.keys("*xover budget");
        screen.see("skipped").await;
        screen.take_time_to_read().await;
        screen.keys("<Enter>");
        screen.see("Finished: 2 done").await;
    })
    .await;

    let rejection = json!({"decisions": [{"type": "reject", "message": "over budget"}]});
    assert_eq!(answer_given(&env, &first), rejection);
    assert_eq!(answer_given(&env, &second), rejection);
    assert_eq!(env.server().steps_passed(&question), 0);
}

#[tokio::test]
async fn a_run_that_fails_after_it_was_accepted_is_reported() {
    let env = LangGraphEnv::new().await;
    env.server().start([Stop::Breakpoint, Stop::Failure]);

    drive(&env.console(""), SIZE, async |screen| {
        open_cases(screen, 1).await;
        screen.keys("ulooks fine<Enter>");
        screen.see("then failed").await;
        screen.see("Resumed ").await;
    })
    .await;
}

#[tokio::test]
async fn every_failed_run_of_a_batch_is_reported() {
    let env = LangGraphEnv::new().await;
    env.server().start([Stop::Breakpoint, Stop::Failure]);
    env.server().start([Stop::Breakpoint, Stop::Failure]);

    drive(&env.console(""), SIZE, async |screen| {
        open_cases(screen, 2).await;
        screen.keys("*ulooks fine<Enter>");
        screen.see("2 runs failed: ").await;
        screen.see("2 sent, but the run failed").await;
    })
    .await;
}

#[tokio::test]
async fn a_run_that_ends_well_is_reported() {
    let env = LangGraphEnv::new().await;
    env.server().start([Stop::Breakpoint]);

    drive(&env.console(""), SIZE, async |screen| {
        open_cases(screen, 1).await;
        screen.keys("ulooks fine<Enter>");
        screen.see("has finished.").await;
    })
    .await;
}

#[tokio::test]
async fn the_views_tab_says_that_this_kind_has_none() {
    let env = LangGraphEnv::new().await;

    drive(&env.console(""), SIZE, async |screen| {
        screen.keys("8");
        screen.see("does not offer views").await;
    })
    .await;
}
