//! The tool that proposes one action for many cases, as one card.
//!
//! The doc comments on the input types are written for the model.

use futures_util::{StreamExt, stream};
use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    agent_tools::{READS_AT_ONCE, given},
    card_tools::{card_agent, check_count},
    scope::ToolScope,
    tool::{Tool, ToolOutput},
};
use crate::{
    cards::{CardBody, CaseActions, ProposedAction, ProposedCase},
    clients::AgentBackend,
    error::{Error, Result},
    json,
    model::case::Case,
    text,
    workflows::case_proposal,
};

const MAX_CASES: usize = 200;
const MAX_REASON_CHARS: usize = 300;
const TITLE_WIDTH: usize = 400;
const PROBLEM_WIDTH: usize = 200;
const MOST_PROBLEMS_LISTED: usize = 10;

/// Propose one action for up to 200 cases of one agent, as one card. Prefer this to a card for
/// each case. You change nothing: the console checks each case, and the operator decides. If any
/// case does not fit, no card is made, and the error names those cases.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposeCaseActions {
    agent: Option<String>,
    action: ActionName,
    /// The ids of the cases.
    #[schemars(with = "Vec<String>")]
    cases: Vec<Value>,
    /// One line, which the operator may take as the reason in the audit log.
    reason: String,
    /// For select: the id of a candidate that each of the cases has.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    candidate: Option<Value>,
    /// For select: the candidate's kind, if its id alone does not tell.
    kind: Option<String>,
    /// For correct: the new values of fields, or of the arguments of each case's tool call. Name
    /// only what changes.
    fields: Option<Map<String, Value>>,
}

/// One of the actions that list_cases gives for each of the cases.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ActionName {
    Resolve,
    Resume,
    Select,
    Correct,
    Approve,
    Reject,
}

/// The ids of the cases that do not fit, by why they do not.
#[derive(Default)]
struct Problems(IndexMap<String, Vec<String>>);

impl Tool for ProposeCaseActions {
    const NAME: &str = "propose_case_actions";

    async fn run(self, scope: &ToolScope) -> Result<ToolOutput> {
        self.check_input()?;
        let agent = scope.agent(self.agent.as_deref())?;
        let instance_id = agent.info().await?.instance_id;

        let mut problems = Problems::default();
        let ids = self.cases.iter().map(json::plain_text).collect();
        let cases = read_cases(ids, agent, &mut problems).await;
        let Some(first) = cases.first() else {
            return Err(problems.into_error());
        };

        let mut card = CaseActions {
            agent: card_agent(agent, instance_id),
            action: self.action_for(first)?,
            cases: Vec::new(),
            reason: self.reason.trim().to_owned(),
            cautions: Vec::new(),
        };
        for case in &cases {
            if let Err(why) = add_case(&mut card, case) {
                problems.add(&case.id, &why);
            }
        }

        if !problems.0.is_empty() {
            return Err(problems.into_error());
        }
        Ok(ToolOutput::card(CardBody::CaseActions(card.into())))
    }
}

impl ProposeCaseActions {
    fn check_input(&self) -> Result<()> {
        check_count("cases", self.cases.len(), 1..=MAX_CASES)?;

        let reason_length = self.reason.trim().chars().count();
        check_count("reason, in characters", reason_length, 1..=MAX_REASON_CHARS)?;

        let has_candidate = !self.candidate_id().is_empty();
        if has_candidate != (self.action == ActionName::Select) {
            return Err(Error::usage("candidate: give it for select, and only then"));
        }

        let has_fields = self
            .fields
            .as_ref()
            .is_some_and(|fields| !fields.is_empty());
        if has_fields != (self.action == ActionName::Correct) {
            return Err(Error::usage("fields: give them for correct, and only then"));
        }

        Ok(())
    }

    /// Empty if none is given. A model may give the whole candidate, as it was listed.
    fn candidate_id(&self) -> String {
        match &self.candidate {
            Some(candidate) => json::plain_text(candidate.get("id").unwrap_or(candidate)),
            None => String::new(),
        }
    }

    fn candidate_kind(&self) -> Option<&str> {
        let candidate = self.candidate.as_ref();
        let in_candidate = candidate.and_then(|candidate| candidate["kind"].as_str());

        given(self.kind.as_deref()).or(in_candidate)
    }

    /// The first case tells the kind of a candidate, and the JSON type of its id.
    fn action_for(&self, first: &Case) -> Result<ProposedAction> {
        let action = match self.action {
            ActionName::Resolve => ProposedAction::Resolve,
            ActionName::Resume => ProposedAction::Resume,
            ActionName::Approve => ProposedAction::Approve,
            ActionName::Reject => ProposedAction::Reject,
            ActionName::Correct => ProposedAction::Correct {
                fields: self.fields.clone().unwrap_or_default(),
            },
            ActionName::Select => {
                case_proposal::selection_in(first, &self.candidate_id(), self.candidate_kind())
                    .map_err(|why| {
                        Error::failed(format!("no card was made. {}: {why}", first.id))
                    })?
            }
        };

        Ok(action)
    }
}

/// Reads each case in full. Those that cannot be read are added to the problems.
async fn read_cases(
    ids: IndexSet<String>,
    agent: &dyn AgentBackend,
    problems: &mut Problems,
) -> Vec<Case> {
    let mut reads = Vec::new();
    for id in &ids {
        reads.push(agent.case(id));
    }
    let results: Vec<Result<Case>> = stream::iter(reads).buffered(READS_AT_ONCE).collect().await;

    let mut cases = Vec::new();
    for (id, result) in ids.iter().zip(results) {
        match result {
            Ok(case) => cases.push(case),
            Err(error) => problems.add(id, &error.message),
        }
    }

    cases
}

/// Adds the case at its present version, or says why the card's action does not fit it.
fn add_case(card: &mut CaseActions, case: &Case) -> Result<(), String> {
    // Two spellings of an id may lead to the same case.
    if card.cases.iter().any(|added| added.id == case.id) {
        return Ok(());
    }

    let checked = case_proposal::check(&card.action, case)?;
    let version = case.version.clone().ok_or("it has no readable version")?;

    for caution in checked.cautions {
        if !card.cautions.contains(&caution) {
            card.cautions.push(caution);
        }
    }
    card.cases.push(ProposedCase {
        id: case.id.clone(),
        label: case.label.clone(),
        title: text::clip(&case.title, TITLE_WIDTH).into_owned(),
        version,
        effect: text::clip(&checked.effect, TITLE_WIDTH).into_owned(),
    });

    Ok(())
}

impl Problems {
    fn add(&mut self, id: &str, why: &str) {
        let why = text::clip(why, PROBLEM_WIDTH).into_owned();
        let id = text::clip(id, PROBLEM_WIDTH).into_owned();

        self.0.entry(why).or_default().push(id);
    }

    /// Names every case, so that the model can propose again without them.
    fn into_error(self) -> Error {
        let mut sentences = vec!["no card was made".to_owned()];
        let mut other_ids = Vec::new();

        for (position, (why, ids)) in self.0.into_iter().enumerate() {
            if position < MOST_PROBLEMS_LISTED {
                sentences.push(format!("{}: {why}", ids.join(", ")));
            } else {
                other_ids.extend(ids);
            }
        }
        if !other_ids.is_empty() {
            sentences.push(format!("{}: other problems", other_ids.join(", ")));
        }

        Error::failed(sentences.join(". "))
    }
}
