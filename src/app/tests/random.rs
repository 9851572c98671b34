//! Seeded keys, pastes, clicks, sizes and replies, fed to the whole app. The replies are the demo's, or failures.

use proptest::prelude::*;
use tokio::sync::watch::Sender;

use super::*;
use crate::{
    app::message::Mouse,
    assistant::Tools,
    model::agent::AgentInfo,
    runtime::requests,
    testing::TestEnv,
    workflows::{
        Services,
        chat::{TurnRequest, transcript::TranscriptUpdate},
        events::SaveEvents,
        hall::{HallSession, Inbox},
        login::{AddAgent, LogIn},
        triage::ReadReplacement,
    },
};

#[derive(Clone, Debug)]
enum Happening {
    Key(Key),
    /// A way to some prompt, since chance alone would seldom find one.
    Path(&'static str),
    Paste(String),
    Mouse(Mouse),
    Resize(u16, u16),
    Wait,
    Queue(usize, usize),
    Events(u8),
    Replies {
        fail: bool,
    },
    Outcomes(usize),
}

/// A space stands for the replies that the next key needs.
const PATHS: [&str; 11] = [
    "2rok",
    "2*uok",
    "2cj<Enter>1<Enter><Ctrl-S>ok",
    "4 <Enter>0<Enter><Ctrl-S>ok",
    "5rok",
    "6why<Enter> <Esc>a ok",
    "7 l ",
    "7 h d",
    ":pause<Enter>ok",
    "8  a<Enter> ok",
    "8  f<Enter>",
];

fn happenings() -> impl Strategy<Value = Happening> {
    let bound: Vec<Key> = crate::app::keys::TABLE
        .iter()
        .flat_map(|binding| binding.keys)
        .copied()
        .collect();
    let mice = prop_oneof![
        (0_u16..90, 0_u16..30).prop_map(|(x, y)| Mouse::Click((x, y).into())),
        (-3_isize..4).prop_map(Mouse::Wheel)
    ];
    prop_oneof![
        20 => prop::sample::select(bound).prop_map(Happening::Key),
        8 => prop::sample::select(vec![Key::Enter, Key::Enter, Key::Ctrl('s'), Key::Esc, Key::Char('汉')]).prop_map(Happening::Key),
        4 => prop::sample::select(&PATHS[..]).prop_map(Happening::Path),
        2 => "[a \r\n\t汉\u{301}\u{200d}👩\u{1b}\"/:-]{0,12}".prop_map(Happening::Paste),
        3 => mice.prop_map(Happening::Mouse),
        2 => prop_oneof![(0_u16..12, 0_u16..8), (60_u16..120, 10_u16..30)].prop_map(|(columns, rows)| Happening::Resize(columns, rows)),
        4 => Just(Happening::Wait),
        1 => (0_usize..4, 0_usize..6).prop_map(|(skip, count)| Happening::Queue(skip, count)),
        1 => (0_u8..40).prop_map(Happening::Events),
        4 => prop::bool::weighted(0.2).prop_map(|fail| Happening::Replies { fail }),
        2 => (0_usize..4).prop_map(Happening::Outcomes),
    ]
}

struct World {
    services: Services,
    info: AgentInfo,
    cases: Vec<Arc<Case>>,
    inbox: Inbox,
    turn: Vec<TranscriptUpdate>,
}

impl World {
    async fn of(env: &TestEnv) -> Self {
        let services = env.with_hall(&format!(
            "[eva]\nurl = '{}'\ntoken_file = 'eva'\nshare_agent_data = true",
            env.eva.url
        ));
        let (agent, seat) = (
            &services.agents[MAIL],
            HallSession::take(services.hall().unwrap(), &services.outbox)
                .await
                .unwrap(),
        );
        let info = agent.info().await.unwrap();
        seat.poll(false).await.unwrap();
        seat.read_many(true).await.unwrap();
        let (turn, ask) = (
            std::sync::Mutex::new(Vec::new()),
            TurnRequest {
                chat: None,
                text: "why".into(),
                effort: None,
            },
        );
        let show = |updates| {
            turn.lock().unwrap().extend(updates);
            std::future::ready(())
        };
        services
            .chats()
            .unwrap()
            .take_turn(&ask, &Tools::for_chat(&services), &Sender::new(None), show)
            .await
            .unwrap();
        let cases = agent.cases(None).await.unwrap().cases;
        Self {
            info,
            cases,
            inbox: seat.inbox().await.unwrap(),
            turn: turn.into_inner().unwrap(),
            services,
        }
    }

