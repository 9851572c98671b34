//! Documents in the habits of several frameworks, served in front of the demo's mail agent.

use serde_json::{Value, json};

use super::{Search, check, document::ApiDocument, suggest_parameters};
use crate::{
    model::ids::AgentId,
    testing::{TestEnv, fault_proxy::Fault},
    workflows::doctor::{self, config_advice::entry_lines, examination::Examination},
};

const BASE: &str = "/agent-api/v1";

/// What the doctor takes from a document.
struct Learned {
    entries: Vec<String>,
    findings: String,
}

impl Learned {
    #[track_caller]
    fn assert_has(&self, line: &str) {
        assert!(
            self.entries.iter().any(|entry| entry == line),
            "{:#?}",
            self.entries
        );
    }
}

/// A document with these paths under `prefix`, beside the routes by which an agent is recognised.
fn document(prefix: &str, paths: Value) -> Value {
    let mut all_paths = json!({format!("{prefix}/manifest"): {}, format!("{prefix}/events"): {}});
    for (path, item) in paths.as_object().unwrap() {
        all_paths[format!("{prefix}{path}")] = item.clone();
    }

    json!({"openapi": "3.1.0", "paths": all_paths})
}

fn with_body(method: &str, schema: Value) -> Value {
    json!({method: {"requestBody": {"content": {"application/json": {"schema": schema}}}}})
}

async fn learn(content: Value) -> Learned {
    let env = TestEnv::new().await;
    let services = env.services("");
    let mut exam = Examination::new(services.agents.first().unwrap().http());
    let document = ApiDocument::new(content, "/openapi.json", BASE).unwrap();
    let search = Search::Found(document);

    check(&mut exam, &search);
    suggest_parameters(&mut exam, &search);

    Learned {
        entries: entry_lines(&exam.advice.entries()),
        findings: exam
            .findings
            .iter()
            .map(|finding| finding.text.clone())
            .collect(),
    }
}

async fn learn_body(method: &str, path: &str, schema: Value) -> Learned {
    learn(document(BASE, json!({path: with_body(method, schema)}))).await
}

