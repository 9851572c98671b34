//! Tests of the real event loop against the demo server. Keys go in as bytes, and a terminal
//! emulator reads what comes out. This file is the harness.

mod batch_card;
mod chat;
mod connection_form;
mod design;
mod doctor;
mod fleet;
mod gate;
mod hall;
mod langgraph;
mod locked_database;
mod recovery;
mod second_dialect;
mod tabs;
mod triage;
mod work;

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU64, Ordering},
};

use jiff::tz::Offset;
use regex::{Captures, Regex};
use serde_json::json;

use super::{
    terminal::{TerminalSize, decoder::Decoder},
    *,
};
use crate::{
    clock::Moment,
    testing::{
        TestEnv,
        fault_proxy::{Fault, wait_for},
        key_script,
    },
};

/// Longer than the time for which a prompt that has just changed ignores Enter.
const READING_TIME: Duration = Duration::from_millis(600);

/// What differs from run to run: a date, a time, a local port, and an age in minutes.
const UNSTABLE_TEXT: &str = r"\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|127\.0\.0\.1:\d+ *| ?\b\d{1,2}m\b";

/// An emulated terminal. The console draws on one clone, and the test looks at another.
#[derive(Clone)]
struct Emulator {
    parser: Arc<Mutex<vt100::Parser>>,
    events: mpsc::UnboundedSender<TerminalEvent>,
    /// While this is `Some`, the number of each frame is added to it, and the console is not told
    /// that the frame was written.
    stalled_frames: Arc<Mutex<Option<Vec<u64>>>>,
    /// How far the console's clock is ahead of the real one.
    clock_lead: Arc<Mutex<Duration>>,
    last_frame: Arc<AtomicU64>,
}

impl Terminal for Emulator {
    fn size(&self) -> TerminalSize {
        let (rows, columns) = self.parser.lock().unwrap().screen().size();

        TerminalSize { columns, rows }
    }

    fn write(&mut self, bytes: Vec<u8>, frame: u64) {
        self.parser.lock().unwrap().process(&bytes);
        self.last_frame.store(frame, Ordering::Relaxed);

        match &mut *self.stalled_frames.lock().unwrap() {
            Some(frames) => frames.push(frame),
            None => self.send_event(TerminalEvent::Written(frame)),
        }
    }

    fn acquire(&mut self) -> Result<()> {
        Ok(())
    }

    fn release(&mut self) {}

    fn reapply_modes(&mut self) {}

    fn suspend(&mut self) {}
}

impl Emulator {
    fn new(size: TerminalSize, events: mpsc::UnboundedSender<TerminalEvent>) -> Self {
        let scrollback_rows = 0;
        let parser = vt100::Parser::new(size.rows, size.columns, scrollback_rows);

        Self {
            parser: Arc::new(Mutex::new(parser)),
            events,
            stalled_frames: Arc::default(),
            clock_lead: Arc::default(),
            last_frame: Arc::default(),
        }
    }

    /// Does nothing if the console has ended.
    fn send_event(&self, event: TerminalEvent) {
        let _ = self.events.send(event);
    }

    /// Presses keys, written as [`key_script::parse`] reads them: `"r<Enter>"`.
    fn keys(&self, script: &str) {
        let mut decoder = Decoder::default();
        let mut messages = Vec::new();
        decoder.feed(key_script::to_bytes(script).as_bytes(), &mut messages);
        decoder.flush(&mut messages);

        for message in messages {
            self.send_event(TerminalEvent::Input(message));
        }
    }

    /// Moves the console's clock past the time for which a prompt ignores Enter.
    async fn take_time_to_read(&self) {
        // That time starts when the prompt is on the screen. A resize makes the console draw, after
        // it has handled any keys that were pressed before.
        let frame_before = self.last_frame.load(Ordering::Relaxed);
        self.events.send(TerminalEvent::Resized).unwrap();

        let is_drawn = || self.last_frame.load(Ordering::Relaxed) > frame_before;
        wait_for(|| "a new frame".to_owned(), || is_drawn().then_some(())).await;
        tokio::task::yield_now().await;

        *self.clock_lead.lock().unwrap() += READING_TIME;
    }

    /// Acts as a terminal that has stopped reading.
    fn stall(&self) {
        *self.stalled_frames.lock().unwrap() = Some(Vec::new());
    }

    /// Starts reading again, and returns how many frames were sent since [`Self::stall`].
    fn resume(&self) -> usize {
        let frames = self.stalled_frames.lock().unwrap().take().unwrap();

        for frame in &frames {
            self.send_event(TerminalEvent::Written(*frame));
        }

        frames.len()
    }

    /// What the screen shows now.
    fn text(&self) -> String {
        let parser = self.parser.lock().unwrap();
        let rows = parser.screen().rows(0, u16::MAX);

        rows.map(|row| format!("{}\n", row.trim_end())).collect()
    }

    /// Waits until the screen shows the text, and fails if it never does.
    async fn see(&self, wanted: &str) {
        wait_for(
            || format!("{wanted:?} in\n{}", self.text()),
            || self.text().contains(wanted).then_some(()),
        )
        .await;
    }

    /// Compares the screen with a stored snapshot. What differs from run to run is replaced by as
    /// many underscores.
    fn snapshot(&self, name: &str) {
        let text = self.text();
        let blank_out = |found: &Captures| "_".repeat(found[0].len());
        let stable_text = Regex::new(UNSTABLE_TEXT)
            .unwrap()
            .replace_all(&text, blank_out);

        let mut settings = insta::Settings::clone_current();
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.set_snapshot_path("../../../tests/snapshots");

        settings.bind(|| insta::assert_snapshot!(name, stable_text));
    }
}

/// Runs a console of this size while `script` plays the operator. The console must then quit with
/// every draft stored.
async fn drive(
    services: &Services,
    (columns, rows): (u16, u16),
    script: impl AsyncFnOnce(&Emulator),
) {
    let (sender, mut events) = mpsc::unbounded_channel();
    let mut terminal = Emulator::new(TerminalSize { columns, rows }, sender);
    let screen = terminal.clone();

    let theme = Theme::built_in("terminal").unwrap();
    let zone = zone_where_it_is_noon();
    let clock_lead = terminal.clock_lead.clone();
    let console = Console::new(&mut terminal, services, theme, Keymap::default(), zone).with_clock(
        move || {
            let lead = *clock_lead.lock().unwrap();
            let now = Moment::now();

            Moment {
                wall: now.wall + lead,
                steady: now.steady + lead,
            }
        },
    );

    let operator = async {
        script(&screen).await;
        screen.send_event(TerminalEvent::End);
    };
    let (ended, ()) = tokio::join!(console.run(String::new(), &mut events), operator);

    let (exit, unsaved_drafts) = ended.unwrap();
    assert_eq!(exit, Exit::Quit);
    assert_eq!(unsaved_drafts, StoredDrafts::new());
}

/// In this zone, all of the demo's past falls on today, whenever the test runs.
fn zone_where_it_is_noon() -> TimeZone {
    let utc_hour = TimeZone::UTC.to_datetime(Timestamp::now()).hour();

    TimeZone::fixed(Offset::from_hours(12 - utc_hour).unwrap())
}
