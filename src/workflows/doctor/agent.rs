//! Examining an EACP agent: each route that can be read, and each capability that it announces.

use std::{slice, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::{
    examination::{Examination, Grade, inside},
    lists::{SAMPLE, list, one_of, status_filter},
    shapes,
};
use crate::{
    clients::{
        AgentBackend,
        eacp::{Agent, Manifest},
    },
    config::address,
    json,
    model::view::View,
    net::{
        Call,
        sse::{Item, Stream},
    },
    store::Store,
    workflows::{operations, records},
};

const VIEWS_READ: usize = 5;
/// How long the stream must stay open after its first data, to count as one.
const STAYING: Duration = Duration::from_secs(1);

pub async fn examine(exam: &mut Examination<'_>, agent: &Agent, store: &Store) {
    let manifest = agent.manifest().await;
    if let Err(error) = &manifest
        && super::langgraph::is_cause_of(error, exam.http).await
    {
        return super::langgraph::report_wrong_kind(exam);
    }
    let Some(manifest) = super::first_contact(exam, manifest) else {
        return;
    };

    // Some agents show their manifest to anyone.
    let status = agent.status().await;
    if status.as_ref().is_err_and(|error| error.needs_token()) {
        exam.read("token", status);
        return;
    }
    super::token_accepted(exam);
    exam.add(
        Grade::Ok,
        "protocol",
        if manifest.has_views() {
            "EACP 1, with the extension for views"
        } else {
            "EACP 1.0"
        },
    );
    if manifest.instance_id().is_empty() {
        exam.add(
            Grade::Note,
            "manifest",
            "it has no instance_id, so a write is bound to the address alone",
        );
    }
    if let Some(readiness) = exam
        .read("status", status)
        .and(exam.read("readiness", agent.readiness().await))
    {
        let (grade, text) = if readiness.ready {
            (Grade::Ok, "ready")
        } else {
            (
                Grade::Note,
                "not ready; if it is, see ready_state and ready_words",
            )
        };
        exam.add(grade, "status", text);
    }
    exam.unconfirmed
        .push("that a repeated Idempotency-Key is run once, and for how long a key is remembered");
    cases(exam).await;
    events(exam, agent, &manifest).await;
    settings(exam, &manifest).await;
    work(exam, agent, &manifest, store).await;
    views(exam, agent, &manifest).await;
}

fn is_offered(exam: &mut Examination, manifest: &Manifest, capability: &str) -> bool {
    if !manifest.offers(capability) {
        exam.add(Grade::Note, capability, "not announced");
    }
    manifest.offers(capability)
}

async fn cases(exam: &mut Examination<'_>) {
    let dialect = exam.dialect();
    let call = Call::get("/attention-cases")
        .param(&dialect.paging.status_param, dialect.cases.statuses.first());
    let Some(listed) = list(exam, "cases", call, &dialect.cases.list, true).await else {
        return;
    };
    // A list may give only a summary of each case.
    let id = Examination::new(exam.http, String::new()).locate("", &listed, &shapes::CASE[0], &[]);
    let whole = one_of(
        exam,
        "a case",
        &["attention-cases"],
        listed.first(),
        id.as_ref(),
    )
    .await;
    let samples: Vec<_> = listed.iter().chain(&whole).cloned().collect();
    let found = exam.shape("cases", &samples, shapes::CASE);
    exam.shape_if_wrapped("a case", whole, id.as_ref(), shapes::CASE);
    let candidates = inside(&samples, found.get("case_candidates"));
    if !candidates.is_empty() {
        exam.shape("candidates", &candidates, shapes::CANDIDATE);
    }
    status_filter(
        exam,
        "cases",
        "/attention-cases",
        listed.first(),
        found.get("case_status"),
        &dialect.cases.statuses.0,
    )
    .await;
    exam.unconfirmed
        .push("a case's writes: correction_fields_key, replacement_file_key, select-KIND, conflict_codes, error_*");
}

async fn events(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest) {
    let (dialect, mut after) = (exam.dialect(), None);
    let from = |after: u64| Call::get("/events").param(&dialect.events.after_param, after);
    if is_offered(exam, manifest, "event_history")
        && let Some(listed) = list(exam, "events", from(0), &dialect.events.list, false).await
    {
        let found = exam.shape(
            "events",
            &listed,
            [&shapes::SEQUENCE].into_iter().chain(shapes::EVENT),
        );
        let number = |event: &Value| {
            json::plain(event.pointer(found.get("event_sequence")?)?)
                .parse::<u64>()
                .ok()
        };
        after = listed
            .iter()
            .filter_map(number)
            .max()
            .map(|last| last.saturating_sub(1));
        if let Some((first, second)) = listed
            .first()
            .zip(listed.get(1).and_then(number))
            .filter(|(first, second)| number(first) < Some(*second))
            && let Some(reply) = exam.read("events", exam.http.json(&from(second)).await)
            && reply.to_string().contains(&first.to_string())
        {
            exam.miss_sent_name(
                "events",
                "the number to read after is ignored",
                "events_after_param",
            );
        }
    }
    if is_offered(exam, manifest, "event_stream")
        && let Some(stream) = exam.read("stream", agent.event_stream(after).await)
    {
        listen(exam, stream, after.is_some()).await;
    }
}

/// `is_owed` if the history has an event that the stream was asked for.
async fn listen(exam: &mut Examination<'_>, mut stream: Stream, is_owed: bool) {
    let patience = exam.http.limits.call / 3;
    let (mut deadline, mut samples, mut has_spoken, mut has_ids) =
        (Instant::now() + patience, Vec::new(), false, false);
    while let Ok(batch) = timeout_at(deadline, stream.batch()).await {
        let Ok(items) = batch else {
            return exam.add(
                Grade::Miss,
                "stream",
                "it ends at once rather than stay open; a proxy may be buffering it",
            );
        };
        if !std::mem::replace(&mut has_spoken, true) {
            deadline = Instant::now() + STAYING;
        }
        for item in items {
            if let Item::Event { data, id, name } = item
                && samples.len() < SAMPLE
                && !name.is_some_and(|name| exam.dialect().events.heartbeats.has(&name))
            {
                has_ids |= id.is_some();
                samples.extend(serde_json::from_str::<Value>(&data).ok().filter(|event| {
                    !exam
                        .dialect()
                        .events
                        .kind
                        .text(event)
                        .is_some_and(|kind| exam.dialect().events.heartbeats.has(&kind))
                }));
            }
        }
        if Instant::now() >= deadline {
            break;
        }
    }
    let seconds = patience.as_secs_f32();
    match (has_spoken, is_owed) {
        (true, _) => exam.add(Grade::Ok, "stream", "data arrives while it stays open"),
        (false, true) => exam.add(
            Grade::Miss,
            "stream",
            format!("nothing came in {seconds} s, though an event was due; a proxy may be buffering it"),
        ),
        (false, false) => exam.add(
            Grade::Note,
            "stream",
            format!("it is open, but no event and no heartbeat came in {seconds} s, so streaming is unconfirmed"),
        ),
    }
    if !samples.is_empty() {
        exam.shape(
            "streamed events",
            &samples,
            (!has_ids)
                .then_some(&shapes::SEQUENCE)
                .into_iter()
                .chain(shapes::EVENT),
        );
    }
}

async fn settings(exam: &mut Examination<'_>, manifest: &Manifest) {
    let (http, dialect) = (exam.http, exam.dialect());
    if !is_offered(exam, manifest, "settings") {
        return;
    }
    let mut properties = Vec::new();
    if is_offered(exam, manifest, "settings_schema")
        && let Some(reply) = exam.read("schema", http.json(&Call::get("/settings/schema")).await)
    {
        let is_bare = ["properties", "type", "$ref"]
            .iter()
            .any(|keyword| reply.get(keyword).is_some());
        let place = if is_bare {
            Some(String::new())
        } else {
            exam.shape("schema", slice::from_ref(&reply), shapes::SCHEMA)
                .pop()
                .map(|(_, place)| place)
        };
        if let Some(schema) = place.and_then(|place| reply.pointer(&place)) {
            properties.extend(
                schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.clone()),
            );
            match crate::form::Schema::new(schema.clone()).caveat {
                Some(_) => exam.add(
                    Grade::Note,
                    "schema",
                    "part of it is remote or not valid, and that part is left to the agent",
                ),
                None if is_bare => exam.add(Grade::Ok, "schema", "it compiles"),
                None => {}
            }
        }
    }
    if let Some(reply) = exam.read("settings", http.json(&Call::get("/settings")).await) {
        let has_wrapper = reply.as_object().is_some_and(|map| {
            map.len() <= 4
                && map.values().any(Value::is_object)
                && map.keys().any(|key| {
                    shapes::SETTINGS[1]
                        .familiar
                        .split(' ')
                        .any(|name| name == key)
                })
        });
        let is_bare = dialect.settings.values.find(&reply).is_none()
            && if properties.is_empty() {
                !has_wrapper
            } else {
                properties.iter().any(|name| reply.get(name).is_some())
            };
        if is_bare {
            exam.add(
                Grade::Note,
                "settings",
                "bare values with no version, so a stale write is caught only by reading them again",
            );
        } else {
            exam.shape("settings", slice::from_ref(&reply), shapes::SETTINGS);
        }
    }
    if let Some(entries) = list(
        exam,
        "settings history",
        Call::get("/settings/history"),
        &dialect.history.list,
        true,
    )
    .await
    {
        exam.shape("settings history", &entries, shapes::HISTORY);
    }
    exam.unconfirmed.push(
        "a settings write: settings_values_key, settings_version_key, and whether it merges deeply (settings_patch)",
    );
}

