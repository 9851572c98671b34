//! Counts the values of one field of events, in bounded memory.
//!
//! The counts are exact until the values outgrow the memory allowed. The rarer half is then
//! forgotten, and the result says by how much a count may be too low.

use crate::{
    config::Dialect,
    model::event::Event,
    workflows::filter::{FieldName, Searched, ValueCount, ValueCounts},
};

const MOST_BYTES: usize = 32 * 1024 * 1024;

/// The counts so far.
#[derive(Debug)]
pub struct TopValues {
    /// For each agent, its name and the field as that agent spells it.
    agents: Vec<(String, FieldName)>,
    field: FieldName,
    counts: ValueCounts,
    event_count: u64,
    undercount: u64,
}

/// The most common values of a field.
#[derive(Clone, Debug, PartialEq)]
pub struct RankedValues {
    /// The largest count comes first.
    pub values: Vec<ValueCount>,
    /// How many different values there are, listed or not.
    pub distinct_count: usize,
    pub event_count: u64,
    /// The most by which any count may be too low. It is 0 if the counts are exact.
    pub undercount: u64,
}

impl TopValues {
    pub fn new(field: FieldName) -> Self {
        Self {
            agents: Vec::new(),
            field,
            counts: ValueCounts::default(),
            event_count: 0,
            undercount: 0,
        }
    }

    pub fn field(&self) -> &FieldName {
        &self.field
    }

    /// Counts an event of the agent with this name and dialect.
    pub fn add(&mut self, event: &Event, agent: &str, dialect: &Dialect) {
        let labels = event.labels(agent);
        let field = self.field_of(agent, dialect);
        let value = field.value_in(Searched::new(&event.raw, &labels));

        self.counts.add(value);
        self.event_count += 1;

        if self.counts.bytes() > MOST_BYTES {
            self.undercount += self.counts.forget_rarer_half();
        }
    }

    /// Adds the counts of other events.
    pub fn merge(&mut self, other: Self) {
        self.counts.merge(other.counts);
        self.event_count += other.event_count;
        self.undercount += other.undercount;
    }

    /// The `count` most common values.
    pub fn ranked(self, count: usize) -> RankedValues {
        RankedValues {
            distinct_count: self.counts.distinct_count(),
            values: self.counts.largest(count),
            event_count: self.event_count,
            undercount: self.undercount,
        }
    }

    fn field_of(&mut self, agent: &str, dialect: &Dialect) -> &FieldName {
        let known = self.agents.iter().position(|(name, _)| name == agent);

        let index = known.unwrap_or_else(|| {
            let mut field = self.field.clone();
            field.use_event_names(dialect);

            self.agents.push((agent.to_owned(), field));
            self.agents.len() - 1
        });
        &self.agents[index].1
    }
}

impl RankedValues {
    /// A sentence for the operator, if the counts are not exact.
    pub fn warning(&self) -> Option<String> {
        (self.undercount > 0).then(|| {
            format!(
                "The counts are partial: there are too many different values. \
                 Rare ones are left out, and a count may be up to {} too low.",
                self.undercount
            )
        })
    }
}
