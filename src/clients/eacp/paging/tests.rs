//! Tests of reading lists from agents that page and filter them in different ways.

use std::{collections::HashMap, ops::Range};

use serde_json::{Value, json};

use crate::{
    error::Result,
    model::{
        case::CaseListing,
        ids::AgentId,
        list::{ListKind, Pager},
    },
    testing::{TestEnv, fault_proxy::Fault},
};

const TOTAL: usize = 130;
/// The agents here send pages of this size, whatever is asked for.
const SIZE: usize = 50;

/// The query parameters of a request.
struct Params(HashMap<String, String>);

impl Params {
    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn number(&self, name: &str, default: usize) -> usize {
        self.text(name)
            .map_or(default, |text| text.parse().unwrap())
    }
}

/// The sample services, with a mail agent whose lists are answered by `answer`.
async fn agent(mut answer: impl FnMut(&Params) -> Fault + Send + 'static) -> TestEnv {
    let env = TestEnv::new().await;

    env.mail.inject(move |request| {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let params = url::form_urlencoded::parse(query.as_bytes()).into_owned();

        (!path.ends_with("/manifest")).then(|| answer(&Params(params.collect())))
    });
    env
}

async fn agent_with_body(body: Value) -> TestEnv {
    agent(move |_| ok(body.clone())).await
}

fn ok(body: Value) -> Fault {
    Fault::json(200, &body)
}

fn rows(ids: Range<usize>) -> Vec<Value> {
    ids.map(|id| json!({"id": id})).collect()
}

fn page_from(start: usize) -> Vec<Value> {
    rows(start..TOTAL.min(start + SIZE))
}

fn start_of_next(start: usize) -> Option<usize> {
    (start + SIZE < TOTAL).then_some(start + SIZE)
}

async fn cases(env: &TestEnv, status: Option<&str>) -> Result<CaseListing> {
    env.services("").agents[AgentId::FIRST].cases(status).await
}

async fn assert_queue_is_whole(env: &TestEnv) {
    let listing = cases(env, None).await.unwrap();

    assert_eq!(listing.incomplete, None);
    assert_eq!(listing.cases.len(), TOTAL);
}

/// Reads a list to its end, and fails if it is incomplete.
async fn read_all(env: &TestEnv, list: ListKind) -> Result<Vec<String>> {
    let services = env.services("");
    let mut pager = Pager::new(list);
    let mut records = Vec::new();

    while pager.has_more() {
        records.extend(
            services.agents[AgentId::FIRST]
                .next_page(&mut pager)
                .await?,
        );
    }
    pager.why_incomplete.map_or(Ok(records), Err)
}

async fn failed_jobs(env: &TestEnv) -> Result<Vec<String>> {
    let status = Some("failed".to_owned());

    read_all(env, ListKind::Jobs { status }).await
}

async fn event_numbers_after(env: &TestEnv, after: u64) -> Result<Vec<u64>> {
    let services = env.services("");
    let page = services.agents[AgentId::FIRST].events_after(after).await?;

    Ok(page
        .records
        .iter()
        .filter_map(|record| record.sequence())
        .collect())
}

fn events(numbers: &[u64]) -> Vec<Value> {
    numbers
        .iter()
        .map(|number| json!({"sequence": number}))
        .collect()
}

#[tokio::test]
async fn a_token_is_sent_back_under_the_name_that_its_key_suggests() {
    let env = agent(|params| {
        let start = params.number("pageToken", 0);
        ok(json!({"attentionCases": page_from(start), "nextPageToken": start_of_next(start)}))
    })
    .await;

    assert_queue_is_whole(&env).await;
}

#[tokio::test]
async fn pages_may_be_numbered_from_zero_or_one_with_or_without_saying_so() {
    for (first, number_key) in [(0, "number"), (1, "current_page"), (0, "x"), (1, "x")] {
        let env = agent(move |params| {
            let number = params.number("page", first);
            let meta = json!({number_key: number, "totalElements": TOTAL});
            ok(json!({"result": {"content": page_from((number - first) * SIZE)}, "meta": meta}))
        })
        .await;

        assert_queue_is_whole(&env).await;
    }
}

#[tokio::test]
async fn only_the_query_of_a_next_link_is_used() {
    let env = agent(|params| {
        let start = params.number("from", 0);
        let next = start_of_next(start).map(|next| json!({"href": format!("/moved?from={next}")}));
        ok(json!({"_embedded": {"all": page_from(start)}, "_links": {"next": next}}))
    })
    .await;

    assert_queue_is_whole(&env).await;

    let requests = env.mail.requests();
    assert!(
        !requests
            .iter()
            .any(|request| request.path.contains("moved"))
    );
}

