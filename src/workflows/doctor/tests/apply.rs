//! What the doctor writes to the config, and what it leaves alone.

use std::fs;

use serde_json::{Value, json};

use super::diagnose;
use crate::{
    config::{Config, Overrides},
    model::ids::{AgentId, ConnectionId},
    testing::{TestEnv, fault_proxy::Fault},
    workflows::{
        Services,
        doctor::{self, Report},
    },
};

const MAIL: ConnectionId = ConnectionId::Agent(AgentId::at(0));

/// Serves a case whose id and version have unusual names, and whose detail hides a third.
async fn env_with_unusual_cases() -> TestEnv {
    let env = TestEnv::new().await;
    let summary = json!({"ref": "c1", "meta": {"rev": 3}});
    let detail = json!({"ref": "c1", "meta": {"rev": 3}, "suggestions": [{"id": 1}]});

    env.mail
        .inject(move |request| match request.path.split('?').next()? {
            "/attention-cases" => Some(Fault::json(200, &json!([summary]))),
            "/attention-cases/c1" => Some(Fault::json(200, &detail)),
            _ => None,
        });
    env
}

async fn env_with_event(event: Value) -> TestEnv {
    let env = TestEnv::new().await;

    env.mail
        .inject(move |request| match request.path.split('?').next()? {
            "/events" => Some(Fault::json(200, &json!([event]))),
            "/events/stream" => Some(Fault::events([event.clone()], false)),
            _ => None,
        });
    env
}

async fn apply(services: &Services) -> Report {
    doctor::apply(services, MAIL).await.unwrap()
}

fn config_text(services: &Services) -> String {
    fs::read_to_string(&services.config.path).unwrap()
}

fn reload(services: &Services, overrides: &Overrides) -> Services {
    let Config {
        path, state_dir, ..
    } = Config::clone(&services.config);

    Services::new(Config::load_from(path, state_dir, overrides).unwrap())
}

#[tokio::test]
async fn one_run_also_finds_what_an_earlier_miss_was_hiding() {
    let env = env_with_unusual_cases().await;

    let report = apply(&env.services("")).await;

    assert_eq!(
        report.written,
        [
            r#"case_id = ["/ref"]"#,
            r#"case_version = ["/meta/rev"]"#,
            r#"case_candidates = ["/suggestions"]"#
        ]
    );
    assert!(!report.has_miss(), "{:?}", report.findings);
    assert!(env.mail.writes().is_empty());
}

#[tokio::test]
async fn a_second_run_changes_nothing() {
    let env = env_with_unusual_cases().await;
    let services = env.services("");
    apply(&services).await;
    let after_first_run = config_text(&services);

    let report = apply(&reload(&services, &Overrides::default())).await;

    assert!(report.written.is_empty(), "{:?}", report.written);
    assert_eq!(config_text(&services), after_first_run);
}

#[tokio::test]
async fn without_apply_the_advice_is_the_same_and_the_config_is_untouched() {
    let env = env_with_unusual_cases().await;
    let services = env.services("");
    let before = config_text(&services);

    let diagnosis = diagnose(&services).await;

    assert_eq!(config_text(&services), before);
    diagnosis.assert_suggests(&apply(&services).await.written.join("\n"));
}

#[tokio::test]
async fn comments_and_the_operators_own_pointers_are_kept() {
    let env = env_with_unusual_cases().await;
    let services = env.services("[agents.mail.dialect]\n# above\ncase_id = [\"/old\"] # beside\n");

    apply(&services).await;

    let text = config_text(&services);
    assert!(
        text.contains("# above\ncase_id = [\"/old\", \"/ref\"] # beside\n"),
        "{text}"
    );
}

#[tokio::test]
async fn a_parameter_that_the_operator_has_named_is_not_replaced() {
    let env = TestEnv::new().await;
    let services = env.services("[agents.mail.dialect]\njob_status_param = 'mine'\n");
    let before = config_text(&services);

    let report = apply(&services).await;

    assert_eq!(config_text(&services), before);
    assert_eq!(report.advice[1], r#"job_status_param = "status""#);
}

#[tokio::test]
async fn an_entry_that_the_doctor_wrote_is_replaced_when_it_stops_working() {
    let env = TestEnv::new().await;
    let services =
        env.services("[agents.mail.dialect]\njob_status_param = 'old' # found by doctor\n");

    let report = apply(&services).await;

    assert_eq!(report.written, [r#"job_status_param = "status""#]);
}

#[tokio::test]
async fn a_dialect_that_is_an_inline_table_still_loads_afterwards() {
    let env = env_with_unusual_cases().await;
    let services = env.services("dialect = { actor_key = 'who' }\n");

    apply(&services).await;

    diagnose(&reload(&services, &Overrides::default()))
        .await
        .assert_no_miss();
}

#[tokio::test]
async fn an_address_from_the_command_line_does_not_change_the_agent_of_that_name() {
    let env = TestEnv::new().await;
    let overrides = Overrides {
        agent: Some("mail".to_owned()),
        agent_url: Some(env.billing.url.clone()),
        ..Overrides::default()
    };
    let services = reload(&env.services(""), &overrides);

    let error = doctor::apply(&services, MAIL).await.err().unwrap();

    assert!(error.message.contains("is not in"), "{error}");
}

#[tokio::test]
async fn the_version_and_the_masking_mark_are_named() {
    let env = TestEnv::new().await;

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_says("The version of a case is /version");
    diagnosis.assert_says("The masking mark is /pii_masked");
}

#[tokio::test]
async fn of_two_likely_masking_marks_neither_is_written() {
    let env = env_with_event(json!({"seq": 1, "sanitized": true, "anonymized": true})).await;

    let report = apply(&env.services("")).await;

    assert!(report.written.is_empty(), "{:?}", report.written);
    assert!(report.advice.join("\n").contains("# event_masked"));
}

#[tokio::test]
async fn a_masking_mark_that_is_false_is_not_replaced_by_a_field_that_is_true() {
    let env = env_with_event(json!({"seq": 1, "pii_masked": false, "sanitized": true})).await;

    let report = apply(&env.services("")).await;

    assert!(report.written.is_empty(), "{:?}", report.written);
}
