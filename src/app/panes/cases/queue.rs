//! The one queue across all agents: its order, its selection and its marks. All are by id, never by position.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use crate::{
    app::state::{State, remote::Remote},
    model::{
        case::{Case, Listing},
        ids::AgentId,
    },
    widgets::table::Column,
    workflows::filter::FilterQuery,
};

/// A case as it was at one moment.
#[derive(Clone, Debug)]
pub struct Item {
    pub agent: AgentId,
    pub case: Arc<Case>,
}

impl Item {
    pub fn is(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    fn identity(&self) -> (AgentId, &str, &str) {
        (self.agent, &self.case.instance_id, &self.case.id)
    }
}

pub fn has_changed(read: &Case, present: &Case) -> bool {
    read.instance_id != present.instance_id
        || (present.version.is_some() && read.version != present.version)
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sort {
    #[default]
    Oldest,
    Newest,
    Agent,
    ReasonCode,
    Title,
}

pub const SORTS: [(Sort, &str); 5] = [
    (Sort::Oldest, "oldest first"),
    (Sort::Newest, "newest first"),
    (Sort::Agent, "by agent"),
    (Sort::ReasonCode, "by reason code"),
    (Sort::Title, "by title"),
];

#[derive(Default)]
pub struct Queue {
    pub rows: Vec<Item>,
    /// Before the filter.
    pub total: usize,
    pub columns: Vec<Column>,
    pub index: usize,
    /// The selected case as it was when the operator came to it.
    pub read: Option<Item>,
    /// Each as it was when it was marked.
    pub marks: Vec<Item>,
    pub sort: Sort,
}

impl Queue {
    pub fn selected(&self) -> Option<&Item> {
        self.rows.get(self.index)
    }

    pub fn select(&mut self, index: usize) {
        self.index = index.min(self.rows.len().saturating_sub(1));
        if !self
            .read
            .as_ref()
            .zip(self.selected())
            .is_some_and(|(read, selected)| read.is(selected))
        {
            self.read = self.selected().cloned();
        }
    }

    pub fn mark_of(&self, item: &Item) -> Option<&Item> {
        self.marks.iter().find(|mark| mark.is(item))
    }

    /// Unmarks the cases that have left the queue, and returns one of them.
    pub fn drop_lost_marks(&mut self, state: &State) -> Option<Item> {
        self.marks.first()?;
        let queued = state.agents.with_ids().flat_map(|(index, agent)| {
            agent
                .queue
                .cases()
                .iter()
                .map(move |case| (index, &case.id))
        });
        let queued: HashSet<_> = queued.collect();
        self.marks
            .extract_if(.., |mark| !queued.contains(&(mark.agent, &mark.case.id)))
            .last()
    }

    /// Returns the selected case if it is no longer among the rows. The selection is then on its nearest neighbour.
    pub fn rebuild(
        &mut self,
        listings: &[&Remote<Listing>],
        query: &FilterQuery,
        state: &State,
    ) -> Option<Item> {
        let old = std::mem::take(&mut self.rows);
        let all = state
            .agents
            .ids()
            .zip(listings)
            .flat_map(|(agent, listing)| {
                listing.cases().iter().map(move |case| Item {
                    agent,
                    case: case.clone(),
                })
            });
        self.rows = all
            .filter(|item| {
                query.matches(
                    &item.case.raw,
                    &[("agent", state.agents[item.agent].name())],
                )
            })
            .collect();
        self.total = listings.iter().map(|listing| listing.cases().len()).sum();
        self.rows
            .sort_by_key(|item| item.case.created.unwrap_or(Timestamp::MAX));
        match self.sort {
            Sort::Oldest => {}
            Sort::Newest => self.rows.reverse(),
            Sort::Agent => self.rows.sort_by_key(|item| item.agent),
            Sort::ReasonCode => self
                .rows
                .sort_by(|a, b| a.case.reason_code.cmp(&b.case.reason_code)),
            Sort::Title => self
                .rows
                .sort_by_cached_key(|item| item.case.title.to_lowercase()),
        }
        self.columns = vec![
            Column::fixed("", 1),
            Column::fitting("case", self.rows.iter().map(|item| &item.case.label), 22),
            Column::fixed("age", 3),
            Column::fitting("agent", state.agents.iter().map(|agent| agent.name()), 12)
                .only_if(state.agents.len() > 1),
            Column::flexible("title"),
            Column::fitting(
                "reason code",
                self.rows.iter().map(|item| &item.case.reason_code),
                20,
            )
            .optional(),
        ];
        let places: HashMap<_, _> = self
            .rows
            .iter()
            .enumerate()
            .map(|(index, item)| (item.identity(), index))
            .collect();
        let place = |item: &Item| places.get(&item.identity()).copied();
        let (before, from) = old.split_at(self.index.min(old.len()));
        let gone = from
            .first()
            .filter(|selected| place(selected).is_none())
            .cloned();
        let index = from.iter().chain(before.iter().rev()).find_map(place);
        self.select(index.unwrap_or(0));
        gone
    }
}
