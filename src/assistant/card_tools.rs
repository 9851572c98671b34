//! The tools that show the operator a card.
//!
//! The doc comments on the input types are written for the model. The inputs of the simpler tools
//! are the cards' own types, from `cards`.

use std::{ops::RangeInclusive, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    case_action_tool::ProposeCaseActions,
    scope::ToolScope,
    tool::{Tool, ToolDefinition, ToolOutput},
};
use crate::{
    cards::{
        CardAgent, CardBody, CardPatch, CardTarget, Plan, Question, SuggestedAction, Suggestion,
        TableCard, Validation, openapi::report, ops::Op,
    },
    clients::AgentBackend,
    error::{Error, ErrorContext, Result},
    model::{agent::Feature, case::ActionKind},
    workflows::{TargetState, proposal},
};

const MAX_ROWS: usize = 200;
const MAX_COLUMNS: usize = 12;
const MAX_SUMMARY_CHARS: usize = 300;
const OPTIONS_PER_QUESTION: RangeInclusive<usize> = 2..=9;

/// The tools whose cards are about an agent are offered only if an agent is shared.
pub fn definitions(scope: &ToolScope) -> Vec<ToolDefinition> {
    let mut tools = vec![
        ToolDefinition::of::<Question>(scope),
        ToolDefinition::of::<Plan>(scope),
        ToolDefinition::of::<Validation>(scope),
        ToolDefinition::of::<TableCard>(scope),
    ];

    if !scope.agents.is_empty() {
        tools.push(ToolDefinition::of::<ProposeAgentPatch>(scope));
        tools.push(ToolDefinition::of::<ProposeCaseActions>(scope));
        tools.push(ToolDefinition::of::<SuggestAction>(scope));
    }

    tools
}

/// Checks the length of a patch's summary.
pub fn check_summary(summary: &str) -> Result<()> {
    let length = summary.trim().chars().count();

    check_count("summary, in characters", length, 1..=MAX_SUMMARY_CHARS)
}

pub fn check_count(field: &str, count: usize, allowed: RangeInclusive<usize>) -> Result<()> {
    if allowed.contains(&count) {
        return Ok(());
    }

    let (min, max) = allowed.into_inner();
    Err(Error::usage(format!("{field}: give from {min} to {max}")))
}

/// Identifies the agent instance that a card is made for. The card applies to no other instance.
pub fn card_agent(agent: &dyn AgentBackend, instance_id: String) -> CardAgent {
    CardAgent {
        name: agent.name().to_owned(),
        address: agent.http().connection.address.to_string(),
        instance_id,
    }
}

/// Propose a change as a card. You change nothing: the console checks it, and the operator applies
/// or rejects it. Read the document first. Name only what changes, one card at a time, and never a
/// secret.
#[derive(Deserialize, JsonSchema)]
struct ProposeAgentPatch {
    agent: Option<String>,
    /// "settings", with paths inside its values; or "case:ID", with paths inside the case's fields.
    target: String,
    /// One line for the operator.
    summary: String,
    ops: Vec<Op>,
}

impl Tool for ProposeAgentPatch {
    const NAME: &str = "propose_patch";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        check_summary(&self.summary)?;
        let agent = scope.agent(self.agent.as_deref())?;

        let current = read_target(agent, &self.target).await?;
        let checked = proposal::check(&current, &self.ops).context("refused")?;

        let agent = card_agent(agent, checked.instance_id);
        let version = checked.version;
        let target = match current {
            TargetState::Case(case) => CardTarget::Case {
                agent,
                id: case.id.clone(),
                version,
            },
            _ => CardTarget::Settings { agent, version },
        };

        let patch = CardPatch {
            target,
            summary: self.summary,
            ops: self.ops,
            changes: checked.changes,
            cautions: checked.cautions,
        };
        Ok(ToolOutput::card(CardBody::Patch(patch.into())))
    }
}

