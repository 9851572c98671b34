//! The operator's own notes and snoozes on cases. They are stored on this machine, and no agent or
//! colleague sees them.

use std::collections::HashMap;

use jiff::Timestamp;

use super::case::Case;
use crate::config::Address;

/// Names a case across runs. Two agents, or two instances of one, may use the same id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CaseKey {
    /// The agent's address, which stays the same if the agent is renamed in the config.
    pub address: String,
    pub instance_id: String,
    pub case_id: String,
}

impl CaseKey {
    pub fn new(address: &Address, case: &Case) -> Self {
        Self {
            address: address.as_str().to_owned(),
            instance_id: case.instance_id.clone(),
            case_id: case.id.clone(),
        }
    }
}

/// What the operator has written about a case. It outlives the case.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub text: String,
    pub written: Timestamp,
}

/// Hides a case from the queue until a time, or until the case changes.
#[derive(Clone, Debug, PartialEq)]
pub struct Snooze {
    /// The case's version when it was snoozed, if the agent gave one.
    pub version: Option<String>,
    /// By the wall clock, because a snooze outlasts the run that made it.
    pub until: Timestamp,
}

impl Snooze {
    pub fn new(case: &Case, until: Timestamp) -> Self {
        let version = case.version.is_some().then(|| case.version_text());

        Self { version, until }
    }

    /// Whether the snooze still applies. A reading with no version does not count as a change.
    pub fn holds(&self, case: &Case, now: Timestamp) -> bool {
        let has_changed = match &self.version {
            Some(version) => case.version.is_some() && *version != case.version_text(),
            None => false,
        };

        now < self.until && !has_changed
    }
}

/// One change to a case's note or snooze. `None` removes it.
#[derive(Clone, Debug, PartialEq)]
pub enum AnnotationChange {
    Note(CaseKey, Option<Note>),
    Snooze(CaseKey, Option<Snooze>),
}

/// All notes and snoozes, including snoozes that have ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Annotations {
    pub notes: HashMap<CaseKey, Note>,
    pub snoozes: HashMap<CaseKey, Snooze>,
}

impl Annotations {
    pub fn note(&self, address: &Address, case: &Case) -> Option<&Note> {
        self.notes.get(&CaseKey::new(address, case))
    }

    /// The case's snooze, unless its time is up or the case has changed.
    pub fn snooze(&self, address: &Address, case: &Case, now: Timestamp) -> Option<&Snooze> {
        // This is asked of every case in the queue, and most operators have snoozed none.
        if self.snoozes.is_empty() {
            return None;
        }

        let snooze = self.snoozes.get(&CaseKey::new(address, case))?;
        snooze.holds(case, now).then_some(snooze)
    }

    pub fn apply(&mut self, change: AnnotationChange) {
        match change {
            AnnotationChange::Note(key, Some(note)) => {
                self.notes.insert(key, note);
            }
            AnnotationChange::Note(key, None) => {
                self.notes.remove(&key);
            }
            AnnotationChange::Snooze(key, Some(snooze)) => {
                self.snoozes.insert(key, snooze);
            }
            AnnotationChange::Snooze(key, None) => {
                self.snoozes.remove(&key);
            }
        }
    }
}
