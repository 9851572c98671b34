//! The `status` command, which prints each agent's manifest, readiness and status.

use futures_util::{StreamExt, stream::FuturesOrdered};
use serde_json::{Value, json};

use super::{all_agents, output::Output, report_failures};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::agent::{AgentInfo, Readiness, status_in},
    widgets::{Line, document},
    workflows::Services,
};

/// What one agent says about itself.
struct AgentOverview {
    info: AgentInfo,
    /// `None` if the readiness could not be read.
    readiness: Option<Readiness>,
    /// Null if the status could not be read.
    status: Value,
    /// Why the readiness or the status could not be read.
    failures: Vec<Error>,
}

/// Asks all agents at once, and prints them in the order of the config.
pub async fn run(services: &Services, output: &mut Output) -> Result<()> {
    let agents = all_agents(services).await?;
    let mut requests: FuturesOrdered<_> = agents
        .iter()
        .map(async |agent| (agent, read_overview(&**agent).await))
        .collect();
    let mut failures = Vec::new();

    while let Some((agent, result)) = requests.next().await {
        let overview = match result {
            Ok(overview) => overview,
            Err(error) => {
                failures.push(error.context(agent.name()));
                continue;
            }
        };

        if output.json {
            let record = json_record(&**agent, &overview);
            output.agent_record(services, agent.name(), &record.to_string())?;
        } else {
            print_text(&**agent, &overview, output)?;
        }
        output.flush()?;

        for error in overview.failures {
            failures.push(error.context(agent.name()));
        }
    }
    report_failures(failures)
}

/// Fails only if the manifest cannot be read.
async fn read_overview(agent: &dyn AgentBackend) -> Result<AgentOverview> {
    let mut overview = AgentOverview {
        info: agent.info().await?,
        readiness: None,
        status: Value::Null,
        failures: Vec::new(),
    };

    let (readiness, status) = tokio::join!(agent.readiness(), agent.status());
    match readiness {
        Ok(readiness) => overview.readiness = Some(readiness),
        Err(error) => overview.failures.push(error),
    }
    match status {
        Ok(status) => overview.status = status,
        Err(error) => overview.failures.push(error),
    }
    Ok(overview)
}

fn json_record(agent: &dyn AgentBackend, overview: &AgentOverview) -> Value {
    let readiness = overview.readiness.as_ref();

    json!({
        "connection": agent.name(),
        "manifest": overview.info.json,
        "ready": readiness.map(|readiness| readiness.ready),
        "readiness": readiness.map(|readiness| &readiness.json),
        "status": overview.status,
    })
}

fn print_text(
    agent: &dyn AgentBackend,
    overview: &AgentOverview,
    output: &mut Output,
) -> Result<()> {
    let address = &agent.http().connection.address;
    let state = match &overview.readiness {
        Some(readiness) if readiness.ready => "ready",
        Some(_) => "not ready",
        None => "readiness unknown",
    };
    output.line(&format!("{} at {address}: {state}", agent.name()))?;

    let mut lines = document::labelled(overview.info.summary.iter().cloned());
    if let Some(readiness) = &overview.readiness
        && !readiness.ready
    {
        add_section(&mut lines, &readiness.json);
    }
    add_section(&mut lines, status_in(&overview.status));
    lines.push(Line::default());

    output.lines(&lines)
}

/// Adds a blank line and the fields of a reply, unless the reply is null.
fn add_section(lines: &mut Vec<Line>, reply: &Value) {
    if !reply.is_null() {
        lines.push(Line::default());
        lines.extend(document::fields(reply));
    }
}
