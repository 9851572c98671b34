//! The doctor on a fake LangGraph server.

use serde_json::json;

use super::diagnose;
use crate::testing::{
    TestEnv,
    fault_proxy::Fault,
    langgraph::{LangGraphEnv, Stop},
};

async fn server_with_one_question() -> LangGraphEnv {
    let env = LangGraphEnv::new().await;
    env.server().start([Stop::question("May I?")]);
    env
}

#[tokio::test]
async fn a_healthy_server_has_no_miss() {
    let env = server_with_one_question().await;

    let diagnosis = diagnose(&env.console("")).await;

    diagnosis.assert_no_miss();
}

#[tokio::test]
async fn the_server_is_examined_with_reads_only() {
    let env = server_with_one_question().await;

    diagnose(&env.console("")).await;

    // LangGraph searches and counts with POST, which the proxy logs as a write.
    for request in env.proxy.writes() {
        let is_read = request.path.ends_with("/search") || request.path.ends_with("/count");
        assert!(is_read, "{}", request.path);
    }
}

#[tokio::test]
async fn the_version_and_the_counts_are_reported() {
    let env = server_with_one_question().await;

    let diagnosis = diagnose(&env.console("")).await;

    diagnosis.assert_says("Ok protocol: This is LangGraph Agent Server 0.16.7.\n");
    diagnosis.assert_says(
        "Ok threads: The server has these threads: 1 interrupted, 0 error, 0 busy, 0 idle.\n",
    );
    diagnosis.assert_says("Ok cases: The console read 1 case.\n");
}

#[tokio::test]
async fn a_token_that_may_not_search_threads_is_a_miss() {
    let env = LangGraphEnv::new().await;
    env.proxy.inject(|request| {
        let is_about_threads = request.path.starts_with("/threads");
        is_about_threads.then(|| Fault::problem(401, ""))
    });

    let diagnosis = diagnose(&env.console("")).await;

    diagnosis.assert_says("Miss token from token_file: The service answered HTTP 401");
    diagnosis.assert_never_says("Ok token");
}

#[tokio::test]
async fn a_thread_that_cannot_be_read_makes_the_cases_a_miss() {
    let env = server_with_one_question().await;
    env.proxy.inject(|request| {
        let reads_state = request.path.ends_with("/state");
        reads_state.then(|| Fault::problem(500, "BROKEN"))
    });

    let diagnosis = diagnose(&env.console("")).await;

    diagnosis.assert_says("Miss cases: The console read 0 cases, but the list is incomplete.");
}

#[tokio::test]
async fn a_configured_assistant_that_does_not_exist_is_a_miss() {
    let env = LangGraphEnv::new().await;

    let diagnosis = diagnose(&env.console("assistant = 'other'")).await;

    diagnosis.assert_says("Miss settings: The config has assistant = \"other\"");
}

#[tokio::test]
async fn an_assistant_without_a_schema_is_noted() {
    let env = LangGraphEnv::new().await;
    env.proxy.inject(|request| {
        let reads_schemas = request.path.ends_with("/schemas");
        reads_schemas.then(|| Fault::json(200, &json!({"context_schema": null})))
    });

    let diagnosis = diagnose(&env.console("")).await;

    diagnosis.assert_says("Note schema: The graph has no context schema");
}

#[tokio::test]
async fn a_leftover_claim_is_noted_as_blocking_only_its_own_step() {
    let env = LangGraphEnv::new().await;
    env.server()
        .create_thread("a-claim", json!({"eva_console_claim": true}));

    let diagnosis = diagnose(&env.console("")).await;

    diagnosis.assert_says("Note claims: The server holds 1 claim.");
    diagnosis.assert_says("blocks only its own step, and can be overruled there");
}

#[tokio::test]
async fn an_eacp_connection_to_a_langgraph_server_is_told_to_set_its_kind() {
    let langgraph = LangGraphEnv::new().await;
    let env = TestEnv::new().await;

    let diagnosis = diagnose(&env.services_at(&langgraph.proxy.url, "")).await;

    assert_eq!(
        diagnosis.config_lines,
        "[agents.mail]\nkind = \"langgraph\"\n"
    );
}
