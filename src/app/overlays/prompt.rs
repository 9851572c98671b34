//! The prompt in which every write ends: it names what is written where, takes the reason, and stays until the
//! outcome is known.

use jiff::Timestamp;
use ratatui::layout::Rect;

use crate::{
    app::{
        keys::{Action, Context},
        layer::Layer,
        message::{Flight, Message, Task},
        shared::{REASON, Shared},
    },
    outbox::Outcome,
    time,
    widgets::{Canvas, Key, Line, Motion, Role, Scroll, TextField, dialog_width, split_bottom, wrap},
    workflows::{Order, Report, settings, triage},
};

/// How long news must have been on the screen before Enter answers it.
pub const READING_TIME_MS: i64 = 500;
const REASON_ROWS: usize = 4;

/// What is being written.
pub trait Subject {
    fn title(&self) -> String;

    fn draft_key(&self) -> &str;

    /// The agent and the outbox's name for the target. `None` for a batch, which reports each of its own.
    fn target(&self) -> Option<(usize, String)>;

    fn describe(&self, shared: &Shared) -> Vec<Line>;

    /// Whether it opens with something that the operator has not seen.
    fn has_news(&self) -> bool;

    /// Enter was pressed, with a reason.
    fn plan(&mut self, reason: &str, shared: &mut Shared) -> Plan;

    /// False if the target, or the point of writing to it, has gone.
    fn can_send(&self, shared: &Shared) -> bool;

    fn take_report(&mut self, flight: &Flight, report: &Report, shared: &Shared);

    /// After a batch: whether any of it was skipped or failed.
    fn left_any_out(&self) -> bool {
        false
    }

    /// Returns whether the prompt should close.
    fn receive(&mut self, _message: &Message, _shared: &mut Shared) -> bool {
        false
    }
}

pub enum Plan {
    Send(Vec<(usize, Order)>),
    /// Something changed. It is now on the screen, and the next Enter sends.
    AskAgain,
    Refuse(String),
    /// Another dialog takes over.
    Close,
}

enum Phase {
    Editing,
    Sending(Vec<Flight>),
    /// Enter sends this entry again, and never a new one.
    Unknown(Flight, i64),
    Finished,
}

/// Keeps a doubled Enter from answering a question that the operator has not read.
#[derive(Clone, Copy)]
enum Pause {
    Over,
    UntilDrawnAfter(u64),
    From(Timestamp),
}

pub struct Prompt {
    subject: Box<dyn Subject>,
    reason: TextField,
    phase: Phase,
    pause: Pause,
    status: Line,
    /// The unknown write to the same target that the operator has been warned of.
    warned_of: Option<i64>,
    /// Which earlier reason is in the field, and what was there before.
    recalled: Option<(usize, String)>,
    scroll: Scroll,
    closed: bool,
}

impl Prompt {
    pub fn new(subject: impl Subject + 'static, shared: &Shared) -> Self {
        Self {
            reason: TextField::lines(shared.draft(subject.draft_key(), REASON)),
            pause: if subject.has_news() { Pause::UntilDrawnAfter(shared.frame) } else { Pause::Over },
            subject: Box::new(subject),
            phase: Phase::Editing,
            status: Line::default(),
            warned_of: None,
            recalled: None,
            scroll: Scroll::default(),
            closed: false,
        }
    }

    fn announce(&mut self, status: Line, shared: &Shared) {
        (self.status, self.pause) = (status, Pause::UntilDrawnAfter(shared.frame));
    }

    fn asking_again(&self, shared: &Shared) -> Line {
        let next = if self.subject.can_send(shared) {
            "Enter sends it against the new version"
        } else {
            "Up recalls it in another prompt"
        };
        Line::new(Role::Warning, format!("Nothing was written. Your reason is kept: {next}."))
    }

    fn confirm(&mut self, shared: &mut Shared) {
        match self.pause {
            Pause::UntilDrawnAfter(_) => return,
            // A key that is held down repeats; each repeat starts the wait again.
            Pause::From(shown) if time::millis_between(shown, shared.now) < READING_TIME_MS => {
                return self.pause = Pause::From(shared.now);
            }
            _ => self.pause = Pause::Over,
        }
        match &self.phase {
            Phase::Editing => self.send(shared),
            Phase::Sending(_) => {}
            Phase::Unknown(flight, id) => {
                let (flight, id) = (Flight { ticket: shared.ticket(), ..flight.clone() }, *id);
                shared.flights.push(flight.clone());
                shared.run(Task::Retry(flight.clone(), id));
                (self.phase, self.status) =
                    (Phase::Sending(vec![flight]), Line::muted("Sending again with the same key…"));
            }
            Phase::Finished => self.closed = true,
        }
    }

