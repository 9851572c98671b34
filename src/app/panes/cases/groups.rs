//! Groups the queue by cause or by agent. A group has a heading, and can be folded and marked.

use std::{cmp::Reverse, collections::HashSet, ops::Range};

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CasesPane, queue::AgentCase};
use crate::app::{context::Context, state::State};

const NO_CAUSE: &str = "(no cause)";

/// What the cases of one group have in common.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Cause,
    Agent,
}

impl Grouping {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cause => "cause",
            Self::Agent => "agent",
        }
    }

    /// What a group is broken down by.
    pub fn other(self) -> Self {
        match self {
            Self::Cause => Self::Agent,
            Self::Agent => Self::Cause,
        }
    }

    /// The name of the group that the case belongs to.
    pub fn group_of<'a>(self, row: &'a AgentCase, state: &'a State) -> &'a str {
        match self {
            Self::Cause if row.case.reason_code.is_empty() => NO_CAUSE,
            Self::Cause => &row.case.reason_code,
            Self::Agent => state.agents[row.agent].name(),
        }
    }

    /// Each group's name and cases, with the largest group first. The cases keep their order.
    pub fn split<'a>(
        self,
        rows: &'a [AgentCase],
        state: &'a State,
    ) -> Vec<(&'a str, Vec<&'a AgentCase>)> {
        let mut by_name: IndexMap<&str, Vec<&AgentCase>> = IndexMap::new();
        for row in rows {
            let name = self.group_of(row, state);
            by_name.entry(name).or_default().push(row);
        }

        let mut groups: Vec<_> = by_name.into_iter().collect();
        groups.sort_by_key(|(name, cases)| (Reverse(cases.len()), *name));
        groups
    }

    /// Reorders the rows so that each group's cases stand together, and returns the groups.
    /// Those in `fixed_order` come first, in that order.
    pub fn gather(
        self,
        rows: &mut Vec<AgentCase>,
        fixed_order: &[Group],
        state: &State,
    ) -> Vec<Group> {
        let fixed_names: IndexSet<&str> = fixed_order.iter().map(|group| &*group.name).collect();
        let mut cases_by_group = self.split(rows, state);
        cases_by_group
            .sort_by_key(|(name, _)| fixed_names.get_index_of(name).unwrap_or(usize::MAX));

        let mut gathered = Vec::with_capacity(rows.len());
        let mut groups = Vec::new();

        for (name, cases) in cases_by_group {
            groups.push(Group {
                grouping: self,
                name: name.to_owned(),
                rows: gathered.len()..gathered.len() + cases.len(),
                oldest: cases.iter().filter_map(|row| row.case.created).min(),
            });
            gathered.extend(cases.into_iter().cloned());
        }

        *rows = gathered;
        groups
    }
}

/// The listed cases that have one cause, or one agent.
pub struct Group {
    pub grouping: Grouping,
    pub name: String,
    /// Where its cases are among the queue's rows. Never empty.
    pub rows: Range<usize>,
    pub oldest: Option<Timestamp>,
}

/// Which groups show only their heading. At first all do, which gives an overview.
#[derive(Default)]
pub struct Folds {
    are_all_unfolded: bool,
    /// The names of the groups for which the opposite holds.
    exceptions: HashSet<String>,
}

impl Folds {
    pub fn is_folded(&self, name: &str) -> bool {
        let is_exception = self.exceptions.contains(name);

        if self.are_all_unfolded {
            is_exception
        } else {
            !is_exception
        }
    }

    pub fn toggle(&mut self, name: &str) {
        let was_exception = self.exceptions.remove(name);
        if !was_exception {
            self.exceptions.insert(name.to_owned());
        }
    }

    pub fn fold_all(&mut self) {
        *self = Self::default();
    }

    fn unfold_all(&mut self) {
        self.are_all_unfolded = true;
        self.exceptions.clear();
    }
}

impl CasesPane {
    /// Folds or unfolds the group that the selection is in.
    pub(super) fn toggle_fold(&mut self, cx: &mut Context) {
        if let Some(group) = self.queue.group_at_selection() {
            let name = group.name.clone();
            self.queue.folds.toggle(&name);
            self.rebuild(cx);
        }
    }

    /// Unfolds all groups, or folds them all if none is folded.
    pub(super) fn toggle_all_folds(&mut self, cx: &mut Context) {
        let folds = &mut self.queue.folds;
        let mut groups = self.queue.groups.iter();

        if groups.any(|group| folds.is_folded(&group.name)) {
            folds.unfold_all();
        } else {
            folds.fold_all();
        }
        self.rebuild(cx);
    }
}
