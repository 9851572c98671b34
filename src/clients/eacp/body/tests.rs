//! The bodies that are built for agents of different shapes, and the advice after a refusal.

use serde_json::{Value, json};

use super::{BodyBuilder, KeyCase, WriteKind, corrections_as_sent, requested_change, with_advice};
use crate::{
    clients::eacp::views::fill_action_body,
    config::{Connection, Dialect, TokenSource},
    error::{Error, ErrorKind, HttpProblem, Result},
    model::{
        agent::Feature,
        ids::AgentId,
        write::{ExtraFields, StoredWrite, WriteTarget},
    },
    net::Body,
    testing::{TestEnv, eacp_case, fault_proxy::Fault},
};

fn dialect(entries: &str) -> Dialect {
    Dialect::with_overrides(entries.parse::<toml::Table>().unwrap()).unwrap()
}

fn fields(object: &Value) -> ExtraFields {
    object.as_object().unwrap().clone()
}

fn command_body(entries: &str, parameters: Value, extra_fields: &Value) -> Result<Value> {
    let dialect = dialect(entries);
    let mut body = BodyBuilder::new(WriteKind::Command, &dialect);
    body.set_input(&dialect.commands.parameters_key, parameters)?;
    body.set_audit("me", "why");

    body.finish(&fields(extra_fields))
}

const FLAT: &str = "command_parameters_key = ''";

#[test]
fn an_empty_key_makes_a_flat_body() {
    let body = command_body(FLAT, json!({"days": 3}), &json!({}));

    assert_eq!(
        body.unwrap(),
        json!({"days": 3, "actor": "me", "reason": "why"})
    );
}

#[test]
fn a_flat_value_cannot_replace_the_actor() {
    let body = command_body(FLAT, json!({"actor": "you"}), &json!({}));

    assert!(body.unwrap_err().message.starts_with("actor cannot"));
}

#[test]
fn an_extra_field_cannot_be_the_version_the_actor_or_the_reason() {
    for key in ["expected_version", "expectedVersion", "Actor", "reason"] {
        let body = command_body("", json!({}), &json!({key: "x"}));

        assert!(body.is_err(), "{key}");
    }
}

#[test]
fn a_constant_gives_way_to_an_extra_field_and_to_the_actor() {
    let entries = "command_constants = { mode = 'a', force = true, actor = 'you' }";
    let body = command_body(entries, json!({}), &json!({"mode": "b"}));

    let expected =
        json!({"parameters": {}, "actor": "me", "reason": "why", "mode": "b", "force": true});
    assert_eq!(body.unwrap(), expected);
}

fn correction_of(case: &Value, entries: &str) -> (String, Value) {
    let shape = eacp_case(case).fields_shape;

    corrections_as_sent(
        &fields(&json!({"total": 7})),
        shape.as_ref(),
        &dialect(entries),
    )
}

fn case_with_pairs() -> Value {
    json!({"id": "A", "version": 1, "Fields": [{"key": "total", "value": 5}]})
}

#[test]
fn corrections_mirror_the_key_and_the_pairs_that_were_read() {
    let pairs = json!([{"key": "total", "value": 7}]);

    assert_eq!(
        correction_of(&case_with_pairs(), ""),
        ("Fields".to_owned(), pairs)
    );
}

#[test]
fn entries_win_over_the_shape_that_was_read() {
    let entries = "correction_fields_key = 'fields'\ncorrection_pair_keys = []";

    let expected = ("fields".to_owned(), json!({"total": 7}));
    assert_eq!(correction_of(&case_with_pairs(), entries), expected);
}

#[test]
fn only_a_default_key_follows_the_case_of_the_agent() {
    let case = KeyCase::of(&json!({"id": 1, "isBlocked": false})).unwrap();
    let spelled = |entries| case.spell("action_record_key", "record_id", &dialect(entries));

    assert_eq!(spelled(""), "recordId");
    assert_eq!(spelled("action_record_key = 'record_id'"), "record_id");
}

async fn settings_key_for(reply: Value) -> String {
    let env = TestEnv::new().await;
    env.mail.inject(move |request| {
        request
            .path
            .ends_with("/settings")
            .then(|| Fault::json(200, &reply))
    });

    let services = env.services("");
    let agent = services.agents[AgentId::FIRST].eacp(Feature::Settings);
    agent.unwrap().settings_key().await.unwrap()
}

#[tokio::test]
async fn settings_are_sent_under_the_key_that_they_were_read_from() {
    let reply = json!({"data": {"version": 1, "settings": {"a": 1}}});

    assert_eq!(settings_key_for(reply).await, "settings");
}

#[tokio::test]
async fn settings_that_were_read_beside_their_version_are_sent_flat() {
    assert_eq!(settings_key_for(json!({"version": 1, "a": 1})).await, "");
}

#[tokio::test]
async fn bare_settings_with_no_version_keep_the_default_key() {
    assert_eq!(settings_key_for(json!({"a": 1})).await, "values");
}

#[test]
fn a_dotted_extra_field_goes_into_the_parameters() {
    let body = command_body("", json!({}), &json!({"parameters.job_id": 4}));

    assert_eq!(body.unwrap()["parameters"], json!({"job_id": 4}));
}

