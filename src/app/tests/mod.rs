//! The app with no I/O: messages go in, and the tests look at the effects and the screen.

mod cases;
mod chat;
mod events;
mod hall;
mod keys;
mod random;
mod settings;
mod views;
mod work;

use std::any::Any;

use jiff::SignedDuration;
use ratatui::buffer::Buffer;
use serde_json::{Value, json};

use super::{
    message::{Exit, PendingWrite, Reply, Request, RequestId, Task},
    *,
};
use crate::{
    app::keys::KeyContext,
    clients::eacp::{self, Manifest},
    config::{Connection, Dialect, Overrides, TokenSource},
    error::{Error, Result},
    model::{
        case::{Case, Listing},
        event::{Cursor, FeedUpdate},
        ids::{AgentId, ConnectionId},
    },
    outbox::Outcome,
    testing::key_script,
    widgets::{Key, Theme},
    workflows::{TargetState, WriteRequest, WriteResult, query::Query, watch},
};

const MAIL: AgentId = AgentId::at(0);
const BILLING: AgentId = AgentId::at(1);

struct TestApp {
    console: App,
    now: Timestamp,
    size: (u16, u16),
    effects: Vec<Effect>,
}

fn case(id: &str, version: u64, amount: u64) -> Arc<Case> {
    let json = json!({
        "id": id, "version": version, "status": "open", "title": format!("Title of {id}"),
        "fields": {"amount": amount, "postcode": "01234"}, "candidates": {"program": [{"id": "p-1"}, {"id": 2}]},
    });
    case_from(&json)
}

fn case_from(json: &Value) -> Arc<Case> {
    let address = "http://m".to_owned().try_into().unwrap();
    let connection = Connection::plain("mail", address, TokenSource::Stored).unwrap();

    Arc::new(eacp::cases::parse(&json.to_string(), "one", &connection).unwrap())
}

impl TestApp {
    /// Agents named mail and billing. `top` goes at the top of the config.
    fn new(top: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        std::fs::write(
            &path,
            format!("actor = 'me'\n{top}\n[agents.mail]\nurl = 'http://m'\n[agents.billing]\nurl = 'http://b'"),
        )
        .unwrap();
        let config = Config::at(path, folder.path().into(), &Overrides::default()).unwrap();
        let keymap = Keymap::with(&config.keys).unwrap();
        let now = "2026-12-25T12:00:00Z".parse().unwrap();
        let mut app = Self {
            console: App::new(Arc::new(config), keymap, now, TimeZone::UTC),
            now,
            size: (130, 36),
            effects: Vec::new(),
        };
        for agent in [MAIL, BILLING] {
            let json = json!({"agent": {"instance_id": "one"}, "capabilities": {"settings": true}});
            let info = Manifest { json }.info(&Dialect::standard());
            app.send(Message::Watch(agent, watch::AgentUpdate::Info(Ok(info))));
            app.list(agent, Ok(Vec::new()));
        }
        app
    }

    fn send(&mut self, message: Message) {
        self.wait(1);
        self.effects.extend(self.console.update(message, self.now));
    }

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

    fn list(&mut self, agent: AgentId, cases: Result<Vec<Arc<Case>>>) {
        let listing = cases.map(|cases| Listing {
            cases,
            incomplete: None,
        });
        self.send(Message::Watch(
            agent,
            watch::AgentUpdate::Cases {
                asked: self.now + SignedDuration::from_millis(1),
                listing,
            },
        ));
    }

    /// Draws a frame, as the runtime would.
    fn screen(&mut self) -> String {
        while self.console.has_work() {
            self.console.work();
        }
        let (area, theme) = (Rect::new(0, 0, self.size.0, self.size.1), Theme::default());
        let mut buffer = Buffer::empty(area);
        let frame = self
            .console
            .draw(&mut Canvas::new(&mut buffer, &theme), area);
        self.send(Message::Drawn(frame));
        let row = |cells: &[ratatui::buffer::Cell]| {
            cells.iter().map(|cell| cell.symbol()).collect::<String>() + "\n"
        };
        buffer
            .content
            .chunks(usize::from(area.width).max(1))
            .map(row)
            .collect()
    }

    #[track_caller]
    fn see(&mut self, text: &str) {
        let screen = self.screen();
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
    }

    /// Sees the text, and takes the time to read it.
    #[track_caller]
    fn read(&mut self, text: &str) {
        self.see(text);
        self.wait(600);
    }

    /// The writes since this was last asked.
    fn writes(&mut self) -> Vec<(PendingWrite, WriteRequest)> {
        let writes = self
            .effects
            .extract_if(.., |effect| matches!(effect, Effect::Task(Task::Write(..))));
        writes
            .filter_map(|effect| {
                if let Effect::Task(Task::Write(flight, order)) = effect {
                    Some((flight, *order))
                } else {
                    None
                }
            })
            .collect()
    }

    fn request(&mut self) -> (RequestId, Request) {
        let place = self
            .effects
            .iter()
            .rposition(|effect| matches!(effect, Effect::Task(Task::Ask(..))))
            .unwrap();
        let Effect::Task(Task::Ask(ticket, request)) = self.effects.remove(place) else {
            unreachable!()
        };
        (ticket, request)
    }

    fn answer(&mut self, reply: Result<Reply>) {
        let (ticket, _) = self.request();
        self.send(Message::OldReply(ticket, reply));
    }

    /// Removes the newest query of this type from the effects, and returns it with its id.
    #[track_caller]
    fn take_query<Q: Query>(&mut self) -> (RequestId, Q) {
        let is_wanted = |effect: &Effect| matches!(effect, Effect::Task(Task::Query(_, query)) if (&**query as &dyn Any).is::<Q>());
        let position = self
            .effects
            .iter()
            .rposition(is_wanted)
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

    fn settle(&mut self, flight: &PendingWrite, outcome: Outcome, present: Option<TargetState>) {
        self.send(Message::Written(
            flight.clone(),
            WriteResult {
                outcome,
                target_state: present.map(Ok),
            }
            .into(),
        ));
    }
}

fn conflict() -> Outcome {
    Outcome::Conflict(Error::failed("409"))
}

fn done() -> Outcome {
    Outcome::Done(Value::Null)
}