#[tokio::test]
async fn a_link_header_leads_to_the_next_page() {
    let env = agent(|params| {
        let start = params.number("from", 0);
        let link = start_of_next(start)
            .map(|next| format!("</x?from=0>; rel=\"first\", </x?from={next}>; rel=\"next\""));
        let headers = link.map(|link| ("link", link)).into_iter().collect();
        Fault::Reply(
            200,
            headers,
            vec![json!(page_from(start)).to_string().into()],
            false,
        )
    })
    .await;

    assert_queue_is_whole(&env).await;
}

#[tokio::test]
async fn a_bare_list_is_read_past_a_page_size_that_the_agent_has_capped() {
    let env = agent(|params| ok(json!(page_from(params.number("offset", 0))))).await;

    assert_queue_is_whole(&env).await;
}

#[tokio::test]
async fn a_bare_list_that_stops_at_a_usual_page_size_is_not_taken_for_whole() {
    let env = agent(|params| ok(json!(page_from(params.number("resume_at", 0))))).await;

    let reason = cases(&env, None).await.unwrap().incomplete.unwrap();

    assert!(reason.message.contains("exactly 50 records"), "{reason}");
}

#[tokio::test]
async fn a_list_that_is_not_paged_at_all_is_whole() {
    let env = agent_with_body(json!(rows(0..TOTAL))).await;

    assert_queue_is_whole(&env).await;
}

#[tokio::test]
async fn a_page_size_that_is_refused_is_left_out() {
    let env = agent(|params| match params.text("limit") {
        Some(_) => Fault::json(422, &json!({})),
        None => ok(json!({"items": rows(0..TOTAL), "has_more": false})),
    })
    .await;

    assert_queue_is_whole(&env).await;
}

#[tokio::test]
async fn an_empty_list_may_be_null_or_left_out() {
    let bodies = [
        json!({}),
        json!({"items": null}),
        json!({"status": "ok", "totalSize": "0"}),
        json!({"data": {"queue": [], "as_of": "noon"}}),
    ];

    for body in bodies {
        let env = agent_with_body(body.clone()).await;

        assert!(cases(&env, None).await.unwrap().cases.is_empty(), "{body}");
    }
}

#[tokio::test]
async fn a_reply_that_may_hide_records_is_not_an_empty_list() {
    let bodies = [
        json!({"message": "Down for maintenance"}),
        json!({"total": 3}),
        json!({"success": false, "data": []}),
        json!({"errors": [{"detail": "No database"}]}),
        json!({"by_id": {"1": {"title": "A"}}, "tags": []}),
        json!({"ids": [1, 2]}),
    ];

    for body in bodies {
        let env = agent_with_body(body.clone()).await;

        assert!(cases(&env, None).await.is_err(), "{body}");
    }
}

#[tokio::test]
async fn a_list_that_ends_short_of_its_total_is_incomplete() {
    let env = agent_with_body(json!({"items": rows(0..3), "next": null, "count": 9})).await;

    let reason = cases(&env, None).await.unwrap().incomplete.unwrap();

    assert!(reason.message.contains("9 records, but only 3"), "{reason}");
}

#[tokio::test]
async fn a_404_after_the_first_page_is_a_fault_of_the_paging() {
    let env = agent(|params| match params.text("cursor") {
        Some(_) => Fault::json(404, &json!({})),
        None => ok(json!({"items": rows(0..3), "next_cursor": "a"})),
    })
    .await;

    let reason = cases(&env, None).await.unwrap().incomplete.unwrap();

    assert!(reason.message.contains("fails with HTTP 404"), "{reason}");
}

#[tokio::test]
async fn a_queue_that_shrinks_with_every_request_hides_no_case() {
    let mut closed_count = 0;
    let env = agent(move |params| {
        let items = page_from(closed_count + params.number("offset", 0));
        let total = TOTAL - closed_count;
        closed_count += 1;
        ok(json!({"items": items, "total": total}))
    })
    .await;

    assert_queue_is_whole(&env).await;
}

#[tokio::test]
async fn a_case_that_closes_while_another_opens_hides_no_case() {
    let mut closed_count = 0;
    let env = agent(move |params| {
        let offset = params.number("offset", 0);
        let items = rows(closed_count + offset..closed_count + TOTAL.min(offset + SIZE));
        closed_count = 1;
        ok(json!({"items": items, "total": TOTAL}))
    })
    .await;

    let queue = cases(&env, None).await.unwrap().cases;

    assert!(queue.iter().any(|case| case.id == SIZE.to_string()));
}

#[tokio::test]
async fn a_list_that_grows_at_its_head_repeats_no_record() {
    let mut newest_first = rows(0..TOTAL);
    let env = agent(move |params| {
        let items: Vec<_> = newest_first
            .iter()
            .skip(params.number("offset", 0))
            .take(SIZE)
            .collect();
        let body = json!({"items": items, "total": newest_first.len()});
        newest_first.insert(0, json!({"id": newest_first.len()}));
        ok(body)
    })
    .await;

    assert_eq!(read_all(&env, ListKind::Ledger).await.unwrap().len(), TOTAL);
}

