//! The event loop. It gives messages to the app, carries out the app's effects, and draws a frame
//! when something has changed. Input from the terminal always goes first.

mod tasks;
pub mod terminal;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crossterm::{clipboard::CopyToClipboard, queue};
use futures_util::future::OptionFuture;
use jiff::{Timestamp, tz::TimeZone};
use tokio::{
    sync::mpsc,
    time::{Instant, MissedTickBehavior, interval, sleep_until},
};

use self::{
    tasks::TaskRunner,
    terminal::{
        Terminal, TerminalEvent,
        foreground::{Foreground, RunningProgram},
        notification::{self, BELL, Desktop},
        painter::Painter,
    },
};
use crate::{
    app::{
        App,
        keys::keymap::Keymap,
        message::{Effect, Exit, ExternalProgram, Message},
    },
    clock::Moment,
    error::{ErrorContext, Result},
    model::event::FeedUpdate,
    store::drafts::StoredDrafts,
    widgets::Theme,
    workflows::{Services, watch},
};

/// The least time between the last frame and one that shows the operator's input.
const INPUT_FRAME_GAP: Duration = Duration::from_millis(8);
/// The least time between the last frame and one that shows anything else.
const FRAME_GAP: Duration = Duration::from_millis(33);
/// Replaces [`FRAME_GAP`] for events, Eva's answer and the clock under `--low-bandwidth`.
const LOW_BANDWIDTH_FRAME_GAP: Duration = Duration::from_secs(1);

const TICK_INTERVAL: Duration = Duration::from_secs(1);

/// How many messages may wait for the loop. Together with the size of a batch of events, this
/// bounds the memory that waiting messages take.
const MESSAGE_BACKLOG: usize = 8;

/// A running console: the app, its terminal, and the background tasks that work for it.
pub struct Console<'a, T> {
    terminal: &'a mut T,
    services: &'a Services,
    app: App,
    /// Gives the time at which each message is handled.
    clock: Box<dyn Fn() -> Moment>,
    workers: TaskRunner,
    /// What the background tasks have to tell the app.
    messages: mpsc::Receiver<Message>,

    foreground: Foreground,
    /// The program to which the terminal is lent.
    running_program: Option<RunningProgram>,

    painter: Painter,
    /// Bells and clipboard sequences, which go out with the next frame.
    queued_bytes: Vec<u8>,
    desktop: Desktop,
    /// Goes out with the next frame. Of those that come while the terminal is lent, the last does.
    queued_notification: Option<String>,
    /// `None` if it is not known what title the terminal shows.
    shown_title: Option<String>,
    /// The terminal has not taken the last frame yet. No other is drawn until it has, so a slow
    /// terminal skips frames and never queues them.
    is_writing: bool,
    last_frame_at: Instant,
    /// `None` if nothing has changed since the last frame.
    next_frame_at: Option<Instant>,

    /// Set once the loop must end.
    exit: Option<Exit>,
}

// The loop.
impl<'a, T: Terminal> Console<'a, T> {
    pub fn new(
        terminal: &'a mut T,
        services: &'a Services,
        theme: Theme,
        keymap: Keymap,
        zone: TimeZone,
    ) -> Self {
        let (sender, messages) = mpsc::channel(MESSAGE_BACKLOG);

        Self {
            terminal,
            services,
            app: App::new(services.config.clone(), keymap, Timestamp::now(), zone),
            clock: Box::new(Moment::now),
            workers: TaskRunner::start(services, sender),
            messages,
            foreground: Foreground::default(),
            running_program: None,
            painter: Painter::new(theme, services.config.ascii),
            queued_bytes: Vec::new(),
            desktop: Desktop::from_environment(services.config.alerts.desktop),
            queued_notification: None,
            shown_title: None,
            is_writing: false,
            last_frame_at: Instant::now(),
            next_frame_at: None,
            exit: None,
        }
    }

    /// Lets a test move the time forward without waiting.
    #[cfg(test)]
    pub fn with_clock(self, clock: impl Fn() -> Moment + 'static) -> Self {
        Self {
            clock: Box::new(clock),
            ..self
        }
    }

