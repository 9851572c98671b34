//! `jobs`, `ledger`, `command` and `operation`.

use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde_json::json;

use super::{
    arguments::{self, Assignment},
    download::Destination,
    one_agent,
    output::{self, Output},
    records as shared,
};
use crate::{
    clients::eacp::{
        Agent, set_dialect_entry,
        work::{self, Stage},
    },
    error::{Error, Result},
    json,
    model::{
        agent::Feature,
        list::{Export, ListKind},
    },
    outbox, text, time,
    workflows::{Services, operations, records, work::AgentAction},
};

#[derive(Subcommand)]
pub enum Jobs {
    /// List the jobs, from every page
    List {
        /// Only those in this state
        #[arg(long)]
        status: Option<String>,
    },
    /// Show one job
    Show { id: String },
}

impl Jobs {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?;
        agent.info().await?.require(Feature::Jobs)?;

        match self {
            Self::List { status } => {
                shared::print_all(agent, ListKind::Jobs { status }, Vec::new(), output).await
            }
            Self::Show { id } => {
                shared::print_one(&records::masked(&agent.job(&id).await?), output)
            }
        }
    }
}

#[derive(Subcommand)]
pub enum Ledger {
    /// List the ledger, from every page
    List,
    /// Download the ledger as a file
    Export(Destination),
}

impl Ledger {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?;
        agent.info().await?.require(Feature::Ledger)?;

        let result = match self {
            Self::List => shared::print_all(agent, ListKind::Ledger, Vec::new(), output).await,
            Self::Export(destination) => {
                let agent = agent.eacp(Feature::Ledger)?;
                destination
                    .receive(&agent.http, work::export_call(&Export::Ledger)?, output)
                    .await
            }
        };
        result.map_err(records::ledger_fault)
    }
}

#[derive(Args)]
pub struct Command {
    /// With none, the agent's commands are listed
    #[arg(requires = "reason")]
    name: Option<String>,
    /// Its parameters. The schema decides each type; a secret given as - is asked for
    #[arg(value_name = "KEY=VALUE")]
    parameters: Vec<Assignment>,
    /// Why, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty, requires = "name")]
    reason: Option<String>,
    /// Follow the operation to its end, and exit 1 unless it succeeds
    #[arg(long, requires = "name")]
    wait: bool,
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::Commands)?;
        let manifest = agent.manifest().await?;
        let offers = manifest.commands(agent.dialect());
        let Some((name, reason)) = self.name.zip(self.reason) else {
            if output.json {
                return manifest
                    .command_entries()
                    .iter()
                    .try_for_each(|entry| output.record(&entry.to_string()));
            }
            let parameters = |offer| {
                crate::workflows::work::form(offer)
                    .rows()
                    .iter()
                    .map(|row| row.path.to_string())
                    .collect::<Vec<_>>()
                    .join(" ")
            };
            return output.table(
                ["NAME", "TITLE", "PARAMETERS"],
                &offers
                    .iter()
                    .map(|offer| [offer.name.clone(), offer.title.clone(), parameters(offer)])
                    .collect::<Vec<_>>(),
            );
        };
        outbox::writable(&agent.http.connection)?;
        let input = shared::input(
            shared::find_offer(&offers, &name, "command")?,
            &self.parameters,
        )
        .await?;
        let report = shared::send(
            services,
            agent,
            manifest.instance_id(),
            AgentAction::Command {
                name: name.clone(),
                input,
            },
            reason,
        )
        .await?;
        let reply = records::masked(
            &agent
                .http
                .without_sent_secrets(report.outcome.result()?.clone()),
        );
        let id = agent.dialect().operations.id.text(&reply);
        if output.json {
            output.record(&reply.to_string())?;
        } else {
            output.line(&format!(
                "{} accepted {name}{}.",
                agent.name(),
                id.as_ref()
                    .map(|id| format!(" as operation {id}"))
                    .unwrap_or_default()
            ))?;
        }
        match id {
            _ if !self.wait => Ok(()),
            Some(id) => output.flush().and(wait(services, agent, &id, output).await),
            None => Err(Error::failed(format!(
                "the command was accepted, and cannot be followed: its reply holds {}",
                json::outline(&reply)
            ))
            .with_hint(set_dialect_entry(agent.name(), "operation_id"))),
        }
    }
}

async fn wait(services: &Services, agent: &Agent, id: &str, output: &mut Output) -> Result<()> {
    let stopped = super::stop_signal()?;
    let ended = tokio::select! {
        ended = operations::wait(&services.outbox.store, agent, id, &output::note) => ended,
        () = stopped => Err(Error::failed("stopped")),
    };
    let go_on = format!(
        "The command is not to be sent again: `eva-console operation {} --wait` follows it",
        text::shell_word(id)
    );
    let ended = ended.map_err(|error| {
        Error {
            hint: Some(
                error
                    .hint
                    .clone()
                    .map_or(go_on.clone(), |step| format!("{step}. {go_on}")),
            ),
            ..error
        }
        .context("its end was not seen")
    })?;
    shared::print_one(&records::masked(&ended.json), output)?;
    output.flush()?;
    if ended.stage == Stage::Succeeded {
        Ok(())
    } else {
        Err(Error::failed(format!(
            "operation {id} ended as {}",
            ended.status
        )))
    }
}

#[derive(Args)]
pub struct Operation {
    /// With none, those that were started from here are listed
    id: Option<String>,
    /// Follow it to its end, and exit 1 unless it succeeds
    #[arg(long, requires = "id")]
    wait: bool,
}

impl Operation {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::Commands)?;
        let store = &services.outbox.store;

        match self.id {
            Some(id) if self.wait => return wait(services, agent, &id, output).await,
            Some(id) => {
                agent.manifest().await?;
                return shared::print_one(
                    &records::masked(&agent.operation(&id).await?.json),
                    output,
                );
            }
            None => {}
        }
        let looked = operations::look(store, agent, &operations::stored(store, agent).await?).await;
        let known = operations::stored(store, agent).await?;
        if output.json {
            let record = |one: &crate::store::operations::TrackedOperation| json!({"id": one.id, "status": one.status, "target": one.target.to_string(), "reason": one.reason, "created_at": one.started.to_string()});
            known
                .iter()
                .try_for_each(|one| output.record(&record(one).to_string()))?;
        } else {
            let rows = known.into_iter().map(|one| {
                [
                    one.id,
                    one.status,
                    time::age(one.started, Timestamp::now()),
                    one.target.to_string(),
                    one.reason,
                ]
            });
            output.table(
                ["ID", "STATE", "AGE", "WHAT", "REASON"],
                &rows.collect::<Vec<_>>(),
            )?;
        }
        output
            .flush()
            .and(looked.map_err(|error| error.context("these states may be old")))
    }
}
