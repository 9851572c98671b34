//! The rules for what is an alert, with a clock that the test moves.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Alert, Burst, Detector, Subject, summary};
use crate::{
    clock::Moment,
    config::{Config, Overrides},
    error::Error,
    model::{
        case::{Case, CaseListing},
        health::{Health, HealthState, SLOW_CALL},
        ids::AgentId,
        write::{StoredWrite, WriteTarget},
    },
    outbox::{EntryState, OutboxEntry, OutboxRow},
    workflows::watch::AgentUpdate,
};

const MAIL: AgentId = AgentId::FIRST;
const NOTHING: [&str; 0] = [];

/// A detector for one agent, and the sentences of all the alerts that it has raised.
struct TestDetector {
    detector: Detector,
    now: Moment,
    told: Vec<String>,
}

impl TestDetector {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        std::fs::write(&path, "[agents.mail]\nurl = 'http://m'").unwrap();
        let config = Config::load_from(path, folder.path().into(), &Overrides::default()).unwrap();

        Self {
            detector: Detector::new(&config),
            now: Moment {
                wall: second(1000),
                steady: second(1000),
            },
            told: Vec::new(),
        }
    }

    fn wait(&mut self, seconds: i64) {
        self.now.steady += SignedDuration::from_secs(seconds);

        let alerts = self.detector.take_alerts(self.now);
        self.told.extend(alerts.iter().map(Alert::sentence));
    }

    fn update_and_wait(&mut self, update: &AgentUpdate, seconds: i64) {
        self.detector.on_agent_update(MAIL, update, self.now);
        self.wait(seconds);
    }

    fn up_for(&mut self, seconds: i64) {
        let health = Health {
            state: HealthState::Ready,
            error: None,
            latency: Some(SLOW_CALL / 10),
        };

        self.update_and_wait(&AgentUpdate::Health(health), seconds);
    }

    fn down_for(&mut self, seconds: i64) {
        let health = Health::failed(&Error::failed("502"));

        self.update_and_wait(&AgentUpdate::Health(health), seconds);
    }

    fn list(&mut self, cases: &[Case]) {
        self.list_with(cases, None);
    }

    fn list_with(&mut self, cases: &[Case], incomplete: Option<Error>) {
        let cases = cases.iter().cloned().map(Arc::new).collect();
        let update = AgentUpdate::Cases {
            requested_at: self.now.steady,
            listing: Ok(CaseListing {
                cases,
                incomplete,
                ..CaseListing::default()
            }),
        };

        self.update_and_wait(&update, 1);
    }

    fn outbox_for(&mut self, rows: &[OutboxRow], seconds: i64) {
        self.detector.on_outbox(rows, self.now);
        self.wait(seconds);
    }
}

fn second(number: i64) -> Timestamp {
    Timestamp::from_second(number).unwrap()
}

fn case(id: &str, version: u64) -> Case {
    Case {
        id: id.to_owned(),
        label: id.to_owned(),
        version: Some(version.into()),
        is_open: true,
        ..Case::default()
    }
}

fn unknown_write(id: i64) -> OutboxRow {
    let entry = OutboxEntry {
        id,
        key: String::new(),
        state: EntryState::Unknown,
        connection: "mail".to_owned(),
        address: "http://m".to_owned(),
        write: StoredWrite {
            target: WriteTarget::Case("A".to_owned()),
            action: "resolve".to_owned(),
            ..StoredWrite::default()
        },
        last_answer: String::new(),
        created: second(0),
    };

    OutboxRow {
        entry,
        is_being_sent: false,
    }
}

fn agent_down(name: &str) -> Alert {
    Alert {
        time: second(0),
        connection: name.to_owned(),
        subject: Subject::AgentDown(MAIL),
        detail: String::new(),
    }
}

#[test]
fn only_a_case_that_comes_after_the_first_reading_is_new() {
    let mut test = TestDetector::new();

    test.list(&[case("A", 1)]);
    test.list(&[case("A", 2), case("B", 1)]);

    assert_eq!(test.told, ["New case B on mail"]);
}

#[test]
fn an_agent_that_restarts_with_an_empty_queue_does_not_make_its_old_cases_new() {
    let mut test = TestDetector::new();
    test.list(&[case("A", 1)]);

    test.list(&[]);
    test.list(&[case("A", 1)]);

    assert_eq!(test.told, NOTHING);
}