#[tokio::test]
async fn the_queue_is_asked_for_with_no_status() {
    let env = TestEnv::new().await;

    cases(&env, Some("open")).await.unwrap();

    let requests = env.mail.requests();
    assert!(
        !requests
            .iter()
            .any(|request| request.path.contains("status="))
    );
}

#[tokio::test]
async fn the_queue_drops_closed_cases_and_keeps_unknown_statuses() {
    let body = json!([{"id": 1, "status": "RESOLVED"}, {"id": 2, "status": "needs_review"}]);
    let env = agent_with_body(body).await;

    let queue = cases(&env, None).await.unwrap().cases;

    assert_eq!(queue.len(), 1);
    assert_eq!(queue[0].id, "2");
    assert!(queue[0].is_open);
}

#[tokio::test]
async fn open_cases_are_not_shown_as_the_resolved_ones() {
    let env = agent_with_body(json!([{"id": 1, "status": "open"}])).await;

    let error = cases(&env, Some("resolved")).await.unwrap_err();

    assert!(error.message.contains("ignored the status"), "{error}");
}

#[tokio::test]
async fn a_status_is_asked_for_again_in_the_agents_spelling() {
    let env = agent(|params| match params.text("status") {
        None => ok(json!([{"id": 1, "status": "CASE_STATE_OPEN"}])),
        Some("CASE_STATE_RESOLVED") => ok(json!([{"id": 2, "status": "CASE_STATE_RESOLVED"}])),
        Some(_) => ok(json!([])),
    })
    .await;

    assert_eq!(
        cases(&env, Some("resolved")).await.unwrap().cases[0].id,
        "2"
    );
}

#[tokio::test]
async fn jobs_are_filtered_here_if_the_agent_ignores_the_status() {
    let body = json!([{"id": 1, "status": "FAILED"}, {"id": 2, "status": "RUNNING"}]);
    let env = agent_with_body(body).await;

    assert_eq!(failed_jobs(&env).await.unwrap().len(), 1);
}

#[tokio::test]
async fn an_empty_answer_to_a_word_that_the_agent_does_not_use_is_an_error() {
    let env = agent(|params| match params.text("status") {
        Some(_) => ok(json!([])),
        None => ok(json!([{"id": 1, "status": "FAILURE"}])),
    })
    .await;

    let error = failed_jobs(&env).await.unwrap_err();

    assert!(error.message.contains("words are FAILURE"), "{error}");
}

#[tokio::test]
async fn an_empty_answer_in_the_agents_own_words_means_none() {
    let env = agent(|params| match params.text("status") {
        Some(_) => ok(json!([])),
        None => ok(json!([{"id": 1, "status": "running"}])),
    })
    .await;

    assert!(failed_jobs(&env).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_view_filter_that_is_ignored_is_reported() {
    let env = TestEnv::new().await;
    let filter = json!({"key": "state", "options": ["new", "old"]});
    let views = json!({"views": [{"id": "v", "columns": ["state"], "filters": [filter]}]});
    let records = json!([{"id": 1, "state": "new"}, {"id": 2, "state": "old"}]);
    env.mail.inject(move |request| match request.path.as_str() {
        "/manifest" => None,
        "/ui/manifest" => Some(ok(views.clone())),
        _ => Some(ok(records.clone())),
    });
    let list = ListKind::View {
        id: "v".to_owned(),
        filters: vec![("state".to_owned(), "new".to_owned())],
    };

    let error = read_all(&env, list).await.unwrap_err();

    assert!(error.message.contains("ignored the filter"), "{error}");
}

#[tokio::test]
async fn the_events_go_on_past_an_empty_page_that_has_a_cursor() {
    let env = agent(|params| match params.text("cursor") {
        None => ok(json!({"items": [], "next_cursor": "a"})),
        Some(_) => ok(json!({"items": events(&[7, 8]), "next_cursor": null})),
    })
    .await;

    assert_eq!(event_numbers_after(&env, 0).await.unwrap(), [7, 8]);
}

#[tokio::test]
async fn a_cursor_that_stands_at_the_end_of_the_events_is_no_fault() {
    let env = agent_with_body(json!({"items": [], "next_cursor": "end"})).await;

    assert!(event_numbers_after(&env, 8).await.unwrap().is_empty());
}

#[tokio::test]
async fn events_that_come_newest_first_are_read_back_to_the_number_asked_for() {
    let env = agent(|params| match params.text("cursor") {
        None => ok(json!({"items": events(&[6, 5]), "next_cursor": "a"})),
        Some(_) => ok(json!({"items": events(&[4, 3, 2]), "next_cursor": "b"})),
    })
    .await;

    assert_eq!(event_numbers_after(&env, 2).await.unwrap(), [3, 4, 5, 6]);
}