async fn work(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest, store: &Store) {
    let dialect = exam.dialect();
    if is_offered(exam, manifest, "jobs")
        && let Some(jobs) = list(exam, "jobs", Call::get("/jobs"), &dialect.jobs.list, false).await
    {
        let found = exam.shape("jobs", &jobs, shapes::JOB);
        one_of(exam, "a job", &["jobs"], jobs.first(), found.get("job_id")).await;
        status_filter(
            exam,
            "jobs",
            "/jobs",
            jobs.first(),
            found.get("job_status"),
            &dialect.jobs.statuses.0,
        )
        .await;
    }
    if list(
        exam,
        "ledger",
        Call::get("/ledger"),
        &dialect.jobs.ledger_list,
        true,
    )
    .await
    .is_some()
    {
        exam.add(Grade::Ok, "ledger", "it can be read");
    }
    let described: Vec<_> = manifest
        .command_entries()
        .iter()
        .filter(|entry| !entry.is_string())
        .cloned()
        .collect();
    match manifest.command_entries().len() {
        0 => exam.add(Grade::Note, "commands", "none announced"),
        count if described.is_empty() => {
            exam.add(Grade::Ok, "commands", format!("{count} announced by name"))
        }
        _ => drop(exam.shape("commands", &described, shapes::COMMAND)),
    }
    if !manifest.command_entries().is_empty() {
        exam.unconfirmed.push("a command: command_key, command_parameters_key, actor_key, reason_key, operation_id, and the words for its end");
    }
    if let Some(last) = operations::stored(store, agent)
        .await
        .unwrap_or_default()
        .first()
        && let Ok(path) = address::path(&["operations", &last.id])
        && let Ok(operation) = exam.http.json(&Call::get(path)).await
    {
        exam.shape("operations", &[operation], shapes::OPERATION);
    }
    if is_offered(exam, manifest, "llm_via_eva")
        && let Some(binding) = exam.read("model binding", agent.binding().await)
    {
        exam.shape("model binding", binding.as_slice(), shapes::BINDING);
        exam.unconfirmed
            .push("setting the model binding: binding_*_key");
    }
}

