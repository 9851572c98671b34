//! Builds the queue's rows, groups and lines, and carries the selection over to them.

use std::{
    collections::{HashMap, HashSet},
    mem,
};

use super::{AgentCase, CaseIdentity, Entry, ListRules, Queue, Shelf};
use crate::{
    app::{
        components::list_detail::follow_selection,
        panes::cases::columns::columns_for,
        state::{State, remote::Remote},
    },
    model::{annotation::Annotations, case::CaseListing, ids::ByAgent},
    widgets::table::{self, Column},
    workflows::filter::FilterQuery,
};

impl Queue {
    /// Replaces the rows. If the selected case is not among the new rows, its nearest neighbour is
    /// selected, and the case that was selected is returned.
    pub fn rebuild(
        &mut self,
        listings: &ByAgent<&Remote<CaseListing>>,
        rules: &ListRules,
        state: &State,
    ) -> Option<AgentCase> {
        let arrangement = rules.arrangement;
        let old = Self {
            rows: mem::take(&mut self.rows),
            groups: mem::take(&mut self.groups),
            entries: mem::take(&mut self.entries),
            selected_index: self.selected_index,
            ..Self::default()
        };

        self.rows = self.cases_on_shelf(listings, rules.annotations, state);
        self.unfiltered_count = self.rows.len();
        self.rows.retain(|row| passes(rules.filter, row, state));

        self.sorter.sort(&mut self.rows, &arrangement.order, state);
        if let Some(grouping) = arrangement.grouping {
            // A group that a batch is emptying must not sink down the list, with the selection.
            let fixed_order = if self.marks.is_empty() {
                &[]
            } else {
                old.groups.as_slice()
            };
            self.groups = grouping.gather(&mut self.rows, fixed_order, state);
        }
        self.entries = self.visible_entries();
        self.columns = columns_for(&self.rows, arrangement, self.shelf, state);

        let wanted_width = table::wanted_width(self.columns.iter().map(Column::width));
        self.wanted_width = self.wanted_width.max(wanted_width);

        self.follow_selection_of(&old)
    }

    /// Returns the cases of the shelf that is shown, and unmarks those of the other.
    fn cases_on_shelf(
        &mut self,
        listings: &ByAgent<&Remote<CaseListing>>,
        annotations: &Annotations,
        state: &State,
    ) -> Vec<AgentCase> {
        let mut awake = Vec::new();
        let mut snoozed = Vec::new();
        let mut wakings = Vec::new();

        for (agent, listing) in listings.with_ids() {
            for case in listing.cases() {
                self.cause_colours.learn(&case.reason_code);

                let case = case.clone();
                let row = AgentCase { agent, case };
                match row.snooze(annotations, state) {
                    Some(snooze) => {
                        wakings.push(snooze.until);
                        snoozed.push(row);
                    }
                    None => awake.push(row),
                }
            }
        }
        self.snoozed_count = snoozed.len();
        self.next_waking = wakings.into_iter().min();

        match self.shelf {
            Shelf::Awake => {
                self.unmark(&snoozed);
                awake
            }
            Shelf::Snoozed => {
                self.unmark(&awake);
                snoozed
            }
        }
    }

    fn unmark(&mut self, rows: &[AgentCase]) {
        let unwanted: HashSet<_> = rows.iter().map(AgentCase::identity).collect();

        self.marks
            .retain(|mark| !unwanted.contains(&mark.identity()));
    }

    pub(super) fn visible_entries(&self) -> Vec<Entry> {
        if self.groups.is_empty() {
            return (0..self.rows.len()).map(Entry::Case).collect();
        }

        let mut entries = Vec::new();
        for (index, group) in self.groups.iter().enumerate() {
            entries.push(Entry::Heading(index));
            if !self.folds.is_folded(&group.name) {
                entries.extend(group.rows.clone().map(Entry::Case));
            }
        }
        entries
    }

    /// Selects what was selected in `old`. A case that has gone gives way to another case rather
    /// than to a heading, and is returned.
    fn follow_selection_of(&mut self, old: &Self) -> Option<AgentCase> {
        let lines = self.lines_by_subject();
        let line_of = |entry: &Entry| lines.get(&old.subject_of(*entry)).copied();
        let line_of_case = |entry: &Entry| match entry {
            Entry::Case(_) => line_of(entry),
            Entry::Heading(_) => None,
        };

        let mut new_index = None;
        if old.selected().is_some() {
            new_index = follow_selection(&old.entries, old.selected_index, line_of_case);
        }
        if new_index.is_none() {
            new_index = follow_selection(&old.entries, old.selected_index, line_of);
        }

        let lost_selection = old
            .selected()
            .filter(|row| !lines.contains_key(&Subject::Case(row.identity())))
            .cloned();

        self.select(new_index.unwrap_or(0));
        lost_selection
    }

    /// The line of each group and case. A case that is folded away has the line of its heading.
    fn lines_by_subject(&self) -> HashMap<Subject<'_>, usize> {
        let mut lines = HashMap::with_capacity(self.rows.len() + self.groups.len());

        for (line, entry) in self.entries.iter().enumerate() {
            lines.insert(self.subject_of(*entry), line);

            if let Entry::Heading(group) = entry
                && self.folds.is_folded(&self.groups[*group].name)
            {
                for row in self.rows_of(&self.groups[*group]) {
                    lines.insert(Subject::Case(row.identity()), line);
                }
            }
        }

        lines
    }

    fn subject_of(&self, entry: Entry) -> Subject<'_> {
        match entry {
            Entry::Heading(group) => Subject::Group(&self.groups[group].name),
            Entry::Case(row) => Subject::Case(self.rows[row].identity()),
        }
    }
}

/// What a line is about. Unlike an [`Entry`], it means the same after the list is rebuilt.
#[derive(PartialEq, Eq, Hash)]
enum Subject<'a> {
    Group(&'a str),
    Case(CaseIdentity<'a>),
}

fn passes(filter: &FilterQuery, row: &AgentCase, state: &State) -> bool {
    filter.matches_case(&row.case, state.agents[row.agent].name())
}
