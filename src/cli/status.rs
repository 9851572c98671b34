//! `status`.

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};

use super::{all_agents, gravest, output::Output};
use crate::{
    clients::AgentBackend,
    error::Result,
    model::agent::{AgentInfo, Readiness},
    widgets::{Line, document},
    workflows::Services,
};

pub async fn run(services: &Services, output: &mut Output) -> Result<()> {
    let mut readings: FuturesUnordered<_> = all_agents(services)
        .await?
        .iter()
        .map(async |agent| (agent, read(&**agent).await))
        .collect();
    let mut failures = Vec::new();
    while let Some((agent, reading)) = readings.next().await {
        let (info, readiness, status) = match reading {
            Ok(reading) => reading,
            Err(error) => {
                failures.push(error.context(agent.name()));
                continue;
            }
        };
        failures.extend(
            [readiness.as_ref().err(), status.as_ref().err()]
                .into_iter()
                .flatten()
                .map(|error| error.clone().context(agent.name())),
        );
        let (readiness, status) = (readiness.ok(), status.unwrap_or_default());
        if output.json {
            let (ready, readiness) = readiness
                .map(|readiness| (readiness.ready, readiness.json))
                .unzip();
            let record = json!({"connection": agent.name(), "manifest": info.json, "ready": ready, "readiness": readiness, "status": status});
            output.record(&record.to_string())?;
        } else {
            print(&**agent, &info, readiness, &status, output)?;
        }
        output.flush()?;
    }
    gravest(failures)
}

async fn read(agent: &dyn AgentBackend) -> Result<(AgentInfo, Result<Readiness>, Result<Value>)> {
    let info = agent.info().await?;
    let (readiness, status) = tokio::join!(agent.readiness(), agent.status());
    Ok((info, readiness, status))
}

fn print(
    agent: &dyn AgentBackend,
    info: &AgentInfo,
    readiness: Option<Readiness>,
    status: &Value,
    output: &mut Output,
) -> Result<()> {
    let state = readiness.as_ref().map_or("readiness unknown", |readiness| {
        if readiness.ready {
            "ready"
        } else {
            "not ready"
        }
    });
    output.line(&format!(
        "{} at {}: {state}",
        agent.name(),
        agent.http().connection.address
    ))?;
    let mut lines = document::labelled(info.summary.iter().cloned());
    let unready = readiness
        .filter(|readiness| !readiness.ready)
        .map(|readiness| readiness.json);
    for part in unready
        .iter()
        .chain([status])
        .filter(|part| !part.is_null())
    {
        lines.push(Line::default());
        lines.extend(document::fields(part));
    }
    lines.push(Line::default());
    output.lines(&lines)
}
