//! The prompt in which every write ends: it names what is written where, takes the reason, and stays until the
//! outcome is known.

use std::collections::VecDeque;

use jiff::Timestamp;
use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::{PendingWrite, Task},
        state::{
            State,
            drafts::{REASON, TEXT},
        },
    },
    error::{Error, ErrorKind},
    model::{
        draft::DraftKey,
        ids::ConnectionId,
        settings::SettingsWrite,
        write::{StoredWrite, WriteTarget},
    },
    outbox::Outcome,
    text, time,
    widgets::{
        Canvas, Key, Line, Motion, Role, Scroll, TextField, cells, dialog_width, split_bottom, wrap,
    },
    workflows::{WriteRequest, WriteResult},
};

/// How long news must have been on the screen before Enter answers it.
pub const READING_TIME_MS: i64 = 500;
/// For each agent, so that a long batch does not swamp it and a dead agent holds up no other.
const WRITES_AT_ONCE: usize = 4;
const REASON_ROWS: usize = 4;
const TEXT_ROWS: usize = 12;

/// What the operator types into a prompt.
#[derive(Clone, Copy, PartialEq)]
pub enum PromptInput {
    Reason,
    /// A message of many lines, under this label. Enter starts a line, and Ctrl-S sends.
    Text(&'static str),
    Nothing,
}

/// What is being written.
pub trait WriteIntent {
    fn input(&self) -> PromptInput {
        PromptInput::Reason
    }

    fn title(&self) -> String;

    fn draft_key(&self) -> &DraftKey;

    /// The connection and the target. `None` for a batch, which reports each of its own.
    fn target(&self, state: &State) -> Option<(ConnectionId, WriteTarget)>;

    /// What is written where comes first: the end of a long description has to be scrolled to.
    fn describe(&self, state: &State) -> Vec<Line>;

    /// Whether it opens with something that the operator has not seen.
    fn has_news(&self) -> bool;

    /// Enter was pressed, with a reason.
    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision;

    /// Why there is nothing to send: the target, or the point of writing to it, has gone.
    fn obstacle(&self, state: &State) -> Option<String>;

    fn on_write_result(&mut self, flight: &PendingWrite, report: &WriteResult, cx: &mut Context);

    /// Whether the last attempt met another console's claim, which has not been overruled yet.
    fn is_claimed(&self) -> bool {
        false
    }

    /// Makes the next attempt overrule that claim.
    fn overrule_claim(&mut self) {}

    /// After a batch.
    fn totals(&self) -> Line {
        Line::default()
    }

    /// Returns whether the prompt should close.
    fn on_broadcast(&mut self, _broadcast: &Broadcast, _shared: &mut Context) -> bool {
        false
    }
}

pub enum SubmitDecision {
    Send(Vec<(ConnectionId, WriteRequest)>),
    /// Something changed. It is now on the screen, and the next Enter sends.
    AskAgain,
    Refuse(String),
    /// Another dialog takes over.
    Close,
}

enum Phase {
    Editing,
    Sending(Vec<PendingWrite>),
    /// Enter sends this entry again, and never a new one.
    Unknown(PendingWrite, i64),
    Finished,
}

/// Keeps a doubled Enter from answering a question that the operator has not read.
#[derive(Clone, Copy)]
enum Pause {
    Over,
    UntilDrawnAfter(u64),
    From(Timestamp),
}

pub struct WritePrompt {
    subject: Box<dyn WriteIntent>,
    reason: TextField,
    phase: Phase,
    /// The rest of a batch. It leaves a few at a time, and only while this prompt is open.
    waiting: VecDeque<(ConnectionId, WriteRequest)>,
    pause: Pause,
    status: Line,
    /// The unknown write to the same target that the operator has been warned of.
    warned_of: Option<i64>,
    /// Which earlier reason is in the field, and what was there before.
    recalled: Option<(usize, String)>,
    scroll: Scroll,
    /// It fills the area that it is given, so that what it is about can be read beside it.
    pub docked: bool,
    closed: bool,
}

impl WritePrompt {
    pub fn new(subject: impl WriteIntent + 'static, state: &State) -> Self {
        Self {
            reason: TextField::lines(state.drafts.get(
                subject.draft_key(),
                if subject.input() == PromptInput::Reason {
                    REASON
                } else {
                    TEXT
                },
            )),
            pause: if subject.has_news() {
                Pause::UntilDrawnAfter(state.frame)
            } else {
                Pause::Over
            },
            subject: Box::new(subject),
            phase: Phase::Editing,
            waiting: VecDeque::new(),
            status: Line::default(),
            warned_of: None,
            recalled: None,
            scroll: Scroll::default(),
            docked: false,
            closed: false,
        }
    }

