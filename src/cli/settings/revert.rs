//! `settings revert`: undoes one change in the history, and keeps the later ones.

use clap::Args;

use super::save::SaveOptions;
use crate::{
    cli::{
        arguments,
        output::{self, Output},
    },
    clients::AgentBackend,
    error::{Error, ErrorKind, Result},
    model::settings::LoadedSettings,
    workflows::{
        Services,
        settings::{OnClash, RevertPlan, plan_revert},
    },
};

/// The arguments of `settings revert`.
#[derive(Args)]
pub struct RevertArgs {
    /// The version that the change created, as `settings history` lists it
    #[arg(id = "reverted_version", value_name = "VERSION", value_parser = arguments::non_empty)]
    version: String,
    /// Leave out the fields that were changed again, and those whose old value is not given
    #[arg(long)]
    partial: bool,
    /// Also revert the fields that were changed again, and so undo those later changes
    #[arg(long)]
    overwrite_later: bool,
    #[command(flatten)]
    pub options: SaveOptions,
}

impl RevertArgs {
    pub async fn run(
        self,
        services: &Services,
        agent: &dyn AgentBackend,
        loaded: LoadedSettings,
        output: &mut Output,
    ) -> Result<()> {
        self.options.check_version(&loaded)?;

        let plan = plan_revert(agent, loaded, &self.version).await?;
        self.require_consent(&plan)?;

        for caution in plan.cautions().iter().chain(&plan.describe_clashes()) {
            output::note(format!("warning: {caution}."));
        }

        let on_clash = if self.overwrite_later {
            OnClash::Overwrite
        } else {
            OnClash::KeepLater
        };
        let prepared = plan.prepare(on_clash);
        let Some(change) = prepared.map_err(|error| error.context("nothing was sent"))? else {
            output::note("There is nothing left to revert, so nothing was sent.");
            return Ok(());
        };

        self.options
            .save_prepared(&change, services, agent, output)
            .await
    }

    /// Fails if the change cannot be undone cleanly, and no option says what to do about that.
    fn require_consent(&self, plan: &RevertPlan) -> Result<()> {
        if self.partial {
            return Ok(());
        }

        let clashes = plan.describe_clashes();
        if !clashes.is_empty() && !self.overwrite_later {
            let message = format!("nothing was sent: {}", clashes.join("; "));
            let hint = "Pass --partial to keep the later values, or --overwrite-later to undo them";
            return Err(Error::new(ErrorKind::Conflict, message).with_hint(hint));
        }

        if let Some(path) = plan.without_old_value.first() {
            let message = format!("nothing was sent: the agent gives no old value for {path}");
            let hint = "Pass --partial to revert the other fields";
            return Err(Error::failed(message).with_hint(hint));
        }

        Ok(())
    }
}