#[tokio::test]
async fn the_keys_of_a_settings_save_are_read_through_references() {
    let reference = json!({"$ref": "#/components/schemas/Save"});
    let mut content = document(BASE, json!({"/settings": with_body("patch", reference)}));
    content["components"] = json!({"schemas": {
        "Audit": {"properties": {"changedBy": {}, "comment": {}}, "required": ["comment"]},
        "Save": {"allOf": [
            {"$ref": "#/components/schemas/Audit"},
            {"properties": {"expectedVersion": {}, "changes": {"type": "object"}}},
        ]},
    }});

    let learned = learn(content).await;

    learned.assert_has(r#"actor_key = "changedBy""#);
    learned.assert_has(r#"reason_key = "comment""#);
    learned.assert_has(r#"settings_version_key = "expectedVersion""#);
    learned.assert_has(r#"settings_values_key = "changes""#);
}

#[tokio::test]
async fn settings_beside_the_reason_make_a_flat_body_though_one_is_an_object() {
    let schema = json!({"properties": {
        "reason": {"type": "string"},
        "interval": {"type": "integer"},
        "mailbox": {"type": "object"},
    }});

    let learned = learn_body("patch", "/settings", schema).await;

    learned.assert_has(r#"settings_values_key = """#);
}

#[tokio::test]
async fn a_body_with_no_named_field_gives_no_entry() {
    let schema = json!({"type": "object", "additionalProperties": true});

    let learned = learn_body("patch", "/settings", schema).await;

    assert_eq!(learned.entries, [""; 0]);
}

#[tokio::test]
async fn corrections_may_be_a_list_of_pairs() {
    let pairs = json!({"type": "array", "items": {"properties": {"field": {}, "newValue": {}}}});
    let schema = json!({"properties": {"corrections": {"anyOf": [pairs, {"type": "null"}]}}});

    let learned = learn_body("post", "/attention-cases/{id}/corrections/", schema).await;

    learned.assert_has(r#"correction_fields_key = "corrections""#);
    learned.assert_has(r#"correction_pair_keys = ["field", "newValue"]"#);
}

#[tokio::test]
async fn an_action_may_take_a_list_of_ids() {
    let schema = json!({"properties": {"recordIds": {"type": "array"}, "params": {}}});

    let learned = learn_body("post", "/ui/views/{view}/actions/{action}", schema).await;

    learned.assert_has(r#"action_record_key = "recordIds""#);
    learned.assert_has("action_record_as_list = true");
    learned.assert_has(r#"action_input_key = "params""#);
}

#[tokio::test]
async fn a_required_field_with_one_allowed_value_becomes_a_constant() {
    let schema = json!({"properties": {"mode": {"enum": ["manual"]}}, "required": ["mode"]});

    let learned = learn_body("post", "/attention-cases/{id}/resume", schema).await;

    learned.assert_has(r#"resume_constants = { mode = "manual" }"#);
}

#[tokio::test]
async fn a_required_field_with_a_choice_is_left_to_the_operator() {
    let schema = json!({
        "properties": {"actor": {}, "outcome": {"enum": ["approved", "rejected"]}},
        "required": ["actor", "outcome"],
    });

    let learned = learn_body("post", "/attention-cases/{id}/resolve", schema).await;

    assert_eq!(learned.entries, [""; 0]);
    let expected = "requires 1 more field: outcome (approved or rejected)";
    assert!(learned.findings.contains(expected), "{}", learned.findings);
}

#[tokio::test]
async fn a_constant_of_only_one_kind_of_selection_is_not_sent_with_the_others() {
    let select = |kind: &str| {
        let schema = json!({"properties": {"kind": {"const": kind}}, "required": ["kind"]});
        with_body("post", schema)
    };
    let paths = json!({
        "/attention-cases/{id}/select-program": select("program"),
        "/attention-cases/{id}/select-vendor": select("vendor"),
    });

    let learned = learn(document(BASE, paths)).await;

    assert_eq!(learned.entries, [""; 0]);
}

#[tokio::test]
async fn swagger_2_names_the_file_of_a_replacement() {
    let upload = json!({"in": "formData", "name": "scan", "type": "file", "required": true});
    let path_item = json!({"post": {"parameters": [upload]}});
    let paths = json!({"/attention-cases/{id}/replacement-document": path_item});
    let content =
        json!({"swagger": "2.0", "basePath": BASE, "paths": document("", paths)["paths"]});

    let learned = learn(content).await;

    learned.assert_has(r#"replacement_file_key = "scan""#);
}

#[tokio::test]
async fn a_lists_parameters_may_be_the_fields_of_one_object() {
    let pageable = json!({"properties": {"pageNumber": {"minimum": 0}, "size": {}}});
    let parameters = json!([
        {"in": "query", "name": "pageable", "schema": pageable},
        {"in": "query", "name": "state"},
    ]);

    let learned = learn(document(
        BASE,
        json!({"/jobs": {"get": {"parameters": parameters}}}),
    ))
    .await;

    learned.assert_has(r#"job_limit_param = "size""#);
    learned.assert_has(r#"job_page_param = "pageNumber""#);
    learned.assert_has("job_first_page = 0");
    learned.assert_has(r#"job_status_param = "state""#);
}

#[tokio::test]
async fn references_in_a_circle_or_to_another_document_give_no_entry() {
    let schema = json!({"allOf": [
        {"$ref": "#/components/schemas/Circle"},
        {"$ref": "#/components/schemas/Twice"},
        {"$ref": "other.json#/Save"},
    ]});
    let twice = json!({"$ref": "#/components/schemas/Twice"});
    let mut content = document(BASE, json!({"/settings": with_body("patch", schema)}));
    content["components"] = json!({"schemas": {
        "Circle": {"$ref": "#/components/schemas/Circle"},
        "Twice": {"allOf": [twice, twice]},
    }});

    assert_eq!(learn(content).await.entries, [""; 0]);
}

#[test]
fn the_document_of_another_agent_on_the_same_origin_is_not_used() {
    let content = document("/billing/v1", json!({}));

    assert!(ApiDocument::new(content, "/openapi.json", "/mail/v1").is_none());
}

#[tokio::test]
async fn a_yaml_document_is_found_at_the_root_of_the_origin() {
    let env = TestEnv::new().await;
    let services = env.services_at(&format!("{}/mail/v1", env.mail.url), "");
    env.mail.inject(|request| {
        let yaml = "openapi: 3.0.3\npaths:\n  /mail/v1/manifest: {}\n  /mail/v1/jobs: {}\n";
        let reply = Fault::Reply(200, Vec::new(), vec![yaml.into()], false);

        (request.path == "/openapi.yaml").then_some(reply)
    });

    let search = Search::run(services.agents.first().unwrap().http()).await;

    assert!(matches!(search, Search::Found(found) if found.location == "/openapi.yaml"));
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_not_followed() {
    let env = TestEnv::new().await;
    let services = env.services("");
    let location = format!("{}/openapi.json", env.billing.url);
    env.mail.inject(move |_| {
        let headers = vec![("location", location.clone())];
        Some(Fault::Reply(302, headers, Vec::new(), false))
    });

    let search = Search::run(services.agents.first().unwrap().http()).await;

    assert!(matches!(search, Search::NotFound));
    assert!(env.billing.requests().is_empty());
}

#[tokio::test]
async fn the_search_stops_when_the_agent_asks_for_fewer_requests() {
    let env = TestEnv::new().await;
    let services = env.services("");
    env.mail.inject(|_| Some(Fault::json(429, &json!({}))));

    let search = Search::run(services.agents.first().unwrap().http()).await;

    assert!(matches!(search, Search::Hindered(_)));
}

/// What the doctor writes if the document puts changed settings under `values`.
async fn written_for_settings(settings: Value) -> Vec<String> {
    let env = TestEnv::new().await;
    let schema = json!({"properties": {"values": {"type": "object"}}});
    let content = document("", json!({"/settings": with_body("patch", schema)}));
    env.mail.inject(move |request| match request.path.as_str() {
        "/openapi.json" => Some(Fault::json(200, &content)),
        "/settings" => Some(Fault::json(200, &settings)),
        _ => None,
    });

    let report = doctor::apply(&env.services(""), AgentId::FIRST.into()).await;
    report.unwrap().written
}

#[tokio::test]
async fn a_documented_default_is_written_if_a_write_would_mirror_another_key() {
    let written = written_for_settings(json!({"version": 1, "settings": {"a": 1}})).await;

    assert_eq!(written, [r#"settings_values_key = "values""#]);
}

#[tokio::test]
async fn a_documented_key_that_a_write_would_have_anyway_is_not_written() {
    let written = written_for_settings(json!({"version": 1, "values": {"a": 1}})).await;

    assert_eq!(written, [""; 0]);
}

#[tokio::test]
async fn a_page_parameter_that_the_client_finds_by_itself_gives_no_entry() {
    let page = json!({"in": "query", "name": "page", "schema": {"default": 1}});
    let paths = json!({"/jobs": {"get": {"parameters": [page]}}});

    assert_eq!(learn(document(BASE, paths)).await.entries, [""; 0]);
}
