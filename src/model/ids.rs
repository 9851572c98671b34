//! The names by which one run of the console refers to its connections.

use std::ops::{Deref, DerefMut, Index, IndexMut};

use crate::config::{Config, Connection};

/// One of the configured agents. It is valid for one run of the console, and is never stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId(usize);

impl AgentId {
    /// The agent that comes first in the config.
    pub const FIRST: Self = Self(0);

    /// The agent at this position in the config, counted from zero.
    pub const fn at(position: usize) -> Self {
        Self(position)
    }

    pub fn position(self) -> usize {
        self.0
    }
}

/// Any service that the console is connected to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConnectionId {
    Agent(AgentId),
    Hall,
    Eva,
}

impl From<AgentId> for ConnectionId {
    fn from(agent: AgentId) -> Self {
        Self::Agent(agent)
    }
}

impl ConnectionId {
    pub fn agent(self) -> Option<AgentId> {
        match self {
            Self::Agent(agent) => Some(agent),
            Self::Hall | Self::Eva => None,
        }
    }

    /// The connection's part of the config, or `None` if it is not configured.
    pub fn in_config(self, config: &Config) -> Option<&Connection> {
        match self {
            Self::Agent(agent) => config.agents.get(agent.position()),
            Self::Hall => config.hall.as_ref(),
            Self::Eva => config.eva.as_ref().map(|eva| &eva.connection),
        }
    }

    /// Every configured connection: the agents in order, then the hall, then Eva.
    pub fn all(config: &Config) -> impl Iterator<Item = (Self, &Connection)> {
        let agents = (0..config.agents.len()).map(|position| Self::Agent(AgentId::at(position)));

        agents
            .chain([Self::Hall, Self::Eva])
            .filter_map(|id| Some((id, id.in_config(config)?)))
    }
}

/// One value for each configured agent, in the order of the config.
///
/// It does not grow by itself when an agent is added, so a pane keeps a `VisitedAgents` instead.
#[derive(Clone, Debug)]
pub struct ByAgent<T>(Vec<T>);

impl<T> ByAgent<T> {
    pub fn ids(&self) -> impl Iterator<Item = AgentId> + use<T> {
        (0..self.0.len()).map(AgentId)
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (AgentId, &T)> {
        self.ids().zip(&self.0)
    }

    /// Adds the value of an agent that has been added to the config, and returns that agent's id.
    pub fn push(&mut self, value: T) -> AgentId {
        self.0.push(value);

        AgentId(self.0.len() - 1)
    }

    /// A new value for each of the same agents.
    pub fn map<U>(&self, make: impl FnMut(AgentId) -> U) -> ByAgent<U> {
        self.ids().map(make).collect()
    }

    /// The agent that follows this one. After the last comes the first.
    pub fn after(&self, agent: AgentId) -> AgentId {
        AgentId((agent.0 + 1) % self.0.len())
    }

    /// The agent that precedes this one. Before the first comes the last.
    pub fn before(&self, agent: AgentId) -> AgentId {
        AgentId((agent.0 + self.0.len() - 1) % self.0.len())
    }
}

impl<T> FromIterator<T> for ByAgent<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<T> Deref for ByAgent<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for ByAgent<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> Index<AgentId> for ByAgent<T> {
    type Output = T;

    fn index(&self, agent: AgentId) -> &T {
        &self.0[agent.0]
    }
}

impl<T> IndexMut<AgentId> for ByAgent<T> {
    fn index_mut(&mut self, agent: AgentId) -> &mut T {
        &mut self.0[agent.0]
    }
}
