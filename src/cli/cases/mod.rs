//! `cases …`: the arguments, and the action that each command stands for.

mod annotating;
mod reading;
mod selection;
mod writing;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::{Args, Subcommand};
use serde_json::Value;

pub use self::writing::has_gone;
use self::writing::{Audit, StepAudit};
use super::{
    arguments::{self, Assignment},
    download::Destination,
    one_agent,
    output::Output,
};
use crate::{
    clients::{AgentBackend, eacp},
    config::AgentKind,
    error::{Error, Result},
    files,
    form::{Form, Schema},
    json,
    model::{
        case::{Case, ChosenAction},
        ids::AgentId,
    },
    text,
    workflows::{
        Services,
        edited_arguments::{self, ArgumentEdit},
        triage,
    },
};

/// The most that an answer on standard input may hold.
const ANSWER_LIMIT: u64 = 1 << 20;

/// The subcommands of `cases`.
#[derive(Subcommand)]
pub enum Command {
    /// List the cases of every agent, oldest first
    List {
        /// [default: open]
        #[arg(long)]
        status: Option<String>,
        #[command(flatten)]
        selection: selection::Selection,
    },
    /// Show one case. On LangGraph, the 8 characters that the console shows are enough
    Show { id: String },
    /// Download a case's source file
    Source {
        id: String,
        #[command(flatten)]
        destination: Destination,
    },
    /// Keep your own note on a case. It is stored on this machine, and sent nowhere
    Note(annotating::NoteArgs),
    /// Hide a case from your console's queue for a time, or until it changes
    Snooze(annotating::SnoozeArgs),
    /// Close a case by hand. On LangGraph, dismiss its thread
    Resolve(StepAudit),
    /// Let the agent go on with a case. On LangGraph, pass a breakpoint or retry a failure
    Resume(StepAudit),
    /// Correct fields. Each keeps its type, unless it is given as KEY:=JSON
    Correct {
        #[command(flatten)]
        audit: Audit,
        #[arg(required = true, value_name = "KEY=VALUE")]
        fields: Vec<Assignment>,
    },
    /// Select a candidate
    Select {
        #[command(flatten)]
        audit: Audit,
        /// The kind of candidate, such as program [default: the candidate's own, or the last one
        /// that this agent accepted]
        #[arg(long, value_parser = arguments::non_empty)]
        kind: Option<String>,
        /// The candidate's id
        #[arg(long, value_parser = arguments::non_empty)]
        candidate: String,
    },
    /// Replace the case's document
    Replace {
        #[command(flatten)]
        audit: Audit,
        /// The new document; - is standard input
        #[arg(long)]
        file: PathBuf,
    },
    /// Answer a LangGraph question
    Answer {
        #[command(flatten)]
        answer: GivenAnswer,
        #[command(flatten)]
        audit: StepAudit,
    },
    /// Approve every tool call of a LangGraph case, with any arguments changed
    Approve {
        #[command(flatten)]
        audit: StepAudit,
        /// KEY is ARGUMENT, TOOL.ARGUMENT or NUMBER.ARGUMENT. Each keeps its type, unless it is
        /// given as KEY:=JSON
        #[arg(value_name = "KEY=VALUE")]
        edits: Vec<Assignment>,
    },
    /// Reject every tool call of a LangGraph case
    Reject {
        #[command(flatten)]
        audit: StepAudit,
        /// What the model is told [default: the reason]
        #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty)]
        message: Option<String>,
    },
}

/// The two ways of giving an answer, of which exactly one is used.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct GivenAnswer {
    /// The answer as text; - is standard input
    #[arg(long)]
    text: Option<String>,
    /// The answer as any JSON value; - is standard input
    #[arg(long, value_name = "JSON", allow_negative_numbers = true)]
    value: Option<String>,
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        match self {
            Self::List { status, selection } => {
                reading::list(services, status.as_deref(), &selection, output).await
            }
            Self::Show { id } => reading::show(one_agent(services).await?, &id, output).await,
            Self::Source { id, destination } => {
                source(one_agent(services).await?, &id, &destination, output).await
            }
            Self::Note(arguments) => arguments.run(services, output).await,
            Self::Snooze(arguments) => arguments.run(services, output).await,
            Self::Resolve(audit) => {
                audit
                    .write(services, output, |_| Ok(ChosenAction::Resolve))
                    .await
            }
            Self::Resume(audit) => {
                audit
                    .write(services, output, |_| Ok(ChosenAction::Resume))
                    .await
            }
            Self::Correct { audit, fields } => {
                audit
                    .write(services, output, |case| {
                        correction(&*services.agents[AgentId::FIRST], case, &fields)
                    })
                    .await
            }
            Self::Select {
                audit,
                kind,
                candidate,
            } => {
                let last_kind = last_selected_kind(services).await?;

                audit
                    .write(services, output, |case| {
                        let kind = match kind {
                            Some(kind) => kind,
                            None => implied_kind(case, &candidate, last_kind)?,
                        };
                        Ok(selection(case, kind, candidate))
                    })
                    .await
            }
            Self::Replace { audit, file } => {
                audit
                    .write(services, output, |_| triage::read_replacement(&file))
                    .await
            }
            Self::Answer { audit, answer } => {
                let value = answer.read()?;
                audit
                    .write(services, output, |_| Ok(ChosenAction::Answer(value)))
                    .await
            }
            Self::Approve { audit, edits } => {
                audit
                    .write(services, output, |case| approval(case, &edits))
                    .await
            }
            Self::Reject { audit, message } => {
                audit
                    .write(services, output, |_| Ok(ChosenAction::Reject { message }))
                    .await
            }
        }
    }
}

