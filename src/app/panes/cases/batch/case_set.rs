//! The cases of a batch, before the operator has said what to do with them.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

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
        let mut counts = OfferCounts::default();
        let mut first_offers = IndexMap::new();

        for row in &self.cases {
            for candidate in row.case.candidates() {
                counts.add(candidate, row.agent);

                // Without a label, nothing says that two agents mean the same by an id.
                let only_for = candidate.label.is_empty().then_some(row.agent);
                let name = (id_of(candidate), &candidate.label, only_for);
                first_offers.entry(name).or_insert((row, candidate));
            }
        }

        let mut offered = Vec::new();
        for (row, candidate) in first_offers.into_values() {
            offered.push(OfferedCandidate {
                candidate: candidate.clone(),
                origin: row.clone(),
                case_count: counts.cases_that_fit(candidate, row.agent),
            });
        }

        offered.sort_by_key(|offer| Reverse(offer.case_count));
        offered
    }
}

/// A candidate's kind, and its id as JSON.
type CandidateId<'a> = (Option<&'a str>, String);

fn id_of(candidate: &Candidate) -> CandidateId<'_> {
    (candidate.kind.as_deref(), candidate.id.to_string())
}

/// How many cases offer each id: on one agent, under one label, and both.
#[derive(Default)]
struct OfferCounts<'a> {
    by_agent: HashMap<(CandidateId<'a>, AgentId), usize>,
    by_label: HashMap<(CandidateId<'a>, &'a str), usize>,
    by_both: HashMap<(CandidateId<'a>, AgentId, &'a str), usize>,
}

impl<'a> OfferCounts<'a> {
    fn add(&mut self, candidate: &'a Candidate, agent: AgentId) {
        let id = id_of(candidate);
        let label = candidate.label.as_str();

        *self.by_agent.entry((id.clone(), agent)).or_default() += 1;
        *self.by_label.entry((id.clone(), label)).or_default() += 1;
        *self.by_both.entry((id, agent, label)).or_default() += 1;
    }

    /// On its own agent, the id of a candidate that was added is enough. On another, the label
    /// must be the same too.
    fn cases_that_fit(&self, candidate: &'a Candidate, agent: AgentId) -> usize {
        let id = id_of(candidate);
        let label = candidate.label.as_str();

        let on_own_agent = self.by_agent[&(id.clone(), agent)];
        if label.is_empty() {
            return on_own_agent;
        }

        let with_label = self.by_label[&(id.clone(), label)];
        let counted_twice = self.by_both[&(id, agent, label)];
        on_own_agent + with_label - counted_twice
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
