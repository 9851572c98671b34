//! The cases of a batch, before the operator has said what to do with them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::{
    app::panes::cases::{list_view::capitalised, queue::AgentCase},
    model::{
        case::{ActionKind, Candidate},
        draft::DraftKey,
        ids::AgentId,
    },
    text,
};

/// Some cases, each at the version that the operator has read.
#[derive(Clone, Default)]
pub struct CaseSet {
    pub cases: Vec<AgentCase>,
    /// The agent and id of each case that the operator could not see when they started the action.
    pub hidden: HashSet<(AgentId, String)>,
}

/// A candidate that the operator can pick.
#[derive(Clone)]
pub struct OfferedCandidate {
    pub candidate: Candidate,
    /// The first case that offers it.
    pub origin: AgentCase,
    /// How many cases it can be selected for.
    pub case_count: usize,
}

impl CaseSet {
    /// For example "Resolve 3 marked cases".
    pub fn title(&self, kind: ActionKind) -> String {
        let cases = text::count(self.cases.len(), "marked case");

        match kind {
            ActionKind::Select => format!("{} {cases}", kind.title()),
            _ => format!("{} {cases}", capitalised(verb_for(&self.cases, kind))),
        }
    }

    /// What was typed for one set of cases must not come back for another set. The order in which
    /// they were marked makes no difference.
    pub fn draft_key(&self, kind: ActionKind) -> DraftKey {
        let mut digest = 0;
        for AgentCase { case, .. } in &self.cases {
            digest ^= text::digest(&format!("{} {}", case.instance_id, case.id));
        }

        DraftKey::batch(kind.stored_name(), digest)
    }

    /// The candidates of all the cases, each once. Those that fit the most cases come first.
    pub fn candidates(&self) -> Vec<OfferedCandidate> {
        let mut by_name = IndexMap::new();
        let mut counts_by_id: HashMap<_, usize> = HashMap::new();
        let mut counts_by_label: HashMap<_, usize> = HashMap::new();
        let mut counts_by_both: HashMap<_, usize> = HashMap::new();

        for row in &self.cases {
            for candidate in row.case.candidates() {
                let id = (&candidate.kind, candidate.id.to_string());
                let label = &candidate.label;
                *counts_by_id.entry((id.clone(), row.agent)).or_default() += 1;
                *counts_by_label.entry((id.clone(), label)).or_default() += 1;
                *counts_by_both
                    .entry((id.clone(), row.agent, label))
                    .or_default() += 1;

                // Without a label, nothing says that two agents mean the same by an id.
                let only_for = label.is_empty().then_some(row.agent);
                by_name
                    .entry((id, label, only_for))
                    .or_insert((row, candidate));
            }
        }

        let mut offered = Vec::new();
        for ((id, label, only_for), (row, candidate)) in by_name {
            let on_own_agent = counts_by_id[&(id.clone(), row.agent)];
            let on_other_agents = match only_for {
                Some(_) => 0,
                None => {
                    counts_by_label[&(id.clone(), label)] - counts_by_both[&(id, row.agent, label)]
                }
            };

            offered.push(OfferedCandidate {
                candidate: candidate.clone(),
                origin: row.clone(),
                case_count: on_own_agent + on_other_agents,
            });
        }

        offered.sort_by_key(|offer| std::cmp::Reverse(offer.case_count));
        offered
    }
}

/// The word for an action on these cases. It is the word of those that offer the action if they
/// all agree, and otherwise the usual word.
pub fn verb_for(cases: &[AgentCase], kind: ActionKind) -> &'static str {
    let mut actions = cases.iter().filter_map(|row| row.case.action(kind));
    let Some(first) = actions.next() else {
        return kind.verb();
    };

    let all_agree = actions.all(|action| action.verb == first.verb);
    if all_agree { first.verb } else { kind.verb() }
}
