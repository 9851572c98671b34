//! All that the console knows of one agent.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;
use serde_json::Value;

use super::remote::Remote;
use crate::{
    config::{Connection, Dialect, dialect::PatchStyle},
    error::{Error, Result},
    form::Form,
    json::Change,
    model::{
        agent::{AgentInfo, Feature, Readiness},
        case::{Case, Listing},
        draft::DraftKey,
        event::{Cursor, EventRecord, StreamState},
        settings::SettingsWrite,
        view::OfferedAction,
        write::WriteTarget,
    },
    store::operations::TrackedOperation,
    workflows::settings::SaveMismatch,
};

/// The settings as they were read, with the operator's edits over them.
pub struct OpenSettings {
    pub form: Form,
    pub version: Option<Value>,
    pub instance_id: String,
    pub profile_name: Option<String>,
    pub patch_style: PatchStyle,
    /// What others changed while there were edits here, masked.
    pub theirs: Vec<Change>,
    /// The write that is on its way, to compare with what is read back.
    pub sending: Option<SettingsWrite>,
    pub mismatch: Option<SaveMismatch>,
}

pub struct AgentState {
    pub connection: Connection,
    pub info: Remote<AgentInfo>,
    pub readiness: Remote<Readiness>,
    pub status: Remote<Value>,
    pub queue: Remote<Listing>,
    pub settings: Remote<OpenSettings>,
    /// The id of the profile that the operator has chosen in the Settings tab.
    pub profile: Option<String>,
    /// Newest first.
    pub operations: Remote<Vec<TrackedOperation>>,
    pub stream: StreamState,
    /// Why only the history, or only the stream, is read.
    pub degraded: Option<Error>,
    pub withheld: u64,
    pub malformed: u64,
    /// The position in the events that was last stored.
    pub saved_cursor: Option<Cursor>,
    /// Cases seen since the last reading of the queue began, and when. That reading may not know of them yet.
    fresher: Vec<(Timestamp, Arc<Case>)>,
}

impl AgentState {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            info: Remote::default(),
            readiness: Remote::default(),
            status: Remote::default(),
            queue: Remote::default(),
            settings: Remote::default(),
            profile: None,
            operations: Remote::default(),
            stream: StreamState::Connecting,
            degraded: None,
            withheld: 0,
            malformed: 0,
            saved_cursor: None,
            fresher: Vec::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.connection.name
    }

    pub fn dialect(&self) -> &Dialect {
        &self.connection.dialect
    }

    pub fn commands(&self) -> Vec<OfferedAction> {
        self.info
            .value
            .as_ref()
            .map(|info| info.commands.clone())
            .unwrap_or_default()
    }

    /// True until the agent has said that it lacks the feature.
    pub fn may_offer(&self, feature: Feature) -> bool {
        self.info
            .value
            .as_ref()
            .is_none_or(|info| info.offers(feature))
    }

    /// The first is the status of the queue.
    pub fn case_statuses(&self) -> &[String] {
        self.info
            .value
            .as_ref()
            .map_or(&self.dialect().cases.statuses.0, |info| &info.case_statuses)
    }

    /// As a prompt names it: our name, its own, and its instance.
    pub fn described(&self, instance_id: &str) -> String {
        let own_name = self
            .info
            .value
            .as_ref()
            .map(|info| info.name.clone())
            .unwrap_or_default();
        let parts = [self.name(), &own_name, instance_id];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" · ")
    }

    /// The key of what the operator has typed towards one action on one target.
    pub fn draft_key(&self, instance_id: &str, target: &WriteTarget, action: &str) -> DraftKey {
        DraftKey::write(&self.connection.address, instance_id, target, action)
    }

    /// Counts the records that cannot be shown as events.
    pub fn count_dropped(&mut self, records: &[EventRecord]) {
        for record in records {
            match record {
                EventRecord::Withheld(_) => self.withheld += 1,
                EventRecord::Malformed(_) => self.malformed += 1,
                EventRecord::Event(_) => {}
            }
        }
    }

    pub fn queued(&self, id: &str) -> Option<&Arc<Case>> {
        self.queue.cases().iter().find(|case| case.id == id)
    }

    /// Returns whether the queue gained a case.
    pub fn set_queue(&mut self, asked: Timestamp, listing: Result<Listing>) -> bool {
        let known: Option<HashSet<String>> = self
            .queue
            .value
            .as_ref()
            .map(|old| old.cases.iter().map(|case| case.id.clone()).collect());
        if listing.is_ok() {
            self.fresher.retain(|(seen, _)| *seen >= asked);
        }
        self.queue.set(listing);
        self.fresher
            .clone()
            .iter()
            .for_each(|(_, case)| self.replace_in_queue(case));
        known.is_some_and(|known| {
            self.queue
                .cases()
                .iter()
                .any(|case| !known.contains(&case.id))
        })
    }

    pub fn saw_case(&mut self, case: &Arc<Case>, now: Timestamp) {
        self.fresher.push((now, case.clone()));
        self.replace_in_queue(case);
    }

    fn replace_in_queue(&mut self, case: &Arc<Case>) {
        let stays = case.is_open;
        let Some(Listing { cases, .. }) = &mut self.queue.value else {
            return;
        };
        match cases
            .iter()
            .position(|old| old.id == case.id && old.instance_id == case.instance_id)
        {
            Some(index) if stays => cases[index] = case.clone(),
            Some(index) => drop(cases.remove(index)),
            None => {}
        }
    }
}
