//! `completions` and `man`, both made from the definition of the command line.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

use super::{Cli, output::Output};
use crate::error::{ErrorContext, Result};

const FILES: &[(&str, &str)] = &[
    (
        "$XDG_CONFIG_HOME/eva-console/config.toml",
        "The config, by default under ~/.config. Your own themes go in themes/ beside it.",
    ),
    (
        "$XDG_STATE_HOME/eva-console/",
        "The outbox, drafts, chats and downloads, by default under ~/.local/state.",
    ),
];
const ENVIRONMENT: &[(&str, &str)] = &[
    (
        "EVA_CONSOLE_AGENT_TOKEN, EVA_CONSOLE_HALL_TOKEN, EVA_CONSOLE_EVA_TOKEN",
        "The token for an address that a flag gives.",
    ),
    (
        "EACP_TIMEOUT_MS, EACP_EXPORT_TIMEOUT_MS, MANAGED_AGENT_UI_EXPORT_MAX_BYTES",
        "The limits of a call, of a transfer, and of a download's size.",
    ),
    ("NO_COLOR", "Selects the mono theme."),
    ("VISUAL, EDITOR", "The editor that Ctrl-G opens."),
];

pub fn completions(shell: Shell, output: &mut Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Cli::command(),
        env!("CARGO_PKG_NAME"),
        &mut script,
    );
    output.bytes(&script)
}

/// One page for all the commands, so that there is one file to install.
pub fn man(output: &mut Output) -> Result<()> {
    let (root, mut page) = (Cli::command().disable_help_subcommand(true), Vec::new());
    let man = Man::new(root.clone());
    let sections = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_description_section,
        Man::render_options_section,
    ];
    sections
        .iter()
        .try_for_each(|render| render(&man, &mut page))
        .context("cannot make the page")?;
    page.extend(b".SH COMMANDS\n");
    for command in root.get_subcommands() {
        describe(root.get_name(), command, &mut page);
    }
    let mut roff = Roff::new();
    for (section, entries) in [("FILES", FILES), ("ENVIRONMENT", ENVIRONMENT)] {
        roff.control("SH", [section]);
        entries.iter().for_each(|(name, about)| {
            _ = roff
                .control("TP", [])
                .text([bold(*name)])
                .text([roman(*about)])
        });
    }
    page.extend(roff.to_roff().bytes());
    man.render_extra_section(&mut page)
        .and_then(|()| man.render_version_section(&mut page))
        .context("cannot make the page")?;
    output.bytes(&page)
}

fn describe(parent: &str, command: &clap::Command, page: &mut Vec<u8>) {
    let name = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        // An option of the group, such as `settings --assistant`, belongs to each of its commands.
        for child in command.get_subcommands() {
            describe(&name, &child.clone().args(command.get_arguments()), page);
        }
        return;
    }
    let mut command = command
        .clone()
        .bin_name(&name)
        .disable_help_flag(true)
        .term_width(72);
    let mut roff = Roff::new();
    roff.control("SS", [name.as_str()]).control("nf", []);
    for line in command.render_help().to_string().lines() {
        roff.text([roman(line)]);
    }
    page.extend(roff.control("fi", []).to_roff().bytes());
}
