//! The `llm-binding` command: shows, sets and deletes the model that an agent uses through Eva.

use clap::Subcommand;
use serde_json::Value;

use super::{
    actions,
    arguments::{self, FieldOptions},
    ask::{self, DefaultAnswer},
    one_agent,
    output::{self, Output},
    records::print_record,
};
use crate::{
    clients::{AgentBackend, eacp::Agent},
    error::{Error, Result},
    model::{agent::Feature, view::ModelBinding},
    outbox,
    workflows::{
        Services, TargetState,
        work::{self, AgentAction, NewBinding},
    },
};

/// The subcommands of `llm-binding`.
#[derive(Subcommand)]
pub enum Command {
    /// Show the binding, with its key masked
    Get,
    /// Set the binding. The key is asked for without echo, or read from standard input
    Set {
        /// The address of an OpenAI-compatible gateway
        #[arg(long, value_name = "URL")]
        base_url: String,
        /// The model's name at the gateway
        #[arg(long, value_parser = arguments::non_empty)]
        model: String,
        /// Your reason, for your own history
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        field_options: FieldOptions,
    },
    /// Delete the binding, so that the agent has no model through Eva
    Delete {
        /// Do not ask for confirmation
        #[arg(long)]
        yes: bool,
        /// Your reason, for your own history
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

impl Command {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agent = one_agent(services).await?.eacp(Feature::ModelBinding)?;
        let current = CurrentBinding::read(agent).await?;

        match self {
            Self::Get => current.print(output),
            Self::Set {
                base_url,
                model,
                reason,
                field_options,
            } => {
                outbox::require_writable(&agent.http.connection)?;

                // A wrong address is reported before the operator has to type the key.
                NewBinding::check_url(&base_url)?;
                let key = ask::read_hidden("The gateway's key: ").await?;
                let new_binding = NewBinding::new(&base_url, &model, &key)?;

                current
                    .replace(Some(new_binding), reason, field_options, services, output)
                    .await
            }
            Self::Delete { yes, reason } => {
                outbox::require_writable(&agent.http.connection)?;

                let Some(binding) = current.parsed() else {
                    current.note_absence();
                    return Ok(());
                };
                if !yes {
                    confirm_deletion(agent, &binding)?;
                }

                let no_fields = FieldOptions::default();
                current
                    .replace(None, reason, no_fields, services, output)
                    .await
            }
        }
    }
}

/// An agent's binding, as it was when the command started.
struct CurrentBinding<'a> {
    agent: &'a Agent,
    instance_id: String,
    /// The binding with its key masked, or `None` if the agent has no binding.
    json: Option<Value>,
}

impl<'a> CurrentBinding<'a> {
    async fn read(agent: &'a Agent) -> Result<Self> {
        let info = agent.info().await?;
        info.require(Feature::ModelBinding)?;

        Ok(Self {
            agent,
            instance_id: info.instance_id,
            json: work::read_binding(agent).await?,
        })
    }

    fn parsed(&self) -> Option<ModelBinding> {
        let json = self.json.as_ref()?;

        Some(ModelBinding::read(json, self.agent.dialect()))
    }

    fn print(&self, output: &mut Output) -> Result<()> {
        match &self.json {
            Some(json) => print_record(json, output)?,
            None => self.note_absence(),
        }

        Ok(())
    }

    fn note_absence(&self) {
        output::note(format!("{} has no model binding.", self.agent.name()));
    }

    /// Sets the binding, or deletes it if `after` is `None`. Then prints what the agent has, and
    /// fails if that is not what was sent.
    async fn replace(
        self,
        after: Option<NewBinding>,
        reason: Option<String>,
        field_options: FieldOptions,
        services: &Services,
        output: &mut Output,
    ) -> Result<()> {
        let agent = self.agent;
        let intended = after.as_ref().map(|new| new.binding.clone());
        let action = AgentAction::Bind {
            before: self.parsed(),
            after,
        };

        let reason = reason.unwrap_or_default();
        let result = actions::send(
            services,
            agent,
            self.instance_id,
            action,
            reason,
            field_options,
        )
        .await?;
        result.outcome.result()?;

        let read_back = match result.target_state {
            Some(Ok(TargetState::Binding(read_back))) => read_back,
            Some(Err(error)) => return Err(error.context("sent, but could not be read back")),
            _ => return Ok(()),
        };
        match &read_back {
            Some(json) => print_record(json, output)?,
            None => output::note(format!("{} has no model binding now.", agent.name())),
        }

        let actual = read_back.map(|json| ModelBinding::read(&json, agent.dialect()));
        if !ModelBinding::is_stored_as(intended.as_ref(), actual.as_ref()) {
            return Err(Error::failed(
                "the agent accepted the change, but its binding differs from what was sent",
            ));
        }
        Ok(())
    }
}

/// Fails unless the operator is at a terminal and agrees.
fn confirm_deletion(agent: &Agent, binding: &ModelBinding) -> Result<()> {
    let question = format!(
        "Delete the binding of {} to {}? Its key cannot be read back.",
        agent.name(),
        binding.model
    );

    if !ask::confirm(&question, DefaultAnswer::No)? {
        return Err(Error::usage("the binding was not deleted").with_hint("Pass --yes to confirm"));
    }
    Ok(())
}