    /// Runs until the console ends. Returns why it ended, and the drafts that could not be stored.
    pub async fn run(
        mut self,
        greeting: String,
        terminal_events: &mut mpsc::UnboundedReceiver<TerminalEvent>,
    ) -> Result<(Exit, StoredDrafts)> {
        self.update(Message::Notice(Ok(greeting)), FRAME_GAP)?;
        self.draw()?;

        let exit = self.run_until_exit(terminal_events).await?;
        let unsaved_drafts = self.shut_down().await?;

        Ok((exit, unsaved_drafts))
    }

    async fn run_until_exit(
        &mut self,
        terminal_events: &mut mpsc::UnboundedReceiver<TerminalEvent>,
    ) -> Result<Exit> {
        let mut ticks = interval(TICK_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);

        loop {
            if let Some(exit) = self.exit.take() {
                return Ok(exit);
            }

            let frame_is_due = OptionFuture::from(self.frame_deadline().map(sleep_until));
            let program_ends = OptionFuture::from(self.running_program.as_mut());

            // Of the branches that are ready, the first is taken.
            tokio::select! {
                biased;
                event = terminal_events.recv() => {
                    self.on_terminal_event(event.unwrap_or(TerminalEvent::End))?;
                }
                Some(result) = program_ends => self.reclaim_terminal(result)?,
                Some(()) = frame_is_due => self.draw()?,
                _ = ticks.tick() => self.update(Message::Tick, self.stream_frame_gap())?,
                () = std::future::ready(()), if self.app.has_work() => {
                    self.app.work();
                    self.request_frame(FRAME_GAP);
                    tokio::task::yield_now().await;
                }
                Some(message) = self.messages.recv() => self.on_background_message(message)?,
            }
        }
    }

    /// Stores what is still unsaved, and returns the drafts that could not be stored.
    async fn shut_down(mut self) -> Result<StoredDrafts> {
        // After a hang-up, what an open editor had saved must still become the draft.
        if let Some(edited) = self.foreground.take_edited() {
            self.update(edited, FRAME_GAP)?;
        }

        let last_effects = self.app.close();
        self.apply_all(last_effects)?;
        self.messages.close();

        Ok(self.workers.finish().await)
    }

    fn on_terminal_event(&mut self, event: TerminalEvent) -> Result<()> {
        match event {
            TerminalEvent::Input(message) => self.update(message, INPUT_FRAME_GAP)?,
            TerminalEvent::Written(frame) => self.on_frame_written(frame)?,
            TerminalEvent::Resized => self.redraw(),
            TerminalEvent::Resumed => {
                self.terminal.reapply_modes();
                self.redraw();
            }
            TerminalEvent::Interrupt if self.running_program.is_some() => {}
            TerminalEvent::Interrupt | TerminalEvent::End => self.exit = Some(Exit::Quit),
        }

        Ok(())
    }

    fn on_background_message(&mut self, message: Message) -> Result<()> {
        let is_streamed = matches!(
            message,
            Message::Turn(..) | Message::Agent(_, watch::AgentUpdate::Feed(FeedUpdate::Live(_)))
        );
        let frame_gap = if is_streamed {
            self.stream_frame_gap()
        } else {
            FRAME_GAP
        };

        self.update(message, frame_gap)
    }

    /// Gives a message to the app, carries out its effects, and asks for a frame.
    fn update(&mut self, message: Message, frame_gap: Duration) -> Result<()> {
        self.request_frame(frame_gap);

        let effects = self.app.update(message, (self.clock)());
        self.apply_all(effects)
    }
}

