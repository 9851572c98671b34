//! The handover's cases: what is open, by cause, and what the operator has noted or snoozed.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    config::Address,
    model::{
        annotation::{Annotations, CaseKey},
        case::Case,
    },
    workflows::fleet::AgentSurvey,
};

/// The open cases of one cause.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cause {
    /// Empty for the cases that give none.
    pub cause: String,
    pub count: usize,
    /// The agent with the most cases comes first.
    pub agents: Vec<AgentCount>,
    pub oldest: OldestCase,
}

/// How many cases of a cause one agent has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentCount {
    pub agent: String,
    pub count: usize,
}

/// The case of a cause that has waited longest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OldestCase {
    pub agent: String,
    pub case: String,
    pub title: String,
    pub created_at: Option<Timestamp>,
}

/// A case that has a note, a snooze or both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnnotatedCase {
    pub agent: String,
    pub case: String,
    /// Known only if the case is in the queue.
    pub title: Option<String>,
    /// `None` if the agent's queue could not be read to its end.
    pub is_open: Option<bool>,
    pub note: Option<String>,
    pub snoozed_until: Option<Timestamp>,
}

/// A case, and the name of its agent.
struct AgentCase<'a> {
    agent: &'a str,
    case: &'a Case,
}

fn open_cases(survey: &AgentSurvey) -> impl Iterator<Item = &Case> {
    let cases = survey.queue.iter().flat_map(|listing| &listing.cases);

    cases.map(|case| &**case)
}

pub(super) fn by_cause(surveys: &[AgentSurvey]) -> Vec<Cause> {
    let mut groups: IndexMap<&str, Vec<AgentCase>> = IndexMap::new();
    for survey in surveys {
        for case in open_cases(survey) {
            let agent = &survey.name;
            let group = groups.entry(&case.reason_code).or_default();
            group.push(AgentCase { agent, case });
        }
    }

    let mut causes: Vec<Cause> = groups.values().filter_map(|group| sum_up(group)).collect();
    causes.sort_by_key(|cause| Reverse(cause.count));
    causes
}

/// `None` if there are no cases.
fn sum_up(group: &[AgentCase]) -> Option<Cause> {
    let oldest = group
        .iter()
        .min_by_key(|member| member.case.created.unwrap_or(Timestamp::MAX))?;

    let mut agents: Vec<AgentCount> = group
        .chunk_by(|one, other| one.agent == other.agent)
        .filter_map(|members| {
            Some(AgentCount {
                agent: members.first()?.agent.to_owned(),
                count: members.len(),
            })
        })
        .collect();
    agents.sort_by_key(|agent| Reverse(agent.count));

    Some(Cause {
        cause: oldest.case.reason_code.clone(),
        count: group.len(),
        agents,
        oldest: OldestCase {
            agent: oldest.agent.to_owned(),
            case: oldest.case.id.clone(),
            title: oldest.case.title.clone(),
            created_at: oldest.case.created,
        },
    })
}

/// One agent's notes and running snoozes. A note on a case that is known to have left the queue is
/// included only if it was written after `since`.
pub(super) fn annotated(
    annotations: &Annotations,
    address: &Address,
    survey: &AgentSurvey,
    since: Timestamp,
    now: Timestamp,
) -> Vec<AnnotatedCase> {
    let queue: HashMap<CaseKey, &Case> = open_cases(survey)
        .map(|case| (CaseKey::new(address, case), case))
        .collect();
    let is_queue_complete = survey.open_cases().is_some();

    let all_keys = annotations.notes.keys().chain(annotations.snoozes.keys());
    let keys: BTreeSet<&CaseKey> = all_keys
        .filter(|key| key.address == address.as_str())
        .collect();

    let mut annotated = Vec::new();
    for key in keys {
        let case = queue.get(key);
        let has_left = case.is_none() && is_queue_complete;

        let note = annotations.notes.get(key);
        let note = note.filter(|note| !has_left || note.written >= since);
        let snooze = annotations.snoozes.get(key).filter(|snooze| match case {
            Some(case) => snooze.holds(case, now),
            None => !has_left && now < snooze.until,
        });
        if note.is_none() && snooze.is_none() {
            continue;
        }

        let is_open = match case {
            Some(_) => Some(true),
            None if is_queue_complete => Some(false),
            None => None,
        };
        annotated.push(AnnotatedCase {
            agent: survey.name.clone(),
            case: key.case_id.clone(),
            title: case.map(|case| case.title.clone()),
            is_open,
            note: note.map(|note| note.text.clone()),
            snoozed_until: snooze.map(|snooze| snooze.until),
        });
    }

    annotated
}
