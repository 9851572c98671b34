//! Tests of the tools for triage: lists, cards for many cases, and the hall.

use serde_json::{Value, json};

use super::{
    Tools,
    tests::{answer_of, assert_contains, assert_safe_to_send, error_of, mail_tools},
};
use crate::{
    cards::{CardBody, CaseActions},
    testing::{TestEnv, fault_proxy::Fault},
};

async fn data_of(tools: &Tools, name: &str, input: Value) -> Value {
    serde_json::from_str(&answer_of(tools, name, input).await).unwrap()
}

async fn card_for(tools: &Tools, input: Value) -> CaseActions {
    let (_, card) = tools.call("propose_case_actions", &input).await.unwrap();

    match card.unwrap().body {
        CardBody::CaseActions(actions) => *actions,
        other => panic!("another card: {other:?}"),
    }
}

fn resume(ids: &[&str]) -> Value {
    json!({"action": "resume", "cases": ids, "reason": "it is back"})
}

/// Makes the mail agent answer requests for this path with these records.
fn serve_list(env: &TestEnv, path: &'static str, records: Vec<Value>) {
    let body = json!({"total": records.len(), "items": records});

    env.mail.inject(move |request| {
        let is_wanted = request.path.split('?').next() == Some(path);
        is_wanted.then(|| Fault::json(200, &body))
    });
}

fn open_case(id: impl ToString, fields: Value) -> Value {
    json!({
        "id": id.to_string(),
        "version": 1,
        "status": "open",
        "fields": fields,
        "candidates": {"vendor": [{"id": 7, "label": "Acme"}]},
        "allowed_actions": ["resume", "corrections", "select-vendor"],
    })
}

/// The tools of a console with a hall. `eva_config` continues Eva's table.
fn hall_tools(env: &TestEnv, eva_config: &str) -> Tools {
    let url = &env.eva.url;
    let eva = format!("[eva]\nurl = '{url}'\ntoken_file = 'eva'\n{eva_config}");

    Tools::for_chat(&env.with_hall(&eva))
}

#[tokio::test]
async fn a_filtered_list_of_cases_has_their_fields_and_candidates() {
    let env = TestEnv::new().await;
    let cases = [5, 500].map(|amount| open_case(amount, json!({"amount": amount})));
    serve_list(&env, "/attention-cases", cases.into());

    let list = data_of(
        &mail_tools(&env),
        "list_cases",
        json!({"filter": "amount>100"}),
    )
    .await;

    assert_eq!(list["total"], 2);
    assert_eq!(list["matched"], 1);
    assert_eq!(list["cases"][0]["fields"], json!({"amount": 500}));
    assert_eq!(list["cases"][0]["candidates"][0]["label"], "Acme");
}

#[tokio::test]
async fn a_filter_cannot_match_a_secret() {
    let env = TestEnv::new().await;
    let case = open_case("A", json!({"password": "hunter"}));
    serve_list(&env, "/attention-cases", vec![case]);

    let list = data_of(&mail_tools(&env), "list_cases", json!({"filter": "hunt"})).await;

    assert_eq!(list["matched"], 0);
}

#[tokio::test]
async fn cases_that_do_not_fit_in_the_answer_are_left_for_the_next_page() {
    let env = TestEnv::new().await;
    let cases = (0..60).map(|id| open_case(id, json!({"note": "x".repeat(1000)})));
    serve_list(&env, "/attention-cases", cases.collect());

    let answer = answer_of(&mail_tools(&env), "list_cases", json!({"limit": 100})).await;

    assert_safe_to_send(&env, &answer);
    let list: Value = serde_json::from_str(&answer).unwrap();
    assert_eq!(list["has_more"], true);
    assert_eq!(list["next_offset"], list["cases"].as_array().unwrap().len());
}

#[tokio::test]
async fn a_page_of_jobs_says_that_there_are_more_and_holds_no_secret() {
    let env = TestEnv::new().await;
    let jobs = (0..5).map(|id| json!({"id": id, "api_token": "hunter"}));
    serve_list(&env, "/jobs", jobs.collect());

    let input = json!({"offset": 1, "limit": 2});
    let answer = answer_of(&mail_tools(&env), "list_jobs", input).await;

    assert_safe_to_send(&env, &answer);
    assert_contains(&answer, r#""next_offset":3"#);
}

#[tokio::test]
async fn a_view_is_read_by_the_id_that_its_list_gives() {
    let env = TestEnv::new().await;
    let tools = mail_tools(&env);
    let views = data_of(&tools, "list_views", json!({})).await;

    let input = json!({"view": views["views"][0]["id"], "limit": 1});
    let list = data_of(&tools, "list_view_records", input).await;

    assert!(list["records"][0]["address"].is_string(), "{list}");
}

#[tokio::test]
async fn a_filter_that_a_view_does_not_declare_is_refused() {
    let env = TestEnv::new().await;
    let input = json!({"view": "senders", "view_filters": {"colour": "red"}});

    let error = error_of(&mail_tools(&env), "list_view_records", input).await;

    assert_contains(&error, "the view has no colour");
}

#[tokio::test]
async fn a_card_holds_each_case_once_at_its_version() {
    let env = TestEnv::new().await;
    env.mail_agent().lock().let_colleague_edit(Some("M-1042"));

    let card = card_for(&mail_tools(&env), resume(&["M-1041", "M-1042", "M-1041"])).await;

    let versions: Vec<&Value> = card.cases.iter().map(|case| &case.version).collect();
    assert_eq!(versions, [1, 2]);
    assert!(env.mail.writes().is_empty());
}

#[tokio::test]
async fn no_card_is_made_if_one_case_does_not_fit() {
    let env = TestEnv::new().await;
    let input = resume(&["M-1041", "M-9"]);

    let error = error_of(&mail_tools(&env), "propose_case_actions", input).await;

    assert_contains(&error, "no card was made. M-9: ");
}

#[tokio::test]
async fn a_selection_needs_a_candidate() {
    let env = TestEnv::new().await;
    let input = json!({"action": "select", "cases": ["M-1041"], "reason": "r"});

    let error = error_of(&mail_tools(&env), "propose_case_actions", input).await;

    assert_contains(&error, "candidate: give it");
}

#[tokio::test]
async fn the_same_batch_is_not_proposed_twice_in_a_turn() {
    let env = TestEnv::new().await;
    let tools = mail_tools(&env);
    card_for(&tools, resume(&["M-1041"])).await;

    let error = error_of(&tools, "propose_case_actions", resume(&["M-1041"])).await;

    assert_contains(&error, "proposed this already");
}

#[tokio::test]
async fn sharing_the_agents_does_not_share_the_hall() {
    let env = TestEnv::new().await;
    let tools = hall_tools(&env, "share_agent_data = true");

    let error = error_of(&tools, "get_thread", json!({"id": "collab_1"})).await;

    assert_contains(&error, "no tool named get_thread");
}

#[tokio::test]
async fn a_shared_thread_is_read_with_no_write_to_the_hall() {
    let env = TestEnv::new().await;
    let tools = hall_tools(&env, "share_hall = true");

    let answer = answer_of(&tools, "get_thread", json!({"id": "collab_2"})).await;

    assert_contains(&answer, "Names the sample size");
    assert!(env.hall.writes().is_empty());
}
