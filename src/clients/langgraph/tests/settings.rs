//! Saving an assistant's context, which the server replaces whole.

use serde_json::{Value, json};

use super::*;
use crate::{
    json::Path,
    model::{settings::SettingsWrite, write::ExtraFields},
    testing::langgraph::ASSISTANT_ID,
    workflows::{TargetState, WriteResult, settings},
};

/// Reads the settings, and prepares a change of the tone to "loud".
async fn louder(console: &Services) -> SettingsWrite {
    let loaded = client(console).settings(None).await.unwrap();
    let mut form = loaded.form();
    form.set(&Path::default().key("tone"), Some("loud".into()));

    SettingsWrite {
        patch: form.patch(loaded.patch_style).unwrap().unwrap(),
        intended: form.current().clone(),
        instance_id: loaded.instance_id,
        version: loaded.version,
        before: loaded.values,
        actor: "ada".into(),
        reason: "Asked for".into(),
        draft: None,
        extra_fields: ExtraFields::new(),
    }
}

async fn save(console: &Services, write: SettingsWrite) -> WriteResult {
    settings::save(&console.outbox, client(console), write, &drop).await
}

async fn save_louder(env: &LangGraphEnv) -> WriteResult {
    let console = env.console("");

    save(&console, louder(&console).await).await
}

async fn history(env: &LangGraphEnv) -> Vec<Value> {
    let console = env.console("");
    let schema = client(&console).settings(None).await.unwrap().schema;

    settings::load_history_page(
        client(&console),
        &schema,
        settings::history_pager(ASSISTANT_ID),
    )
    .await
    .unwrap()
    .entries
}

fn is_patch(seen: &SeenRequest) -> bool {
    seen.method == "PATCH"
}

fn colleagues_context() -> Value {
    json!({"tone": "calm", "delay_ms": 70, "api_key": "hunter-in-settings"})
}

#[tokio::test]
async fn a_save_keeps_the_other_fields() {
    let env = LangGraphEnv::new().await;

    assert_done(&save_louder(&env).await.outcome);

    let wanted = json!({"tone": "loud", "delay_ms": 5, "api_key": "hunter-in-settings"});
    assert_eq!(env.server().assistant()["context"], wanted);
}

#[tokio::test]
async fn the_other_fields_are_not_stored() {
    let env = LangGraphEnv::new().await;

    save_louder(&env).await;

    assert!(!env.has_stored("hunter-in-settings"));
}

#[tokio::test]
async fn a_value_that_breaks_the_schema_makes_no_patch() {
    let env = LangGraphEnv::new().await;
    let loaded = client(&env.console("")).settings(None).await.unwrap();
    let mut form = loaded.form();

    form.set(&Path::default().key("delay_ms"), Some(9000.into()));

    assert!(form.patch(loaded.patch_style).is_err());
}

#[tokio::test]
async fn a_save_over_a_newer_version_is_a_conflict() {
    let env = LangGraphEnv::new().await;
    let console = env.console("");
    let write = louder(&console).await;
    env.server().save_context(&colleagues_context());

    assert_conflict(&save(&console, write).await.outcome);
    assert_eq!(env.server().assistant()["context"], colleagues_context());
}

#[tokio::test]
async fn a_save_whose_reply_is_lost_makes_one_version() {
    let env = LangGraphEnv::new().await;
    fail_once(&env, is_patch, Fault::LoseReply);

    assert_done(&save_louder(&env).await.outcome);
    assert_eq!(env.server().assistant()["version"], 2);
}

#[tokio::test]
async fn a_save_that_did_not_arrive_is_sent_again() {
    let env = LangGraphEnv::new().await;
    fail_once(&env, is_patch, Fault::problem(502, "BAD_GATEWAY"));

    assert_done(&save_louder(&env).await.outcome);
    assert_eq!(env.server().assistant()["version"], 2);
}

#[tokio::test]
async fn a_lost_update_is_reported_with_the_field_that_was_lost() {
    let env = LangGraphEnv::new().await;
    let console = env.console("");
    let write = louder(&console).await;
    let server = env.shared_server.clone();
    env.proxy.inject(move |seen| {
        if is_patch(seen) {
            server.lock().unwrap().save_context(&colleagues_context());
        }
        None
    });

    let result = save(&console, write.clone()).await;

    let Some(Ok(TargetState::Settings(saved))) = result.target_state else {
        panic!("{result:?}")
    };
    let message = write
        .verify(&saved)
        .unwrap()
        .describe_lost_update()
        .unwrap();
    assert!(
        message.ends_with("their change to delay_ms is lost"),
        "{message}"
    );
}

#[tokio::test]
async fn the_history_credits_the_operator_with_their_own_version_only() {
    let env = LangGraphEnv::new().await;
    save_louder(&env).await;
    env.server().save_context(&colleagues_context());

    let actors: Value = history(&env)
        .await
        .iter()
        .map(|entry| entry["actor"].clone())
        .collect();

    assert_eq!(actors, json!([null, "ada", null]));
}

#[tokio::test]
async fn the_history_holds_no_secret() {
    let env = LangGraphEnv::new().await;
    env.server()
        .save_context(&json!({"api_key": "hunter-rotated"}));

    let shown = json!(history(&env).await).to_string();

    assert!(!shown.contains("hunter"), "{shown}");
}