/// Reads the settings or the case that a patch is meant for.
async fn read_target(agent: &dyn AgentBackend, target: &str) -> Result<TargetState> {
    if target == "settings" {
        let settings = agent.settings(None).await?;
        return Ok(TargetState::Settings(settings));
    }

    let Some(case_id) = target.strip_prefix("case:") else {
        return Err(Error::usage("target: write \"settings\" or \"case:ID\""));
    };
    let case = agent.case(case_id.trim()).await?;

    Ok(TargetState::Case(Arc::new(case)))
}

/// Suggest a step as a card. It only opens that screen or prompt for the operator, and runs
/// nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SuggestAction {
    agent: Option<String>,
    action: SuggestedAction,
    /// The case's id, for an action on a case.
    #[serde(default)]
    subject: String,
    /// Why you suggest it, in a line.
    #[serde(default)]
    why: String,
}

impl Tool for SuggestAction {
    const NAME: &str = "suggest_action";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        let agent = scope.agent(self.agent.as_deref())?;
        let info = agent.info().await?;

        let read_case = async || {
            let result = agent.case(&self.subject).await;

            result.map_err(|error| error.context("subject"))
        };
        let is_allowed = match self.action {
            SuggestedAction::ResolveCase => read_case().await?.offers(ActionKind::Resolve),
            SuggestedAction::ResumeCase => read_case().await?.offers(ActionKind::Resume),
            SuggestedAction::OpenCase => {
                // Any case can be opened, provided that it exists.
                read_case().await?;
                true
            }
            SuggestedAction::OpenSettings => info.offers(Feature::Settings),
            SuggestedAction::OpenEvents => true,
        };
        if !is_allowed {
            return Err(Error::failed("the agent does not allow that now"));
        }

        let suggestion = Suggestion {
            agent: card_agent(agent, info.instance_id),
            action: self.action,
            subject: self.subject,
            why: self.why,
        };
        Ok(ToolOutput::card(CardBody::Action(suggestion)))
    }
}

impl Tool for Question {
    const NAME: &str = "ask_question";
    const ENDS_TURN: bool = true;

    async fn run(self, _: &ToolScope) -> Result<ToolOutput> {
        check_count("options", self.options.len(), OPTIONS_PER_QUESTION)?;

        let is_blank = |text: &String| text.trim().is_empty();
        if is_blank(&self.question) || self.options.iter().any(is_blank) {
            return Err(Error::usage("the question and each option need some text"));
        }

        Ok(ToolOutput::card(CardBody::Question(self)))
    }
}

impl Tool for Plan {
    const NAME: &str = "show_plan";

    async fn run(self, _: &ToolScope) -> Result<ToolOutput> {
        check_count("steps", self.steps.len(), 1..=MAX_ROWS)?;

        Ok(ToolOutput::card(CardBody::Plan(self)))
    }
}

impl Tool for Validation {
    const NAME: &str = "show_validation";

    async fn run(mut self, scope: &ToolScope) -> Result<ToolOutput> {
        if scope.design.is_some() {
            check_count("checks", self.checks.len(), 0..=MAX_ROWS)?;
            self.console_checks = scope
                .with_design(|design, _| Ok(report::checks_of(&design.current()?.document)))
                .await?;
        } else {
            check_count("checks", self.checks.len(), 1..=MAX_ROWS)?;
            self.console_checks.clear();
        }

        Ok(ToolOutput::card(CardBody::Validation(self)))
    }
}

impl Tool for TableCard {
    const NAME: &str = "show_table";

    async fn run(self, _: &ToolScope) -> Result<ToolOutput> {
        check_count("columns", self.columns.len(), 1..=MAX_COLUMNS)?;
        check_count("rows", self.rows.len(), 0..=MAX_ROWS)?;

        for (index, row) in self.rows.iter().enumerate() {
            if row.len() != self.columns.len() {
                let message = format!("rows[{index}]: give one cell for each column");
                return Err(Error::usage(message));
            }
        }

        Ok(ToolOutput::card(CardBody::Table(self)))
    }
}
