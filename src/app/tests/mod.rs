//! Tests of the app with no I/O. Messages go in, and the tests look at the effects and the screen.
//! This file is the harness.

mod alerts;
mod cards;
mod cases;
mod chat;
mod connection_form;
mod design;
mod doctor;
mod event_counts;
mod event_reading;
mod events;
mod events_past;
mod fleet;
mod footer;
mod hall;
mod handover;
mod keys;
mod mouse;
mod random;
mod settings;
mod settings_across;
mod tour;
mod views;
mod work;

use std::any::Any;

use jiff::SignedDuration;
use ratatui::buffer::Buffer;
use serde_json::{Value, json};

use super::{
    message::{Exit, PendingWrite, RequestId, Task},
    *,
};
use crate::{
    app::keys::KeyContext,
    clients::eacp::{self, Manifest},
    clock::Moment,
    config::{Connection, Dialect, Overrides, TokenSource},
    error::{Error, Result},
    model::{
        case::{Case, CaseListing},
        event::FeedUpdate,
        ids::AgentId,
    },
    outbox::Outcome,
    testing::key_script,
    widgets::{Key, Theme},
    workflows::{TargetState, WriteRequest, WriteResult, query::Query, watch},
};

const MAIL: AgentId = AgentId::at(0);
const BILLING: AgentId = AgentId::at(1);

/// Longer than the time for which a prompt that has just changed ignores Enter.
const READING_TIME_MS: i64 = 600;

/// An open case with two fields and two candidates.
fn case(id: &str, version: u64, amount: u64) -> Arc<Case> {
    case_from(&json!({
        "id": id,
        "version": version,
        "status": "open",
        "title": format!("Title of {id}"),
        "fields": {"amount": amount, "postcode": "01234"},
        "candidates": {"program": [{"id": "p-1"}, {"id": 2}]},
    }))
}

/// The case that the mail agent means by this JSON.
fn case_from(json: &Value) -> Arc<Case> {
    let address = "http://m".to_owned().try_into().unwrap();
    let connection = Connection::with_defaults("mail", address, TokenSource::Stored).unwrap();

    Arc::new(eacp::cases::parse(&json.to_string(), "one", &connection).unwrap())
}

fn conflict() -> Outcome {
    Outcome::Conflict(Error::failed("409"))
}

fn done() -> Outcome {
    Outcome::Done(Value::Null)
}

/// An app for which the test plays the runtime: its clock, its terminal and its background tasks.
struct TestApp {
    console: App,
    now: Timestamp,
    /// How far the wall clock is behind `now`.
    clock_set_back: SignedDuration,
    /// The screen's columns and rows.
    size: (u16, u16),
    /// The effects that the app has asked for and that the test has not taken yet.
    effects: Vec<Effect>,
}

// Setting up.
impl TestApp {
    /// An app with two agents, mail and billing, that have answered and have no cases.
    /// `extra_config` goes before the agents in the config.
    fn new(extra_config: &str) -> Self {
        let mut app = Self::from_config_text(&format!(
            "actor = 'me'\n\
             {extra_config}\n\
             [agents.mail]\n\
             url = 'http://m'\n\
             [agents.billing]\n\
             url = 'http://b'"
        ));

        for agent in [MAIL, BILLING] {
            let json = json!({"agent": {"instance_id": "one"}, "capabilities": {"settings": true}});
            let info = Manifest { json }.info(&Dialect::standard());

            app.send(Message::Agent(agent, watch::AgentUpdate::Info(Ok(info))));
            app.set_queue(agent, Ok(Vec::new()));
        }

        app
    }

    /// An app on the Cases tab, where the mail agent has the cases A and B.
    fn on_two_cases(extra_config: &str) -> Self {
        let mut app = Self::new(extra_config);
        app.set_queue(MAIL, Ok(vec![case("A", 3, 0), case("B", 3, 0)]));
        app.keys("2");

        app
    }

    /// An app with this whole config file, which has received no message yet.
    fn from_config_text(text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        std::fs::write(&path, text).unwrap();

        let config = Config::load_from(path, folder.path().into(), &Overrides::default()).unwrap();
        let now = "2026-12-25T12:00:00Z".parse().unwrap();

        let keymap = Keymap::with_remaps(&config.keys).unwrap();

        Self::started_at(now, Arc::new(config), keymap)
    }

    fn started_at(now: Timestamp, config: Arc<Config>, keymap: Keymap) -> Self {
        Self {
            console: App::new(config, keymap, now, TimeZone::UTC),
            clock_set_back: SignedDuration::ZERO,
            now,
            size: (130, 36),
            effects: Vec::new(),
        }
    }
}