    fn announce(&mut self, status: Line, state: &State) {
        (self.status, self.pause) = (status, Pause::UntilDrawnAfter(state.frame));
    }

    fn send_key(&self, state: &State) -> String {
        state.keymap.key(self.key_contexts()[0], Action::Confirm)
    }

    fn asking_again(&self, state: &State) -> Line {
        let text = match (self.subject.input(), self.subject.obstacle(state)) {
            (PromptInput::Reason, None) => {
                format!(
                    "Your reason is kept: {} sends it against the new version",
                    self.send_key(state)
                )
            }
            (PromptInput::Reason, Some(_)) => {
                "Your reason is kept: Up recalls it in another prompt".to_owned()
            }
            (_, None) => format!("Read what is new; {} then sends", self.send_key(state)),
            (_, Some(_)) => "What you typed is kept".to_owned(),
        };
        Line::new(Role::Warning, format!("Nothing was written. {text}."))
    }

    fn confirm(&mut self, cx: &mut Context) {
        match self.pause {
            Pause::UntilDrawnAfter(_) => return,
            // A key that is held down repeats; each repeat starts the wait again.
            Pause::From(shown) if time::millis_between(shown, cx.state.now) < READING_TIME_MS => {
                return self.pause = Pause::From(cx.state.now);
            }
            _ => self.pause = Pause::Over,
        }
        match &self.phase {
            Phase::Editing => self.send(cx),
            Phase::Sending(_) => {}
            Phase::Unknown(flight, id) => {
                let (flight, id) = (
                    PendingWrite {
                        id: cx.new_request_id(),
                        ..flight.clone()
                    },
                    *id,
                );
                cx.state.outbox.pending.push(flight.clone());
                cx.run(Task::Retry(flight.clone(), id));
                (self.phase, self.status) = (
                    Phase::Sending(vec![flight]),
                    Line::muted("Sending again with the same key…"),
                );
            }
            Phase::Finished => self.closed = true,
        }
    }

    fn send(&mut self, cx: &mut Context) {
        let reason = self.reason.text().trim().to_owned();
        match self.subject.input() {
            PromptInput::Reason if reason.is_empty() => {
                return self.status = Line::new(Role::Error, "A reason is required.");
            }
            PromptInput::Text(_) if reason.is_empty() => {
                return self.status = Line::new(Role::Error, "There is nothing to send yet.");
            }
            _ => self.on_field_changed(cx),
        }
        self.remember(cx);
        if let Some((agent, target)) = self.subject.target(&cx.state) {
            if cx.state.outbox.is_sending(agent, &target) {
                return self.status = Line::new(
                    Role::Error,
                    format!("Nothing was sent: a write to {target} is still on its way."),
                );
            }
            let earlier = cx
                .state
                .unsettled_write(agent, &target)
                .map(|listed| &listed.entry);
            // No version would stop a second copy of a message.
            let is_same = |write: &StoredWrite| {
                matches!(self.subject.input(), PromptInput::Text(_))
                    && write.reason == reason
                    && write.draft.as_ref() == Some(self.subject.draft_key())
            };
            if let Some((id, action)) = earlier
                .filter(|entry| is_same(&entry.write))
                .map(|entry| (entry.id, entry.write.action.clone()))
            {
                let draft = Some((self.subject.draft_key().to_owned(), reason));
                self.phase = Phase::Unknown(
                    PendingWrite {
                        id: cx.new_request_id(),
                        connection: agent,
                        target,
                        action,
                        draft,
                    },
                    id,
                );
                let warning = format!(
                    "Nothing was sent: write {id} has this same text. {} retries that one, with its key.",
                    self.send_key(&cx.state)
                );
                return self.announce(Line::new(Role::Warning, warning), &cx.state);
            }
            let earlier = earlier.map(|entry| entry.id);
            if earlier.is_some() && std::mem::replace(&mut self.warned_of, earlier) != earlier {
                let (key, leave, outbox) = (
                    self.send_key(&cx.state),
                    cx.state.keymap.leave(),
                    cx.state.keymap.outbox(),
                );
                let warning = format!(
                    "Nothing was sent: that earlier write may have landed. {key} again makes a new one anyway; {leave} and {outbox} retry the old."
                );
                return self.announce(Line::new(Role::Warning, warning), &cx.state);
            }
        }
        match self.subject.on_submit(&reason, cx) {
            SubmitDecision::Refuse(why) => {
                self.status = Line::new(Role::Error, format!("Nothing was sent: {why}."))
            }
            SubmitDecision::AskAgain => self.announce(
                Line::new(Role::Warning, "It has changed. ").join(self.asking_again(&cx.state)),
                &cx.state,
            ),
            SubmitDecision::Close => self.closed = true,
            SubmitDecision::Send(orders) => {
                (self.phase, self.waiting) = (Phase::Sending(Vec::new()), orders.into());
                self.launch_waiting(cx);
            }
        }
    }

