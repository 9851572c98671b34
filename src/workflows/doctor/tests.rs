use serde_json::json;

use super::*;
use crate::testing::{
    TestEnv,
    fault_proxy::Fault,
    langgraph::{LangGraphEnv, Stop},
};

async fn report(services: &Services) -> (bool, String, String) {
    let all = examine(services).await;
    let findings = all
        .iter()
        .flat_map(|exam| &exam.findings)
        .map(|finding| format!("{finding:?}\n"))
        .collect();
    (
        all.iter().any(Examination::has_miss),
        findings,
        all.iter()
            .flat_map(Examination::config_lines)
            .map(|line| line + "\n")
            .collect(),
    )
}

#[tokio::test]
async fn the_demo_passes_with_reads_only() {
    let rig = TestEnv::new().await;
    let (has_miss, findings, lines) = report(&rig.with_hall(&format!(
        "[eva]\nurl = '{}'\ntoken_file = 'eva'",
        rig.eva.url
    )))
    .await;
    assert!(
        !has_miss && lines.is_empty() && findings.contains("data arrives while it stays open"),
        "{findings}"
    );
    assert!(
        [&rig.mail, &rig.hall, &rig.eva]
            .iter()
            .all(|tap| tap.writes().is_empty() && !tap.log().is_empty())
    );
}

#[tokio::test]
async fn the_lines_that_it_prints_mend_the_dialect_and_hold_no_value() {
    let rig = TestEnv::new().await;
    let case = json!({"ref": "private-1", "meta": {"rev": 3}, "subject": "private-2", "private@example.org": {"id": 1}, "by": {"Private": 1}});
    rig.mail
        .inject(move |seen| match seen.path.split('?').next()? {
            "/attention-cases" => Some(Fault::json(200, &json!({"result": {"rows": [case]}}))),
            "/attention-cases/private-1" => Some(Fault::json(200, &case)),
            _ => None,
        });
    let (has_miss, findings, lines) = report(&rig.services("")).await;
    assert!(has_miss && !findings.contains("rivate"), "{findings}");
    let expected = "[agents.mail.dialect]\nlist_items = [\"/result/rows\", \"/items\"]\ncase_id = [\"/ref\"]\ncase_version = [\"/meta/rev\"]\ncase_title = [\"/subject\"]\n";
    assert_eq!(lines, expected);
    let (has_miss, findings, _) = report(&rig.services(&lines)).await;
    assert!(!has_miss, "{findings}");
}

#[tokio::test]
async fn a_buffered_stream_an_ignored_parameter_and_a_refusal_are_each_a_miss() {
    let rig = TestEnv::new().await;
    let event = |sequence: u64| json!({"sequence": sequence, "privacy": {"clean": true}, "urgent": true, "attachment": {"redacted": true}});
    rig.mail
        .inject(move |seen| match seen.path.split('?').next()? {
            "/events" => Some(Fault::json(200, &json!([event(1), event(2)]))),
            "/events/stream" => Some(Fault::events([event(2)], false)),
            "/jobs" => Some(Fault::json(
                200,
                &json!({"items": [{"id": "job-5200", "status": "queued"}], "next_cursor": "same"}),
            )),
            "/llm-binding" => Some(Fault::json(
                500,
                &json!({"code": "BROKEN", "detail": "private"}),
            )),
            _ => None,
        });
    let (_, findings, lines) = report(&rig.services("")).await;
    for miss in [
        "ends at once",
        "see events_after_param",
        "see cursor_param",
        "see status_param",
        "HTTP 500 BROKEN",
    ] {
        assert!(
            findings.contains(miss) && !findings.contains("private"),
            "{miss} in {findings}"
        );
    }
    assert!(
        lines.contains("# event_masked = [\"/urgent\"]\n# event_masked = [\"/privacy/clean\"]"),
        "{lines}"
    );
    assert!(
        lines.contains("# event_masked = [\"/attachment/redacted\"]"),
        "{lines}"
    );
    rig.mail
        .inject(|_| Some(Fault::problem(401, "UNAUTHORIZED")));
    assert!(
        report(&rig.services(""))
            .await
            .1
            .contains("token from token_file")
    );
}

