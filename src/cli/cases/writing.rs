//! One write to a case: check the version, send, print the result, and follow the run that the
//! write starts.

use clap::Args;
use serde_json::Value;

use super::reading::print_warning;
use crate::{
    app::write_description::WriteDescription,
    cli::{
        arguments, one_agent, outbox as outbox_command,
        output::{self, Output},
        run_follower::RunFollower,
    },
    error::{Error, ErrorKind, Result},
    json,
    model::{
        approval::ToolDecision,
        case::{Case, CaseWrite, ChosenAction},
        write::WriteTarget,
    },
    outbox, text,
    workflows::{Services, TargetState, aftermath::Aftermath, triage},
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
    #[command(flatten)]
    field_options: arguments::FieldOptions,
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
    following: RunFollower,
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
            following: RunFollower::default(),
        };

        step.write(services, output, choose_action).await
    }

    /// The version to write against: the case's own, in its own type. If it has none that we can
    /// read, the operator's. `open_write` is an earlier write to the case whose outcome is unknown.
    fn version_for(&self, case: &Case, open_write: Option<i64>) -> Result<Value> {
        let Self {
            id,
            expected_version,
            ..
        } = self;

        match &case.version {
            None if !has_gone(case) => return Ok(expected_version.clone()),
            Some(current) if json::plain_text(current) == json::plain_text(expected_version) => {
                return Ok(current.clone());
            }
            Some(current) if current.is_number() && !expected_version.is_number() => {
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
        outbox::require_writable(connection)?;

        let warn_of_open_writes = async |case_id: &str| {
            outbox_command::warn_of_unsettled_writes(
                services,
                connection,
                &WriteTarget::Case(case_id.to_owned()),
            )
            .await
        };
        let mut case_id = self.audit.id.clone();
        let mut open_write = warn_of_open_writes(&case_id).await;
        let case = agent.case(&case_id).await.map_err(explain_failed_read)?;

        // The id that the agent's events use, such as a thread's, also finds the case.
        if case_id == case.event_case_id && case_id != case.id {
            case_id = case.id.clone();
            open_write = warn_of_open_writes(&case_id).await;
        }

        let version = self.audit.version_for(&case, open_write)?;
        let action = choose_action(&case)?;
        self.print_warnings(&case, &action);

        let done = format!("{} on {}", describe(&case, &action).done(), agent.name());
        let before = case.json();
        let corrections = action.corrections();
        let write = CaseWrite {
            instance_id: case.instance_id,
            case_id,
            version,
            action,
            actor: services.config.actor.clone(),
            reason: self.audit.reason,
            draft: None,
            overruled_claim: self.overrule_claim,
            fields_shape: case.fields_shape,
            extra_fields: self.audit.field_options.into_fields(),
        };
        let sending = triage::send(&services.outbox, agent, write, &output::note);
        let write_result = outbox_command::unless_stopped(sending).await?;

        let aftermath = Aftermath::of(&write_result, Some(&before))
            .with_corrections(corrections.as_ref(), &write_result);
        let target_state = write_result.target_state.and_then(Result::ok);
        let reply = write_result
            .outcome
            .result()
            .map_err(|error| explain_failed_write(error, target_state.as_ref()))?;

        // A closed pipe must not hide a run that fails.
        let printed = print_done(&done, reply, target_state.as_ref(), output);
        if super::is_eacp(agent)
            && let Some(sentences) = aftermath.sentences()
        {
            output::note(sentences);
        }

        self.following.follow(agent, reply).await.and(printed)
    }

    fn print_warnings(&self, case: &Case, action: &ChosenAction) {
        print_warning(case);

        if let Some(caution) = caution(case, action) {
            output::note(format!("note: {caution}."));
        }
        if self.overrule_claim.is_some() {
            output::note(
                "warning: overruling a claim is only for a console that has died. If that \
                 console is still sending, the thread may move two steps.",
            );
        }
    }
}

/// The write in the words that the console uses for it.
fn describe(case: &Case, action: &ChosenAction) -> WriteDescription {
    if is_json_decisions(case, action) {
        // The case calls an answer a response, which these decisions may not be. A case with no
        // actions has the usual verbs.
        let without_actions = Case {
            label: case.label.clone(),
            ..Case::default()
        };
        return WriteDescription::of_case(&without_actions, action);
    }

    let is_approval = |decision: &ToolDecision| *decision == ToolDecision::Approve;
    match action {
        // The edits changed nothing.
        ChosenAction::Decide(decisions) if decisions.iter().all(is_approval) => {
            WriteDescription::of_case(case, &ChosenAction::Approve)
        }
        _ => WriteDescription::of_case(case, action),
    }
}

fn caution(case: &Case, action: &ChosenAction) -> Option<&'static str> {
    // The caution of an approval's answer is about a response in words.
    if is_json_decisions(case, action) {
        return None;
    }

    case.action(action.kind())?.caution
}

/// Whether the action answers an approval with JSON, which spells out a decision for each call.
fn is_json_decisions(case: &Case, action: &ChosenAction) -> bool {
    let is_json_answer = matches!(action, ChosenAction::Answer(value) if !value.is_string());

    is_json_answer && !case.tool_requests.is_empty()
}

/// Whether the agent has forgotten the case. A case whose version merely cannot be read has an
/// obstacle that says so.
pub fn has_gone(case: &Case) -> bool {
    case.version.is_none() && case.obstacle.is_none()
}

fn explain_failed_read(error: Error) -> Error {
    if error.is_conflict() {
        error.context("version conflict").with_hint(GONE_HINT)
    } else {
        error.context("not sent")
    }
}

fn print_done(
    done: &str,
    reply: &Value,
    target_state: Option<&TargetState>,
    output: &mut Output,
) -> Result<()> {
    match target_state {
        Some(TargetState::Case(case)) if output.json => output.record(&case.raw)?,
        _ if output.json => output.record(&reply.to_string())?,
        Some(TargetState::Case(case)) if has_gone(case) => output.line(&format!("{done}."))?,
        Some(target_state) => {
            output.line(&format!("{done}. It is now at {}.", target_state.summary()))?
        }
        None => output.line(&format!("{done}."))?,
    }

    output.flush()
}

/// Adds what the operator can do about a write that was not done, or says where the case stands
/// now.
fn explain_failed_write(error: Error, target_state: Option<&TargetState>) -> Error {
    match (&error.kind, target_state) {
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
        (_, Some(target_state)) => {
            output::note(format!("The case is now at {}.", target_state.summary()))
        }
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
