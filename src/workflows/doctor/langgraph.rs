//! Examining a LangGraph server: its threads, its cases and its assistants. No thread is created or answered.

use secrecy::SecretString;
use serde_json::Value;

use super::examination::{Examination, Grade};
use crate::{
    clients::AgentBackend,
    config::LangGraphOptions,
    error::{Error, ErrorKind, Result},
    json,
    model::{
        agent::{AgentInfo, Feature},
        case::Listing,
        settings::LoadedSettings,
    },
    net::{Call, Http},
    text,
};

const VERSION_WIDTH: usize = 40;

pub async fn examine(
    exam: &mut Examination<'_>,
    server: &dyn AgentBackend,
    options: &LangGraphOptions,
) {
    let Some(info) = super::first_contact(exam, server.info().await) else {
        return;
    };

    // `/ok` and `/info` answer anyone, so only a search for threads shows that the token is accepted.
    let listing = server.cases(None).await;
    if listing.as_ref().is_err_and(Error::needs_token) {
        let topic = format!("token {}", super::token_source(exam));
        exam.read(&topic, listing);
        return;
    }
    super::token_accepted(exam);

    version(exam, &info);
    readiness(exam, server).await;
    cases(exam, listing);

    if let Some(counts) = exam.read("threads", server.status().await) {
        threads(exam, &counts["threads"]);
        leftover_claims(exam, counts["claims"].as_u64().unwrap_or_default());
    }

    exam.unconfirmed
        .push("an answer: the right to create runs, and that the graph accepts what it is sent");
    if options.claim {
        exam.unconfirmed
            .push("a claim: the right to create and delete threads; without it, set claim = false");
    } else {
        exam.add(
            Grade::Note,
            "claims",
            "claim = false, so two consoles can both pass one step",
        );
    }

    assistants(exam, server, &info, options).await;
}

/// Whether the manifest of an EACP agent could not be read because the address is a LangGraph server's.
pub async fn is_cause_of(error: &Error, http: &Http) -> bool {
    if !matches!(error.kind, ErrorKind::NoToken | ErrorKind::Http(_)) {
        return false;
    }

    read_info_without_token(http).await.is_some_and(|info| {
        info.get("langgraph_py_version").is_some() || info.get("langgraph_js_version").is_some()
    })
}

pub fn report_wrong_kind(exam: &mut Examination<'_>) {
    exam.add(
        Grade::Miss,
        "protocol",
        "this is a LangGraph server, and not an EACP agent; set kind = \"langgraph\"",
    );
    exam.table_lines.push("kind = \"langgraph\"".to_owned());
}

async fn read_info_without_token(http: &Http) -> Option<Value> {
    let call = Call::get("/info");
    let response = http.open_with(&call, &SecretString::default()).await.ok()?;
    let body = http.finish(response, &call, http.limits.call).await.ok()?;

    serde_json::from_slice(&body).ok()
}

fn version(exam: &mut Examination<'_>, info: &AgentInfo) {
    match info.json["server"]["version"].as_str() {
        Some(version) => {
            exam.add(
                Grade::Ok,
                "protocol",
                format!(
                    "LangGraph Agent Server {}",
                    text::clip(version, VERSION_WIDTH)
                ),
            );
        }
        None => exam.add(
            Grade::Note,
            "protocol",
            "a LangGraph server that does not give its version",
        ),
    }
}

async fn readiness(exam: &mut Examination<'_>, server: &dyn AgentBackend) {
    match exam.read("status", server.readiness().await) {
        Some(readiness) if readiness.ready => exam.add(Grade::Ok, "status", "ready"),
        Some(_) => exam.add(Grade::Note, "status", "not ready"),
        None => {}
    }
}

fn cases(exam: &mut Examination<'_>, listing: Result<Listing>) {
    let Some(listing) = exam.read("cases", listing) else {
        return;
    };
    let count = text::count(listing.cases.len(), "case");

    // The reason may quote a thread's id and the server's words, which a finding must not hold.
    if listing.incomplete.is_some() {
        let finding =
            format!("{count} read, but the list is incomplete; `eva-console cases list` says why");
        exam.add(Grade::Miss, "cases", finding);
    } else {
        exam.add(Grade::Ok, "cases", format!("{count} read"));
    }
}

fn threads(exam: &mut Examination<'_>, by_status: &Value) {
    let counts = by_status.as_object().into_iter().flatten();
    let counts: Vec<String> = counts
        .map(|(status, count)| format!("{} {status}", json::plain(count)))
        .collect();

    exam.add(Grade::Ok, "threads", counts.join(", "));
}

fn leftover_claims(exam: &mut Examination<'_>, count: u64) {
    if count == 0 {
        return exam.add(Grade::Ok, "claims", "none is left on the server");
    }

    let advice = "a claim stays while its write is being sent or is unknown, so see `eva-console outbox list`";
    exam.add(
        Grade::Note,
        "claims",
        format!("{} on the server; {advice}", text::count(count, "claim")),
    );
}

async fn assistants(
    exam: &mut Examination<'_>,
    server: &dyn AgentBackend,
    info: &AgentInfo,
    options: &LangGraphOptions,
) {
    if !info.offers(Feature::Settings) {
        return exam.add(
            Grade::Note,
            "assistants",
            "this token may not list them, so there are no settings",
        );
    }

    if let Some(profiles) = exam.read("assistants", server.profiles().await) {
        exam.add(
            Grade::Ok,
            "assistants",
            format!("{} listed", text::count(profiles.len(), "assistant")),
        );
    }

    match (server.settings(None).await, &options.assistant) {
        (Err(error), Some(name)) if error.kind == ErrorKind::ProfileNeeded => {
            let finding = format!("assistant = \"{name}\" does not name exactly one assistant");
            exam.add(
                Grade::Miss,
                "settings",
                format!("{finding}; `eva-console settings get` lists the choices"),
            );
        }
        (Err(error), None) if error.kind == ErrorKind::ProfileNeeded => {
            exam.add(
                Grade::Note,
                "settings",
                "no assistant is configured, so the console asks which; see assistant",
            );
        }
        (Err(error), _) if error.is_not_offered() => {
            exam.add(Grade::Note, "settings", "there is no assistant")
        }
        (loaded, _) => {
            if let Some(loaded) = exam.read("settings", loaded) {
                settings(exam, &loaded);
            }
        }
    }
}

fn settings(exam: &mut Examination<'_>, loaded: &LoadedSettings) {
    exam.add(
        Grade::Ok,
        "settings",
        "the assistant is found, and its context can be read",
    );

    if loaded.schema.is_inferred() {
        exam.add(
            Grade::Note,
            "schema",
            "the graph has no context schema, so nothing checks a change before it is saved",
        );
    } else if loaded.schema.caveat.is_some() {
        exam.add(
            Grade::Note,
            "schema",
            "part of it is remote or not valid, and nothing checks that part",
        );
    } else {
        exam.add(Grade::Ok, "schema", "it compiles");
    }

    exam.unconfirmed
        .push("a settings write: the right to update the assistant");
}
