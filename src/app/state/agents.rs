//! All that the console knows of one agent.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::{remote::Remote, settings::OpenSettings};
use crate::{
    config::{Connection, Dialect},
    error::{Error, Result},
    model::{
        agent::{AgentInfo, Feature, Readiness},
        case::{Case, CaseListing, NamedCases},
        draft::DraftKey,
        event::{Cursor, EventRecord, StreamState},
        health::{Health, HealthState},
        view::OfferedAction,
        write::WriteTarget,
    },
    store::operations::TrackedOperation,
};

/// One agent's connection, and what was last read from it.
pub struct AgentState {
    pub connection: Connection,
    pub info: Remote<AgentInfo>,
    pub readiness: Remote<Readiness>,
    pub status: Remote<Value>,
    /// `None` until the first check has a result.
    pub health: Option<Health>,
    /// When the agent was first seen in its present state.
    pub health_since: Option<Timestamp>,

    /// The open cases.
    pub queue: Remote<CaseListing>,
    /// When the last successful read of the queue began, by the steady clock.
    queue_requested_at: Timestamp,
    /// What was read singly since then, oldest first. The next read of the queue may have begun
    /// already, and hold older versions.
    recent_reads: Vec<RecentRead>,

    pub settings: Remote<OpenSettings>,
    /// The id of the profile that the operator has chosen in the Settings tab.
    pub profile: Option<String>,

    /// The long-running operations that commands have started, newest first.
    pub operations: Remote<Vec<TrackedOperation>>,

    /// The state of the connection that brings live events.
    pub stream: StreamState,
    /// Why events come only from the agent's history, or only from its live stream.
    pub feed_error: Option<Error>,
    /// How many events are hidden because the agent did not mark them as free of personal data.
    pub withheld_events: u64,
    /// How many events could not be parsed.
    pub malformed_events: u64,
    /// The position in the events that was last stored.
    pub saved_cursor: Option<Cursor>,
}

/// A read of part of the queue.
struct RecentRead {
    /// By the steady clock.
    read_at: Timestamp,
    part: QueuePart,
}

/// What a [`RecentRead`] found.
enum QueuePart {
    /// One case, after a write to it.
    Written(Arc<Case>),
    Named(NamedCases),
}

impl QueuePart {
    fn is_about_same_cases(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Written(one), Self::Written(other)) => one.id == other.id,
            (Self::Named(one), Self::Named(other)) => one.event_case_id == other.event_case_id,
            _ => false,
        }
    }

    fn apply_to(&self, queue: &mut Remote<CaseListing>) {
        let Some(listing) = &mut queue.value else {
            return;
        };

        match self {
            Self::Written(case) => update_queued_case(&mut listing.cases, case),
            Self::Named(named) => listing.replace_named(named),
        }
    }
}

