//! The loop: messages in, effects out, and a frame when something has changed. Input always goes first.

pub mod requests;
mod tasks;
pub mod terminal;
#[cfg(test)]
mod tests;

use std::time::Duration;

use crossterm::{clipboard::CopyToClipboard, queue};
use futures_util::future::{BoxFuture, OptionFuture};
use jiff::{Timestamp, tz::TimeZone};
use tokio::{
    sync::mpsc,
    time::{Instant, MissedTickBehavior, interval, sleep_until},
};

use self::{
    tasks::Workers,
    terminal::{foreground::Foreground, painter::Painter},
};
use crate::{
    app::{
        App,
        keys::keymap::Keymap,
        message::{Effect, Exit, Message},
    },
    error::{ErrorContext, Result},
    model::event::FeedUpdate,
    store::drafts::StoredDrafts,
    widgets::Theme,
    workflows::{Services, watch},
};

/// The least time between two frames: for a key, for anything else, and for events under `--low-bandwidth`.
const KEY_PACE: Duration = Duration::from_millis(8);
const PACE: Duration = Duration::from_millis(33);
const SLOW_PACE: Duration = Duration::from_secs(1);
/// Messages that may wait for the loop. With the size of a batch of events, this bounds the memory in transit.
const BACKLOG: usize = 8;

pub trait Terminal {
    /// Columns and rows.
    fn size(&self) -> (u16, u16);
    /// Never blocks. Answers with `Signal::Written` once the terminal has taken the bytes.
    fn write(&mut self, bytes: Vec<u8>, frame: u64);
    fn take(&mut self) -> Result<()>;
    /// Puts every mode back and stops reading keys.
    fn release(&mut self);
    /// Returns when the shell resumes us.
    fn suspend(&mut self);
}

pub enum Signal {
    Input(Message),
    Written(u64),
    Resized,
    /// Ends the console, unless it was meant for a program that has the terminal.
    Interrupt,
    End,
}

pub struct Console<'a, T> {
    terminal: &'a mut T,
    services: &'a Services,
    app: App,
    /// Gives the time at which each message is handled.
    clock: Box<dyn Fn() -> Timestamp>,
    painter: Painter,
    workers: Workers,
    messages: mpsc::Receiver<Message>,
    foreground: Foreground,
    /// The program that has the terminal.
    guest: Option<BoxFuture<'static, Result<String>>>,
    /// Bells and clipboard sequences, which go out with the next frame.
    extra: Vec<u8>,
    /// A slow terminal skips frames and never queues them.
    is_writing: bool,
    last_frame: Instant,
    frame_due: Option<Instant>,
    exit: Option<Exit>,
}

impl<'a, T: Terminal> Console<'a, T> {
    pub fn new(
        terminal: &'a mut T,
        services: &'a Services,
        theme: Theme,
        keymap: Keymap,
        zone: TimeZone,
    ) -> Self {
        let (sender, messages) = mpsc::channel(BACKLOG);
        Self {
            terminal,
            services,
            app: App::new(services.config.clone(), keymap, Timestamp::now(), zone),
            clock: Box::new(Timestamp::now),
            painter: Painter::new(theme, services.config.ascii),
            workers: Workers::start(services, sender),
            messages,
            foreground: Foreground::default(),
            guest: None,
            extra: Vec::new(),
            is_writing: false,
            last_frame: Instant::now(),
            frame_due: None,
            exit: None,
        }
    }

    /// Lets a test move the time forward without waiting.
    #[cfg(test)]
    pub fn with_clock(self, clock: impl Fn() -> Timestamp + 'static) -> Self {
        Self {
            clock: Box::new(clock),
            ..self
        }
    }

