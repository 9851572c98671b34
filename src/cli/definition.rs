//! Defines the top-level commands and the global options.
//!
//! The doc comments on the fields and variants here are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::{
    binding, cases, chat, console, events, fleet, hall, login, module, outbox, report, settings,
    views, work,
};
use crate::{
    config::{AgentKind, Overrides},
    error::{Error, Result},
};

const EXIT_CODES: &str = "Exit codes: 0 done; 1 failed or refused; 2 wrong usage or config; \
                          3 version conflict; 4 token refused; \
                          5 a write's outcome is unknown.";

/// A terminal console for people who run AI agents. With no command, it opens the console.
#[derive(Parser)]
#[command(name = "eva-console", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten, next_help_heading = "Global options")]
    pub options: GlobalOptions,
}

/// The options that every command accepts.
#[derive(Args)]
pub struct GlobalOptions {
    /// The config file [default: $XDG_CONFIG_HOME/eva-console/config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use only these agents: a name, a list such as a,b or a glob such as 'mail-*'
    #[arg(long, global = true, value_name = "NAMES")]
    agent: Option<String>,
    /// Use the agent at this address, with the token in $EVA_CONSOLE_AGENT_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    agent_url: Option<String>,
    /// The kind of agent at --agent-url: eacp or langgraph [default: eacp]
    #[arg(long, global = true, value_name = "KIND")]
    agent_kind: Option<AgentKind>,
    /// Use the hall at this address, with the token in $EVA_CONSOLE_HALL_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    hall_url: Option<String>,
    /// Use the Eva kernel at this address, with an optional token in $EVA_CONSOLE_EVA_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    eva_url: Option<String>,
    /// Who you are in the audit log [default: your login name and host]
    #[arg(long, global = true, env = "EVA_CONSOLE_ACTOR")]
    actor: Option<String>,
    /// Only read, and never send a write
    #[arg(long, global = true)]
    read_only: bool,
    /// The theme: terminal, dark, light, high-contrast, mono, or one of your own
    #[arg(long, global = true, value_name = "NAME")]
    theme: Option<String>,
    /// Redraw for events once a second; key presses still show at once
    #[arg(long, global = true)]
    low_bandwidth: bool,
    /// Draw frames and marks in ASCII
    #[arg(long, global = true)]
    ascii: bool,
    /// Scroll and select with the mouse; the terminal then selects text only with Shift
    #[arg(long, global = true)]
    mouse: bool,
    /// Log each request and write to FILE. The log never holds a token or a body
    #[arg(long, global = true, value_name = "FILE", env = "EVA_CONSOLE_LOG")]
    pub log_file: Option<PathBuf>,
    /// Print JSON, with one record on each line
    #[arg(long, global = true)]
    pub json: bool,
}

impl GlobalOptions {
    /// The options that take priority over the config file.
    pub fn into_overrides(self) -> Result<Overrides> {
        // clap cannot check this, because the two flags may be on different sides of the command.
        if self.agent_kind.is_some() && self.agent_url.is_none() {
            let hint = "For an agent in the config, set kind in its table";
            return Err(Error::usage("--agent-kind needs --agent-url").with_hint(hint));
        }

        Ok(Overrides {
            config: self.config,
            agent: self.agent,
            agent_url: self.agent_url,
            agent_kind: self.agent_kind.unwrap_or_default(),
            hall_url: self.hall_url,
            eva_url: self.eva_url,
            actor: self.actor,
            theme: self.theme,
            read_only: self.read_only,
            low_bandwidth: self.low_bandwidth,
            ascii: self.ascii,
            mouse: self.mouse,
        })
    }
}

/// The top-level commands.
#[derive(Subcommand)]
pub enum Command {
    /// Open the console on built-in sample services
    Demo(console::DemoArguments),
    /// Ask for a token, check that it works, and store it
    Login(login::LoginArguments),
    /// Remove a stored token
    Logout {
        /// The connection's name in the config
        name: String,
    },
    /// Check that each connection works and that its replies are understood. Only reads
    Doctor {
        /// Write the dialect entries that the doctor finds to the config file
        #[arg(long)]
        apply: bool,
    },
    /// Show each agent's manifest, readiness and status
    Status,
    /// Say how each agent is doing, worst first. Fails unless all are ready
    Fleet(fleet::FleetCommand),
    /// Print an alert for each new case, agent down or back, hall message and unknown write
    Watch,
    /// List, show and act on attention cases
    #[command(subcommand)]
    Cases(cases::Command),
    /// Print, follow or count events
    Events(events::EventsCommand),
    /// Read, check and change an agent's settings
    Settings(settings::SettingsArgs),
    /// List and show an agent's jobs
    #[command(subcommand)]
    Jobs(work::Jobs),
    /// List and export an agent's ledger
    #[command(subcommand)]
    Ledger(work::Ledger),
    /// Send one of the commands that an agent announces
    #[command(name = "command")]
    Send(work::CommandArguments),
    /// Show or follow the operation that a command started
    Operation(work::OperationArguments),
    /// Read, export and act on the views that an agent declares
    #[command(subcommand)]
    Views(views::Command),
    /// Show, set or delete the model that an agent uses through Eva
    #[command(subcommand)]
    LlmBinding(binding::Command),
    /// Read, answer, deliver and review in the collaboration hall
    #[command(subcommand)]
    Hall(hall::Command),
    /// Send Eva one message, and print the reply as it arrives
    Chat(chat::ChatCommand),
    /// Design an API with Eva, beside a preview of its OpenAPI file
    Design {
        /// The OpenAPI file: JSON if it ends in .json, or else YAML. It need not exist yet
        file: PathBuf,
    },
    /// Offer the read-only tools and the approval gate over MCP, to Eva or to any other client
    Module(module::ModuleCommand),
    /// Print the handover as Markdown: who is in trouble, what is open, and what you did
    Report(report::ReportCommand),
    /// List, retry or discard the writes whose outcome is unknown
    #[command(subcommand)]
    Outbox(outbox::Command),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::Cli;

    #[test]
    fn the_definition_of_every_command_is_consistent() {
        Cli::command().debug_assert();
    }
}