    fn send(&mut self, shared: &mut Shared) {
        let reason = self.reason.text().trim().to_owned();
        if reason.is_empty() {
            return self.status = Line::new(Role::Error, "A reason is required.");
        }
        self.field_changed(shared);
        shared.remember_reason(&reason);
        if let Some((agent, target)) = self.subject.target() {
            if shared.is_sending(agent, &target) {
                return self.status =
                    Line::new(Role::Error, format!("Nothing was sent: a write to {target} is still on its way."));
            }
            let earlier = shared.open_write(agent, &target).map(|listed| listed.entry.id);
            if earlier.is_some() && std::mem::replace(&mut self.warned_of, earlier) != earlier {
                let warning = "Nothing was sent, because that earlier write may have landed. Enter again makes a new write anyway; Esc and O retry the old one.";
                return self.announce(Line::new(Role::Warning, warning), shared);
            }
        }
        match self.subject.plan(&reason, shared) {
            Plan::Refuse(why) => self.status = Line::new(Role::Error, format!("Nothing was sent: {why}.")),
            Plan::AskAgain => self.announce(self.asking_again(shared), shared),
            Plan::Close => self.closed = true,
            Plan::Send(orders) => {
                let draft = self.subject.target().map(|_| (self.subject.draft_key().to_owned(), reason));
                let flights =
                    orders.into_iter().map(|(agent, order)| launch(agent, order, draft.clone(), shared)).collect();
                (self.phase, self.status) = (Phase::Sending(flights), Line::muted("Sending…"));
            }
        }
    }

    fn take_report(&mut self, flight: &Flight, report: &Report, shared: &mut Shared) {
        self.subject.take_report(flight, report, shared);
        let Phase::Sending(flights) = &mut self.phase else { return };
        flights.retain(|other| other.ticket != flight.ticket);
        let is_last = flights.is_empty();
        if self.subject.target().is_none() {
            shared.notice = None;
            if is_last {
                self.finish_batch(shared);
            }
            return;
        }
        self.phase = Phase::Editing;
        let status = match (&report.outcome, report.outcome.result()) {
            (_, Ok(_)) => return self.closed = true,
            (Outcome::Conflict(_), _) if let Some(Err(error)) = &report.present => Line::error(
                &error.clone().about("Version conflict; nothing was written. What changed could not be read"),
            ),
            (Outcome::Conflict(_), _) => Line::new(Role::Warning, "Version conflict. ").join(self.asking_again(shared)),
            (Outcome::Unknown { id, .. }, Err(error)) => {
                self.phase = Phase::Unknown(flight.clone(), *id);
                Line::error(&error.next("Enter retries with the same key; Esc leaves it in the outbox"))
            }
            (_, Err(error)) => Line::error(&error),
        };
        // It is said here, so the status line need not say it too.
        shared.notice = None;
        self.announce(status, shared);
    }

    fn finish_batch(&mut self, shared: &mut Shared) {
        self.phase = Phase::Finished;
        let status = if !self.subject.left_any_out() {
            shared.set_draft(self.subject.draft_key(), REASON, String::new());
            Line::new(Role::Good, "Finished.")
        } else {
            Line::new(Role::Warning, "Finished. The cases that were not done stay marked, and the reason is kept.")
        };
        self.announce(status, shared);
    }

    fn recall(&mut self, older: bool, shared: &mut Shared) {
        if older && !self.reason.is_on_first_line() || !older && !self.reason.is_on_last_line() {
            self.reason.press(if older { Key::Up } else { Key::Down });
            return;
        }
        let (place, typed) =
            self.recalled.take().map_or((None, self.reason.text()), |(place, typed)| (Some(place), typed));
        let place = match place {
            _ if older => Some(place.map_or(0, |place| place + 1).min(shared.reasons.len().saturating_sub(1))),
            Some(place) => place.checked_sub(1),
            None => return,
        };
        let earlier = place.and_then(|place| Some((place, shared.reasons.get(place)?)));
        self.reason.set_text(earlier.map_or(&typed, |(_, reason)| reason));
        self.recalled = earlier.map(|(place, _)| (place, typed.clone()));
        // What was typed stays the draft while the operator only looks through earlier reasons.
        if typed.is_empty() {
            shared.set_draft(self.subject.draft_key(), REASON, self.reason.text());
        }
    }
}

