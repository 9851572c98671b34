//! Checks an action against the thread as it is now, and encodes it as a write.
//!
//! A malformed answer fails the run, and the thread then fails in the same way on a correct one. So
//! everything that can be checked is checked here, before anything is stored or sent.

use serde_json::{Value, json};

use super::{
    Server,
    approval::{Approval, follow_reference},
    queue::thread_has_gone,
    step::{Step, no_longer_waiting},
    waiting::{Cause, Snapshot, thread_of},
    wire::Interrupt,
    writes::WriteContext,
};
use crate::{
    config::address,
    error::{Error, Result},
    form::{Schema, findings, parse, secrets},
    json,
    model::{
        approval::ToolDecision,
        case::{CaseWrite, ChosenAction},
        write::StoredWrite,
    },
    net::Body,
};

const DOES_NOT_FIT: &str = "the answer does not fit what the graph asks for";

/// What a run needs in order to pass a wait.
#[derive(Default)]
struct Resumption {
    /// `None` passes a breakpoint, or runs a failed node again.
    command: Option<Value>,
    /// The values in the command that must not be stored.
    secrets: Vec<String>,
}

/// The request that moves a thread on: a new run, or an update that ends the thread.
struct StepRequest {
    /// The write's name in the outbox.
    action: String,
    /// The last segment of the request's path.
    route: &'static str,
    body: Value,
    secrets: Vec<String>,
}

impl StepRequest {
    fn dismissal() -> Self {
        Self {
            action: "dismissal".to_owned(),
            route: "state",
            body: json!({"values": null, "as_node": "__end__"}),
            secrets: Vec::new(),
        }
    }
}

impl Server {
    pub(super) async fn encode_answer(&self, write: &CaseWrite) -> Result<StoredWrite> {
        let thread_id = thread_of(&write.case_id);
        let snapshot = self.snapshot(thread_id).await.map_err(thread_has_gone)?;

        let wait = snapshot.wait_with_version(&json::plain_text(&write.version));
        let wait = wait
            .filter(|wait| wait.case_id(thread_id) == write.case_id)
            .ok_or_else(no_longer_waiting)?;

        let reason = write.reason.trim();
        let is_dismissal = write.action == ChosenAction::Resolve;
        let request = if is_dismissal {
            StepRequest::dismissal()
        } else {
            let resumption = resumption(&snapshot, &wait.cause, &write.action, reason)?;
            StepRequest {
                action: write.action.name(),
                route: "runs",
                body: run_request(&snapshot, resumption.command, &write.actor, reason)?,
                secrets: resumption.secrets,
            }
        };

        let step = Step {
            thread_id: thread_id.to_owned(),
            version: wait.version,
            checkpoint_id: snapshot.state.checkpoint_id().to_owned(),
            earlier_run_id: snapshot.newest_run_id().to_owned(),
            is_dismissal,
            overruled_claim: write.overruled_claim.clone(),
        };
        Ok(StoredWrite {
            // The server has no instance id. A thread's id is random, so another server will not
            // have the thread.
            identity: String::new(),
            target: write.target(),
            action: request.action,
            method: "POST".to_owned(),
            path: address::path(&["threads", thread_id, request.route])?,
            body: Some(Body::json(&request.body)),
            holds_secret: !request.secrets.is_empty(),
            secrets: request.secrets,
            expected_version: Some(write.version.clone()),
            actor: write.actor.clone(),
            reason: reason.to_owned(),
            draft: write.draft.clone(),
            context: json!(WriteContext::LangGraphStep(step)),
        })
    }
}

/// The request never names a checkpoint: that would fork the thread, and repeat the action of the
/// first answer.
fn run_request(
    snapshot: &Snapshot,
    command: Option<Value>,
    actor: &str,
    reason: &str,
) -> Result<Value> {
    let assistant_id = snapshot
        .assistant_id()
        .ok_or_else(|| Error::failed("the thread does not name its assistant"))?;

    let mut request = json!({
        "assistant_id": assistant_id,
        // With the default, a second answer would be queued, and would then answer the next
        // question.
        "multitask_strategy": "reject",
        "metadata": {"actor": actor, "reason": reason},
    });
    if let Some(command) = command {
        request["command"] = command;
    }
    Ok(request)
}

