//! The `doctor` command, which examines every connection and prints the findings.

use serde_json::json;

use super::{console, output::Output};
use crate::{
    error::{Error, Result},
    text,
    workflows::{
        Services,
        doctor::{self, Examination, Grade},
    },
};

pub async fn run(services: &Services, output: &mut Output) -> Result<()> {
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

    let examinations = doctor::examine(services).await;
    for exam in &examinations {
        if output.json {
            print_json(exam, output)?;
        } else {
            print_text(exam, output)?;
        }
    }
    output.flush()?;

    let failed_count = examinations.iter().filter(|exam| exam.has_miss()).count();
    if failed_count > 0 {
        let connections = text::count(failed_count, "connection");
        return Err(Error::failed(format!("{connections} failed a check")));
    }
    Ok(())
}

fn print_json(exam: &Examination, output: &mut Output) -> Result<()> {
    let record = json!({
        "connection": exam.http.connection.name,
        "ok": !exam.has_miss(),
        "findings": exam.findings,
        "config": exam.advice.lines(),
        "unconfirmed": exam.unconfirmed,
    });
    output.record(&record.to_string())
}

fn print_text(exam: &Examination, output: &mut Output) -> Result<()> {
    let connection = &exam.http.connection;
    output.line(&format!("{} at {}", connection.name, connection.address))?;

    for finding in &exam.findings {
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

    if !exam.unconfirmed.is_empty() {
        output.line("")?;
        output.line("Only a write, a poll or a chat turn could confirm these assumptions:")?;
        for assumption in &exam.unconfirmed {
            output.line(&format!("  - {assumption}"))?;
        }
    }

    let config_lines = exam.advice.lines();
    if !config_lines.is_empty() {
        output.line("")?;
        output
            .line("To fix this, add these lines to the config. If the table exists, add to it:")?;
        for line in &config_lines {
            output.line(line)?;
        }
    }

    output.line("")
}
