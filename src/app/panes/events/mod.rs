//! Tab 3: the event tail. It follows the newest event until the operator pauses or scrolls.

mod view;

use std::cell::Cell;

use jiff::tz::TimeZone;
use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::{filter_bar::FilterBar, list_detail},
        context::Context,
        dialogs::old_question::LineDialog,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::{
            State,
            scrollback::{Content, EventFilter, EventSubject, Row, RowId, Scrollback},
        },
        tab::Tab,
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
    events
        .rows()
        .range(events.position(id)..)
        .filter(|row| row.shown)
}

/// Backwards, starting at `id` itself.
fn shown_up_to(events: &Scrollback, id: RowId) -> impl Iterator<Item = &Row> {
    events
        .rows()
        .range(..events.position(id) + usize::from(events.get(id).is_some()))
        .rev()
        .filter(|row| row.shown)
}

impl Events {
    pub fn new(state: &State) -> Self {
        let (drawn, filter) = Default::default();
        Self {
            pause: None,
            drawn,
            filter,
            wrap: false,
            utc: state.config.events.utc,
            detail: None,
            in_detail: false,
            loading_gap: None,
            saving: None,
        }
    }

    fn zone<'a>(&self, state: &'a State) -> &'a TimeZone {
        if self.utc {
            const { &TimeZone::UTC }
        } else {
            &state.zone
        }
    }

    /// While following, that is the newest row that the operator has seen. A row that is hidden or has scrolled out
    /// gives way to its neighbour.
    fn selected<'a>(&self, events: &'a Scrollback) -> Option<&'a Row> {
        match (&self.pause, self.drawn.get()) {
            (Some(pause), _) => shown_from(events, pause.selected)
                .next()
                .or_else(|| shown_up_to(events, pause.selected).next()),
            (None, drawn) => drawn
                .and_then(|(_, last, _)| events.get(last))
                .filter(|row| row.shown)
                .or_else(|| events.rows().iter().rev().find(|row| row.shown)),
        }
    }

    fn details(&self, state: &State) -> Option<(AgentId, EventDetails)> {
        let row = self.selected(&state.events)?;
        Some((
            row.agent,
            row.event()?.details(state.agents[row.agent].dialect()),
        ))
    }

    fn pause_at(&mut self, id: RowId, events: &mut Scrollback) {
        let newest = events.rows().back().map_or(id, |row| row.id);
        let pause = self.pause.get_or_insert(Pause {
            selected: id,
            horizon: newest,
            arrivals: events.arrived_shown,
        });
        (pause.selected, pause.horizon) = (id, pause.horizon.max(id));
        self.detail.iter().for_each(Scroll::reset);
        // A screenful either way, whatever the screen's size turns out to be.
        let reach = self
            .drawn
            .get()
            .map_or(0, |(_, _, rows)| rows)
            .max(HELD_AROUND);
        let edges = [
            shown_up_to(events, id).take(reach).last(),
            shown_from(events, id).take(reach).last(),
        ];
        let [first, last] = edges.map(|row| row.map_or(id, |row| row.id));
        events.held = Some(first..=last);
    }

    fn hold(&mut self, events: &mut Scrollback) {
        self.pause_at(
            self.selected(events).map(|row| row.id).unwrap_or_default(),
            events,
        );
    }

    fn step(&mut self, motion: Motion, events: &mut Scrollback) {
        let Some(from) = self.selected(events).map(|row| row.id) else {
            return;
        };
        let distance = motion.distance(self.drawn.get().map_or(1, |(_, _, rows)| rows));
        let rows = distance.unsigned_abs().saturating_add(1);
        let to = if distance < 0 {
            shown_up_to(events, from).take(rows).last()
        } else {
            shown_from(events, from).take(rows).last()
        };
        self.pause_at(to.map_or(from, |row| row.id), events);
    }

    fn go_to_error(&mut self, forwards: bool, cx: &mut Context) {
        let events = &cx.state.events;
        let Some(from) = self.selected(events).map(|row| row.id) else {
            return;
        };
        let is_error = |row: &&Row| {
            row.event()
                .is_some_and(|event| event.severity == Severity::Error)
        };
        // From the end there is no next error, and the one that the operator wants is the last.
        let found = match (&self.pause, forwards) {
            (None, _) => shown_up_to(events, from).find(is_error),
            (_, true) => shown_from(events, from).skip(1).find(is_error),
            (_, false) => shown_up_to(events, from).skip(1).find(is_error),
        };
        match found.map(|row| row.id) {
            Some(id) => self.pause_at(id, &mut cx.state.events),
            None => cx.info(if forwards && self.pause.is_some() {
                "No later error"
            } else {
                "No earlier error"
            }),
        }
    }

    fn change_sieve(&mut self, cx: &mut Context, change: impl FnOnce(&mut EventFilter)) {
        let mut sieve = EventFilter {
            query: self.filter.query.clone(),
            ..cx.state.events.sieve().clone()
        };
        change(&mut sieve);
        cx.state.events.set_filter(sieve);
        match &mut self.pause {
            // The view changes anyway, and a search is meant to cover what has arrived since the pause.
            Some(pause) => {
                pause.horizon = cx
                    .state
                    .events
                    .rows()
                    .back()
                    .map_or(pause.horizon, |row| row.id)
            }
            None => self.drawn.set(None),
        }
    }

    /// The selected event's case, then its job, then neither.
    fn next_subject(&self, state: &State) -> Option<(AgentId, EventSubject)> {
        let (agent, details) = self.details(state)?;
        let (case, job) = (
            details.case_id.map(EventSubject::Case),
            details.job_id.map(EventSubject::Job),
        );
        let subject = match &state.events.sieve().subject {
            None => case.or(job),
            Some((_, EventSubject::Case(_))) => job,
            Some((_, EventSubject::Job(_))) => None,
        };
        Some((agent, subject?))
    }

    /// All agents, then each alone.
    fn switch_agent(&mut self, forwards: bool, cx: &mut Context) {
        let stops = cx.state.agents.len() + 1;
        let place = cx
            .state
            .events
            .sieve()
            .agent
            .map_or(0, |agent| agent.position() + 1);
        let agent = ((place + if forwards { 1 } else { stops - 1 }) % stops)
            .checked_sub(1)
            .map(AgentId::at);
        self.change_sieve(cx, |sieve| (sieve.agent, sieve.subject) = (agent, None));
    }

    fn open(&mut self, cx: &mut Context) {
        self.hold(&mut cx.state.events);
        match self
            .selected(&cx.state.events)
            .map(|row| (row.id, row.agent, &row.content))
        {
            Some((id, agent, &Content::Gap { after, until })) if self.loading_gap.is_none() => {
                self.loading_gap = Some((
                    cx.ask(Request::Gap {
                        agent,
                        after,
                        until,
                    }),
                    id,
                    agent,
                ));
                cx.info("Loading the gap…");
            }
            Some((.., Content::Event(_))) => {
                self.detail = self.detail.is_none().then(Scroll::default)
            }
            _ => {}
        }
        self.in_detail = false;
    }

    fn ask_where_to_save(&mut self, path: &str, note: Line, cx: &mut Context) {
        self.saving = Some(
            LineDialog::new("Save the events as JSON Lines", note, path)
                .for_path()
                .open(cx),
        );
    }

    fn save(&mut self, typed: &str, cx: &mut Context) {
        while cx.state.events.is_sweeping() {
            cx.state.events.sweep();
        }
        let lines = cx
            .state
            .events
            .rows()
            .iter()
            .filter(|row| row.shown)
            .filter_map(Row::event)
            .map(|event| event.raw.clone())
            .collect();
        self.saving = Some(cx.ask(Request::SaveLines {
            path: files::expand_home(typed),
            lines,
        }));
    }
}

