//! The real loop against the demo server. Keys go in as bytes, and a terminal emulator reads what comes out.

mod chat;
mod design;
mod gate;
mod hall;
mod langgraph;
mod second_dialect;
mod work;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering},
};

use jiff::tz::Offset;
use serde_json::json;

use super::{terminal::decoder::Decoder, *};
use crate::{
    files,
    testing::{
        TestEnv,
        fault_proxy::{Fault, until},
    },
};

#[derive(Clone)]
struct Emulator {
    parser: Arc<Mutex<vt100::Parser>>,
    signals: mpsc::UnboundedSender<Signal>,
    /// While this is set, frames are counted here and never taken.
    stalled: Arc<Mutex<Option<Vec<u64>>>>,
    /// How far the console's clock is ahead of the real one.
    clock_lead: Arc<Mutex<Duration>>,
    last_frame: Arc<AtomicU64>,
}

impl Terminal for Emulator {
    fn size(&self) -> (u16, u16) {
        let (rows, columns) = self.parser.lock().unwrap().screen().size();
        (columns, rows)
    }

    fn write(&mut self, bytes: Vec<u8>, frame: u64) {
        self.parser.lock().unwrap().process(&bytes);
        self.last_frame.store(frame, Ordering::Relaxed);
        match &mut *self.stalled.lock().unwrap() {
            Some(frames) => frames.push(frame),
            None => drop(self.signals.send(Signal::Written(frame))),
        }
    }

    fn take(&mut self) -> Result<()> {
        Ok(())
    }

    fn release(&mut self) {}

    fn suspend(&mut self) {}
}

impl Emulator {
    /// Presses keys, written as [`key_script::parse`] reads them.
    fn keys(&self, script: &str) {
        let typed = crate::testing::key_script::to_bytes(script);
        let (mut decoder, mut found) = (Decoder::default(), Vec::new());
        decoder.feed(typed.as_bytes(), &mut found);
        decoder.give_up(&mut found);
        found
            .into_iter()
            .for_each(|message| drop(self.signals.send(Signal::Input(message))));
    }

    /// Moves the console's clock past the time for which a prompt ignores Enter.
    async fn take_time_to_read(&self) {
        // That time starts when the prompt is on the screen. A resize makes the console draw, after any keys before it.
        let frame_before = self.last_frame.load(Ordering::Relaxed);
        self.signals.send(Signal::Resized).unwrap();
        let is_drawn = || self.last_frame.load(Ordering::Relaxed) > frame_before;
        until(|| "a new frame".to_owned(), || is_drawn().then_some(())).await;
        tokio::task::yield_now().await;

        *self.clock_lead.lock().unwrap() += Duration::from_millis(600);
    }

    fn text(&self) -> String {
        self.parser
            .lock()
            .unwrap()
            .screen()
            .rows(0, u16::MAX)
            .map(|row| row.trim_end().to_owned() + "\n")
            .collect()
    }

    async fn see(&self, wanted: &str) {
        until(
            || format!("{wanted:?} in\n{}", self.text()),
            || self.text().contains(wanted).then_some(()),
        )
        .await;
    }

    /// With what changes from run to run blanked at its own width.
    fn snapshot(&self, name: &str) {
        let changing =
            regex::Regex::new(r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|127\.0\.0\.1:\d+ *| ?\b\d{1,2}m\b")
                .unwrap();
        let text = self.text();
        let steady =
            changing.replace_all(&text, |found: &regex::Captures| "_".repeat(found[0].len()));
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "../../../tests/snapshots"}, {
            insta::assert_snapshot!(name, steady);
        });
    }
}

async fn drive(
    services: &Services,
    (columns, rows): (u16, u16),
    script: impl AsyncFnOnce(&Emulator),
) {
    let (sender, mut signals) = mpsc::unbounded_channel();
    let mut terminal = Emulator {
        parser: Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0))),
        signals: sender,
        stalled: Arc::default(),
        clock_lead: Arc::default(),
        last_frame: Arc::default(),
    };
    let operator = terminal.clone();
    let clock_lead = terminal.clock_lead.clone();
    // A zone in which it is about noon, so that the demo's past is all today.
    let zone = TimeZone::fixed(
        Offset::from_hours(12 - TimeZone::UTC.to_datetime(Timestamp::now()).hour()).unwrap(),
    );
    let console = Console::new(
        &mut terminal,
        services,
        Theme::built_in("terminal").unwrap(),
        Keymap::default(),
        zone,
    )
    .with_clock(move || Timestamp::now() + *clock_lead.lock().unwrap())
    .run(String::new(), &mut signals);
    let (ended, ()) = tokio::join!(console, async {
        script(&operator).await;
        drop(operator.signals.send(Signal::End));
    });
    assert_eq!(ended.unwrap(), (Exit::Quit, StoredDrafts::new()));
}

