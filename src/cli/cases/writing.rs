//! One write to a case: check the version, send, report, and follow whatever the write set off.

use clap::Args;
use serde_json::Value;

use super::reading::print_warning;
use crate::{
    cli::{
        aftermath::Following,
        arguments, one_agent, outbox as outbox_command,
        output::{self, Output},
    },
    error::{Error, ErrorKind, Result},
    json,
    model::{
        case::{ActionInput, Case, CaseWrite, ChosenAction},
        write::WriteTarget,
    },
    outbox, text,
    workflows::{Services, TargetState, triage},
};

const GONE_HINT: &str = "Nothing was written. `eva-console cases list` shows what is waiting now";

/// The arguments of every write to a case.
#[derive(Args)]
pub struct Audit {
    id: String,
    /// The version of the case that you read
    #[arg(long, value_name = "N", value_parser = arguments::version)]
    expected_version: Value,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
    reason: String,
}

/// The arguments of a write that may move a LangGraph thread on by one step.
#[derive(Args)]
pub struct StepAudit {
    #[command(flatten)]
    audit: Audit,
    /// On LangGraph, take the step from another console's claim. Only for a console that has died
    #[arg(long, value_name = "KEY")]
    overrule_claim: Option<String>,
    #[command(flatten)]
    following: Following,
}

impl Audit {
    pub async fn write(
        self,
        services: &Services,
        output: &mut Output,
        choose_action: impl FnOnce(&Case) -> Result<ChosenAction>,
    ) -> Result<()> {
        let step = StepAudit {
            audit: self,
            overrule_claim: None,
            following: Following::default(),
        };

        step.write(services, output, choose_action).await
    }

    /// The version to write against: the case's own, in its own type. If it has none that we can read, the operator's.
    /// `open_write` is an earlier write to the case whose outcome is unknown.
    fn version_for(&self, case: &Case, open_write: Option<i64>) -> Result<Value> {
        let Self {
            id,
            expected_version,
            ..
        } = self;

        match &case.version {
            None if !has_gone(case) => return Ok(expected_version.clone()),
            Some(present) if json::plain(present) == json::plain(expected_version) => {
                return Ok(present.clone());
            }
            Some(present) if present.is_number() && !expected_version.is_number() => {
                return Err(Error::usage(
                    "--expected-version must be a number, as this agent's versions are",
                ));
            }
            _ => {}
        }

        // The operator's own earlier write may be what changed the case.
        if let Some(write_id) = open_write {
            let state = case
                .version
                .as_ref()
                .map_or("no longer waiting".to_owned(), |at| {
                    format!("at version {at} now")
                });
            let message = format!(
                "{id} is {state}, perhaps through write {write_id}, whose outcome is unknown"
            );
            let hint =
                format!("Nothing more was sent. `eva-console outbox retry {write_id}` finds out");
            return Err(Error::new(ErrorKind::UnknownOutcome, message).with_hint(hint));
        }

        if has_gone(case) {
            return Err(conflict(
                case,
                format!("version conflict: {id} is no longer waiting"),
            ));
        }
        Err(conflict(
            case,
            format!("version conflict: {id} is not at version {expected_version}"),
        ))
    }
}

