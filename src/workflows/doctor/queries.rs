//! `doctor --apply` as the console runs it: for an agent in use, and for one just added.

use std::sync::Arc;

use super::Report;
use crate::{
    config::{Config, Connection, Overrides},
    error::Result,
    model::ids::AgentId,
    net::Progress,
    workflows::{Services, query::Query},
};

/// Applies the doctor's findings to the config, and then to the agent's running client.
#[derive(Debug)]
pub struct AdaptToAgent(pub AgentId);

impl Query for AdaptToAgent {
    type Output = Arc<Report>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Arc<Report>> {
        let http = services.agents[self.0].http();
        let connection = with_saved_dialect(&http.connection, &services.config)?;

        let trial = services_for(connection, services);
        if let Some(token) = http.token.cached() {
            trial.agents[AgentId::FIRST].http().token.set(token);
        }
        let report = super::apply(&trial, AgentId::FIRST.into()).await?;

        let dialect = &report.connection.dialect;
        if !dialect.has_same_entries(&http.connection.dialect) {
            http.connection.dialect.replace(dialect.current());
        }
        Ok(Arc::new(report))
    }
}

/// Applies the doctor's findings about an agent that is in the config file, but not yet in use.
#[derive(Debug)]
pub struct AdaptToNewAgent(pub Connection);

impl Query for AdaptToNewAgent {
    type Output = Arc<Report>;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<Arc<Report>> {
        let trial = services_for(self.0, services);
        let report = super::apply(&trial, AgentId::FIRST.into()).await?;

        Ok(Arc::new(report))
    }
}

/// The operator may have edited the dialect since the console started, and those entries must win.
fn with_saved_dialect(connection: &Connection, config: &Config) -> Result<Connection> {
    let no_overrides = Overrides::default();
    let saved = Config::load_from(config.path.clone(), config.state_dir.clone(), &no_overrides)?;
    let saved = saved
        .agents
        .into_iter()
        .find(|saved| saved.name == connection.name && saved.address == connection.address);

    let mut connection = connection.clone();
    if let Some(saved) = saved {
        connection.dialect = saved.dialect;
    }
    Ok(connection)
}

/// New services, whose only agent is this one.
fn services_for(connection: Connection, services: &Services) -> Services {
    let config = Config {
        agents: vec![connection],
        ..Config::clone(&services.config)
    };

    Services {
        outbox: services.outbox.clone(),
        ..Services::new(config)
    }
}
