use serde_json::json;

use super::*;
use crate::testing::{Rig, tap::Fault};

async fn report(services: &Services) -> (bool, String, String) {
    let all = examine(services).await;
    let findings = all.iter().flat_map(|exam| &exam.findings).map(|finding| format!("{finding:?}\n")).collect();
    (
        all.iter().any(Examination::has_miss),
        findings,
        all.iter().flat_map(Examination::config_lines).map(|line| line + "\n").collect(),
    )
}

#[tokio::test]
async fn the_demo_passes_with_reads_only() {
    let rig = Rig::new().await;
    let (has_miss, findings, lines) =
        report(&rig.with_hall(&format!("[eva]\nurl = '{}'\ntoken_file = 'eva'", rig.eva.url))).await;
    assert!(!has_miss && lines.is_empty() && findings.contains("data arrives while it stays open"), "{findings}");
    assert!([&rig.mail, &rig.hall, &rig.eva].iter().all(|tap| tap.writes().is_empty() && !tap.log().is_empty()));
}

#[tokio::test]
async fn the_lines_that_it_prints_mend_the_dialect_and_hold_no_value() {
    let rig = Rig::new().await;
    let case = json!({"ref": "private-1", "meta": {"rev": 3}, "subject": "private-2", "private@example.org": {"id": 1}, "by": {"Private": 1}});
    rig.mail.inject(move |seen| match seen.path.split('?').next()? {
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
    let rig = Rig::new().await;
    let event = |sequence: u64| json!({"sequence": sequence, "privacy": {"clean": true}, "urgent": true, "attachment": {"redacted": true}});
    rig.mail.inject(move |seen| match seen.path.split('?').next()? {
        "/events" => Some(Fault::json(200, &json!([event(1), event(2)]))),
        "/events/stream" => Some(Fault::events([event(2)], false)),
        "/jobs" => {
            Some(Fault::json(200, &json!({"items": [{"id": "job-5200", "status": "queued"}], "next_cursor": "same"})))
        }
        "/llm-binding" => Some(Fault::json(500, &json!({"code": "BROKEN", "detail": "private"}))),
        _ => None,
    });
    let (_, findings, lines) = report(&rig.services("")).await;
    for miss in ["ends at once", "see events_after_param", "see cursor_param", "see status_param", "HTTP 500 BROKEN"] {
        assert!(findings.contains(miss) && !findings.contains("private"), "{miss} in {findings}");
    }
    assert!(lines.contains("# event_masked = [\"/urgent\"]\n# event_masked = [\"/privacy/clean\"]"), "{lines}");
    assert!(lines.contains("# event_masked = [\"/attachment/redacted\"]"), "{lines}");
    rig.mail.inject(|_| Some(Fault::problem(401, "UNAUTHORIZED")));
    assert!(report(&rig.services("")).await.1.contains("token from token_file"));
}
