//! Of two consoles, only one passes a step.

use serde_json::json;

use super::*;
use crate::{
    error::{Error, ErrorKind},
    model::list::{ListKind, Pager},
};

/// Ada's console has died holding the claim.
async fn abandoned_claim() -> Scene {
    let scene = Scene::with_two_questions().await;
    scene.die_while_sending(yes()).await;

    scene
}

/// The write with which this console would overrule the claim that blocks it.
async fn overruling(scene: &Scene, console: &Services) -> CaseWrite {
    let outcome = scene.act_from(console, yes()).await;
    let Outcome::Conflict(Error {
        kind: ErrorKind::Claimed(key),
        ..
    }) = outcome
    else {
        panic!("no claim blocks the write: {outcome:?}");
    };

    CaseWrite {
        overruled_claim: Some(key),
        ..scene.write(console, yes())
    }
}

#[tokio::test]
async fn two_consoles_at_once_move_the_thread_one_step() {
    let scene = Scene::with_two_questions().await;
    let colleague = scene.env.console_of("bob", "");

    tokio::join!(scene.act(yes()), scene.act_from(&colleague, yes()));

    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn a_claimed_step_is_a_conflict_that_names_the_claimant() {
    let scene = abandoned_claim().await;

    let outcome = scene
        .act_from(&scene.env.console_of("bob", ""), yes())
        .await;

    assert_conflict(&outcome);
    assert!(
        outcome
            .result()
            .unwrap_err()
            .message
            .starts_with("ada claimed this step")
    );
    assert_eq!(scene.steps_passed(), 0);
}

#[tokio::test]
async fn a_step_that_is_passed_just_before_the_claim_is_a_conflict() {
    let scene = Scene::with_two_questions().await;
    let server = scene.env.shared_server.clone();
    let thread_id = scene.thread_id.clone();
    scene.env.proxy.inject(move |seen| {
        if is_new_claim(seen) {
            server.lock().unwrap().run(&thread_id, &json!({}));
        }
        None
    });

    assert_conflict(&scene.act(yes()).await);
    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn an_abandoned_claim_can_be_overruled() {
    let scene = abandoned_claim().await;
    let colleague = scene.env.console_of("bob", "");
    let write = overruling(&scene, &colleague).await;

    assert_done(&send(&colleague, write).await);
    assert_eq!(scene.steps_passed(), 1);
    assert_eq!(scene.env.server().claim_count(), 0);
}

#[tokio::test]
async fn two_operators_who_overrule_at_once_move_the_thread_one_step() {
    let scene = abandoned_claim().await;
    let bob = scene.env.console_of("bob", "");
    let eve = scene.env.console_of("eve", "");
    let bobs_write = overruling(&scene, &bob).await;
    let eves_write = overruling(&scene, &eve).await;

    tokio::join!(send(&bob, bobs_write), send(&eve, eves_write));

    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn an_overruled_console_does_not_answer_when_it_comes_back() {
    let scene = abandoned_claim().await;
    let colleague = scene.env.console_of("bob", "");
    send(&colleague, overruling(&scene, &colleague).await).await;

    scene.env.console("").retry(1, &drop).await.unwrap();

    assert_eq!(scene.steps_passed(), 1);
}

#[tokio::test]
async fn with_claims_turned_off_no_thread_is_created() {
    let scene = Scene::with_two_questions().await;

    assert_done(
        &scene
            .act_from(&scene.env.console("claim = false"), yes())
            .await,
    );
    assert!(scene.requests(is_new_claim).is_empty());
}

#[tokio::test]
async fn a_server_that_forbids_claims_gets_no_answer_and_the_error_names_the_setting() {
    let scene = Scene::with_two_questions().await;
    fail_once(&scene.env, is_new_claim, Fault::problem(403, "FORBIDDEN"));

    let outcome = scene.act(yes()).await;

    assert!(
        outcome
            .result()
            .unwrap_err()
            .to_string()
            .contains("claim = false")
    );
    assert_eq!(scene.steps_passed(), 0);
}

#[tokio::test]
async fn the_claim_is_deleted_once_the_step_is_passed() {
    let scene = Scene::with_two_questions().await;

    scene.act(yes()).await;

    assert_eq!(scene.requests(is_new_claim).len(), 1);
    assert_eq!(scene.env.server().claim_count(), 0);
}

#[tokio::test]
async fn the_claim_is_deleted_when_the_run_is_refused() {
    let scene = Scene::with_two_questions().await;
    fail_once(&scene.env, is_new_run, Fault::problem(422, "INVALID"));

    scene.act(yes()).await;

    assert_eq!(scene.env.server().claim_count(), 0);
}

#[tokio::test]
async fn the_claim_is_deleted_when_a_read_back_finds_the_run() {
    let scene = Scene::with_two_questions().await;
    fail_once(&scene.env, is_new_run, Fault::LoseReply);

    scene.act(yes()).await;

    assert_eq!(scene.env.server().claim_count(), 0);
}

#[tokio::test]
async fn a_claim_whose_reply_is_lost_is_deleted() {
    let scene = Scene::with_two_questions().await;
    fail_once(&scene.env, is_new_claim, Fault::LoseReply);

    assert_not_sent(&scene.act(yes()).await);
    assert_eq!(scene.env.server().claim_count(), 0);
}

#[tokio::test]
async fn discarding_a_write_deletes_its_claim() {
    let scene = abandoned_claim().await;

    scene.env.console("").discard(1).await.unwrap();

    assert_eq!(scene.env.server().claim_count(), 0);
}

#[tokio::test]
async fn a_claim_is_not_a_case_a_job_or_an_event() {
    let scene = abandoned_claim().await;
    let server = client(&scene.console);
    let mut jobs = Pager::new(ListKind::Jobs { status: None });

    assert_eq!(queue_of(&scene.console).await.len(), 1);
    assert_eq!(server.next_page(&mut jobs).await.unwrap().len(), 1);
    assert_eq!(server.latest_events(10).await.unwrap().len(), 1);
}

#[tokio::test]
async fn claims_are_counted_apart_from_idle_threads() {
    let scene = abandoned_claim().await;

    let counts = client(&scene.console).status().await.unwrap();

    assert_eq!(counts["claims"], 1);
    assert_eq!(counts["threads"]["idle"], 0);
}

#[tokio::test]
async fn the_row_that_says_claims_are_off_is_not_named_like_their_count() {
    let env = LangGraphEnv::new().await;

    let info = client(&env.console("claim = false")).info().await.unwrap();

    let row = info
        .summary
        .iter()
        .find(|(_, text)| text.starts_with("off"));
    let (label, _) = row.unwrap();
    assert_eq!(label, "claiming");
}
