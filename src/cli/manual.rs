//! The `completions` and `man` commands. Both work from the definition of the command line.

use std::io;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::{
    Man,
    roff::{Roff, bold, roman},
};

use super::{definition::Cli, output::Output};
use crate::error::{ErrorContext, Result};

/// The width at which a command's help is wrapped, so that it fits when `man` indents it.
const HELP_WIDTH: usize = 72;

/// The man page's FILES section: each path with its description.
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

/// The man page's ENVIRONMENT section: each group of variables with its description.
const ENVIRONMENT: &[(&str, &str)] = &[
    (
        "EVA_CONSOLE_AGENT_TOKEN, EVA_CONSOLE_HALL_TOKEN, EVA_CONSOLE_EVA_TOKEN",
        "The tokens for --agent-url, --hall-url and --eva-url.",
    ),
    (
        "EACP_TIMEOUT_MS, EACP_EXPORT_TIMEOUT_MS, MANAGED_AGENT_UI_EXPORT_MAX_BYTES",
        "The timeout of a request, the timeout of a file transfer, and the largest download.",
    ),
    ("NO_COLOR", "Selects the mono theme."),
    ("VISUAL, EDITOR", "The editor that Ctrl-G opens."),
];

pub fn print_completions(shell: Shell, output: &mut Output) -> Result<()> {
    let program = env!("CARGO_PKG_NAME");
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), program, &mut script);

    output.bytes(&script)
}

/// Prints one page for all the commands, so that there is only one file to install.
pub fn print_man_page(output: &mut Output) -> Result<()> {
    let page = render_man_page().context("cannot make the man page")?;
    output.bytes(&page)
}

fn render_man_page() -> io::Result<Vec<u8>> {
    let root = Cli::command().disable_help_subcommand(true);
    let man = Man::new(root.clone());
    let mut page = Vec::new();

    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_description_section(&mut page)?;
    man.render_options_section(&mut page)?;

    page.extend(b".SH COMMANDS\n");
    for command in root.get_subcommands() {
        render_command(root.get_name(), command, &mut page);
    }

    render_list_section("FILES", FILES, &mut page);
    render_list_section("ENVIRONMENT", ENVIRONMENT, &mut page);
    man.render_extra_section(&mut page)?;
    man.render_version_section(&mut page)?;

    Ok(page)
}

fn render_list_section(title: &str, entries: &[(&str, &str)], page: &mut Vec<u8>) {
    // In roff, SH starts a section, and TP starts a paragraph that has a label.
    let mut roff = Roff::new();
    roff.control("SH", [title]);

    for &(name, description) in entries {
        roff.control("TP", []);
        roff.text([bold(name)]);
        roff.text([roman(description)]);
    }
    page.extend(roff.to_roff().bytes());
}

/// Adds a command's help as a subsection. For a group of commands, adds the help of each one.
fn render_command(parent_name: &str, command: &Command, page: &mut Vec<u8>) {
    let name = format!("{parent_name} {}", command.get_name());

    if command.has_subcommands() {
        for subcommand in command.get_subcommands() {
            // An option of the group, such as `settings --assistant`, applies to each command.
            let subcommand = subcommand.clone().args(command.get_arguments());
            render_command(&name, &subcommand, page);
        }
        return;
    }

    let help = command
        .clone()
        .bin_name(&name)
        .disable_help_flag(true)
        .term_width(HELP_WIDTH)
        .render_help();

    // In roff, SS starts a subsection. The lines between nf and fi are not wrapped again.
    let mut roff = Roff::new();
    roff.control("SS", [name.as_str()]);
    roff.control("nf", []);
    for line in help.to_string().lines() {
        roff.text([roman(line)]);
    }
    roff.control("fi", []);

    page.extend(roff.to_roff().bytes());
}
