//! Compares what is read from the services with what was read before, and raises the alerts.
//!
//! The first reading of anything is no alert: it only shows what was there at the start.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use uuid::Uuid;

use super::{
    Alert, Subject,
    known_cases::KnownCases,
    known_messages::KnownMessages,
    presence::{Change, Presence},
};
use crate::{
    clock::Moment,
    config::{Config, Connection, EVA, HALL},
    model::{
        case::Case,
        health::Health,
        ids::{AgentId, ByAgent},
    },
    outbox::{EntryState, OutboxRow},
    time,
    workflows::{hall::Inbox, watch::AgentUpdate},
};

/// A write that finishes while the outbox is being read looks unknown until the next reading. It
/// is therefore told only after this long, which is more than the time between two readings.
const CONFIRM_UNKNOWN_MS: i64 = 3000;

/// Remembers what has been seen, and holds the alerts until they are taken.
pub struct Detector {
    agents: ByAgent<WatchedAgent>,
    messages: KnownMessages,
    approval_ids: HashSet<Uuid>,
    /// The unknown writes by id. `None` until the outbox has been read.
    unknown_writes: Option<BTreeMap<i64, UnknownWrite>>,
    raised: Vec<Alert>,
}

/// What has been seen of one agent.
struct WatchedAgent {
    name: String,
    cases: KnownCases,
    /// `None` until the agent has first answered, or failed to.
    presence: Option<Presence>,
}

impl WatchedAgent {
    fn new(connection: &Connection) -> Self {
        Self {
            name: connection.name.clone(),
            cases: KnownCases::default(),
            presence: None,
        }
    }

    fn is_down(&self) -> bool {
        self.presence
            .as_ref()
            .is_some_and(Presence::is_believed_down)
    }
}

/// A write that the outbox lists as unknown.
struct UnknownWrite {
    /// By the steady clock.
    found_at: Timestamp,
    /// `None` once the operator knows of the write.
    untold_alert: Option<Alert>,
}

// Taking in what was read.
impl Detector {
    pub fn new(config: &Config) -> Self {
        Self {
            agents: config.agents.iter().map(WatchedAgent::new).collect(),
            messages: KnownMessages::default(),
            approval_ids: HashSet::new(),
            unknown_writes: None,
            raised: Vec::new(),
        }
    }

    pub fn add_agent(&mut self, connection: &Connection) {
        self.agents.push(WatchedAgent::new(connection));
    }

