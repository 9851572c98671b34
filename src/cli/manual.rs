//! `completions` and `man`, both made from the definition of the command line.

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::{Cli, output::Output};
use crate::error::{Context, Result};

pub fn completions(shell: Shell, output: &mut Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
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
    sections.iter().try_for_each(|render| render(&man, &mut page)).context("cannot make the page")?;
    page.extend(b".SH COMMANDS\n");
    for command in root.get_subcommands() {
        describe(root.get_name(), command, &mut page);
    }
    man.render_extra_section(&mut page)
        .and_then(|()| man.render_version_section(&mut page))
        .context("cannot make the page")?;
    output.bytes(&page)
}

fn describe(parent: &str, command: &clap::Command, page: &mut Vec<u8>) {
    let name = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        return command.get_subcommands().for_each(|child| describe(&name, child, page));
    }
    let mut command = command.clone().bin_name(&name).disable_help_flag(true).term_width(72);
    let mut roff = clap_mangen::roff::Roff::new();
    roff.control("SS", [name.as_str()]).control("nf", []);
    for line in command.render_help().to_string().lines() {
        roff.text([clap_mangen::roff::roman(line)]);
    }
    page.extend(roff.control("fi", []).to_roff().bytes());
}
