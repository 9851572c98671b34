//! An answer reaches its own question once, or is not sent.

use serde_json::{Value, json};

use super::*;
use crate::{
    model::case::RunOutcome,
    testing::langgraph::{ASSISTANT_ID, CONTEXT_SECRET, INTERRUPT_ID},
};

async fn request_of_an_answer() -> Value {
    let scene = Scene::with_two_questions().await;
    scene.act(yes()).await;

    scene.requests(is_new_run)[0].json()
}

fn typed_question(properties: Value) -> Stop {
    Stop::Interrupt {
        value: "Refund?".into(),
        response_schema: json!({"type": "object", "properties": properties}),
    }
}

#[tokio::test]
async fn an_answer_is_addressed_to_its_interrupt_and_its_assistant() {
    let request = request_of_an_answer().await;

    assert_eq!(request["command"], json!({"resume": {INTERRUPT_ID: "yes"}}));
    assert_eq!(request["assistant_id"], ASSISTANT_ID);
}

#[tokio::test]
async fn an_answer_is_never_queued_and_never_forks_the_thread() {
    let request = request_of_an_answer().await;

    assert_eq!(request["multitask_strategy"], "reject");
    assert!(!request.to_string().contains("checkpoint"));
}

#[tokio::test]
async fn the_run_records_the_actor_and_the_reason() {
    let request = request_of_an_answer().await;

    assert_eq!(request["metadata"]["actor"], "ada");
    assert_eq!(request["metadata"]["reason"], "Checked by phone");
}

#[tokio::test]
async fn the_context_and_the_breakpoints_of_the_earlier_run_are_carried_on() {
    let request = request_of_an_answer().await;

    assert_eq!(request["context"], json!({"api_key": CONTEXT_SECRET}));
    assert_eq!(request["interrupt_before"], json!(["pay"]));
    assert_eq!(request.get("interrupt_after"), None);
}

#[tokio::test]
async fn the_context_is_not_stored_with_an_unknown_write() {
    let scene = Scene::with_two_questions().await;

    scene.die_while_sending(yes()).await;

    assert!(scene.env.has_stored("Checked by phone"));
    assert!(!scene.env.has_stored(CONTEXT_SECRET));
}

#[tokio::test]
async fn the_context_is_not_stored_when_a_refusal_quotes_it() {
    let scene = Scene::with_two_questions().await;
    fail_once(
        &scene.env,
        is_new_run,
        Fault::json(
            422,
            &json!({"detail": format!("{CONTEXT_SECRET} is not valid")}),
        ),
    );

    scene.act(yes()).await;

    assert!(scene.env.has_stored("[secret] is not valid"));
    assert!(!scene.env.has_stored(CONTEXT_SECRET));
}

#[tokio::test]
async fn the_context_is_not_passed_on_with_the_outcome() {
    let scene = Scene::with_two_questions().await;

    let outcome = scene.act(yes()).await;

    assert!(
        !outcome
            .result()
            .unwrap()
            .to_string()
            .contains(CONTEXT_SECRET)
    );
}

