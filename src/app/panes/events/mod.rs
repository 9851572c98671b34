//! Tab 3: the event tail. It follows the newest event until the operator pauses or scrolls.

mod view;

use std::cell::Cell;

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use crate::{
    app::tab::Tab,
    app::{
        filter_bar::FilterBar,
        keys::{Action, KeyContext},
        layer::Component,
        message::{Message, Reply, Request, RequestId},
        overlays::question::LineDialog,
        scrollback::{Content, Row, RowId, Scrollback, EventFilter, EventSubject},
        shared::Shared,
    },
    files,
    model::{
        event::{EventDetails, Severity},
        ids::AgentId,
    },
    text,
    widgets::{Canvas, Line, Motion, Scroll, TextField},
};

const HELD_AROUND: usize = 60;

struct Pause {
    selected: RowId,
    /// Later rows are not drawn until the selection reaches them, so that the view holds still.
    horizon: RowId,
    /// The scrollback's count of arrivals at the pause.
    arrivals: u64,
}

pub struct Events {
    pause: Option<Pause>,
    /// The first and last rows of the last frame, and how many it held.
    drawn: Cell<Option<(RowId, RowId, usize)>>,
    filter: FilterBar,
    wrap: bool,
    utc: bool,
    detail: Option<Scroll>,
    in_detail: bool,
    loading_gap: Option<(RequestId, RowId, AgentId)>,
    saving: Option<RequestId>,
}

fn shown_from(events: &Scrollback, id: RowId) -> impl Iterator<Item = &Row> {
    events.rows().range(events.position(id)..).filter(|row| row.shown)
}

/// Backwards, starting at `id` itself.
fn shown_up_to(events: &Scrollback, id: RowId) -> impl Iterator<Item = &Row> {
    events.rows().range(..events.position(id) + usize::from(events.get(id).is_some())).rev().filter(|row| row.shown)
}

impl Events {
    pub fn new(shared: &Shared) -> Self {
        let (drawn, filter) = Default::default();
        Self {
            pause: None,
            drawn,
            filter,
            wrap: false,
            utc: shared.config.events.utc,
            detail: None,
            in_detail: false,
            loading_gap: None,
            saving: None,
        }
    }

