//! The rows of the Cases tab, from all agents: their order, the selection and the marks.
//!
//! The selection and the marks follow a case by its identity, so a refresh never moves them to
//! another case unnoticed.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use crate::{
    app::{
        components::list_detail::follow_selection,
        state::{State, remote::Remote},
    },
    model::{
        case::{ActionKind, Case, CaseListing},
        ids::{AgentId, ByAgent},
    },
    widgets::table::Column,
    workflows::filter::FilterQuery,
};

const MARK_WIDTH: usize = 1;
const AGE_WIDTH: usize = 3;
const MAX_LABEL_WIDTH: usize = 22;
const MAX_AGENT_WIDTH: usize = 12;
const MAX_CAUSE_WIDTH: usize = 20;

/// One reading of a case, and the agent that it was read from.
#[derive(Clone, Debug)]
pub struct AgentCase {
    pub agent: AgentId,
    pub case: Arc<Case>,
}

/// What tells one case from another. Two agents, or two instances of one, may use the same id.
#[derive(PartialEq, Eq, Hash)]
struct CaseIdentity<'a> {
    agent: AgentId,
    instance_id: &'a str,
    case_id: &'a str,
}

impl AgentCase {
    /// Whether both are readings of the same case, at any version.
    pub fn is_same_case(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    /// Whether this console is sending a write to the case.
    pub fn is_being_written(&self, state: &State) -> bool {
        state.outbox.is_sending(self.agent, &self.case.target())
    }

    /// Whether any console has sent the case a write whose outcome is not known.
    pub fn has_unsettled_write(&self, state: &State) -> bool {
        let target = self.case.target();

        state.unsettled_write(self.agent, &target).is_some()
    }

    fn identity(&self) -> CaseIdentity<'_> {
        CaseIdentity {
            agent: self.agent,
            instance_id: &self.case.instance_id,
            case_id: &self.case.id,
        }
    }
}

/// The order of the rows.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum SortOrder {
    #[default]
    Oldest,
    Newest,
    Agent,
    Cause,
    Title,
}

impl SortOrder {
    pub const ALL: [Self; 5] = [
        Self::Oldest,
        Self::Newest,
        Self::Agent,
        Self::Cause,
        Self::Title,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Oldest => "oldest first",
            Self::Newest => "newest first",
            Self::Agent => "by agent",
            Self::Cause => "by cause",
            Self::Title => "by title",
        }
    }

    /// Rows that are equal in this order stay oldest first.
    fn sort(self, rows: &mut [AgentCase]) {
        rows.sort_by_key(|row| row.case.created.unwrap_or(Timestamp::MAX));

        match self {
            Self::Oldest => {}
            Self::Newest => rows.reverse(),
            Self::Agent => rows.sort_by_key(|row| row.agent),
            Self::Cause => rows.sort_by(|a, b| a.case.reason_code.cmp(&b.case.reason_code)),
            Self::Title => rows.sort_by_cached_key(|row| row.case.title.to_lowercase()),
        }
    }
}

/// The cases that pass the filter, in order, with the selection and the marks.
#[derive(Default)]
pub struct Queue {
    pub rows: Vec<AgentCase>,
    pub unfiltered_count: usize,
    pub columns: Vec<Column>,
    pub order: SortOrder,
    pub selected_index: usize,
    /// The selected case as it was when the operator selected it. Later changes are pointed out.
    pub selected_as_read: Option<AgentCase>,
    /// Each marked case as it was when the operator marked it.
    pub marks: Vec<AgentCase>,
}

impl Queue {
    pub fn selected(&self) -> Option<&AgentCase> {
        self.rows.get(self.selected_index)
    }

    /// Selects a row. An index past the end selects the last row.
    pub fn select(&mut self, index: usize) {
        self.selected_index = index.min(self.rows.len().saturating_sub(1));

        let is_same_case = match (&self.selected_as_read, self.selected()) {
            (Some(before), Some(selected)) => before.is_same_case(selected),
            _ => false,
        };
        if !is_same_case {
            self.selected_as_read = self.selected().cloned();
        }
    }

