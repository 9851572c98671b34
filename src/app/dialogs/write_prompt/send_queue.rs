//! The writes that a prompt is sending. A batch leaves a few writes at a time.

use std::collections::VecDeque;

use indexmap::IndexMap;
use jiff::Timestamp;

use crate::{
    app::message::{PendingWrite, RequestId},
    model::ids::ConnectionId,
    workflows::WriteRequest,
};

/// The limit is for each connection, so that a long batch does not overload an agent, and an agent
/// that is slow does not hold up the others.
const WRITES_AT_ONCE: usize = 4;

/// The confirmed writes that have no result yet.
#[derive(Default)]
pub struct SendQueue {
    lanes: IndexMap<ConnectionId, Lane>,
    /// How many writes were confirmed. A write and its second step count as one.
    pub total: usize,
}

/// The writes to one connection.
#[derive(Default)]
struct Lane {
    /// These have not left yet, and are dropped if the prompt closes.
    waiting: VecDeque<WriteRequest>,
    /// Oldest first.
    started: Vec<StartedWrite>,
}

/// A write that is on its way.
struct StartedWrite {
    id: RequestId,
    /// By the steady clock.
    started_at: Timestamp,
}

/// A connection that has not answered all its writes.
pub struct Backlog {
    pub connection: ConnectionId,
    pub write_count: usize,
    /// When the oldest of its unanswered writes left.
    pub since: Timestamp,
}

impl SendQueue {
    pub fn new(requests: Vec<(ConnectionId, WriteRequest)>) -> Self {
        let mut queue = Self {
            lanes: IndexMap::new(),
            total: requests.len(),
        };

        for (connection, request) in requests {
            queue.lane(connection).waiting.push_back(request);
        }

        queue
    }

    /// Removes the next waiting request of a connection that has room for another write.
    pub fn take_next(&mut self) -> Option<(ConnectionId, WriteRequest)> {
        for (connection, lane) in &mut self.lanes {
            if lane.started.len() < WRITES_AT_ONCE
                && let Some(request) = lane.waiting.pop_front()
            {
                return Some((*connection, request));
            }
        }

        None
    }

    pub fn on_started(&mut self, write: &PendingWrite, now: Timestamp) {
        self.lane(write.connection).started.push(StartedWrite {
            id: write.id,
            started_at: now,
        });
    }

    pub fn on_finished(&mut self, write: &PendingWrite) {
        let started = &mut self.lane(write.connection).started;

        started.retain(|other| other.id != write.id);
    }

    pub fn is_sending(&self, id: RequestId) -> bool {
        let mut started = self.lanes.values().flat_map(|lane| &lane.started);

        started.any(|write| write.id == id)
    }

    /// The requests that have not left yet.
    pub fn waiting(&self) -> impl Iterator<Item = (ConnectionId, &WriteRequest)> {
        self.lanes.iter().flat_map(|(connection, lane)| {
            lane.waiting.iter().map(|request| (*connection, request))
        })
    }

    /// How many writes have no result yet.
    pub fn len(&self) -> usize {
        self.lanes.values().map(Lane::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The connections that are waited for. The one that has been silent longest comes first.
    pub fn backlogs(&self) -> Vec<Backlog> {
        let mut backlogs = Vec::new();

        for (connection, lane) in &self.lanes {
            if let Some(oldest) = lane.started.first() {
                backlogs.push(Backlog {
                    connection: *connection,
                    write_count: lane.len(),
                    since: oldest.started_at,
                });
            }
        }

        backlogs.sort_by_key(|backlog| backlog.since);
        backlogs
    }

    fn lane(&mut self, connection: ConnectionId) -> &mut Lane {
        self.lanes.entry(connection).or_default()
    }
}

impl Lane {
    fn len(&self) -> usize {
        self.waiting.len() + self.started.len()
    }
}
