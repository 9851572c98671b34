//! Drawing the tail. Rows are built from the selection outwards, so the cost does not grow with the scrollback.

use ratatui::layout::Rect;

use super::{Events, shown_from, shown_up_to};
use crate::{
    app::{
        chrome, event_line,
        state::{
            State,
            scrollback::{EventSubject, RATE_BUCKET_SECONDS, Row, RowId},
        },
    },
    model::{event::StreamState, ids::AgentId},
    text,
    widgets::{Canvas, Line, Role, document, split_top},
};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

impl Events {
    pub(super) fn draw_list(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let (events, sieve) = (&state.events, state.events.sieve());
        let inner = canvas.panel(area, &self.title(state), !self.in_detail);
        let (head, rest) = split_top(inner, 1);
        let (counts, rate) = (self.counts(state), sparkline(state, canvas.has_colour()));
        canvas.line(head, 0, &counts);
        if counts.width() + rate.width() < usize::from(head.width) {
            canvas.right_aligned(head, 0, &rate);
        }
        let agents = || {
            state
                .agents
                .with_ids()
                .filter(|(index, _)| sieve.agent.is_none_or(|only| only == *index))
                .map(|(_, agent)| agent)
        };
        let rest = event_line::draw_warnings(
            canvas,
            rest,
            agents()
                .flat_map(|agent| event_line::warnings(agent, self.zone(state)))
                .collect(),
        );
        let list = self.filter.draw(canvas, rest, state.keymap);
        let lines = self.visible(list, state);
        let selected = self
            .pause
            .as_ref()
            .and_then(|_| self.selected(events))
            .map(|row| row.id);
        // A wrapped event has several rows, and counts once.
        let ordinal = |id| {
            lines
                .chunk_by(|one, next| one.0 == next.0)
                .position(|rows| rows[0].0 == id)
                .map(usize::cast_signed)
        };
        let from = selected
            .or(lines.last().map(|(id, _)| *id))
            .and_then(ordinal)
            .filter(|_| !self.in_detail);
        for (place, (id, line)) in lines.iter().enumerate() {
            canvas.row(list, place, line, Some(*id) == selected);
            if let Some((from, to)) = from.zip(ordinal(*id)) {
                canvas.clickable_row(list, place, to - from);
            }
        }
        if events.shown == 0 {
            let why = match () {
                () if agents().all(|agent| agent.stream == StreamState::NotOffered) => {
                    "No events are offered: the manifest announces neither a history nor a stream"
                }
                () if events.is_sweeping() => "Searching…",
                () if events.kept > 0 => "No event matches",
                () => "No events yet",
            };
            canvas.paragraph(split_top(list, lines.len()).1, &[Line::muted(why)]);
        }
    }

    fn title(&self, state: &State) -> Line {
        let sieve = state.events.sieve();
        let only = sieve
            .agent
            .or((state.agents.len() == 1).then_some(AgentId::FIRST))
            .map(|index| &state.agents[index]);
        let title = match only {
            Some(agent) => Line::new(Role::Title, format!("Events · {} ", agent.name()))
                .join(chrome::link(&agent.stream, self.zone(state))),
            None => Line::new(Role::Title, "Events · all agents"),
        };
        let subject = match &sieve.subject {
            Some((_, EventSubject::Job(id))) => format!(" · only job {id}"),
            Some((_, EventSubject::Case(id))) => format!(" · only case {id}"),
            None => String::new(),
        };
        title
            .and(Role::Key, subject)
            .and(Role::Muted, if self.utc { " · UTC" } else { "" })
    }

    fn counts(&self, state: &State) -> Line {
        let events = &state.events;
        let agent_state = match &self.pause {
            Some(pause) => Line::new(
                Role::Warning,
                format!("paused, {} new", events.arrived_shown - pause.arrivals),
            ),
            None => Line::new(Role::Good, "following"),
        };
        let shown = if events.shown == events.kept {
            String::new()
        } else {
            format!("{} of ", events.shown)
        };
        let out = if events.scrolled_out == 0 {
            String::new()
        } else {
            format!(" · {} scrolled out", events.scrolled_out)
        };
        agent_state
            .and(Role::Muted, format!(" · {shown}{} kept{out}", events.kept))
            .and(
                Role::Warning,
                if events.has_gap() {
                    " · a gap at the top"
                } else {
                    ""
                },
            )
    }

