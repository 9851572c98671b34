//! The rows of the Cases tab, from all agents: their groups, the selection and the marks.
//!
//! The selection and the marks follow a case by its identity, so a refresh never moves them to
//! another case unnoticed.

mod building;

use std::{
    collections::{HashMap, HashSet},
    mem,
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    arrangement::Arrangement,
    changes::has_changed,
    columns::CauseColours,
    groups::{Folds, Group},
    order::Sorter,
};
use crate::{
    app::state::State,
    config::Address,
    model::{
        annotation::{Annotations, CaseKey, Note, Snooze},
        case::Case,
        ids::{AgentId, ByAgent},
    },
    widgets::table::Column,
    workflows::filter::{FieldName, FilterQuery},
};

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

    /// The value of one of the case's fields, as text.
    pub fn field_value(&self, field: &FieldName, state: &State) -> Option<String> {
        field.value_in_case(&self.case, state.agents[self.agent].name())
    }

    /// What the case's note and snooze are stored under.
    pub fn key(&self, state: &State) -> CaseKey {
        CaseKey::new(self.address(state), &self.case)
    }

    pub fn note<'a>(&self, annotations: &'a Annotations, state: &State) -> Option<&'a Note> {
        annotations.note(self.address(state), &self.case)
    }

    /// The case's snooze, unless that has ended.
    pub fn snooze<'a>(&self, annotations: &'a Annotations, state: &State) -> Option<&'a Snooze> {
        annotations.snooze(self.address(state), &self.case, state.now)
    }

    fn address<'a>(&self, state: &'a State) -> &'a Address {
        &state.agents[self.agent].connection.address
    }

    fn identity(&self) -> CaseIdentity<'_> {
        CaseIdentity {
            agent: self.agent,
            instance_id: &self.case.instance_id,
            case_id: &self.case.id,
        }
    }
}

/// Which of the open cases are listed. The snoozed ones are never mixed with the others.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Shelf {
    #[default]
    Awake,
    Snoozed,
}

/// One line of the list.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    /// The heading of the group at this index.
    Heading(usize),
    /// The row at this index.
    Case(usize),
}

/// What decides which cases are listed, and how.
pub struct ListRules<'a> {
    pub filter: &'a FilterQuery,
    pub arrangement: &'a Arrangement,
    pub annotations: &'a Annotations,
}

/// The cases that pass the filter, in order, with the selection and the marks.
#[derive(Default)]
pub struct Queue {
    /// The cases that pass the filter, including those in folded groups.
    pub rows: Vec<AgentCase>,
    /// Empty unless the queue is grouped.
    pub groups: Vec<Group>,
    /// The lines of the list: the headings, and the cases that are not folded away.
    pub entries: Vec<Entry>,
    pub folds: Folds,
    pub columns: Vec<Column>,
    /// The most width that the columns have asked for. It never shrinks, so that the panels hold
    /// still while cases are filtered or resolved.
    pub wanted_width: usize,
    pub cause_colours: CauseColours,
    sorter: Sorter,

    pub shelf: Shelf,
    /// How many cases the shelf has.
    pub unfiltered_count: usize,
    pub snoozed_count: usize,
    /// When the first snooze runs out.
    pub next_waking: Option<Timestamp>,

    /// An index into `entries`.
    pub selected_index: usize,
    /// The selected case as it was when the operator selected it. Later changes are pointed out.
    pub selected_as_read: Option<AgentCase>,
    /// Each marked case as it was when the operator marked it.
    pub marks: Vec<AgentCase>,
}

impl Queue {
    /// The selected case. `None` if the list is empty, or a heading is selected.
    pub fn selected(&self) -> Option<&AgentCase> {
        match self.entries.get(self.selected_index)? {
            Entry::Case(row) => self.rows.get(*row),
            Entry::Heading(_) => None,
        }
    }

    /// The group whose heading is selected.
    pub fn selected_group(&self) -> Option<&Group> {
        match self.entries.get(self.selected_index)? {
            Entry::Heading(group) => self.groups.get(*group),
            Entry::Case(_) => None,
        }
    }

    /// The group whose heading or one of whose cases is selected.
    pub fn group_at_selection(&self) -> Option<&Group> {
        match self.entries.get(self.selected_index)? {
            Entry::Heading(group) => self.groups.get(*group),
            Entry::Case(row) => self.groups.iter().find(|group| group.rows.contains(row)),
        }
    }

    pub fn rows_of(&self, group: &Group) -> &[AgentCase] {
        self.rows.get(group.rows.clone()).unwrap_or_default()
    }

    /// The line of the next case below the selection, or the selected line if there is none.
    pub fn next_case_index(&self) -> usize {
        let mut below = self.selected_index + 1..self.entries.len();

        below
            .find(|index| matches!(self.entries[*index], Entry::Case(_)))
            .unwrap_or(self.selected_index)
    }

    /// Selects a line. An index past the end selects the last line.
    pub fn select(&mut self, index: usize) {
        self.selected_index = index.min(self.entries.len().saturating_sub(1));

        let is_same_case = match (&self.selected_as_read, self.selected()) {
            (Some(before), Some(selected)) => before.is_same_case(selected),
            _ => false,
        };
        if !is_same_case {
            self.selected_as_read = self.selected().cloned();
        }
    }

    /// Unfolds the case's group if that is needed, and returns the case's line.
    pub fn reveal(&mut self, agent: AgentId, case_id: &str) -> Option<usize> {
        let is_wanted = |row: &AgentCase| row.agent == agent && row.case.id == case_id;
        let row = self.rows.iter().position(is_wanted)?;

        let group = self.groups.iter().find(|group| group.rows.contains(&row));
        if let Some(group) = group
            && self.folds.is_folded(&group.name)
        {
            self.folds.toggle(&group.name);
            self.entries = self.visible_entries();
        }

        let mut entries = self.entries.iter();
        entries.position(|entry| *entry == Entry::Case(row))
    }

    /// How many cases of each group are marked.
    pub fn marked_counts(&self) -> Vec<usize> {
        if self.groups.is_empty() || self.marks.is_empty() {
            return vec![0; self.groups.len()];
        }

        let marked: HashSet<_> = self.marks.iter().map(AgentCase::identity).collect();
        let is_marked = |row: &&AgentCase| marked.contains(&row.identity());

        self.groups
            .iter()
            .map(|group| self.rows_of(group).iter().filter(is_marked).count())
            .collect()
    }

    /// Marks the cases of the selected group as they are now, or unmarks them if all are so marked.
    pub fn toggle_group_marks(&mut self) {
        let Some(group) = self.selected_group() else {
            return;
        };
        let members = self.rows_of(group).to_vec();
        let current: HashMap<_, _> = members.iter().map(|row| (row.identity(), row)).collect();

        let mut up_to_date_count = 0;
        for mark in mem::take(&mut self.marks) {
            match current.get(&mark.identity()).copied() {
                Some(row) if has_changed(&mark.case, &row.case) => {}
                Some(_) => up_to_date_count += 1,
                None => self.marks.push(mark),
            }
        }

        if up_to_date_count < members.len() {
            self.marks.extend_from_slice(&members);
        }
    }

    /// The case as it was when it was marked, or `None` if it is not marked.
    pub fn mark_of(&self, row: &AgentCase) -> Option<&AgentCase> {
        self.marks.iter().find(|mark| mark.is_same_case(row))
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
}
