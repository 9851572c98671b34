//! The writes that a prompt is sending. A batch leaves a few writes at a time.

use std::collections::VecDeque;

use crate::{
    app::message::{PendingWrite, RequestId},
    model::ids::ConnectionId,
    workflows::WriteRequest,
};

/// The limit is for each connection, so that a long batch does not overload an agent, and an agent
/// that is down does not hold up the others.
const WRITES_AT_ONCE: usize = 4;

/// The confirmed writes that have no result yet.
#[derive(Default)]
pub struct SendQueue {
    /// These have not left yet, and are dropped if the prompt closes.
    waiting: VecDeque<(ConnectionId, WriteRequest)>,
    started: Vec<StartedWrite>,
}

/// A write that is on its way.
struct StartedWrite {
    id: RequestId,
    connection: ConnectionId,
}

impl SendQueue {
    pub fn new(requests: Vec<(ConnectionId, WriteRequest)>) -> Self {
        Self {
            waiting: requests.into(),
            started: Vec::new(),
        }
    }

    /// Removes the first waiting request whose connection has room for another write.
    pub fn take_next(&mut self) -> Option<(ConnectionId, WriteRequest)> {
        let position = self
            .waiting
            .iter()
            .position(|(connection, _)| self.has_room_on(*connection))?;

        self.waiting.remove(position)
    }

    pub fn on_started(&mut self, write: &PendingWrite) {
        self.started.push(StartedWrite {
            id: write.id,
            connection: write.connection,
        });
    }

    pub fn on_finished(&mut self, id: RequestId) {
        self.started.retain(|write| write.id != id);
    }

    pub fn is_sending(&self, id: RequestId) -> bool {
        self.started.iter().any(|write| write.id == id)
    }

    pub fn waiting_count(&self) -> usize {
        self.waiting.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.started.is_empty()
    }

    fn has_room_on(&self, connection: ConnectionId) -> bool {
        let on_connection = self
            .started
            .iter()
            .filter(|write| write.connection == connection);

        on_connection.count() < WRITES_AT_ONCE
    }
}