    /// The screen's rows, each with the event that it belongs to.
    fn visible(&self, area: Rect, state: &State) -> Vec<(RowId, Line)> {
        let (events, height) = (&state.events, usize::from(area.height));
        let mut style = event_line::Style::within(area.width, self.zone(state));
        if state.agents.len() > 1 && events.sieve().agent.is_none() {
            style.agent_width = state
                .agents
                .iter()
                .map(|agent| text::width(agent.name()))
                .max()
                .unwrap_or(0)
                .min(usize::from(area.width) / 4);
        }
        if self.wrap {
            style.limit = usize::MAX;
        }
        let build = |row: &Row| {
            let line = event_line::line(row, state, &style);
            let line = if self.filter.query.is_empty() {
                line
            } else {
                line.highlighted(&self.filter.query.highlights(&line.text()))
            };
            let (id, lines) = (
                row.id,
                if self.wrap {
                    line.wrapped(area.width.into())
                } else {
                    vec![line]
                },
            );
            lines.into_iter().map(move |line| (id, line))
        };
        let ending_at = |last: RowId| {
            let mut lines: Vec<_> = shown_up_to(events, last)
                .flat_map(|row| build(row).rev())
                .take(height)
                .collect();
            lines.reverse();
            lines
        };
        let lines = match (&self.pause, self.selected(events)) {
            (None, _) => events
                .rows()
                .back()
                .map(|newest| ending_at(newest.id))
                .unwrap_or_default(),
            (Some(_), None) => Vec::new(),
            (Some(pause), Some(selected)) => {
                let (top, horizon) = (
                    self.drawn
                        .get()
                        .map_or(selected.id, |(first, ..)| first.min(selected.id)),
                    pause.horizon.max(selected.id),
                );
                let rows = shown_from(events, top).take_while(|row| row.id <= horizon);
                let mut lines: Vec<_> = rows.flat_map(build).take(height + 1).collect();
                match lines.get(height) {
                    None => ending_at(horizon),
                    Some((beyond, _)) if *beyond <= selected.id && lines[0].0 != selected.id => {
                        ending_at(selected.id)
                    }
                    Some(_) => {
                        lines.truncate(height);
                        lines
                    }
                }
            }
        };
        let events_drawn = lines.chunk_by(|a, b| a.0 == b.0).count();
        self.drawn.set(
            lines
                .first()
                .zip(lines.last())
                .map(|(first, last)| (first.0, last.0, events_drawn)),
        );
        lines
    }

    pub(super) fn draw_detail(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let Some(scroll) = &self.detail else { return };
        let event = self.selected(&state.events).and_then(Row::event);
        let number = event
            .and_then(|event| event.sequence)
            .map(|number| format!(" {number}"))
            .unwrap_or_default();
        let inner = canvas.panel(
            area,
            &Line::new(Role::Title, format!("Event{number}")),
            self.in_detail,
        );
        canvas.scrolled(
            inner,
            &event
                .map(|event| document::raw(&event.json()))
                .unwrap_or_default(),
            scroll,
        );
    }
}

/// The last two minutes. Where there is no colour, a stretch with errors in it is an exclamation mark.
fn sparkline(state: &State, has_colour: bool) -> Line {
    let buckets = state.events.rate(state.now);
    let peak = buckets
        .iter()
        .map(|bucket| bucket.events)
        .max()
        .unwrap_or(0)
        .max(1);
    let bar = |events: u64| {
        BARS[usize::try_from((events * 7).div_ceil(peak))
            .unwrap_or(0)
            .min(7)]
        .to_string()
    };
    let line = buckets.iter().fold(Line::default(), |line, bucket| {
        match (bucket.events, bucket.errors) {
            (0, _) => line.and(Role::Border, "▁"),
            (events, 0) => line.and(Role::Good, bar(events)),
            (events, _) if has_colour => line.and(Role::Error, bar(events)),
            _ => line.and(Role::Error, "!"),
        }
    });
    let last_full = buckets[buckets.len() - 2].events as f64 / RATE_BUCKET_SECONDS as f64;
    line.and(
        Role::Muted,
        if last_full < 10.0 {
            format!(" {last_full:.1}/s")
        } else {
            format!(" {last_full:.0}/s")
        },
    )
}
