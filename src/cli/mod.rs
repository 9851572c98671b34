//! The command line: parse, call a workflow, print.

mod actions;
mod aftermath;
mod arguments;
mod binding;
mod cases;
mod chat;
mod console;
mod doctor;
mod download;
mod events;
mod hall;
mod log;
mod login;
mod manual;
mod module;
mod outbox;
mod output;
mod records;
mod settings;
mod status;
mod views;
mod work;

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use clap::{Args, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use self::output::Output;
use crate::{
    clients::AgentBackend,
    config::{self, AgentKind, Config, Overrides},
    error::{Error, ErrorContext, ErrorKind, Result},
    workflows::Services,
};

const EXIT_CODES: &str = "Exit codes: 0 done; 1 failed or refused; 2 wrong usage or config; 3 version conflict; \
                          4 token refused; 5 a write's outcome is unknown.";

/// A terminal console for people who run AI agents. With no command, it opens the console.
#[derive(Parser)]
#[command(name = "eva-console", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Global options")]
    flags: Flags,
}

#[derive(Args)]
struct Flags {
    /// The config file [default: $XDG_CONFIG_HOME/eva-console/config.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this agent alone
    #[arg(long, global = true, value_name = "NAME")]
    agent: Option<String>,
    /// Use the agent at this address, with the token in $EVA_CONSOLE_AGENT_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    agent_url: Option<String>,
    /// What is at --agent-url: eacp or langgraph [default: eacp]
    #[arg(long, global = true, value_name = "KIND")]
    agent_kind: Option<AgentKind>,
    /// Use the hall at this address, with the token in $EVA_CONSOLE_HALL_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    hall_url: Option<String>,
    /// Use the Eva kernel at this address, with any token in $EVA_CONSOLE_EVA_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    eva_url: Option<String>,
    /// Who you are in the audit log [default: your login name and host]
    #[arg(long, global = true, env = "EVA_CONSOLE_ACTOR")]
    actor: Option<String>,
    /// Send no write
    #[arg(long, global = true)]
    read_only: bool,
    /// terminal, dark, light, high-contrast, mono, or one of your own
    #[arg(long, global = true, value_name = "NAME")]
    theme: Option<String>,
    /// Redraw for events once a second; keys still answer at once
    #[arg(long, global = true)]
    low_bandwidth: bool,
    /// Draw frames and marks in ASCII
    #[arg(long, global = true)]
    ascii: bool,
    /// Scroll and select with the mouse; the terminal then selects text only with Shift
    #[arg(long, global = true)]
    mouse: bool,
    /// Add a line to FILE for each request and write. It never holds a token or a body
    #[arg(long, global = true, value_name = "FILE", env = "EVA_CONSOLE_LOG")]
    log_file: Option<PathBuf>,
    /// Print one JSON record a line
    #[arg(long, global = true)]
    json: bool,
}

