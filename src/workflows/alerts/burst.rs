//! Gathers alerts that come together, and sums them up in one line.

use indexmap::IndexSet;
use jiff::Timestamp;

use super::{Alert, Subject};
use crate::{text, time};

/// A burst ends when no alert has come for this long.
const QUIET_MS: i64 = 1500;
/// A burst also ends this long after it began, so that a steady trickle is still told.
const LONGEST_BURST_MS: i64 = 10_000;
/// With more connections than this, a summary counts them and does not name them.
const MOST_NAMES: usize = 3;

/// The alerts for which the operator has not been interrupted yet. Times are by the steady clock.
#[derive(Default)]
pub struct Burst {
    alerts: Vec<Alert>,
    first_at: Timestamp,
    last_at: Timestamp,
}

impl Burst {
    pub fn add(&mut self, alert: Alert, now: Timestamp) {
        if self.alerts.is_empty() {
            self.first_at = now;
        }

        self.last_at = now;
        self.alerts.push(alert);
    }

    /// The burst's alerts, once it has ended.
    pub fn take_if_ended(&mut self, now: Timestamp) -> Option<Vec<Alert>> {
        let has_ended = time::millis_between(self.last_at, now) >= QUIET_MS
            || time::millis_between(self.first_at, now) >= LONGEST_BURST_MS;

        if has_ended && !self.alerts.is_empty() {
            Some(self.take())
        } else {
            None
        }
    }

    pub fn take(&mut self) -> Vec<Alert> {
        std::mem::take(&mut self.alerts)
    }
}

/// How many alerts of one kind there are, and on which connections.
#[derive(Default)]
struct Tally<'a> {
    count: usize,
    connections: IndexSet<&'a str>,
}

impl Tally<'_> {
    /// The connections, such as "mail, billing" or "7 agents".
    fn connection_names(&self) -> String {
        if self.connections.len() > MOST_NAMES {
            return text::count(self.connections.len(), "agent");
        }

        Vec::from_iter(self.connections.iter().copied()).join(", ")
    }
}

/// One line for any number of alerts, the most urgent first: "mail down; 52 new cases on billing".
pub fn summary<'a>(alerts: impl IntoIterator<Item = &'a Alert>) -> String {
    let alerts = Vec::from_iter(alerts);
    if let [only] = alerts[..] {
        return only.sentence();
    }

    let mut down = Tally::default();
    let mut writes = Tally::default();
    let mut approvals = Tally::default();
    let mut cases = Tally::default();
    let mut messages = Tally::default();
    let mut back = Tally::default();

    for alert in alerts {
        let tally = match alert.subject {
            Subject::AgentDown(_) => &mut down,
            Subject::UnknownWrite(_) => &mut writes,
            Subject::Approval(_) => &mut approvals,
            Subject::NewCase { .. } => &mut cases,
            Subject::HallMessage(_) => &mut messages,
            Subject::AgentUp(_) => &mut back,
        };
        tally.count += 1;
        tally.connections.insert(&alert.connection);
    }

    let count_and_names = |tally: &Tally, noun| {
        format!(
            "{} on {}",
            text::count(tally.count, noun),
            tally.connection_names()
        )
    };
    let phrases = [
        (down.count, format!("{} down", down.connection_names())),
        (writes.count, count_and_names(&writes, "unknown write")),
        (approvals.count, text::count(approvals.count, "approval")),
        (cases.count, count_and_names(&cases, "new case")),
        (messages.count, text::count(messages.count, "hall message")),
        (back.count, format!("{} back", back.connection_names())),
    ];

    let phrases: Vec<String> = phrases
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(_, phrase)| phrase)
        .collect();
    phrases.join("; ")
}