fn resumption(
    snapshot: &Snapshot,
    cause: &Cause,
    action: &ChosenAction,
    reason: &str,
) -> Result<Resumption> {
    let interrupt = match (cause, action) {
        (Cause::Breakpoint | Cause::Failure { .. }, ChosenAction::Resume) => {
            return Ok(Resumption::default());
        }
        (
            Cause::Interrupt(interrupt)
            | Cause::Failure {
                refused_question: Some(interrupt),
                ..
            },
            _,
        ) => interrupt,
        (Cause::Breakpoint, _) => return Err(wrong_action("a breakpoint", "resume")),
        (Cause::Failure { .. }, _) => return Err(wrong_action("a failed run", "resume")),
    };

    let id = snapshot.address_of(interrupt).map_err(Error::failed)?;
    let answer = answer_to(interrupt, action, reason)?;
    if let Some(schema) = &interrupt.response_schema {
        require_fit(&answer, schema).map_err(|error| explain_wrong_type(error, &answer, schema))?;
    }

    let secrets = secrets_in(&answer, interrupt.response_schema.as_ref());
    Ok(Resumption {
        command: Some(json!({"resume": {id: answer}})),
        secrets,
    })
}

fn answer_to(interrupt: &Interrupt, action: &ChosenAction, reason: &str) -> Result<Value> {
    let Some(approval) = Approval::parse(interrupt) else {
        return match action {
            ChosenAction::Answer(value) if parse::has_rounded_integer(value) => {
                Err(Error::failed(format!("the answer {}", parse::TOO_LARGE)))
            }
            ChosenAction::Answer(value) => Ok(value.clone()),
            _ => Err(wrong_action("a question", "answer")),
        };
    };

    let for_each_call = |decision: ToolDecision| vec![decision; approval.requests.len()];
    let decisions = match action {
        ChosenAction::Approve => for_each_call(ToolDecision::Approve),
        ChosenAction::Reject { message } => for_each_call(ToolDecision::Reject {
            message: message.clone(),
        }),
        ChosenAction::Answer(Value::String(text)) => for_each_call(ToolDecision::Respond {
            message: text.clone(),
        }),
        ChosenAction::Answer(written_out) => approval.decisions_in(written_out)?,
        ChosenAction::Decide(decisions) => decisions.clone(),
        _ => return Err(wrong_action("an approval", "approve or reject")),
    };
    approval.answer(&decisions, reason)
}

fn wrong_action(case_kind: &str, right_action: &str) -> Error {
    Error::failed(format!(
        "this case is {case_kind}, and does not take that action"
    ))
    .with_hint(format!("Use {right_action}"))
}

/// Says how to give the answer if its type is not the one that the schema asks for.
fn explain_wrong_type(error: Error, answer: &Value, schema: &Value) -> Error {
    let schema = follow_reference(schema, schema);

    if let Some(fields) = schema["properties"].as_object()
        && let Some(first_name) = fields.keys().next()
        && !answer.is_object()
    {
        let names: Vec<&str> = fields.keys().map(String::as_str).collect();
        let message = format!(
            "{DOES_NOT_FIT}: it must be an object with the fields {}",
            names.join(", ")
        );
        let hint = format!(r#"Give them as JSON with --value, as in '{{"{first_name}": …}}'"#);
        return Error::failed(message).with_hint(hint);
    }

    let wants_other_than_text = schema["type"].as_str().is_some_and(|name| name != "string");
    if answer.is_string() && wants_other_than_text {
        return error.with_hint("--text always sends text. Give the answer as JSON with --value");
    }
    error
}

/// Fails with every way in which the value breaks the JSON Schema.
pub fn require_fit(value: &Value, schema: &Value) -> Result<()> {
    let problems: Vec<String> = findings::validate(&Schema::new(schema.clone()), value)
        .iter()
        .map(|finding| {
            if finding.path.is_root() {
                format!("it {}", finding.message)
            } else {
                finding.to_string()
            }
        })
        .collect();

    if problems.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!(
        "{DOES_NOT_FIT}: {}",
        problems.join("; ")
    )))
}

/// The values that the schema marks as secret, or that are named like a secret.
fn secrets_in(answer: &Value, schema: Option<&Value>) -> Vec<String> {
    let schema = schema.map_or_else(Schema::inferred, |root| {
        Schema::new(root.clone()).with_secrets_by_name()
    });

    let paths = secrets::paths(&schema, answer);
    let values = paths.iter().filter_map(|path| path.get(answer));
    values
        .flat_map(json::leaves)
        .map(|(_, leaf)| json::plain_text(leaf))
        .collect()
}
