//! Examines a LangGraph server: its threads, its cases and its assistants.
//!
//! No thread is created or answered.

use secrecy::SecretString;
use serde_json::Value;

use super::{connection, examination::Examination};
use crate::{
    clients::AgentBackend,
    config::LangGraphOptions,
    error::{Error, ErrorKind, Result},
    json,
    model::{
        agent::{AgentInfo, Feature},
        case::CaseListing,
        settings::LoadedSettings,
    },
    net::{Call, Http},
    text,
};

/// A longer version string is cut to this many columns.
const VERSION_WIDTH: usize = 40;

pub async fn examine(
    exam: &mut Examination<'_>,
    server: &dyn AgentBackend,
    options: &LangGraphOptions,
) {
    let Some(info) = connection::check_first_reply(exam, server.info().await) else {
        return;
    };

    // `/ok` and `/info` answer anyone, so only a search for threads can test the token.
    let listing = server.cases(None).await;
    if listing.as_ref().is_err_and(Error::needs_token) {
        let topic = connection::refused_token_topic(exam);
        exam.require(&topic, listing);
        return;
    }
    connection::report_token_accepted(exam);

    check_version(exam, &info);
    check_readiness(exam, server).await;
    check_cases(exam, listing);

    if let Some(counts) = exam.require("threads", server.status().await) {
        check_threads(exam, &counts["threads"]);
        check_leftover_claims(exam, counts["claims"].as_u64().unwrap_or_default());
    }

    exam.cannot_confirm(
        "The token may create runs, and the graph accepts the answers that it is sent.",
    );
    if options.claim {
        exam.cannot_confirm(
            "The token may create and delete threads, which claims need. If it may not, set \
             claim = false in the config.",
        );
    } else {
        exam.note(
            "claims",
            "The config has claim = false, so two consoles can both answer the same step.",
        );
    }

    check_assistants(exam, server, &info, options).await;
}

/// Whether a request for an EACP manifest failed because the address is a LangGraph server's.
pub async fn explains_failure(error: &Error, http: &Http) -> bool {
    if !matches!(error.kind, ErrorKind::NoToken | ErrorKind::Http(_)) {
        return false;
    }

    read_info_without_token(http).await.is_some_and(|info| {
        info.get("langgraph_py_version").is_some() || info.get("langgraph_js_version").is_some()
    })
}

pub fn report_wrong_kind(exam: &mut Examination<'_>) {
    exam.miss(
        "protocol",
        "This is a LangGraph server, not an EACP agent. Set kind = \"langgraph\" in the config.",
    );
    exam.advice.suggest_connection_line("kind = \"langgraph\"");
}

async fn read_info_without_token(http: &Http) -> Option<Value> {
    let call = Call::get("/info");
    let response = http
        .open_with_token(&call, &SecretString::default())
        .await
        .ok()?;
    let body = http
        .read_body(response, &call, http.limits.call_timeout)
        .await
        .ok()?;

    json::parse(&body).ok()
}

fn check_version(exam: &mut Examination<'_>, info: &AgentInfo) {
    match info.json["server"]["version"].as_str() {
        Some(version) => {
            let version = text::clip(version, VERSION_WIDTH);
            exam.ok(
                "protocol",
                format!("This is LangGraph Agent Server {version}."),
            );
        }
        None => exam.note(
            "protocol",
            "This LangGraph server does not give its version.",
        ),
    }
}

async fn check_readiness(exam: &mut Examination<'_>, server: &dyn AgentBackend) {
    match exam.require("status", server.readiness().await) {
        Some(readiness) if readiness.ready => exam.ok("status", "The server is ready."),
        Some(_) => exam.note("status", "The server is not ready."),
        None => {}
    }
}

fn check_cases(exam: &mut Examination<'_>, listing: Result<CaseListing>) {
    let Some(listing) = exam.require("cases", listing) else {
        return;
    };
    let count = text::count(listing.cases.len(), "case");

    // The reason may quote a thread's id and the server's words, which a finding must not hold.
    if listing.incomplete.is_some() {
        let advice = "Run `eva-console cases list` to see why.";
        exam.miss(
            "cases",
            format!("The console read {count}, but the list is incomplete. {advice}"),
        );
    } else {
        exam.ok("cases", format!("The console read {count}."));
    }
}

fn check_threads(exam: &mut Examination<'_>, counts_by_status: &Value) {
    let counts: Vec<String> = json::entries(counts_by_status)
        .map(|(status, count)| format!("{} {status}", json::plain_text(count)))
        .collect();

    exam.ok(
        "threads",
        format!("The server has these threads: {}.", counts.join(", ")),
    );
}

/// A claim is a marker thread by which one console reserves a step while it answers that step.
fn check_leftover_claims(exam: &mut Examination<'_>, count: u64) {
    if count == 0 {
        exam.ok("claims", "No claim is left on the server.");
        return;
    }

    let claims = text::count(count, "claim");
    let finding = format!(
        "The server holds {claims}. A leftover claim blocks only its own step, and can be \
         overruled there when you answer that step."
    );
    exam.note("claims", finding);
}

async fn check_assistants(
    exam: &mut Examination<'_>,
    server: &dyn AgentBackend,
    info: &AgentInfo,
    options: &LangGraphOptions,
) {
    if !info.offers(Feature::Settings) {
        exam.note(
            "assistants",
            "This token may not list assistants, so the console offers no settings.",
        );
        return;
    }

    if let Some(assistants) = exam.require("assistants", server.profiles().await) {
        let count = text::count(assistants.len(), "assistant");
        exam.ok("assistants", format!("The server lists {count}."));
    }

    match server.settings(None).await {
        Err(error) if error.kind == ErrorKind::ProfileNeeded => {
            report_no_assistant_chosen(exam, options);
        }
        Err(error) if error.is_not_offered() => {
            exam.note(
                "settings",
                "The server has no assistant, so there are no settings.",
            );
        }
        result => {
            if let Some(settings) = exam.require("settings", result) {
                check_settings(exam, &settings);
            }
        }
    }
}

fn report_no_assistant_chosen(exam: &mut Examination<'_>, options: &LangGraphOptions) {
    match &options.assistant {
        Some(name) => {
            let finding = format!(
                "The config has assistant = \"{name}\", which does not name exactly one assistant. \
                 Run `eva-console settings get` to list the choices."
            );
            exam.miss("settings", finding);
        }
        None => exam.note(
            "settings",
            "No assistant is configured, so the console asks which one to use. To skip that \
             question, set assistant = \"NAME\" for this agent in the config.",
        ),
    }
}

fn check_settings(exam: &mut Examination<'_>, settings: &LoadedSettings) {
    exam.ok(
        "settings",
        "The assistant was found, and its context can be read.",
    );

    if settings.schema.is_inferred() {
        exam.note(
            "schema",
            "The graph has no context schema, so nothing checks a change before it is saved.",
        );
    } else if settings.schema.caveat.is_some() {
        exam.note(
            "schema",
            "Part of the schema is remote or invalid, so nothing checks that part of a change.",
        );
    } else {
        exam.ok("schema", "The schema is valid.");
    }

    exam.cannot_confirm("The token may update the assistant, which saving settings needs.");
}