// Input.
impl TestApp {
    /// Gives the app a message, one millisecond after the last.
    fn send(&mut self, message: Message) {
        self.wait(1);

        let now = Moment {
            wall: self.now - self.clock_set_back,
            steady: self.now,
        };
        let effects = self.console.update(message, now);
        self.effects.extend(effects);
    }

    /// Moves the app's clock forward.
    fn wait(&mut self, millis: i64) {
        self.now += SignedDuration::from_millis(millis);
    }

    /// Presses keys, written as [`key_script::parse`] reads them: `"r<Enter>"`.
    fn keys(&mut self, script: &str) {
        for key in key_script::parse(script) {
            self.press(key);
        }
    }

    fn press(&mut self, key: Key) {
        self.send(Message::Key(key));
    }

    /// Delivers a reading of the agent's queue that is newer than all that the app has seen.
    fn set_queue(&mut self, agent: AgentId, cases: Result<Vec<Arc<Case>>>) {
        let asked = self.now + SignedDuration::from_millis(1);
        let listing = cases.map(|cases| CaseListing {
            cases,
            ..CaseListing::default()
        });

        let update = watch::AgentUpdate::Cases {
            requested_at: asked,
            listing,
        };
        self.send(Message::Agent(agent, update));
    }
}

// The screen.
impl TestApp {
    /// Draws a frame, as the runtime would, and returns its text.
    fn screen(&mut self) -> String {
        while self.console.has_work() {
            self.console.work();
        }

        let (columns, rows) = self.size;
        let area = Rect::new(0, 0, columns, rows);
        let theme = Theme::default();
        let mut buffer = Buffer::empty(area);

        let mut canvas = Canvas::new(&mut buffer, &theme);
        let frame = self.console.draw(&mut canvas, area);
        self.send(Message::Drawn(frame));

        text_of_buffer(&buffer)
    }

    #[track_caller]
    fn see(&mut self, text: &str) {
        let screen = self.screen();

        assert!(screen.contains(text), "no {text:?} in\n{screen}");
    }

    #[track_caller]
    fn see_nothing_of(&mut self, text: &str) {
        let screen = self.screen();

        assert!(!screen.contains(text), "{text:?} is in\n{screen}");
    }

    /// Sees the text, and takes the time to read it.
    #[track_caller]
    fn see_and_read(&mut self, text: &str) {
        self.see(text);
        self.wait(READING_TIME_MS);
    }
}

fn text_of_buffer(buffer: &Buffer) -> String {
    let row_length = usize::from(buffer.area.width).max(1);
    let mut text = String::new();

    for row in buffer.content.chunks(row_length) {
        text.extend(row.iter().map(|cell| cell.symbol()));
        text.push('\n');
    }

    text
}

// Background work.
impl TestApp {
    /// Removes the writes from the effects, and returns them.
    fn take_writes(&mut self) -> Vec<(PendingWrite, WriteRequest)> {
        let mut writes = Vec::new();

        for effect in std::mem::take(&mut self.effects) {
            match effect {
                Effect::Task(Task::Write(write, request)) => writes.push((write, *request)),
                other => self.effects.push(other),
            }
        }

        writes
    }

    /// Delivers a write's outcome, and what its target looked like afterwards.
    fn finish_write(
        &mut self,
        write: &PendingWrite,
        outcome: Outcome,
        target: Option<TargetState>,
    ) {
        let result = WriteResult {
            outcome,
            target_state: target.map(Ok),
        };

        self.send(Message::WriteFinished(write.clone(), Box::new(result)));
    }

    /// Removes the newest query of this type from the effects, and returns it with its id.
    #[track_caller]
    fn take_query<Q: Query>(&mut self) -> (RequestId, Q) {
        let position = self
            .effects
            .iter()
            .rposition(is_query_of_type::<Q>)
            .expect("no such query was started");

        let Effect::Task(Task::Query(id, query)) = self.effects.remove(position) else {
            unreachable!()
        };
        let query: Box<dyn Any> = query;

        (id, *query.downcast().unwrap())
    }

    /// Answers the query with this id.
    fn reply_to<Q: Query>(&mut self, id: RequestId, output: Result<Q::Output>) {
        self.send(Message::Reply(id, Box::new(output)));
    }

    /// Answers the newest query of this type.
    #[track_caller]
    fn reply<Q: Query>(&mut self, output: Result<Q::Output>) {
        let (id, _) = self.take_query::<Q>();

        self.reply_to::<Q>(id, output);
    }
}

fn is_query_of_type<Q: Query>(effect: &Effect) -> bool {
    let Effect::Task(Task::Query(_, query)) = effect else {
        return false;
    };
    let query: &dyn Any = query.as_ref();

    query.is::<Q>()
}