    fn launch_waiting(&mut self, cx: &mut Context) {
        let Phase::Sending(flights) = &mut self.phase else {
            return;
        };
        let draft = self.subject.target(&cx.state).map(|_| {
            (
                self.subject.draft_key().to_owned(),
                self.reason.text().trim().to_owned(),
            )
        });
        let has_room = |agent: ConnectionId, flights: &[PendingWrite]| {
            flights
                .iter()
                .filter(|flight| flight.connection == agent)
                .count()
                < WRITES_AT_ONCE
        };
        while let Some((agent, order)) = self
            .waiting
            .iter()
            .position(|(agent, _)| has_room(*agent, flights))
            .and_then(|next| self.waiting.remove(next))
        {
            flights.push(launch(agent, order, draft.clone(), cx));
        }
        let rest = if self.waiting.is_empty() {
            String::new()
        } else {
            format!(
                " {} more to go; {} stops them.",
                self.waiting.len(),
                cx.state.keymap.leave()
            )
        };
        self.status = Line::muted(format!("Sending…{rest}"));
    }

    fn remember(&self, cx: &mut Context) {
        if self.subject.input() == PromptInput::Reason {
            cx.state.drafts.remember_reason(self.reason.text().trim());
        }
    }

    fn leave(&mut self, cx: &mut Context) {
        // The draft alone is not enough: it could not be reached if its target went away.
        self.remember(cx);
        if !self.waiting.is_empty() {
            cx.alert(&Error::failed(format!(
                "Stopped: {} not sent, and still marked",
                text::count(self.waiting.len(), "case")
            )));
        }
        self.closed = true;
    }

    fn take_report(&mut self, flight: &PendingWrite, report: &WriteResult, cx: &mut Context) {
        self.subject.on_write_result(flight, report, cx);
        let Phase::Sending(flights) = &mut self.phase else {
            return;
        };
        flights.retain(|other| other.id != flight.id);
        let is_last = flights.is_empty() && self.waiting.is_empty();
        if self.subject.target(&cx.state).is_none() {
            return if is_last {
                self.finish_batch(cx)
            } else {
                self.launch_waiting(cx)
            };
        }
        self.phase = Phase::Editing;
        let status = match (&report.outcome, report.outcome.result()) {
            (_, Ok(_)) => return self.closed = true,
            (Outcome::Conflict(error), _) if matches!(error.kind, ErrorKind::Claimed(_)) => {
                self.claimed(error, &cx.state)
            }
            (Outcome::Conflict(_), _) if let Some(Err(error)) = &report.target_state => {
                Line::error(&error.clone().context(
                    "Version conflict; nothing was written. What changed could not be read",
                ))
            }
            (Outcome::Conflict(error), _) if self.subject.input() != PromptInput::Reason => {
                Line::new(Role::Warning, format!("Stopped: {}. ", error.message))
                    .join(self.asking_again(&cx.state))
            }
            (Outcome::Conflict(_), _) => {
                Line::new(Role::Warning, "Version conflict. ").join(self.asking_again(&cx.state))
            }
            (Outcome::Unknown { id, .. }, Err(error)) => {
                self.phase = Phase::Unknown(flight.clone(), *id);
                Line::error(&error.with_hint(format!(
                    "{} retries with the same key; {} leaves it in the outbox",
                    self.send_key(&cx.state),
                    cx.state.keymap.leave()
                )))
            }
            (_, Err(error)) => Line::error(&error),
        };

        self.announce(status, &cx.state);
    }

