//! The `report` command, which prints the handover.

use std::time::Duration;

use clap::Args;
use jiff::{Timestamp, tz::TimeZone};

use super::{agents::all_agents, output::Output};
use crate::{
    app::handover_markdown,
    error::{ErrorContext, Result},
    workflows::{
        Services, fleet,
        handover::{self, ComposeHandover},
        query::Query,
    },
};

/// The arguments of `report`.
#[derive(Args)]
pub struct ReportCommand {
    /// Where the list of your writes begins: an age, or a time such as 2026-12-25T06:00Z
    #[arg(long, value_name = "AGE", default_value = "8h")]
    since: String,
    /// Wait this long for an agent, and then report it as slow
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    timeout: u64,
}

impl ReportCommand {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let now = Timestamp::now();
        let since = handover::parse_since(&self.since, now)?;

        // An operator who works only in the hall has writes to hand over too.
        let mut surveys = Vec::new();
        if !services.agents.is_empty() || services.hall.is_none() {
            let agents = all_agents(services).await?;
            surveys = fleet::survey(agents, Duration::from_secs(self.timeout)).await;
        }

        let compose = ComposeHandover {
            since,
            now,
            surveys,
        };
        let handover = compose.run(services, &drop).await?;

        if output.json {
            let json = serde_json::to_string(&handover).context("cannot write the report")?;
            return output.record(&json);
        }

        for line in handover_markdown::render(&handover, &TimeZone::system()).lines() {
            output.line(line)?;
        }
        Ok(())
    }
}