// Effects.
impl<T: Terminal> Console<'_, T> {
    fn apply_all(&mut self, effects: Vec<Effect>) -> Result<()> {
        for effect in effects {
            self.apply(effect)?;
        }

        Ok(())
    }

    fn apply(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Task(task) => self.workers.run(task),
            Effect::Bell => self.queue_bell(),
            Effect::Notify(text) => self.queued_notification = Some(text),
            Effect::Copy(text) => self.queue_copy(text)?,
            Effect::Redraw => self.redraw(),
            Effect::Exit(exit) => self.exit = Some(exit),
            Effect::Suspend | Effect::Foreground(_) if self.running_program.is_some() => {}
            Effect::Suspend => self.suspend()?,
            Effect::Foreground(program) => self.lend_terminal(program)?,
        }

        Ok(())
    }

    /// Several bells in a row ring once.
    fn queue_bell(&mut self) {
        if self.queued_bytes.last() != Some(&BELL) {
            self.queued_bytes.push(BELL);
        }
    }

    fn queue_copy(&mut self, text: String) -> Result<()> {
        let command = CopyToClipboard::to_clipboard_from(text);

        queue!(self.queued_bytes, command).context("cannot copy")
    }

    fn suspend(&mut self) -> Result<()> {
        self.terminal.release();
        self.terminal.suspend();

        self.reclaim_terminal(Ok(String::new()))
    }

    fn lend_terminal(&mut self, program: ExternalProgram) -> Result<()> {
        self.terminal.release();

        match self.foreground.start(program, self.services) {
            Ok(running) => self.running_program = Some(running),
            Err(error) => self.reclaim_terminal(Err(error))?,
        }

        Ok(())
    }

    /// Takes the terminal back from a program or the shell, and puts `notice` on the status line.
    fn reclaim_terminal(&mut self, notice: Result<String>) -> Result<()> {
        self.running_program = None;

        // The terminal may have closed while it was lent. That is a hang-up and not an error,
        // because the drafts must still be saved.
        let acquired = self.terminal.acquire();
        if acquired.is_err() {
            self.exit = Some(Exit::Quit);
        }
        self.redraw();

        if let Some(edited) = self.foreground.take_edited() {
            self.update(edited, INPUT_FRAME_GAP)?;
        }
        self.update(Message::Notice(notice), INPUT_FRAME_GAP)
    }
}

// Frames.
impl<T: Terminal> Console<'_, T> {
    /// The gap between frames for what changes all the time.
    fn stream_frame_gap(&self) -> Duration {
        if self.services.config.low_bandwidth {
            LOW_BANDWIDTH_FRAME_GAP
        } else {
            FRAME_GAP
        }
    }

    /// Asks for a frame this long after the last one, unless an earlier frame is already asked for.
    fn request_frame(&mut self, gap: Duration) {
        let wanted_at = self.last_frame_at + gap;

        if self.next_frame_at.is_none_or(|due_at| wanted_at < due_at) {
            self.next_frame_at = Some(wanted_at);
        }
    }

    /// Asks for a frame that paints the whole screen again.
    fn redraw(&mut self) {
        self.painter.forget_screen();
        self.shown_title = None;
        self.request_frame(INPUT_FRAME_GAP);
    }

    /// When to draw next. `None` if nothing has changed, or the terminal cannot take a frame.
    fn frame_deadline(&self) -> Option<Instant> {
        if self.is_writing || self.running_program.is_some() {
            return None;
        }

        self.next_frame_at
    }

    fn draw(&mut self) -> Result<()> {
        self.last_frame_at = Instant::now();
        self.next_frame_at = None;
        self.is_writing = true;

        let mut bytes = std::mem::take(&mut self.queued_bytes);
        if let Some(text) = self.queued_notification.take() {
            bytes.extend(self.desktop.notification(&text));
        }
        self.update_title(&mut bytes);

        let frame = self
            .painter
            .paint(&mut self.app, self.terminal.size(), &mut bytes)
            .context("cannot draw")?;
        self.terminal.write(bytes, frame);

        Ok(())
    }

    /// Appends the bytes that set the terminal's title, if it has changed.
    fn update_title(&mut self, bytes: &mut Vec<u8>) {
        let title = self.app.title();

        if self.services.config.alerts.title && self.shown_title.as_ref() != Some(&title) {
            bytes.extend(notification::title(&title));
            self.shown_title = Some(title);
        }
    }

    fn on_frame_written(&mut self, frame: u64) -> Result<()> {
        self.is_writing = false;

        // This message changes nothing on the screen, so unlike all others it asks for no frame.
        let effects = self.app.update(Message::Drawn(frame), (self.clock)());
        self.apply_all(effects)
    }
}