/// The grade and the text of the first finding on this topic.
async fn finding(services: &Services, topic: &str) -> String {
    let exam = examine(services).await.remove(0);
    let found = exam
        .findings
        .iter()
        .find(|finding| finding.topic.starts_with(topic));

    found.map_or_else(
        || format!("{:?}", exam.findings),
        |found| format!("{:?}: {}", found.grade, found.text),
    )
}

#[tokio::test]
async fn a_healthy_langgraph_server_has_no_miss() {
    let rig = LangGraphEnv::new().await;
    rig.server().start([Stop::question("May I?")]);

    let exam_findings = report(&rig.console("")).await.1;

    assert!(!exam_findings.contains("Miss"), "{exam_findings}");
}

#[tokio::test]
async fn a_langgraph_server_is_examined_with_reads_only() {
    let rig = LangGraphEnv::new().await;
    rig.server().start([Stop::question("May I?")]);

    examine(&rig.console("")).await;

    for seen in rig.tap.writes() {
        assert!(
            seen.path.ends_with("/search") || seen.path.ends_with("/count"),
            "{}",
            seen.path
        );
    }
}

#[tokio::test]
async fn the_version_and_the_counts_of_a_langgraph_server_are_given() {
    let rig = LangGraphEnv::new().await;
    rig.server().start([Stop::question("May I?")]);
    let console = rig.console("");

    assert_eq!(
        finding(&console, "protocol").await,
        "Ok: LangGraph Agent Server 0.16.7"
    );
    assert_eq!(
        finding(&console, "threads").await,
        "Ok: 1 interrupted, 0 error, 0 busy, 0 idle"
    );
    assert_eq!(finding(&console, "cases").await, "Ok: 1 case read");
}

#[tokio::test]
async fn a_token_that_may_not_search_threads_is_a_miss() {
    let rig = LangGraphEnv::new().await;
    rig.tap.inject(|seen| {
        seen.path
            .starts_with("/threads")
            .then(|| Fault::problem(401, ""))
    });

    assert!(
        finding(&rig.console(""), "token")
            .await
            .starts_with("Miss: HTTP 401")
    );
}

#[tokio::test]
async fn a_thread_that_cannot_be_read_makes_the_cases_a_miss() {
    let rig = LangGraphEnv::new().await;
    rig.server().start([Stop::question("May I?")]);
    rig.tap.inject(|seen| {
        seen.path
            .ends_with("/state")
            .then(|| Fault::problem(500, "BROKEN"))
    });

    assert!(
        finding(&rig.console(""), "cases")
            .await
            .starts_with("Miss: 0 cases read, but the list is incomplete")
    );
}

#[tokio::test]
async fn a_configured_assistant_that_is_not_there_is_a_miss() {
    let rig = LangGraphEnv::new().await;

    let found = finding(&rig.console("assistant = 'other'"), "settings").await;

    assert!(found.starts_with("Miss: assistant = \"other\""), "{found}");
}

#[tokio::test]
async fn an_assistant_without_a_schema_is_noted() {
    let rig = LangGraphEnv::new().await;
    rig.tap.inject(|seen| {
        seen.path
            .ends_with("/schemas")
            .then(|| Fault::json(200, &json!({"context_schema": null})))
    });

    assert!(
        finding(&rig.console(""), "schema")
            .await
            .starts_with("Note: the graph has no context schema")
    );
}

#[tokio::test]
async fn a_leftover_claim_is_noted() {
    let rig = LangGraphEnv::new().await;
    rig.server()
        .create_thread("a-claim", json!({"eva_console_claim": true}));

    assert!(
        finding(&rig.console(""), "claims")
            .await
            .starts_with("Note: 1 claim on the server")
    );
}

#[tokio::test]
async fn an_eacp_connection_to_a_langgraph_server_is_told_to_set_its_kind() {
    let graphs = LangGraphEnv::new().await;
    let rig = TestEnv::new().await;

    let lines = report(&rig.services_at(&graphs.tap.url, "")).await.2;

    assert_eq!(lines, "[agents.mail]\nkind = \"langgraph\"\n");
}