fn launch(agent: usize, order: Order, draft: Option<(String, String)>, shared: &mut Shared) -> Flight {
    let (target, action) = match &order {
        Order::Case(write) => (triage::target(&write.case_id), write.action.name()),
        Order::Settings(_) => (settings::TARGET.to_owned(), settings::ACTION.to_owned()),
    };
    let flight = Flight { ticket: shared.ticket(), agent, target, action, draft };
    shared.flights.push(flight.clone());
    shared.run(Task::Write(flight.clone(), Box::new(order)));
    flight
}

impl Layer for Prompt {
    fn contexts(&self) -> &'static [Context] {
        &[Context::Prompt, Context::Field]
    }

    fn offers(&self, action: Action, shared: &Shared) -> bool {
        match action {
            Action::Confirm if matches!(self.phase, Phase::Editing) => self.subject.can_send(shared),
            Action::Confirm => !matches!(self.phase, Phase::Sending(_)),
            Action::Move(Motion::Up | Motion::Down) => {
                matches!(self.phase, Phase::Editing) && !shared.reasons.is_empty()
            }
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match (action, &self.phase) {
            (Action::Confirm, Phase::Unknown(..)) => Some("retry with the same key"),
            (Action::Confirm, Phase::Finished) => Some("close"),
            _ => None,
        }
    }

    fn act(&mut self, action: Action, shared: &mut Shared) {
        match (action, &self.phase) {
            (Action::Confirm, _) => self.confirm(shared),
            (Action::Back, _) => self.closed = true,
            (Action::Move(motion @ (Motion::Up | Motion::Down)), Phase::Editing) => {
                self.recall(motion == Motion::Up, shared)
            }
            (Action::Move(motion), _) => self.scroll.by(motion),
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        matches!(self.phase, Phase::Editing).then_some(&mut self.reason)
    }

    fn field_changed(&mut self, shared: &mut Shared) {
        // Editing a recalled reason would drop what was typed before it, so that joins the earlier reasons.
        if let Some((_, typed)) = self.recalled.take().filter(|(_, typed)| !typed.trim().is_empty()) {
            shared.remember_reason(typed.trim());
        }
        shared.set_draft(self.subject.draft_key(), REASON, self.reason.text());
    }

    fn receive(&mut self, message: &Message, shared: &mut Shared) {
        let is_ours = |ticket| matches!(&self.phase, Phase::Sending(flights) if flights.iter().any(|flight| flight.ticket == ticket));
        match (message, self.pause) {
            (Message::Drawn(frame), Pause::UntilDrawnAfter(raised)) if *frame > raised => {
                self.pause = Pause::From(shared.now)
            }
            (Message::Progress(ticket, text), _) if is_ours(*ticket) => self.status = Line::new(Role::Warning, text),
            (Message::Written(flight, report), _) if is_ours(flight.ticket) => self.take_report(flight, report, shared),
            _ => self.closed |= self.subject.receive(message, shared),
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let width = dialog_width(area, 96);
        let mut details = self.subject.describe(shared);
        let earlier = self.subject.target().and_then(|(agent, target)| shared.open_write(agent, &target));
        if let Some(listed) = earlier.filter(|_| matches!(self.phase, Phase::Editing)) {
            let (id, action) = (listed.entry.id, &listed.entry.write.action);
            let state = if listed.being_sent { "is being sent" } else { "has an unknown outcome" };
            details.insert(
                0,
                Line::new(Role::Warning, format!("! An earlier write here ({action}, number {id}) {state}.")),
            );
        }
        let details = wrap(&details, width);
        let status = wrap(std::slice::from_ref(&self.status), width);
        let label = Line::new(Role::Title, "Reason: ");
        let reason_rows = self.reason.height(width.saturating_sub(8)).min(REASON_ROWS);
        let inner = canvas.dialog(area, &self.subject.title(), width, details.len() + 1 + reason_rows + status.len());
        let (rest, foot) = split_bottom(inner, status.len().min(usize::from(inner.height) / 2));
        let (rest, field) = split_bottom(rest, reason_rows);
        canvas.scrolled_rows(split_bottom(rest, 1).0, &details, &self.scroll);
        canvas.paragraph(foot, &status);
        self.reason.draw_labelled(canvas, field, &label, matches!(self.phase, Phase::Editing));
    }
}
