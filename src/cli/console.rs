//! Opens the console, either on the operator's connections or on the demo's.

use std::path::PathBuf;

use clap::Args;
use jiff::tz::TimeZone;
use serde_json::json;
use tokio::sync::mpsc;

use super::output::{self, Output};
use crate::{
    app::{keys::keymap::Keymap, message::Exit},
    config::{Config, Overrides},
    demo::Demo,
    error::Result,
    runtime::{Console, terminal::tty},
    text,
    widgets::Theme,
    workflows::Services,
};

const DEMO_GREETING: &str =
    "A demo: six sample agents, a hall, a scripted Eva and a simulated colleague";

/// The arguments of `demo`.
#[derive(Args, Default)]
pub struct DemoArguments {
    /// Only serve the sample agents, and print how to connect
    #[arg(long)]
    serve: bool,
    /// Make nothing happen by itself: no new events or cases, and no colleague
    #[arg(long)]
    still: bool,
    /// Design an API with the scripted Eva, in a file that is deleted when the demo ends
    #[arg(long, conflicts_with = "serve")]
    design: bool,
}

impl DemoArguments {
    pub async fn run(self, overrides: &Overrides, output: &mut Output) -> Result<()> {
        if self.serve {
            serve_until_stopped(&self.start_services().await?, output).await
        } else {
            self.open_console(overrides).await
        }
    }

    async fn start_services(&self) -> Result<Demo> {
        let is_lively = !self.still;
        Demo::start(is_lively).await
    }

    async fn open_console(&self, overrides: &Overrides) -> Result<()> {
        tty::require_terminal()?;
        let demo = self.start_services().await?;

        let mut config = demo.config(overrides)?;
        config.design = self.design.then(|| demo.design_path());
        config.has_tour = !self.design && !config.read_only;

        run_console(config, DEMO_GREETING.to_owned()).await?;
        Ok(())
    }
}

/// Runs the console until the operator quits. Each restart loads the config again.
pub async fn open(overrides: &Overrides, design_file: Option<PathBuf>) -> Result<()> {
    let mut greeting = String::new();

    loop {
        let mut config = Config::load(overrides)?;
        config.design = design_file.clone();
        tty::require_terminal()?;

        match run_console(config, greeting).await? {
            Exit::Quit => return Ok(()),
            Exit::Restart(message) => greeting = message,
            Exit::Demo => return DemoArguments::default().open_console(overrides).await,
        }
    }
}

/// Loads the parts of the config that no command but the console uses.
pub fn load_theme_and_keymap(config: &Config) -> Result<(Theme, Keymap)> {
    let themes_directory = config.path.with_file_name("themes");
    let theme = Theme::load(&config.theme, &themes_directory)
        .map_err(|error| error.context(&config.theme_origin))?;
    let keymap = Keymap::with_remaps(&config.keys)?;

    Ok((theme, keymap))
}

async fn run_console(config: Config, greeting: String) -> Result<Exit> {
    let (theme, keymap) = load_theme_and_keymap(&config)?;
    let services = Services::new(config).with_design_file()?;

    // A token command may prompt, so it runs before the console takes over the terminal. If the
    // command fails, the console shows that on the command's connection.
    for http in services.connections() {
        let _ = http.token.run_command_on_terminal().await;
    }

    let (event_sender, mut terminal_events) = mpsc::unbounded_channel();
    let mut terminal = tty::Tty::open(event_sender, &services.config)?;
    let console = Console::new(&mut terminal, &services, theme, keymap, TimeZone::system());
    let (exit, unsaved_drafts) = console.run(greeting, &mut terminal_events).await?;

    // The terminal is restored first, so that the drafts stay on the operator's screen.
    drop(terminal);
    for ((key, part), draft) in &unsaved_drafts {
        if !draft.is_empty() {
            output::note(format!(
                "This draft could not be stored ({part} of {key}): {draft}"
            ));
        }
    }
    Ok(exit)
}

async fn serve_until_stopped(demo: &Demo, output: &mut Output) -> Result<()> {
    let stop_signal = super::stop_signal()?;

    if output.json {
        print_connections_as_json(demo, output)?;
    } else {
        print_connection_commands(demo, output)?;
    }
    output.flush()?;
    output::note("Serving until Ctrl-C.");

    stop_signal.await;
    Ok(())
}

fn print_connections_as_json(demo: &Demo, output: &mut Output) -> Result<()> {
    let mut print = |name: &str, url: &str, token: &str| {
        let record = json!({"name": name, "url": url, "token": token});
        output.record(&record.to_string())
    };

    for agent in &demo.agents {
        print(agent.name, &agent.url, &agent.token)?;
    }
    print("hall", &demo.hall.url, &demo.hall.token)?;
    print("eva", &demo.eva.url, &demo.eva.token)?;

    // These come last, because scripts read the first four lines by their position.
    for agent in &demo.siblings {
        print(agent.name, &agent.url, &agent.token)?;
    }
    Ok(())
}

/// Prints the shell commands that open the console on the demo's services.
fn print_connection_commands(demo: &Demo, output: &mut Output) -> Result<()> {
    let config_path = demo.config_path();
    let config_path = config_path.to_string_lossy();
    let quoted_path = text::shell_word(&config_path);
    output.line(&format!(
        "eva-console --config {quoted_path}  # all of them"
    ))?;

    for agent in demo.all_agents() {
        output.line(&format!(
            "EVA_CONSOLE_AGENT_TOKEN={} eva-console --agent-url {}  # {}",
            agent.token, agent.url, agent.name
        ))?;
    }

    output.line(&format!(
        "EVA_CONSOLE_HALL_TOKEN={} eva-console --hall-url {}",
        demo.hall.token, demo.hall.url
    ))?;
    output.line(&format!(
        "EVA_CONSOLE_EVA_TOKEN={} eva-console --eva-url {}",
        demo.eva.token, demo.eva.url
    ))
}