    fn zone<'a>(&self, shared: &'a Shared) -> &'a TimeZone {
        if self.utc { const { &TimeZone::UTC } } else { &shared.zone }
    }

    /// While following, that is the newest row that the operator has seen. A row that is hidden or has scrolled out
    /// gives way to its neighbour.
    fn selected<'a>(&self, events: &'a Scrollback) -> Option<&'a Row> {
        match (&self.pause, self.drawn.get()) {
            (Some(pause), _) => {
                shown_from(events, pause.selected).next().or_else(|| shown_up_to(events, pause.selected).next())
            }
            (None, drawn) => drawn
                .and_then(|(_, last, _)| events.get(last))
                .filter(|row| row.shown)
                .or_else(|| events.rows().iter().rev().find(|row| row.shown)),
        }
    }

    fn details(&self, shared: &Shared) -> Option<(AgentId, EventDetails)> {
        let row = self.selected(&shared.events)?;
        Some((row.agent, row.event()?.details(shared.agents[row.agent].dialect())))
    }

    fn pause_at(&mut self, id: RowId, events: &mut Scrollback) {
        let newest = events.rows().back().map_or(id, |row| row.id);
        let pause = self.pause.get_or_insert(Pause { selected: id, horizon: newest, arrivals: events.arrived_shown });
        (pause.selected, pause.horizon) = (id, pause.horizon.max(id));
        self.detail.iter().for_each(Scroll::reset);
        // A screenful either way, whatever the screen's size turns out to be.
        let reach = self.drawn.get().map_or(0, |(_, _, rows)| rows).max(HELD_AROUND);
        let edges = [shown_up_to(events, id).take(reach).last(), shown_from(events, id).take(reach).last()];
        let [first, last] = edges.map(|row| row.map_or(id, |row| row.id));
        events.held = Some(first..=last);
    }

    fn hold(&mut self, events: &mut Scrollback) {
        self.pause_at(self.selected(events).map(|row| row.id).unwrap_or_default(), events);
    }

    fn step(&mut self, motion: Motion, events: &mut Scrollback) {
        let Some(from) = self.selected(events).map(|row| row.id) else { return };
        let distance = motion.distance(self.drawn.get().map_or(1, |(_, _, rows)| rows));
        let rows = distance.unsigned_abs().saturating_add(1);
        let to = if distance < 0 {
            shown_up_to(events, from).take(rows).last()
        } else {
            shown_from(events, from).take(rows).last()
        };
        self.pause_at(to.map_or(from, |row| row.id), events);
    }

    fn go_to_error(&mut self, forwards: bool, shared: &mut Shared) {
        let events = &shared.events;
        let Some(from) = self.selected(events).map(|row| row.id) else { return };
        let is_error = |row: &&Row| row.event().is_some_and(|event| event.severity == Severity::Error);
        // From the end there is no next error, and the one that the operator wants is the last.
        let found = match (&self.pause, forwards) {
            (None, _) => shown_up_to(events, from).find(is_error),
            (_, true) => shown_from(events, from).skip(1).find(is_error),
            (_, false) => shown_up_to(events, from).skip(1).find(is_error),
        };
        match found.map(|row| row.id) {
            Some(id) => self.pause_at(id, &mut shared.events),
            None => shared.info(if forwards && self.pause.is_some() { "No later error" } else { "No earlier error" }),
        }
    }

    fn change_sieve(&mut self, shared: &mut Shared, change: impl FnOnce(&mut EventFilter)) {
        let mut sieve = EventFilter { query: self.filter.query.clone(), ..shared.events.sieve().clone() };
        change(&mut sieve);
        shared.events.set_filter(sieve);
        match &mut self.pause {
            // The view changes anyway, and a search is meant to cover what has arrived since the pause.
            Some(pause) => pause.horizon = shared.events.rows().back().map_or(pause.horizon, |row| row.id),
            None => self.drawn.set(None),
        }
    }

    /// The selected event's case, then its job, then neither.
    fn next_subject(&self, shared: &Shared) -> Option<(AgentId, EventSubject)> {
        let (agent, details) = self.details(shared)?;
        let (case, job) = (details.case_id.map(EventSubject::Case), details.job_id.map(EventSubject::Job));
        let subject = match &shared.events.sieve().subject {
            None => case.or(job),
            Some((_, EventSubject::Case(_))) => job,
            Some((_, EventSubject::Job(_))) => None,
        };
        Some((agent, subject?))
    }

    /// All agents, then each alone.
    fn switch_agent(&mut self, forwards: bool, shared: &mut Shared) {
        let stops = shared.agents.len() + 1;
        let place = shared.events.sieve().agent.map_or(0, |agent| agent.position() + 1);
        let agent = ((place + if forwards { 1 } else { stops - 1 }) % stops).checked_sub(1).map(AgentId::at);
        self.change_sieve(shared, |sieve| (sieve.agent, sieve.subject) = (agent, None));
    }

    fn open(&mut self, shared: &mut Shared) {
        self.hold(&mut shared.events);
        match self.selected(&shared.events).map(|row| (row.id, row.agent, &row.content)) {
            Some((id, agent, &Content::Gap { after, until })) if self.loading_gap.is_none() => {
                self.loading_gap = Some((shared.ask(Request::Gap { agent, after, until }), id, agent));
                shared.info("Loading the gap…");
            }
            Some((.., Content::Event(_))) => self.detail = self.detail.is_none().then(Scroll::default),
            _ => {}
        }
        self.in_detail = false;
    }

    fn ask_where_to_save(&mut self, path: &str, note: Line, shared: &mut Shared) {
        self.saving = Some(LineDialog::new("Save the events as JSON Lines", note, path).for_path().open(shared));
    }

    fn save(&mut self, typed: &str, shared: &mut Shared) {
        while shared.events.is_sweeping() {
            shared.events.sweep();
        }
        let lines = shared
            .events
            .rows()
            .iter()
            .filter(|row| row.shown)
            .filter_map(Row::event)
            .map(|event| event.raw.clone())
            .collect();
        self.saving = Some(shared.ask(Request::SaveLines { path: files::expand_home(typed), lines }));
    }
}

