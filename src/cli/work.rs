//! The commands `jobs`, `ledger`, `command` and `operation`.

use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    actions,
    agents::has_chosen_several,
    arguments::{self, Assignment},
    download::Destination,
    one_agent,
    output::{self, Output},
    records::{print_list, print_list_of_each_agent, print_record},
    stop_signal,
};
use crate::{
    clients::eacp::{
        Agent, Manifest, dialect_hint,
        work::{OperationStage, export_call},
    },
    error::{Error, Result},
    json,
    model::{
        agent::Feature,
        list::{Export, ListKind},
        view::OfferedAction,
    },
    outbox,
    store::{Store, operations::TrackedOperation},
    text, time,
    workflows::{
        Services,
        aftermath::Aftermath,
        operations, records,
        work::{self, AgentAction},
    },
};

/// The subcommands of `jobs`.
#[derive(Subcommand)]
pub enum Jobs {
    /// List all of the agent's jobs
    List {
        /// List only the jobs in this state
        #[arg(long)]
        status: Option<String>,
    },
    /// Show one job
    Show {
        /// The job's id
        id: String,
    },
}

impl Jobs {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        if let Self::List { status } = &self
            && has_chosen_several(services)
        {
            let list = ListKind::Jobs {
                status: status.clone(),
            };
            return print_list_of_each_agent(services, Feature::Jobs, list, output).await;
        }

        let agent = one_agent(services).await?;
        agent.info().await?.require(Feature::Jobs)?;

        match self {
            Self::List { status } => {
                print_list(agent, ListKind::Jobs { status }, Vec::new(), output).await
            }
            Self::Show { id } => {
                let job = agent.job(&id).await?;
                print_record(&records::masked(&job), output)
            }
        }
    }
}

/// The subcommands of `ledger`.
#[derive(Subcommand)]
pub enum Ledger {
    /// List all of the ledger's entries
    List,
    /// Download the ledger as a file
    Export(Destination),
}

impl Ledger {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        if matches!(self, Self::List) && has_chosen_several(services) {
            return print_list_of_each_agent(services, Feature::Ledger, ListKind::Ledger, output)
                .await;
        }

        let agent = one_agent(services).await?;
        agent.info().await?.require(Feature::Ledger)?;

        let result = match self {
            Self::List => print_list(agent, ListKind::Ledger, Vec::new(), output).await,
            Self::Export(destination) => {
                let http = &agent.eacp(Feature::Ledger)?.http;
                let call = export_call(&Export::Ledger)?;
                destination.download(http, call, output).await
            }
        };

        result.map_err(records::explain_ledger_error)
    }
}

/// The arguments of `command`.
#[derive(Args)]
pub struct CommandArguments {
    /// The command to send. Leave it out to list the agent's commands
    #[arg(requires = "reason")]
    name: Option<String>,
    /// The command's parameters. Give a secret as - to be asked for it
    #[arg(value_name = "KEY=VALUE")]
    parameters: Vec<Assignment>,
    /// Your reason, for the audit log
    #[arg(long, value_name = "TEXT", value_parser = arguments::non_empty, requires = "name")]
    reason: Option<String>,
    /// Wait until the command's operation ends, and exit 1 unless it succeeds
    #[arg(long, requires = "name")]
    wait: bool,
    #[command(flatten)]
    field_options: arguments::FieldOptions,
}

impl CommandArguments {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::Commands)?;
        let manifest = agent.manifest().await?;
        let commands = manifest.commands(agent.dialect());

        let (Some(name), Some(reason)) = (self.name, self.reason) else {
            return print_commands(&manifest, &commands, output);
        };

        outbox::require_writable(&agent.http.connection)?;
        let command = actions::find(&commands, &name, "command")?;
        let action = AgentAction::Command {
            name: name.clone(),
            input: actions::read_input(command, &self.parameters).await?,
        };
        let result = actions::send(
            services,
            agent,
            manifest.instance_id(),
            action,
            reason,
            self.field_options,
        )
        .await?;

        let reply = result.outcome.result()?.clone();
        let reply = records::masked(&agent.http.without_sent_secrets(reply));
        print_acceptance(agent, &name, &reply, output)?;

        if self.wait {
            wait_for_command(&services.outbox.store, agent, &reply, output).await?;
        }
        Ok(())
    }
}

fn print_commands(
    manifest: &Manifest,
    commands: &[OfferedAction],
    output: &mut Output,
) -> Result<()> {
    if output.json {
        for entry in manifest.command_entries() {
            output.record(&entry.to_string())?;
        }
        return Ok(());
    }

    let mut rows = Vec::new();
    for command in commands {
        let parameters = actions::parameter_names(&work::input_form(command));
        rows.push([
            command.name.clone(),
            command.title.clone(),
            parameters.join(" "),
        ]);
    }

    output.table(["NAME", "TITLE", "PARAMETERS"], &rows)
}

