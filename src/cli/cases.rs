//! `cases …`

use std::path::PathBuf;

use clap::{Args, Subcommand};
use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::{
    all_agents,
    arguments::{self, Assignment},
    download::Destination,
    gravest, one_agent, outbox as outbox_command,
    output::{self, Output},
};
use crate::{
    clients::eacp::{
        Agent,
        cases::{self, Action, Case},
    },
    error::{Error, Kind, Result},
    json, outbox, text, time,
    widgets::document,
    workflows::{
        Present, Services,
        triage::{self, CaseWrite},
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// List the cases of every agent, oldest first
    List {
        /// [default: open]
        #[arg(long)]
        status: Option<String>,
    },
    /// Show one case
    Show { id: String },
    /// Download a case's source file
    Source {
        id: String,
        #[command(flatten)]
        destination: Destination,
    },
    /// Close a case by hand
    Resolve(Audit),
    /// Let the agent go on with a case
    Resume(Audit),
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
        /// The kind of candidate, such as program
        #[arg(long, value_parser = arguments::non_empty)]
        kind: String,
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
}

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

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        if let Self::List { status } = self {
            return list(services, status.as_deref(), output).await;
        }
        let agent = one_agent(services).await?;
        let dialect = agent.dialect();
        match self {
            Self::List { .. } => Ok(()),
            Self::Show { id } => {
                let case = triage::read(agent, &id).await?;
                if output.json { output.record(&case.raw) } else { output.lines(&document::fields(&case.json())) }
            }
            Self::Source { id, destination } => {
                agent.manifest().await?;
                destination.receive(&agent.http, cases::source_file(&id)?, output).await
            }
            Self::Resolve(audit) => audit.write(services, agent, output, |_| Ok(Action::Resolve)).await,
            Self::Resume(audit) => audit.write(services, agent, output, |_| Ok(Action::Resume)).await,
            Self::Replace { audit, file } => audit.write(services, agent, output, |_| triage::replacement(&file)).await,
            Self::Select { audit, kind, candidate } => {
                // The id goes back as the agent gave it, which may be as a number.
                let action = |case: &Case| {
                    let mut ids = case
                        .candidates(dialect)
                        .into_iter()
                        .filter(|c| c.kind.as_ref().is_none_or(|own| *own == kind))
                        .map(|c| c.id);
                    Ok(Action::Select {
                        candidate: ids.find(|id| json::plain(id) == candidate).unwrap_or(candidate.into()),
                        kind,
                    })
                };
                audit.write(services, agent, output, action).await
            }
            Self::Correct { audit, fields } => {
                audit.write(services, agent, output, |case| correction(agent, case, &fields)).await
            }
        }
    }
}

async fn list(services: &Services, status: Option<&str>, output: &mut Output) -> Result<()> {
    let agents = all_agents(services).await?;
    let read = async |agent: &Agent| {
        agent.cases(&agent.manifest().await?, status.unwrap_or(agent.dialect().case_statuses.first())).await
    };
    let (mut rows, mut failures, several) = (Vec::new(), Vec::new(), agents.len() > 1);
    for (agent, listing) in agents.iter().zip(join_all(agents.iter().map(|agent| read(agent))).await) {
        match listing {
            Ok(listing) => {
                failures.extend(listing.incomplete.map(|error| error.about(agent.name())));
                rows.extend(listing.cases.into_iter().map(|case| (agent.name(), case)));
            }
            Err(error) if error.is_not_offered() && several => {}
            Err(error) => failures.push(error.about(agent.name())),
        }
    }
    rows.sort_by_key(|(_, case)| case.created.unwrap_or(Timestamp::MAX));
    if output.json {
        for (agent, case) in &rows {
            // Two agents may use one id, so a record has to say whose it is.
            let labelled = case
                .raw
                .strip_prefix('{')
                .filter(|_| several)
                .map(|rest| format!("{{\"_connection\":{},{rest}", Value::from(*agent)));
            output.record(labelled.as_deref().unwrap_or(&case.raw))?;
        }
    } else if !rows.is_empty() {
        let row = |(agent, case): &(&str, std::sync::Arc<Case>)| {
            let age = case.created.map(|created| time::age(created, Timestamp::now())).unwrap_or_default();
            [
                case.id.clone(),
                (*agent).to_owned(),
                case.version_text(),
                age,
                case.reason_code.clone(),
                case.title.clone(),
            ]
        };
        output.table(
            ["ID", if several { "AGENT" } else { "" }, "VERSION", "AGE", "REASON CODE", "TITLE"],
            &rows.iter().map(row).collect::<Vec<_>>(),
        )?;
    } else if failures.is_empty() {
        output::note("There are no such cases.");
    }
    output.flush()?;
    if !rows.is_empty() && !failures.is_empty() {
        output::note("This list is incomplete.");
    }
    gravest(failures)
}

