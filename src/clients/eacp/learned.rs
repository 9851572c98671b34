//! What an agent's earlier replies have shown, so that it need not be asked again.

use std::{
    collections::HashSet,
    sync::{MutexGuard, PoisonError},
};

use super::{Agent, settings_reply::SettingsShape, views::CachedViews};

/// What the client remembers of one agent.
#[derive(Default)]
pub(super) struct Learned {
    /// The instance in the last manifest. If another has taken over since, a case is credited to
    /// the old one, and the outbox refuses a write to it.
    pub instance_id: String,
    /// The ids of the first and the last case of the queue, as it was last listed.
    pub listed_ids: Vec<String>,
    /// The agent has answered a request for one case.
    pub serves_single_cases: bool,
    /// The statuses that the cases in the queue have had. They are the agent's words for "open".
    pub queue_statuses: HashSet<String>,
    /// How the agent wrote its settings when they were last read.
    pub settings_shape: Option<SettingsShape>,
    pub views: Option<CachedViews>,
}

impl Agent {
    pub(super) fn learned(&self) -> MutexGuard<'_, Learned> {
        self.learned.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
