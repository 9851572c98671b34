//! Says which span of time the tab holds, and what is being loaded.

use super::EventsPane;
use crate::{
    app::{
        keys::{Action, KeyContext},
        state::{State, scrollback::HeldSpan},
    },
    model::period::Period,
    text, time,
    widgets::{Line, Role},
};

impl EventsPane {
    /// The end of the title: the span that is held, and how to reach older events.
    pub(super) fn span_label(&self, state: &State) -> Line {
        let Some(span) = dated_span(state) else {
            return Line::default();
        };

        let format = |time| time::clock_or_date(time, state.now, self.zone(state));
        let until = span.until.map_or("now".to_owned(), format);
        let label = Line::muted(format!(" · {} to {until}", format(span.since)));
        if !span.has_older {
            return label;
        }

        let key = state.keymap.key(KeyContext::Events, Action::GoToTime);
        label.and(Role::Key, format!(" · older: ↑ or {key}"))
    }

    /// What stands in place of the summary while the operator waits for a time or a range.
    pub(super) fn loading_line(&self, state: &State) -> Option<Line> {
        let loader = &self.loader;

        let activity = if let Some(time) = loader.leaving_for {
            let time = time::clock_or_date(time, state.now, self.zone(state));
            format!("Looking for {time}…")
        } else if let Some(range) = loader.range {
            let bar = text::progress_bar(fraction_held(range, state));
            format!("Loading {bar}")
        } else {
            let bar = text::progress_bar(self.gap_loader.fraction_loaded(state)?);
            format!("Loading the gap {bar}")
        };

        let kept = state.events.counts().in_memory;
        let key = state.keymap.key(KeyContext::List, Action::Back);
        Some(
            Line::new(Role::Warning, activity)
                .and(Role::Muted, format!(" · {kept} kept · {key} stops")),
        )
    }

    /// One line for each agent whose history could not be read.
    pub(super) fn failure_lines(&self, state: &State) -> Vec<Line> {
        let key = state.keymap.key(KeyContext::Console, Action::Refresh);
        let mut lines = Vec::new();

        for (agent, error) in &self.loader.failures {
            if state.events.filter().may_show(*agent) {
                let name = state.agents[*agent].name();
                let heading = format!("{name}: events are missing here ({key} tries again): ");
                lines.push(Line::new(Role::Warning, heading).join(Line::error(error)));
            }
        }

        lines
    }
}

/// The span that is held, by the events' own times. A live row is placed by its arrival, which is
/// much later if the stream replays old events.
pub(super) fn dated_span(state: &State) -> Option<HeldSpan> {
    let mut span = state.events.held_span()?;
    if span.has_older {
        return Some(span);
    }

    let first_time = state.events.rows().iter().find_map(|row| {
        let dialect = state.agents[row.agent].dialect();
        Some(row.event()?.details(dialect).time)
    });
    if let Some(time) = first_time.flatten() {
        span.since = span.since.min(time);
    }

    Some(span)
}

fn fraction_held(range: Period, state: &State) -> f64 {
    let Some(span) = state.events.held_span() else {
        return 0.0;
    };
    let held = Period {
        since: span.since.max(range.since),
        until: span.until.unwrap_or(range.until).min(range.until),
    };

    held.length().div_duration_f64(range.length())
}
