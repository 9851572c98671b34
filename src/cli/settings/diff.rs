//! `settings diff`: prints the fields in which the settings of the agents differ.

use std::io::{self, IsTerminal};

use futures_util::future::join_all;
use serde_json::{Map, json};

use super::load;
use crate::{
    cli::{
        all_agents,
        output::{self, Output},
        report_failures,
    },
    error::{Error, Result},
    json, text,
    workflows::{
        Services,
        settings::{Difference, compare},
    },
};

/// On a terminal, a wider table would wrap. The agents are then listed by value instead.
const MAX_TABLE_WIDTH: usize = 80;
const COLUMN_GAP: usize = 2;

/// Compares the agents that can be read, and then fails if any could not be.
pub async fn run(services: &Services, assistant: Option<&str>, output: &mut Output) -> Result<()> {
    let agents = all_agents(services).await?;
    let readings = join_all(agents.iter().map(|agent| load(&**agent, assistant))).await;

    let mut names = Vec::new();
    let mut settings = Vec::new();
    let mut failures = Vec::new();
    for (agent, reading) in agents.iter().zip(&readings) {
        match reading {
            Ok(loaded) => {
                names.push(agent.name());
                settings.push(loaded);
            }
            Err(error) => {
                let error = error
                    .clone()
                    .context(format!("{} was not compared", agent.name()));
                if error.is_not_offered() {
                    output::note(error.message);
                } else {
                    failures.push(error);
                }
            }
        }
    }

    let printed = print(&compare(&settings), &names, output);
    report_failures(failures).and(printed)
}

/// The error for a run that has only one agent.
pub fn nothing_to_compare() -> Error {
    Error::usage("there is only one agent, and so nothing to compare")
        .with_hint("Name several with --agent, as in a,b or 'mail-*'")
}

fn print(differences: &[Difference], names: &[&str], output: &mut Output) -> Result<()> {
    if differences.is_empty() {
        if names.len() > 1 {
            let names = names.join(", ");
            output::note(format!(
                "No field differs on {names}. Secrets are not compared."
            ));
        }
        return Ok(());
    }
    if output.json {
        return print_records(differences, names, output);
    }

    let table = by_agent(differences, names);
    if io::stdout().is_terminal() && width_of(&table) > MAX_TABLE_WIDTH {
        output.table(["FIELD", "VALUE", "AGENTS"], &by_value(differences, names))?;
    } else {
        output.rows(&table, &mut Vec::new())?;
    }

    output.flush()
}

/// An agent on which the field is unset has no key in `values`.
fn print_records(differences: &[Difference], names: &[&str], output: &mut Output) -> Result<()> {
    for difference in differences {
        let mut values = Map::new();
        let mut unset = Vec::new();

        for (name, value) in names.iter().zip(&difference.values) {
            if let Some(value) = value {
                values.insert((*name).to_owned(), value.clone());
            } else {
                unset.push(*name);
            }
        }

        let record = json!({
            "field": difference.path.to_string(),
            "path": difference.path,
            "values": values,
            "unset": unset,
        });
        output.record(&record.to_string())?;
    }

    Ok(())
}

/// A header, and a row for each field with a cell for each agent.
fn by_agent(differences: &[Difference], names: &[&str]) -> Vec<Vec<String>> {
    let header = ["FIELD"].iter().chain(names).map(ToString::to_string);
    let mut rows = vec![header.collect()];

    for difference in differences {
        let mut row = vec![difference.path.to_string()];
        for value in &difference.values {
            row.push(json::exact_text(value.as_ref()));
        }
        rows.push(row);
    }

    rows
}

/// A row for each value of each field, with the agents that have it.
fn by_value(differences: &[Difference], names: &[&str]) -> Vec<[String; 3]> {
    let mut rows = Vec::new();

    for difference in differences {
        let mut field = difference.path.to_string();

        for group in difference.groups() {
            let holders: Vec<&str> = group.positions.iter().map(|at| names[*at]).collect();
            let value = json::exact_text(group.value);

            // Only the field's first row names it.
            rows.push([std::mem::take(&mut field), value, holders.join(", ")]);
        }
    }

    rows
}

fn width_of(table: &[Vec<String>]) -> usize {
    let column_count = table.first().map_or(0, Vec::len);
    let column_width = |column: usize| {
        let widest = table.iter().map(|row| text::width(&row[column])).max();
        widest.unwrap_or(0) + COLUMN_GAP
    };

    (0..column_count).map(column_width).sum()
}