#[tokio::test]
async fn a_stale_answer_is_a_conflict() {
    let scene = Scene::with_two_questions().await;
    scene.act(yes()).await;

    assert_conflict(&scene.act(yes()).await);
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn a_stale_resume_does_not_pass_the_next_breakpoint() {
    let scene = Scene::at([Stop::Breakpoint, Stop::Breakpoint]).await;
    scene.act(ChosenAction::Resume).await;

    assert_conflict(&scene.act(ChosenAction::Resume).await);
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn a_stale_retry_does_not_run_a_failed_node_again() {
    let scene = Scene::at([Stop::Failure, Stop::Failure]).await;
    scene.act(ChosenAction::Resume).await;

    assert_conflict(&scene.act(ChosenAction::Resume).await);
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn an_answer_to_a_deleted_thread_is_a_conflict() {
    let scene = Scene::with_two_questions().await;
    scene.env.server().threads.clear();

    assert_conflict(&scene.act(yes()).await);
}

#[tokio::test]
async fn a_thread_that_has_just_become_busy_is_a_conflict() {
    let scene = Scene::with_two_questions().await;
    fail_once(
        &scene.env,
        is_new_run,
        Fault::json(409, &json!({"detail": "Thread is already running a task"})),
    );

    assert_conflict(&scene.act(yes()).await);
}

#[tokio::test]
async fn an_answer_that_breaks_the_schema_is_never_sent() {
    let scene = Scene::at([typed_question(
        json!({"amount": {"type": "integer", "maximum": 500}}),
    )])
    .await;

    assert_not_sent(
        &scene
            .act(ChosenAction::Answer(json!({"amount": 900})))
            .await,
    );
    assert!(scene.requests(is_new_run).is_empty());
}

#[tokio::test]
async fn too_few_decisions_are_never_sent() {
    let scene = Scene::at([Stop::question(approvals::middleware())]).await;

    assert_not_sent(
        &scene
            .act(ChosenAction::Answer(
                json!({"decisions": [{"type": "approve"}]}),
            ))
            .await,
    );
    assert!(scene.requests(is_new_run).is_empty());
}

#[tokio::test]
async fn a_question_cannot_be_resumed_without_an_answer() {
    let scene = Scene::with_two_questions().await;

    assert_not_sent(&scene.act(ChosenAction::Resume).await);
    assert!(scene.requests(is_new_run).is_empty());
}

#[tokio::test]
async fn a_failure_before_the_run_arrives_moves_the_thread_one_step() {
    let scene = Scene::with_two_questions().await;
    fail_once(&scene.env, is_new_run, Fault::problem(502, "BAD_GATEWAY"));

    assert_done(&scene.act(yes()).await);
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn a_cut_after_the_run_arrives_moves_the_thread_one_step() {
    let scene = Scene::with_two_questions().await;
    fail_once(&scene.env, is_new_run, Fault::LoseReply);

    assert_done(&scene.act(yes()).await);
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn a_retry_after_a_restart_moves_the_thread_one_step() {
    let scene = Scene::with_two_questions().await;
    scene.die_while_sending(yes()).await;

    let result = scene.env.console("").retry(1, &drop).await.unwrap();

    assert_done(&result.outcome);
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn a_retry_is_not_sent_once_someone_else_has_answered() {
    let scene = Scene::with_two_questions().await;
    scene.die_while_sending(yes()).await;
    scene.env.server().run(&scene.thread_id, &json!({}));

    let result = scene.env.console("").retry(1, &drop).await.unwrap();

    assert!(matches!(
        result.outcome,
        Outcome::Unknown {
            retry_refused: true,
            ..
        }
    ));
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn a_secret_in_an_answer_is_never_stored() {
    let scene = Scene::at([typed_question(json!({"password": {"type": "string"}}))]).await;

    scene
        .die_while_sending(ChosenAction::Answer(json!({"password": "hunter-Zq9"})))
        .await;

    assert!(!scene.env.has_stored("hunter-Zq9"));
}

#[tokio::test]
async fn a_secret_answer_can_be_typed_again_only_once_it_is_discarded() {
    let scene = Scene::at([typed_question(json!({"password": {"type": "string"}}))]).await;
    let answer = ChosenAction::Answer(json!({"password": "hunter-Zq9"}));
    scene.die_while_sending(answer.clone()).await;

    let restarted = scene.env.console("");
    let retried = restarted.retry(1, &drop).await.unwrap().outcome;
    assert!(matches!(retried, Outcome::Unknown { .. }), "{retried:?}");
    assert_not_sent(&scene.act_from(&restarted, answer.clone()).await);

    restarted.discard(1).await.unwrap();
    assert_done(&scene.act_from(&restarted, answer).await);
}

#[tokio::test]
async fn a_dismissal_whose_reply_is_lost_is_read_back_and_not_repeated() {
    let is_dismissal = |seen: &SeenRequest| seen.method == "POST" && seen.path.ends_with("/state");
    let scene = Scene::with_two_questions().await;
    fail_once(&scene.env, is_dismissal, Fault::LoseReply);

    assert_done(&scene.act(ChosenAction::Resolve).await);
    assert_eq!(scene.requests(is_dismissal).len(), 1);
}

#[tokio::test]
async fn a_run_that_fails_after_the_answer_is_reported() {
    let scene = Scene::at([Stop::question("May I pay?"), Stop::Failure]).await;
    let outcome = scene.act(yes()).await;

    let run_outcome = client(&scene.console)
        .follow_run(outcome.result().unwrap())
        .await;

    let Some(RunOutcome::Failed(error)) = run_outcome else {
        panic!("the run did not fail");
    };
    assert!(error.message.contains("no such invoice"), "{error}");
}

#[tokio::test]
async fn a_rejection_whose_message_agent_inbox_would_drop_is_never_sent() {
    let scene = Scene::at([Stop::question(approvals::inbox())]).await;
    let message = Some("Ask Bob first".to_owned());

    let outcome = scene.act(ChosenAction::Reject { message }).await;

    assert_not_sent(&outcome);
    let error = outcome.result().unwrap_err();
    assert!(error.to_string().contains("cases answer --text"), "{error}");
    assert!(scene.requests(is_new_run).is_empty());
}

#[tokio::test]
async fn text_for_a_question_with_fields_is_told_the_fields_and_the_flag() {
    let fields = json!({"litres": {"type": "integer"}, "note": {"type": "string"}});
    let scene = Scene::at([typed_question(fields)]).await;

    let outcome = scene.act(ChosenAction::Answer("5".into())).await;

    let message = outcome.result().unwrap_err().to_string();
    assert!(message.contains("the fields litres, note"), "{message}");
    assert!(message.contains("--value"), "{message}");
}
