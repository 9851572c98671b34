//! Checks an EACP agent's jobs, ledger, commands and operations, and the model that it uses.

use serde_json::Value;

use super::{
    check_announced,
    lists::{DetailRoute, List},
    paging, statuses,
};
use crate::{
    clients::eacp::{Agent, Manifest},
    config::address,
    json::envelope,
    model::list::ListKind,
    net::Call,
    store::Store,
    text,
    workflows::{
        doctor::{examination::Examination, shapes},
        operations,
    },
};

pub async fn check(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest, store: &Store) {
    if check_announced(exam, manifest, "jobs") {
        check_jobs(exam, agent).await;
    }

    check_ledger(exam, agent).await;
    check_commands(exam, manifest);
    check_last_operation(exam, agent, store).await;

    if check_announced(exam, manifest, "llm_via_eva") {
        check_model_binding(exam, agent).await;
    }
}

async fn check_jobs(exam: &mut Examination<'_>, agent: &Agent) {
    let Some(list) = List::read(exam, agent, "jobs", ListKind::Jobs { status: None }).await else {
        return;
    };
    let fields = exam.check_fields("jobs", list.records(), shapes::JOB);

    let route = DetailRoute {
        segments: &["jobs"],
        nouns: &["job"],
        id: &exam.dialect().jobs.id,
    };
    route.read(exam, "a job", list.records()).await;

    paging::check(exam, &list).await;
    if let Some(pointer) = fields.pointer("job_status") {
        statuses::check(exam, &list, pointer).await;
    }
}

async fn check_ledger(exam: &mut Examination<'_>, agent: &Agent) {
    if let Some(list) = List::read(exam, agent, "ledger", ListKind::Ledger).await {
        exam.ok("ledger", "The ledger can be read.");
        paging::check(exam, &list).await;
    }
}

fn check_commands(exam: &mut Examination, manifest: &Manifest) {
    let commands = manifest.command_entries();
    if commands.is_empty() {
        exam.note("commands", "The agent announces no commands.");
        return;
    }

    // The manifest gives each command either as a name or as an object that describes it.
    let described: Vec<Value> = commands
        .iter()
        .filter(|command| !command.is_string())
        .cloned()
        .collect();

    if described.is_empty() {
        let count = text::count(commands.len(), "command");
        exam.ok("commands", format!("The agent announces {count} by name."));
    } else {
        exam.check_fields("commands", &described, shapes::COMMAND);
    }

    exam.cannot_confirm(
        "The dialect is right about sending a command (command_key, command_parameters_key, \
         actor_key, reason_key, operation_id), and about the statuses that end an operation.",
    );
}

/// An agent does not list its operations, so the sample is one that this console has stored.
async fn check_last_operation(exam: &mut Examination<'_>, agent: &Agent, store: &Store) {
    let stored = operations::list_tracked(store, agent)
        .await
        .unwrap_or_default();
    let Some(newest) = stored.first() else {
        return;
    };
    let Ok(path) = address::path(&["operations", &newest.id]) else {
        return;
    };

    if let Ok(reply) = exam.http.json(&Call::get(path)).await {
        let operation = envelope::payload(&reply, &["operation"]).clone();
        exam.check_fields("operations", &[operation], shapes::OPERATION);
    }
}

async fn check_model_binding(exam: &mut Examination<'_>, agent: &Agent) {
    let Some(binding) = exam.require("model binding", agent.binding().await) else {
        return;
    };

    exam.check_fields("model binding", binding.as_slice(), shapes::MODEL_BINDING);
    exam.cannot_confirm("The dialect is right about setting the model binding (binding_*_key).");
}
