//! Opening the console, on the operator's connections or on the demo's.

use std::path::PathBuf;

use clap::Args;
use jiff::tz::TimeZone;
use tokio::sync::mpsc;

use super::output::{self, Output};
use crate::{
    app::{keys::keymap::Keymap, message::Exit},
    config::{Config, Overrides},
    demo,
    error::Result,
    runtime::{Console, terminal::tty},
    text,
    widgets::Theme,
    workflows::Services,
};

const DEMO_GREETING: &str =
    "A demo: two sample agents, a hall, a scripted Eva, and a colleague on the same queue";

#[derive(Args)]
pub struct Demo {
    /// Only serve the sample agents, and print how to connect
    #[arg(long)]
    serve: bool,
    /// Make nothing happen by itself: no new events or cases, and no colleague
    #[arg(long)]
    still: bool,
    /// Design an API with the scripted Eva, in a file that goes when the demo ends
    #[arg(long, conflicts_with = "serve")]
    design: bool,
}

impl Demo {
    pub async fn run(self, overrides: &Overrides, output: &mut Output) -> Result<()> {
        if !self.serve {
            tty::require()?;
        }
        let demo = demo::Demo::start(!self.still).await?;
        if self.serve {
            serve(&demo, output).await
        } else {
            show(
                Config {
                    design: self.design.then(|| demo.design_path()),
                    ..demo.config(overrides)?
                },
                DEMO_GREETING.to_owned(),
            )
            .await
            .map(drop)
        }
    }
}

pub async fn open(overrides: &Overrides, design: Option<PathBuf>) -> Result<()> {
    let mut greeting = String::new();
    loop {
        let config = Config {
            design: design.clone(),
            ..Config::load(overrides)?
        };
        tty::require()?;
        match show(config, greeting).await? {
            Exit::Quit => return Ok(()),
            Exit::Restart(said) => greeting = said,
            Exit::Demo => {
                return Demo {
                    serve: false,
                    still: false,
                    design: false,
                }
                .run(overrides, &mut Output::new(false))
                .await;
            }
        }
    }
}

/// The parts of the config that only the screen reads.
pub fn looks(config: &Config) -> Result<(Theme, Keymap)> {
    let theme = Theme::load(&config.theme, &config.path.with_file_name("themes"));
    Ok((
        theme.map_err(|error| error.context(&config.theme_origin))?,
        Keymap::with(&config.keys)?,
    ))
}

async fn show(config: Config, greeting: String) -> Result<Exit> {
    let ((theme, keymap), services) = (looks(&config)?, Services::new(config).designing()?);
    for http in services.connections() {
        // A failure is shown where its connection is.
        let _ = http.token.run_command_on_terminal().await;
    }
    let (sender, mut signals) = mpsc::unbounded_channel();
    let mut terminal = tty::Tty::open(sender, services.config.mouse)?;
    let (exit, unsaved) = Console::new(&mut terminal, &services, theme, keymap, TimeZone::system())
        .run(greeting, &mut signals)
        .await?;
    drop(terminal);
    for ((key, part), typed) in unsaved.iter().filter(|(_, typed)| !typed.is_empty()) {
        output::note(format!(
            "This draft could not be stored ({part} of {key}): {typed}"
        ));
    }
    Ok(exit)
}

async fn serve(demo: &demo::Demo, output: &mut Output) -> Result<()> {
    let stopped = super::stop_signal()?;
    if output.json {
        for agent in &demo.agents {
            output.record(
                &serde_json::json!({"name": agent.name, "url": agent.url, "token": agent.token})
                    .to_string(),
            )?;
        }
        output.record(
            &serde_json::json!({"name": "hall", "url": demo.hall.url, "token": demo.hall.token})
                .to_string(),
        )?;
        output.record(
            &serde_json::json!({"name": "eva", "url": demo.eva.url, "token": demo.eva.token})
                .to_string(),
        )?;
    } else {
        output.line(&format!(
            "eva-console --config {}  # all of them",
            text::shell_word(&demo.config_path().to_string_lossy())
        ))?;
        for agent in &demo.agents {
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
        ))?;
    }
    output.flush()?;
    output::note("Serving until Ctrl-C.");
    stopped.await;
    Ok(())
}