    /// Nothing that is answered here writes to a service, or to a file that a key has named.
    async fn reply(&self, app: &mut TestApp, fail: bool) {
        for effect in std::mem::take(&mut app.effects) {
            let message = match effect {
                Effect::Task(Task::Ask(
                    ticket,
                    Request::SaveLines { .. }
                    | Request::Login { .. }
                    | Request::AddAgent(_)
                    | Request::Document(_),
                )) => Message::OldReply(ticket, Err(Error::failed("no"))),
                Effect::Task(Task::Query(id, query)) => {
                    let any: &dyn Any = &*query;
                    let touches_files = any.is::<SaveEvents>()
                        || any.is::<LogIn>()
                        || any.is::<AddAgent>()
                        || any.is::<ReadReplacement>();
                    if fail || touches_files {
                        Message::Reply(id, query.failure(Error::failed("no\x1b[2J")))
                    } else {
                        Message::Reply(id, query.run_boxed(&self.services, &drop).await)
                    }
                }
                Effect::Task(Task::Turn(ticket, _)) if fail => {
                    Message::TurnNotSent(ticket, Error::failed("no\x1b[2J"))
                }
                Effect::Task(Task::Ask(ticket, _)) if fail => {
                    Message::OldReply(ticket, Err(Error::failed("no\x1b[2J")))
                }
                Effect::Task(Task::Ask(ticket, request)) => Message::OldReply(
                    ticket,
                    requests::answer(request, &self.services, &drop).await,
                ),
                Effect::Task(Task::Turn(ticket, _)) => Message::Turn(ticket, self.turn.clone()),
                _ => continue,
            };
            app.send(message);
        }
    }

    /// Returns the targets that were written to.
    async fn play(&self, script: Vec<Happening>) -> Vec<String> {
        let now = Timestamp::now();
        let mut app = TestApp {
            console: App::new(
                self.services.config.clone(),
                Keymap::default(),
                now,
                TimeZone::UTC,
            ),
            now,
            size: (80, 24),
            effects: Vec::new(),
        };
        app.send(Message::Watch(
            MAIL,
            watch::AgentUpdate::Info(Ok(self.info.clone())),
        ));
        app.list(MAIL, Ok(self.cases.clone()));
        app.send(Message::Inbox(self.inbox.clone()));
        let (mut flights, mut targets) = (Vec::new(), Vec::new());
        for happening in script {
            let contexts = app.console.key_contexts();
            let send_key = [
                (KeyContext::Prompt, Key::Enter),
                (KeyContext::Compose, Key::Ctrl('s')),
            ]
            .into_iter()
            .find(|(context, _)| contexts.contains(context));
            let may_write = matches!(happening, Happening::Key(key) if send_key.is_some_and(|(_, own)| own == key));
            let is_mid_batch = !flights.is_empty() && matches!(happening, Happening::Outcomes(_));
            match happening {
                Happening::Key(key) => app.press(key),
                Happening::Path(keys) => {
                    app.press(Key::Alt('1'));
                    for part in keys.split(' ') {
                        app.keys(part);
                        flights.extend(app.writes().into_iter().map(|(flight, _)| flight));
                        self.reply(&mut app, false).await;
                    }
                }
                Happening::Paste(text) => app.send(Message::Paste(text)),
                Happening::Mouse(mouse) => app.send(Message::Mouse(mouse)),
                Happening::Resize(columns, rows) => app.size = (columns, rows),
                Happening::Wait => app.wait(700),
                Happening::Queue(skip, count) => {
                    app.list(MAIL, Ok(self.cases[skip..skip + count].to_vec()))
                }
                Happening::Events(count) => app.tail(
                    MAIL,
                    FeedUpdate::Live(events::records(0..count.into(), r#", "case_id": 1"#)),
                ),
                Happening::Replies { fail } => self.reply(&mut app, fail).await,
                Happening::Outcomes(kind) => {
                    let unknown = Outcome::Unknown {
                        id: 1,
                        retry_refused: false,
                        error: Error::failed("cut"),
                    };
                    let outcome = &[
                        done(),
                        conflict(),
                        Outcome::Refused(Error::failed("no")),
                        unknown,
                    ][kind];
                    std::mem::take(&mut flights)
                        .iter()
                        .for_each(|flight| app.settle(flight, outcome.clone(), None));
                }
            }
            for (flight, _) in app.writes() {
                assert!(
                    may_write || (is_mid_batch && send_key.is_some()),
                    "{flight:?} left without its prompt"
                );
                targets.push(flight.target.to_string());
                flights.push(flight);
            }
            assert!(!app.screen().contains('\x1b'));
        }
        targets
    }
}

#[tokio::test]
async fn whatever_happens_nothing_panics_and_no_write_leaves_without_its_prompt() {
    let env = TestEnv::new().await;
    let (world, mut runner, mut targets) = (
        World::of(&env).await,
        proptest::test_runner::TestRunner::new(crate::testing::seeded(1)),
        Vec::new(),
    );
    for _ in 0..24 {
        let script = prop::collection::vec(happenings(), 150)
            .new_tree(&mut runner)
            .unwrap();
        targets.extend(
            world
                .play(proptest::strategy::ValueTree::current(&script))
                .await,
        );
    }
    for kind in ["case", "settings", "command", "record"] {
        assert!(
            targets.iter().any(|target| target.starts_with(kind)),
            "no write to a {kind} was reached: {targets:?}"
        );
    }
    assert!(env.mail.writes().is_empty());
}
