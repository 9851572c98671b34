//! Saves the edits of `settings set`, `apply` and `revert`, and checks what is read back.

use clap::Args;
use serde_json::{Value, json};

use super::{mismatch, print};
use crate::{
    cli::{
        arguments, outbox as outbox_command,
        output::{self, Output},
    },
    clients::AgentBackend,
    error::{Error, ErrorKind, Result},
    form::Form,
    json::{self, Change},
    model::{
        settings::{LoadedSettings, SettingsWrite},
        write::WriteTarget,
    },
    workflows::{
        Services, TargetState,
        settings::{self, PreparedChange},
    },
};

/// The options that `settings set`, `apply` and `revert` share.
#[derive(Args)]
pub struct SaveOptions {
    /// Why you make the change, for the audit log
    #[arg(
        long,
        value_name = "TEXT",
        value_parser = arguments::non_empty,
        required_unless_present = "dry_run"
    )]
    reason: Option<String>,
    /// Refuse unless the settings are at this version
    #[arg(long, value_name = "N", value_parser = arguments::version)]
    pub expected_version: Option<Value>,
    /// Print the differences and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Send a whole list even if that may erase a secret in it which the agent does not show
    #[arg(long)]
    erase_hidden_secrets: bool,
    #[command(flatten)]
    field_options: arguments::FieldOptions,
}

impl SaveOptions {
    /// Saves the edits in `form`, which was made from `loaded`.
    pub async fn save(
        self,
        services: &Services,
        agent: &dyn AgentBackend,
        loaded: LoadedSettings,
        form: Form,
        output: &mut Output,
    ) -> Result<()> {
        if form.has_edits() {
            self.check_version(&loaded)?;
        }

        let prepared = PreparedChange::of(&form, &loaded);
        let Some(change) = prepared.map_err(|error| error.context("nothing was sent"))? else {
            output::note("The settings have these values already, so nothing was sent.");
            return Ok(());
        };

        for finding in form.findings() {
            output::note(format!("warning: {finding}."));
        }
        self.save_prepared(&change, services, agent, output).await
    }

    /// Sends the change, unless this is a dry run, and prints it.
    pub async fn save_prepared(
        &self,
        change: &PreparedChange,
        services: &Services,
        agent: &dyn AgentBackend,
        output: &mut Output,
    ) -> Result<()> {
        for warning in change.warnings() {
            output::note(format!("warning: {warning}."));
        }

        let changes = &change.patch.masked_changes;
        if self.dry_run {
            return print_changes(changes, output);
        }

        match self.send(change, services, agent).await? {
            Some(saved) => print_saved(saved, changes, agent, output),
            None => Ok(()),
        }
    }

    /// Sends the change, and returns the settings that were read back.
    pub async fn send(
        &self,
        change: &PreparedChange,
        services: &Services,
        agent: &dyn AgentBackend,
    ) -> Result<Option<LoadedSettings>> {
        let Some(reason) = &self.reason else {
            return Err(Error::usage("a reason is required").with_hint("Pass --reason"));
        };
        if change.patch.may_erase_secret && !self.erase_hidden_secrets {
            let error = Error::failed("nothing was sent, because a secret could be erased");
            return Err(error.with_hint("Give the secret too, or pass --erase-hidden-secrets"));
        }

        let mut write = change.write(&services.config.actor, reason);
        write.extra_fields = self.field_options.clone().into_fields();

        send_and_verify(&write, agent, services).await
    }

    /// Fails with a conflict if the operator expects another version than the one that was read.
    pub fn check_version(&self, loaded: &LoadedSettings) -> Result<()> {
        let Some(expected) = self.expected_version.as_ref().map(json::plain_text) else {
            return Ok(());
        };
        let actual = match &loaded.version {
            Some(version) => json::plain_text(version),
            None => "none".to_owned(),
        };
        if expected == actual {
            return Ok(());
        }

        let message =
            format!("version conflict: the settings are at version {actual}, not {expected}");
        let hint = "Nothing was written. Get the settings again, and make your change to those";
        Err(Error::new(ErrorKind::Conflict, message).with_hint(hint))
    }
}

/// Sends the write, and returns the settings that were read back. It fails if the write was not
/// done, or if those settings are not as intended.
async fn send_and_verify(
    write: &SettingsWrite,
    agent: &dyn AgentBackend,
    services: &Services,
) -> Result<Option<LoadedSettings>> {
    let connection = &agent.http().connection;
    outbox_command::warn_of_unsettled_writes(services, connection, &WriteTarget::Settings).await;

    let saving = settings::save(&services.outbox, agent, write.clone(), &output::note);
    let result = outbox_command::unless_stopped(saving).await?;
    result.outcome.result()?;

    let saved = match result.target_state {
        Some(Ok(TargetState::Settings(saved))) => saved,
        Some(Err(error)) => {
            let error = Error::failed(error.message);
            return Err(error.context("saved, but the settings could not be read back"));
        }
        _ => return Ok(None),
    };

    if let Some(mismatch) = write.verify(&saved) {
        return Err(mismatch::to_error(&mismatch, agent, &saved));
    }
    if !write.patch.secrets.is_empty() {
        output::note("A secret cannot be read back, so its new value was not checked.");
    }

    Ok(Some(saved))
}

fn print_changes(changes: &[Change], output: &mut Output) -> Result<()> {
    for change in changes {
        if output.json {
            let record = json!({"path": change.path, "old": change.old, "new": change.new});
            output.record(&record.to_string())?;
        } else {
            output.line(&change.to_string())?;
        }
    }

    Ok(())
}

/// Prints the changes and the new version. With `--json` it prints the new settings instead.
fn print_saved(
    saved: LoadedSettings,
    changes: &[Change],
    agent: &dyn AgentBackend,
    output: &mut Output,
) -> Result<()> {
    if output.json {
        return print::values(&saved, output);
    }

    print_changes(changes, output)?;

    let owner = match &saved.profile_name {
        Some(assistant) => format!("assistant {assistant} on {}", agent.name()),
        None => agent.name().to_owned(),
    };
    let version = TargetState::Settings(saved).summary();
    output.line(&format!(
        "Saved and read back. The settings of {owner} are now at {version}."
    ))
}