impl GivenAnswer {
    fn read(self) -> Result<Value> {
        if let Some(value) = self.value {
            let not_json = |cause| {
                Error::usage(format!("--value is not JSON: {cause}"))
                    .with_hint("For text, use --text")
            };
            return json::parse_strictly(&argument_or_input(value)?).map_err(not_json);
        }

        // An empty text is more often an unset shell variable than an answer, and an answer cannot
        // be taken back.
        let text = argument_or_input(self.text.unwrap_or_default())?;
        if text.trim().is_empty() {
            return Err(Error::usage("--text is empty")
                .with_hint("To send an empty answer, write --value '\"\"'"));
        }
        Ok(text.into())
    }
}

/// For `-`, standard input without its final newline.
fn argument_or_input(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }

    let input = text::unix_newlines(&files::read_text(Path::new("-"), ANSWER_LIMIT)?);
    Ok(input.strip_suffix('\n').unwrap_or(&input).to_owned())
}

fn is_eacp(agent: &dyn AgentBackend) -> bool {
    agent.http().connection.kind == AgentKind::Eacp
}

async fn source(
    agent: &dyn AgentBackend,
    id: &str,
    destination: &Destination,
    output: &mut Output,
) -> Result<()> {
    if !is_eacp(agent) {
        return Err(Error::failed(format!(
            "the cases of {} have no source files",
            agent.name()
        )));
    }

    agent.info().await?;
    destination
        .download(agent.http(), eacp::cases::source_file_call(id)?, output)
        .await
}

async fn last_selected_kind(services: &Services) -> Result<Option<String>> {
    let address = &one_agent(services).await?.http().connection.address;

    services.outbox.store.last_selected_kind(address).await
}

/// The kind of a candidate for which the operator has given none.
fn implied_kind(case: &Case, typed_id: &str, last_kind: Option<String>) -> Result<String> {
    let mut stated_kinds: Vec<String> = case
        .candidates()
        .iter()
        .filter(|listed| json::plain_text(&listed.id) == typed_id)
        .filter_map(|listed| listed.kind.clone())
        .collect();
    if stated_kinds.is_empty() {
        stated_kinds = case.selectable_kinds().unwrap_or_default().to_vec();
    }

    match (stated_kinds.as_slice(), last_kind) {
        ([only_kind], _) => Ok(only_kind.clone()),
        ([], Some(last_kind)) => Ok(last_kind),
        ([], None) => {
            let error = Error::usage("the agent does not say what kind of candidate this is");
            Err(error.with_hint(
                "Pass its word for it, such as --kind program. A word that works is remembered",
            ))
        }
        (kinds, _) => {
            let error = Error::usage(format!("{typed_id} may be of several kinds"));
            Err(error.with_hint(format!("Pass --kind with one of: {}", kinds.join(", "))))
        }
    }
}

/// The candidate's id goes back as the agent gave it, which may be as a number.
fn selection(case: &Case, kind: String, typed_id: String) -> ChosenAction {
    let mut of_kind = case.candidates().iter().filter(|listed| {
        listed
            .kind
            .as_ref()
            .is_none_or(|listed_kind| *listed_kind == kind)
    });
    let listed = of_kind.find(|listed| json::plain_text(&listed.id) == typed_id);

    let candidate = listed.map_or(typed_id.into(), |listed| listed.id.clone());
    ChosenAction::Select { kind, candidate }
}

fn correction(
    agent: &dyn AgentBackend,
    case: &Case,
    assignments: &[Assignment],
) -> Result<ChosenAction> {
    if !is_eacp(agent) {
        let error = Error::failed(format!(
            "the cases of {} have no fields to correct",
            agent.name()
        ));
        return Err(error
            .with_hint("To edit the arguments of a tool call, use `cases approve ID KEY=VALUE`"));
    }

    // A command is sent even if the case does not list it as allowed, so the fields are not taken
    // from its actions.
    let record = case.json();
    let fields = agent
        .dialect()
        .cases
        .fields
        .find(&record)
        .and_then(json::as_fields)
        .unwrap_or_default();
    let mut form = Form::new(
        Arc::new(Schema::inferred().without_secrets()),
        fields.into(),
    );

    for assignment in assignments {
        let row = assignment.row(&form);
        let path = &row.path;
        if path.get(form.current()).is_none() && !assignment.is_json {
            let message = format!(
                "{} has no field {path}; it has {}",
                case.id,
                json::describe_without_data(form.current())
            );
            return Err(Error::usage(message)
                .with_hint(format!("To add one, give its type too: {path}:=JSON")));
        }

        let hint = format!("A field keeps its type. To change that, write {path}:=JSON");
        form.assign(&row, assignment.widget(&row), &assignment.text)
            .map_err(|problem| Error::usage(problem).context(path).with_hint(hint))?;
    }
    triage::correction_in(&form)
}

fn approval(case: &Case, assignments: &[Assignment]) -> Result<ChosenAction> {
    if assignments.is_empty() {
        return Ok(ChosenAction::Approve);
    }

    let edits: Vec<ArgumentEdit> = assignments
        .iter()
        .map(|assignment| ArgumentEdit {
            key: &assignment.name,
            text: &assignment.text,
            is_json: assignment.is_json,
        })
        .collect();
    edited_arguments::approval(&case.tool_requests, &edits)
        .map_err(|error| error.context("not sent"))
}
