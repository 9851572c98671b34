//! The `settings` command: its arguments, and the steps of each subcommand.

mod assign;
mod diff;
mod file;
mod mismatch;
mod print;
mod revert;
mod save;
mod set_many;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use self::{
    assign::GivenSecrets, file::SettingsFile, revert::RevertArgs, save::SaveOptions,
    set_many::SetOnMany,
};
use super::{
    agents::has_chosen_several,
    arguments::{self, Assignment},
    one_agent,
    output::Output,
};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::settings::LoadedSettings,
    workflows::Services,
};

/// The arguments of `settings`.
#[derive(Args)]
pub struct SettingsArgs {
    /// On LangGraph, the name or id of the assistant [default: assistant in the config]
    #[arg(long, global = true, value_name = "NAME", value_parser = arguments::non_empty)]
    assistant: Option<String>,
    #[command(subcommand)]
    command: SettingsCommand,
}

/// The subcommands of `settings`.
#[derive(Subcommand)]
enum SettingsCommand {
    /// Print the settings, with secrets masked
    Get,
    /// Print the settings' JSON Schema
    Schema,
    /// Print who changed what, when and why
    History,
    /// Print the fields in which the agents differ. Secrets are not compared
    Diff,
    /// Undo one change in the history, and keep the later ones
    Revert(RevertArgs),
    /// Check a JSON file of complete settings against the schema
    Check {
        /// The values alone, or the output of `settings get --json`; - is standard input
        file: PathBuf,
    },
    /// Change fields. The schema decides each value's type, unless you write PATH:=JSON
    Set {
        /// PATH is dotted or a JSON Pointer. PATH:=null removes a key. For a secret, write PATH=-
        /// and give the secret on standard input or at the prompt
        #[arg(required = true, value_name = "PATH=VALUE")]
        fields: Vec<Assignment>,
        /// Send the change, when --agent names several agents. Without this it is only listed
        #[arg(long)]
        yes: bool,
        #[command(flatten)]
        options: SaveOptions,
    },
    /// Make the settings match a JSON file. Only the differences are sent
    Apply {
        /// The values alone, or the output of `settings get --json`; - is standard input
        file: PathBuf,
        #[command(flatten)]
        options: SaveOptions,
    },
}

impl SettingsCommand {
    /// Whether the subcommand may send a write.
    fn writes(&self) -> bool {
        match self {
            Self::Set { options, .. } | Self::Apply { options, .. } => !options.dry_run,
            Self::Revert(revert) => !revert.options.dry_run,
            Self::Get | Self::Schema | Self::History | Self::Diff | Self::Check { .. } => false,
        }
    }
}

impl SettingsArgs {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let assistant = self.assistant.as_deref();

        // A change goes to several agents only if `--agent` has named them.
        let has_named_several = has_chosen_several(services);

        match &self.command {
            SettingsCommand::Diff if services.agents.len() > 1 => {
                diff::run(services, assistant, output).await
            }
            SettingsCommand::Set {
                fields,
                yes,
                options,
            } if has_named_several => {
                let set = SetOnMany {
                    fields,
                    options,
                    assistant,
                    is_confirmed: *yes,
                };
                set.run(services, output).await
            }
            _ => self.run_on_one_agent(services, output).await,
        }
    }

    async fn run_on_one_agent(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?;
        if self.command.writes() {
            crate::outbox::require_writable(&agent.http().connection)?;
        }

        let loaded = load(agent, self.assistant.as_deref()).await?;

        match self.command {
            SettingsCommand::Get => print::values(&loaded, output),
            SettingsCommand::Schema => print::schema(agent, &loaded, output),
            SettingsCommand::History => print::history(agent, &loaded, output).await,
            SettingsCommand::Check { file } => file::check(&file, agent, loaded.schema, output),
            SettingsCommand::Diff => Err(diff::nothing_to_compare()),
            SettingsCommand::Revert(revert) => revert.run(services, agent, loaded, output).await,
            SettingsCommand::Set {
                fields, options, ..
            } => {
                let mut form = loaded.form();
                assign::apply_all(&fields, &mut form, &mut GivenSecrets::new()).await?;

                options.save(services, agent, loaded, form, output).await
            }
            SettingsCommand::Apply { file, mut options } => {
                let mut form = loaded.form();
                let contents = SettingsFile::read(&file, &form)?;
                form.replace_all(contents.values);

                if options.expected_version.is_none() {
                    options.expected_version = contents.version;
                }
                options.save(services, agent, loaded, form, output).await
            }
        }
    }
}

async fn load(agent: &dyn AgentBackend, assistant: Option<&str>) -> Result<LoadedSettings> {
    let loaded = agent.settings(assistant).await?;

    if assistant.is_some() && loaded.profile_name.is_none() {
        let name = agent.name();
        let message = format!("{name} has one set of settings, and no assistants");
        return Err(Error::usage(message).with_hint("Leave out --assistant"));
    }

    Ok(loaded)
}
