//! The doctor checks each connection, and each assumption that the console makes about its replies.
//!
//! The doctor only reads. It does not poll the hall, and it does not start a chat turn.

mod config_advice;
mod connection;
mod eacp;
mod eva;
mod examination;
mod expected;
mod hall;
mod langgraph;
mod samples;
mod shapes;
#[cfg(test)]
mod tests;

use futures_util::future::{OptionFuture, join_all};

pub use self::examination::{Examination, Grade};
use super::Services;
use crate::{clients::AgentBackend, config::AgentKind, model::agent::Feature};

/// Examines all connections at the same time. If `--agent` chose one agent, examines only that one.
pub async fn examine(services: &Services) -> Vec<Examination<'_>> {
    let agents = services.agents.iter();
    let agents = join_all(agents.map(|agent| examine_agent(&**agent, services)));

    if services.config.is_one_agent_chosen {
        return agents.await;
    }

    let hall = services.hall.as_ref();
    let hall = OptionFuture::from(hall.map(|hall| hall::examine(hall, &services.outbox)));
    let eva = services.eva.as_deref();
    let eva = OptionFuture::from(eva.map(|eva| eva::examine(eva, &services.config)));

    let (agents, hall, eva) = tokio::join!(agents, hall, eva);
    agents.into_iter().chain(hall).chain(eva).collect()
}

async fn examine_agent<'a>(agent: &'a dyn AgentBackend, services: &Services) -> Examination<'a> {
    let config_table = format!("agents.{}", toml_edit::Key::new(agent.name()));
    let mut exam = Examination::new(agent.http(), config_table);

    match &agent.http().connection.kind {
        AgentKind::LangGraph(options) => langgraph::examine(&mut exam, agent, options).await,
        AgentKind::Eacp => {
            if let Some(client) = exam.require("protocol", agent.eacp(Feature::Commands)) {
                eacp::examine(&mut exam, client, &services.outbox.store).await;
            }
        }
    }
    exam
}