impl Component for Events {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[KeyContext::Events, KeyContext::List]
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Follow => self.pause.is_some(),
            Action::Move(Motion::Bottom) => false,
            Action::OnlyThis => {
                state.events.sieve().subject.is_some() || self.next_subject(state).is_some()
            }
            Action::GoToCase => self
                .details(state)
                .is_some_and(|(_, details)| details.case_id.is_some()),
            Action::NextPane => self.detail.is_some(),
            Action::AskEva => state.config.eva.is_some() && self.details(state).is_some(),
            Action::Open
            | Action::Copy
            | Action::SaveEvents
            | Action::NextError
            | Action::PreviousError => self.selected(&state.events).is_some(),
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        match action {
            Action::Pause if self.pause.is_some() => Some("go on"),
            // These depend on the selected event. In a flood they would flicker, and cost bandwidth.
            Action::OnlyThis | Action::GoToCase if self.pause.is_none() => Some(""),
            Action::NextError | Action::Wrap | Action::OnlyThis | Action::SaveEvents
                if self.detail.is_some() =>
            {
                Some("")
            }
            _ => None,
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let is_typing = self.filter.field.is_some();
        match action {
            Action::Move(motion)
                if let Some(scroll) = self
                    .detail
                    .as_ref()
                    .filter(|_| self.in_detail && !is_typing) =>
            {
                scroll.by(motion)
            }
            Action::Follow
                if let Some(scroll) = self.detail.as_ref().filter(|_| self.in_detail) =>
            {
                scroll.by(Motion::Bottom)
            }
            Action::Move(motion) => self.step(motion, &mut cx.state.events),
            Action::Pause if self.pause.is_none() => self.hold(&mut cx.state.events),
            Action::Pause | Action::Follow => {
                (self.pause, self.detail, self.in_detail, self.drawn) =
                    (None, None, false, Cell::default());
                cx.state.events.held = None;
            }
            Action::NextError | Action::PreviousError => {
                self.go_to_error(action == Action::NextError, cx)
            }
            Action::AskEva
                if self.offers(action, &cx.state)
                    && let Some((agent, details)) = self.details(&cx.state) =>
            {
                let number = self
                    .selected(&cx.state.events)
                    .and_then(|row| row.event()?.sequence);
                let subject =
                    number.map_or("an event".to_owned(), |number| format!("event {number}"));
                super::ask_eva::about(
                    agent,
                    &subject,
                    &format!(
                        "{} {}: {} {}",
                        details.severity, details.kind, details.message, details.rest
                    ),
                    cx,
                );
            }
            Action::Wrap => self.wrap = !self.wrap,
            Action::Zone => self.utc = !self.utc,
            Action::Open => self.open(cx),
            Action::NextPane => self.in_detail = !self.in_detail && self.detail.is_some(),
            Action::NextAgent | Action::PreviousAgent => {
                self.switch_agent(action == Action::NextAgent, cx)
            }
            Action::Back if self.detail.is_some() && !is_typing => {
                (self.detail, self.in_detail) = (None, false)
            }
            Action::Back if cx.state.events.sieve().subject.is_some() && !is_typing => {
                self.change_sieve(cx, |sieve| sieve.subject = None)
            }
            Action::OnlyThis => match self.next_subject(&cx.state) {
                None if cx.state.events.sieve().subject.is_none() => {
                    cx.info("This event names no job and no case")
                }
                subject => self.change_sieve(cx, |sieve| sieve.subject = subject),
            },
            Action::Filter | Action::Confirm | Action::Back => {
                let has_changed = self.filter.act(action);
                if has_changed {
                    self.change_sieve(cx, |_| {});
                }
            }
            Action::GoToCase => match self
                .details(&cx.state)
                .and_then(|(agent, details)| Some((agent, details.case_id?)))
            {
                Some((agent, id)) => {
                    cx.broadcast(Broadcast::TabShown(Tab::Cases));
                    cx.broadcast(Broadcast::ShowCase { agent, id });
                }
                None => cx.info("This event names no case"),
            },
            Action::Copy
                if let Some(event) = self.selected(&cx.state.events).and_then(Row::event) =>
            {
                cx.copy(event.raw.to_string())
            }
            Action::SaveEvents => {
                let name = self
                    .zone(&cx.state)
                    .to_datetime(cx.state.now)
                    .strftime("events-%Y%m%d-%H%M%S.jsonl")
                    .to_string();
                let note = Line::muted(format!(
                    "The {} that the filter shows. No file is overwritten.",
                    text::count(cx.state.events.shown, "event")
                ));
                self.ask_where_to_save(&name, note, cx);
            }
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if self.filter.read_field() {
            self.change_sieve(cx, |_| {});
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match broadcast {
            Broadcast::ShowJobEvents { agent, id } => {
                (
                    self.filter,
                    self.pause,
                    self.detail,
                    self.in_detail,
                    cx.state.events.held,
                ) = (FilterBar::default(), None, None, false, None);
                self.change_sieve(cx, |sieve| {
                    (sieve.agent, sieve.subject) =
                        (None, Some((*agent, EventSubject::Job(id.clone()))))
                });
            }
            Broadcast::Answered(ticket, typed) if self.saving == Some(*ticket) => {
                self.save(typed, cx)
            }
            Broadcast::OldReply(ticket, reply) if self.saving == Some(*ticket) => match reply {
                Ok(Reply::Done(said)) => cx.report(&Ok(said.clone())),
                Ok(_) => {}
                Err(error) => cx.error(error),
            },
            Broadcast::OldReply(ticket, reply)
                if let Some((_, gap, agent)) =
                    self.loading_gap.take_if(|(own, ..)| own == ticket) =>
            {
                match reply {
                    Ok(Reply::Gap(stretch)) => {
                        cx.state.agents[agent].count_dropped(&stretch.records);
                        cx.state
                            .events
                            .fill_gap(gap, stretch.records.clone(), stretch.last);
                        let open = cx.state.keymap.key(KeyContext::Events, Action::Open);
                        let rest = if stretch.last.is_some() {
                            &format!("{open} loads more")
                        } else {
                            "The gap is closed"
                        };
                        cx.info(format!(
                            "Loaded {} above this row. {rest}",
                            text::count(stretch.records.len(), "event")
                        ));
                    }
                    Ok(_) => {}
                    Err(error) => cx.error(error),
                }
            }
            _ => {}
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let [list, detail] = if self.detail.is_some() {
            list_detail::split(area, 58)
        } else {
            [area, Rect::default()]
        };
        self.draw_detail(canvas, detail, state);
        self.draw_list(canvas, list, state);
    }
}