#[test]
fn a_case_that_is_reopened_is_new() {
    let mut test = TestDetector::new();
    test.list(&[case("A", 1)]);

    test.list(&[]);
    test.list(&[case("A", 3)]);

    assert_eq!(test.told, ["New case A on mail"]);
}

#[test]
fn a_case_that_an_incomplete_first_reading_missed_is_not_new() {
    let mut test = TestDetector::new();
    test.list_with(&[], Some(Error::failed("page 2 failed")));
    let dated = |id, created| Case {
        created: Some(second(created)),
        ..case(id, 1)
    };

    test.list(&[dated("old", 999), dated("fresh", 1001)]);

    assert_eq!(test.told, ["New case fresh on mail"]);
}

#[test]
fn a_case_that_is_read_singly_and_then_listed_is_told_once() {
    let mut test = TestDetector::new();
    test.list(&[]);

    test.detector.on_case_read(MAIL, &case("A", 1), test.now);
    test.list(&[case("A", 1)]);

    assert_eq!(test.told, ["New case A on mail"]);
}

#[test]
fn a_case_that_an_event_names_is_told_without_a_reading_of_the_queue() {
    let mut test = TestDetector::new();
    test.list(&[]);
    let named = crate::model::case::NamedCases {
        event_case_id: "A".into(),
        open_cases: vec![case("A", 1).into()],
    };
    let update = AgentUpdate::NamedCases {
        requested_at: test.now.steady,
        named: vec![named],
    };

    test.detector.on_agent_update(MAIL, &update, test.now);

    assert_eq!(test.detector.take_alerts(test.now).len(), 1);
}

#[test]
fn one_lost_request_is_no_alert() {
    let mut test = TestDetector::new();
    test.up_for(10);

    test.down_for(1);
    test.up_for(10);

    assert_eq!(test.told, NOTHING);
}

#[test]
fn an_agent_that_is_down_at_the_start_is_told_only_when_it_is_back() {
    let mut test = TestDetector::new();

    test.update_and_wait(&AgentUpdate::Health(Health::unanswered(SLOW_CALL)), 13);
    test.down_for(60);
    test.up_for(10);

    assert_eq!(test.told, ["mail is back"]);
}

#[test]
fn an_agent_that_flaps_counts_as_down_until_it_has_settled() {
    let mut test = TestDetector::new();
    test.up_for(10);

    for _ in 0..50 {
        test.down_for(10);
        test.up_for(10);
    }
    assert_eq!(
        test.told,
        ["mail is down: 502", "mail is back", "mail is down: 502"]
    );

    test.up_for(120);
    assert_eq!(test.told[3..], ["mail is back"]);
}

#[test]
fn only_a_write_that_becomes_unknown_after_the_start_is_told() {
    let mut test = TestDetector::new();
    test.outbox_for(&[unknown_write(1)], 10);

    test.outbox_for(&[unknown_write(1), unknown_write(2)], 10);
    test.outbox_for(&[unknown_write(1), unknown_write(2)], 10);

    assert_eq!(
        test.told,
        ["Outcome unknown for write 2 to mail: resolve case A"]
    );
}

#[test]
fn a_write_that_is_being_sent_or_is_settled_by_the_next_reading_is_no_alert() {
    let mut test = TestDetector::new();
    test.outbox_for(&[], 2);
    let being_sent = OutboxRow {
        is_being_sent: true,
        ..unknown_write(1)
    };

    test.outbox_for(&[being_sent], 60);
    test.outbox_for(&[unknown_write(1)], 2);
    test.outbox_for(&[], 60);

    assert_eq!(test.told, NOTHING);
}

#[test]
fn a_steady_trickle_is_told_every_ten_seconds() {
    let mut burst = Burst::default();
    let mut ended_at = Vec::new();

    for number in 0..25 {
        burst.add(agent_down("mail"), second(number));
        if burst.take_if_ended(second(number)).is_some() {
            ended_at.push(number);
        }
    }

    assert_eq!(ended_at, [10, 21]);
}

#[test]
fn a_summary_names_a_few_agents_and_counts_many() {
    let alerts = ["a", "b", "c", "d"].map(agent_down);

    assert_eq!(summary(&alerts[..2]), "a, b down");
    assert_eq!(summary(&alerts), "4 agents down");
}