impl StepAudit {
    pub async fn write(
        self,
        services: &Services,
        output: &mut Output,
        choose_action: impl FnOnce(&Case) -> Result<ChosenAction>,
    ) -> Result<()> {
        let agent = one_agent(services).await?;
        let connection = &agent.http().connection;
        outbox::writable(connection)?;

        let warn_of_open_writes = async |case_id: &str| {
            outbox_command::warn_of_open_writes(
                services,
                connection,
                &WriteTarget::Case(case_id.to_owned()),
            )
            .await
        };
        let mut case_id = self.audit.id.clone();
        let mut open_write = warn_of_open_writes(&case_id).await;
        let case = agent.case(&case_id).await.map_err(unreadable)?;

        // The id that the agent's events use, such as a thread's, also finds the case.
        if case_id == case.event_case_id && case_id != case.id {
            case_id = case.id.clone();
            open_write = warn_of_open_writes(&case_id).await;
        }

        let version = self.audit.version_for(&case, open_write)?;
        let action = choose_action(&case)?;
        self.print_warnings(&case, &action);

        let done = format!("Done: {} of {case_id} on {}", action.name(), agent.name());
        let write = CaseWrite {
            instance_id: case.instance_id,
            case_id,
            version,
            action,
            actor: services.config.actor.clone(),
            reason: self.audit.reason,
            draft: None,
            overruled_claim: self.overrule_claim,
        };
        let sending = triage::apply(&services.outbox, agent, write, &output::note);
        let report = outbox_command::unless_stopped(sending).await?;

        let present = report.target_state.and_then(Result::ok);
        let reply = report
            .outcome
            .result()
            .map_err(|error| explained(error, present.as_ref()))?;

        // A closed pipe must not hide a run that fails.
        let printed = print_done(&done, reply, present.as_ref(), output);
        self.following.follow(agent, reply).await.and(printed)
    }

    fn print_warnings(&self, case: &Case, action: &ChosenAction) {
        print_warning(case);

        if let Some(caution) = caution(case, action) {
            output::note(format!("note: {caution}."));
        }
        if self.overrule_claim.is_some() {
            output::note(
                "warning: overruling a claim is only for a console that has died. If that console is still \
                 sending, the thread may move two steps.",
            );
        }
    }
}

fn caution(case: &Case, action: &ChosenAction) -> Option<&'static str> {
    let offered = case.action(action.kind())?;

    // JSON given to an approval spells out its decisions. It is not the response in words that the caution is about.
    let is_json_answer = matches!(action, ChosenAction::Answer(value) if !value.is_string());
    if is_json_answer && offered.input == (ActionInput::Text { takes_json: false }) {
        return None;
    }
    offered.caution
}

/// Whether the agent has forgotten the case. A case whose version merely cannot be read has an obstacle that says so.
pub fn has_gone(case: &Case) -> bool {
    case.version.is_none() && case.obstacle.is_none()
}

fn unreadable(error: Error) -> Error {
    if error.is_conflict() {
        error.context("version conflict").with_hint(GONE_HINT)
    } else {
        error.context("not sent")
    }
}

fn print_done(
    done: &str,
    reply: &Value,
    present: Option<&TargetState>,
    output: &mut Output,
) -> Result<()> {
    match present {
        Some(TargetState::Case(case)) if output.json => output.record(&case.raw)?,
        _ if output.json => output.record(&reply.to_string())?,
        Some(TargetState::Case(case)) if has_gone(case) => output.line(&format!("{done}."))?,
        Some(present) => output.line(&format!("{done}. It is now at {}.", present.summary()))?,
        None => output.line(&format!("{done}."))?,
    }

    output.flush()
}

/// Adds what the operator can do about a write that was not done, or says where the case stands now.
fn explained(error: Error, present: Option<&TargetState>) -> Error {
    match (&error.kind, present) {
        (ErrorKind::Claimed(key), _) => {
            let flag = format!("--overrule-claim {}", text::shell_word(key));
            let hint = format!(
                "Nothing was written. Only if that console has died, repeat the command with {flag}"
            );
            return error.with_hint(hint);
        }
        (ErrorKind::Conflict, Some(TargetState::Case(case))) => {
            return conflict(case, error.message);
        }
        (_, Some(TargetState::Case(case))) if has_gone(case) => {
            output::note("The case is no longer waiting.")
        }
        (_, Some(present)) => output::note(format!("The case is now at {}.", present.summary())),
        (_, None) => {}
    }
    error
}

fn conflict(case: &Case, message: String) -> Error {
    let error = Error::new(ErrorKind::Conflict, message);
    if has_gone(case) {
        return error.with_hint(GONE_HINT);
    }

    let version = case.version_text();
    let status = case.status.as_deref().unwrap_or("of no status");
    let show = format!("eva-console cases show {}", text::shell_word(&case.id));
    error.with_hint(format!(
        "Nothing was written. It is {status}, at version {version}: read it again with `{show}`"
    ))
}