    pub fn on_agent_update(&mut self, agent: AgentId, update: &AgentUpdate, now: Moment) {
        match update {
            AgentUpdate::Health(health) => self.on_health(agent, health, now.steady),
            AgentUpdate::Cases {
                listing: Ok(listing),
                ..
            } => {
                for case in self.agents[agent].cases.on_listing(listing, now) {
                    self.raise_new_case(agent, case, now);
                }
            }
            AgentUpdate::NamedCases { named, .. } => {
                for cases in named {
                    for case in self.agents[agent].cases.on_named(cases, now) {
                        self.raise_new_case(agent, case, now);
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes in a case that was read by itself.
    pub fn on_case_read(&mut self, agent: AgentId, case: &Case, now: Moment) {
        let is_new = self.agents[agent].cases.on_case(case, now);

        if is_new {
            self.raise_new_case(agent, case, now);
        }
    }

    /// Makes the next reading of the agent's queue count as the first.
    pub fn forget_cases(&mut self, agent: AgentId) {
        self.agents[agent].cases = KnownCases::default();
    }

    pub fn on_inbox(&mut self, inbox: &Inbox, now: Moment) {
        for news in self.messages.on_inbox(inbox) {
            self.raised.push(Alert {
                time: now.wall,
                connection: HALL.to_owned(),
                subject: Subject::HallMessage(news.thread_id),
                detail: news.text,
            });
        }
    }

    /// The hall has answered a poll and holds nothing back. Call this after [`Self::on_inbox`].
    pub fn on_hall_caught_up(&mut self) {
        self.messages.on_caught_up();
    }

    /// Takes in the id and the kind of step of every approval that waits.
    pub fn on_approvals<'a>(
        &mut self,
        waiting: impl Iterator<Item = (Uuid, &'a str)>,
        now: Moment,
    ) {
        let known_ids = std::mem::take(&mut self.approval_ids);

        for (id, stage) in waiting {
            self.approval_ids.insert(id);

            if !known_ids.contains(&id) {
                self.raised.push(Alert {
                    time: now.wall,
                    connection: EVA.to_owned(),
                    subject: Subject::Approval(id),
                    detail: stage.to_owned(),
                });
            }
        }
    }

    /// Takes in the outbox, which has the writes of every console and command.
    pub fn on_outbox(&mut self, rows: &[OutboxRow], now: Moment) {
        let is_first_reading = self.unknown_writes.is_none();
        let mut before = self.unknown_writes.take().unwrap_or_default();
        let mut unknown = BTreeMap::new();

        for row in rows {
            if row.entry.state != EntryState::Unknown {
                continue;
            }

            // A write that is being retried stays known, so a retry that fails is no new alert.
            if let Some(known) = before.remove(&row.entry.id) {
                unknown.insert(row.entry.id, known);
            } else if !row.is_being_sent {
                let write = UnknownWrite {
                    found_at: now.steady,
                    untold_alert: (!is_first_reading).then(|| unknown_write_alert(row, now)),
                };
                unknown.insert(row.entry.id, write);
            }
        }

        self.unknown_writes = Some(unknown);
    }

    fn on_health(&mut self, agent: AgentId, health: &Health, now: Timestamp) {
        let failure = if !health.state.is_reachable() {
            let reason = health.error.as_ref().map(|error| error.message.clone());
            Some(reason.unwrap_or_default())
        } else if health.latency.is_some() {
            None
        } else {
            // A call that still waits for its answer shows nothing yet.
            return;
        };

        match &mut self.agents[agent].presence {
            Some(presence) => presence.observe(failure, now),
            unseen => *unseen = Some(Presence::new(failure, now)),
        }
    }

    fn raise_new_case(&mut self, agent: AgentId, case: &Case, now: Moment) {
        self.raised.push(Alert {
            time: now.wall,
            connection: self.agents[agent].name.clone(),
            subject: Subject::NewCase {
                agent,
                id: case.id.clone(),
                label: case.label.clone(),
                cause: case.reason_code.clone(),
            },
            detail: case.title.clone(),
        });
    }
}

// Giving out alerts.
impl Detector {
    /// The alerts since the last call. Some become due as time passes, so call this regularly.
    pub fn take_alerts(&mut self, now: Moment) -> Vec<Alert> {
        self.raise_changes_of_presence(now);
        self.raise_confirmed_unknown_writes(now);

        std::mem::take(&mut self.raised)
    }

    /// Whether what the alert says is still true.
    pub fn still_applies(&self, alert: &Alert) -> bool {
        match &alert.subject {
            Subject::NewCase { agent, id, .. } => self.agents[*agent].cases.is_open(id),
            Subject::AgentDown(agent) => self.agents[*agent].is_down(),
            Subject::AgentUp(agent) => !self.agents[*agent].is_down(),
            Subject::HallMessage(_) => true,
            Subject::Approval(id) => self.approval_ids.contains(id),
            Subject::UnknownWrite(id) => self
                .unknown_writes
                .as_ref()
                .is_some_and(|writes| writes.contains_key(id)),
        }
    }

    /// The names of the agents that are down, including those that have been so from the start.
    pub fn agents_down(&self) -> Vec<&str> {
        let down = self.agents.iter().filter(|agent| agent.is_down());

        down.map(|agent| agent.name.as_str()).collect()
    }

    fn raise_changes_of_presence(&mut self, now: Moment) {
        for agent in self.agents.ids() {
            let watched = &mut self.agents[agent];
            let Some(presence) = &mut watched.presence else {
                continue;
            };

            let (subject, detail) = match presence.take_change(now.steady) {
                Some(Change::Down(reason)) => (Subject::AgentDown(agent), reason),
                Some(Change::Up) => (Subject::AgentUp(agent), String::new()),
                None => continue,
            };
            self.raised.push(Alert {
                time: now.wall,
                connection: watched.name.clone(),
                subject,
                detail,
            });
        }
    }

    fn raise_confirmed_unknown_writes(&mut self, now: Moment) {
        let Some(writes) = &mut self.unknown_writes else {
            return;
        };

        for write in writes.values_mut() {
            if time::millis_between(write.found_at, now.steady) < CONFIRM_UNKNOWN_MS {
                continue;
            }

            if let Some(mut alert) = write.untold_alert.take() {
                alert.time = now.wall;
                self.raised.push(alert);
            }
        }
    }
}

fn unknown_write_alert(row: &OutboxRow, now: Moment) -> Alert {
    let entry = &row.entry;

    Alert {
        time: now.wall,
        connection: entry.connection.clone(),
        subject: Subject::UnknownWrite(entry.id),
        detail: format!("{} {}", entry.write.action, entry.write.target),
    }
}