#[test]
fn a_missing_parameter_is_named_with_its_place() {
    let command = stored("command retry", "start", &json!({"parameters": {}}));
    let body = json!({
        "message": "The job id field is required.",
        "errors": {"parameters.job_id": ["Required"]},
    });

    let error = refused(&command, body);

    assert_eq!(error.problem().unwrap().missing_keys, ["parameters.job_id"]);
}

fn stored(target: &str, action: &str, body: &Value) -> StoredWrite {
    StoredWrite {
        target: WriteTarget::from_stored(target),
        action: action.to_owned(),
        body: Some(Body::json(body)),
        ..StoredWrite::default()
    }
}

#[test]
fn an_action_asks_for_the_same_change_however_its_record_is_named() {
    let change = |body: Value| {
        let write = stored("record 7 in ips", "block", &body);
        requested_change(&write, "input", Some("7"), &Dialect::standard())
    };

    assert_eq!(
        change(json!({"record_id": 7, "input": {"days": 3}, "reason": "a"})),
        change(json!({"ids": [7], "days": 3, "reason": "b"}))
    );
}

fn refused(write: &StoredWrite, body: Value) -> Error {
    let address = "http://mail/agent-api/v1".to_owned().try_into().unwrap();
    let connection = Connection::with_defaults("mail", address, TokenSource::Stored).unwrap();
    let problem = HttpProblem {
        status: 422,
        body,
        ..HttpProblem::default()
    };

    with_advice(
        Error::new(ErrorKind::Http(Box::new(problem)), "refused"),
        write,
        &connection,
    )
}

#[test]
fn a_missing_field_is_recognised_in_each_usual_wording() {
    let resolve = stored("case A", "resolve", &json!({"reason": "why"}));
    let bodies = [
        json!({"errors": {"outcome": ["This field is required."]}}),
        json!({"detail": [{"loc": ["body", "outcome"], "msg": "Field required"}]}),
        json!({"message": ["outcome should not be empty"]}),
        json!({"detail": "missing field `outcome` at line 1"}),
        json!({"message": "The outcome field is required."}),
    ];

    for body in bodies {
        let hint = refused(&resolve, body.clone()).hint.unwrap_or_default();

        assert!(hint.contains("--field outcome="), "{body}: {hint}");
    }
}

#[test]
fn a_missing_key_that_the_write_has_under_another_name_gets_its_entry() {
    let body = json!({"input": {"days": 3}});
    let expectations = [
        ("settings", "config", "settings_values_key = \"config\""),
        ("command rescan", "type", "command_key = \"type\""),
        ("record 7 in ips", "days", "action_input_key = \"\""),
        (
            "record 7 in ips",
            "ids",
            "action_record_key = \"ids\" and action_record_as_list = true",
        ),
        (
            "model binding",
            "serviceKey",
            "binding_secret_key = \"serviceKey\"",
        ),
    ];

    for (target, key, entry) in expectations {
        let error = refused(&stored(target, "x", &body), json!({key: ["Required"]}));

        assert!(error.to_string().contains(entry), "{error}");
    }
}

#[test]
fn a_key_that_is_not_a_plain_name_is_not_put_into_advice() {
    let resolve = stored("case A", "resolve", &json!({}));

    assert_eq!(
        refused(&resolve, json!({"a\" = $(x)": ["Required"]})).hint,
        None
    );
}

#[test]
fn a_key_that_the_agent_does_not_know_gets_its_entry_in_each_usual_wording() {
    let command = stored("command rescan", "x", &json!({"command": "rescan"}));
    let extra = json!({"loc": ["body", "command"], "msg": "Extra inputs are not permitted"});
    let bodies = [
        json!({"detail": "proto: unknown field \"command\""}),
        json!({"message": ["property command should not exist"]}),
        json!({"detail": [extra]}),
    ];

    for body in bodies {
        let hint = refused(&command, body.clone()).hint.unwrap_or_default();

        assert!(hint.contains("command_key = "), "{body}: {hint}");
    }
}

#[test]
fn an_unknown_value_is_not_taken_for_an_unknown_key() {
    let command = stored("command rescan", "x", &json!({"command": "rescan"}));
    let body = json!({"errors": {"command": ["Unknown command 'rescan'"]}});

    assert_eq!(refused(&command, body).hint, None);
}

fn action_body_with_no_input(entries: &str) -> Value {
    let dialect = dialect(entries);
    let mut body = BodyBuilder::new(WriteKind::Action, &dialect);
    fill_action_body(&mut body, &json!(7), &json!({}), KeyCase::Snake).unwrap();

    body.finish(&ExtraFields::new()).unwrap()
}

#[test]
fn an_empty_input_is_sent_for_agents_that_require_its_key() {
    assert_eq!(
        action_body_with_no_input(""),
        json!({"record_id": 7, "input": {}})
    );
}

#[test]
fn an_empty_input_adds_nothing_to_a_flat_body() {
    let body = action_body_with_no_input("action_input_key = ''");

    assert_eq!(body, json!({"record_id": 7}));
}