#[tokio::test]
async fn each_tab_at_the_smallest_size_and_at_a_large_one() {
    let env = TestEnv::new().await;
    for (columns, rows) in [(80, 24), (160, 40)] {
        drive(&env.both(), (columns, rows), async |screen| {
            for text in [
                "mail ● ready live",
                "billing ● ready live",
                "Cases 33 ",
                "running",
            ] {
                screen.see(text).await;
            }
            screen.snapshot(&format!("agent-{columns}"));
            for (keys, text, name) in [
                ("2j", "M-1041 · version 1", "cases"),
                ("4", "Poll interval", "settings"),
            ] {
                screen.keys(keys);
                screen.see(text).await;
                screen.snapshot(&format!("{name}-{columns}"));
            }
        })
        .await;
    }
    drive(
        &TestEnv::new().await.services(""),
        (100, 24),
        async |screen| {
            screen.see("mail ● ready live").await;
            screen.keys("3E<Enter>");
            screen.see("\"severity\": \"error\"").await;
            let text = screen.text();
            assert!(
                text.contains("paused, 0 new") && text.contains("Таймаут при чтении вложения"),
                "{text}"
            );
        },
    )
    .await;
}

#[tokio::test]
async fn a_conflict_is_shown_in_place_and_sent_again_under_a_new_key() {
    let env = TestEnv::new().await;
    // With no events, nothing tells the console of the colleague's edit.
    env.agent().lock().manifest["capabilities"] = json!({});
    drive(&env.services(""), (80, 24), async |screen| {
        screen.see("Cases 17").await;
        screen.see("ready no events").await;
        screen.keys("2cj<Enter><Ctrl-U>14<Enter><Ctrl-S>Уточнили по телефону");
        screen.see("Reason: Уточнили по телефону").await;
        env.agent().lock().let_colleague_edit(None);
        screen.keys("<Enter><Enter>");
        screen.see("Version conflict").await;
        screen.snapshot("conflict");
        screen.take_time_to_read().await;
        assert_eq!(env.mail.writes().len(), 1);
        screen.keys("<Enter>");
        screen.see("M-1042 · version 1").await;
    })
    .await;
    let [refused, sent] = &env.mail.writes()[..] else {
        panic!("{:?}", env.mail.writes())
    };
    assert_ne!(refused.key(), sent.key());
    assert_eq!(
        sent.json(),
        json!({"expected_version": 2, "actor": "eva:user/42", "reason": "Уточнили по телефону", "fields": {"seats": 14}})
    );
}

#[tokio::test]
async fn every_action_and_a_batch_clear_the_queue_of_both_agents() {
    let env = TestEnv::new().await;
    std::fs::write(env.folder.path().join("новый.csv"), "a;b\n1;2\n").unwrap();
    drive(&env.both(), (160, 40), async |screen| {
        screen.see("Cases 33 ").await;
        screen.keys("2js<Enter>fits best<Enter>");
        screen.see("Done: select-program of case M-1041").await;
        screen.keys(&format!("f{}/нов<Tab>", env.folder.path().display()));
        screen.see("новый.csv").await;
        screen.keys("<Enter>");
        screen.see("новый.csv · 8 B").await;
        screen.keys("a better copy<Enter>");
        screen.see("Done: replacement-document of case B-308").await;
        screen.keys("ko");
        screen.see("1 │ 2").await;
        screen.keys("qu<Up><Enter>");
        screen.see("Done: resume of case B-308").await;
        screen.keys("*rall checked<Enter>");
        screen.see("Finished: 32 done.").await;
        screen.keys("<Esc>");
        screen.see("The queue is clear").await;
    })
    .await;
    assert_eq!(
        (env.mail.writes().len(), env.billing.writes().len()),
        (1 + 17, 2 + 15)
    );
}

#[tokio::test]
async fn a_file_with_no_preview_is_saved_inside_the_folder_with_a_line_that_fetches_it() {
    let env = TestEnv::new().await;
    let named = || {
        vec![(
            "content-disposition",
            "attachment; filename=\"../../.profile\"".to_owned(),
        )]
    };
    env.mail.inject(move |seen| {
        seen.path
            .ends_with("source-file")
            .then(|| Fault::Reply(200, named(), vec![vec![0, 255]], false))
    });
    drive(&env.services(""), (160, 40), async |screen| {
        screen.see("Cases 17").await;
        for (keys, name) in [("2o", "downloads/profile "), ("qo", "downloads/profile-2")] {
            screen.keys(keys);
            screen.see(name).await;
        }
        screen.see("scp ").await;
    })
    .await;
    assert_eq!(
        std::fs::read(env.folder.path().join("state/downloads/profile")).unwrap(),
        [0, 255]
    );
}