fn print_acceptance(agent: &Agent, name: &str, reply: &Value, output: &mut Output) -> Result<()> {
    if output.json {
        return output.record(&reply.to_string());
    }

    let agent_name = agent.name();
    match agent.operation_id(reply) {
        Some(id) => output.line(&format!("{agent_name} accepted {name} as operation {id}."))?,
        None => output.line(&format!("{agent_name} accepted {name}."))?,
    }

    let mut rest_of_reply = json::envelope::payload(reply, &["operation"]).clone();
    agent
        .dialect()
        .operations
        .id
        .remove_from(&mut rest_of_reply);
    match Aftermath::of_reply(&rest_of_reply).sentences() {
        Some(sentences) => output.line(&sentences),
        None => Ok(()),
    }
}

/// Waits for the operation that the agent names in its reply to a command.
async fn wait_for_command(
    store: &Store,
    agent: &Agent,
    reply: &Value,
    output: &mut Output,
) -> Result<()> {
    let Some(id) = agent.operation_id(reply) else {
        let message = format!(
            "the command was accepted, but cannot be followed: the reply has no operation id; \
             it holds {}",
            json::describe_without_data(reply)
        );
        let hint = dialect_hint(agent.name(), "operation_id");
        return Err(Error::failed(message).with_hint(hint));
    };

    // The operation is waited for even if nothing reads the output any more.
    let flush_result = output.flush();
    let wait_result = wait_for_operation(store, agent, &id, output).await;

    flush_result.and(wait_result)
}

/// Prints the operation once it has ended, and fails unless it succeeded.
async fn wait_for_operation(
    store: &Store,
    agent: &Agent,
    id: &str,
    output: &mut Output,
) -> Result<()> {
    let stopped = stop_signal()?;
    let result = tokio::select! {
        biased;
        result = operations::wait(store, agent, id, &output::note) => result,
        () = stopped => Err(Error::failed("stopped")),
    };
    let operation = result.map_err(|error| explain_interrupted_wait(error, id))?;

    print_record(&records::masked(&operation.json), output)?;
    output.flush()?;

    if operation.stage != OperationStage::Succeeded {
        let status = operation.status;
        return Err(Error::failed(format!("operation {id} ended as {status}")));
    }
    Ok(())
}

/// Adds to the error that the operation may still be running, and how to wait for it again.
fn explain_interrupted_wait(error: Error, id: &str) -> Error {
    let advice = format!(
        "Do not send the command again. To keep waiting, run `eva-console operation {} --wait`",
        text::shell_word(id)
    );
    let hint = match &error.hint {
        Some(first_step) => format!("{first_step}. {advice}"),
        None => advice,
    };

    let error = Error {
        hint: Some(hint),
        ..error
    };
    error.context("the operation may still be running")
}

/// The arguments of `operation`.
#[derive(Args)]
pub struct OperationArguments {
    /// The operation's id. Leave it out to list the operations that were started from here
    id: Option<String>,
    /// Wait until the operation ends, and exit 1 unless it succeeds
    #[arg(long, requires = "id")]
    wait: bool,
}

impl OperationArguments {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::Commands)?;
        let store = &services.outbox.store;

        match self.id {
            Some(id) if self.wait => wait_for_operation(store, agent, &id, output).await,
            Some(id) => show_operation(agent, &id, output).await,
            None => list_operations(store, agent, output).await,
        }
    }
}

async fn show_operation(agent: &Agent, id: &str, output: &mut Output) -> Result<()> {
    // Reading the manifest checks that the agent speaks a supported protocol.
    agent.manifest().await?;

    let operation = agent.operation(id).await?;
    print_record(&records::masked(&operation.json), output)
}

/// If the agent cannot be polled, this prints the stored statuses and then fails.
async fn list_operations(store: &Store, agent: &Agent, output: &mut Output) -> Result<()> {
    let before_poll = operations::list_tracked(store, agent).await?;
    let poll_result = operations::poll_running(store, agent, &before_poll).await;
    let tracked = operations::list_tracked(store, agent).await?;

    if output.json {
        for operation in &tracked {
            output.record(&operation_json(operation).to_string())?;
        }
    } else {
        let rows: Vec<_> = tracked.into_iter().map(operation_row).collect();
        output.table(["ID", "STATE", "AGE", "WHAT", "REASON"], &rows)?;
    }
    output.flush()?;

    poll_result.map_err(|error| error.context("these states may be out of date"))
}

fn operation_json(operation: &TrackedOperation) -> Value {
    json!({
        "id": operation.id,
        "status": operation.status,
        "target": operation.target.to_string(),
        "reason": operation.reason,
        "created_at": operation.started.to_string(),
    })
}

fn operation_row(operation: TrackedOperation) -> [String; 5] {
    [
        operation.id,
        operation.status,
        time::age(operation.started, Timestamp::now()),
        operation.target.to_string(),
        operation.reason,
    ]
}