impl AgentState {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            info: Remote::default(),
            readiness: Remote::default(),
            status: Remote::default(),
            health: None,
            health_since: None,
            queue: Remote::default(),
            queue_requested_at: Timestamp::MIN,
            recent_reads: Vec::new(),
            settings: Remote::default(),
            profile: None,
            operations: Remote::default(),
            stream: StreamState::Connecting,
            feed_error: None,
            withheld_events: 0,
            malformed_events: 0,
            saved_cursor: None,
        }
    }

    /// The agent's name in the config.
    pub fn name(&self) -> &str {
        &self.connection.name
    }

    pub fn dialect(&self) -> &Dialect {
        &self.connection.dialect
    }

    /// Also forgets what the old dialect made of the events, because they are read again.
    pub fn set_dialect(&mut self, dialect: Arc<Dialect>) {
        self.connection.dialect = dialect.into();

        self.stream = StreamState::Connecting;
        self.feed_error = None;
        self.withheld_events = 0;
        self.malformed_events = 0;
    }

    /// Whether the queue could not be read, or not to its end, in the agent's dialect.
    pub fn is_queue_misread(&self) -> bool {
        self.queue
            .why_incomplete()
            .is_some_and(Error::suggests_doctor)
    }

    /// Whether events are missing that another dialect might show.
    pub fn are_events_misread(&self) -> bool {
        let stream_error = match &self.stream {
            StreamState::Retrying { why, .. } | StreamState::Stopped(why) => Some(why),
            _ => None,
        };
        let mut errors = stream_error.into_iter().chain(&self.feed_error);

        self.withheld_events > 0 || errors.any(Error::suggests_doctor)
    }

    pub fn health_state(&self) -> Option<HealthState> {
        self.health.as_ref().map(|health| health.state)
    }

    pub fn set_health(&mut self, health: Health, now: Timestamp) {
        if self.health_state() != Some(health.state) {
            self.health_since = Some(now);
        }

        self.health = Some(health);
    }

    pub fn commands(&self) -> Vec<OfferedAction> {
        match &self.info.value {
            Some(info) => info.commands.clone(),
            None => Vec::new(),
        }
    }

    /// True until the agent has said that it lacks the feature.
    pub fn may_offer(&self, feature: Feature) -> bool {
        match &self.info.value {
            Some(info) => info.offers(feature),
            None => true,
        }
    }

    /// The statuses by which cases can be listed. The cases in the queue have the first one.
    pub fn case_statuses(&self) -> &[String] {
        match &self.info.value {
            Some(info) => &info.case_statuses,
            None => &self.dialect().cases.statuses.0,
        }
    }

    /// Names the agent for a prompt: its name in the config, the name that it gives itself, and
    /// its instance.
    pub fn full_name(&self, instance_id: &str) -> String {
        let announced_name = self.info.value.as_ref().map_or("", |info| &info.name);

        let mut parts = vec![self.name(), announced_name, instance_id];
        parts.retain(|part| !part.is_empty());

        parts.join(" · ")
    }

    /// The key of the draft for one action on one target.
    pub fn draft_key(&self, instance_id: &str, target: &WriteTarget, action: &str) -> DraftKey {
        DraftKey::write(&self.connection.address, instance_id, target, action)
    }

    /// Counts the records that cannot be shown as events.
    pub fn count_dropped(&mut self, records: &[EventRecord]) {
        for record in records {
            match record {
                EventRecord::Withheld(_) => self.withheld_events += 1,
                EventRecord::Malformed(_) => self.malformed_events += 1,
                EventRecord::Event(_) => {}
            }
        }
    }

    /// The case with this id, if it is in the queue.
    pub fn queued_case(&self, id: &str) -> Option<&Arc<Case>> {
        self.queue.cases().iter().find(|case| case.id == id)
    }

    /// Records a read of the queue.
    pub fn set_queue(&mut self, requested_at: Timestamp, listing: Result<CaseListing>) {
        if listing.is_ok() {
            self.queue_requested_at = requested_at;
            self.recent_reads
                .retain(|recent| recent.read_at >= requested_at);
        }

        self.queue.set(listing);
        for recent in &self.recent_reads {
            recent.part.apply_to(&mut self.queue);
        }
    }

    /// Records cases that were read because something named them, unless the queue is newer.
    pub fn on_named_cases(&mut self, requested_at: Timestamp, named: NamedCases) {
        if requested_at >= self.queue_requested_at {
            self.record_read(requested_at, QueuePart::Named(named));
        }
    }

    /// Records a case that was read after a write, and brings the queue up to date with it.
    pub fn on_case_read(&mut self, case: &Arc<Case>, now: Timestamp) {
        self.record_read(now, QueuePart::Written(case.clone()));
    }

    /// Applies the read, and then every newer one again, so that the newest has the last word.
    fn record_read(&mut self, read_at: Timestamp, part: QueuePart) {
        let reads = &mut self.recent_reads;
        reads.retain(|old| old.read_at > read_at || !old.part.is_about_same_cases(&part));

        let position = reads.partition_point(|old| old.read_at <= read_at);
        reads.insert(position, RecentRead { read_at, part });

        for recent in reads.iter().skip(position) {
            recent.part.apply_to(&mut self.queue);
        }
    }
}

/// Replaces the queue's copy of the case, or removes that copy if the case is no longer open.
fn update_queued_case(cases: &mut Vec<Arc<Case>>, case: &Arc<Case>) {
    let is_same_case = |old: &Arc<Case>| old.id == case.id && old.instance_id == case.instance_id;
    let Some(index) = cases.iter().position(is_same_case) else {
        return;
    };

    if case.is_open {
        cases[index] = case.clone();
    } else {
        cases.remove(index);
    }
}
