//! Reading the queue: all of it, and without a request for each thread at each refresh.

use std::collections::HashSet;

use serde_json::json;

use super::*;

fn requests_about_one_thread(env: &LangGraphEnv) -> usize {
    env.proxy
        .requests()
        .iter()
        .filter(|seen| seen.path != "/threads/search")
        .count()
}

#[tokio::test]
async fn every_page_is_read() {
    let env = LangGraphEnv::new().await;
    let started: HashSet<String> = (0..401)
        .map(|_| env.server().start([Stop::question("May I?")]))
        .collect();

    let cases = queue_of(&env.console("")).await;

    assert_eq!(cases.len(), started.len());
    assert_eq!(
        cases
            .iter()
            .map(|case| case.event_case_id.clone())
            .collect::<HashSet<_>>(),
        started
    );
}

#[tokio::test]
async fn an_unchanged_queue_costs_no_request_about_a_thread() {
    let env = LangGraphEnv::new().await;
    for stop in [Stop::question("May I?"), Stop::Breakpoint, Stop::Failure] {
        env.server().start([stop]);
    }
    let console = env.console("");
    queue_of(&console).await;
    let requests_before = requests_about_one_thread(&env);

    assert_eq!(queue_of(&console).await.len(), 3);
    assert_eq!(requests_about_one_thread(&env), requests_before);
}

#[tokio::test]
async fn a_thread_that_has_moved_on_is_read_again() {
    let scene = Scene::with_two_questions().await;

    scene.env.server().run(&scene.thread_id, &json!({}));

    assert_eq!(queue_of(&scene.console).await[0].title, "May I pay?");
}

#[tokio::test]
async fn a_named_thread_is_read_once_and_not_again_with_the_queue() {
    let scene = Scene::with_two_questions().await;
    scene.env.server().run(&scene.thread_id, &json!({}));
    let requests_before = requests_about_one_thread(&scene.env);

    let ids = vec![scene.case.id.clone(), scene.thread_id.clone()];
    let named = client(&scene.console).named_cases(ids).await.remove(0);
    queue_of(&scene.console).await;

    assert_eq!(named.unwrap().open_cases[0].title, "May I pay?");
    assert_eq!(requests_about_one_thread(&scene.env), requests_before + 1);
}

#[tokio::test]
async fn a_named_thread_that_has_finished_has_no_case() {
    let scene = Scene::at([Stop::question("May I?")]).await;
    scene.env.server().run(&scene.thread_id, &json!({}));

    let ids = vec![scene.thread_id.clone()];
    let named = client(&scene.console).named_cases(ids).await.remove(0);

    assert!(named.unwrap().open_cases.is_empty());
}

#[tokio::test]
async fn a_finished_thread_leaves_the_queue() {
    let scene = Scene::at([Stop::question("May I?")]).await;

    scene.env.server().run(&scene.thread_id, &json!({}));

    assert!(queue_of(&scene.console).await.is_empty());
}

#[tokio::test]
async fn a_thread_that_was_listed_before_its_run_had_ended_is_read_again() {
    let env = LangGraphEnv::new().await;
    let thread_id = env.server().start([Stop::Breakpoint]);
    let console = env.console("");
    env.server().newest_run(&thread_id)["status"] = "running".into();
    queue_of(&console).await;

    env.server().newest_run(&thread_id)["status"] = "success".into();

    assert_eq!(queue_of(&console).await.len(), 1);
}

#[tokio::test]
async fn a_cancelled_run_is_not_listed_as_a_breakpoint() {
    let env = LangGraphEnv::new().await;
    let thread_id = env.server().start([Stop::Breakpoint]);
    env.server().newest_run(&thread_id)["status"] = "interrupted".into();

    assert!(queue_of(&env.console("")).await.is_empty());
}

#[tokio::test]
async fn an_unreadable_thread_makes_the_list_incomplete_and_hides_no_other() {
    let env = LangGraphEnv::new().await;
    let broken_id = env.server().start([Stop::question("May I book?")]);
    env.server().start([Stop::question("May I pay?")]);
    env.proxy.inject(move |seen| {
        seen.path
            .contains(&broken_id)
            .then(|| Fault::problem(500, "BROKEN"))
    });

    let listing = client(&env.console("")).cases(None).await.unwrap();

    assert_eq!(listing.cases.len(), 1);
    assert!(listing.incomplete.is_some());
}

#[tokio::test]
async fn each_search_counts_as_a_page_of_the_queue() {
    let env = LangGraphEnv::new().await;
    env.server().start([Stop::question("May I?")]);

    let listing = client(&env.console("")).cases(None).await.unwrap();

    assert_eq!(listing.page_count, 3);
}

#[tokio::test]
async fn a_refused_token_is_not_an_empty_queue() {
    let env = LangGraphEnv::new().await;
    env.proxy
        .inject(|_| Some(Fault::problem(401, "UNAUTHORIZED")));

    assert!(
        client(&env.console(""))
            .cases(None)
            .await
            .unwrap_err()
            .needs_token()
    );
}

#[tokio::test]
async fn a_server_that_cannot_select_fields_is_searched_without_selecting() {
    let env = LangGraphEnv::new().await;
    env.server().start([Stop::question("May I?")]);
    env.proxy.inject(|seen| {
        let is_selecting = seen.is_write() && seen.json().get("select").is_some();
        is_selecting.then(|| Fault::problem(422, "INVALID"))
    });

    assert_eq!(queue_of(&env.console("")).await.len(), 1);
}
