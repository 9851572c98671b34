//! The tools that put a card before the operator.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Scope,
    tool::{Definition, Output, Tool},
};
use crate::{
    cards::{
        Bound, Card, CardBody, CardPatch, CardTarget, Opening, Plan, Question, Suggestion, Table,
        Validation, ops::Op,
    },
    clients::AgentBackend,
    error::{Error, Result},
    model::{agent::Feature, case::ActionKind},
    workflows::{TargetState, proposal},
};

const MOST_ROWS: usize = 200;
const MOST_COLUMNS: usize = 12;
const SUMMARY_LIMIT: usize = 300;

pub fn definitions(scope: &Scope) -> Vec<Definition> {
    let mut tools = Vec::from(
        [
            Definition::of::<Question>,
            Definition::of::<Plan>,
            Definition::of::<Validation>,
            Definition::of::<Table>,
        ]
        .map(|define| define(scope)),
    );
    if !scope.agents.is_empty() {
        tools.extend([
            Definition::of::<ProposePatch>(scope),
            Definition::of::<SuggestAction>(scope),
        ]);
    }
    tools
}

fn card(body: CardBody) -> Result<Output> {
    Ok(Output::Card(Card::new(body)))
}

fn between(least: usize, most: usize, count: usize, field: &str) -> Result<()> {
    if (least..=most).contains(&count) {
        Ok(())
    } else {
        Err(Error::usage(format!(
            "{field}: give from {least} to {most}"
        )))
    }
}

pub fn check_summary(summary: &str) -> Result<()> {
    between(
        1,
        SUMMARY_LIMIT,
        summary.trim().chars().count(),
        "summary, in characters",
    )
}

fn bound(agent: &dyn AgentBackend, instance_id: String) -> Bound {
    Bound {
        name: agent.name().to_owned(),
        address: agent.http().connection.address.to_string(),
        instance_id,
    }
}

/// Propose a change as a card. You change nothing: the console checks it, and the operator applies or rejects it.
/// Read the document first. Name only what changes, one card at a time, and never a secret.
#[derive(Deserialize, JsonSchema)]
struct ProposePatch {
    agent: Option<String>,
    /// "settings", with paths inside its values; or "case:ID", with paths inside the case's fields.
    target: String,
    /// One line for the operator.
    summary: String,
    ops: Vec<Op>,
}

impl Tool for ProposePatch {
    const NAME: &str = "propose_patch";

    async fn run(self, scope: &Scope) -> Result<Output> {
        let Self {
            agent,
            target,
            summary,
            ops,
        } = self;
        check_summary(&summary)?;
        let (agent, case_id) = (
            scope.agent(agent.as_deref())?,
            target.strip_prefix("case:").map(str::trim),
        );
        let document = match case_id {
            Some(id) => TargetState::Case(Arc::new(agent.case(id).await?)),
            None if target == "settings" => TargetState::Settings(agent.settings(None).await?),
            None => return Err(Error::usage("target: write \"settings\" or \"case:ID\"")),
        };
        let checked = proposal::check(&document, &ops)
            .map_err(|fault| Error::failed(fault).context("refused"))?;
        let (agent, version) = (bound(agent, checked.instance_id), checked.version);
        let target = match document {
            TargetState::Case(case) => CardTarget::Case {
                agent,
                id: case.id.clone(),
                version,
            },
            _ => CardTarget::Settings { agent, version },
        };
        card(CardBody::Patch(
            CardPatch {
                target,
                summary,
                ops,
                changes: checked.changes,
                cautions: checked.cautions,
            }
            .into(),
        ))
    }
}

/// Suggest a step as a card. It only opens that screen or prompt for the operator, and runs nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SuggestAction {
    agent: Option<String>,
    action: Opening,
    /// The case's id, for an action on a case.
    #[serde(default)]
    subject: String,
    /// Why you suggest it, in a line.
    #[serde(default)]
    why: String,
}

impl Tool for SuggestAction {
    const NAME: &str = "suggest_action";

    async fn run(self, scope: &Scope) -> Result<Output> {
        let Self {
            agent,
            action,
            subject,
            why,
        } = self;
        let agent = scope.agent(agent.as_deref())?;
        let info = agent.info().await?;

        let case = async || {
            agent
                .case(&subject)
                .await
                .map_err(|error| error.context("subject"))
        };
        let is_possible = match action {
            Opening::ResolveCase => case().await?.offers(ActionKind::Resolve),
            Opening::ResumeCase => case().await?.offers(ActionKind::Resume),
            Opening::OpenCase => case().await.map(|_| true)?,
            Opening::OpenSettings => info.offers(Feature::Settings),
            Opening::OpenEvents => true,
        };
        if !is_possible {
            return Err(Error::failed("the agent does not allow that now"));
        }
        card(CardBody::Action(Suggestion {
            agent: bound(agent, info.instance_id),
            action,
            subject,
            why,
        }))
    }
}

impl Tool for Question {
    const NAME: &str = "ask_question";
    const ENDS_TURN: bool = true;

    async fn run(self, _: &Scope) -> Result<Output> {
        between(2, 9, self.options.len(), "options")?;
        if self
            .options
            .iter()
            .chain([&self.question])
            .any(|text| text.trim().is_empty())
        {
            return Err(Error::usage("the question and each option need some text"));
        }
        card(CardBody::Question(self))
    }
}

impl Tool for Plan {
    const NAME: &str = "show_plan";

    async fn run(self, _: &Scope) -> Result<Output> {
        between(1, MOST_ROWS, self.steps.len(), "steps").and(card(CardBody::Plan(self)))
    }
}

impl Tool for Validation {
    const NAME: &str = "show_validation";

    async fn run(self, _: &Scope) -> Result<Output> {
        between(1, MOST_ROWS, self.checks.len(), "checks").and(card(CardBody::Validation(self)))
    }
}

impl Tool for Table {
    const NAME: &str = "show_table";

    async fn run(self, _: &Scope) -> Result<Output> {
        between(1, MOST_COLUMNS, self.columns.len(), "columns")?;
        between(0, MOST_ROWS, self.rows.len(), "rows")?;
        match self
            .rows
            .iter()
            .position(|row| row.len() != self.columns.len())
        {
            Some(row) => Err(Error::usage(format!(
                "rows[{row}]: give one cell for each column"
            ))),
            None => card(CardBody::Table(self)),
        }
    }
}
