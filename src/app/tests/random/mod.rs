//! Feeds seeded random keys, pastes, clicks, sizes and replies to the whole app. The replies are
//! the demo's, or failures.

mod remapped_keys;

use std::sync::Mutex;

use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};
use tokio::sync::watch::Sender;

use super::*;
use crate::{
    app::{keys::TABLE, message::Mouse},
    assistant::Tools,
    model::agent::AgentInfo,
    testing::{self, TestEnv},
    workflows::{
        Services,
        chat::{TurnRequest, transcript::TranscriptUpdate},
        events::SaveEvents,
        hall::{HallSession, Inbox},
        login::{AddAgent, LogIn},
        query::AnyQuery,
        triage::ReadReplacement,
    },
};

const SESSIONS: usize = 24;
const STEPS_IN_A_SESSION: usize = 150;

/// Long enough for a prompt to accept Enter again.
const PAUSE_MS: i64 = 700;

/// Key scripts that lead to a prompt or a form, which chance alone would seldom reach. The app's
/// queries are answered after each part of a route, so an empty part only waits for replies.
const ROUTES: [&[&str]; 11] = [
    // Resolve a case, resume all cases, and correct a case.
    &["2rok"],
    &["2*uok"],
    &["2cj<Enter>1<Enter><Ctrl-S>ok"],
    // Change a setting.
    &["4", "<Enter>0<Enter><Ctrl-S>ok"],
    // Reply in the hall.
    &["5rok"],
    // Ask Eva, and apply her card.
    &["6why<Enter>", "<Esc>a", "ok"],
    // Go to the Work tab's next section, delete the model binding, and send a command.
    &["7", "l", ""],
    &["7", "h", "d"],
    &[":pause<Enter>ok"],
    // Run a view's action, and set a view's filters.
    &["8", "", "a<Enter>", "ok"],
    &["8", "", "f<Enter>"],
];

/// One thing that happens to the app.
#[derive(Clone, Debug)]
enum Step {
    Key(Key),
    /// One of [`ROUTES`].
    Route(&'static [&'static str]),
    Paste(String),
    Mouse(Mouse),
    Resize {
        columns: u16,
        rows: u16,
    },
    Pause,
    /// The queue becomes this range of the demo's cases.
    Queue {
        start: usize,
        length: usize,
    },
    /// This many events arrive.
    Events(u8),
    /// Every query that waits is answered.
    Replies(ReplyKind),
    /// Every write that waits ends with this outcome.
    FinishWrites(WriteEnding),
}

/// How queries are answered.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ReplyKind {
    FromDemo,
    Failure,
}

/// How a write ends.
#[derive(Clone, Copy, Debug)]
enum WriteEnding {
    Done,
    Conflict,
    Refused,
    Unknown,
}

impl WriteEnding {
    const ALL: [Self; 4] = [Self::Done, Self::Conflict, Self::Refused, Self::Unknown];

    fn outcome(self) -> Outcome {
        match self {
            Self::Done => done(),
            Self::Conflict => conflict(),
            Self::Refused => Outcome::Refused(Error::failed("no")),
            Self::Unknown => Outcome::Unknown {
                id: 1,
                retry_refused: false,
                error: Error::failed("cut"),
            },
        }
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let bound_keys: Vec<Key> = TABLE
        .iter()
        .flat_map(|binding| binding.keys)
        .copied()
        .collect();
    let frequent_keys = key_script::parse("<Enter><Enter><Ctrl-S><Esc>汉");
    let awkward_text = "[a \r\n\t汉\u{301}\u{200d}👩\u{1b}\"/:-]{0,12}";

    let click = (0_u16..90, 0_u16..30).prop_map(|position| Mouse::Click(position.into()));
    let wheel = (-3_isize..4).prop_map(Mouse::Wheel);

    let tiny_size = (0_u16..12, 0_u16..8);
    let usual_size = (60_u16..120, 10_u16..30);
    let size = prop_oneof![tiny_size, usual_size];

    let queue_range = (0_usize..4, 0_usize..6);
    let reply_kind = prop_oneof![4 => Just(ReplyKind::FromDemo), 1 => Just(ReplyKind::Failure)];

    // The numbers are weights.
    prop_oneof![
        20 => select(bound_keys).prop_map(Step::Key),
        8 => select(frequent_keys).prop_map(Step::Key),
        4 => select(&ROUTES[..]).prop_map(Step::Route),
        2 => awkward_text.prop_map(Step::Paste),
        3 => prop_oneof![click, wheel].prop_map(Step::Mouse),
        2 => size.prop_map(|(columns, rows)| Step::Resize { columns, rows }),
        4 => Just(Step::Pause),
        1 => queue_range.prop_map(|(start, length)| Step::Queue { start, length }),
        1 => (0_u8..40).prop_map(Step::Events),
        4 => reply_kind.prop_map(Step::Replies),
        2 => select(&WriteEnding::ALL[..]).prop_map(Step::FinishWrites),
    ]
}

/// The demo's services, and what was read from them once for all sessions.
struct DemoData {
    services: Services,
    info: AgentInfo,
    cases: Vec<Arc<Case>>,
    inbox: Inbox,
    /// Eva's answer, which is replayed for every message.
    turn: Vec<TranscriptUpdate>,
}

impl DemoData {
    async fn read(env: &TestEnv) -> Self {
        let services = env.with_hall(&format!(
            "[eva]\nurl = '{}'\ntoken_file = 'eva'\nshare_agent_data = true",
            env.eva.url
        ));
        let agent = &services.agents[MAIL];

        Self {
            info: agent.info().await.unwrap(),
            inbox: read_inbox(&services).await,
            turn: record_turn(&services).await,
            cases: agent.cases(None).await.unwrap().cases,
            services,
        }
    }

