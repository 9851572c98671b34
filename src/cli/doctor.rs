//! `doctor`.

use serde_json::json;

use super::output::Output;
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
        return Err(Error::usage("nothing is configured")
            .with_hint("Run `eva-console` to add an agent, or pass --agent-url"));
    }
    super::console::looks(&services.config)?;
    for http in services.connections() {
        let _ = http.token.run_command_on_terminal().await;
    }
    let examinations = doctor::examine(services).await;
    for exam in &examinations {
        if output.json {
            let record = json!({
                "connection": exam.http.connection.name, "ok": !exam.has_miss(), "findings": exam.findings,
                "config": exam.config_lines(), "unconfirmed": exam.unconfirmed,
            });
            output.record(&record.to_string())?;
        } else {
            print(exam, output)?;
        }
    }
    output.flush()?;
    match examinations.iter().filter(|exam| exam.has_miss()).count() {
        0 => Ok(()),
        count => Err(Error::failed(format!(
            "{} with a miss",
            text::count(count, "connection")
        ))),
    }
}

fn print(exam: &Examination, output: &mut Output) -> Result<()> {
    output.line(&format!(
        "{} at {}",
        exam.http.connection.name, exam.http.connection.address
    ))?;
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
    let unconfirmed: Vec<_> = exam
        .unconfirmed
        .iter()
        .map(|what| format!("  - {what}"))
        .collect();
    for (title, lines) in [
        ("Only a write, a poll or a turn could confirm:", unconfirmed),
        (
            "To mend it, put this in the config (or into that table, if you have it):",
            exam.config_lines(),
        ),
    ] {
        if !lines.is_empty() {
            ["", title]
                .into_iter()
                .chain(lines.iter().map(String::as_str))
                .try_for_each(|line| output.line(line))?;
        }
    }
    output.line("")
}
