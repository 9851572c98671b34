//! The short name by which the console shows a thread finds the thread, but only for reading.

use serde_json::json;

use super::*;
use crate::clients::langgraph::waiting_thread_named;

const SHORT_NAME: &str = "83052b06";
const THREAD_ID: &str = "01990000-0000-7000-8000-000083052b06";
const NAMESAKE_ID: &str = "01991111-0000-7000-8000-000083052b06";

async fn env_with_waiting_threads(ids: &[&str]) -> LangGraphEnv {
    let env = LangGraphEnv::new().await;
    for id in ids {
        env.server().start_with_id(id, [Stop::question("May I?")]);
    }

    env
}

#[tokio::test]
async fn a_short_name_finds_the_only_waiting_thread_that_has_it() {
    let env = env_with_waiting_threads(&[THREAD_ID, NAMESAKE_ID]).await;
    env.server().run(NAMESAKE_ID, &json!({}));

    let found = waiting_thread_named(client(&env.console("")), SHORT_NAME).await;

    assert_eq!(found.unwrap(), THREAD_ID);
}

#[tokio::test]
async fn a_short_name_that_two_waiting_threads_share_lists_both_ids() {
    let env = env_with_waiting_threads(&[THREAD_ID, NAMESAKE_ID]).await;

    let found = waiting_thread_named(client(&env.console("")), SHORT_NAME).await;

    assert_eq!(
        found.unwrap_err().hint.unwrap(),
        format!("Use the full id: {THREAD_ID} or {NAMESAKE_ID}")
    );
}

#[tokio::test]
async fn a_short_name_finds_a_finished_thread_as_a_job() {
    let env = env_with_waiting_threads(&[THREAD_ID]).await;
    env.server().run(THREAD_ID, &json!({}));

    let job = client(&env.console("")).job(SHORT_NAME).await.unwrap();

    assert_eq!(job["id"], THREAD_ID);
}

#[tokio::test]
async fn an_unknown_short_name_says_where_the_full_ids_are() {
    let env = env_with_waiting_threads(&[]).await;

    let error = client(&env.console("")).job(SHORT_NAME).await.unwrap_err();

    assert_eq!(
        error.to_string(),
        "no recently changed thread has an id that ends in 83052b06. \
         Use the full id, which `eva-console jobs list` shows"
    );
}

#[tokio::test]
async fn a_malformed_id_is_refused_in_plain_words() {
    let env = env_with_waiting_threads(&[]).await;
    fail_once(&env, |_| true, Fault::problem(422, "INVALID"));

    let error = client(&env.console("")).case("52b06").await.unwrap_err();

    assert_eq!(error.message, "52b06 is not a thread's id");
}
