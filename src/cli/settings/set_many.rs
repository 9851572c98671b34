//! `settings set` on several agents. Each is validated, written and reported by itself.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{
    assign::{self, GivenSecrets},
    load,
    save::SaveOptions,
};
use crate::{
    cli::{
        all_agents,
        arguments::Assignment,
        output::{self, Output},
        report_failures,
    },
    clients::AgentBackend,
    error::{Error, ErrorKind, Result},
    json::{self, Change},
    model::settings::LoadedSettings,
    outbox, text,
    workflows::{Services, settings::PreparedChange},
};

/// The same assignments for all the chosen agents.
pub struct SetOnMany<'a> {
    pub fields: &'a [Assignment],
    pub options: &'a SaveOptions,
    pub assistant: Option<&'a str>,
    /// Whether the operator has passed `--yes`.
    pub is_confirmed: bool,
}

/// How far the change has come on one agent.
enum AgentResult {
    Unchanged,
    Planned(Box<PreparedChange>),
    Saved {
        changes: Vec<Change>,
        version: Option<Value>,
    },
    Failed(Error),
}

impl SetOnMany<'_> {
    pub async fn run(self, services: &Services, output: &mut Output) -> Result<()> {
        let agents: Vec<&dyn AgentBackend> = all_agents(services)
            .await?
            .iter()
            .map(AsRef::as_ref)
            .collect();
        let mut results = self.plan(&agents).await;

        if self.is_confirmed && !self.options.dry_run {
            let sending = agents
                .iter()
                .zip(results)
                .map(|(agent, result)| self.send(result, *agent, services));
            results = join_all(sending).await;
        }

        let printed = print(&agents, &results, output);

        let mut failures = Vec::new();
        for (agent, result) in agents.iter().zip(&results) {
            if let AgentResult::Failed(error) = result {
                failures.push(error.clone().context(agent.name()));
            }
        }
        failures.extend(self.missing_confirmation(&results));

        report_failures(failures).and(printed)
    }

    async fn plan(&self, agents: &[&dyn AgentBackend]) -> Vec<AgentResult> {
        let readings = join_all(agents.iter().map(|agent| load(*agent, self.assistant))).await;

        let mut secrets = GivenSecrets::default();
        let mut results = Vec::new();
        for (agent, reading) in agents.iter().zip(readings) {
            let prepared = match reading {
                Ok(loaded) => self.prepare(*agent, &loaded, &mut secrets).await,
                Err(error) => Err(error),
            };

            results.push(match prepared {
                Ok(Some(change)) => AgentResult::Planned(Box::new(change)),
                Ok(None) => AgentResult::Unchanged,
                Err(error) => AgentResult::Failed(error),
            });
        }

        results
    }

    async fn prepare(
        &self,
        agent: &dyn AgentBackend,
        loaded: &LoadedSettings,
        secrets: &mut GivenSecrets,
    ) -> Result<Option<PreparedChange>> {
        let mut form = loaded.form();

        // An agent on which the field is no secret would get the dash itself as its value.
        for field in self.fields.iter().filter(|field| field.text == "-") {
            let path = field.row(&form).path;
            if !form.may_hold_secret(&path) {
                return Err(Error::failed(format!(
                    "{path} is not a secret on this agent"
                )));
            }
        }

        assign::apply_all(self.fields, &mut form, secrets).await?;
        let Some(change) = PreparedChange::of(&form, loaded)? else {
            return Ok(None);
        };

        self.options.check_version(loaded)?;
        if !self.options.dry_run {
            outbox::require_writable(&agent.http().connection)?;
        }
        for warning in change.warnings() {
            output::note(format!("warning: {}: {warning}.", agent.name()));
        }

        Ok(Some(change))
    }

    async fn send(
        &self,
        result: AgentResult,
        agent: &dyn AgentBackend,
        services: &Services,
    ) -> AgentResult {
        let AgentResult::Planned(change) = result else {
            return result;
        };

        match self.options.send(&change, services, agent).await {
            Ok(saved) => AgentResult::Saved {
                changes: change.patch.masked_changes,
                version: saved.and_then(|saved| saved.version),
            },
            Err(error) => AgentResult::Failed(error),
        }
    }

    fn missing_confirmation(&self, results: &[AgentResult]) -> Option<Error> {
        let is_planned = |result: &&AgentResult| matches!(result, AgentResult::Planned(_));
        let count = results.iter().filter(is_planned).count();
        if count == 0 || self.options.dry_run {
            return None;
        }

        let message = format!(
            "nothing was sent: this would change {}",
            text::count(count, "agent")
        );
        Some(Error::usage(message).with_hint("Pass --yes to send it"))
    }
}

impl AgentResult {
    /// The word that scripts read.
    fn name(&self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Planned(_) => "planned",
            Self::Saved { .. } => "saved",
            Self::Failed(error) if error.is_conflict() => "conflict",
            Self::Failed(error) if error.kind == ErrorKind::UnknownOutcome => "unknown",
            Self::Failed(_) => "failed",
        }
    }

    /// The version that a planned change is made against, or that a saved one has created.
    fn version(&self) -> Option<&Value> {
        match self {
            Self::Planned(change) => change.base.version.as_ref(),
            Self::Saved { version, .. } => version.as_ref(),
            Self::Unchanged | Self::Failed(_) => None,
        }
    }

    fn changes(&self) -> &[Change] {
        match self {
            Self::Planned(change) => &change.patch.masked_changes,
            Self::Saved { changes, .. } => changes,
            Self::Unchanged | Self::Failed(_) => &[],
        }
    }

    fn error_message(&self) -> Option<&str> {
        match self {
            Self::Failed(error) => Some(&error.message),
            _ => None,
        }
    }

    fn row(&self, agent_name: &str) -> [String; 4] {
        let changes: Vec<String> = self.changes().iter().map(Change::to_string).collect();

        [
            agent_name.to_owned(),
            self.name().to_owned(),
            self.version().map(json::plain_text).unwrap_or_default(),
            self.error_message()
                .map_or(changes.join("; "), str::to_owned),
        ]
    }
}

fn print(agents: &[&dyn AgentBackend], results: &[AgentResult], output: &mut Output) -> Result<()> {
    let mut rows = Vec::new();

    for (agent, result) in agents.iter().zip(results) {
        if output.json {
            let record = json!({
                "_connection": agent.name(),
                "result": result.name(),
                "version": result.version(),
                "changes": result.changes(),
                "error": result.error_message(),
            });
            output.record(&record.to_string())?;
        } else {
            rows.push(result.row(agent.name()));
        }
    }

    if !output.json {
        output.table(["AGENT", "RESULT", "VERSION", "DETAIL"], &rows)?;
    }
    output.flush()
}