fn correction(agent: &Agent, case: &Case, assignments: &[Assignment]) -> Result<Action> {
    let mut form = triage::correction_form(case, agent.dialect());
    for assignment in assignments {
        let row = assignment.row(&form);
        if row.path.get(form.current()).is_none() && !assignment.is_json {
            return Err(Error::usage(format!(
                "{} has no field {}; it has {}",
                case.id,
                row.path,
                json::outline(form.current())
            ))
            .next(format!("To add one, give its type too: {}:=JSON", row.path)));
        }
        form.assign(&row, assignment.widget(&row), &assignment.text).map_err(|fault| {
            Error::usage(fault)
                .about(&row.path)
                .next(format!("A field keeps its type. To change that, write {}:=JSON", row.path))
        })?;
    }
    triage::correction(&form)
}

impl Audit {
    async fn write(
        self,
        services: &Services,
        agent: &Agent,
        output: &mut Output,
        action: impl FnOnce(&Case) -> Result<Action>,
    ) -> Result<()> {
        outbox::writable(&agent.http.connection)?;
        let earlier =
            outbox_command::warn_of_open_writes(services, &agent.http.connection, &triage::target(&self.id)).await;
        let case = triage::read(agent, &self.id).await.map_err(|error| error.about("not sent"))?;
        // The case's own version goes back, in its own type. If it has none that we can read, the operator's does.
        let version = match &case.version {
            Some(present) if json::plain(present) == json::plain(&self.expected_version) => present.clone(),
            Some(present) if present.is_number() && !self.expected_version.is_number() => {
                return Err(Error::usage("--expected-version must be a number, as this agent's versions are"));
            }
            // The operator's own earlier write may be what moved the version.
            Some(present) if let Some(id) = earlier => {
                let message = format!(
                    "{} is at version {present} now, perhaps through write {id}, whose outcome is unknown",
                    self.id
                );
                return Err(Error::new(Kind::UnknownOutcome, message)
                    .next(format!("Nothing more was sent. `eva-console outbox retry {id}` finds out")));
            }
            Some(_) => {
                return Err(conflict(
                    &case,
                    format!("version conflict: {} is not at version {}", self.id, self.expected_version),
                ));
            }
            None => self.expected_version,
        };
        let action = action(&case)?;
        let done = format!("Done: {} of {} on {}", action.name(), self.id, agent.name());
        let (actor, reason) = (services.config.actor.clone(), self.reason);
        let order =
            CaseWrite { instance_id: case.instance_id, case_id: self.id, version, action, actor, reason, draft: None };
        let report =
            outbox_command::unless_stopped(triage::apply(&services.outbox, agent, order, &output::note)).await?;
        match (report.outcome.result(), report.present.as_ref().and_then(|present| present.as_ref().ok())) {
            (Ok(_), Some(Present::Case(case))) if output.json => output.record(&case.raw),
            (Ok(reply), _) if output.json => output.record(&reply.to_string()),
            (Ok(_), present) => output.line(
                &present.map_or(format!("{done}."), |present| format!("{done}. It is now at {}.", present.summary())),
            ),
            (Err(error), Some(Present::Case(case))) if error.kind == Kind::Conflict => {
                Err(conflict(case, error.message))
            }
            (Err(error), present) => {
                present.iter().for_each(|present| output::note(format!("The case is now at {}.", present.summary())));
                Err(error)
            }
        }
    }
}

fn conflict(case: &Case, message: String) -> Error {
    let (version, status) = (case.version_text(), case.status.as_deref().unwrap_or("of no status"));
    let show = format!("eva-console cases show {}", text::shell_word(&case.id));
    Error::new(Kind::Conflict, message)
        .next(format!("Nothing was written. It is {status}, at version {version}: read it again with `{show}`"))
}
