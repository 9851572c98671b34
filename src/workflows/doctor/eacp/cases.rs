//! Checks an EACP agent's cases: the list, one case by itself, the candidates and the filter.

use serde_json::Value;

use super::lists::{self, ListRoute};
use crate::{
    net::Call,
    workflows::doctor::{examination::Examination, samples, shapes},
};

const CASES_PATH: &str = "/attention-cases";

pub async fn check(exam: &mut Examination<'_>) {
    let dialect = exam.dialect();
    let statuses = &dialect.cases.statuses;

    let call = Call::get(CASES_PATH).param(&dialect.paging.status_param, statuses.first());
    let route = ListRoute::new("cases", call, &dialect.cases.list).optional();
    let Some(listed) = route.read_samples(exam).await else {
        return;
    };

    // A list may give only a summary of each case, so one case is also read in full.
    let id_location = samples::locate(dialect, &listed, &shapes::CASE_ID, &[]);
    let id_pointer = id_location.pointer();
    let first = listed.first();
    let detail = lists::read_detail(exam, "a case", &["attention-cases"], first, id_pointer).await;

    let cases: Vec<Value> = listed.iter().chain(&detail).cloned().collect();
    let fields = exam.check_fields("cases", &cases, shapes::CASE);
    if let Some(detail) = &detail {
        exam.check_if_wrapped("a case", detail, id_pointer, shapes::CASE);
    }

    let candidates = samples::nested_records(&cases, fields.pointer("case_candidates"));
    if !candidates.is_empty() {
        exam.check_fields("candidates", &candidates, shapes::CANDIDATE);
    }

    if let Some(case) = first {
        let status_pointer = fields.pointer("case_status");
        lists::check_status_filter(exam, "cases", CASES_PATH, case, status_pointer, &statuses.0)
            .await;
    }

    exam.cannot_confirm(
        "The agent accepts the choice of a candidate, and the dialect is right about writes to a \
         case (correction_fields_key, replacement_file_key, conflict_codes, error_*).",
    );
}