    pub fn position_of(&self, agent: AgentId, case_id: &str) -> Option<usize> {
        self.rows
            .iter()
            .position(|row| row.agent == agent && row.case.id == case_id)
    }

    /// The case as it was when it was marked, or `None` if it is not marked.
    pub fn mark_of(&self, row: &AgentCase) -> Option<&AgentCase> {
        self.marks.iter().find(|mark| mark.is_same_case(row))
    }

    /// The word for an action on the marked cases. It is the word of those that offer the action
    /// if they all agree, and otherwise the usual word.
    pub fn verb_for_marks(&self, kind: ActionKind) -> &'static str {
        let mut actions = self.marks.iter().filter_map(|mark| mark.case.action(kind));
        let Some(first) = actions.next() else {
            return kind.verb();
        };

        let all_agree = actions.all(|action| action.verb == first.verb);
        if all_agree { first.verb } else { kind.verb() }
    }

    /// Unmarks the cases that have left their agent's queue, and returns the last of them.
    pub fn unmark_departed_cases(&mut self, state: &State) -> Option<AgentCase> {
        if self.marks.is_empty() {
            return None;
        }

        let queued_ids: ByAgent<HashSet<&str>> = state.agents.map(|agent| {
            let cases = state.agents[agent].queue.cases();
            cases.iter().map(|case| case.id.as_str()).collect()
        });

        self.marks
            .extract_if(.., |mark| {
                !queued_ids[mark.agent].contains(mark.case.id.as_str())
            })
            .last()
    }

    /// Replaces the rows. If the selected case is not among the new rows, its nearest neighbour is
    /// selected, and the case that was selected is returned.
    pub fn rebuild(
        &mut self,
        listings: &ByAgent<&Remote<CaseListing>>,
        filter: &FilterQuery,
        state: &State,
    ) -> Option<AgentCase> {
        let mut new_rows = matching_rows(listings, filter, state);
        self.order.sort(&mut new_rows);

        let mut new_positions = HashMap::with_capacity(new_rows.len());
        for (position, row) in new_rows.iter().enumerate() {
            new_positions.insert(row.identity(), position);
        }
        let new_position = |old_row: &AgentCase| new_positions.get(&old_row.identity()).copied();

        let new_index = follow_selection(&self.rows, self.selected_index, new_position);
        let lost_selection = self
            .selected()
            .filter(|selected| new_position(selected).is_none())
            .cloned();

        self.unfiltered_count = listings.iter().map(|listing| listing.cases().len()).sum();
        self.columns = columns_for(&new_rows, state);
        self.rows = new_rows;
        self.select(new_index.unwrap_or(0));

        lost_selection
    }
}

fn matching_rows(
    listings: &ByAgent<&Remote<CaseListing>>,
    filter: &FilterQuery,
    state: &State,
) -> Vec<AgentCase> {
    let mut rows = Vec::new();

    for (agent, listing) in listings.with_ids() {
        let extra_fields = [("agent", state.agents[agent].name())];

        for case in listing.cases() {
            if filter.matches(case.searched_json(), &extra_fields) {
                let case = case.clone();
                rows.push(AgentCase { agent, case });
            }
        }
    }

    rows
}

fn columns_for(rows: &[AgentCase], state: &State) -> Vec<Column> {
    let labels = rows.iter().map(|row| &row.case.label);
    let agent_names = state.agents.iter().map(|agent| agent.name());
    let causes = rows.iter().map(|row| &row.case.reason_code);

    vec![
        Column::fixed("", MARK_WIDTH),
        Column::fitting("case", labels, MAX_LABEL_WIDTH),
        Column::fixed("age", AGE_WIDTH),
        Column::fitting("agent", agent_names, MAX_AGENT_WIDTH).only_if(state.agents.len() > 1),
        Column::flexible("title"),
        Column::fitting("cause", causes, MAX_CAUSE_WIDTH).optional(),
    ]
}