async fn views(exam: &mut Examination<'_>, agent: &Agent, manifest: &Manifest) {
    if !manifest.has_views() {
        return;
    }
    let reply = match exam.http.json(&agent.views_call()).await {
        Err(error) if error.status() == Some(404) => {
            return exam.add(Grade::Note, "views", "none declared");
        }
        reply => exam.read("views", reply),
    };
    let Some(reply) = reply else { return };
    let place = if reply.is_array() {
        Some(String::new())
    } else {
        exam.locate("views", slice::from_ref(&reply), &shapes::VIEWS, &[])
    };
    let declared = inside(&[reply], place.as_ref());
    let found = exam.shape("views", &declared, shapes::VIEW);
    for (topic, entry, shape) in [
        ("columns", "view_columns", shapes::COLUMN),
        ("filters", "view_filters", shapes::FILTER),
        ("actions", "view_actions", shapes::ACTION),
    ] {
        let parts = inside(&declared, found.get(entry));
        if !parts.is_empty() {
            exam.shape(topic, &parts, shape);
        }
    }
    for (view, number) in agent
        .views(manifest)
        .await
        .iter()
        .flat_map(|views| views.iter())
        .zip(1..)
    {
        match view.fault {
            Some(_) => exam.add(
                Grade::Miss,
                &format!("view {number}"),
                "it is malformed; `eva-console views list` says how",
            ),
            None if number <= VIEWS_READ => view_data(exam, view, &format!("view {number}")).await,
            None => {}
        }
    }
    exam.unconfirmed
        .push("a view's action: action_record_key, action_input_key, action_version_key");
}

async fn view_data(exam: &mut Examination<'_>, view: &View, topic: &str) {
    let Ok(path) = address::path(&["ui", "views", &view.id, "data"]) else {
        return;
    };
    let Some(records) = list(
        exam,
        topic,
        Call::get(path),
        &exam.dialect().records.list,
        false,
    )
    .await
    else {
        return;
    };
    let id = shapes::Expected {
        is_needed: !view.actions.is_empty(),
        ..shapes::RECORD[0]
    };
    let found = exam.shape(topic, &records, [&id, &shapes::RECORD[1]]);
    let whole = one_of(
        exam,
        topic,
        &["ui", "views", &view.id, "records"],
        records.first(),
        found.get("record_id"),
    )
    .await;
    exam.shape_if_wrapped(topic, whole, found.get("record_id"), shapes::RECORD);
    if records::mismatch(&view.columns, records.iter(), exam.dialect()).is_some() {
        exam.add(Grade::Miss, topic, "no declared column is in its records");
        exam.locate(topic, &records, &shapes::CELLS, &[]);
    }
}
