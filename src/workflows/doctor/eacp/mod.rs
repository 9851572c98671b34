//! Examines an EACP agent: each route that can be read, and each capability that it announces.

mod cases;
mod events;
mod lists;
pub mod openapi;
mod paging;
mod parameters;
mod settings;
mod statuses;
mod stream;
mod views;
mod work;

use serde_json::Value;
use tokio::sync::OnceCell;

use self::openapi::Search;
pub use self::stream::Heard;
use super::{connection, examination::Examination, langgraph};
use crate::{
    clients::{
        AgentBackend,
        eacp::{Agent, Manifest},
    },
    error::{Error, Result},
    store::Store,
};

pub async fn examine(
    exam: &mut Examination<'_>,
    agent: &Agent,
    store: &Store,
    search: &OnceCell<Search>,
) {
    let manifest = agent.manifest().await;
    if let Err(error) = &manifest
        && langgraph::explains_failure(error, exam.http).await
    {
        langgraph::report_wrong_kind(exam);
        return;
    }
    let Some(manifest) = connection::check_first_reply(exam, manifest) else {
        return;
    };

    // Some agents show their manifest to anyone, so a second request has to test the token.
    let status = agent.status().await;
    if status.as_ref().is_err_and(Error::needs_token) {
        exam.require("token", status);
        return;
    }
    connection::report_token_accepted(exam);

    check_manifest(exam, &manifest);
    let status_sample = status.as_ref().ok().cloned().unwrap_or_default();
    check_readiness(exam, agent, status).await;
    exam.cannot_confirm(
        "The agent runs a write only once if its Idempotency-Key is repeated, and remembers each \
         key for long enough.",
    );

    let search = search.get_or_init(|| Search::run(exam.http)).await;
    openapi::check(exam, search);

    cases::check(exam, agent).await;
    events::check(exam, agent, &manifest).await;
    settings::check(exam, agent, &manifest).await;
    work::check(exam, agent, &manifest, store).await;
    views::check(exam, agent, &manifest).await;

    openapi::suggest_parameters(exam, search);
    openapi::withdraw_mirrored_keys(exam, agent, &status_sample).await;
}

fn check_manifest(exam: &mut Examination, manifest: &Manifest) {
    if manifest.has_views() {
        exam.ok(
            "protocol",
            "The agent speaks EACP 1, with the extension for views.",
        );
    } else {
        exam.ok("protocol", "The agent speaks EACP 1.0.");
    }

    if manifest.instance_id().is_empty() {
        exam.note(
            "manifest",
            "The manifest has no instance_id, so a write identifies the agent only by its address.",
        );
    }
}

async fn check_readiness(exam: &mut Examination<'_>, agent: &Agent, status: Result<Value>) {
    let status = exam.require("status", status);
    let readiness = exam.require("readiness", agent.readiness().await);
    let (Some(_), Some(readiness)) = (status, readiness) else {
        return;
    };

    if readiness.ready {
        exam.ok("status", "The agent is ready.");
    } else {
        exam.note(
            "status",
            "The agent does not seem to be ready. If it is, set ready_state and ready_words in \
             the dialect.",
        );
    }
}

/// Returns whether the agent announces a capability, and adds a note if it does not.
fn check_announced(exam: &mut Examination, manifest: &Manifest, capability: &str) -> bool {
    let is_announced = manifest.offers(capability);
    if !is_announced {
        exam.note(capability, "The agent does not announce this capability.");
    }
    is_announced
}