#[tokio::test]
async fn an_agent_that_never_answers_holds_up_neither_the_screen_nor_another_agent() {
    let env = TestEnv::new().await;
    env.billing.inject(|_| Some(Fault::Hang));
    drive(&env.both(), (160, 40), async |screen| {
        screen.see("Cases 17+").await;
        screen.keys("2rok<Enter>");
        screen.see("Cases 16+").await;
        env.agent().lock().open_new_case();
        screen.see("Cases 17+").await;
    })
    .await;
}

#[tokio::test]
async fn a_new_token_is_picked_up_without_a_restart() {
    let env = TestEnv::new().await;
    let token_file = env.folder.path().join("mail");
    files::save(&token_file, b"expired-token", true).unwrap();
    drive(&env.services(""), (160, 40), async |screen| {
        screen.see("token refused stopped").await;
        files::save(&token_file, env.agent().token.as_bytes(), true).unwrap();
        screen.see("mail ● ready live").await;
        screen.see("Cases 17").await;
    })
    .await;
}

#[tokio::test]
async fn the_next_run_shows_the_unknown_write_the_draft_and_the_place_and_retries_only_when_asked()
{
    let env = TestEnv::new().await;
    env.mail.fail_writes([Fault::Hang]);
    drive(&env.services(""), (120, 36), async |screen| {
        screen.see("Cases 17").await;
        screen.see("ready live").await;
        screen.keys("2rsent<Enter>");
        until(|| "the write".into(), || env.mail.writes().pop()).await;
        screen.keys("<Esc>juhalf a thought");
        screen.see("half a thought").await;
    })
    .await;
    env.agent()
        .lock()
        .emit(&json!({"message": "while away"}), Timestamp::now());
    drive(&env.services(""), (120, 36), async |screen| {
        screen.see("1 write with an unknown outcome").await;
        screen.see("Cases 17").await;
        screen.keys("3");
        screen.see("you left off here").await;
        assert!(
            screen
                .text()
                .split("you left off here")
                .nth(1)
                .unwrap()
                .contains("while away")
        );
        screen.keys("2ju");
        screen.see("Reason: half a thought").await;
        assert_eq!(env.mail.writes().len(), 1);
        screen.keys("<Ctrl-C>Or");
        screen.see("Done: resolve of case M-1041").await;
    })
    .await;
    assert_eq!(env.mail.writes()[0].key(), env.mail.writes()[1].key());
}

#[tokio::test]
async fn a_terminal_that_stops_reading_gets_no_queue_of_frames_and_stalls_nothing() {
    let env = TestEnv::new().await;
    let services = env.services("");
    drive(&services, (120, 36), async |screen| {
        screen.see("ready live").await;
        *screen.stalled.lock().unwrap() = Some(Vec::new());
        screen.keys("3");
        (0..20_000).for_each(|_| {
            env.agent()
                .lock()
                .emit(&json!({"message": "flood"}), Timestamp::now())
        });
        let head = *env.agent().lock().head.borrow();
        // The cursor is stored only for events that the app has taken in.
        while services
            .outbox
            .store
            .cursor(&services.config.agents[0].address)
            .await
            .unwrap()
            .is_none_or(|cursor| cursor.sequence < head)
        {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let frames = screen.stalled.lock().unwrap().take().unwrap();
        assert_eq!(frames.len(), 1);
        drop(screen.signals.send(Signal::Written(frames[0])));
        screen.see(&format!("{head} kept")).await;
    })
    .await;
}

#[tokio::test]
async fn a_settings_change_is_saved_read_back_and_listed_in_the_history() {
    let env = TestEnv::new().await;
    drive(&env.services(""), (120, 36), async |screen| {
        screen.keys("4");
        screen.see("Poll interval").await;
        screen.keys("/Password<Enter><Enter>hunter-Zq9<Enter>/Host<Enter><Enter><Ctrl-U>mx.example.org<Enter><Ctrl-S>moved<Enter>");
        screen.see("Settings · mail · version 2").await;
        screen.keys("H");
        screen.see("moved").await;
        assert!(!screen.text().contains("hunter") && !screen.text().contains("not what you meant"));
    })
    .await;
    assert_eq!(
        env.mail.writes()[0].json()["values"],
        json!({"imap": {"host": "mx.example.org", "password": "hunter-Zq9"}})
    );
    assert!(!env.has_stored("hunter"));
}
