//! The alerts of this run: those that the operator has not seen, and the recent ones.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::status_line::READING_TIME_MS;
use crate::{
    clock::Moment,
    config::Config,
    time,
    workflows::alerts::{self, Alert, Burst, Detector, Subject},
};

/// How many rows the list of recent alerts keeps.
pub const MOST_RECENT: usize = 200;
/// More new cases than this in one reading share a row, so that they push no other alert out.
const MOST_SEPARATE_CASES: usize = 5;

/// What the console has found to tell, and how far it has told it.
pub struct AlertState {
    pub detector: Detector,
    pub burst: Burst,
    /// The alerts that the status line and the title sum up.
    pub unseen: Vec<UnseenAlert>,
    /// Newest first.
    pub recent: VecDeque<RecentAlert>,
}

/// An alert that is on the status line.
pub struct UnseenAlert {
    pub alert: Alert,
    /// By the steady clock.
    shown_at: Timestamp,
}

/// One row of the list of recent alerts.
pub struct RecentAlert {
    pub text: String,
    /// The first alert that the row stands for.
    pub alert: Alert,
}

impl AlertState {
    pub fn new(config: &Config) -> Self {
        Self {
            detector: Detector::new(config),
            burst: Burst::default(),
            unseen: Vec::new(),
            recent: VecDeque::new(),
        }
    }

    /// Takes the detector's new alerts, and stops showing those that are no longer true.
    pub fn collect(&mut self, now: Moment) {
        let new_alerts = self.detector.take_alerts(now);
        self.add_to_recent(&new_alerts);

        for alert in new_alerts {
            self.burst.add(alert.clone(), now.steady);
            self.unseen.push(UnseenAlert {
                alert,
                shown_at: now.steady,
            });
        }

        self.unseen
            .retain(|unseen| self.detector.still_applies(&unseen.alert));
    }

    /// A key shows that the operator is there. It clears alerts that they have had time to read.
    pub fn on_key(&mut self, now: Timestamp) {
        self.unseen
            .retain(|unseen| time::millis_between(unseen.shown_at, now) <= READING_TIME_MS);
    }

    fn add_to_recent(&mut self, new_alerts: &[Alert]) {
        for group in new_alerts.chunk_by(are_cases_of_one_agent) {
            let alerts_per_row = if group.len() > MOST_SEPARATE_CASES {
                group.len()
            } else {
                1
            };

            for row in group.chunks(alerts_per_row) {
                self.recent.push_front(RecentAlert {
                    text: alerts::summary(row),
                    alert: row[0].clone(),
                });
            }
        }

        self.recent.truncate(MOST_RECENT);
    }
}

fn are_cases_of_one_agent(first: &Alert, second: &Alert) -> bool {
    let is_case = |alert: &Alert| matches!(alert.subject, Subject::NewCase { .. });

    is_case(first) && is_case(second) && first.connection == second.connection
}
