//! The `doctor` command, which examines every connection and prints the findings.

use futures_util::future::join_all;
use serde_json::json;

use super::{console, output::Output};
use crate::{
    error::{Error, Result},
    text,
    workflows::{
        Services,
        doctor::{self, Grade, Report},
    },
};

pub async fn examine(services: &Services, output: &mut Output) -> Result<()> {
    prepare(services).await?;

    let reports = doctor::examine(services).await?;
    for report in &reports {
        print(report, services, output)?;
    }
    require_no_miss(&reports)
}

/// The reports are printed before any error, so that an error cannot hide a change to the config.
pub async fn apply(services: &Services, output: &mut Output) -> Result<()> {
    prepare(services).await?;

    let ids = doctor::chosen_connections(services);
    let results = join_all(ids.into_iter().map(|id| doctor::apply(services, id))).await;
    for report in results.iter().flatten() {
        print(report, services, output)?;
    }

    let reports: Vec<Report> = results.into_iter().collect::<Result<_>>()?;
    require_no_miss(&reports)
}

async fn prepare(services: &Services) -> Result<()> {
    if services.connections().is_empty() {
        let hint = "Run `eva-console` to add an agent, or pass --agent-url";
        return Err(Error::usage("nothing is configured").with_hint(hint));
    }

    // A mistake in the theme or the keys would stop the console, so the doctor reports it too.
    console::load_theme_and_keymap(&services.config)?;

    for http in services.connections() {
        // A token command that fails becomes a finding when its token is first needed.
        let _ = http.token.run_command_on_terminal().await;
    }
    Ok(())
}

fn print(report: &Report, services: &Services, output: &mut Output) -> Result<()> {
    if output.json {
        print_json(report, services, output)?;
    } else {
        print_findings(report, output)?;
        print_config_lines(report, services, output)?;
    }
    output.flush()
}

fn require_no_miss(reports: &[Report]) -> Result<()> {
    let failed_count = reports.iter().filter(|report| report.has_miss()).count();
    if failed_count > 0 {
        let connections = text::count(failed_count, "connection");
        return Err(Error::failed(format!("{connections} failed a check")));
    }
    Ok(())
}

fn print_json(report: &Report, services: &Services, output: &mut Output) -> Result<()> {
    let record = json!({
        "connection": report.connection.name,
        "ok": !report.has_miss(),
        "findings": report.findings,
        "config": report.advice,
        "written": report.written,
        "unconfirmed": report.unconfirmed,
    });
    output.agent_record(services, &report.connection.name, &record.to_string())
}

fn print_findings(report: &Report, output: &mut Output) -> Result<()> {
    let connection = &report.connection;
    output.line(&format!("{} at {}", connection.name, connection.address))?;

    for finding in &report.findings {
        let grade = match finding.grade {
            Grade::Ok => "ok",
            Grade::Note => "note",
            Grade::Miss => "MISS",
        };
        output.line(&format!(
            "  {grade:<5} {:<17} {}",
            finding.topic, finding.text
        ))?;
    }

    if !report.unconfirmed.is_empty() {
        output.line("")?;
        output.line("Only a write, a poll or a chat turn could confirm these assumptions:")?;
        for assumption in &report.unconfirmed {
            output.line(&format!("  - {assumption}"))?;
        }
    }
    Ok(())
}

fn print_config_lines(report: &Report, services: &Services, output: &mut Output) -> Result<()> {
    if !report.written.is_empty() {
        let path = services.config.path.display();

        output.line("")?;
        output.line(&format!("Wrote these dialect entries to {path}:"))?;
        for line in &report.written {
            output.line(&format!("  {line}"))?;
        }
    }

    if !report.advice.is_empty() {
        let heading = if report.can_apply {
            "To fix this, run `eva-console doctor --apply`, which adds these lines to the config:"
        } else {
            "To fix this, add these lines to the config. If the table exists, add to it:"
        };

        output.line("")?;
        output.line(heading)?;
        for line in &report.advice {
            output.line(line)?;
        }
    }

    output.line("")
}