impl Component for Events {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() { &[KeyContext::Filter, KeyContext::Field] } else { &[KeyContext::Events, KeyContext::List] }
    }

    fn offers(&self, action: Action, shared: &Shared) -> bool {
        match action {
            Action::Follow => self.pause.is_some(),
            Action::Move(Motion::Bottom) => false,
            Action::OnlyThis => shared.events.sieve().subject.is_some() || self.next_subject(shared).is_some(),
            Action::GoToCase => self.details(shared).is_some_and(|(_, details)| details.case_id.is_some()),
            Action::NextPane => self.detail.is_some(),
            Action::AskEva => shared.config.eva.is_some() && self.details(shared).is_some(),
            Action::Open | Action::Copy | Action::Save | Action::NextError | Action::PreviousError => {
                self.selected(&shared.events).is_some()
            }
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Toggle if self.pause.is_some() => Some("go on"),
            // These depend on the selected event. In a flood they would flicker, and cost bandwidth.
            Action::OnlyThis | Action::GoToCase if self.pause.is_none() => Some(""),
            Action::NextError | Action::Wrap | Action::OnlyThis | Action::Save if self.detail.is_some() => Some(""),
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, shared: &mut Shared) {
        let is_typing = self.filter.field.is_some();
        match action {
            Action::Move(motion)
                if let Some(scroll) = self.detail.as_ref().filter(|_| self.in_detail && !is_typing) =>
            {
                scroll.by(motion)
            }
            Action::Follow if let Some(scroll) = self.detail.as_ref().filter(|_| self.in_detail) => {
                scroll.by(Motion::Bottom)
            }
            Action::Move(motion) => self.step(motion, &mut shared.events),
            Action::Toggle if self.pause.is_none() => self.hold(&mut shared.events),
            Action::Toggle | Action::Follow => {
                (self.pause, self.detail, self.in_detail, self.drawn) = (None, None, false, Cell::default());
                shared.events.held = None;
            }
            Action::NextError | Action::PreviousError => self.go_to_error(action == Action::NextError, shared),
            Action::AskEva
                if self.offers(action, shared)
                    && let Some((agent, details)) = self.details(shared) =>
            {
                let number = self.selected(&shared.events).and_then(|row| row.event()?.sequence);
                let subject = number.map_or("an event".to_owned(), |number| format!("event {number}"));
                shared.ask_eva_about(
                    agent,
                    &subject,
                    &format!("{} {}: {} {}", details.severity, details.kind, details.message, details.rest),
                );
            }
            Action::Wrap => self.wrap = !self.wrap,
            Action::Zone => self.utc = !self.utc,
            Action::Open => self.open(shared),
            Action::NextPane => self.in_detail = !self.in_detail && self.detail.is_some(),
            Action::NextAgent | Action::PreviousAgent => self.switch_agent(action == Action::NextAgent, shared),
            Action::Back if self.detail.is_some() && !is_typing => (self.detail, self.in_detail) = (None, false),
            Action::Back if shared.events.sieve().subject.is_some() && !is_typing => {
                self.change_sieve(shared, |sieve| sieve.subject = None)
            }
            Action::OnlyThis => match self.next_subject(shared) {
                None if shared.events.sieve().subject.is_none() => shared.info("This event names no job and no case"),
                subject => self.change_sieve(shared, |sieve| sieve.subject = subject),
            },
            Action::Filter | Action::Confirm | Action::Back => {
                let has_changed = self.filter.act(action);
                if has_changed {
                    self.change_sieve(shared, |_| {});
                }
            }
            Action::GoToCase => match self.details(shared).and_then(|(agent, details)| Some((agent, details.case_id?)))
            {
                Some((agent, id)) => {
                    shared.post(Message::TabShown(Tab::Cases));
                    shared.post(Message::ShowCase { agent, id });
                }
                None => shared.info("This event names no case"),
            },
            Action::Copy if let Some(event) = self.selected(&shared.events).and_then(Row::event) => {
                shared.copy(event.raw.to_string())
            }
            Action::Save => {
                let name = self.zone(shared).to_datetime(shared.now).strftime("events-%Y%m%d-%H%M%S.jsonl").to_string();
                let note = Line::muted(format!(
                    "The {} that the filter shows. No file is overwritten.",
                    text::count(shared.events.shown, "event")
                ));
                self.ask_where_to_save(&name, note, shared);
            }
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, shared: &mut Shared) {
        if self.filter.read_field() {
            self.change_sieve(shared, |_| {});
        }
    }

    fn on_broadcast(&mut self, message: &Message, shared: &mut Shared) {
        match message {
            Message::ShowJobEvents { agent, id } => {
                (self.filter, self.pause, self.detail, self.in_detail, shared.events.held) =
                    (FilterBar::default(), None, None, false, None);
                self.change_sieve(shared, |sieve| {
                    (sieve.agent, sieve.subject) = (None, Some((*agent, EventSubject::Job(id.clone()))))
                });
            }
            Message::Answered(ticket, typed) if self.saving == Some(*ticket) => self.save(typed, shared),
            Message::Reply(ticket, reply) if self.saving == Some(*ticket) => match reply {
                Ok(Reply::Done(said)) => shared.report(&Ok(said.clone())),
                Ok(_) => {}
                Err(error) => shared.error(error),
            },
            Message::Reply(ticket, reply)
                if let Some((_, gap, agent)) = self.loading_gap.take_if(|(own, ..)| own == ticket) =>
            {
                match reply {
                    Ok(Reply::Gap(stretch)) => {
                        shared.count_dropped(agent, &stretch.records);
                        shared.events.fill_gap(gap, stretch.records.clone(), stretch.last);
                        let open = shared.keymap.key(KeyContext::Events, Action::Open);
                        let rest =
                            if stretch.last.is_some() { &format!("{open} loads more") } else { "The gap is closed" };
                        shared.info(format!(
                            "Loaded {} above this row. {rest}",
                            text::count(stretch.records.len(), "event")
                        ));
                    }
                    Ok(_) => {}
                    Err(error) => shared.error(error),
                }
            }
            _ => {}
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let [list, detail] = if self.detail.is_some() { super::two_panes(area, 58) } else { [area, Rect::default()] };
        self.draw_detail(canvas, detail, shared);
        self.draw_list(canvas, list, shared);
    }
}