    /// The message that answers a task, if the task has an answer. Nothing that is run here writes
    /// to a service, or touches a file that random keys have named.
    async fn reply_to(&self, task: Task, kind: ReplyKind) -> Option<Message> {
        let must_fail = kind == ReplyKind::Failure;
        let error = Error::failed("no\x1b[2J");

        let message = match task {
            Task::Query(id, query) if must_fail || touches_files(query.as_ref()) => {
                Message::Reply(id, query.failure(error))
            }
            Task::Query(id, query) => {
                Message::Reply(id, query.run_boxed(&self.services, &drop).await)
            }

            Task::Turn(id, _) if must_fail => Message::TurnNotSent(id, error),
            Task::Turn(id, _) => Message::Turn(id, self.turn.clone()),
            _ => return None,
        };

        Some(message)
    }
}

async fn read_inbox(services: &Services) -> Inbox {
    let hall = services.hall().unwrap();
    let session = HallSession::connect(hall, &services.outbox).await.unwrap();

    session.poll(false).await.unwrap();
    session.read_open_threads(true).await.unwrap();

    session.inbox().await.unwrap()
}

/// Asks the demo's Eva a question, and returns the parts of her answer.
async fn record_turn(services: &Services) -> Vec<TranscriptUpdate> {
    let request = TurnRequest {
        text: "why".into(),
        ..TurnRequest::default()
    };
    let tools = Tools::for_chat(services);
    let never_stopped = Sender::new(None);

    let recorded = Mutex::new(Vec::new());
    let record = |updates| {
        recorded.lock().unwrap().extend(updates);
        std::future::ready(())
    };

    let chats = services.chats().unwrap();
    chats
        .run_turn(&request, &tools, &never_stopped, record)
        .await
        .unwrap();

    recorded.into_inner().unwrap()
}

fn touches_files(query: &dyn AnyQuery) -> bool {
    let query: &dyn Any = query;

    query.is::<SaveEvents>()
        || query.is::<LogIn>()
        || query.is::<AddAgent>()
        || query.is::<ReadReplacement>()
}

/// One app, from its start to the end of its random steps.
struct RandomSession<'a> {
    demo: &'a DemoData,
    app: TestApp,
    unfinished_writes: Vec<PendingWrite>,
    /// The target of every write that a random key, or a batch, has sent.
    written_targets: Vec<String>,
}

impl<'a> RandomSession<'a> {
    fn start(demo: &'a DemoData, keymap: Keymap) -> Self {
        let mut app = TestApp::started_at(Timestamp::now(), demo.services.config.clone(), keymap);
        app.size = (80, 24);

        let info = watch::AgentUpdate::Info(Ok(demo.info.clone()));
        app.send(Message::Agent(MAIL, info));
        app.set_queue(MAIL, Ok(demo.cases.clone()));
        app.send(Message::Inbox(demo.inbox.clone()));

        Self {
            demo,
            app,
            unfinished_writes: Vec::new(),
            written_targets: Vec::new(),
        }
    }

    /// Performs the step, and checks what it wrote and what the screen shows afterwards.
    async fn play(&mut self, step: Step) {
        let may_write = self.may_write(&step);

        self.perform(step).await;

        for (write, _) in self.app.take_writes() {
            assert!(may_write, "{write:?} was sent without its prompt");
            self.written_targets.push(write.target.to_string());
            self.unfinished_writes.push(write);
        }
        self.app.see_nothing_of("\x1b");
    }

