//! `llm-binding …`

use std::io::{self, IsTerminal};

use clap::Subcommand;

use super::{
    arguments, login, one_agent,
    output::{self, Output},
    records as shared,
};
use crate::{
    clients::AgentBackend,
    error::{Error, Result},
    model::{agent::Feature, view::ModelBinding},
    outbox,
    workflows::{
        Services, TargetState,
        work::{self, AgentAction},
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Show the binding, with its key masked
    Get,
    /// Set it. The key is asked for without echo, or read from standard input
    Set {
        /// The address of an OpenAI-compatible gateway
        #[arg(long, value_name = "URL")]
        base_url: String,
        #[arg(long, value_parser = arguments::non_empty)]
        model: String,
        /// Why, for your own history
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Delete it, so that the agent has no model through Eva
    Delete {
        /// Do not ask
        #[arg(long)]
        yes: bool,
        /// Why, for your own history
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::ModelBinding)?;
        let info = agent.info().await?;
        info.require(Feature::ModelBinding)?;

        let present = work::binding(agent).await?;
        let before = present
            .as_ref()
            .map(|present| ModelBinding::read(present, agent.dialect()));
        if !matches!(self, Self::Get) {
            outbox::writable(&agent.http.connection)?;
        }
        let (after, reason) = match (self, &before) {
            (Self::Get | Self::Delete { .. }, None) => {
                output::note(format!("{} has no model binding.", agent.name()));
                return Ok(());
            }
            (Self::Get, _) => return shared::print_one(&present.unwrap_or_default(), output),
            (
                Self::Set {
                    base_url,
                    model,
                    reason,
                },
                _,
            ) => {
                work::new_binding(&base_url, &model, "checked before the key is typed")?;
                (
                    Some(work::new_binding(
                        &base_url,
                        &model,
                        &login::read_hidden("The gateway's key: ").await?,
                    )?),
                    reason,
                )
            }
            (Self::Delete { yes, reason }, Some(old)) => {
                let question = format!(
                    "Delete the binding of {} to {}? Its key cannot be read back. [y/N] ",
                    agent.name(),
                    old.model
                );
                if !(yes || io::stdin().is_terminal() && login::agrees(&question, false)?) {
                    return Err(Error::usage("the binding was not deleted")
                        .with_hint("Pass --yes to confirm"));
                }
                (None, reason)
            }
        };
        let meant = after.as_ref().map(|(binding, _)| binding.clone());
        let report = shared::send(
            services,
            agent,
            info.instance_id,
            AgentAction::Bind { before, after },
            reason.unwrap_or_default(),
        )
        .await?;
        report.outcome.result()?;
        let Some(TargetState::Binding(now)) = report
            .target_state
            .transpose()
            .map_err(|error| error.context("sent, and not read back"))?
        else {
            return Ok(());
        };
        match &now {
            Some(now) => shared::print_one(now, output)?,
            None => output::note(format!("{} has no model binding now.", agent.name())),
        }
        let is_as_meant = now.map(|now| ModelBinding::read(&now, agent.dialect())) == meant;
        if is_as_meant {
            Ok(())
        } else {
            Err(Error::failed(
                "the agent took the write, and its binding is not what was sent",
            ))
        }
    }
}
