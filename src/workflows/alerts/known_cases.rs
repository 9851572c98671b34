//! Tells an agent's new cases from those that have been seen before.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    clock::Moment,
    model::case::{Case, CaseListing, NamedCases},
    time,
};

/// How long a case that has left the queue is remembered. An agent that is starting may list no
/// cases for a while, and paging through a queue that changes may skip one.
const REMEMBER_MS: i64 = 60 * 60 * 1000;

/// The cases of one agent that have been seen, by id.
#[derive(Default)]
pub struct KnownCases {
    cases: HashMap<String, KnownCase>,
    coverage: Coverage,
}

/// A case as it was last seen.
struct KnownCase {
    event_case_id: String,
    version: Option<Value>,
    /// When the case left the queue, by the steady clock.
    left_at: Option<Timestamp>,
}

/// How much of the queue has been seen.
#[derive(Clone, Copy, Default)]
enum Coverage {
    #[default]
    Nothing,
    /// Every reading has been incomplete. The first was at this time, by the wall clock.
    PartSince(Timestamp),
    Whole,
}

impl KnownCases {
    pub fn is_open(&self, id: &str) -> bool {
        self.cases
            .get(id)
            .is_some_and(|known| known.left_at.is_none())
    }

    /// Takes in a reading of the queue, and returns its new cases.
    pub fn on_listing<'a>(&mut self, listing: &'a CaseListing, now: Moment) -> Vec<&'a Case> {
        let mut new_cases = Vec::new();
        for case in &listing.cases {
            if self.is_new(case) {
                new_cases.push(case.as_ref());
            }
            self.remember(case);
        }

        if listing.incomplete.is_none() {
            self.coverage = Coverage::Whole;
            self.note_departures(listing, now.steady);
        } else if let Coverage::Nothing = self.coverage {
            self.coverage = Coverage::PartSince(now.wall);
        }

        new_cases
    }

    /// Takes in a case that was read by itself, and returns whether it is new.
    pub fn on_case(&mut self, case: &Case, now: Moment) -> bool {
        if !case.is_open {
            if let Some(known) = self.cases.get_mut(&case.id) {
                known.left_at = Some(now.steady);
            }
            return false;
        }

        let is_new = self.is_new(case);
        self.remember(case);
        is_new
    }

    /// Takes in all that is open under one id of the events, and returns the new cases.
    pub fn on_named<'a>(&mut self, named: &'a NamedCases, now: Moment) -> Vec<&'a Case> {
        let mut new_cases = Vec::new();
        for case in &named.open_cases {
            if self.on_case(case, now) {
                new_cases.push(case.as_ref());
            }
        }

        let is_open = |id: &String| named.open_cases.iter().any(|case| case.id == *id);
        for (id, known) in &mut self.cases {
            if known.event_case_id == named.event_case_id && !is_open(id) {
                known.left_at.get_or_insert(now.steady);
            }
        }

        new_cases
    }

    fn is_new(&self, case: &Case) -> bool {
        // A case that returns unchanged was only missing from a reading. A changed one is reopened.
        if let Some(known) = self.cases.get(&case.id) {
            return known.left_at.is_some() && known.version != case.version;
        }

        match self.coverage {
            Coverage::Nothing => false,
            Coverage::PartSince(start) => case.created.is_some_and(|created| created >= start),
            Coverage::Whole => true,
        }
    }

    fn remember(&mut self, case: &Case) {
        let known = KnownCase {
            event_case_id: case.event_case_id.clone(),
            version: case.version.clone(),
            left_at: None,
        };

        self.cases.insert(case.id.clone(), known);
    }

    fn note_departures(&mut self, listing: &CaseListing, now: Timestamp) {
        let listed: HashSet<&str> = listing.cases.iter().map(|case| case.id.as_str()).collect();

        for (id, known) in &mut self.cases {
            if !listed.contains(id.as_str()) {
                known.left_at.get_or_insert(now);
            }
        }

        let is_recent = |left_at| time::millis_between(left_at, now) < REMEMBER_MS;
        self.cases
            .retain(|_, known| known.left_at.is_none_or(is_recent));
    }
}