    fn claimed(&self, error: &Error, state: &State) -> Line {
        let send = self.send_key(state);
        let overrule = state.keymap.key(KeyContext::Prompt, Action::Overrule);
        let advice = format!(
            "{send} tries again. If their console has died, {overrule} overrules the claim"
        );

        Line::new(
            Role::Warning,
            format!("Nothing was written: {}. {advice}.", error.message),
        )
    }

    fn overrule_claim(&mut self, state: &State) {
        self.subject.overrule_claim();

        let send = self.send_key(state);
        let warning = format!(
            "{send} now overrules the claim. If that console is still sending, both answers may land."
        );
        self.announce(Line::new(Role::Warning, warning), state);
    }

    fn finish_batch(&mut self, cx: &mut Context) {
        self.phase = Phase::Finished;
        cx.state
            .drafts
            .set(self.subject.draft_key(), REASON, String::new());
        self.announce(self.subject.totals(), &cx.state);
    }

    fn recall(&mut self, older: bool, cx: &mut Context) {
        if older && !self.reason.is_on_first_line() || !older && !self.reason.is_on_last_line() {
            self.reason.press(if older { Key::Up } else { Key::Down });
            return;
        }
        let (place, typed) = self
            .recalled
            .take()
            .map_or((None, self.reason.text()), |(place, typed)| {
                (Some(place), typed)
            });
        let place = match place {
            _ if older => Some(
                place
                    .map_or(0, |place| place + 1)
                    .min(cx.state.drafts.reasons().len().saturating_sub(1)),
            ),
            Some(place) => place.checked_sub(1),
            None => return,
        };
        let earlier = place.and_then(|place| Some((place, cx.state.drafts.reasons().get(place)?)));
        self.reason
            .set_text(earlier.map_or(&typed, |(_, reason)| reason));
        self.recalled = earlier.map(|(place, _)| (place, typed.clone()));
        // What was typed stays the draft while the operator only looks through earlier reasons.
        if typed.is_empty() {
            cx.state
                .drafts
                .set(self.subject.draft_key(), REASON, self.reason.text());
        }
    }
}

fn launch(
    connection: ConnectionId,
    order: WriteRequest,
    draft: Option<(DraftKey, String)>,
    cx: &mut Context,
) -> PendingWrite {
    let (target, action) = match &order {
        WriteRequest::Case(write) => (write.target(), write.action.name()),
        WriteRequest::Work(write) => (write.action.target(), write.action.name().to_owned()),
        WriteRequest::Settings(_) => (WriteTarget::Settings, SettingsWrite::ACTION.to_owned()),
        WriteRequest::Hall(write) => (write.target(), write.action.name().to_owned()),
    };
    let flight = PendingWrite {
        id: cx.new_request_id(),
        connection,
        target,
        action,
        draft,
    };
    cx.state.outbox.pending.push(flight.clone());
    cx.run(Task::Write(flight.clone(), Box::new(order)));
    flight
}

impl Component for WritePrompt {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if matches!(self.subject.input(), PromptInput::Text(_)) {
            &[KeyContext::Compose, KeyContext::Field]
        } else {
            &[KeyContext::Prompt, KeyContext::Field]
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Confirm if matches!(self.phase, Phase::Editing) => {
                self.subject.obstacle(state).is_none()
            }
            Action::Confirm => !matches!(self.phase, Phase::Sending(_)),
            Action::Overrule => matches!(self.phase, Phase::Editing) && self.subject.is_claimed(),
            Action::Move(Motion::Up | Motion::Down) => {
                self.subject.input() == PromptInput::Reason
                    && matches!(self.phase, Phase::Editing)
                    && !state.drafts.reasons().is_empty()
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

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match (action, &self.phase) {
            (Action::Confirm, _) => self.confirm(cx),
            (Action::Back, _) => self.leave(cx),
            (Action::Overrule, Phase::Editing) if self.subject.is_claimed() => {
                self.overrule_claim(&cx.state)
            }
            (Action::Move(motion @ (Motion::Up | Motion::Down)), Phase::Editing)
                if self.subject.input() == PromptInput::Reason =>
            {
                self.recall(motion == Motion::Up, cx)
            }
            (Action::Move(motion), _) => self.scroll.by(motion),
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        (matches!(self.phase, Phase::Editing) && self.subject.input() != PromptInput::Nothing)
            .then_some(&mut self.reason)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        // Editing a recalled reason would drop what was typed before it, so that joins the earlier reasons.
        if let Some((_, typed)) = self
            .recalled
            .take()
            .filter(|(_, typed)| !typed.trim().is_empty())
        {
            cx.state.drafts.remember_reason(typed.trim());
        }
        cx.state.drafts.set(
            self.subject.draft_key(),
            if self.subject.input() == PromptInput::Reason {
                REASON
            } else {
                TEXT
            },
            self.reason.text(),
        );
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let is_ours = |ticket| matches!(&self.phase, Phase::Sending(flights) if flights.iter().any(|flight| flight.id == ticket));
        match (broadcast, self.pause) {
            (Broadcast::Drawn(frame), Pause::UntilDrawnAfter(raised)) if *frame > raised => {
                self.pause = Pause::From(cx.state.now)
            }
            (Broadcast::Progress(ticket, text), _) if is_ours(*ticket) => {
                self.status = Line::new(Role::Warning, text)
            }
            (Broadcast::WriteFinished(flight, report), _) if is_ours(flight.id) => {
                self.take_report(flight, report, cx)
            }
            _ => self.closed |= self.subject.on_broadcast(broadcast, cx),
        }
    }

    /// A single write that succeeds closes the prompt, so its result goes on the status line.
    fn shows_write_result(
        &self,
        write: &PendingWrite,
        result: &WriteResult,
        state: &State,
    ) -> bool {
        let is_ours = matches!(&self.phase, Phase::Sending(writes) if writes.iter().any(|own| own.id == write.id));
        let is_batch = self.subject.target(state).is_none();

        is_ours && (is_batch || result.outcome.result().is_err())
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let width = dialog_width(area, if self.docked { u16::MAX } else { 96 });
        let mut details = self.subject.describe(state);
        let earlier = self
            .subject
            .target(state)
            .and_then(|(agent, target)| state.unsettled_write(agent, &target));
        if let Some(listed) = earlier.filter(|_| matches!(self.phase, Phase::Editing)) {
            let (id, action) = (listed.entry.id, &listed.entry.write.action);
            let agent_state = if listed.being_sent {
                "is being sent"
            } else {
                "has an unknown outcome"
            };
            details.insert(
                0,
                Line::new(
                    Role::Warning,
                    format!("! An earlier write here ({action}, number {id}) {agent_state}."),
                ),
            );
        }
        let is_editing = matches!(self.phase, Phase::Editing);
        let status = match self
            .subject
            .obstacle(state)
            .filter(|why| is_editing && !self.status.text().contains(why))
        {
            Some(why) => vec![
                self.status.clone(),
                Line::new(Role::Error, format!("This cannot be sent: {why}.")),
            ],
            None if self.status.parts.is_empty() => {
                let (send, leave) = (self.send_key(state), state.keymap.leave());
                vec![Line::muted(format!(
                    "{send} sends. {leave} closes this and keeps what you typed."
                ))]
            }
            None => vec![self.status.clone()],
        };
        let (details, status) = (wrap(&details, width), wrap(&status, width));
        let (label, rows) = match self.subject.input() {
            PromptInput::Reason => ("Reason: ".to_owned(), 1..=REASON_ROWS),
            PromptInput::Text(label) => (
                format!("{label}: "),
                3..=TEXT_ROWS.min(usize::from(area.height) / 3).max(3),
            ),
            PromptInput::Nothing => (String::new(), 0..=0),
        };
        let label = Line::new(Role::Title, label);
        let reason_rows = self
            .reason
            .height(width.saturating_sub(cells(label.width())))
            .clamp(*rows.start(), *rows.end());
        let height = if self.docked {
            area.height.into()
        } else {
            details.len() + 1 + reason_rows + status.len()
        };
        let inner = canvas.dialog(area, &self.subject.title(), width, height);
        let (rest, foot) = split_bottom(inner, status.len().min(usize::from(inner.height) / 2));
        // Docked, the field has whatever the details leave.
        let spare = if self.docked {
            usize::from(rest.height).saturating_sub(details.len())
        } else {
            0
        };
        let (rest, field) = split_bottom(rest, reason_rows.max(spare));
        let overflows = details.len() + usize::from(!self.docked) > usize::from(rest.height);
        let (shown, gap) = split_bottom(rest, usize::from(overflows || !self.docked));
        canvas.scrolled_rows(shown, &details, &self.scroll);
        if overflows {
            canvas.right_aligned(
                gap,
                0,
                &Line::new(Role::Key, "There is more: PageDown, PageUp"),
            );
        }
        canvas.paragraph(foot, &status);
        self.reason.draw_labelled(canvas, field, &label, is_editing);
    }
}