    /// Also returns the drafts that could not be stored.
    pub async fn run(
        mut self,
        greeting: String,
        signals: &mut mpsc::UnboundedReceiver<Signal>,
    ) -> Result<(Exit, StoredDrafts)> {
        let mut ticks = interval(Duration::from_secs(1));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.update(Message::Notice(Ok(greeting)), PACE)?;
        self.draw()?;
        let exit = loop {
            if let Some(exit) = self.exit.take() {
                break exit;
            }
            let due = self
                .frame_due
                .filter(|_| !self.is_writing && self.guest.is_none());
            tokio::select! {
                biased;
                signal = signals.recv() => self.take_signal(signal.unwrap_or(Signal::End))?,
                Some(said) = OptionFuture::from(self.guest.as_mut()) => self.take_back(said)?,
                Some(()) = OptionFuture::from(due.map(sleep_until)) => self.draw()?,
                _ = ticks.tick() => self.update(Message::Tick, self.stream_pace())?,
                () = std::future::ready(()), if self.app.has_work() => {
                    self.app.work();
                    self.want_frame(PACE);
                    tokio::task::yield_now().await;
                }
                Some(message) = self.messages.recv() => {
                    let is_stream = matches!(message, Message::Turn(..) | Message::Watch(_, watch::AgentUpdate::Tail(FeedUpdate::Live(_))));
                    self.update(message, if is_stream { self.stream_pace() } else { PACE })?;
                }
            }
        };
        if let Some(edited) = self.foreground.take_edited() {
            self.update(edited, PACE)?;
        }
        self.app
            .close()
            .into_iter()
            .try_for_each(|effect| self.apply(effect))?;
        self.messages.close();
        Ok((exit, self.workers.finish().await))
    }

    fn stream_pace(&self) -> Duration {
        if self.services.config.low_bandwidth {
            SLOW_PACE
        } else {
            PACE
        }
    }

    fn take_signal(&mut self, signal: Signal) -> Result<()> {
        match signal {
            Signal::Input(message) => self.update(message, KEY_PACE)?,
            Signal::Written(frame) => {
                self.is_writing = false;
                // Being drawn changes nothing that is drawn, so this asks for no frame.
                self.app
                    .update(Message::Drawn(frame), (self.clock)())
                    .into_iter()
                    .try_for_each(|effect| self.apply(effect))?;
            }
            Signal::Resized => self.redraw(),
            Signal::Interrupt if self.guest.is_some() => {}
            Signal::Interrupt | Signal::End => self.exit = Some(Exit::Quit),
        }
        Ok(())
    }

    fn update(&mut self, message: Message, pace: Duration) -> Result<()> {
        self.want_frame(pace);
        self.app
            .update(message, (self.clock)())
            .into_iter()
            .try_for_each(|effect| self.apply(effect))
    }

    fn apply(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::Task(task) => self.workers.run(task),
            Effect::Bell if self.extra.ends_with(b"\x07") => {}
            Effect::Bell => self.extra.push(0x07),
            Effect::Copy(text) => queue!(self.extra, CopyToClipboard::to_clipboard_from(text))
                .context("cannot copy")?,
            Effect::Redraw => self.redraw(),
            Effect::Exit(exit) => self.exit = Some(exit),
            Effect::Suspend | Effect::Foreground(_) if self.guest.is_some() => {}
            Effect::Suspend => {
                self.terminal.release();
                self.terminal.suspend();
                self.take_back(Ok(String::new()))?;
            }
            Effect::Foreground(job) => {
                self.terminal.release();
                match self.foreground.start(job, self.services) {
                    Ok(guest) => self.guest = Some(guest),
                    Err(error) => self.take_back(Err(error))?,
                }
            }
        }
        Ok(())
    }

    fn take_back(&mut self, said: Result<String>) -> Result<()> {
        self.guest = None;
        // The terminal may have gone while it was lent. That is a hang-up, and the drafts are still to be saved.
        if self.terminal.take().is_err() {
            self.exit = Some(Exit::Quit);
        }
        self.redraw();
        self.foreground
            .take_edited()
            .into_iter()
            .chain([Message::Notice(said)])
            .try_for_each(|message| self.update(message, KEY_PACE))
    }

    fn redraw(&mut self) {
        self.painter.forget();
        self.want_frame(KEY_PACE);
    }

    fn want_frame(&mut self, pace: Duration) {
        let due = self.last_frame + pace;
        self.frame_due = Some(self.frame_due.map_or(due, |earlier| earlier.min(due)));
    }

    fn draw(&mut self) -> Result<()> {
        let mut bytes = std::mem::take(&mut self.extra);
        (self.last_frame, self.frame_due, self.is_writing) = (Instant::now(), None, true);
        let frame = self
            .painter
            .paint(&mut self.app, self.terminal.size(), &mut bytes)
            .context("cannot draw")?;
        self.terminal.write(bytes, frame);
        Ok(())
    }
}
