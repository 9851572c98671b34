//! What the doctor and `login` say about a gateway's key.

use serde_json::json;

use super::diagnose;
use crate::{
    testing::{TestEnv, fault_proxy::Fault},
    workflows::{Services, login},
};

fn gateway(env: &TestEnv, needs_key: bool) -> Services {
    env.eva.inject(move |request| {
        if needs_key && request.header("authorization").is_empty() {
            return Some(Fault::problem(401, "NO_KEY"));
        }
        Some(Fault::json(200, &json!({"data": [{"id": "small"}]})))
    });

    env.with_eva("kind = 'openai'\nmodel = 'small'")
}

async fn login_verdict(services: &Services) -> String {
    let config = &services.config;
    let connection = &config.eva.as_ref().unwrap().connection;
    let test = login::test_token(connection, config, &"a-key".into()).await;

    test.unwrap().verdict("eva")
}

#[tokio::test]
async fn the_doctor_says_that_an_open_list_of_models_tests_no_key() {
    let env = TestEnv::new().await;

    let diagnosis = diagnose(&gateway(&env, false)).await;

    diagnosis.assert_says("Note token: No token was tested");
}

#[tokio::test]
async fn the_doctor_trusts_a_list_of_models_that_needs_a_key() {
    let env = TestEnv::new().await;

    let diagnosis = diagnose(&gateway(&env, true)).await;

    diagnosis.assert_never_says("No token was tested");
}

#[tokio::test]
async fn login_says_that_an_open_list_of_models_tests_no_key() {
    let env = TestEnv::new().await;

    let verdict = login_verdict(&gateway(&env, false)).await;

    assert!(verdict.starts_with("The token was not tested"), "{verdict}");
}

#[tokio::test]
async fn login_trusts_a_list_of_models_that_needs_a_key() {
    let env = TestEnv::new().await;

    let verdict = login_verdict(&gateway(&env, true)).await;

    assert_eq!(verdict, "eva accepts the token.");
}
