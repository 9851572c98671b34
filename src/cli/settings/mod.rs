//! The `settings` command: its arguments, and the steps of each subcommand.

mod assign;
mod file;
mod mismatch;
mod print;
mod save;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use self::{file::SettingsFile, save::SaveOptions};
use super::{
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
            Self::Get | Self::Schema | Self::History | Self::Check { .. } => false,
        }
    }
}

impl SettingsArgs {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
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
            SettingsCommand::Set { fields, options } => {
                let mut form = loaded.form();
                assign::apply_all(&fields, &mut form).await?;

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
