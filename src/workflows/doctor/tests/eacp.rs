//! The doctor on the demo's EACP agent, hall and Eva.

use serde_json::json;

use super::diagnose;
use crate::testing::{TestEnv, fault_proxy::Fault};

/// Makes the agent answer each path for which `reply_to` returns a reply. The query is ignored.
fn override_routes(env: &TestEnv, reply_to: impl Fn(&str) -> Option<Fault> + Send + 'static) {
    env.mail
        .inject(move |request| reply_to(request.path.split('?').next()?));
}

/// Makes the agent serve these two events, whatever it is asked for, and end its stream at once.
/// The events have three fields that are `true`, and none of them is the usual privacy mark.
fn serve_fixed_events(env: &TestEnv) {
    let event = |sequence: u64| {
        json!({
            "sequence": sequence,
            "privacy": {"clean": true},
            "urgent": true,
            "attachment": {"redacted": true},
        })
    };

    override_routes(env, move |path| match path {
        "/events" => Some(Fault::json(200, &json!([event(1), event(2)]))),
        "/events/stream" => Some(Fault::events([event(2)], false)),
        _ => None,
    });
}

#[tokio::test]
async fn the_demo_passes_with_reads_only() {
    let env = TestEnv::new().await;
    let eva_config = format!("[eva]\nurl = '{}'\ntoken_file = 'eva'", env.eva.url);

    let diagnosis = diagnose(&env.with_hall(&eva_config)).await;

    diagnosis.assert_no_miss();
    diagnosis.assert_says("Data arrives while the stream stays open.");
    assert_eq!(diagnosis.config_lines, "");
    for service in [&env.mail, &env.hall, &env.eva] {
        assert!(
            !service.requests().is_empty(),
            "{} was not examined",
            service.url
        );
        assert!(
            service.writes().is_empty(),
            "{} was written to",
            service.url
        );
    }
}

#[tokio::test]
async fn the_suggested_lines_fix_the_dialect_without_showing_any_value() {
    let env = TestEnv::new().await;
    let case = json!({
        "ref": "private-1",
        "meta": {"rev": 3},
        "name": "private-2",
        "private@example.org": {"id": 1},
        "by": {"Private": 1},
    });
    override_routes(&env, move |path| match path {
        "/attention-cases" => Some(Fault::json(200, &json!({"result": {"rows": [case]}}))),
        "/attention-cases/private-1" => Some(Fault::json(200, &case)),
        _ => None,
    });

    let before = diagnose(&env.services("")).await;

    assert!(before.has_miss, "{}", before.findings);
    before.assert_never_says("private");
    before.assert_never_says("Private");
    assert_eq!(
        before.config_lines,
        "[agents.mail.dialect]\n\
         case_id = [\"/ref\"]\n\
         case_version = [\"/meta/rev\"]\n\
         case_title = [\"/name\"]\n"
    );

    let after = diagnose(&env.services(&before.config_lines)).await;

    after.assert_no_miss();
}

/// Makes the agent serve two events with data under `key`, of which only one is about a case.
fn serve_events_with_data_under(env: &TestEnv, key: &str) {
    let events = json!([
        {"sequence": 1, "pii_masked": true, key: {"folder": "in"}},
        {"sequence": 2, "pii_masked": true, key: {"case_id": "M-1"}},
    ]);

    override_routes(env, move |path| {
        (path == "/events").then(|| Fault::json(200, &events))
    });
}

#[tokio::test]
async fn a_case_id_is_found_in_the_data_of_only_some_events() {
    let env = TestEnv::new().await;
    serve_events_with_data_under(&env, "details");

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_suggests("\"/details/case_id\"");
}

#[tokio::test]
async fn a_case_id_in_the_payload_of_an_event_needs_no_entry() {
    let env = TestEnv::new().await;
    serve_events_with_data_under(&env, "payload");

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_never_says("The dialect entry event_case");
}

#[tokio::test]
async fn a_buffered_stream_and_a_history_that_repeats_old_events_are_misses() {
    let env = TestEnv::new().await;
    serve_fixed_events(&env);

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_says("Miss stream: The stream ends at once");
    diagnosis.assert_says("Set events_after_param");
}

#[tokio::test]
async fn the_operator_must_choose_among_the_fields_that_could_be_the_privacy_mark() {
    let env = TestEnv::new().await;
    serve_fixed_events(&env);

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_suggests(
        "# event_masked = [\"/urgent\"]\n\
         # event_masked = [\"/privacy/clean\"]",
    );
    diagnosis.assert_suggests("# event_masked = [\"/attachment/redacted\"]");
}

#[tokio::test]
async fn a_list_that_ignores_its_cursor_and_its_filter_is_a_miss() {
    let env = TestEnv::new().await;
    let page = json!({"items": [{"id": "job-5200", "status": "queued"}], "next_cursor": "same"});
    override_routes(&env, move |path| {
        (path == "/jobs").then(|| Fault::json(200, &page))
    });

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_says("brings the second page. Set job_cursor_param");
    diagnosis
        .assert_says("Miss jobs: The agent ignores the filter by status. Set job_status_param");
}

#[tokio::test]
async fn an_error_reply_is_reported_by_its_status_and_code_alone() {
    let env = TestEnv::new().await;
    let problem = json!({"code": "BROKEN", "detail": "private"});
    override_routes(&env, move |path| {
        (path == "/llm-binding").then(|| Fault::json(500, &problem))
    });

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_says("Miss model binding: The service answered HTTP 500 BROKEN");
    diagnosis.assert_never_says("private");
}

#[tokio::test]
async fn a_refused_token_is_reported_with_its_source() {
    let env = TestEnv::new().await;
    env.mail
        .inject(|_| Some(Fault::problem(401, "UNAUTHORIZED")));

    let diagnosis = diagnose(&env.services("")).await;

    diagnosis.assert_says("Miss token from token_file");
}
