//! The `fleet` command, which says how every agent is doing, worst first.

use std::time::Duration;

use clap::Args;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{all_agents, output::Output};
use crate::{
    error::{Error, Result},
    text, time,
    workflows::{
        Services,
        fleet::{self, AgentSurvey},
    },
};

const MOST_TIMEOUT_SECONDS: f64 = 3600.0;
/// How many agents in trouble `--short` names before it only counts them.
const MOST_NAMED_AGENTS: usize = 5;
const UNKNOWN: &str = "-";

/// The options of the `fleet` command.
#[derive(Args)]
pub struct FleetCommand {
    /// Print one line, for a status bar
    #[arg(long)]
    short: bool,
    /// How long to wait for an agent before calling it slow
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = parse_timeout)]
    timeout: Duration,
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    match text.trim().parse::<f64>() {
        Ok(seconds) if seconds > 0.0 && seconds <= MOST_TIMEOUT_SECONDS => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err(format!(
            "write a number of seconds above 0, and at most {MOST_TIMEOUT_SECONDS}"
        )),
    }
}

impl FleetCommand {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agents = all_agents(services).await?;
        let mut surveys = fleet::survey(agents, self.timeout).await;

        // Of two agents in the same state, one with an error comes first.
        surveys.sort_by_key(|survey| (survey.health.state, survey.error().is_none()));

        if output.json && self.short {
            output.record(&json!({"summary": one_line(&surveys)}).to_string())?;
        } else if output.json {
            for survey in &surveys {
                output.agent_record(services, &survey.name, &record(survey).to_string())?;
            }
        } else if self.short {
            output.line(&one_line(&surveys))?;
        } else {
            let rows: Vec<_> = surveys.iter().map(cells).collect();
            output.table(
                ["NAME", "STATE", "OPEN", "OLDEST", "LATENCY", "ERROR"],
                &rows,
            )?;
        }
        output.flush()?;

        require_all_ready(&surveys)
    }
}

fn require_all_ready(surveys: &[AgentSurvey]) -> Result<()> {
    let in_trouble = surveys.iter().filter(|survey| !survey.health.is_ready());

    match in_trouble.count() {
        0 => Ok(()),
        count => Err(Error::failed(format!(
            "{} in trouble",
            text::count(count, "agent")
        ))),
    }
}

fn record(survey: &AgentSurvey) -> Value {
    let seconds_since = |created| (time::millis_between(created, Timestamp::now()) / 1000).max(0);

    json!({
        "name": survey.name,
        "state": survey.health.state.name(),
        "open_cases": survey.open_cases(),
        "oldest_case_seconds": survey.oldest_case().map(seconds_since),
        "latency_ms": survey.health.latency.map(|latency| latency.as_millis() as u64),
        "error": survey.error().map(Error::to_string),
    })
}

fn cells(survey: &AgentSurvey) -> [String; 6] {
    let or_unknown = |value: Option<String>| value.unwrap_or(UNKNOWN.to_owned());
    let age = |created| time::age(created, Timestamp::now());

    [
        survey.name.clone(),
        survey.health.state.label().to_owned(),
        or_unknown(survey.open_cases().map(|count| count.to_string())),
        or_unknown(survey.oldest_case().map(age)),
        or_unknown(survey.health.latency.map(time::latency)),
        survey.error().map(Error::to_string).unwrap_or_default(),
    ]
}

/// Such as "vanished down, 9 ready; 27+ open cases". The surveys are worst first.
fn one_line(surveys: &[AgentSurvey]) -> String {
    let (ready, in_trouble): (Vec<_>, Vec<_>) =
        surveys.iter().partition(|survey| survey.health.is_ready());

    let mut parts = Vec::new();
    for survey in in_trouble.iter().take(MOST_NAMED_AGENTS) {
        parts.push(format!("{} {}", survey.name, survey.health.state.label()));
    }
    if in_trouble.len() > MOST_NAMED_AGENTS {
        let unnamed_count = in_trouble.len() - MOST_NAMED_AGENTS;
        parts.push(format!("{unnamed_count} more in trouble"));
    }
    parts.push(format!("{} ready", ready.len()));

    let case_count: usize = surveys.iter().filter_map(AgentSurvey::open_cases).sum();
    let cases = if surveys.iter().all(|survey| survey.open_cases().is_some()) {
        text::count(case_count, "open case")
    } else {
        format!("{case_count}+ open cases")
    };

    format!("{}; {cases}", parts.join(", "))
}
