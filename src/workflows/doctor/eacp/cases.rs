//! Checks an EACP agent's cases: the list, one case by itself, the candidates and the filter.

use serde_json::Value;

use super::{
    lists::{DetailRoute, List},
    paging, statuses,
};
use crate::{
    clients::{AgentBackend, eacp::Agent},
    model::list::ListKind,
    workflows::doctor::{examination::Examination, samples, shapes},
};

pub async fn check(exam: &mut Examination<'_>, agent: &Agent) {
    let Some(list) = List::read(exam, agent, "cases", ListKind::Cases { status: None }).await
    else {
        return;
    };

    // A list may give only a summary of each case, so one case is also read in full.
    let route = DetailRoute {
        segments: &["attention-cases"],
        nouns: &["case", "attention_case"],
        id: &exam.dialect().cases.id,
    };
    let detail = route.read(exam, "a case", list.records()).await;

    let cases: Vec<Value> = list.records().iter().chain(&detail).cloned().collect();
    let is_version_read = client_reads_version(agent, list.records()).await;
    let mut expected = shapes::CASE.to_vec();
    for field in &mut expected {
        if field.entry == "case_version" {
            field.is_required = !is_version_read;
        }
    }

    let fields = exam.check_fields("cases", &cases, &expected);
    if let Some(detail) = &detail {
        exam.check_if_wrapped("a case", detail, fields.pointer("case_id"), &expected);
    }

    let elsewhere = is_version_read.then_some("in the reply's metadata");
    let version = fields.trusted_pointer("case_version").or(elsewhere);
    exam.name_version("cases", "a case", version);
    exam.key_fields.case_version = version.map(str::to_owned);

    let candidates = samples::nested_records(&cases, fields.pointer("case_candidates"));
    if !candidates.is_empty() {
        exam.check_fields("candidates", &candidates, shapes::CANDIDATE);
    }

    paging::check(exam, &list).await;
    if let Some(pointer) = fields.pointer("case_status") {
        statuses::check(exam, &list, pointer).await;
    }

    exam.cannot_confirm(
        "The agent accepts the choice of a candidate, and the dialect is right about writes to a \
         case (correction_fields_key, replacement_file_key, conflict_codes, error_*).",
    );
}

/// The client also finds a version that is not in the case, but in its envelope or its ETag.
async fn client_reads_version(agent: &Agent, listed: &[Value]) -> bool {
    let id_pointers = &agent.dialect().cases.id;
    let Some(id) = listed.first().and_then(|case| id_pointers.text(case)) else {
        return false;
    };

    let case = agent.case(&id).await;
    case.is_ok_and(|case| case.version.is_some())
}