impl Flags {
    fn into_overrides(self) -> Result<Overrides> {
        // clap cannot check this, because the two flags may stand on either side of the command.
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

#[derive(Subcommand)]
enum Command {
    /// Open the console on built-in sample services
    Demo(console::Demo),
    /// Read a token, try it and store it
    Login(login::Login),
    /// Remove a stored token
    Logout {
        /// The connection's name in the config
        name: String,
    },
    /// Check every connection and every assumption about it, with reads only
    Doctor,
    /// Show the manifest, readiness and status
    Status,
    /// List, show and act on attention cases
    #[command(subcommand)]
    Cases(cases::Command),
    /// Print recent events, or follow the live stream
    Events(events::Events),
    /// Read, check and change an agent's settings
    Settings(settings::Settings),
    /// List and show an agent's jobs
    #[command(subcommand)]
    Jobs(work::Jobs),
    /// List and export an agent's ledger
    #[command(subcommand)]
    Ledger(work::Ledger),
    /// Send one of the commands that an agent announces
    #[command(name = "command")]
    Send(work::Command),
    /// Show or follow the operation that a command started
    Operation(work::Operation),
    /// Read, export and act on the views that an agent declares
    #[command(subcommand)]
    Views(views::Command),
    /// Show, set or delete the model that an agent uses through Eva
    #[command(subcommand)]
    LlmBinding(binding::Command),
    /// Read, answer, deliver and review in the collaboration hall
    #[command(subcommand)]
    Hall(hall::Command),
    /// Stream one turn with Eva to standard output
    Chat(chat::Chat),
    /// Design an API with Eva, beside a preview of its OpenAPI file
    Design {
        /// YAML, or JSON if it ends in .json; one that is missing starts a new document
        file: PathBuf,
    },
    /// Serve Eva the read tools and the gate, as MCP on a Unix socket
    Module(module::Serve),
    /// Look at and settle the writes whose outcome is not known
    #[command(subcommand)]
    Outbox(outbox::Command),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

/// Runs `eva-console` with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .context("cannot start");
    let result = runtime.and_then(|runtime| {
        let result = runtime.block_on(run(cli));
        // A name look-up that hangs must not keep the process alive.
        runtime.shutdown_background();
        result
    });
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    if error.kind != ErrorKind::ClosedPipe {
        output::complain(&error);
    }
    ExitCode::from(error.exit_code())
}

async fn run(Cli { command, flags }: Cli) -> Result<()> {
    if let Some(path) = &flags.log_file {
        log::start(path)?;
    }

    let mut output = Output::new(flags.json);
    let overrides = flags.into_overrides()?;
    let services = || Config::load(&overrides).map(Services::new);

    let result = match command {
        None => console::open(&overrides, None).await,
        Some(Command::Design { file }) => {
            console::open(
                &overrides,
                Some(std::path::absolute(&file).context(file.display())?),
            )
            .await
        }
        Some(Command::Module(serve)) => serve.run(&services()?).await,
        Some(Command::Demo(demo)) => demo.run(&overrides, &mut output).await,
        Some(Command::Login(login)) => login.run(&overrides, &mut output).await,
        Some(Command::Logout { name }) => login::log_out(name, &overrides, &mut output).await,
        Some(Command::Completions { shell }) => manual::completions(shell, &mut output),
        Some(Command::Man) => manual::man(&mut output),
        Some(Command::Status) => status::run(&services()?, &mut output).await,
        Some(Command::Cases(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Events(events)) => events.run(&services()?, &mut output).await,
        Some(Command::Settings(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Doctor) => doctor::run(&services()?, &mut output).await,
        Some(Command::Jobs(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Ledger(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Send(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Operation(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Views(command)) => command.run(&services()?, &mut output).await,
        Some(Command::LlmBinding(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Hall(command)) => command.run(&services()?, &mut output).await,
        Some(Command::Chat(chat)) => chat.run(&services()?, &mut output).await,
        Some(Command::Outbox(command)) => command.run(&services()?, &mut output).await,
    };
    result.and(output.flush())
}

/// Every agent, after any token command has had its chance to prompt. One that fails is reported at its first use.
async fn all_agents(services: &Services) -> Result<&[Arc<dyn AgentBackend>]> {
    if services.agents.is_empty() {
        let next_step = format!(
            "Run `eva-console` to add one, write it in {}, or pass --agent-url",
            services.config.path.display()
        );
        return Err(Error::usage("no agent is configured").with_hint(next_step));
    }
    for agent in services.agents.iter() {
        let _ = agent.http().token.run_command_on_terminal().await;
    }
    Ok(&services.agents)
}

async fn one_agent(services: &Services) -> Result<&dyn AgentBackend> {
    if services.agents.len() > 1 {
        return Err(Error::usage("there are several agents").with_hint(format!(
            "Pass --agent with one of: {}",
            config::names(&services.config.agents)
        )));
    }
    Ok(&*all_agents(services).await?[0])
}

/// Reports all failures but the gravest, which it returns.
fn gravest(mut failures: Vec<Error>) -> Result<()> {
    failures.sort_by_key(Error::exit_code);
    let last = failures.pop();
    failures.iter().for_each(output::complain);
    last.map_or(Ok(()), Err)
}

/// Watches from now on, and ends at the first signal that asks the program to stop.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let watch = |kind| signal(kind).context("cannot watch signals");
    let (mut interrupt, mut terminate, mut hang_up) = (
        watch(SignalKind::interrupt())?,
        watch(SignalKind::terminate())?,
        watch(SignalKind::hangup())?,
    );
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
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
