//! The command line. Each command parses its arguments, calls a workflow and prints the result.

mod actions;
mod agents;
mod arguments;
mod ask;
mod binding;
mod cases;
mod chat;
mod console;
mod counts;
mod definition;
mod doctor;
mod download;
mod events;
mod fleet;
mod hall;
mod log;
mod login;
mod manual;
mod module;
mod outbox;
mod output;
mod records;
mod report;
mod run_follower;
mod settings;
mod status;
mod views;
mod watch;
mod work;

use std::process::ExitCode;

use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};

use self::{
    agents::{all_agents, one_agent},
    definition::{Cli, Command},
    output::Output,
};
use crate::{
    config::{Config, Overrides},
    error::{Error, ErrorContext, ErrorKind, Result},
    panics,
    workflows::Services,
};

const WORKER_THREADS: usize = 2;

/// Runs `eva-console` with this process's arguments.
pub fn main() -> ExitCode {
    panics::exit_on_panic();

    let Err(error) = run_blocking(Cli::parse()) else {
        return ExitCode::SUCCESS;
    };

    // A reader such as `head` may close the pipe early, which is not worth a message.
    if error.kind != ErrorKind::ClosedPipe {
        output::print_error(&error);
    }
    ExitCode::from(error.exit_code())
}

fn run_blocking(cli: Cli) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .enable_all()
        .build()
        .context("cannot start")?;

    let result = runtime.block_on(run(cli));

    // A DNS look-up that hangs must not keep the process alive.
    runtime.shutdown_background();
    result
}

async fn run(cli: Cli) -> Result<()> {
    if let Some(path) = &cli.options.log_file {
        log::start(path)?;
    }

    let mut output = Output::new(cli.options.json);
    let overrides = cli.options.into_overrides()?;

    let result = match cli.command {
        Some(command) => run_command(command, &overrides, &mut output).await,
        None => console::open(&overrides, None).await,
    };

    // A command that failed may still have printed something.
    let flushed = output.flush();
    result.and(flushed)
}

async fn run_command(command: Command, overrides: &Overrides, output: &mut Output) -> Result<()> {
    // Some commands must work without a valid config, so the config is loaded only on demand.
    let services = || Config::load(overrides).map(Services::new);

    match command {
        Command::Design { file } => {
            let file = std::path::absolute(&file).context(file.display())?;
            console::open(overrides, Some(file)).await
        }
        Command::Demo(demo) => demo.run(overrides, output).await,
        Command::Login(login) => login.run(overrides, output).await,
        Command::Logout { name } => login::log_out(name, overrides, output).await,
        Command::Completions { shell } => manual::print_completions(shell, output),
        Command::Man => manual::print_man_page(output),

        Command::Module(serve) => serve.run(&services()?).await,
        Command::Status => status::run(&services()?, output).await,
        Command::Fleet(command) => command.run(&services()?, output).await,
        Command::Doctor { apply: false } => doctor::examine(&services()?, output).await,
        Command::Doctor { apply: true } => doctor::apply(&services()?, output).await,
        Command::Watch => watch::run(&services()?, output).await,
        Command::Cases(command) => command.run(&services()?, output).await,
        Command::Events(command) => command.run(&services()?, output).await,
        Command::Settings(command) => command.run(&services()?, output).await,
        Command::Jobs(command) => command.run(&services()?, output).await,
        Command::Ledger(command) => command.run(&services()?, output).await,
        Command::Send(command) => command.run(&services()?, output).await,
        Command::Operation(command) => command.run(&services()?, output).await,
        Command::Views(command) => command.run(&services()?, output).await,
        Command::LlmBinding(command) => command.run(&services()?, output).await,
        Command::Hall(command) => command.run(&services()?, output).await,
        Command::Chat(command) => command.run(&services()?, output).await,
        Command::Report(command) => command.run(&services()?, output).await,
        Command::Outbox(command) => command.run(&services()?, output).await,
    }
}

/// Returns the failure with the highest exit code, for `main` to print. Prints the others now.
fn report_failures(mut failures: Vec<Error>) -> Result<()> {
    failures.sort_by_key(Error::exit_code);
    let Some(worst) = failures.pop() else {
        return Ok(());
    };

    for failure in &failures {
        output::print_error(failure);
    }
    Err(worst)
}

/// Starts to watch for the signals that ask the program to stop. The returned future completes at
/// the first of them, even if that arrived before the future was awaited.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    let watch = |kind| signal(kind).context("cannot watch signals");
    let mut interrupt = watch(SignalKind::interrupt())?;
    let mut terminate = watch(SignalKind::terminate())?;
    let mut hang_up = watch(SignalKind::hangup())?;

    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}