    /// A write may be sent only by the sending key of an open prompt, or as the next write of a
    /// prompt when the previous one ends. Such a prompt may be running behind another tab.
    fn may_write(&self, step: &Step) -> bool {
        if matches!(step, Step::FinishWrites(_)) && !self.app.console.background.is_empty() {
            return !self.unfinished_writes.is_empty();
        }

        let contexts = self.app.console.key_contexts();
        let send_key = if contexts.contains(&KeyContext::Prompt) {
            Key::Enter
        } else if contexts.contains(&KeyContext::HallText) {
            Key::Ctrl('s')
        } else {
            return false;
        };

        match step {
            Step::Key(key) => *key == send_key,
            Step::FinishWrites(_) => !self.unfinished_writes.is_empty(),
            _ => false,
        }
    }

    async fn perform(&mut self, step: Step) {
        let app = &mut self.app;

        match step {
            Step::Key(key) => self.press(key),
            Step::Route(parts) => self.follow_route(parts).await,
            Step::Paste(text) => app.send(Message::Paste(text)),
            Step::Mouse(mouse) => app.send(Message::Mouse(mouse)),
            Step::Resize { columns, rows } => app.size = (columns, rows),
            Step::Pause => app.wait(PAUSE_MS),
            Step::Queue { start, length } => {
                let cases = self.demo.cases[start..start + length].to_vec();
                app.set_queue(MAIL, Ok(cases));
            }
            Step::Events(count) => {
                let records = events::records(0..count.into(), r#", "case_id": 1"#);
                app.send_feed_update(MAIL, FeedUpdate::Live(records));
            }
            Step::Replies(kind) => self.answer_tasks(kind).await,
            Step::FinishWrites(ending) => {
                for write in self.unfinished_writes.drain(..) {
                    app.finish_write(&write, ending.outcome(), None);
                }
            }
        }
    }

    /// Presses a default key, or the key that this session's keymap has in its place.
    fn press(&mut self, default_key: Key) {
        let key = self.remapped_key(default_key).unwrap_or(default_key);

        self.app.press(key);
    }

    fn remapped_key(&self, default_key: Key) -> Option<Key> {
        let contexts = self.app.console.key_contexts();
        if matches!(default_key, Key::Char(_)) && contexts.contains(&KeyContext::Field) {
            return None;
        }

        let defaults = Keymap::default().bindings(&contexts);
        let actual = self.app.console.cx.state.keymap.bindings(&contexts);
        let (_, binding) = defaults
            .zip(actual)
            .find(|(default, _)| default.keys.contains(&default_key))?;

        (!binding.keys.contains(&default_key)).then_some(binding.keys[0])
    }

    async fn follow_route(&mut self, parts: &[&str]) {
        // This leaves whatever field or dialog is open.
        self.press(Key::Alt('1'));

        for keys in parts {
            for key in key_script::parse(keys) {
                self.press(key);
            }

            for (write, _) in self.app.take_writes() {
                self.unfinished_writes.push(write);
            }
            self.answer_tasks(ReplyKind::FromDemo).await;
        }
    }

    async fn answer_tasks(&mut self, kind: ReplyKind) {
        for effect in std::mem::take(&mut self.app.effects) {
            if let Effect::Task(task) = effect
                && let Some(message) = self.demo.reply_to(task, kind).await
            {
                self.app.send(message);
            }
        }
    }
}

#[tokio::test]
async fn whatever_happens_nothing_panics_and_no_write_is_sent_without_its_prompt() {
    let env = TestEnv::new().await;
    let demo = DemoData::read(&env).await;
    let mut runner = TestRunner::new(testing::seeded_proptest_config(1));
    let any_session = prop::collection::vec(any_step(), STEPS_IN_A_SESSION);

    let mut targets = Vec::new();
    for _ in 0..SESSIONS {
        let steps = any_session.new_tree(&mut runner).unwrap().current();

        let mut session = RandomSession::start(&demo, Keymap::default());
        for step in steps {
            session.play(step).await;
        }
        targets.extend(session.written_targets);
    }

    // The sessions prove little unless they got as far as each kind of write.
    for kind in ["case", "settings", "command", "record"] {
        let was_reached = targets.iter().any(|target| target.starts_with(kind));
        assert!(was_reached, "no write to a {kind} was reached: {targets:?}");
    }
    assert!(env.mail.writes().is_empty());
}
